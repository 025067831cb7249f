"""Counting shortest paths, triangles, cycles of four and cliques of four, graph by graph."""

import numpy as np

from halting._processor import choose_build

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef extern from *:
    """
    #define is_set(flag) (*(const volatile uint8_t *)(flag))
    """
    bint is_set(const uint8_t *flag) nogil
    int count_bits "__builtin_popcountll"(uint64_t word) nogil


cdef uint64_t MULTIPLIER = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio


@cython.final
cdef class Tally:
    """Counts of triples, for one graph after another, in rows of (graph, a, b, c, count)."""

    cdef int64_t[:, ::1] rows
    # A hash table of row numbers, never more than half full. Rows of earlier graphs count as free.
    cdef int64_t[::1] slots
    cdef Py_ssize_t graph, first, used

    def __cinit__(self):
        self.rows, self.slots = np.empty((256, 5), np.int64), np.full(512, -1, np.int64)

    cdef table(self):
        return np.array(self.rows[:self.used])

    cdef inline void begin(self, Py_ssize_t graph) noexcept nogil:
        self.graph, self.first = graph, self.used

    cdef inline int add(self, int64_t a, int64_t b, int64_t c, int64_t count) except -1 nogil:
        cdef Py_ssize_t slot = self.slot_of(a, b, c), row = self.slots[slot]
        if row >= self.first:
            self.rows[row, 4] += count
            return 0
        row = self.slots[slot] = self.used
        self.rows[row, 0], self.rows[row, 4] = self.graph, count
        self.rows[row, 1], self.rows[row, 2], self.rows[row, 3] = a, b, c
        self.used += 1
        if self.used == self.rows.shape[0] or 2 * (self.used - self.first) == self.slots.shape[0]:
            self.grow()
        return 0

    cdef inline Py_ssize_t slot_of(self, int64_t a, int64_t b, int64_t c) noexcept nogil:
        """Return the slot that holds a triple, or else the free one that is next in line."""
        cdef uint64_t code = ((a * MULTIPLIER + b) * MULTIPLIER + c) * MULTIPLIER
        cdef Py_ssize_t row, mask = self.slots.shape[0] - 1, slot = (code >> 32) & mask
        while True:
            row = self.slots[slot]
            if row < self.first or (
                self.rows[row, 1] == a and self.rows[row, 2] == b and self.rows[row, 3] == c
            ):
                return slot
            slot = (slot + 1) & mask

    cdef int grow(self) except -1 with gil:
        cdef Py_ssize_t row, slot
        if self.used == self.rows.shape[0]:
            rows = np.empty((2 * self.used, 5), np.int64)
            rows[:self.used] = self.rows
            self.rows = rows
        if 2 * (self.used - self.first) == self.slots.shape[0]:
            self.slots = np.full(2 * self.slots.shape[0], -1, np.int64)
            for row in range(self.first, self.used):
                slot = self.slot_of(self.rows[row, 1], self.rows[row, 2], self.rows[row, 3])
                self.slots[slot] = row
        return 0


def tally_paths(
    graphs, const int64_t[::1] labels, Py_ssize_t start, Py_ssize_t stop, const uint8_t[::1] cancel
):
    """Return rows of (graph, first label, last label, distance, count), by breadth-first search."""
    cdef const int64_t[::1] firsts = graphs.vertex_offsets
    cdef const int64_t[::1] offsets = graphs.arc_offsets, targets = graphs.targets
    cdef int64_t[::1] distances, queue
    distances, queue = np.full((2, np.diff(firsts[start:stop + 1]).max(initial=0)), -1, np.int64)
    cdef Tally tally = Tally()
    cdef Py_ssize_t graph, first, source, head, reached, arc, u, v
    with nogil:
        for graph in range(start, stop):
            tally.begin(graph)
            first = firsts[graph]
            for source in range(firsts[graph + 1] - first):
                if is_set(&cancel[0]):
                    break
                distances[source], queue[0], head, reached = 0, source, 0, 1
                while head < reached:
                    v = queue[head]
                    head += 1
                    for arc in range(offsets[first + v], offsets[first + v + 1]):
                        u = targets[arc] - first
                        if distances[u] < 0:
                            distances[u], queue[reached] = distances[v] + 1, u
                            reached += 1
                            tally.add(labels[first + source], labels[first + u], distances[u], 1)
                for head in range(reached):
                    distances[queue[head]] = -1
    return tally.table()


