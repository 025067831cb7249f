import networkx as nx
import numpy as np
import pytest
from laplacian_graphs import L, assert_close, literal_laplacian, scattered, weighted
from scipy import linalg

from halting import HaltingError
from halting.laplacian import Pseudoinverse, Regularized, WeightedGraph, cluster, solvers


def with_hub(graph):
    """Add a star, which makes a small graph too wide to be factorised."""
    return nx.disjoint_union(graph, nx.star_graph(200))


@pytest.mark.parametrize("graph", [scattered(), with_hub(scattered())], ids=str)
@pytest.mark.parametrize(
    "kernel", [Regularized(1e4), Regularized(1e9, **L), Regularized(1e300), Pseudoinverse(**L)]
)
def test_the_solver_matches_the_spectrum(kernel, graph):
    assert_close(kernel.operator(graph) @ np.eye(len(graph)), kernel.matrix(graph), 1e-7)


@pytest.mark.parametrize("kind", ["normalized", "combinatorial"])
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    "graph",
    [
        nx.disjoint_union(weighted(150), scattered()),
        nx.hypercube_graph(8),
        nx.path_graph(200),
        nx.star_graph(100),
        nx.ring_of_cliques(3, 30),
    ],
    ids=str,
)
def test_sparse_eigenpairs(graph, kind, wide):
    graph = with_hub(graph) if wide else graph
    laplacian, zeros = literal_laplacian(graph, kind), nx.number_connected_components(graph)
    for count in (1, 4):
        values, vectors = solvers.smoothest_eigenpairs(
            WeightedGraph.from_networkx(graph), kind, count
        )
        expected = linalg.eigvalsh(laplacian)[zeros : zeros + count + 1]
        assert_close(values[:-1], expected[:-1], 1e-8)
        assert_close(laplacian @ vectors, vectors * values[:-1], 1e-5)
        assert np.isclose(*values[-2:], rtol=1e-6) == np.isclose(*expected[-2:], rtol=1e-6)


def test_eigenvectors_that_do_not_converge_raise(monkeypatch):
    monkeypatch.setattr(solvers, "_ROUNDS", 1)
    with pytest.raises(HaltingError, match="did not converge"):
        cluster(nx.path_graph(2000), 2)
