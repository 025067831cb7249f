"""Our solver's driver: the order of the fits, where each starts, and which method it takes.

Each pair of classes is taken alone, in a compiled loop, as 300 classes make 44,850 pairs. For each
rising cost, the whole training set is fitted first, from its solution at the cost before. Each fold
then starts from the whole, or from its own solution at the cost before if that promises fewer
steps.

SMO goes first until it runs out of budget, and Newton's method takes over: for that cost if this
happens in a fold, and for good if it happens in the whole, since SMO only gets slower as the cost
rises. Every choice rests on counts, never on a clock, so that results can be repeated.
"""

include "vectors.pxi"
include "symmetry.pxi"
include "problem.pxi"
include "blas.pxi"
include "smo.pxi"
include "tableau.pxi"
include "origin.pxi"
include "pivots.pxi"
include "newton.pxi"

from libc.math cimport frexp

from halting._processor import choose_build

cdef enum:
    WHOLE = 0  # its number among the training sets; the others are *folds*
    HEAD_START = 2  # the whole has far to go, so it gets this many more pair steps for each sample

cdef double FEWEST_SHARED = 400  # sharing an origin pays from this many free samples on ...
cdef double SHARING_PAYS = 1.0 / 12  # ... if free² · fits is this share of n²
# It is brought up to date once this share of the free samples disagree with it: with folds, and
# without.
cdef double STALE = 0.15, STALE_ALONE = 0.7
# A fold's own solution is far from a shared origin, which makes each pivot this much dearer.
cdef double FAR_FROM_ORIGIN = 1.3
# With whole-number features, many graphs lie exactly on the boundary. LIBSVM's rule gives those to
# the second class, but rounding, and so the BLAS, would decide first. So the bias is lowered by
# this share of the margin, or of the largest training decision if that is less.
cdef double TIE = 1e-6


def fit_pairs(job, fits):
    """Fill in `fits` for every pair of classes, training set and cost of a job."""
    cdef Path path = Path(job, fits)
    cdef index pair
    with nogil:
        for pair in range(path.pairs.shape[0]):
            if not path.problem.is_cancelled():
                path.fit_pair(pair)


cdef inline double newton_cost(double n, double n_fits) noexcept nogil:
    """Return what Newton's method costs for each free sample, in pair steps on n samples.

    The first term is its overhead, and the last is what the fits of one cost share. The form and
    the numbers were fitted to timings on ENZYMES and NCI1.
    """
    return min(8.0, 6000 / n) + n / 2000 + n / (60 * n_fits * n_fits)


def judge(gram, y, low, high, const double[::1] beta):
    """Return the bias and the KKT violation of any β, from its gradient in twice the precision."""
    cdef Problem problem = Problem(len(y), 0.0, np.ones(1, np.int64))
    cdef Solution point = Solution(len(y))
    problem.n = len(y)
    problem.gram.show(gram.reshape(-1), len(y))
    problem.y, problem.low, problem.high = y, low, high
    with nogil:
        move_to_zero(problem, point)
        move(problem, point, beta)
    return intercept(problem, point.beta, point.gradient), kkt_violation(problem, point)


