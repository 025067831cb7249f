"""The loops that compute κ and multiply by E for one pair of graphs, and the arrays they read.

A vector on the product has a row for each vertex of the *partner*, and in it an entry for each
slot of the *graph*. Entries of empty slots are 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, inlined
from halting.kernels.walks.lanes import (
    LANES,
    Lanes,
    fade,
    fused,
    if_above,
    if_equal,
    larger,
    largest,
    load,
    load_columns,
    spread,
    store,
    total,
)

# Compiled code need not test such an index for being negative. It counts within one graph.
Local = NDArray[np.uint32]


# A loop that has not ended after this many products gives up. That is enough for a geometric
# series with λμ× = 0.99997.
MAX_PRODUCTS = 1_000_000
# What a loop that gave up returns. Kernel values are never negative, and NaN means overflow.
UNFINISHED = -1.0
OWN_VECTORS = 3
BOUND_VECTORS = 4
# Keeps every entry positive, as a bound on μ× requires, while the largest stays near 1.
_LEAST_ENTRY = 1e-150


class Traits(NamedTuple):
    """What κ reads of some items, which are vertices or arcs, with a column for each item."""

    labels: Floats  # (n_labellings, n_items): codes, as floats so that lanes can compare them
    mismatches: Floats  # (n_labellings,)
    attributes: Floats  # (n_attributes, n_items)
    factors: Floats  # (n_attributes,)
    weights: Floats  # (n_items,)


class Layout(NamedTuple):
    """Each graph has a *slot* for every vertex, and empty ones up to a multiple of eight.

    A *port* is a vertex's arcs that share their label and attributes, and a *tile* is eight
    ports of one graph. Arcs are sorted by port, and ports by vertex. Empty slots weigh 0, and
    empty ports have no arcs.
    """

    sizes: Indices  # per graph
    slot_offsets: Indices  # per graph
    vertices: Traits  # per slot
    openings: Traits  # per slot
    vertex_arcs: NDArray[np.uint64]  # per slot: its first arc
    arcs: Traits
    targets: Local  # per arc
    arc_lanes: Local  # per arc: its port's place in its tile
    tile_offsets: Indices  # per graph
    tile_arcs: NDArray[np.uint64]  # per tile: its first arc
    ports: Traits
    port_vertices: Local
    symmetric: bool
    on_arcs: bool  # whether `openings` differ from `vertices`, and walks are one step longer


class Pair(NamedTuple):
    first_slot: int  # of the graph
    width: int  # its slots
    first_row: int  # the partner's first slot
    height: int  # its vertices
    size: int  # of a vector
    first_tile: int  # of the partner
    end_tile: int


class Work(NamedTuple):
    """One thread's memory. Each loop says how many of the vectors it needs."""

    vectors: Floats  # (n_vectors, the largest size); the first is κ
    tiles: Floats  # (2, 8·the largest width)


def allocate(n_vectors: int, size: int, width: int) -> Work:
    """Return memory that starts on cache lines, as lanes that straddle two load slowly."""

    def aligned(rows: int, columns: int) -> Floats:
        flat = np.empty(rows * columns + LANES)
        skip = -flat.ctypes.data // flat.itemsize % LANES
        return flat[skip : skip + rows * columns].reshape(rows, columns)

    return Work(aligned(n_vectors, max(size, LANES)), aligned(2, LANES * max(width, LANES)))


@borrowing
def line_up(layout: Layout, graph: int, partner: int) -> Pair:
    slots, tiles, height = layout.slot_offsets, layout.tile_offsets, layout.sizes[partner]
    width = slots[graph + 1] - slots[graph]
    return Pair(
        slots[graph],
        width,
        slots[partner],
        height,
        width * height,
        tiles[partner],
        tiles[partner + 1],
    )


@inlined
def match_labels(traits: Traits, item: int | np.uint64, others: int) -> Lanes:
    """Return the labels' share of κ between an item and the eight from `others` on."""
    labels, value = traits.labels, spread(1.0)
    for k in range(len(labels)):
        theirs = load(labels, k * labels.shape[1] + others)
        value = if_equal(theirs, labels[k, item], value, value * traits.mismatches[k])
    return value


@inlined
def _add_square(theirs: Lanes, own: float, factor: float, distance: Lanes) -> Lanes:
    # Scaling after subtracting keeps the digits of attributes that lie far from 0.
    gap = (theirs - own) * factor
    return fused(gap, gap, distance)


