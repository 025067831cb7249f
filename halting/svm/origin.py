"""The tableau of all samples that a fit works from, and never changes.

At the least that is A itself, in which nothing is basic. A fit then has to keep every free sample
in its own tableau. But the folds of a cross-validation agree on most of them, so it pays to sweep
those once, into a *shared* origin. A fit then keeps only the samples on which it disagrees.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled, fma
from halting.svm.tableau import change_basis, flush, new_tableau

_TILE = 64  # two tiles of doubles fit in the fastest cache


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
def gather(origin: Origin, i: int, columns: Indices, out: Floats) -> None:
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
    tableau = new_tableau(members, origin.basic.copy(), matrix, np.zeros(n + 1))
    change_basis(tableau, wanted, origin.lengths)
    flush(tableau)
    _fill_lower_triangle(matrix)
    return Origin(matrix, 0.0, matrix[n], tableau.basic, origin.lengths, True)


@compiled
def _fill_lower_triangle(matrix: Floats) -> None:
    for top in range(0, len(matrix), _TILE):
        for left in range(0, top + 1, _TILE):
            for i in range(top, min(top + _TILE, len(matrix))):
                for j in range(left, min(left + _TILE, i)):
                    matrix[i, j] = matrix[j, i]
