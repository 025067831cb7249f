"""The flags that describe a search, which ``train``, ``run`` and ``folds`` share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halting.errors import HaltingError

if TYPE_CHECKING:
    from halting.selection.config import Config

_FLAGS = (
    click.option(
        "--kernel",
        "-k",
        metavar="NAME",
        help="See 'halting kernel --help'.  [default: Weisfeiler-Lehman kernels]",
    ),
    click.option(
        "--param",
        "-p",
        multiple=True,
        metavar="NAME=VALUES",
        help="Values to try for a kernel's parameter, or for C, normalize or descriptor_weight, "
        "as in steps=1,2,3. Repeat for several.",
    ),
    click.option(
        "--normalize/--no-normalize", default=None, help="Scale kernels to a unit diagonal."
    ),
    click.option(
        "--descriptors",
        metavar="NAME,…",
        help="Columns of numbers, such as a temperature, to add to the kernel.",
    ),
    click.option(
        "--metric",
        metavar="NAME",
        help="accuracy, balanced-accuracy, roc-auc or average-precision for classes; rmse, mae or "
        "r2 for targets.  [default: accuracy; roc-auc if one class holds 80 %; or rmse]",
    ),
    click.option(
        "--class-weight",
        metavar="WEIGHTS",
        help="balanced, none, or a factor for some classes, as in active=10,unsure=0.5.  "
        "[default: balanced if one class holds 80 %]",
    ),
    click.option(
        "--positive",
        metavar="CLASS",
        help="The one of two classes that scores speak for.  [default: the larger number; true, "
        "yes, positive or active; or else the rarer]",
    ),
    click.option(
        "--splits",
        metavar="RULE",
        help="random, scaffold, groups=COLUMN, folds=COLUMN or a JSON file of folds.  "
        "[default: at random, with identical graphs in one fold]",
    ),
    click.option(
        "--folds",
        "inner_folds",
        type=click.IntRange(min=2),
        help="The folds that choose the setting.  [default: 5; 3 for a large set; or the config's "
        "inner_folds]",
    ),
    click.option("--seed", type=click.IntRange(min=0), help="Seed of the folds.  [default: 0]"),
    click.option(
        "--method",
        metavar="NAME",
        help="gram, or for large sets features or landmarks.  [default: auto, by the set's size]",
    ),
    click.option("--landmarks", metavar="N", help="The number of landmarks.  [default: 1000]"),
)


def search_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that `search_config` reads."""
    for option in reversed(_FLAGS):
        command = option(command)
    return command


def search_config(path: Path | None, flags: dict[str, Any]) -> tuple["Config", dict[str, Any]]:
    """Return the config with the flags on top, and the grids given for the kernel's parameters."""
    from halting.kernels.catalog import assigned_grids, expand_grid
    from halting.parameters import parse_assignments
    from halting.selection.config import Config, read_config
    from halting.selection.defaults import DEFAULT_KERNEL

    keys = {name: value for name, value in flags.items() if value is not None}
    kernel, given = keys.pop("kernel", None), parse_assignments(keys.pop("param"))
    for name in {"C", "normalize", "descriptor_weight"} & given.keys():
        keys[name] = [value for values in given.pop(name) for value in values]
    if path and given and not kernel:
        raise HaltingError("With --config, --param needs --kernel. Or put the grid in the config.")
    grids = assigned_grids(kernel or DEFAULT_KERNEL, given)
    expand_grid(kernel or DEFAULT_KERNEL, grids)  # checks them, before anything is downloaded
    if kernel:
        keys["kernels"] = {kernel: grids}
    config = read_config(path) if path else Config(dataset="")
    return config.overridden(keys), grids
