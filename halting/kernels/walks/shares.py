"""The loops that divide a pair's value among the vertices at which its walks start.

A vector on the weighted product has a row for each vertex u of the partner. The value is a sum over
all entries, and u's share is the same sum over its row. The bounds of `weighted_sums` hold entry by
entry, so every share meets the tolerance.

Each loop sets out[u, k] for pairs[k], or `UNFINISHED` if it gives up.
"""

import math
from typing import NamedTuple

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled
from halting.kernels.walks.lanes import LANES, if_above, load, store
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
    weigh,
)
from halting.kernels.walks.weighted_sums import (
    LEAST_EXPONENT,
    coefficient_ratio,
    peak_of,
    solve_between,
    system_of,
)


class Equation(NamedTuple):
    """Σ a·κ·y, where y = b + λE(κ·y), and a and b each are a product f(u)·f(v)."""

    starts: Floats  # per slot: the f of a
    ends: Floats  # per slot: the f of b
    decay: float
    tolerance: float


@borrowing
def _add_rows(pair: Pair, factor: float, a: Floats, b: Floats, shares: Floats) -> None:
    """Add a multiple of each row's dot product to its share."""
    for row in range(pair.height):
        shares[row] += factor * dot(pair.width, a[row * pair.width :], b[row * pair.width :])


@borrowing
def _follow_series(
    layout: Layout, pair: Pair, table: Table, work: Work, shares: Floats, cancel: Mask
) -> bool:
    """Add the terms of the table's one series, and return whether that ended."""
    size, kappa, x, y = pair.size, work.vectors[0], work.vectors[1], work.vectors[2]
    openings = work.vectors[3] if layout.on_arcs else kappa
    compare(layout.vertices, pair, kappa)
    if layout.on_arcs:
        compare(layout.openings, pair, openings)
    y[:size] = 1.0
    # The true y is the one in hand times 2^shift. `coefficient` is scaled to match.
    coefficient, shift, height = table.rates[0] if layout.on_arcs else 1.0, 0, 1.0
    for length in range(int(layout.on_arcs), MAX_PRODUCTS):
        if table.lengths[0]:
            _add_rows(pair, math.ldexp(table.weights[0, length], shift), openings, y, shares)
            more = length + 1 < table.lengths[0]
        else:
            _add_rows(pair, coefficient, openings, y, shares)
            before = coefficient_ratio(table, 0, length) if layout.on_arcs else 1.0
            more = needs_more(1.0, coefficient / before * height, table.tolerances[0])
        if cancel[0] or not more:
            return True
        weigh(size, kappa, y, x)
        multiply(layout, pair, work.tiles, x, y)
        peak = peak_of(size, kappa, y)
        if peak == 0.0:
            return True
        rise = max(math.frexp(peak)[1], LEAST_EXPONENT)
        scale = math.ldexp(1.0, -rise)
        for k in range(0, size, LANES):
            store(y, k, if_above(load(kappa, k), 0.0, load(y, k) * scale, 0.0))
        coefficient *= math.ldexp(coefficient_ratio(table, 0, length + 1), rise)
        shift, height = shift + rise, peak * scale
    return False


@compiled
def divide_series(
    layout: Layout, table: Table, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Divide the table's one series. On arcs, the term of W_0 is left out."""
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        out[:, k] = 0.0
        if not _follow_series(layout, pair, table, work, out[:, k], cancel):
            out[:, k] = UNFINISHED
        if cancel[0]:
            return


@compiled
def divide_solution(
    layout: Layout, equation: Equation, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Divide the value of an equation. It takes `SOLVE_VECTORS`."""
    sides, aim = (equation.starts, equation.ends), (equation.decay, equation.tolerance)
    system = system_of(work)
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        compare(layout.vertices, pair, system.kappa)
        if solve_between(layout, pair, work, sides, aim, cancel) == UNFINISHED:
            out[:, k] = UNFINISHED
        else:
            out[:, k] = 0.0
            _add_rows(pair, 1.0, system.right, system.weighed, out[:, k])
        if cancel[0]:
            return
