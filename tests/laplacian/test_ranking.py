from itertools import permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from laplacian_graphs import EVERY_KERNEL, L, assert_close, literal_kernel, scattered, weighted
from scipy import stats
from sklearn.model_selection import KFold

from halting import HaltingError, HaltingWarning
from halting.laplacian import (
    Diffusion,
    PageRank,
    Pseudoinverse,
    PStep,
    Regularized,
    rank,
    read_graph,
    read_labels,
)
from halting.laplacian.scores import degree_bins

SEEDS = {1: 2.0, 4: 0.5, 7: 1.0, 11: -1.5}


def vector(graph, seeds):
    return np.array([seeds.get(vertex, 0.0) for vertex in graph])


def literal_z(matrix, y, bins):
    mean = variance = 0
    for members in (bins == one for one in set(bins)):
        part, n = matrix[:, members], members.sum()
        mean += y[members].mean() * part.sum(axis=1)
        squares = (part**2).sum(axis=1) - part.sum(axis=1) ** 2 / n
        variance += np.sum((y[members] - y[members].mean()) ** 2) / (n - 1) * squares
    return (matrix @ y - mean) / np.sqrt(variance)


def bins_of(graph, null):
    degrees = nx.to_numpy_array(graph).sum(axis=1)
    return degree_bins(degrees) if null == "degree" else np.zeros(len(graph))


@pytest.mark.parametrize("null", ["uniform", "degree"])
@pytest.mark.parametrize("kernel", EVERY_KERNEL, ids=repr)
def test_scores_and_z_match_the_dense_formulas(kernel, null, route):
    graph = weighted(30)
    matrix, y = literal_kernel(graph, kernel), vector(graph, SEEDS)
    found = rank(graph, SEEDS, kernel, null=null, permutations=0)
    assert found.exact
    assert_close(found.score, matrix @ y, 1e-7)
    assert_close(found.z, literal_z(matrix, y, bins_of(graph, null)), 1e-5)
    assert list(found.z[found.order[:26]]) == sorted(found.z[y == 0], reverse=True)
    assert list(found.rank[found.order]) == [*range(1, 27), 0, 0, 0, 0]


def pagerank(graph, seeds, alpha=0.85):
    return np.array(list(nx.pagerank(graph, alpha, seeds, tol=1e-14, max_iter=10**4).values()))


@pytest.mark.parametrize("kernel", [Regularized(3), PageRank()], ids=str)
def test_z_and_p_against_every_permutation(kernel, route):
    graph = nx.Graph([(0, 1), (1, 2), (1, 3), (3, 4), (4, 5), (3, 5)])  # with ties by symmetry
    if kernel == PageRank():
        matrix = np.transpose([pagerank(graph, {vertex: 1}) for vertex in graph])
    else:
        matrix = literal_kernel(graph, kernel)
    y = np.array([2.0, 0, 0, 0, 1, 0])
    score, every = matrix @ y, np.array(list(permutations(y))) @ matrix.T
    found = rank(graph, dict(enumerate(y)), kernel, permutations=3000)
    assert_close(found.z, (score - every.mean(axis=0)) / every.std(axis=0), 1e-6)
    assert found.p == pytest.approx(np.mean(every >= score - 1e-9, axis=0), abs=0.03)


@pytest.mark.parametrize("alpha", [0.5, 0.85, 0.99])
def test_pagerank_is_networkx_s_also_with_loops_and_isolated_seeds(alpha, route):
    seeds = {3: 1.0, 12: 2.0, 15: 0.5}
    found = rank(scattered(), seeds, PageRank(alpha), permutations=0)
    assert_close(found.score, pagerank(scattered(), seeds, alpha), 1e-6)
    assert found.score.sum() == pytest.approx(1)


