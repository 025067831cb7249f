"""The loops of node-centric walks (Kriege 2022), for a whole grid of α, β and lengths at once.

Only the pairs of vertices that match count, so they are listed once and then taken a batch at a
time. A length costs one power for each β, one exponential for each α, and a dot product for each
combination.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled, inlined
from halting.kernels.walks.lanes import (
    FADED,
    LANES,
    fade,
    if_above,
    largest,
    load,
    root,
    spread,
    store,
    total,
)
from halting.kernels.walks.weighted_product import (
    Layout,
    Local,
    Pair,
    Work,
    compare,
    line_up,
    match_labels,
    multiply,
    weigh,
)

# κ, x, y, the sums s, and the list of matches.
CENTRIC_VECTORS = 5
# Matches in a batch. The rows of a usual grid then stay in the fastest cache.
_BATCH = 256
# A distance below this share of s_l(u, u) + s_l(v, v) may be rounding alone. It counts as 0, so
# that vertices with the same walks match fully, unless α times it is too small to matter.
ROUNDING = 2.0**-46
_HARMLESS = 1e-10


class Grid(NamedTuple):
    """Several node-centric kernels, as arrays."""

    alphas: Floats  # distinct
    betas: Floats  # distinct
    choices: Indices  # per kernel: its steps, and the positions of its α and β
    own: Floats  # (the most steps + 1, n_slots): s_l(u, u)
    exact_below: float  # counts below this size are exact


class Batch(NamedTuple):
    """The values of some matches at one length, padded to whole sets of lanes."""

    counts: Floats  # x_l(u, v)
    distances: Floats  # s_l(u, u) + s_l(v, v) − 2s_l(u, v)
    noise: Floats  # the distance if it may be rounding alone, and else 0
    closeness: Floats  # exp(−α·distance), for one α
    powers: Floats  # (n_betas, _BATCH): x_l(u, v)^β


@inlined
def _distance_and_noise(own: float, shared: float, exact: float) -> tuple[float, float]:
    """Return a `Batch`'s two numbers, given s_l(u, u) + s_l(v, v), s_l(u, v) and `exact_below`."""
    distance = max(own - 2 * shared, 0.0)  # Rounding can leave it just below 0.
    return distance, distance if own >= exact and distance < ROUNDING * own else 0.0


@borrowing
def _list_matches(layout: Layout, pair: Pair, scratch: Floats, matches: Local) -> int:
    """List the (row, column) where κ > 0, and return their number.

    Labels alone decide it, as attributes make κ small but never 0, although it may round to 0.
    """
    count = 0
    for row in range(pair.height):
        for column in range(0, pair.width, LANES):
            slot = pair.first_slot + column
            same = match_labels(layout.vertices, pair.first_row + row, slot)
            store(scratch, column, same * load(layout.vertices.weights, slot))
        for column in range(pair.width):
            matches[np.uint64(count), 0], matches[np.uint64(count), 1] = row, column
            count += scratch[column] > 0.0
    return count


@borrowing
def _gather(pair: Pair, matches: Local, own: tuple, x: Floats, sums: Floats, batch: Batch) -> None:
    """Add x to the sums s of some matches, and fill in their counts and distances.

    `own` is each slot's s_l(u, u), and `exact_below`.
    """
    of_rows, of_columns = own[0][pair.first_row :], own[0][pair.first_slot :]
    for k in range(len(matches)):
        row, column = matches[k, 0], matches[k, 1]
        count = x[np.uint64(row * pair.width + column)]
        sums[k] += count
        batch.counts[k] = count
        both = of_rows[row] + of_columns[column]
        batch.distances[k], batch.noise[k] = _distance_and_noise(both, sums[k], own[1])
    store(batch.noise, len(matches), 0.0)
    store(batch.counts, len(matches), 0.0)
    store(batch.distances, len(matches), np.inf)


@borrowing
def _raise(size: int, beta: float, counts: Floats, powers: Floats) -> None:
    """Set powers = counts^β, with 0⁰ = 1, and 0 in the padding."""
    if beta in (0.0, 0.5, 1.0):
        for k in range(0, size, LANES):
            count = load(counts, k)
            store(powers, k, root(count) if beta == 0.5 else count if beta else spread(1.0))
    else:
        for k in range(size):
            powers[k] = counts[k] ** beta
    store(powers, size, 0.0)


