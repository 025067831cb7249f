"""Summing Σ c_l·W_l for many series from one sequence of products.

A× is symmetric, so with x_j = A×ʲ1 each product gives two counts: W_2j+1 = x_j·x_j+1 and
W_2j+2 = x_j+1·x_j+1. If ρ bounds its eigenvalues, then W_l+i ≤ ρⁱW_l for even l. So the terms
after an even one sum to at most that term times r/(1 − r), where r = ρ·c_l+1/c_l.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Indices
from halting.jit import borrowing, compiled
from halting.kernels.core.extrapolate import WINDOW, best_cubic, tail
from halting.kernels.core.layout import Batches, Quotients
from halting.kernels.core.product import Product, blend, inner, line_up, multiply

TOLERANCE = 1e-10
# From this λρ on, conjugate gradients need far fewer products than the series does.
SLOW_RATIO = 0.8
# Counts are scaled down by this power of two, which is exact, before they can overflow.
_SHIFT = 400
_LARGE = 2.0**_SHIFT
# Extrapolating is tried once the plain bound is within this factor of the tolerance.
_WITHIN_REACH = 1e5
# exp(βμ×) passes the largest double at βμ× = 710, well before this.
_OVERFLOWING = 1000


@dataclass(frozen=True)
class Series:
    """The coefficients c_l: `weights` if there are any, else rateˡ, over l! if `factorial`."""

    weights: tuple[float, ...] = ()
    rate: float = 0.0
    factorial: bool = False
    tolerance: float = TOLERANCE


class Table(NamedTuple):
    """Several series, as arrays."""

    weights: Floats
    lengths: Indices  # 0 for an infinite series
    rates: Floats
    factorial: NDArray[np.bool_]
    tolerances: Floats


def tabulate(series: Sequence[Series]) -> Table:
    lengths = np.array([len(one.weights) for one in series], np.int64)
    weights = np.zeros((len(series), lengths.max(initial=0) + 2))
    for row, one in zip(weights, series, strict=True):
        row[: len(one.weights)] = one.weights
    return Table(
        weights,
        lengths,
        np.array([one.rate for one in series], float),
        np.array([one.factorial for one in series], bool),
        np.array([one.tolerance for one in series], float),
    )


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


class Job(NamedTuple):
    """Some graphs, each to be summed against a range of batches."""

    tasks: Indices  # rows of (graph, first batch, end batch, position in `out`)
    batches: Batches
    table: Table
    radii: Floats  # per graph: a bound on μ× of its product with itself
    longest: int  # see `longest_walk`
    out: Floats  # (n_series, n_values); a task writes one value per partner from its position on
    cancel: NDArray[np.bool_]  # one flag, which another thread sets to stop the job
    steps: Indices  # one counter of conjugate gradients' steps, for the progress bar


class Sums(NamedTuple):
    """The running state of every series (rows) for every partner (columns)."""

    totals: Floats
    coefficients: Floats  # c_l, scaled like the counts; 0 once a sum is complete
    radii: Floats  # per partner
    shifts: Indices  # per partner: a true count is the one in hand times 2^shift
    recent: Floats  # the last WINDOW terms of each sum
    work: Floats


@compiled
def start_sums(table: Table, counts: Floats, radii: Floats, graph: int, partners: Indices) -> Sums:
    """Take the term of W_0. A geometric sum that would be slow is left as NaN, for `solve`."""
    shape = (len(table.rates), len(counts))
    sums = Sums(
        np.empty(shape),
        np.ones(shape),
        np.empty(len(counts)),
        np.zeros(len(counts), np.int64),
        np.empty((shape[0], shape[1], WINDOW)),
        np.empty((WINDOW, WINDOW)),
    )
    for p in range(len(counts)):
        # Cauchy–Schwarz on walk counts: μ×(G, G′)² ≤ μ×(G, G)·μ×(G′, G′).
        sums.radii[p] = math.sqrt(radii[graph] * radii[partners[p]])
    for s in range(len(table.rates)):
        for p in range(len(counts)):
            sums.totals[s, p] = counts[p] * (table.weights[s, 0] if table.lengths[s] else 1.0)
            sums.recent[s, p, WINDOW - 1] = counts[p]
            if not table.factorial[s] and table.rates[s] * sums.radii[p] >= SLOW_RATIO:
                sums.totals[s, p], sums.coefficients[s, p] = np.nan, 0.0
    return sums


@borrowing
def _add_finite(
    weights: Floats, odd: Floats, even: Floats, shifts: Indices, totals: Floats
) -> None:
    for p in range(len(odd)):
        term = weights[0] * odd[p] + weights[1] * even[p]
        totals[p] += math.ldexp(term, shifts[p]) if shifts[p] else term


@borrowing
def _add_infinite(table: Table, s: int, length: int, odd: Floats, even: Floats, sums: Sums) -> bool:
    totals, coefficients, work = sums.totals[s], sums.coefficients[s], sums.work
    first = second = third = table.rates[s]
    if table.factorial[s]:
        first, second, third = first / (length - 1), second / length, third / (length + 1)
    extrapolates = not table.factorial[s] and length >= WINDOW - 1
    unfinished = False
    for p in range(len(odd)):
        if coefficients[p] == 0.0 or even[p] == 0.0:
            continue
        terms = sums.recent[s, p]
        for k in range(WINDOW - 2):
            terms[k] = terms[k + 2]
        terms[-2] = coefficients[p] * first * odd[p]
        coefficients[p] = coefficients[p] * first * second
        terms[-1] = coefficients[p] * even[p]
        totals[p] += terms[-2] + terms[-1]
        ratio = third * sums.radii[p]
        allowed = table.tolerances[s] * totals[p] * (1 - ratio)
        done = totals[p] == np.inf or terms[-1] * ratio <= allowed
        within_reach = not done and extrapolates and terms[-1] * ratio <= allowed * _WITHIN_REACH
        if within_reach and best_cubic(terms, work) * ratio <= allowed:
            totals[p] += tail(terms, work)
            done = True
        if done:
            coefficients[p] = 0.0
        unfinished |= not done
    return unfinished


@borrowing
def add_terms(table: Table, length: int, odd: Floats, even: Floats, sums: Sums) -> bool:
    """Add the terms of W_length−1 and W_length, and return whether any sum needs more.

    Each sum stops on its own bound, so it is the same whatever is computed beside it.
    """
    unfinished = False
    for s in range(len(table.rates)):
        if table.lengths[s] == 0:
            unfinished |= _add_infinite(table, s, length, odd, even, sums)
        elif table.lengths[s] >= length:
            _add_finite(table.weights[s, length - 1 :], odd, even, sums.shifts, sums.totals[s])
            unfinished |= table.lengths[s] > length + 1
    return unfinished


@borrowing
def shift_sums(sums: Sums, partner: int, shift: int) -> None:
    """Note that a partner's counts will be smaller by 2^shift from now on."""
    sums.shifts[partner] += shift
    for s in range(len(sums.coefficients)):
        sums.coefficients[s, partner] = math.ldexp(sums.coefficients[s, partner], shift)


