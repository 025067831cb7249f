"""Every kernel against its literal definition, and the properties that all of them share."""

from functools import partial

import literal_kernels as literal
import literal_walks
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import halting
from halting.kernels.catalog import KERNELS


def on_product(name, **params):
    """A definition from `literal_walks`, which needs numbered vertices that all have labels."""

    def definition(g, h):
        g, h = (graph.to_networkx() for graph in halting.as_graphs([g, h]))
        return getattr(literal_walks.Product([], standardize=False), name)(g, h, **params)

    return definition


CASES = [
    (halting.VertexHistogram(), partial(literal.linear, count=literal.vertices)),
    (halting.EdgeHistogram(), partial(literal.linear, count=literal.edges)),
    (halting.VertexEdgeHistogram(), partial(literal.linear, count=literal.vertex_edges)),
    (halting.Histogram(decay=0.3), partial(literal.k_step, weights=[1, 0.3])),
    (
        halting.GaussianVertexHistogram(sigma=2),
        partial(literal.gaussian, count=literal.vertices, sigma=2),
    ),
    (
        halting.GaussianEdgeHistogram(sigma=9),
        partial(literal.gaussian, count=literal.edges, sigma=9),
    ),
    (
        halting.GaussianVertexEdgeHistogram(sigma=5),
        partial(literal.gaussian, count=literal.vertex_edges, sigma=5),
    ),
    (halting.GeometricRandomWalk(decay=0.015), partial(literal.geometric, decay=0.015)),
    (halting.ExponentialRandomWalk(beta=0.7), partial(literal.exponential, beta=0.7)),
    (halting.KStepRandomWalk(steps=0), partial(literal.k_step, weights=[1])),
    (halting.KStepRandomWalk(steps=5), partial(literal.k_step, weights=[1] * 6)),
    (halting.KStepRandomWalk(weights=[0, 2, 0.5]), partial(literal.k_step, weights=[0, 2, 0.5])),
    (halting.WeisfeilerLehman(iterations=2), partial(literal.weisfeiler_lehman, iterations=2)),
    (
        halting.WeisfeilerLehman(iterations=2, edges="labelled"),
        partial(literal.weisfeiler_lehman, iterations=2, edge_labels=True),
    ),
    (
        halting.WeisfeilerLehmanOptimalAssignment(iterations=2),
        partial(literal.optimal_assignment, iterations=2),
    ),
    (
        halting.WeisfeilerLehmanOptimalAssignment(iterations=1, edges="labelled"),
        partial(literal.optimal_assignment, iterations=1, edge_labels=True),
    ),
    (halting.ShortestPath(), partial(literal.linear, count=literal.paths)),
    (halting.Graphlet(), partial(literal.linear, count=partial(literal.graphlets, size=3))),
    (halting.Graphlet(size=4), partial(literal.linear, count=partial(literal.graphlets, size=4))),
    (halting.MarginalizedWalk(stop=0.2, tolerance=1e-13), on_product("marginalized", stop=0.2)),
    (
        halting.NodeCentricWalk(steps=2, alpha=0.1, beta=1),
        on_product("node_centric", steps=2, alpha=0.1, beta=1),
    ),
]
every_case = pytest.mark.parametrize(
    ("kernel", "definition"), CASES, ids=[str(k) for k, _ in CASES]
)
every_kernel = pytest.mark.parametrize("kernel", [kernel for kernel, _ in CASES], ids=str)


def test_the_cases_cover_the_catalog():
    assert {type(kernel) for kernel, _ in CASES} == {spec.estimator for spec in KERNELS.values()}


@every_case
@pytest.mark.parametrize(
    ("seed", "labels"), [(0, ("abc", "xy")), (1, ("ab", "x")), (2, ("a", "x"))]
)
def test_values(kernel, definition, seed, labels):
    graphs = literal.random_graphs(seed, 6, *labels, largest=7)
    assert_allclose(kernel.fit_transform(graphs), literal.gram(definition, graphs), rtol=1e-10)


