"""``halting predict``"""

from pathlib import Path

import click

from halting.cli.options import Loader, dataset_options, jobs_option
from halting.cli.outputs import output_option, require_new_output

model_argument = click.argument(
    "model", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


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
def command(load: Loader, model: Path, output: Path, scores: bool, jobs: int | None) -> None:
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
