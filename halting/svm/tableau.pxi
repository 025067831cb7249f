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
#
# A fit works from an *origin*: a tableau of all samples, which it never changes. At the least that
# is A itself, in which nothing is basic. But the folds of a cross-validation agree on most free
# samples, so it pays to sweep those once, into a *shared* origin. The fit's own tableau holds its
# *working set*: the bias, every sample on which it disagrees with the origin, and some that may do
# so next.

from libc.math cimport exp2, log2, rint

cdef enum:
    BIAS = 0  # its row in the tableau of a working set
    # A long queue makes each block efficient, but every column that is read must pass over it.
    SHORTEST_QUEUE = 16
    LONGEST_QUEUE = 128
    ROWS_PER_QUEUED = 24
    TILE = 32  # two tiles of doubles fit in the fastest cache
    ROOM_TO_GROW = 1000  # rows that are kept in reserve, so that a tableau can grow in place

# The share of its squared length that a sample must add to the basis. Less may be rounding.
cdef double INDEPENDENT = 1e-12


@cython.final
cdef class Origin:
    """T_ij = matrix[i, j] + shift for samples i and j. The bias comes last, and is never basic.

    Adding `shift` to K changes nothing while Σβ = 0, and makes K_SS invertible whenever A_SS is.
    """

    cdef index n, stride
    cdef const double[::1] matrix
    cdef double shift
    cdef double[::1] border  # the row of the bias
    cdef flag[::1] basic
    cdef double[::1] lengths  # K_ii + shift: what a curvature is small or large against
    cdef double[::1] scales  # how fast each output moves, roughly: √|T_ii| if basic, else 1
    cdef bint shared
    cdef double[::1] space  # for the matrix of a shared origin

    def __init__(self, capacity, shareable):
        self.border, self.lengths, self.scales = np.empty((3, capacity + 1))
        self.basic = np.empty(capacity + 1, np.int64)
        self.space = np.empty((capacity + 1) ** 2 if shareable else 0)

    cdef inline const double *row(self, index i) noexcept nogil:
        """Return the samples' entries in row i, without the shift."""
        if i == self.n:
            return span(self.border, 0, self.n)
        return span(self.matrix, i * self.stride, self.n)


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
    cdef double[::1] column, weights  # scratch
    cdef int64_t[::1] marks  # scratch

    def __init__(self, Problem problem, capacity):
        size, self.problem = capacity + 1, problem
        self.members, self.basic, self.marks = np.empty((3, size), np.int64)
        self.diagonal, self.floor, self.column, self.weights = np.empty((4, size))
        self.space, self.queue = np.empty(size**2), np.empty(2 * LONGEST_QUEUE * size)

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


cdef void change_basis(Tableau tableau, Origin origin, const flag[::1] wanted) noexcept nogil:
    """Make the `wanted` samples basic, and no others. The bias is left as it is.

    They enter in the order of a pivoted Cholesky factorisation, and those that depend on earlier
    ones stay out.
    """
    cdef index a, i, k, size = tableau.size
    cdef int64_t best
    for a in range(size):
        i, tableau.weights[a] = tableau.members[a], 0
        if i == origin.n or wanted[i] == tableau.basic[a] or tableau.problem.is_cancelled():
            continue
        if wanted[i]:
            tableau.weights[a] = 1 / origin.lengths[i]
        else:
            toggle(tableau, a)
    for _ in range(size):
        best = ranked(INDEPENDENT, size)
        for a in range(size):
            best = max(best, ranked(max(0.0, tableau.diagonal[a] * tableau.weights[a]), a))
        k = index_of(best)
        if k == size or tableau.problem.is_cancelled():
            break
        toggle(tableau, k)
        tableau.weights[k] = 0


