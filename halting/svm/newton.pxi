# One fit by Newton's method along a homotopy, from a start to the optimum.
#
# This is the parametric active-set method of Best, "An algorithm for the solution of the parametric
# quadratic programming problem" (1996), which Cauwenberghs and Poggio (2000) brought to SVMs.
#
# The start β₀ is optimal if y is replaced by y₀ = Kβ₀ + anchor (`pretend`). The homotopy solves the
# problem for y + t·(y₀ − y) as t falls from 1 to 0, so that few samples change sides more than
# once. While the basis stays the same, β and the gradient are linear in t, and `Point.path` is
# their slope (`aim`, `settle`). Each Newton step stops at the first bound, and pivots there.
#
# A pivot costs the square of the tableau's size, and it is hard to foresee who will change sides
# over the whole way. So `trace` goes in stages. Each takes the *candidates*, the samples that are
# next in line (`choose_earliest`), follows the homotopy as far as they are likely to suffice, and
# then brings all the others up to date through the origin. One that was passed over is mirrored
# back to the right side, and its turn comes again. `by_newton` judges the end, and refines it.

cdef enum:
    MAX_ROUNDS = 100  # one is the rule and three are rare, but for fits at the edge of precision
    MAX_STALLS = 8  # a round that gains nothing is tried again with ten times the ridge
    SMALL = 128  # up to this many samples, one tableau holds them all
    # Near the end few events are left, and a stage takes this many candidates for each, and in all.
    CANDIDATES_PER_EVENT = 3
    FEWEST_CANDIDATES = 40
    # After so many stages the working set grows by `GROWTH` in each, until it holds everyone and
    # the way ends. That takes at most 40 more.
    PATIENCE = 16
    MAX_STAGES = 60
    # After the way has seemed to end this often, members are only added. A low-rank kernel could
    # otherwise swing between two working sets, each of which lacks what the other needs.
    FALSE_ENDINGS = 2
    # A member changes sides a few times at most, unless rounding has spoilt the tableau.
    PIVOTS_PER_MEMBER = 25

cdef double CANDIDATES = 130  # per stage
cdef double GROWTH = 1.3
cdef double FIRST_RIDGE = 1e-15  # a few units in the last place
cdef double NEAR = 1.0  # the margin
# A change of the objective below this share of Σ|β|, which is its scale, may be rounding.
cdef double FLAT = 1e-9
# Building anew costs more with each basic sample, so it is done less often.
cdef double CANDIDATES_PER_BASIC = 0.5
# A stage goes this far past the first event that is foreseen among the others: further if the next
# has to be built anew. It goes at least this share of the way.
cdef double OVERRUN = 1.8, OVERRUN_SHARED = 1.1, SHORTEST_STAGE = 0.02
# Shares of the tolerance: what the end of the way may leave, and what is not worth correcting.
cdef double POLISH = 0.2, NEGLIGIBLE = 0.01
# Pivots turn the path, so every sample is taken to near its bound at this share of the mean speed
# on top of its own.
cdef double TURNING = 0.3


@cython.final
cdef class Newton:
    """The homotopy of all samples, whose last entry is the bias, and that of the working set."""

    cdef Problem problem
    cdef Tableau tableau
    cdef Point point, own
    cdef flag[::1] basic, wanted, chosen
    cdef double[::1] excess  # by how much each input has yet to fall
    cdef double[::1] end  # the β at which the way ends
    cdef Solution trial
    cdef int64_t[::1] ranks  # scratch, like the next three
    cdef double[:, ::1] changes, before, response

    def __init__(self, Problem problem, capacity):
        size = capacity + 1
        self.problem, self.tableau = problem, Tableau(problem, capacity)
        self.point, self.own, self.trial = Point(size), Point(size), Solution(capacity)
        self.basic, self.wanted, self.chosen, self.ranks = np.empty((4, size), np.int64)
        self.excess, self.end = np.empty((2, size))
        self.changes, self.before, self.response = np.empty((3, 2, size))


