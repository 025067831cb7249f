"""Reading one graph, and labels or seeds for its vertices. Names and classes stay text."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from halting.arrays import Floats
from halting.errors import HaltingError, suggest
from halting.graphs.listing import Listing
from halting.io.archive import open_file
from halting.io.cells import (
    in_one_spelling,
    is_number,
    look_alikes,
    missing_classes,
    with_decimal_points,
)
from halting.io.edgelist import ROW_ID, EdgeColumns
from halting.io.formats import read_network
from halting.io.network import Network, as_name, find_attribute
from halting.io.notices import report, warn
from halting.io.tables import Column, Dialect, find_names
from halting.io.text import without_cycle_collection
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
    decimal: str | None = None,
    literal: bool = False,
    skip_invalid: bool = False,
) -> WeightedGraph:
    """Read a file of one graph. Vertices keep their order of first appearance.

    Edges are undirected, and one that is listed again, in either direction, counts once.

    Parameters
    ----------
    header : whether an edge list's first row names its columns, where that is ambiguous
    weight : the column or attribute that holds the weights, or None to give every edge weight 1
    from_column, to_column : the columns of the edges' ends; by number if there is no header
    vertex_name : the attribute that names the vertices, in place of their ids
    decimal : "point" or "comma", where numbers such as 1.250 are ambiguous
    literal : read NA, ``-`` and ``#name`` as names, and not as missing values or comments
    skip_invalid : list and leave out the rows that are no edge, instead of refusing the file
    """
    file, dialect = open_file(path), Dialect(header, decimal, literal, skip_invalid)
    network = read_network(file, EdgeColumns(dialect, from_column, to_column, weight))
    if not network.vertices:
        raise HaltingError(f"{file.place} must hold a graph with at least one vertex.")
    _check_edge_ids(network)
    if network.directed is not None and network.directed.any():
        warn(file.place, "the graph is directed. Directions are ignored")
    listing = Listing(
        sizes=[len(network.vertices)],
        edges=network.ends,
        weights=_weights(network, weight, network.decimal or decimal),
        name_vertex=network.vertices.__getitem__,
        name_edge=network.edge_place,
    )
    matrix = listing.adjacency("Edges are undirected: give each one weight, or say --unweighted.")
    if repeats := np.count_nonzero(listing.repeats()):
        warn(file.place, f"repeated edges count once ({repeats:,} left out)")
    edges = (matrix.count_nonzero() + np.count_nonzero(matrix.diagonal())) // 2
    kind = "weighted" if (listing.weights != 1).any() else "unweighted"
    report(file.place, f"{network.layout}, {kind}", vertices=len(network.vertices), edges=edges)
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
    names = list(map(as_name, data[attribute]))
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise HaltingError(f"{place}: more than one node has the {attribute} {repeated!r}.")
    return names


def _weights(network: Network, wanted: str | None, decimal: str | None) -> Floats:
    place, data = network.place, network.edge_data
    attribute = wanted and find_attribute(data, wanted, place)
    if not attribute:
        if wanted not in (None, "weight"):
            hint = suggest(wanted, data) if data else ""
            raise HaltingError(
                f"{place}: no edge has an attribute named {wanted!r}. {hint}".strip()
            )
        if (
            wanted
            and not network.is_unweighted
            and (names := [n for n in data if _may_be_weights(n, data[n])])
        ):
            raise HaltingError(
                f"{place}: the edges have numbers in {', '.join(names)}, and none is named "
                "'weight'. Name the weights with --weight, or say --unweighted."
            )
        return np.ones(len(network.ends))
    cells = with_decimal_points(data[attribute], decimal, network.edge_place)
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


def _may_be_weights(name: str, cells: Sequence[Any]) -> bool:
    """Return whether most values are numbers, under a name that is not that of an id."""
    filled = [str(cell) for cell in cells if cell not in (None, "")]
    return not find_names([name], ROW_ID) and 2 * sum(map(is_number, filled)) > len(filled)


@without_cycle_collection()
def read_labels(
    graph: WeightedGraph,
    path: Path | str,
    *,
    numeric: bool = False,
    node_column: str | None = None,
    label_column: str | None = None,
    decimal: str | None = None,
    literal: bool = False,
    skip_invalid: bool = False,
) -> tuple[WeightedGraph, dict[str, Any]]:
    """Read a table with the columns ``node`` and ``label``. An empty label means unknown.

    Returns the graph, extended by an isolated vertex for each name that only this file has, and
    the labels: text, or numbers if `numeric`. If the table uses the attribute ``name`` of a
    graph's file in place of its ids, so does the graph that is returned. `decimal` and `literal`
    are as in `read_graph`. Among words, NA is refused unless `skip_invalid` makes it unknown.
    """
    file, known, dialect = open_file(path), _known(graph), Dialect(decimal=decimal)
    nodes, column, layout = read_vertex_labels(file, known, node_column, label_column, dialect)
    nodes = _as_in_graph(nodes, known)
    unknown = {""} if numeric or literal else {"", *missing_classes(column.cells)}
    texts = column.numbers() if numeric else in_one_spelling(column.cells)
    if "NA" in unknown and not skip_invalid and not all(map(is_number, set(texts) - unknown)):
        raise HaltingError(
            f"{column.place_of(texts.index('NA'))}: 'NA' may be a class, or stand for none. Say "
            "--literal if it is one, or --skip-invalid if it is not."
        )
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
    if not numeric and (pair := look_alikes(labels.values())):
        raise HaltingError(f"{file.place} has the classes {pair}. Spell them alike, or rename one.")
    graph = _matching(graph, labels, f"{file.place}: no labelled node")
    present = set(graph.vertices)
    if extra := [vertex for vertex in dict.fromkeys(nodes.cells) if vertex not in present]:
        count = f"{len(extra):,}, such as {extra[0]!r}"
        warn(file.place, f"nodes that are not in the graph become isolated vertices ({count})")
        weights = graph.weights.copy()
        weights.resize((len(graph) + len(extra),) * 2)
        graph = WeightedGraph(weights, [*graph.vertices, *extra])
    report(file.place, layout, labels=len(labels))
    return graph, labels


@without_cycle_collection()
def read_seeds(
    graph: WeightedGraph,
    path: Path | str,
    *,
    node_column: str | None = None,
    weight_column: str | None = None,
    decimal: str | None = None,
) -> tuple[WeightedGraph, dict[str, float]]:
    """Read a list of vertices, one a line, or a table with the columns ``node`` and ``weight``.

    Returns the graph, named as by `read_labels`, and each seed's weight, which is 1 in a list.
    Seeds that the graph lacks are among them.
    """
    file, known, dialect = open_file(path), _known(graph), Dialect(decimal=decimal)
    nodes, column, layout = read_vertex_weights(file, known, node_column, weight_column, dialect)
    nodes = _as_in_graph(nodes, known)
    texts = column.numbers() if column else [1] * len(nodes.cells)
    given = []
    for row, vertex in enumerate(nodes.filled()):
        weight = _number(texts[row], nodes.place_of(row), "weight")
        given.append((nodes.lines[row], vertex, weight))
    seeds = _one_each(given, file.place, "seed")
    graph = _matching(graph, seeds, f"{file.place}: no seed")
    report(file.place, layout, seeds=len(seeds))
    return graph, seeds


def _known(graph: WeightedGraph) -> set[Any]:
    return {*graph.vertices, *getattr(graph, "names", ())}


def _as_in_graph(nodes: Column, known: set[Any]) -> Column:
    """Return the names with their accents stored as the graph stores them."""
    accented = {normalize("NFC", v): v for v in known if isinstance(v, str) and not v.isascii()}
    cells = [v if v in known else accented.get(normalize("NFC", v), v) for v in nodes.cells]
    return replace(nodes, cells=cells)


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
