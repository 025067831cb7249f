"""The arguments and flags that read one graph, and values for its vertices."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_node_option = click.option(
    "--node-column", metavar="NAME", help="That file's column of vertices.  [default: node]"
)


def graph_options(command: Command) -> Command:
    """Add EDGES and the flags that read it. The command receives `load`, which does so."""

    @click.argument("edges", type=_INPUT)
    @click.option(
        "--header/--no-header",
        default=None,
        help="Whether the edge list's first row names its columns.  [default: judged from it]",
    )
    @click.option("--from-column", metavar="NAME", help="The column of one end, or its number.")
    @click.option("--to-column", metavar="NAME", help="The column of the other end.")
    @click.option("--weight", default="weight", metavar="NAME", help="The column of the weights.")
    @click.option("--unweighted", is_flag=True, help="Give every edge the weight 1.")
    @click.option("--vertex-name", metavar="NAME", help="GraphML attribute to use in place of ids.")
    @wraps(command)
    def wrapper(edges: Path, weight: str, unweighted: bool, **rest: Any) -> None:
        from halting.laplacian.readers import read_graph

        given = {
            key: rest.pop(key) for key in ("header", "from_column", "to_column", "vertex_name")
        }
        load = partial(read_graph, edges, weight=None if unweighted else weight, **given)
        command(load=load, **rest)

    return wrapper


def label_options(command: Command) -> Command:
    """Add ``--labels``. The command receives ``load_labels(graph, numeric=False)``."""

    @click.option(
        "--labels", type=_INPUT, required=True, help="Table with the columns node and label."
    )
    @_node_option
    @click.option("--label-column", metavar="NAME", help="Its column of labels.  [default: label]")
    @wraps(command)
    def wrapper(labels: Path, **rest: Any) -> None:
        from halting.laplacian.readers import read_labels

        given = {key: rest.pop(key) for key in ("node_column", "label_column")}
        command(load_labels=partial(read_labels, path=labels, **given), **rest)

    return wrapper


def seed_options(command: Command) -> Command:
    """Add ``--seeds``. The command receives ``load_seeds(graph)``."""

    @click.option(
        "--seeds",
        type=_INPUT,
        required=True,
        help="Vertices, one a line, or a table with the columns node and weight.",
    )
    @_node_option
    @click.option("--seed-weight", metavar="NAME", help="Its column of weights.  [default: weight]")
    @wraps(command)
    def wrapper(seeds: Path, node_column: str | None, seed_weight: str | None, **rest: Any) -> None:
        from halting.laplacian.readers import read_seeds

        load = partial(read_seeds, path=seeds, node_column=node_column, weight_column=seed_weight)
        command(load_seeds=load, **rest)

    return wrapper
