"""One fit by Newton's method: trace the homotopy, judge the result, and refine it if need be."""

import numpy as np

from halting.arrays import Floats
from halting.jit import compiled
from halting.svm.homotopy import trace
from halting.svm.origin import Origin, plain_origin
from halting.svm.problem import (
    Problem,
    Solution,
    intercept,
    kkt_violation,
    moved_to,
    out_of_steps,
)
from halting.svm.starts import Start, from_other_samples

# One round is the rule and three are rare. Only fits at the edge of precision take more.
_MAX_ROUNDS = 100
# A round that gains nothing is tried again with ten times the ridge, up to this often.
_MAX_STALLS = 8
_FIRST_RIDGE = 1e-15  # a few units in the last place
_NEAR = 1.0  # the margin
# A change of the objective below this share of Σ|β|, which is its scale, may be rounding.
_FLAT = 1e-9


@compiled
def _descent(problem: Problem, before: Solution, after: Solution) -> int:
    """Return 1 if the objective fell, 0 if it stayed the same to rounding, and else −1."""
    bias, gain, size = intercept(problem, before.beta, before.gradient), 0.0, 0.0
    for i in range(len(before.beta)):
        slope = (before.gradient[i] + after.gradient[i]) / 2 - bias
        gain += (after.beta[i] - before.beta[i]) * slope
        size += abs(before.beta[i])
    return 1 if gain > _FLAT * size else 0 if gain >= -_FLAT * size else -1


@compiled
def newton_fit(
    problem: Problem, origin: Origin, start: Start, known: Solution, space: Floats
) -> Solution:
    """Return the optimum, or the best point that precision allows.

    `known` is any point with its exact gradient; the nearer it is, the less of K is read.
    """
    best, violation, least = known, np.inf, np.inf
    ridge, stalls = _FIRST_RIDGE, 0
    for attempt in range(_MAX_ROUNDS):
        trial = moved_to(problem.gram, best, trace(problem, origin, start, ridge, space))
        reached = kkt_violation(problem, trial.beta, trial.gradient)
        if reached <= problem.tolerance:
            return trial
        if attempt == 0:  # the start is judged only if it may be the better point
            best = trial if reached < _NEAR else moved_to(problem.gram, known, start.beta)
            violation = kkt_violation(problem, best.beta, best.gradient)
        descent = _descent(problem, best, trial)
        if descent > 0 or (descent == 0 and reached < violation):
            best, violation = trial, reached
        if descent < 0 or (descent == 0 and not reached < least / 2):
            # Rounding has spoilt the tableau. Go back to K itself, and then damp the steps.
            origin = plain_origin(problem.gram, problem.diagonal)
            ridge, stalls = ridge * 10 if stalls else ridge, stalls + 1
        least = reached if descent > 0 else min(least, reached)
        if stalls == _MAX_STALLS or out_of_steps(problem):
            break
        start = from_other_samples(problem, best.beta, best.gradient)
    return best
