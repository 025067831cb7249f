"""The inverse Newton system of a working set, kept current as samples enter and leave.

For A = [[K, 1], [1ᵀ, 0]] (the last row is the bias) and a *basic* set S, the tableau is

    T_SS = −A_SS⁻¹,   T_SN = A_SS⁻¹ A_SN,   T_NN = A_NN − A_NS A_SS⁻¹ A_SN.

Column j is then the Newton direction for moving sample j: minus the change of each basic
multiplier and of each other sample's gradient. T_jj is the curvature along it. Moving one index
into or out of S (a *sweep*) is a rank-one update; these wait in a queue and are applied in
blocks, at the speed of a matrix product instead of that of memory.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.svm.native import add_outer_products, compiled, index_of, ranked, vectorised

_INDEPENDENT = 1e-12  # the share of its squared length that a sample must add to be basic


class Tableau(NamedTuple):
    """T = matrix − queue[0]ᵀqueue[0] + queue[1]ᵀqueue[1], on `members` and then the bias."""

    members: Indices
    basic: Mask
    matrix: Floats  # upper triangle only
    queue: Floats
    queued: Indices
    diagonal: Floats  # of T, always current
    floor: Floats  # curvatures below this are rounding noise


@compiled
def empty_tableau() -> Tableau:
    """Return a tableau with no members, which stands for none."""
    indices, floats = np.zeros(0, np.int64), np.zeros(0)
    matrix, queue = np.empty((0, 0)), np.empty((0, 0, 0))
    return Tableau(indices, np.zeros(0, np.bool_), matrix, queue, indices, floats, floats)


@compiled
def build_tableau(
    gram: Floats, members: Indices, wanted: Mask, shift: float, ridge: float, workspace: Floats
) -> Tableau:
    """Return the tableau, stored in `workspace`, in which the `wanted` samples are basic.

    They enter in the order of a pivoted Cholesky factorisation, and those that depend on earlier
    ones stay out. Adding `shift` to K changes nothing while Σβ = 0, and makes K_SS invertible
    whenever A_SS is. The relative `ridge` damps steps along directions that rounding has
    blurred; gradients come from K itself, so it does not move the solution.
    """
    size = len(members)
    matrix = workspace[: (size + 1) ** 2].reshape(size + 1, size + 1)
    diagonal, floor, column = np.zeros(size + 1), np.zeros(size + 1), np.zeros(size + 1)
    weight = np.zeros(size + 1)
    for a in range(size):
        source, row, columns = gram[members[a]], matrix[a, a:], members[a:]
        for b in range(len(columns)):
            row[b] = source[np.uint64(columns[b])] + shift
        weight[a] = wanted[members[a]] / row[0]
        floor[a] = ridge * row[0]
        diagonal[a] = row[0] = row[0] + floor[a]
        row[-1] = 1.0
    matrix[size, size] = 0.0
    queue = np.empty((2, min(max(size // 24, 16), 128), size + 1))
    basic, queued = np.zeros(size + 1, np.bool_), np.zeros(2, np.int64)
    tableau = Tableau(members, basic, matrix, queue, queued, diagonal, floor)
    while not basic[size]:
        best = ranked(_INDEPENDENT, size)
        for a in range(size):
            best = max(best, ranked(diagonal[a] * weight[a], a))
        read_column(tableau, index_of(best), column)
        sweep(tableau, index_of(best), column)
    return tableau


@vectorised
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
        for q in range(0, count - 3, 4):
            w0, w1 = sign * rows[q, k], sign * rows[q + 1, k]
            w2, w3 = sign * rows[q + 2, k], sign * rows[q + 3, k]
            r0, r1, r2, r3 = rows[q], rows[q + 1], rows[q + 2], rows[q + 3]
            for a in range(len(out)):
                out[a] += w0 * r0[a] + w1 * r1[a] + w2 * r2[a] + w3 * r3[a]
        for q in range(count - count % 4, count):
            w0, r0 = sign * rows[q, k], rows[q]
            for a in range(len(out)):
                out[a] += w0 * r0[a]


@vectorised
def multiply(tableau: Tableau, vector: Floats) -> Floats:
    """Return T·vector."""
    out = np.zeros(len(vector))
    for a in range(len(vector)):
        row, rest, tail = tableau.matrix[a, a + 1 :], vector[a + 1 :], out[a + 1 :]
        weight = vector[a]
        total = tableau.matrix[a, a] * weight
        for b in range(len(row)):
            total += row[b] * rest[b]
            tail[b] += row[b] * weight
        out[a] += total
    for side in range(2):
        for q in range(tableau.queued[side]):
            row, total = tableau.queue[side, q], 0.0
            for a in range(len(row)):
                total += row[a] * vector[a]
            total *= 2.0 * side - 1.0
            for a in range(len(row)):
                out[a] += total * row[a]
    return out


@vectorised
def sweep(tableau: Tableau, k: int, column: Floats) -> None:
    """Move index k into or out of the basic set, given its current column."""
    matrix, queue, queued, diagonal = (
        tableau.matrix,
        tableau.queue,
        tableau.queued,
        tableau.diagonal,
    )
    pivot = column[k]
    # Row and column k are cleared and written anew by the update, which avoids cancellation.
    for a in range(k):
        matrix[a, k] = 0.0
    row = matrix[k, k:]
    for a in range(len(row)):
        row[a] = 0.0
    for side in range(2):
        for q in range(queued[side]):
            queue[side, q, k] = 0.0
    side = 0 if pivot > 0 else 1
    sign, scale, row = 2.0 * side - 1.0, 1 / np.sqrt(abs(pivot)), queue[side, queued[side]]
    for a in range(len(row)):
        row[a] = scale * column[a]
        diagonal[a] += sign * row[a] * row[a]
    row[k] = scale if tableau.basic[k] else -scale
    diagonal[k] = -1 / pivot
    tableau.basic[k] = not tableau.basic[k]
    queued[side] += 1
    if queued[side] == queue.shape[1]:
        add_outer_products(matrix, queue[side], sign)
        queued[side] = 0


@vectorised
def carry(tableau: Tableau, k: int, column: Floats, direction: Floats) -> None:
    """Express a direction in the basic set that sweeping k is about to make."""
    ratio = direction[k] / column[k]
    for a in range(len(direction)):
        direction[a] -= ratio * column[a]
    direction[k] = -ratio if tableau.basic[k] else ratio
