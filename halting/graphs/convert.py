"""Turning what users pass to a kernel into a `Graphs` collection."""

import warnings
from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from halting.errors import HaltingError, HaltingWarning, suggest
from halting.graphs import forms, molecules
from halting.graphs.collection import Graph, Graphs
from halting.graphs.forms import Member
from halting.graphs.listing import Listing, differ
from halting.graphs.notices import warn_once

_EXPECTED = (
    "Give a dataset's .graphs, or a list of NetworkX graphs, SMILES, RDKit molecules, adjacency "
    "matrices, or graphs of PyTorch Geometric or GraKeL."
)
_MOLECULE = "molecule"
# Keys that are there for drawing or bookkeeping, and are never meant as labels.
_NO_LABELS = ("id", "pos", "weight", "attributes")


class _Keys(NamedTuple):
    """Where each kind of value is found. None reads none."""

    vertex_label: Hashable = "label"
    edge_label: Hashable = "label"
    vertex_attributes: Hashable = "attributes"
    edge_attributes: Hashable = "attributes"
    weight: Hashable = "weight"


def as_graphs(
    X: Any,
    *,
    vertex_label: Hashable = "label",
    edge_label: Hashable = "label",
    vertex_attributes: Hashable = "attributes",
    edge_attributes: Hashable = "attributes",
    weight: Hashable = "weight",
    directed: bool | None = None,
    atom_details: bool = False,
) -> Graphs:
    """Return a collection from graphs in any form that the kernels take.

    Parameters
    ----------
    X : Graphs, or a sequence of graphs
        Each is a `Graph`, a NetworkX graph, a SMILES, an RDKit molecule, a dense or sparse
        adjacency matrix, an object with ``edge_index``, a `grakel.Graph`, or GraKeL's
        ``[edges, vertex labels, edge labels]``.
    vertex_label, edge_label, vertex_attributes, edge_attributes, weight : hashable or None
        The keys of these values in NetworkX graphs; None reads none. Any hashable value is a
        label, and an absent or NaN one is the label None. An absent weight is 1.
    directed : bool, optional
        By default a `DiGraph` is directed and so, with a warning, are matrices and lists of arcs
        that are not symmetric. False reads each arc as an undirected edge.
    atom_details : bool, default=False
        Label atoms by aromaticity and number of hydrogens, as well as by element and charge.

    Examples
    --------
    >>> import networkx as nx
    >>> as_graphs([nx.path_graph(3), [[0, 1], [1, 0]]])
    <Graphs: 2 graphs, 5 vertices, 3 edges>
    """
    if isinstance(X, Graphs):
        if len(X) == 0:
            raise HaltingError("There are no graphs: the collection is empty.")
        return X
    keys = _Keys(vertex_label, edge_label, vertex_attributes, edge_attributes, weight)
    parts = []
    for form, group in groupby(enumerate(_items(X)), lambda pair: _form(*pair)):
        run = list(group)
        if isinstance(form, Graphs):
            parts.append(form[[graph.index for _, graph in run]])
        elif form == _MOLECULE:
            parts.append(molecules.from_molecules(_molecules(run), atom_details=atom_details))
        else:
            # Only NetworkX has keys to choose from.
            usual = _Keys(*(key and name for key, name in zip(keys, _Keys(), strict=True)))
            own = keys if form is forms.from_networkx else usual
            members = [_member(form, *pair) for pair in run]
            parts.append(_joined(members, run[0][0], own, directed))
    return parts[0] if len(parts) == 1 else Graphs.concatenate(parts)


def _items(X: Any) -> list[Any]:
    is_matrix = sparse.issparse(X) or (isinstance(X, np.ndarray) and X.ndim == 2)
    # A dataset of PyTorch Geometric has edge_index too, but unlike a graph it has no keys.
    is_data = hasattr(X, "edge_index") and (hasattr(X, "keys") or not hasattr(X, "__len__"))
    marks = ("is_multigraph", "GetAtoms", "edge_dictionary")
    if isinstance(X, Graph) or is_data or any(hasattr(X, mark) for mark in marks):
        raise HaltingError("Got one graph where a list of graphs is needed. Pass [graph].")
    if is_matrix and X.dtype.kind in "biuf":
        raise HaltingError("Got one matrix where a list of graphs is needed. Pass [matrix].")
    if hasattr(X, "columns") and hasattr(X, "shape"):
        raise HaltingError("Got a whole table. Pass its column of graphs, as in table['smiles'].")
    is_sequence = isinstance(X, Iterable) or hasattr(X, "__getitem__")
    if isinstance(X, str | bytes | Mapping) or not is_sequence:
        raise HaltingError(f"Cannot read graphs from a {type(X).__name__}. {_EXPECTED}")
    if not (items := list(X)):
        raise HaltingError("There are no graphs: the list is empty.")
    return items