@pytest.mark.parametrize("null", ["uniform", "degree"])
def test_p_values_are_uniform_for_random_seeds(null):
    graph, rng = nx.to_numpy_array(weighted(60)), np.random.default_rng(0)
    p = [
        rank(
            graph,
            rng.choice(60, 8, replace=False),
            Regularized(5),
            null=null,
            permutations=39,
            folds=2,
            seed=trial,
        ).p[trial % 60]
        for trial in range(200)
    ]
    assert min(p) == 1 / 40
    assert stats.chisquare(np.bincount((np.rint(40 * np.array(p)).astype(int) - 1) // 5))[1] > 0.01


def test_the_degree_null_does_not_reward_being_near_hubs():
    graph = nx.barabasi_albert_graph(400, 2, seed=0)
    hubs = sorted(graph, key=graph.degree)[-20::2]
    uniform, matched = (
        rank(graph, hubs, Diffusion(10), null=null, permutations=99)
        for null in ("uniform", "degree")
    )
    assert np.mean(uniform.p <= 0.05) > 0.8 > 0.2 > np.mean(matched.p <= 0.05)
    assert uniform.degree_auc > 0.95


@pytest.mark.parametrize("null", ["uniform", "degree"])
def test_the_estimated_z_is_within_its_stated_error(null):
    graph = weighted(600)
    exact, estimated = (
        rank(graph, range(0, 600, 40), Diffusion(1), null=null, permutations=0, exact=exact)
        for exact in (True, False)
    )
    assert not estimated.exact
    assert np.sqrt(np.nanmean((estimated.z / exact.z - 1) ** 2)) < 0.032
    assert estimated.validation[0][1] == pytest.approx(exact.validation[0][1], abs=0.02)


def test_vertices_with_one_score_by_chance_do_not_share_an_estimated_variance(route):
    graph = nx.gnp_random_graph(400, 0.1, seed=0)
    exact, estimated = (
        rank(graph, range(10), Diffusion(14), permutations=0, exact=exact).z
        for exact in (True, False)
    )
    assert estimated == pytest.approx(exact, rel=0.02, abs=0.02)


def test_the_estimate_has_no_error_from_the_smoothest_direction():
    graph, seeds = nx.gnp_random_graph(60, 0.4, seed=0), range(0, 60, 7)
    with pytest.warns(HaltingWarning, match="lower it"):  # nothing else is left of this kernel
        exact, estimated = (
            rank(graph, seeds, Diffusion(100), permutations=0, exact=exact)
            for exact in (True, False)
        )
    assert_close(estimated.z, exact.z, 1e-9)


@pytest.mark.parametrize("null", ["uniform", "degree"])
@pytest.mark.parametrize("by", ["z", "score"])
def test_validation_hides_each_fold_and_chooses_the_best(by, null, route):
    graph, seeds = weighted(40), np.array([0, 1, 2, 3, 5, 8, 9])
    kernels, others = [Regularized(0.5), Regularized(30)], np.setdiff1d(range(40), seeds)
    found = rank(graph, seeds, kernels, by=by, null=null, folds=3, seed=1, permutations=0)

    def auc(values_for):
        wins = []
        for train, test in KFold(3, shuffle=True, random_state=1).split(seeds):
            values = values_for(np.isin(range(40), seeds[train]) * 1.0)
            wins.extend((1 + np.sign(values[seeds[test], None] - values[others])) / 2)
        return np.mean(wins)

    for kernel, value in found.validation:
        k, bins = literal_kernel(graph, kernel), bins_of(graph, null)
        expected = auc(k.dot if by == "score" else lambda y, k=k, b=bins: literal_z(k, y, b))
        assert value == pytest.approx(expected)
    assert found.degree_auc == pytest.approx(auc(lambda _: nx.to_numpy_array(graph).sum(axis=1)))
    assert found.kernel == max(found.validation, key=lambda pair: pair[1])[0]


def test_the_estimate_is_chance_for_random_seeds_and_high_for_a_community():
    graph, rng = nx.planted_partition_graph(8, 25, 0.16, 0.004, seed=0), np.random.default_rng(0)
    draws = [rank(graph, rng.choice(200, 20, replace=False), permutations=0) for _ in range(20)]
    estimate = np.mean([found.estimate for found in draws])
    assert estimate == pytest.approx(0.5, abs=0.03)
    assert np.mean([dict(found.validation)[found.kernel] for found in draws]) > estimate + 0.01
    assert rank(graph, range(15), permutations=0).estimate > 0.85
    fixed = rank(graph, range(15), Diffusion(3), permutations=0)
    assert fixed.estimate == fixed.validation[0][1]


def test_a_sigma_that_ties_every_vertex_is_not_chosen():
    found = rank(nx.hypercube_graph(4), [(0,) * 4, (1,) * 4], permutations=0)
    assert dict(found.validation)[Diffusion(100)] == 0.5 > found.estimate
    assert sorted(found.rank) == [0] * 2 + [1] * 8 + [9] * 6


def test_q_is_benjamini_hochberg_s_among_the_vertices_that_are_not_seeds():
    found = rank(nx.ring_of_cliques(5, 8), range(5), Diffusion(10), permutations=300)
    p = found.p[5:]
    expected = [min(len(p) * cut / np.sum(p <= cut) for cut in p[p >= own]) for own in p]
    assert found.q[5:] == pytest.approx(expected)
    assert np.isnan(found.q[:5]).all() and found.q[5] < 0.1
    assert np.isnan(rank(weighted(), SEEDS, permutations=0).q).all()


def test_z_is_empty_where_the_null_does_not_vary(route):
    with pytest.warns(HaltingWarning, match=r"no vertex.* higher z"):
        flat = rank(nx.complete_graph(12), [0, 1], Diffusion(50, **L), permutations=20)
    assert np.isnan(flat.z).all() and (flat.p == 1).all()
    assert flat.validation[0][1] == 0.5
    graph = nx.disjoint_union(nx.cycle_graph(8), nx.empty_graph(8))
    found = rank(graph, [0, 1], Diffusion(), null="degree", permutations=20)
    assert list(np.isnan(found.z)) == [False] * 8 + [True] * 8
    assert set(found.rank[8:]) == {7}


@pytest.mark.parametrize(("by", "options"), [("z", {}), ("score", L)])
def test_a_kernel_that_spreads_the_seeds_evenly_ranks_nothing_by_its_errors(by, options, route):
    graph = nx.planted_partition_graph(2, 30, 0.5, 0.3, seed=0)
    with pytest.warns(HaltingWarning, match="lower it"):
        found = rank(graph, range(8), Diffusion(100, **options), by=by, permutations=0)
    assert found.validation[0][1] == 0.5


def test_seeds_without_neighbours_rank_nothing(route):
    graph = nx.disjoint_union(nx.path_graph(2), weighted())
    with pytest.warns(HaltingWarning, match="no seed reaches"):
        rank(graph, [0, 1], permutations=0)


def test_units_and_threads_do_not_matter(route):
    weights = nx.to_numpy_array(nx.path_graph(40))  # which even 900 steps do not mix
    plain = rank(weights, SEEDS, PStep(900), permutations=30, n_jobs=1)
    tiny = {vertex: 1e-200 * weight for vertex, weight in SEEDS.items()}
    scaled = rank(weights * 1e-200, tiny, PStep(900), permutations=30, n_jobs=2)
    assert np.isfinite(plain.z).all() and np.array_equal(plain.p, scaled.p)
    assert_close(scaled.z, plain.z, 1e-9)
    assert_close(scaled.score * 1e200, plain.score, 1e-9)


@pytest.mark.parametrize("unit", [1e-100, 1e9])
def test_z_of_the_pseudoinverse_does_not_depend_on_the_weights_unit(unit, route):
    weights = nx.to_numpy_array(weighted())
    plain, scaled = (
        rank(weights * one, SEEDS, Pseudoinverse(**L), permutations=0) for one in (1, unit)
    )
    assert_close(scaled.z, plain.z, 1e-6)


def test_missing_seeds_are_named_and_one_seed_is_enough():
    graph = nx.path_graph(["TP53", "MDM2", "ATM"])
    with pytest.warns(HaltingWarning) as caught:
        found = rank(graph, ["TP53", "atm", "BRCA1"])
    assert "'atm' (it has 'ATM'), 'BRCA1'" in str(caught[0].message)
    assert "too few seeds" in str(caught[1].message)
    assert (found.missing, found.validation, len(found.top())) == (("atm", "BRCA1"), [], 2)


@pytest.mark.parametrize(
    ("seeds", "options", "message"),
    [
        ([], {}, "No seed"),
        (["3"], {}, r"'3' \(it has 3\)"),
        ("seeds.txt", {}, "read_seeds"),
        (dict.fromkeys(range(20), 1), {}, "Every vertex"),
        (np.arange(20) > 15, {}, "like a mask"),
        (np.eye(20)[5], {}, "like a mask"),
        (pd.Series([10, 12]), {}, r"list\(seeds\)"),
        ({3: np.nan}, {}, "Give a number"),
        (SEEDS, {"kernel": PageRank()}, "positive weights"),
        (SEEDS, {"kernel": [PageRank(), Diffusion()]}, "not both"),
        (SEEDS, {"null": "degrees"}, "Did you mean 'degree'"),
        (SEEDS, {"permutations": -1}, "whole number"),
    ],
)
def test_refusals(seeds, options, message):
    with pytest.raises(HaltingError, match=message):
        rank(weighted(), seeds, **options)


def test_seeds_of_a_planted_group_find_it():
    graph = nx.planted_partition_graph(6, 100, 0.08, 0.004, seed=0)
    found = rank(graph, list(range(30)), permutations=0)
    assert max(auc for _, auc in found.validation) > found.degree_auc + 0.15
    assert len(set(found.top(50)) & set(range(30, 100))) > 30


def test_seeds_of_one_class_find_it_on_cora(shared):
    folder = shared / "datasets"
    graph, truth = read_labels(read_graph(folder / "cora.edges"), folder / "cora.labels.csv")
    members = [vertex for vertex, label in truth.items() if label == truth["0"]]
    seeds = np.random.default_rng(0).choice(members, 30, replace=False).tolist()
    found = rank(graph, seeds, permutations=0)
    assert max(auc for _, auc in found.validation) > found.degree_auc + 0.15
    assert len(set(found.top(50)) & set(members)) > 30
