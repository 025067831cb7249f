"""Numbering the signatures of colour refinement."""

from libc.stdint cimport int64_t, uint64_t

# 2⁶⁴ over the golden ratio, which spreads neighbouring numbers far apart (Fibonacci hashing).
cdef uint64_t MULTIPLIER = 0x9E3779B97F4A7C15


def number_signatures(
    const int64_t[::1] colours,
    const int64_t[::1] offsets,
    int64_t[::1] views,
    int64_t[::1] first_holder,
    int64_t[::1] numbers,
):
    """Number (colour, sorted views) by hashing. Hits are compared in full: no collisions.

    Sorts each vertex's `views`, and writes `numbers`. The table `first_holder` starts as −1, with
    more slots than there are vertices, so every search for a slot ends.
    """
    cdef Py_ssize_t u, v, arc, slot, count = 0, slots = first_holder.shape[0]
    cdef uint64_t code
    with nogil:
        for v in range(colours.shape[0]):
            heapsort(views, offsets[v], offsets[v + 1] - offsets[v])
            code = <uint64_t> (colours[v] + 1) * MULTIPLIER
            for arc in range(offsets[v], offsets[v + 1]):
                code = (code ^ (code >> 29) ^ <uint64_t> views[arc]) * MULTIPLIER
            slot = (code >> 16) % slots
            while first_holder[slot] >= 0:
                u = first_holder[slot]
                if colours[u] == colours[v] and same_views(offsets, views, u, v):
                    numbers[v] = numbers[u]
                    break
                slot = (slot + 1) % slots
            else:
                first_holder[slot], numbers[v] = v, count
                count += 1


cdef inline bint same_views(
    const int64_t[::1] offsets, const int64_t[::1] views, Py_ssize_t u, Py_ssize_t v
) noexcept nogil:
    cdef Py_ssize_t k, degree = offsets[u + 1] - offsets[u]
    if degree != offsets[v + 1] - offsets[v]:
        return False
    for k in range(degree):
        if views[offsets[u] + k] != views[offsets[v] + k]:
            return False
    return True


cdef inline void heapsort(int64_t[::1] values, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """Sort `count` values in place. A call of qsort would cost more than sorting a usual degree."""
    cdef Py_ssize_t root, end
    for root in range(count // 2 - 1, -1, -1):
        sift_down(values, start, root, count)
    for end in range(count - 1, 0, -1):
        values[start], values[start + end] = values[start + end], values[start]
        sift_down(values, start, 0, end)


cdef inline void sift_down(
    int64_t[::1] values, Py_ssize_t start, Py_ssize_t root, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t child
    while 2 * root + 1 < end:
        child = 2 * root + 1
        if child + 1 < end and values[start + child] < values[start + child + 1]:
            child += 1
        if values[start + root] >= values[start + child]:
            break
        values[start + root], values[start + child] = values[start + child], values[start + root]
        root = child
