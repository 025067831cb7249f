"""Probabilities and standard deviations, both calibrated on held-out folds.

Probabilities come from Platt's sigmoid: "Probabilistic Outputs for Support Vector Machines and
Comparisons to Regularized Likelihood Methods", 1999. With more than two classes each has its own,
and the results are scaled to sum to 1, as in scikit-learn's `CalibratedClassifierCV`.

A Gaussian process says which graphs are more uncertain than others: Rasmussen and Williams,
"Gaussian Processes for Machine Learning", 2006, algorithm 2.1, and section 2.7 for the intercept,
whose prior is flat. The held-out errors set the scale.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular
from scipy.special import expit, log_expit, logit, softmax

from halting.arrays import Floats, Indices, Mask

# A penalty too weak to matter. Platt's softened labels already keep the slope finite.
_NO_PENALTY = 1e12
_TOLERANCE = 1e-8
# Scores that differ by less than this differ by rounding; a margin is 1.
_CONSTANT = 1e-12
# The most training graphs that the process is conditioned on where there is no Gram matrix, and
# the most held-out ones that set its scale.
MOST = 2000


def calibrate(scores: Floats, classes: Indices) -> Floats:
    """Return a slope and an intercept for each column of held-out `scores`."""
    scored = [1] if scores.shape[1] == 1 else range(scores.shape[1])
    return np.array([_sigmoid(s, classes == c) for s, c in zip(scores.T, scored, strict=True)])


def _sigmoid(scores: Floats, positive: Mask) -> tuple[float, float]:
    from sklearn.linear_model import LogisticRegression  # slow to load, and only training needs it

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


def sample(positions: Indices) -> Indices:
    """Return up to `MOST` of the positions, the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(positions)[:MOST])


class Conditioned:
    """The process of amplitude 1, given the graphs of a Gram matrix, which it overwrites."""

    def __init__(self, gram: Floats, penalty: float) -> None:
        gram[np.diag_indices_from(gram)] += penalty
        self._factor, self._penalty = cholesky(gram.T, lower=True, overwrite_a=True), penalty
        self._ones = solve_triangular(self._factor, np.ones(len(gram)), lower=True)

    def variances(self, block: Floats, own: Floats) -> Floats:
        """Return those of new graphs, from their kernel with the known ones and with themselves."""
        explained = solve_triangular(self._factor, block.T, lower=True, overwrite_b=True)
        intercept = (1 - self._ones @ explained) ** 2 / (self._ones @ self._ones)
        return np.maximum(own - (explained**2).sum(axis=0), 0) + intercept + self._penalty


def amplitude(
    gram: Floats, basis: Indices, penalty: float, held_out: Iterable[tuple[Indices, Floats]]
) -> float:
    """Return the factor on the variances that gives held-out errors a mean square of 1 sd².

    `held_out` has each fold's rows of `gram` and their errors. A fold is judged by the process on
    the rest of the `basis`.
    """
    ratios = []
    for rows, errors in held_out:
        if len(rows) == 0:
            continue
        rest = np.setdiff1d(basis, rows)
        rest = rest if len(rest) else basis
        try:
            process = Conditioned(gram[np.ix_(rest, rest)], penalty)
        except LinAlgError:  # then the whole basis fails too, and `Predictor` says so
            return 0.0
        ratios.append(errors**2 / process.variances(gram[np.ix_(rows, rest)], gram[rows, rows]))
    return float(np.concatenate(ratios).mean())
