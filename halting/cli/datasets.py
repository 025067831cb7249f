"""``halting download`` and ``halting stats``."""

import json
from pathlib import Path

import click

from halting.cli.options import (
    Loader,
    data_dir_option,
    dataset_options,
    edition_option,
    mirror_option,
)
from halting.errors import HaltingError

_SUMMARY = """\
Graphs              {graphs:,}
Classes             {classes}
Vertices            {vertices:,} (per graph: mean {mean_vertices:.2f}, max {max_vertices:,})
Edges               {edges:,} (per graph: mean {mean_edges:.2f}, max {max_edges:,})
Vertex labels       {vertex_labels:,}
Edge labels         {edge_labels:,}
Max product degree  {max_product_degree:,}"""


@click.command("download")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@edition_option
@data_dir_option
@mirror_option
@click.option("--force", is_flag=True, help="Download again, even if the dataset is stored.")
def download_command(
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


@click.command("stats")
@dataset_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def stats_command(load: Loader, as_json: bool) -> None:
    """Describe a dataset, as in the paper's Table 1.

    DATASET is a name, such as MUTAG or synthetic, or the path of your own graphs.
    """
    from halting.datasets.summary import further_facts
    from halting.graphs.statistics import statistics

    dataset = load()
    values, facts = statistics(dataset.graphs, dataset.classes), further_facts(dataset)
    if as_json:
        click.echo(json.dumps(values | {fact.key: fact.value for fact in facts}, indent=2))
        return
    click.echo(dataset.name + (f" ({dataset.edition} edition)" if dataset.edition else ""))
    classes = values["classes"] or f"none. {dataset.why_no_classes}"
    click.echo(_SUMMARY.format_map({**values, "classes": classes}))
    for fact in facts:
        click.echo(f"{fact.title:<20}{fact.text}")
