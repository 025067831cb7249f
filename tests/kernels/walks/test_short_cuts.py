"""The routes that the plain product takes in place of multiplying with A×."""

import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, identity, kron
from scipy.sparse.linalg import eigsh, spsolve

from halting import GeometricRandomWalk, Graphs, KStepRandomWalk, resources
from halting.graphs.convert import as_graphs
from halting.kernels import geometric_values, max_product_eigenvalue, walk_counts


@pytest.mark.parametrize("make", [literal.random_graphs, literal.random_digraphs])
def test_features_and_products_give_the_same_bits(make):
    # A matrix of this many graphs comes from features, and chosen pairs never do.
    graphs = as_graphs(make(3, 800, "ab", "x", largest=22))
    pairs = np.random.default_rng(0).integers(len(graphs), size=(2000, 2))
    counts = walk_counts(graphs, pairs, 3)
    for weights in ([1], [0.5, 0.25], [0.25, 3, 0, 0.5]):
        matrix = KStepRandomWalk(weights=weights).fit_transform(graphs)
        assert_array_equal(matrix[*pairs.T], counts[:, : len(weights)] @ weights)
    kernel = GeometricRandomWalk(decay=1e-5)
    matrix = kernel.fit_transform(graphs)
    assert_array_equal(matrix[*pairs.T], geometric_values(graphs, pairs, [1e-5])[:, 0])
    assert_array_equal(kernel.transform(graphs[300:]), matrix[300:])


@pytest.mark.parametrize("share", [0.3, 0.99])
def test_products_that_are_written_out(share):
    """The two large graphs have so many edge labels that their products are mostly isolated."""
    rng, graphs, labels = np.random.default_rng(0), [], []
    for size in (330, 12, 350):
        graphs.append(graph := nx.gnm_random_graph(size, size, seed=size))
        nx.set_edge_attributes(graph, {e: 2.0 ** rng.integers(150) for e in graph.edges}, "label")
        labels.append(nx.to_scipy_sparse_array(graph, weight="label", dtype=float))
    # Two labels are equal where their quotient is 1.
    inverses = [csr_array((1 / one.data, one.indices, one.indptr), one.shape) for one in labels]
    products = [[1.0 * (kron(g, inverse, "csr") == 1) for inverse in inverses] for g in labels]
    largest = max(eigsh(products[i][i], 1, which="LA")[0][0] for i in range(3))
    assert max_product_eigenvalue(graphs) == pytest.approx(largest, rel=1e-11)

    def geometric(product):
        size = product.shape[0]
        return spsolve((identity(size) - share / largest * product).tocsc(), np.ones(size)).sum()

    matrix = np.array([[geometric(product) for product in row] for row in products])
    kernel = GeometricRandomWalk(decay=share / largest)
    assert_allclose(kernel.fit_transform(graphs), matrix, rtol=1e-10)
    assert_allclose(kernel.transform(graphs[:2]), matrix[:2], rtol=1e-10)


def test_stars_with_an_edge_label_for_each_leaf_need_little_memory(monkeypatch):
    leaves, decay = 10_000, 1e-4
    edges = [(0, leaf) for leaf in range(1, leaves + 1)]
    star = Graphs.from_edges([leaves + 1], edges, edge_labels=range(leaves))
    monkeypatch.setattr(resources, "available_memory", lambda: 5e7)
    # Besides isolated vertices, the product has a star that joins the two centres to each pair of
    # equal leaves, and an edge from each (centre, leaf) to its (leaf, centre).
    joined = (leaves + 1 + 2 * decay * leaves) / (1 - decay**2 * leaves) - (leaves + 1)
    matched = 2 * leaves * decay / (1 - decay)
    value = GeometricRandomWalk(n_jobs=1, tolerance=1e-14).fit_transform(star)[0, 0]
    assert value - (leaves + 1) ** 2 == pytest.approx(joined + matched, rel=1e-6)
