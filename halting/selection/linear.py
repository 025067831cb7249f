"""scikit-learn's linear models on features, for sets too large for a Gram matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import row_norms

from halting.arrays import Floats, Indices, Mask
from halting.selection.learners import ClassWeight, class_weights
from halting.selection.metrics import Answers
from halting.selection.svc import ABSENT

_NEWTON_STEPS = 1000  # LinearSVC's default; a fit takes some dozens
_LSQR_STEPS = 10_000
# LSQR's bound on the relative residual. Predictions then match kernel ridge to about five digits.
_LSQR_TOLERANCE = 1e-9
# The share of its largest possible length below which a gradient at zero counts as none.
_NEGLIGIBLE = 1e-9


def winners(scores: Floats) -> Indices:
    """Return the classes that one-against-rest scores, of shape (n_samples, n_scores), choose."""
    return (scores[:, 0] > 0).astype(np.int64) if scores.shape[1] == 1 else scores.argmax(axis=1)


@dataclass(frozen=True)
class _Planes:
    """Weights (n_costs, n_functions, n_features) and biases (n_costs, n_functions).

    A violation is the length of the objective's gradient, relative to its length at zero.
    """

    features: Any
    weights: Floats
    biases: Floats
    violations: Floats
    capped: int
    regression: bool

    def answers(self, samples: Indices, scored: bool = False) -> list[Answers]:
        rows = self.features[samples]
        outputs = [rows @ w.T + b for w, b in zip(self.weights, self.biases, strict=True)]
        if self.regression:
            return [Answers(values[:, 0]) for values in outputs]
        return [Answers(winners(scores), scores) for scores in outputs]

    def function(self, cost_index: int) -> tuple[Floats, Floats]:
        return self.weights[cost_index], self.biases[cost_index]


def _relative(gradients: Floats, at_zero: Floats, rows: Any, forces: Floats) -> Floats:
    """`at_zero` is rowsᵀ·forces, which is only rounding if the features say nothing."""
    floor = _NEGLIGIBLE * np.linalg.norm(forces, axis=0) * np.linalg.norm(row_norms(rows))
    lengths, first = np.linalg.norm(gradients, axis=0), np.linalg.norm(at_zero, axis=0) + floor
    return lengths / np.where(first > 0, first, 1.0)


class LinearMachine:
    """One-against-rest SVM with the squared hinge loss.

    LIBLINEAR's primal solver draws no random numbers, so threads cannot change its result.
    """

    def __init__(self, features: Any, classes: Indices, weight: ClassWeight) -> None:
        self._features, self._classes, self._weight = features, classes, weight

    def fit(self, train: Mask, costs: Floats) -> _Planes:
        rows, classes = self._features[np.flatnonzero(train)], self._classes[train]
        factors = class_weights(self._weight, self._classes, train)
        shares = np.ones(len(classes)) if factors is None else factors[classes]
        scored = [1] if self._classes.max() == 1 else range(self._classes.max() + 1)
        weights = np.zeros((len(costs), len(scored), rows.shape[1]))
        biases = np.full(weights.shape[:2], ABSENT)
        violations, capped = np.zeros_like(biases), 0
        for i, j in np.ndindex(biases.shape):
            if scored[j] not in classes:
                continue
            signs = np.where(classes == scored[j], 1.0, -1.0)
            svm = LinearSVC(C=costs[i], dual=False, max_iter=_NEWTON_STEPS, random_state=0)
            svm.fit(rows, signs, sample_weight=shares)
            weights[i, j], biases[i, j] = svm.coef_[0], svm.intercept_[0]
            violations[i, j] = _hinge_violation(svm, rows, signs, shares)
            capped += int(svm.n_iter_ >= _NEWTON_STEPS)
        return _Planes(self._features, weights, biases, violations.T, capped, regression=False)


def _hinge_violation(svm: LinearSVC, rows: Any, signs: Floats, shares: Floats) -> float:
    """LIBLINEAR penalises the bias as the weight of one more feature, which is always 1."""

    def pull(slacks: Floats) -> Floats:
        forces = 2 * svm.C * shares * signs * slacks
        return np.append(forces @ rows, forces.sum())

    slacks = np.maximum(0, 1 - signs * svm.decision_function(rows))
    gradient = np.append(svm.coef_, svm.intercept_) - pull(slacks)
    return float(_relative(gradient, pull(np.ones(len(signs))), rows, 2 * svm.C * shares))


class LinearRidge:
    """Ridge regression with the penalty 1/C: the model of `KernelRidge`, solved for its weights."""

    def __init__(self, features: Any, targets: Floats) -> None:
        self._features, self._targets = features, targets

    def fit(self, train: Mask, costs: Floats) -> _Planes:
        rows, mean = self._features[np.flatnonzero(train)], self._targets[train].mean()
        # One copy of the targets for each penalty lets a dense fit form XᵀX only once.
        centred = np.tile(self._targets[train, None] - mean, len(costs))
        ridge = Ridge(
            alpha=1 / costs,
            solver="lsqr" if issparse(rows) else "cholesky",
            tol=_LSQR_TOLERANCE,
            max_iter=_LSQR_STEPS,
        ).fit(rows, centred)
        weights = ridge.coef_.reshape(len(costs), -1).T
        gradients = rows.T @ (rows @ weights + ridge.intercept_ - centred) + weights / costs
        return _Planes(
            self._features,
            weights.T[:, None],
            np.reshape(mean + ridge.intercept_, (-1, 1)),
            _relative(gradients, rows.T @ centred, rows, centred)[None],
            0 if ridge.n_iter_ is None else int((ridge.n_iter_ >= _LSQR_STEPS).sum()),
            regression=True,
        )
