"""The plain product at its limits: tolerance, divergence, overflow, reproducibility."""

import math
import re

import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from fresh_process import run
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm
from scipy.sparse import csr_array

from halting import (
    ExponentialRandomWalk,
    GeometricRandomWalk,
    Graphs,
    HaltingError,
    Histogram,
    KStepRandomWalk,
)
from halting.graphs.convert import as_graphs
from halting.kernels import geometric_values, max_product_eigenvalue, walk_counts

# Labelled graphs take the general product; unlabelled ones take the short cut.
both_paths = pytest.mark.parametrize("labels", [("ab", "xy"), ("a", "x")], ids=["labels", "none"])


def all_pairs(graphs):
    return [(i, j) for i in range(len(graphs)) for j in range(len(graphs))]


def with_other_label(graphs):
    """Adding a vertex with another label sends unlabelled graphs down the general path."""
    other = nx.Graph()
    other.add_node(0, label="other")
    return [*graphs, other]


@both_paths
def test_walk_counts_are_exact(labels):
    graphs = literal.random_graphs(0, 6, *labels, largest=6)
    expected = [literal.walk_counts(graphs[i], graphs[j], 9) for i, j in all_pairs(graphs)]
    assert walk_counts(graphs, all_pairs(graphs), 9).tolist() == expected


def test_symmetric_and_long_graphs_whose_vertices_merge_or_never_settle():
    two_triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    graphs = [nx.cycle_graph(6), two_triangles, nx.cycle_graph(3), nx.star_graph(5)]
    graphs += [nx.balanced_tree(2, 3), nx.path_graph(70), nx.path_graph(71), nx.petersen_graph()]
    powers = [
        [np.linalg.matrix_power(nx.to_numpy_array(g), k).sum() for g in graphs] for k in range(9)
    ]
    expected = sum(np.outer(own, own) for own in powers)
    kernel = KStepRandomWalk(steps=8)
    assert_array_equal(kernel.fit_transform(graphs), expected)
    assert_array_equal(kernel.fit_transform(with_other_label(graphs))[:-1, :-1], expected)


@both_paths
@pytest.mark.parametrize("seed", range(3))
def test_largest_eigenvalue(labels, seed):
    graphs = literal.random_graphs(seed, 6, *labels)
    exact = literal.gram(literal.eigenvalue, graphs)
    assert max_product_eigenvalue(graphs) == pytest.approx(exact.max(), rel=1e-11)
    own = [max_product_eigenvalue([graph]) for graph in graphs]
    assert_allclose(own, exact.diagonal(), rtol=1e-11, atol=1e-14)


@both_paths
@pytest.mark.parametrize("gap", [0.5, 0.21, 0.19, 1e-2, 1e-5, 1e-8])
def test_geometric_up_to_the_limit(labels, gap):
    graphs = literal.random_graphs(3, 6, *labels)
    decay = (1 - gap) / max(literal.eigenvalue(g, g) for g in graphs)
    expected = literal.gram(literal.geometric, graphs, decay=decay)
    kernel, rtol = GeometricRandomWalk(decay=decay), 1e-10 + 1e-14 / gap
    assert_allclose(kernel.fit_transform(graphs), expected, rtol=rtol)
    assert_allclose(kernel.transform(graphs[2:]), expected[2:], rtol=rtol)
    chosen = geometric_values(graphs, all_pairs(graphs), [decay, decay / 2])
    assert_allclose(chosen[:, 0], expected.ravel(), rtol=rtol)


@both_paths
@pytest.mark.parametrize("tolerance", [1e-2, 1e-6, 1e-14])
def test_the_tolerance_bounds_the_error(labels, tolerance):
    graphs = literal.random_graphs(4, 5, *labels, largest=6)
    limit = 1 / max_product_eigenvalue(graphs)
    for kernel, definition, params in [
        (GeometricRandomWalk, literal.geometric, {"decay": 0.7 * limit}),
        (GeometricRandomWalk, literal.geometric, {"decay": 0.95 * limit}),
        (ExponentialRandomWalk, literal.exponential, {"beta": 9 * limit}),
    ]:
        matrix = kernel(tolerance=tolerance, **params).fit_transform(graphs)
        assert_allclose(matrix, literal.gram(definition, graphs, **params), rtol=tolerance + 1e-13)


