# BLAS and LAPACK for matrices that are stored by rows. Our upper triangle is Fortran's lower.

from scipy.linalg.cython_blas cimport dgemm, dsymm, dsyrk, dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf, dpstrf

cdef double PANEL_WORK = 4e9  # operations: about a tenth of a second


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


cdef inline int panel_rows(double entries) noexcept nogil:
    """Return how many rows may update so many entries between two looks for Ctrl-C."""
    return <int> (64 + PANEL_WORK / (entries + 64))


cdef bint factorise_in_order(Problem problem, double *matrix, int size) noexcept nogil:
    """Replace a matrix by its Cholesky factor L. Returns whether it was positive definite."""
    cdef int status = 0, count, rest = size
    cdef double one = 1, minus = -1
    cdef double *beside
    while rest and status == 0 and not problem.is_cancelled():
        count = min(rest, panel_rows(<double> rest * rest))
        rest, beside = rest - count, matrix + count
        dpotrf("L", &count, matrix, &size, &status)
        if rest and status == 0:
            dtrsm("R", "L", "T", "N", &rest, &count, &one, matrix, &size, beside, &size)
            matrix = beside + <index> count * size
            dsyrk("L", "N", &rest, &count, &minus, beside, &size, &one, matrix, &size)
    return status == 0 and rest == 0


cdef void solve(double *vector, double *factor, int size, char *transposed) noexcept nogil:
    """Multiply a vector by L⁻¹ (with "N") or by L⁻ᵀ (with "T")."""
    cdef int one = 1
    dtrsv("L", transposed, "N", &size, factor, &size, vector, &one)


cdef void subtract_through(
    Problem problem, double *matrix, double *columns, int size, double *factor, int rank
) noexcept nogil:
    """Subtract Cᵀ(LLᵀ)⁻¹C from an upper triangle. C has the shape (rank, size), and is spent."""
    cdef int count, rest = rank
    cdef double one = 1, minus = -1
    cdef double *later
    while rest and not problem.is_cancelled():
        count = min(rest, panel_rows(size * (2.0 * rest + size)))
        rest, later = rest - count, columns + <index> count * size
        divide(columns, count, size, factor, rank)
        add_outer_products(matrix, size, columns, count, size, -1)
        if rest:
            factor += count
            dgemm(
                "N", "T", &size, &rest, &count, &minus, columns, &size, factor, &rank, &one, later,
                &size,
            )
            columns, factor = later, factor + <index> count * rank
