"""Descriptors: columns of numbers, such as a temperature, that are added to a graph kernel.

The kernel becomes K + w·s·ZZᵀ/d. Z holds the d descriptors with mean 0 and variance 1, and s is the
variance of the graphs in K's feature space. So at the weight w = 1 the descriptors vary as much as
the graphs do, whatever the kernel and the units. All of this is measured on the training part.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, issparse
from sklearn.utils.extmath import row_norms

from halting.arrays import Floats, Mask
from halting.datasets.dataset import MAX_DESCRIPTOR, Dataset
from halting.errors import HaltingError, HaltingWarning
from halting.selection.learners import Method

_ROUNDING = 1e-12


class Scaling(NamedTuple):
    """What turns descriptors into further features of a kernel."""

    centre: Floats
    factors: Floats

    def __call__(self, values: Floats) -> Floats:
        return (values - self.centre) * self.factors


class Descriptors(NamedTuple):
    """Values of shape (n_graphs, n_descriptors), and their weight. There may be no columns."""

    values: Floats
    weight: float

    def added_to(self, matrix: Any, method: Method, train: Mask) -> tuple[Any, Scaling]:
        """Return a Gram matrix or features with the descriptors, as scaled on the graphs `train`.

        >>> warm = Descriptors(np.array([[280.0], [300.0]]), weight=2)
        >>> warm.added_to(np.eye(2), "gram", np.ones(2, bool))[0].round(9).tolist()
        [[2.0, -1.0], [-1.0, 2.0]]
        """
        known = self.values[train]
        if not known.size:
            return matrix, Scaling(np.empty(0), np.empty(0))
        varies = np.ptp(known, axis=0) > 0
        size = np.sqrt(self.weight * _variance(matrix, method, train) / max(varies.sum(), 1))
        scaling = Scaling(known.mean(axis=0), size / np.where(varies, known.std(axis=0), np.inf))
        extra = scaling(self.values)
        if method == "gram":
            products = extra @ extra.T
            return np.add(products, matrix, out=products), scaling
        if issparse(matrix):
            return hstack([matrix, csr_array(extra)], "csr"), scaling
        return np.hstack([matrix, extra]), scaling


def _variance(matrix: Any, method: Method, train: Mask) -> float:
    """Return the graphs' mean squared distance from their mean, or 1 if all are alike."""
    shares = train / train.sum()
    mean = shares @ matrix
    if method == "gram":
        squares, of_mean = matrix.diagonal() @ shares, mean @ shares
    else:
        squares, of_mean = row_norms(matrix, squared=True) @ shares, mean @ mean
    return squares - of_mean if squares - of_mean > _ROUNDING * abs(squares) else 1.0


def checked_descriptors(data: Dataset, names: tuple[str, ...]) -> Floats:
    """Return the descriptors to learn from, having refused one that gives the answer away."""
    values, outcome = data.numbers(names), data.target_cells or data.class_cells
    for name, own in zip(names, values.T, strict=True):
        place = f"{data.name}: the descriptor {name!r}"
        if outcome and np.array_equal(own, outcome.floats()):
            raise HaltingError(
                f"{place} holds the very values of {outcome.name!r}, which are to be predicted. "
                "Leave it out."
            )
        if 0 < abs(own).max() < 1 / MAX_DESCRIPTOR:
            raise HaltingError(f"{place} reaches only {abs(own).max():g}. Give it in another unit.")
        if np.ptp(own) == 0:
            message = f"{place} is always {own[0]:g}, so nothing can be learnt from it."
            warnings.warn(message, HaltingWarning, stacklevel=3)
    return values
