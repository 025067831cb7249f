"""``halting train``"""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from halting.cli.options import dataset_options, jobs_option, require_new_output
from halting.errors import HaltingError, HaltingWarning

# Unlike a geometric series, this kernel is finite on whatever graphs are predicted later.
_DEFAULT_KERNEL = "weisfeiler-lehman"
_DEFAULT_GRID = {"iterations": [1, 2, 3, 4, 5]}
_DEFAULT_FOLDS = 5


def _grids(assignments: tuple[str, ...]) -> dict[str, list[Any]]:
    """Read NAME=V1,V2. A repeated name adds values, which is the way to a grid of `weights`."""
    grids: dict[str, list[Any]] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise HaltingError(f"--param takes NAME=VALUES, as in steps=1,2,3, not {assignment!r}.")
        values = [value.strip() for value in text.strip("[]").split(",")]
        grids.setdefault(name, []).extend([values] if name == "weights" else values)
    return grids


def _costs(values: list[str]) -> list[float]:
    from halting.selection.config import COST_RANGE

    low, high = COST_RANGE
    try:
        costs = sorted({float(value) for value in values})
        if all(low <= cost <= high for cost in costs):
            return costs
    except ValueError:
        pass
    raise HaltingError(f"C must be numbers from {low:g} to {high:g}, not {','.join(values)!r}.")


def _search(path: Path | None, kernel: str | None, param: tuple[str, ...], **flags: Any) -> Any:
    """Return a config: the file's or the default one, with the flags that were given on top."""
    from halting.selection.config import Config, read_config

    grids = _grids(param)
    if "C" in grids:
        flags["C"] = tuple(_costs(grids.pop("C")))
    if kernel:
        flags["kernels"] = {kernel: grids}
    elif path is None:
        flags["kernels"] = {_DEFAULT_KERNEL: _DEFAULT_GRID | grids}
    elif grids:
        raise HaltingError("With --config, --param needs --kernel. Or put the grid in the config.")
    default = {"dataset": "", "inner_folds": _DEFAULT_FOLDS}
    config = read_config(path) if path else Config.model_validate(default)
    config = config.model_copy(update={key: v for key, v in flags.items() if v is not None})
    if config.added_edges:
        message = f"{path}: added_edges is for experiments. The model is trained without them."
        warnings.warn(message, HaltingWarning, stacklevel=2)
    return config


def _show_scores(candidates: list[Any], chosen: Any) -> None:
    width = max(len(str(one.setting)) for one in candidates)
    click.echo(f"  {'Setting':{width}}  {'Best C':>9}  Accuracy")
    for one in candidates:
        row = f"{one.setting!s:{width}}  {one.cost:9g}  {one.accuracy:6.1f} %"
        if one.tally.unconverged:
            row += f"  ({one.tally.unconverged:,} of {one.tally.fits:,} fits did not converge)"
        click.echo(f"{'*' if one is chosen else ' '} {row}")


@click.command("train")
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model file to write, such as model.npz.",
)
@click.option(
    "--kernel",
    "-k",
    metavar="NAME",
    help="See 'halting kernel --help'.  [default: weisfeiler-lehman, 1 to 5 iterations]",
)
@click.option(
    "--param",
    "-p",
    multiple=True,
    metavar="NAME=VALUES",
    help="Values to try for a kernel's parameter or for C, as in steps=1,2,3. Repeat for several.",
)
@click.option("--config", metavar="FILE", help="Search the kernels and C of this config.")
@click.option("--normalize/--no-normalize", default=None, help="Scale kernels to a unit diagonal.")
@click.option(
    "--folds", type=click.IntRange(min=2), help="[default: 5, or the config's inner_folds]"
)
@click.option("--seed", type=click.IntRange(min=0), help="Seed of the folds.  [default: 0]")
@jobs_option
@dataset_options
def command(
    load: Callable[..., Any],
    output: Path,
    kernel: str | None,
    param: tuple[str, ...],
    config: str | None,
    normalize: bool | None,
    folds: int | None,
    seed: int | None,
    jobs: int | None,
) -> None:
    """Choose a kernel setting and C by cross-validation on DATASET, and save the model."""
    from halting.datasets import data_directory
    from halting.kernels.cache import GramCache
    from halting.models import save_model
    from halting.models.training import best, train
    from halting.selection.config import find_config

    path = find_config(config) if config else None
    search = _search(path, kernel, param, normalize=normalize, inner_folds=folds, seed=seed)
    count = len(search.settings)  # Also checks them, before anything is downloaded.
    require_new_output(output, path, search.read_options.class_file)
    data = load(edition=search.edition, **asdict(search.read_options))
    directory = data_directory(load.data_dir) / "cache"  # type: ignore[attr-defined]
    model, candidates = train(data, search, GramCache(data.graphs, directory, jobs), progress=True)
    save_model(model, output)

    chosen, classes = best(candidates), data.classes
    majority = max((classes == name).mean() for name in model.classes)
    click.echo(
        f"{data.name}: {len(classes):,} graphs, {len(model.classes)} classes "
        f"(the largest has {100 * majority:.1f} %), {model.training['folds']} folds"
    )
    _show_scores(candidates, chosen)
    if count * len(search.C) > 1:
        click.echo(
            f"The accuracy marked * is optimistic, being the best of {count * len(search.C)} "
            "candidates. For an unbiased estimate, use 'halting run'."
        )
    click.echo(f"Wrote {output}: {model.setting}, C={chosen.cost:g}")
    if chosen.tally.unconverged:
        what = "The saved model" if not model.converged else "Some fits behind this choice"
        message = f"{what} did not converge. Train again with --normalize, or with smaller C."
        warnings.warn(message, HaltingWarning, stacklevel=2)
