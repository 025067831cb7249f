"""``halting compare``."""

from pathlib import Path

import click

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("compare")
@click.argument("stored", type=_FOLDER)
@click.argument("recomputed", type=_FOLDER)
def command(stored: Path, recomputed: Path) -> None:
    """Compare the tasks that two results folders share.

    Exits with 1 if any score differs.
    """
    from halting.journal.comparison import compare_results

    comparisons = compare_results(stored, recomputed)
    for one in comparisons:
        click.echo(f"{one.name}: {one.identical:,} of {one.shared:,} shared tasks are identical.")
        if one.identical < one.shared:
            click.echo(
                f"  {one.same_test_score:,} have the same test score. A fold's test accuracy "
                f"differs by at most {one.largest_difference:.2f} points, and by "
                f"{one.mean_difference:+.3f} on average."
            )
    if any(one.identical < one.shared for one in comparisons):
        raise SystemExit(1)