@every_case
@pytest.mark.parametrize("graphs", [[nx.Graph()], [nx.empty_graph(n) for n in (3, 0, 1)]])
def test_graphs_without_edges(kernel, definition, graphs):
    expected = literal.gram(definition, graphs)
    assert_allclose(kernel.fit_transform(graphs), expected)
    assert_allclose(kernel.transform(graphs), expected)


@every_kernel
def test_symmetric_positive_semidefinite_and_free_of_numbering(kernel):
    graphs = literal.random_graphs(3, 40)
    matrix = kernel.fit_transform(graphs)
    assert_array_equal(matrix, matrix.T)
    assert np.linalg.eigvalsh(matrix)[0] >= -1e-9 * matrix.max()
    shuffled = [literal.renumbered(graph, seed) for seed, graph in enumerate(graphs)][::-1]
    assert_allclose(kernel.fit_transform(shuffled)[::-1, ::-1], matrix, rtol=1e-12)


@every_kernel
@pytest.mark.parametrize("normalize", [False, True])
def test_transform_is_a_block_of_the_full_matrix(kernel, normalize):
    kernel = clone(kernel).set_params(normalize=normalize)
    fitted = [*literal.random_graphs(4), nx.Graph()]
    new = [*literal.random_graphs(5, 5, "zca", "wy"), nx.Graph(), fitted[1]]
    full = kernel.fit_transform(fitted + new)
    assert np.isfinite(full).all()
    assert_allclose(kernel.fit(fitted).transform(new), full[8:, :8], rtol=1e-14)
    assert_allclose(kernel.transform(fitted), full[:8, :8], rtol=1e-14)


@every_kernel
def test_normalize(kernel):
    graphs = [*literal.random_graphs(6), nx.Graph()]
    plain = kernel.fit_transform(graphs)
    matrix = clone(kernel).set_params(normalize=True).fit_transform(graphs)
    roots = np.sqrt(plain.diagonal())
    assert_allclose(matrix * np.outer(roots, roots), plain)
    assert_array_equal(matrix.diagonal(), roots > 0)
    assert_array_equal(matrix, matrix.T)


@every_kernel
@pytest.mark.parametrize("option", ["no vertex labels", "degrees", "no edge labels"])
def test_label_options_equal_relabelling(kernel, option):
    graphs, relabelled = literal.random_graphs(7), literal.random_graphs(7)
    for graph in relabelled:
        if option == "no edge labels":
            nx.set_edge_attributes(graph, 0, "label")
        else:
            labels = {v: len(graph[v]) * (option == "degrees") for v in graph}
            nx.set_node_attributes(graph, labels, "label")
    params = {
        "no vertex labels": {"vertices": "unlabelled"},
        "degrees": {"vertices": "degree"},
        "no edge labels": {"edges": "unlabelled"},
    }[option]
    expected = kernel.fit_transform(relabelled)
    chosen = clone(kernel).set_params(**params)
    assert_allclose(chosen.fit_transform(graphs), expected, rtol=1e-12)
    assert_allclose(chosen.fit(graphs[:2]).transform(graphs), expected[:, :2], rtol=1e-10)


@pytest.mark.parametrize("kernel", [k for k, _ in CASES if hasattr(k, "features")], ids=str)
@pytest.mark.parametrize("normalize", [False, True])
def test_explicit_features(kernel, normalize):
    kernel = clone(kernel).set_params(normalize=normalize)
    fitted = literal.random_graphs(8)
    new = [*literal.random_graphs(9, 9, "zcab", "wyx"), nx.Graph()]
    matrix, features, names = (
        kernel.fit_transform(fitted),
        kernel.features(),
        kernel.feature_names(),
    )
    assert_allclose((features @ features.T).toarray(), matrix)
    assert_allclose((kernel.features(new) @ features.T).toarray(), kernel.transform(new))
    assert len(set(names)) == len(names) == features.shape[1]


