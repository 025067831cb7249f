# Following the homotopy on a working set: each step goes to the first bound, and pivots there.

from libc.math cimport isnan

# On the way, a sample enters only when it violates by this share of the margin. That skips
# passing visitors, and makes every entry a strict descent, so ties cannot cycle.
cdef double ENTRY_SLACK = 0.01


@cython.final
cdef class Point:
    """A point on the homotopy, with the bias as one more entry. A basic gradient is zero."""

    cdef double[::1] beta, low, high
    cdef double[::1] gradient  # less the bias
    cdef double[::1] path  # how far each output would fall until the end, in the present basis
    cdef double[::1] column, other  # scratch

    def __init__(self, size):
        self.beta, self.low, self.high, self.gradient = np.empty((4, size))
        self.path, self.column, self.other = np.empty((3, size))


# How far to follow the homotopy.
cdef struct Stage:
    double stop  # the share of the way that is to remain
    double tolerance  # the violation that may be left at the end of the way
    index other_basics  # the number of basic samples outside the tableau
    int64_t max_pivots


cdef (index, double) first_event(
    Tableau tableau, Point point, const double[::1] direction, double sign, double slack
) noexcept nogil:
    """Return who first meets a bound, or violates by `slack`, along −sign·direction, and when."""
    cdef index k
    cdef int64_t never = ranked(INFINITY, 0), best = never
    cdef double rate, value, down, up, room, distance, time
    for k in range(tableau.size):
        rate, value = sign * direction[k], point.gradient[k]
        down, up = point.beta[k] - point.low[k], point.high[k] - point.beta[k]
        room = down if rate > 0 else up
        distance = slack + (value if rate > 0 else -value) if room > 0 else INFINITY
        time = max(0.0, room if tableau.basic[k] else distance) / fabs(rate)
        best = min(best, ranked(time if time >= 0 else INFINITY, k))  # NaN if nothing moves
    k = index_of(best)
    if best >= never:
        return k, INFINITY
    rate = sign * direction[k]
    if tableau.basic[k]:
        return k, max((point.beta[k] - (point.low[k] if rate > 0 else point.high[k])) / rate, 0.0)
    return k, max((point.gradient[k] + (slack if rate > 0 else -slack)) / rate, 0.0)


cdef index best_violator(Tableau tableau, Point point, double slack) noexcept nogil:
    """Return the member past `slack` whose Newton step gains most, or −1."""
    cdef index k
    cdef int64_t best = -1
    cdef double size, down, up, room, gain
    cdef bint eligible
    for k in range(tableau.size):
        size = fabs(point.gradient[k])
        down, up = point.beta[k] - point.low[k], point.high[k] - point.beta[k]
        room = up if point.gradient[k] > 0 else down
        gain = size * min(room, size / max(tableau.floor[k], tableau.diagonal[k]))
        eligible = (size > slack) & (room > 0) & (tableau.basic[k] == 0)
        best = max(best, ranked(gain if eligible else -1.0, k))
    return index_of(best) if best >= 0 else -1


cdef inline void lower_output(Point point, index k, flag basic, double fall) noexcept nogil:
    point.beta[k] -= fall if basic else 0.0
    point.gradient[k] -= 0.0 if basic else fall


cdef void advance(
    Tableau tableau, Point point, const double[::1] direction, double step
) noexcept nogil:
    """Lower the outputs by step·direction."""
    cdef index k
    for k in range(tableau.size):
        lower_output(point, k, tableau.basic[k], step * direction[k])


cdef void pivot(Tableau tableau, Point point, index k, const double[::1] column) noexcept nogil:
    carry(tableau, k, column, point.path)
    sweep(tableau, k, column)
    point.gradient[k] = 0


cdef inline bint is_last_basic(Tableau tableau, Stage stage) noexcept nogil:
    """Return whether only one sample is basic. Σβ = 0 needs one, even if it is at a bound."""
    if stage.other_basics > 1:
        return False
    return stage.other_basics + count_true(tableau.basic, tableau.size) - tableau.basic[BIAS] == 1


cdef void replace_last_basic(Tableau tableau, Point point, index k, index j) noexcept nogil:
    """Let j take the place of k. The bias takes over j's gradient."""
    cdef index a
    cdef index[4] order = [BIAS, k, j, BIAS]
    cdef double offset = point.gradient[j]
    for a in range(1, tableau.size):
        point.gradient[a] -= offset
    point.beta[BIAS] += offset
    for a in range(4):
        read_column(tableau, order[a], point.other)
        carry(tableau, order[a], point.other, point.path)
        sweep(tableau, order[a], point.other)


cdef index enter(Tableau tableau, Point point, Stage stage, index j) noexcept nogil:
    """Move member j downhill until it is basic or at a bound. Returns the number of pivots."""
    cdef index k, pivots
    cdef double step, to_minimum, to_bound, to_block, sign = 1 if point.gradient[j] > 0 else -1
    cdef double bound = point.high[j] if sign > 0 else point.low[j]
    read_column(tableau, j, point.column)
    for pivots in range(1, tableau.size):  # each pass that goes on removes a basic member
        point.column[j] = max(point.column[j], tableau.floor[j])
        to_minimum = fabs(point.gradient[j]) / point.column[j]
        to_bound = fabs(bound - point.beta[j])
        k, to_block = first_event(tableau, point, point.column, sign, INFINITY)
        step = min(to_minimum, to_bound, to_block)
        advance(tableau, point, point.column, sign * step)
        point.beta[j] = bound if step == to_bound else point.beta[j] + sign * step
        if step == to_bound or isnan(step) or tableau.problem.is_cancelled():
            return pivots
        if step == to_minimum:
            pivot(tableau, point, j, point.column)
            return pivots
        point.beta[k] = point.low[k] if sign * point.column[k] > 0 else point.high[k]
        if is_last_basic(tableau, stage):
            replace_last_basic(tableau, point, k, j)
            return pivots
        read_column(tableau, k, point.other)
        carry(tableau, k, point.other, point.column)
        pivot(tableau, point, k, point.other)
    return tableau.size


cdef (int64_t, double) follow(Tableau tableau, Point point, Stage stage) noexcept nogil:
    """Move the point along the homotopy. Returns the pivots, and the share of the way left."""
    cdef index k
    cdef int64_t pivots = 0
    cdef double step, remaining = 1, slack = max(ENTRY_SLACK, stage.tolerance)
    # Every pass pivots, or ends the way.
    while pivots < stage.max_pivots and not tableau.problem.is_cancelled():
        k = best_violator(tableau, point, slack if remaining > 0 else stage.tolerance)
        if k < 0:
            if remaining <= stage.stop:
                break
            k, step = first_event(tableau, point, point.path, 1, slack)
            if not step < remaining - stage.stop:
                advance(tableau, point, point.path, remaining - stage.stop)
                remaining = stage.stop
                continue
            advance(tableau, point, point.path, step)
            remaining -= step
        if not tableau.basic[k]:
            pivots += enter(tableau, point, stage, k)
            continue
        pivots += 1
        if is_last_basic(tableau, stage):
            point.path[k] = 0  # alone, it can only be moved by rounding
        else:
            point.beta[k] = point.low[k] if point.path[k] > 0 else point.high[k]
            read_column(tableau, k, point.column)
            pivot(tableau, point, k, point.column)
    return pivots, remaining
