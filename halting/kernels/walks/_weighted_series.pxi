# Many series along one sequence of products.
#
# Each stops by the rule of `series.py`, where h is the largest y_l with κ > 0. That bound holds
# entry by entry, so each vertex's share meets the tolerance too. If E is symmetric, each product
# gives two counts, W_2l−1 = Σ x_l−1·y_l and W_2l = Σ x_l·y_l, and h² bounds W_2l+j/W_j.
# On arcs, the term of W_0 is left out.

cpdef enum:
    SERIES_VECTORS = 4

cdef enum:
    OPENINGS = 3
    LEAST_EXPONENT = -1000  # 2 to the minus this is still a double

# Once a term is this share of the one two before it, conjugate gradients need fewer products.
cdef double SLOW_SHARE = 0.25
# y is scaled by a power of two, which is exact, when it leaves this range. Its square still fits.
cdef double SMALL = ldexp(1, -100), LARGE = ldexp(1, 100)


@cython.final
cdef class Sums:
    """The arrays of a `series.Table`, and the running state of its series."""

    cdef const double[:, ::1] weights
    cdef const int64_t[::1] lengths
    cdef const double[::1] rates, tolerances
    cdef const uint8_t[::1] factorial
    cdef double[::1] totals
    cdef double[::1] coefficients  # c_l, scaled against the counts
    cdef double[::1] even_terms  # the last term of even length
    cdef uint8_t[::1] running
    cdef Py_ssize_t count, length
    cdef int shift  # The true counts are those in hand times 2^shift.

    def __init__(self, table):
        self.weights, self.lengths, self.rates = table.weights, table.lengths, table.rates
        self.factorial, self.tolerances = table.factorial.view(np.uint8), table.tolerances
        self.count = len(table.rates)
        self.totals, self.coefficients, self.even_terms = np.empty((3, self.count))
        self.running = np.empty(self.count, np.uint8)

    cdef void start(self, Py_ssize_t length, double count) noexcept nogil:
        """Begin with the term of W_length."""
        cdef Py_ssize_t s
        for s in range(self.count):
            self.totals[s], self.coefficients[s], self.even_terms[s] = 0, 1, count
            self.running[s] = self.lengths[s] == 0 or self.lengths[s] > length
        self.length, self.shift = length - 1, 0
        self.add_term(count, 0)

    cdef inline bint is_geometric(self, Py_ssize_t s) noexcept nogil:
        return not (self.lengths[s] or self.factorial[s])

    cdef inline double ratio(self, Py_ssize_t s) noexcept nogil:
        """Return c_l/c_l−1 of an infinite series."""
        return self.rates[s] / self.length if self.factorial[s] else self.rates[s]

    cdef void add_term(self, double count, int rise) noexcept nogil:
        """Add the term of the next length, at which the shift grows by `rise`."""
        cdef Py_ssize_t s
        self.length, self.shift = self.length + 1, self.shift + rise
        for s in range(self.count):
            if not self.running[s]:
                continue
            if self.lengths[s]:
                self.totals[s] += scaled(self.weights[s, self.length] * count, self.shift)
                self.running[s] = self.length + 1 < self.lengths[s]
            else:
                self.coefficients[s] *= scaled(self.ratio(s), rise) if self.length else 1
                self.totals[s] += self.coefficients[s] * count

    cdef double first_coefficient(self) noexcept nogil:
        """Return what the first series multiplied the last count by."""
        if not self.lengths[0]:
            return self.coefficients[0]
        return scaled(self.weights[0, self.length], self.shift)

    cdef void stop_bounded(self, double height, bint on_arcs) noexcept nogil:
        """Stop each infinite series whose rest is within its tolerance, or that has overflowed.

        The sum so far is the unit, as it may be too small to multiply. The tolerance is a share of
        the whole sum, which includes the rest.
        """
        cdef Py_ssize_t s
        cdef double coefficient, allowed
        for s in range(self.count):
            if self.running[s] and not self.lengths[s]:
                # On arcs the first product leads to length 2, so h goes with c_l−1.
                coefficient = self.coefficients[s] / (self.ratio(s) if on_arcs else 1)
                allowed = self.tolerances[s] / (1 - self.tolerances[s])
                self.running[s] = (
                    needs_more(1, coefficient * height, allowed) and self.totals[s] < INFINITY
                )

    cdef void stop_slow(self, double even) noexcept nogil:
        """Leave each slow geometric series unfinished, for conjugate gradients."""
        cdef Py_ssize_t s
        cdef double term
        for s in range(self.count):
            if self.running[s] and self.is_geometric(s):
                term = self.coefficients[s] * even
                if term >= SLOW_SHARE * self.even_terms[s]:
                    self.running[s], self.totals[s] = False, UNFINISHED
                self.even_terms[s] = term

    cdef bint any_running(self) noexcept nogil:
        cdef Py_ssize_t s
        for s in range(self.count):
            if self.running[s]:
                return True
        return False


