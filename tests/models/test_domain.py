from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from trained_models import GRAPHS, NEW, TARGETS, THREE, TWO, rich_graphs, trainer

from halting import Graphs, HaltingError
from halting.graphs.generators import chain_graphs

pytestmark = pytest.mark.filterwarnings("ignore::halting.HaltingWarning")

KERNEL = {"weisfeiler-lehman": {"iterations": 1, "edges": "labelled"}}
METHODS = ["gram", "features", "landmarks"]


@pytest.fixture
def fit(tmp_path):
    return lambda *given, **keys: trainer(tmp_path)(KERNEL, *given, C=[1], **keys)[0]


def subtrees(graph):
    """Count the trees of depth 0 to 3 that hang from the vertices, each written out in full."""
    graph = graph.to_networkx()
    trees = {v: repr(label) for v, label in graph.nodes(data="label")}
    counts = Counter(trees.values())
    for _ in range(3):
        seen = {
            v: sorted(f"{graph[v][w].get('label')}:{trees[w]}" for w in graph[v]) for v in graph
        }
        trees = {v: f"({trees[v]}|{','.join(seen[v])})" for v in graph}
        counts.update(trees.values())
    return counts


def chains(lengths):
    ends = np.cumsum(lengths)
    edges = [(v - 1, v) for v in range(1, ends[-1]) if v not in ends]
    return Graphs.from_edges(lengths, edges, "C" * ends[-1])


@pytest.mark.parametrize(
    ("known", "new"),
    [(GRAPHS, NEW), *((rich_graphs(40, 0, d), rich_graphs(30, 1, d)) for d in (False, True))],
)
def test_the_nearest_graph_is_the_first_with_the_largest_tanimoto_coefficient(fit, known, new):
    new, theirs = Graphs.concatenate([new, known[:3]]), list(map(subtrees, known))
    table = np.array(
        [[(a & b).total() / (a | b).total() for b in theirs] for a in map(subtrees, new)]
    )
    found = fit(TWO, known).nearest(new, n_jobs=2)
    np.testing.assert_allclose(found.similarity, table.max(axis=1))
    assert found.ids == [str(row.argmax()) if row.any() else "" for row in table]
    assert not found.unfamiliar[-3:].any()


@pytest.mark.parametrize("method", METHODS)
def test_a_graph_with_nothing_in_common_gets_what_is_known_without_it(fit, method):
    stranger, keys = Graphs.from_edges([1], [], "Q"), {"method": method, "landmarks": 10}
    assert fit(THREE, **keys).predict_proba(stranger)[0] == pytest.approx(np.bincount(THREE) / 40)
    [value], [sd] = fit(TARGETS, **keys).predict(stranger, return_std=True)
    assert sd**2 > np.mean((TARGETS - value) ** 2)


@pytest.mark.parametrize("method", METHODS)
def test_a_chain_far_longer_than_any_in_training_is_unfamiliar(fit, method):
    lengths = np.arange(2, 21)
    model, new = fit(lengths / 2, chains(lengths), method=method), chains([20, 21, 30, 60])
    assert model.nearest(new).unfamiliar.tolist() == [False, False, True, True]
    assert (np.diff(model.predict(new, return_std=True)[1][1:]) > 1).all()


def test_few_graphs_of_the_training_graphs_kind_are_marked(fit):
    graphs, classes = chain_graphs(600, seed=2)
    assert 0 < fit(classes[:300], graphs[:300]).nearest(graphs[300:]).unfamiliar.mean() < 0.1


def test_an_empty_graph_is_unfamiliar(fit):
    found = fit().nearest(Graphs.from_edges([0, 1], [], "A"))
    assert (found.ids[0], found.similarity[0], found.trust[0]) == ("", 0, 0)


def test_only_a_model_with_its_training_graphs_finds_the_nearest(fit):
    with pytest.raises(HaltingError, match="training graphs"):
        replace(fit(), domain=None).nearest(NEW)
