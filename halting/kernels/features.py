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
from halting.kernels.base import GraphKernel
from halting.kernels.matrices import dot_products, squared_norms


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
