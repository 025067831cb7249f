# What the solver's loops share: checked pointers, an argmax that is vectorised, and BLAS.

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dgemm, dsymm, dsyrk

from halting.lanes cimport CHECKED

import numpy as np

ctypedef Py_ssize_t index
# A yes or no for each sample. It is as wide as a double, so that loops over both are vectorised.
ctypedef int64_t flag

ctypedef fused entry:
    double
    float
    int64_t

cdef enum:
    # `ranked` keeps an index in these low bits. A Gram matrix with more rows would need 8 TB.
    INDEX_MASK = (1 << 20) - 1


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
