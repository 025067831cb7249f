"""The graphlet kernel: exact counts of small connected induced subgraphs.

Paths are never listed, since a hub has very many. They are counted from degrees, induced or not,
and those that lie inside a denser graphlet are then subtracted (Pinar, Seshadhri and Vishal,
"ESCAPE: Efficiently Counting All 5-Vertex Subgraphs", WWW 2017).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, triu

from halting.arrays import Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.cycles import (
    Skeleton,
    count_cycles,
    most_triangles,
    skeleton_of,
    sum_by_graph,
    triangles_by_kind,
)
from halting.kernels.features import Counts, FeatureKernel, tally
from halting.kernels.numbering import LARGEST_KEY, number_tuples
from halting.kernels.parameters import option
from halting.parameters import as_float
from halting.resources import require_memory

_SHAPES = ("path", "star", "cycle", "triangle with a tail", "cycle with a chord", "clique")
# Entry (i, j) is the number of copies of shape i in shape j, induced or not.
_COPIES = np.array(
    [
        [1, 0, 4, 2, 6, 12],
        [0, 1, 0, 1, 2, 4],
        [0, 0, 1, 0, 1, 3],
        [0, 0, 0, 1, 4, 12],
        [0, 0, 0, 0, 1, 6],
        [0, 0, 0, 0, 0, 1],
    ]
)
# The peak for each (graph, labelled path or triangle), while they are sorted into columns.
_BYTES_PER_ENTRY = 150


def _check_size(name: str, value: Any) -> int | str:
    if as_float(value) in (3, 4):
        return int(as_float(value))
    if str(value).lower() != "both":
        raise HaltingError(f"{name} must be 3, 4 or 'both', not {value!r}.")
    return "both"


@dataclass(kw_only=True, eq=False, repr=False)
class Graphlet(FeatureKernel):
    """K_GL, the dot product of the counts of connected induced subgraphs.

    Shervashidze et al., "Efficient Graphlet Kernels for Large Graph Comparison", AISTATS 2009.
    Nothing is sampled. Self loops are ignored.

    Parameters
    ----------
    size : {3, 4, "both"}, default=3
        The number of vertices. Subgraphs on three are told apart by their labels and directions.
        Those on four are told apart by their shape alone, and need undirected graphs. "both" is
        the sum of the two kernels. The other parameters are `GraphKernel`'s.

    Examples
    --------
    >>> graphs = Graphs.from_edges([4], [(0, 1), (1, 2), (2, 0), (2, 3)], "CCCO")
    >>> kernel = Graphlet(size="both").fit(graphs)
    >>> for name, count in zip(kernel.feature_names(), kernel.features().toarray()[0]):
    ...     print(count, name)
    2.0 path 'C' -- 'C' -- 'O'
    1.0 triangle 'C' -- 'C' -- 'C' -- 'C'
    1.0 triangle with a tail on 4 vertices
    """

    size: int | str = option(3, _check_size)

    _follows_directions = True

    @property
    def _reads_vertex_labels(self) -> bool:
        return self._checked("size") != 4 and super()._reads_vertex_labels

    @property
    def _reads_edge_labels(self) -> bool:
        return self._checked("size") != 4 and super()._reads_edge_labels

    def _read(self, X: Any) -> Graphs:
        graphs = super()._read(X)
        if graphs.directed and self._checked("size") != 3:
            raise HaltingError(
                "Graphlets on four vertices are defined for undirected graphs only. Use size=3, "
                "which follows directions, or ignore them, with --undirected or NetworkX's "
                "to_undirected()."
            )
        return graphs

    def _count(self, graphs: Graphs) -> Counts:
        skeleton, size = skeleton_of(graphs), self._checked("size")
        parts = [] if size == 4 else [_on_three(graphs, skeleton, self.n_jobs)]
        parts += [] if size == 3 else [_on_four(skeleton, self.n_jobs)]
        matrix = hstack([part.matrix for part in parts], format="csr")
        matrix.eliminate_zeros()
        return Counts(matrix, lambda: [name for part in parts for name in part.names()])


def _on_three(graphs: Graphs, skeleton: Skeleton, n_jobs: int | None) -> Counts:
    """Count paths and triangles, each written as the kinds of three arcs.

    An arc's kind is its (first label, code, code of the arc back, last label). A triangle is the
    arcs that lead round it. A path is its two arcs out of the middle, and then −1.
    """
    labels, codes = graphs.vertex_labels[skeleton.vertices], skeleton.codes
    fields = (labels[skeleton.sources], codes, codes[skeleton.reverses], labels[skeleton.targets])
    kinds, examples = number_tuples(*fields)
    reverse = kinds[skeleton.reverses[examples]]

    paths = _paths(skeleton, graphs.owners[skeleton.sources], kinds)
    owners, a, b, c, counts = triangles_by_kind(skeleton, kinds, n_jobs).T
    corners = [(b, reverse[a]), (c, reverse[b]), (a, reverse[c])]
    closed = [[owners, *np.sort(arcs, axis=0), np.full_like(a, -1), -counts] for arcs in corners]
    triangles = [owners, *_first_way_round(np.array([a, b, c]), reverse), counts]
    owners, a, b, c, counts = np.concatenate([paths, *closed, triangles], axis=1)
    columns, firsts = number_tuples(c + 1, a, b)

    def names() -> list[str]:
        starts, *arrows, ends = (field[examples].tolist() for field in fields)
        starts, ends = ([repr(graphs.vertex_alphabet[v]) for v in one] for one in (starts, ends))
        steps = [f"{_arrow(graphs, *two)} {end}" for *two, end in zip(*arrows, ends, strict=True)]
        return [
            f"path {ends[i]} {steps[reverse[i]]} {steps[j]}"
            if k < 0
            else f"triangle {starts[i]} {steps[i]} {steps[j]} {steps[k]}"
            for i, j, k in zip(a[firsts], b[firsts], c[firsts], strict=True)
        ]

    return Counts(tally(len(graphs), owners, columns, counts.astype(float)), names)


def _paths(skeleton: Skeleton, owners: Indices, kinds: Indices) -> Indices:
    """Return columns of (graph, kind, kind, −1, count) for the pairs of arcs out of one vertex."""
    # With a column for each (graph, kind), one sparse product serves all graphs.
    columns, examples = number_tuples(owners, kinds)
    shape = (len(skeleton.vertices), len(examples))
    arcs = csr_array((np.ones_like(columns), (skeleton.sources, columns)), shape=shape)
    _require_entries(skeleton, np.diff(arcs.indptr), owners[examples])
    pairs = triu(arcs.T @ arcs)
    (a, b), counts = pairs.coords, pairs.data
    counts = np.where(a == b, (counts - np.bincount(columns)[a]) // 2, counts)
    a, b = examples[a], examples[b]
    return np.array([owners[a], kinds[a], kinds[b], np.full_like(a, -1), counts])


def _require_entries(skeleton: Skeleton, by_vertex: Indices, owners: Indices) -> None:
    """Refuse too many graphlets, given each vertex's number of kinds and each column's graph."""
    offsets = skeleton.vertex_offsets
    by_graph = np.bincount(owners, minlength=len(offsets) - 1).astype(float)
    paths = np.minimum(sum_by_graph(by_vertex.astype(float) ** 2, offsets), by_graph**2) / 2
    triangles = np.minimum(most_triangles(skeleton), by_graph**3)
    entries = (paths + 4 * triangles).sum()  # A triangle also takes back its three paths.
    require_memory(
        _BYTES_PER_ENTRY * entries,
        "Counting graphlets with this many different labels",
        "Use vertices=unlabelled or edges=unlabelled, or size=4.",
    )


def _first_way_round(triangles: Indices, reverse: Indices) -> Indices:
    """Return the first in sorted order of the six ways to write each column's triangle."""
    first = triangles
    for way in (triangles, reverse[triangles[::-1]]):
        for start in range(3):
            other = np.roll(way, start, axis=0)
            signs = np.sign(other - first)
            first = np.where(4 * signs[0] + 2 * signs[1] + signs[2] < 0, other, first)
    return first


