# The tableau of all samples that a fit works from, and the working sets that are taken from it.
#
# A fit's own tableau holds its *working set*: the bias, every sample on which it disagrees with the
# *origin*, and some that may do so next. The origin is one of three kinds.
#
# - *Plain*: A itself, in which nothing is basic.
# - With a *core*: the many basic samples that are far from their bounds are basic in the origin
#   too. Only their Cholesky factor is kept, and each stage makes its own.
# - *Shared*: the folds of a cross-validation agree on most free samples, and so do neighbouring
#   costs. Those are swept once, into a matrix that no fit changes.

from libc.math cimport exp2, log2, rint

cdef enum:
    ROOM_TO_GROW = 1000  # rows that are kept in reserve, so that a tableau can grow in place
    # With fewer basic samples, most of them leave on the way, and a core only shortens the stages.
    FEWEST_IN_CORE = 700


@cython.final
cdef class Origin:
    """T_ij = matrix[i, j] + shift for samples i and j. The bias comes last, and is never basic.

    That holds but for the core, whose sweeps `respond` and `build` make up for.
    Adding `shift` to K changes nothing while Σβ = 0, and makes K_SS invertible whenever A_SS is.
    """

    cdef index n
    cdef View matrix
    cdef double shift
    cdef double[::1] border  # the row of the bias
    cdef flag[::1] basic
    cdef double[::1] lengths  # K_ii + shift: what a curvature is small or large against
    cdef double[::1] scales  # how fast each basic β moves: √|T_ii|, or a guess at it
    cdef bint shared
    cdef double[::1] space  # for the matrix of a shared origin
    cdef bint takes_core
    cdef index n_core
    cdef int64_t[::1] core
    cdef double[::1] factor  # L, with LLᵀ = the core's block, at the start of the tableau's space
    cdef double[:, ::1] solved  # scratch

    def __init__(self, capacity, shareable):
        self.border, self.lengths, self.scales = np.empty((3, capacity + 1))
        self.basic, self.core = np.empty((2, capacity + 1), np.int64)
        self.matrix, self.solved = View(capacity), np.empty((2, capacity + 1))
        self.space = np.empty((capacity + 1) ** 2 if shareable else 0)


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
    origin.matrix.matrix, origin.matrix.width = problem.gram.matrix, problem.gram.width
    copy(problem.gram.places, origin.matrix.places, n)
    origin.n, origin.shared, origin.n_core = n, False, 0
    for i in range(n + 1):
        origin.border[i], origin.basic[i] = i < n, False
        origin.lengths[i] = problem.diagonal[i] + origin.shift if i < n else 0.0
    for i in range(n):
        origin.scales[i] = 1 / sqrt(origin.lengths[i])


cdef void change_basis(Tableau tableau, Origin origin, const flag[::1] wanted) noexcept nogil:
    """Make the `wanted` samples basic, and no others. The bias is left as it is.

    They enter in the order of a pivoted Cholesky factorisation, and those that depend on earlier
    ones stay out.
    """
    cdef index a, i, size = tableau.size
    for a in range(size):
        i = tableau.members[a]
        tableau.weights[a] = 1 / tableau.diagonal[a] if tableau.basic[a] and not wanted[i] else 0.0
    sweep_weighted(tableau, -1)
    for a in range(size):  # those that rounding has made look dependent must leave all the same
        if tableau.weights[a] != 0 and not tableau.problem.is_cancelled():
            toggle(tableau, a)
    for a in range(size):
        i = tableau.members[a]
        tableau.weights[a] = 0
        if i != origin.n and wanted[i] and not tableau.basic[a]:
            tableau.weights[a] = 1 / origin.lengths[i]
    sweep_weighted(tableau, 1)


cdef void share(Origin origin, Tableau tableau, const flag[::1] wanted) noexcept nogil:
    """Make the `wanted` samples basic in the origin, and no others. `tableau` is overwritten."""
    cdef index i, n = origin.n
    tableau.matrix = origin.space
    tableau.size = tableau.stride = n + 1
    for i in range(n + 1):
        tableau.members[i], tableau.basic[i] = i, origin.basic[i]
    for i in range(0 if origin.shared else n + 1):
        if i < n:
            origin.matrix.gather(i, &tableau.members[i], n - i, origin.shift, tableau.row(i) + i)
        tableau.row(i)[n] = origin.border[i]
    resize(tableau, n + 1)
    change_basis(tableau, origin, wanted)
    if tableau.problem.is_cancelled():
        return
    flush(tableau)
    fill_lower_triangle(origin.space, n + 1)
    origin.matrix.show(origin.space, n + 1)
    origin.shift, origin.shared = 0, True
    for i in range(n + 1):
        origin.border[i], origin.basic[i] = tableau.row(n)[i], tableau.basic[i]
        origin.scales[i] = sqrt(fabs(tableau.row(i)[i])) if origin.basic[i] else 1.0


cdef void gather(
    Origin origin, Tableau tableau, index i, index first, index last, double *out
) noexcept nogil:
    """Write the origin's entry for i and member a to out[a], from a = `first` up to `last`."""
    cdef index a
    if i == origin.n:
        for a in range(first, last):
            out[a] = origin.border[tableau.members[a]]
        return
    if first == BIAS:
        out[BIAS], first = origin.border[i], BIAS + 1
    cdef const int64_t *columns = span(tableau.members, first, last - first)
    origin.matrix.gather(i, columns, last - first, origin.shift, out + first)


