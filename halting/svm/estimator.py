"""`KernelSVC`: scikit-learn's ``SVC(kernel="precomputed")`` with a solver that converges."""

import warnings
from itertools import combinations
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from halting.arrays import Floats
from halting.errors import HaltingError, suggest
from halting.svm.binary import SOLVERS, TOLERANCE, Solver
from halting.svm.multiclass import Fits, OneAgainstOne, count_votes


class KernelSVC(ClassifierMixin, BaseEstimator):
    """One-against-one C-SVC on a precomputed Gram matrix.

    Parameters and fitted attributes have the meaning, layout and signs that they have in
    `sklearn.svm.SVC`. A fit that misses `tol` raises a `ConvergenceWarning`.

    Parameters
    ----------
    C : float, default=1.0
    kernel : {"precomputed"}
        Accepted so that this class can replace ``SVC`` word for word.
    solver : {"auto", "libsvm", "newton"}, default="auto"
        "auto" takes LIBSVM where C·K_ii ≤ 100 for every sample, and Newton otherwise.
    tol : float, default=1e-3
        LIBSVM's stopping rule, checked on a gradient computed afresh from the solution.
    class_weight : dict, "balanced" or None
        Multiplies C for each class.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"

    Attributes
    ----------
    classes_, class_weight_, n_support_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_SV,)
    dual_coef_ : ndarray of shape (n_classes − 1, n_SV)
    intercept_ : ndarray of shape (n_pairs,)
    pair_coef_ : ndarray of shape (n_pairs, n_SV)
        ``K[:, support_] @ pair_coef_.T + intercept_`` is the "ovo" decision function. It leaves
        out the equal and opposite multipliers of identical samples, which only add rounding.
    violation_ : float
        The largest KKT violation over the pairs of classes.
    converged_ : bool

    Examples
    --------
    >>> points = np.array([[-2.0], [-1.0], [1.0], [2.0]])
    >>> svc = KernelSVC(C=8).fit(points @ points.T, ["left", "left", "right", "right"])
    >>> svc.predict(np.array([[3.0]]) @ points.T).tolist()
    ['right']
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "precomputed",
        solver: Solver = "auto",
        tol: float = TOLERANCE,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.solver = solver
        self.tol = tol
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to the Gram matrix `X`, of shape (n_samples, n_samples), and the classes `y`."""
        self._check_parameters()
        gram, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise HaltingError("y has only one class; a classifier needs at least two.")
        self.class_weight_ = compute_class_weight(
            self.class_weight, classes=self.classes_, y=labels
        )
        if not (np.isfinite(self.class_weight_) & (self.class_weight_ > 0)).all():
            raise HaltingError(f"class_weight must be positive, not {self.class_weight!r}.")
        problem = OneAgainstOne(
            _symmetric(gram),
            codes,
            solver=self.solver,
            class_weights=self.class_weight_,
            tolerance=self.tol,
        )
        fits = problem.fit(np.ones(len(codes), bool), np.array([self.C]))
        self._store(problem, fits)
        self.violation_ = float(fits.violations.max())
        self.converged_ = self.violation_ <= self.tol
        if not self.converged_:
            remedy = "solver='newton'" if self.solver == "libsvm" else "a smaller C"
            warnings.warn(
                f"KernelSVC did not converge: the KKT violation is {self.violation_:.3g}, above "
                f"tol={self.tol:g}. Try {remedy}, or normalise the kernel.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return ``SVC``'s decision values for `X`, of shape (n_test, n_train)."""
        decisions, n_classes = self._pair_decisions(X), len(self.classes_)
        if n_classes == 2:
            return -decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        pairs = list(combinations(range(n_classes), 2))
        first, second = np.eye(n_classes)[np.transpose(pairs)]
        confidence = decisions @ (first - second)
        # Confidence is squeezed into (−1/3, 1/3), so that it only separates equal votes.
        return count_votes(decisions, pairs, n_classes) + confidence / (3 * abs(confidence) + 3)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with most votes for each row of `X`; ties go to the earlier class."""
        decisions, n_classes = self._pair_decisions(X), len(self.classes_)
        votes = count_votes(decisions, combinations(range(n_classes), 2), n_classes)
        return self.classes_[votes.argmax(axis=1)]

    def _check_parameters(self) -> None:
        for name, value in (("C", self.C), ("tol", self.tol)):
            if not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise HaltingError(f"{name} must be a positive number, not {value!r}.")
        for name, valid in (
            ("solver", SOLVERS),
            ("kernel", ["precomputed"]),
            ("decision_function_shape", ["ovr", "ovo"]),
        ):
            if (word := getattr(self, name)) not in valid:
                raise HaltingError(f"Unknown {name} {word!r}. {suggest(word, valid)}")

    def _store(self, problem: OneAgainstOne, fits: Fits) -> None:
        codes, n_classes = problem.classes, problem.n_classes
        dual, net = np.zeros((n_classes - 1, len(codes))), np.zeros((len(fits.by_pair), len(codes)))
        for row, ((first, second), binary) in zip(net, fits.by_pair.items(), strict=True):
            own = problem.members[first, second]
            row[own] = binary.coefficients[0]
            # LIBSVM's layout: a sample has one row for each class but its own.
            rival_row = np.where(codes[own] == first, second - 1, first)
            dual[rival_row, own] = binary.coefficients[0] + self.C * binary.paired
        support = np.flatnonzero(dual.any(axis=0) | net.any(axis=0))
        self.support_ = support[np.argsort(codes[support], kind="stable")].astype(np.int32)
        self.n_support_ = np.bincount(codes[support], minlength=n_classes).astype(np.int32)
        sign = -1.0 if n_classes == 2 else 1.0  # with two classes, SVC's positive is the second
        self.dual_coef_ = sign * dual[:, self.support_]
        self.pair_coef_ = sign * net[:, self.support_]
        self.intercept_ = sign * np.array([binary.biases[0] for binary in fits.by_pair.values()])

    def _pair_decisions(self, X: ArrayLike) -> Floats:
        """Return values of shape (n_test, n_pairs) that are positive for a pair's first class."""
        check_is_fitted(self)
        gram = validate_data(self, X, dtype=np.float64, reset=False)
        decisions = gram[:, self.support_] @ self.pair_coef_.T + self.intercept_
        return -decisions if len(self.classes_) == 2 else decisions


def _symmetric(gram: Floats) -> Floats:
    """Return the matrix with rounding-sized asymmetry removed; refuse anything more."""
    if gram.shape[0] != gram.shape[1]:
        raise HaltingError(f"X must be a square Gram matrix, but its shape is {gram.shape}.")
    if np.array_equal(gram, gram.T):
        return gram
    if np.abs(gram - gram.T).max() > 1e-5 * np.abs(gram).max():
        raise HaltingError("X is not symmetric, so it is not the Gram matrix of the training set.")
    return (gram + gram.T) / 2
