"""One C-SVC fit by Newton's method: choose a working set, solve it, check everyone, repeat."""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.svm.native import compiled, ranked
from halting.svm.optimality import (
    fresh_gradient,
    intercept,
    kkt_violation,
    rounding_matters,
    subtract_rows,
)
from halting.svm.pivoting import Point, solve_working_set
from halting.svm.tableau import Tableau, build_tableau, empty_tableau

_ROUNDS = 200
_STALLS = 8
_RIDGE = 1e-15
_ENTRY_SLACK = 0.01  # of the margin
_SMALL = 256  # up to this many samples, one tableau holds them all


class Problem(NamedTuple):
    """A dual problem at one cost, as `optimality` states it."""

    gram: Floats
    diagonal: Floats
    y: Floats
    low: Floats
    high: Floats
    tolerance: float
    shift: float  # a typical diagonal entry, see `build_tableau`
    workspace: Floats


@compiled
def slacks(problem: Problem, beta: Floats, gradient: Floats, bias: float) -> Floats:
    """Return how far each sample is from wanting to move: negative if it does, inf if it cannot."""
    slack = np.empty(len(beta))
    for i in range(len(beta)):
        rising = bias - gradient[i] if beta[i] < problem.high[i] else np.inf
        falling = gradient[i] - bias if beta[i] > problem.low[i] else np.inf
        slack[i] = min(rising, falling)
    return slack


@compiled
def _working_set(problem: Problem, beta: Floats, slack: Floats, extra: int) -> tuple[Indices, Mask]:
    """Return the free samples with the `extra` of least slack, and which should be basic."""
    n = len(beta)
    free, ranks = np.zeros(n, np.bool_), np.empty(n, np.int64)
    n_free, n_movable, nearest = 0, 0, 0
    for i in range(n):
        free[i] = problem.low[i] < beta[i] < problem.high[i]
        ranks[i] = ranked(-np.inf if free[i] else slack[i], i)
        n_free += free[i]
        n_movable += slack[i] < np.inf
        nearest = i if abs(slack[i]) < abs(slack[nearest]) else nearest
    size = n_movable if n_movable <= _SMALL else min(n_free + extra, n_movable)
    below, above = ranked(-np.inf, 0) - 1, ranked(np.inf, 0) - 1
    while size < n_movable and below + 1 < above:  # bisect for the size-th smallest rank
        middle, count = (below >> 1) + (above >> 1) + ((below | above) & 1), 0
        for i in range(n):
            count += ranks[i] <= middle
        below, above = (middle, above) if count < size else (below, middle)
    members, count = np.empty(size, np.int64), 0
    for i in range(n):
        if ranks[i] <= above:
            members[count] = i
            count += 1
    if n_free == 0:  # Σβ = 0 needs one basic sample, even at a bound
        free[nearest if ranks[nearest] <= above else members[0]] = True
    return members, free


@compiled
def _covers(tableau: Tableau, members: Indices, slack: Floats, tolerance: float) -> bool:
    """Return whether a tableau holds every violator among `members`, and most of the others."""
    held, missing = np.zeros(len(slack), np.bool_), 0
    for i in tableau.members:
        held[i] = True
    for i in members:
        if not held[i] and slack[i] < -tolerance:
            return False
        missing += not held[i]
    return len(tableau.members) > 0 and 20 * missing <= len(members)


@compiled
def _round(
    problem: Problem, tableau: Tableau, beta: Floats, gradient: Floats, bias: float, slack: Floats
) -> Floats:
    """Return β with the tableau's members optimised, starting as if they had the given slacks."""
    size = len(tableau.members)
    values, pretended, residual = np.zeros(size + 1), np.zeros(size + 1), np.zeros(size + 1)
    low, high = np.zeros(size + 1), np.zeros(size + 1)
    low[size], high[size] = -np.inf, np.inf
    for a, i in enumerate(tableau.members):
        values[a], low[a], high[a] = beta[i], problem.low[i], problem.high[i]
        if not (tableau.basic[a] or low[a] < beta[i] < high[a]):
            # Mirroring a violation makes the point optimal, and spreads out the entries.
            pretended[a] = abs(slack[i]) if beta[i] == high[a] else -abs(slack[i])
        residual[a] = gradient[i] - bias - pretended[a]
    for i in range(len(beta)):
        residual[size] -= beta[i]
    point = Point(values, pretended, low, high, np.zeros(size + 1))
    tolerance = problem.tolerance / 5
    solve_working_set(tableau, point, residual, max(_ENTRY_SLACK, tolerance), tolerance)
    moved = beta.copy()
    for a, i in enumerate(tableau.members):
        moved[i] = min(max(values[a], low[a]), high[a])
    return moved


@compiled
def _update_gradient(problem: Problem, beta: Floats, gradient: Floats, moved: Floats) -> Floats:
    if rounding_matters(problem.diagonal, moved, problem.tolerance) or rounding_matters(
        problem.diagonal, beta, problem.tolerance
    ):
        return fresh_gradient(problem.gram, problem.y, moved)
    change, updated = np.empty(len(beta)), gradient.copy()
    for i in range(len(beta)):
        change[i] = moved[i] - beta[i]
    subtract_rows(problem.gram, change, updated)
    return updated


@compiled
def newton_fit(
    problem: Problem, beta: Floats, gradient: Floats, anchor: Floats, tableau: Tableau, extra: int
) -> tuple[Floats, Floats, Tableau]:
    """Return the optimal β, its gradient and its tableau, or the best that precision allows.

    `anchor` is the gradient with which the feasible start `beta` was optimal in a nearby problem.
    The first working set takes the `extra` samples nearest that margin. `tableau` may be empty.
    """
    low, high, tolerance = problem.low, problem.high, problem.tolerance
    ridge, stalls, stale, least = _RIDGE, 0, False, np.inf
    for attempt in range(_ROUNDS):
        violation = kkt_violation(gradient, beta, low, high)
        if violation < 0.9 * tolerance or stalls == _STALLS:
            break
        bias = intercept(anchor, beta, low, high)
        slack = slacks(problem, beta, anchor, bias)
        if attempt > 0:
            violators = 0
            for i in range(len(slack)):
                violators += slack[i] < -tolerance / 2
            extra = min(4 * violators + 32, max(2 * extra, _SMALL))
        members, wanted = _working_set(problem, beta, slack, extra)
        if stale or not _covers(tableau, members, slack, tolerance / 4):
            tableau = build_tableau(
                problem.gram, members, wanted, problem.shift, ridge, problem.workspace
            )
        moved = _round(problem, tableau, beta, gradient, bias, slack)
        updated = _update_gradient(problem, beta, gradient, moved)
        gain, size = 0.0, 0.0  # the fall of the objective, and its scale
        for i in range(len(beta)):
            gain += (moved[i] - beta[i]) * ((gradient[i] + updated[i]) / 2 - bias)
            size += abs(beta[i])
        reached = kkt_violation(updated, moved, low, high)
        if gain > 1e-9 * size or (gain > -1e-9 * size and reached < violation):
            beta, gradient = moved, updated
        # Neither measure improved: rounding has spoilt the tableau, so rebuild it more damped.
        stale = not (gain > 1e-9 * size or (gain > -1e-9 * size and reached < least / 2))
        if stale:
            ridge, stalls = ridge * 10 if stalls else ridge, stalls + 1
        anchor, least = gradient, reached if gain > 1e-9 * size else min(least, reached)
    return beta, gradient, empty_tableau() if stalls else tableau
