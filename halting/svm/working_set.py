"""Choosing the samples that a fit keeps in its own tableau, and building that tableau.

The members are the bias, every sample that is basic in the fit but not in the origin or the other
way round, and *candidates*: the samples that the homotopy is likely to reach next.
"""

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.jit import compiled
from halting.svm.native import ranked
from halting.svm.origin import Origin, gather
from halting.svm.pivoting import BIAS, ENTRY_SLACK, Point
from halting.svm.tableau import (
    Tableau,
    add_products,
    change_basis,
    flush,
    new_tableau,
    read_column,
    sweep,
)

# Pivots turn the path, so every sample is taken to near its bound at this share of the mean speed
# on top of its own.
_TURNING = 0.3
# Near the end few events are left, and a stage takes this many candidates for each, and in all.
_CANDIDATES_PER_EVENT, _FEWEST_CANDIDATES = 3, 40
# Rows that are kept in reserve, so that the tableau can grow in place.
_ROOM_TO_GROW = 1000


@compiled
def event_times(origin: Origin, point: Point, basic: Mask) -> Floats:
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
        below = down if basic[i] else ENTRY_SLACK + value if down > 0 else np.inf
        above = up if basic[i] else ENTRY_SLACK - value if up > 0 else np.inf
        speed = beta_speed * scales[i] if basic[i] else gradient_speed
        falling = below / (speed + (rate if rate > 0 else 0.0))
        rising = above / (speed - (rate if rate < 0 else 0.0))
        time = falling if falling < rising else rising
        times[i] = -1.0 if basic[i] != at_origin[i] else time if time > 0 else 0.0
    times[n] = -1.0
    return times


@compiled
def earliest(times: Floats, most: int) -> tuple[Mask, float]:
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


@compiled
def listed(chosen: Mask) -> Indices:
    """Return the chosen indices, with the bias, which is the last, first."""
    members, count = np.empty(len(chosen) + 1, np.int64), int(chosen[-1])
    members[BIAS] = len(chosen) - 1
    for i in range(len(chosen) - 1):
        members[count] = i
        count += chosen[i]
    return members[:count]


@compiled
def build(origin: Origin, chosen: Mask, wanted: Mask, ridge: float, space: Floats) -> Tableau:
    """Return the tableau of the chosen samples, stored in `space`, with the `wanted` ones basic.

    The relative `ridge` damps steps along directions that rounding has blurred. Gradients come
    from K itself, so it does not move the solution.
    """
    members = listed(chosen)
    size = len(members)
    room = min(size + _ROOM_TO_GROW, len(chosen)) if origin.shared else size
    matrix = space[: room * room].reshape(room, room)
    basic, floor = np.empty(size, np.bool_), np.empty(size)
    for a, i in enumerate(members):
        gather(origin, i, members[a:], matrix[a, a:])
        basic[a], floor[a] = origin.basic[i], ridge * origin.lengths[i]
        matrix[a, a] += 0.0 if basic[a] else floor[a]
    tableau, column = new_tableau(members, basic, matrix, floor), np.empty(size)
    change_basis(tableau, wanted, origin.lengths)
    read_column(tableau, BIAS, column)
    sweep(tableau, BIAS, column)
    return tableau


@compiled
def _keep(tableau: Tableau, chosen: Mask) -> Tableau:
    """Return the tableau of those members that are chosen, in the same storage."""
    flush(tableau)
    members, basic, matrix, _, _, _, floor = tableau
    rows, size = np.empty(len(members), np.uint64), 0
    for a, i in enumerate(members):
        rows[size], members[size], basic[size], floor[size] = a, i, basic[a], floor[a]
        size += chosen[i]
    moved = np.empty(size)
    for a in range(size):
        source, columns, target = matrix[rows[a]], rows[a:size], matrix[a, a:]
        for b in range(len(columns)):
            moved[b] = source[columns[b]]
        for b in range(len(columns)):
            target[b] = moved[b]
    return new_tableau(members[:size], basic[:size], matrix, floor[:size])


@compiled
def exchange(origin: Origin, tableau: Tableau, chosen: Mask, ridge: float) -> Tableau:
    """Return the tableau of the chosen samples, by dropping members and adding others.

    Let m be a newcomer's column in the origin, and s be 1 where a member entered the basis since,
    −1 where it left, and else 0. The new column is m·(s = 0) − T(s·m). This multiplies by an
    explicit inverse, which is accurate enough only for the few changes from a shared origin.
    """
    kept, absent = _keep(tableau, chosen), chosen.copy()
    for i in kept.members:
        absent[i] = False
    newcomers = listed(absent)
    old, new, matrix = len(kept.members), len(newcomers), kept.matrix
    if new == 0:
        return kept
    members, basic = np.empty(old + new, np.int64), np.empty(old + new, np.bool_)
    signs, floor = np.empty(old), np.empty(old + new)
    for a in range(old + new):
        i = members[a] = kept.members[a] if a < old else newcomers[a - old]
        basic[a], floor[a] = (
            kept.basic[a] if a < old else origin.basic[i],
            ridge * origin.lengths[i],
        )
    for a in range(old):
        signs[a] = int(basic[a]) - int(origin.basic[members[a]])
    signed, columns = np.empty((new, old)), np.empty((new, old))
    for v, i in enumerate(newcomers):
        gather(origin, i, kept.members, columns[v])
        gather(origin, i, newcomers[v:], matrix[old + v, old + v :])
        for a in range(old):
            signed[v, a] = signs[a] * columns[v, a]
            columns[v, a] -= signs[a] * signed[v, a]
    add_products(kept, signed, -1.0, columns)
    corner = np.dot(signed, columns.T)
    for a in range(old):
        for v in range(new):
            matrix[a, old + v] = columns[v, a]
    for v in range(new):
        for u in range(v, new):
            matrix[old + v, old + u] -= corner[v, u]
    return new_tableau(members, basic, matrix, floor)
