"""From a start to the optimum of all samples, in stages that each work on few of them.

The start β₀ is optimal if y is replaced by y₀ = Kβ₀ + anchor (`_pretend`). The homotopy solves the
problem for y + t·(y₀ − y) as t falls from 1 to 0. While the basis stays the same, β and the
gradient are linear in t, and `Point.path` is their slope (`_aim`, `_settle`).

A pivot costs the square of the tableau's size, and it is hard to foresee who will change sides
over the whole way. So each stage takes the samples that are next in line, follows the homotopy as
far as they are likely to suffice, and then brings all the others up to date through the origin.
One that was passed over is mirrored back to the right side, and its turn comes again.
"""

import numpy as np

from halting.arrays import Floats, Mask
from halting.jit import borrowing, compiled
from halting.svm.origin import Origin, responses
from halting.svm.pivoting import ENTRY_SLACK, Point, Stage, follow
from halting.svm.problem import Problem, intercept, out_of_steps
from halting.svm.starts import Start
from halting.svm.tableau import Tableau, add_products
from halting.svm.working_set import build, earliest, event_times, exchange, listed

# Up to this many samples, one tableau holds them all.
_SMALL = 128
# Candidates per stage. Building anew costs more with each basic sample, so it is done less often.
_CANDIDATES, _CANDIDATES_PER_BASIC = 130, 0.5
# A stage goes this far past the first event that is foreseen among the others: further if the next
# has to be built anew. It goes at least this share of the way.
_OVERRUN, _OVERRUN_SHARED, _SHORTEST_STAGE = 1.8, 1.1, 0.02
# After so many stages the working set grows by this factor in each, until it holds everyone and
# the way ends. That takes at most 40 more.
_PATIENCE, _GROWTH, _MAX_STAGES = 16, 1.3, 60
# After the way has seemed to end this often, members are only added. A low-rank kernel could
# otherwise swing between two working sets, each of which lacks what the other needs.
_FALSE_ENDINGS = 2
# A member changes sides a few times at most, unless rounding has spoilt the tableau.
_PIVOTS_PER_MEMBER = 25
# Shares of the tolerance: what the end of the way may leave, and what is not worth correcting.
_POLISH, _NEGLIGIBLE = 0.2, 0.01


@compiled
def _pretend(problem: Problem, start: Start) -> tuple[Point, Mask]:
    """Return the start as a point that is optimal for some linear term, and who is basic in it."""
    n, bias = len(start.beta), intercept(problem, start.beta, start.anchor)
    beta, gradient, low, high = np.empty(n + 1), np.zeros(n + 1), np.empty(n + 1), np.empty(n + 1)
    basic, any_free, nearest, least = np.ones(n + 1, np.bool_), False, 0, np.inf
    beta[n], low[n], high[n] = bias, -np.inf, np.inf
    for i in range(n):
        beta[i], low[i], high[i] = start.beta[i], problem.low[i], problem.high[i]
        basic[i] = low[i] < beta[i] < high[i]
        gradient[i] = 0.0 if basic[i] else start.anchor[i] - bias
        any_free |= basic[i]
        if low[i] < high[i] and abs(gradient[i]) < least:
            nearest, least = i, abs(gradient[i])
    if not any_free:
        basic[nearest], gradient[nearest] = True, 0.0
    return Point(beta, gradient, low, high, np.empty(n + 1)), basic


