# The dual problem of two-class C-SVC: how far a point is from solving it, and where to start.
#
# With β = yα, C-SVC minimises βᵀKβ/2 − yᵀβ subject to Σβ = 0 and low ≤ β ≤ high. A sample is *free*
# strictly between its bounds, and *capped* at one that grows with C. A held-out sample has
# low = high = 0, so folds never copy K. "Gradient" means y − Kβ, the descent direction.
#
# Every array is made once, for the largest pair of classes. Its first `Problem.n` entries count.

from libc.math cimport fma, isfinite

# Σβ counts as zero up to this share of Σ|β|, which allows for the rounding of a million terms.
cdef double IMBALANCE = 1e-10


@cython.final
cdef class Problem:
    """One training set at one cost."""

    cdef index n
    cdef View gram
    cdef double[::1] diagonal, y, low, high
    cdef double tolerance
    cdef int64_t steps  # the pair steps and pivots that this fit has taken
    cdef const int64_t[::1] limit  # on the steps: one number, which another thread may set to 0

    def __init__(self, capacity, tolerance, limit):
        self.diagonal, self.y, self.low, self.high = np.empty((4, capacity))
        self.gram, self.tolerance, self.limit = View(capacity), tolerance, limit

    cdef inline int64_t max_steps(self) noexcept nogil:
        return (<const volatile int64_t *> &self.limit[0])[0]

    cdef inline bint is_cancelled(self) noexcept nogil:
        return self.max_steps() == 0

    cdef inline bint is_out_of_steps(self) noexcept nogil:
        return self.steps >= self.max_steps()

    cdef inline bint is_free(self, index i, double beta) noexcept nogil:
        return (self.low[i] < beta) & (beta < self.high[i])


@cython.final
cdef class Solution:
    """β with its gradient, which is ``gradient + remainder`` to twice the working precision."""

    cdef double[::1] beta, gradient, remainder

    def __init__(self, capacity):
        self.beta, self.gradient, self.remainder = np.empty((3, capacity))


@cython.final
cdef class Start:
    """Where a fit begins."""

    cdef double[::1] beta  # feasible
    cdef double[::1] anchor  # a gradient with which `beta` would be optimal, or nearly so
    cdef double[::1] near_beta  # any point near `beta`, feasible or not ...
    cdef double[::1] near_gradient  # ... and its true gradient

    def __init__(self, capacity):
        self.beta, self.anchor, self.near_beta, self.near_gradient = np.empty((4, capacity))


cdef void move_to_zero(Problem problem, Solution point) noexcept nogil:
    cdef index i
    for i in range(problem.n):
        point.beta[i], point.gradient[i], point.remainder[i] = 0, problem.y[i], 0


cdef void copy_solution(Problem problem, Solution source, Solution target) noexcept nogil:
    copy(source.beta, target.beta, problem.n)
    copy(source.gradient, target.gradient, problem.n)
    copy(source.remainder, target.remainder, problem.n)


cdef inline double lost_in_sum(double a, double b) noexcept nogil:
    """Return exactly what rounding takes from a + b."""
    cdef double total = a + b, part = total - a
    return (a - (total - part)) + (b - part)


cdef void move(Problem problem, Solution point, const double[::1] beta) noexcept nogil:
    """Move a point to `beta`, reading only the rows of K where they differ.

    Terms of 1e13 cancel to a margin of 1 on long walks, so a plain sum would drown the tolerance
    in rounding. This is Dot2 of Ogita, Rump and Oishi, "Accurate sum and dot product" (2005). It
    takes nothing from a solver but β, so the result does not depend on how β was reached.
    """
    cdef index i, j, width = problem.gram.width
    cdef double old
    cdef double *sums = span(problem.gram.first, 0, width)
    cdef double *errors = span(problem.gram.second, 0, width)
    cdef Batch batch
    batch.count = 0
    problem.gram.clear_sums()
    for i in range(problem.n):
        j = problem.gram.places[i]
        sums[j], errors[j] = point.gradient[i], point.remainder[i]
    for i in range(problem.n):
        if beta[i] != point.beta[i] and not problem.is_cancelled():
            old, point.beta[i] = point.beta[i], beta[i]
            if fills(&batch, problem.gram.row(i), old - beta[i], lost_in_sum(old, -beta[i])):
                add_precisely(batch, sums, errors, width)
    if pads(&batch):
        add_precisely(batch, sums, errors, width)
    for i in range(problem.n):
        j = problem.gram.places[i]
        point.gradient[i], point.remainder[i] = sums[j] + errors[j], lost_in_sum(sums[j], errors[j])


