"""Numbering tuples of codes, and indexing items that are stored end to end.

Label codes are positions in an alphabet, and a subset of a collection keeps the whole alphabet.
So nothing here assumes that a code is below the number of vertices, or that codes are consecutive.
"""

import numpy as np

from halting.arrays import Indices, Mask

LARGEST_KEY = np.iinfo(np.int64).max


def pack_tuples(*columns: Indices) -> Indices:
    """Return one key for each row of these columns of codes. Keys compare as the rows do.

    Codes that would overflow a key are replaced by their ranks. Two ranks always fit, as they are
    below the number of rows, and a collection has fewer than 3·10⁹ vertices or arcs.

    >>> keys = pack_tuples(np.array([2**62, 5, 5]), np.array([0, 2**62, 7]))
    >>> np.argsort(keys).tolist()
    [2, 1, 0]
    """
    keys = np.asarray(columns[0], np.int64)
    for column in columns[1:]:
        if _span(keys) * _span(column) > LARGEST_KEY:
            keys, column = (np.unique(one, return_inverse=True)[1] for one in (keys, column))
        keys = keys * _span(column) + column
    return keys


def number_tuples(*columns: Indices) -> tuple[Indices, Indices]:
    """Number the distinct rows in sorted order. Return each row's number, and each number's first.

    >>> number_tuples(np.array([7, 3, 7]), np.array([1, 9, 1]))
    (array([1, 0, 1]), array([1, 0]))
    """
    _, firsts, numbers = np.unique(pack_tuples(*columns), return_index=True, return_inverse=True)
    return numbers, firsts


def run_starts(*columns: Indices) -> Indices:
    """Return the rows that differ from the row before them, the first row included.

    >>> run_starts(np.array([0, 0, 0, 1]), np.array([4, 4, 5, 5])).tolist()
    [0, 2, 3]
    """
    differs = np.zeros(len(columns[0]), bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(differs)


def offsets_of(sizes: Indices | Mask) -> Indices:
    """Return where each range starts, and where the last one ends, if they lie end to end."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def group_offsets(groups: Indices, n_groups: int) -> Indices:
    """Return the offsets of the groups, given each item's group in rising order."""
    return np.searchsorted(groups, np.arange(n_groups + 1))


def members(offsets: Indices, chosen: Indices) -> tuple[Indices, Indices]:
    """Return the items of the chosen ranges, and for each item its range's position in `chosen`.

    >>> members(np.array([0, 2, 3, 6]), np.array([2, 0]))
    (array([3, 4, 5, 0, 1]), array([0, 0, 0, 1, 1]))
    """
    sizes = offsets[chosen + 1] - offsets[chosen]
    positions = np.repeat(np.arange(len(chosen)), sizes)
    shifts = offsets[chosen] - offsets_of(sizes)[:-1]
    return np.arange(len(positions)) + shifts[positions], positions


def _span(codes: Indices) -> int:
    return int(codes.max(initial=0)) + 1
