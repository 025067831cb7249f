"""Summing Σ c_l·W_l for many series from one sequence of products.

E has no negative entry. So if y_l ≤ h wherever κ > 0, then x_l ≤ h·x_0, and W_l+j ≤ h·W_j for
every j. Both λˡ and βˡ/l! have c_l+j ≤ c_l·c_j. The terms from l on therefore sum to at most
c_l·h times the whole series, which needs no eigenvalue and holds for directed graphs.

If E is symmetric, each product gives two counts, W_2l−1 = Σ x_l−1·y_l and W_2l = Σ x_l·y_l, and
h² bounds W_2l+j/W_j.
"""

import math
from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled, inlined
from halting.kernels.core.series import Table
from halting.kernels.weighted.lanes import (
    LANES,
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
    compare,
    line_up,
    multiply,
)
from halting.kernels.weighted.solve import solve_geometric

SERIES_VECTORS = 4
# Once a term is this share of the one two before it, conjugate gradients need fewer products.
_SLOW_SHARE = 0.25
# y is scaled by a power of two, which is exact, when it leaves this range. Its square still fits.
_SMALL, _LARGE = 2.0**-100, 2.0**100
_LEAST_EXPONENT = -1000  # 2 to the minus this is still a double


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
def _peak(size: int, kappa: Floats, y: Floats) -> float:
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
def _ratio(table: Table, s: int, length: int) -> float:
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
            ratio = _ratio(table, s, length) if length else 1.0
            sums.coefficients[s] *= math.ldexp(ratio, rise) if rise else ratio
            sums.totals[s] += sums.coefficients[s] * count


@borrowing
def _stop_bounded(table: Table, sums: Sums, length: int, height: float, on_arcs: bool) -> None:
    """Stop each infinite series whose rest is within its tolerance, or that has overflowed."""
    for s in range(len(sums.totals)):
        if sums.running[s] and not table.lengths[s]:
            # On arcs the first product leads to length 2, so h goes with the coefficient before.
            coefficient = sums.coefficients[s] / (_ratio(table, s, length) if on_arcs else 1.0)
            sums.running[s] = coefficient * height > table.tolerances[s] and sums.totals[s] < np.inf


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
        peak, rise, scale = _peak(size, kappa, y), 0, 1.0
        if peak == 0.0:
            return
        if not _SMALL < peak < _LARGE:
            rise = max(math.frexp(peak)[1], _LEAST_EXPONENT)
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
