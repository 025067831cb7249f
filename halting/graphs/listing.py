"""The one builder: from rows of edges, which may repeat an edge or disagree about it, to graphs.

Every reader's repeated edges are settled here. The first row counts, and the others must agree.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from halting.arrays import Indices, Mask
from halting.errors import HaltingError
from halting.graphs.collection import EXTRAS, Graphs, encode_labels
from halting.graphs.values import Place, as_attributes, as_weights

# Numbers computed for each direction of an edge in turn agree only up to rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Listing:
    """The arguments of `Graphs.from_edges`, from a file or from another library's graphs."""

    sizes: Sequence[int] | Indices
    edges: Indices
    name_vertex: Place
    name_edge: Place
    vertex_labels: Sequence[Hashable] | None = None
    edge_labels: Sequence[Hashable] | None = None
    vertex_attributes: Any = None
    edge_attributes: Any = None
    weights: Any = None

    def first_rows(self, directed: bool) -> Indices:
        """Return, for each row, the first row that lists the same edge."""
        ends = self.edges if directed else np.sort(self.edges, axis=1)
        keys = ends[:, 0] * (int(ends.max(initial=0)) + 1) + ends[:, 1]
        _, first, edge_of = np.unique(keys, return_index=True, return_inverse=True)
        return first[edge_of]

    def repeats(self, first: Indices) -> Mask:
        """Return which rows list again what an earlier row lists in the same direction."""
        arcs = 2 * first + (self.edges[:, 0] > self.edges[:, 1])
        earliest, rows = np.full(2 * len(first), len(first)), np.arange(len(first))
        np.minimum.at(earliest, arcs, rows)
        return earliest[arcs] != rows

    def one_way(self, first: Indices) -> int:
        """Count the edges that are listed from only one end, given the undirected `first_rows`."""
        sources, targets = self.edges.T
        listed = np.zeros((len(first), 2), bool)
        listed[first[sources < targets], 0] = listed[first[sources > targets], 1] = True
        return int(np.count_nonzero(listed[:, 0] != listed[:, 1]))

    def label_clashes(self, first: Indices) -> Indices:
        """Return the rows whose label is not that of the first row for the same edge."""
        codes = encode_labels(self.edge_labels, len(first))[0]
        return np.flatnonzero(codes != codes[first])

    def graphs(self, *, directed: bool, first: Indices | None = None, remedy: str = "") -> Graphs:
        """Return the collection. Faulty numbers are refused only when a kernel asks for them.

        Given `first_rows`, rows that give one edge different numbers are such a fault.
        """
        tables: dict[str, Any] = {}
        faults = {}
        for name, given, check in (
            ("arc_attributes", self.edge_attributes, as_attributes),
            ("arc_weights", self.weights, as_weights),
        ):
            if given is None or len(given) == 0:
                continue
            try:
                table = check(given, self.name_edge)
                if first is not None:
                    self._require_agreement(table, first, name, remedy)
                tables[name] = table
            except HaltingError as error:
                faults[name] = str(error)
        graphs = Graphs.from_edges(
            self.sizes,
            self.edges,
            self.vertex_labels,
            self.edge_labels,
            vertex_attributes=self.vertex_attributes,
            edge_attributes=tables.get("arc_attributes"),
            weights=tables.get("arc_weights"),
            directed=directed,
            defer=True,
            name_vertex=self.name_vertex,
        )
        return replace(graphs, faults={**graphs.faults, **faults}) if faults else graphs

    def adjacency(self, first: Indices, remedy: str) -> sparse.csr_array:
        """Return the symmetric matrix of all the vertices, given an array of sound `weights`."""
        size = sum(self.sizes)
        self._require_agreement(self.weights, first, "arc_weights", remedy)
        rows = np.flatnonzero(first == np.arange(len(first)))
        ends = np.sort(self.edges[rows], axis=1)
        upper = sparse.csr_array((self.weights[rows], tuple(ends.T)), shape=(size, size))
        return upper + sparse.triu(upper, 1).T

    def _require_agreement(self, table: np.ndarray, first: Indices, name: str, remedy: str) -> None:
        for row in np.flatnonzero(differ(table, table[first]))[:1]:
            raise HaltingError(
                f"{self.name_edge(row)} gives other {EXTRAS[name]} than "
                f"{self.name_edge(first[row])}, for the same edge. {remedy}"
            )


def differ(these: np.ndarray, those: np.ndarray) -> Mask:
    """Return which rows of two tables of numbers differ by more than rounding."""
    close = np.isclose(these, those, rtol=_ROUNDING, atol=0, equal_nan=True)
    return ~close.all(axis=1) if close.ndim == 2 else ~close
