"""What every kernel between graphs shares: the transformer interface, labels, normalisation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.graphs.convert import as_graphs
from halting.kernels.parameters import checked
from halting.resources import require_memory


def require_matrix(rows: int, columns: int) -> None:
    """Refuse a matrix that does not fit beside the working copy that every kernel may need."""
    require_memory(
        16 * rows * columns,
        f"Computing a {rows:,} × {columns:,} kernel matrix",
        "Use fewer graphs.",
    )


def normalize_matrix(matrix: Floats, row_norms: Floats, column_norms: Floats) -> Floats:
    """Divide k(G, G′) by √(k(G, G)·k(G′, G′)) in place, given those two; 0 where either is 0.

    >>> normalize_matrix(np.array([[4.0, 3.0, 0.0]]), np.array([4.0]), np.array([4.0, 9.0, 0.0]))
    array([[1. , 0.5, 0. ]])
    """

    def split(norms: Floats) -> tuple[Floats, Floats]:
        # One root of the product keeps the diagonal at exactly 1. Powers of two are set aside so
        # that the product cannot overflow.
        scales = np.ldexp(1.0, np.frexp(norms)[1] // 2)
        return np.where(norms > 0, norms / scales / scales, np.inf), scales

    rests, scales = split(column_norms)
    for row, rest, scale in zip(matrix, *split(row_norms), strict=True):
        row /= np.sqrt(rest * rests) * scale * scales
    return matrix


@dataclass(kw_only=True, eq=False, repr=False)
class GraphKernel(TransformerMixin, BaseEstimator, ABC):
    """A transformer from graphs to their kernel values against the graphs it was fitted on.

    Parameters
    ----------
    normalize : bool, default=False
        Divide k(G, G′) by √(k(G, G)·k(G′, G′)). A graph with k(G, G) = 0 gets zeros.
    vertices : {"labelled", "unlabelled", "degree"}, default="labelled"
        Use the vertex labels, ignore them, or put each vertex's degree in their place.
    edges : {"labelled", "unlabelled"}, default="labelled"
        Use the edge labels, or ignore them.
    vertex_label, edge_label : str, default="label"
        The attributes that hold the labels of NetworkX graphs.
    n_jobs : int, default=None
        The number of threads; None or -1 means every core. The result does not depend on it.

    Attributes
    ----------
    graphs_ : Graphs
        The fitted graphs, with the labels that the kernel reads.
    """

    normalize: bool = False
    vertices: str = "labelled"
    edges: str = "labelled"
    vertex_label: str | None = "label"
    edge_label: str | None = "label"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the graphs X: a dataset's graphs, or a list of NetworkX graphs. y is ignored."""
        self._check_parameters()
        graphs = self._read(X)
        self._fit(graphs)
        self.graphs_ = graphs
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return the Gram matrix of X, of shape (n_graphs, n_graphs)."""
        self._check_parameters()
        graphs = self._read(X)
        require_matrix(len(graphs), len(graphs))
        matrix = self._fit_gram(graphs)
        self.graphs_ = graphs
        if self.normalize:
            normalize_matrix(matrix, matrix.diagonal(), matrix.diagonal())
        return matrix

    def transform(self, X: Any) -> Floats:
        """Return the kernel between X and the fitted graphs, of shape (n_graphs, n_fitted)."""
        graphs, split = self._after_fitted(X), len(self.graphs_)
        require_matrix(len(graphs) - split, split)
        matrix, norms = self._block(graphs, split)
        if self.normalize:
            normalize_matrix(matrix, norms[split:], norms[:split])
        return matrix

    def _check_parameters(self) -> None:
        checked("vertices", self.vertices)
        checked("edges", self.edges)
        if not isinstance(self.normalize, bool | np.bool_):
            raise HaltingError(f"normalize must be True or False, not {self.normalize!r}.")

    def _read(self, X: Any) -> Graphs:
        """Return X as a collection with the labels that the options ask for."""
        vertices, edges = checked("vertices", self.vertices), checked("edges", self.edges)
        graphs = as_graphs(
            X,
            vertex_label=self.vertex_label if vertices == "labelled" else None,
            edge_label=self.edge_label if edges == "labelled" else None,
        )
        if vertices == "degree":
            alphabet = tuple(range(graphs.degrees.max(initial=0) + 1))
            graphs = replace(graphs, vertex_labels=graphs.degrees, vertex_alphabet=alphabet)
        elif vertices == "unlabelled":
            codes = np.zeros_like(graphs.vertex_labels)
            graphs = replace(graphs, vertex_labels=codes, vertex_alphabet=(None,))
        if edges == "unlabelled":
            codes = np.zeros_like(graphs.arc_labels)
            graphs = replace(graphs, arc_labels=codes, edge_alphabet=(None,))
        return graphs

    def _after_fitted(self, X: Any) -> Graphs:
        """Return the fitted graphs followed by X, which gives unseen labels codes of their own."""
        check_is_fitted(self, "graphs_")
        return Graphs.concatenate([self.graphs_, self._read(X)])

    def _fit(self, graphs: Graphs) -> None:
        """Settle the parameters that depend on the graphs."""

    @abstractmethod
    def _fit_gram(self, graphs: Graphs) -> Floats:
        """Do what `_fit` does, and return the unnormalised Gram matrix, exactly symmetric."""

    @abstractmethod
    def _block(self, graphs: Graphs, split: int) -> tuple[Floats, Floats]:
        """Return the Gram matrix's block [split:, :split], and its whole diagonal."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
