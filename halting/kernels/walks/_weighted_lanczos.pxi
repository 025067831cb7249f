# Marginalized walks, for every `stop` at once.
#
# The value is ⟨a, (I − λA)⁻¹b⟩, where A = Eκ, ⟨x, y⟩ = Σ κ·x·y and λ = (1 − stop)². Lanczos's
# method turns a symmetric A into a tridiagonal T, which does not depend on λ. Each λ solves with
# I − λT, a row at a time and in a few numbers (Saad, "Iterative Methods for Sparse Linear Systems",
# §6.7.1). That is the method of conjugate gradients, without its vectors.
#
# A is made of probabilities, so ‖A‖ ≤ 1, and a residual r moves the value by at most
# ‖a‖·‖r‖/(1 − λ). Here r comes from a recurrence and is never measured. So wherever rounding could
# take up half the tolerance, the work is left to `solve_between`, as it is on directed graphs.

cdef enum:
    STARTS = 3, CURRENT, PREVIOUS

cdef enum:
    LANCZOS_STEPS = 10_000  # Far more than any λ needs that passes the test of rounding.

# The true residual differs from that of the recurrence by less than this share of ‖b‖/(1 − λ).
cdef double DRIFT = ldexp(1, -46)


@cython.final
cdef class Solutions:
    """The arrays of `Stops`, and each one's state of (I − λT)y = ‖b‖·e_1, where I − λT = LDLᵀ."""

    cdef const double[::1] stops, decays, tolerances, starts, moving_ends
    cdef const double[:, ::1] ends
    cdef double[::1] totals  # the value so far
    cdef double[::1] pivots  # what elimination takes from the next entry of D
    cdef double[::1] residuals  # ‖r‖, which is also the next entry of L⁻¹·‖b‖·e_1
    cdef double[::1] overlaps  # what elimination adds to ⟨a, the next basis vector⟩
    cdef uint8_t[::1] running
    cdef Py_ssize_t count
    cdef double reach  # ‖a‖

    def __init__(self, stops):
        self.stops, self.tolerances, self.starts, self.ends, self.moving_ends = stops
        self.decays, self.count = (1 - stops.stops) ** 2, len(stops.stops)
        self.totals, self.pivots, self.residuals, self.overlaps = np.empty((4, self.count))
        self.running = np.ones(self.count, np.uint8)

    cdef bint start(
        self, Py_ssize_t s, double no_steps, double norm, double overlap
    ) noexcept nogil:
        """Begin a kernel, and return whether it needs a row of T.

        `no_steps` is ⟨a, b⟩. Where a sink takes part, nothing else counts, so T leaves those pairs
        out. `norm` and `overlap` are ‖c‖ and ⟨a, c⟩, for the rest c of b/stop².
        """
        cdef double stop = self.stops[s]
        # Here 1 − λ = stop·(2 − stop), and stop² cancels.
        cdef double rounding = DRIFT * self.reach * norm / (2 - stop) ** 2
        cdef bint safe = rounding <= self.tolerances[s] / 2 * no_steps
        self.totals[s] = no_steps - stop * stop * overlap if safe else UNFINISHED
        self.residuals[s], self.running[s] = stop * stop * norm, safe and norm > 0
        self.pivots[s] = self.overlaps[s] = 0
        return self.running[s]

    cdef bint add_row(self, double diagonal, double link, double overlap) noexcept nogil:
        """Take in a row of T: its diagonal entry, the next entry, and ⟨a, its basis vector⟩.

        Return whether any kernel needs another row.
        """
        cdef double decay, pivot, carried, share, error
        cdef bint needed = False
        cdef Py_ssize_t s
        for s in range(self.count):
            if not self.running[s]:
                continue
            decay = self.decays[s]
            pivot = 1 - decay * diagonal - self.pivots[s]
            carried, share = overlap + self.overlaps[s], decay * link / pivot
            self.totals[s] += self.residuals[s] * carried / pivot
            self.pivots[s], self.overlaps[s] = share * decay * link, share * carried
            self.residuals[s] *= share
            error = self.reach * fabs(self.residuals[s]) / (1 - decay)
            self.running[s] = not error <= self.tolerances[s] / 2 * (self.totals[s] - error)
            needed |= self.running[s]
        return needed


def sum_marginalized(Product p, stops, double[:, ::1] out):
    """Sum the kernels of `Stops`. It takes `SOLVE_VECTORS`."""
    cdef Solutions kernels = Solutions(stops)
    cdef Py_ssize_t s
    with nogil:
        while next_pair(p):
            if p.symmetric:
                sum_by_lanczos(p, kernels)
            for s in range(kernels.count):
                if kernels.running[s] or kernels.totals[s] == UNFINISHED:
                    kernels.totals[s] = solve_between(
                        p, kernels.starts, kernels.ends[s], kernels.decays[s], kernels.tolerances[s]
                    )
                out[s, p.pair] = kernels.totals[s]


cdef void sum_by_lanczos(Product p, Solutions kernels) noexcept nogil:
    """Set the totals. One that is `UNFINISHED` or still running is of no use."""
    cdef lanes *weighed = vector(p, X)
    cdef lanes *starts = vector(p, STARTS)
    cdef lanes *current = vector(p, CURRENT)
    cdef lanes *previous = vector(p, PREVIOUS)
    cdef double norm, overlap, link, next_overlap, diagonal, before = INFINITY
    cdef bint needed = False
    cdef Py_ssize_t s, _step
    spread_out(p, kernels.starts, STARTS)
    spread_out(p, kernels.moving_ends, CURRENT)
    weigh(p, STARTS)
    kernels.reach, overlap = sqrt(dot(p.size, weighed, starts)), dot(p.size, weighed, current)
    for s in range(kernels.count):
        spread_out(p, kernels.ends[s], PREVIOUS)  # Its first share is 0, so any numbers will do.
        kernels.totals[s] = dot(p.size, weighed, previous)
    weigh(p, CURRENT)
    norm = sqrt(dot(p.size, weighed, current))
    for s in range(kernels.count):
        needed |= kernels.start(s, kernels.totals[s], norm, overlap)
    for _step in range(LANCZOS_STEPS):
        if cancelled(p) or not needed:
            return
        multiply(p)
        diagonal = dot(p.size, weighed, vector(p, Y)) / norm / norm
        link = next_vector(
            p, 1 / norm, current, -diagonal / norm, previous, -norm / before, &next_overlap
        )
        needed = kernels.add_row(diagonal, link, overlap / norm)
        current, previous = previous, current
        before, norm, overlap = norm, link, next_overlap


cdef inline double next_vector(
    Product p,
    double of_image,
    const lanes *current,
    double of_current,
    lanes *previous,
    double of_previous,
    double *overlap,
) noexcept nogil:
    """Overwrite the previous basis vector with the next one, w. Return ‖w‖, and set ⟨a, w⟩."""
    cdef lanes *kappa = vector(p, KAPPA)
    cdef lanes *weighed = vector(p, X)
    cdef lanes *image = vector(p, Y)
    cdef lanes *starts = vector(p, STARTS)
    cdef Sum squares = no_terms(), overlaps = no_terms()
    cdef lanes value, own
    cdef Py_ssize_t k
    for k in range(p.size):
        value = fused(spread(of_current), current[k], spread(of_image) * image[k])
        value = where_positive(kappa[k], fused(spread(of_previous), previous[k], value))
        own = kappa[k] * value
        previous[k], weighed[k] = value, own
        squares, overlaps = add(squares, own, value), add(overlaps, own, starts[k])
    overlap[0] = value_of(overlaps)
    return sqrt(value_of(squares))
