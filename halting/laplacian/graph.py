"""One undirected weighted graph, its two Laplacians and their spectra."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from halting.errors import HaltingError
from halting.parameters import as_float, positive, whole, word
from halting.resources import require_memory

LAPLACIANS = ("normalized", "combinatorial")
# L's largest degree must leave room to divide by its eigenvalues, and to multiply them.
_DEGREE_RANGE = (1e-290, 1e290)
# Keys of edges that name or number them, and are never meant as weights.
_NO_WEIGHTS = ("label", "id", "edge_id", "key", "_igraph_index")


def laplacian_kind(kind: str) -> str:
    """Return the name of a Laplacian, or refuse it."""
    return word("laplacian", kind, LAPLACIANS)


class WeightedGraph:
    """An undirected graph with non-negative weights W.

    Parameters
    ----------
    weights : array, data frame or SciPy sparse matrix of shape (n, n)
        Symmetric. Zero means no edge. A self loop counts once in its vertex's degree.
    vertices : iterable of n distinct names, default a data frame's row names, or else 0 … n − 1

    Examples
    --------
    >>> WeightedGraph([[0, 2], [2, 0]]).laplacian("combinatorial").toarray()
    array([[ 2., -2.],
           [-2.,  2.]])
    """

    def __init__(self, weights: Any, vertices: Iterable[Hashable] | None = None) -> None:
        _require_plain(weights)
        if hasattr(weights, "columns"):
            vertices = _table_vertices(weights, vertices)
        try:
            # SciPy would take a tuple for a shape, or for the parts of a sparse matrix.
            rows = list(weights) if isinstance(weights, tuple) else weights
            matrix = sparse.csr_array(rows, dtype=np.float64, copy=True)
        except (TypeError, ValueError) as error:
            raise HaltingError(
                f"Cannot use this {type(weights).__name__} as a graph. Give a NetworkX graph or a "
                "square matrix of weights, or read a file with read_graph."
            ) from error
        if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
            raise HaltingError(
                f"The weights have shape {matrix.shape}, but must be square and not empty. "
                "For points, use WeightedGraph.from_points."
            )
        size = matrix.shape[0]
        self.vertices = range(size) if vertices is None else tuple(vertices)
        if len(self.vertices) != size:
            raise HaltingError(f"There are {len(self.vertices)} names for {size} vertices.")
        if vertices is not None and len(set(self.vertices)) < size:
            repeated = Counter(self.vertices).most_common(1)[0][0]
            raise HaltingError(f"More than one vertex is named {repeated!r}.")
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        self._check_signs(matrix)
        self.weights = self._symmetric(matrix)
        self.degrees = self.weights.sum(axis=1)
        if not np.isfinite(self.degrees).all():
            raise HaltingError("The weights are so large that their sum overflows. Scale them.")

    def _check_signs(self, matrix: sparse.csr_array) -> None:
        bad = np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data > 0)))
        if bad.size:
            row = int(np.searchsorted(matrix.indptr, bad[0], side="right")) - 1
            raise HaltingError(
                f"The edge from {self.vertices[row]!r} to {self.vertices[matrix.indices[bad[0]]]!r}"
                f" has weight {matrix.data[bad[0]]:g}. Weights must be finite and not negative, "
                "or the Laplacian is not positive semidefinite."
            )

    def _symmetric(self, matrix: sparse.csr_array) -> sparse.csr_array:
        mirror = matrix.T.tocsr()
        if all(
            np.array_equal(getattr(matrix, part), getattr(mirror, part))
            for part in ("indptr", "indices", "data")
        ):
            return matrix
        # Similarities computed in floating point are symmetric only up to rounding.
        rows, columns = (abs(matrix - mirror) > 1e-10 * matrix).nonzero()
        if rows.size:
            i, j = rows[0], columns[0]
            raise HaltingError(
                f"The weight from {self.vertices[i]!r} to {self.vertices[j]!r} is "
                f"{matrix[i, j]:g}, but the weight back is {matrix[j, i]:g}. Laplacian kernels "
                "need an undirected graph: use W + W.T, or to_undirected() in NetworkX."
            )
        return (matrix + mirror) / 2

    @classmethod
    def from_networkx(cls, graph: Any, *, weight: str | None = "weight") -> "WeightedGraph":
        """Convert a NetworkX graph. A missing weight is 1, and parallel edges add up.

        If no edge has a ``weight`` but they have other numbers, `weight` must name one, or be None.
        """
        import networkx as nx

        if not len(graph):
            raise HaltingError("The graph has no vertices.")
        if weight in (defaults := graph.graph.get("edge_default", {})):
            graph = graph.copy()
            for *_, data in graph.edges(data=True):
                data.setdefault(weight, defaults[weight])
        has_key = (weight in data for *_, data in graph.edges(data=True))
        if weight is not None and graph.number_of_edges() and not any(has_key):
            _require_unweighted([defaults, *(data for *_, data in graph.edges(data=True))], weight)
        try:
            weights = nx.to_scipy_sparse_array(graph, weight=weight, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise HaltingError(f"The edge attribute {weight!r} is not a number: {error}") from error
        return cls(weights, graph)

    @classmethod
    def from_points(
        cls, points: ArrayLike, *, neighbors: int = 10, bandwidth: float | None = None
    ) -> "WeightedGraph":
        """Join two rows of `points` if either is among the other's nearest `neighbors`.

        The weight is 1, or exp(−distance² / (2 bandwidth²)) with a `bandwidth`.
        """
        from sklearn.neighbors import kneighbors_graph

        neighbors = whole("neighbors", neighbors, 1)
        width = np.inf if bandwidth in (None, np.inf) else positive("bandwidth", bandwidth)
        try:
            weights = kneighbors_graph(points, neighbors, mode="distance")
        except ValueError as error:
            raise HaltingError(f"Cannot find the points' nearest neighbours: {error}") from error
        weights.data = np.exp(-0.5 * (weights.data / width) ** 2)
        return cls(weights.maximum(weights.T))

    def __len__(self) -> int:
        return len(self.vertices)

    def __repr__(self) -> str:
        edges = (self.weights.nnz + np.count_nonzero(self.weights.diagonal())) // 2
        return f"<WeightedGraph: {len(self):,} vertices, {edges:,} edges>"

    @cached_property
    def components(self) -> np.ndarray:
        """The number of each vertex's connected component, from 0."""
        return connected_components(self.weights, directed=False)[1]

    @property
    def n_components(self) -> int:
        """The number of connected components, isolated vertices included."""
        return int(self.components.max()) + 1

    def largest_component(self) -> "WeightedGraph":
        """Return the component with the most vertices, which keep their names and order."""
        members = np.flatnonzero(self.components == np.bincount(self.components).argmax())
        return WeightedGraph(self.weights[members][:, members], (self.vertices[i] for i in members))

    def laplacian(self, kind: str = "normalized") -> sparse.csr_array:
        """Return N = I − D^-½WD^-½ (``normalized``) or L = D − W (``combinatorial``).

        An isolated vertex has a zero row in both, so both have one zero eigenvalue per component.
        """
        if laplacian_kind(kind) == "combinatorial":
            _require_range(self)
            return sparse.diags_array(self.degrees, format="csr") - self.weights
        weights = self.weights
        scale = 1 / null_direction(self, "normalized")
        ends = np.repeat(scale, np.diff(weights.indptr)), scale[weights.indices]
        # In this order the result is symmetric, and tiny weights neither overflow nor lose digits.
        values = weights.data * np.maximum(*ends)
        values *= np.minimum(*ends)
        scaled = sparse.csr_array((values, weights.indices, weights.indptr), shape=weights.shape)
        return sparse.diags_array((self.degrees > 0) * 1.0, format="csr") - scaled

    def smoothness(self, values: ArrayLike, kind: str = "normalized") -> float:
        """Return fᵀNf or fᵀLf = ½ Σᵢⱼ Wᵢⱼ(fᵢ − fⱼ)², which is small for a smooth function f."""
        kind = laplacian_kind(kind)
        f = np.asarray(values, dtype=np.float64)
        if f.shape != (len(self),):
            raise HaltingError(f"The function has shape {f.shape}, for {len(self)} vertices.")
        f = f / null_direction(self, kind)
        edges = self.weights.tocoo()
        return float(edges.data @ (f[edges.row] - f[edges.col]) ** 2) / 2

    def spectrum(self, kind: str = "normalized") -> tuple[np.ndarray, np.ndarray]:
        """Return a Laplacian's eigenvalues, ascending, and its eigenvectors as dense columns.

        Each eigenvector lies in one component. Exactly one eigenvalue per component is 0.
        """
        size, kind = len(self), laplacian_kind(kind)
        require_memory(
            4 * 8 * size**2,
            f"The dense spectrum of {size:,} vertices",
            "A kernel's operator(), and classify, regress and cluster, need no dense matrix.",
        )
        laplacian = self.laplacian(kind)
        values, vectors = np.empty(size), np.zeros((size, size))
        by_component = np.argsort(self.components, kind="stable")
        for members in np.split(by_component, np.cumsum(np.bincount(self.components))[:-1]):
            block = laplacian[members][:, members].toarray(order="F")
            found, vectors[np.ix_(members, members)] = linalg.eigh(
                block, overwrite_a=True, driver="evd"
            )
            values[members] = np.r_[0, found[1:].clip(min=np.finfo(float).tiny)]
        if kind == "normalized":
            values = values.clip(max=2)
        order = np.argsort(values, kind="stable")
        return values[order], vectors[:, order]


