"""The loops of the plain product, which do a `Job`.

If A× is symmetric, then with x_j = A×ʲ1 each product gives two counts: W_2j+1 = x_j·x_j+1 and
W_2j+2 = x_j+1·x_j+1. If not, it gives W_j+1 = 1·x_j+1. `sum_series` takes the counts from there,
and `sum_unlabelled` and `sum_counted` from the `short_cuts`. All three hand them to `Sums`, and
leave a slow geometric series to `solve_missing`.
"""

cimport cython
from libc.math cimport INFINITY, NAN, isnan, ldexp, sqrt
from libc.stdint cimport int64_t, uint8_t

from halting.kernels.walks._series cimport need_more
from halting.lanes cimport (
    LANES, Tile, fused, if_above, if_equal, lanes, lanes_of, larger, largest, load, load_at, pinned,
    root, spread, store, store_at, total, transposed,
)

import numpy as np

from halting._processor import choose_build

# Tiles stay in registers only if the functions that pass them around are inlined.
cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """

cdef enum:
    TILE = 16  # doubles
    GROUP = 32  # graphs that stay in the cache together
    # Counts are scaled down by this power of two, which is exact, before they can overflow.
    SHIFT = 400
    # A sum that needs more products than these stays NaN, which the driver refuses.
    MOST_TERMS = 1_000_000
    MOST_SOLVER_STEPS = 100_000
    # Each costs one product of a graph with itself, and a tighter bound ends all its sums sooner.
    POWER_STEPS = 6

# The running residual drifts from the true one, so it aims at this share of the goal.
cdef double MARGIN = 0.25
# More than a sum of squares can lose by underflow.
cdef double UNDERFLOW = 1e-290

ctypedef struct Span:
    Py_ssize_t start, end

include "_plain_tiles.pxi"
include "_plain_product.pxi"
include "_plain_sums.pxi"


cdef aligned(Py_ssize_t size):
    """Return an empty array that starts on a cache line, so that no lanes lie across two."""
    space = np.empty(size + 8)
    return space[-space.ctypes.data % 64 // 8:][:size]


cdef inline bint is_set(const uint8_t[::1] flag) noexcept nogil:
    return (<const volatile uint8_t *> &flag[0])[0]


cdef inline void clear(double[::1] x, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(start, end, 4):
        store(x, k, spread(0))


@cython.final
cdef class Vectors:
    """Up to four vectors, which grow with the products that they serve."""

    cdef double[::1] a, b, c, d
    cdef Py_ssize_t count, size

    def __init__(self, count):
        self.count, self.size = count, -1

    cdef int reserve(self, Py_ssize_t size) except -1 nogil:
        if size > self.size:
            with gil:
                self.a = self.b = self.c = self.d = None
                vectors = [aligned(size if k < self.count else 0) for k in range(4)]
                self.a, self.b, self.c, self.d = vectors
            self.size = size
        return 0


def turns(const int64_t[::1] keys, Py_ssize_t n_keys):
    """Return how many earlier items have each item's key, and how many items have each key."""
    cdef int64_t[::1] earlier = np.empty(keys.shape[0], np.int64), seen = np.zeros(n_keys, np.int64)
    cdef Py_ssize_t k
    for k in range(keys.shape[0]):
        earlier[k] = seen[keys[k]]
        seen[keys[k]] += 1
    return earlier.base, seen.base


def bound_eigenvalues(graphs, const int64_t[::1] chosen, batches, cancel):
    """Return max (A×x)/x of some graphs, each with its batch of one partner.

    It bounds μ× for any positive x (Collatz and Wielandt). Powers of I + A× stay positive, do not
    swing on bipartite graphs, and only lower the bound.
    """
    cdef Product product = Product(graphs, batches, cancel)
    cdef Vectors vectors = Vectors(2)
    cdef double[::1] bounds = np.empty(chosen.shape[0])
    cdef Py_ssize_t pair, k, _step
    cdef lanes bound
    with nogil:
        for pair in range(chosen.shape[0]):
            if is_set(product.cancel):
                break
            product.line_up(chosen[pair], pair)
            vectors.reserve(product.size)
            product.fill_ones(vectors.a)
            product.multiply(vectors.a, vectors.b, False)
            for _step in range(POWER_STEPS - 1):
                product.blend(spread(1), vectors.a, spread(1), vectors.b)
                product.multiply(vectors.a, vectors.b, False)
            bound = spread(0)
            for k in range(0, product.size, 4):  # Padding gives NaN, which is passed over.
                bound = larger(load(vectors.b, k) / load(vectors.a, k), bound)
            bounds[pair] = largest(bound)
    return bounds.base


