"""Nothing is ranked or chosen by the errors of its computation."""

import networkx as nx
import numpy as np
import pytest
from laplacian_graphs import L, weighted

from halting import HaltingWarning
from halting.laplacian import (
    Diffusion,
    FromRegularizer,
    Google,
    InverseCosine,
    PageRank,
    Pseudoinverse,
    PStep,
    Regularized,
    rank,
)
from halting.laplacian.ties import tied

DIFFUSIVE = [Diffusion(3), Diffusion(1, **L), Regularized(5), Regularized(1e4), PageRank()]
POLES = [Pseudoinverse(), Pseudoinverse(**L), FromRegularizer(lambda x: x)]
ON_ANY_GRAPH = [*DIFFUSIVE, *POLES, PStep(4), InverseCosine()]
WAYS = [{}, {"by": "score"}, {"exact": False}, {"exact": False, "null": "degree"}]

pytestmark = pytest.mark.usefixtures("route")


@pytest.mark.parametrize("options", WAYS, ids=str)
@pytest.mark.parametrize("kernel", [None, Google(), *ON_ANY_GRAPH], ids=str)
def test_the_complete_graph_ties_every_vertex(kernel, options):
    with pytest.warns(HaltingWarning, match="no vertex has a higher"):
        found = rank(nx.complete_graph(23), range(6), kernel, permutations=20, **options)
    assert set(found.rank[6:]) == set(found.p[6:]) == set(found.q[6:]) == {1}
    assert {auc for _, auc in found.validation} == {found.estimate, found.degree_auc} == {0.5}


@pytest.mark.parametrize("options", WAYS, ids=str)
@pytest.mark.parametrize("kernel", [Google(), *ON_ANY_GRAPH], ids=str)
def test_a_cycle_ties_mirror_images(kernel, options):
    found = rank(nx.cycle_graph(31), [1, 30], kernel, permutations=50, **options)
    for column in (found.rank, found.score, found.z, found.p, found.q):
        np.testing.assert_array_equal(column[1:], column[:0:-1])
    if kernel in DIFFUSIVE and "exact" not in options:
        assert list(found.rank[[0, 2, 3, 4, 5]]) == [1, 2, 4, 6, 8]


def test_an_ill_conditioned_spectrum_ties_mirror_images_too():
    graph = nx.path_graph(40)
    graph.edges[4, 5]["weight"] = graph.edges[34, 35]["weight"] = 1e7
    found = rank(graph, [10, 29], Diffusion(30, **L), by="score", permutations=0)
    assert list(found.rank) == list(found.rank[::-1])
    assert len(set(found.rank)) > 15


def test_degrees_that_differ_by_rounding_are_equal():
    weights = sum(w * np.roll(np.eye(40), k, 0) for k, w in enumerate([0.1, 0.2, 0.7, 0.3], 1))
    uniform, matched = (
        rank(weights + weights.T, range(5), Diffusion(), null=null, permutations=0)
        for null in ("uniform", "degree")
    )
    assert uniform.degree_auc == 0.5
    assert matched.z == pytest.approx(uniform.z)


@pytest.mark.parametrize("options", WAYS, ids=str)
@pytest.mark.parametrize("kernel", [None, *ON_ANY_GRAPH], ids=str)
def test_seeds_that_cannot_reach_each_other_are_not_found(kernel, options):
    graph = nx.disjoint_union_all([nx.path_graph(3)] * 6 + [weighted(30), nx.empty_graph(2)])
    found = rank(graph, range(0, 18, 3), kernel, permutations=10, **options)
    assert max(found.estimate, *(auc for _, auc in found.validation)) < 0.5
    assert list(found.reached) == [True] * 18 + [False] * 32
    assert set(found.rank[18:]) == {13} and set(found.p[18:]) == {1}
    assert len(found.top(50)) == 12


@pytest.mark.parametrize("kernel", [Diffusion(1), PStep(3)], ids=str)
def test_vertices_too_far_to_feel_the_seeds_are_tied_above_those_cut_off(kernel):
    graph = nx.disjoint_union(nx.path_graph(30), weighted())
    graph.add_edges_from((29, leaf) for leaf in range(50, 55))
    found = rank(graph, [0], kernel, permutations=0)
    [faint], [cut_off] = set(found.rank[[*range(20, 30), 50]]), set(found.rank[30:50])
    assert found.rank[found.score > 0].max() < faint < cut_off == 35


@pytest.mark.parametrize("kernel", POLES, ids=str)
def test_a_score_that_passes_through_zero_keeps_its_place(kernel):
    found = rank(nx.cycle_graph(5), [0], kernel, permutations=0)
    assert list(found.score[[1, 4]]) == [0, 0]
    assert list(found.rank) == [0, 1, 3, 3, 1]


def test_a_dense_run_keeps_its_order_and_its_twins():
    rng = np.random.default_rng(0)
    truth, errors = rng.random(2000), rng.uniform(0.002, 0.01, 2000)
    values = np.r_[truth, truth + 1e-15, np.nan]
    found = tied(values, np.r_[errors, errors, 0])
    assert np.array_equal(found[:2000], found[2000:-1]) and np.isnan(found[-1])
    assert np.nanmax(np.abs(found - values)) <= 0.02
    assert (np.diff(found[np.argsort(truth)]) >= 0).all()
