"""Our solver's driver: the order of the fits, where each starts, and which method it takes.

Each pair of classes is taken alone, in a compiled loop, as 300 classes make 44,850 pairs. For each
rising cost, the whole training set is fitted first, from its solution at the cost before. Each fold
then starts from the whole, or from its own solution at the cost before if that promises fewer
steps.

SMO goes first until it runs out of budget, and Newton's method takes over: for that cost if this
happens in a fold, and for good if it happens in the whole, since SMO only gets slower as the cost
rises. Every choice rests on counts, never on a clock, so that results can be repeated.
"""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import borrowing, compiled, inlined
from halting.svm.fits import Fits, Job, empty_fits
from halting.svm.newton import newton_fit
from halting.svm.problem import (
    Problem,
    Solution,
    Start,
    at_zero,
    census,
    from_lower_cost,
    from_other_samples,
    intercept,
    is_solved,
    kkt_violation,
    moved_to,
)
from halting.svm.smo import BLOCK, Budget, Rows, Singles, by_pair_steps, last_resort, new_rows
from halting.svm.tableau import Origin, plain_origin, shared_origin

_WHOLE = 0  # its number among the subsets
# The whole has far to go, so it gets this many pair steps for each sample on top of its budget.
_HEAD_START = 2
# A fold's own solution is far from a shared origin, which makes each pivot this much dearer.
_FAR_FROM_ORIGIN = 1.3
# What Newton's method costs in pair steps, for each free sample: a fixed part, a part for each
# sample, and a part for each sample that the fits of one cost share. Measured on NCI1.
_NEWTON_FIXED, _NEWTON_OWN, _NEWTON_SHARED = 8, 1 / 1000, 1 / 60
# Sharing an origin pays from this many free samples on, if free² · fits is this share of n².
_FEWEST_SHARED, _SHARING_PAYS = 400, 1 / 12
# It is brought up to date once this share of the free samples disagree with it.
_STALE = 0.15
# With whole-number features, many graphs lie exactly on the boundary. LIBSVM's rule gives those to
# the second class, but rounding, and so the BLAS, would decide first. So the bias is lowered by
# this share of the margin, or of the largest training decision if that is less.
_TIE = 1e-6


class Space(NamedTuple):
    """Flat arrays that every fit reuses. Memory that no fit touches costs nothing."""

    tableau: Floats  # (n + 1)² entries for n samples
    origin: Floats  # as many, or none where there are no folds to share one
    rows: Singles  # n·(n + BLOCK) entries


class Subsets(NamedTuple):
    """One pair of classes in each training set. Subset 0 is the *whole*, and the others *folds*."""

    pair: int  # its number in the job
    members: Indices  # its samples in the job
    gram: Floats
    diagonal: Floats
    y: Floats
    weights: Floats  # (n_subsets, n): what multiplies a sample's cost; 0 if it is held out
    costs: Floats
    tolerance: float
    max_steps: Indices


class Latest(NamedTuple):
    """Each subset's point at the cost that was fitted last, of shape (n_subsets, n)."""

    betas: Floats  # measured from cost·paired
    gradients: Floats
    paired: Floats


class Shared(NamedTuple):
    """What all fits of one pair of classes use."""

    subsets: Subsets
    latest: Latest
    steps: Indices  # (n_costs,): those of the whole
    rows: Rows
    space: Space


class State(NamedTuple):
    """What each fit hands on to the next."""

    origin: Origin
    whole: Solution  # at the latest cost
    whole_free: Mask
    smo: bool  # whether SMO still goes first
    steps_from_whole: int  # those of the latest fold that started from the whole


def fit_pairs(job: Job) -> Fits:
    """Fit every pair of classes on every training set, at every cost."""
    train = np.flatnonzero(job.weights[0])
    by_class = train[np.argsort(job.classes[train], kind="stable")]
    sizes = np.bincount(job.classes[train])
    n = int(np.sort(sizes)[-2:].sum())
    space = Space(
        tableau=np.empty((n + 1) ** 2),
        origin=np.empty((n + 1) ** 2 if len(job.weights) > 1 else 0),
        rows=np.empty(n * (n + BLOCK), np.float32),
    )
    fits = empty_fits(job)
    room = np.empty(n * n if n < len(job.gram) else 0)
    _fit_each(job, by_class, np.cumsum([0, *sizes]), space, room, fits)
    return fits


@compiled
def _fit_each(
    job: Job, by_class: Indices, starts: Indices, space: Space, room: Floats, fits: Fits
) -> None:
    """Fill in `fits`. Class c's training samples are ``by_class[starts[c] : starts[c + 1]]``."""
    for p in range(len(job.pairs)):
        a, b = job.pairs[p, 0], job.pairs[p, 1]
        members = _merged(by_class[starts[a] : starts[a + 1]], by_class[starts[b] : starts[b + 1]])
        _fit_subsets(_two_classes(job, p, members, room), space, fits)
        if job.max_steps[0] == 0:
            break


