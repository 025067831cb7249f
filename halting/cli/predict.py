"""``halting predict``"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from halting.cli.options import dataset_options, jobs_option, require_new_output


@click.command("predict")
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV to write, with the columns graph and class.",
)
@jobs_option
@dataset_options
def command(load: Callable[[], Any], model: Path, output: Path, jobs: int | None) -> None:
    """Classify the graphs of DATASET with a MODEL from 'halting train'."""
    from halting.io.files import write_rows
    from halting.models import load_model

    require_new_output(output, model)
    classifier, data = load_model(model), load()
    classes = classifier.predict(data.graphs, ids=data.ids, n_jobs=jobs, progress=True)
    write_rows(output, ["graph", "class"], zip(data.ids, classes.tolist(), strict=True))
    click.echo(f"Wrote {output}: classes of {len(classes):,} graphs")
