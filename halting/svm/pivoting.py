"""Following a homotopy on one tableau, by Newton steps that stop at the first bound.

The point is optimal for some other linear term. That term is moved towards the true one along a
line, and the solution follows it, so that few samples change sides more than once. This is the
parametric active-set method of Best, "An algorithm for the solution of the parametric quadratic
programming problem" (1996), which Cauwenberghs and Poggio (2000) brought to SVMs.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats
from halting.jit import borrowing, fma
from halting.svm.native import index_of, ranked
from halting.svm.tableau import Tableau, carry, read_column, sweep

BIAS = 0  # its row in the tableau of a working set
# On the way, a sample enters only when it violates by this share of the margin. That skips
# passing visitors, and makes every entry a strict descent, so ties cannot cycle.
ENTRY_SLACK = 0.01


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
def follow(tableau: Tableau, point: Point, stage: Stage, scratch: Floats) -> tuple[int, float]:
    """Move the point along the homotopy. Returns the pivots, and the share of the way left.

    `scratch` has room for two columns.
    """
    slack = max(ENTRY_SLACK, stage.tolerance)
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
