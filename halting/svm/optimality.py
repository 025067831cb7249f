"""The dual problem, and how far a point is from solving it.

With β = yα, C-SVC minimises βᵀKβ/2 − yᵀβ subject to Σβ = 0 and low ≤ β ≤ high. A held-out
sample has low = high = 0, so folds never copy K. "Gradient" means y − Kβ, the descent direction.
"""

import numpy as np

from halting.arrays import Floats
from halting.jit import compiled, fma


@compiled
def diagonal_of(gram: Floats) -> Floats:
    """Return the diagonal as a contiguous array."""
    diagonal = np.empty(len(gram))
    for i in range(len(gram)):
        diagonal[i] = gram[i, i]
    return diagonal


@compiled
def scaled(values: Floats, factor: float) -> Floats:
    """Return factor·values; a loop compiles much sooner than an array expression."""
    out = np.empty(len(values))
    for i in range(len(values)):
        out[i] = factor * values[i]
    return out


@compiled
def subtract_rows(gram: Floats, weights: Floats, out: Floats) -> None:
    """Subtract K·weights from `out` in twice the working precision, skipping zero weights.

    Terms of 1e13 cancel to a margin of 1 on long walks, so a plain sum would drown the tolerance
    in rounding. This is Ogita, Rump and Oishi's Dot2; memory, not arithmetic, limits its speed.
    """
    error = np.zeros(len(out))
    for i in range(len(weights)):
        weight, row = -weights[i], gram[i]
        if weight != 0:
            for j in range(len(out)):
                product = weight * row[j]
                total = out[j] + product
                part = total - out[j]
                lost = (out[j] - (total - part)) + (product - part)
                error[j] += lost + fma(weight, row[j], -product)
                out[j] = total
    for j in range(len(out)):
        out[j] += error[j]


@compiled
def fresh_gradient(gram: Floats, y: Floats, beta: Floats) -> Floats:
    """Return y − Kβ, computed from β alone."""
    gradient = y.copy()
    subtract_rows(gram, beta, gradient)
    return gradient


@compiled
def rounding_matters(diagonal: Floats, beta: Floats, tolerance: float) -> bool:
    """Return whether the rounding of a plain Kβ can reach a hundredth of the tolerance."""
    total, longest = 0.0, 0.0
    for i in range(len(beta)):
        length = np.sqrt(abs(diagonal[i]))  # |K_ij| is at most the product of two lengths
        total += abs(beta[i]) * length
        longest = max(longest, length)
    return 2.0**-52 * total * longest > tolerance / 100


@compiled
def kkt_violation(gradient: Floats, beta: Floats, low: Floats, high: Floats) -> float:
    """Return LIBSVM's stopping measure, the gap of the most violating pair; inf if Σβ ≠ 0."""
    up, down, total, size = -np.inf, np.inf, 0.0, 0.0
    for i in range(len(beta)):
        if beta[i] < high[i]:
            up = max(up, gradient[i])
        if beta[i] > low[i]:
            down = min(down, gradient[i])
        total += beta[i]
        size += abs(beta[i]) + 0 * gradient[i]  # a NaN must not pass for convergence
    return max(up - down, 0.0) if abs(total) <= 1e-10 * size else np.inf


@compiled
def intercept(gradient: Floats, beta: Floats, low: Floats, high: Floats) -> float:
    """Return LIBSVM's bias: the mean over free samples, else the middle of what is allowed."""
    up, down, total, free = -np.inf, np.inf, 0.0, 0
    for i in range(len(beta)):
        if low[i] < beta[i] < high[i]:
            total += gradient[i]
            free += 1
        elif beta[i] < high[i]:
            up = max(up, gradient[i])
        elif beta[i] > low[i]:
            down = min(down, gradient[i])
    return total / free if free else (up + down) / 2


@compiled
def judge(
    gram: Floats,
    y: Floats,
    low: Floats,
    high: Floats,
    costs: Floats,
    betas: Floats,
    tolerance: float,
) -> tuple[Floats, Floats, Floats]:
    """Return the gradient, bias and violation of each row of `betas`, from the row alone.

    `low` and `high` are the bounds at cost 1. Every solver's answer passes through here.
    """
    gradients, diagonal = np.dot(betas, gram), diagonal_of(gram)
    biases, violations = np.empty(len(costs)), np.empty(len(costs))
    for c in range(len(costs)):
        beta, gradient, exact = (
            betas[c],
            gradients[c],
            rounding_matters(diagonal, betas[c], tolerance),
        )
        for i in range(len(y)):
            gradient[i] = y[i] if exact else y[i] - gradient[i]
        if exact:
            subtract_rows(gram, beta, gradient)
        floor, ceiling = scaled(low, costs[c]), scaled(high, costs[c])
        biases[c] = intercept(gradient, beta, floor, ceiling)
        violations[c] = kkt_violation(gradient, beta, floor, ceiling)
    return gradients, biases, violations