@borrowing
def _fade_all(size: int, alpha: float, batch: Batch) -> None:
    """Set closeness = exp(−α·distance). With a large α it is mostly 1 or 0, which costs less."""
    closeness = batch.closeness
    for k in range(0, size, LANES):
        exponent = load(batch.distances, k) * alpha if alpha else spread(0.0)
        exponent = if_above(load(batch.noise, k) * alpha, _HARMLESS, 0.0, exponent)
        if largest(if_above(exponent, FADED, 0.0, exponent)):
            store(closeness, k, fade(exponent))
        else:
            store(closeness, k, if_above(exponent, FADED, 0.0, 1.0))


@borrowing
def _add_batch(size: int, grid: Grid, batch: Batch, totals: Floats) -> None:
    """Add a batch's terms to totals[α, β]."""
    for b in range(len(grid.betas)):
        _raise(size, grid.betas[b], batch.counts, batch.powers[b])
    stride = batch.powers.shape[1]
    for a in range(len(grid.alphas)):
        _fade_all(size, grid.alphas[a], batch)
        for b in range(len(grid.betas)):
            value = spread(0.0)
            for k in range(0, size, LANES):
                value = value + load(batch.closeness, k) * load(batch.powers, b * stride + k)
            totals[a, b] += total(value)


@compiled
def sum_node_centric(
    layout: Layout, grid: Grid, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Set out[kernel, k] to the value of pairs[k]."""
    kappa, x, y, sums = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    matches = work.vectors[4].view(np.uint32).reshape(-1, 2)
    rows = np.empty((4 + len(grid.betas), _BATCH + LANES))
    batch = Batch(rows[0], rows[1], rows[2], rows[3], rows[4:])
    totals = np.empty((len(grid.alphas), len(grid.betas)))
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        compare(layout.vertices, pair, kappa)
        count = _list_matches(layout, pair, work.tiles[0], matches)
        sums[:count], totals[:] = 0.0, 0.0
        for length in range(len(grid.own)):
            if cancel[0]:
                return
            if length:
                multiply(layout, pair, work.tiles, x if length > 1 else kappa, y)
                weigh(pair.size, kappa, y, x)
            for first in range(0, count, _BATCH):
                last, counts = min(first + _BATCH, count), x if length else kappa
                own = (grid.own[length], grid.exact_below)
                _gather(pair, matches[first:last], own, counts, sums[first:], batch)
                _add_batch(last - first, grid, batch, totals)
            for s in range(len(grid.choices)):
                if grid.choices[s, 0] == length:
                    out[s, k] = totals[grid.choices[s, 1], grid.choices[s, 2]]


@compiled
def divide_node_centric(
    layout: Layout, grid: Grid, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Set out[u, k] to the share of the partner's vertex u in pairs[k], for the one kernel."""
    kappa, x, y, sums = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    matches = work.vectors[4].view(np.uint32).reshape(-1, 2)
    rows = np.empty((5, _BATCH + LANES))
    batch = Batch(rows[0], rows[1], rows[2], rows[3], rows[4:])
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        compare(layout.vertices, pair, kappa)
        count = _list_matches(layout, pair, work.tiles[0], matches)
        sums[:count], out[:, k] = 0.0, 0.0
        for length in range(len(grid.own)):
            if cancel[0]:
                return
            if length:
                multiply(layout, pair, work.tiles, x if length > 1 else kappa, y)
                weigh(pair.size, kappa, y, x)
            for first in range(0, count, _BATCH):
                some = matches[first : min(first + _BATCH, count)]
                own = (grid.own[length], grid.exact_below)
                _gather(pair, some, own, x if length else kappa, sums[first:], batch)
                _raise(len(some), grid.betas[0], batch.counts, batch.powers[0])
                _fade_all(len(some), grid.alphas[0], batch)
                for i in range(len(some)):
                    out[some[i, 0], k] += batch.closeness[i] * batch.powers[0, i]
