"""A trained classifier or regressor of graphs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import numpy as np
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.graphs.convert import as_graphs
from halting.kernels.catalog import Setting
from halting.models.descriptors import Terms
from halting.models.domain import Domain, Nearest
from halting.models.explanation import Explanation, explain
from halting.models.prediction import BLOCK_ENTRIES, Cases, Predictor

if TYPE_CHECKING:
    from halting.selection.learners import Method

UNCALIBRATED = "The model is in format 1, which holds no probabilities."
NO_DOMAIN = "The model does not hold all its training graphs, so it cannot tell which are near."


def compact(coefficients: csr_array) -> Any:
    """Return an ndarray, unless hundreds of classes make it huge and nearly empty."""
    return coefficients if prod(coefficients.shape) > BLOCK_ENTRIES else coefficients.toarray()


class Process(NamedTuple):
    """The Gaussian process whose mean a regressor is: covariance = amplitude·(K + penalty·I)."""

    amplitude: float
    penalty: float


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted model, with all that it needs to judge new graphs.

    Its methods take whatever kernels take. Messages name graphs by `ids`, or by position from 0.
    A model with `descriptors` needs their values too: a data frame, a dict or an array of columns.

    Attributes
    ----------
    setting : Setting
        The kernel. λ is a number: "max" depends on all the training graphs, which are not kept.
    normalize : bool
    classes : ndarray of shape (n_classes,)
        Sorted. A regressor has none.
    support : Graphs
        The training graphs that predictions need. Their alphabets hold every label seen.
    coefficients, biases : ndarray of shape (n_functions, n_columns) and (n_functions,)
        The functions are ``X @ coefficients.T + biases``, where X is the kernel against `support`,
        or the features if that is the `method`. A classifier on a Gram matrix has one function for
        each pair of classes, positive for the first, and a sparse array if that makes very many.
        Otherwise the functions are `decision_function`'s columns, or the predicted value.
    converged : bool
        False only in some files of formats 1 and 2.
    training : dict
        How the model was made. Predictions do not depend on it.
    method : {"gram", "features", "landmarks"}
    settled : dict
        The scales of attributes in the training graphs.
    reading : dict
        The options of `load_dataset` that shaped the training graphs, and must shape new ones.
    sigmoids : ndarray of shape (n_scores, 2), or None
        The slope and intercept that turn each score into a probability.
    process : Process or None
    basis : ndarray or None
        The positions in `support` that standard deviations rest on, if there is no Gram matrix.
    layout : str
        With features, a hash of them, which tells whether a release still numbers them alike.
    positive_first : bool
        Whether `positive` is the first of two classes.
    charges : bool
        Whether atoms are labelled with their formal charges, as they are from format 3 on.
    domain : Domain or None
        All the training graphs, and the limits of those that are like them.
    prior : ndarray or None
        The classes' shares in training, or the targets' mean and variance. It comes with `domain`.
    terms : Terms or None
        What the descriptors add to the functions.
    """

    setting: Setting
    normalize: bool
    classes: np.ndarray
    support: Graphs
    coefficients: Any = field(repr=False)
    biases: Floats = field(repr=False)
    converged: bool
    training: dict[str, Any] = field(repr=False)
    method: "Method" = "gram"
    settled: dict[str, Any] = field(default_factory=dict, repr=False)
    reading: dict[str, Any] = field(default_factory=dict, repr=False)
    sigmoids: Floats | None = field(default=None, repr=False)
    process: Process | None = field(default=None, repr=False)
    basis: Indices | None = field(default=None, repr=False)
    layout: str = field(default="", repr=False)
    positive_first: bool = field(default=False, repr=False)
    charges: bool = field(default=True, repr=False)
    domain: Domain | None = field(default=None, repr=False)
    prior: Floats | None = field(default=None, repr=False)
    terms: Terms | None = field(default=None, repr=False)

    @property
    def descriptors(self) -> tuple[str, ...]:
        """The names of the numbers that it needs beside each graph."""
        return self.terms.names if self.terms else ()

    @property
    def positive(self) -> Any:
        """The one of two classes that ``predict --scores`` and `explain` speak for, or None."""
        return self.classes.tolist()[not self.positive_first] if len(self.classes) == 2 else None

    @property
    def is_regressor(self) -> bool:
        return len(self.classes) == 0

    @property
    def is_pairwise(self) -> bool:
        """Whether there is a function for each pair of classes."""
        return self.method == "gram" and not self.is_regressor

    @overload
    def predict(
        self,
        X: Any,
        *,
        descriptors: Any = ...,
        ids: Sequence[str] | None = ...,
        n_jobs: int | None = ...,
        progress: bool = ...,
        return_std: Literal[False] = ...,
    ) -> np.ndarray: ...
    @overload
    def predict(
        self,
        X: Any,
        *,
        descriptors: Any = ...,
        ids: Sequence[str] | None = ...,
        n_jobs: int | None = ...,
        progress: bool = ...,
        return_std: Literal[True],
    ) -> tuple[Floats, Floats]: ...
    def predict(
        self,
        X: Any,
        *,
        descriptors: Any = None,
        ids: Sequence[str] | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
        return_std: bool = False,
    ) -> np.ndarray | tuple[Floats, Floats]:
        """Return the class or the value of each graph of X.

        With `return_std`, a regressor also returns the standard deviation of a new measurement.
        """
        if return_std and not self.is_regressor:
            raise HaltingError("A classifier has no standard deviations. Use predict_proba.")
        cases = self._read(X, descriptors, ids)
        with Predictor(self, n_jobs, progress) as predictor:
            predicted = predictor.answers(cases).predicted
            if return_std:
                return predicted, predictor.deviations(cases, predicted, predictor.nearest(cases))
        return predicted if self.is_regressor else self.classes[predicted]

    def decision_function(
        self,
        X: Any,
        *,
        descriptors: Any = None,
        ids: Sequence[str] | None = None,
        n_jobs: int | None = None,
    ) -> Floats:
        """Return scores of shape (n_graphs, n_classes).

        With two classes the shape is (n_graphs,), and a positive score means the second in
        `classes`, as in scikit-learn, whichever is `positive`.
        """
        with Predictor(self, n_jobs) as predictor:
            scores = _scores(predictor, self._read(X, descriptors, ids))
        return scores[:, 0] if len(self.classes) == 2 else scores

    def predict_proba(
        self,
        X: Any,
        *,
        descriptors: Any = None,
        ids: Sequence[str] | None = None,
        n_jobs: int | None = None,
    ) -> Floats:
        """Return probabilities of shape (n_graphs, n_classes), calibrated on held-out folds.

        Those of a graph that is unlike all the training graphs fall toward the classes' shares.
        """
        if self.sigmoids is None and not self.is_regressor:
            raise HaltingError(f"{UNCALIBRATED} Train it again.")
        cases = self._read(X, descriptors, ids)
        with Predictor(self, n_jobs) as predictor:
            return predictor.probabilities(_scores(predictor, cases), predictor.nearest(cases))

    def nearest(self, X: Any, *, descriptors: Any = None, n_jobs: int | None = None) -> Nearest:
        """Return each graph's most similar training graph, and whether it is unlike them all."""
        if (found := Predictor(self, n_jobs).nearest(self._read(X, descriptors))) is None:
            raise HaltingError(f"{NO_DOMAIN} Train it again.")
        return found

    def explain(
        self,
        X: Any,
        *,
        descriptors: Any = None,
        ids: Sequence[str] | None = None,
        n_jobs: int | None = None,
    ) -> list[Explanation]:
        """Divide each graph's score or value among its vertices."""
        with Predictor(self, n_jobs) as predictor:
            return list(explain(predictor, self._read(X, descriptors, ids)))

    def _read(self, X: Any, descriptors: Any, ids: Sequence[str] | None = None) -> Cases:
        keys = {key: self.reading[key] for key in self.reading.keys() - {"directed"}}
        graphs = as_graphs(X, **keys)
        if descriptors is not None and not self.terms:
            raise HaltingError("The model was trained without descriptors. Give none.")
        values = self.terms.read(descriptors, len(graphs)) if self.terms else np.empty((0, 0))
        return Cases(graphs, range(len(graphs)) if ids is None else ids, values)


def _scores(predictor: Predictor, cases: Cases) -> Floats:
    if (scores := predictor.answers(cases).scores) is None:
        raise HaltingError("A regressor has no scores or probabilities. Use predict.")
    return scores
