"""One fit by Newton's method along a homotopy, from a start to the optimum.

This is the parametric active-set method of Best, "An algorithm for the solution of the parametric
quadratic programming problem" (1996), which Cauwenberghs and Poggio (2000) brought to SVMs.

The start β₀ is optimal if y is replaced by y₀ = Kβ₀ + anchor (`_pretend`). The homotopy solves the
problem for y + t·(y₀ − y) as t falls from 1 to 0, so that few samples change sides more than once.
While the basis stays the same, β and the gradient are linear in t, and `Point.path` is their slope
(`_aim`, `_settle`). Each Newton step stops at the first bound, and pivots there (`_follow`).

A pivot costs the square of the tableau's size, and it is hard to foresee who will change sides
over the whole way. So `_trace` goes in stages. Each takes the *candidates*, the samples that are
next in line (`_earliest`), follows the homotopy as far as they are likely to suffice, and then
brings all the others up to date through the origin. One that was passed over is mirrored back to
the right side, and its turn comes again. `newton_fit` judges the end, and refines it if need be.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Mask
from halting.jit import borrowing, compiled, fma
from halting.svm.native import index_of, ranked
from halting.svm.problem import (
    Problem,
    Solution,
    Start,
    from_other_samples,
    intercept,
    kkt_violation,
    moved_to,
    out_of_steps,
)
from halting.svm.tableau import (
    BIAS,
    Origin,
    Tableau,
    add_products,
    build,
    carry,
    exchange,
    listed,
    plain_origin,
    read_column,
    responses,
    sweep,
)

# One round is the rule and three are rare. Only fits at the edge of precision take more.
_MAX_ROUNDS = 100
# A round that gains nothing is tried again with ten times the ridge, up to this often.
_MAX_STALLS = 8
_FIRST_RIDGE = 1e-15  # a few units in the last place
_NEAR = 1.0  # the margin
# A change of the objective below this share of Σ|β|, which is its scale, may be rounding.
_FLAT = 1e-9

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

# Pivots turn the path, so every sample is taken to near its bound at this share of the mean speed
# on top of its own.
_TURNING = 0.3
# Near the end few events are left, and a stage takes this many candidates for each, and in all.
_CANDIDATES_PER_EVENT, _FEWEST_CANDIDATES = 3, 40
# On the way, a sample enters only when it violates by this share of the margin. That skips
# passing visitors, and makes every entry a strict descent, so ties cannot cycle.
_ENTRY_SLACK = 0.01


class Point(NamedTuple):
    """A point on the homotopy, with the bias as one more entry. A basic gradient is zero."""

    beta: Floats
    gradient: Floats  # less the bias
    low: Floats
    high: Floats
    path: Floats  # how far each output would fall until the end, if the basis stayed as it is


class Stage(NamedTuple):
    """How far to follow the homotopy."""

    stop: float  # the share of the way that is to remain
    tolerance: float  # the violation that may be left at the end of the way
    other_basics: int  # the number of basic samples outside the tableau
    max_pivots: int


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
        trial = moved_to(problem.gram, best, _trace(problem, origin, start, ridge, space))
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
def _trace(problem: Problem, origin: Origin, start: Start, ridge: float, space: Floats) -> Floats:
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
            times = _event_times(origin, point, basic)
            if endings >= _FALSE_ENDINGS:
                for i in tableau.members:
                    times[i] = -1.0
            chosen, following = _earliest(times, int(most))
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
        rises = (gradient[i] > _ENTRY_SLACK) & (beta[i] < high[i])
        falls = (gradient[i] < -_ENTRY_SLACK) & (beta[i] > low[i])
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
    pivots, left = _follow(tableau, own, stage, np.empty((2, len(members))))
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
def _event_times(origin: Origin, point: Point, basic: Mask) -> Floats:
    """Estimate the share of the way after which each sample will enter or leave the basis.

    It is −1 for those that must be members, and inf for those that cannot move.
    """
    beta, gradient, low, high, path = point
    n = len(beta) - 1
    # A basic β moves in proportion to the root of its diagonal entry. Gradients move alike.
    scales, totals, counts = np.empty(n), np.zeros(2), np.zeros(2)
    for i in range(n):
        scales[i] = np.sqrt(abs(origin.matrix[i, i])) if origin.basic[i] else 1.0
        if basic[i] == origin.basic[i] and low[i] < high[i]:
            totals[int(basic[i])] += abs(path[i]) / scales[i]
            counts[int(basic[i])] += 1
    # A tiny speed where nothing moves still ranks the samples by their distance.
    gradient_speed = max(_TURNING * totals[0] / max(counts[0], 1), 1e-12)
    beta_speed = _TURNING * totals[1] / max(counts[1], 1)
    times, at_origin = np.empty(n + 1), origin.basic
    for i in range(n):
        down, up, value, rate = beta[i] - low[i], high[i] - beta[i], gradient[i], path[i]
        below = down if basic[i] else _ENTRY_SLACK + value if down > 0 else np.inf
        above = up if basic[i] else _ENTRY_SLACK - value if up > 0 else np.inf
        speed = beta_speed * scales[i] if basic[i] else gradient_speed
        falling = below / (speed + (rate if rate > 0 else 0.0))
        rising = above / (speed - (rate if rate < 0 else 0.0))
        time = falling if falling < rising else rising
        times[i] = -1.0 if basic[i] != at_origin[i] else time if time > 0 else 0.0
    times[n] = -1.0
    return times


@compiled
def _earliest(times: Floats, most: int) -> tuple[Mask, float]:
    """Choose the members, with at most `most` candidates. Also returns the next one's time."""
    ranks, needed, events, movable = np.empty(len(times), np.int64), 0, 0, 0
    for i in range(len(times)):
        ranks[i] = ranked(times[i], i)
        needed += times[i] < 0
        events += times[i] < 1
        movable += times[i] < np.inf
    candidates = min(most, _CANDIDATES_PER_EVENT * (events - needed) + _FEWEST_CANDIDATES)
    size, below, above = needed + candidates, ranked(0.0, 0) - 1, ranked(np.inf, 0) - 1
    for _ in range(64 if size < movable else 0):  # bisect for the rank of the last member
        middle, count = below + (above - below) // 2, 0
        for i in range(len(ranks)):
            count += ranks[i] <= middle
        below, above = (middle, above) if count < size else (below, middle)
        if count == size:
            break
    chosen, following = np.empty(len(times), np.bool_), ranked(np.inf, 0)
    for i in range(len(times)):
        chosen[i] = ranks[i] <= above
        following = min(following, following if chosen[i] else ranks[i])
    return chosen, np.int64(following).view(np.float64)


