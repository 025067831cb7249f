"""``halting download``"""

from pathlib import Path

import click

from halting.cli.options import data_dir_option, edition_option, mirror_option
from halting.errors import HaltingError


@click.command("download")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@edition_option
@data_dir_option
@mirror_option
@click.option("--force", is_flag=True, help="Download again, even if the dataset is stored.")
def command(
    names: tuple[str, ...],
    edition: str | None,
    data_dir: Path | None,
    mirror: str | None,
    force: bool,
) -> None:
    """Download and verify datasets.

    NAME is any dataset of the TUDataset collection. The default is the paper's five: MUTAG,
    ENZYMES, NCI1, NCI109 and DD.
    """
    from halting.datasets import ReadOptions
    from halting.datasets.download import BENCHMARKS, canonical_name, fetch
    from halting.datasets.load import SYNTHETIC

    for typed in names or BENCHMARKS:
        name = canonical_name(typed)
        if name is None:
            raise HaltingError(
                f"{typed!r} is not a dataset's name, which has only letters, digits, - and _. "
                "Files of your own need no download: give their path to the other commands."
            )
        if name.lower() == SYNTHETIC and not name.isupper():  # TU has a real SYNTHETIC
            click.echo(f"{SYNTHETIC}: generated when it is used, so there is nothing to download")
            continue
        # A multigraph is a sound download; whoever reads it decides about its parallel edges.
        dataset, path = fetch(name, edition, data_dir, mirror, ReadOptions(merge_edges=True), force)
        click.echo(
            f"{dataset.name} ({dataset.edition} edition): {len(dataset.graphs):,} graphs in {path}"
        )