@cython.final
cdef class Path:
    """The fits of a `Job`, and what each hands on to the next. Untouched memory costs nothing."""

    # The job. Class c's training samples are ``by_class[starts[c]:starts[c + 1]]``.
    cdef const double[::1] gram, costs
    cdef const double[:, ::1] weights
    cdef const int64_t[:, :] pairs
    cdef const int64_t[::1] by_class, starts
    # Its `Fits`.
    cdef double[:, :, :, ::1] coefficients
    cdef double[:, :, ::1] paired, biases, violations
    cdef int64_t[:, :, ::1] steps
    # One pair of classes: its samples, their block of K, and for each the first with the same row.
    cdef index pair
    cdef int64_t[::1] members, twins
    cdef double[::1] block
    # Of shape (n_sets, n). β is measured from cost·offset, and is that of the latest cost.
    cdef double[:, ::1] bounds, offsets, betas, gradients, remainders
    cdef Problem problem
    cdef Start start
    cdef Solution point, whole
    cdef flag[::1] free  # in the whole, or at its start
    cdef Smo smo
    cdef Newton newton
    cdef Origin origin, plain
    cdef bint smo_first
    cdef int64_t steps_from_whole  # those of the latest fold that started from the whole

    def __init__(self, job, fits):
        train, n_sets = np.flatnonzero(job.weights[WHOLE]), len(job.weights)
        sizes = np.bincount(job.classes[train])
        n = int(np.sort(sizes)[::-1][:2].sum())
        self.gram, self.costs = job.gram.reshape(-1), job.costs
        self.weights, self.pairs = job.weights, job.pairs
        self.by_class = train[np.argsort(job.classes[train], kind="stable")]
        self.starts = np.cumsum([0, *sizes])
        self.coefficients, self.paired, self.biases = fits.coefficients, fits.paired, fits.biases
        self.violations, self.steps = fits.violations, fits.steps
        self.members, self.twins, self.free = np.empty((3, n), np.int64)
        by_pair = sizes[job.pairs].sum(axis=1)
        in_place = by_pair >= LEAST_IN_PLACE * len(job.gram)
        self.block = np.empty(by_pair[~in_place].max(initial=0) ** 2)
        self.bounds, self.offsets = np.empty((2, n_sets, n))
        self.betas, self.gradients, self.remainders = np.empty((3, n_sets, n))
        self.problem, self.start = Problem(n, job.tolerance, job.max_steps), Start(n)
        self.point, self.whole = Solution(n), Solution(n)
        self.smo, self.newton = Smo(n), Newton(self.problem, n)
        # One training set shares an origin among its costs only where it has spared a block.
        self.origin = Origin(n, n_sets > 1 or (len(job.costs) > 1 and in_place.any()))
        self.plain = Origin(n, False)
        self.origin.takes_core = True

    cdef void fit_pair(self, index pair) noexcept nogil:
        """Fit every training set at every cost. One that lacks a class is left at zero."""
        cdef index c, s
        cdef bint smo_for_whole = True
        self.take_pair(pair)
        find_twins(self.problem, self.twins)
        for s in range(self.weights.shape[0]):
            self.offset_twins(s)
        forget_rows(self.smo, self.problem)
        move_to_zero(self.problem, self.whole)
        make_plain(self.plain, self.problem)
        make_plain(self.origin, self.problem)
        self.steps_from_whole = 0
        for c in range(self.costs.shape[0]):
            self.smo_first = smo_for_whole
            for s in range(self.weights.shape[0]):
                if self.has_both_classes(s) and not self.problem.is_cancelled():
                    self.fit(s, c)
                    self.record(s, c)
                smo_for_whole = self.smo_first if s == WHOLE else smo_for_whole

    cdef void fit(self, index s, index c) noexcept nogil:
        """Bring `point` to the optimum of training set s at cost number c."""
        cdef index i, n = self.problem.n, n_fits = self.weights.shape[0]
        cdef bint smo = self.smo_first, from_origin = self.origin.shared and not smo
        self.problem.steps = 0
        self.set_cost(s, self.costs[c])
        if c > 0:
            for i in range(n):
                self.point.beta[i], self.point.gradient[i] = self.betas[s, i], self.gradients[s, i]
                self.point.remainder[i] = self.remainders[s, i]
            if is_solved(self.problem, self.point):  # no multiplier had met its bound
                return
        # The whole's steps from the cost before stand for a fold's.
        cdef double from_own = self.steps[WHOLE, self.pair, c]
        from_own *= FAR_FROM_ORIGIN if from_origin else 1.0
        cdef bint own = c > 0 and (s == WHOLE or from_own < self.steps_from_whole)
        if own:
            self.start_from_own(s, c)
        else:
            self.start_from_whole(from_origin)

        if smo:
            smo = by_pair_steps(
                self.smo,
                self.problem,
                self.start,
                self.point,
                HEAD_START * n if s == WHOLE else 0,
                newton_cost(n, n_fits),
            )
            if not smo:
                start_near(self.problem, self.point, self.start)
        if not smo:
            if s != WHOLE or (n_fits == 1 and not self.smo_first):
                self.update_origin(c)
            if not by_newton(
                self.newton, self.problem, self.origin, self.plain, self.start, self.point
            ):
                last_resort(self.smo, self.problem, self.start, self.point)

        if s == WHOLE:
            copy_solution(self.problem, self.point, self.whole)
            self.mark_free(self.point.beta)
        if smo != self.smo_first:
            self.smo_first, self.steps_from_whole = smo, 0  # pair steps say nothing about pivots
        elif s != WHOLE and not own:
            self.steps_from_whole = self.problem.steps

    cdef void start_from_own(self, index s, index c) noexcept nogil:
        """Start from `point`, the set's solution at the cost before, times the ratio of the costs.

        Every sample keeps its place: free, or exactly on the same bound. But if most support
        vectors are free, they will stay about where they are, and SMO starts from there. Newton's
        method needs them scaled all the same, because it pays for each that leaves its bound.
        """
        cdef index i, capped = 0, free = 0
        cdef int exponent
        cdef double beta, y, before = self.costs[c - 1], ratio = self.costs[c] / before
        for i in range(self.problem.n):
            beta, y = self.point.beta[i], self.problem.y[i]
            if beta == before * self.unit_low(s, i):
                beta, capped = self.problem.low[i], capped + (beta != 0)
            elif beta == before * self.unit_high(s, i):
                beta, capped = self.problem.high[i], capped + (beta != 0)
            else:
                beta = clipped(ratio * beta, self.problem.low[i], self.problem.high[i])
                free += 1
            self.start.beta[i] = self.start.near_beta[i] = beta
            self.start.anchor[i] = ratio * self.point.gradient[i]
            self.start.near_gradient[i] = y - ratio * (y - self.point.gradient[i])
        if self.smo_first and capped <= free:
            start_near(self.problem, self.point, self.start)
        elif frexp(ratio, &exponent) == 0.5:  # then `move` need not read the rows of the capped
            scale(self.problem, self.point, ratio)
        elif s != WHOLE:
            copy_solution(self.problem, self.whole, self.point)

    cdef void start_from_whole(self, bint from_origin) noexcept nogil:
        """Start from the whole's solution, and put `point` there.

        Moving it to the start reads the held-out rows once instead of twice. A fit from a shared
        origin is better off without that, as it would have to undo the change in each free sample.
        """
        copy_solution(self.problem, self.whole, self.point)
        start_near(self.problem, self.point, self.start)
        if not from_origin:
            move(self.problem, self.point, self.start.beta)
            copy(self.point.beta, self.start.near_beta, self.problem.n)
            copy(self.point.gradient, self.start.near_gradient, self.problem.n)

    cdef void mark_free(self, const double[::1] beta) noexcept nogil:
        cdef index i
        for i in range(self.problem.n):
            self.free[i] = self.problem.is_free(i, beta[i])

    cdef void update_origin(self, index c) noexcept nogil:
        """Make an origin for fits with about the same `free` samples: shared, if that pays."""
        cdef index i, disagree = 0, n = self.problem.n, n_fits = self.weights.shape[0]
        cdef index free = count_true(self.free, n)
        cdef index users = n_fits if n_fits > 1 else self.costs.shape[0] - c
        cdef bint pays = free >= FEWEST_SHARED and free * free * users >= SHARING_PAYS * n * n
        if self.origin.shared and not pays:
            make_plain(self.origin, self.problem)
        for i in range(n):
            disagree += self.free[i] != self.origin.basic[i]
        pays &= disagree > (STALE if n_fits > 1 else STALE_ALONE) * free
        if pays and self.origin.space.shape[0] > 0:
            share(self.origin, self.newton.tableau, self.free)

    cdef void record(self, index s, index c) noexcept nogil:
        """Judge `point`, and write it down."""
        cdef index a, i, rival
        cdef double reach = 0, bias = intercept(self.problem, self.point.beta, self.point.gradient)
        for a in range(self.problem.n):
            i, rival = self.members[a], self.pairs[self.pair, <index> (self.problem.y[a] > 0)]
            self.coefficients[s, c, rival, i] = self.betas[s, a] = self.point.beta[a]
            self.paired[s, rival, i] = self.offsets[s, a]
            self.gradients[s, a] = self.point.gradient[a]
            self.remainders[s, a] = self.point.remainder[a]
            if self.problem.low[a] < self.problem.high[a]:
                reach = max(reach, fabs(self.problem.y[a] - self.point.gradient[a] + bias))
        self.biases[s, self.pair, c] = bias - TIE * min(reach, 1.0)
        self.violations[s, self.pair, c] = kkt_violation(self.problem, self.point)
        self.steps[s, self.pair, c] = self.problem.steps

    cdef void take_pair(self, index pair) noexcept nogil:
        """Let the problem be that of a pair of classes, with its samples in the job's order."""
        cdef index first = self.pairs[pair, 0], second = self.pairs[pair, 1]
        cdef index u = self.starts[first], u_end = self.starts[first + 1]
        cdef index v = self.starts[second], v_end = self.starts[second + 1]
        cdef index a, b, s, n = u_end - u + v_end - v, everyone = self.weights.shape[1]
        cdef const double *source
        for a in range(n):
            if v == v_end or (u < u_end and self.by_class[u] < self.by_class[v]):
                self.members[a], self.problem.y[a], u = self.by_class[u], 1, u + 1
            else:
                self.members[a], self.problem.y[a], v = self.by_class[v], -1, v + 1
            self.problem.diagonal[a] = self.gram[self.members[a] * (everyone + 1)]
            for s in range(self.weights.shape[0]):
                self.bounds[s, a] = self.problem.y[a] * self.weights[s, self.members[a]]
        self.pair, self.problem.n = pair, n
        if n >= LEAST_IN_PLACE * everyone:
            self.problem.gram.matrix, self.problem.gram.width = self.gram, everyone
            copy(self.members, self.problem.gram.places, n)
            return
        for a in range(n):
            source = span(self.gram, self.members[a] * everyone, everyone)
            for b in range(n):
                self.block[a * n + b] = source[self.members[b]]
        self.problem.gram.show(self.block, n)

    cdef void offset_twins(self, index s) noexcept nogil:
        """Find offsets that cancel among twins: identical samples of opposite classes.

        Twins end near (C, −C), where a double cannot resolve the small sum that matters. Measured
        from there they are near zero, and do not grow with C.
        """
        cdef index i, n = self.problem.n
        cdef double rise, fall
        cdef double *up = span(self.problem.high, 0, n)  # as scratch
        cdef double *down = span(self.problem.low, 0, n)
        for i in range(n):  # the first of its twins comes no later than i
            up[i] = down[i] = 0
            up[self.twins[i]] += max(self.bounds[s, i], 0.0)
            down[self.twins[i]] += max(-self.bounds[s, i], 0.0)
        for i in range(n):
            up[i] = down[i] = min(up[i], down[i])
        for i in range(n):
            rise = clipped(self.bounds[s, i], 0, up[self.twins[i]])
            fall = clipped(-self.bounds[s, i], 0, down[self.twins[i]])
            up[self.twins[i]] -= rise
            down[self.twins[i]] -= fall
            self.offsets[s, i] = rise - fall

    cdef bint has_both_classes(self, index s) noexcept nogil:
        cdef index i
        cdef bint positive = False, negative = False
        for i in range(self.problem.n):
            positive |= self.bounds[s, i] > 0
            negative |= self.bounds[s, i] < 0
        return positive and negative

    cdef inline double unit_low(self, index s, index i) noexcept nogil:
        return min(self.bounds[s, i], 0.0) - self.offsets[s, i]

    cdef inline double unit_high(self, index s, index i) noexcept nogil:
        return max(self.bounds[s, i], 0.0) - self.offsets[s, i]

    cdef void set_cost(self, index s, double cost) noexcept nogil:
        cdef index i
        for i in range(self.problem.n):
            self.problem.low[i] = cost * self.unit_low(s, i)
            self.problem.high[i] = cost * self.unit_high(s, i)


cdef void find_twins(Problem problem, int64_t[::1] twins) noexcept nogil:
    """Write for each sample the first one with the same row, which may be itself."""
    cdef index i, j, first, differences, alike, n = problem.n
    cdef const int64_t *places = span(problem.gram.places, 0, n)
    cdef const double *row
    cdef const double *other
    cdef double *keys = span(problem.low, 0, n)  # as scratch
    for i in range(n):
        row, first, differences, alike = problem.gram.row(i), i, 0, i
        keys[i] = problem.diagonal[i] + row[places[0]]  # twins share it, and few others do
        for j in range(i):
            alike = min(alike, j if keys[j] == keys[i] else i)
        for j in range(alike, i):  # the first at distance 0, to rounding
            if keys[j] == keys[i] and row[places[j]] == problem.diagonal[i] == problem.diagonal[j]:
                first = j
                break
        other = problem.gram.row(first)
        for j in range(n if first < i else 0):
            differences += row[places[j]] != other[places[j]]
        twins[i] = i if differences else first


choose_build(__name__)
