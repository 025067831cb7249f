"""The learners that the search fits: C-SVC and kernel ridge, and linear models for large sets.

A learner sees a matrix with one row per graph: a Gram matrix, or features. It fits every C at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.sparse import csr_array, issparse
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.extmath import row_norms

from halting.arrays import Floats, Indices, Mask
from halting.selection.metrics import METRICS, Answers, Metric
from halting.svm.multiclass import Fits, OneAgainstOne, sides
from halting.svm.options import Solver

Method = Literal["gram", "features", "landmarks"]
ClassWeight = Literal["balanced"] | tuple[float, ...] | None
# The score of a class that training never saw: the margin of a clear loser.
ABSENT = -1.0
_ROUNDING = np.finfo(np.float64).eps
_NEWTON_STEPS = 1000  # LinearSVC's default; a fit takes some dozens
_LSQR_STEPS = 10_000
# LSQR's bound on the relative residual. Predictions then match kernel ridge to about five digits.
_LSQR_TOLERANCE = 1e-9
# The share of its largest possible length below which a gradient at zero counts as none.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Goal:
    """What to learn and how to judge it. The defaults are the paper's.

    Attributes
    ----------
    metric : Metric
    class_weight : "balanced", tuple of float, or None
        A factor on C for each class. "balanced" is worked out on the training part of each fit.
    method : {"gram", "features", "landmarks"}
        What the matrix holds: see `halting.selection.matrices`.
    detailed : bool
        Whether a record states its test score and its baseline. The paper's protocol needs neither.
    predictions : bool
        Whether a record keeps the prediction for each test graph.
    calibrated : bool
        Whether the inner folds' scores are turned into probabilities.
    """

    metric: Metric = METRICS["accuracy"]
    class_weight: ClassWeight = None
    method: Method = "gram"
    detailed: bool = False
    predictions: bool = False
    calibrated: bool = False

    @property
    def reads_scores(self) -> bool:
        """Whether the inner folds' scores matter, and not only the classes that they predict."""
        return self.calibrated or self.metric.reads == "scores"


class Fitted(Protocol):
    """The models of one training part, one for each C."""

    @property
    def violations(self) -> Floats:
        """How far each fit is from its optimum, of shape (n_functions, n_costs)."""

    @property
    def capped(self) -> int:
        """The number of fits that a cap on iterations stopped."""

    def answers(self, samples: Indices, scored: bool = False) -> list[Answers]:
        """Return what each C's model says of the samples, with the classes' scores if `scored`."""


class Final(Fitted, Protocol):
    """Models that were fitted afresh, and can be saved."""

    def function(self, cost_index: int) -> tuple[Any, Floats]:
        """Return coefficients (n_functions, n_columns), perhaps sparse, and biases."""


class Learner(Protocol):
    """Fits subsets of one matrix."""

    def fit(self, train: Mask, costs: Floats) -> Final:
        """Fit the rising `costs` on some samples."""


@runtime_checkable
class Refitter(Learner, Protocol):
    """A learner whose fits to a part are quick once the whole is fitted."""

    def fit_with_parts(
        self, train: Mask, parts: Sequence[Mask], costs: Floats
    ) -> tuple[Final, Iterable[Fitted]]:
        """Fit `train` and some parts of it. The fits to a part answer for the rest of `train`."""


def class_weights(weight: ClassWeight, classes: Indices, train: Mask) -> Floats | None:
    """Return the factor on C of each class, in a fit to the samples `train`.

    >>> class_weights("balanced", np.array([0, 0, 0, 1, 2]), np.arange(5) < 4).round(2).tolist()
    [0.67, 2.0, 1.0]
    """
    if weight != "balanced":
        return None if weight is None else np.array(weight)
    weights, present = np.ones(classes.max() + 1), np.unique(classes[train])
    weights[present] = compute_class_weight("balanced", classes=present, y=classes[train])
    return weights


def margin_weights(pairs: ArrayLike, n_classes: int) -> csr_array:
    """Return the matrix (n_pairs, n_scores) that turns decision values into `Answers.scores`.

    A class's score is the mean of its decision values against its rivals. Unlike a count of
    votes, this is linear in the kernel, so that it can be divided among a graph's vertices.

    >>> margin_weights([(0, 1), (0, 2), (1, 2)], 3).toarray()[:, 1].tolist()
    [-0.5, 0.0, 0.5]
    """
    weights = sides(pairs, n_classes) / (len(np.unique(pairs)) - 1)
    return weights[:, [1]] if n_classes == 2 else weights


