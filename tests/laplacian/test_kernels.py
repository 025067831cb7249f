import networkx as nx
import numpy as np
import pytest
from laplacian_graphs import (
    EVERY_KERNEL,
    ON_ANY_GRAPH,
    L,
    assert_close,
    literal_kernel,
    literal_laplacian,
    scattered,
    weighted,
)
from scipy import linalg, sparse
from sklearn.semi_supervised import LabelSpreading

from halting import HaltingError
from halting.laplacian import (
    Diffusion,
    FromRegularizer,
    Google,
    InverseCosine,
    Pseudoinverse,
    PStep,
    Regularized,
)


@pytest.mark.parametrize(
    ("graph", "kernel"),
    [(weighted(), k) for k in EVERY_KERNEL]
    + [(graph, k) for graph in (scattered(), nx.empty_graph(3)) for k in ON_ANY_GRAPH],
    ids=str,
)
def test_both_paths_match_the_definition(graph, kernel):
    expected, matrix = literal_kernel(graph, kernel), kernel.matrix(graph)
    assert_close(matrix, expected)
    assert np.array_equal(matrix, matrix.T)
    assert linalg.eigvalsh(matrix)[0] >= -1e-12 * matrix.max()
    for tolerance in (1e-3, 1e-8, 1e-11):
        error = kernel.operator(graph, tolerance=tolerance) @ np.eye(len(graph)) - expected
        assert linalg.norm(error, axis=0).max() <= tolerance * linalg.norm(expected, 2)


@pytest.mark.parametrize("kernel", EVERY_KERNEL, ids=repr)
def test_kernels_commute_with_renumbering(kernel):
    weights = nx.to_numpy_array(weighted())
    order = np.ix_(*[np.random.default_rng(0).permutation(len(weights))] * 2)
    assert_close(kernel.matrix(weights[order]), kernel.matrix(weights)[order])


@pytest.mark.parametrize("kind", ["normalized", "combinatorial"])
@pytest.mark.parametrize(
    ("r", "penalty"),
    [
        (lambda x: 1 + 3 * x, lambda m: np.eye(len(m)) + 3 * m),
        (lambda x: np.exp(x / 2), lambda m: linalg.expm(m / 2)),
        (lambda x: x, lambda m: m),
        (lambda x: x**2, lambda m: m @ m),
    ],
)
def test_a_kernel_is_its_regularisers_pseudoinverse(kind, r, penalty):
    graph = scattered()
    m = penalty(literal_laplacian(graph, kind))
    k = FromRegularizer(r, laplacian=kind).matrix(graph)
    assert_close(k, linalg.pinv(m, rtol=1e-10), 1e-9)
    assert_close(k @ m @ k, k, 1e-9)
    alpha = np.random.default_rng(0).normal(size=len(graph))
    assert (k @ alpha) @ m @ (k @ alpha) == pytest.approx(alpha @ k @ alpha)


def test_roots_and_poles_of_a_regulariser_inside_the_spectrum():
    cycle = nx.cycle_graph(12)  # N has the eigenvalues 1 and 2
    shifted = literal_laplacian(cycle, "normalized") - np.eye(12)
    root = FromRegularizer(lambda x: (x - 1) ** 2).matrix(cycle)
    assert_close(root, linalg.pinv(shifted @ shifted, rtol=1e-10))
    assert_close(FromRegularizer(lambda x: (2 - x) ** -3).matrix(cycle), PStep(3).matrix(cycle))


def test_google_is_the_pseudoinverse_plus_a_constant():
    expected = Pseudoinverse(**L).matrix(weighted()) / 3 + 1 / 20**2
    assert_close(Google(3).matrix(weighted()), expected)


def test_the_pseudoinverse_discards_components():
    graph = scattered()
    indicator = np.isin(graph, list(nx.node_connected_component(graph, 0)))
    assert np.abs(Pseudoinverse(**L).matrix(graph) @ indicator).max() < 1e-12


def test_personalised_pagerank():
    graph, alpha = weighted(), 0.85
    root = np.sqrt(nx.to_numpy_array(graph).sum(axis=1))
    ours = root * Regularized(alpha / (1 - alpha)).matrix(graph)[:, 3] / root[3]
    ranks = nx.pagerank(graph, alpha, {3: 1}, tol=1e-14, max_iter=1000)
    assert_close(ours / ours.sum(), list(ranks.values()))


def test_label_spreading():
    weights, alpha = nx.to_numpy_array(weighted()), 0.8
    labels = np.r_[0, 1, 2, 0, np.full(16, -1)]
    oracle = LabelSpreading(lambda *_: weights.copy(), alpha=alpha, max_iter=1000, tol=1e-14)
    scores = Regularized(alpha / (1 - alpha)).matrix(weights) @ (labels[:, None] == range(3))
    expected = oracle.fit(np.eye(20), labels).label_distributions_
    assert_close(scores / scores.sum(axis=1, keepdims=True), expected)