@compiled
def _rescale(product: Product, x: Floats, even: Floats, sums: Sums) -> None:
    factors = np.ones(len(even))
    large = False
    for p in range(len(even)):
        if even[p] > _LARGE:
            large, factors[p] = True, 1 / math.sqrt(_LARGE)
            shift_sums(sums, p, _SHIFT)
    if large:
        blend(product, factors, x, np.zeros(len(even)), x)


@borrowing
def store(totals: Floats, out: Floats, position: int) -> None:
    for s in range(totals.shape[0]):
        for p in range(totals.shape[1]):
            out[s, position + p] = totals[s, p]


@compiled
def _sum_batch(job: Job, product: Product, graph: int, partners: Indices, space: Floats) -> Floats:
    """Return the sums of one graph with a batch, of shape (n_series, n_partners)."""
    size = product.row_offsets[-1]
    x, y = space[:size], space[size : 2 * size]
    x[:] = 1.0
    odd, even = np.empty(len(partners)), np.empty(len(partners))
    inner(product, x, x, even)
    sums = start_sums(job.table, even, job.radii, graph, partners)
    for length in range(2, job.longest + 1, 2):
        multiply(product, x, y, odd, even)
        x, y = y, x
        if not add_terms(job.table, length, odd, even, sums) or job.cancel[0]:
            return sums.totals
        _rescale(product, x, even, sums)
    raise AssertionError("A series needed longer walks than its bound allows.")


@compiled
def sum_series(graphs: Quotients, job: Job) -> None:
    """Do a job by multiplying with A×."""
    batches, space = job.batches, np.empty(0)
    for task in range(len(job.tasks)):
        graph, position = job.tasks[task, 0], job.tasks[task, 3]
        for batch in range(job.tasks[task, 1], job.tasks[task, 2]):
            if job.cancel[0]:
                return
            first, last = batches.partner_offsets[batch], batches.partner_offsets[batch + 1]
            product = line_up(graphs, graph, batches, batch)
            if len(space) < 2 * product.row_offsets[-1]:
                space = np.empty(2 * product.row_offsets[-1])
            totals = _sum_batch(job, product, graph, batches.graphs[first:last], space)
            store(totals, job.out, position)
            position += last - first