@compiled
def _fit_subsets(subsets: Subsets, space: Space, fits: Fits) -> None:
    """Fit every subset at every cost. A subset that lacks a class is left at zero."""
    (n_subsets, n), latest = subsets.weights.shape, _before_any_fit(subsets)
    rows = new_rows(subsets.diagonal, space.rows)
    shared = Shared(subsets, latest, fits.steps[_WHOLE, subsets.pair], rows, space)
    origin, smo_for_whole = plain_origin(subsets.gram, subsets.diagonal), True
    state = State(origin, at_zero(subsets.y), np.zeros(n + 1, np.bool_), True, 0)
    for c, cost in enumerate(subsets.costs):
        state = State(
            state.origin, state.whole, state.whole_free, smo_for_whole, state.steps_from_whole
        )
        for s in range(n_subsets):
            if not _has_both_classes(subsets.y, subsets.weights[s]):
                continue
            problem = _at_cost(subsets, s, latest.paired[s], cost)
            beta, gradient = latest.betas[s], latest.gradients[s]
            solution = Solution(beta, gradient, state.whole.remainder)  # the last is not read
            if c == 0 or not is_solved(problem, solution):  # else no multiplier had met its bound
                solution, state = _fit(shared, state, problem, s, c)
            _record(fits, subsets, latest, (s, c), problem, solution)
            smo_for_whole = state.smo if s == _WHOLE else smo_for_whole


@inlined
def _fit(shared: Shared, state: State, problem: Problem, s: int, c: int) -> tuple[Solution, State]:
    """Fit subset s at cost number c."""
    origin, whole, whole_free, smo, steps_from_whole = state
    n_fits, n = shared.subsets.weights.shape
    from_origin = origin.shared and not smo
    # The whole's steps from the cost before stand for a fold's.
    steps_from_own = shared.steps[c] * (_FAR_FROM_ORIGIN if from_origin else 1.0)
    own = c > 0 and (s == _WHOLE or steps_from_own < steps_from_whole)
    if own:
        start, point = _own_start(shared, problem, (s, c), smo), whole
    else:
        start, point = _whole_start(problem, whole, from_origin)

    if smo:
        budget = _break_even(n, n_fits, _HEAD_START * n if s == _WHOLE else 0)
        point = by_pair_steps(problem, shared.rows, start, point, budget)
        smo = is_solved(problem, point)
        if not smo:
            start = from_other_samples(problem, point.beta, point.gradient)
    if not smo:
        free = _free_samples(problem, start.beta) if s == _WHOLE else whole_free
        origin = _origin_near(problem, origin, free, n_fits, shared.space)
        point = newton_fit(problem, origin, start, point, shared.space.tableau)
        point = last_resort(problem, shared.rows, point)

    if s == _WHOLE:
        whole, whole_free = point, _free_samples(problem, point.beta)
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
    (s, c), latest, costs = place, shared.latest, shared.subsets.costs
    beta, gradient = latest.betas[s], latest.gradients[s]
    before = _at_cost(shared.subsets, s, latest.paired[s], costs[c - 1])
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


@compiled
def _break_even(n: int, n_fits: int, granted: int) -> Budget:
    """Return `granted` steps, and as many more as cost what Newton's method would."""
    return Budget(granted, _NEWTON_FIXED + n * (_NEWTON_OWN + _NEWTON_SHARED / n_fits))


@compiled
def _free_samples(problem: Problem, beta: Floats) -> Mask:
    """Return who is strictly between the bounds, with one more entry, for the bias."""
    free = np.zeros(len(beta) + 1, np.bool_)
    for i in range(len(beta)):
        free[i] = problem.low[i] < beta[i] < problem.high[i]
    return free


@compiled
def _origin_near(problem: Problem, origin: Origin, free: Mask, n_fits: int, space: Space) -> Origin:
    """Return an origin for `n_fits` fits with about these free samples: shared, if that pays."""
    n, n_free, disagree = len(problem.y), 0, 0
    for i in range(n):
        n_free, disagree = n_free + free[i], disagree + (free[i] != origin.basic[i])
    pays = n_free >= _FEWEST_SHARED and n_free**2 * n_fits >= _SHARING_PAYS * n**2
    if not (pays and len(space.origin)):
        return plain_origin(problem.gram, problem.diagonal) if origin.shared else origin
    return shared_origin(origin, free, space.origin) if disagree > _STALE * n_free else origin


