"""The loops that fill dense matrices: dot products of sparse counts, and unfolded triangles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices, Mask
from halting.jit import compiled
from halting.kernels.numbering import offsets_of
from halting.kernels.threads import run_chunks

# Doubles hold every whole number below this. Sums that stay below it are the same in any order.
EXACT_BELOW = 2.0**53
# Adding a whole dense row costs as much as adding one in this many of its entries one by one.
_COMMON = 12
# Dense rows are cut into pieces this long, which stay in the cache while several graphs use them.
_TILE = 256
# Mirroring reads down columns. This many rows' cache lines stay in the fastest cache.
_MIRROR_TILE = 64


class _Sparse(NamedTuple):
    """A CSR matrix, with one set of types so that the loops compile once."""

    offsets: Indices
    places: NDArray[np.uint32]
    values: Floats


def _sparse(offsets: NDArray, places: NDArray, values: Floats) -> _Sparse:
    return _Sparse(offsets.astype(np.int64), places.astype(np.uint32), values)


def _split(matrix: csr_array, common: Mask) -> tuple[_Sparse, _Sparse]:
    """Return the common columns, numbered anew, and the others with their own numbers."""
    chosen = common[matrix.indices]
    offsets, numbers = offsets_of(chosen)[matrix.indptr], offsets_of(common)
    return (
        _sparse(offsets, numbers[matrix.indices[chosen]], matrix.data[chosen]),
        _sparse(matrix.indptr - offsets, matrix.indices[~chosen], matrix.data[~chosen]),
    )


def _may_round(matrix: csr_array) -> bool:
    """Return whether a product of two rows can pass 2⁵³. The first test is the quicker one."""
    return (matrix.data**2).sum() >= EXACT_BELOW and squared_norms(matrix).max() >= EXACT_BELOW


def squared_norms(matrix: csr_array) -> Floats:
    return matrix.power(2).sum(axis=1)


class DotProducts:
    """rows·columnsᵀ, prepared for computing some rows at a time. Both are graphs × features.

    `additions` is the work for each pair, in additions of single entries, if rows are like columns.
    """

    def __init__(self, rows: csr_array, columns: csr_array) -> None:
        holders = columns.T.tocsr()
        shares = np.diff(holders.indptr) / max(columns.shape[0], 1)
        common = shares > 1 / _COMMON
        if _may_round(rows) or _may_round(columns):
            # Adding strictly in the order of the features keeps rounded sums symmetric.
            common[:] = False
        self.additions = float((shares * np.where(common, 1 / _COMMON, shares)).sum())
        self._common, self._rare = _split(rows, common)
        self._dense = holders[np.flatnonzero(common)].toarray()
        self._holders = _sparse(holders.indptr, holders.indices, holders.data)

    def add(self, rows: Indices, out: Floats) -> None:
        """Add the products of some rows with the first columns to `out`, as far as it reaches."""
        _add_common(self._common, rows, self._dense, out)
        _add_rare(self._rare, rows, self._holders, out)


def dot_products(rows: csr_array, columns: csr_array, n_jobs: int | None) -> Floats:
    """Return rows·columnsᵀ as a dense matrix. Whole counts give exact values."""
    products, numbers = DotProducts(rows, columns), np.arange(rows.shape[0])
    out = np.zeros((rows.shape[0], columns.shape[0]))
    costs = np.diff(rows.indptr) * (columns.shape[0] / _COMMON)
    run_chunks(lambda chunk: products.add(numbers[chunk], out[chunk]), costs, n_jobs)
    return out


@compiled
def _add_common(matrix: _Sparse, rows: Indices, dense: Floats, out: Floats) -> None:
    """For each feature of each row, add a multiple of that feature's row of `dense`."""
    for left in range(0, out.shape[1], _TILE):
        for i in range(len(rows)):
            sums = out[i, left : left + _TILE]
            start, end = matrix.offsets[rows[i]], matrix.offsets[rows[i] + 1]
            singles = end - (end - start) % 4
            for entry in range(start, singles, 4):  # Four at a time, to store a quarter as often.
                a, b = matrix.values[entry], matrix.values[entry + 1]
                c, d = matrix.values[entry + 2], matrix.values[entry + 3]
                w, x = dense[matrix.places[entry], left:], dense[matrix.places[entry + 1], left:]
                y = dense[matrix.places[entry + 2], left:]
                z = dense[matrix.places[entry + 3], left:]
                for k in range(len(sums)):
                    sums[k] += (a * w[k] + b * x[k]) + (c * y[k] + d * z[k])
            for entry in range(singles, end):
                a, w = matrix.values[entry], dense[matrix.places[entry], left:]
                for k in range(len(sums)):
                    sums[k] += a * w[k]


@compiled
def _add_rare(matrix: _Sparse, rows: Indices, holders: _Sparse, out: Floats) -> None:
    """For each feature of each row, add to the few graphs that hold it. They are sorted."""
    for i in range(len(rows)):
        sums = out[i]
        for entry in range(matrix.offsets[rows[i]], matrix.offsets[rows[i] + 1]):
            feature, count = matrix.places[entry], matrix.values[entry]
            start, end = holders.offsets[feature], holders.offsets[feature + 1]
            graphs, counts = holders.places[start:end], holders.values[start:end]
            for k in range(len(graphs)):
                if graphs[k] >= len(sums):
                    break
                sums[graphs[k]] += count * counts[k]


@compiled
def unfold(triangle: Floats, starts: Indices, ranks: Indices) -> Floats:
    """Return the matrix whose entry (i, j) is in row ``ranks[i]``, column ``ranks[j]``.

    Row r of the triangle begins at ``starts[r]``, and reaches at least to column r.
    """
    count = len(ranks)
    matrix = np.empty((count, count))
    for i in range(count):
        for j in range(count):
            matrix[i, j] = triangle[starts[ranks[i]] + min(ranks[i], ranks[j])]
    for left in range(0, count, _MIRROR_TILE):
        for i in range(count):
            for j in range(left, min(left + _MIRROR_TILE, count)):
                if ranks[i] < ranks[j]:
                    matrix[i, j] = matrix[j, i]
    return matrix
