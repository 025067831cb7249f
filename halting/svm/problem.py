"""The dual problem of two-class C-SVC: how far a point is from solving it, and where to start.

With β = yα, C-SVC minimises βᵀKβ/2 − yᵀβ subject to Σβ = 0 and low ≤ β ≤ high. A sample is *free*
strictly between its bounds, and *capped* at one that grows with C. A held-out sample has
low = high = 0, so folds never copy K. "Gradient" means y − Kβ, the descent direction.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices
from halting.jit import borrowing, compiled, fma, inlined
from halting.svm.native import index_of, ranked

# Σβ counts as zero up to this share of Σ|β|, which allows for the rounding of a million terms.
_IMBALANCE = 1e-10


class Problem(NamedTuple):
    """One training set at one cost."""

    gram: Floats
    diagonal: Floats
    y: Floats
    low: Floats
    high: Floats
    tolerance: float
    steps: Indices  # one number: the pair steps and pivots that this fit has taken
    max_steps: Indices  # one number, which another thread sets to 0 to end all fits


class Solution(NamedTuple):
    """β with its gradient, which is ``gradient + remainder`` to twice the working precision."""

    beta: Floats
    gradient: Floats
    remainder: Floats


class Start(NamedTuple):
    """Where a fit begins."""

    beta: Floats  # feasible
    anchor: Floats  # a gradient with which `beta` would be optimal, or nearly so
    near_beta: Floats  # any point near `beta`, feasible or not ...
    near_gradient: Floats  # ... and its true gradient


@inlined
def out_of_steps(problem: Problem) -> bool:
    return problem.steps[0] >= problem.max_steps[0]


@compiled
def at_zero(y: Floats) -> Solution:
    """Return the point β = 0, whose gradient is y."""
    return Solution(np.zeros(len(y)), y.copy(), np.zeros(len(y)))


@compiled
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """Return a + b as rounded, and exactly what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@borrowing
def _add_row(weight: float, rest: float, row: Floats, sums: Floats, errors: Floats) -> None:
    for j in range(len(row)):
        product = weight * row[j]
        sums[j], lost = _two_sum(sums[j], product)
        errors[j] += fma(rest, row[j], lost + fma(weight, row[j], -product))


@compiled
def moved_to(gram: Floats, known: Solution, beta: Floats) -> Solution:
    """Return `beta` with its gradient, reading only the rows where it differs from `known`.

    Terms of 1e13 cancel to a margin of 1 on long walks, so a plain sum would drown the tolerance
    in rounding. This is Dot2 of Ogita, Rump and Oishi, "Accurate sum and dot product" (2005). It
    takes nothing from a solver but β, so the result does not depend on how β was reached.
    """
    gradient, remainder = known.gradient.copy(), known.remainder.copy()
    for i in range(len(beta)):
        if beta[i] != known.beta[i]:
            weight, rest = _two_sum(known.beta[i], -beta[i])
            _add_row(weight, rest, gram[i], gradient, remainder)
    for j in range(len(beta)):
        gradient[j], remainder[j] = _two_sum(gradient[j], remainder[j])
    return Solution(beta, gradient, remainder)


@borrowing
def kkt_violation(problem: Problem, beta: Floats, gradient: Floats) -> float:
    """Return LIBSVM's stopping measure, the gap of the most violating pair; inf if Σβ ≠ 0."""
    low, high = problem.low, problem.high
    up, down, total, size = -np.inf, np.inf, 0.0, 0.0
    for i in range(len(beta)):
        up = max(up, gradient[i] if beta[i] < high[i] else -np.inf)
        down = min(down, gradient[i] if beta[i] > low[i] else np.inf)
        total += beta[i]
        size += abs(beta[i]) + 0 * gradient[i]  # a NaN must not pass for convergence
    return max(up - down, 0.0) if abs(total) <= _IMBALANCE * size else np.inf


@borrowing
def is_solved(problem: Problem, point: Solution) -> bool:
    return kkt_violation(problem, point.beta, point.gradient) <= problem.tolerance


@borrowing
def intercept(problem: Problem, beta: Floats, gradient: Floats) -> float:
    """Return LIBSVM's bias: the mean over free samples, else the middle of what is allowed."""
    low, high = problem.low, problem.high
    up, down, total, free = -np.inf, np.inf, 0.0, 0
    for i in range(len(beta)):
        rises, falls = beta[i] < high[i], beta[i] > low[i]
        up = max(up, gradient[i] if rises else -np.inf)
        down = min(down, gradient[i] if falls else np.inf)
        total += gradient[i] if rises & falls else 0.0
        free += rises & falls
    return total / free if free else (up + down) / 2


@borrowing
def census(problem: Problem, beta: Floats) -> tuple[int, int]:
    """Return the number of free samples, and the number of capped ones."""
    low, high, free, capped = problem.low, problem.high, 0, 0
    for i in range(len(beta)):
        inside = (low[i] < beta[i]) & (beta[i] < high[i])
        free += inside
        capped += (beta[i] != 0) & (not inside)
    return free, capped


@compiled
def _balanced(problem: Problem, start: Floats, gradient: Floats) -> Floats:
    """Return `start` within its bounds. The samples nearest the margin restore Σβ = 0."""
    low, high, beta, excess = problem.low, problem.high, np.empty(len(start)), 0.0
    for i in range(len(beta)):
        beta[i] = min(max(start[i], low[i]), high[i])
        excess += beta[i]
    bias = intercept(problem, beta, gradient)
    bias = bias if np.isfinite(bias) else 0.0  # all may be on the same side
    for _ in range(len(beta)):  # each pass but the last puts one sample on a bound
        if excess == 0:
            break
        nearest = ranked(np.inf, 0)
        for i in range(len(beta)):
            room = beta[i] - low[i] if excess > 0 else high[i] - beta[i]
            nearest = min(nearest, ranked(abs(gradient[i] - bias) if room > 0 else np.inf, i))
        k = index_of(nearest)
        wanted = beta[k] - excess
        beta[k] = min(max(wanted, low[k]), high[k])
        excess = beta[k] - wanted
    return beta


@compiled
def from_other_samples(problem: Problem, beta: Floats, gradient: Floats) -> Start:
    """Start from the solution at the same cost on another training set."""
    return Start(_balanced(problem, beta, gradient), gradient, beta, gradient)


@compiled
def from_lower_cost(
    problem: Problem, before: Problem, ratio: float, beta: Floats, gradient: Floats
) -> Start:
    """Start from the solution of `before`, times the `ratio` of the costs.

    Every sample keeps its place: free, or exactly on the same bound.
    """
    low, high, y = problem.low, problem.high, problem.y
    scaled, anchor, true = np.empty(len(y)), np.empty(len(y)), np.empty(len(y))
    for i in range(len(y)):
        if beta[i] == before.low[i]:
            scaled[i] = low[i]
        elif beta[i] == before.high[i]:
            scaled[i] = high[i]
        else:
            scaled[i] = min(max(ratio * beta[i], low[i]), high[i])
        anchor[i], true[i] = ratio * gradient[i], y[i] - ratio * (y[i] - gradient[i])
    return Start(scaled, anchor, scaled, true)
