import literal_walks
import networkx as nx
import numpy as np
import pytest
from scipy.linalg import expm
from trained_models import (
    GRAPHS,
    NEW,
    RICH_SETTINGS,
    SOFT,
    TARGETS,
    THREE,
    TWO,
    rich_graphs,
    trainer,
)

from halting import Graphs, HaltingError
from halting.kernels.catalog import Setting
from halting.models import Model
from halting.models.model import Process

SETTINGS = {
    "vertex-histogram": {},
    "edge-histogram": {},
    "vertex-edge-histogram": {"vertices": "degree"},
    "histogram": {"lambda": "max"},
    "weisfeiler-lehman": {"iterations": 2},
    "weisfeiler-lehman-optimal-assignment": {"iterations": 2},
    "k-step": {"weights": [1, 0, 0.5, 0.1]},
    "geometric": {"lambda": 0.05},
    "exponential": {"beta": 0.3},
    "node-centric": {"steps": 2, "alpha": 0.1, "beta": 0},
}
# An empty graph, a lone vertex and a self loop.
ODD = Graphs.concatenate([NEW[:5], Graphs.from_edges([0, 1, 2], [(1, 1), (1, 2)], "AAB")])


@pytest.fixture
def fit(tmp_path):
    return trainer(tmp_path)


def against(graph, kernel, **params):
    """A regressor whose value is the kernel against one graph."""
    setting, one = Setting.create(kernel, params), np.ones((1, 1))
    fitted = {"process": Process(1, 1), "settled": setting.estimator().fit(graph).settled()}
    return Model(setting, False, np.empty(0), graph, one, np.zeros(1), True, {}, **fitted)


def totals(model, graphs):
    return [one.constant + one.contributions.sum() for one in model.explain(graphs, n_jobs=1)]


@pytest.mark.parametrize(("truth", "normalize"), [(TARGETS, False), (TWO, True), (THREE, False)])
@pytest.mark.parametrize("kernel", SETTINGS)
def test_contributions_add_up_to_the_score(fit, kernel, truth, normalize):
    model, _ = fit({kernel: SETTINGS[kernel]}, truth, C=[1], normalize=normalize, inner_folds=2)
    expected = model.predict(ODD) if truth is TARGETS else model.decision_function(ODD)
    if truth is THREE:
        expected = expected[np.arange(len(ODD)), model.predict(ODD)]
    np.testing.assert_allclose(totals(model, ODD), expected, atol=1e-8)
    assert [len(one.contributions) for one in model.explain(ODD)] == ODD.sizes.tolist()


@pytest.mark.parametrize("method", ["features", "landmarks"])
@pytest.mark.parametrize("kernel", ["histogram", "weisfeiler-lehman-optimal-assignment", "k-step"])
def test_every_method_gives_the_same_contributions(fit, kernel, method):
    models = [
        fit({kernel: SETTINGS[kernel]}, TARGETS, C=[1], normalize=True, method=one)[0]
        for one in ("gram", method)
    ]
    for exact, other in zip(*(model.explain(ODD) for model in models), strict=True):
        np.testing.assert_allclose(other.contributions, exact.contributions, atol=1e-5)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("kernel", "params"), RICH_SETTINGS)
def test_walks_with_every_option_add_up(fit, kernel, params, directed):
    known, new = rich_graphs(40, 0, directed), rich_graphs(8, 1, directed)
    model, _ = fit({kernel: params}, TARGETS, known, C=[1], normalize=directed)
    np.testing.assert_allclose(totals(model, new), model.predict(new))


def test_a_vertex_gets_the_walks_that_start_at_it():
    new, known = NEW[0].to_networkx(), GRAPHS[0].to_networkx()
    both = nx.tensor_product(new, known)
    both = both.subgraph(pair for pair, (a, b) in both.nodes(data="label") if a == b)
    walks = np.linalg.solve(np.eye(len(both)) - 0.1 * nx.to_numpy_array(both), np.ones(len(both)))
    expected = np.bincount([u for u, _ in both], walks, len(new))
    [found] = against(GRAPHS[:1], "geometric", **{"lambda": 0.1}).explain([new])
    np.testing.assert_allclose(found.contributions, expected, rtol=1e-8)