@pytest.mark.parametrize("labels", [("ab", "xy"), ("aaab", "x"), ("a", "x")], ids="/".join)
def test_the_extrapolated_tail_keeps_the_tolerance(labels):
    graphs = literal.random_graphs(8, 6, *labels, largest=15)
    spectra = [np.linalg.eigh(literal.product_adjacency(g, h)) for g in graphs for h in graphs]
    limit, graphs = 1 / max_product_eigenvalue(graphs), as_graphs(graphs)
    for decay in limit * np.array([0.02, 0.3, 0.6, 0.75, 0.79]):
        exact = [
            vectors.sum(axis=0) ** 2 @ (1 / (1 - decay * values)) for values, vectors in spectra
        ]
        for tolerance in (1e-2, 1e-5, 1e-8, 1e-11, 1e-14):
            matrix = GeometricRandomWalk(decay=decay, tolerance=tolerance).fit_transform(graphs)
            assert_allclose(matrix.ravel(), exact, rtol=tolerance + 3e-14)


def own_labels(graph):
    """Give each arc a label that says whether it leads up or down, which keeps A× symmetric."""
    graph = graph.to_directed()
    nx.set_edge_attributes(graph, {(u, v): np.sign(u - v) for u, v in graph.edges}, "label")
    return graph


def acyclic(graph):
    return nx.subgraph_view(graph, filter_edge=lambda u, v: u < v).copy()


@pytest.mark.parametrize("labels", [("a", "x"), ("aab", "x"), ("ab", "uvwxyz")], ids="/".join)
@pytest.mark.parametrize("change", [nx.DiGraph, own_labels, acyclic])
def test_directed_graphs(labels, change):
    graphs = [change(graph) for graph in literal.random_digraphs(2, 9, *labels)]
    products = [literal.product_adjacency(g, h) for g in graphs for h in graphs]
    limit = 1 / max(1, *(abs(np.linalg.eigvals(matrix)).max(initial=0) for matrix in products))
    for share, tolerance in [(0.3, 1e-10), (0.7, 1e-3), (0.99, 1e-10)]:
        kernel = GeometricRandomWalk(decay=share * limit, tolerance=tolerance)
        expected = literal.gram(literal.geometric, graphs, decay=kernel.decay)
        assert_allclose(kernel.fit_transform(graphs), expected, rtol=tolerance + 1e-13)
    expected = [expm(2 * limit * matrix).sum() for matrix in products]
    matrix = ExponentialRandomWalk(beta=2 * limit).fit_transform(graphs)
    assert_allclose(matrix.ravel(), expected, rtol=1e-10)
    expected = literal.gram(literal.k_step, graphs, weights=[1] * 6)
    assert_array_equal(KStepRandomWalk(steps=5).fit_transform(graphs), expected)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("n_labels", "n_edge_labels"), [(2, 1), (2, 6), (30, 1)])
def test_large_graphs_among_small_ones(n_labels, n_edge_labels, directed):
    rng, sizes = np.random.default_rng(0), [420, 30, 1, 45, 130, 17, 60]
    labels = [rng.integers(n_labels, size=n) for n in sizes]
    arcs = [
        rng.integers(1, n_edge_labels + 1, (n, n)) * (rng.random((n, n)) < 3 / n) for n in sizes
    ]
    arcs = arcs if directed else [np.maximum(one, one.T) for one in arcs]
    graphs = [
        nx.from_numpy_array(one, create_using=nx.DiGraph if directed else None, edge_attr="label")
        for one in arcs
    ]
    for graph, own in zip(graphs, labels, strict=True):
        nx.set_node_attributes(graph, dict(enumerate(own)), "label")
    kinds = [[csr_array(one == k + 1) for k in range(n_edge_labels)] for one in arcs]
    expected = np.zeros((len(sizes), len(sizes)))
    for i, j in all_pairs(graphs):
        x = matched = 1.0 * (labels[i][:, None] == labels[j])
        for _ in range(8):
            expected[i, j] += x.sum()
            x = matched * sum(a @ x @ b.T for a, b in zip(kinds[i], kinds[j], strict=True))
    assert_array_equal(KStepRandomWalk(steps=7).fit_transform(graphs), expected)


