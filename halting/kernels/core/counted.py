"""Summing short series from explicit features, where that is cheaper than multiplying with A×.

The features give each W_l as a dot product of whole numbers. Below 2⁵³ that is exact, as the
product's own W_l is, and both go through `series.add_terms`. So the two routes give the same bits,
and the choice between them, which may even depend on the free memory, changes only the time.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from halting.arrays import Floats
from halting.graphs.collection import Graphs
from halting.jit import compiled
from halting.kernels.core.series import Job, Table, add_terms, start_sums, store
from halting.kernels.dots import EXACT_BELOW, DotProducts
from halting.kernels.sequences import LabelSequences
from halting.resources import available_memory

# Sequences outnumber the product's vertices well before this length, on any but trivial graphs.
_LONGEST = 16
# Times in nanoseconds, measured on molecules and proteins.
_TIME_PER_LENGTH = 2e6
_TIME_PER_ENTRY = 150.0
_TIME_PER_ADDITION = 1.2
_TIME_PER_PAIR = 2.0
# Listing may take this many bytes, and at most a quarter of the free memory.
_MEMORY = 1.5e9
# The share of the time and memory that may go into a listing that is then given up.
_TRIAL_SHARE = 0.05
# The counts of this many graphs, against this many partners, stay in the cache while they are used.
_ROWS = 16
_PARTNERS = 512


def needed_length(table: Table, radius: float) -> int | None:
    """Return a length by which every sum is complete, or None if features cannot reach it.

    The term of length l is at most c_l·ρˡ·W_0, and the sum is at least W_0. This is the stopping
    rule of `series` with those two bounds, and with half of the tolerance to allow for rounding.
    """
    longest = int(table.lengths.max(initial=1)) - 1
    for series in np.flatnonzero(table.lengths == 0):
        lengths = np.arange(1, _LONGEST + 2)
        with np.errstate(over="ignore", invalid="ignore"):
            ratios = table.rates[series] * radius / lengths ** int(table.factorial[series])
            complete = np.cumprod(ratios) <= table.tolerances[series] / 2 * (1 - ratios)
        even = np.flatnonzero(complete[2::2])
        if not len(even):
            return None
        longest = max(longest + longest % 2, 2 * int(even[0]) + 2)
    return longest if longest <= _LONGEST else None


def factors(graphs: Graphs, job: Job, length: int, time_limit: float) -> list[DotProducts] | None:
    """Return W_0 … W_length, or None once they prove too slow, too large or inexact.

    `graphs` has one graph for each quotient, and `time_limit` is in nanoseconds.
    """
    spent = _TIME_PER_LENGTH + _TIME_PER_ENTRY * len(graphs.targets)
    if (length + 1) * spent > time_limit:
        return None
    listed, memory = LabelSequences(graphs), min(_MEMORY, available_memory() / 4)
    found, entries_before = [], len(graphs.vertex_labels)
    for remaining in range(length, -1, -1):
        rows, columns = _halves(listed)
        # By Cauchy–Schwarz, the largest W_l is that of a graph with itself.
        if rows.multiply(columns).sum(axis=1).max() >= EXACT_BELOW:
            return None
        found.append(DotProducts(rows, columns[job.batches.graphs]))
        if not remaining:
            break
        entries, size = listed.next_entries(), listed.next_bytes()
        per_pair = _TIME_PER_PAIR + _TIME_PER_ADDITION * found[-1].additions
        time = _TIME_PER_LENGTH + _TIME_PER_ENTRY * entries + job.out.shape[1] * per_pair
        # Later lengths are no cheaper than the next. The first ones grow fastest, so the growth is
        # carried forward only when going on is no longer cheap.
        is_cheap = spent + time < _TRIAL_SHARE * time_limit and size < _TRIAL_SHARE * memory
        growth = 1.0 if is_cheap else max(entries / max(entries_before, 1), 1.0)
        ahead = growth ** np.arange(remaining)
        if time * ahead.sum() > time_limit or size * ahead[-1] > memory:
            return None
        listed.extend()
        spent, entries_before = spent + time, entries
    return found


def _halves(listed: LabelSequences) -> tuple[csr_array, csr_array]:
    """Return two matrices of graphs × sequences whose product is W_l, without reversed ones."""
    multiplicities = listed.multiplicities()
    counts = listed.by_graph()[multiplicities > 0]
    rows = diags_array(multiplicities[multiplicities > 0]) @ counts
    return rows.T.tocsr(), counts.T.tocsr()


def sum_counted(lengths: list[DotProducts], job: Job) -> None:
    """Do a job whose tasks all start at the first batch, given what `factors` returned."""
    for first in range(0, len(job.tasks), _ROWS):
        if job.cancel[0]:
            return
        tasks = job.tasks[first : first + _ROWS]
        width = job.batches.partner_offsets[tasks[:, 2].max()]
        # Terms are added in twos. A last count that is left at 0 has no weight in any series.
        counts = np.zeros((len(lengths) | 1, len(tasks), width))
        for products, out in zip(lengths, counts, strict=False):
            products.add(tasks[:, 0].copy(), out)
        _sum_rows(counts, job._replace(tasks=tasks))


@compiled
def _sum_rows(counts: Floats, job: Job) -> None:
    """Sum each task's series. `counts` has the shape (n_lengths, n_tasks, n_partners)."""
    for task in range(len(job.tasks)):
        graph, position = job.tasks[task, 0], job.tasks[task, 3]
        width = job.batches.partner_offsets[job.tasks[task, 2]]
        for left in range(0, width, _PARTNERS):
            right = min(left + _PARTNERS, width)
            partners = job.batches.graphs[left:right]
            sums = start_sums(job.table, counts[0, task, left:right], job.radii, graph, partners)
            unfinished = False
            for length in range(2, len(counts), 2):
                odd, even = counts[length - 1, task, left:right], counts[length, task, left:right]
                unfinished = add_terms(job.table, length, odd, even, sums)
                if not unfinished:
                    break
            if unfinished:
                raise AssertionError("A series needed longer walks than were counted.")
            store(sums.totals, job.out, position + left)
