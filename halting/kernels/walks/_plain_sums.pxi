# Summing many series from one sequence of counts, for four pairs at a time.

# From this λρ on, conjugate gradients need far fewer products than the series does.
SLOW_RATIO = 0.8
# Added, relatively, to the diagonal of H. It keeps H positive definite and covers the rounding of
# the terms, and it can only raise qᵀHq.
cdef double RIDGE = 1e-9

cdef enum:
    # The highest degree of `extrapolate`'s polynomial. Below SLOW_RATIO, few sums need half of it.
    DEGREE = 40
    # Where its numbers lie in a series' row of `Sums.state`, in lanes.
    TOTAL = 0
    COEFFICIENT  # c_l, scaled like the counts; 0 once a sum is complete
    GAIN  # 1ᵀH⁻¹1
    TERMS
    SOLVED = TERMS + 2 * DEGREE + 1  # L⁻¹1
    FACTORS = SOLVED + DEGREE + 1  # the rows of L, each with 1/D in place of its diagonal
    STATE = FACTORS + (DEGREE + 1) * (DEGREE + 2) // 2


@cython.final
cdef class Sums:
    """The running state of every series. Each stops on its own bound, whatever is beside it."""

    cdef:
        # Of the `Table`
        const double[:, ::1] weights
        const int64_t[::1] lengths
        const double[::1] rates, tolerances
        const uint8_t[::1] factorial
        const double[::1] graph_growth
        bint symmetric
        double slow_ratio
        double[:, ::1] out
        double[:, ::1] state
        uint8_t[::1] running
        double growth[LANES]  # ρ of each pair
        int shifts[LANES]  # a true count is the one in hand times 2^shift
        bint shifted

    def __init__(self, job):
        table = job.table
        self.weights, self.lengths, self.rates = table.weights, table.lengths, table.rates
        self.tolerances, self.factorial = table.tolerances, table.factorial
        self.graph_growth, self.symmetric, self.out = job.growth, job.symmetric, job.out
        self.slow_ratio = SLOW_RATIO if job.symmetric else INFINITY
        width = LANES * (TERMS if table.lengths.all() else STATE)
        self.state = aligned(len(table.rates) * width).reshape(-1, width)
        self.running = np.empty(len(table.rates), bool)

    cdef inline double *at(self, Py_ssize_t s, Py_ssize_t place) noexcept nogil:
        return &self.state[s, LANES * place]

    cdef inline lanes get(self, Py_ssize_t s, Py_ssize_t place) noexcept nogil:
        return load_at(self.at(s, place))

    cdef inline void put(self, Py_ssize_t s, Py_ssize_t place, lanes value) noexcept nogil:
        store_at(self.at(s, place), value)

    cdef inline bint is_geometric(self, Py_ssize_t s) noexcept nogil:
        return not (self.lengths[s] or self.factorial[s])

    cdef inline void pair(
        self, Py_ssize_t lane, Py_ssize_t graph, Py_ssize_t partner
    ) noexcept nogil:
        """Give a lane to a pair. By Cauchy–Schwarz, ρ(G, G′)² ≤ ρ(G, G)·ρ(G′, G′)."""
        self.growth[lane] = sqrt(self.graph_growth[graph] * self.graph_growth[partner])
        self.shifts[lane], self.shifted = 0, False

    cdef bint start(self, lanes count) noexcept nogil:
        """Take the term of W_0, and return whether any sum needs more.

        A geometric sum that would be slow is left as NaN, to be solved.
        """
        cdef Py_ssize_t s
        cdef lanes ratio, slow = spread(self.slow_ratio), one = spread(1)
        cdef bint more = False
        for s in range(self.rates.shape[0]):
            self.running[s] = self.lengths[s] != 1
            self.put(s, TOTAL, count * spread(self.weights[s, 0]) if self.lengths[s] else count)
            self.put(s, COEFFICIENT, one)
            if self.is_geometric(s) and self.symmetric:
                ratio = spread(self.rates[s]) * load_at(self.growth)
                self.put(s, TOTAL, if_above(slow, ratio, count, spread(NAN)))
                self.put(s, COEFFICIENT, if_above(slow, ratio, one, spread(0)))
                self.put(s, TERMS, count)
                self.put(s, GAIN, spread(0))
                self.factorize(s, 0)
            more |= self.running[s]
        return more

    cdef void add(self, Py_ssize_t length, lanes count) noexcept nogil:
        """Add the term of W_length."""
        cdef Py_ssize_t s
        cdef lanes term, coefficient, lost, zero = spread(0)
        for s in range(self.rates.shape[0]):
            if not self.running[s]:
                continue
            if self.lengths[s]:
                term = spread(self.weights[s, length]) * count
                if self.shifted:
                    term = scaled(term, self.shifts)
                    # Scaled this far, single walks underflow. If they could matter, give up.
                    lost = scaled(spread(2.0**-1000), self.shifts)
                    lost = if_above(lost, spread(1), spread(self.weights[s, length]) * lost, zero)
                    term = if_above(lost, self.get(s, TOTAL) + term, spread(INFINITY), term)
                self.running[s] = length + 1 < self.lengths[s]
            else:
                # A count of 0 ends the sum, even if the coefficient has overflowed.
                coefficient = self.get(s, COEFFICIENT) * spread(self.step(s, length))
                coefficient = if_above(count, zero, coefficient, zero)
                self.put(s, COEFFICIENT, coefficient)
                term = coefficient * count
                if length <= 2 * DEGREE:
                    self.put(s, TERMS + length, term)
            self.put(s, TOTAL, self.get(s, TOTAL) + term)

    cdef inline double step(self, Py_ssize_t s, Py_ssize_t length) noexcept nogil:
        """Return c_length/c_length−1 of an infinite series."""
        return self.rates[s] / length if self.factorial[s] else self.rates[s]

    cdef bint need_more(self, Py_ssize_t length, lanes count, lanes height) noexcept nogil:
        """End the sums that are within their tolerance, and return whether any goes on.

        `count` is W_length, the last that was added. `height` bounds the walks of that length from
        one vertex, and matters only without symmetry.
        """
        cdef Py_ssize_t s
        cdef lanes coefficient, so_far, ratio, tolerance, goes_on, one = spread(1)
        cdef bint more = False
        for s in range(self.rates.shape[0]):
            if self.running[s] and not self.lengths[s]:
                coefficient, so_far = self.get(s, COEFFICIENT), self.get(s, TOTAL)
                ratio = spread(self.step(s, length + 1)) * load_at(self.growth)
                tolerance = spread(self.tolerances[s])
                goes_on = need_more(coefficient * count, ratio, tolerance * so_far)
                goes_on = if_above(spread(INFINITY), so_far, goes_on, spread(0))
                goes_on = if_above(coefficient, spread(0), goes_on, spread(0))
                if not self.symmetric:
                    goes_on = goes_on * need_more(one, coefficient * height, tolerance)
                elif not self.factorial[s] and length <= 2 * DEGREE and largest(goes_on):
                    goes_on = self.extrapolate(s, length // 2, ratio, tolerance, goes_on)
                self.put(s, COEFFICIENT, if_above(goes_on, spread(0), coefficient, spread(0)))
                self.running[s] = largest(goes_on) > 0
            more |= self.running[s]
        return more

    cdef lanes extrapolate(
        self, Py_ssize_t s, Py_ssize_t degree, lanes ratio, lanes tolerance, lanes goes_on
    ) noexcept nogil:
        """Add a proven estimate of a geometric sum's tail, where that ends it. Return the others.

        The terms are moments, m_l = ∫tˡ, of a positive measure on the eigenvalues t of λA×, with
        |t| ≤ r, and the sum is ∫1/(1 − t). For any polynomial q with q(1) = 1,

            1/(1 − t) = (1 − t·q²)/(1 − t) + t·q²/(1 − t).

        The first part integrates to Σ q_i·q_j·S_i+j, an average of the partial sums S. The second
        is at most r/(1 − r)·∫q² in size, and ∫q² = qᵀHq with H_ij = m_i+j. A power of t gives the
        plain sum and its bound. The best q is H⁻¹1/1ᵀH⁻¹1, with qᵀHq = 1/1ᵀH⁻¹1.
        """
        self.factorize(s, degree)
        cdef lanes so_far = self.get(s, TOTAL), allowed = tolerance * so_far
        cdef lanes left = goes_on * need_more(spread(1), ratio, allowed * self.get(s, GAIN))
        if largest(goes_on - left):
            self.put(s, TOTAL, if_above(goes_on, left, so_far + self.tail(s, degree), so_far))
        return left

    cdef inline void factorize(self, Py_ssize_t s, Py_ssize_t k) noexcept nogil:
        """Add row k to H = LDLᵀ, and to what follows from it."""
        cdef lanes row[DEGREE]  # of LD
        cdef lanes entry, factor, solved = spread(1)
        cdef lanes pivot = self.get(s, TERMS + 2 * k) * spread(1 + RIDGE)
        cdef Py_ssize_t i, j
        for j in range(k):
            entry = self.get(s, TERMS + k + j)
            for i in range(j):
                entry = entry - row[i] * self.get(s, factor_at(j, i))
            row[j], factor = entry, entry * self.get(s, factor_at(j, j))
            self.put(s, factor_at(k, j), factor)
            pivot, solved = pivot - factor * entry, solved - factor * self.get(s, SOLVED + j)
        pivot = spread(1) / pivot
        self.put(s, factor_at(k, k), pivot)
        self.put(s, SOLVED + k, solved)
        self.put(s, GAIN, fused(solved * solved, pivot, self.get(s, GAIN)))

    cdef lanes tail(self, Py_ssize_t s, Py_ssize_t degree) noexcept nogil:
        """Return Σ q_i·q_j·S_i+j less the last partial sum, for the best q."""
        cdef lanes q[DEGREE + 1]
        cdef lanes entry, later = spread(0), estimate = spread(0)
        cdef lanes least = spread(1) / self.get(s, GAIN)
        cdef Py_ssize_t i, j, n
        for i in range(degree, -1, -1):
            entry = self.get(s, SOLVED + i) * self.get(s, factor_at(i, i)) * least
            for j in range(degree, i, -1):
                entry = entry - self.get(s, factor_at(j, i)) * q[j]
            q[i] = entry
        for n in range(2 * degree - 1, -1, -1):
            later, entry = later + self.get(s, TERMS + n + 1), spread(0)
            for i in range(max(0, n - degree), min(n, degree) + 1):
                entry = fused(q[i], q[n - i], entry)
            estimate = estimate - entry * later
        return estimate

    cdef void shift(self, Py_ssize_t lane, int bits) noexcept nogil:
        """Note that a lane's counts will be smaller by 2^bits from now on."""
        cdef Py_ssize_t s, at = LANES * COEFFICIENT + lane
        self.shifts[lane], self.shifted = self.shifts[lane] + bits, True
        for s in range(self.rates.shape[0]):
            self.state[s, at] = ldexp(self.state[s, at], bits)

    cdef void finish(self, Py_ssize_t position, Py_ssize_t n_partners) noexcept nogil:
        """Write the totals to the job's `out`, with NaN for those that are not complete."""
        cdef Py_ssize_t s, lane
        for s in range(self.rates.shape[0]):
            for lane in range(n_partners):
                self.out[s, position + lane] = (
                    NAN if self.running[s] else self.state[s, LANES * TOTAL + lane]
                )


cdef inline Py_ssize_t factor_at(Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return FACTORS + (row * (row + 1) >> 1) + column


cdef lanes scaled(lanes values, const int *exponents) noexcept nogil:
    cdef double each[LANES]
    cdef Py_ssize_t lane
    store_at(each, values)
    for lane in range(LANES):
        each[lane] = ldexp(each[lane], exponents[lane])
    return load_at(each)
