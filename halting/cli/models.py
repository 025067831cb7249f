"""``halting train``, ``predict`` and ``explain``."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from halting.cli.interrupts import stop_at_once
from halting.cli.options import Loader, dataset_options, jobs_option
from halting.cli.outputs import output_option, require_new_output
from halting.errors import HaltingError, HaltingWarning

model_argument = click.argument(
    "model", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


@click.command("train")
@output_option("The model file to write, such as model.npz.")
@click.option(
    "--kernel",
    "-k",
    metavar="NAME",
    help="See 'halting kernel --help'.  [default: Weisfeiler-Lehman kernels]",
)
@click.option(
    "--param",
    "-p",
    multiple=True,
    metavar="NAME=VALUES",
    help="Values to try for a kernel's parameter, for C or for normalize, as in steps=1,2,3. "
    "Repeat for several.",
)
@click.option("--config", metavar="FILE", help="Take the search from this config. Flags win.")
@click.option("--normalize/--no-normalize", default=None, help="Scale kernels to a unit diagonal.")
@click.option(
    "--metric",
    metavar="NAME",
    help="accuracy, balanced-accuracy, roc-auc or average-precision for classes; rmse, mae or r2 "
    "for targets.  [default: accuracy; roc-auc if one class holds 80 %; or rmse]",
)
@click.option(
    "--class-weight",
    metavar="WEIGHTS",
    help="balanced, none, or a factor for some classes, as in active=10,unsure=0.5.  "
    "[default: balanced if one class holds 80 %]",
)
@click.option(
    "--positive",
    metavar="CLASS",
    help="The one of two classes that scores speak for.  [default: the larger number; true, yes, "
    "positive or active; or else the rarer]",
)
@click.option(
    "--splits",
    metavar="RULE",
    help="random, scaffold, groups=COLUMN, folds=COLUMN or a JSON file of folds.  "
    "[default: at random, with identical graphs in one fold]",
)
@click.option(
    "--folds",
    "inner_folds",
    type=click.IntRange(min=2),
    help="[default: 5; 3 for a large set; or the config's inner_folds]",
)
@click.option("--seed", type=click.IntRange(min=0), help="Seed of the folds.  [default: 0]")
@click.option(
    "--method",
    metavar="NAME",
    help="gram, or for large sets features or landmarks.  [default: auto, by the set's size]",
)
@click.option("--landmarks", metavar="N", help="The number of landmarks.  [default: 1000]")
@jobs_option
@dataset_options
def train_command(
    load: Loader,
    output: Path,
    kernel: str | None,
    param: tuple[str, ...],
    config: str | None,
    jobs: int | None,
    **flags: Any,
) -> None:
    """Choose a kernel setting and C by cross-validation on DATASET, and save the model."""
    from halting.datasets import data_directory
    from halting.io.files import shown
    from halting.kernels.cache import GramCache
    from halting.models import save_model
    from halting.models.summary import summarise
    from halting.models.training import train
    from halting.selection.config import find_config
    from halting.selection.problem import Problem

    path = find_config(config) if config else None
    search, grids = _search(path, kernel, param, flags | {"edition": load.given.get("edition")})
    require_new_output(output, path, search.read_options.class_file, search.splits_file)
    data = load(edition=search.edition, **asdict(search.read_options))
    problem = Problem(data, search, None if path else grids)
    cache = GramCache(problem.data.graphs, data_directory(load.data_dir) / "cache", jobs)
    try:
        model, candidates = train(problem, cache, progress=True)
    except KeyboardInterrupt:
        stop_at_once("No model was written. The Gram matrices that were finished are cached.")
    save_model(model, output)

    click.echo("\n".join(summarise(problem, model, candidates)))
    setting = f"{model.setting}{', normalised' * model.normalize}"
    click.echo(f"Wrote {shown(output)}: {setting}, C={model.training['C']:g}")


def _search(
    path: Path | None, kernel: str | None, param: tuple[str, ...], flags: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Return the config with the flags on top, and the grids given for the kernel's parameters."""
    from halting.kernels.catalog import assigned_grids, expand_grid
    from halting.parameters import parse_assignments
    from halting.selection.config import Config, read_config
    from halting.selection.defaults import DEFAULT_KERNEL

    given, keys = parse_assignments(param), {k: v for k, v in flags.items() if v is not None}
    for name in {"C", "normalize"} & given.keys():
        keys[name] = [value for values in given.pop(name) for value in values]
    if path and given and not kernel:
        raise HaltingError("With --config, --param needs --kernel. Or put the grid in the config.")
    grids = assigned_grids(kernel or DEFAULT_KERNEL, given)
    expand_grid(kernel or DEFAULT_KERNEL, grids)  # checks them, before anything is downloaded
    if kernel:
        keys["kernels"] = {kernel: grids}
    config = read_config(path) if path else Config(dataset="")
    if config.is_random(sum(config.added_edges)) or config.orient_edges:
        message = f"{path}: the model is trained on the graphs as they are. Only run changes them."
        warnings.warn(message, HaltingWarning, stacklevel=2)
    return config.overridden(keys), grids


@click.command("predict")
@model_argument
@output_option("The CSV to write, with the columns graph and class, or graph and value.")
@click.option(
    "--scores",
    is_flag=True,
    help="Add a score and each class's probability, or each value's standard deviation.",
)
@jobs_option
@dataset_options
def predict_command(
    load: Loader, model: Path, output: Path, scores: bool, jobs: int | None
) -> None:
    """Predict the class or value of each graph of DATASET with a MODEL from 'halting train'."""
    from halting.io.files import shown
    from halting.models import load_model
    from halting.models.prediction import BATCH, Predictor
    from halting.models.summary import describe_positive
    from halting.models.tables import write_predictions

    require_new_output(output)
    trained = load_model(model)
    with Predictor(trained, jobs) as predictor:
        batches = load.batches(batch_size=BATCH, **trained.reading)
        count = write_predictions(output, predictor, batches, scores=scores)
    what = "values" if trained.is_regressor else "classes"
    click.echo(f"Wrote {shown(output)}: {what} of {count}")
    if scores and len(trained.classes) == 2:
        click.echo(describe_positive(trained))


@click.command("explain")
@model_argument
@output_option("The CSV to write, with the columns graph, vertex, label and contribution.")
@click.option(
    "--pictures",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also draw each graph, coloured by its contributions, as a PNG in this folder.",
)
@jobs_option
@dataset_options
def explain_command(
    load: Loader, model: Path, output: Path, pictures: Path | None, jobs: int | None
) -> None:
    """Divide what MODEL predicts for each graph of DATASET among the graph's vertices."""
    from halting.io.files import require_writable, shown
    from halting.models import load_model
    from halting.models.explanation import describe_sums, require_explainable
    from halting.models.prediction import BATCH, Predictor
    from halting.models.tables import write_explanations

    require_new_output(output)
    trained = load_model(model)
    with Predictor(trained, jobs, progress=True) as predictor:
        require_explainable(predictor)
        if pictures:
            require_writable(pictures / "1.png")
        batches = load.batches(batch_size=BATCH, **trained.reading)
        count = write_explanations(output, predictor, batches, pictures)
    click.echo(f"Wrote {shown(output)}: contributions to {count}")
    click.echo(describe_sums(predictor))
    if pictures:
        click.echo(f"The pictures are in {pictures}.")
