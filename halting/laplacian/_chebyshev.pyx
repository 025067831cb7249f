"""One step of the Chebyshev recurrence, on rows that fill a cache line or half of one."""

from halting._processor import choose_build

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t

from halting.lanes cimport lanes, load_at, spread, store_at


cdef extern from * nogil:
    """
    typedef float eight_singles __attribute__((vector_size(32)));
    #define plus_singles(total, factor, at) \
        ((lanes_t)((eight_singles)(total) + (factor) * *(const eight_singles *)(at)))
    #define store_singles(at, total) (*(eight_singles *)(at) = (eight_singles)(total))
    """
    # Here the 32 bytes of `lanes` hold eight singles. `at` is a multiple of 32.
    lanes plus_singles(lanes total, float factor, const float *at)
    void store_singles(float *at, lanes total)
    void prefetch "__builtin_prefetch"(const void *at)


cdef Py_ssize_t LOOKAHEAD = 32  # matrix entries; enough to cover the latency of main memory


def next_term(
    const int64_t[::1] indptr,
    const int32_t[::1] indices,
    const floating[::1] data,
    const floating[:, ::1] current,
    floating[:, ::1] previous,
    const uint8_t[::1] needed,
):
    """Overwrite the `needed` rows of `previous` with M·current − previous, for M in CSR form."""
    cdef Py_ssize_t row, entry, last = indices.shape[0] - 1, half = 32 // sizeof(floating)
    cdef bint whole = current.shape[1] > half
    cdef lanes low, high = spread(0)
    with nogil:
        for row in range(previous.shape[0]):
            if not needed[row]:
                continue
            low = plus(spread(0), <floating> -1, &previous[row, 0])
            if whole:
                high = plus(spread(0), <floating> -1, &previous[row, half])
            for entry in range(indptr[row], indptr[row + 1]):
                # Neighbours are scattered in memory, and waiting for them would dominate the time.
                prefetch(&current[indices[min(entry + LOOKAHEAD, last)], 0])
                low = plus(low, data[entry], &current[indices[entry], 0])
                if whole:
                    high = plus(high, data[entry], &current[indices[entry], half])
            put(&previous[row, 0], low)
            if whole:
                put(&previous[row, half], high)


def add_rows(
    floating[:, ::1] total, double factor, const floating[:, ::1] term, const int64_t[::1] rows
):
    """Add factor·term[rows] to `total`."""
    cdef Py_ssize_t place, part, half = 32 // sizeof(floating), parts = total.shape[1] // half
    cdef lanes before
    with nogil:
        for place in range(rows.shape[0]):
            for part in range(parts):
                before = plus(spread(0), <floating> 1, &total[place, part * half])
                put(
                    &total[place, part * half],
                    plus(before, <floating> factor, &term[rows[place], part * half]),
                )


cdef inline lanes plus(lanes total, floating factor, const floating *at) noexcept nogil:
    """Return total + factor × the half line that starts `at`."""
    if floating is float:
        return plus_singles(total, factor, at)
    else:
        return total + spread(factor) * load_at(at)


cdef inline void put(floating *at, lanes total) noexcept nogil:
    if floating is float:
        store_singles(at, total)
    else:
        store_at(at, total)


choose_build(__name__)
