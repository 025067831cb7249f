"""Kernel PCA and spectral clustering: a kernel's leading eigenvectors are the smoothest ones."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from halting.errors import HaltingError, HaltingWarning
from halting.laplacian.graph import (
    WeightedGraph,
    as_graph,
    laplacian_kind,
    null_direction,
    null_space,
)
from halting.laplacian.kernels import FromRegularizer, LaplacianKernel
from halting.laplacian.solvers import smoothest_eigenpairs
from halting.parameters import whole

DENSE_LIMIT = 1000  # vertices


def kernel_pca(graph: Any, kernel: LaplacianKernel, dimensions: int = 2) -> np.ndarray:
    """Return each vertex's coordinates √g(λ)·v on the kernel's leading eigenvectors.

    The trivial eigenvector is left out: 1 for L, which is what centring does, and D^½1 for N.
    On a connected graph the first column is the Fiedler vector. The shape is (n, dimensions), and
    each column's largest entry is positive.
    """
    graph, kind = as_graph(graph), kernel.laplacian
    dimensions = whole("dimensions", dimensions, 1)
    if dimensions >= len(graph):
        raise HaltingError(
            f"dimensions is {dimensions}, but {len(graph)} vertices span only {len(graph) - 1}."
        )
    kernel._check_components(graph.n_components)
    kernel._bound(graph)  # refuses a p-step kernel that is invalid at the rough end of the spectrum
    # The built-in kernels fall as λ rises. Any other may put its largest values anywhere.
    count = len(graph) if isinstance(kernel, FromRegularizer) else dimensions
    values, vectors = _nonzero_eigenpairs(graph, kind, count)
    contrasts = _component_contrasts(graph, kind, dimensions)
    gains = kernel._remap(np.r_[np.zeros(contrasts.shape[1]), values], len(graph))
    leading = np.argsort(-gains, kind="stable")[:dimensions]
    coordinates = np.hstack([contrasts, vectors])[:, leading] * np.sqrt(gains[leading])
    peaks = coordinates[np.abs(coordinates).argmax(axis=0), np.arange(dimensions)]
    return coordinates * np.where(peaks < 0, -1, 1)


def cluster(
    graph: Any, clusters: int, *, laplacian: str = "normalized", seed: int = 0
) -> dict[Hashable, int]:
    """Split the vertices by k-means on the Laplacian's `clusters` smoothest eigenvectors.

    With N, each vertex's coordinates are first scaled to unit length. Clusters are numbered from
    0 in the order of their first vertex.

    >>> import networkx as nx
    >>> cluster(nx.barbell_graph(3, 0), 2)
    {0: 0, 1: 0, 2: 0, 3: 1, 4: 1, 5: 1}
    """
    graph = as_graph(graph)
    laplacian = laplacian_kind(laplacian)
    clusters, seed = whole("clusters", clusters, 1), whole("seed", seed, 0, 2**32 - 1)
    if clusters > len(graph):
        raise HaltingError(f"Cannot split {len(graph):,} vertices into {clusters:,} clusters.")
    if graph.n_components >= clusters:
        groups = _group_components(graph, clusters)
    else:
        vectors = _nonzero_eigenpairs(graph, laplacian, clusters - graph.n_components)[1]
        points = np.hstack([null_space(graph, laplacian).toarray(), vectors])
        if laplacian == "normalized":
            points = normalize(points)
        groups = KMeans(clusters, n_init=10, random_state=seed).fit_predict(points)
    return dict(zip(graph.vertices, pd.factorize(groups)[0].tolist(), strict=True))


def _nonzero_eigenpairs(
    graph: WeightedGraph, kind: str, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` smallest non-zero eigenvalues, or all there are, with their vectors."""
    zeros = graph.n_components
    if len(graph) > DENSE_LIMIT and 5 * (count + 6) < len(graph) - zeros:
        return smoothest_eigenpairs(graph, kind, count)
    values, vectors = graph.spectrum(kind)
    return values[zeros : zeros + count], vectors[:, zeros : zeros + count]


def _largest_first(graph: WeightedGraph) -> np.ndarray:
    return np.argsort(-np.bincount(graph.components), kind="stable")


def _component_contrasts(graph: WeightedGraph, kind: str, count: int) -> np.ndarray:
    """Return up to `count` orthonormal null vectors that are orthogonal to the trivial one."""
    largest = _largest_first(graph)[: min(count, graph.n_components - 1)]
    spanning = np.c_[null_direction(graph, kind), null_space(graph, kind)[:, largest].toarray()]
    return np.linalg.qr(spanning)[0][:, 1:]


def _group_components(graph: WeightedGraph, clusters: int) -> np.ndarray:
    """Every grouping of whole components cuts no edge, so the spectrum cannot choose one."""
    if graph.n_components > clusters > 1:
        warnings.warn(
            f"The graph has {graph.n_components:,} components, more than the {clusters} clusters, "
            "so none is split: the largest get a cluster each and the rest share one. To find "
            "structure inside a component, cluster it alone (--largest-component).",
            HaltingWarning,
            stacklevel=3,
        )
    return np.argsort(_largest_first(graph)).clip(max=clusters - 1)[graph.components]
