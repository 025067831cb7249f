"""The arguments and flags that read one graph, and values for its vertices."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)


def graph_options(command: Command) -> Command:
    """Add EDGES and the flags that read it. The command receives `load`, which does so."""

    @click.argument("edges", type=_INPUT)
    @click.option(
        "--header/--no-header",
        default=None,
        help="Whether the edge list's first row names its columns.  [default: judged from it]",
    )
    @click.option("--weight", default="weight", metavar="NAME", help="The column of the weights.")
    @click.option("--unweighted", is_flag=True, help="Give every edge the weight 1.")
    @wraps(command)
    def wrapper(
        edges: Path, header: bool | None, weight: str, unweighted: bool, **rest: Any
    ) -> None:
        from halting.laplacian.readers import read_graph

        column = None if unweighted else weight
        command(load=lambda: read_graph(edges, header=header, weight=column), **rest)

    return wrapper


def label_options(command: Command) -> Command:
    """Add ``--labels``. The command receives ``load_labels(graph, numeric=False)``."""

    @click.option(
        "--labels", type=_INPUT, required=True, help="Table with the columns node and label."
    )
    @wraps(command)
    def wrapper(labels: Path, **rest: Any) -> None:
        from halting.laplacian.readers import read_labels

        def load_labels(graph: Any, *, numeric: bool = False) -> Any:
            return read_labels(graph, labels, numeric=numeric)

        command(load_labels=load_labels, **rest)

    return wrapper
