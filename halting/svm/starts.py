"""Feasible starting points, made from the solution of a nearby problem."""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats
from halting.jit import compiled
from halting.svm.native import index_of, ranked
from halting.svm.problem import Problem, intercept


class Start(NamedTuple):
    """Where a fit begins."""

    beta: Floats  # feasible
    anchor: Floats  # a gradient with which `beta` would be optimal, or nearly so
    near_beta: Floats  # any point near `beta`, feasible or not ...
    near_gradient: Floats  # ... and its true gradient


@compiled
def balanced(problem: Problem, start: Floats, gradient: Floats) -> Floats:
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
    return Start(balanced(problem, beta, gradient), gradient, beta, gradient)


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
