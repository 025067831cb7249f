"""The shortest-path kernel."""

from dataclasses import dataclass
from math import prod

import numpy as np

from halting.arrays import Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.jit import compiled
from halting.kernels.features import Counts, FeatureKernel, tally
from halting.kernels.numbering import LARGEST_KEY
from halting.kernels.parameters import check_edges, option
from halting.kernels.threads import run_chunks


@compiled
def _search(
    offsets: Indices, targets: Indices, source: int, first: int, distances: Indices, queue: Indices
) -> int:
    """Search breadth first, counting vertices from `first`. Return how many were reached."""
    distances[:] = -1
    distances[source], queue[0] = 0, source
    head, reached = 0, 1
    while head < reached:
        v = queue[head]
        head += 1
        for arc in range(offsets[first + v], offsets[first + v + 1]):
            u = targets[arc] - first
            if distances[u] < 0:
                distances[u], queue[reached] = distances[v] + 1, u
                reached += 1
    return reached


@compiled
def _count_paths(
    vertex_offsets: Indices, offsets: Indices, targets: Indices, labels: Indices, shape: tuple
) -> Indices:
    """Return rows of (graph, flat index of (label, label, distance) in `shape`, count)."""
    rows = []
    for graph in range(len(vertex_offsets) - 1):
        first, size = vertex_offsets[graph], vertex_offsets[graph + 1] - vertex_offsets[graph]
        distances, queue = np.empty(size, np.int64), np.empty(size, np.int64)
        counts: dict[int, int] = {}
        for source in range(size):
            for k in range(1, _search(offsets, targets, source, first, distances, queue)):
                ends = labels[first + source] * shape[1] + labels[first + queue[k]]
                key = ends * shape[2] + distances[queue[k]]
                counts[key] = counts[key] + 1 if key in counts else 1
        for key, count in counts.items():
            rows.append((graph, key, count))
    table = np.empty((len(rows), 3), np.int64)
    for k in range(len(rows)):
        table[k, 0], table[k, 1], table[k, 2] = rows[k]
    return table


@dataclass(kw_only=True, eq=False, repr=False)
class ShortestPath(FeatureKernel):
    """K_SP, the dot product of the counts of (label of u, distance, label of v).

    The counts run over ordered pairs of different, connected vertices, and every edge has length
    1. Borgwardt and Kriegel, "Shortest-path kernels on graphs", ICDM 2005.

    Takes the parameters of `GraphKernel`, but never reads edge labels.

    >>> path = Graphs.from_edges([3], [(0, 1), (1, 2)], "CCO")
    >>> ShortestPath().fit(path).feature_names()[:3].tolist()
    ["('C', 1, 'C')", "('C', 1, 'O')", "('C', 2, 'O')"]
    """

    edges: str = option("unlabelled", check_edges)

    _follows_directions = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self._checked("edges") == "labelled":
            raise HaltingError("edges cannot be 'labelled': shortest paths use no edge labels.")

    def _count(self, graphs: Graphs) -> Counts:
        used, labels = np.unique(graphs.vertex_labels, return_inverse=True)
        alphabet = [graphs.vertex_alphabet[code] for code in used.tolist()]
        shape = (len(used), len(used), int(graphs.sizes.max()))
        if prod(shape) > LARGEST_KEY:
            raise HaltingError(
                f"{len(used):,} vertex labels are too many for shortest paths in a graph of "
                f"{shape[2]:,} vertices. Use vertices=degree or vertices=unlabelled."
            )
        arrays = (graphs.arc_offsets, graphs.targets, labels)
        parts = []

        def work(chunk: slice) -> None:
            rows = _count_paths(graphs.vertex_offsets[chunk.start : chunk.stop + 1], *arrays, shape)
            rows[:, 0] += chunk.start
            parts.append(rows)

        run_chunks(work, graphs.sizes**2, self.n_jobs)
        owners, keys, counts = np.concatenate(parts).T
        kinds, columns = np.unique(keys, return_inverse=True)

        def names() -> list[str]:
            found = zip(*np.unravel_index(kinds, shape), strict=True)
            return [repr((alphabet[u], int(d), alphabet[v])) for u, v, d in found]

        return Counts(tally(len(graphs), owners, columns, counts.astype(float)), names)
