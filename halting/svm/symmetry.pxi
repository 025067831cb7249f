# Passes that pair each entry of a square matrix with its mirror image, tile by tile.

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)

cdef enum:
    TILE = 32  # two tiles of doubles fit in the fastest cache
    AHEAD = 16  # rows


def asymmetry(const double[:, ::1] matrix):
    """Return the largest difference of two mirror images. It is finite only if all entries are."""
    cdef index strip, first, last, i, j, n = len(matrix)
    cdef int64_t bits, most = 0  # sizes compare as their bits do, and NaN as the largest
    cdef double size
    with nogil:
        for strip in range(n // TILE + 1):
            first, last = strip * TILE, min((strip + 1) * TILE, n)
            for j in range(last):
                for i in range(first, last, 8):  # the processor does not foresee these cache lines
                    prefetch(&matrix[min(j + AHEAD, n - 1), i])
                for i in range(first, last):
                    size = fabs(matrix[j, i] - matrix[i, j])
                    memcpy(&bits, &size, sizeof(bits))
                    most = max(most, bits)
    memcpy(&size, &most, sizeof(size))
    return size


def symmetrise(const double[:, ::1] matrix, double[:, ::1] out):
    """Write the mean of a matrix and its transpose to `out`."""
    cdef index top, left, i, j, n = len(matrix)
    with nogil:
        for top in range(n // TILE + 1):
            for left in range(top + 1):
                for i in range(top * TILE, min((top + 1) * TILE, n)):
                    for j in range(left * TILE, min((left + 1) * TILE, n)):
                        out[i, j] = out[j, i] = (matrix[i, j] + matrix[j, i]) / 2


cdef void fill_lower_triangle(double[::1] matrix, index n) noexcept nogil:
    cdef index top, left, i, j
    for top in range(n // TILE + 1):
        for left in range(top + 1):
            for i in range(top * TILE, min((top + 1) * TILE, n)):
                for j in range(left * TILE, min((left + 1) * TILE, i)):
                    matrix[i * n + j] = matrix[j * n + i]
