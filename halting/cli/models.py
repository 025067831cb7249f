"""``halting train``, ``predict`` and ``explain``."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from halting.cli.interrupts import stop_at_once
from halting.cli.options import OUTCOMES, Loader, dataset_options, importing, jobs_option
from halting.cli.outputs import output_option, require_new_output
from halting.cli.search import search_config, search_options
from halting.errors import HaltingError, HaltingWarning, suggest

if TYPE_CHECKING:
    from halting.datasets import Dataset
    from halting.models.prediction import Predictor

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
    from tqdm import tqdm

    from halting.datasets import data_directory
    from halting.io.files import shown
    from halting.models import save_model
    from halting.models.summary import summarise, summarise_columns
    from halting.models.training import train
    from halting.selection.choice import choose
    from halting.selection.config import find_config
    from halting.selection.problem import Problem

    path = find_config(config) if config else None
    search, grids = search_config(path, flags | {"edition": load.given.get("edition")})
    if search.changes_graphs:
        message = f"{path}: the model is trained on the graphs as they are. Only run changes them."
        warnings.warn(message, HaltingWarning, stacklevel=2)
    require_new_output(output, path, search.read_options.class_file, search.splits_file)
    data = load(edition=search.edition, used=search.used_columns, **asdict(search.read_options))
    parts = data.by_column(search.used_columns)
    problems = {name: Problem(one, search, None if path else grids) for name, one in parts.items()}
    for problem in problems.values():  # all are checked before the first starts
        _ = problem.flat_folds
    directory, trained = data_directory(load.data_dir) / "cache", {}
    hidden = None if len(problems) > 1 else True
    try:
        for name, problem in tqdm(problems.items(), "Columns", leave=False, disable=hidden):
            trained[name] = problem, *train(problem, problem.grams(directory, jobs), progress=True)
    except KeyboardInterrupt:
        stop_at_once("No model was written. The Gram matrices that were finished are cached.")
    save_model({name: model for name, (_, model, _) in trained.items()}, output)

    if len(trained) > 1:
        click.echo("\n".join(summarise_columns(trained)))
        click.echo(f"Wrote {shown(output)}: a model for each of {len(trained)} columns")
        return
    [(problem, model, candidates)] = trained.values()
    click.echo("\n".join(summarise(problem, model, candidates)))
    chosen = replace(candidates[choose(candidates)], setting=model.setting)
    click.echo(f"Wrote {shown(output)}: {chosen}, C={chosen.C:g}")


@contextmanager
def _predictors(
    path: Path, load: Loader, jobs: int | None, explaining: bool
) -> Iterator[tuple[dict[str, "Predictor"], Iterator["Dataset"]]]:
    """Yield a file's models, and DATASET in batches. Of several, flags may name those to use."""
    from halting.io.tables import find_names
    from halting.models import load_models
    from halting.models.prediction import BATCH, Predictor
    from halting.models.truth import truth_names

    models = load_models(path)
    columns, named = list(models), [name for key in OUTCOMES for name in load.given.get(key, ())]
    if len(models) > 1 and named:
        for name in (name for name in named if not find_names(columns, name)):
            raise HaltingError(f"{path} has no model for {name!r}. {suggest(name, columns)}")
        models = {
            columns[at]: models[columns[at]] for one in named for at in find_names(columns, one)
        }
        load = replace(load, given={k: v for k, v in load.given.items() if k not in OUTCOMES})
    elif len(named) > 1:
        raise HaltingError(f"{path} predicts one column, so name at most one.")
    first = next(iter(models.values()))
    truth = () if explaining else (name for model in models.values() for name in truth_names(model))
    with ExitStack() as stack:
        yield (
            {n: stack.enter_context(Predictor(one, jobs, explaining)) for n, one in models.items()},
            load.batches(batch_size=BATCH, used=(*first.descriptors, *truth), **first.reading),
        )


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
    with importing():
        from halting.io.files import shown
        from halting.models.tables import write_predictions

    require_new_output(output)
    with _predictors(model, load, jobs, explaining=False) as (predictors, batches):
        count, notes = write_predictions(output, predictors, batches, scores=scores)
    what = "values" if any(one.model.is_regressor for one in predictors.values()) else "classes"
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
    from halting.models.explanation import describe_sums, require_explainable
    from halting.models.tables import gathered, write_explanations

    require_new_output(output)
    with _predictors(model, load, jobs, explaining=True) as (predictors, batches):
        for predictor in predictors.values():
            require_explainable(predictor)
        if pictures:
            require_writable(pictures / "1.png")
        count = write_explanations(output, predictors, batches, pictures)
    click.echo(f"Wrote {shown(output)}: contributions to {count}")
    click.echo("\n".join(gathered({n: [describe_sums(one)] for n, one in predictors.items()})))
    if pictures:
        click.echo(f"The pictures are in {pictures}.")
