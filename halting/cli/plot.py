"""``halting plot``."""

from pathlib import Path

import click


@click.command("plot")
@click.option(
    "--results-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    show_default=True,
    help="The folder that `halting run` wrote to.",
)
def command(results_dir: Path) -> None:
    """Rebuild tables, figures and a report from stored results.

    It needs no dataset, and shows what a partial run has so far.
    """
    from halting.report.build import build_report

    click.echo(build_report(results_dir))
