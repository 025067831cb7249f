"""The kernels as scikit-learn transformers."""

import pickle

import literal_kernels as literal
import networkx as nx
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, LinearSVC

import halting
from halting import HaltingError, resources
from halting.graphs.convert import as_graphs
from halting.kernels.catalog import KERNELS

every_kernel = pytest.mark.parametrize("estimator", [spec.estimator for spec in KERNELS.values()])


@every_kernel
def test_clone_and_pickle(estimator):
    graphs = literal.random_graphs(0)
    kernel = estimator(normalize=True, n_jobs=2)
    with pytest.raises(NotFittedError):
        kernel.transform(graphs)
    matrix = kernel.fit_transform(graphs)
    assert_array_equal(clone(kernel).fit_transform(graphs), matrix)
    assert_array_equal(pickle.loads(pickle.dumps(kernel)).transform(graphs), matrix)


@every_kernel
def test_a_pipeline_may_ask_for_data_frames(estimator):
    graphs, new = literal.random_graphs(0), literal.random_graphs(0)[:2]
    classes = [position % 2 for position in range(len(graphs))]
    plain = Pipeline([("kernel", estimator(normalize=True)), ("svc", halting.KernelSVC())])
    framed = clone(plain).set_output(transform="pandas").fit(graphs, classes)
    assert_array_equal(framed.predict(new), plain.fit(graphs, classes).predict(new))
    frame = framed[0].transform(new)
    assert_array_equal(frame, plain[0].transform(new))
    assert frame.columns[-1] == f"{estimator.__name__.lower()}{len(graphs) - 1}"


@every_kernel
def test_transform_leaves_the_fit_alone(estimator):
    kernel = estimator().fit(literal.random_graphs(0))
    before = pickle.dumps(kernel)
    kernel.transform(literal.random_graphs(1, 3, "az", "xw", largest=3))
    assert pickle.dumps(kernel) == before


@every_kernel
def test_a_matrix_too_large_is_refused_with_its_size(estimator):
    graphs = halting.Graphs.from_edges([1] * 2_000_000, [])
    with pytest.raises(HaltingError, match=r"2,000,000 × 2,000,000 .* 64,000.0 GB"):
        estimator().fit_transform(graphs)


def test_a_product_too_large_is_refused(monkeypatch):
    graph = nx.gnm_random_graph(1000, 3000, seed=0)
    nx.set_node_attributes(graph, {v: v % 2 for v in graph}, "label")
    monkeypatch.setattr(resources, "available_memory", lambda: 1e7)
    with pytest.raises(HaltingError, match=r"product graph.* 49\d,\d+ vertices.* 20 MB"):
        halting.KStepRandomWalk().fit([graph])


@pytest.mark.parametrize("convert", [list, as_graphs])
def test_grid_search(convert):
    graphs = [family(n) for n in range(4, 13) for family in (nx.path_graph, nx.star_graph)]
    steps = [
        ("kernel", halting.KStepRandomWalk(normalize=True)),
        ("svc", SVC(kernel="precomputed")),
    ]
    grid = {"kernel__vertices": ["unlabelled", "degree"], "kernel__steps": [0], "svc__C": [10]}
    search = GridSearchCV(Pipeline(steps), grid, cv=3, error_score="raise")
    search.fit(convert(graphs), ["path", "star"] * 9)
    assert search.best_params_["kernel__vertices"] == "degree"
    assert search.predict([nx.star_graph(9), nx.path_graph(20)]).tolist() == ["star", "path"]


def test_features_feed_a_linear_model():
    graphs = [family(n) for n in range(4, 9) for family in (nx.path_graph, nx.cycle_graph)]
    kernel = halting.WeisfeilerLehman(iterations=1).fit(graphs)
    model = LinearSVC().fit(kernel.features(), [0, 1] * 5)
    assert model.predict(kernel.features([nx.cycle_graph(7), nx.path_graph(6)])).tolist() == [1, 0]
    assert kernel.feature_names().tolist() == [
        "None",
        "1.0 = None [None]",
        "1.1 = None [None, None]",
    ]


def test_any_hashable_labels_under_any_attribute():
    graphs, renamed = literal.random_graphs(2), literal.random_graphs(2)
    other = {"a": (1, "x"), "b": 1, "c": "1", "x": frozenset([1]), "y": 2.5}
    for graph in renamed:
        for _, data in graph.nodes(data=True):
            data["element"] = other[data.pop("label")]
        for _, _, data in graph.edges(data=True):
            data["bond"] = other[data.pop("label")]
    kernel = halting.KStepRandomWalk(vertex_label="element", edge_label="bond").fit(renamed[::-1])
    expected = halting.KStepRandomWalk().fit_transform(graphs)
    assert_array_equal(kernel.transform(renamed)[:, ::-1], expected)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (halting.GeometricRandomWalk(decay=0), "decay .*positive.*'max'"),
        (halting.GeometricRandomWalk(tolerance=0), "tolerance must be"),
        (halting.Histogram(decay=float("nan")), "decay must be"),
        (halting.ExponentialRandomWalk(beta=-1), "beta must be"),
        (halting.GaussianEdgeHistogram(sigma=0), "sigma must be"),
        (halting.KStepRandomWalk(steps=2.5), "whole number"),
        (halting.KStepRandomWalk(weights=[1, -1]), "none negative"),
        (halting.KStepRandomWalk(steps=3, weights=[1, 1]), "takes 4 weights"),
        (halting.WeisfeilerLehman(iterations=True), "whole number"),
        (halting.VertexHistogram(vertices="degrees"), "Did you mean 'degree'"),
        (halting.VertexHistogram(normalize="no"), "True or False"),
        (halting.ShortestPath(edges="labelled"), "no edge labels"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "fit_transform"])
def test_bad_parameters(kernel, message, method):
    with pytest.raises(HaltingError, match=message):
        getattr(kernel, method)([nx.path_graph(3)])


@pytest.mark.filterwarnings("ignore::halting.UnusedDataWarning")
@pytest.mark.parametrize(
    ("kernel", "unread"),
    [
        (halting.VertexHistogram(), "edge"),
        (halting.GaussianVertexHistogram(), "edge"),
        (halting.Graphlet(size=4), "edge"),
        (halting.EdgeHistogram(), "vertex"),
        (halting.GaussianEdgeHistogram(), "vertex"),
        (halting.Graphlet(size=4), "vertex"),
    ],
    ids=str,
)
@pytest.mark.parametrize(("key", "value"), [("kind", "single"), ("label", ["no", "label"])])
def test_labels_that_a_kernel_never_reads_are_no_reason_to_refuse(kernel, unread, key, value):
    graphs = [nx.path_graph(5), nx.star_graph(4)]
    expected = kernel.fit_transform(graphs)
    for graph in graphs:
        for data in (graph.edges if unread == "edge" else graph.nodes).values():
            data[key] = value
    with pytest.raises(HaltingError, match=key):
        halting.VertexEdgeHistogram().fit(graphs)
    assert_array_equal(kernel.fit_transform(graphs), expected)
    assert_array_equal(kernel.transform(graphs), expected)