def sum_series(graphs, job):
    """Do a job by multiplying with A×."""
    cdef Product product = Product(graphs, job.batches, job.cancel)
    cdef Sums sums = Sums(job)
    cdef Vectors vectors = Vectors(2)
    cdef const int64_t[:, ::1] tasks = job.tasks
    cdef const int64_t[::1] offsets = product.partner_offsets
    cdef Py_ssize_t task, batch, first, end, position
    cdef Span group = Span(0, 0)
    with nogil:
        # Tasks that start at the same batch take each batch together, while it is in the cache.
        while group.end < tasks.shape[0]:
            group.start, first, end = group.end, tasks[group.end, 1], 0
            while group.end < min(tasks.shape[0], group.start + GROUP):
                if tasks[group.end, 1] != first:
                    break
                end, group.end = max(end, tasks[group.end, 2]), group.end + 1
            for batch in range(first, end):
                for task in range(group.start, group.end):
                    if batch >= tasks[task, 2] or is_set(product.cancel):
                        continue
                    product.line_up(tasks[task, 0], batch)
                    vectors.reserve(product.size)
                    sum_batch(product, sums, vectors.a, vectors.b)
                    position = tasks[task, 3] + offsets[batch] - offsets[first]
                    sums.finish(position, product.n_partners)


cdef void sum_batch(Product product, Sums sums, double[::1] x, double[::1] y) noexcept nogil:
    cdef Py_ssize_t lane, step
    for lane in range(LANES):
        sums.pair(lane, product.graph, product.partner(lane))
    if not sums.start(product.dots_of_ones().yy):
        return
    cdef Dots dots = product.multiply_ones(y, x)
    for step in range(1, MOST_TERMS, 2):
        if not goes_on(product, sums, step, dots, y):
            break
        dots = product.multiply(y, x, not sums.symmetric)
        if not goes_on(product, sums, step + 1, dots, x):
            break
        dots = product.multiply(x, y, not sums.symmetric)


cdef bint goes_on(
    Product product, Sums sums, Py_ssize_t step, Dots dots, double[::1] y
) noexcept nogil:
    """Add the counts of the step that gave y, and return whether any sum needs more."""
    cdef bint more
    if sums.symmetric:
        sums.add(2 * step - 1, dots.zy)
        sums.add(2 * step, dots.yy)
        more = sums.need_more(2 * step, dots.yy, dots.yy)
    else:
        sums.add(step, dots.zy)
        more = sums.need_more(step, dots.zy, root(dots.yy + spread(UNDERFLOW)))
    if largest(dots.yy) > 2.0**SHIFT:
        rescale(product, sums, y, dots.yy)
    return more and not is_set(product.cancel)


