"""``halting table``."""

from pathlib import Path

import click

from halting.cli.outputs import output_option, require_new_output
from halting.io.files import shown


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
@output_option("The .tex, .md or .csv file to write. Without it, print the table.", required=False)
def command(folders: tuple[Path, ...], baseline: str | None, output: Path | None) -> None:
    """Write one table over the datasets and kernels in some results folders."""
    from halting.report.scoreboard import Scoreboard

    scoreboard = Scoreboard(folders, baseline)
    if output:
        require_new_output(output, *scoreboard.journals)
        scoreboard.write(output)
    click.echo(f"Wrote {shown(output)}." if output else scoreboard.terminal())
