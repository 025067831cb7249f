"""The kernels that count patterns, on directed graphs."""

from functools import partial

import literal_kernels as literal
import networkx as nx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import halting

CASES = [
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


@pytest.mark.parametrize(("kernel", "definition"), CASES, ids=[str(k) for k, _ in CASES])
@pytest.mark.parametrize(("seed", "labels"), [(0, ("ab", "xy")), (1, ("a", "x"))])
def test_values(kernel, definition, seed, labels):
    graphs = literal.random_digraphs(seed, 6, *labels)
    expected = literal.gram(definition, graphs)
    assert_allclose(kernel.fit_transform(graphs), expected, rtol=1e-12)
    assert_allclose(kernel.fit(graphs[3:]).transform(graphs), expected[:, 3:], rtol=1e-12)


@pytest.mark.parametrize("kernel", [kernel for kernel, _ in CASES], ids=str)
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
