from itertools import product

import networkx as nx
import numpy as np
import pytest
from laplacian_graphs import assert_close, literal_laplacian, scattered, weighted
from scipy import linalg, sparse
from scipy.sparse.csgraph import dijkstra

from halting.laplacian import WeightedGraph
from halting.laplacian.chebyshev import EVERY, Recurrence, coefficients


@pytest.mark.parametrize(
    ("function", "degree"),
    [
        (lambda x: np.cos(np.pi * x / 4), 8),
        (lambda x: np.exp(-5 * x), 15),
        (lambda x: 1 / (1 + 5 * x), 30),
        (lambda x: 1 / (1 + 100 * x), 130),
    ],
)
def test_the_chebyshev_degree_is_the_least_that_meets_the_tolerance(function, degree):
    series, x = coefficients(function, 2.0, 1e-8), np.linspace(0, 2, 5001)
    error, one_term_fewer = (
        np.abs(np.polynomial.chebyshev.chebval(x - 1, terms) - function(x)).max()
        for terms in (series, series[:-1])
    )
    assert error <= 1e-8 < one_term_fewer
    assert len(series) - 1 == degree


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-13), (np.float32, 1e-5)])
@pytest.mark.parametrize("width", [1, 8, 17, 40])
def test_the_recurrence_is_the_literal_series_on_any_block(dtype, error, width):
    rng, laplacian = np.random.default_rng(width), literal_laplacian(scattered(), "normalized")
    sources, rows = rng.permutation(25)[:9], rng.integers(25, size=7)
    series, block = [rng.normal(size=terms) for terms in (1, 9, 2)], rng.normal(size=(9, width))
    values, vectors = linalg.eigh(laplacian)
    serial, threaded = (
        Recurrence(sparse.csr_array(laplacian), 2, dtype, jobs).apply(series, block, sources, rows)
        for jobs in (1, 3)
    )
    assert np.array_equal(serial, threaded)
    for terms, found in zip(series, serial, strict=True):
        matrix = vectors * np.polynomial.chebyshev.chebval(values - 1, terms) @ vectors.T
        assert_close(found, matrix[np.ix_(rows, sources)] @ block, error)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_product_does_not_depend_on_the_columns_beside_it(dtype):
    laplacian = nx.normalized_laplacian_matrix(weighted())
    block = np.random.default_rng(0).normal(size=(laplacian.shape[0], 17))
    recurrence, square = Recurrence(laplacian, 2, dtype), [np.array([1.5, 2, 0.5])]
    [whole] = recurrence.apply(square, block)
    assert_close(whole, laplacian @ (laplacian @ block), 1e-5)
    for count in range(1, 17):
        assert np.array_equal(recurrence.apply(square, block[:, :count])[0], whole[:, :count])


@pytest.mark.parametrize("degree", [0, 1, 2, 5, 12])
def test_skipping_far_vertices_changes_nothing(degree):
    graph = WeightedGraph.from_networkx(nx.disjoint_union(nx.grid_graph([3, 20]), weighted()))
    near, rng = np.array([0, 7, 31]), np.random.default_rng(0)
    steps = dijkstra(graph.weights, indices=near, unweighted=True, min_only=True)
    recurrence, series = Recurrence(graph.laplacian(), 2), [rng.normal(size=degree + 1), np.ones(1)]
    for sources, rows in product([near, near[1:], EVERY], repeat=2):
        block = rng.normal(size=(len(graph), 2))[sources]
        whole = recurrence.apply(series, block, sources, rows)
        assert np.array_equal(recurrence.apply(series, block, sources, rows, steps), whole)