cdef bint by_newton(
    Newton newton, Problem problem, Origin origin, Origin plain, Start start, Solution best
) noexcept nogil:
    """Move `best` to the optimum, or as near as precision allows. Returns whether it is optimal.

    The nearer `best` is, the less of K is read. `start` is overwritten.
    """
    cdef double reached, violation = INFINITY, least = INFINITY, ridge = FIRST_RIDGE
    cdef int attempt, descent, stalls = 0
    for attempt in range(MAX_ROUNDS):
        if stalls:  # rounding has spoilt the tableau: go back to K itself, and then damp the steps
            trace(newton, problem, plain, start, ridge)
        else:
            trace(newton, problem, origin, start, ridge)
        copy_solution(problem, best, newton.trial)
        move(problem, newton.trial, newton.end)
        reached = kkt_violation(problem, newton.trial)
        if reached <= problem.tolerance or (attempt == 0 and reached < NEAR):
            copy_solution(problem, newton.trial, best)
            violation = reached
        elif attempt == 0:  # the start is judged only if it may be the better point
            move(problem, best, start.beta)
            violation = kkt_violation(problem, best)
        if reached <= problem.tolerance:
            break
        descent = compare(problem, best, newton.trial)
        if descent > 0 or (descent == 0 and reached < violation):
            copy_solution(problem, newton.trial, best)
            violation = reached
        if descent < 0 or (descent == 0 and not reached < least / 2):
            ridge, stalls = ridge * 10 if stalls else ridge, stalls + 1
        least = reached if descent > 0 else min(least, reached)
        if stalls == MAX_STALLS or problem.is_out_of_steps():
            break
        start_near(problem, best, start)
    return violation <= problem.tolerance


cdef int compare(Problem problem, Solution before, Solution after) noexcept nogil:
    """Return 1 if the objective fell, 0 if it stayed the same to rounding, and else −1."""
    cdef double slope, gain = 0, size = 0, bias = intercept(problem, before.beta, before.gradient)
    cdef index i
    for i in range(problem.n):
        slope = (before.gradient[i] + after.gradient[i]) / 2 - bias
        gain += (after.beta[i] - before.beta[i]) * slope
        size += fabs(before.beta[i])
    return 1 if gain > FLAT * size else 0 if gain >= -FLAT * size else -1


cdef void trace(
    Newton newton, Problem problem, Origin origin, Start start, double ridge
) noexcept nogil:
    """Follow the homotopy from `start`, and write `newton.end`. The caller judges it."""
    cdef index i, number, endings = 0, n = problem.n
    cdef int64_t taken
    cdef bint arrived = False
    cdef Stage stage
    cdef double value
    stage.tolerance = POLISH * problem.tolerance
    pretend(problem, start, newton.point, newton.wanted)
    if not origin.shared:
        propose_core(origin, newton.wanted)
    for i in range(n + 1):
        newton.chosen[i] = newton.wanted[i] != origin.basic[i] or n <= SMALL
    if not origin.shared:
        factorise_core(origin, newton.tableau, newton.chosen, ridge)
    aim(newton, origin, start)
    copy(origin.basic, newton.basic, n + 1)
    build(newton.tableau, origin, newton.chosen, newton.wanted, ridge)
    settle(newton, origin)
    for number in range(MAX_STAGES):
        arrived = ends_optimal(newton.point, newton.basic, n + 1, stage.tolerance)
        if arrived or problem.is_out_of_steps():
            break
        mirror(newton.point, newton.basic, n + 1)
        stage.stop = plan_stage(newton, origin, number, endings, ridge) if n > SMALL else 0.0
        stage.other_basics = count_true(newton.basic, n + 1)
        stage.other_basics -= count_true(newton.tableau.basic, newton.tableau.size)
        stage.max_pivots = problem.max_steps() - problem.steps
        stage.max_pivots = min(stage.max_pivots, PIVOTS_PER_MEMBER * newton.tableau.size)
        taken = run_stage(newton, origin, stage)
        problem.steps += taken
        endings += stage.stop == 0
        if taken >= stage.max_pivots:
            break
    drop_core(origin)
    for i in range(n):
        value = newton.point.beta[i] - (newton.point.path[i] if arrived and newton.basic[i] else 0)
        newton.end[i] = clipped(value, problem.low[i], problem.high[i])


