"""The loops that sum series and marginalized walks on the weighted product.

`sum_series` follows many series along one sequence of products, and stops each by the rule of
`series`, where h is the largest y_l with κ > 0. If E is symmetric, each product gives two counts,
W_2l−1 = Σ x_l−1·y_l and W_2l = Σ x_l·y_l, and h² bounds W_2l+j/W_j.

A slow geometric series, and a marginalized kernel, is Σ a·κ·y, where y solves y = b + λE(κ·y), for
a, b > 0 that each are a product f(u)·f(v). The inverse of M = I − λEκ is a sum of powers, so it has
no negative entry. If the residual r = b − My has |r| ≤ ε·b in every entry, then |M⁻¹r| ≤ ε·M⁻¹b,
and the value has a relative error of at most ε. No eigenvalue need be known, and it does not matter
how y was found. Entries where κ = 0 play no part, and are kept at 0.
"""

import math
from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled, inlined
from halting.kernels.walks.lanes import (
    LANES,
    absolute,
    fused,
    if_above,
    larger,
    largest,
    load,
    spread,
    store,
    total,
)
from halting.kernels.walks.series import Table, needs_more
from halting.kernels.walks.weighted_product import (
    MAX_PRODUCTS,
    UNFINISHED,
    Layout,
    Pair,
    Work,
    compare,
    dot,
    line_up,
    multiply,
    spread_out,
    weigh,
)

SERIES_VECTORS = 4
# Once a term is this share of the one two before it, conjugate gradients need fewer products.
_SLOW_SHARE = 0.25
# y is scaled by a power of two, which is exact, when it leaves this range. Its square still fits.
_SMALL, _LARGE = 2.0**-100, 2.0**100
LEAST_EXPONENT = -1000  # 2 to the minus this is still a double
SOLVE_VECTORS = 7
# Computing a residual rounds it by a few units in the last place of y, so no less can be asked.
_ROUNDING = 2.0**-47
# Conjugate gradients do not see entries with a tiny κ. They stop when the squared norm that they do
# see has fallen to rounding, and a plain step then mends those entries.
_EXHAUSTED = 1e-32
_MAX_RESTARTS = 50
# The true residual differs from that of Lanczos's recurrence by less than this share of
# ‖b‖/(1 − λ).
_DRIFT = 2.0**-46
# Far more than any λ needs that passes the test of rounding.
_LANCZOS_STEPS = 10_000


class Sums(NamedTuple):
    """The running state of every series."""

    totals: Floats
    coefficients: Floats  # c_l, scaled against the counts
    even_terms: Floats  # the last term of even length
    running: Mask


@borrowing
def _sum(size: int, x: Floats) -> float:
    value = spread(0.0)
    for k in range(0, size, LANES):
        value = value + load(x, k)
    return total(value)


@borrowing
def peak_of(size: int, kappa: Floats, y: Floats) -> float:
    """Return the largest entry of y where κ > 0."""
    peak = spread(0.0)
    for k in range(0, size, LANES):
        peak = larger(peak, if_above(load(kappa, k), 0.0, load(y, k), 0.0))
    return largest(peak)


@borrowing
def _advance_both_ends(size: int, scale: float, kappa: Floats, y: Floats, x: Floats) -> tuple:
    """Replace x by κ·y, with y scaled, and return Σ x·y for the old x and for the new one."""
    odd, even = spread(0.0), spread(0.0)
    for k in range(0, size, LANES):
        own = load(kappa, k)
        image = if_above(own, 0.0, load(y, k) * scale, 0.0)
        odd = odd + load(x, k) * image
        even = even + own * image * image
        store(x, k, own * image)
    return total(odd), total(even)


@borrowing
def _advance(size: int, scale: float, kappas: tuple, y: Floats, x: Floats) -> float:
    """Replace x by κ·y, with y scaled, and return its sum with the openings in the place of κ."""
    (kappa, openings), count = kappas, spread(0.0)
    for k in range(0, size, LANES):
        own = load(kappa, k)
        image = if_above(own, 0.0, load(y, k) * scale, 0.0)
        count = count + load(openings, k) * image
        store(x, k, own * image)
    return total(count)


@inlined
def coefficient_ratio(table: Table, s: int, length: int) -> float:
    """Return c_length/c_length−1 of an infinite series."""
    return table.rates[s] / length if table.factorial[s] else table.rates[s]