def literal_terms(literal, kernel, params, g, h):
    """Return what each pair of first vertices adds to a walk kernel."""
    if kernel == "marginalized":
        return literal.marginalized_terms(g, h, **params)
    if kernel == "node-centric":
        return literal.node_centric_terms(g, h, **params)
    start, matrix, end = literal.operator(g, h, params.get("backtracking", True))
    if kernel == "geometric":
        sums = np.linalg.solve(np.eye(len(end)) - params["lambda"] * matrix, end)
    elif kernel == "exponential":
        sums = expm(params["beta"] * matrix) @ end
    else:
        powers = enumerate(params["weights"])
        sums = sum(weight * np.linalg.matrix_power(matrix, n) @ end for n, weight in powers)
    return sums[start > 0]


@pytest.mark.filterwarnings("ignore::halting.UnusedDataWarning")
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("options", [{}, SOFT | {"vertex_gamma": 0.2}], ids=["labels", "soft"])
@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        *(
            (kernel, params | {"backtracking": backtracking})
            for kernel, params in [
                ("k-step", {"weights": [0.5, 1, 0, 2, 0.25]}),
                ("k-step", {"weights": [2]}),
                ("geometric", {"lambda": 0.03}),
                ("exponential", {"beta": 0.7}),
            ]
            for backtracking in (True, False)
        ),
        ("marginalized", {"stop": 0.05}),
        ("node-centric", {"steps": 2, "alpha": 0.1, "beta": 0}),
        ("node-centric", {"steps": 3, "alpha": 0.01, "beta": 0.7}),
    ],
    ids=str,
)
def test_each_vertex_gets_its_literal_share(kernel, params, options, directed):
    known, new = (
        literal_walks.rich_graphs(1, directed, (6,)),
        literal_walks.rich_graphs(2, directed, (1, 4, 9)),
    )
    literal = literal_walks.Product([known[0].to_networkx()], **options)
    found = against(known, kernel, **params, **options).explain(new, n_jobs=2)
    for graph, one in zip(new, found, strict=True):
        terms = literal_terms(literal, kernel, params, graph.to_networkx(), *literal.fitted)
        np.testing.assert_allclose(one.contributions, terms.reshape(-1, 6).sum(axis=1), 1e-9)


def test_a_series_close_to_diverging_is_divided():
    path, decay = nx.path_graph(4), (1 - 1e-6) / (2 * np.cos(np.pi / 5)) ** 2
    product = np.kron(*[nx.to_numpy_array(path)] * 2)
    expected = np.linalg.solve(np.eye(16) - decay * product, np.ones(16)).reshape(4, 4).sum(axis=1)
    graphs = Graphs.from_edges([4], list(path.edges))
    [found] = against(graphs, "geometric", **{"lambda": decay}).explain(graphs)
    np.testing.assert_allclose(found.contributions, expected, 1e-8)


def test_a_sum_that_fits_is_divided_although_its_counts_do_not():
    clique = Graphs.from_edges([9], list(nx.complete_graph(9).edges))
    [found] = against(clique, "k-step", weights=[0] * 200 + [2.0**-1000]).explain(clique)
    np.testing.assert_allclose(found.contributions, 9 * 2.0 ** (6 * 200 - 1000))


@pytest.mark.parametrize(
    ("kernel", "params", "expected"),
    [
        # C-C-O against C-O. Only the oxygens also agree in their neighbours.
        ("vertex-histogram", {}, [1, 1, 1]),
        ("vertex-edge-histogram", {}, [0, 1, 1]),
        ("weisfeiler-lehman", {"iterations": 1}, [1, 1, 2]),
        # The two carbons share the one match that there is for them.
        ("weisfeiler-lehman-optimal-assignment", {"iterations": 1}, [0.5, 0.5, 2]),
        ("k-step", {"steps": 2}, [1, 3, 3]),
        ("node-centric", {"steps": 2, "alpha": 0, "beta": 1}, [1, 3, 3]),
        # After one step, only the oxygens have the same walks.
        ("node-centric", {"steps": 1, "alpha": 1000, "beta": 0}, [1, 1, 2]),
    ],
)
def test_a_small_example(kernel, params, expected):
    model = against(Graphs.from_edges([2], [(0, 1)], "CO"), kernel, **params)
    [found] = model.explain(Graphs.from_edges([3], [(0, 1), (1, 2)], "CCO"))
    assert found.contributions.tolist() == pytest.approx(expected)


def test_kernels_that_are_no_sum_over_vertices_are_refused():
    with pytest.raises(HaltingError, match="gaussian-vertex-histogram"):
        against(GRAPHS[:1], "gaussian-vertex-histogram").explain(NEW)
