"""The exact search for the most similar of many rows of counts."""

from libc.stdint cimport int64_t


def find_nearest(
    const int64_t[::1] offsets,
    const int64_t[::1] columns,
    const int64_t[::1] sums,
    const int64_t[::1] holder_offsets,
    const int64_t[::1] holders,
    const int64_t[::1] entries,
    const int64_t[::1] rows,
    int64_t[::1] met,
    int64_t[::1] held,
    int64_t[::1] nearest,
    double[::1] similarity,
):
    """For each of `rows`, write the known row with the largest Σ min / Σ max, and that value.

    `offsets` and `columns` are those of a CSR matrix with sorted indices, and the rarest columns
    first. Entry e has the count ``sums[e + 1] - sums[e]``. Between ``holder_offsets[c]`` and the
    next offset, `holders` lists the known rows that have column c, and `entries` where they have
    it. `met` has a −1 for each row and `held` a 0 for each column: both are workspace. The first
    of equals wins, and −1 if no known row shares a column.

    Two rows that first meet in some column share at most what both have left from there on. That
    rules out most pairs unseen, and ends the search before the common columns. These are the prefix
    and positional filters of similarity joins.
    """
    cdef int64_t i, row, start, end, size, entry, left, k, other, last, both, shared, at
    cdef int64_t best, top, bottom  # the best similarity so far is top / bottom
    with nogil:
        for i in range(rows.shape[0]):
            row = rows[i]
            start, end = offsets[row], offsets[row + 1]
            size = sums[end] - sums[start]
            for entry in range(start, end):
                held[columns[entry]] = sums[entry + 1] - sums[entry]
            best, top, bottom = -1, 0, 1
            for entry in range(start, end):
                left = sums[end] - sums[entry]
                if left * bottom < top * size:
                    break
                for k in range(holder_offsets[columns[entry]], holder_offsets[columns[entry] + 1]):
                    other = holders[k]
                    if met[other] == row:
                        continue
                    met[other], last = row, offsets[other + 1]
                    both = size + sums[last] - sums[offsets[other]]
                    shared = min(left, sums[last] - sums[entries[k]])
                    if shared * bottom < top * (both - shared):
                        continue
                    shared = 0
                    for at in range(entries[k], last):
                        shared += min(held[columns[at]], sums[at + 1] - sums[at])
                    if shared * bottom + (other < best) > top * (both - shared):
                        best, top, bottom = other, shared, both - shared
            nearest[i], similarity[i] = best, <double> top / bottom
            for entry in range(start, end):
                held[columns[entry]] = 0
