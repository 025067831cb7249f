"""Values that differ by no more than their errors are equal. Their order would be the errors'."""

import numpy as np

from halting.arrays import Floats, Indices, Mask


def tied(values: Floats, errors: Floats | float, *within: Floats | Mask) -> Floats:
    """Give each group of values that could all be one number their mean. NaN stays NaN.

    A run of close values is cut at its widest gaps until each part is such a group. So a dense run
    keeps its order, and values that differ only by rounding are never parted. Values are tied only
    where all of `within` are equal too. Each column of a matrix is taken alone.

    >>> tied(np.array([4.0, 1.0, 2.0, 2.5, 9.0]), 1.0)
    array([4.        , 1.83333333, 1.83333333, 1.83333333, 9.        ])
    """
    arrays = np.broadcast_arrays(values, errors, *within)
    if values.ndim == 2:
        return np.column_stack([tied(*one) for one in zip(*(a.T for a in arrays), strict=True)])
    result, known = values.copy(), np.flatnonzero(~np.isnan(values))
    if known.size:
        order = known[np.lexsort([array[known] for array in (values, *within)])]
        ascending, margins, *kinds = (array[order] for array in arrays)
        cuts = np.abs(np.diff(np.reshape(kinds, (-1, len(order))))).sum(axis=0) > 0
        starts = _group_starts(ascending, margins, cuts)
        sizes = np.diff(starts, append=len(order))
        least = np.repeat(ascending[starts], sizes)  # so that equal values keep every digit
        result[order] = least + np.repeat(np.add.reduceat(ascending - least, starts) / sizes, sizes)
    return result


def _group_starts(values: Floats, errors: Floats, cuts: np.ndarray) -> Indices:
    """Add to the `cuts` between ascending values, and return where each group then starts."""
    gaps, allowed = np.diff(values), errors[1:] + errors[:-1]
    while True:
        starts = np.flatnonzero(np.r_[True, cuts])
        too_wide = np.maximum.reduceat(values - errors, starts) > np.minimum.reduceat(
            values + errors, starts
        )
        if not too_wide.any():
            return starts
        cuts = cuts | (too_wide[np.cumsum(cuts)] & (gaps > allowed))
        allowed /= 2
