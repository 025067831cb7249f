"""Colour refinement: the relabelling step of Weisfeiler and Lehman."""

import numpy as np

from halting.arrays import Indices
from halting.graphs.collection import Graphs
from halting.jit import compiled
from halting.kernels.numbering import pack_tuples

# 2⁶⁴ over the golden ratio, which spreads neighbouring numbers far apart (Fibonacci hashing).
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def refine(graphs: Graphs, colours: Indices) -> Indices:
    """Return the next colours, numbered by first appearance.

    Two vertices share one exactly when they shared a colour before and see the same multiset of
    (edge label, neighbour's colour).

    >>> path = Graphs.from_edges([4], [(0, 1), (1, 2), (2, 3)])
    >>> refine(path, path.vertex_labels).tolist()
    [0, 1, 1, 0]
    """
    views = pack_tuples(colours[graphs.targets], graphs.arc_labels)
    return _number_signatures(colours.copy(), graphs.arc_offsets, views)


@compiled
def _sift_down(values: Indices, root: int, end: int) -> None:
    while 2 * root + 1 < end:
        child = 2 * root + 1
        if child + 1 < end and values[child] < values[child + 1]:
            child += 1
        if values[root] >= values[child]:
            break
        values[root], values[child] = values[child], values[root]
        root = child


@compiled
def _heapsort(values: Indices) -> None:
    """Sort in place. numba's own sort allocates on every call, which costs more than a degree."""
    for root in range(len(values) // 2 - 1, -1, -1):
        _sift_down(values, root, len(values))
    for end in range(len(values) - 1, 0, -1):
        values[0], values[end] = values[end], values[0]
        _sift_down(values, 0, end)


@compiled
def _same_views(offsets: Indices, views: Indices, u: int, v: int) -> bool:
    degree = offsets[u + 1] - offsets[u]
    same = degree == offsets[v + 1] - offsets[v]
    for k in range(degree):
        same = same and views[offsets[u] + k] == views[offsets[v] + k]
    return same


@compiled
def _number_signatures(colours: Indices, offsets: Indices, views: Indices) -> Indices:
    """Number (colour, sorted views) by hashing. Hits are compared in full: no collisions."""
    # More than half of the slots stay free, so every search for a slot ends.
    first_holder = np.full(2 * len(colours) + 1, -1)
    numbers = np.empty(len(colours), np.int64)
    count = 0
    for v in range(len(colours)):
        _heapsort(views[offsets[v] : offsets[v + 1]])
        code = np.uint64(colours[v] + 1) * _MULTIPLIER
        for arc in range(offsets[v], offsets[v + 1]):
            code = (code ^ (code >> np.uint64(29)) ^ np.uint64(views[arc])) * _MULTIPLIER
        slot = np.int64(code >> np.uint64(16)) % len(first_holder)
        while first_holder[slot] >= 0:
            u = first_holder[slot]
            if colours[u] == colours[v] and _same_views(offsets, views, u, v):
                numbers[v] = numbers[u]
                break
            slot = (slot + 1) % len(first_holder)
        else:
            first_holder[slot], numbers[v] = v, count
            count += 1
    return numbers
