"""Pair steps (SMO) from any start, chosen as in Fan, Chen and Lin, "Working set selection using
second order information for training support vector machines" (2005).

On a well-conditioned kernel with thousands of free samples, these beat any factorisation. Memory
limits their speed, so they read K in single precision, as LIBSVM does. Their result is judged in
full precision like any other, and they go on from there if rounding has misled them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Mask
from halting.jit import borrowing, compiled, inlined
from halting.svm.problem import (
    Problem,
    Solution,
    Start,
    census,
    from_other_samples,
    intercept,
    is_solved,
    moved_to,
    out_of_steps,
)

Singles = NDArray[np.float32]

# Samples are ranked in blocks, with the place in the block packed into the low bits of the score.
# Rows are padded to whole blocks, so that the compiler can unroll them.
BLOCK = 128
# The least curvature that ranks a pair, as a share of K's scale: single precision knows no less.
_FLATTEST = np.float32(1e-7)
_ALL_BUT_SIGN = (1 << 31) - 1
# Pair steps aim a little below the tolerance, since their gradient drifts.
_GOAL = 0.9
# Where Newton's method fails, as on an indefinite matrix, pair steps get this many steps for each
# sample. Beyond this C·K_ii they would not arrive either.
_LAST_RESORT, _EASY = 1000, 1e4
_MAX_ROUNDS = _LAST_RESORT  # of n pair steps each, so that the largest budget can be spent


class Rows(NamedTuple):
    """K·scale in single precision. A row is converted when it is first needed."""

    matrix: Singles  # (n, width), where the width is n rounded up to whole blocks
    ready: Mask  # (n,)
    diagonal: Singles  # (width,)
    scale: float
    scratch: Singles  # (3, width), for `pair_steps`


class Budget(NamedTuple):
    """How many pair steps a fit may take."""

    granted: int
    per_free: float  # more for each free sample, as Newton's method gets dearer with them


@compiled
def new_rows(diagonal: Floats, space: Singles) -> Rows:
    n, largest = len(diagonal), 0.0
    width = -(-n // BLOCK) * BLOCK
    for value in diagonal:
        largest = max(largest, abs(value))
    scale, scaled = 1 / largest if largest > 0 else 1.0, np.zeros(width, np.float32)
    for i in range(n):
        scaled[i] = scale * diagonal[i]
    matrix, scratch = space[: n * width].reshape(n, width), np.empty((3, width), np.float32)
    return Rows(matrix, np.zeros(n, np.bool_), scaled, scale, scratch)


@borrowing
def _convert(rows: Rows, gram: Floats, i: int) -> None:
    row, scale = rows.matrix[i], rows.scale
    if not rows.ready[i]:
        source, rows.ready[i] = gram[i], True
        for j in range(len(source)):
            row[j] = scale * source[j]
        for j in range(len(source), len(row)):
            row[j] = 0.0


@inlined
def _ranked(score: np.float32, place: int) -> np.int32:
    """Do what `native.ranked` does, in 32 bits and within a block."""
    bits = np.float32(score).view(np.int32)
    return np.int32(((bits ^ ((bits >> 31) & _ALL_BUT_SIGN)) & -BLOCK) | place)


@borrowing
def _step_and_find_peak(
    gradient: Singles, rising: Singles, step: np.float32, first: Singles, second: Singles
) -> int:
    """Update the gradient for a step, and return the sample that most wants to rise."""
    best, peak = _ranked(np.float32(-np.inf), 0), 0
    for block in range(len(gradient) // BLOCK):
        top = best
        for place in range(BLOCK):
            k = np.uint64(block * BLOCK + place)
            gradient[k] -= step * (first[k] - second[k])
            top = max(top, _ranked(gradient[k] + rising[k], place))
        if top > best:
            best, peak = top, block * BLOCK + int(top & (BLOCK - 1))
    return peak


@borrowing
def _find_partner(
    gradient: Singles, falling: Singles, diagonal: Singles, i: int, row: Singles
) -> tuple[int, float]:
    """Return the sample whose pair with i gains most, and the widest gap of any such pair."""
    peak, own = gradient[i], diagonal[i]
    best, partner, widest = np.int32(0), i, np.int32(0)
    for block in range(len(gradient) // BLOCK):
        top = best
        for place in range(BLOCK):
            k = np.uint64(block * BLOCK + place)
            gap = peak - (gradient[k] + falling[k])
            curvature = own + diagonal[k] - (row[k] + row[k])
            gain = gap * abs(gap) / (curvature if curvature > _FLATTEST else _FLATTEST)
            top = max(top, _ranked(gain, place))
            # Positive floats compare as their bits do, and integer maxima are vectorised.
            widest = max(widest, np.float32(gap).view(np.int32))
        if top > best:
            best, partner = top, block * BLOCK + int(top & (BLOCK - 1))
    return partner, float(np.int32(widest).view(np.float32))


@borrowing
def pair_steps(
    problem: Problem, rows: Rows, beta: Floats, gradient: Floats, goal: float, budget: int
) -> float:
    """Improve β and its approximate gradient in place. Returns the gap that seems to be left.

    It stops once that gap is below `goal`, or after `budget` steps.
    """
    gram, diagonal, low, high = problem.gram, problem.diagonal, problem.low, problem.high
    n, width, bias = len(beta), len(rows.diagonal), intercept(problem, beta, gradient)
    # Adding ±inf bars a sample from a side, with one load instead of three.
    slopes, rising, falling = rows.scratch[0], rows.scratch[1], rows.scratch[2]
    for k in range(width):
        slopes[k] = gradient[k] - bias if k < n else 0.0
        rising[k] = 0.0 if k < n and beta[k] < high[k] else -np.inf
        falling[k] = 0.0 if k < n and beta[k] > low[k] else np.inf
    first, second, step, gap = rows.diagonal, rows.diagonal, 0.0, np.inf
    for taken in range(budget + 1):
        i = _step_and_find_peak(slopes, rising, np.float32(step / rows.scale), first, second)
        if i >= n or rising[i] < 0:  # only a NaN outranks those who may rise
            break
        _convert(rows, gram, i)
        first = rows.matrix[i]
        j, gap = _find_partner(slopes, falling, rows.diagonal, i, first)
        if gap < goal or j >= n or taken == budget or out_of_steps(problem):
            break
        _convert(rows, gram, j)
        second = rows.matrix[j]
        curvature = (diagonal[i] - gram[i, j]) + (diagonal[j] - gram[i, j])
        up, down = high[i] - beta[i], beta[j] - low[j]
        step = (slopes[i] - slopes[j]) / curvature if curvature > 0 else np.inf
        step = min(up, down, step)
        beta[i] = high[i] if step == up else beta[i] + step
        beta[j] = low[j] if step == down else beta[j] - step
        for k in (i, j):
            rising[k] = 0.0 if beta[k] < high[k] else -np.inf
            falling[k] = 0.0 if beta[k] > low[k] else np.inf
        problem.steps[0] += 1
    for k in range(n):
        gradient[k] = slopes[k] + bias
    return gap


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
