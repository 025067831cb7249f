"""Solving the dual on a working set by Newton steps that stop at the first bound.

The starting point is optimal for some other linear term. That term is moved to the true one
along a line, and the solution follows it, so that few samples change sides more than once.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats
from halting.svm.native import compiled, index_of, ranked, vectorised
from halting.svm.tableau import Tableau, carry, multiply, read_column, sweep


class Point(NamedTuple):
    """The members' state, with the bias last. A basic member's gradient is zero."""

    beta: Floats
    gradient: Floats  # less the bias
    low: Floats
    high: Floats
    path: Floats  # the direction in which the linear term is taking the point


@vectorised
def _first_event(
    tableau: Tableau, point: Point, direction: Floats, sign: float, slack: float
) -> tuple[int, float]:
    """Return who first meets a bound, or violates by `slack`, along −sign·direction, and when."""
    basic, beta, gradient, low, high = (
        tableau.basic,
        point.beta,
        point.gradient,
        point.low,
        point.high,
    )
    best = ranked(np.inf, 0)
    for k in range(len(beta)):
        rate, value = sign * direction[k], gradient[k]
        down, up = beta[k] - low[k], high[k] - beta[k]
        room = down if rate > 0 else up
        distance = slack + (value if rate > 0 else -value) if room > 0 else np.inf
        distance = room if basic[k] else distance
        time = (distance if distance > 0 else 0.0) / abs(rate) if rate != 0 else np.inf
        best = min(best, ranked(time, k))
    k = index_of(best)
    if best >= ranked(np.inf, 0):
        return k, np.inf
    rate = sign * direction[k]
    if basic[k]:
        return k, max((beta[k] - (low[k] if rate > 0 else high[k])) / rate, 0.0)
    return k, max((gradient[k] + (slack if rate > 0 else -slack)) / rate, 0.0)


@vectorised
def _best_violator(tableau: Tableau, point: Point, slack: float) -> int:
    """Return the member past `slack` whose Newton step gains most, or −1."""
    basic, diagonal, floor = tableau.basic, tableau.diagonal, tableau.floor
    beta, gradient, low, high = point.beta, point.gradient, point.low, point.high
    best = 0
    for k in range(len(beta)):
        size = abs(gradient[k])
        down, up = beta[k] - low[k], high[k] - beta[k]
        room = up if gradient[k] > 0 else down
        step = size / (diagonal[k] if diagonal[k] > floor[k] else floor[k])
        gain = size * (step if step < room else room)
        eligible = (size > slack) & (room > 0) & (not basic[k])
        best = max(best, ranked(gain, k) if eligible else 0)
    return index_of(best) if best > 0 else -1


@vectorised
def _advance(tableau: Tableau, point: Point, direction: Floats, step: float) -> None:
    basic, beta, gradient = tableau.basic, point.beta, point.gradient
    for k in range(len(beta)):
        change = step * direction[k]
        beta[k] -= change if basic[k] else 0.0
        gradient[k] -= 0.0 if basic[k] else change


@compiled
def _toggle(tableau: Tableau, point: Point, k: int, column: Floats) -> None:
    carry(tableau, k, column, point.path)
    sweep(tableau, k, column)
    point.gradient[k] = 0.0


@compiled
def _is_last_basic(tableau: Tableau) -> bool:
    count = 0
    for k in range(len(tableau.basic)):
        count += tableau.basic[k]
    return count == 2


@compiled
def _enter(tableau: Tableau, point: Point, j: int, column: Floats, other: Floats) -> int:
    """Move member j downhill until it is basic or at a bound. Returns the steps taken."""
    beta, bias = point.beta, len(point.beta) - 1
    sign = 1.0 if point.gradient[j] > 0 else -1.0
    bound = point.high[j] if sign > 0 else point.low[j]
    read_column(tableau, j, column)
    steps = 0
    while True:  # each pass that goes on removes a basic member
        steps += 1
        column[j] = max(column[j], tableau.floor[j])
        to_minimum, to_bound = abs(point.gradient[j]) / column[j], abs(bound - beta[j])
        k, to_block = _first_event(tableau, point, column, sign, np.inf)
        step = min(to_minimum, to_bound, to_block)
        _advance(tableau, point, column, sign * step)
        beta[j] += sign * step
        if step == to_bound:
            beta[j] = bound
            break
        if step == to_minimum:
            _toggle(tableau, point, j, column)
            break
        beta[k] = point.low[k] if sign * column[k] > 0 else point.high[k]
        if _is_last_basic(tableau):
            # Σβ = 0 needs one basic sample, so j takes k's place and the bias takes j's gradient.
            offset = point.gradient[j]
            for index in (bias, k, j, bias):
                read_column(tableau, index, other)
                carry(tableau, index, other, point.path)
                sweep(tableau, index, other)
            for index in range(bias):
                point.gradient[index] -= offset
            break
        read_column(tableau, k, other)
        carry(tableau, k, other, column)
        _toggle(tableau, point, k, other)
    return steps


@compiled
def solve_working_set(
    tableau: Tableau, point: Point, residual: Floats, slack: float, tolerance: float
) -> int:
    """Optimise the members, whose true gradient is ``point.gradient + residual``.

    On the way, a member enters only when it violates by `slack`. That skips passing visitors and
    makes every entry a strict descent, so ties cannot cycle. Returns the number of steps.
    """
    size = len(residual)
    column, other = np.zeros(size), np.empty(size)
    for k in range(size):
        column[k] = residual[k] if tableau.basic[k] else 0.0
    moved = multiply(tableau, column)
    for k in range(size):
        point.path[k] = moved[k] - (0.0 if tableau.basic[k] else residual[k])
    steps, remaining = 0, 1.0
    while steps < 20 * size + 100:
        k = _best_violator(tableau, point, slack if remaining > 0 else tolerance)
        if k >= 0:
            steps += _enter(tableau, point, k, column, other)
            continue
        if remaining == 0:
            break
        k, step = _first_event(tableau, point, point.path, 1.0, slack)
        step = min(step, remaining)
        _advance(tableau, point, point.path, step)
        remaining -= step
        if remaining == 0:
            continue
        if not tableau.basic[k]:
            steps += _enter(tableau, point, k, column, other)
        elif _is_last_basic(tableau):
            point.path[k] = 0.0  # alone, it can only be moved by rounding
        else:
            point.beta[k] = point.low[k] if point.path[k] > 0 else point.high[k]
            read_column(tableau, k, other)
            _toggle(tableau, point, k, other)
            steps += 1
    return steps
