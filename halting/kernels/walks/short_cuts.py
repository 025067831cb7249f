"""Three ways around multiplying with A×.

- Without labels, W_l(G, G′) = w_l(G)·w_l(G′) and μ×(G, G′) = μ(G)·μ(G′), where w_l and μ are a
  graph's own count of walks and largest eigenvalue.
- For short series, explicit features give each W_l as a dot product of whole numbers. Below 2⁵³
  that is exact, as the product's own W_l is. So the two routes give the same bits, and the choice
  between them, which may even depend on the free memory, changes only the time.
- With very many edge labels, nearly every vertex of a product is isolated, and a vector on it is
  mostly zeros. Such a product is written out, as one graph without labels in which a single vertex
  stands for all the isolated ones. Multiplied with a single loop, that graph is its own product.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, diags_array

from halting.arrays import Floats, Indices, Mask
from halting.graphs.collection import Graphs
from halting.kernels.matrices import EXACT_BELOW, DotProducts
from halting.kernels.numbering import members, number_tuples
from halting.kernels.sequences import LabelSequences
from halting.kernels.walks._plain import SLOW_RATIO, sum_counted
from halting.kernels.walks.batches import Batches, Job, pack_batches
from halting.kernels.walks.quotients import Quotients
from halting.kernels.walks.series import Table
from halting.kernels.walks.spectrum import symmetric_eigenvalue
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
# The counts of this many graphs stay in the cache while they are used.
_ROWS = 16
# exp(βμ×) passes the largest double at βμ× = 710, well before this.
_OVERFLOWING = 1000
# A graph's own counts are scaled down by this power of two, so that a product of two fits a float.
_SHIFT = 200
_POWER_STEPS = 5

# Writing a product out takes about a millisecond, as does a sum over this many vertices.
_FEWEST_VERTICES = 2**16
# Writing out an arc takes the time and memory of a sum over this many vertices, or less.
VERTICES_PER_ARC = 16

_SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")
_ZERO = np.zeros(1, np.int64)


def _one_kind(weights: Floats, sources: Indices, targets: Indices) -> Quotients:
    """Return one graph whose vertices all have one label, and whose arcs are of the kind 0."""
    return Quotients(
        vertex_offsets=np.array([0, len(weights)]),
        labels=np.zeros(len(weights), np.int64),
        weights=weights,
        arc_offsets=np.array([0, len(sources)]),
        kinds=np.zeros(len(sources), np.int64),
        sources=sources,
        targets=targets,
    )


LOOP = _one_kind(np.ones(1), _ZERO, _ZERO)


class Unlabelled:
    """Symmetric quotients with one label and one kind of arc, each by itself."""

    def __init__(self, graphs: Quotients) -> None:
        self._offsets, self._weights, size = (
            graphs.vertex_offsets,
            graphs.weights,
            len(graphs.labels),
        )
        firsts = np.repeat(self._offsets[:-1], np.diff(graphs.arc_offsets))
        ends = graphs.sources + firsts, graphs.targets + firsts
        self._arcs = csr_array((np.ones(len(firsts)), ends), shape=(size, size))

    @staticmethod
    def suits(graphs: Quotients) -> bool:
        return bool(len(graphs.kinds) and not graphs.kinds.any() and not np.ptp(graphs.labels))

    def radii(self) -> Floats:
        """Bound μ× of each graph with itself, as `_plain.bound_eigenvalues` does."""
        x, bounds = np.ones(len(self._weights)), np.zeros(len(self._offsets) - 1)
        for _ in range(_POWER_STEPS):
            x += self._arcs @ x
        filled = np.diff(self._offsets) > 0
        bounds[filled] = np.maximum.reduceat(self._arcs @ x / x, self._offsets[:-1][filled])
        return bounds**2

    def eigenvalue(self, graph: int) -> float:
        own = slice(*self._offsets[graph : graph + 2])
        inner = partial(np.einsum, "i,i,i", self._weights[own])
        return (
            symmetric_eigenvalue(np.ones(own.stop - own.start), self._arcs[own, own].dot, inner)
            ** 2
        )

    def count_walks(self, longest: int) -> tuple[Floats, Indices]:
        """Return w_0 … w_longest of each graph, and shifts of the same shape.

        A shift, at an even length, gives the bits by which all later counts are scaled down.
        """
        x, shape = np.ones(len(self._weights)), (len(self._offsets) - 1, longest + 1)
        total = csr_array((self._weights, np.arange(len(x)), self._offsets)).dot
        counts, shifts = np.empty(shape), np.zeros(shape, np.int64)
        counts[:, 0] = total(x)
        for length in range(2, longest + 1, 2):
            before, x = x, self._arcs @ x
            counts[:, length - 1], counts[:, length] = total(before * x), total(x * x)
            if (large := counts[:, length] > 2.0**_SHIFT).any():
                shifts[large, length] = _SHIFT
                x[large.repeat(np.diff(self._offsets))] *= 0.5 ** (_SHIFT // 2)
        return counts, shifts


def longest_walk(table: Table, radius: float) -> int:
    """Return an even length by which every sum has met the tightest tolerance, or overflowed.

    A geometric term is at most SLOW_RATIOˡ·W_0. From l = 2eβρ on, an exponential one is at most
    2⁻ˡ·W_0. Where βρ is larger than _OVERFLOWING, the sum has overflowed by the length for that
    value, or else its terms have fallen to 0.
    """
    tightest = table.tolerances.min(initial=1) * (1 - SLOW_RATIO)
    beta = float(table.rates[table.factorial].max(initial=0))
    peak = 2 * math.e * min(beta * radius, _OVERFLOWING)
    return 2 * math.ceil(max(table.weights.shape[1], peak, math.log(tightest, SLOW_RATIO)) / 2 + 1)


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


def feature_products(
    graphs: Graphs, job: Job, length: int, time_limit: float
) -> list[DotProducts] | None:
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
    directed = listed.graphs.directed
    multiplicities = np.ones(len(listed.codes)) if directed else listed.multiplicities()
    counts = listed.by_graph()[multiplicities > 0]
    rows = diags_array(multiplicities[multiplicities > 0]) @ counts
    return rows.T.tocsr(), counts.T.tocsr()


def sum_from_features(lengths: list[DotProducts], job: Job) -> None:
    """Do a job whose tasks all start at the first batch, given what `feature_products` returned."""
    for first in range(0, len(job.tasks), _ROWS):
        if job.cancel[0]:
            return
        tasks = job.tasks[first : first + _ROWS]
        width = job.batches.partner_offsets[tasks[:, 2].max()]
        # Terms are added in twos. A last count that is left at 0 has no weight in any series.
        counts = np.zeros((len(lengths) | 1, len(tasks), width))
        for products, out in zip(lengths, counts, strict=False):
            products.add(tasks[:, 0].copy(), out)
        sum_counted(counts, job._replace(tasks=tasks))


def mostly_isolated(vertices: Floats, arcs: Floats) -> Mask:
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
    return pack_batches(_one_kind(weights, sources, targets), _ZERO, np.arange(2))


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
                        growth=np.sqrt(job.growth[[graph]] * job.growth[partner]),
                    ),
                )
    yield graphs, job._replace(tasks=np.array(rest, np.int64).reshape(-1, 4))


def _arcs(graphs: Quotients, graph: int) -> Indices:
    """Return the rows (kind, source, target) of a quotient's arcs, sorted by kind."""
    arcs, first = slice(*graphs.arc_offsets[graph : graph + 2]), graphs.vertex_offsets[graph]
    return np.array(
        [graphs.kinds[arcs], graphs.sources[arcs] + first, graphs.targets[arcs] + first]
    )


def _all_vertices(graphs: Quotients, graph: int, partner: int) -> float:
    """Return W_0 of a pair."""
    ours, theirs = (slice(*graphs.vertex_offsets[one : one + 2]) for one in (graph, partner))
    before = np.append(0, np.cumsum(graphs.weights[theirs]))
    low, high = (np.searchsorted(graphs.labels[theirs], graphs.labels[ours], s) for s in _SIDES)
    return float((graphs.weights[ours] * (before[high] - before[low])).sum())