cdef void rescale(Product product, Sums sums, double[::1] y, lanes squares) noexcept nogil:
    cdef double factors[LANES]
    cdef Py_ssize_t lane
    store_at(factors, if_above(squares, spread(2.0**SHIFT), spread(0.5**(SHIFT // 2)), spread(1)))
    product.blend(load_at(factors), y, spread(0), y)
    for lane in range(LANES):
        if factors[lane] < 1:
            sums.shift(lane, SHIFT if sums.symmetric else SHIFT // 2)


def sum_unlabelled(const double[:, ::1] counts, const int64_t[:, ::1] shifts, job):
    """Do a job from what `Unlabelled.count_walks` returned."""
    cdef Sums sums = Sums(job)
    cdef const int64_t[:, ::1] tasks = job.tasks
    cdef const int64_t[::1] offsets = job.batches.partner_offsets, graphs = job.batches.graphs
    cdef Py_ssize_t task, graph, first, last, left, lane, length, bits
    cdef Py_ssize_t partners[LANES]
    cdef const uint8_t[::1] cancel = job.cancel
    cdef lanes even
    with nogil:
        for task in range(tasks.shape[0]):
            graph, first, last = tasks[task, 0], offsets[tasks[task, 1]], offsets[tasks[task, 2]]
            for left in range(first, last, 4):
                if is_set(cancel):
                    break
                for lane in range(LANES):
                    partners[lane] = graphs[min(left + lane, last - 1)]
                    sums.pair(lane, graph, partners[lane])
                sums.start(paired(counts, graph, partners, 0))
                for length in range(2, counts.shape[1], 2):
                    even = paired(counts, graph, partners, length)
                    sums.add(length - 1, paired(counts, graph, partners, length - 1))
                    sums.add(length, even)
                    if not sums.need_more(length, even, even):
                        break
                    for lane in range(LANES):
                        bits = shifts[graph, length] + shifts[partners[lane], length]
                        if bits:
                            sums.shift(lane, bits)
                sums.finish(tasks[task, 3] + left - first, min(last - left, LANES))


cdef inline lanes paired(
    const double[:, ::1] counts, Py_ssize_t graph, const Py_ssize_t *partners, Py_ssize_t length
) noexcept nogil:
    return spread(entry(counts, graph, length)) * lanes_of(
        entry(counts, partners[0], length), entry(counts, partners[1], length),
        entry(counts, partners[2], length), entry(counts, partners[3], length),
    )


cdef inline double entry(const double[:, ::1] table, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """A function that returns lanes cannot index; see `address` in lanes.pxd."""
    return table[i, j]


def sum_counted(const double[:, :, ::1] counts, job):
    """Do a job whose tasks start at the first batch. Without symmetry, its series must be finite.

    `counts` has the shape (n_lengths, n_tasks, n_partners), with an odd number of lengths.
    """
    cdef Sums sums = Sums(job)
    cdef const int64_t[:, ::1] tasks = job.tasks
    cdef const int64_t[::1] offsets = job.batches.partner_offsets, graphs = job.batches.graphs
    cdef Py_ssize_t task, last, left, lane, length
    cdef Py_ssize_t at[LANES]
    cdef lanes count
    with nogil:
        for task in range(tasks.shape[0]):
            last = offsets[tasks[task, 2]]
            for left in range(0, last, 4):
                for lane in range(LANES):
                    at[lane] = min(left + lane, last - 1)
                    sums.pair(lane, tasks[task, 0], graphs[at[lane]])
                for length in range(counts.shape[0]):
                    count = lanes_of(
                        counts[length, task, at[0]], counts[length, task, at[1]],
                        counts[length, task, at[2]], counts[length, task, at[3]],
                    )
                    if length == 0:
                        sums.start(count)
                        continue
                    sums.add(length, count)
                    if length % 2 == 0 and not sums.need_more(length, count, count):
                        break
                sums.finish(tasks[task, 3] + left, min(last - left, LANES))


def solve_missing(graphs, job, Py_ssize_t series, double goal):
    """Replace the NaNs that a job left in one series, where rᵀr/value reaches tolerance·gap.

    Near its limit the geometric sum is 1ᵀM⁻¹1 with M = I − λA×, by conjugate gradients (Hestenes
    and Stiefel 1952). For any x with residual r = 1 − Mx, it is 1ᵀx + xᵀr + rᵀM⁻¹r. The last term
    lies between 0 and rᵀr/gap, where the gap 1 − λμ× bounds M's eigenvalues from below.
    """
    cdef Product product = Product(graphs, job.batches, job.cancel)
    cdef Vectors vectors = Vectors(4)
    cdef const int64_t[:, ::1] tasks = job.tasks
    cdef const int64_t[::1] offsets = product.partner_offsets
    cdef double[::1] out = job.out[series]
    cdef int64_t[::1] steps = job.steps
    cdef double decay = job.table.rates[series]
    cdef double missing[LANES]
    cdef double values[LANES]
    cdef Py_ssize_t task, batch, position, lane, count
    with nogil:
        for task in range(tasks.shape[0]):
            for batch in range(tasks[task, 1], tasks[task, 2]):
                position = tasks[task, 3] + offsets[batch] - offsets[tasks[task, 1]]
                count = offsets[batch + 1] - offsets[batch]
                for lane in range(LANES):
                    missing[lane] = isnan(out[position + min(lane, count - 1)]) != 0
                if is_set(product.cancel) or not largest(load_at(missing)):
                    continue
                product.line_up(tasks[task, 0], batch)
                vectors.reserve(product.size)
                iterate(product, vectors, decay, goal * MARGIN, load_at(missing), steps)
                accept(product, vectors, decay, goal, values)
                for lane in range(count):
                    if missing[lane]:
                        out[position + lane] = values[lane]


cdef void iterate(
    Product product, Vectors vectors, double decay, double goal, lanes moving, int64_t[::1] steps
) noexcept nogil:
    """Leave in the first vector an x with rᵀr ≤ goal·1ᵀx, in each lane that is `moving`."""
    cdef double[::1] x = vectors.a, residual = vectors.b, direction = vectors.c, image = vectors.d
    cdef lanes zero = spread(0), one = spread(1), estimate = zero, squares, before, step, kept
    cdef Py_ssize_t k, _step
    clear(x, 0, product.size)
    product.fill_ones(residual)
    product.fill_ones(direction)
    squares = product.dots_of_ones().yy
    for _step in range(MOST_SOLVER_STEPS):
        moving = if_above(squares, spread(goal) * estimate, moving, zero)
        if is_set(product.cancel) or not largest(moving):
            break
        steps[0] += 1
        product.multiply(direction, image, False)
        product.blend(spread(-decay), image, one, direction)
        step = if_equal(moving, zero, zero, squares / product.dots(direction, image, False).zy)
        estimate = fused(step, squares, estimate)
        product.blend(one, residual, zero - step, image)
        before, squares = squares, product.dots(residual, residual, False).yy
        kept = if_equal(moving, zero, zero, squares / before)
        for k in range(0, product.size * (not is_set(product.cancel)), 4):
            store(x, k, fused(step, load(direction, k), load(x, k)))
            store(direction, k, fused(kept, load(direction, k), load(residual, k)))


cdef void accept(
    Product product, Vectors vectors, double decay, double goal, double *values
) noexcept nogil:
    """Write the values that meet the goal by their true residual, and NaN for the others."""
    cdef double[::1] x = vectors.a, residual = vectors.b, ones = vectors.c
    cdef lanes zero = spread(0), one = spread(1), value
    product.multiply(x, residual, False)
    product.fill_ones(ones)
    product.blend(spread(decay), residual, spread(-1), x)
    product.blend(one, residual, one, ones)
    cdef Dots dots = product.dots(x, residual, False)
    value = product.dots(x, x, True).zy + dots.zy
    cdef lanes otherwise = if_equal(dots.yy, zero, value, spread(NAN))  # An empty product has 0.
    store_at(values, if_above(spread(goal) * value, dots.yy, value, otherwise))


choose_build(__name__)
