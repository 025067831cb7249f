"""A rising sequence of costs, each fit starting from the one before."""

import numpy as np

from halting.arrays import Floats
from halting.svm.native import compiled
from halting.svm.newton import Problem, newton_fit, slacks
from halting.svm.optimality import (
    diagonal_of,
    intercept,
    kkt_violation,
    scaled,
    subtract_rows,
)
from halting.svm.smo import pair_steps
from halting.svm.tableau import empty_tableau


@compiled
def _census(problem: Problem, beta: Floats) -> tuple[int, int]:
    """Return the number of free samples, and of those at a bound that grows with the cost."""
    free, capped = 0, 0
    for i in range(len(beta)):
        inside = problem.low[i] < beta[i] < problem.high[i]
        free += inside
        capped += beta[i] != 0 and not inside
    return free, capped


@compiled
def _restrict(problem: Problem, start: Floats, anchor: Floats) -> tuple[Floats, Floats]:
    """Return another training set's solution made feasible for this one, and its gradient."""
    low, high, beta, excess = problem.low, problem.high, np.empty(len(start)), 0.0
    for i in range(len(beta)):
        beta[i] = min(max(start[i], low[i]), high[i])
        excess += beta[i]
    slack = slacks(problem, beta, anchor, intercept(anchor, beta, low, high))
    while excess != 0:  # the samples nearest the margin restore Σβ = 0
        k = -1
        for i in range(len(beta)):
            movable = beta[i] > low[i] if excess > 0 else beta[i] < high[i]
            if movable and (k < 0 or abs(slack[i]) < abs(slack[k])):
                k = i
        target = beta[k] - excess
        beta[k] = min(max(target, low[k]), high[k])
        excess = beta[k] - target if k >= 0 else 0.0
    change, gradient = np.empty(len(beta)), anchor.copy()
    for i in range(len(beta)):
        change[i] = beta[i] - start[i]
    subtract_rows(problem.gram, change, gradient)
    return beta, gradient


@compiled
def _rescale(before: Problem, after: Problem, ratio: float, beta: Floats, gradient: Floats) -> None:
    """Multiply β by `ratio` in place, so that bounded samples stay exactly on their bounds."""
    for i in range(len(beta)):
        if beta[i] == before.low[i] or beta[i] == before.high[i]:
            beta[i] = after.low[i] if beta[i] == before.low[i] else after.high[i]
        else:
            beta[i] = min(max(ratio * beta[i], after.low[i]), after.high[i])
        gradient[i] = after.y[i] - ratio * (after.y[i] - gradient[i])


@compiled
def _try_pair_steps(problem: Problem, beta: Floats, gradient: Floats) -> bool:
    """Take pair steps while they promise to be cheaper than Newton's. Returns whether they won."""
    gram, diagonal, _, low, high, tolerance, _, _ = problem
    n, spent = len(beta), 0
    while True:
        pair_steps(gram, diagonal, gradient, beta, low, high, 0.85 * tolerance, n)
        spent += n
        violation, free = kkt_violation(gradient, beta, low, high), _census(problem, beta)[0]
        if violation < 0.9 * tolerance:
            return True
        # A Newton fit takes about free + n/5 sweeps of a tableau of free + n/4 rows. A pair step
        # is n entries' work, each about 50 times dearer than a sweep's, which runs in the BLAS.
        budget = 2 * n + (free + n / 5) * (free + n / 4) ** 2 / (50 * n)
        if spent >= budget or (spent >= 2 * n and not violation < 1):
            return False


@compiled
def cost_path(
    gram: Floats,
    y: Floats,
    low: Floats,
    high: Floats,
    costs: Floats,
    start: Floats,
    start_gradient: Floats,
    easy: int,
    tolerance: float,
    shift: float,
    workspace: Floats,
) -> tuple[Floats, int]:
    """Return β for each rising cost, and how many costs came before the first that needed Newton.

    `low` and `high` are the bounds at cost 1. `start` is zero, or the solution at the first cost
    on other training samples; pair steps are tried on the first `easy` costs only.
    """
    n, diagonal, tableau = len(y), diagonal_of(gram), empty_tableau()
    betas, beta, gradient, anchor = np.empty((len(costs), n)), start, start_gradient, start_gradient
    problem = Problem(gram, diagonal, y, low, high, tolerance, shift, workspace)
    changes = n // 12
    for c in range(len(costs)):
        before, floor, ceiling = problem, scaled(low, costs[c]), scaled(high, costs[c])
        problem = Problem(gram, diagonal, y, floor, ceiling, tolerance, shift, workspace)
        free, capped = _census(before if c else problem, beta)
        if c == 0:
            beta, gradient = _restrict(problem, start, start_gradient)
        elif capped > (free if c < easy else 0):
            anchor = scaled(gradient, costs[c] / costs[c - 1])
            _rescale(before, problem, costs[c] / costs[c - 1], beta, gradient)
        else:
            anchor = gradient  # with nobody capped, a larger cost has the same solution
        if c < easy and not _try_pair_steps(problem, beta, gradient):
            easy, anchor = c, gradient
        if c >= easy:
            extra = 2 * changes + free // 2 + 32
            beta, gradient, tableau = newton_fit(problem, beta, gradient, anchor, tableau, extra)
        changes = 0 if c else changes
        for i in range(n):
            betas[c, i] = beta[i]
            if c:
                was = (betas[c - 1, i] > before.low[i]) + (betas[c - 1, i] >= before.high[i])
                changes += was != (beta[i] > floor[i]) + (beta[i] >= ceiling[i])
    return betas, easy
