"""The paper's bounds on what long walks add to the geometric kernel, for many pairs at once.

They rest on Δ×, the largest degree of a pair's product graph, which is found without building it.
"""

from typing import NamedTuple

import numpy as np

from halting.analysis._degrees import ProductDegrees
from halting.arrays import Floats, Indices
from halting.graphs.collection import Graphs
from halting.graphs.statistics import degree_profiles
from halting.kernels.threads import run_chunks

# Wider than the gap at which the kernels refuse a λ, so that they accept whatever passes here.
_SMALLEST_GAP = 1e-8


def converges(decay: float, eigenvalue: float) -> bool:
    """Return whether Σ λˡW_l converges on every pair, given max μ×."""
    return decay * eigenvalue < 1 - _SMALLEST_GAP


def tail_bound(vertices: Floats, reach: Floats, length: int) -> Floats:
    """Return ε(k) = |V×|(λΔ×)ᵏ/(1 − λΔ×), a bound on the terms from length k on.

    `reach` is λΔ×. The bound is infinite from λΔ× = 1 on. Theorem 1's ε is ε(2).

    >>> tail_bound(np.array([4.0, 4.0]), np.array([0.5, 1.0]), 2)
    array([ 2., inf])
    """
    bound = np.full(len(reach), np.inf)
    return np.divide(vertices * reach**length, 1 - reach, out=bound, where=reach < 1)


def relative_bound(reach: Floats, mean_reach: Floats) -> Floats:
    """Return Corollary 1's ε′ = (λΔ×)²/((1 − λΔ×)(1 + λd̄×)), given λΔ× and λd̄×.

    >>> relative_bound(np.array([0.0, 0.5, 1.0]), np.array([0.0, 0.25, 0.5]))
    array([0. , 0.4, inf])
    """
    return tail_bound(1 / (1 + mean_reach), reach, 2)


class Profiles(NamedTuple):
    """Degree profiles as sparse rows, in one block per graph and label, by falling norm."""

    block_offsets: Indices  # of each graph
    labels: Indices  # of each block
    row_offsets: Indices  # of each block
    squared_norms: Indices  # of each row
    entry_offsets: Indices  # of each row
    columns: Indices
    counts: Indices


def product_degrees(graphs: Graphs, pairs: Indices, n_jobs: int | None = None) -> Indices:
    """Return Δ× of each pair of positions, or 0 if its product has no edge.

    >>> graphs = Graphs.from_edges([4, 2], [(0, 1), (0, 2), (0, 3), (4, 5)], "CHHOCH")
    >>> product_degrees(graphs, np.array([(0, 0), (0, 1), (1, 1)]))
    array([5, 2, 1])
    """
    matrix = degree_profiles(graphs)
    norms = matrix.power(2).sum(axis=1)
    order = np.lexsort([-norms, graphs.vertex_labels, graphs.owners])
    matrix, owners, labels = matrix[order], graphs.owners, graphs.vertex_labels[order]
    starts = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(labels, prepend=-1))
    arrays = (
        np.searchsorted(starts, graphs.vertex_offsets),
        labels[starts],
        np.append(starts, len(labels)),
        norms[order],
        matrix.indptr,
        matrix.indices,
        matrix.data,
    )
    profiles = Profiles(*(array.astype(np.int64) for array in arrays))
    pairs, degrees = np.ascontiguousarray(pairs, np.int64), np.empty(len(pairs), np.int64)

    def work(chunk: slice) -> None:
        search = ProductDegrees(profiles, np.zeros(matrix.shape[1], np.int64))
        search.fill(pairs[chunk], degrees[chunk])

    run_chunks(work, graphs.sizes[pairs[:, 0]] * graphs.sizes[pairs[:, 1]], n_jobs)
    return degrees
