# BLAS and LAPACK for matrices that are stored by rows. Our upper triangle is Fortran's lower.

from scipy.linalg.cython_blas cimport dgemm, dsymm, dsyrk, dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf, dpstrf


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
