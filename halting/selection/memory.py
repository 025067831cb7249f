"""The memory that cross-validation takes, for ``run`` and ``train`` alike."""

from halting.arrays import Indices

_DOUBLE = 8


def gram_bytes(n_graphs: int) -> int:
    """Return the size of one Gram matrix."""
    return _DOUBLE * n_graphs**2


def fit_bytes(classes: Indices, solver: str) -> int:
    """Return what one thread needs to fit the classes 0, 1, …, beside the Gram matrix."""
    workspace = 1
    # With more than two classes, each pair has a copy of its block. Together they fill two.
    blocks = 0 if classes.max() == 1 else 2
    # LIBSVM keeps an index beside every entry.
    return gram_bytes(len(classes)) * (workspace + blocks) * (2 if solver == "libsvm" else 1)
