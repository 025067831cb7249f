"""Reading one graph, and labels for its vertices. Names and classes stay text."""

import math
import warnings
from collections.abc import Collection, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from scipy import sparse

from halting.errors import HaltingError, HaltingWarning
from halting.io.archive import decode
from halting.io.tables import read_table
from halting.laplacian.edgelist import Edge, parse_edges
from halting.laplacian.graph import WeightedGraph


def read_graph(
    path: Path | str, *, header: bool | None = None, weight: str | None = "weight"
) -> WeightedGraph:
    """Read an edge list or a GraphML file. Vertices keep their order of first appearance.

    Edges are undirected, and one that is listed again, in either direction, counts once.

    Parameters
    ----------
    header : whether an edge list's first row names its columns; by default, judged from the file
    weight : the column or attribute that holds the weights, or None to give every edge weight 1
    """
    place, content = str(path), Path(path).read_bytes()
    if Path(path).suffix.lower() in (".graphml", ".xml") or content.startswith(b"<?xml"):
        return _assemble(*_parse_graphml(content, place, weight), place)
    return _assemble([], parse_edges(decode(content, place), place, header, weight), place)


def _parse_graphml(content: bytes, place: str, weight: str | None) -> tuple[list[str], list[Edge]]:
    import networkx as nx

    try:
        graphs = list(nx.GraphMLReader()(path=BytesIO(content)))
        graph = graphs[0] if graphs else nx.read_graphml(BytesIO(content))
    except (ParseError, nx.NetworkXError, LookupError, ValueError) as error:
        raise HaltingError(f"{place} is not valid GraphML: {error}") from error
    if len(graphs) > 1 or not len(graph):
        raise HaltingError(f"{place} must hold exactly one graph, with at least one vertex.")
    defaults = graph.graph.get("edge_default", {})
    rows = [(u, v, defaults | data) for u, v, data in graph.edges(data=True)]
    if weight not in (None, "weight") and not any(weight in data for _, _, data in rows):
        raise HaltingError(f"{place}: no edge has an attribute named {weight!r}.")
    if graph.is_directed():
        message = f"{place} is directed. Directions are ignored."
        warnings.warn(message, HaltingWarning, stacklevel=3)
    return list(graph), [(0, u, v, data.get(weight, 1.0)) for u, v, data in rows]


def _number(value: Any, place: str, what: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise HaltingError(
            f"{place}: the {what} {value!r} is not a finite number. Write it like 1234.5."
        )
    return number


def _assemble(vertices: Sequence[str], edges: list[Edge], place: str) -> WeightedGraph:
    def where(edge: Edge) -> str:
        return f"{place}, line {edge[0]}" if edge[0] else f"{place}, edge {edge[1]!r}–{edge[2]!r}"

    position = {name: index for index, name in enumerate(vertices)}
    ends, weights = [], []
    for edge in edges:
        _, source, target, value = edge
        if not source or not target:
            raise HaltingError(f"{where(edge)}: a vertex has no name.")
        ends.append(position.setdefault(source, len(position)))
        ends.append(position.setdefault(target, len(position)))
        weights.append(1.0 if value == 1.0 else _number(value, where(edge), "weight"))
        if weights[-1] < 0:
            raise HaltingError(
                f"{where(edge)}: the weight {value} is negative, so the Laplacian would not be "
                "positive semidefinite. Weights are similarities of at least 0."
            )
    _warn_of_respelt_numbers(position, place)
    size, values = len(position), np.array(weights)
    sources, targets = np.array(ends, dtype=np.int64).reshape(-1, 2).T
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    _, first, group = np.unique(low * size + high, return_index=True, return_inverse=True)
    if (clashes := np.flatnonzero(values != values[first][group])).size:
        edge, earlier = edges[clashes[0]], edges[first[group[clashes[0]]]]
        raise HaltingError(
            f"{where(edge)}: {edge[1]!r} and {edge[2]!r} are joined with weight {edge[3]}, but "
            f"{f'on line {earlier[0]}' if earlier[0] else 'elsewhere'} with weight {earlier[3]}. "
            "Edges are undirected, so give each pair one weight."
        )
    if len(first) < len(edges) and (
        repeats := len(edges) - len(np.unique(sources * size + targets))
    ):
        message = f"{place}: repeated edges count once ({repeats:,} left out)."
        warnings.warn(message, HaltingWarning, stacklevel=3)
    upper = sparse.csr_array((values[first], (low[first], high[first])), shape=(size, size))
    return WeightedGraph(upper + sparse.triu(upper, 1).T, position)


def _warn_of_respelt_numbers(names: Collection[str], place: str) -> None:
    """Names are text, but a table that saved one column as floats writes 7 as 7.0."""
    for name in names:
        if name.endswith(".0") and name[:-2] in names:
            message = f"{place}: {name[:-2]!r} and {name!r} are read as different vertices."
            warnings.warn(message, HaltingWarning, stacklevel=4)
            return


def read_labels(
    graph: WeightedGraph, path: Path | str, *, numeric: bool = False
) -> tuple[WeightedGraph, dict[str, Any]]:
    """Read a CSV file with the columns ``node`` and ``label``. An empty label means unknown.

    Returns the graph, extended by an isolated vertex for each name that only this file has, and
    the labels: text, or numbers if `numeric`.
    """
    table = read_table(path, [("node", "vertex", "id"), ("label", "class", "value")])
    labels: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for line, vertex, text in table.itertuples():
        place = f"{path}, line {line}"
        if not vertex:
            raise HaltingError(f"{place}: the label {text!r} has no node.")
        if text:
            label = _number(text, place, "label") if numeric else text
            lines.setdefault(vertex, line)
            if labels.setdefault(vertex, label) != label:
                raise HaltingError(
                    f"{place}: {vertex!r} has the label {label!r}, but {labels[vertex]!r} on line "
                    f"{lines[vertex]}. Keep one."
                )
    if not labels:
        raise HaltingError(f"{path} has no labels.")
    present = set(graph.vertices)
    if present.isdisjoint(labels):
        raise HaltingError(
            f"{path}: no labelled node is in the graph. It has names such as "
            f"{next(iter(labels))!r}, and the graph such as {graph.vertices[0]!r}."
        )
    extra = [vertex for vertex in dict.fromkeys(table["node"]) if vertex not in present]
    if extra:
        warnings.warn(
            f"{path}: nodes that are not in the graph become isolated vertices "
            f"({len(extra):,}, such as {extra[0]!r}).",
            HaltingWarning,
            stacklevel=2,
        )
        weights = graph.weights.copy()
        weights.resize((len(graph) + len(extra),) * 2)
        graph = WeightedGraph(weights, [*graph.vertices, *extra])
    return graph, labels