def _form(position: int, item: Any) -> Any:
    """Return an item's collection, or that it is a molecule, or else the function that reads it."""
    if isinstance(item, Graph):
        return item.collection
    if isinstance(item, str) or hasattr(item, "GetAtoms"):
        return _MOLECULE
    if hasattr(item, "is_multigraph"):
        if item.is_multigraph():
            raise HaltingError(
                f"Graph {position} is a multigraph, and the kernels take simple graphs. Convert "
                "it with networkx.Graph(graph), which keeps one edge per pair of vertices."
            )
        return forms.from_networkx
    if hasattr(item, "edge_index"):
        return forms.from_edge_index
    if hasattr(item, "get_edge_dictionary"):
        return forms.from_grakel_graph
    if forms.is_grakel_list(item):
        return forms.from_grakel_list
    if isinstance(item, list | tuple) or len(getattr(item, "shape", ())) > 1:
        return forms.from_matrix
    hint = "RDKit gives None for a molecule that it cannot read." if item is None else _EXPECTED
    raise HaltingError(f"Item {position} is a {type(item).__name__}, not a graph. {hint}")


def _member(read: Callable[[Any], Member], position: int, item: Any) -> Member:
    try:
        return read(item)
    except (TypeError, ValueError) as error:
        raise HaltingError(f"Graph {position} cannot be read: {str(error).rstrip('.')}.") from error


def _molecules(run: list[tuple[int, Any]]) -> Iterator[Any]:
    for position, item in run:
        try:
            is_text = isinstance(item, str)
            yield molecules.from_smiles(item.strip()) if is_text else molecules.standardized(item)
        except molecules.InvalidMoleculeError as error:
            raise HaltingError(f"Molecule {position}: {error}. Correct or remove it.") from None


def _joined(members: list[Member], first: int, keys: _Keys, directed: bool | None) -> Graphs:
    """Return graphs of one form, the first of which is at position `first` of the user's list."""
    forms.settle_features(members)
    is_networkx = members[0].directed is not None
    has_digraphs = any(member.directed for member in members)
    if is_networkx and (directed := has_digraphs if directed is None else directed):
        members = [member if member.directed else _both_ways(member) for member in members]
    listing = _listing(members, first, keys)
    if is_networkx and (directed or not has_digraphs):
        return listing.graphs(directed=bool(directed))
    is_open = directed is None
    directed = not _is_symmetric(listing) if is_open else bool(directed)
    if is_open and directed:
        warn_once(
            "Some edges are not listed alike in both directions, so the graphs are read as "
            "directed. To settle it, pass halting.as_graphs(graphs, directed=True) or False.",
            stacklevel=3,
        )
    rows = listing.first_rows(directed)
    remedy = "Give each edge one, or pass halting.as_graphs(graphs, directed=True)."
    for row in listing.label_clashes(rows)[:1]:
        raise HaltingError(f"{listing.name_edge(row)} is listed with two labels. {remedy}")
    own_rows = rows if directed else listing.first_rows(directed=True)
    if repeated := int(np.count_nonzero(own_rows != np.arange(len(rows)))):
        message = f"Edges that are listed more than once count once ({repeated:,} left out)."
        warn_once(message, stacklevel=3)
    return listing.graphs(directed=directed, first=rows, remedy=remedy)


def _both_ways(member: Member) -> Member:
    """Return an undirected graph as arcs, so that it can stand among directed ones."""
    data = {key: values * 2 for key, values in member.edge_data.items()}
    return replace(member, edges=np.vstack([member.edges, member.edges[:, ::-1]]), edge_data=data)


def _is_symmetric(listing: Listing) -> bool:
    rows = listing.first_rows(directed=False)
    if listing.one_way(rows) or len(listing.label_clashes(rows)):
        return False
    weights = np.asarray(() if listing.weights is None else listing.weights)
    return not (
        weights.size and weights.dtype.kind in "if" and differ(weights, weights[rows]).any()
    )


