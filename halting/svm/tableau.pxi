# The inverse Newton system of a set of samples, kept current as they enter and leave the basis.
#
# Let A = [[K, 1], [1ᵀ, 0]], whose last index is the bias. For a *basic* set S and the others N,
#
#     T_SS = −A_SS⁻¹,   T_SN = A_SS⁻¹ A_SN,   T_NN = A_NN − A_NS A_SS⁻¹ A_SN.
#
# Each index has an *input* and an *output*. A basic one has the input −gradient and the output β;
# any other has the input β and the output gradient. Changing the inputs by x changes the outputs
# by −Tx, so column j is the Newton direction for moving sample j, and T_jj is its curvature.
#
# Moving one index into or out of S is a *sweep* (Goodnight, "A tutorial on the SWEEP operator",
# 1979). It is a rank-one update. Updates wait in a queue and are applied in blocks, at the speed of
# a matrix product instead of that of memory.

cdef enum:
    BIAS = 0  # its row in the tableau of a working set
    # A long queue makes each block efficient, but every column that is read must pass over it.
    SHORTEST_QUEUE = 16
    LONGEST_QUEUE = 128
    ROWS_PER_QUEUED = 24
    ROWS_PER_BLOCK = 14  # likewise, a block's own factor must stay cheap beside its update
    SMALLEST_BLOCK = 16  # fewer are swept one by one
    LARGEST_BLOCK = 256  # it borrows both halves of the queue

# The share of its squared length that a sample must add to the basis. Less may be rounding.
cdef double INDEPENDENT = 1e-12
# A block takes pivots down to this share of the best.
cdef double LEAST_PIVOT = 1e-2


@cython.final
cdef class Tableau:
    """T = matrix − QᵀQ + RᵀR, where Q and R are the halves of the queue. Row a is members[a]'s."""

    cdef Problem problem
    cdef index size, stride
    cdef int64_t[::1] members
    cdef flag[::1] basic
    cdef double[::1] matrix  # the upper triangle of its top left corner; the rest is room to grow
    cdef double[::1] space  # where `matrix` is, unless it is an origin's
    cdef double[::1] queue
    cdef index length  # the rows that each half of the queue has room for ...
    cdef index[2] queued  # ... and those that it holds
    cdef double[::1] diagonal  # of T, always current
    cdef double[::1] floor  # curvatures below this are rounding noise
    cdef double[::1] column, weights, factor  # scratch
    cdef int64_t[::1] marks  # scratch

    def __init__(self, Problem problem, capacity):
        size, self.problem = capacity + 1, problem
        self.members, self.basic, self.marks = np.empty((3, size), np.int64)
        self.diagonal, self.floor, self.column, self.weights = np.empty((4, size))
        self.space, self.queue = np.empty(size**2), np.empty(2 * LONGEST_QUEUE * size)
        self.factor = np.empty(min(size, LARGEST_BLOCK) ** 2)

    cdef inline double *row(self, index a) noexcept nogil:
        return span(self.matrix, a * self.stride, self.size)

    cdef inline double *corner(self) noexcept nogil:
        return span(self.matrix, 0, (self.size - 1) * self.stride + self.size)

    cdef inline double *waiting(self, index side, index first, index count) noexcept nogil:
        """Return `count` rows of one half of the queue, from the `first` on."""
        return span(self.queue, (side * LONGEST_QUEUE + first) * self.size, count * self.size)