@borrowing
def _add_term(table: Table, sums: Sums, length: int, count: float, shift: int, rise: int) -> None:
    """Add the term of W_length = count·2^shift, where the shift has just grown by `rise`."""
    for s in range(len(sums.totals)):
        if not sums.running[s]:
            continue
        if table.lengths[s]:
            term = table.weights[s, length] * count
            sums.totals[s] += math.ldexp(term, shift) if shift else term
            sums.running[s] = length + 1 < table.lengths[s]
        else:
            ratio = coefficient_ratio(table, s, length) if length else 1.0
            sums.coefficients[s] *= math.ldexp(ratio, rise) if rise else ratio
            sums.totals[s] += sums.coefficients[s] * count


@borrowing
def _stop_bounded(table: Table, sums: Sums, length: int, height: float, on_arcs: bool) -> None:
    """Stop each infinite series whose rest is within its tolerance, or that has overflowed.

    The sum so far is the unit, as it may be too small to multiply. The tolerance is a share of the
    whole sum, which includes the rest.
    """
    for s in range(len(sums.totals)):
        if sums.running[s] and not table.lengths[s]:
            # On arcs the first product leads to length 2, so h goes with the coefficient before.
            coefficient = sums.coefficients[s] / (
                coefficient_ratio(table, s, length) if on_arcs else 1.0
            )
            allowed = table.tolerances[s] / (1 - table.tolerances[s])
            more = needs_more(1.0, coefficient * height, allowed)
            sums.running[s] = more and sums.totals[s] < np.inf


@borrowing
def _stop_slow(table: Table, sums: Sums, even: float) -> None:
    """Leave each slow geometric series unfinished, for conjugate gradients."""
    for s in range(len(sums.totals)):
        if sums.running[s] and not table.lengths[s] and not table.factorial[s]:
            term = sums.coefficients[s] * even
            if term >= _SLOW_SHARE * sums.even_terms[s]:
                sums.running[s], sums.totals[s] = False, UNFINISHED
            sums.even_terms[s] = term


@borrowing
def _any(flags: Mask) -> bool:
    found = False
    for s in range(len(flags)):
        found |= flags[s]
    return found


@borrowing
def _sum_pair(
    layout: Layout, pair: Pair, table: Table, sums: Sums, work: Work, cancel: Mask
) -> None:
    """Set the totals. Each stops on its own bound, whatever is computed beside it."""
    size, kappa, x, y = pair.size, work.vectors[0], work.vectors[1], work.vectors[2]
    openings = work.vectors[3] if layout.on_arcs else kappa
    compare(layout.vertices, pair, kappa)
    if layout.on_arcs:
        compare(layout.openings, pair, openings)
    for k in range(0, size, LANES):
        store(x, k, load(kappa, k))
    length, shift, count = int(layout.on_arcs), 0, _sum(size, openings)
    for s in range(len(sums.totals)):
        sums.totals[s], sums.coefficients[s], sums.even_terms[s] = 0.0, 1.0, count
        sums.running[s] = table.lengths[s] == 0 or table.lengths[s] > length
    _add_term(table, sums, length, count, 0, 0)

    for _ in range(MAX_PRODUCTS):
        if cancel[0] or not _any(sums.running):
            return
        multiply(layout, pair, work.tiles, x, y)
        peak, rise, scale = peak_of(size, kappa, y), 0, 1.0
        if peak == 0.0:
            return
        if not _SMALL < peak < _LARGE:
            rise = max(math.frexp(peak)[1], LEAST_EXPONENT)
            scale = math.ldexp(1.0, -rise)
        if layout.symmetric:
            odd, count = _advance_both_ends(size, scale, kappa, y, x)
            length, shift, height = length + 1, shift + rise, (peak * scale) ** 2
            _add_term(table, sums, length, odd, shift, rise)
        else:
            count, height = _advance(size, scale, (kappa, openings), y, x), peak * scale
        length, shift = length + 1, shift + rise
        _add_term(table, sums, length, count, shift, rise)
        _stop_bounded(table, sums, length, height, layout.on_arcs)
        if layout.symmetric:
            _stop_slow(table, sums, count)
    for s in range(len(sums.totals)):
        if sums.running[s]:
            sums.totals[s] = UNFINISHED


