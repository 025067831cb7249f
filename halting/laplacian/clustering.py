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
FRAGMENT = 0.1  # of a cluster's mean size; a smaller component is too small to be a cluster
_ALIKE = 1e-6  # eigenvalues, and entries of eigenvectors, are known to a tenth of this share


def kernel_pca(graph: Any, kernel: LaplacianKernel, dimensions: int = 2) -> np.ndarray:
    """Return each vertex's coordinates √g(λ)·v on the kernel's leading eigenvectors.

    The trivial eigenvector is left out: 1 for L, which is what centring does, and D^½1 for N.
    On a connected graph the first column is the Fiedler vector. The shape is (n, dimensions), and
    each column's largest entry, or the first of several, is positive.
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
    gains = kernel._remap(np.r_[np.zeros(contrasts.shape[1]), values[:count]], len(graph))
    leading = np.argsort(-gains, kind="stable")[:dimensions]
    coordinates = np.hstack([contrasts, vectors])[:, leading] * np.sqrt(gains[leading])
    largest = np.abs(coordinates) >= (1 - _ALIKE) * np.abs(coordinates).max(axis=0)
    peaks = coordinates[largest.argmax(axis=0), np.arange(dimensions)]
    return coordinates * np.where(peaks < 0, -1, 1)


def cluster(
    graph: Any, clusters: int, *, laplacian: str = "normalized", seed: int = 0
) -> dict[Hashable, int]:
    """Split the vertices by k-means on the Laplacian's `clusters` smoothest eigenvectors.

    With N, each vertex's coordinates are first scaled to unit length. Clusters are numbered from
    0 in the order of their first vertex. Components with less than a tenth of a cluster's mean size
    are left out, and their vertices get −1.

    >>> import networkx as nx
    >>> cluster(nx.barbell_graph(3, 0), 2)
    {0: 0, 1: 0, 2: 0, 3: 1, 4: 1, 5: 1}
    """
    graph = as_graph(graph)
    laplacian = laplacian_kind(laplacian)
    clusters, seed = whole("clusters", clusters, 1), whole("seed", seed, 0, 2**32 - 1)
    if clusters > len(graph):
        raise HaltingError(f"Cannot split {len(graph):,} vertices into {clusters:,} clusters.")
    # Each component has the eigenvalue 0, so the tiniest would take a cluster before any is split.
    sizes = np.bincount(graph.components)[graph.components]
    kept = np.flatnonzero(sizes >= FRAGMENT * len(graph) / clusters)
    if len(kept) < clusters:
        kept = np.arange(len(graph))
    body = WeightedGraph(graph.weights[kept][:, kept]) if len(kept) < len(graph) else graph
    if body.n_components >= clusters:
        groups = _group_components(body, clusters)
    else:
        points = _embedding(body, laplacian, clusters)
        groups = KMeans(clusters, n_init=10, random_state=seed).fit_predict(points)
    numbers = np.full(len(graph), -1)
    numbers[kept] = pd.factorize(groups)[0]
    return dict(zip(graph.vertices, numbers.tolist(), strict=True))


def _embedding(graph: WeightedGraph, kind: str, clusters: int) -> np.ndarray:
    """Return the points that k-means splits."""
    count = clusters - graph.n_components
    values, vectors = _nonzero_eigenpairs(graph, kind, count)
    if len(values) > count and values[count] <= (1 + _ALIKE) * values[count - 1]:
        warnings.warn(
            f"The graph has no one best split into {clusters} clusters: the eigenvalue "
            f"{values[count]:.3g} is repeated, as in a symmetric graph. This split is an arbitrary "
            "one of several. Another number of clusters may be better defined.",
            HaltingWarning,
            stacklevel=3,
        )
    points = np.hstack([null_space(graph, kind).toarray(), vectors])
    return normalize(points) if kind == "normalized" else points


def _nonzero_eigenpairs(
    graph: WeightedGraph, kind: str, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return what `smoothest_eigenpairs` does, or as much of it as there is."""
    zeros = graph.n_components
    if len(graph) > DENSE_LIMIT and 5 * (count + 6) < len(graph) - zeros:
        return smoothest_eigenpairs(graph, kind, count)
    values, vectors = graph.spectrum(kind)
    return values[zeros : zeros + count + 1], vectors[:, zeros : zeros + count]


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
            f"The graph has {graph.n_components:,} components of some size, more than the "
            f"{clusters} clusters, so none is split: the largest get a cluster each and the rest "
            "share one. To find structure inside a component, cluster it alone "
            "(--largest-component).",
            HaltingWarning,
            stacklevel=3,
        )
    return np.argsort(_largest_first(graph)).clip(max=clusters - 1)[graph.components]