@pytest.mark.parametrize("graph", [nx.cycle_graph(5), nx.complete_graph(4), nx.path_graph(2)])
def test_max_on_a_regular_graph_is_refused_with_a_lambda_that_works(graph):
    with pytest.raises(HaltingError, match=r"diverges.*regular") as error:
        GeometricRandomWalk().fit([graph])
    usable = float(re.findall(r"\d+\.\d+", str(error.value))[-1])
    degree = graph.degree[0] ** 2
    assert usable == pytest.approx(1 / degree, rel=1e-5)
    value = GeometricRandomWalk(decay=usable).fit_transform([graph])[0, 0]
    assert value == pytest.approx(len(graph) ** 2 / (1 - usable * degree), rel=1e-8)


@both_paths
def test_a_divergent_lambda_is_refused(labels):
    graphs = literal.random_graphs(5, 6, *labels)
    decay = 1.000001 / max(literal.eigenvalue(g, g) for g in graphs)
    with pytest.raises(HaltingError, match="diverges"):
        GeometricRandomWalk(decay=decay).fit_transform(graphs)
    with pytest.raises(HaltingError, match="diverges"):
        geometric_values(graphs, [(0, 1)], [decay])
    assert np.isfinite(Histogram(decay=decay).fit_transform(graphs)).all()


def test_new_graphs_that_diverge_are_named_and_the_fit_survives():
    kernel = GeometricRandomWalk()
    matrix = kernel.fit_transform([nx.path_graph(4)])
    with pytest.raises(HaltingError, match=r"new graphs 1, 3 .*0.25.*0.111111"):
        kernel.transform([nx.path_graph(9), nx.cycle_graph(4), nx.Graph(), nx.complete_graph(4)])
    assert kernel.decay_ == 0.25
    assert_array_equal(kernel.transform([nx.path_graph(4)]), matrix)


def test_max_is_one_over_the_largest_product_degree():
    graphs = literal.random_graphs(6)
    degrees = (literal.product_adjacency(g, h).sum(axis=1) for g in graphs for h in graphs)
    assert Histogram().fit(graphs).decay_ == 1 / max(d.max(initial=0) for d in degrees)
    assert GeometricRandomWalk().fit([nx.empty_graph(2)]).decay_ == 1


@pytest.mark.parametrize("pad", [list, with_other_label])
def test_sums_that_fit_survive_counts_that_do_not(pad):
    sizes = np.array([11, 2, 5])
    graphs = pad([nx.complete_graph(n) for n in sizes])
    counts, degrees = np.outer(sizes, sizes), np.outer(sizes - 1, sizes - 1)
    matrix = ExponentialRandomWalk(beta=7).fit_transform(graphs)[:3, :3]
    assert_allclose(matrix, counts * np.exp(7 * degrees), rtol=1e-10)
    matrix = KStepRandomWalk(weights=[0] * 201 + [1e-200]).fit_transform(graphs)[:3, :3]
    assert_allclose(matrix, counts * np.exp(201 * np.log(degrees) - 200 * math.log(10)), rtol=1e-11)
    normalised = ExponentialRandomWalk(beta=7, normalize=True).fit_transform(graphs)
    assert_array_equal(normalised.diagonal(), 1)


@pytest.mark.parametrize("pad", [list, with_other_label])
@pytest.mark.parametrize(
    "kernel",
    [
        KStepRandomWalk(steps=154),
        ExponentialRandomWalk(beta=7.1),
        ExponentialRandomWalk(beta=1e300),
        Histogram(decay=1e308),
    ],
    ids=str,
)
def test_overflow_is_refused(kernel, pad):
    with pytest.raises(HaltingError, match="overflow"):
        kernel.fit_transform(pad([nx.empty_graph(2), nx.complete_graph(11)]))


