"""Turning what users pass to a kernel into a `Graphs` collection."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from halting.errors import HaltingError, HaltingWarning, suggest
from halting.graphs.collection import Graph, Graphs

_EXPECTED = "Give a dataset's .graphs, or a list of NetworkX graphs."


def as_graphs(
    X: Any, *, vertex_label: Hashable = "label", edge_label: Hashable = "label"
) -> Graphs:
    """Return a collection from a `Graphs`, or a sequence of `Graph` or of NetworkX graphs.

    `vertex_label` and `edge_label` name the NetworkX attributes that hold the labels; None reads
    no labels. Any hashable value is a label, and an absent or NaN one is the label None.

    >>> import networkx as nx
    >>> as_graphs([nx.path_graph(3), nx.cycle_graph(4)])
    <Graphs: 2 graphs, 7 vertices, 6 edges>
    """
    if isinstance(X, Graphs):
        if len(X) == 0:
            raise HaltingError("There are no graphs: the collection is empty.")
        return X
    if isinstance(X, Graph) or hasattr(X, "is_multigraph"):
        raise HaltingError("Got one graph where a list of graphs is needed. Pass [graph].")
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        raise HaltingError(f"Cannot read graphs from a {type(X).__name__}. {_EXPECTED}")
    items = list(X)
    if not items:
        raise HaltingError("There are no graphs: the list is empty.")
    for position, item in enumerate(items):
        if not isinstance(item, Graph):
            _check_networkx(item, position)
    parts = []
    for collection, run in groupby(items, lambda item: getattr(item, "collection", None)):
        if collection is None:
            parts.append(from_networkx(list(run), vertex_label, edge_label))
        else:
            parts.append(collection[[graph.index for graph in run]])
    return parts[0] if len(parts) == 1 else Graphs.concatenate(parts)


def _check_networkx(graph: Any, position: int) -> None:
    if not hasattr(graph, "is_multigraph"):
        raise HaltingError(f"Item {position} is a {type(graph).__name__}, not a graph. {_EXPECTED}")
    if graph.is_multigraph():
        raise HaltingError(
            f"Graph {position} is a multigraph, and the kernels take simple undirected graphs. "
            "Convert it with networkx.Graph(graph), which keeps one edge per pair of vertices."
        )
    if graph.is_directed():
        raise HaltingError(
            f"Graph {position} is directed, and the kernels take undirected graphs. "
            "Convert it with graph.to_undirected()."
        )


def from_networkx(
    graphs: Sequence[Any], vertex_label: Hashable, edge_label: Hashable, option: str = "{}_label"
) -> Graphs:
    """Return a collection from simple undirected NetworkX graphs.

    `option` is how messages spell the way to choose an attribute.
    """
    edges: list[tuple[int, int]] = []
    vertex_data: list[Mapping] = []
    edge_data: list[Mapping] = []
    for graph in graphs:
        number = {vertex: index for index, vertex in enumerate(graph, len(vertex_data))}
        vertex_data.extend(data for _, data in graph.nodes(data=True))
        for source, target, data in graph.edges(data=True):
            edges.append((number[source], number[target]))
            edge_data.append(data)
    return Graphs.from_edges(
        [len(graph) for graph in graphs],
        edges,
        _labels(vertex_data, vertex_label, "vertex", option),
        _labels(edge_data, edge_label, "edge", option),
    )


def _labels(
    data: list[Mapping], attribute: Hashable, kind: str, option: str
) -> list[Hashable] | None:
    if attribute is None or not data:
        return None
    if not any(attribute in item for item in data):
        others = sorted({str(key) for item in data for key in item})
        absent = f"No {kind} has the attribute {attribute!r}"
        if attribute != "label":
            raise HaltingError(f"{absent}. {suggest(attribute, others) if others else ''}".rstrip())
        if set(others) - {"id", "pos", "weight"}:
            warnings.warn(
                f"{absent}, so all are alike. "
                f"Set {option.format(kind)} to one of: {', '.join(others)}.",
                HaltingWarning,
                stacklevel=2,
            )
        return None
    labels = [item.get(attribute) for item in data]
    try:
        # NaN differs from itself, so it would match no label, or match by object identity.
        undefined = {label for label in set(labels) if label != label}
    except TypeError as error:
        raise HaltingError(
            f"The {kind} attribute {attribute!r} holds a value that cannot be a label ({error}). "
            "Use numbers, strings or tuples, and None where a label is missing."
        ) from error
    return [None if label in undefined else label for label in labels] if undefined else labels
