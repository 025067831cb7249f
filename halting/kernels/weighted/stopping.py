"""Marginalized walks, for a whole grid of stopping probabilities from one sequence of products.

The value is ⟨a, (I − λA)⁻¹b⟩, where A = Eκ, ⟨x, y⟩ = Σ κ·x·y and λ = (1 − stop)². If E is
symmetric, Lanczos's method turns A into a tridiagonal T, which does not depend on λ. Each λ then
solves with I − λT, a row at a time and in a few numbers (Saad, "Iterative Methods for Sparse Linear
Systems", §6.7.1). That is the method of conjugate gradients, without its vectors.

A is made of probabilities, so ‖A‖ ≤ 1, and a residual r moves the value by at most
‖a‖·‖r‖/(1 − λ). Here r comes from a recurrence and is never measured. So wherever rounding could
take up half the tolerance, `solve` does the work instead, as it does for directed graphs.
"""

import math
from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled
from halting.kernels.weighted.lanes import LANES, fused, if_above, load, spread, store, total
from halting.kernels.weighted.layout import Layout
from halting.kernels.weighted.product import (
    UNFINISHED,
    Pair,
    Work,
    compare,
    dot,
    line_up,
    multiply,
    spread_out,
    weigh,
)
from halting.kernels.weighted.solve import solve_between

# The true residual differs from the recurrence's by less than this share of ‖b‖/(1 − λ).
_ROUNDING = 2.0**-46
# Far more than any λ needs that passes the test of rounding.
_MAX_STEPS = 10_000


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
    """Set the totals, given κ. Each is the value, or else `UNFINISHED`."""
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
        rounding = _ROUNDING * reach * norm / (2 - stop) ** 2  # as 1 − λ = stop·(2 − stop)
        safe = rounding < stops.tolerances[s] / 2 * no_steps
        solutions.totals[s] = no_steps - stop**2 * overlap if safe else UNFINISHED
        solutions.residuals[s], solutions.running[s] = stop**2 * norm, safe and norm > 0
        solutions.pivots[s] = solutions.overlaps[s] = 0.0
        needed |= solutions.running[s]
    for _ in range(_MAX_STEPS):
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
