"""Identical samples of opposite classes.

Such a pair ends near (C, −C), where a double cannot resolve the small sum that matters. Measured
from there the pair is near zero, and does not grow with C.
"""

import numpy as np

from halting.arrays import Floats, Indices
from halting.jit import compiled


@compiled
def first_twins(gram: Floats, diagonal: Floats) -> Indices:
    """Return for each sample the first one with the same row, which may be itself."""
    n = len(diagonal)
    twins = np.empty(n, np.int64)
    for i in range(n):
        row, own, first = gram[i], diagonal[i], i
        for j in range(i):  # at distance 0, to rounding
            first = min(first, j if (row[j] == own) & (diagonal[j] == own) else i)
        other, differences = gram[first], 0
        for j in range(n if first < i else 0):
            differences += row[j] != other[j]
        twins[i] = i if differences else first
    return twins


@compiled
def paired_offsets(twins: Indices, bounds: Floats, paired: Floats) -> None:
    """Write offsets that cancel among twins, given each sample's far bound at cost 1."""
    n = len(twins)
    up, down = np.zeros(n), np.zeros(n)
    for i in range(n):
        up[twins[i]] += max(bounds[i], 0.0)
        down[twins[i]] += max(-bounds[i], 0.0)
    for i in range(n):
        up[i] = down[i] = min(up[i], down[i])
    for i in range(n):
        rise = min(max(bounds[i], 0.0), up[twins[i]])
        fall = min(max(-bounds[i], 0.0), down[twins[i]])
        up[twins[i]] -= rise
        down[twins[i]] -= fall
        paired[i] = rise - fall
