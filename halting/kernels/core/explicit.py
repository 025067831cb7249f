"""Products in which nearly every vertex is isolated, as with very many edge labels.

A vector on such a product is mostly zeros. So the product is written out instead, as one graph
without labels in which a single vertex stands for all the isolated ones. Multiplied with a single
loop, that graph is its own product, and the rest of the core applies unchanged.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.kernels.core import packing
from halting.kernels.core.layout import Batches, Quotients
from halting.kernels.core.series import Job
from halting.kernels.numbering import members, number_tuples, run_starts

# Writing a product out takes about a millisecond, as does a sum over this many vertices.
_FEWEST_VERTICES = 2**16
# Writing out an arc takes the time and memory of a sum over this many vertices, or less.
VERTICES_PER_ARC = 16

_SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")
_ZERO = np.zeros(1, np.int64)
LOOP = packing.single_loop(_ZERO, _ZERO)


def suits(vertices: Floats, arcs: Floats) -> Mask:
    """Return which graphs have such a product with themselves, given its vertices and arcs.

    The product of two such graphs is written out. By Cauchy–Schwarz, it has no more arcs than
    the larger of their own.
    """
    return (vertices >= _FEWEST_VERTICES) & (vertices > VERTICES_PER_ARC * arcs)


def written_out(graphs: Quotients, graph: int, partner: int) -> Batches:
    """Return the product of two quotients, as a batch to multiply `LOOP` with."""
    ours, theirs = _arcs(graphs, graph), _arcs(graphs, partner)
    # Their arcs of our arc's kind are the range 2i of these offsets.
    matching = np.column_stack([np.searchsorted(theirs[0], ours[0], side) for side in _SIDES])
    right, left = members(matching.ravel(), 2 * np.arange(len(matching)))
    our_ends, their_ends = ours[1:, left].ravel(), theirs[1:, right].ravel()
    vertices, examples = number_tuples(our_ends, their_ends)
    weights = graphs.weights[our_ends[examples]] * graphs.weights[their_ends[examples]]
    weights = np.append(weights, _all_vertices(graphs, graph, partner) - weights.sum())

    sources, targets = vertices.reshape(2, -1)
    by_source = np.argsort(sources, kind="stable")
    ports = run_starts(sources[by_source])
    product = Quotients(
        vertex_offsets=np.array([0, len(weights)]),
        labels=np.zeros(len(weights), np.int64),
        weights=weights,
        port_offsets=np.array([0, len(ports)]),
        port_kinds=np.zeros(len(ports), np.int64),
        port_vertices=sources[by_source[ports]],
        arc_offsets=np.append(ports, len(sources)),
        targets=targets[by_source],
    )
    return packing.batches(product, _ZERO, np.arange(2))


def pieces(graphs: Quotients, suited: Mask, job: Job) -> Iterator[tuple[Quotients, Job]]:
    """Cut a job into its pairs of suited graphs, each as a job on `LOOP`, and the rest.

    A suited graph must be alone in its batch.
    """
    offsets, special = job.batches.partner_offsets, suited[job.tasks[:, 0]]
    rest = job.tasks[~special].tolist()
    for graph, first, end, start in job.tasks[special].tolist():
        for batch in range(first, end):
            partner = job.batches.graphs[offsets[batch]]
            position = start + offsets[batch] - offsets[first]
            if not suited[partner]:
                rest.append([graph, batch, batch + 1, position])
            elif not job.cancel[0]:
                yield (
                    LOOP,
                    job._replace(
                        tasks=np.array([[0, 0, 1, position]]),
                        batches=written_out(graphs, graph, partner),
                        radii=np.sqrt(job.radii[[graph]] * job.radii[partner]),
                    ),
                )
    yield graphs, job._replace(tasks=np.array(rest, np.int64).reshape(-1, 4))


def _arcs(graphs: Quotients, graph: int) -> Indices:
    """Return the rows (kind, source, target) of a quotient's arcs, sorted by kind."""
    ports = np.arange(*graphs.port_offsets[graph : graph + 2])
    arcs, places = members(graphs.arc_offsets, ports)
    ends = np.array([graphs.port_vertices[ports[places]], graphs.targets[arcs]])
    return np.vstack([graphs.port_kinds[ports[places]], ends + graphs.vertex_offsets[graph]])


def _all_vertices(graphs: Quotients, graph: int, partner: int) -> float:
    """Return W_0 of a pair."""
    ours, theirs = (slice(*graphs.vertex_offsets[one : one + 2]) for one in (graph, partner))
    before = np.append(0, np.cumsum(graphs.weights[theirs]))
    low, high = (np.searchsorted(graphs.labels[theirs], graphs.labels[ours], s) for s in _SIDES)
    return float((graphs.weights[ours] * (before[high] - before[low])).sum())
