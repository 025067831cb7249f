# What the solver's loops share: checked pointers, reading rows, and an argmax that is vectorised.

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from halting.lanes cimport CHECKED

import numpy as np

ctypedef Py_ssize_t index
# A yes or no for each sample. It is as wide as a double, so that loops over both are vectorised.
ctypedef int64_t flag

cdef extern from *:
    # An array that a function reaches in no other way, so that its loops need no test for overlap.
    ctypedef double *unshared "double *__restrict__"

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

# Rows that are read side by side, each with two weights. Memory delivers them far faster than one
# after another.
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
    batch.rows[q], batch.first[q], batch.second[q] = row, first, second
    batch.count = (q + 1) % BATCH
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