@inlined
def _match_attributes(traits: Traits, item: int, others: Traits, first: int) -> Lanes:
    """Return the attributes' share of κ between an item and eight others."""
    theirs, distance = others.attributes, spread(0.0)
    for k in range(len(theirs)):
        lanes = load(theirs, k * theirs.shape[1] + first)
        distance = _add_square(lanes, traits.attributes[k, item], traits.factors[k], distance)
    return fade(distance)


@inlined
def _match_four(traits: Traits, item: int, others: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Do the same for four items from `item` on. Their sums need not wait for each other."""
    table = traits.attributes
    a = b = c = d = spread(0.0)
    for k in range(len(table)):
        lanes, factor = load(table, k * table.shape[1] + others), traits.factors[k]
        a = _add_square(lanes, table[k, np.uint64(item)], factor, a)
        b = _add_square(lanes, table[k, np.uint64(item + 1)], factor, b)
        c = _add_square(lanes, table[k, np.uint64(item + 2)], factor, c)
        d = _add_square(lanes, table[k, np.uint64(item + 3)], factor, d)
    return fade(a), fade(b), fade(c), fade(d)


@borrowing
def _weigh_by_attributes(traits: Traits, pair: Pair, kappa: Floats) -> None:
    """Multiply κ by the attributes' share, four rows at a time, unless it is 0 in all four."""
    for row in range(0, pair.height, 4):
        count = min(4, pair.height - row)  # Any further rows are empty slots, and safe to read.
        for column in range(0, pair.width, LANES):
            corner, peak = row * pair.width + column, spread(0.0)
            for k in range(count):
                peak = larger(peak, load(kappa, corner + k * pair.width))
            if largest(peak):
                shares = _match_four(traits, pair.first_row + row, pair.first_slot + column)
                for k in range(count):
                    position = corner + k * pair.width
                    store(kappa, position, load(kappa, position) * shares[k])


@borrowing
def compare(traits: Traits, pair: Pair, kappa: Floats) -> None:
    """Fill a vector with κ."""
    for row in range(pair.height):
        item = np.uint64(pair.first_row + row)
        for column in range(0, pair.width, LANES):
            others = pair.first_slot + column
            weights = load(traits.weights, others) * traits.weights[item]
            store(kappa, row * pair.width + column, match_labels(traits, item, others) * weights)
    if len(traits.factors):
        _weigh_by_attributes(traits, pair, kappa)


@inlined
def _sum_ports(layout: Layout, width: int, tile: int, x: Floats, rows: Floats) -> None:
    """Give each port of a tile a row: the weighted sum of the rows of x that its arcs lead to."""
    for position in range(0, LANES * width, LANES):
        store(rows, position, 0.0)
    for arc in range(layout.tile_arcs[tile], layout.tile_arcs[tile + 1]):
        own, target = layout.arc_lanes[arc] * width, layout.targets[arc] * width
        weight = layout.arcs.weights[arc]
        for column in range(0, width, LANES):
            value = fused(weight, load(x, target + column), load(rows, own + column))
            store(rows, own + column, value)


@inlined
def _turn(width: int, rows: Floats, columns: Floats) -> None:
    """Transpose eight rows, so that each slot of the graph has the eight ports in its lanes."""
    for first in range(0, width, LANES):
        square = load_columns(rows, first, width)
        for lane in range(LANES):
            store(columns, (first + lane) * LANES, square[lane])


@inlined
def _follow_arcs(layout: Layout, pair: Pair, tile: int, columns: Floats, sums: Floats) -> None:
    """For each slot, sum the columns that its arcs lead to, each times κ(arc, port)."""
    arcs, ports = layout.arcs, layout.ports
    labels, mismatch = load(ports.labels, tile * LANES), arcs.mismatches[0]
    for slot in range(pair.width):
        value, vertex = spread(0.0), np.uint64(pair.first_slot + slot)
        for arc in range(layout.vertex_arcs[vertex], layout.vertex_arcs[vertex + np.uint64(1)]):
            kappa = if_equal(labels, arcs.labels[0, arc], 1.0, mismatch) * arcs.weights[arc]
            if len(arcs.factors):
                kappa = kappa * _match_attributes(arcs, arc, ports, tile * LANES)
            value = fused(kappa, load(columns, layout.targets[arc] * LANES), value)
        store(sums, slot * LANES, value)


@inlined
def _add_to_vertices(layout: Layout, width: int, tile: int, sums: Floats, y: Floats) -> None:
    """Transpose the sums back, and add each port's row to that of its vertex."""
    for first in range(0, width, LANES):
        square = load_columns(sums, first * LANES, LANES)
        for lane in range(LANES):
            position = layout.port_vertices[np.uint64(tile * LANES + lane)] * width + first
            store(y, position, load(y, position) + square[lane])


@borrowing
def multiply(layout: Layout, pair: Pair, tiles: Floats, x: Floats, y: Floats) -> None:
    """Set y = Ex.

    Following an arc moves whole rows if it is the partner's, and whole columns if it is the
    graph's. A transposition between the two makes both a matter of adding lanes.
    """
    rows, columns = tiles[0], tiles[1]
    for position in range(0, pair.size, LANES):
        store(y, position, 0.0)
    for tile in range(pair.first_tile, pair.end_tile):
        _sum_ports(layout, pair.width, tile, x, rows)
        _turn(pair.width, rows, columns)
        _follow_arcs(layout, pair, tile, columns, rows)
        _add_to_vertices(layout, pair.width, tile, rows, y)


@borrowing
def weigh(size: int, kappa: Floats, y: Floats, x: Floats) -> None:
    """Set x = κ·y, entry by entry."""
    for position in range(0, size, LANES):
        store(x, position, load(kappa, position) * load(y, position))


@borrowing
def spread_out(pair: Pair, values: Floats, kappa: Floats, x: Floats) -> None:
    """Set x(u, v) = f(u)·f(v) where κ > 0, and else 0, given the value of f in each slot."""
    for row in range(pair.height):
        own = values[pair.first_row + row]
        for column in range(0, pair.width, LANES):
            position, both = row * pair.width + column, load(values, pair.first_slot + column) * own
            store(x, position, if_above(load(kappa, position), 0.0, both, 0.0))


@borrowing
def dot(size: int, x: Floats, y: Floats) -> float:
    value = spread(0.0)
    for position in range(0, size, LANES):
        value = fused(load(x, position), load(y, position), value)
    return total(value)


@borrowing
def own_walks(
    layout: Layout, own: Floats, pairs: Indices, work: Work, _out: Floats, cancel: Mask
) -> None:
    """Set own[l, slot of u] = x_l(u, u), for pairs of a graph with itself."""
    kappa, x, y = work.vectors[0], work.vectors[1], work.vectors[2]
    for graph in pairs[:, 0]:
        pair = line_up(layout, graph, graph)
        compare(layout.vertices, pair, kappa)
        for length in range(len(own)):
            if cancel[0]:
                return
            counts = x if length else kappa
            for row in range(pair.height):
                own[length, pair.first_row + row] = counts[row * pair.width + row]
            if length + 1 < len(own):
                multiply(layout, pair, work.tiles, counts, y)
                weigh(pair.size, kappa, y, x)


@borrowing
def _largest_ratio(size: int, kappa: Floats, z: Floats, image: Floats) -> tuple[float, float]:
    """Return the largest image/z where κ > 0, and the largest z."""
    bound = peak = 0.0
    for k in range(size):
        if kappa[k] > 0.0:
            bound, peak = max(bound, image[k] / z[k]), max(peak, z[k])
    return bound, peak


@borrowing
def upper_bound(layout: Layout, pair: Pair, work: Work, steps: int) -> float:
    """Take steps of power iteration on z, and return the last bound on μ×.

    The largest (Eκz)/z bounds μ× for any positive z (Collatz and Wielandt).
    """
    kappa, x, image, z = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    bound = np.inf
    for _ in range(steps):
        weigh(pair.size, kappa, z, x)
        multiply(layout, pair, work.tiles, x, image)
        bound, peak = _largest_ratio(pair.size, kappa, z, image)
        if not 0.0 < bound < np.inf:
            break
        # Adding z keeps the iteration from swinging on bipartite graphs and on cycles.
        for i in range(pair.size):
            entry = (z[i] + image[i] / bound) / peak
            z[i] = max(entry, _LEAST_ENTRY) if kappa[i] > 0.0 else 1.0
    return bound


@borrowing
def bound_eigenvalue(
    layout: Layout, steps: int, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Set out[0, k] to a bound on μ× of pairs[k], from a few steps of power iteration."""
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        compare(layout.vertices, pair, work.vectors[0])
        work.vectors[3, : pair.size] = 1.0
        out[0, k] = upper_bound(layout, pair, work, steps)
        if cancel[0]:
            return
