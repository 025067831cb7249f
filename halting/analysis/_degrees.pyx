"""The largest degree of a product graph, as the largest dot product of two degree profiles."""

cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class ProductDegrees:
    """Searches `bounds.Profiles`. `dense` has a zero for each column, and is left so."""

    cdef const int64_t[::1] blocks, labels, rows, norms, entries, columns, counts
    cdef int64_t[::1] dense

    def __cinit__(self, profiles, dense):
        self.blocks, self.labels, self.rows, self.norms = profiles[:4]
        self.entries, self.columns, self.counts = profiles[4:]
        self.dense = dense

    def fill(self, const int64_t[:, ::1] pairs, int64_t[::1] degrees):
        """Write each pair's degree, by joining its blocks by label."""
        cdef Py_ssize_t pair, block, other, end
        cdef int64_t best
        with nogil:
            for pair in range(pairs.shape[0]):
                best, other, end = 0, self.blocks[pairs[pair, 1]], self.blocks[pairs[pair, 1] + 1]
                for block in range(self.blocks[pairs[pair, 0]], self.blocks[pairs[pair, 0] + 1]):
                    while other < end and self.labels[other] < self.labels[block]:
                        other += 1
                    if other < end and self.labels[other] == self.labels[block]:
                        best = self.largest_dot(block, other, best)
                degrees[pair] = best

    cdef inline int64_t largest_dot(
        self, Py_ssize_t block, Py_ssize_t other, int64_t best
    ) noexcept nogil:
        """Return the largest dot product between two blocks, or `best` if none is larger.

        By Cauchy–Schwarz no later row can win once the norms' product is down to `best`.
        """
        cdef Py_ssize_t u, v, entry
        cdef int64_t dot
        for u in range(self.rows[block], self.rows[block + 1]):
            if <double> self.norms[u] * self.norms[self.rows[other]] <= <double> best * best:
                break
            for entry in range(self.entries[u], self.entries[u + 1]):
                self.dense[self.columns[entry]] = self.counts[entry]
            for v in range(self.rows[other], self.rows[other + 1]):
                if <double> self.norms[u] * self.norms[v] <= <double> best * best:
                    break
                dot = 0
                for entry in range(self.entries[v], self.entries[v + 1]):
                    dot += self.dense[self.columns[entry]] * self.counts[entry]
                best = max(best, dot)
            for entry in range(self.entries[u], self.entries[u + 1]):
                self.dense[self.columns[entry]] = 0
        return best
