"""Kernels that are dot products of sparse counts."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from halting.arrays import Floats, Indices
from halting.graphs.collection import Graphs
from halting.jit import compiled
from halting.kernels.base import GraphKernel
from halting.kernels.threads import run_chunks

# A feature that more than one graph in this many has is faster to add as a dense row.
_COMMON = 8


@dataclass(frozen=True)
class Counts:
    """A matrix of graphs × features, and a function that names its columns on demand.

    Appending graphs to a collection may add columns, but never reorders those in use.
    """

    matrix: csr_array
    names: Callable[[], list[str]]


def tally(n_graphs: int, owners: Indices, columns: Indices, values: Any = None) -> csr_array:
    """Count how often each graph has each feature."""
    values = np.ones(len(owners)) if values is None else values
    return csr_array((values, (owners, columns)), shape=(n_graphs, columns.max(initial=-1) + 1))


def squared_norms(matrix: csr_array) -> Floats:
    return matrix.power(2).sum(axis=1)


@compiled
def _add_multiple(factor: float, row: Floats, out: Floats) -> None:
    for k in range(len(row)):
        out[k] += factor * row[k]


@compiled
def _add_products(rows: tuple, index: tuple, slots: Indices, dense: Floats, out: Floats) -> None:
    """For each feature of each row, add that feature's counts in all the other graphs."""
    offsets, features, counts = rows
    starts, holders, their_counts = index
    for row in range(len(out)):
        for entry in range(offsets[row], offsets[row + 1]):
            feature = features[entry]
            if slots[feature] >= 0:
                _add_multiple(counts[entry], dense[slots[feature]], out[row])
            else:
                for k in range(starts[feature], starts[feature + 1]):
                    out[row, holders[k]] += counts[entry] * their_counts[k]


def dot_products(rows: csr_array, columns: csr_array, n_jobs: int | None) -> Floats:
    """Return rows·columnsᵀ as a dense matrix. Whole counts give exact values."""
    index = columns.T.tocsr()
    common = np.diff(index.indptr) * _COMMON > columns.shape[0]
    slots, dense = np.where(common, np.cumsum(common) - 1, -1), index[common].toarray()
    postings = (index.indptr.astype(np.int64), index.indices.astype(np.uint32), index.data)
    offsets, features = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
    out = np.zeros((rows.shape[0], columns.shape[0]))

    def work(chunk: slice) -> None:
        own = (offsets[chunk.start :], features, rows.data)
        _add_products(own, postings, slots, dense, out[chunk])

    run_chunks(work, np.diff(offsets) * columns.shape[0] / _COMMON, n_jobs)
    return out


class FeatureKernel(GraphKernel):
    """A kernel with explicit features: k(G, G′) = φ(G)·φ(G′)."""

    @property
    def has_features(self) -> bool:
        return True

    def features(self, X: Any = None) -> csr_array:
        """Return φ of the graphs X, or of the fitted ones, of shape (n_graphs, n_features).

        The columns are the features that occur in the fitted graphs, so that
        ``features(X) @ features().T`` equals ``transform(X)``, under `normalize` too.
        """
        check_is_fitted(self, "graphs_")
        split = len(self.graphs_)
        matrix = self._features(self.graphs_ if X is None else self._after_fitted(X))
        if self.normalize:
            matrix.data /= np.repeat(np.sqrt(squared_norms(matrix)), np.diff(matrix.indptr))
        chosen = (matrix if X is None else matrix[split:])[:, np.unique(matrix[:split].indices)]
        if max(chosen.nnz, *chosen.shape) > np.iinfo(np.int32).max:
            return chosen
        # scikit-learn's linear models take only 32-bit indices.
        narrow = (chosen.data, chosen.indices.astype(np.int32), chosen.indptr.astype(np.int32))
        return csr_array(narrow, shape=chosen.shape)

    def feature_names(self) -> NDArray[np.object_]:
        """Return a name for each column of `features`."""
        check_is_fitted(self, "graphs_")
        counts = self._count(self.graphs_)
        return np.array(counts.names(), object)[np.unique(counts.matrix.indices)]

    @abstractmethod
    def _count(self, graphs: Graphs) -> Counts: ...

    def _features(self, graphs: Graphs) -> csr_array:
        return self._count(graphs).matrix

    def _fit_gram(self, graphs: Graphs) -> Floats:
        matrix = self._features(graphs)
        return dot_products(matrix, matrix, self.n_jobs)

    def _block(self, graphs: Graphs, split: int) -> tuple[Floats, Floats]:
        matrix = self._features(graphs)
        return dot_products(matrix[split:], matrix[:split], self.n_jobs), squared_norms(matrix)
