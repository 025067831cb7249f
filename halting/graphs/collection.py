"""An immutable collection of labelled undirected graphs, stored as one sparse adjacency."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import sha256
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from halting.arrays import Indices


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


@dataclass(frozen=True, eq=False, repr=False)
class Graphs:
    """Simple undirected graphs with discrete labels on vertices and edges.

    Vertices are numbered through the whole collection. Each edge is stored as two arcs, one per
    direction, and a self loop as one. Indexing gives a `Graph` for an integer, and a `Graphs`
    for a slice, a mask or an array of positions.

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
    """

    vertex_offsets: Indices
    arc_offsets: Indices
    targets: Indices
    vertex_labels: Indices
    arc_labels: Indices
    vertex_alphabet: tuple[Hashable, ...]
    edge_alphabet: tuple[Hashable, ...]

    def __post_init__(self) -> None:
        for field in fields(self)[:5]:
            array = np.ascontiguousarray(getattr(self, field.name), dtype=np.int64)
            array.flags.writeable = False
            object.__setattr__(self, field.name, array)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graphs, tuple(getattr(self, field.name) for field in fields(self))

    @classmethod
    def from_edges(
        cls,
        sizes: ArrayLike,
        edges: ArrayLike,
        vertex_labels: Iterable[Hashable] | None = None,
        edge_labels: Iterable[Hashable] | None = None,
    ) -> "Graphs":
        """Build a collection from each graph's number of vertices and one list of all edges.

        `edges` has shape (n_edges, 2) and uses the collection's numbering. An edge may be listed
        in either direction and more than once; its first row gives its label.

        >>> Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)], "COCCN")
        <Graphs: 2 graphs, 5 vertices, 3 edges>
        """
        offsets = np.concatenate([[0], np.cumsum(np.asarray(sizes, dtype=np.int64))])
        ends = np.asarray(edges, dtype=np.int64).reshape(-1, 2)
        count = int(offsets[-1])
        vertex_codes, vertex_alphabet = encode_labels(vertex_labels, count)
        edge_codes, edge_alphabet = encode_labels(edge_labels, len(ends))
        if len(vertex_codes) != count or len(edge_codes) != len(ends):
            raise ValueError("There must be one label per vertex and one per edge, or none.")
        owners = np.searchsorted(offsets, ends, side="right")
        if ((ends < 0) | (ends >= count)).any() or (owners[:, 0] != owners[:, 1]).any():
            raise ValueError("Every edge must join two vertices of one graph.")
        keys, first = np.unique(ends * count + ends[:, ::-1], return_index=True)
        sources, targets = np.divmod(keys, max(count, 1))
        return cls(
            offsets,
            np.searchsorted(sources, np.arange(count + 1)),
            targets,
            vertex_codes,
            edge_codes[first // 2],
            vertex_alphabet,
            edge_alphabet,
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Graphs"]) -> "Graphs":
        """Join collections. Equal labels get equal codes, and the first part keeps its own."""
        vertex_code: dict[Hashable, int] = {}
        edge_code: dict[Hashable, int] = {}

        def recode(codes: Indices, alphabet: Iterable[Hashable], known: dict) -> Indices:
            table = [known.setdefault(label, len(known)) for label in alphabet]
            return np.array(table, np.int64)[codes]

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
        )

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
    def owners(self) -> Indices:
        """The graph each vertex belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def edge_counts(self) -> Indices:
        """The number of undirected edges of each graph."""
        sources = self.sources
        return np.bincount(self.owners[sources[sources <= self.targets]], minlength=len(self))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the structure and the label codes: all that a Gram matrix depends on."""
        content = sha256()
        for field in fields(self)[:5]:
            array = getattr(self, field.name)
            content.update(len(array).to_bytes(8, "little") + array.astype("<i8").tobytes())
        return content.hexdigest()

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
        return Graphs(
            vertex_offsets,
            arc_offsets,
            self.targets[arcs] + shift,
            self.vertex_labels[vertices],
            self.arc_labels[arcs],
            self.vertex_alphabet,
            self.edge_alphabet,
        )

    def __repr__(self) -> str:
        return (
            f"<Graphs: {len(self)} graphs, {len(self.vertex_labels)} vertices, "
            f"{self.edge_counts.sum()} edges>"
        )


@dataclass(frozen=True)
class Graph:
    """One member of a collection. Kernels take lists of these, as scikit-learn's folds are."""

    collection: Graphs
    index: int

    def to_networkx(self) -> Any:
        """Return a `networkx.Graph` on 0 … n − 1, with labels in the attribute ``label``."""
        import networkx as nx

        own = self.collection[[self.index]]
        graph = nx.Graph()
        for vertex, code in enumerate(own.vertex_labels.tolist()):
            graph.add_node(vertex, label=own.vertex_alphabet[code])
        arcs = zip(own.sources.tolist(), own.targets.tolist(), own.arc_labels, strict=True)
        graph.add_edges_from((u, v, {"label": own.edge_alphabet[code]}) for u, v, code in arcs)
        return graph
