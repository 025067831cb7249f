# Node-centric walks (Kriege 2022), for a whole grid of α, β and lengths at once.
#
# A length costs one power for each β, one exponential for each α, and a dot product for each
# combination. Every pair of vertices in a block counts: attributes make κ small but never 0,
# although it may round to 0.

cpdef enum:
    CENTRIC_VECTORS = 5

cdef enum:
    SHARED = 3  # s_l(u, v)
    PRESENT  # 1, or 0 for an empty slot
    BATCH = 64  # Lanes in a batch. The rows of a usual grid then stay in the fastest cache.

# A distance below this share of s_l(u, u) + s_l(v, v) may be rounding alone. It counts as 0, so
# that vertices with the same walks match fully, unless α times it is too small to matter.
cdef double DISTANCE_ROUNDING = ldexp(1, -46), HARMLESS = 1e-10
ROUNDING = DISTANCE_ROUNDING


@cython.final
cdef class Terms:
    """The arrays of a `Grid`, and its sums."""

    cdef const double[::1] alphas, betas
    cdef const int64_t[:, ::1] choices
    cdef const double[:, ::1] own
    cdef double exact_below
    cdef double[:, ::1] totals  # (n_alphas, n_betas)
    cdef double[:, ::1] powers  # x_l(u, v)^β of a batch, for each β
    cdef double[:, ::1] closeness  # exp(−α·distance) of a batch, for one α

    def __init__(self, grid):
        self.alphas, self.betas, self.choices, self.own, self.exact_below = grid
        self.totals = np.empty((len(grid.alphas), len(grid.betas)))
        self.powers = aligned(len(grid.betas), LANES * BATCH)
        self.closeness = aligned(1, LANES * BATCH)


def sum_node_centric(Product p, grid, double[:, ::1] out):
    """Sum the kernels of a `Grid`."""
    cdef Terms terms = Terms(grid)
    cdef Py_ssize_t length, first, s
    with nogil:
        while next_pair(p):
            terms.totals[:, :] = 0
            for length in range(terms.own.shape[0]):
                if not reach_length(p, terms, length):
                    break
                for first in range(0, p.size, 64):
                    if cancelled(p):
                        break
                    add_batch(p, terms, first, min(<Py_ssize_t> BATCH, p.size - first))
                for s in range(terms.choices.shape[0]):
                    if terms.choices[s, 0] == length:
                        out[s, p.pair] = terms.totals[terms.choices[s, 1], terms.choices[s, 2]]


def divide_node_centric(Product p, grid, double[:, ::1] out):
    """Divide a `Grid`'s one kernel."""
    cdef Terms terms = Terms(grid)
    cdef Py_ssize_t length, first
    with nogil:
        while next_pair(p):
            for length in range(terms.own.shape[0]):
                if not reach_length(p, terms, length):
                    break
                for first in range(0, p.size, 64):
                    if cancelled(p):
                        break
                    keep_terms(p, terms, first, min(<Py_ssize_t> BATCH, p.size - first))
                add_shares(p, 1, PRESENT, Y, out)


cdef inline void keep_terms(
    Product p, Terms terms, Py_ssize_t first, Py_ssize_t size
) noexcept nogil:
    """Replace the distances of some entries by their terms."""
    cdef const lanes *closeness = fade_all(p, terms, terms.alphas[0], first, size)
    cdef lanes *y = span(p.memory, Y, first, size)
    cdef Py_ssize_t k
    raise_counts(p, terms.betas[0], first, size, y)
    for k in range(size):
        y[k] *= closeness[k]


cdef bint reach_length(Product p, Terms terms, Py_ssize_t length) noexcept nogil:
    """Step on to x_l in X, unless cancelled. Set Y to the distances, negated if within rounding."""
    cdef Py_ssize_t position, row, column, slot
    cdef Block block
    cdef lanes own, both, distance, noise
    cdef lanes *x
    cdef lanes *y
    cdef lanes *shared
    cdef lanes *present
    if length:
        multiply(p)
    else:
        fill(p, Y, 1)
        fill(p, SHARED, 0)
    weigh(p, Y)
    for position in range(p.n_blocks):
        block = block_of(p, position)
        for row in range(block.height):
            if cancelled(p):
                return False
            own = spread(terms.own[length, block.first_row + row])
            x, y = row_of(p, X, block, row), row_of(p, Y, block, row)
            shared, present = row_of(p, SHARED, block, row), row_of(p, PRESENT, block, row)
            for column in range(block.width):
                slot = block.first_column + LANES * column
                if not length:
                    present[column] = load(p.vertices.weights, slot)
                both = own + load_at(four(terms.own, length, slot))
                shared[column] += x[column]
                # Rounding can leave it just below 0. An overflow stays NaN.
                distance = larger(spread(0), both - spread(2) * shared[column])
                distance = where_positive(present[column], distance)
                noise = if_above(spread(terms.exact_below), both, spread(0), both)
                y[column] = if_above(
                    spread(DISTANCE_ROUNDING) * noise, distance, -distance, distance
                )
    return True


cdef inline void add_batch(
    Product p, Terms terms, Py_ssize_t first, Py_ssize_t size
) noexcept nogil:
    """Add the terms of some entries to the totals."""
    cdef const lanes *closeness
    cdef Py_ssize_t a, b
    for b in range(terms.betas.shape[0]):
        raise_counts(p, terms.betas[b], first, size, span(terms.powers, b, 0, size))
    for a in range(terms.alphas.shape[0]):
        closeness = fade_all(p, terms, terms.alphas[a], first, size)
        for b in range(terms.betas.shape[0]):
            terms.totals[a, b] += dot(size, closeness, span(terms.powers, b, 0, size))


cdef void raise_counts(
    Product p, double beta, Py_ssize_t first, Py_ssize_t size, lanes *powers
) noexcept nogil:
    """Set powers = x^β for some entries, with 0⁰ = 1, and 0 for empty slots."""
    cdef lanes *counts = span(p.memory, X if beta else PRESENT, first, size)
    cdef Py_ssize_t k
    if beta in (0, 0.5, 1):
        for k in range(size):
            powers[k] = root(counts[k]) if beta == 0.5 else counts[k]
    else:
        for k in range(LANES * size):
            (<double *> powers)[k] = pow((<double *> counts)[k], beta)


cdef const lanes *fade_all(
    Product p, Terms terms, double alpha, Py_ssize_t first, Py_ssize_t size
) noexcept nogil:
    """Return exp(−α·distance) of some entries. With a large α it is 1 or 0, which costs less."""
    cdef lanes *distances = span(p.memory, Y, first, size)
    cdef lanes *values = span(terms.closeness, 0, 0, BATCH)
    cdef Square *squares = <Square *> values
    cdef lanes exponent, between = spread(0)
    cdef Py_ssize_t k
    for k in range(size):
        exponent = distances[k] * spread(alpha) if alpha else spread(0)
        values[k] = exponent = if_above(spread(-HARMLESS), exponent, spread(0), absolute(exponent))
        between += if_above(exponent, spread(FADED), spread(0), exponent)
    if total(between):
        for k in range(size, (size + 3) // 4 * 4):
            values[k] = spread(0)
        for k in range((size + 3) // 4):
            squares[k] = fade(squares[k])
    else:
        for k in range(size):
            values[k] = if_above(values[k], spread(FADED), spread(0), spread(1))
    return values