def _require_unweighted(edges: Iterable[Mapping[Any, Any]], weight: str) -> None:
    """Refuse edges that all lack `weight`, if it was asked for or another key may be meant."""
    numbers = dict.fromkeys(
        key
        for data in edges
        for key, value in data.items()
        if str(key).casefold() not in _NO_WEIGHTS and math.isfinite(as_float(value))
    )
    if numbers:
        raise HaltingError(
            f"No edge has the attribute {weight!r}, but there are numbers in "
            f"{', '.join(map(repr, numbers))}. Pass WeightedGraph.from_networkx(graph, "
            f"weight={next(iter(numbers))!r}), or weight=None to give every edge weight 1."
        )
    if weight != "weight":
        raise HaltingError(f"No edge has the attribute {weight!r}. For no weights, give None.")


def _require_plain(weights: Any) -> None:
    """Refuse a list of edges, which would pass for a matrix."""
    rows = weights if isinstance(weights, list | tuple) else ()
    if any(isinstance(row, tuple) and len(row) in (2, 3) for row in rows):
        raise HaltingError("These tuples may be edges. Pass a networkx.Graph of them, or an array.")


def _table_vertices(table: Any, vertices: Iterable[Hashable] | None) -> list[Hashable]:
    """Return the `vertices` of a data frame, or else its row names. Refuse conflicting orders."""
    rows = list(getattr(table, "index", ()))
    if [*map(str, rows)] != [*map(str, table.columns)]:
        raise HaltingError(
            "A table is a matrix of weights only if its rows are named as its columns, in order. "
            "Make them so, or for a table of edges pass networkx.from_pandas_edgelist(table)."
        )
    names = rows if vertices is None else list(vertices)
    if names != rows != list(range(len(rows))) and set(names) == set(rows):
        raise HaltingError(
            "vertices lists the table's row names in another order. Leave it out, or reorder the "
            "table with table.loc[vertices, vertices]."
        )
    return names


