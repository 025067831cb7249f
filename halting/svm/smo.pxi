# Pair steps (SMO) from any start, chosen as in Fan, Chen and Lin, "Working set selection using
# second order information for training support vector machines" (2005).
#
# On a well-conditioned kernel with thousands of free samples, these beat any factorisation. Memory
# limits their speed, so they read K in single precision, as LIBSVM does. Their result is judged in
# full precision like any other, and they go on from there if rounding has misled them.

from libc.math cimport fabsf
from libc.stdint cimport INT32_MAX, int32_t

cdef enum:
    # Samples are ranked in blocks, with the place in the block packed into the score's low bits.
    BLOCK = 256
    PADDING = 8  # rows are whole vectors of this many floats
    # Where Newton's method fails, as on an indefinite matrix, pair steps get this many steps for
    # each sample.
    LAST_RESORT = 1000

# Beyond this C·K_ii they would not arrive either.
cdef double EASY = 1e4
# The least curvature that ranks a pair, as a share of K's scale: single precision knows no less.
cdef float FLATTEST = 1e-7
# A curvature below this share of its terms is worth a look at K in full precision.
cdef double BLURRED = 1e-4
# Pair steps aim a little below the tolerance, since their gradient drifts.
cdef double GOAL = 0.9


@cython.final
cdef class Smo:
    """K·scale in single precision, and the point that pair steps have reached."""

    cdef index width  # n, padded
    cdef double scale
    cdef float[::1] matrix, diagonal
    cdef int64_t[::1] slots  # where each row is in `matrix`, or −1 until it is first needed
    cdef index n_rows
    cdef Solution point  # with a gradient that drifts
    cdef float[::1] slopes  # that gradient, less the bias
    cdef float[::1] rising, falling  # 0, or the ±inf that bars a sample from a side

    def __init__(self, capacity):
        width = capacity + PADDING
        self.matrix = np.empty(capacity * width, np.float32)
        self.diagonal, self.slopes, self.rising, self.falling = np.empty((4, width), np.float32)
        self.slots, self.point = np.empty(capacity, np.int64), Solution(capacity)


cdef void forget_rows(Smo smo, Problem problem) noexcept nogil:
    """Get ready for a new Gram matrix."""
    cdef index i, n = problem.n
    cdef double largest = 0
    for i in range(n):
        largest, smo.slots[i] = max(largest, fabs(problem.diagonal[i])), -1
    smo.width, smo.n_rows = (n + PADDING - 1) // PADDING * PADDING, 0
    smo.scale = 1 / largest if largest > 0 else 1.0
    for i in range(smo.width):
        smo.diagonal[i] = smo.scale * problem.diagonal[i] if i < n else 0.0


cdef const float *single_row(Smo smo, Problem problem, index i) noexcept nogil:
    """Return row i. Rows lie in the order of their first use, which touches the least memory."""
    if smo.slots[i] >= 0:
        return span(smo.matrix, smo.slots[i] * smo.width, smo.width)
    cdef index j
    cdef double scale = smo.scale
    cdef const double *source = problem.gram.row(i)
    cdef float *row = span(smo.matrix, smo.n_rows * smo.width, smo.width)
    for j in range(problem.n):
        row[j] = scale * source[problem.gram.places[j]]
    for j in range(problem.n, smo.width):
        row[j] = 0
    smo.slots[i], smo.n_rows = smo.n_rows, smo.n_rows + 1
    return row


cdef inline int32_t bits_of(float value) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline int32_t ranked_in_block(float score, int32_t place) noexcept nogil:
    """Do what `ranked` does, in 32 bits."""
    cdef int32_t bits = bits_of(score)
    return ((bits ^ ((bits >> 31) & INT32_MAX)) & -BLOCK) | place


