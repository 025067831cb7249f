"""An immutable collection of labelled graphs, stored as one sparse adjacency."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from hashlib import sha256
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.values import Place, as_attributes, as_weights

_STRUCTURE = ("vertex_offsets", "arc_offsets", "targets", "vertex_labels", "arc_labels")
# The fields that a kernel reads only if it is asked to, and what messages call them.
EXTRAS = {
    "vertex_attributes": "vertex attributes",
    "arc_attributes": "edge attributes",
    "arc_weights": "edge weights",
}
# Two vertices are packed into the key u·n + v, which must stay below 2⁶³.
_MAX_VERTICES = 3_000_000_000


def encode_labels(
    labels: Iterable[Hashable] | None, count: int
) -> tuple[Indices, tuple[Hashable, ...]]:
    """Return (codes, alphabet), numbering labels by first appearance. No labels: all None."""
    if labels is None:
        return np.zeros(count, np.int64), (None,)
    code_of: dict[Hashable, int] = {}
    plain = labels.tolist() if isinstance(labels, np.ndarray) else labels
    codes = [code_of.setdefault(label, len(code_of)) for label in plain]
    return np.array(codes, np.int64), tuple(code_of)


def _ranges(offsets: Indices, chosen: Indices) -> tuple[Indices, Indices]:
    """Return the positions offsets[i] … offsets[i + 1] − 1 for each chosen i, and new offsets."""
    sizes = offsets[chosen + 1] - offsets[chosen]
    packed = np.concatenate([[0], np.cumsum(sizes)])
    return np.arange(packed[-1]) + np.repeat(offsets[chosen] - packed[:-1], sizes), packed


def _name_vertex(offsets: Indices, vertex: int) -> str:
    graph = np.searchsorted(offsets, vertex, side="right") - 1
    return f"Graph {graph}, vertex {vertex - offsets[graph]}"


def _name_edge(offsets: Indices, ends: Indices, row: int) -> str:
    graph = np.searchsorted(offsets, ends[row, 0], side="right") - 1
    source, target = ends[row] - offsets[graph]
    return f"Graph {graph}, the edge from vertex {source} to vertex {target}"


def _arcs(ends: Indices, count: int, directed: bool) -> tuple[Indices, Indices, Indices]:
    """Return the distinct arcs' sources and targets, sorted, and the first row that lists each."""
    both = ends * count + ends[:, ::-1]
    keys, first = np.unique(both[:, 0] if directed else both, return_index=True)
    sources, targets = np.divmod(keys, max(count, 1))
    return sources, targets, first if directed else first // 2