def as_graph(graph: Any) -> WeightedGraph:
    """Return a WeightedGraph for itself, a NetworkX graph or a matrix of weights."""
    if isinstance(graph, WeightedGraph):
        return graph
    is_networkx = callable(getattr(graph, "is_multigraph", None))
    return WeightedGraph.from_networkx(graph) if is_networkx else WeightedGraph(graph)


def null_direction(graph: WeightedGraph, kind: str) -> np.ndarray:
    """Return 1 for L or D^½1 for N. Restricted to any component, it has eigenvalue zero."""
    if kind == "combinatorial":
        return np.ones(len(graph))
    return np.sqrt(np.where(graph.degrees > 0, graph.degrees, 1))


def null_space(graph: WeightedGraph, kind: str) -> sparse.csr_array:
    """Return an orthonormal basis of a Laplacian's null space, one column per component."""
    direction = null_direction(graph, kind)
    norms = np.sqrt(np.bincount(graph.components, direction**2))
    entries = direction / norms[graph.components]
    return sparse.csr_array((entries, (np.arange(len(graph)), graph.components)))


def spectral_bound(graph: WeightedGraph, kind: str) -> float:
    """Return a positive number that no eigenvalue of the Laplacian exceeds."""
    joined = graph.degrees > 0
    if kind == "normalized" or not joined.any():
        return 2.0
    # λ_max(D − W) ≤ λ_max(D + W) ≤ maxᵢ ((D + W)d)ᵢ / dᵢ. Around a hub it is half of 2 max d.
    _require_range(graph)
    relative = (graph.degrees / graph.degrees.max()).clip(min=_DEGREE_RANGE[0])
    return float(np.max(graph.degrees + graph.weights @ relative / relative))


def _require_range(graph: WeightedGraph) -> None:
    largest = graph.degrees.max()
    if largest and not _DEGREE_RANGE[0] <= largest <= _DEGREE_RANGE[1]:
        raise HaltingError(
            f"The weights of a vertex sum to {largest:.3g} at most, which is too close to the end "
            "of floating point for the combinatorial Laplacian. Scale them, or use the normalized."
        )
