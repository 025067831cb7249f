import networkx as nx
import numpy as np
import pandas as pd
import pytest
from laplacian_graphs import assert_close, literal_laplacian, scattered, weighted
from scipy import sparse
from scipy.spatial.distance import cdist

from halting import HaltingError
from halting.laplacian import Diffusion, WeightedGraph, classify, cluster, rank
from halting.laplacian.graph import LAPLACIANS, spectral_bound


@pytest.mark.parametrize("kind", LAPLACIANS)
@pytest.mark.parametrize("seed", range(3))
def test_laplacian_and_spectrum(kind, seed):
    graph = WeightedGraph.from_networkx(scattered(seed))
    expected = literal_laplacian(scattered(seed), kind)
    assert_close(graph.laplacian(kind).toarray(), expected)
    values, vectors = graph.spectrum(kind)
    assert_close(vectors * values @ vectors.T, expected)
    assert np.count_nonzero(values == 0) == graph.n_components == 5
    assert np.linalg.eigvalsh(expected)[-1] <= spectral_bound(graph, kind) + 1e-12


def test_smoothness_is_half_the_sum_over_ordered_pairs():
    graph = WeightedGraph.from_networkx(scattered())
    f = np.random.default_rng(0).normal(size=len(graph))
    pairs = np.sum(graph.weights.toarray() * np.subtract.outer(f, f) ** 2)
    assert pairs == pytest.approx(2 * graph.smoothness(f, "combinatorial"))
    for kind in LAPLACIANS:
        assert graph.smoothness(f, kind) == pytest.approx(f @ graph.laplacian(kind) @ f)


def test_matrices_are_accepted_and_left_unchanged():
    dense = nx.to_numpy_array(weighted())
    for weights in (dense, dense.tolist(), sparse.coo_matrix(dense), sparse.csc_array(dense)):
        assert np.array_equal(WeightedGraph(weights).weights.toarray(), dense)
    stored_zero = sparse.csr_array(([0.0, 0.0], ([0, 1], [1, 0])))
    assert WeightedGraph(stored_zero).n_components == 2
    assert stored_zero.nnz == 2


def test_rounding_is_not_asymmetry():
    weights = WeightedGraph([[0, 0.1 + 0.2], [0.3, 0]]).weights
    assert weights[0, 1] == weights[1, 0] == pytest.approx(0.3)


@pytest.mark.parametrize("scale", [1e-320, 1e-300, 1e300])
def test_extreme_weights_give_the_same_n_and_are_refused_for_l(scale):
    star = nx.to_numpy_array(nx.star_graph(2))
    graph = WeightedGraph(scale * star)
    assert_close(graph.laplacian().toarray(), WeightedGraph(star).laplacian().toarray(), 1e-15)
    with pytest.raises(HaltingError, match="Scale them"):
        graph.laplacian("combinatorial")


@pytest.mark.parametrize("bandwidth", [None, 0.7])
def test_nearest_neighbours(bandwidth):
    points = np.random.default_rng(0).normal(size=(30, 3))
    distances = cdist(points, points)
    ranks = distances.argsort().argsort()
    near = (ranks >= 1) & (ranks <= 4)
    expected = (near | near.T) * (np.exp(-(distances**2) / (2 * 0.7**2)) if bandwidth else 1)
    graph = WeightedGraph.from_points(points, neighbors=4, bandwidth=bandwidth)
    assert_close(graph.weights.toarray(), expected)


def test_the_default_weight_that_networkx_sets_aside_is_filled_in():
    graph = nx.Graph([(0, 1, {"weight": 5}), (1, 2)], edge_default={"weight": 2})
    assert WeightedGraph.from_networkx(graph).degrees.tolist() == [5, 7, 2]
    assert graph.edges[1, 2] == {}


