"""Probabilities from scores, by Platt's sigmoid.

Platt, "Probabilistic Outputs for Support Vector Machines and Comparisons to Regularized Likelihood
Methods", 1999. With more than two classes each has its own sigmoid, and the results are scaled to
sum to 1, as in scikit-learn's `CalibratedClassifierCV`.
"""

import numpy as np
from scipy.special import expit, log_expit, logit, softmax
from sklearn.linear_model import LogisticRegression

from halting.arrays import Floats, Indices, Mask

# A penalty too weak to matter. Platt's softened labels already keep the slope finite.
_NO_PENALTY = 1e12
_TOLERANCE = 1e-8
# Scores that differ by less than this differ by rounding; a margin is 1.
_CONSTANT = 1e-12


def calibrate(scores: Floats, classes: Indices) -> Floats:
    """Return a slope and an intercept for each column of held-out `scores`."""
    scored = [1] if scores.shape[1] == 1 else range(scores.shape[1])
    return np.array([_sigmoid(s, classes == c) for s, c in zip(scores.T, scored, strict=True)])


def _sigmoid(scores: Floats, positive: Mask) -> tuple[float, float]:
    n, n_positive = len(scores), positive.sum()
    labels = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n - n_positive + 2))
    centre, spread = scores.mean(), scores.std()
    if spread > _CONSTANT:
        # A soft label is one sample of each class, with weights that add up to 1.
        fit = LogisticRegression(C=_NO_PENALTY, solver="newton-cholesky", tol=_TOLERANCE).fit(
            np.tile((scores - centre) / spread, 2)[:, None],
            np.repeat([1, 0], n),
            sample_weight=np.concatenate([labels, 1 - labels]),
        )
        slope = fit.coef_.item() / spread
        if slope > 0:
            return slope, fit.intercept_.item() - slope * centre
    # Scores that do no better than chance say nothing, which leaves the class's share.
    return 0.0, logit(labels.mean())


def balanced_threshold(sigmoids: Floats, share: float) -> tuple[float, Floats]:
    """Return the score whose probability is the second class's share, and sigmoids with it at 0.

    Dividing there makes the mean of the two classes' recalls largest. Balanced weights aim at that
    too, but they lose their effect as a fit comes to separate its training graphs.
    """
    [(slope, intercept)] = sigmoids
    if slope == 0:
        return 0.0, sigmoids
    return (logit(share) - intercept) / slope, np.array([[slope, logit(share)]])


def probabilities(scores: Floats, sigmoids: Floats) -> Floats:
    """Return the probability of each class, of shape (n_graphs, n_classes).

    >>> probabilities(np.array([[0.0], [np.log(3)]]), np.array([[1.0, 0.0]])).round(9).tolist()
    [[0.5, 0.5], [0.25, 0.75]]
    """
    logits = scores * sigmoids[:, 0] + sigmoids[:, 1]
    if logits.shape[1] == 1:
        return expit(np.hstack([-logits, logits]))
    return softmax(log_expit(logits), axis=1)
