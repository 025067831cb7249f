"""The routes that the plain product takes in place of multiplying with A×."""

import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from halting import GeometricRandomWalk, Graphs, KStepRandomWalk, resources
from halting.graphs.convert import as_graphs
from halting.kernels import max_product_eigenvalue, sequences
from halting.kernels.walks import short_cuts
from halting.kernels.walks.plain import PlainWalks
from halting.kernels.walks.series import Series


@pytest.fixture
def route(monkeypatch):
    """Sets the time that features may take, and notes whether each job was done from them."""
    factors, taken = short_cuts.feature_products, []

    def allow(time_limit):
        def limited(graphs, job, length, _):
            found = factors(graphs, job, length, time_limit)
            taken.append(found is not None)
            return found

        monkeypatch.setattr(short_cuts, "feature_products", limited)
        taken.clear()
        return taken

    return allow


@pytest.mark.parametrize(
    "series",
    [
        [Series(weights=(1.0,))],
        [Series(weights=(0.3, 0.7, 0.0, 0.11)), Series(weights=(0.1, 1 / 3))],
        [Series(rate=1e-5), Series(weights=(1.0,) * 6)],
        [Series(rate=1e-3), Series(rate=0.01, factorial=True), Series(rate=0.02, tolerance=0.01)],
    ],
)
def test_features_and_products_give_the_same_bits(series, route):
    # Enough graphs for several batches, and for several chunks of work.
    walks, results = PlainWalks(as_graphs(literal.random_graphs(3, 800)), 2), []
    for time_limit in (0, np.inf):
        taken = route(time_limit)
        results.append((walks.rows(series), walks.block(series[0], slice(40, None), slice(40))))
        assert taken == [time_limit > 0] * 2
    for products, features in zip(*results, strict=True):
        assert_array_equal(features, products)


def test_counts_that_are_not_exact_are_left_to_the_product(route):
    graphs = as_graphs([nx.complete_graph(40), *literal.random_graphs(0, 2, largest=3)])
    taken = route(np.inf)
    for steps in (4, 5):  # W_4 = 40²·39⁸ is just below 2⁵³, and W_5 is above it.
        KStepRandomWalk(steps=steps).fit_transform(graphs)
    assert taken == [True, False]


def test_the_cheaper_route_is_chosen(monkeypatch):
    rng, lengths, extend = np.random.default_rng(0), [], sequences.LabelSequences.extend
    edges = [
        (20 * g + u, 20 * g + v) for g in range(400) for u, v in rng.integers(20, size=(60, 2))
    ]
    graphs = Graphs.from_edges([20] * 400, edges, rng.integers(3, size=8000))
    monkeypatch.setattr(
        sequences.LabelSequences, "extend", lambda self: lengths.append(self.length) or extend(self)
    )
    KStepRandomWalk(steps=2).fit_transform(graphs)
    assert lengths == [0, 1]
    lengths.clear()
    KStepRandomWalk(steps=12).fit_transform(graphs[:200])
    assert len(lengths) <= 2


@pytest.mark.parametrize("share", [0.3, 0.99])
def test_products_that_are_written_out(share, monkeypatch):
    graphs = literal.random_graphs(1, 9, "ab", "uvwxyz")
    expected = literal.gram(literal.eigenvalue, graphs).max()
    monkeypatch.setattr(
        short_cuts, "mostly_isolated", lambda vertices, _: np.arange(len(vertices)) % 3 > 0
    )
    assert max_product_eigenvalue(graphs) == pytest.approx(expected, rel=1e-11)
    kernel = GeometricRandomWalk(decay=share / expected)
    matrix = literal.gram(literal.geometric, graphs, decay=kernel.decay)
    assert_allclose(kernel.fit_transform(graphs), matrix, rtol=2e-10)
    assert_allclose(kernel.transform(graphs[:4]), matrix[:4], rtol=2e-10)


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
