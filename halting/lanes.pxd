# Cython takes `lanes` for a double, so that +, - and * reach the C compiler as they are written.

cdef extern from "lanes.h" nogil:
    enum: LANES
    const bint CHECKED "HALTING_CHECKED"
    ctypedef double lanes "lanes_t"
    ctypedef struct Tile "tile_t":
        lanes a, b, c, d

    lanes spread "lanes_spread"(double a)
    lanes lanes_of(double a, double b, double c, double d)
    lanes load_at "lanes_load"(const double *at)
    const double *pinned "lanes_pinned"(const double *at)
    void store_at "lanes_store"(double *at, lanes a)
    # a·b + c, with one rounding or with two, by the processor.
    lanes fused "lanes_fused"(lanes a, lanes b, lanes c)
    lanes absolute "lanes_absolute"(lanes a)
    lanes root "lanes_root"(lanes a)
    # The larger of a and b in each lane, or b if either is NaN.
    lanes larger "lanes_larger"(lanes a, lanes b)
    lanes if_equal "lanes_if_equal"(lanes a, lanes b, lanes yes, lanes no)
    lanes if_above "lanes_if_above"(lanes a, lanes b, lanes yes, lanes no)
    lanes power_of_two "lanes_power_of_two"(lanes shifted)
    # The columns of the square with these rows.
    Tile transposed "lanes_transposed"(lanes a, lanes b, lanes c, lanes d)
    double total "lanes_total"(lanes a)
    double largest "lanes_largest"(lanes a)


cdef inline const double *address(const double[::1] array, Py_ssize_t position) noexcept nogil:
    """Index apart from `load`, since a failed check returns 0, which C does not take for lanes."""
    <void> &array[position + LANES - 1]
    return &array[position]


cdef inline lanes load(const double[::1] array, Py_ssize_t position) noexcept nogil:
    """Return ``array[position:position + LANES]``. The checked build checks both ends."""
    return load_at(address(array, position))


cdef inline void store(double[::1] array, Py_ssize_t position, lanes value) noexcept nogil:
    <void> &array[position + LANES - 1]
    store_at(&array[position], value)
