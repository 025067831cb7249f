"""``halting explain``"""

from pathlib import Path

import click

from halting.cli.options import Loader, dataset_options, jobs_option
from halting.cli.outputs import output_option, require_new_output
from halting.cli.predict import model_argument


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
def command(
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
