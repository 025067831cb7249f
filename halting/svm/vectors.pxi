# What the solver's loops share: checked pointers, an argmax that is vectorised, and BLAS.

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dgemm, dsymm, dsyrk, dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf, dpstrf

from halting.lanes cimport CHECKED

import numpy as np

ctypedef Py_ssize_t index
# A yes or no for each sample. It is as wide as a double, so that loops over both are vectorised.
ctypedef int64_t flag

cdef extern from *:
    # An array that a function reaches in no other way, so that its loops need no test for overlap.
    ctypedef double *unshared "double *__restrict__"
    void prefetch "__builtin_prefetch"(const void *address, int writing, int nearness) nogil

ctypedef fused entry:
    double
    float
    int64_t

cdef enum:
    # `ranked` keeps an index in these low bits. A Gram matrix with more rows would need 8 TB.
    INDEX_MASK = (1 << 20) - 1
    BATCH = 8

# A block with this share of the rows is read where it is. A smaller one is worth copying.
cdef double LEAST_IN_PLACE = 0.75

# Rows that are read side by side, each with two weights. Memory delivers them 1.7 times as fast as
# one after another.
cdef struct Batch:
    index count
    const double *rows[BATCH]
    double first[BATCH]
    double second[BATCH]


cdef inline entry *span(const entry[::1] array, index start, index count) noexcept nogil:
    """Return the address of ``array[start:start + count]``. The checked build checks both ends."""
    if CHECKED and count > 0:
        <void> &array[start]
        <void> &array[start + count - 1]
    return <entry *> &array[0] + start


cdef inline void copy(const entry[::1] source, entry[::1] target, index count) noexcept nogil:
    memcpy(span(target, 0, count), span(source, 0, count), count * sizeof(entry))


cdef inline index count_true(const flag[::1] flags, index n) noexcept nogil:
    cdef index i, count = 0
    for i in range(n):
        count += flags[i]
    return count


cdef inline bint fills(Batch *batch, const double *row, double first, double second) noexcept nogil:
    """Add a row to a batch. Returns whether it is full, and then the next row begins a new one."""
    cdef index q = batch.count
    batch.rows[q], batch.first[q], batch.second[q], batch.count = row, first, second, (q + 1) % BATCH
    return batch.count == 0


cdef inline bint pads(Batch *batch) noexcept nogil:
    """Fill the last batch with rows of no weight. Returns whether there was one."""
    cdef index q
    for q in range(batch.count or BATCH, BATCH):
        batch.rows[q], batch.first[q], batch.second[q] = batch.rows[0], 0, 0
    return batch.count > 0


@cython.final
cdef class View:
    """A block of a square matrix: entry (i, j) is ``row(i)[places[j]]``."""

    cdef const double[::1] matrix
    cdef index width
    cdef int64_t[::1] places
    cdef double[::1] first, second  # two sums of whole rows

    def __init__(self, capacity):
        self.places = np.empty(capacity + 1, np.int64)
        self.first, self.second = np.empty((2, int(capacity / LEAST_IN_PLACE) + 2))

    cdef void show(self, const double[::1] matrix, index width) noexcept nogil:
        """Let the block be a whole matrix."""
        cdef index i
        self.matrix, self.width = matrix, width
        for i in range(width):
            self.places[i] = i

    cdef inline const double *row(self, index i) noexcept nogil:
        return span(self.matrix, self.places[i] * self.width, self.width)

    cdef void gather(
        self, index i, const int64_t *columns, index count, double shift, unshared out
    ) noexcept nogil:
        """Write some entries of row i, plus `shift`, to `out`."""
        cdef index a
        cdef const double *row = self.row(i)
        for a in range(count):
            out[a] = row[self.places[columns[a]]] + shift

    cdef inline void clear_sums(self) noexcept nogil:
        cdef index j
        for j in range(self.width):
            self.first[j] = self.second[j] = 0


cdef inline double clipped(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline int64_t ranked(double score, index place) noexcept nogil:
    """Pack a score and its index into an integer that sorts as the score does, to 32 bits.

    A maximum of integers is vectorised by the compiler; a search for the best index is not.
    """
    cdef int64_t bits
    memcpy(&bits, &score, sizeof(bits))
    bits = bits ^ INT64_MAX if bits < 0 else bits  # negative floats sort backwards as integers
    return (bits & ~(<int64_t> INDEX_MASK)) | place


cdef inline index index_of(int64_t rank) noexcept nogil:
    return rank & INDEX_MASK


cdef inline double score_of(int64_t rank) noexcept nogil:
    """Return the score that `ranked` packed, if it was not negative."""
    cdef double score
    rank -= index_of(rank)
    memcpy(&score, &rank, sizeof(rank))
    return score


# Our matrices are stored by rows, so the upper triangle is what Fortran calls the lower.

cdef void add_outer_products(
    double *matrix, int stride, double *rows, int count, int size, double sign
) noexcept nogil:
    """Add sign·rowsᵀ·rows to the upper triangle of `matrix`. `rows` has the shape (count, size)."""
    cdef double one = 1
    dsyrk("L", "N", &size, &count, &sign, rows, &size, &one, matrix, &stride)


cdef void add_symmetric_product(
    double *out, double *rows, int count, int size, double *matrix, int stride, double sign
) noexcept nogil:
    """Add sign·rows·S to `out`, both of shape (count, size). `matrix` has S's upper triangle."""
    cdef double one = 1
    dsymm("L", "L", &size, &count, &sign, matrix, &stride, rows, &size, &one, out, &size)


cdef void subtract_dots(
    double *out, int stride, double *first, double *second, int count, int size
) noexcept nogil:
    """Subtract first·secondᵀ from `out`. Both have the shape (count, size)."""
    cdef double one = 1, minus = -1
    dgemm("T", "N", &count, &count, &size, &minus, second, &size, first, &size, &one, out, &stride)


cdef int factorise(double *matrix, int size, double least, int *order, double *work) noexcept nogil:
    """Write the pivoted Cholesky factor of the rows whose pivot exceeds `least`. Returns how many.

    `order` receives those rows, counted from 1. `work` has 2·size entries.
    """
    cdef int rank, status
    dpstrf("L", &size, matrix, &size, order, &rank, &least, work, &status)
    return rank


cdef void divide(double *rows, int count, int size, double *factor, int stride) noexcept nogil:
    """Multiply `rows`, of shape (count, size), by the inverse of a lower Cholesky factor."""
    cdef double one = 1
    dtrsm("R", "L", "T", "N", &size, &count, &one, factor, &stride, rows, &size)


cdef bint factorise_in_order(double *matrix, int size) noexcept nogil:
    """Replace a matrix by its Cholesky factor L. Returns whether it was positive definite."""
    cdef int status
    dpotrf("L", &size, matrix, &size, &status)
    return status == 0


cdef void solve(double *vector, double *factor, int size, char *transposed) noexcept nogil:
    """Multiply a vector by L⁻¹ (with "N") or by L⁻ᵀ (with "T")."""
    cdef int one = 1
    dtrsv("L", transposed, "N", &size, factor, &size, vector, &one)


cdef void subtract_through(
    double *matrix, double *columns, int size, double *factor, int rank
) noexcept nogil:
    """Subtract Cᵀ(LLᵀ)⁻¹C from an upper triangle. C has the shape (rank, size), and is spent."""
    divide(columns, rank, size, factor, rank)
    add_outer_products(matrix, size, columns, rank, size, -1)
