"""Kernels on histograms of labels. They count arcs: an undirected edge in both directions."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.base import GraphKernel
from halting.kernels.features import Counts, FeatureKernel, tally
from halting.kernels.matrices import dot_products, squared_norms
from halting.kernels.numbering import number_tuples
from halting.kernels.parameters import check_decay, option
from halting.kernels.random_walk import WalkKernel
from halting.kernels.sharing import Pass
from halting.kernels.walks.driver import Walks
from halting.kernels.walks.limits import decay_on
from halting.kernels.walks.series import Series
from halting.parameters import positive


def vertex_counts(graphs: Graphs) -> Counts:
    matrix = tally(len(graphs), graphs.owners, graphs.vertex_labels)
    return Counts(matrix, lambda: list(map(repr, graphs.vertex_alphabet[: matrix.shape[1]])))


def edge_counts(graphs: Graphs) -> Counts:
    matrix = tally(len(graphs), graphs.owners[graphs.sources], graphs.arc_labels)
    return Counts(matrix, lambda: list(map(repr, graphs.edge_alphabet[: matrix.shape[1]])))


def vertex_edge_counts(graphs: Graphs) -> Counts:
    vertices, edges, labels = graphs.vertex_alphabet, graphs.edge_alphabet, graphs.vertex_labels
    triples = (labels[graphs.sources], graphs.arc_labels, labels[graphs.targets])
    columns, examples = number_tuples(*triples)

    def names() -> list[str]:
        found = zip(*(codes[examples] for codes in triples), strict=True)
        return [repr((vertices[u], edges[e], vertices[v])) for u, e, v in found]

    return Counts(tally(len(graphs), graphs.owners[graphs.sources], columns), names)


class VertexHistogram(FeatureKernel):
    """K_VH = W_0, the dot product of the counts of vertex labels.

    Takes the parameters of `GraphKernel`.

    >>> graphs = Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)], "COCCO")
    >>> VertexHistogram().fit_transform(graphs)
    array([[2., 3.],
           [3., 5.]])
    """

    _follows_directions = True
    _reads_edge_labels = False

    def _count(self, graphs: Graphs) -> Counts:
        return vertex_counts(graphs)


class EdgeHistogram(FeatureKernel):
    """K_EH, the dot product of the counts of edge labels.

    Takes the parameters of `GraphKernel`.
    """

    _follows_directions = True
    _reads_vertex_labels = False

    def _count(self, graphs: Graphs) -> Counts:
        return edge_counts(graphs)


class VertexEdgeHistogram(FeatureKernel):
    """K_VEH = W_1, the dot product of the counts of (vertex label, edge label, vertex label).

    Takes the parameters of `GraphKernel`.
    """

    _follows_directions = True

    def _count(self, graphs: Graphs) -> Counts:
        return vertex_edge_counts(graphs)


@dataclass(kw_only=True, eq=False, repr=False)
class Histogram(FeatureKernel, WalkKernel):
    """K_H = K_VH + λ·K_VEH = W_0 + λW_1, the first two terms of the geometric kernel.

    Parameters
    ----------
    decay : float or "max", default="max"
        λ. "max" is 1/max Δ× of the fitted graphs. The other parameters are `WalkKernel`'s.
        With soft matches or weights there are no explicit features.

    Attributes
    ----------
    decay_ : float
    """

    decay: float | str = option("max", check_decay, name="lambda")

    @property
    def has_features(self) -> bool:
        return self._is_plain

    def _settled(self, graphs: Graphs) -> dict[str, Any]:
        return {"lambda": self._decay_for(graphs)}

    def _series(self, walks: Walks) -> Series:
        self.decay_ = decay_on(walks, self.decay)
        return Series(weights=(1.0, self.decay_))

    def _pass_key(self) -> Hashable:
        return (GraphKernel if self._is_plain else WalkKernel)._pass_key(self)

    def _start_pass(self, graphs: Graphs) -> Pass:
        return (GraphKernel if self._is_plain else WalkKernel)._start_pass(self, graphs)

    def _fit(self, graphs: Graphs) -> None:
        if self._is_plain:
            self.decay_ = self._decay_for(graphs)
        else:
            WalkKernel._fit(self, graphs)

    def _count(self, graphs: Graphs) -> Counts:
        self._require_features()
        vertices, edges = vertex_counts(graphs), vertex_edge_counts(graphs)
        matrix = hstack([vertices.matrix, edges.matrix], format="csr")
        return Counts(matrix, lambda: vertices.names() + edges.names())

    def _features(self, graphs: Graphs) -> csr_array:
        self._require_features()
        scaled = vertex_edge_counts(graphs).matrix * np.sqrt(self.decay_)
        return hstack([vertex_counts(graphs).matrix, scaled], format="csr")

    def _fit_gram(self, graphs: Graphs) -> Floats:
        if not self._is_plain:
            return WalkKernel._fit_gram(self, graphs)
        self._fit(graphs)
        return self._values(graphs, slice(None), slice(None))[0]

    def _block(self, graphs: Graphs, split: int) -> tuple[Floats, Floats]:
        if not self._is_plain:
            return WalkKernel._block(self, graphs, split)
        return self._values(graphs, slice(split, None), slice(split))

    def _values(self, graphs: Graphs, rows: slice, columns: slice) -> tuple[Floats, Floats]:
        """Weigh the exact products rather than the features, whose √λ is rounded."""
        vertices, edges = vertex_counts(graphs).matrix, vertex_edge_counts(graphs).matrix
        if float(squared_norms(edges).max()) * self.decay_ == np.inf:
            raise HaltingError(f"Kernel values overflow at lambda={self.decay_!r}. Lower it.")
        matrix = dot_products(edges[rows], edges[columns], self.n_jobs)
        matrix *= self.decay_
        matrix += dot_products(vertices[rows], vertices[columns], self.n_jobs)
        return matrix, self.decay_ * squared_norms(edges) + squared_norms(vertices)


@dataclass(kw_only=True, eq=False, repr=False)
class _GaussianHistogram(GraphKernel):
    sigma: float = option(1.0, positive)

    _follows_directions = True

    @abstractmethod
    def _count(self, graphs: Graphs) -> Counts: ...

    def _fit_gram(self, graphs: Graphs) -> Floats:
        counts = self._count(graphs).matrix
        return self._gaussian(counts, counts)

    def _block(self, graphs: Graphs, split: int) -> tuple[Floats, Floats]:
        counts = self._count(graphs).matrix
        return self._gaussian(counts[split:], counts[:split]), np.ones(len(graphs))

    def _gaussian(self, rows: csr_array, columns: csr_array) -> Floats:
        # Whole numbers and halves are exact, so nothing cancels and equal graphs give exactly 1.
        matrix = dot_products(rows, columns, self.n_jobs)
        matrix -= squared_norms(rows)[:, None] / 2
        matrix -= squared_norms(columns) / 2
        with np.errstate(over="ignore", under="ignore"):
            matrix /= float(self.sigma)  # Twice, because σ² can round to 0.
            matrix /= float(self.sigma)
            return np.exp(matrix, out=matrix)


class GaussianVertexHistogram(_GaussianHistogram):
    """K_VH,G = exp(−‖h − h′‖²/2σ²), where h counts vertex labels.

    Parameters
    ----------
    sigma : float, default=1.0
        σ. The other parameters are `GraphKernel`'s.
    """

    _reads_edge_labels = False

    def _count(self, graphs: Graphs) -> Counts:
        return vertex_counts(graphs)


class GaussianEdgeHistogram(_GaussianHistogram):
    """K_EH,G = exp(−‖h − h′‖²/2σ²), where h counts edge labels.

    Parameters
    ----------
    sigma : float, default=1.0
        σ. The other parameters are `GraphKernel`'s.
    """

    _reads_vertex_labels = False

    def _count(self, graphs: Graphs) -> Counts:
        return edge_counts(graphs)


class GaussianVertexEdgeHistogram(_GaussianHistogram):
    """K_VEH,G = exp(−‖h − h′‖²/2σ²), where h counts (vertex label, edge label, vertex label).

    Parameters
    ----------
    sigma : float, default=1.0
        σ. The other parameters are `GraphKernel`'s.
    """

    def _count(self, graphs: Graphs) -> Counts:
        return vertex_edge_counts(graphs)
