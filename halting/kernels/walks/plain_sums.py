"""The loops that sum many series on the plain product, from one sequence of counts.

A× is symmetric, so with x_j = A×ʲ1 each product gives two counts: W_2j+1 = x_j·x_j+1 and
W_2j+2 = x_j+1·x_j+1. `sum_series` takes the counts from there, and `sum_unlabelled` and
`sum_counted` from the `short_cuts`. All three hand them to `add_terms`, and leave a slow geometric
series to `solve_missing`.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Indices
from halting.jit import borrowing, compiled
from halting.kernels.walks.plain_product import (
    Batches,
    Product,
    Quotients,
    advance,
    blend,
    inner,
    line_up,
    multiply,
)
from halting.kernels.walks.series import Table, needs_more

# From this λρ on, conjugate gradients need far fewer products than the series does.
SLOW_RATIO = 0.8
# Counts are scaled down by this power of two, which is exact, before they can overflow.
_SHIFT = 400
_LARGE = 2.0**_SHIFT
# The same for a graph's own counts, of which two are multiplied.
_OWN_SHIFT = _SHIFT // 2
# Extrapolating is tried once the plain bound is within this factor of the tolerance.
_WITHIN_REACH = 1e5
# exp(βμ×) passes the largest double at βμ× = 710, well before this.
_OVERFLOWING = 1000
# Extrapolating reads this many of the last terms, to choose the coefficients of a cubic.
_WINDOW = 7
_ORDER = 4
# Added, relatively, to the diagonal of `best_cubic`'s H. It keeps H positive definite and covers
# the rounding of the terms, and it can only raise qᵀHq.
_RIDGE = 1e-9
# Of conjugate gradients. A pair that has not converged by then stays NaN, which the driver refuses.
_MAX_STEPS = 100_000
# The running residual drifts from the true one, so it aims at this share of the goal.
_MARGIN = 0.25
# `sum_counted` takes this many partners at a time, whose counts then stay in the cache.
_PARTNERS = 512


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
    recent: Floats  # the last _WINDOW terms of each sum
    work: Floats


@compiled
def start_sums(table: Table, counts: Floats, radii: Floats, graph: int, partners: Indices) -> Sums:
    """Take the term of W_0. A geometric sum that would be slow is left as NaN, to be solved."""
    shape = (len(table.rates), len(counts))
    sums = Sums(
        np.empty(shape),
        np.ones(shape),
        np.empty(len(counts)),
        np.zeros(len(counts), np.int64),
        np.empty((shape[0], shape[1], _WINDOW)),
        np.empty((_WINDOW, _WINDOW)),
    )
    for p in range(len(counts)):
        # Cauchy–Schwarz on walk counts: μ×(G, G′)² ≤ μ×(G, G)·μ×(G′, G′).
        sums.radii[p] = math.sqrt(radii[graph] * radii[partners[p]])
    for s in range(len(table.rates)):
        for p in range(len(counts)):
            sums.totals[s, p] = counts[p] * (table.weights[s, 0] if table.lengths[s] else 1.0)
            sums.recent[s, p, _WINDOW - 1] = counts[p]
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
def best_cubic(terms: Floats, work: Floats) -> float:
    """Put the q that minimises qᵀHq, H⁻¹1/1ᵀH⁻¹1, in work[4, :4], and return that minimum.

    This gives a proven estimate of a geometric sum's tail, with which the sum stops sooner. The
    terms are moments, m_l = ∫sˡ, of a positive measure on the eigenvalues s of λA×, |s| ≤ r, and
    the sum is ∫1/(1 − s). Let the last term be m_L, and R(s) = s^(L/2−3)·q(s) for a cubic q with
    q(1) = 1. Then

        1/(1 − s) = (1 − s·R²)/(1 − s) + s·R²/(1 − s).

    The first part integrates to Σ q_i·q_j·S_L−6+i+j, an average of the last partial sums S. The
    second is at most r/(1 − r)·∫R² in size, and ∫R² = qᵀHq with H_ij = m_L−6+i+j. Taking q = s³
    gives the plain sum and its bound; the best q makes the bound far smaller.
    """
    for i in range(_ORDER):
        for j in range(_ORDER):
            work[i, j] = terms[i + j]
        work[i, i] *= 1 + _RIDGE
        work[_ORDER, i] = 1.0
    for i in range(_ORDER):
        work[i, i] = 1 / work[i, i]
        for j in range(i + 1, _ORDER):
            factor = work[i, j] * work[i, i]
            work[_ORDER, j] -= factor * work[_ORDER, i]
            for k in range(j, _ORDER):
                work[j, k] -= factor * work[i, k]
    total = 0.0
    for i in range(_ORDER - 1, -1, -1):
        for j in range(i + 1, _ORDER):
            work[_ORDER, i] -= work[i, j] * work[_ORDER, j]
        work[_ORDER, i] *= work[i, i]
        total += work[_ORDER, i]
    for i in range(_ORDER):
        work[_ORDER, i] /= total
    return 1 / total


@borrowing
def tail(terms: Floats, work: Floats) -> float:
    """Return Σ q_i·q_j·S_L−6+i+j − S_L, for the q that `best_cubic` left."""
    estimate = later = 0.0
    for n in range(_WINDOW - 2, -1, -1):
        later += terms[n + 1]
        for i in range(max(0, n - _ORDER + 1), min(n + 1, _ORDER)):
            estimate -= work[_ORDER, i] * work[_ORDER, n - i] * later
    return estimate


@borrowing
def _add_infinite(table: Table, s: int, length: int, odd: Floats, even: Floats, sums: Sums) -> bool:
    totals, coefficients, work = sums.totals[s], sums.coefficients[s], sums.work
    first = second = third = table.rates[s]
    if table.factorial[s]:
        first, second, third = first / (length - 1), second / length, third / (length + 1)
    extrapolates = not table.factorial[s] and length >= _WINDOW - 1
    unfinished = False
    for p in range(len(odd)):
        if coefficients[p] == 0.0 or even[p] == 0.0:
            continue
        terms = sums.recent[s, p]
        for k in range(_WINDOW - 2):
            terms[k] = terms[k + 2]
        terms[-2] = coefficients[p] * first * odd[p]
        coefficients[p] = coefficients[p] * first * second
        terms[-1] = coefficients[p] * even[p]
        totals[p] += terms[-2] + terms[-1]
        ratio = third * sums.radii[p]
        allowed = table.tolerances[s] * totals[p]
        done = totals[p] == np.inf or not needs_more(terms[-1], ratio, allowed)
        hopeful = extrapolates and not (
            done or needs_more(terms[-1], ratio, allowed * _WITHIN_REACH)
        )
        if hopeful and not needs_more(best_cubic(terms, work), ratio, allowed):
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


class OwnCounts(NamedTuple):
    """w_l of each graph (rows). w_l−1 and w_l, for even l, are scaled alike."""

    counts: Floats
    shifts: Indices  # how far the counts after this even length are scaled down further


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
        if counts[length] > 2.0**_OWN_SHIFT:
            own.shifts[graph, length] = _OWN_SHIFT
            for k in range(len(x)):
                x[k] *= 0.5 ** (_OWN_SHIFT // 2)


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


@compiled
def sum_counted(counts: Floats, job: Job) -> None:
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


@compiled
def _apply(product: Product, decay: float, x: Floats, out: Floats) -> None:
    """Set out = Mx."""
    advance(product, x, out)
    for k in range(len(x)):
        out[k] = x[k] - decay * out[k]


@compiled
def _iterate(product: Product, decay: float, goal: float, values: Floats, job: Job) -> Floats:
    """Return an x with rᵀr ≤ goal·1ᵀx for each partner whose value is still NaN."""
    size, count = product.row_offsets[-1], len(values)
    x, residual, direction, image = np.zeros(size), np.ones(size), np.ones(size), np.empty(size)
    ones, estimates = np.ones(count), np.zeros(count)
    squares, dots, steps = np.empty(count), np.empty(count), np.empty(count)
    inner(product, residual, residual, squares)
    for _ in range(_MAX_STEPS):
        _apply(product, decay, direction, image)
        inner(product, direction, image, dots)
        moving = False
        for p in range(count):
            steps[p] = 0.0
            if np.isnan(values[p]) and squares[p] > goal * estimates[p]:
                moving, steps[p] = True, squares[p] / dots[p]
                estimates[p] += steps[p] * squares[p]
        if not moving or job.cancel[0]:
            break
        job.steps[0] += 1
        blend(product, ones, x, steps, direction)
        blend(product, ones, residual, -steps, image)
        inner(product, residual, residual, dots)
        for p in range(count):
            steps[p] = dots[p] / squares[p] if steps[p] else 0.0
            squares[p] = dots[p]
        blend(product, steps, direction, ones, residual)
    return x


@compiled
def _accept(product: Product, decay: float, goal: float, x: Floats, values: Floats) -> None:
    """Fill in the values that meet the goal by their true residual, not the running one."""
    residual, lifted = np.empty(len(x)), np.empty(len(x))
    squares, estimates = np.empty(len(values)), np.empty(len(values))
    _apply(product, decay, x, residual)
    for k in range(len(x)):
        residual[k] = 1.0 - residual[k]
        lifted[k] = 1.0 + residual[k]
    inner(product, residual, residual, squares)
    inner(product, x, lifted, estimates)
    for p in range(len(values)):
        if np.isnan(values[p]) and squares[p] <= goal * estimates[p]:
            values[p] = estimates[p]


@compiled
def solve_missing(graphs: Quotients, job: Job, series: int, goal: float) -> None:
    """Replace the NaNs that a job left in one series, where rᵀr/value reaches tolerance·gap.

    Near its limit the geometric sum is 1ᵀM⁻¹1 with M = I − λA×, by conjugate gradients (Hestenes
    and Stiefel 1952). For any x with residual r = 1 − Mx, it is 1ᵀx + xᵀr + rᵀM⁻¹r. The last term
    lies between 0 and rᵀr/gap, where the gap 1 − λμ× bounds M's eigenvalues from below.
    """
    tasks, batches, cancel = job.tasks, job.batches, job.cancel
    decay, out = job.table.rates[series], job.out[series]
    for task in range(len(tasks)):
        position = tasks[task, 3]
        for batch in range(tasks[task, 1], tasks[task, 2]):
            count = batches.partner_offsets[batch + 1] - batches.partner_offsets[batch]
            values = out[position : position + count]
            position += count
            if not cancel[0] and np.isnan(values.sum()):
                product = line_up(graphs, tasks[task, 0], batches, batch)
                x = _iterate(product, decay, goal * _MARGIN, values, job)
                _accept(product, decay, goal, x, values)
