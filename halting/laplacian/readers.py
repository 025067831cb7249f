"""Reading one graph, and labels or seeds for its vertices. Names and classes stay text."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io import cells
from halting.io.archive import open_file
from halting.io.edgelist import BIOGRID, ROW_ID, EdgeColumns
from halting.io.formats import read_network
from halting.io.network import Network, as_name, find_attribute, require_attribute
from halting.io.notices import report, warn
from halting.io.tables import Column, Dialect, find_names
from halting.io.text import without_cycle_collection
from halting.io.vertex_values import read_vertex_labels, read_vertex_weights
from halting.laplacian.graph import WeightedGraph


class _NamedGraph(WeightedGraph):
    """A graph whose file gives each vertex a name beside its id, as igraph and Cytoscape do."""

    names: Sequence[str] = ()


@without_cycle_collection()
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
    dialect = Dialect(header=header, decimal=decimal, literal=literal, skip_invalid=skip_invalid)
    network = read_network(open_file(path), EdgeColumns(dialect, from_column, to_column, weight))
    place, size = network.place, len(network.vertices)
    if not size:
        raise HaltingError(f"{place} must hold a graph with at least one vertex.")
    _check_edge_ids(network)
    if network.directed is not None and network.directed.any():
        warn(place, "the graph is directed. Directions are ignored")
    weights = _weights(network, weight, network.decimal or decimal)
    listing = Listing(
        [size], network.ends, network.vertex_place, network.edge_place, weights=weights
    )
    first = listing.first_rows(directed=False)
    matrix = listing.adjacency(first, "Give each pair one weight, or say --unweighted.")
    if repeats := np.count_nonzero(listing.repeats(first)):
        warn(place, f"repeated edges count once ({repeats:,} left out)")
    layout = f"{network.layout}, {'weighted' if (weights != 1).any() else 'unweighted'}"
    report(place, layout, vertices=size, edges=sparse.triu(matrix).count_nonzero())
    if vertex_name:
        return WeightedGraph(matrix, _names(network, vertex_name))
    with suppress(HaltingError):
        names = _names(network, "name")
        graph = _NamedGraph(matrix, network.vertices)
        graph.names = names
        return graph
    return WeightedGraph(matrix, network.vertices)


def _check_edge_ids(network: Network) -> None:
    """Refuse two edges that claim to be one, by their id and their ends, but differ."""
    first: dict[tuple[Any, ...], int] = {}
    for edge, name in enumerate(network.edge_ids):
        earlier = first.setdefault((name, *network.names_of(edge)), edge) if name else edge
        if earlier != edge and any(c[edge] != c[earlier] for c in network.edge_data.values()):
            cause = f"different edges have the id {name!r}, so it is a multigraph. Keep one"
            raise HaltingError(f"{network.edge_place(edge)}: {cause}.")


def _names(network: Network, wanted: str) -> list[str]:
    values = network.vertex_data[require_attribute(network.vertex_data, wanted, network.place)]
    if None in values:
        raise HaltingError(f"{network.vertex_place(values.index(None))} has no {wanted!r}.")
    names = list(map(as_name, values))
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise HaltingError(f"{network.place}: more than one node has the {wanted} {repeated!r}.")
    return names


def _weights(network: Network, wanted: str | None, decimal: str | None) -> Floats:
    place, data = network.place, network.edge_data
    if wanted == "weight" and not find_attribute(data, wanted, place):
        names = [name for name in data if _may_be_weights(name, data[name])]
        # BioGRID's numbers are ids, and scores that do not compare.
        if names and not network.layout.startswith(BIOGRID):
            raise HaltingError(
                f"{place}: the edges have numbers in {', '.join(names)}, and none is named "
                "'weight'. Name the weights with --weight, or say --unweighted."
            )
        wanted = None
    if wanted is None:
        return np.ones(len(network.ends))
    given = data[require_attribute(data, wanted, place)]
    weights = cells.as_floats(cells.with_decimal_points(given, decimal, network.edge_place))
    for edge in np.flatnonzero(~(weights >= 0))[:1]:
        cause = f"{given[edge]!r} is not a finite number. Write it like 1234.5"
        if given[edge] in (None, ""):
            cause = "is missing. Give one, or say --unweighted"
        elif weights[edge] < 0:
            cause = (
                f"{given[edge]} is negative, so the Laplacian would not be positive semidefinite"
            )
        raise HaltingError(f"{network.edge_place(edge)}: the weight {cause}.")
    return weights


def _may_be_weights(name: str, values: Sequence[Any]) -> bool:
    """Return whether most values are numbers, under a name that is not that of an id."""
    filled = [str(value) for value in values if value not in (None, "")]
    return not find_names([name], ROW_ID) and 2 * sum(map(cells.is_number, filled)) > len(filled)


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
    file, known = open_file(path), _known(graph)
    nodes, column, layout = read_vertex_labels(file, known, node_column, label_column, decimal)
    texts, place = cells.in_one_spelling(column.cells), nodes.place
    marks = set() if numeric or literal else cells.missing_classes(texts)
    if "NA" in marks and not (skip_invalid or all(map(cells.is_number, set(texts) - {"", *marks}))):
        raise HaltingError(
            f"{column.place_of(texts.index('NA'))}: 'NA' may be a class, or stand for none. Say "
            "--literal if it is one, or --skip-invalid if it is not."
        )
    if marks:
        warn(place, f"{max(map(str, marks))!r} is read as an unknown label")
    rows = [row for row, text in enumerate(texts) if text and text not in marks]
    values = _numbers(column.take(rows), "label") if numeric else [texts[row] for row in rows]
    if not numeric and (pair := cells.look_alikes(values)):
        raise HaltingError(f"{place} has the classes {pair}. Spell them alike, or rename one.")
    graph, labels = _matched(graph, nodes.take(rows), values, layout, "label")
    present = set(graph.vertices)
    if extra := [vertex for vertex in dict.fromkeys(nodes.filled()) if vertex not in present]:
        count = f"{len(extra):,}, such as {extra[0]!r}"
        warn(place, f"nodes that are not in the graph become isolated vertices ({count})")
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
    decimal: str | None = None,
) -> tuple[WeightedGraph, dict[str, float]]:
    """Read a list of vertices, one a line, or a table with the columns ``node`` and ``weight``.

    Returns the graph, named as by `read_labels`, and each seed's weight, which is 1 in a list.
    Seeds that the graph lacks are among them.
    """
    file, known = open_file(path), _known(graph)
    nodes, column, layout = read_vertex_weights(file, known, node_column, weight_column, decimal)
    weights = _numbers(column, "weight") if column else [1.0] * len(nodes.cells)
    return _matched(graph, nodes, weights, layout, "seed")


def _known(graph: WeightedGraph) -> set[Any]:
    return {*graph.vertices, *getattr(graph, "names", ())}


def _numbers(column: Column, what: str) -> list[Any]:
    for row in np.flatnonzero(np.isnan(numbers := column.floats()))[:1]:
        cause = f"the {what} {column.cells[row]!r} is not a finite number. Write it like 1234.5"
        raise HaltingError(f"{column.place_of(row)}: {cause}.")
    return numbers.tolist()


def _matched(
    graph: WeightedGraph, nodes: Column, values: list[Any], layout: str, what: str
) -> tuple[WeightedGraph, dict[str, Any]]:
    """Return the graph under its ids or its names, whichever fit more nodes, and their values."""
    first: dict[str, int] = {}
    for row, vertex in enumerate(nodes.filled()):
        if values[earlier := first.setdefault(vertex, row)] != values[row]:
            raise HaltingError(
                f"{nodes.place_of(row)}: {vertex!r} has {values[row]!r}, but {values[earlier]!r} "
                f"on line {nodes.lines[earlier]}. Keep one."
            )
    if not first:
        raise HaltingError(f"{nodes.place} has no {what}s.")
    names = getattr(graph, "names", ())
    by_id, by_name = (sum(v in first for v in vertices) for vertices in (graph.vertices, names))
    if not (by_id or by_name):
        raise HaltingError(
            f"{nodes.place}: no {what.replace('label', 'labelled node')} is in the graph. It has "
            f"names such as {nodes.cells[0]!r}, and the graph such as {graph.vertices[0]!r}."
        )
    report(nodes.place, layout, **{f"{what}s": len(first)})
    graph = WeightedGraph(graph.weights, names) if by_name > by_id else graph
    return graph, {vertex: values[row] for vertex, row in first.items()}