@pytest.mark.parametrize(
    ("kernel", "count"),
    [
        (halting.VertexHistogram(), literal.vertices),
        (halting.EdgeHistogram(), literal.edges),
        (halting.VertexEdgeHistogram(), literal.vertex_edges),
        (halting.Histogram(decay=1), lambda g: literal.vertices(g) + literal.vertex_edges(g)),
        (halting.ShortestPath(), literal.paths),
    ],
)
def test_feature_names_say_what_is_counted(kernel, count):
    graphs = literal.random_graphs(10)
    names = kernel.fit(graphs).feature_names()
    for graph, row in zip(graphs, kernel.features().toarray(), strict=True):
        named = {name: value for name, value in zip(names, row, strict=True) if value}
        assert named == {repr(key): value for key, value in count(graph).items()}


def test_gaussian_of_equal_graphs_is_exactly_one_at_any_width():
    graph = nx.gnm_random_graph(300, 5000, seed=0)
    graphs = [graph, literal.renumbered(graph, 0), nx.path_graph(2)]
    matrix = halting.GaussianVertexEdgeHistogram(sigma=1e-200).fit_transform(graphs)
    assert_array_equal(matrix, [[1, 1, 0], [1, 1, 0], [0, 0, 1]])


# The walk kernels are tested with the weighted product.
DIRECTED_CASES = [
    (halting.VertexEdgeHistogram(), partial(literal.linear, count=literal.vertex_edges)),
    (halting.EdgeHistogram(), partial(literal.linear, count=literal.edges)),
    (
        halting.GaussianVertexEdgeHistogram(sigma=5),
        partial(literal.gaussian, count=literal.vertex_edges, sigma=5),
    ),
    (
        halting.WeisfeilerLehman(iterations=2, edges="labelled"),
        partial(literal.weisfeiler_lehman, iterations=2, edge_labels=True),
    ),
    (
        halting.WeisfeilerLehmanOptimalAssignment(iterations=2),
        partial(literal.optimal_assignment, iterations=2),
    ),
    (halting.ShortestPath(), partial(literal.linear, count=literal.paths)),
    (halting.Graphlet(), partial(literal.linear, count=partial(literal.graphlets, size=3))),
]


@pytest.mark.parametrize(
    ("kernel", "definition"), DIRECTED_CASES, ids=[str(k) for k, _ in DIRECTED_CASES]
)
@pytest.mark.parametrize(("seed", "labels"), [(0, ("ab", "xy")), (1, ("a", "x"))])
def test_values_on_directed_graphs(kernel, definition, seed, labels):
    graphs = literal.random_digraphs(seed, 6, *labels)
    expected = literal.gram(definition, graphs)
    assert_allclose(kernel.fit_transform(graphs), expected, rtol=1e-12)
    assert_allclose(kernel.fit(graphs[3:]).transform(graphs), expected[:, 3:], rtol=1e-12)


@pytest.mark.parametrize("kernel", [kernel for kernel, _ in DIRECTED_CASES], ids=str)
def test_an_undirected_edge_equals_two_arcs(kernel):
    graphs = literal.random_graphs(2)
    doubled, expected = [graph.to_directed() for graph in graphs], kernel.fit_transform(graphs)
    assert_array_equal(kernel.transform(doubled), expected)
    assert_array_equal(kernel.fit_transform(doubled), expected)


@pytest.mark.parametrize("size", [4, "both"])
def test_graphlets_on_four_vertices_refuse_directions(size):
    kernel, directed = halting.Graphlet(size=size), [nx.path_graph(4, nx.DiGraph)]
    for use in (kernel.fit([nx.path_graph(4)]).transform, kernel.fit):
        with pytest.raises(halting.HaltingError, match=r"undirected graphs only\. Use size=3"):
            use(directed)