@compiled
def _aim(origin: Origin, point: Point, wanted: Mask, start: Start, negligible: float) -> Floats:
    """Set the path towards the true problem, in the origin's basis.

    Returns by how much the inputs have yet to fall. That is zero wherever the `wanted` basis
    agrees with the origin's; `_settle` sees to the others.
    """
    n, total = len(start.beta), 0.0
    excess, moves = np.empty(n + 1), np.zeros(n + 1, np.bool_)
    for i in range(n):
        beta_gap = point.beta[i] - start.near_beta[i]
        gradient_gap = point.gradient[i] - (start.near_gradient[i] - point.beta[n])
        if origin.basic[i]:
            point.path[i] = beta_gap
            excess[i] = 0.0 if abs(gradient_gap) < negligible else -gradient_gap
        else:
            point.path[i], excess[i] = gradient_gap, beta_gap
        moves[i] = excess[i] != 0 and wanted[i] == origin.basic[i]
        total += start.near_beta[i]
    point.path[n], excess[n] = total, 0.0  # the gradient of the bias is −Σβ
    moving = listed(moves)
    changes = np.zeros((2, len(moving)))
    for a, i in enumerate(moving):
        changes[0, a], excess[i] = excess[i], 0.0
    response = responses(origin, moving, changes)[0]
    for i in range(n + 1):
        point.path[i] += response[i]
    return excess


@compiled
def _settle(origin: Origin, tableau: Tableau, point: Point, basic: Mask, excess: Floats) -> None:
    """Take over the basis of a tableau that was just built, and fold `excess` into the path."""
    members, path = tableau.members, point.path
    inputs, outputs = np.empty((1, len(members))), np.zeros((1, len(members)))
    for a, i in enumerate(members):
        if tableau.basic[a] != basic[i]:  # input and output change places
            sign = 1.0 if tableau.basic[a] else -1.0
            path[i], excess[i], basic[i] = sign * excess[i], -sign * path[i], tableau.basic[a]
        inputs[0, a], excess[i] = excess[i], 0.0
    if not inputs.any():
        return
    add_products(tableau, inputs, 1.0, outputs)
    changes, settled = np.zeros((2, len(members))), np.empty(len(members))
    for a, i in enumerate(members):
        sign = int(basic[i]) - int(origin.basic[i])
        changes[0, a] = sign * outputs[0, a] if sign else -inputs[0, a]
        settled[a] = path[i] + outputs[0, a]
    response = responses(origin, members, changes)[0]
    for i in range(len(path)):
        path[i] -= response[i]
    for a, i in enumerate(members):
        path[i] = settled[a]


@borrowing
def _ends_optimal(point: Point, basic: Mask, tolerance: float) -> bool:
    """Return whether the rest of the way needs no pivot. A NaN ends it too, to be judged."""
    beta, gradient, low, high, path = point
    wrong = 0
    for i in range(len(beta)):
        moved, slope = beta[i] - path[i], gradient[i] - path[i]
        outside = (moved < low[i]) | (moved > high[i])
        rises = (slope > tolerance) & (beta[i] < high[i])
        falls = (slope < -tolerance) & (beta[i] > low[i])
        wrong += outside if basic[i] else rises | falls
    return wrong == 0


@borrowing
def _mirror(point: Point, basic: Mask) -> None:
    """Put those who are past a bound as far before it. The end of the path stays where it is."""
    beta, gradient, low, high, path = point
    for i in range(len(beta)):
        rises = (gradient[i] > ENTRY_SLACK) & (beta[i] < high[i])
        falls = (gradient[i] < -ENTRY_SLACK) & (beta[i] > low[i])
        if rises | falls:
            mirrored = 0.0 if low[i] < beta[i] < high[i] else -gradient[i]
            path[i], gradient[i] = path[i] + (mirrored - gradient[i]), mirrored
        elif (beta[i] < low[i]) | (beta[i] > high[i]):
            depth = min(max(low[i] - beta[i], beta[i] - high[i]), (high[i] - low[i]) / 2)
            mirrored = low[i] + depth if beta[i] < low[i] else high[i] - depth
            path[i], beta[i] = path[i] + (mirrored - beta[i]), mirrored


@compiled
def _in_origin(origin: Origin, tableau: Tableau, own: Point) -> Floats:
    """Return the members' inputs in the origin's basis, and how far the path lowers them."""
    out = np.empty((2, len(tableau.members)))
    for a, i in enumerate(tableau.members):
        out[0, a] = -own.gradient[a] if origin.basic[i] else own.beta[a]
        out[1, a] = (int(tableau.basic[a]) - int(origin.basic[i])) * own.path[a]
    return out


