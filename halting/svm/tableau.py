"""The inverse Newton system of a set of samples, kept current as they enter and leave the basis.

Let A = [[K, 1], [1ᵀ, 0]], whose last index is the bias. For a *basic* set S and the others N,

    T_SS = −A_SS⁻¹,   T_SN = A_SS⁻¹ A_SN,   T_NN = A_NN − A_NS A_SS⁻¹ A_SN.

Each index has an *input* and an *output*. A basic one has the input −gradient and the output β;
any other has the input β and the output gradient. Changing the inputs by x changes the outputs by
−Tx, so column j is the Newton direction for moving sample j, and T_jj is the curvature along it.

Moving one index into or out of S is a *sweep* (Goodnight, "A tutorial on the SWEEP operator",
1979). It is a rank-one update. Updates wait in a queue and are applied in blocks, at the speed of
a matrix product instead of that of memory.

A fit works from an *origin*: a tableau of all samples, which it never changes. At the least that is
A itself, in which nothing is basic. But the folds of a cross-validation agree on most free samples,
so it pays to sweep those once, into a *shared* origin. The fit's own tableau holds its *working
set*: the bias, every sample on which it disagrees with the origin, and some that may do so next.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled, fma
from halting.svm.native import add_outer_products, add_symmetric_product, index_of, ranked

BIAS = 0  # its row in the tableau of a working set
# The share of its squared length that a sample must add to the basis. Less may be rounding.
_INDEPENDENT = 1e-12
# A long queue makes each block efficient, but every column that is read must pass over it.
_SHORTEST_QUEUE, _LONGEST_QUEUE, _ROWS_PER_QUEUED = 16, 128, 24
_TILE = 64  # two tiles of doubles fit in the fastest cache
# Rows that are kept in reserve, so that the tableau can grow in place.
_ROOM_TO_GROW = 1000


class Tableau(NamedTuple):
    """T = matrix − queue[0]ᵀqueue[0] + queue[1]ᵀqueue[1], with a row for each of `members`."""

    members: Indices
    basic: Mask
    matrix: Floats  # the upper triangle of its top left corner; the rest is room to grow
    queue: Floats
    queued: Indices  # the number of rows in each half of the queue
    diagonal: Floats  # of T, always current
    floor: Floats  # curvatures below this are rounding noise


class Origin(NamedTuple):
    """T_ij = matrix[i, j] + shift for samples i and j. The bias comes last, and is never basic.

    Adding `shift` to K changes nothing while Σβ = 0, and makes K_SS invertible whenever A_SS is.
    """

    matrix: Floats
    shift: float
    border: Floats  # the row of the bias
    basic: Mask
    lengths: Floats  # K_ii + shift: what a curvature is small or large against
    shared: bool


@compiled
def _new_tableau(members: Indices, basic: Mask, matrix: Floats, floor: Floats) -> Tableau:
    """Return the tableau that `matrix` holds, with an empty queue."""
    size = len(members)
    length = min(max(size // _ROWS_PER_QUEUED, _SHORTEST_QUEUE), _LONGEST_QUEUE)
    diagonal = np.empty(size)
    for a in range(size):
        diagonal[a] = matrix[a, a]
    queue, queued = np.empty((2, length, size)), np.zeros(2, np.int64)
    return Tableau(members, basic, matrix, queue, queued, diagonal, floor)


@borrowing
def read_column(tableau: Tableau, k: int, out: Floats) -> None:
    """Write column k of T to `out`."""
    matrix = tableau.matrix
    for a in range(k):
        out[a] = matrix[a, k]
    tail, row = out[k:], matrix[k, k:]
    for a in range(len(tail)):
        tail[a] = row[a]
    for side in range(2):
        sign, rows, count = 2.0 * side - 1.0, tableau.queue[side], tableau.queued[side]
        for q in range(0, count - 3, 4):  # four at a time, to pass over `out` less often
            w0, w1 = sign * rows[q, k], sign * rows[q + 1, k]
            w2, w3 = sign * rows[q + 2, k], sign * rows[q + 3, k]
            for a in range(len(out)):
                half = fma(w1, rows[q + 1, a], fma(w0, rows[q, a], out[a]))
                out[a] = fma(w3, rows[q + 3, a], fma(w2, rows[q + 2, a], half))
        for q in range(count - count % 4, count):
            w0 = sign * rows[q, k]
            for a in range(len(out)):
                out[a] = fma(w0, rows[q, a], out[a])


@borrowing
def sweep(tableau: Tableau, k: int, column: Floats) -> None:
    """Move index k into or out of the basic set, given its current column."""
    _, basic, matrix, queue, queued, diagonal, _ = tableau
    # Row and column k are cleared and written anew by the update, which avoids cancellation.
    for a in range(k):
        matrix[a, k] = 0.0
    tail = matrix[k, k : len(column)]
    for a in range(len(tail)):
        tail[a] = 0.0
    for side in range(2):
        for q in range(queued[side]):
            queue[side, q, k] = 0.0
    pivot = column[k]
    side = 0 if pivot > 0 else 1
    sign, scale, row = 2.0 * side - 1.0, 1 / np.sqrt(abs(pivot)), queue[side, queued[side]]
    for a in range(len(row)):
        row[a] = scale * column[a]
        diagonal[a] = fma(sign * row[a], row[a], diagonal[a])
    row[k] = scale if basic[k] else -scale
    diagonal[k] = -1 / pivot
    basic[k] = not basic[k]
    queued[side] += 1
    if queued[side] == queue.shape[1]:
        add_outer_products(matrix, queue[side], sign)
        queued[side] = 0


@borrowing
def carry(tableau: Tableau, k: int, column: Floats, direction: Floats) -> None:
    """Express a direction in the basic set that sweeping k is about to make."""
    ratio = direction[k] / column[k]
    for a in range(len(direction)):
        direction[a] = fma(-ratio, column[a], direction[a])
    direction[k] = -ratio if tableau.basic[k] else ratio


@borrowing
def _flush(tableau: Tableau) -> None:
    """Apply the queued updates, so that the matrix holds T."""
    for side in range(2):
        if tableau.queued[side]:
            waiting = tableau.queue[side, : tableau.queued[side]]
            add_outer_products(tableau.matrix, waiting, 2.0 * side - 1.0)
            tableau.queued[side] = 0


@borrowing
def add_products(tableau: Tableau, rows: Floats, sign: float, out: Floats) -> None:
    """Add sign·rows·T to `out`."""
    _flush(tableau)
    add_symmetric_product(out, rows, tableau.matrix, sign)


@compiled
def _change_basis(tableau: Tableau, wanted: Mask, lengths: Floats) -> None:
    """Make the `wanted` samples basic, and no others. The bias is left as it is.

    They enter in the order of a pivoted Cholesky factorisation, and those that depend on earlier
    ones stay out. `wanted` and the squared `lengths` are by sample, with the bias last.
    """
    members, basic, diagonal = tableau.members, tableau.basic, tableau.diagonal
    size, bias = len(members), len(lengths) - 1
    column, weights = np.empty(size), np.zeros(size)
    for a, i in enumerate(members):
        if i != bias and basic[a] and not wanted[i]:
            read_column(tableau, a, column)
            sweep(tableau, a, column)
        elif i != bias and wanted[i] and not basic[a]:
            weights[a] = 1 / lengths[i]
    for _ in range(size):
        best = ranked(_INDEPENDENT, size)
        for a in range(size):
            share = diagonal[a] * weights[a]
            best = max(best, ranked(share if share > 0 else 0.0, a))
        k = index_of(best)
        if k == size:
            break
        read_column(tableau, k, column)
        sweep(tableau, k, column)
        weights[k] = 0.0


@compiled
def plain_origin(gram: Floats, diagonal: Floats) -> Origin:
    """Return A, without copying the Gram matrix."""
    n, logs, positive, least = len(diagonal), 0.0, 0, 0.0
    for value in diagonal:
        least = min(least, value)
        if value > 0:
            logs, positive = logs + np.log(value), positive + 1
    # A geometric mean is a typical entry even where a few are far larger than the others.
    shift = (2.0 ** np.rint(logs / positive / np.log(2.0)) if positive else 1.0) - 2 * least
    border, lengths = np.zeros(n + 1), np.zeros(n + 1)
    for i in range(n):
        border[i], lengths[i] = 1.0, diagonal[i] + shift
    return Origin(gram, shift, border, np.zeros(n + 1, np.bool_), lengths, False)


@borrowing
def _gather(origin: Origin, i: int, columns: Indices, out: Floats) -> None:
    """Write the chosen entries of row i to `out`. Only the first column may be the bias."""
    bias = len(origin.border) - 1
    row, shift = (origin.border, 0.0) if i == bias else (origin.matrix[i], origin.shift)
    first = int(len(columns) > 0 and columns[0] == bias)
    if first:
        out[0] = origin.border[i]
    samples, rest = columns[first:], out[first:]
    for a in range(len(samples)):
        rest[a] = row[np.uint64(samples[a])] + shift


@compiled
def responses(origin: Origin, indices: Indices, changes: Floats) -> Floats:
    """Return Tx for two vectors x, whose entries at `indices` are the two rows of `changes`.

    Memory limits the speed, so the second vector is almost free.
    """
    n = len(origin.border) - 1
    out = np.zeros((2, n + 1))
    first, second, first_total, second_total = out[0], out[1], 0.0, 0.0
    for a, i in enumerate(indices):
        u, v = changes[0, a], changes[1, a]
        if u != 0 or v != 0:
            row = origin.border if i == n else origin.matrix[i]
            for j in range(n):
                first[j], second[j] = fma(u, row[j], first[j]), fma(v, row[j], second[j])
            first[n] += u * origin.border[i]
            second[n] += v * origin.border[i]
            if i != n:
                first_total, second_total = first_total + u, second_total + v
    for j in range(n):
        first[j] += origin.shift * first_total
        second[j] += origin.shift * second_total
    return out


@compiled
def shared_origin(origin: Origin, wanted: Mask, space: Floats) -> Origin:
    """Return an origin in which the `wanted` samples are basic, stored in `space`.

    An origin that is shared already is there, and is changed in place.
    """
    n = len(origin.border) - 1
    matrix, members = space[: (n + 1) ** 2].reshape(n + 1, n + 1), np.empty(n + 1, np.int64)
    for i in range(n + 1):
        members[i] = i
        if not origin.shared:
            for j in range(i, n):
                matrix[i, j] = origin.matrix[i, j] + origin.shift
            matrix[i, n] = origin.border[i]
    tableau = _new_tableau(members, origin.basic.copy(), matrix, np.zeros(n + 1))
    _change_basis(tableau, wanted, origin.lengths)
    _flush(tableau)
    _fill_lower_triangle(matrix)
    return Origin(matrix, 0.0, matrix[n], tableau.basic, origin.lengths, True)


@compiled
def _fill_lower_triangle(matrix: Floats) -> None:
    for top in range(0, len(matrix), _TILE):
        for left in range(0, top + 1, _TILE):
            for i in range(top, min(top + _TILE, len(matrix))):
                for j in range(left, min(left + _TILE, i)):
                    matrix[i, j] = matrix[j, i]


@compiled
def listed(chosen: Mask) -> Indices:
    """Return the chosen indices, with the bias, which is the last, first."""
    members, count = np.empty(len(chosen) + 1, np.int64), int(chosen[-1])
    members[BIAS] = len(chosen) - 1
    for i in range(len(chosen) - 1):
        members[count] = i
        count += chosen[i]
    return members[:count]


@compiled
def build(origin: Origin, chosen: Mask, wanted: Mask, ridge: float, space: Floats) -> Tableau:
    """Return the tableau of the chosen samples, stored in `space`, with the `wanted` ones basic.

    The relative `ridge` damps steps along directions that rounding has blurred. Gradients come
    from K itself, so it does not move the solution.
    """
    members = listed(chosen)
    size = len(members)
    room = min(size + _ROOM_TO_GROW, len(chosen)) if origin.shared else size
    matrix = space[: room * room].reshape(room, room)
    basic, floor = np.empty(size, np.bool_), np.empty(size)
    for a, i in enumerate(members):
        _gather(origin, i, members[a:], matrix[a, a:])
        basic[a], floor[a] = origin.basic[i], ridge * origin.lengths[i]
        matrix[a, a] += 0.0 if basic[a] else floor[a]
    tableau, column = _new_tableau(members, basic, matrix, floor), np.empty(size)
    _change_basis(tableau, wanted, origin.lengths)
    read_column(tableau, BIAS, column)
    sweep(tableau, BIAS, column)
    return tableau


@compiled
def _keep(tableau: Tableau, chosen: Mask) -> Tableau:
    """Return the tableau of those members that are chosen, in the same storage."""
    _flush(tableau)
    members, basic, matrix, _, _, _, floor = tableau
    rows, size = np.empty(len(members), np.uint64), 0
    for a, i in enumerate(members):
        rows[size], members[size], basic[size], floor[size] = a, i, basic[a], floor[a]
        size += chosen[i]
    moved = np.empty(size)
    for a in range(size):
        source, columns, target = matrix[rows[a]], rows[a:size], matrix[a, a:]
        for b in range(len(columns)):
            moved[b] = source[columns[b]]
        for b in range(len(columns)):
            target[b] = moved[b]
    return _new_tableau(members[:size], basic[:size], matrix, floor[:size])


@compiled
def exchange(origin: Origin, tableau: Tableau, chosen: Mask, ridge: float) -> Tableau:
    """Return the tableau of the chosen samples, by dropping members and adding others.

    Let m be a newcomer's column in the origin, and s be 1 where a member entered the basis since,
    −1 where it left, and else 0. The new column is m·(s = 0) − T(s·m). This multiplies by an
    explicit inverse, which is accurate enough only for the few changes from a shared origin.
    """
    kept, absent = _keep(tableau, chosen), chosen.copy()
    for i in kept.members:
        absent[i] = False
    newcomers = listed(absent)
    old, new, matrix = len(kept.members), len(newcomers), kept.matrix
    if new == 0:
        return kept
    members, basic = np.empty(old + new, np.int64), np.empty(old + new, np.bool_)
    signs, floor = np.empty(old), np.empty(old + new)
    for a in range(old + new):
        i = members[a] = kept.members[a] if a < old else newcomers[a - old]
        basic[a], floor[a] = (
            kept.basic[a] if a < old else origin.basic[i],
            ridge * origin.lengths[i],
        )
    for a in range(old):
        signs[a] = int(basic[a]) - int(origin.basic[members[a]])
    signed, columns = np.empty((new, old)), np.empty((new, old))
    for v, i in enumerate(newcomers):
        _gather(origin, i, kept.members, columns[v])
        _gather(origin, i, newcomers[v:], matrix[old + v, old + v :])
        for a in range(old):
            signed[v, a] = signs[a] * columns[v, a]
            columns[v, a] -= signs[a] * signed[v, a]
    add_products(kept, signed, -1.0, columns)
    corner = np.dot(signed, columns.T)
    for a in range(old):
        for v in range(new):
            matrix[a, old + v] = columns[v, a]
    for v in range(new):
        for u in range(v, new):
            matrix[old + v, old + u] -= corner[v, u]
    return _new_tableau(members, basic, matrix, floor)