def _listing(members: list[Member], first: int, keys: _Keys) -> Listing:
    vertex_starts = [0, *accumulate(len(member.vertices) for member in members)]
    edge_starts = [0, *accumulate(len(member.edges) for member in members)]

    def name_vertex(vertex: int) -> str:
        at = bisect_right(vertex_starts, vertex) - 1
        return f"Graph {first + at}, vertex {members[at].vertices[vertex - vertex_starts[at]]!r}"

    def name_edge(edge: int) -> str:
        at = bisect_right(edge_starts, edge) - 1
        source, target = (
            members[at].vertices[v] for v in members[at].edges[edge - edge_starts[at]]
        )
        return f"Graph {first + at}, the edge from vertex {source!r} to vertex {target!r}"

    vertices = _Values([(len(m.vertices), m.vertex_data) for m in members], "vertex")
    edges = _Values([(len(m.edges), m.edge_data) for m in members], "edge")
    weights = edges.numbers(keys.weight, "weight")
    return Listing(
        sizes=np.diff(vertex_starts),
        edges=np.vstack([m.edges + at for m, at in zip(members, vertex_starts, strict=False)]),
        vertex_labels=vertices.labels(keys.vertex_label, [keys.vertex_attributes]),
        edge_labels=edges.labels(keys.edge_label, [keys.edge_attributes, keys.weight]),
        vertex_attributes=vertices.numbers(keys.vertex_attributes, "attributes"),
        edge_attributes=edges.numbers(keys.edge_attributes, "attributes"),
        weights=weights and [1 if weight is None else weight for weight in weights],
        name_vertex=name_vertex,
        name_edge=name_edge,
    )


class _Values:
    """The values on the vertices, or the edges, of several graphs: (count, data) for each."""

    def __init__(self, parts: list[tuple[int, Mapping[Hashable, Any]]], kind: str) -> None:
        self.parts, self.kind = [part for part in parts if part[0]], kind
        self.keys = {key for _, data in self.parts for key in data}

    def _column(self, key: Hashable) -> list[Any]:
        return [value for count, data in self.parts for value in data.get(key, [None] * count)]

    def numbers(self, key: Hashable, usual: str) -> list[Any] | None:
        if key is not None and key in self.keys:
            return self._column(key)
        if key not in (None, usual) and self.parts:
            raise HaltingError(_absent(key, self.keys, self.kind))
        return None

    def labels(self, key: Hashable, read: Collection[Hashable]) -> list[Hashable] | None:
        if key is None or not self.parts:
            return None
        if key not in self.keys:
            absent_label(key, self.keys, self.kind, f"{self.kind}_label", read=read)
            return None
        labels = self._column(key)
        try:
            # NaN differs from itself, so it would match no label, or match by object identity.
            undefined = {label for label in set(labels) if label != label}
        except TypeError as error:
            raise HaltingError(
                f"The {self.kind} attribute {key!r} holds a value that cannot be a label "
                f"({error}). Use numbers, strings or tuples, and None where a label is missing."
            ) from error
        return [None if label in undefined else label for label in labels] if undefined else labels


def absent_label(
    key: Hashable,
    present: Collection[Hashable],
    kind: str,
    option: str,
    *,
    read: Collection[Hashable],
    place: str = "",
) -> None:
    """Refuse a chosen key of labels that nothing has, or point from the usual one to others.

    `option` is the way to choose a key, and `read` holds the keys that serve another purpose.
    """
    if key != "label":
        raise HaltingError(place + _absent(key, present, kind))
    taken = {str(name).casefold() for name in (*_NO_LABELS, *read)}
    if others := sorted(str(name) for name in present if str(name).casefold() not in taken):
        warn = warnings.warn if place else warn_once  # No fold reads a file again.
        warn(
            f"{place}No {kind} has the attribute 'label', so all are alike. "
            f"Set {option} to one of: {', '.join(others)}.",
            HaltingWarning,
            stacklevel=2,
        )


def _absent(key: Hashable, present: Collection[Hashable], kind: str) -> str:
    hint = suggest(key, sorted(map(str, present))) if present else ""
    return f"No {kind} has the attribute {key!r}. {hint}".rstrip()
