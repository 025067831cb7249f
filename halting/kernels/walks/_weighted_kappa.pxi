# κ between vertices or between arcs, for a square of four by four at a time.

cdef extern from * nogil:
    """
    /* Lanes stay in registers only if the small steps of a loop become one function. */
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """
    # exp(−708) is about the smallest double that has all its digits.
    const double FADED "708.0"

cdef double[14] TAYLOR = [(-1) ** k / math.factorial(k) for k in range(14)]  # of exp(−x)


cdef inline Square filled(double value) noexcept nogil:
    return Square(spread(value), spread(value), spread(value), spread(value))


cdef inline Square times(Square x, Square y) noexcept nogil:
    return Square(x.a * y.a, x.b * y.b, x.c * y.c, x.d * y.d)


cdef inline Square plus(Square x, Square y) noexcept nogil:
    return Square(x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d)


cdef inline Square times_plus(Square x, Square y, Square z) noexcept nogil:
    return Square(
        fused(x.a, y.a, z.a), fused(x.b, y.b, z.b), fused(x.c, y.c, z.c), fused(x.d, y.d, z.d)
    )


cdef inline Square fade(Square x) noexcept nogil:
    """Return exp(−x) for x ≥ 0, to within two units in the last place, or 0 beyond `FADED`.

    It is 2ⁿ·exp(r), with |r| ≤ ½·ln 2. Then the terms of exp(r) after r¹³/13! are below 1e-17.
    The four rows take each step together, so that none waits for its own step before.
    """
    # A double of this size has no fraction, so adding it rounds to a whole number.
    cdef double rounder = 6755399441055744.0
    cdef Square shifted = times_plus(x, filled(-1.4426950408889634), filled(rounder))
    cdef Square n = plus(shifted, filled(-rounder))
    # The first part of ln 2 has 32 bits. So its product is exact, even where `fused` rounds twice.
    cdef Square minus_r = times_plus(n, filled(0.6931471803691238), x)
    minus_r = times_plus(n, filled(1.9082149292705877e-10), minus_r)
    cdef Square series = filled(TAYLOR[13])
    cdef Py_ssize_t k
    for k in range(12, -1, -1):
        series = times_plus(series, minus_r, filled(TAYLOR[k]))
    return Square(
        if_above(x.a, spread(FADED), spread(0), series.a * power_of_two(shifted.a)),
        if_above(x.b, spread(FADED), spread(0), series.b * power_of_two(shifted.b)),
        if_above(x.c, spread(FADED), spread(0), series.c * power_of_two(shifted.c)),
        if_above(x.d, spread(FADED), spread(0), series.d * power_of_two(shifted.d)),
    )


@cython.final
cdef class Traits:
    """The arrays of `network.Traits`."""

    cdef const double[:, ::1] labels, attributes
    cdef const double[::1] mismatches, factors, weights

    def __init__(self, traits):
        self.labels, self.mismatches, self.attributes, self.factors, self.weights = traits


cdef inline const double *four(
    const double[:, ::1] table, Py_ssize_t k, Py_ssize_t first
) noexcept nogil:
    """Return ``table[k, first:first + 4]``. The checked build checks both ends."""
    <void> &table[k, first + LANES - 1]
    return &table[k, first]


cdef inline Square match_attributes(
    Traits rows, Py_ssize_t row, Traits columns, Py_ssize_t column
) noexcept nogil:
    """Return the attributes' share of κ, for four items from `row` on and four from `column` on."""
    cdef Square distances = filled(0)
    cdef const double *own
    cdef lanes theirs, factor
    cdef Py_ssize_t k
    for k in range(rows.factors.shape[0]):
        own, theirs = four(rows.attributes, k, row), load_at(four(columns.attributes, k, column))
        factor = spread(rows.factors[k])
        distances.a = add_square(theirs, own[0], factor, distances.a)
        distances.b = add_square(theirs, own[1], factor, distances.b)
        distances.c = add_square(theirs, own[2], factor, distances.c)
        distances.d = add_square(theirs, own[3], factor, distances.d)
    return fade(distances)


cdef inline Square match_labels(const double *own, lanes theirs, lanes mismatch) noexcept nogil:
    """Return one labelling's share of κ, for four labels of rows and four of columns."""
    return Square(
        larger(if_equal(theirs, spread(own[0]), spread(1), spread(0)), mismatch),
        larger(if_equal(theirs, spread(own[1]), spread(1), spread(0)), mismatch),
        larger(if_equal(theirs, spread(own[2]), spread(1), spread(0)), mismatch),
        larger(if_equal(theirs, spread(own[3]), spread(1), spread(0)), mismatch),
    )


cdef inline Square compare(Traits traits, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """Return κ between four items from `row` on and four from `column` on, but for the weights."""
    cdef Square kappa = filled(1)
    cdef lanes theirs
    cdef Py_ssize_t k
    if traits.factors.shape[0]:
        kappa = match_attributes(traits, row, traits, column)
    for k in range(traits.mismatches.shape[0]):
        theirs = load_at(four(traits.labels, k, column))
        kappa = times(
            kappa, match_labels(four(traits.labels, k, row), theirs, spread(traits.mismatches[k]))
        )
    return kappa


cdef inline lanes add_square(lanes theirs, double own, lanes factor, lanes distance) noexcept nogil:
    # Scaling after subtracting keeps the digits of attributes that lie far from 0.
    cdef lanes gap = (theirs - spread(own)) * factor
    return fused(gap, gap, distance)