@cython.final
cdef class CycleSearch:
    """The short cycles of the graphs from `start` to `stop` of a `cycles.Skeleton`."""

    cdef const int64_t[::1] vertex_offsets, arc_offsets, later, targets, reverses
    cdef const uint8_t[::1] cancel
    cdef Py_ssize_t start, stop, most_later
    cdef int64_t[::1] arc_to  # per vertex of one graph: −1, but during `find_triangles`
    cdef int64_t[:, ::1] found  # the triangles of one vertex

    def __cinit__(self, skeleton, start, stop, cancel):
        self.vertex_offsets, self.arc_offsets = skeleton.vertex_offsets, skeleton.arc_offsets
        self.later, self.targets = skeleton.later, skeleton.targets
        self.reverses, self.start, self.stop, self.cancel = skeleton.reverses, start, stop, cancel
        own = slice(skeleton.vertex_offsets[start], skeleton.vertex_offsets[stop])
        self.most_later = (skeleton.arc_offsets[1:][own] - skeleton.later[own]).max(initial=0)
        self.found = np.empty((self.most_later * (self.most_later - 1) // 2, 3), np.int64)
        largest = np.diff(skeleton.vertex_offsets[start:stop + 1]).max(initial=0)
        self.arc_to = np.full(largest, -1, np.int64)

    def tally_triangles(self, const int64_t[::1] kinds):
        """Return rows of (graph, the kinds of three arcs that lead round a triangle, count)."""
        cdef Tally tally = Tally()
        cdef Py_ssize_t graph, u, count
        with nogil:
            for graph in range(self.start, self.stop):
                tally.begin(graph)
                for u in range(self.vertex_offsets[graph], self.vertex_offsets[graph + 1]):
                    if is_set(&self.cancel[0]):
                        break
                    count = self.find_triangles(u, self.vertex_offsets[graph])
                    self.tally_found(count, kinds, tally)
        return tally.table()

    def count(self, int64_t[::1] triangles, int64_t[::1] squares, int64_t[::1] cliques):
        """Add to the triangles of one arc of each edge, and to the others of each graph."""
        cdef int64_t[:, ::1] paths = np.full((self.arc_to.shape[0], 2), -1, np.int64)
        cdef uint64_t[:, ::1] joined = np.zeros(
            (self.most_later, self.most_later // 64 + 1), np.uint64
        )
        cdef Py_ssize_t graph, first, u, k, side, count
        with nogil:
            for graph in range(self.start, self.stop):
                first = self.vertex_offsets[graph]
                for u in range(first, self.vertex_offsets[graph + 1]):
                    if is_set(&self.cancel[0]):
                        break
                    squares[graph] += self.squares_to(u, first, paths)
                    count = self.find_triangles(u, first)
                    for k in range(count):
                        for side in range(3):
                            triangles[self.found[k, side]] += 1
                    cliques[graph] += self.cliques_from(u, count, joined)

    cdef Py_ssize_t find_triangles(self, Py_ssize_t u, Py_ssize_t first) noexcept nogil:
        """Put the arcs (u → v, v → w, u → w) of each triangle u < v < w in `found`. Count them."""
        cdef Py_ssize_t uv, vw, uw, v, count = 0
        cdef Py_ssize_t start = self.later[u], end = self.arc_offsets[u + 1]
        for uw in range(start, end):
            self.arc_to[self.targets[uw] - first] = uw
        for uv in range(start, end):
            v = self.targets[uv]
            for vw in range(self.later[v], self.arc_offsets[v + 1]):
                uw = self.arc_to[self.targets[vw] - first]
                if uw >= 0:
                    self.found[count, 0], self.found[count, 1], self.found[count, 2] = uv, vw, uw
                    count += 1
        for uw in range(start, end):
            self.arc_to[self.targets[uw] - first] = -1
        return count

    cdef int tally_found(
        self, Py_ssize_t count, const int64_t[::1] kinds, Tally tally
    ) except -1 nogil:
        """With few labels, equal triangles come in long runs, which take one look-up each."""
        cdef int64_t a = 0, b = 0, c = 0, x, y, z, run = 0
        cdef Py_ssize_t k
        for k in range(count):
            x, y = kinds[self.found[k, 0]], kinds[self.found[k, 1]]
            z = kinds[self.reverses[self.found[k, 2]]]
            if run and (a != x or b != y or c != z):
                tally.add(a, b, c, run)
                run = 0
            a, b, c, run = x, y, z, run + 1
        return tally.add(a, b, c, run) if run else 0

    cdef int64_t squares_to(
        self, Py_ssize_t u, Py_ssize_t first, int64_t[:, ::1] paths
    ) noexcept nogil:
        """Count the cycles of four whose last vertex is u. Each is two paths u – v – w to one w.

        For each w of the graph, `paths` holds the last u that reached it, and by how many paths.
        """
        cdef Py_ssize_t uv, vw, w
        cdef int64_t before, count = 0
        for uv in range(self.arc_offsets[u], self.later[u]):
            for vw in range(self.arc_offsets[self.targets[uv]], self.reverses[uv]):
                w = self.targets[vw] - first
                before = paths[w, 1] if paths[w, 0] == u else 0
                count += before
                paths[w, 0], paths[w, 1] = u, before + 1
        return count

    cdef int64_t cliques_from(
        self, Py_ssize_t u, Py_ssize_t triangles, uint64_t[:, ::1] joined
    ) noexcept nogil:
        """Count the cliques of four that begin at u, from its triangles in `found`.

        Each later neighbour gets a bit for every neighbour after it that it is joined to. A
        triangle (u, v, w) then lies in one clique for each bit that v and w share. `joined` is
        zero before and after.
        """
        cdef Py_ssize_t k, v, w, word, start = self.later[u]
        cdef Py_ssize_t words = (self.arc_offsets[u + 1] - start) // 64 + 1
        cdef int64_t count = 0
        for k in range(triangles):
            v, w = self.found[k, 0] - start, self.found[k, 2] - start
            joined[v, w >> 6] |= <uint64_t> 1 << (w & 63)
        for k in range(triangles):
            v, w = self.found[k, 0] - start, self.found[k, 2] - start
            for word in range(w >> 6, words):
                count += count_bits(joined[v, word] & joined[w, word])
        for v in range(self.arc_offsets[u + 1] - start):
            for word in range(words):
                joined[v, word] = 0
        return count


choose_build(__name__)
