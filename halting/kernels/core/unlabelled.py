"""Graphs without labels, where W_l(G, G′) = w_l(G)·w_l(G′) and μ×(G, G′) = μ(G)·μ(G′).

w_l and μ are the graph's own count of walks and largest eigenvalue, so no product is needed.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices
from halting.jit import compiled
from halting.kernels.core.layout import Batches, Quotients
from halting.kernels.core.packing import batches, single_loop
from halting.kernels.core.product import inner, line_up, multiply
from halting.kernels.core.series import Job, add_terms, shift_sums, start_sums, store

# Half of the shift in `series`, since two counts are multiplied.
_SHIFT = 200


class OwnCounts(NamedTuple):
    """w_l of each graph (rows). w_l−1 and w_l, for even l, are scaled alike."""

    counts: Floats
    shifts: Indices  # how far the counts after this even length are scaled down further


def applies(graphs: Quotients) -> bool:
    return len(np.unique(graphs.labels)) == 1 and len(np.unique(graphs.port_kinds)) == 1


def unit(graphs: Quotients) -> Batches:
    """Return a batch of one vertex with a loop, whose product with any graph is that graph."""
    loop = single_loop(graphs.labels[:1], graphs.port_kinds[:1])
    return batches(loop, np.zeros(1, np.int64), np.arange(2))


@compiled
def count_own_walks(
    graphs: Quotients, graph: int, loop: Batches, batch: int, own: OwnCounts
) -> None:
    product = line_up(graphs, graph, loop, batch)
    x, y = np.ones(product.row_offsets[-1]), np.empty(product.row_offsets[-1])
    counts = own.counts[graph]
    inner(product, x, x, counts[:1])
    for length in range(2, len(counts), 2):
        multiply(product, x, y, counts[length - 1 : length], counts[length : length + 1])
        x, y = y, x
        if counts[length] > 2.0**_SHIFT:
            own.shifts[graph, length] = _SHIFT
            for k in range(len(x)):
                x[k] *= 0.5 ** (_SHIFT // 2)


@compiled
def sum_unlabelled(own: OwnCounts, job: Job) -> None:
    """Do a job from the graphs' own counts."""
    counts, shifts = own
    tasks, batches, table = job.tasks, job.batches, job.table
    for task in range(len(tasks)):
        graph, position = tasks[task, 0], tasks[task, 3]
        for batch in range(tasks[task, 1], tasks[task, 2]):
            if job.cancel[0]:
                return
            first, last = batches.partner_offsets[batch], batches.partner_offsets[batch + 1]
            partners = batches.graphs[first:last]
            odd, even = np.empty(len(partners)), np.empty(len(partners))
            for p in range(len(partners)):
                even[p] = counts[graph, 0] * counts[partners[p], 0]
            sums = start_sums(table, even, job.radii, graph, partners)
            for length in range(2, counts.shape[1], 2):
                for p in range(len(partners)):
                    odd[p] = counts[graph, length - 1] * counts[partners[p], length - 1]
                    even[p] = counts[graph, length] * counts[partners[p], length]
                if not add_terms(table, length, odd, even, sums):
                    break
                for p in range(len(partners)):
                    shift = shifts[graph, length] + shifts[partners[p], length]
                    if shift:
                        shift_sums(sums, p, shift)
            else:
                raise AssertionError("A series needed longer walks than were counted.")
            store(sums.totals, job.out, position)
            position += len(partners)
