"""Kernels on the colours of Weisfeiler-Lehman refinement."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from halting.arrays import Indices
from halting.graphs.collection import Graphs
from halting.kernels.features import Counts, FeatureKernel, tally
from halting.kernels.parameters import check_edges, option
from halting.kernels.refinement import refine
from halting.parameters import whole

MAX_ITERATIONS = 100
_check_iterations = partial(whole, high=MAX_ITERATIONS)


@dataclass(kw_only=True, eq=False, repr=False)
class WeisfeilerLehman(FeatureKernel):
    """K_WL, the subtree kernel: the dot product of the counts of colours in rounds 0 … h.

    Shervashidze et al., "Weisfeiler-Lehman Graph Kernels", JMLR 12, 2011.

    Parameters
    ----------
    iterations : int, default=3
        h, the number of rounds of refinement.
    edges : {"unlabelled", "labelled"}, default="unlabelled"
        With "labelled", a vertex sees each neighbour's colour together with the edge's label.
        The other parameters are `GraphKernel`'s.

    Examples
    --------
    >>> graphs = Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)], "COCCO")
    >>> kernel = WeisfeilerLehman(iterations=1)
    >>> kernel.fit_transform(graphs)
    array([[4., 4.],
           [4., 8.]])
    >>> kernel.feature_names()[2]
    "1.0 = 'C' ['O']"
    """

    iterations: int = option(3, _check_iterations)
    edges: str = option("unlabelled", check_edges)

    _follows_directions = True

    def _count(self, graphs: Graphs) -> Counts:
        rounds = [graphs.vertex_labels]
        for _ in range(self._checked("iterations")):
            rounds.append(refine(graphs, rounds[-1]))
        starts = np.cumsum([0] + [colours.max(initial=-1) + 1 for colours in rounds[:-1]])
        columns = (np.array(rounds) + starts[:, None]).ravel()
        matrix = tally(len(graphs), np.tile(graphs.owners, len(rounds)), columns)
        return Counts(matrix, lambda: _colour_names(graphs, rounds))


def _colour_names(graphs: Graphs, rounds: list[Indices]) -> list[str]:
    """Define each colour, `round.number`, by the colours of the round before.

    A subtree written out in full would grow exponentially with the round.
    """
    short = list(map(repr, graphs.vertex_alphabet[: rounds[0].max(initial=-1) + 1]))
    vias = ["" if label is None else f"{label!r}: " for label in graphs.edge_alphabet]
    offsets, arc_labels = graphs.arc_offsets.tolist(), graphs.arc_labels.tolist()
    names = short.copy()
    for round_, before in enumerate(rounds[:-1], 1):
        seen = before[graphs.targets].tolist()
        holders = np.unique(rounds[round_], return_index=True)[1].tolist()
        for colour, v in enumerate(holders):
            arcs = range(offsets[v], offsets[v + 1])
            around = ", ".join(sorted(vias[arc_labels[arc]] + short[seen[arc]] for arc in arcs))
            names.append(f"{round_}.{colour} = {short[before[v]]} [{around}]")
        short = [f"{round_}.{colour}" for colour in range(len(holders))]
    return names


class WeisfeilerLehmanOptimalAssignment(WeisfeilerLehman):
    """K_WLOA = Σ min(n_c, n′_c) over the colours c of rounds 0 … h.

    This is the value of the best matching of the two graphs' vertices, when two vertices score the
    number of rounds in which they share a colour. Kriege, Giscard and Wilson, "On Valid Optimal
    Assignment Kernels and Applications to Graph Classification", NIPS 2016.

    Takes the parameters of `WeisfeilerLehman`.
    """

    def _count(self, graphs: Graphs) -> Counts:
        # min(n, n′) is the dot product of the indicators n ≥ 1, n ≥ 2, …
        colours = super()._count(graphs)
        entries = colours.matrix.tocoo()
        counts = entries.data.astype(np.int64)
        widths = np.zeros(entries.shape[1], np.int64)
        np.maximum.at(widths, entries.col, counts)
        shifts = (np.cumsum(widths) - widths)[entries.col] - (np.cumsum(counts) - counts)
        columns = np.repeat(shifts, counts) + np.arange(counts.sum())

        def names() -> list[str]:
            named = zip(colours.names(), widths.tolist(), strict=True)
            return [f"at least {k + 1} of {name}" for name, width in named for k in range(width)]

        return Counts(tally(len(graphs), np.repeat(entries.row, counts), columns), names)
