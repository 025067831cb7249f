"""Dividing a walk kernel's value among the vertices at which the walks start.

With x_0 = κ and x_l+1 = κ·Ex_l on the pairs (u, v) of two graphs' vertices, the kernel is
Σ c_l·Σ x_l(u, v), and u's share is the same sum over v alone. No term is negative, so the kernel's
own value tells when an infinite series has been followed far enough.
"""

from typing import Any, NamedTuple

import numpy as np

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.jit import compiled, inlined
from halting.kernels.core.series import Series
from halting.kernels.marginalized import MarginalizedWalk
from halting.kernels.threads import run_chunks

# The share of a value that a series may leave out, beyond the kernel's own tolerance.
_LEFT_OUT = 1e-10
# Enough for a geometric series whose ratio is 0.9997.
_MAX_STEPS = 100_000
# Operations for a pair of vertices, for dividing the work among threads.
_PAIR_COST = 50


class _Items(NamedTuple):
    """Vertices or arcs. κ = [1 if the labels are equal, else `mismatch`]·exp(−distance²)."""

    labels: Indices
    mismatch: float
    points: Floats  # (n_items, n_attributes), scaled by the kernel's factors
    weights: Floats  # of an arc, or of a walk's end at a vertex


class _Walks(NamedTuple):
    """A collection, and which of its walks count for how much."""

    offsets: Indices
    arc_offsets: Indices
    targets: Indices
    vertices: _Items
    arcs: _Items
    backtracking: bool
    coefficients: Floats  # c_l of a finite series; empty for an infinite one
    rate: float
    factorial: bool
    tolerance: float


class _Product(NamedTuple):
    """One product graph. Its vertex (u, v) has the number u·n + v, counting within each graph."""

    similarity: Floats
    offsets: Indices
    heads: Indices
    weights: Floats


def walk_contributions(kernel: Any, graphs: Graphs, weights: Floats) -> Floats:
    """Return each vertex's share of Σ_i weights[g, i]·k(G_g, G_i), over the fitted graphs G_i."""
    joined, split = kernel._after_fitted(graphs), len(kernel.graphs_)
    values, norms = kernel._block(joined, split)
    if kernel.normalize:
        roots = np.sqrt(np.where(norms > 0, norms, np.inf))
        weights = weights / roots[split:, None] / roots[:split]
    walks, parts = _walks(kernel, joined), np.zeros(len(joined.vertex_labels))
    # The marginalized kernel is a mean over the pairs of vertices, not a sum.
    sizes = joined.sizes if isinstance(kernel, MarginalizedWalk) else np.ones(len(joined))

    def work(chunk: slice) -> None:
        for row in range(chunk.start, chunk.stop):
            totals = values[row] * sizes[split + row] * sizes[:split]
            if not _divide(walks, split + row, totals, weights[row] * values[row], parts):
                raise HaltingError(
                    f"The series is too close to diverging to be divided in {_MAX_STEPS:,} steps. "
                    "Train with a smaller lambda."
                )

    run_chunks(work, _PAIR_COST * graphs.sizes * joined.vertex_offsets[split], kernel.n_jobs)
    return parts[joined.vertex_offsets[split] :]


def _walks(kernel: Any, graphs: Graphs) -> _Walks:
    def items(kind: str, labels: Indices, attributes: Floats | None, weights: Floats) -> _Items:
        factors = np.array(kernel.settled().get(f"{kind}_factors", ()))
        used = attributes is not None and len(factors)
        points = attributes * factors if used else np.empty((len(labels), 0))
        return _Items(labels, kernel._checked(f"{kind}_mismatch"), points, weights.copy())

    steps, ends = graphs.weights, np.ones(len(graphs.vertex_labels))
    if isinstance(kernel, MarginalizedWalk):
        leaving = np.bincount(graphs.sources, steps, len(ends))
        ends[leaving > 0] = kernel.stop
        steps = (1 - kernel.stop) * steps / np.where(leaving > 0, leaving, 1)[graphs.sources]
        series = Series(rate=1.0, tolerance=kernel.tolerance)
    else:
        series = kernel._fitted_series
    return _Walks(
        graphs.vertex_offsets,
        graphs.arc_offsets,
        graphs.targets,
        items("vertex", graphs.vertex_labels, graphs.vertex_attributes, ends),
        items("edge", graphs.arc_labels, graphs.arc_attributes, steps),
        kernel._backtracks,
        np.array(series.weights, float),
        series.rate,
        series.factorial,
        _LEFT_OUT + 2 * series.tolerance,
    )


@compiled
def _divide(walks: _Walks, graph: int, totals: Floats, terms: Floats, parts: Floats) -> bool:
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
def _sum_walks(walks: _Walks, graph: int, partner: int, total: float) -> Floats:
    """Return Σ c_l·x_l for each vertex of the product."""
    product = _product(walks, graph, partner)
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
def _without_turning_back(product: _Product, width: int, by_arc: Floats, ratio: float) -> Floats:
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


@compiled
def _product(walks: _Walks, graph: int, partner: int) -> _Product:
    first, other = walks.offsets[graph], walks.offsets[partner]
    size, width = walks.offsets[graph + 1] - first, walks.offsets[partner + 1] - other
    starts, similarity, most = walks.arc_offsets, np.empty(size * width), 0
    for pair in range(size * width):
        u, v = first + pair // width, other + pair % width
        similarity[pair] = _similarity(walks.vertices, u, v)
        if similarity[pair] > 0:
            most += (starts[u + 1] - starts[u]) * (starts[v + 1] - starts[v])
    offsets, heads, weights = (
        np.zeros(size * width + 1, np.int64),
        np.empty(most, np.int64),
        np.empty(most),
    )
    count = 0
    for pair in range(size * width):
        u, v = first + pair // width, other + pair % width
        for e in range(starts[u], starts[u + 1] if similarity[pair] > 0 else starts[u]):
            for f in range(starts[v], starts[v + 1]):
                head = (walks.targets[e] - first) * width + walks.targets[f] - other
                weight = (
                    _similarity(walks.arcs, e, f) * walks.arcs.weights[e] * walks.arcs.weights[f]
                )
                if weight > 0 and similarity[head] > 0:
                    heads[count], weights[count] = head, weight
                    count += 1
        offsets[pair + 1] = count
    return _Product(similarity, offsets, heads[:count], weights[:count])


@inlined
def _similarity(items: _Items, a: int, b: int) -> float:
    match = 1.0 if items.labels[a] == items.labels[b] else items.mismatch
    distance = 0.0
    for k in range(items.points.shape[1]):
        distance += (items.points[a, k] - items.points[b, k]) ** 2
    return match * np.exp(-distance) if distance else match