cdef void pretend(Problem problem, Start start, Point point, flag[::1] basic) noexcept nogil:
    """Make the start a point that is optimal for some linear term, and write who is basic in it."""
    cdef index i, nearest = 0, n = problem.n
    cdef double least = INFINITY, bias = intercept(problem, start.beta, start.anchor)
    copy(start.beta, point.beta, n)
    copy(problem.low, point.low, n)
    copy(problem.high, point.high, n)
    point.beta[n], point.gradient[n], point.low[n], point.high[n] = bias, 0, -INFINITY, INFINITY
    basic[n] = True
    for i in range(n):
        basic[i] = problem.is_free(i, start.beta[i])
        point.gradient[i] = 0.0 if basic[i] else start.anchor[i] - bias
    if count_true(basic, n) == 0:
        for i in range(n):
            if problem.low[i] < problem.high[i] and fabs(point.gradient[i]) < least:
                nearest, least = i, fabs(point.gradient[i])
        basic[nearest], point.gradient[nearest] = True, 0


cdef void aim(Newton newton, Origin origin, Start start) noexcept nogil:
    """Set the path towards the true problem, in the origin's basis.

    The excess is left zero wherever the wanted basis agrees with the origin's; `settle` sees to
    the others.
    """
    cdef index i, count = 0, n = origin.n
    cdef double beta_gap, gradient_gap, total = 0, bias = newton.point.beta[n]
    cdef double negligible = NEGLIGIBLE * newton.problem.tolerance
    cdef double *path = span(newton.point.path, 0, n + 1)
    cdef double *excess = span(newton.excess, 0, n + 1)
    for i in range(n):
        beta_gap = newton.point.beta[i] - start.near_beta[i]
        gradient_gap = newton.point.gradient[i] - (start.near_gradient[i] - bias)
        if origin.basic[i]:
            path[i], excess[i] = beta_gap, 0.0 if fabs(gradient_gap) < negligible else -gradient_gap
        else:
            path[i], excess[i] = gradient_gap, beta_gap
        if excess[i] != 0 and newton.wanted[i] == origin.basic[i]:
            newton.changes[0, count], newton.changes[1, count] = excess[i], 0
            newton.ranks[count], excess[i] = i, 0
            count += 1
        total += start.near_beta[i]
    path[n], excess[n] = total, 0  # the gradient of the bias is −Σβ
    respond(origin, newton.ranks, count, newton.changes, newton.response)
    for i in range(n + 1):
        path[i] += newton.response[0, i]


cdef void settle(Newton newton, Origin origin) noexcept nogil:
    """Take over the basis of a tableau that was just built, and fold the excess into the path."""
    cdef index a, i, size = newton.tableau.size
    cdef double sign
    cdef bint moves = False
    cdef double *path = span(newton.point.path, 0, origin.n + 1)
    cdef double *excess = span(newton.excess, 0, origin.n + 1)
    cdef double *inputs = span(newton.own.column, 0, size)
    cdef double *outputs = span(newton.own.other, 0, size)
    for a in range(size):
        i = newton.tableau.members[a]
        if newton.tableau.basic[a] != newton.basic[i]:  # input and output change places
            newton.basic[i] = newton.tableau.basic[a]
            sign = 1 if newton.basic[i] else -1
            path[i], excess[i] = sign * excess[i], -sign * path[i]
        inputs[a], outputs[a], excess[i] = excess[i], 0, 0
        moves |= inputs[a] != 0
    if not moves:
        return
    add_products(newton.tableau, inputs, 1, 1, outputs)
    for a in range(size):
        i = newton.tableau.members[a]
        sign = newton.basic[i] - origin.basic[i]
        newton.changes[0, a], newton.changes[1, a] = sign * outputs[a] if sign else -inputs[a], 0
        outputs[a] += path[i]
    respond(origin, newton.tableau.members, size, newton.changes, newton.response)
    for i in range(origin.n + 1):
        path[i] -= newton.response[0, i]
    for a in range(size):
        path[newton.tableau.members[a]] = outputs[a]


