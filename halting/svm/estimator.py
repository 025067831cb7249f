"""`KernelSVC`: scikit-learn's ``SVC(kernel="precomputed")`` with a solver that converges."""

import warnings
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from halting.arrays import Floats, Indices
from halting.errors import HaltingError, suggest
from halting.svm._solver import asymmetry, symmetrise
from halting.svm.multiclass import (
    Fits,
    OneAgainstOne,
    blocks,
    count_votes,
    pair_decisions,
    pairs_of,
    sides,
    sparse_functions,
)
from halting.svm.options import SOLVERS, TOLERANCE, Solver

# Asymmetry that cannot move a gradient by this share of the tolerance is not worth a copy.
_HARMLESS = 1e-6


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
        "auto" and "newton" both name this package's solver.
    tol : float, default=1e-3
        LIBSVM's stopping rule, checked on a gradient computed afresh from the solution.
    class_weight : dict, "balanced" or None
        Multiplies C for each class.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
    max_iter : int, default=-1
        Ends the fit of a pair of classes after about this many pair steps and pivots. With −1,
        only the solver's own limits do. LIBSVM's cap cannot be changed.
    break_ties : bool, default=False
        Give equal votes to the class with the largest `decision_function`, not to the earlier one.
    cache_size : float, default=200
    random_state : int, RandomState or None
    shrinking : bool, default=True
    verbose : bool or int, default=False
        These four change no result of ``SVC`` without probabilities, and have no effect here: the
        whole matrix is in memory, and nothing is random.

    Attributes
    ----------
    classes_, class_weight_, n_support_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_SV,)
    dual_coef_ : ndarray of shape (n_classes − 1, n_SV)
    intercept_ : ndarray of shape (n_pairs,)
    pair_coef_ : ndarray of shape (n_pairs, n_SV)
        ``K[:, support_] @ pair_coef_.T + intercept_`` is the "ovo" decision function. It leaves
        out the equal and opposite multipliers of identical samples, which only add rounding.
    n_iter_ : ndarray of shape (n_pairs,)
        The pair steps and pivots that each pair of classes took.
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
        max_iter: int = -1,
        break_ties: bool = False,
        cache_size: float = 200,
        random_state: int | np.random.RandomState | None = None,
        shrinking: bool = True,
        verbose: bool | int = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.solver = solver
        self.tol = tol
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.max_iter = max_iter
        self.break_ties = break_ties
        self.cache_size = cache_size
        self.random_state = random_state
        self.shrinking = shrinking
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to the Gram matrix `X`, of shape (n_samples, n_samples), and the classes `y`."""
        self._check_parameters()
        gram, labels = validate_data(
            self, X, y, dtype=np.float64, order="C", ensure_all_finite=False
        )
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise HaltingError("y has only one class; a classifier needs at least two.")
        self.class_weight_ = compute_class_weight(
            self.class_weight, classes=self.classes_, y=labels
        )
        if not (np.isfinite(self.class_weight_) & (self.class_weight_ > 0)).all():
            raise HaltingError(f"class_weight must be positive, not {self.class_weight!r}.")
        if not all(0 < float(self.C) * weight < np.inf for weight in self.class_weight_.tolist()):
            raise HaltingError("C times a class_weight is too small or too large for a double.")
        problem = OneAgainstOne(
            _symmetric(gram, _HARMLESS * self.tol / self.C / self.class_weight_[codes].sum()),
            codes,
            solver=self.solver,
            class_weights=self.class_weight_,
            tolerance=self.tol,
            max_steps=None if self.max_iter == -1 else self.max_iter,
        )
        fits = problem.fit(codes >= 0, np.array([self.C]))
        self._store(problem.classes, fits)
        self.violation_ = float(fits.violations.max())
        self.converged_ = self.violation_ <= self.tol
        if not self.converged_:
            remedy = "solver='newton'" if self.solver == "libsvm" else "a smaller C"
            if 0 < self.max_iter <= self.n_iter_.max():
                remedy = "a larger max_iter"
            warnings.warn(
                f"KernelSVC did not converge: the KKT violation is {self.violation_:.3g}, above "
                f"tol={self.tol:g}. Try {remedy}, or normalise the kernel.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    @property
    def pair_coef_(self) -> Floats:
        pairs = pairs_of(np.arange(len(self.classes_)))
        functions = sparse_functions(self._net, self._support_classes, pairs).toarray()
        return -functions if len(pairs) == 1 else functions

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return ``SVC``'s decision values for `X`, of shape (n_test, n_train)."""
        decisions = self._pair_decisions(X)
        n_classes = len(self.classes_)
        if n_classes == 2:
            return -np.vstack(list(decisions))[:, 0]
        if self.decision_function_shape == "ovo":
            return np.vstack(list(decisions))
        pairs, scores = pairs_of(np.arange(n_classes)), []
        for block in decisions:
            confidence = block @ sides(pairs, n_classes)
            # Confidence is squeezed into (−1/3, 1/3), so that it only separates equal votes.
            scores.append(
                count_votes(block, pairs, n_classes) + confidence / (3 * abs(confidence) + 3)
            )
        return np.vstack(scores)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with most votes for each row of `X`. See `break_ties`."""
        check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise HaltingError("break_ties must be False when decision_function_shape is 'ovo'.")
        n_classes = len(self.classes_)
        if self.break_ties and n_classes > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        decisions = self._pair_decisions(X)
        pairs = pairs_of(np.arange(n_classes))
        winners = [count_votes(block, pairs, n_classes).argmax(axis=1) for block in decisions]
        return self.classes_[np.concatenate(winners)]

    def _check_parameters(self) -> None:
        for name, value in (("C", self.C), ("tol", self.tol), ("cache_size", self.cache_size)):
            if not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise HaltingError(f"{name} must be a positive number, not {value!r}.")
        for name, valid in (
            ("solver", SOLVERS),
            ("kernel", ["precomputed"]),
            ("decision_function_shape", ["ovr", "ovo"]),
        ):
            if (word := getattr(self, name)) not in valid:
                raise HaltingError(f"Unknown {name} {word!r}. {suggest(word, valid)}")
        if not (isinstance(self.max_iter, Integral) and (self.max_iter > 0 or self.max_iter == -1)):
            raise HaltingError(
                f"max_iter must be -1 or a whole number from 1 up, not {self.max_iter!r}."
            )
        if not isinstance(self.break_ties, bool | np.bool_):
            raise HaltingError(f"break_ties must be True or False, not {self.break_ties!r}.")
        check_random_state(self.random_state)
        if self.solver == "libsvm" and self.max_iter != -1:
            raise HaltingError(
                "LIBSVM has a fixed cap on its iterations. For max_iter, use solver='auto'."
            )

    def _store(self, codes: Indices, fits: Fits) -> None:
        net, n_classes = fits.coefficients[0], len(self.classes_)
        dual = net + self.C * fits.paired
        support = np.flatnonzero(dual.any(axis=0) | net.any(axis=0))
        self.support_ = support[np.argsort(codes[support], kind="stable")].astype(np.int32)
        self.n_support_ = np.bincount(codes[support], minlength=n_classes).astype(np.int32)
        self._net = net[:, self.support_]
        # LIBSVM's layout: a sample has one row for each class but its own.
        rows = np.arange(n_classes - 1)[:, None]
        sign = -1.0 if n_classes == 2 else 1.0  # with two classes, SVC's positive is the second
        self.dual_coef_ = sign * dual[rows + (rows >= self._support_classes), self.support_]
        self.intercept_, self.n_iter_ = sign * fits.biases[:, 0], fits.steps[:, 0]

    @property
    def _support_classes(self) -> Indices:
        return np.repeat(np.arange(len(self.classes_)), self.n_support_)

    def _pair_decisions(self, X: ArrayLike) -> Iterator[Floats]:
        """Return values (n, n_pairs), positive for a pair's first class, for n rows at a time."""
        check_is_fitted(self)
        gram = validate_data(self, X, dtype=np.float64, reset=False)
        pairs, own = pairs_of(np.arange(len(self.classes_))), self._support_classes
        biases = -self.intercept_ if len(pairs) == 1 else self.intercept_
        return (
            pair_decisions(self._net[None], own, pairs, gram[block, self.support_])[0] + biases
            for block in blocks(len(gram), max(len(pairs), len(own)))
        )


def _symmetric(gram: Floats, harmless: float) -> Floats:
    """Return the matrix with rounding-sized asymmetry removed, unless `harmless`. Refuse more."""
    square = gram.shape[0] == gram.shape[1]
    if square and (difference := asymmetry(gram)) == 0:
        return gram
    if not (square and np.isfinite(difference)):
        assert_all_finite(gram, input_name="X")
    if not square:
        raise HaltingError(f"X must be a square Gram matrix, but its shape is {gram.shape}.")
    # The diagonal is the quicker test, and holds the largest entry of a semidefinite matrix.
    if all(difference > 1e-5 * np.abs(entries).max() for entries in (gram.diagonal(), gram)):
        raise HaltingError("X is not symmetric, so it is not the Gram matrix of the training set.")
    if difference <= harmless:
        return gram
    symmetrise(gram, mean := np.empty_like(gram))
    return mean
