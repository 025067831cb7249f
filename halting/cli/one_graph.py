"""The arguments and flags that read one graph, and values for its vertices."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from halting.cli.options import LITERAL, decimal_option, header_option

Command = Callable[..., None]

_OF_EVERY_FILE = ("decimal", "literal", "skip_invalid")
_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_node_option = click.option(
    "--node-column", metavar="NAME", help="That file's column of vertices.  [default: node]"
)


def graph_options(command: Command) -> Command:
    """Add EDGES and the flags that read it. The command receives `load`, which does so."""

    @click.argument("edges", type=_INPUT)
    @header_option
    @click.option("--from-column", metavar="NAME", help="The column of one end, or its number.")
    @click.option("--to-column", metavar="NAME", help="The column of the other end.")
    @click.option("--weight", default="weight", metavar="NAME", help="The column of the weights.")
    @click.option("--unweighted", is_flag=True, help="Give every edge the weight 1.")
    @click.option("--vertex-name", metavar="NAME", help="Attribute to use in place of ids.")
    @decimal_option
    @click.option("--literal", is_flag=True, help=LITERAL)
    @click.option("--skip-invalid", is_flag=True, help="List and leave out rows that are no edge.")
    @wraps(command)
    def wrapper(edges: Path, weight: str, unweighted: bool, **rest: Any) -> None:
        from halting.laplacian.readers import read_graph

        keys = ("header", "from_column", "to_column", "vertex_name", *_OF_EVERY_FILE)
        given = {key: rest.pop(key) for key in keys}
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
        given |= {key: click.get_current_context().params[key] for key in _OF_EVERY_FILE}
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

        given: dict[str, Any] = {"node_column": node_column, "weight_column": seed_weight}
        decimal = click.get_current_context().params["decimal"]
        command(load_seeds=partial(read_seeds, path=seeds, decimal=decimal, **given), **rest)

    return wrapper
