"""The loops that multiply by A×, for one graph with a batch of partners, and the arrays they read.

A vector has a row for each vertex v of the graph, with an entry for each vertex of the batch that
has v's label. No product edge is ever stored. Every sum runs in an order that the pair alone
fixes, so a result does not depend on the batch, and whole numbers below 2⁵³ stay exact.

Graphs are stored end to end. An array named ``x_offsets`` cuts the items x into ranges: range i is
``x_offsets[i]:x_offsets[i + 1]``.

An arc's *kind* is the rank of its (source label, target label, edge label) in the collection. Two
arcs form an arc of the product exactly when they have the same kind. A *port* is the set of arcs of
one kind that leave one vertex.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Indices
from halting.jit import borrowing, compiled

# A batch's arc is ``source << ARC_SHIFT | target``, so that one load fetches both ends. Each end is
# below the batch's number of columns, and a collection has fewer than 2³² vertices.
ARC_SHIFT = 32
# Two sums by column, then a gathered row for each of the four ports that can share a pass.
_SCRATCH_ROWS = 6
# Each step costs one product of a graph with itself, and a tighter bound ends all its sums sooner.
_POWER_STEPS = 6


class Quotients(NamedTuple):
    """Graphs in which equivalent vertices are merged; see `quotients`.

    The path O–C–O becomes the vertices C and O with weights 1 and 2. C has one port, with two arcs
    to O, and O has one port, with one arc to C.
    """

    vertex_offsets: Indices  # per graph, whose vertices are sorted by label
    labels: Indices  # per vertex
    weights: Floats  # per vertex: how many vertices it stands for
    port_offsets: Indices  # per graph, whose ports are sorted by kind
    port_kinds: Indices  # per port
    port_vertices: Indices  # per port, counted from its graph's first vertex
    arc_offsets: Indices  # per port
    targets: Indices  # per arc, counted from its graph's first vertex


class Runs(NamedTuple):
    """An index of items that are sorted by batch, then by a key. A run's items share both."""

    run_offsets: Indices  # per batch
    keys: Indices  # per run
    item_offsets: Indices  # per run


class Batches(NamedTuple):
    """Groups of quotients, called partners. The vertices of all of a batch's are its columns.

    Columns are sorted by label and arcs by kind. So whatever matches one vertex or one port of
    another graph lies side by side, and one long loop serves every partner.
    """

    partner_offsets: Indices  # per batch
    graphs: Indices  # per partner: its position among the quotients
    column_offsets: Indices  # per batch
    labels: Runs  # where the columns of each label are
    weights: Floats  # per column
    partners: NDArray[np.uint32]  # per column, counted from its batch's first partner
    visits: NDArray[np.uint32]  # each batch's columns, in an order that takes its partners in turn
    kinds: Runs  # where the arcs of each kind are
    arcs: NDArray[np.uint64]  # both ends count from the batch's first column of their label


class Product(NamedTuple):
    """One graph lined up with one batch."""

    row_offsets: Indices
    first_columns: Indices  # per row
    row_weights: Floats
    port_rows: Indices
    neighbour_offsets: Indices  # per port
    neighbours: Indices
    matches: Indices  # per port: the start and end of the batch's arcs of its kind, and that kind
    arcs: NDArray[np.uint64]
    partners: NDArray[np.uint32]  # per column
    visits: NDArray[np.uint32]
    column_weights: Floats
    scratch: Floats


@borrowing
def _find(runs: Runs, batch: int, key: int) -> tuple[int, int]:
    """Return the start and end of a batch's items with a key. They are equal if it has none."""
    run, size = runs.run_offsets[batch], runs.run_offsets[batch + 1] - runs.run_offsets[batch]
    # A bisection with a fixed number of steps leaves the processor no branch to guess.
    while size > 1:
        half = size // 2
        run += half * (runs.keys[run + half] <= key)
        size -= half
    found = size > 0 and runs.keys[run] == key
    return runs.item_offsets[run], runs.item_offsets[run + found]


@compiled
def line_up(graphs: Quotients, graph: int, batches: Batches, batch: int) -> Product:
    """Find the columns that match each of the graph's vertices, and the arcs for each port."""
    first, last = graphs.vertex_offsets[graph], graphs.vertex_offsets[graph + 1]
    left, right = batches.column_offsets[batch], batches.column_offsets[batch + 1]
    row_offsets = np.zeros(last - first + 1, np.int64)
    first_columns = np.empty(last - first, np.int64)
    for row in range(last - first):
        start, end = _find(batches.labels, batch, graphs.labels[first + row])
        first_columns[row] = start - left
        row_offsets[row + 1] = row_offsets[row] + end - start

    first_port, last_port = graphs.port_offsets[graph], graphs.port_offsets[graph + 1]
    matches = np.empty((last_port - first_port, 3), np.int64)
    for port in range(len(matches)):
        kind = graphs.port_kinds[first_port + port]
        matches[port, 0], matches[port, 1] = _find(batches.kinds, batch, kind)
        matches[port, 2] = kind
    return Product(
        row_offsets=row_offsets,
        first_columns=first_columns,
        row_weights=graphs.weights[first:last],
        port_rows=graphs.port_vertices[first_port:last_port],
        neighbour_offsets=graphs.arc_offsets[first_port : last_port + 1],
        neighbours=graphs.targets,
        matches=matches,
        arcs=batches.arcs,
        partners=batches.partners[left:right],
        visits=batches.visits[left:right],
        column_weights=batches.weights[left:right],
        scratch=np.zeros((_SCRATCH_ROWS, right - left)),
    )


@borrowing
def _add_rows(a: Floats, b: Floats, out: Floats) -> None:
    for k in range(len(b)):
        out[k] = a[k] + b[k]