@pytest.mark.parametrize(
    "graph",
    [
        nx.Graph([(0, 1, {"score": 5}), (1, 2, {"score": 2, "source": "text"})]),
        nx.Graph([(0, 1, {"score": "5"}), (1, 2, {"score": "2.0"})]),
        nx.Graph([(0, 1, {"score": np.float32(5)}), (1, 2)], edge_default={"score": 2}),
        nx.MultiGraph([(0, 1, {"score": 5}), (1, 2, {"score": 2})]),
    ],
)
def test_numbers_under_another_key_are_not_passed_over(graph):
    for use in (WeightedGraph.from_networkx, Diffusion().matrix, lambda g: cluster(g, 2)):
        with pytest.raises(HaltingError, match=r"weight='score'.*weight=None"):
            use(graph)
    assert WeightedGraph.from_networkx(graph, weight="score").degrees.tolist() == [5, 7, 2]
    assert WeightedGraph.from_networkx(graph, weight=None).degrees.tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    "data",
    [{"label": 3, "id": "7"}, {"kind": "binds", "known": True}, {"weight": 1, "year": 2003}],
)
def test_values_that_cannot_be_meant_as_weights_are_passed_over(data):
    assert WeightedGraph.from_networkx(nx.Graph([(0, 1, data)])).degrees.tolist() == [1, 1]


@pytest.mark.parametrize("names", [["d", "a", "c", "b"], [3, 0, 2, 1]])
def test_a_data_frame_names_the_vertices(names):
    graph = nx.path_graph(names)
    table = nx.to_pandas_adjacency(graph)
    # A CSV file gives the columns' names back as text.
    for frame in (table, table.rename(columns=str)):
        assert list(WeightedGraph(frame).vertices) == names
        assert rank(frame, names[:1], Diffusion(), permutations=0).top(1) == [names[1]]
        labels = classify(frame, {names[0]: "x", names[3]: "y"}, Diffusion()).labels
        assert labels == dict(zip(names, "xxyy", strict=True))
    assert WeightedGraph(table, "wxyz").vertices == tuple("wxyz")
    with pytest.raises(HaltingError, match="another order"):
        WeightedGraph(table, sorted(names))
    assert WeightedGraph(pd.DataFrame(np.eye(2)), [1, 0]).vertices == (1, 0)


def test_equal_points_are_neighbours():
    assert WeightedGraph.from_points([[0], [0], [5], [5]], neighbors=1).n_components == 2


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: WeightedGraph([[0, -1], [-1, 0]], "ab"), "'a' to 'b' has weight -1"),
        (lambda: WeightedGraph([[0, np.nan], [np.nan, 0]]), "must be finite"),
        (lambda: WeightedGraph.from_networkx(nx.DiGraph([(0, 1)])), "undirected"),
        (lambda: WeightedGraph.from_networkx(nx.Graph([(0, 1, {"weight": "x"})])), "not a number"),
        (lambda: WeightedGraph.from_networkx(nx.Graph()), "no vertices"),
        (lambda: WeightedGraph(np.ones((3, 2))), "from_points"),
        (lambda: WeightedGraph([(0, 1), (1, 2)]), "may be edges"),
        (lambda: WeightedGraph((3, 3)), "square"),
        (lambda: WeightedGraph(nx.to_pandas_adjacency(nx.path_graph(2))[[1, 0]]), "in order"),
        (lambda: WeightedGraph.from_networkx(nx.path_graph(2), weight="score"), "'score'"),
        (lambda: WeightedGraph("graph.edges"), "read_graph"),
        (lambda: WeightedGraph(np.ones((2, 2)), "aa"), "More than one vertex"),
        (lambda: WeightedGraph.from_points(np.eye(3), neighbors=3), "nearest neighbours"),
        (lambda: WeightedGraph([[0]]).laplacian("normalised"), "Did you mean 'normalized'"),
    ],
)
def test_bad_graphs_are_refused(build, message):
    with pytest.raises(HaltingError, match=message):
        build()