cdef void make_plain(Origin origin, Problem problem) noexcept nogil:
    """Let the origin be A, without copying the Gram matrix."""
    cdef index i, positive = 0, n = problem.n
    cdef double logs = 0, least = 0
    for i in range(n):
        least = min(least, problem.diagonal[i])
        if problem.diagonal[i] > 0:
            logs, positive = logs + log2(problem.diagonal[i]), positive + 1
    # A geometric mean is a typical entry even where a few are far larger than the others.
    origin.shift = (exp2(rint(logs / positive)) if positive else 1.0) - 2 * least
    origin.matrix = problem.gram
    origin.n, origin.stride, origin.shared = n, n, False
    for i in range(n + 1):
        origin.border[i], origin.basic[i], origin.scales[i] = i < n, False, 1
        origin.lengths[i] = problem.diagonal[i] + origin.shift if i < n else 0.0


cdef void share(Origin origin, Tableau tableau, const flag[::1] wanted) noexcept nogil:
    """Make the `wanted` samples basic in the origin, and no others. `tableau` is overwritten."""
    cdef index i, j, n = origin.n
    cdef double shift = origin.shift
    cdef const double *source
    cdef double *row
    tableau.matrix = origin.space
    tableau.size = tableau.stride = n + 1
    for i in range(n + 1):
        tableau.members[i], tableau.basic[i] = i, origin.basic[i]
        if not origin.shared:
            source, row = origin.row(i), tableau.row(i)
            for j in range(i, n):
                row[j] = source[j] + shift
            row[n] = origin.border[i]
    resize(tableau, n + 1)
    change_basis(tableau, origin, wanted)
    if tableau.problem.is_cancelled():
        return
    flush(tableau)
    fill_lower_triangle(origin.space, n + 1)
    origin.matrix = origin.space
    origin.stride, origin.shift, origin.shared = n + 1, 0, True
    for i in range(n + 1):
        origin.border[i], origin.basic[i] = tableau.row(n)[i], tableau.basic[i]
        origin.scales[i] = sqrt(fabs(tableau.row(i)[i])) if origin.basic[i] else 1.0