@borrowing
def _first_event(
    tableau: Tableau, point: Point, direction: Floats, sign: float, slack: float
) -> tuple[int, float]:
    """Return who first meets a bound, or violates by `slack`, along −sign·direction, and when."""
    basic, (beta, gradient, low, high, _) = tableau.basic, point
    never = best = ranked(np.inf, 0)
    for k in range(len(beta)):
        rate, value = sign * direction[k], gradient[k]
        down, up = beta[k] - low[k], high[k] - beta[k]
        room = down if rate > 0 else up
        distance = slack + (value if rate > 0 else -value) if room > 0 else np.inf
        distance = room if basic[k] else distance
        time = (distance if distance > 0 else 0.0) / abs(rate)
        best = min(best, ranked(time if time >= 0 else np.inf, k))  # NaN if nothing moves
    k = index_of(best)
    if best >= never:
        return k, np.inf
    rate = sign * direction[k]
    if basic[k]:
        return k, max((beta[k] - (low[k] if rate > 0 else high[k])) / rate, 0.0)
    return k, max((gradient[k] + (slack if rate > 0 else -slack)) / rate, 0.0)


@borrowing
def _best_violator(tableau: Tableau, point: Point, slack: float) -> int:
    """Return the member past `slack` whose Newton step gains most, or −1."""
    basic, diagonal, floor = tableau.basic, tableau.diagonal, tableau.floor
    beta, gradient, low, high, _ = point
    best = -1
    for k in range(len(beta)):
        size = abs(gradient[k])
        down, up = beta[k] - low[k], high[k] - beta[k]
        room = up if gradient[k] > 0 else down
        step = size / (diagonal[k] if diagonal[k] > floor[k] else floor[k])
        gain = size * (step if step < room else room)
        eligible = (size > slack) & (room > 0) & (not basic[k])
        best = max(best, ranked(gain, k) if eligible else -1)
    return index_of(best) if best >= 0 else -1


