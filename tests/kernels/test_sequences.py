"""The explicit features of walks."""

from collections import Counter

import literal_kernels as literal
import networkx as nx
import pytest
from numpy.testing import assert_allclose

from halting import HaltingError, KStepRandomWalk, resources
from halting.graphs.convert import as_graphs
from halting.kernels import sequences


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
        kernel.fit(literal.random_graphs(0)).features()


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
    with pytest.raises(HaltingError, match="30 steps"):
        kernel.features()
    assert set(sizes) == {10}
