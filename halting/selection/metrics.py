"""The metrics that select a model and report it, on a fold or on a bootstrap's resample.

Reports import this module, so it loads scikit-learn only when a value is asked for.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask

# From this share of the largest class on, accuracy mostly measures that share.
UNEQUAL_SHARE = 0.8

MetricName = Literal[
    "accuracy", "balanced-accuracy", "roc-auc", "average-precision", "rmse", "mae", "r2"
]


class Answers(NamedTuple):
    """What one fitted model says of some samples.

    `predicted` holds class codes or values. `scores` has a column for each class; with two classes
    it has one, which rises with the second. It is None where nothing needs it.
    """

    predicted: np.ndarray
    scores: Floats | None = None


HeldOut = Sequence[tuple[Indices, list[Answers]]]  # each fold's samples, and each C's answers


@dataclass(frozen=True)
class Metric:
    """A function of `sklearn.metrics`, and what it reads: classes, their scores, or values."""

    name: str
    title: str
    function: str
    reads: Literal["classes", "scores", "values"]
    greater_is_better: bool = True

    @property
    def regression(self) -> bool:
        return self.reads == "values"

    @property
    def sign(self) -> int:
        """The factor that makes greater values better."""
        return 1 if self.greater_is_better else -1

    def format(self, value: float) -> str:
        """Return a value as people quote it.

        >>> METRICS["accuracy"].format(0.8765), METRICS["rmse"].format(0.71234)
        ('87.6 %', '0.7123')
        >>> METRICS["r2"].format(-31234567.0), METRICS["average-precision"].format(0.00021)
        ('-3.123e+07', '2.100e-04')
        """
        if self.reads == "classes":
            return f"{100 * value:.1f} %"
        if value and not 1e-3 <= abs(value) < 1e4:
            return f"{value:.3e}"
        return f"{value:.3f}" if self.greater_is_better else f"{value:#.4g}".rstrip(".")

    def __call__(self, truth: np.ndarray, answers: Answers) -> float:
        """Return the metric in its own unit. Classes that `truth` lacks take no part."""
        from sklearn import metrics

        function = getattr(metrics, self.function)
        if self.name == "balanced-accuracy":
            return float(
                function(truth, answers.predicted, labels=np.unique(truth), average="macro")
            )
        if self.reads != "scores":
            return float(function(truth, answers.predicted))
        assert answers.scores is not None
        if answers.scores.shape[1] == 1:
            return float(function(truth, answers.scores[:, 0]))
        return float(np.mean([function(truth == c, answers.scores[:, c]) for c in set(truth)]))

    def baseline(self, known: np.ndarray, truth: np.ndarray) -> float:
        """Score on `truth` the mean of the `known` targets, or their most frequent class."""
        if self.regression:
            return self(truth, Answers(np.full(len(truth), known.mean())))
        n_classes = max(known.max(), truth.max()) + 1
        scores = np.zeros((len(truth), 1 if n_classes == 2 else n_classes))
        return self(truth, Answers(np.full(len(truth), np.bincount(known).argmax()), scores))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "Accuracy", "accuracy_score", "classes"),
        # The mean recall. `balanced_accuracy_score` is the same, but warns of each absent class.
        Metric("balanced-accuracy", "Balanced accuracy", "recall_score", "classes"),
        Metric("roc-auc", "ROC-AUC", "roc_auc_score", "scores"),
        Metric("average-precision", "Average precision", "average_precision_score", "scores"),
        Metric("rmse", "RMSE", "root_mean_squared_error", "values", greater_is_better=False),
        Metric("mae", "MAE", "mean_absolute_error", "values", greater_is_better=False),
        Metric("r2", "R²", "r2_score", "values"),
    )
}


def imbalance_hint(majority_share: float) -> str | None:
    """Return advice to print beside an accuracy, if the classes are very unequal."""
    if majority_share < UNEQUAL_SHARE:
        return None
    return (
        f"The classes are very unequal: always answering the largest is right for "
        f"{100 * majority_share:.1f} % of the graphs. The metrics roc-auc and balanced-accuracy "
        "say more, and the class weight 'balanced' helps to find the rare class."
    )


def pooled(held_out: HeldOut, metric: Metric) -> np.ndarray:
    """Join the folds' answers into an array whose first two axes are the costs and the samples.

    Scores become shares of their fold that rank lower, as each fold's fit has a scale of its own.
    """
    from scipy.stats import rankdata

    if metric.reads != "scores":
        return np.hstack([[one.predicted for one in answers] for _, answers in held_out])
    folds = (np.array([one.scores for one in answers]) for _, answers in held_out)
    return np.hstack([(rankdata(one, axis=1) - 0.5) / one.shape[1] for one in folds], dtype="f4")


def resampled_scores(
    metric: Metric, truth: np.ndarray, outputs: np.ndarray
) -> Callable[[Indices], Floats]:
    """Return a function that scores each row of `pooled` on some samples. Greater is better.

    A bootstrap asks for a hundred thousand scores, which would take scikit-learn minutes.
    """
    if metric.reads == "scores":
        columns = {1: 0} if outputs.shape[2] == 1 else {c: c for c in np.unique(truth)}
        rankings = {c: _ranking(metric, outputs[..., k], truth == c) for c, k in columns.items()}
    elif metric.reads == "classes":
        outputs = (outputs == truth).astype(float)
    else:
        outputs = abs(outputs - truth) ** (1 if metric.name == "mae" else 2)

    def scores(samples: Indices) -> Floats:
        counts, present = np.bincount(samples, minlength=len(truth)), np.unique(truth[samples])
        if len(present) == 1 and (metric.reads == "scores" or metric.name == "r2"):
            return np.full(len(outputs), np.nan)
        if metric.reads == "scores":
            return np.mean([one(counts) for c, one in rankings.items() if c in present], axis=0)
        weights = counts / len(samples)
        if metric.name == "balanced-accuracy":
            weights = counts / np.maximum(np.bincount(truth, counts), 1)[truth] / len(present)
        means = outputs @ weights
        if metric.name == "r2":
            return 1 - means / truth[samples].var()
        return metric.sign * (np.sqrt(means) if metric.name == "rmse" else means)

    return scores


def _ranking(metric: Metric, scores: Floats, positive: Mask) -> Callable[[Indices], Floats]:
    """Return a function from each sample's count to each row's ROC-AUC or average precision."""

    def ahead(rivals: Mask, *sides: Literal["left", "right"]) -> Callable[[Indices], Floats]:
        """Count the `rivals` that outrank each positive sample, with those level on the "right"."""
        order = np.flatnonzero(rivals)[np.argsort(-scores[:, rivals], axis=1)]
        places = [
            [np.searchsorted(-row[own], -row[positive], side) for side in sides]
            for row, own in zip(scores, order, strict=True)
        ]
        sums = np.zeros((len(order), order.shape[1] + 1), np.int64)
        flat = np.array(places) + sums.shape[1] * np.arange(len(order))[:, None, None]

        def count(counts: Indices) -> Floats:
            np.cumsum(counts.take(order), axis=1, out=sums[:, 1:])
            return sums.take(flat).mean(axis=1)

        return count

    if metric.name == "average-precision":
        hits, found = ahead(positive, "right"), ahead(np.ones_like(positive), "right")
        return lambda counts: np.average(
            hits(counts) / np.maximum(found(counts), 1), axis=1, weights=counts[positive]
        )
    misses = ahead(~positive, "left", "right")

    def area(counts: Indices) -> Floats:
        own, n_negative = counts[positive], counts[~positive].sum()
        return (n_negative - misses(counts)) @ own / (n_negative * own.sum())

    return area
