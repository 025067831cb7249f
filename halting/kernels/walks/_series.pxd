# The rule that ends an infinite sum. series.py says how each product comes by its part and ratio.

from halting.lanes cimport if_above, lanes, spread


cdef inline bint needs_more(double part, double ratio, double allowed) noexcept nogil:
    """Return whether a rest of at most ratio·(part + rest) may be larger than `allowed`."""
    return part * ratio > allowed * (1 - ratio)


cdef inline lanes need_more(lanes part, lanes ratio, lanes allowed) noexcept nogil:
    """Return `needs_more` of each lane, as 1 or 0."""
    return if_above(part * ratio, allowed * (spread(1) - ratio), spread(1), spread(0))
