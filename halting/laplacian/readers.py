"""Reading one graph, and labels or seeds for its vertices. Names and classes stay text."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from halting.arrays import Floats
from halting.errors import HaltingError, suggest
from halting.io.cells import missing_classes, warn, warn_of_look_alikes, with_decimal_points
from halting.io.edgelist import EdgeColumns
from halting.io.formats import read_network
from halting.io.network import Network, find_attribute
from halting.io.text import File, without_cycle_collection
from halting.io.vertex_values import read_vertex_labels, read_vertex_weights
from halting.laplacian.graph import WeightedGraph
from halting.parameters import as_float


class _NamedGraph(WeightedGraph):
    """A graph whose file gives each vertex a name beside its id, as igraph and Cytoscape do."""

    names: Sequence[str] = ()


def read_graph(
    path: Path | str,
    *,
    header: bool | None = None,
    weight: str | None = "weight",
    from_column: str | None = None,
    to_column: str | None = None,
    vertex_name: str | None = None,
) -> WeightedGraph:
    """Read an edge list, GraphML or Matrix Market. Vertices keep their order of first appearance.

    Edges are undirected, and one that is listed again, in either direction, counts once.

    Parameters
    ----------
    header : whether an edge list's first row names its columns; by default, judged from the file
    weight : the column or attribute that holds the weights, or None to give every edge weight 1
    from_column, to_column : the columns of the edges' ends; by number if there is no header
    vertex_name : the GraphML attribute that names the vertices, in place of their ids
    """
    file = File.at(path)
    file.require_room()
    network = read_network(file, EdgeColumns(header, from_column, to_column, weight))
    if not network.vertices:
        raise HaltingError(f"{file.place} must hold a graph with at least one vertex.")
    _check_edge_ids(network)
    if network.directed is not None and network.directed.any():
        warn(file.place, "the graph is directed. Directions are ignored")
    matrix = _adjacency(network, _weights(network, weight))
    if vertex_name:
        return WeightedGraph(matrix, _names(network, vertex_name))
    try:
        names = _names(network, "name")
    except HaltingError:
        return WeightedGraph(matrix, network.vertices)
    graph = _NamedGraph(matrix, network.vertices)
    graph.names = names
    return graph


def _check_edge_ids(network: Network) -> None:
    """Refuse two edges that claim to be one, by their id and their ends, but differ."""
    first: dict[tuple[Any, ...], int] = {}
    for edge, name in enumerate(network.edge_ids):
        earlier = first.setdefault((name, *network.names_of(edge)), edge) if name else edge
        if earlier != edge and any(c[edge] != c[earlier] for c in network.edge_data.values()):
            raise HaltingError(
                "{} is a multigraph: different edges with the id {!r} join {!r} and {!r}. "
                "Keep one.".format(network.place, name, *network.names_of(edge))
            )


def _names(network: Network, wanted: str) -> list[str]:
    place, data = network.place, network.vertex_data
    if (attribute := find_attribute(data, wanted, place)) is None:
        hint = suggest(wanted, data) if data else ""
        raise HaltingError(f"{place}: no vertex has the attribute {wanted!r}. {hint}".rstrip())
    if None in data[attribute]:
        vertex = network.vertices[data[attribute].index(None)]
        raise HaltingError(f"{place}: the node {vertex!r} has no {attribute!r}.")
    names = [str(name).strip() for name in data[attribute]]
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise HaltingError(f"{place}: more than one node has the {attribute} {repeated!r}.")
    return names


def _weights(network: Network, wanted: str | None) -> Floats:
    place, data = network.place, network.edge_data
    attribute = wanted and find_attribute(data, wanted, place)
    if not attribute:
        if wanted not in (None, "weight"):
            hint = suggest(wanted, data) if data else ""
            raise HaltingError(
                f"{place}: no edge has an attribute named {wanted!r}. {hint}".strip()
            )
        if wanted and data:
            warn(
                place,
                f"the edges have {', '.join(data)}. None is named 'weight', so every edge has "
                "weight 1. Name one with --weight, or say --unweighted",
            )
        return np.ones(len(network.ends))
    cells = with_decimal_points(data[attribute])
    weights = np.array(
        [float(cell) if isinstance(cell, bool) else as_float(cell) for cell in cells]
    )
    for edge in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        where = network.edge_place(edge)
        if cells[edge] in (None, ""):
            raise HaltingError(f"{where}: the weight is missing. Give one, or say --unweighted.")
        _number(cells[edge], where, "weight")
        raise HaltingError(
            f"{where}: the weight {cells[edge]} is negative, so the Laplacian would not be "
            "positive semidefinite. Weights are similarities of at least 0."
        )
    return weights


def _number(value: Any, place: str, what: str) -> float:
    if not math.isfinite(number := as_float(value)):
        raise HaltingError(
            f"{place}: the {what} {value!r} is not a finite number. Write it like 1234.5."
        )
    return number


def _adjacency(network: Network, weights: Floats) -> sparse.csr_array:
    size = len(network.vertices)
    sources, targets = network.ends.T
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    _, first, group = np.unique(low * size + high, return_index=True, return_inverse=True)
    for edge in np.flatnonzero(weights != weights[first][group])[:1]:
        earlier = first[group[edge]]
        source, target = network.names_of(edge)
        elsewhere = f"on line {network.lines[earlier]}" if network.lines else "elsewhere"
        raise HaltingError(
            f"{network.edge_place(edge)}: {source!r} and {target!r} are joined with weight "
            f"{weights[edge]}, but {elsewhere} with weight {weights[earlier]}. "
            "Edges are undirected, so give each pair one weight, or say --unweighted."
        )
    if repeats := np.count_nonzero(np.diff(np.sort(sources * size + targets)) == 0):
        warn(network.place, f"repeated edges count once ({repeats:,} left out)")
    upper = sparse.csr_array((weights[first], (low[first], high[first])), shape=(size, size))
    return upper + sparse.triu(upper, 1).T


@without_cycle_collection()
def read_labels(
    graph: WeightedGraph,
    path: Path | str,
    *,
    numeric: bool = False,
    node_column: str | None = None,
    label_column: str | None = None,
) -> tuple[WeightedGraph, dict[str, Any]]:
    """Read a table with the columns ``node`` and ``label``. An empty label means unknown.

    Returns the graph, extended by an isolated vertex for each name that only this file has, and
    the labels: text, or numbers if `numeric`. If the table uses the attribute ``name`` of a
    GraphML file in place of its ids, so does the graph that is returned.
    """
    file = File.at(path)
    nodes, column = read_vertex_labels(file, _known(graph), node_column, label_column)
    unknown = {""} if numeric else {"", *missing_classes(column.cells, file.place)}
    texts = with_decimal_points(column.cells) if numeric else column.cells
    given = []
    for row, (vertex, text) in enumerate(zip(nodes.cells, texts, strict=True)):
        if not vertex:
            raise HaltingError(f"{nodes.place_of(row)}: the label {text!r} has no node.")
        if text not in unknown:
            label = _number(text, column.place_of(row), "label") if numeric else text
            given.append((nodes.lines[row], vertex, label))
    if len(unknown) > 1:
        warn(file.place, f"{max(map(str, unknown))!r} is read as an unknown label")
    labels = _one_each(given, file.place, "label")
    if not numeric:
        warn_of_look_alikes(labels.values(), file.place, "classes")
    graph = _matching(graph, labels, f"{file.place}: no labelled node")
    present = set(graph.vertices)
    if extra := [vertex for vertex in dict.fromkeys(nodes.cells) if vertex not in present]:
        count = f"{len(extra):,}, such as {extra[0]!r}"
        warn(file.place, f"nodes that are not in the graph become isolated vertices ({count})")
        weights = graph.weights.copy()
        weights.resize((len(graph) + len(extra),) * 2)
        graph = WeightedGraph(weights, [*graph.vertices, *extra])
    return graph, labels


@without_cycle_collection()
def read_seeds(
    graph: WeightedGraph,
    path: Path | str,
    *,
    node_column: str | None = None,
    weight_column: str | None = None,
) -> tuple[WeightedGraph, dict[str, float]]:
    """Read a list of vertices, one a line, or a table with the columns ``node`` and ``weight``.

    Returns the graph, named as by `read_labels`, and each seed's weight, which is 1 in a list.
    Seeds that the graph lacks are among them.
    """
    file = File.at(path)
    nodes, column = read_vertex_weights(file, _known(graph), node_column, weight_column)
    texts = with_decimal_points(column.cells) if column else [1] * len(nodes.cells)
    given = []
    for row, vertex in enumerate(nodes.filled()):
        weight = _number(texts[row], nodes.place_of(row), "weight")
        given.append((nodes.lines[row], vertex, weight))
    seeds = _one_each(given, file.place, "seed")
    return _matching(graph, seeds, f"{file.place}: no seed"), seeds


def _known(graph: WeightedGraph) -> set[Any]:
    return {*graph.vertices, *getattr(graph, "names", ())}


def _one_each(given: list[tuple[int | None, str, Any]], place: str, what: str) -> dict[str, Any]:
    """Return each vertex's value from rows of (line, vertex, value), which must agree."""
    if not given:
        raise HaltingError(f"{place} has no {what}s.")
    first: dict[str, tuple[int | None, Any]] = {}
    for line, vertex, value in given:
        earlier_line, earlier = first.setdefault(vertex, (line, value))
        if earlier != value:
            raise HaltingError(
                f"{place}, line {line}: {vertex!r} has {value!r}, but {earlier!r} on line "
                f"{earlier_line}. Keep one."
            )
    return {vertex: value for vertex, (_, value) in first.items()}


def _matching(graph: WeightedGraph, wanted: Collection[str], nothing: str) -> WeightedGraph:
    """Return the graph under its ids or its names, whichever has more of the wanted vertices."""
    by_id, by_name = (
        sum(vertex in wanted for vertex in vertices)
        for vertices in (graph.vertices, getattr(graph, "names", ()))
    )
    if isinstance(graph, _NamedGraph) and by_name > by_id:
        return WeightedGraph(graph.weights, graph.names)
    if not by_id:
        raise HaltingError(
            f"{nothing} is in the graph. It has names such as {next(iter(wanted))!r}, and the "
            f"graph such as {graph.vertices[0]!r}."
        )
    return graph
