"""``halting compare``."""

from pathlib import Path

import click

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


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
def command(stored: Path, recomputed: Path, tolerance: float | None, list_all: bool) -> None:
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
