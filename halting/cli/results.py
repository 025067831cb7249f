"""``halting plot``, ``table`` and ``compare``, which read stored results."""

from pathlib import Path

import click

from halting.cli.options import importing, results_dir_option
from halting.cli.outputs import output_option, require_new_output
from halting.io.files import shown

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("plot")
@results_dir_option
@click.option(
    "--jobs", "-j", type=click.IntRange(min=1), help="Processes that draw.  [default: all cores]"
)
def plot_command(results_dir: Path, jobs: int | None) -> None:
    """Rebuild tables, figures and a report from stored results.

    It needs no dataset, and shows what a partial run has so far.
    """
    with importing():
        from halting.report.build import build_report

    click.echo(build_report(results_dir, jobs))


@click.command("table")
@click.argument(
    "folders",
    metavar="RESULTS_DIR...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option(
    "--baseline", metavar="KERNEL", help="Mark the kernels that differ significantly from this one."
)
@click.option(
    "--scores",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Other methods' scores on the folds of 'halting folds', as a table with the columns "
    "dataset, method, repetition, fold and score. May be repeated.",
)
@output_option("The .tex, .md or .csv file to write. Without it, print the table.", required=False)
def table_command(
    folders: tuple[Path, ...], baseline: str | None, scores: tuple[Path, ...], output: Path | None
) -> None:
    """Write one table over the datasets and kernels in some results folders."""
    from halting.report.scoreboard import Scoreboard

    scoreboard = Scoreboard(folders, baseline, scores)
    if output:
        require_new_output(output, *scoreboard.journals)
        scoreboard.write(output)
    click.echo(f"Wrote {shown(output)}." if output else scoreboard.terminal())


@click.command("compare")
@click.argument("stored", type=_FOLDER)
@click.argument("recomputed", type=_FOLDER)
@click.option(
    "--tolerance",
    type=float,
    metavar="POINTS",
    help="Accept differences that move no kernel's mean score by more hundredths of its unit.",
)
@click.option("--all", "list_all", is_flag=True, help="Name every task that differs.")
def compare_command(
    stored: Path, recomputed: Path, tolerance: float | None, list_all: bool
) -> None:
    """Compare the tasks that two results folders share.

    Exits with 1 if any score differs or, with --tolerance, if a kernel's mean differs by more.
    """
    from halting.experiments.comparison import compare_results
    from halting.parameters import within

    if tolerance is not None:
        within("--tolerance", tolerance, 0)
    comparisons = compare_results(stored, recomputed)
    for comparison in comparisons:
        click.echo("\n".join(comparison.lines(list_all)))
    failed = [one.name for one in comparisons if not one.agrees(tolerance)]
    if tolerance is not None:
        limit = f"the tolerance of {tolerance:g} points"
        click.echo(f"Beyond {limit}: {', '.join(failed)}." if failed else f"All within {limit}.")
    if failed:
        raise SystemExit(1)
