"""Real datasets against stored reference values, and against GraKeL."""

import json

import grakel
import literal_kernels as literal
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import halting
from halting.kernels import walk_counts
from halting.kernels.catalog import Setting
from halting.kernels.walks.limits import resolve_decay


@pytest.mark.filterwarnings("ignore::halting.HaltingWarning")
def test_reference_values(shared):
    references = json.loads((shared / "reference-values.json").read_text())
    checked = 0
    for key, reference in references.items():
        name, edition = key.split("/")
        graphs = halting.load_dataset(name, edition=edition).graphs
        kernels = {
            "edge_histogram": halting.EdgeHistogram(),
            "geometric_at_lambda_max": halting.GeometricRandomWalk(
                decay=resolve_decay(graphs, "max")
            ),
            "weisfeiler_lehman_h3": halting.WeisfeilerLehman(iterations=3),
        }
        for values in reference["pairs"]:
            pair, counts = graphs[values.pop("graphs")], values.pop("walk_counts_0_to_10")
            assert_allclose(walk_counts(pair, [(0, 1)], 10)[0], counts, rtol=1e-14)
            assert_allclose(
                halting.KStepRandomWalk(steps=10).fit_transform(pair)[0, 1], sum(counts)
            )
            assert halting.VertexHistogram().fit_transform(pair)[0, 1] == counts[0]
            assert halting.VertexEdgeHistogram().fit_transform(pair)[0, 1] == counts[1]
            for field, value in values.items():
                assert_allclose(kernels[field].fit_transform(pair)[0, 1], value, rtol=1e-9)
            checked += 1
    assert checked >= 15


def test_values_of_the_weighted_product(shared):
    references = json.loads((shared / "walk-values.json").read_text())
    assert len(references) >= 9
    for reference in references:
        graphs = halting.load_dataset(reference["dataset"], edition="tu").graphs[:2]
        kernel = Setting.create(reference["kernel"], reference["params"]).estimator()
        expected = [reference["values"][pair] for pair in ("0,0", "0,1")]
        assert_allclose(kernel.fit_transform(graphs)[0], expected, rtol=1e-9)


@pytest.fixture(scope="module")
def graphs():
    """Without self loops and isolated vertices, which GraKeL treats in ways of its own."""
    graphs = literal.random_graphs(0, 12, largest=9)
    for graph in graphs:
        graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        graph.remove_nodes_from(list(nx.isolates(graph)))
    return [nx.convert_node_labels_to_integers(graph) for graph in graphs if len(graph)]


def by_grakel(kernel, graphs):
    return kernel.fit_transform(grakel.graph_from_networkx(graphs, "label", "label"))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (halting.VertexHistogram(), grakel.VertexHistogram()),
        (halting.EdgeHistogram(), grakel.EdgeHistogram()),
        (halting.WeisfeilerLehman(iterations=4), grakel.WeisfeilerLehman(n_iter=4)),
        (
            halting.WeisfeilerLehmanOptimalAssignment(iterations=4),
            grakel.WeisfeilerLehmanOptimalAssignment(n_iter=4),
        ),
        (halting.ShortestPath(), grakel.ShortestPath()),
        (halting.ShortestPath(vertices="unlabelled"), grakel.ShortestPath(with_labels=False)),
    ],
)
def test_counting_kernels_equal_grakel(ours, theirs, graphs):
    assert_array_equal(ours.fit_transform(graphs), by_grakel(theirs, graphs))


@pytest.mark.parametrize(
    ("ours", "params"),
    [
        (halting.GeometricRandomWalk(decay=0.01), {}),
        (halting.ExponentialRandomWalk(beta=0.01), {"kernel_type": "exponential"}),
        (halting.KStepRandomWalk(weights=0.01 ** np.arange(4)), {"p": 3}),
    ],
)
def test_walk_kernels_equal_grakel(ours, params, graphs):
    params = {"lamda": 0.01, "method_type": "baseline", **params}
    plain = ours.set_params(vertices="unlabelled", edges="unlabelled").fit_transform(graphs)
    assert_allclose(plain, by_grakel(grakel.RandomWalk(**params), graphs), rtol=1e-9)
    # GraKeL ignores edge labels, and counts pairs of vertices whose labels differ as well.
    sizes = [len(graph) for graph in graphs]
    unmatched = np.outer(sizes, sizes) - halting.VertexHistogram().fit_transform(graphs)
    labelled = ours.set_params(vertices="labelled").fit_transform(graphs) + unmatched
    assert_allclose(labelled, by_grakel(grakel.RandomWalkLabeled(**params), graphs), rtol=1e-9)