@borrowing
def _advance(tableau: Tableau, point: Point, direction: Floats, step: float) -> None:
    """Lower the outputs by step·direction."""
    basic, beta, gradient = tableau.basic, point.beta, point.gradient
    for k in range(len(beta)):
        change = direction[k]
        beta[k] = fma(-step, change if basic[k] else 0.0, beta[k])
        gradient[k] = fma(-step, 0.0 if basic[k] else change, gradient[k])


@borrowing
def _pivot(tableau: Tableau, point: Point, k: int, column: Floats) -> None:
    carry(tableau, k, column, point.path)
    sweep(tableau, k, column)
    point.gradient[k] = 0.0


@borrowing
def _is_last_basic(tableau: Tableau, stage: Stage) -> bool:
    """Return whether only one sample is basic. Σβ = 0 needs one, even if it is at a bound."""
    basic, count = tableau.basic, stage.other_basics
    for k in range(1, len(basic)):
        count += basic[k]
    return count == 1


@borrowing
def _replace_last_basic(tableau: Tableau, point: Point, k: int, j: int, column: Floats) -> None:
    """Let j take the place of k. The bias takes over j's gradient."""
    offset = point.gradient[j]
    for a in range(1, len(column)):
        point.gradient[a] -= offset
    point.beta[BIAS] += offset
    for a in (BIAS, k, j, BIAS):
        read_column(tableau, a, column)
        carry(tableau, a, column, point.path)
        sweep(tableau, a, column)


@borrowing
def _enter(tableau: Tableau, point: Point, stage: Stage, j: int, scratch: Floats) -> int:
    """Move member j downhill until it is basic or at a bound. Returns the number of pivots."""
    beta, column, other = point.beta, scratch[0], scratch[1]
    sign = 1.0 if point.gradient[j] > 0 else -1.0
    bound = point.high[j] if sign > 0 else point.low[j]
    read_column(tableau, j, column)
    for pivots in range(1, len(beta)):  # each pass that goes on removes a basic member
        column[j] = max(column[j], tableau.floor[j])
        to_minimum, to_bound = abs(point.gradient[j]) / column[j], abs(bound - beta[j])
        k, to_block = _first_event(tableau, point, column, sign, np.inf)
        step = min(to_minimum, to_bound, to_block)
        _advance(tableau, point, column, sign * step)
        beta[j] = bound if step == to_bound else beta[j] + sign * step
        if step == to_bound or np.isnan(step):
            return pivots
        if step == to_minimum:
            _pivot(tableau, point, j, column)
            return pivots
        beta[k] = point.low[k] if sign * column[k] > 0 else point.high[k]
        if _is_last_basic(tableau, stage):
            _replace_last_basic(tableau, point, k, j, other)
            return pivots
        read_column(tableau, k, other)
        carry(tableau, k, other, column)
        _pivot(tableau, point, k, other)
    return len(beta)


@borrowing
def _follow(tableau: Tableau, point: Point, stage: Stage, scratch: Floats) -> tuple[int, float]:
    """Move the point along the homotopy. Returns the pivots, and the share of the way left.

    `scratch` has room for two columns.
    """
    slack = max(_ENTRY_SLACK, stage.tolerance)
    pivots, remaining = 0, 1.0
    while pivots < stage.max_pivots:  # every pass pivots, or ends the way
        k = _best_violator(tableau, point, slack if remaining > 0 else stage.tolerance)
        if k < 0:
            if remaining <= stage.stop:
                break
            k, step = _first_event(tableau, point, point.path, 1.0, slack)
            arrived = not step < remaining - stage.stop
            _advance(tableau, point, point.path, remaining - stage.stop if arrived else step)
            remaining = stage.stop if arrived else remaining - step
            if arrived:
                continue
        if not tableau.basic[k]:
            pivots += _enter(tableau, point, stage, k, scratch)
            continue
        pivots += 1
        if _is_last_basic(tableau, stage):
            point.path[k] = 0.0  # alone, it can only be moved by rounding
        else:
            point.beta[k] = point.low[k] if point.path[k] > 0 else point.high[k]
            read_column(tableau, k, scratch[0])
            _pivot(tableau, point, k, scratch[0])
    return pivots, remaining
