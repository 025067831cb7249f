"""Explicit features of walks, and the routes that the core takes in place of its product."""

from collections import Counter

import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from halting import GeometricRandomWalk, Graphs, HaltingError, KStepRandomWalk, resources
from halting.graphs.convert import as_graphs
from halting.kernels import dots, max_product_eigenvalue, sequences, threads
from halting.kernels.core import counted, explicit, packing
from halting.kernels.core.passes import Walks
from halting.kernels.core.series import Series


def spelled(graph, steps):
    """Count the walks by (first vertex, name of their label sequence), by listing every one."""
    walks, counts = [((v,), (literal.label(graph, v),)) for v in graph], Counter()
    for length in range(steps + 1):
        counts.update((walk[0], repr(word if length else word[0])) for walk, word in walks)
        walks = [
            ((*walk, u), (*word, data.get("label"), literal.label(graph, u)))
            for walk, word in walks
            for u, data in graph[walk[-1]].items()
        ]
    return counts


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("directed", [False, True])
def test_features_count_the_walks_that_their_names_spell(seed, directed):
    graphs = literal.random_graphs(seed, largest=6)
    if directed:
        graphs = [graph.to_directed() for graph in graphs]
        for graph in graphs:
            graph.remove_edges_from(list(graph.edges)[::3])
    kernel = KStepRandomWalk(steps=3).fit(graphs)
    names = kernel.feature_names()
    for graph, row in zip(graphs, kernel.features().toarray(), strict=True):
        expected = Counter(name for _, name in spelled(graph, 3).elements())
        assert dict(zip(names[row > 0], row[row > 0], strict=True)) == expected


@pytest.mark.parametrize("options", [{"backtracking": False}, {"vertex_mismatch": 0.5}])
def test_other_walks_have_no_features(options):
    kernel = KStepRandomWalk(**options)
    assert not kernel.has_features
    with pytest.raises(HaltingError, match="no explicit features"):
        kernel._count(as_graphs(literal.random_graphs(0)))


def test_counts_by_first_vertex():
    graph = max(literal.random_graphs(0, largest=6), key=nx.number_of_edges)
    counts = sequences.sequence_counts(as_graphs([graph]), [1, 1, 1], by_vertex=True)
    names, found = counts.names(), counts.matrix.todok()
    assert {(v, names[column]): n for (v, column), n in found.items()} == spelled(graph, 2)


@pytest.mark.parametrize("normalize", [False, True])
def test_weighted_features_give_the_kernel_on_unseen_labels(normalize):
    kernel = KStepRandomWalk(weights=[0.5, 0, 3, 0], normalize=normalize)
    kernel.fit(literal.random_graphs(0))
    new = literal.random_graphs(1, 5, "abz", "xw")
    assert_allclose((kernel.features(new) @ kernel.features().T).toarray(), kernel.transform(new))
    assert {name.count(",") for name in kernel.feature_names()} == {0, 4}


def test_too_many_features_are_refused_from_a_sample(monkeypatch):
    graphs = as_graphs(literal.random_graphs(0, 1, "abcdef", largest=30) * 320)
    kernel, sizes, extend = (
        KStepRandomWalk(steps=30).fit(graphs),
        [],
        sequences.LabelSequences.extend,
    )
    monkeypatch.setattr(resources, "available_memory", lambda: 1e8)
    monkeypatch.setattr(
        sequences.LabelSequences,
        "extend",
        lambda self: sizes.append(len(self.graphs)) or extend(self),
    )
    with pytest.raises(HaltingError, match=r"walks of up to 30 steps needs .* fewer steps"):
        kernel.features()
    assert set(sizes) == {10}


@pytest.fixture
def route(monkeypatch):
    """Sets the time that features may take, and notes whether each job was done from them."""
    factors, taken = counted.factors, []

    def allow(time_limit):
        def limited(graphs, job, length, _):
            found = factors(graphs, job, length, time_limit)
            taken.append(found is not None)
            return found

        monkeypatch.setattr(counted, "factors", limited)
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
def test_features_and_products_give_the_same_bits(series, route, monkeypatch):
    monkeypatch.setattr(threads, "_SMALLEST_CHUNK", 1e4)
    monkeypatch.setattr(packing, "_BATCH_WIDTH", 20)
    walks, results = Walks(as_graphs(literal.random_graphs(3, 60)), 2), []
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


@pytest.mark.parametrize("scale", [1, 3**19])
def test_dot_products_of_common_rare_and_rounded_counts(scale):
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 9, (600, 40)) * (rng.random((600, 40)) < np.geomspace(0.005, 1, 40))
    matrix = csr_array(counts * float(scale))
    products = dots.dot_products(matrix, matrix, 2)
    assert_allclose(products, counts @ counts.T * float(scale**2), rtol=1e-14 * (scale > 1))
    assert_array_equal(products, products.T)


@pytest.mark.parametrize("share", [0.3, 0.99])
def test_products_that_are_written_out(share, monkeypatch):
    graphs = literal.random_graphs(1, 9, "ab", "uvwxyz")
    expected = literal.gram(literal.eigenvalue, graphs).max()
    monkeypatch.setattr(explicit, "suits", lambda vertices, _: np.arange(len(vertices)) % 3 > 0)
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
