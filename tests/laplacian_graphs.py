"""Graphs, and the Laplacian kernels written out literally, for tests."""

import networkx as nx
import numpy as np
from scipy import linalg
from sklearn.kernel_ridge import KernelRidge

from halting.laplacian import Diffusion, Google, InverseCosine, Pseudoinverse, PStep, Regularized

L = {"laplacian": "combinatorial"}
NORMALIZED = [Regularized(5), Diffusion(5), PStep(4, 2.5), InverseCosine(), Pseudoinverse()]
COMBINATORIAL = [Regularized(2, **L), Diffusion(0.7, **L), PStep(3, 40, **L), Pseudoinverse(**L)]
ON_ANY_GRAPH = NORMALIZED + COMBINATORIAL
EVERY_KERNEL = [*ON_ANY_GRAPH, Google(3)]


def weighted(size=20, seed=0):
    """A connected, irregular graph with random weights."""
    graph = nx.connected_watts_strogatz_graph(size, 4, 0.5, seed=seed)
    rng = np.random.default_rng(seed)
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.2, 2) for edge in graph.edges}, "weight")
    return graph


def scattered(seed=0):
    """Two weighted components, a bipartite one, a self loop and two isolated vertices."""
    graph = nx.disjoint_union_all(
        [weighted(12, seed), nx.empty_graph(2), nx.path_graph(4), weighted(7, seed + 1)]
    )
    graph.add_edge(3, 3, weight=1.5)
    return graph


def literal_laplacian(graph, kind):
    build = nx.normalized_laplacian_matrix if kind == "normalized" else nx.laplacian_matrix
    return build(graph).toarray().astype(float)


def literal_kernel(graph, kernel):
    laplacian, eye = literal_laplacian(graph, kernel.laplacian), np.eye(len(graph))
    return {
        "regularized": lambda: linalg.inv(eye + kernel.sigma * laplacian),
        "diffusion": lambda: linalg.expm(-kernel.sigma * laplacian),
        "p-step": lambda: np.linalg.matrix_power(kernel.a * eye - laplacian, kernel.p),
        "inverse-cosine": lambda: linalg.cosm(np.pi * laplacian / 4),
        "google": lambda: linalg.inv(1 + kernel.sigma * laplacian),
        "pseudoinverse": lambda: linalg.pinv(laplacian, rtol=1e-10),
    }[kernel.name]()


def ridge_oracle(matrix, known, targets):
    model = KernelRidge(alpha=0.01, kernel="precomputed")
    return model.fit(matrix[np.ix_(known, known)], targets).predict(matrix[:, known])


def assert_close(actual, expected, tolerance=1e-11):
    """Compare relative to the largest expected entry."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())
