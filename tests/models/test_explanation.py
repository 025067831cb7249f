import networkx as nx
import numpy as np
import pytest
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

from halting import Graphs, HaltingError, NodeCentricWalk
from halting.kernels.catalog import Setting
from halting.models import Model
from halting.models.centric_parts import _shares, centric_of
from halting.models.model import Process
from halting.models.walk_product import walks_of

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
    return Model(
        setting, False, np.empty(0), graph, one, np.zeros(1), True, {}, process=Process(1, 1)
    )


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
    """The walks are summed anew, and refused unless they give the kernel's own value."""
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


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("options", "beta"), [({}, 0), (SOFT, 0.5)])
def test_node_centric_shares_add_up_to_the_kernel_before_any_scaling(options, beta, directed):
    graphs = rich_graphs(6, 0, directed)
    kernel = NodeCentricWalk(steps=2, alpha=0.3, beta=beta, n_jobs=1, **options)
    gram, walks = kernel.fit_transform(graphs), walks_of(kernel, kernel.graphs_)
    centric = centric_of(kernel, walks)
    found = [_shares(walks, centric, *pair).sum() for pair in np.ndindex(gram.shape)]
    np.testing.assert_allclose(found, gram.ravel())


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
    with pytest.raises(HaltingError, match="cannot be divided among vertices"):
        against(GRAPHS[:1], "gaussian-vertex-histogram").explain(NEW)
