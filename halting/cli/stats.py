"""``halting stats``"""

import json

import click

from halting.cli.options import Loader, dataset_options

_SUMMARY = """\
Graphs              {graphs:,}
Classes             {classes}
Vertices            {vertices:,} (per graph: mean {mean_vertices:.2f}, max {max_vertices:,})
Edges               {edges:,} (per graph: mean {mean_edges:.2f}, max {max_edges:,})
Vertex labels       {vertex_labels:,}
Edge labels         {edge_labels:,}
Max product degree  {max_product_degree:,}"""


@click.command("stats")
@dataset_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(load: Loader, as_json: bool) -> None:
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