def _arrow(graphs: Graphs, ahead: int, back: int) -> str:
    """Draw the arcs between two vertices, as ``--``, ``-[1]-``, ``-[1]->`` or ``<--``."""

    def line(code: int) -> str:
        label = graphs.edge_alphabet[code - 1]
        return "--" if label is None else f"-[{label!r}]-"

    if ahead == back:
        return line(ahead)
    return " ".join(([f"{line(ahead)}>"] if ahead else []) + ([f"<{line(back)}"] if back else []))


def _on_four(skeleton: Skeleton, n_jobs: int | None) -> Counts:
    """Count each of the six shapes."""
    offsets, degrees = skeleton.vertex_offsets, np.diff(skeleton.arc_offsets)
    # No sum below is larger than this one.
    if (degrees.astype(float) ** 3).sum() > LARGEST_KEY:
        raise HaltingError(
            f"With degrees of up to {degrees.max():,}, there are too many graphlets on four "
            "vertices to count in 64 bits. Use size=3."
        )
    triangles, squares, cliques = count_cycles(skeleton, n_jobs)
    ours, theirs = degrees[skeleton.sources], degrees[skeleton.targets]

    def by_arc(values: Indices) -> Indices:
        return sum_by_graph(values, skeleton.arc_offsets[offsets])

    counts = np.column_stack(
        [
            by_arc((ours - 1) * (theirs - 1) - triangles) // 2,
            by_arc((ours - 1) * (ours - 2)) // 6,
            squares,
            by_arc(triangles * (ours - 2)) // 2,
            by_arc(triangles * (triangles - 1)) // 4,
            cliques,
        ]
    )
    for shape in reversed(range(len(_SHAPES))):
        counts[:, shape] -= counts[:, shape + 1 :] @ _COPIES[shape, shape + 1 :]
    names = [f"{shape} on 4 vertices" for shape in _SHAPES]
    return Counts(csr_array(counts.astype(float)), lambda: names)
