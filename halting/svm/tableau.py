"""The inverse Newton system of a set of samples, kept current as they enter and leave the basis.

Let A = [[K, 1], [1ᵀ, 0]], whose last index is the bias. For a *basic* set S and the others N,

    T_SS = −A_SS⁻¹,   T_SN = A_SS⁻¹ A_SN,   T_NN = A_NN − A_NS A_SS⁻¹ A_SN.

Each index has an *input* and an *output*. A basic one has the input −gradient and the output β;
any other has the input β and the output gradient. Changing the inputs by x changes the outputs by
−Tx, so column j is the Newton direction for moving sample j, and T_jj is the curvature along it.

Moving one index into or out of S is a *sweep* (Goodnight, "A tutorial on the SWEEP operator",
1979). It is a rank-one update. Updates wait in a queue and are applied in blocks, at the speed of
a matrix product instead of that of memory.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled, fma
from halting.svm.native import add_outer_products, add_symmetric_product, index_of, ranked

# The share of its squared length that a sample must add to the basis. Less may be rounding.
_INDEPENDENT = 1e-12
# A long queue makes each block efficient, but every column that is read must pass over it.
_SHORTEST_QUEUE, _LONGEST_QUEUE, _ROWS_PER_QUEUED = 16, 128, 24


class Tableau(NamedTuple):
    """T = matrix − queue[0]ᵀqueue[0] + queue[1]ᵀqueue[1], with a row for each of `members`."""

    members: Indices
    basic: Mask
    matrix: Floats  # the upper triangle of its top left corner; the rest is room to grow
    queue: Floats
    queued: Indices  # the number of rows in each half of the queue
    diagonal: Floats  # of T, always current
    floor: Floats  # curvatures below this are rounding noise


@compiled
def new_tableau(members: Indices, basic: Mask, matrix: Floats, floor: Floats) -> Tableau:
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
def flush(tableau: Tableau) -> None:
    """Apply the queued updates, so that the matrix holds T."""
    for side in range(2):
        if tableau.queued[side]:
            waiting = tableau.queue[side, : tableau.queued[side]]
            add_outer_products(tableau.matrix, waiting, 2.0 * side - 1.0)
            tableau.queued[side] = 0


@borrowing
def add_products(tableau: Tableau, rows: Floats, sign: float, out: Floats) -> None:
    """Add sign·rows·T to `out`."""
    flush(tableau)
    add_symmetric_product(out, rows, tableau.matrix, sign)


@compiled
def change_basis(tableau: Tableau, wanted: Mask, lengths: Floats) -> None:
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