cdef void fill_lower_triangle(double[::1] matrix, index n) noexcept nogil:
    cdef index top, left, i, j
    for top in range(n // TILE + 1):
        for left in range(top + 1):
            for i in range(top * TILE, min((top + 1) * TILE, n)):
                for j in range(left * TILE, min((left + 1) * TILE, i)):
                    matrix[i * n + j] = matrix[j * n + i]


cdef void gather(
    Origin origin, Tableau tableau, index i, index first, index last, double *out
) noexcept nogil:
    """Write the origin's entry for i and member a to out[a], from a = `first` up to `last`."""
    cdef index a
    cdef const double *row = origin.row(i)
    cdef double shift = 0.0 if i == origin.n else origin.shift
    if first == BIAS:
        out[BIAS] = origin.border[i]
    for a in range(max(first, BIAS + 1), last):
        out[a] = row[tableau.members[a]] + shift


cdef void respond(
    Origin origin,
    const int64_t[::1] indices,
    index count,
    const double[:, ::1] changes,
    double[:, ::1] out,
) noexcept nogil:
    """Write Tx to `out` for two vectors x, whose entries at `indices` are the rows of `changes`.

    Memory limits the speed, so the second vector is almost free.
    """
    cdef index a, i, j, n = origin.n
    cdef double u, v, first_total = 0, second_total = 0
    cdef const double *row
    for j in range(n + 1):
        out[0, j] = out[1, j] = 0
    for a in range(count):
        i, u, v = indices[a], changes[0, a], changes[1, a]
        if u == 0 and v == 0:
            continue
        row = origin.row(i)
        for j in range(n):
            out[0, j], out[1, j] = out[0, j] + u * row[j], out[1, j] + v * row[j]
        out[0, n] += u * origin.border[i]
        out[1, n] += v * origin.border[i]
        if i != n:
            first_total, second_total = first_total + u, second_total + v
    for j in range(n):
        out[0, j] += origin.shift * first_total
        out[1, j] += origin.shift * second_total


cdef void enrol(Tableau tableau, Origin origin, index a, index i, double ridge) noexcept nogil:
    tableau.members[a], tableau.basic[a] = i, origin.basic[i]
    tableau.floor[a] = ridge * origin.lengths[i]


cdef void build(
    Tableau tableau, Origin origin, const flag[::1] chosen, const flag[::1] wanted, double ridge
) noexcept nogil:
    """Make the tableau of the bias and the chosen samples, with the `wanted` ones basic.

    The relative `ridge` damps steps along directions that rounding has blurred. Gradients come
    from K itself, so it does not move the solution.
    """
    cdef index a, i, size = 1, n = origin.n
    enrol(tableau, origin, BIAS, n, ridge)
    for i in range(n):
        if chosen[i]:
            enrol(tableau, origin, size, i, ridge)
            size += 1
    tableau.matrix = tableau.space
    tableau.size, tableau.stride = size, min(size + ROOM_TO_GROW, n + 1) if origin.shared else size
    for a in range(size):
        gather(origin, tableau, tableau.members[a], a, size, tableau.row(a))
        tableau.row(a)[a] += 0.0 if tableau.basic[a] else tableau.floor[a]
    resize(tableau, size)
    change_basis(tableau, origin, wanted)
    toggle(tableau, BIAS)


cdef void keep(Tableau tableau, const flag[::1] chosen) noexcept nogil:
    """Drop the members that are not chosen."""
    cdef index a, b, size = 0
    cdef const double *source
    cdef double *target
    flush(tableau)
    for a in range(tableau.size):
        tableau.marks[size], tableau.members[size] = a, tableau.members[a]
        tableau.basic[size], tableau.floor[size] = tableau.basic[a], tableau.floor[a]
        size += chosen[tableau.members[a]]
    for a in range(size):
        source, target = tableau.row(tableau.marks[a]), tableau.row(a)
        for b in range(a, size):
            target[b] = source[tableau.marks[b]]
    resize(tableau, size)


cdef void admit(Tableau tableau, Origin origin, index new) noexcept nogil:
    """Add the rows of `new` samples, which are enrolled after the members.

    Let m be a newcomer's column in the origin, and s be 1 where a member entered the basis since,
    −1 where it left, and else 0. The new column is m·(s = 0) − T(s·m). This multiplies by an
    explicit inverse, which is accurate enough only for the few changes from a shared origin.
    """
    cdef index a, v, i, old = tableau.size, stride = tableau.stride
    cdef double *signs = span(tableau.weights, 0, old)
    # The queue is empty, so it lends its two halves.
    cdef double *changed = tableau.waiting(0, 0, new)
    cdef double *columns = tableau.waiting(1, 0, new)
    cdef double *corner = span(tableau.matrix, old * stride + old, (new - 1) * stride + new)
    for a in range(old):
        signs[a] = tableau.basic[a] - origin.basic[tableau.members[a]]
    for v in range(new):
        i = tableau.members[old + v]
        gather(origin, tableau, i, 0, old, columns + v * old)
        gather(origin, tableau, i, old, old + new, corner + v * stride - old)
        for a in range(old):
            changed[v * old + a] = signs[a] * columns[v * old + a]
            columns[v * old + a] -= signs[a] * changed[v * old + a]
    add_products(tableau, changed, new, -1, columns)
    subtract_dots(corner, stride, changed, columns, new, old)
    for a in range(old):
        for v in range(new):
            tableau.matrix[a * stride + old + v] = columns[v * old + a]
    resize(tableau, old + new)


cdef void exchange(
    Tableau tableau, Origin origin, const flag[::1] chosen, double ridge
) noexcept nogil:
    """Make the tableau of the chosen samples, by dropping members and admitting others."""
    cdef index a, i, size
    keep(tableau, chosen)
    size = tableau.size
    copy(chosen, tableau.marks, origin.n + 1)
    for a in range(size):
        tableau.marks[tableau.members[a]] = False
    for i in range(origin.n):
        if tableau.marks[i]:
            enrol(tableau, origin, size, i, ridge)
            size += 1
    while tableau.size < size and not tableau.problem.is_cancelled():
        admit(tableau, origin, min(size - tableau.size, LONGEST_QUEUE))