cdef index step_and_find_peak(
    Smo smo, float step, const float *first, const float *second
) noexcept nogil:
    """Update the slopes for a step, and return the sample that most wants to rise."""
    cdef float *slopes = span(smo.slopes, 0, smo.width)
    cdef const float *rising = span(smo.rising, 0, smo.width)
    cdef int32_t place, top, best = ranked_in_block(-INFINITY, 0)
    cdef index k, block, peak = 0
    for block in range((smo.width + BLOCK - 1) // BLOCK):
        top = best
        for place in range(<int32_t> min(<index> BLOCK, smo.width - block * BLOCK)):
            k = block * BLOCK + place
            slopes[k] -= step * (first[k] - second[k])
            top = max(top, ranked_in_block(slopes[k] + rising[k], place))
        if top > best:
            best, peak = top, block * BLOCK + (top & (BLOCK - 1))
    return peak


cdef (index, float) find_partner(Smo smo, index i, const float *row) noexcept nogil:
    """Return the sample whose pair with i gains most, and the widest gap of any such pair."""
    cdef float gap, curvature, peak = smo.slopes[i], own = smo.diagonal[i]
    cdef int32_t place, top, best = 0, widest = 0
    cdef index k, block, partner = i
    for block in range((smo.width + BLOCK - 1) // BLOCK):
        top = best
        for place in range(<int32_t> min(<index> BLOCK, smo.width - block * BLOCK)):
            k = block * BLOCK + place
            gap = peak - (smo.slopes[k] + smo.falling[k])
            curvature = max(FLATTEST, own + smo.diagonal[k] - (row[k] + row[k]))
            # Positive floats compare as their bits do, and the others never win.
            top = max(top, bits_of(gap * fabsf(gap) / curvature) & -BLOCK | place)
            widest = max(widest, bits_of(gap))
        if top > best:
            best, partner = top, block * BLOCK + (top & (BLOCK - 1))
    memcpy(&gap, &widest, sizeof(gap))
    return partner, gap


cdef inline void bar_sides(Smo smo, Problem problem, index k) noexcept nogil:
    smo.rising[k] = 0 if smo.point.beta[k] < problem.high[k] else -INFINITY
    smo.falling[k] = 0 if smo.point.beta[k] > problem.low[k] else INFINITY


cdef double pair_steps(Smo smo, Problem problem, int64_t budget) noexcept nogil:
    """Improve `smo.point` for at most `budget` steps. Returns the gap that seems to be left."""
    cdef index i, j, k, taken, n = problem.n
    cdef double *beta = span(smo.point.beta, 0, n)
    cdef double bias = intercept(problem, smo.point.beta, smo.point.gradient)
    cdef double between, curvature, up, down, step = 0, gap = INFINITY
    cdef const float *first = span(smo.diagonal, 0, smo.width)
    cdef const float *second = first
    for k in range(n):
        smo.slopes[k] = smo.point.gradient[k] - bias
        bar_sides(smo, problem, k)
    for k in range(n, smo.width):
        smo.slopes[k], smo.rising[k], smo.falling[k] = 0, -INFINITY, INFINITY
    for taken in range(budget + 1):
        i = step_and_find_peak(smo, step / smo.scale, first, second)
        if i >= n or smo.rising[i] < 0:  # only a NaN outranks those who may rise
            break
        first = single_row(smo, problem, i)
        j, gap = find_partner(smo, i, first)
        if gap < GOAL * problem.tolerance or j >= n or taken == budget or problem.is_out_of_steps():
            break
        second = single_row(smo, problem, j)
        curvature = (problem.diagonal[i] + problem.diagonal[j]) - 2 * first[j] / smo.scale
        if not curvature > BLURRED * (problem.diagonal[i] + problem.diagonal[j]):
            between = problem.gram.row(i)[problem.gram.places[j]]
            curvature = (problem.diagonal[i] - between) + (problem.diagonal[j] - between)
        up, down = problem.high[i] - beta[i], beta[j] - problem.low[j]
        step = (smo.slopes[i] - smo.slopes[j]) / curvature if curvature > 0 else INFINITY
        step = min(up, down, step)
        beta[i] = problem.high[i] if step == up else beta[i] + step
        beta[j] = problem.low[j] if step == down else beta[j] - step
        bar_sides(smo, problem, i)
        bar_sides(smo, problem, j)
        problem.steps += 1
    for k in range(n):
        smo.point.gradient[k] = smo.slopes[k] + bias
    return gap


cdef bint by_pair_steps(
    Smo smo, Problem problem, Start start, Solution point, int64_t granted, double per_free
) noexcept nogil:
    """Move `point` to the optimum, or to where the budget ends. Returns whether it is optimal.

    The nearer `point` is, the less of K is read. The budget is `granted` steps, and more for each
    free sample, as Newton's method gets dearer with them.
    """
    cdef index i, n = problem.n
    cdef int64_t left, last = problem.steps + granted
    cdef double gap
    for i in range(n):
        smo.point.beta[i], smo.point.gradient[i] = start.near_beta[i], start.near_gradient[i]
        smo.point.remainder[i] = 0
    move(problem, smo.point, start.beta)
    for _ in range(LAST_RESORT):  # n steps at a time, as the free samples may multiply
        left = last + <int64_t> (per_free * count_free(problem, smo.point.beta)) - problem.steps
        gap = pair_steps(smo, problem, min(left, n))
        if left <= n or problem.is_out_of_steps():
            break
        if gap < problem.tolerance:
            move(problem, point, smo.point.beta)
            if is_solved(problem, point):
                return True
            copy(point.gradient, smo.point.gradient, n)
    move(problem, point, smo.point.beta)
    return is_solved(problem, point)


cdef void last_resort(Smo smo, Problem problem, Start start, Solution point) noexcept nogil:
    """Go on with pair steps from where Newton's method gave up, if they stand a chance."""
    cdef index i
    for i in range(problem.n):
        if (problem.high[i] - problem.low[i]) * fabs(problem.diagonal[i]) > EASY:
            return
    start_near(problem, point, start)
    by_pair_steps(smo, problem, start, point, LAST_RESORT * problem.n, 0)