def test_new_graphs_that_overflow_are_named():
    kernel = KStepRandomWalk(steps=200).fit([nx.path_graph(3)])
    with pytest.raises(HaltingError, match=r"overflow.*new graph 1 "):
        kernel.transform([nx.path_graph(2), nx.complete_graph(11)])


@both_paths
def test_bits_depend_on_neither_threads_nor_company(labels):
    # Enough graphs for several batches, and for several chunks of work.
    graphs = as_graphs(literal.random_graphs(7, 600, *labels, largest=14))
    limit = 1 / max_product_eigenvalue(graphs)
    decays = [share * limit for share in (1e-4, 0.6, 0.99)]
    kernels = [GeometricRandomWalk(decay=decay) for decay in decays]
    kernels += [KStepRandomWalk(steps=29), ExponentialRandomWalk(beta=1)]
    matrices = np.array([kernel.set_params(n_jobs=1).fit_transform(graphs) for kernel in kernels])
    for kernel, matrix in zip(kernels, matrices, strict=True):
        assert_array_equal(kernel.set_params(n_jobs=3).fit_transform(graphs), matrix)
    pairs = np.random.default_rng(0).integers(len(graphs), size=(2000, 2))
    together = geometric_values(graphs, pairs, decays)
    assert_array_equal(together[:, 1:2], geometric_values(graphs, pairs, decays[1:2]))
    assert_allclose(together.T, matrices[:3, *pairs.T], rtol=1e-13)
    block = kernels[1].fit(graphs[:580]).transform(graphs[580:])
    assert_allclose(block, matrices[1, 580:, :580], rtol=1e-13)


def test_the_portable_build_gives_the_same_values():
    jobs = [
        (kernel, graphs)
        for make in (literal.random_graphs, literal.random_digraphs)
        for graphs in (
            make(0, 9, *labels, 20) for labels in [("a", "x"), ("ab", "x"), ("ab", "uvwxyz")]
        )
        for kernel in (
            KStepRandomWalk(steps=6),
            GeometricRandomWalk(),
            GeometricRandomWalk(decay=0.9 / max_product_eigenvalue(graphs)),
            ExponentialRandomWalk(),
        )
    ]
    code = "result = [kernel.fit_transform(graphs) for kernel, graphs in given]"
    for (kernel, graphs), portable in zip(jobs, run(code, jobs, HALTING_PORTABLE="1"), strict=True):
        assert_allclose(kernel.fit_transform(graphs), portable, 1e-10)


def test_ctrl_c_stops_a_pair_that_would_take_many_minutes():
    size = 3000
    labels = np.random.default_rng(0).random(size) < 0.001
    path = Graphs.from_edges([size], [(v, v + 1) for v in range(size - 1)], labels.tolist())
    code = """
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
result = 0
for kernel in given[0]:
    threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    try:
        kernel.fit_transform(given[1])
    except KeyboardInterrupt:
        result += 1
"""
    kernels = [GeometricRandomWalk(), KStepRandomWalk(steps=400)]
    assert run(code, (kernels, path)) == len(kernels)


@pytest.mark.parametrize("pairs", [[(0, 2)], [(-1, 0)], [0, 1], [(0.5, 1)]])
def test_bad_pairs(pairs):
    with pytest.raises(HaltingError, match="from 0 to 1"):
        walk_counts([nx.path_graph(2)] * 2, pairs, 2)


def test_no_pairs():
    assert walk_counts([nx.path_graph(2)], [], 2).shape == (0, 3)


def test_a_walk_that_outlasts_countless_others_is_counted_or_refused():
    def value(layers):
        steps = [(4 * k + a, 4 * k + 4 + b) for k, a, b in np.ndindex(layers - 1, 4, 4)]
        graph = nx.DiGraph([*steps, ("loop", "loop")])
        return KStepRandomWalk(weights=[0] * layers + [1]).fit_transform([graph]).item()

    assert value(200) == 1
    with pytest.raises(HaltingError, match="overflow"):
        value(340)
