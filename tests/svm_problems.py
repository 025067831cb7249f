"""Awkward C-SVC problems, and their optimality conditions in exact arithmetic."""

from fractions import Fraction

import numpy as np

KINDS = ("plain", "low-rank", "conflicts", "all-bound", "unequal", "huge", "spread", "polynomial")


def random_problem(kind, seed, n=None):
    """Return (Gram matrix, signs, C). Features are whole numbers, as histograms and walks are."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    n = n or int(rng.integers(10, 70))
    features = int(rng.integers(1, 5)) if kind == "low-rank" else int(rng.integers(5, 2 * n))
    x = rng.poisson(3, (n, features)).astype(float)
    score = x @ rng.normal(size=features) + rng.normal(size=n) * np.sqrt(features)
    y = np.where(score > np.quantile(score, 0.96 if kind == "unequal" else 0.5), 1.0, -1.0)
    y[:2] = 1, -1
    cost = 2.0 ** rng.integers(-7, 8)
    if kind == "conflicts":
        x[n // 2 :] = x[rng.integers(0, n // 4, n - n // 2)]
        x *= 4.0 ** rng.integers(0, 12)
    elif kind == "all-bound":
        x, y, cost = x[: n - n % 2], np.resize([1.0, -1.0], n - n % 2), 1e-7
    elif kind == "huge":
        x = np.column_stack([x, 4 * np.eye(n)]) * 2.0**28
    elif kind == "spread":
        x *= 2.0 ** rng.integers(0, 8, (n, 1))
    elif kind == "polynomial":
        return (x[:, :4] @ x[:, :4].T + 1) ** 3, y, cost
    return x @ x.T, y, cost


def exact_gradient(gram, y, beta):
    terms = [(j, Fraction(beta[j])) for j in np.flatnonzero(beta)]
    return [int(y[i]) - sum(b * Fraction(gram[i, j]) for j, b in terms) for i in range(len(y))]


def exact_objective(gram, y, beta):
    """βᵀKβ/2 − yᵀβ."""
    gradient = exact_gradient(gram, y, beta)
    return float(
        -sum(Fraction(b) * (g + int(s)) for b, g, s in zip(beta, gradient, y, strict=True)) / 2
    )


def exact_violation(gram, y, beta, low, high):
    gradient = np.array(exact_gradient(gram, y, beta), float)
    return max(gradient[beta < high].max() - gradient[beta > low].min(), 0)


def signed_multipliers(svc, n):
    """yα of a fitted two-class SVC or KernelSVC, with y = +1 for the second class."""
    beta = np.zeros(n)
    beta[svc.support_] = svc.dual_coef_[0]
    return beta
