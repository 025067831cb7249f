"""What the search asks of a learner.

A learner sees a matrix with one row per graph: a Gram matrix, or features. It fits every C at once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from halting.arrays import Floats, Indices, Mask
from halting.selection.metrics import METRICS, Answers, Metric

Method = Literal["gram", "features", "landmarks"]
ClassWeight = Literal["balanced"] | tuple[float, ...] | None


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