@compiled
def _run_stage(origin: Origin, tableau: Tableau, point: Point, basic: Mask, stage: Stage) -> int:
    """Follow the homotopy on the members, then update everyone. Returns the number of pivots."""
    members, (beta, gradient, low, high, path) = tableau.members, point
    rows = np.empty((5, len(members)))
    own = Point(rows[0], rows[1], rows[2], rows[3], rows[4])
    for a, i in enumerate(members):
        own.beta[a], own.gradient[a], own.path[a] = beta[i], gradient[i], path[i]
        own.low[a], own.high[a] = low[i], high[i]
    before = _in_origin(origin, tableau, own)
    pivots, left = follow(tableau, own, stage, np.empty((2, len(members))))
    changes = _in_origin(origin, tableau, own)
    for a in range(len(members)):  # the others' paths foresaw what a straight line would change
        changes[0, a] = changes[0, a] - before[0, a] + (1 - left) * before[1, a]
        changes[1, a] = left * (changes[1, a] - before[1, a])
    response = responses(origin, members, changes)
    for i in range(len(beta)):
        fall = (1 - left) * path[i] + response[0, i]
        beta[i] -= fall if basic[i] else 0.0
        gradient[i] -= 0.0 if basic[i] else fall
        path[i] = left * path[i] - response[1, i]
    for a, i in enumerate(members):
        beta[i], gradient[i], path[i] = own.beta[a], own.gradient[a], left * own.path[a]
        basic[i] = tableau.basic[a]
    return pivots


@compiled
def _count(mask: Mask) -> int:
    count = 0
    for i in range(len(mask)):
        count += mask[i]
    return count


@compiled
def trace(problem: Problem, origin: Origin, start: Start, ridge: float, space: Floats) -> Floats:
    """Return the β at which the homotopy from `start` ends. Its caller judges it."""
    point, wanted = _pretend(problem, start)
    n, tolerance = len(start.beta), _POLISH * problem.tolerance
    basic, chosen = origin.basic.copy(), np.empty(n + 1, np.bool_)
    excess = _aim(origin, point, wanted, start, _NEGLIGIBLE * problem.tolerance)
    for i in range(n + 1):
        chosen[i] = wanted[i] != basic[i] or n <= _SMALL
    tableau = build(origin, chosen, wanted, ridge, space)
    _settle(origin, tableau, point, basic, excess)
    arrived, endings = False, 0
    for number in range(_MAX_STAGES):
        arrived = _ends_optimal(point, basic, tolerance)
        if arrived or out_of_steps(problem):
            break
        _mirror(point, basic)
        stop, n_basic = 0.0, _count(basic)
        if n > _SMALL:
            most = _CANDIDATES + (0 if origin.shared else _CANDIDATES_PER_BASIC * n_basic)
            most *= _GROWTH ** max(number - _PATIENCE, 0)
            times = event_times(origin, point, basic)
            if endings >= _FALSE_ENDINGS:
                for i in tableau.members:
                    times[i] = -1.0
            chosen, following = earliest(times, int(most))
            overrun = _OVERRUN_SHARED if origin.shared else _OVERRUN
            stop = min(max(1 - overrun * following, 0.0), 1 - _SHORTEST_STAGE)
            if origin.shared and _count(chosen) <= len(tableau.matrix):
                tableau = exchange(origin, tableau, chosen, ridge)
            else:
                tableau = build(origin, chosen, basic, ridge, space)
                _settle(origin, tableau, point, basic, excess)
        allowed = problem.max_steps[0] - problem.steps[0]
        pivots = min(_PIVOTS_PER_MEMBER * len(tableau.members), allowed)
        stage = Stage(stop, tolerance, _count(basic) - _count(tableau.basic), pivots)
        taken = _run_stage(origin, tableau, point, basic, stage)
        problem.steps[0] += taken
        endings += stop == 0
        if taken >= pivots:
            break
    beta = np.empty(n)
    for i in range(n):
        value = point.beta[i] - (point.path[i] if arrived and basic[i] else 0.0)
        beta[i] = min(max(value, problem.low[i]), problem.high[i])
    return beta