cdef void resize(Tableau tableau, index size) noexcept nogil:
    """Take T from the top left corner of the matrix, with an empty queue."""
    cdef index a
    tableau.size, tableau.queued[0], tableau.queued[1] = size, 0, 0
    tableau.length = min(max(size // ROWS_PER_QUEUED, SHORTEST_QUEUE), LONGEST_QUEUE)
    for a in range(size):
        tableau.diagonal[a] = tableau.matrix[a * tableau.stride + a]


cdef void read_column(Tableau tableau, index k, double[::1] column) noexcept nogil:
    cdef index a, q, side, count, size = tableau.size, stride = tableau.stride
    cdef double sign, w0, w1, w2, w3
    cdef double *out = span(column, 0, size)
    cdef const double *rows
    for a in range(k):
        out[a] = tableau.matrix[a * stride + k]
    memcpy(out + k, tableau.row(k) + k, (size - k) * sizeof(double))
    for side in range(2):
        sign, count = 2 * side - 1, tableau.queued[side]
        for q in range(0, count - 3, 4):  # four at a time, to pass over `out` less often
            rows = tableau.waiting(side, q, 4)
            w0, w1 = sign * rows[k], sign * rows[size + k]
            w2, w3 = sign * rows[2 * size + k], sign * rows[3 * size + k]
            for a in range(size):
                out[a] += (w0 * rows[a] + w1 * rows[size + a]) + (
                    w2 * rows[2 * size + a] + w3 * rows[3 * size + a]
                )
        for q in range(count - count % 4, count):
            rows = tableau.waiting(side, q, 1)
            w0 = sign * rows[k]
            for a in range(size):
                out[a] += w0 * rows[a]


cdef void sweep(Tableau tableau, index k, const double[::1] column) noexcept nogil:
    """Move index k into or out of the basic set, given its current column."""
    cdef index a, q, side, size = tableau.size, stride = tableau.stride
    cdef double *row = tableau.row(k)
    # Row and column k are cleared and written anew by the update, which avoids cancellation.
    for a in range(k):
        tableau.matrix[a * stride + k] = 0
    for a in range(k, size):
        row[a] = 0
    for side in range(2):
        for q in range(tableau.queued[side]):
            tableau.waiting(side, q, 1)[k] = 0
    side = 0 if column[k] > 0 else 1
    row = tableau.waiting(side, tableau.queued[side], 1)
    cdef double sign = 2 * side - 1, scale = 1 / sqrt(fabs(column[k]))
    for a in range(size):
        row[a] = scale * column[a]
        tableau.diagonal[a] += sign * row[a] * row[a]
    row[k], tableau.diagonal[k] = scale if tableau.basic[k] else -scale, -1 / column[k]
    tableau.basic[k] = not tableau.basic[k]
    tableau.queued[side] += 1
    if tableau.queued[side] == tableau.length:
        flush_side(tableau, side)


cdef void carry(
    Tableau tableau, index k, const double[::1] column, double[::1] direction
) noexcept nogil:
    """Express a direction in the basic set that sweeping k is about to make."""
    cdef index a
    cdef double ratio = direction[k] / column[k]
    for a in range(tableau.size):
        direction[a] -= ratio * column[a]
    direction[k] = -ratio if tableau.basic[k] else ratio


cdef void flush_side(Tableau tableau, index side) noexcept nogil:
    cdef index count = tableau.queued[side]
    cdef double *rows = tableau.waiting(side, 0, count)
    cdef double sign = 2 * side - 1
    if count:
        add_outer_products(tableau.corner(), tableau.stride, rows, count, tableau.size, sign)
    tableau.queued[side] = 0


cdef void flush(Tableau tableau) noexcept nogil:
    """Apply the queued updates, so that the matrix holds T."""
    flush_side(tableau, 0)
    flush_side(tableau, 1)


cdef void add_products(
    Tableau tableau, double *rows, index count, double sign, double *out
) noexcept nogil:
    """Add sign·rows·T to `out`. Both have the shape (count, size)."""
    flush(tableau)
    add_symmetric_product(out, rows, count, tableau.size, tableau.corner(), tableau.stride, sign)


cdef void toggle(Tableau tableau, index k) noexcept nogil:
    read_column(tableau, k, tableau.column)
    sweep(tableau, k, tableau.column)


cdef void sweep_weighted(Tableau tableau, double sign) noexcept nogil:
    """Sweep members while their *share*, diagonal·weight, is not rounding, and clear their weights.

    The largest shares go first. `sign` is that of their diagonal entries.
    """
    cdef index a, count, size = tableau.size
    cdef int64_t best
    cdef double least
    for _ in range(size):
        best, count = ranked(INDEPENDENT, size), 0
        for a in range(size):
            best = max(best, ranked(max(0.0, tableau.diagonal[a] * tableau.weights[a]), a))
        if index_of(best) == size or tableau.problem.is_cancelled():
            break
        least = max(INDEPENDENT, LEAST_PIVOT * score_of(best))
        for a in range(size):
            tableau.marks[count] = a
            count += tableau.diagonal[a] * tableau.weights[a] > least
        if count < SMALLEST_BLOCK or not sweep_block(tableau, count, sign, least):
            toggle(tableau, index_of(best))
            tableau.weights[index_of(best)] = 0


cdef bint sweep_block(Tableau tableau, index count, double sign, double least) noexcept nogil:
    """Sweep at once some of the first `count` in `marks`: those whose share stays above `least`.

    With sign·T_BB = LLᵀ, this is `sweep` with L⁻¹ for the root of the pivot. Returns whether any
    was swept.
    """
    cdef index p, q, k, rank, size = tableau.size
    cdef int[LARGEST_BLOCK] order
    cdef int64_t[LARGEST_BLOCK] block
    cdef double[LARGEST_BLOCK] roots
    cdef double *row
    count = min(count, LARGEST_BLOCK, max(size // ROWS_PER_BLOCK, 2 * SMALLEST_BLOCK))
    cdef double *factor = span(tableau.factor, 0, count * count)
    flush(tableau)
    for p in range(count):
        roots[p] = sqrt(fabs(tableau.weights[tableau.marks[p]]))
    for p in range(count):
        row = tableau.row(tableau.marks[p])
        for q in range(p, count):
            factor[p * count + q] = sign * roots[p] * roots[q] * row[tableau.marks[q]]
    rank = factorise(factor, count, least, order, span(tableau.queue, 0, 2 * count))
    if rank == 0:
        return False
    for q in range(rank):
        block[q] = tableau.marks[order[q] - 1]
        for p in range(q + 1):
            factor[p * count + q] /= roots[order[q] - 1]
    cdef double *rows = span(tableau.queue, 0, rank * size)
    take_rows(tableau, block, rank, rows)
    for q in range(rank):
        k = block[q]
        for p in range(rank):
            rows[p * size + k] = 0
        rows[q * size + k] = 1 if tableau.basic[k] else -1
        tableau.basic[k], tableau.weights[k] = not tableau.basic[k], 0
    divide(rows, rank, size, factor, count)
    add_outer_products(tableau.corner(), tableau.stride, rows, rank, size, -sign)
    resize(tableau, size)
    return True


cdef void take_rows(Tableau tableau, const int64_t *block, index count, double *out) noexcept nogil:
    """Move some rows of the matrix to `out`, of shape (count, size), and clear their columns."""
    cdef index a, q, top, k, size = tableau.size, stride = tableau.stride
    cdef double *matrix = tableau.corner()
    for q in range(count):
        for a in range(block[q], size):
            out[q * size + a], matrix[block[q] * stride + a] = matrix[block[q] * stride + a], 0
    for top in range(size // BATCH + 1):
        for q in range(count):
            k = block[q]
            for a in range(top * BATCH, min((top + 1) * BATCH, k)):
                out[q * size + a], matrix[a * stride + k] = matrix[a * stride + k], 0