cdef void add_precisely(Batch batch, unshared sums, unshared errors, index n) noexcept nogil:
    """Add the rows, each times the sum of its two weights, to ``sums + errors``."""
    cdef index j, q
    cdef double total, error, value, product, lost
    for j in range(n):
        total, error = sums[j], errors[j]
        for q in range(BATCH):
            value = batch.rows[q][j]
            product = batch.first[q] * value
            lost = lost_in_sum(total, product) + fma(batch.first[q], value, -product)
            total, error = total + product, error + fma(batch.second[q], value, lost)
        sums[j], errors[j] = total, error


cdef void scale(Problem problem, Solution point, double ratio) noexcept nogil:
    """Multiply β by a power of two. That is exact, so its gradient follows without K."""
    cdef index i
    cdef double y, part, remainder
    for i in range(problem.n):
        y, part = problem.y[i], point.gradient[i] - problem.y[i]
        remainder = point.remainder[i] + lost_in_sum(point.gradient[i], -y)
        point.beta[i], point.gradient[i] = ratio * point.beta[i], y + ratio * part
        point.remainder[i] = ratio * remainder + lost_in_sum(y, ratio * part)


cdef double kkt_violation(Problem problem, Solution point) noexcept nogil:
    """Return LIBSVM's stopping measure, the gap of the most violating pair; inf if Σβ ≠ 0."""
    cdef index i
    cdef double beta, gradient, up = -INFINITY, down = INFINITY, total = 0, size = 0
    for i in range(problem.n):
        beta, gradient = point.beta[i], point.gradient[i]
        up = max(up, gradient if beta < problem.high[i] else -INFINITY)
        down = min(down, gradient if beta > problem.low[i] else INFINITY)
        total += beta
        size += fabs(beta) + 0 * gradient  # a NaN must not pass for convergence
    return max(up - down, 0.0) if fabs(total) <= IMBALANCE * size else INFINITY


cdef inline bint is_solved(Problem problem, Solution point) noexcept nogil:
    return kkt_violation(problem, point) <= problem.tolerance


cdef double intercept(
    Problem problem, const double[::1] beta, const double[::1] gradient
) noexcept nogil:
    """Return LIBSVM's bias: the mean over free samples, else the middle of what is allowed."""
    cdef index i, free = 0
    cdef double up = -INFINITY, down = INFINITY, total = 0
    for i in range(problem.n):
        if problem.is_free(i, beta[i]):
            total, free = total + gradient[i], free + 1
    if free:
        return total / free
    for i in range(problem.n):
        up = max(up, gradient[i] if beta[i] < problem.high[i] else -INFINITY)
        down = min(down, gradient[i] if beta[i] > problem.low[i] else INFINITY)
    return (up + down) / 2


cdef index count_free(Problem problem, const double[::1] beta) noexcept nogil:
    cdef index i, free = 0
    for i in range(problem.n):
        free += problem.is_free(i, beta[i])
    return free


cdef void start_near(Problem problem, Solution point, Start start) noexcept nogil:
    """Start from any point, such as the solution on another training set.

    It is put within its bounds, and the samples nearest the margin restore Σβ = 0.
    """
    cdef index i, k, n = problem.n
    cdef double bias, room, distance, wanted, excess = 0
    cdef double *beta = span(start.beta, 0, n)
    cdef const double *bounds
    cdef int64_t nearest
    copy(point.beta, start.near_beta, n)
    copy(point.gradient, start.near_gradient, n)
    copy(point.gradient, start.anchor, n)
    for i in range(n):
        beta[i] = clipped(point.beta[i], problem.low[i], problem.high[i])
        excess += beta[i]
    bias = intercept(problem, start.beta, start.anchor)
    bias = bias if isfinite(bias) else 0.0  # all may be on the same side
    for _ in range(n):  # each pass but the last puts one sample on a bound
        if excess == 0:
            break
        bounds = span(problem.low, 0, n) if excess > 0 else span(problem.high, 0, n)
        nearest = ranked(INFINITY, 0)
        for i in range(n):
            room, distance = fabs(beta[i] - bounds[i]), fabs(start.anchor[i] - bias)
            nearest = min(nearest, ranked(distance if room > 0 else INFINITY, i))
        k = index_of(nearest)
        wanted = beta[k] - excess
        beta[k] = clipped(wanted, problem.low[k], problem.high[k])
        excess = beta[k] - wanted
