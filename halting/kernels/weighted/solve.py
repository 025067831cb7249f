"""Σ a·κ·y, where y solves y = b + λE(κ·y), for a, b > 0 that each are a product f(u)·f(v).

The inverse of M = I − λEκ is a sum of powers, so it has no negative entry. If the residual
r = b − My has |r| ≤ ε·b in every entry, then |M⁻¹r| ≤ ε·M⁻¹b, and the value has a relative error of
at most ε. No eigenvalue need be known, and it does not matter how y was found.

If E is symmetric and a = b, then Σ κ·y·(b + r) misses the value by Σ κ·r·M⁻¹r, which is at most ε²
of it. Entries where κ = 0 play no part, and are kept at 0.
"""

import math
from typing import NamedTuple

from halting.arrays import Floats, Mask
from halting.jit import borrowing, inlined
from halting.kernels.weighted.lanes import (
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
from halting.kernels.weighted.layout import Layout
from halting.kernels.weighted.product import (
    MAX_PRODUCTS,
    UNFINISHED,
    Pair,
    Work,
    dot,
    multiply,
    spread_out,
    weigh,
)

SOLVE_VECTORS = 7
# Computing a residual rounds it by a few units in the last place of y, so no less can be asked.
_ROUNDING = 2.0**-47
# Conjugate gradients do not see entries with a tiny κ. They stop when the squared norm that they do
# see has fallen to rounding, and a plain step then mends those entries.
_EXHAUSTED = 1e-32
_MAX_RESTARTS = 50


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
def _system(work: Work) -> System:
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
    """Return Σ λˡW_l for a symmetric E, given κ. Here a = b = 1, the weight of a vertex."""
    system = _system(work)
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
    """Return the value, given κ. `sides` has the f of a and of b, and `aim` is (λ, tolerance)."""
    system = _system(work)
    _start(pair, sides[1], system)
    if not _solve(layout, pair, work.tiles, system, aim, cancel):
        return UNFINISHED
    spread_out(pair, sides[0], system.kappa, system.right)
    return dot(pair.size, system.right, system.weighed)