cdef void add_twice(Batch batch, unshared first, unshared second, index n) noexcept nogil:
    """Add the rows to one vector with their first weights, and to another with their second."""
    cdef index j, q
    cdef double u, v
    for j in range(n):
        u, v = first[j], second[j]
        for q in range(BATCH):
            u, v = u + batch.first[q] * batch.rows[q][j], v + batch.second[q] * batch.rows[q][j]
        first[j], second[j] = u, v


cdef void add_rows(
    Origin origin,
    const int64_t[::1] indices,
    index count,
    const double[:, ::1] changes,
    double[:, ::1] out,
) noexcept nogil:
    """Add two combinations of the stored rows at `indices` to `out`. The second is almost free."""
    cdef index a, i, j, n = origin.n, width = origin.matrix.width
    cdef double u, v, first_total = 0, second_total = 0
    cdef double *first = span(origin.matrix.first, 0, width)
    cdef double *second = span(origin.matrix.second, 0, width)
    cdef Batch batch
    batch.count = 0
    origin.matrix.clear_sums()
    for a in range(count):
        i, u, v = indices[a], changes[0, a], changes[1, a]
        out[0, n] += u * origin.border[i]
        out[1, n] += v * origin.border[i]
        if i == n:
            for j in range(n):
                out[0, j] += u * origin.border[j]
                out[1, j] += v * origin.border[j]
        elif u != 0 or v != 0:
            first_total, second_total = first_total + u, second_total + v
            if fills(&batch, origin.matrix.row(i), u, v):
                add_twice(batch, first, second, width)
    if pads(&batch):
        add_twice(batch, first, second, width)
    for j in range(n):
        out[0, j] += first[origin.matrix.places[j]] + origin.shift * first_total
        out[1, j] += second[origin.matrix.places[j]] + origin.shift * second_total


cdef void respond(
    Origin origin,
    const int64_t[::1] indices,
    index count,
    double[:, ::1] changes,
    double[:, ::1] out,
) noexcept nogil:
    """Write Tx to `out` for two vectors x, whose entries at `indices` are the rows of `changes`.

    The core's part is z = A_SS⁻¹(A_SN·x_N − x_S), and the rest is A_NN·x_N − A_NS·z. Entries of
    `changes` that belong to the core are cleared.
    """
    cdef index a, i, side, size = origin.n_core
    for side in range(2):
        for i in range(origin.n + 1):
            out[side, i] = 0
        for a in range(count if size else 0):
            if origin.basic[indices[a]]:
                out[side, indices[a]], changes[side, a] = -changes[side, a], 0
    add_rows(origin, indices, count, changes, out)
    if size == 0:
        return
    for side in range(2):
        for a in range(size):
            origin.solved[side, a] = -out[side, origin.core[a]]
        solve(&origin.solved[side, 0], span(origin.factor, 0, size * size), size, "N")
        solve(&origin.solved[side, 0], span(origin.factor, 0, size * size), size, "T")
    add_rows(origin, origin.core, size, origin.solved, out)
    for side in range(2):
        for a in range(size):
            out[side, origin.core[a]] = -origin.solved[side, a]


cdef void propose_core(Origin origin, const flag[::1] basic) noexcept nogil:
    """Call the basic samples the origin's own, if there are enough for a core."""
    cdef index i
    cdef bint enough = origin.takes_core and count_true(basic, origin.n) >= FEWEST_IN_CORE
    for i in range(origin.n):
        origin.basic[i] = basic[i] & enough


cdef void factorise_core(
    Origin origin, Tableau tableau, flag[::1] chosen, double ridge
) noexcept nogil:
    """Make a core of the proposed samples that are not chosen. If dependent, choose them."""
    cdef index a, i, size = 0
    cdef double *row
    for i in range(origin.n):
        origin.basic[i] &= not chosen[i]
        origin.core[size] = i
        size += origin.basic[i]
    origin.factor, origin.n_core = tableau.space, size
    cdef double *factor = span(origin.factor, 0, size * size)
    for a in range(size):
        row = factor + a * size
        origin.matrix.gather(origin.core[a], &origin.core[a], size - a, origin.shift, row + a)
        row[a] += ridge * origin.lengths[origin.core[a]]
    cdef bint independent = factorise_in_order(tableau.problem, factor, size)
    for a in range(size):
        independent &= factor[a * size + a] ** 2 > INDEPENDENT * origin.lengths[origin.core[a]]
    if not independent:
        for a in range(size):
            chosen[origin.core[a]] = True
        drop_core(origin)


cdef void drop_core(Origin origin) noexcept nogil:
    cdef index a
    for a in range(origin.n_core):
        origin.basic[origin.core[a]] = False
    origin.n_core = 0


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
    cdef index a, i, size = 1, n = origin.n, rank = origin.n_core
    cdef double *columns
    cdef double *factor
    enrol(tableau, origin, BIAS, n, ridge)
    for i in range(n):
        if chosen[i]:
            enrol(tableau, origin, size, i, ridge)
            size += 1
    tableau.matrix = tableau.space[rank * (rank + size) :]
    tableau.size, tableau.stride = size, min(size + ROOM_TO_GROW, n + 1) if origin.shared else size
    for a in range(size):
        gather(origin, tableau, tableau.members[a], a, size, tableau.row(a))
        tableau.row(a)[a] += 0.0 if tableau.basic[a] else tableau.floor[a]
    if rank:
        columns = span(tableau.space, rank * rank, rank * size)
        for a in range(rank):
            gather(origin, tableau, origin.core[a], 0, size, columns + a * size)
        factor = span(origin.factor, 0, rank * rank)
        subtract_through(tableau.problem, tableau.corner(), columns, size, factor, rank)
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