cdef bint ends_optimal(
    Point point, const flag[::1] basic, index size, double tolerance
) noexcept nogil:
    """Return whether the rest of the way needs no pivot. A NaN ends it too, to be judged."""
    cdef index i
    cdef double beta, moved, slope
    for i in range(size):
        beta = point.beta[i]
        moved, slope = beta - point.path[i], point.gradient[i] - point.path[i]
        if basic[i]:
            if moved < point.low[i] or moved > point.high[i]:
                return False
        elif is_violated(point, i, slope, tolerance):
            return False
    return True


cdef inline bint is_violated(Point point, index i, double slope, double slack) noexcept nogil:
    cdef bint rises = (slope > slack) & (point.beta[i] < point.high[i])
    return rises | ((slope < -slack) & (point.beta[i] > point.low[i]))


cdef void mirror(Point point, const flag[::1] basic, index size) noexcept nogil:
    """Put those who are past a bound as far before it. The end of the path stays where it is."""
    cdef index i
    cdef double beta, low, high, depth, mirrored
    for i in range(size):
        beta, low, high = point.beta[i], point.low[i], point.high[i]
        if is_violated(point, i, point.gradient[i], ENTRY_SLACK):
            mirrored = 0.0 if low < beta < high else -point.gradient[i]
            point.path[i] += mirrored - point.gradient[i]
            point.gradient[i] = mirrored
        elif (beta < low) | (beta > high):
            depth = min(max(low - beta, beta - high), (high - low) / 2)
            point.beta[i] = low + depth if beta < low else high - depth
            point.path[i] += point.beta[i] - beta


cdef double plan_stage(
    Newton newton, Origin origin, index number, index endings, double ridge
) noexcept nogil:
    """Make the working set of a stage. Returns the share of the way that is to remain after it."""
    cdef index a, i, size = origin.n + 1
    cdef double following, most = CANDIDATES
    if not origin.shared:
        most += CANDIDATES_PER_BASIC * count_true(newton.basic, size)
        propose_core(origin, newton.basic)
    most *= GROWTH ** <double> max(number - PATIENCE, 0)
    rank_events(newton.point, newton.basic, origin, newton.ranks)
    for a in range(newton.tableau.size if endings >= FALSE_ENDINGS else 0):
        i = newton.tableau.members[a]
        newton.ranks[i] = ranked(-1, i)
    following = choose_earliest(newton.ranks, size, <index> most, newton.chosen)
    if origin.shared and count_true(newton.chosen, size) <= newton.tableau.stride:
        exchange(newton.tableau, origin, newton.chosen, ridge)
    else:
        if not origin.shared:
            factorise_core(origin, newton.tableau, newton.chosen, ridge)
        build(newton.tableau, origin, newton.chosen, newton.basic, ridge)
        settle(newton, origin)
    following *= OVERRUN_SHARED if origin.shared else OVERRUN
    return clipped(1 - following, 0, 1 - SHORTEST_STAGE)


cdef void rank_events(
    Point point, const flag[::1] basic, Origin origin, int64_t[::1] ranks
) noexcept nogil:
    """Rank the samples by the share of the way after which each may enter or leave the basis.

    That time is −1 for those that must be members, and inf for those that cannot move.
    """
    cdef index i, n = origin.n, n_basic = 0, n_other = 0
    cdef double beta_speed = 0, gradient_speed = 0
    cdef double down, up, rate, below, above, speed, time
    cdef bint counts
    for i in range(n):
        counts = (basic[i] == origin.basic[i]) & (point.low[i] < point.high[i])
        speed = fabs(point.path[i])
        beta_speed += speed / origin.scales[i] if counts & basic[i] else 0.0
        gradient_speed += speed if counts & ~basic[i] else 0.0
        n_basic, n_other = n_basic + (counts & basic[i]), n_other + (counts & ~basic[i])
    # A tiny speed where nothing moves still ranks the samples by their distance.
    gradient_speed = max(TURNING * gradient_speed / max(n_other, 1), 1e-12)
    beta_speed = TURNING * beta_speed / max(n_basic, 1)
    for i in range(n):
        down, up, rate = point.beta[i] - point.low[i], point.high[i] - point.beta[i], point.path[i]
        below, above = ENTRY_SLACK + point.gradient[i], ENTRY_SLACK - point.gradient[i]
        below = down if basic[i] else below if down > 0 else INFINITY
        above = up if basic[i] else above if up > 0 else INFINITY
        speed = beta_speed * origin.scales[i]
        speed = speed if basic[i] else gradient_speed
        time = min(above / (speed - min(0.0, rate)), below / (speed + max(0.0, rate)))
        ranks[i] = ranked(max(0.0, time) if basic[i] == origin.basic[i] else -1.0, i)
    ranks[n] = ranked(-1, n)


