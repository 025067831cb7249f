"""Filling dense matrices: dot products of sparse counts, and unfolded triangles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices, Mask
from halting.kernels._matrices import add_common, add_rare
from halting.kernels._matrices import unfold as unfold
from halting.kernels.numbering import offsets_of
from halting.kernels.threads import run_chunks

# Doubles hold every whole number below this. Sums that stay below it are the same in any order.
EXACT_BELOW = 2.0**53
# Adding a whole dense row costs as much as adding one in this many of its entries one by one.
_COMMON = 12


class Sparse(NamedTuple):
    """A CSR matrix in the types that the compiled loops take."""

    offsets: Indices
    places: NDArray[np.uint32]
    values: Floats


def _sparse(offsets: NDArray, places: NDArray, values: Floats) -> Sparse:
    return Sparse(offsets.astype(np.int64), places.astype(np.uint32), np.asarray(values, float))


def _split(matrix: csr_array, common: Mask) -> tuple[Sparse, Sparse]:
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
        add_common(self._common, rows, self._dense, out)
        add_rare(self._rare, rows, self._holders, out)


def dot_products(rows: csr_array, columns: csr_array, n_jobs: int | None) -> Floats:
    """Return rows·columnsᵀ as a dense matrix. Whole counts give exact values."""
    products, numbers = DotProducts(rows, columns), np.arange(rows.shape[0])
    out = np.zeros((rows.shape[0], columns.shape[0]))
    costs = np.diff(rows.indptr) * (columns.shape[0] / _COMMON)
    run_chunks(lambda chunk: products.add(numbers[chunk], out[chunk]), costs, n_jobs)
    return out
