"""``halting train``, ``predict`` and ``explain``."""

import gc
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from halting.cli.interrupts import stop_at_once
from halting.cli.options import Loader, dataset_options, jobs_option
from halting.cli.outputs import output_option, require_new_output
from halting.cli.search import search_config, search_options
from halting.errors import HaltingWarning

model_argument = click.argument(
    "model", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


@click.command("train")
@output_option("The model file to write, such as model.npz.")
@click.option("--config", metavar="FILE", help="Take the search from this config. Flags win.")
@search_options
@jobs_option
@dataset_options
def train_command(
    load: Loader,
    output: Path,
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
    search, grids = search_config(path, flags | {"edition": load.given.get("edition")})
    if search.changes_graphs:
        message = f"{path}: the model is trained on the graphs as they are. Only run changes them."
        warnings.warn(message, HaltingWarning, stacklevel=2)
    require_new_output(output, path, search.read_options.class_file, search.splits_file)
    data = load(edition=search.edition, used=search.used_columns, **asdict(search.read_options))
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


@click.command("predict")
@model_argument
@output_option("The CSV to write, with the columns graph and class, or graph and value.")
@click.option(
    "--scores",
    is_flag=True,
    help="Add probabilities or standard deviations, and the nearest training graph. "
    "Mark the graphs that are unlike all training graphs.",
)
@jobs_option
@dataset_options
def predict_command(
    load: Loader, model: Path, output: Path, scores: bool, jobs: int | None
) -> None:
    """Predict the class or value of each graph of DATASET with a MODEL from 'halting train'."""
    from halting.io.files import shown
    from halting.io.text import without_cycle_collection

    # Imports are most of a short run, and the collector would walk their objects again and again.
    with without_cycle_collection():
        from halting.models import load_model
        from halting.models.prediction import BATCH, Predictor
        from halting.models.tables import write_predictions
        from halting.models.truth import truth_names

        gc.freeze()
    require_new_output(output)
    trained = load_model(model)
    with Predictor(trained, jobs) as predictor:
        batches = load.batches(batch_size=BATCH, used=truth_names(trained), **trained.reading)
        count, notes = write_predictions(output, predictor, batches, scores=scores)
    what = "values" if trained.is_regressor else "classes"
    click.echo("\n".join([f"Wrote {shown(output)}: {what} of {count}", *notes]))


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
