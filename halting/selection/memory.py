"""The memory that cross-validation takes, for ``run`` and ``train`` alike."""

import numpy as np

from halting.arrays import Indices

_DOUBLE = 8
# In Gram matrices of two classes. Ours holds their training block, the same in single precision,
# an origin and a tableau. LIBSVM holds the block, and again with an index beside every entry.
_WORKSPACE = 2.5


def gram_bytes(n_graphs: int) -> int:
    """Return the size of one Gram matrix."""
    return _DOUBLE * n_graphs**2


def fit_bytes(classes: Indices, n_fits: int) -> float:
    """Return what one thread needs beside the Gram matrix, for `n_fits` of each pair of classes."""
    sizes = np.sort(np.bincount(classes)).tolist()
    # A coefficient for each sample and rival class, and three numbers for each pair.
    results = n_fits * len(sizes) * (len(classes) + 1.5 * len(sizes))
    return _WORKSPACE * gram_bytes(sum(sizes[-2:])) + _DOUBLE * results
