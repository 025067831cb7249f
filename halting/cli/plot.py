"""``halting plot``."""

from pathlib import Path

import click

from halting.cli.options import results_dir_option


@click.command("plot")
@results_dir_option
@click.option(
    "--jobs", "-j", type=click.IntRange(min=1), help="Processes that draw.  [default: all cores]"
)
def command(results_dir: Path, jobs: int | None) -> None:
    """Rebuild tables, figures and a report from stored results.

    It needs no dataset, and shows what a partial run has so far.
    """
    from halting.report.build import build_report

    click.echo(build_report(results_dir, jobs))
