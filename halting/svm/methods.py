"""One fit by the cheaper of two methods: pair steps on a budget, and then Newton's method.

Every choice rests on counts, never on a clock, so that results can be repeated.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Mask
from halting.jit import borrowing, compiled
from halting.svm.origin import Origin, plain_origin, shared_origin
from halting.svm.problem import Problem, Solution, census, is_solved, moved_to, out_of_steps
from halting.svm.smo import Rows, Singles, pair_steps
from halting.svm.starts import Start, from_other_samples

# Pair steps aim a little below the tolerance, since their gradient drifts.
_GOAL = 0.9
# What Newton's method costs in pair steps, for each free sample: a fixed part, a part for each
# sample, and a part for each sample that the fits of one cost share. Measured on NCI1.
_NEWTON_FIXED, _NEWTON_OWN, _NEWTON_SHARED = 8, 1 / 1000, 1 / 60
# Where Newton's method fails, as on an indefinite matrix, pair steps get this many steps for each
# sample. Beyond this C·K_ii they would not arrive either.
_LAST_RESORT, _EASY = 1000, 1e4
_MAX_ROUNDS = _LAST_RESORT  # of n pair steps each, so that the largest budget can be spent
# Sharing an origin pays from this many free samples on, if free² · fits is this share of n².
_FEWEST_SHARED, _SHARING_PAYS = 400, 1 / 12
# It is brought up to date once this share of the free samples disagree with it.
_STALE = 0.15


class Space(NamedTuple):
    """Flat arrays that every fit reuses. Memory that no fit touches costs nothing."""

    tableau: Floats  # (n + 1)² entries for n samples
    origin: Floats  # as many, or none where there are no folds to share one
    rows: Singles  # n·(n + BLOCK) entries


class Budget(NamedTuple):
    """How many pair steps a fit may take."""

    granted: int
    per_free: float  # more for each free sample, as Newton's method gets dearer with them


@compiled
def break_even(n: int, n_fits: int, granted: int) -> Budget:
    """Return `granted` steps, and as many more as cost what Newton's method would."""
    return Budget(granted, _NEWTON_FIXED + n * (_NEWTON_OWN + _NEWTON_SHARED / n_fits))


@compiled
def by_pair_steps(
    problem: Problem, rows: Rows, start: Start, known: Solution, budget: Budget
) -> Solution:
    """Return the optimum, or the point at which the budget ran out.

    `known` is any point with its exact gradient; the nearer it is, the less of K is read.
    """
    n, first_step, tolerance = len(start.beta), problem.steps[0], problem.tolerance
    near = Solution(start.near_beta, start.near_gradient, np.zeros(n))
    beta, gradient, _ = moved_to(problem.gram, near, start.beta.copy())
    for _ in range(_MAX_ROUNDS):  # n steps at a time, as the free samples may multiply
        allowed = budget.granted + int(budget.per_free * census(problem, beta)[0])
        left = allowed - (problem.steps[0] - first_step)
        gap = pair_steps(problem, rows, beta, gradient, _GOAL * tolerance, min(left, n))
        if left <= n or out_of_steps(problem):
            break
        if gap < tolerance:
            known = moved_to(problem.gram, known, beta.copy())
            if is_solved(problem, known):
                return known
            gradient = known.gradient.copy()
    return moved_to(problem.gram, known, beta)


@compiled
def free_samples(problem: Problem, beta: Floats) -> Mask:
    """Return who is strictly between the bounds, with one more entry, for the bias."""
    free = np.zeros(len(beta) + 1, np.bool_)
    for i in range(len(beta)):
        free[i] = problem.low[i] < beta[i] < problem.high[i]
    return free


@compiled
def origin_near(problem: Problem, origin: Origin, free: Mask, n_fits: int, space: Space) -> Origin:
    """Return an origin for `n_fits` fits with about these free samples: shared, if that pays."""
    n, n_free, disagree = len(problem.y), 0, 0
    for i in range(n):
        n_free, disagree = n_free + free[i], disagree + (free[i] != origin.basic[i])
    pays = n_free >= _FEWEST_SHARED and n_free**2 * n_fits >= _SHARING_PAYS * n**2
    if not (pays and len(space.origin)):
        return plain_origin(problem.gram, problem.diagonal) if origin.shared else origin
    return shared_origin(origin, free, space.origin) if disagree > _STALE * n_free else origin


@borrowing
def _is_easy(problem: Problem) -> bool:
    largest = 0.0
    for i in range(len(problem.y)):
        largest = max(largest, (problem.high[i] - problem.low[i]) * abs(problem.diagonal[i]))
    return largest <= _EASY


@compiled
def last_resort(problem: Problem, rows: Rows, found: Solution) -> Solution:
    """Go on with pair steps from where Newton's method gave up, if they stand a chance."""
    if is_solved(problem, found) or not _is_easy(problem):
        return found
    start = from_other_samples(problem, found.beta, found.gradient)
    return by_pair_steps(problem, rows, start, found, Budget(_LAST_RESORT * len(problem.y), 0.0))