cdef inline index count_up_to(const int64_t[::1] ranks, index size, int64_t last) noexcept nogil:
    cdef index i, count = 0
    for i in range(size):
        count += ranks[i] <= last
    return count


cdef double choose_earliest(
    const int64_t[::1] ranks, index size, index most, flag[::1] chosen
) noexcept nogil:
    """Choose the members, with at most `most` candidates. Returns the time of the next in line."""
    cdef int64_t middle, following = ranked(INFINITY, 0)
    cdef int64_t below = ranked(0, 0) - 1, above = following - 1
    cdef index i, count, needed = count_up_to(ranks, size, below)
    cdef index events = count_up_to(ranks, size, ranked(1, 0) - 1) - needed
    cdef index wanted = needed + min(most, CANDIDATES_PER_EVENT * events + FEWEST_CANDIDATES)
    for _ in range(64 if wanted < count_up_to(ranks, size, above) else 0):  # bisect for the last
        middle = below + (above - below) // 2
        count = count_up_to(ranks, size, middle)
        if count < wanted:
            below = middle
        else:
            above = middle
        if count == wanted:
            break
    for i in range(size):
        chosen[i] = ranks[i] <= above
        following = min(following, INT64_MAX if ranks[i] <= above else ranks[i])
    return score_of(following)


cdef void in_origin(Origin origin, Tableau tableau, Point own, double[:, ::1] out) noexcept nogil:
    """Write the members' inputs in the origin's basis, and how far the path lowers them."""
    cdef index a
    cdef flag basic
    for a in range(tableau.size):
        basic = origin.basic[tableau.members[a]]
        out[0, a] = -own.gradient[a] if basic else own.beta[a]
        out[1, a] = (tableau.basic[a] - basic) * own.path[a]


cdef inline void copy_entry(Point source, index i, Point target, index j) noexcept nogil:
    target.beta[j], target.gradient[j] = source.beta[i], source.gradient[i]
    target.low[j], target.high[j], target.path[j] = source.low[i], source.high[i], source.path[i]


cdef int64_t run_stage(Newton newton, Origin origin, Stage stage) noexcept nogil:
    """Follow the homotopy on the members, then update everyone. Returns the number of pivots."""
    cdef index a, i, size = newton.tableau.size
    cdef int64_t pivots
    cdef double left, fall
    for a in range(size):
        copy_entry(newton.point, newton.tableau.members[a], newton.own, a)
    in_origin(origin, newton.tableau, newton.own, newton.before)
    pivots, left = follow(newton.tableau, newton.own, stage)
    in_origin(origin, newton.tableau, newton.own, newton.changes)
    for a in range(size):  # the others' paths foresaw what a straight line would change
        newton.changes[0, a] -= newton.before[0, a]
        newton.changes[0, a] += (1 - left) * newton.before[1, a]
        newton.changes[1, a] = left * (newton.changes[1, a] - newton.before[1, a])
    respond(origin, newton.tableau.members, size, newton.changes, newton.response)
    for i in range(origin.n + 1):
        fall = (1 - left) * newton.point.path[i] + newton.response[0, i]
        lower_output(newton.point, i, newton.basic[i], fall)
    for i in range(origin.n + 1):
        newton.point.path[i] = left * newton.point.path[i] - newton.response[1, i]
    for a in range(size):
        i = newton.tableau.members[a]
        copy_entry(newton.own, a, newton.point, i)
        newton.point.path[i], newton.basic[i] = left * newton.own.path[a], newton.tableau.basic[a]
    return pivots
