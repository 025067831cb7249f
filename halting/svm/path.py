"""The order of one pair of classes' fits, where each starts, and which method it takes.

For each rising cost, the whole training set is fitted first, from its solution at the cost before.
Each fold then starts from the whole, or from its own solution at the cost before if that promises
fewer steps. SMO goes first until it runs out of budget: for that cost if this happens in a fold,
and for good if it happens in the whole, since SMO only gets slower as the cost rises.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Mask
from halting.jit import compiled, inlined
from halting.svm.methods import (
    Space,
    break_even,
    by_pair_steps,
    free_samples,
    last_resort,
    origin_near,
)
from halting.svm.newton import newton_fit
from halting.svm.origin import Origin, plain_origin
from halting.svm.problem import Problem, Solution, at_zero, census, is_solved, moved_to
from halting.svm.smo import Rows, new_rows
from halting.svm.starts import Start, from_lower_cost, from_other_samples
from halting.svm.subsets import Results, Subsets, at_cost, has_both_classes, new_results, record

_WHOLE = 0  # its number among the subsets
# The whole has far to go, so it gets this many pair steps for each sample on top of its budget.
_HEAD_START = 2
# A fold's own solution is far from a shared origin, which makes each pivot this much dearer.
_FAR_FROM_ORIGIN = 1.3


class Shared(NamedTuple):
    """What all fits of one pair of classes use."""

    subsets: Subsets
    results: Results
    rows: Rows
    space: Space


class State(NamedTuple):
    """What each fit hands on to the next."""

    origin: Origin
    whole: Solution  # at the latest cost
    whole_free: Mask
    smo: bool  # whether SMO still goes first
    steps_from_whole: int  # those of the latest fold that started from the whole


@compiled
def fit_subsets(subsets: Subsets, space: Space) -> Results:
    """Fit every subset at every cost. A subset that lacks a class is left at zero."""
    (n_subsets, n), results = subsets.weights.shape, new_results(subsets)
    shared = Shared(subsets, results, new_rows(subsets.diagonal, space.rows), space)
    origin, smo_for_whole = plain_origin(subsets.gram, subsets.diagonal), True
    state = State(origin, at_zero(subsets.y), np.zeros(n + 1, np.bool_), True, 0)
    for c, cost in enumerate(subsets.costs):
        state = State(
            state.origin, state.whole, state.whole_free, smo_for_whole, state.steps_from_whole
        )
        for s in range(n_subsets):
            if not has_both_classes(subsets.y, subsets.weights[s]):
                continue
            problem = at_cost(subsets, s, results.paired[s], cost)
            beta, gradient = results.betas[s, max(c - 1, 0)], results.gradients[s]
            solution = Solution(beta, gradient, state.whole.remainder)  # the last is not read
            if c == 0 or not is_solved(problem, solution):  # else no multiplier had met its bound
                solution, state = _fit(shared, state, problem, s, c)
            record(results, s, c, problem, solution)
            smo_for_whole = state.smo if s == _WHOLE else smo_for_whole
    return results


@inlined
def _fit(shared: Shared, state: State, problem: Problem, s: int, c: int) -> tuple[Solution, State]:
    """Fit subset s at cost number c."""
    origin, whole, whole_free, smo, steps_from_whole = state
    n_fits, n = shared.subsets.weights.shape
    from_origin = origin.shared and not smo
    # The whole's steps from the cost before stand for a fold's.
    steps_from_own = shared.results.steps[_WHOLE, c] * (_FAR_FROM_ORIGIN if from_origin else 1.0)
    own = c > 0 and (s == _WHOLE or steps_from_own < steps_from_whole)
    if own:
        start, point = _own_start(shared, problem, (s, c), smo), whole
    else:
        start, point = _whole_start(problem, whole, from_origin)

    if smo:
        budget = break_even(n, n_fits, _HEAD_START * n if s == _WHOLE else 0)
        point = by_pair_steps(problem, shared.rows, start, point, budget)
        smo = is_solved(problem, point)
        if not smo:
            start = from_other_samples(problem, point.beta, point.gradient)
    if not smo:
        free = free_samples(problem, start.beta) if s == _WHOLE else whole_free
        origin = origin_near(problem, origin, free, n_fits, shared.space)
        point = newton_fit(problem, origin, start, point, shared.space.tableau)
        point = last_resort(problem, shared.rows, point)

    if s == _WHOLE:
        whole, whole_free = point, free_samples(problem, point.beta)
    if smo != state.smo:
        steps_from_whole = 0  # pair steps say nothing about pivots
    elif s != _WHOLE and not own:
        steps_from_whole = problem.steps[0]
    return point, State(origin, whole, whole_free, smo, steps_from_whole)


@compiled
def _own_start(shared: Shared, problem: Problem, place: tuple[int, int], smo: bool) -> Start:
    """Start from a subset's own solution at the cost before. `place` numbers the subset and cost.

    If most support vectors are free, they will stay about where they are. Newton's method needs
    them scaled all the same, because it pays for each that leaves its bound.
    """
    (s, c), results, costs = place, shared.results, shared.subsets.costs
    beta, gradient = results.betas[s, c - 1], results.gradients[s]
    before = at_cost(shared.subsets, s, results.paired[s], costs[c - 1])
    free, capped = census(before, beta)
    if smo and capped <= free:
        return from_other_samples(problem, beta, gradient)
    return from_lower_cost(problem, before, costs[c] / costs[c - 1], beta, gradient)


@compiled
def _whole_start(problem: Problem, whole: Solution, from_origin: bool) -> tuple[Start, Solution]:
    """Start from the whole's solution. Also returns a nearby point with its exact gradient.

    Moving that point to the start reads the held-out rows once instead of twice. A fit from a
    shared origin is better off without it, as it would have to undo the change in each free sample.
    """
    start = from_other_samples(problem, whole.beta, whole.gradient)
    if from_origin:
        return start, whole
    known = moved_to(problem.gram, whole, start.beta)
    return Start(start.beta, start.anchor, start.beta, known.gradient), known
