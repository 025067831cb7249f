"""The weighted product of two graphs, written out so that its walks can be told apart by vertex."""

from typing import Any, NamedTuple

import numpy as np

from halting.arrays import Floats, Indices
from halting.graphs import Graphs
from halting.jit import compiled, inlined
from halting.kernels.core.series import Series
from halting.kernels.marginalized import MarginalizedWalk
from halting.kernels.node_centric import NodeCentricWalk

# The share of a value that a series may leave out, beyond the kernel's own tolerance.
_LEFT_OUT = 1e-10


class Items(NamedTuple):
    """Vertices or arcs. κ = [1 if the labels are equal, else `mismatch`]·exp(−distance²)."""

    labels: Indices
    mismatch: float
    points: Floats  # (n_items, n_attributes), scaled by the kernel's factors
    weights: Floats  # of an arc, or of a walk's end at a vertex


class Walks(NamedTuple):
    """A collection, and which of its walks count for how much."""

    offsets: Indices
    arc_offsets: Indices
    targets: Indices
    vertices: Items
    arcs: Items
    backtracking: bool
    coefficients: Floats  # c_l of a finite series; empty for an infinite one
    rate: float
    factorial: bool
    tolerance: float


class Product(NamedTuple):
    """One product graph. Its vertex (u, v) has the number u·n + v, counting within each graph."""

    similarity: Floats
    offsets: Indices
    heads: Indices
    weights: Floats


def walks_of(kernel: Any, graphs: Graphs) -> Walks:
    """Return what a fitted walk kernel counts in these graphs."""

    def items(kind: str, labels: Indices, attributes: Floats | None, weights: Floats) -> Items:
        factors = np.array(kernel.settled().get(f"{kind}_factors", ()))
        used = attributes is not None and len(factors)
        points = attributes * factors if used else np.empty((len(labels), 0))
        return Items(labels, kernel._checked(f"{kind}_mismatch"), points, weights.copy())

    steps, ends = graphs.weights, np.ones(len(graphs.vertex_labels))
    if isinstance(kernel, MarginalizedWalk):
        leaving = np.bincount(graphs.sources, steps, len(ends))
        ends[leaving > 0] = kernel.stop
        steps = (1 - kernel.stop) * steps / np.where(leaving > 0, leaving, 1)[graphs.sources]
        series = Series(rate=1.0, tolerance=kernel.tolerance)
    elif isinstance(kernel, NodeCentricWalk):
        series = Series(weights=(1.0,) * (kernel._checked("steps") + 1))
    else:
        series = kernel._fitted_series
    return Walks(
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
def product_of(walks: Walks, graph: int, partner: int) -> Product:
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
    return Product(similarity, offsets, heads[:count], weights[:count])


@inlined
def _similarity(items: Items, a: int, b: int) -> float:
    match = 1.0 if items.labels[a] == items.labels[b] else items.mismatch
    distance = 0.0
    for k in range(items.points.shape[1]):
        distance += (items.points[a, k] - items.points[b, k]) ** 2
    return match * np.exp(-distance) if distance else match