cdef inline double scaled(double value, int exponent) noexcept nogil:
    return ldexp(value, exponent) if exponent else value


def sum_series(Product p, table, double[:, ::1] out):
    """Sum the series of a table. A geometric one on a symmetric layout takes `SOLVE_VECTORS`."""
    cdef Sums sums = Sums(table)
    cdef Py_ssize_t s
    with nogil:
        while next_pair(p):
            follow_series(p, sums, False, out)
            for s in range(sums.count):
                out[s, p.pair] = UNFINISHED if sums.running[s] else sums.totals[s]
                if out[s, p.pair] == UNFINISHED and p.symmetric and sums.is_geometric(s):
                    out[s, p.pair] = solve_geometric(p, sums.rates[s], sums.tolerances[s])


def divide_series(Product p, table, double[:, ::1] out):
    """Divide a table's one series."""
    cdef Sums sums = Sums(table)
    with nogil:
        while next_pair(p):
            follow_series(p, sums, True, out)
            if sums.running[0]:
                out[0, p.pair] = UNFINISHED


cdef void follow_series(Product p, Sums sums, bint dividing, double[:, ::1] shares) noexcept nogil:
    """Add terms until each series stops on its own bound, whatever is computed beside it."""
    cdef Py_ssize_t _step, openings = OPENINGS if p.on_arcs else KAPPA
    cdef double peak, scale, even
    cdef int rise
    if p.on_arcs:
        fill_kappa(p, p.openings, OPENINGS)
    if dividing:
        fill(p, Y, 1)
    sums.start(p.on_arcs, begin(p, openings))
    for _step in range(MAX_PRODUCTS):
        if dividing:
            add_shares(p, sums.first_coefficient(), openings, Y, shares)
        if cancelled(p) or not sums.any_running():
            return
        multiply(p)
        peak, rise = peak_of(p), 0
        if peak == 0:
            sums.running[:] = False
            return
        # Shares take the coefficient by itself, which fits a float only while y stays near 1.
        if (dividing or not SMALL < peak < LARGE) and peak < INFINITY:
            frexp(peak, &rise)
            rise = max(rise, LEAST_EXPONENT)
        scale = scaled(1, -rise)
        if p.symmetric and not dividing:
            sums.add_term(advance_both_ends(p, scale, &even), rise)
            sums.add_term(even, rise)
            sums.stop_bounded((peak * scale) * (peak * scale), False)
            sums.stop_slow(even)
        else:
            sums.add_term(advance(p, scale, openings), rise)
            sums.stop_bounded(peak * scale, p.on_arcs)


cdef inline double begin(Product p, Py_ssize_t openings) noexcept nogil:
    """Set X = κ, and return the sum of the openings."""
    cdef lanes *kappa = vector(p, KAPPA)
    cdef lanes *first = vector(p, openings)
    cdef lanes *x = vector(p, X)
    cdef Sum count = no_terms()
    cdef Py_ssize_t k
    for k in range(p.size):
        x[k], count = kappa[k], add(count, first[k], spread(1))
    return value_of(count)


cdef inline double peak_of(Product p) noexcept nogil:
    """Return the largest entry of Y where κ > 0."""
    cdef lanes *kappa = vector(p, KAPPA)
    cdef lanes *y = vector(p, Y)
    cdef lanes a = spread(0), b = a, c = a  # in turn, as in a `Sum`
    cdef Py_ssize_t k
    for k in range(p.size):
        a, b, c = b, c, larger(a, where_positive(kappa[k], y[k]))
    return largest(larger(a, larger(b, c)))


cdef inline double advance(Product p, double scale, Py_ssize_t openings) noexcept nogil:
    """Scale Y, set X = κ·Y, and return the sum of that with the openings in the place of κ."""
    cdef lanes *kappa = vector(p, KAPPA)
    cdef lanes *first = vector(p, openings)
    cdef lanes *x = vector(p, X)
    cdef lanes *y = vector(p, Y)
    cdef Sum count = no_terms()
    cdef lanes image
    cdef Py_ssize_t k
    for k in range(p.size):
        image = where_positive(kappa[k], y[k] * spread(scale))
        x[k], y[k], count = kappa[k] * image, image, add(count, first[k], image)
    return value_of(count)


cdef inline double advance_both_ends(Product p, double scale, double *even) noexcept nogil:
    """Set X = κ·Y, with Y scaled. Return Σ X·Y for the old X, and set `even` to it for the new."""
    cdef lanes *kappa = vector(p, KAPPA)
    cdef lanes *x = vector(p, X)
    cdef lanes *y = vector(p, Y)
    cdef Sum old = no_terms(), new = no_terms()
    cdef lanes image, weighed
    cdef Py_ssize_t k
    for k in range(p.size):
        image = where_positive(kappa[k], y[k] * spread(scale))
        weighed = kappa[k] * image
        old, new = add(old, x[k], image), add(new, weighed, image)
        x[k] = weighed
    even[0] = value_of(new)
    return value_of(old)