def test_pygsp_divides_sigma_by_the_largest_eigenvalue():
    pygsp = pytest.importorskip("pygsp")
    graph = pygsp.graphs.Graph(nx.to_numpy_array(weighted()), lap_type="normalized")
    graph.compute_fourier_basis()
    heat = pygsp.filters.Heat(graph, scale=5).filter(np.eye(20), method="exact")
    assert_close(Diffusion(5 / graph.lmax).matrix(weighted()), heat)


def test_the_plain_series_diverges_where_the_operator_holds():
    laplacian = literal_laplacian(weighted(), "normalized")
    plain = sum(np.linalg.matrix_power(-5 * laplacian, k) for k in range(28))
    assert np.abs(plain).max() > 1e20
    product = Regularized(5).operator(weighted()) @ (np.eye(20) + 5 * laplacian)
    assert_close(product, np.eye(20), 1e-7)


@pytest.mark.parametrize("kernel", [Diffusion(1e4, **L), Regularized(300, **L)], ids=repr)
def test_steep_kernels_on_a_hub(kernel):
    graph = nx.star_graph(60)
    assert_close(kernel.operator(graph) @ np.eye(61), kernel.matrix(graph), 61 * 1e-8)


def test_the_operator_takes_any_vector():
    kernel, x = FromRegularizer(lambda x: 1 + x**2), np.arange(20)
    operator, matrix = kernel.operator(weighted()), kernel.matrix(weighted())
    for vector in (x, x[:, None], x + 1j * x[::-1], np.asfortranarray(np.c_[x, x**2])):
        assert_close(operator.T @ vector, matrix @ vector, 1e-7)
    assert not (Pseudoinverse().operator(weighted()) @ np.zeros(20)).any()


def test_a_graph_too_large_for_a_matrix():
    size = 300_000
    ring = sparse.diags_array([1.0] * 4, offsets=[1, -1, size - 1, 1 - size], shape=(size, size))
    with pytest.raises(HaltingError, match=r"300,000 vertices needs .* GB"):
        Diffusion(5).matrix(ring)
    x = np.random.default_rng(0).normal(size=size)
    gains = np.exp(-5 * (1 - np.cos(2 * np.pi * np.arange(size) / size)))
    error = Diffusion(5).operator(ring) @ x - np.fft.ifft(gains * np.fft.fft(x))
    assert linalg.norm(error) <= 1e-8 * linalg.norm(x)


def test_p_step_accepts_a_equal_to_the_largest_eigenvalue():
    kernel, graph = PStep(3, 6, **L), nx.complete_graph(6)
    assert_close(kernel.matrix(graph), literal_kernel(graph, kernel))
    assert_close(kernel.operator(graph) @ np.eye(6), literal_kernel(graph, kernel))


FAINT_BRIDGE = [[0, 1, 0, 0], [1, 0, 1e-18, 0], [0, 1e-18, 0, 1], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Diffusion(-1), "positive semidefinite"),
        (lambda: Google(0), "positive number"),
        (lambda: Regularized(np.nan), "positive number"),
        (lambda: PStep(3, 1.5), "not positive semidefinite"),
        (lambda: PStep(2.5), "whole number"),
        (lambda: PStep(2000), "floating point"),
        (lambda: PStep(3, 5, **L).matrix(nx.complete_graph(6)), "eigenvalues up to 6,"),
        (lambda: PStep(3, 5, **L).operator(nx.complete_graph(6)), "eigenvalues up to 6,"),
        (lambda: InverseCosine(**L), "not positive semidefinite"),
        (lambda: Google(laplacian="normalized"), "not a function of N"),
        (lambda: Google().matrix(scattered()), "5 components"),
        (lambda: Google().operator(scattered()), "singular"),
        (lambda: Pseudoinverse().matrix(FAINT_BRIDGE), "numerically singular"),
        (lambda: Pseudoinverse().operator(FAINT_BRIDGE) @ np.arange(4), "did not reach"),
        (lambda: FromRegularizer(lambda x: 1 - x).matrix(weighted()), "not positive semi"),
        (lambda: FromRegularizer(lambda x: 1 - x).operator(weighted()), "not positive semi"),
        (lambda: FromRegularizer(lambda x: x).operator(weighted()), r"r\(0\) is 0"),
        (lambda: FromRegularizer(lambda x: 1 + (x > 1)).operator(weighted()), "not continuous"),
        (lambda: FromRegularizer(lambda x: max(x, 1)).matrix(weighted()), "map an array"),
        (lambda: Diffusion(5).operator(weighted(), tolerance=1e-17), "Rounding limits"),
        (lambda: Diffusion(1e300).operator(weighted()), "too steep"),
        (lambda: Diffusion(5).operator(weighted(), tolerance=0), "between 0 and 1"),
        (lambda: Pseudoinverse().operator(weighted(), tolerance=1e-18) @ np.arange(20), "reach"),
        (lambda: Diffusion().operator(weighted()) @ np.full(20, np.nan), "NaN"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(HaltingError, match=message):
        attempt()