@compiled
def sum_series(
    layout: Layout, table: Table, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Set out[series, k] to the sum for pairs[k]. On arcs, the term of W_0 is left out.

    A geometric series on a symmetric layout takes `SOLVE_VECTORS`.
    """
    count = len(table.rates)
    sums = Sums(np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.bool_))
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        _sum_pair(layout, pair, table, sums, work, cancel)
        if cancel[0]:
            return
        for s in range(count):
            out[s, k] = sums.totals[s]
            if out[s, k] == UNFINISHED and layout.symmetric and not table.factorial[s]:
                decay, tolerance = table.rates[s], table.tolerances[s]
                out[s, k] = solve_geometric(layout, pair, work, decay, tolerance, cancel)


class System(NamedTuple):
    """The vectors of one solution."""

    kappa: Floats
    weighed: Floats  # κ times whichever vector is multiplied next
    image: Floats
    right: Floats  # b
    solution: Floats
    residual: Floats
    direction: Floats


@inlined
def system_of(work: Work) -> System:
    v = work.vectors
    return System(v[0], v[1], v[2], v[3], v[4], v[5], v[6])


@borrowing
def _start(pair: Pair, ends: Floats, system: System) -> None:
    """Set y = 0 and r = b."""
    spread_out(pair, ends, system.kappa, system.right)
    for k in range(0, pair.size, LANES):
        store(system.residual, k, load(system.right, k))
        store(system.solution, k, 0.0)


@borrowing
def _apply(size: int, decay: float, system: System) -> float:
    """Turn the image E(κp) of the direction p into Mp, and return Σ κ·p·Mp."""
    curvature = spread(0.0)
    for k in range(0, size, LANES):
        image = fused(-decay, load(system.image, k), load(system.direction, k))
        image = if_above(load(system.kappa, k), 0.0, image, 0.0)
        store(system.image, k, image)
        curvature = curvature + load(system.weighed, k) * image
    return total(curvature)


@borrowing
def _move(size: int, step: float, goal: float, system: System) -> tuple[float, bool]:
    """Move y along the direction. Return Σ κ·r², and whether |r| ≤ goal·b."""
    squares, excess = spread(0.0), spread(0.0)
    for k in range(0, size, LANES):
        store(system.solution, k, fused(step, load(system.direction, k), load(system.solution, k)))
        residual = fused(-step, load(system.image, k), load(system.residual, k))
        store(system.residual, k, residual)
        squares = squares + load(system.kappa, k) * residual * residual
        excess = larger(excess, fused(-goal, load(system.right, k), absolute(residual)))
    return total(squares), largest(excess) <= 0.0


@borrowing
def _redirect(size: int, kept: float, system: System) -> float:
    """Set the direction p to r + kept·p, or to r if `kept` is 0, and return Σ κ·p·r."""
    overlap = spread(0.0)
    for k in range(0, size, LANES):
        direction = residual = load(system.residual, k)
        if kept:
            direction = fused(kept, load(system.direction, k), residual)
        weighed = load(system.kappa, k) * direction
        store(system.direction, k, direction)
        store(system.weighed, k, weighed)
        overlap = overlap + weighed * residual
    return total(overlap)


@borrowing
def _measure(size: int, decay: float, goal: float, system: System) -> bool:
    """Set the true residual, given the image E(κy), and return whether it meets the goal."""
    excess = spread(0.0)
    for k in range(0, size, LANES):
        right, solution = load(system.right, k), load(system.solution, k)
        residual = fused(decay, load(system.image, k), right - solution)
        residual = if_above(load(system.kappa, k), 0.0, residual, 0.0)
        store(system.residual, k, residual)
        excess = larger(excess, absolute(residual) - goal * right - _ROUNDING * solution)
    return largest(excess) <= 0.0


@borrowing
def _plain_step(size: int, system: System) -> None:
    """Add r to y, which adds the next term of the series, and weigh y."""
    for k in range(0, size, LANES):
        solution = load(system.solution, k) + load(system.residual, k)
        store(system.solution, k, solution)
        store(system.weighed, k, load(system.kappa, k) * solution)


@borrowing
def _solve(
    layout: Layout, pair: Pair, tiles: Floats, system: System, aim: tuple, cancel: Mask
) -> bool:
    """Bring |r| down to goal·b, where `aim` is (λ, goal), and return whether that was reached.

    Conjugate gradients (Hestenes and Stiefel 1952) work in the inner product Σ κ·x·y, in which M
    is symmetric if E is. Otherwise only plain steps are taken.
    """
    (decay, goal), size = aim, pair.size
    for attempt in range(_MAX_RESTARTS if layout.symmetric else MAX_PRODUCTS):
        if attempt % 2 or not layout.symmetric:
            _plain_step(size, system)
        else:
            first = squares = _redirect(size, 0.0, system)
            for _ in range(MAX_PRODUCTS // _MAX_RESTARTS):
                if cancel[0] or not squares > _EXHAUSTED * first:
                    break
                multiply(layout, pair, tiles, system.weighed, system.image)
                # Half the goal leaves room for the running residual to drift from the true one.
                before, step = squares, squares / _apply(size, decay, system)
                squares, reached = _move(size, step, goal / 2, system)
                if reached:
                    break
                _redirect(size, squares / before, system)
            weigh(size, system.kappa, system.solution, system.weighed)
        multiply(layout, pair, tiles, system.weighed, system.image)
        if _measure(size, decay, goal, system) or cancel[0]:
            return not cancel[0]
    return False


@borrowing
def solve_geometric(
    layout: Layout, pair: Pair, work: Work, decay: float, tolerance: float, cancel: Mask
) -> float:
    """Return Σ λˡW_l for a symmetric E, given κ. Here a = b = 1, the weight of a vertex.

    The value is taken as Σ κ·y·(b + r). That misses it by Σ κ·r·M⁻¹r, which is at most ε² of it.
    """
    system = system_of(work)
    _start(pair, layout.vertices.weights, system)
    if not _solve(layout, pair, work.tiles, system, (decay, math.sqrt(tolerance)), cancel):
        return UNFINISHED
    value = spread(0.0)
    for k in range(0, pair.size, LANES):
        value = value + load(system.weighed, k) * (1.0 + load(system.residual, k))
    return total(value)


@borrowing
def solve_between(
    layout: Layout, pair: Pair, work: Work, sides: tuple, aim: tuple, cancel: Mask
) -> float:
    """Return the value, given κ. `sides` has the f of a and of b, and `aim` is (λ, tolerance).

    It leaves a in the system's `right`, and κ·y in its `weighed`.
    """
    system = system_of(work)
    _start(pair, sides[1], system)
    if not _solve(layout, pair, work.tiles, system, aim, cancel):
        return UNFINISHED
    spread_out(pair, sides[0], system.kappa, system.right)
    return dot(pair.size, system.right, system.weighed)


class Stops(NamedTuple):
    """Several marginalized kernels, as arrays. a and b each are a product f(u)·f(v)."""

    stops: Floats
    tolerances: Floats
    starts: Floats  # per slot: the f of a
    ends: Floats  # (n_kernels, n_slots): the f of b
    moving_ends: Floats  # per slot: the f of b/stop², or 0 at a sink, which no walk passes


class Solutions(NamedTuple):
    """For each kernel, the state of (I − λT)y = ‖b‖·e_1, where I − λT = LDLᵀ."""

    totals: Floats  # the value so far
    pivots: Floats  # what elimination takes from the next entry of D
    residuals: Floats  # ‖r‖, which is also the next entry of L⁻¹·‖b‖·e_1
    overlaps: Floats  # what elimination adds to ⟨a, the next basis vector⟩
    running: Mask


@borrowing
def _next_vector(size: int, shares: tuple, vectors: tuple) -> tuple[float, float]:
    """Overwrite the previous basis vector with the next one, w. Return ‖w‖ and ⟨a, w⟩.

    `shares` are those of the image, the current vector and the previous one in w.
    """
    kappa, weighed, image, starts, current, previous = vectors
    squares, overlap = spread(0.0), spread(0.0)
    for k in range(0, size, LANES):
        own, value = load(kappa, k), load(image, k) * shares[0]
        value = fused(shares[2], load(previous, k), fused(shares[1], load(current, k), value))
        value = if_above(own, 0.0, value, 0.0)
        store(previous, k, value)
        store(weighed, k, own * value)
        squares = fused(own * value, value, squares)
        overlap = fused(own * value, load(starts, k), overlap)
    return math.sqrt(total(squares)), total(overlap)


@borrowing
def _add_row(stops: Stops, solutions: Solutions, row: tuple, reach: float) -> bool:
    """Take in a row of T: its diagonal entry, the next entry, and ⟨a, its basis vector⟩.

    `reach` is ‖a‖. Return whether any kernel needs another row.
    """
    (diagonal, link, overlap), needed = row, False
    for s in range(len(stops.stops)):
        if not solutions.running[s]:
            continue
        decay = (1 - stops.stops[s]) ** 2
        pivot = 1 - decay * diagonal - solutions.pivots[s]
        carried, share = overlap + solutions.overlaps[s], decay * link / pivot
        solutions.totals[s] += solutions.residuals[s] * carried / pivot
        solutions.pivots[s], solutions.overlaps[s] = share * decay * link, share * carried
        solutions.residuals[s] *= share
        error = reach * abs(solutions.residuals[s]) / (1 - decay)
        solutions.running[s] = not error <= stops.tolerances[s] / 2 * (solutions.totals[s] - error)
        needed |= solutions.running[s]
    return needed


@borrowing
def _sum_by_lanczos(
    layout: Layout, pair: Pair, stops: Stops, solutions: Solutions, work: Work, cancel: Mask
) -> None:
    """Set the totals, given κ. Each is the value, or else `UNFINISHED`.

    The value is ⟨a, (I − λA)⁻¹b⟩, where A = Eκ, ⟨x, y⟩ = Σ κ·x·y and λ = (1 − stop)². Lanczos's
    method turns A into a tridiagonal T, which does not depend on λ. Each λ then solves with I − λT,
    a row at a time and in a few numbers (Saad, "Iterative Methods for Sparse Linear Systems",
    §6.7.1). That is the method of conjugate gradients, without its vectors.

    A is made of probabilities, so ‖A‖ ≤ 1, and a residual r moves the value by at most
    ‖a‖·‖r‖/(1 − λ). Here r comes from a recurrence and is never measured. So wherever rounding
    could take up half the tolerance, the work is left to `solve_between`.
    """
    v, size = work.vectors, pair.size
    kappa, weighed, image, starts, current, previous = v[0], v[1], v[2], v[3], v[4], v[5]
    spread_out(pair, stops.starts, kappa, starts)
    spread_out(pair, stops.moving_ends, kappa, current)
    spread_out(pair, stops.moving_ends, kappa, previous)  # Its share is 0, so any numbers will do.
    weigh(size, kappa, starts, image)
    weigh(size, kappa, current, weighed)
    reach, norm = math.sqrt(dot(size, image, starts)), math.sqrt(dot(size, weighed, current))
    overlap, before, needed = dot(size, weighed, starts), np.inf, False
    for s in range(len(stops.stops)):
        stop = stops.stops[s]
        # Where a sink takes part, only the walk of no steps counts. T does not hold those pairs.
        spread_out(pair, stops.ends[s], kappa, v[6])
        no_steps = dot(size, image, v[6])
        rounding = _DRIFT * reach * norm / (2 - stop) ** 2  # as 1 − λ = stop·(2 − stop)
        safe = rounding < stops.tolerances[s] / 2 * no_steps
        solutions.totals[s] = no_steps - stop**2 * overlap if safe else UNFINISHED
        solutions.residuals[s], solutions.running[s] = stop**2 * norm, safe and norm > 0
        solutions.pivots[s] = solutions.overlaps[s] = 0.0
        needed |= solutions.running[s]
    for _ in range(_LANCZOS_STEPS):
        if cancel[0] or not needed:
            break
        multiply(layout, pair, work.tiles, weighed, image)
        diagonal = dot(size, weighed, image) / norm / norm
        shares = (1 / norm, -diagonal / norm, -norm / before)
        vectors = (kappa, weighed, image, starts, current, previous)
        link, next_overlap = _next_vector(size, shares, vectors)
        needed = _add_row(stops, solutions, (diagonal, link, overlap / norm), reach)
        current, previous = previous, current
        before, norm, overlap = norm, link, next_overlap
    for s in range(len(stops.stops)):
        if solutions.running[s]:
            solutions.totals[s] = UNFINISHED


@compiled
def sum_marginalized(
    layout: Layout, stops: Stops, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Set out[kernel, k] to the value of pairs[k]. It takes `SOLVE_VECTORS`."""
    count = len(stops.stops)
    state = np.full((4, count), UNFINISHED)
    solutions = Solutions(state[0], state[1], state[2], state[3], np.empty(count, np.bool_))
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        compare(layout.vertices, pair, work.vectors[0])
        if layout.symmetric:
            _sum_by_lanczos(layout, pair, stops, solutions, work, cancel)
        for s in range(count):
            out[s, k] = solutions.totals[s]
            if out[s, k] == UNFINISHED:
                sides = (stops.starts, stops.ends[s])
                aim = ((1 - stops.stops[s]) ** 2, stops.tolerances[s])
                out[s, k] = solve_between(layout, pair, work, sides, aim, cancel)
        if cancel[0]:
            return
