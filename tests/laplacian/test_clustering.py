import networkx as nx
import numpy as np
import pytest
from laplacian_graphs import COMBINATORIAL, L, assert_close, literal_kernel, scattered, weighted
from scipy import linalg
from sklearn.datasets import make_moons
from sklearn.decomposition import KernelPCA
from sklearn.metrics import adjusted_rand_score

from halting import HaltingError, HaltingWarning
from halting.laplacian import Diffusion, FromRegularizer, Google, WeightedGraph, cluster, kernel_pca


@pytest.mark.parametrize("kernel", [*COMBINATORIAL, Google(3)], ids=repr)
def test_kernel_pca_with_l_is_centred_and_starts_with_the_fiedler_vector(kernel):
    graph = weighted()
    ours = kernel_pca(graph, kernel, 3)
    oracle = KernelPCA(3, kernel="precomputed").fit_transform(literal_kernel(graph, kernel))
    assert_close(ours @ ours.T, oracle @ oracle.T, 1e-9)
    fiedler = nx.fiedler_vector(graph, tol=1e-12, seed=0)
    assert abs(np.corrcoef(ours[:, 0], fiedler)[0, 1]) == pytest.approx(1)


def test_kernel_pca_with_n_takes_the_second_eigenvector_without_centring():
    values, vectors = linalg.eigh(literal_kernel(weighted(), Diffusion(5)))
    ours = kernel_pca(weighted(), Diffusion(5), 1)
    assert_close(ours @ ours.T, values[-2] * np.outer(vectors[:, -2], vectors[:, -2]))


@pytest.mark.parametrize(
    "kernel", [*COMBINATORIAL, FromRegularizer(lambda x: 1 / (1 + x), **L)], ids=str
)
def test_kernel_pca_on_several_components(kernel):
    graph = scattered()
    oracle = KernelPCA(6, kernel="precomputed").fit(kernel.matrix(graph))
    ours = kernel_pca(graph, kernel, 6)
    assert_close(ours.T @ ours, np.diag(oracle.eigenvalues_), 1e-9)


@pytest.mark.parametrize("kind", ["normalized", "combinatorial"])
def test_planted_clusters(kind):
    graph = nx.planted_partition_graph(3, 400, 0.05, 0.002, seed=0)
    assert list(cluster(graph, 3, laplacian=kind).values()) == [v // 400 for v in graph]


def test_two_moons():
    points, moon = make_moons(300, noise=0.08, random_state=0)
    graph = WeightedGraph.from_points(points, neighbors=12, bandwidth=0.1)
    assert graph.n_components == 1
    assert adjusted_rand_score(moon, list(cluster(graph, 2).values())) > 0.95


def test_fragments_do_not_take_the_clusters():
    graph = nx.disjoint_union_all([nx.path_graph(2), nx.barbell_graph(30, 0), nx.empty_graph(3)])
    assert list(cluster(graph, 2).values()) == [-1] * 2 + [0] * 30 + [1] * 30 + [-1] * 3


@pytest.mark.parametrize("graph", [nx.complete_graph(9), nx.cycle_graph(1200)], ids=str)
def test_a_split_that_symmetry_leaves_open_is_called_arbitrary(graph):
    with pytest.warns(HaltingWarning, match="repeated"):
        assert set(cluster(graph, 2).values()) == {0, 1}


def test_rounding_does_not_choose_the_sign_of_a_coordinate():
    assert all(kernel_pca(nx.path_graph(n), Diffusion(**L), 1)[0, 0] > 0 for n in range(3, 20))


def test_components_are_never_merged_with_parts_of_others():
    graph = nx.disjoint_union_all([nx.empty_graph(1), nx.barbell_graph(3, 0), nx.path_graph(2)])
    assert list(cluster(graph, 4).values()) == [0, 1, 1, 1, 2, 2, 2, 3, 3]
    assert list(cluster(graph, 3).values()) == [0, 1, 1, 1, 1, 1, 1, 2, 2]
    with pytest.warns(HaltingWarning, match="3 components"):
        assert list(cluster(graph, 2).values()) == [0, 1, 1, 1, 1, 1, 1, 0, 0]
    with pytest.raises(HaltingError, match="9 vertices into 10"):
        cluster(graph, 10)
