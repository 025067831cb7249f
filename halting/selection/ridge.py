"""Kernel ridge regression, f = b + Kα, with the penalty αᵀKα/C and none on the intercept b.

The targets' mean cannot stand in for b: counts have no constant feature to make up the difference,
so even a sum over atoms could not be learnt.

With H = (K + I/C)⁻¹, the fit is b = 1ᵀHy/1ᵀH1 and α = H(y − b). One eigendecomposition
K = V·diag(w)·Vᵀ gives H for every C. It also gives every inner fold: a fit without the samples I
misses them by (P_II)⁻¹α_I, where P = H − H11ᵀH/1ᵀH1. See An, Liu and Venkatesh, "Fast
cross-validation algorithms for least squares support vector machine and kernel ridge regression",
Pattern Recognition 40, 2007.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from halting.arrays import Floats, Indices, Mask
from halting.selection.metrics import Answers

_ROUNDING = np.finfo(np.float64).eps


class _Decomposed:
    """The fits to all of a training part."""

    capped = 0

    def __init__(self, gram: Floats, targets: Floats, train: Mask, costs: Floats) -> None:
        self._gram, self.train, self.targets = gram, train, targets[train]
        # The transpose is the same matrix, in the order that LAPACK can overwrite.
        values, self.vectors = eigh(gram[np.ix_(train, train)].T, overwrite_a=True, driver="evd")
        shifted = values + 1 / costs[:, None]
        self._scales = abs(shifted).max(axis=1, keepdims=True)
        shifted /= self._scales
        # An eigenvalue below this is only rounding. `violations` reports the fits that have one.
        self.inverses = 1 / np.where(abs(shifted) < _ROUNDING, _ROUNDING, shifted)
        # The condition number times the unit of rounding bounds the solution's relative error.
        self.violations = _ROUNDING * abs(self.inverses).max(axis=1)[None]
        # The mean is set aside only to keep the digits of targets that lie far from zero.
        mean = self.targets.mean()
        self.ones, centred = self.vectors.sum(axis=0), (self.targets - mean) @ self.vectors
        shifts = self.inverses @ (self.ones * centred) / (self.inverses @ self.ones**2)
        self.spectra = self.inverses * (centred - shifts[:, None] * self.ones)  # Vᵀα, scaled
        self._biases = (mean + shifts)[:, None]
        self._coefficients = np.zeros((len(costs), len(train)))
        self._coefficients[:, train] = self.spectra / self._scales @ self.vectors.T

    def answers(self, samples: Indices, scored: bool = False) -> list[Answers]:
        return list(map(Answers, self._coefficients @ self._gram[samples].T + self._biases))

    def function(self, cost_index: int) -> tuple[Floats, Floats]:
        return self._coefficients[[cost_index]], self._biases[cost_index]


@dataclass(frozen=True)
class _HeldOut:
    """The fits to a part of what was decomposed, known by their answers for the rest."""

    samples: Indices
    values: Floats
    violations: Floats
    capped: int = 0

    def answers(self, samples: Indices, scored: bool = False) -> list[Answers]:
        return list(map(Answers, self.values[:, np.searchsorted(self.samples, samples)]))


class KernelRidge:
    """Kernel ridge regression with the penalty 1/C."""

    def __init__(self, gram: Floats, targets: Floats) -> None:
        self._gram, self._targets = gram, targets

    def fit(self, train: Mask, costs: Floats) -> _Decomposed:
        return _Decomposed(self._gram, self._targets, train, costs)

    def fit_with_parts(
        self, train: Mask, parts: Sequence[Mask], costs: Floats
    ) -> tuple[_Decomposed, Iterator[_HeldOut]]:
        whole = self.fit(train, costs)
        return whole, (self._refit(whole, part) for part in parts)

    def _refit(self, whole: _Decomposed, train: Mask) -> _HeldOut:
        held = ~train[whole.train]
        rows = whole.vectors[held]
        residuals = [
            np.linalg.solve(_projected(rows, inverse, whole.ones), rows @ spectrum)
            for inverse, spectrum in zip(whole.inverses, whole.spectra, strict=True)
        ]
        samples = np.flatnonzero(whole.train)[held]
        return _HeldOut(samples, whole.targets[held] - np.array(residuals), whole.violations)


def _projected(rows: Floats, inverse: Floats, ones: Floats) -> Floats:
    """Return the block of P that belongs to some rows of V. `ones` is Vᵀ1."""
    sums = rows @ (inverse * ones)
    return _sandwich(rows, inverse) - np.outer(sums, sums / (inverse @ ones**2))


def _sandwich(rows: Floats, diagonal: Floats) -> Floats:
    """Return rows·diag(diagonal)·rowsᵀ."""
    if (diagonal < 0).any():
        return (rows * diagonal) @ rows.T
    scaled = rows * np.sqrt(diagonal)
    return scaled @ scaled.T  # NumPy sees the symmetry, and does half the work
