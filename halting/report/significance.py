"""Nadeau and Bengio's paired t-test, for folds whose training sets overlap."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import stdtr, stdtrit

from halting.report.accuracy import Accuracy

ALPHA = 0.05


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of accuracies, in the unit of their means, with its corrected error."""

    mean: float
    error: float
    freedom: int
    repetitions: int

    def interval(self, alpha: float) -> tuple[float, float]:
        """Return the two-sided confidence interval at level 1 − `alpha`."""
        half = self.error * float(stdtrit(self.freedom, 1 - alpha / 2))
        return self.mean - half, self.mean + half

    @property
    def is_positive(self) -> bool:
        """Whether the whole 95 % interval lies above 0."""
        return self.interval(ALPHA)[0] > 0

    def __str__(self) -> str:
        """Return the mean with its 95 % interval."""
        low, high = self.interval(ALPHA)
        return f"{self.mean:+z.1f} ({low:z.1f} to {high:z.1f})"

    @property
    def p_value(self) -> float:
        """The two-sided p-value of a sum of 0."""
        if self.error == 0:
            return float(self.mean == 0)
        return 2 * float(stdtr(self.freedom, -abs(self.mean) / self.error))


def contrast(*terms: tuple[float, Accuracy], offset: float = 0.0) -> Contrast | None:
    """Estimate Σ weight · accuracy + `offset`, fold by fold, on the repetitions that all have.

    With n values from k-fold cross-validation, the variance of their mean is taken as
    (1/n + 1/(k − 1))·s². The second term is the ratio of test to training size: repeating the
    cross-validation brings no new graphs, so it cannot shrink the error to nothing.
    """
    common, first = sorted(set.intersection(*(set(one.folds) for _, one in terms))), terms[0][1]
    parts = [weight * np.array([one.folds[r] for r in common]) for weight, one in terms]
    values = first.scale * np.sum(parts, axis=0) + offset
    if values.size < 2:
        return None
    ratio = first.test_ratio or 1 / (values.shape[1] - 1)
    variance = (1 / values.size + ratio) * values.var(ddof=1)
    return Contrast(float(values.mean()), sqrt(variance), values.size - 1, len(common))


def difference(first: Accuracy, second: Accuracy) -> Contrast | None:
    """Estimate the first less the second, if they have folds in common."""
    return contrast((1, first), (-1, second))
