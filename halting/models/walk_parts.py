"""Dividing a walk kernel's value among the vertices at which the walks start.

With x_0 = κ and x_l+1 = κ·Ex_l on the pairs (u, v) of two graphs' vertices, the kernel is
Σ c_l·Σ x_l(u, v), and u's share is the same sum over v alone. No term is negative, so the kernel's
own value tells when an infinite series has been followed far enough.
"""

from typing import Any

import numpy as np

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.jit import compiled
from halting.kernels.marginalized import MarginalizedWalk
from halting.kernels.node_centric import NodeCentricWalk
from halting.kernels.threads import run_chunks
from halting.models.centric_parts import centric_of, divide_centric
from halting.models.walk_product import Product, Walks, product_of, walks_of

# Enough for a geometric series whose ratio is 0.9997.
_MAX_STEPS = 100_000
# Operations for a pair of vertices, for dividing the work among threads.
_PAIR_COST = 50


def walk_contributions(kernel: Any, graphs: Graphs, weights: Floats) -> Floats:
    """Return each vertex's share of Σ_i weights[g, i]·k(G_g, G_i), over the fitted graphs G_i."""
    joined, split = kernel._after_fitted(graphs), len(kernel.graphs_)
    values, norms = kernel._block(joined, split)
    if kernel.normalize:
        roots = np.sqrt(np.where(norms > 0, norms, np.inf))
        weights = weights / roots[split:, None] / roots[:split]
    walks, parts = walks_of(kernel, joined), np.zeros(len(joined.vertex_labels))
    # The marginalized kernel is a mean over the pairs of vertices, not a sum.
    sizes = joined.sizes if isinstance(kernel, MarginalizedWalk) else np.ones(len(joined))
    centric = centric_of(kernel, walks) if isinstance(kernel, NodeCentricWalk) else None

    def work(chunk: slice) -> None:
        for row in range(chunk.start, chunk.stop):
            totals = values[row] * sizes[split + row] * sizes[:split]
            terms = weights[row] * values[row]
            if centric:
                divide_centric(walks, centric, split + row, terms, parts)
            elif not _divide(walks, split + row, totals, terms, parts):
                raise HaltingError(
                    f"The series is too close to diverging to be divided in {_MAX_STEPS:,} steps. "
                    "Train with a smaller lambda."
                )

    run_chunks(work, _PAIR_COST * graphs.sizes * joined.vertex_offsets[split], kernel.n_jobs)
    return parts[joined.vertex_offsets[split] :]


@compiled
def _divide(walks: Walks, graph: int, totals: Floats, terms: Floats, parts: Floats) -> bool:
    """Add each partner's term to `parts`, in the proportions in which its total arises."""
    first, size = walks.offsets[graph], walks.offsets[graph + 1] - walks.offsets[graph]
    for partner in range(len(terms)):
        if terms[partner] != 0:
            sums = _sum_walks(walks, graph, partner, totals[partner])
            total, width = sums.sum(), len(sums) // size
            if not abs(total - totals[partner]) <= 2 * walks.tolerance * totals[partner]:
                return False
            for pair in range(len(sums)):
                parts[first + pair // width] += terms[partner] * (sums[pair] / total)
    return True


@compiled
def _sum_walks(walks: Walks, graph: int, partner: int, total: float) -> Floats:
    """Return Σ c_l·x_l for each vertex of the product."""
    product = product_of(walks, graph, partner)
    first, other = walks.offsets[graph], walks.offsets[partner]
    width, ends = walks.offsets[partner + 1] - other, walks.vertices.weights
    x = product.similarity.copy()
    for pair in range(len(x)):
        x[pair] *= ends[first + pair // width] * ends[other + pair % width]
    finite = len(walks.coefficients) > 0
    sums = x * (walks.coefficients[0] if finite else 1.0)
    # by_arc holds the weight of the walks of the current length that begin with each arc.
    by_arc, reached = np.zeros(len(product.heads)), sums.sum()
    for length in range(1, len(walks.coefficients) if finite else _MAX_STEPS):
        if not finite and reached >= total * (1 - walks.tolerance):
            break
        # An infinite series' coefficients go into x itself, which then cannot overflow.
        ratio = 1.0 if finite else walks.rate / (length if walks.factorial else 1)
        if walks.backtracking or length == 1:
            for arc in range(len(by_arc)):
                by_arc[arc] = ratio * product.weights[arc] * x[product.heads[arc]]
        else:
            by_arc = _without_turning_back(product, width, by_arc, ratio)
        coefficient = walks.coefficients[length] if finite else 1.0
        for pair in range(len(x)):
            onward = 0.0
            for arc in range(product.offsets[pair], product.offsets[pair + 1]):
                onward += by_arc[arc]
            x[pair] = product.similarity[pair] * onward
            sums[pair] += coefficient * x[pair]
            reached += coefficient * x[pair]
    return sums


@compiled
def _without_turning_back(product: Product, width: int, by_arc: Floats, ratio: float) -> Floats:
    """Put an arc before each walk, unless the walk's first step undoes it in either graph."""
    longer = np.zeros(len(by_arc))
    for tail in range(len(product.similarity)):
        for arc in range(product.offsets[tail], product.offsets[tail + 1]):
            head = product.heads[arc]
            for following in range(product.offsets[head], product.offsets[head + 1]):
                then = product.heads[following]
                if then // width != tail // width and then % width != tail % width:
                    longer[arc] += by_arc[following]
            longer[arc] *= ratio * product.weights[arc] * product.similarity[head]
    return longer
