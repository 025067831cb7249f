"""Two classes with their training sets, and the arrays that take their fits."""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices
from halting.jit import borrowing, compiled
from halting.svm.problem import Problem, Solution, intercept, kkt_violation
from halting.svm.twins import first_twins, paired_offsets

# With whole-number features, many graphs lie exactly on the boundary. LIBSVM's rule gives those to
# the second class, but rounding, and so the BLAS, would decide first. So the bias is lowered by
# this share of the margin, or of the largest training decision if that is less.
_TIE = 1e-6


class Subsets(NamedTuple):
    """Subset 0 is the *whole*. The others are its *folds*."""

    gram: Floats
    diagonal: Floats
    y: Floats
    weights: Floats  # (n_subsets, n): what multiplies a sample's cost; 0 if it is held out
    costs: Floats
    tolerance: float
    max_steps: Indices


class Results(NamedTuple):
    """``betas + cost * paired`` is yα."""

    betas: Floats  # (n_subsets, n_costs, n)
    paired: Floats  # (n_subsets, n)
    gradients: Floats  # (n_subsets, n): at the cost that was fitted last
    biases: Floats  # (n_subsets, n_costs), like the next two
    violations: Floats
    steps: Indices


@compiled
def new_results(subsets: Subsets) -> Results:
    """Return results in which only `paired` is filled in."""
    (n_subsets, n), twins = subsets.weights.shape, first_twins(subsets.gram, subsets.diagonal)
    paired, bounds = np.empty((n_subsets, n)), np.empty(n)
    for s in range(n_subsets):
        for i in range(n):
            bounds[i] = subsets.y[i] * subsets.weights[s, i]
        paired_offsets(twins, bounds, paired[s])
    shape = (n_subsets, len(subsets.costs))
    betas, gradients = np.zeros((n_subsets, len(subsets.costs), n)), np.zeros((n_subsets, n))
    steps = np.zeros(shape, np.int64)
    return Results(betas, paired, gradients, np.zeros(shape), np.zeros(shape), steps)


@borrowing
def has_both_classes(y: Floats, weights: Floats) -> bool:
    positive, negative = False, False
    for i in range(len(y)):
        positive |= y[i] * weights[i] > 0
        negative |= y[i] * weights[i] < 0
    return positive and negative


@compiled
def at_cost(subsets: Subsets, s: int, paired: Floats, cost: float) -> Problem:
    """Return subset s's problem, with β measured from cost·`paired`."""
    gram, diagonal, y, weights, _, tolerance, max_steps = subsets
    low, high = np.empty(len(y)), np.empty(len(y))
    for i in range(len(y)):
        low[i] = cost * (min(y[i] * weights[s, i], 0.0) - paired[i])
        high[i] = cost * (max(y[i] * weights[s, i], 0.0) - paired[i])
    return Problem(gram, diagonal, y, low, high, tolerance, np.zeros(1, np.int64), max_steps)


@borrowing
def record(results: Results, s: int, c: int, problem: Problem, found: Solution) -> None:
    """Judge subset s's fit at cost number c, and write it down."""
    beta, gradient, _ = found
    for i in range(len(beta)):
        results.betas[s, c, i], results.gradients[s, i] = beta[i], gradient[i]
    bias, reach = intercept(problem, beta, gradient), 0.0
    for i in range(len(beta)):
        if problem.low[i] < problem.high[i]:
            reach = max(reach, abs(problem.y[i] - gradient[i] + bias))
    results.biases[s, c] = bias - _TIE * min(reach, 1.0)
    results.violations[s, c] = kkt_violation(problem, beta, gradient)
    results.steps[s, c] = problem.steps[0]