@borrowing
def _record(
    fits: Fits,
    subsets: Subsets,
    latest: Latest,
    place: tuple[int, int],
    problem: Problem,
    found: Solution,
) -> None:
    """Judge a fit, and write it down. `place` numbers its subset and cost."""
    (s, c), p, (beta, gradient, _) = place, subsets.pair, found
    for a, i in enumerate(subsets.members):
        latest.betas[s, a], latest.gradients[s, a] = beta[a], gradient[a]
        rival = fits.pairs[p, int(problem.y[a] > 0)]
        fits.coefficients[s, c, rival, i], fits.paired[s, rival, i] = beta[a], latest.paired[s, a]
    bias, reach = intercept(problem, beta, gradient), 0.0
    for i in range(len(beta)):
        if problem.low[i] < problem.high[i]:
            reach = max(reach, abs(problem.y[i] - gradient[i] + bias))
    fits.biases[s, p, c] = bias - _TIE * min(reach, 1.0)
    fits.violations[s, p, c] = kkt_violation(problem, beta, gradient)
    fits.steps[s, p, c] = problem.steps[0]


@compiled
def _merged(first: Indices, second: Indices) -> Indices:
    """Merge two rising lists."""
    merged, a = np.empty(len(first) + len(second), np.int64), 0
    for k in range(len(merged)):
        takes_first = a < len(first) and (k - a == len(second) or first[a] < second[k - a])
        merged[k] = first[a] if takes_first else second[k - a]
        a += takes_first
    return merged


@compiled
def _two_classes(job: Job, p: int, members: Indices, room: Floats) -> Subsets:
    """Return the problem of pair p. Unless its `members` are everyone, `room` takes their block."""
    n, gram, first = len(members), job.gram, job.pairs[p, 0]
    diagonal, y, weights = np.empty(n), np.empty(n), np.empty((len(job.weights), n))
    for a, i in enumerate(members):
        diagonal[a], y[a] = gram[i, i], 1.0 if job.classes[i] == first else -1.0
        for s in range(len(weights)):
            weights[s, a] = job.weights[s, i]
    if n < len(gram):
        gram = room[: n * n].reshape(n, n)
        for a, i in enumerate(members):
            source, target = job.gram[i], gram[a]
            for b in range(n):
                target[b] = source[np.uint64(members[b])]
    return Subsets(p, members, gram, diagonal, y, weights, job.costs, job.tolerance, job.max_steps)


@borrowing
def _has_both_classes(y: Floats, weights: Floats) -> bool:
    positive, negative = False, False
    for i in range(len(y)):
        positive |= y[i] * weights[i] > 0
        negative |= y[i] * weights[i] < 0
    return positive and negative


@compiled
def _at_cost(subsets: Subsets, s: int, paired: Floats, cost: float) -> Problem:
    """Return subset s's problem, with β measured from cost·`paired`."""
    _, _, gram, diagonal, y, weights, _, tolerance, max_steps = subsets
    low, high = np.empty(len(y)), np.empty(len(y))
    for i in range(len(y)):
        low[i] = cost * (min(y[i] * weights[s, i], 0.0) - paired[i])
        high[i] = cost * (max(y[i] * weights[s, i], 0.0) - paired[i])
    return Problem(gram, diagonal, y, low, high, tolerance, np.zeros(1, np.int64), max_steps)


@compiled
def _before_any_fit(subsets: Subsets) -> Latest:
    """Return zeros, and the offsets of twins: identical samples of opposite classes.

    Twins end near (C, −C), where a double cannot resolve the small sum that matters. Measured from
    there they are near zero, and do not grow with C.
    """
    (n_subsets, n), twins = subsets.weights.shape, _first_twins(subsets.gram, subsets.diagonal)
    paired, bounds = np.empty((n_subsets, n)), np.empty(n)
    for s in range(n_subsets):
        for i in range(n):
            bounds[i] = subsets.y[i] * subsets.weights[s, i]
        _paired_offsets(twins, bounds, paired[s])
    return Latest(np.zeros((n_subsets, n)), np.zeros((n_subsets, n)), paired)


@compiled
def _first_twins(gram: Floats, diagonal: Floats) -> Indices:
    """Return for each sample the first one with the same row, which may be itself."""
    n = len(diagonal)
    twins = np.empty(n, np.int64)
    for i in range(n):
        row, own, first = gram[i], diagonal[i], i
        for j in range(i):  # at distance 0, to rounding
            first = min(first, j if (row[j] == own) & (diagonal[j] == own) else i)
        other, differences = gram[first], 0
        for j in range(n if first < i else 0):
            differences += row[j] != other[j]
        twins[i] = i if differences else first
    return twins


@compiled
def _paired_offsets(twins: Indices, bounds: Floats, paired: Floats) -> None:
    """Write offsets that cancel among twins, given each sample's far bound at cost 1."""
    n = len(twins)
    up, down = np.zeros(n), np.zeros(n)
    for i in range(n):
        up[twins[i]] += max(bounds[i], 0.0)
        down[twins[i]] += max(-bounds[i], 0.0)
    for i in range(n):
        up[i] = down[i] = min(up[i], down[i])
    for i in range(n):
        rise = min(max(bounds[i], 0.0), up[twins[i]])
        fall = min(max(-bounds[i], 0.0), down[twins[i]])
        up[twins[i]] -= rise
        down[twins[i]] -= fall
        paired[i] = rise - fall