def _hash(arrays: Iterable[np.ndarray], prefix: str = "") -> str:
    content = sha256(prefix.encode())
    for array in arrays:
        content.update(len(array).to_bytes(8, "little"))
        content.update(array.astype(array.dtype.newbyteorder("<")).tobytes())
    return content.hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class Graphs:
    """Simple graphs with discrete labels, and perhaps attributes, weights and directions.

    Vertices are numbered through the whole collection. An undirected edge is stored as two arcs,
    one per direction, and a self loop or a directed edge as one. Indexing gives a `Graph` for an
    integer, and a `Graphs` for a slice, a mask or an array of positions.

    Attributes
    ----------
    vertex_offsets : ndarray of shape (n_graphs + 1,)
        Graph g owns the vertices ``vertex_offsets[g]:vertex_offsets[g + 1]``, perhaps none.
    arc_offsets : ndarray of shape (n_vertices + 1,)
        Vertex v owns the arcs ``arc_offsets[v]:arc_offsets[v + 1]``.
    targets : ndarray of shape (n_arcs,)
        The vertex each arc leads to, rising within each source vertex.
    vertex_labels, arc_labels : ndarray of shape (n_vertices,) and (n_arcs,)
        Positions in `vertex_alphabet` and `edge_alphabet`.
    vertex_alphabet, edge_alphabet : tuple
        The labels themselves; a subset keeps those it no longer uses. A missing label is None.
    vertex_attributes, arc_attributes : ndarray of shape (n_vertices, d) and (n_arcs, d), or None
    arc_weights : ndarray of shape (n_arcs,), or None
    directed : bool
    faults : mapping
        For each of the three fields above that was left out, why. `using` raises the message.
    roles : mapping
        Whether each field of PyTorch Geometric or the like was read as "labels" or "attributes".
    """

    vertex_offsets: Indices
    arc_offsets: Indices
    targets: Indices
    vertex_labels: Indices
    arc_labels: Indices
    vertex_alphabet: tuple[Hashable, ...]
    edge_alphabet: tuple[Hashable, ...]
    vertex_attributes: Floats | None = None
    arc_attributes: Floats | None = None
    arc_weights: Floats | None = None
    directed: bool = False
    faults: Mapping[str, str] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (*_STRUCTURE, *self.extras):
            dtype = np.float64 if name in EXTRAS else np.int64
            array = np.ascontiguousarray(getattr(self, name), dtype=dtype)
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        for name in self.extras:
            if len(getattr(self, name)) != self._rows(name):
                raise ValueError(f"{name} must have {self._rows(name)} rows.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Graphs, tuple(getattr(self, one.name) for one in fields(self))

    @classmethod
    def from_edges(
        cls,
        sizes: ArrayLike,
        edges: ArrayLike,
        vertex_labels: Iterable[Hashable] | None = None,
        edge_labels: Iterable[Hashable] | None = None,
        *,
        vertex_attributes: Any = None,
        edge_attributes: Any = None,
        weights: Any = None,
        directed: bool = False,
        defer: bool = False,
        name_vertex: Place | None = None,
        name_edge: Place | None = None,
    ) -> "Graphs":
        """Build a collection from each graph's number of vertices and one list of all edges.

        Parameters
        ----------
        sizes : array of shape (n_graphs,)
        edges : array of shape (n_edges, 2)
            In the collection's numbering. An edge may be listed more than once and, unless
            `directed`, in either direction. Its first row gives its label and its numbers.
        vertex_labels, edge_labels : iterable, optional
        vertex_attributes, edge_attributes : sequence, optional
            A number or a vector for each vertex, or for each row of `edges`.
        weights : sequence, optional
            A number from 0 up for each row of `edges`.
        directed : bool, default=False
        defer : bool, default=False
            Put off refusing faulty attributes or weights until a kernel asks for them.
        name_vertex, name_edge : callable, optional
            How a message names a vertex, or a row of `edges`, given its position.

        Examples
        --------
        >>> Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)], "COCCN")
        <Graphs: 2 graphs, 5 vertices, 3 edges>
        >>> Graphs.from_edges([2], [(0, 1), (1, 0)], weights=[2, 0.5], directed=True)
        <Graphs: 1 graphs, 2 vertices, 2 edges, directed, with edge weights>
        """
        offsets = np.concatenate([[0], np.cumsum(np.asarray(sizes, dtype=np.int64))])
        ends = np.asarray(edges, dtype=np.int64).reshape(-1, 2)
        count = int(offsets[-1])
        if (np.diff(offsets) < 0).any() or count > _MAX_VERTICES:
            raise ValueError(f"Sizes must be from 0 up, and at most {_MAX_VERTICES:,} in all.")
        vertex_codes, vertex_alphabet = encode_labels(vertex_labels, count)
        edge_codes, edge_alphabet = encode_labels(edge_labels, len(ends))
        if len(vertex_codes) != count or len(edge_codes) != len(ends):
            raise ValueError("There must be one label per vertex and one per edge, or none.")
        owners = np.searchsorted(offsets, ends, side="right")
        if ((ends < 0) | (ends >= count)).any() or (owners[:, 0] != owners[:, 1]).any():
            raise ValueError("Every edge must join two vertices of one graph.")
        sources, targets, rows = _arcs(ends, count, directed)

        name_vertex = name_vertex or partial(_name_vertex, offsets)
        name_edge = name_edge or partial(_name_edge, offsets, ends)
        extras: dict[str, Any] = {}
        faults = {}
        for name, given, check, place, expected, kept in (
            ("vertex_attributes", vertex_attributes, as_attributes, name_vertex, count, ...),
            ("arc_attributes", edge_attributes, as_attributes, name_edge, len(ends), rows),
            ("arc_weights", weights, as_weights, name_edge, len(ends), rows),
        ):
            if given is None:
                continue
            if len(given) != expected:
                raise ValueError(f"The {EXTRAS[name]} have {len(given)} rows, not {expected}.")
            try:
                values = check(given, place)[kept]
            except HaltingError as error:
                if not defer:
                    raise
                faults[name] = str(error)
            else:
                extras[name] = values if values.size else None
        return cls(
            offsets,
            np.searchsorted(sources, np.arange(count + 1)),
            targets,
            vertex_codes,
            edge_codes[rows],
            vertex_alphabet,
            edge_alphabet,
            directed=bool(directed),
            faults=faults,
            **extras,
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Graphs"]) -> "Graphs":
        """Join collections. Equal labels get equal codes, and the first part keeps its own.

        If any part is directed, an undirected edge becomes two directed ones. Edges without a
        weight get 1. Attributes that differ in length between the parts become a fault.
        """
        vertex_code: dict[Hashable, int] = {}
        edge_code: dict[Hashable, int] = {}

        def recode(codes: Indices, alphabet: Iterable[Hashable], known: dict) -> Indices:
            table = [known.setdefault(label, len(known)) for label in alphabet]
            return np.array(table, np.int64)[codes]

        faults = {name: why for part in reversed(parts) for name, why in part.faults.items()}
        extras: dict[str, Any] = {}
        for name in EXTRAS.keys() - faults.keys():
            try:
                extras[name] = _joined(parts, name)
            except HaltingError as error:
                faults[name] = str(error)
        starts = np.cumsum([0] + [len(part.vertex_labels) for part in parts])
        return cls(
            np.cumsum(np.concatenate([[0], *(part.sizes for part in parts)])),
            np.cumsum(np.concatenate([[0], *(part.degrees for part in parts)])),
            np.concatenate([p.targets + start for p, start in zip(parts, starts, strict=False)]),
            np.concatenate(
                [recode(p.vertex_labels, p.vertex_alphabet, vertex_code) for p in parts]
            ),
            np.concatenate([recode(p.arc_labels, p.edge_alphabet, edge_code) for p in parts]),
            tuple(vertex_code),
            tuple(edge_code),
            directed=any(part.directed for part in parts),
            faults=faults,
            roles=joined_roles(parts),
            **extras,
        )

    @property
    def extras(self) -> tuple[str, ...]:
        """The fields of `EXTRAS` that the collection holds."""
        return tuple(name for name in EXTRAS if getattr(self, name) is not None)

    def using(self, names: Iterable[str]) -> "Graphs":
        """Return the graphs with no `EXTRAS` but those named, or raise a fault in one of those."""
        wanted = set(names)
        for name in sorted(wanted & self.faults.keys()):
            raise HaltingError(self.faults[name])
        dropped: dict[str, Any] = {name: None for name in self.extras if name not in wanted}
        return replace(self, faults={}, **dropped) if dropped or self.faults else self

    def _rows(self, name: str) -> int:
        return len(self.vertex_labels if name == "vertex_attributes" else self.targets)

    @property
    def sizes(self) -> Indices:
        """The number of vertices of each graph."""
        return np.diff(self.vertex_offsets)

    @property
    def degrees(self) -> Indices:
        """The number of arcs out of each vertex; a self loop counts once."""
        return np.diff(self.arc_offsets)

    @property
    def sources(self) -> Indices:
        """The vertex each arc starts from."""
        return np.repeat(np.arange(len(self.vertex_labels)), self.degrees)

    @property
    def weights(self) -> Floats:
        """The weight of each arc: 1 if the graphs have none."""
        return np.ones(len(self.targets)) if self.arc_weights is None else self.arc_weights

    @property
    def owners(self) -> Indices:
        """The graph each vertex belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def edge_counts(self) -> Indices:
        """The number of edges of each graph. In a directed graph, each arc is one."""
        if self.directed:
            return np.diff(self.arc_offsets[self.vertex_offsets])
        sources = self.sources
        return np.bincount(self.owners[sources[sources <= self.targets]], minlength=len(self))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the structure, the directions and the label codes, but not of the `EXTRAS`."""
        arrays = (getattr(self, name) for name in _STRUCTURE)
        return _hash(arrays, "directed" if self.directed else "")

    def digest_with(self, names: Iterable[str]) -> str:
        """Return the SHA-256 of all that a kernel reads if it uses the named `EXTRAS`.

        It is `digest` if the collection holds none of them.
        """
        held = self.using(names).extras
        arrays = (getattr(self, name).ravel() for name in held)
        return _hash(arrays, " ".join([self.digest, *held])) if held else self.digest

    def __len__(self) -> int:
        return len(self.vertex_offsets) - 1

    def __iter__(self) -> Iterator["Graph"]:
        return (Graph(self, index) for index in range(len(self)))

    @overload
    def __getitem__(self, key: int | np.integer) -> "Graph": ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | np.ndarray) -> "Graphs": ...
    def __getitem__(self, key: Any) -> "Graph | Graphs":
        if isinstance(key, int | np.integer):
            return Graph(self, range(len(self))[key])
        vertices, vertex_offsets = _ranges(self.vertex_offsets, np.arange(len(self))[key])
        arcs, arc_offsets = _ranges(self.arc_offsets, vertices)
        shift = np.repeat(np.arange(len(vertices)) - vertices, np.diff(arc_offsets))
        extras = {
            name: getattr(self, name)[vertices if name == "vertex_attributes" else arcs]
            for name in self.extras
        }
        return Graphs(
            vertex_offsets,
            arc_offsets,
            self.targets[arcs] + shift,
            self.vertex_labels[vertices],
            self.arc_labels[arcs],
            self.vertex_alphabet,
            self.edge_alphabet,
            directed=self.directed,
            faults=self.faults,
            roles=self.roles,
            **extras,
        )

    def __repr__(self) -> str:
        directed = ", directed" if self.directed else ""
        extras = ", with " + ", ".join(map(EXTRAS.__getitem__, self.extras)) if self.extras else ""
        return (
            f"<Graphs: {len(self)} graphs, {len(self.vertex_labels)} vertices, "
            f"{self.edge_counts.sum()} edges{directed}{extras}>"
        )


def joined_roles(parts: Iterable[Any]) -> dict[str, str]:
    """Return the `roles` of all the parts. Labels in one cannot match attributes in another."""
    roles: dict[str, str] = {}
    for name, role in (pair for part in parts for pair in part.roles.items()):
        if roles.setdefault(name, role) != role:
            kind = "edge" if name.startswith("edge") else "vertex"
            raise HaltingError(
                f"{name} holds labels in some graphs and attributes in others. Read all with "
                f"as_graphs(graphs, {kind}_label={name!r}), or with {kind}_attributes={name!r}."
            )
    return roles


def _joined(parts: Sequence[Graphs], name: str) -> Floats | None:
    """Return one of the `EXTRAS` for all the parts. Those with no rows for it have no say."""
    filled = [part for part in parts if part._rows(name)]
    tables = [getattr(part, name) for part in filled]
    if all(table is None for table in tables):
        return None
    if name == "arc_weights":
        return np.concatenate([part.weights for part in filled])
    widths = [0 if table is None else table.shape[1] for table in tables]
    if len(set(widths)) > 1:
        other = next(width for width in widths if width != widths[0])
        raise HaltingError(
            f"The first graphs have {widths[0]} {EXTRAS[name]}, but later ones have {other}. "
            "All must have the same number."
        )
    return np.concatenate(tables)


@dataclass(frozen=True)
class Graph:
    """One member of a collection. Kernels take lists of these, as scikit-learn's folds are."""

    collection: Graphs
    index: int

    def to_networkx(self) -> Any:
        """Return a `networkx.Graph` or `DiGraph` on 0 … n − 1.

        Its keys are ``label`` and, where the collection has them, ``attributes`` and ``weight``.
        """
        import networkx as nx

        own = self.collection[[self.index]]
        vertices = _records(
            own.vertex_labels, own.vertex_alphabet, attributes=own.vertex_attributes
        )
        arcs = _records(
            own.arc_labels, own.edge_alphabet, attributes=own.arc_attributes, weight=own.arc_weights
        )
        graph = nx.DiGraph() if own.directed else nx.Graph()
        graph.add_nodes_from(enumerate(vertices))
        graph.add_edges_from(zip(own.sources.tolist(), own.targets.tolist(), arcs, strict=True))
        return graph


def _records(codes: Indices, alphabet: Sequence[Hashable], **columns: Floats | None) -> list[dict]:
    lists = {key: column.tolist() for key, column in columns.items() if column is not None}
    return [
        {"label": alphabet[code]} | {key: values[row] for key, values in lists.items()}
        for row, code in enumerate(codes.tolist())
    ]
