"""The loops that fill dense matrices: dot products of sparse counts, and unfolded triangles."""

import numpy as np

from halting._processor import choose_build

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint32_t

from halting.lanes cimport LANES, lanes, load_at, spread, store_at

# Dense rows are cut into pieces this long, which stay in the cache while several graphs use them.
cdef Py_ssize_t TILE = 256
# Mirroring reads down columns. This many rows' cache lines stay in the fastest cache.
cdef Py_ssize_t MIRROR_TILE = 64


def add_common(matrix, const int64_t[::1] rows, const double[:, ::1] dense, double[:, ::1] out):
    """For each feature of each row, add a multiple of that feature's row of `dense` to `out`.

    Each sum goes in the order of the features, in lanes or not, so the result is symmetric.
    """
    cdef const int64_t[::1] offsets = matrix.offsets
    cdef const uint32_t[::1] places = matrix.places
    cdef const double[::1] values = matrix.values
    cdef Py_ssize_t left = 0, right, i, column, entry, start, end
    cdef lanes a, b, c, d, count
    cdef const double *source
    cdef double *target
    with nogil:
        while left < out.shape[1]:
            right = min(left + TILE, out.shape[1])
            for i in range(rows.shape[0]):
                start, end, column = offsets[rows[i]], offsets[rows[i] + 1], left
                while column + 4 * LANES <= right:
                    target = &out[i, column + 4 * LANES - 1] - (4 * LANES - 1)
                    a, b = load_at(target), load_at(target + LANES)
                    c, d = load_at(target + 2 * LANES), load_at(target + 3 * LANES)
                    for entry in range(start, end):
                        count = spread(values[entry])
                        source = &dense[places[entry], column + 4 * LANES - 1] - (4 * LANES - 1)
                        a += count * load_at(source)
                        b += count * load_at(source + LANES)
                        c += count * load_at(source + 2 * LANES)
                        d += count * load_at(source + 3 * LANES)
                    store_at(target, a)
                    store_at(target + LANES, b)
                    store_at(target + 2 * LANES, c)
                    store_at(target + 3 * LANES, d)
                    column += 4 * LANES
                for column in range(column, right):
                    for entry in range(start, end):
                        out[i, column] += values[entry] * dense[places[entry], column]
            left = right


def add_rare(matrix, const int64_t[::1] rows, holders, double[:, ::1] out):
    """For each feature of each row, add to the few graphs that hold it. They are sorted."""
    cdef const int64_t[::1] offsets = matrix.offsets, holder_offsets = holders.offsets
    cdef const uint32_t[::1] features = matrix.places, graphs = holders.places
    cdef const double[::1] values = matrix.values, counts = holders.values
    cdef Py_ssize_t i, entry, k, width = out.shape[1]
    cdef double count
    with nogil:
        for i in range(rows.shape[0]):
            for entry in range(offsets[rows[i]], offsets[rows[i] + 1]):
                count = values[entry]
                for k in range(
                    holder_offsets[features[entry]], holder_offsets[features[entry] + 1]
                ):
                    if graphs[k] >= width:
                        break
                    out[i, graphs[k]] += count * counts[k]


def unfold(const double[::1] triangle, const int64_t[::1] starts, const int64_t[::1] ranks):
    """Return the matrix whose entry (i, j) is in row ``ranks[i]``, column ``ranks[j]``.

    Row r of the triangle begins at ``starts[r]``, and reaches at least to column r.
    """
    cdef Py_ssize_t i, j, tile, first, count = ranks.shape[0]
    cdef double[:, ::1] matrix = np.empty((count, count))
    for tile in range(count // MIRROR_TILE + 1):
        PyErr_CheckSignals()
        with nogil:
            first = tile * MIRROR_TILE
            for i in range(first, min(first + MIRROR_TILE, count)):
                for j in range(count):
                    matrix[i, j] = triangle[starts[ranks[i]] + min(ranks[i], ranks[j])]
    for tile in range(count // MIRROR_TILE + 1):
        PyErr_CheckSignals()
        with nogil:
            first = tile * MIRROR_TILE
            for i in range(count):
                for j in range(first, min(first + MIRROR_TILE, count)):
                    if ranks[i] < ranks[j]:
                        matrix[i, j] = matrix[j, i]
    return matrix.base


choose_build(__name__)
