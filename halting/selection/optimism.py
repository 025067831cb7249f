"""Every candidate's score on any resample of its held-out predictions, for `corrected_score`.

A bootstrap asks for a hundred thousand scores, which would take scikit-learn minutes.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.stats import rankdata

from halting.arrays import Floats, Indices
from halting.selection.metrics import Answers, Metric

HeldOut = Sequence[tuple[Indices, list[Answers]]]


def pooled(held_out: HeldOut, metric: Metric) -> np.ndarray:
    """Join the folds' answers into an array whose first two axes are the costs and the samples.

    Scores become shares of their fold that rank lower, as each fold's fit has a scale of its own.
    """
    if metric.reads != "scores":
        return np.hstack([[one.predicted for one in answers] for _, answers in held_out])
    folds = (np.array([one.scores for one in answers]) for _, answers in held_out)
    return np.hstack([(rankdata(one, axis=1) - 0.5) / one.shape[1] for one in folds], dtype="f4")


def resampled_scores(
    metric: Metric, truth: np.ndarray, outputs: np.ndarray
) -> Callable[[Indices], Floats]:
    """Return a function that scores each row of `pooled` on some samples. Greater is better."""
    if metric.reads == "scores":
        outputs = rankdata(-outputs, "dense", axis=1).astype(np.int64) - 1
    elif metric.reads == "classes":
        outputs = (outputs == truth).astype(float)
    else:
        outputs = abs(outputs - truth) ** (1 if metric.name == "mae" else 2)

    def scores(samples: Indices) -> Floats:
        counts, present = np.bincount(samples, minlength=len(truth)), np.unique(truth[samples])
        if len(present) == 1 and (metric.reads == "scores" or metric.name == "r2"):
            return np.full(len(outputs), np.nan)
        if metric.reads == "scores":
            columns = {1: 0} if outputs.shape[2] == 1 else {c: c for c in present}
            each = [
                _ranking(metric, outputs[..., k], truth == c, counts) for c, k in columns.items()
            ]
            return np.mean(each, axis=0)
        weights = counts / len(samples)
        if metric.name == "balanced-accuracy":
            weights = counts / np.maximum(np.bincount(truth, counts), 1)[truth] / len(present)
        means = outputs @ weights
        if metric.name == "r2":
            return 1 - means / truth[samples].var()
        return metric.sign * (np.sqrt(means) if metric.name == "rmse" else means)

    return scores


def _ranking(metric: Metric, places: Indices, positive: np.ndarray, counts: Indices) -> Floats:
    """Return each row's ROC-AUC or average precision, where place 0 has the highest score."""

    def at_each_place(chosen: np.ndarray) -> Floats:
        chosen = chosen & (counts > 0)
        return np.array([np.bincount(row[chosen], counts[chosen], len(row)) for row in places])

    hits, misses = at_each_place(positive), at_each_place(~positive)
    found, missed = hits.cumsum(axis=1), misses.cumsum(axis=1)
    if metric.name == "roc-auc":
        return (misses * (found - hits / 2)).sum(axis=1) / (found[:, -1] * missed[:, -1])
    return (hits * found / np.maximum(found + missed, 1)).sum(axis=1) / found[:, -1]
