"""From a stored lower triangle to a symmetric matrix."""

import numpy as np

from halting.arrays import Floats, Indices
from halting.jit import compiled

# Mirroring reads down columns. This many rows' cache lines stay in the fastest cache.
_TILE = 64


@compiled
def unfold(triangle: Floats, starts: Indices, ranks: Indices) -> Floats:
    """Return the matrix whose entry (i, j) is in row ``ranks[i]``, column ``ranks[j]``.

    Row r of the triangle begins at ``starts[r]``, and reaches at least to column r.
    """
    count = len(ranks)
    matrix = np.empty((count, count))
    for i in range(count):
        for j in range(count):
            matrix[i, j] = triangle[starts[ranks[i]] + min(ranks[i], ranks[j])]
    for left in range(0, count, _TILE):
        for i in range(count):
            for j in range(left, min(left + _TILE, count)):
                if ranks[i] < ranks[j]:
                    matrix[i, j] = matrix[j, i]
    return matrix