@dataclass(frozen=True)
class _Machines:
    problem: OneAgainstOne
    fits: Fits

    @property
    def violations(self) -> Floats:
        return self.fits.violations

    @property
    def capped(self) -> int:
        return self.fits.capped

    def answers(self, samples: Indices, scored: bool = False) -> list[Answers]:
        problem, predicted, scores = self.problem, [], []
        weights = margin_weights(self.fits.pairs, problem.n_classes) if scored else None
        for decisions in problem.decisions(self.fits, samples):
            predicted.append(problem.winners(self.fits, decisions))
            if weights is not None:
                scores.append([at_one_cost @ weights for at_one_cost in decisions])
        if weights is None:
            return list(map(Answers, np.hstack(predicted)))
        absent = abs(weights).sum(axis=0) == 0
        return list(map(Answers, np.hstack(predicted), np.where(absent, ABSENT, np.hstack(scores))))

    def function(self, cost_index: int) -> tuple[Any, Floats]:
        return self.problem.decision_function(self.fits, cost_index)


class SupportVectorMachine:
    """One-against-one C-SVC. A function is positive for the first class of its pair."""

    def __init__(self, gram: Floats, classes: Indices, solver: Solver, weight: ClassWeight) -> None:
        self._gram, self._classes, self._solver, self._weight = gram, classes, solver, weight

    def fit(self, train: Mask, costs: Floats) -> _Machines:
        problem = self._problem(train)
        return _Machines(problem, problem.fit(train, costs))

    def _problem(self, train: Mask) -> OneAgainstOne:
        weights = class_weights(self._weight, self._classes, train)
        return OneAgainstOne(self._gram, self._classes, solver=self._solver, class_weights=weights)


class CentredMachine(SupportVectorMachine):
    """A balanced C-SVC that takes the middle bias where many are optimal.

    At a small C every sample is inside the margin. The classes then pull equally on the bias, and
    rounding sends it to one end of its range, where all samples get one class. A metric that only
    ranks cannot see this, and may well choose that C.
    """

    def fit(self, train: Mask, costs: Floats) -> _Machines:
        fitted = super().fit(train, costs)
        members = [train & (self._classes == c) for c in range(fitted.problem.n_classes)]
        loose = set(range(len(fitted.fits.pairs)))
        for index in range(len(costs)):
            functions, _ = fitted.function(index)
            for pair in sorted(loose):
                values = (functions[[pair]] @ self._gram)[0]
                first, second = (values[members[c]] for c in fitted.fits.pairs[pair])
                if (low := -1 - second.min()) < (high := 1 - first.max()):
                    fitted.fits.biases[pair, index] = (low + high) / 2
                else:
                    loose.remove(pair)  # the range only narrows as C rises
        return fitted


class WarmMachine(SupportVectorMachine):
    """A C-SVC whose fit to a part starts from its fit to the whole."""

    def fit_with_parts(
        self, train: Mask, parts: Sequence[Mask], costs: Floats
    ) -> tuple[_Machines, list[_Machines]]:
        problem = self._problem(train)
        whole, *others = (
            _Machines(problem, one) for one in problem.fit_nested([train, *parts], costs)
        )
        return whole, others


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
    """Kernel ridge regression, f = b + Kα, with the penalty αᵀKα/C and none on the intercept b.

    The targets' mean cannot stand in for b: counts have no constant feature to make up the
    difference, so even a sum over atoms could not be learnt.

    With H = (K + I/C)⁻¹, the fit is b = 1ᵀHy/1ᵀH1 and α = H(y − b). One eigendecomposition
    K = V·diag(w)·Vᵀ gives H for every C. It also gives every inner fold: a fit without the samples
    I misses them by (P_II)⁻¹α_I, where P = H − H11ᵀH/1ᵀH1. See An, Liu and Venkatesh, "Fast
    cross-validation algorithms for least squares support vector machine and kernel ridge
    regression", Pattern Recognition 40, 2007.
    """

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
            capped += int(svm.n_iter_ >= svm.max_iter)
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
            0 if ridge.n_iter_ is None else int((ridge.n_iter_ >= ridge.max_iter).sum()),
            regression=True,
        )
