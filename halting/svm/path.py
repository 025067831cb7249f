"""The order of one pair of classes' fits, and where each starts.

For each rising cost, the whole training set is fitted first, from its solution at the cost before.
Each fold then starts from the whole, or from its own solution at the cost before if that promises
fewer steps. Pair steps go first until they run out of budget, for that cost if it happens in a
fold, and for good if it happens in the whole: they only get slower as the cost rises.
"""

import numpy as np

from halting.jit import compiled
from halting.svm.methods import (
    Space,
    break_even,
    by_pair_steps,
    free_samples,
    last_resort,
    origin_near,
)
from halting.svm.newton import newton_fit
from halting.svm.origin import plain_origin
from halting.svm.problem import Problem, Solution, at_zero, census, is_solved, moved_to
from halting.svm.smo import new_rows
from halting.svm.starts import Start, from_lower_cost, from_other_samples
from halting.svm.subsets import Results, Subsets, at_cost, has_both_classes, new_results, record

# The whole has far to go, so it gets this many pair steps for each sample on top of its budget.
_HEAD_START = 2
# A fold's own solution is far from a shared origin, which makes each pivot this much dearer.
_FAR_FROM_ORIGIN = 1.3


@compiled
def _own_start(
    subsets: Subsets, results: Results, s: int, c: int, problem: Problem, pairs: bool
) -> Start:
    """Start from subset s's solution at the cost before number c.

    If most support vectors are free, they will stay about where they are. Newton's method needs
    them scaled all the same, because it pays for each that leaves its bound.
    """
    beta, gradient, costs = results.betas[s, c - 1], results.gradients[s], subsets.costs
    before = at_cost(subsets, s, results.paired[s], costs[c - 1])
    free, capped = census(before, beta)
    if pairs and capped <= free:
        return from_other_samples(problem, beta, gradient)
    return from_lower_cost(problem, before, costs[c] / costs[c - 1], beta, gradient)


@compiled
def _whole_start(problem: Problem, whole: Solution, shared: bool) -> tuple[Start, Solution]:
    """Start from the whole's solution. Also returns a nearby point with its exact gradient.

    Moving that point to the start reads the held-out rows once instead of twice. A `shared` origin
    is better off without it, because it would have to undo the change in every free sample.
    """
    start = from_other_samples(problem, whole.beta, whole.gradient)
    if shared:
        return start, whole
    known = moved_to(problem.gram, whole, start.beta)
    return Start(start.beta, start.anchor, start.beta, known.gradient), known


@compiled
def fit_subsets(subsets: Subsets, space: Space) -> Results:
    """Fit every subset at every cost. A subset that lacks a class is left at zero."""
    (n_subsets, n), results = subsets.weights.shape, new_results(subsets)
    origin = plain_origin(subsets.gram, subsets.diagonal)
    rows = new_rows(subsets.diagonal, space.rows)
    whole, whole_free = at_zero(subsets.y), np.zeros(n + 1, np.bool_)
    pairs_serve_whole = True
    from_whole = 0  # the steps of the latest fold that started from the whole
    for c, cost in enumerate(subsets.costs):
        pairs = pairs_serve_whole
        for s in range(n_subsets):
            if not has_both_classes(subsets.y, subsets.weights[s]):
                continue
            problem = at_cost(subsets, s, results.paired[s], cost)
            found = Solution(results.betas[s, max(c - 1, 0)], results.gradients[s], whole.remainder)
            if c == 0 or not is_solved(problem, found):  # else no multiplier had met its bound
                # The whole's steps from the cost before stand for a fold's.
                far = _FAR_FROM_ORIGIN if origin.shared and not pairs else 1.0
                own = c > 0 and (s == 0 or far * results.steps[0, c] < from_whole)
                if own:
                    start, found = _own_start(subsets, results, s, c, problem, pairs), whole
                else:
                    start, found = _whole_start(problem, whole, origin.shared and not pairs)
                comparable = s > 0 and not own
                if pairs:
                    budget = break_even(n, n_subsets, 0 if s else _HEAD_START * n)
                    found = by_pair_steps(problem, rows, start, found, budget)
                    if not is_solved(problem, found):
                        start = from_other_samples(problem, found.beta, found.gradient)
                        pairs, pairs_serve_whole = False, s > 0
                        from_whole, comparable = 0, False  # pivots are no pair steps
                if not pairs:
                    free = whole_free if s else free_samples(problem, start.beta)
                    origin = origin_near(problem, origin, free, n_subsets, space)
                    found = newton_fit(problem, origin, start, found, space.tableau)
                    found = last_resort(problem, rows, found)
                if s == 0:
                    whole, whole_free = found, free_samples(problem, found.beta)
                from_whole = problem.steps[0] if comparable else from_whole
            record(results, s, c, problem, found)
    return results