@borrowing
def _add_row(row: Floats, out: Floats) -> None:
    for k in range(len(row)):
        out[k] += row[k]


@borrowing
def _follow_arcs(arcs: NDArray[np.uint64], rows: tuple, outs: tuple) -> None:
    """For each row, add its entry at every arc's target to the entry at that arc's source."""
    for k in range(len(arcs)):
        source, target = arcs[k] >> np.uint64(ARC_SHIFT), np.uint32(arcs[k])
        for i in range(len(rows)):
            outs[i][source] += rows[i][target]


@borrowing
def _add_products(weight: float, a: Floats, b: Floats, out: Floats) -> None:
    for k in range(len(a)):
        out[k] += weight * a[k] * b[k]


@borrowing
def _add_both_products(weight: float, x: Floats, y: Floats, xy: Floats, yy: Floats) -> None:
    for k in range(len(x)):
        old, new = x[k], y[k]
        xy[k] += weight * new * old
        yy[k] += weight * new * new


@borrowing
def _total_by_partner(product: Product, by_column: Floats, out: Floats) -> None:
    """Sum the columns of each partner into `out`, and clear them for their next use."""
    out[:] = 0.0
    # Taking the partners in turn keeps each addition from waiting for the one before.
    for column in product.visits:
        out[product.partners[column]] += product.column_weights[column] * by_column[column]
        by_column[column] = 0.0


@borrowing
def advance(product: Product, x: Floats, y: Floats) -> None:
    """Set y = A×x.

    A port's neighbours are added first, as whole rows, so the batch's arcs are followed once per
    port rather than once per arc of the graph. Up to four ports of a kind share one pass over them.
    """
    rows, neighbours, matches = product.row_offsets, product.neighbours, product.matches

    def gathered(port: int, slot: int) -> Floats:
        first, last = product.neighbour_offsets[port], product.neighbour_offsets[port + 1]
        row = x[rows[neighbours[first]] : rows[neighbours[first] + 1]]
        for arc in range(first + 1, last):
            other = x[rows[neighbours[arc]] : rows[neighbours[arc] + 1]]
            if arc == first + 1:
                _add_rows(row, other, product.scratch[slot])
            else:
                _add_row(other, product.scratch[slot])
        return row if last == first + 1 else product.scratch[slot]

    def out(port: int) -> Floats:
        return y[rows[product.port_rows[port]] :]

    y[:] = 0.0
    p = 0
    while p < len(matches):
        arcs = product.arcs[matches[p, 0] : matches[p, 1]]
        if len(arcs) == 0:
            p += 1
        elif p + 3 < len(matches) and matches[p + 3, 2] == matches[p, 2]:
            four = (gathered(p, 2), gathered(p + 1, 3), gathered(p + 2, 4), gathered(p + 3, 5))
            _follow_arcs(arcs, four, (out(p), out(p + 1), out(p + 2), out(p + 3)))
            p += 4
        elif p + 1 < len(matches) and matches[p + 1, 2] == matches[p, 2]:
            _follow_arcs(arcs, (gathered(p, 2), gathered(p + 1, 3)), (out(p), out(p + 1)))
            p += 2
        else:
            _follow_arcs(arcs, (gathered(p, 2),), (out(p),))
            p += 1


@borrowing
def multiply(product: Product, x: Floats, y: Floats, odd: Floats, even: Floats) -> None:
    """Set y = A×x, and for each partner odd = x·y and even = y·y."""
    advance(product, x, y)
    rows, xy, yy = product.row_offsets, product.scratch[0], product.scratch[1]
    for v in range(len(rows) - 1):
        start, end, column = rows[v], rows[v + 1], product.first_columns[v]
        weight = product.row_weights[v]
        _add_both_products(weight, x[start:end], y[start:end], xy[column:], yy[column:])
    _total_by_partner(product, xy, odd)
    _total_by_partner(product, yy, even)


@borrowing
def inner(product: Product, a: Floats, b: Floats, out: Floats) -> None:
    """Set out = a·b for each partner."""
    rows, by_column = product.row_offsets, product.scratch[0]
    for v in range(len(rows) - 1):
        start, end, column = rows[v], rows[v + 1], product.first_columns[v]
        _add_products(product.row_weights[v], a[start:end], b[start:end], by_column[column:])
    _total_by_partner(product, by_column, out)


@borrowing
def blend(product: Product, alpha: Floats, a: Floats, beta: Floats, b: Floats) -> None:
    """Set a = α·a + β·b, where each partner has its own α and β."""
    rows = product.row_offsets
    for v in range(len(rows) - 1):
        partners = product.partners[product.first_columns[v] :]
        own, other = a[rows[v] : rows[v + 1]], b[rows[v] : rows[v + 1]]
        if len(alpha) == 1:  # A large graph is alone in its batch, and this loop is vectorised.
            first, second = alpha[0], beta[0]
            for k in range(len(own)):
                own[k] = first * own[k] + second * other[k]
        else:
            for k in range(len(own)):
                own[k] = alpha[partners[k]] * own[k] + beta[partners[k]] * other[k]


@compiled
def upper_bound(graphs: Quotients, graph: int, singles: Batches, batch: int) -> float:
    """Return max (A×x)/x, which bounds μ× for any positive x (Collatz and Wielandt)."""
    product = line_up(graphs, graph, singles, batch)
    x, y = np.ones(product.row_offsets[-1]), np.empty(product.row_offsets[-1])
    unused = np.empty(1)
    bound = 0.0
    for _ in range(_POWER_STEPS):
        multiply(product, x, y, unused, unused)
        bound = 0.0
        for k in range(len(x)):
            bound = max(bound, y[k] / x[k])
            # Powers of I + A× stay positive, do not swing on bipartite graphs, and only lower
            # the bound.
            x[k] += y[k]
    return bound
