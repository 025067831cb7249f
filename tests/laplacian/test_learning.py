import re
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from laplacian_graphs import EVERY_KERNEL, L, assert_close, literal_kernel, ridge_oracle, weighted
from sklearn.model_selection import KFold

from halting import HaltingError, HaltingWarning
from halting.laplacian import (
    Diffusion,
    FromRegularizer,
    Pseudoinverse,
    PStep,
    Regularized,
    classify,
    learning,
    propagation,
    read_graph,
    read_labels,
    regress,
)


@pytest.fixture(params=["dense", "gram", "iterative"])
def path(request, monkeypatch):
    """Send small graphs down each way of solving the ridge system."""
    if request.param != "dense":
        monkeypatch.setattr(propagation, "DENSE_LIMIT", 0)
        monkeypatch.setattr(learning, "_FREE_GRAM", 0)
        monkeypatch.setattr(learning, "_TYPICAL_PRODUCTS", 99 if request.param == "gram" else 0)


@pytest.mark.parametrize("kernel", EVERY_KERNEL, ids=repr)
def test_against_kernel_ridge(kernel, path):
    graph, known = weighted(30), np.arange(12)
    matrix, values = literal_kernel(graph, kernel), np.random.default_rng(0).normal(5, 1, 12)
    expected = ridge_oracle(matrix, known, values - values.mean()) + values.mean()
    found = list(regress(graph, dict(enumerate(values)), kernel).labels.values())
    assert_close(found, np.r_[values, expected[12:]], 1e-5)

    scores = ridge_oracle(matrix, known, np.eye(3)[known % 3])
    result = classify(graph, dict(enumerate("xyz" * 4)), kernel)
    for vertex in set(range(12, 30)) - set(result.unreached):
        assert result.labels[vertex] == "xyz"[scores[vertex].argmax()]


def test_cross_validation_scores_and_chooses(path):
    graph, known = nx.cycle_graph(60), np.arange(0, 60, 3)
    values = np.sin(2 * np.pi * known / 60)
    candidates = [Diffusion(sigma, **L) for sigma in (0.1, 20, 3000)]
    result = regress(graph, dict(zip(known, values, strict=True)), candidates, seed=3)
    assert result.kernel == candidates[1]
    matrix, errors = literal_kernel(graph, candidates[1]), np.empty(20)
    for train, test in KFold(5, shuffle=True, random_state=3).split(known):
        mean = values[train].mean()
        fitted = ridge_oracle(matrix, known[train], values[train] - mean) + mean
        errors[test] = fitted[known[test]] - values[test]
    assert result.validation[1][1] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-2)


@pytest.mark.parametrize("kernel", [Diffusion(1), PStep(2), PStep(100)], ids=repr)
def test_vertices_beyond_the_kernels_reach_take_the_nearest_label(kernel, path):
    result = classify(nx.path_graph(200), {0: "left", 199: "right"}, kernel)
    assert list(result.labels.values()) == ["left"] * 100 + ["right"] * 100
    assert 100 in result.unreached


def test_components_without_a_label_take_the_majority_or_the_mean(path):
    graph = nx.disjoint_union_all([nx.path_graph(4), nx.path_graph(2), nx.empty_graph(1)])
    result = classify(graph, {0: "b", 2: "a", 3: "a"}, Regularized())
    assert [result.labels[v] for v in result.unreached] == ["a"] * 3
    assert regress(graph, {0: 1, 3: 5}, Regularized()).labels[6] == 3


@pytest.mark.parametrize("kernel", [None, Regularized(3), Pseudoinverse(**L)], ids=str)
def test_tied_classes_are_not_told_apart_by_rounding(kernel, path):
    result = classify(nx.complete_graph(40), dict(enumerate("abc" * 5)), kernel)
    assert set(list(result.labels.values())[15:]) == {"a"}
    assert sorted(result.tied + result.unreached) == list(range(15, 40))
    assert all(accuracy == pytest.approx(1 / 3) for _, accuracy in result.validation)


def test_a_tie_goes_to_the_commoner_class(path):
    graph = nx.disjoint_union(nx.path_graph(5), nx.empty_graph(1))
    result = classify(graph, {0: "rare", 4: "common", 5: "common"}, Diffusion(1))
    assert result.tied == (2,)
    assert list(result.labels.values()) == ["rare"] * 2 + ["common"] * 4


def test_the_estimate_allows_for_the_choice():
    graph, rng = weighted(80), np.random.default_rng(0)
    draws = [classify(graph, dict(enumerate(rng.permutation([0, 1] * 20)))) for _ in range(20)]
    estimate = np.mean([found.estimate for found in draws])
    assert estimate == pytest.approx(0.5, abs=0.03)
    assert np.mean([dict(found.validation)[found.kernel] for found in draws]) > estimate + 0.02
    found = regress(graph, dict(enumerate(rng.normal(0, 5, 40))))
    errors = [error for _, error in found.validation]
    assert min(errors) < found.estimate < max(errors)


def test_by_default_a_hub_is_not_given_more_than_its_neighbours():
    graph = nx.disjoint_union(nx.star_graph(50), nx.star_graph(50))
    values = dict.fromkeys(range(1, 11), 1.0) | dict.fromkeys(range(52, 62), 3.0)
    found = regress(graph, values).labels
    assert [found[0], found[51]] == pytest.approx([1, 3], abs=0.05)


def test_one_label_per_class_cannot_be_cross_validated():
    with pytest.warns(HaltingWarning, match="too few labels"):
        result = classify(nx.barbell_graph(5, 0), {0: "a", 9: "b"})
    assert "".join(result.labels.values()) == "aaaaabbbbb"


def test_a_singular_regulariser_is_solved_densely(path):
    labels = {0: 1.0, 5: 2.0, 9: 7.0}
    ours = regress(weighted(), labels, FromRegularizer(lambda x: x)).labels
    assert ours == pytest.approx(regress(weighted(), labels, Pseudoinverse()).labels, rel=1e-5)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: classify(weighted(), {}), "No vertex is labelled"),
        (lambda: classify(weighted(), {"3": "a"}), "'3' is not in the graph"),
        (lambda: classify(weighted(), {3: np.nan}), "Leave it out"),
        (lambda: classify(weighted(), {3: "a"}, "diffusion"), "Give a kernel"),
        (lambda: classify(weighted(), {3: "a"}, ridge=0), "ridge must be a positive"),
        (lambda: classify(weighted(), {3: "a", 4: "a"}), "laplacian rank"),
        (lambda: regress(weighted(), {3: 1, 4: 1.0}), "laplacian rank"),
        (lambda: regress(weighted(), {3: "a"}), "use classify"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(HaltingError, match=message):
        attempt()


def citations(shared, name):
    folder = shared / "datasets"
    return read_labels(read_graph(folder / f"{name}.edges"), folder / f"{name}.labels.csv")


@pytest.mark.parametrize(("kernel", "reference"), [(Regularized(10), 77.9), (Diffusion(10), 78.1)])
def test_cora_reference_accuracy(shared, kernel, reference):
    graph, truth = citations(shared, "cora")
    assert max(Counter(truth.values()).values()) / 2708 == pytest.approx(0.302, abs=5e-4)
    accuracies = []
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(2708).astype(str).tolist()
        found = classify(graph, {vertex: truth[vertex] for vertex in order[:271]}, kernel).labels
        accuracies.append(np.mean([found[vertex] == truth[vertex] for vertex in order[271:]]))
    assert 100 * np.mean(accuracies) == pytest.approx(reference, abs=0.5)


def test_citeseer_has_isolated_and_unlabelled_vertices(shared):
    with pytest.warns(HaltingWarning, match="isolated vertices"):
        graph, truth = citations(shared, "citeseer")
    assert (len(graph), len(truth)) == (3327, 3312)
    found = classify(graph, dict(list(truth.items())[::10])).labels
    assert len(found) == 3327
    assert np.mean([found[vertex] == label for vertex, label in truth.items()]) > 0.5


def test_files_with_isolated_and_unlabelled_vertices(tmp_path):
    planted = nx.planted_partition_graph(3, 60, 0.2, 0.01, seed=0)
    nx.write_edgelist(planted, tmp_path / "g.edges", data=False)
    rows = "".join(f"{vertex},group {vertex // 60 % 3}\n" for vertex in range(5, 183))
    (tmp_path / "labels.csv").write_text("node,label\n" + rows)
    with pytest.warns(HaltingWarning, match="isolated vertices"):
        graph, truth = read_labels(read_graph(tmp_path / "g.edges"), tmp_path / "labels.csv")
    assert (len(graph), len(truth)) == (183, 178)
    found = classify(graph, dict(list(truth.items())[::10])).labels
    assert len(found) == 183
    assert np.mean([found[vertex] == label for vertex, label in truth.items()]) > 0.8


def test_every_route_validates_alike(monkeypatch):
    graph = nx.planted_partition_graph(3, 60, 0.1, 0.02, seed=0)
    labels = {vertex: vertex // 60 for vertex in range(0, 180, 3)}
    kernels = [Diffusion(3), Diffusion(100), Regularized(1e5), Diffusion(1, **L), Diffusion(10)]
    dense = classify(graph, labels, kernels)
    monkeypatch.setattr(propagation, "DENSE_LIMIT", 0)
    assert classify(graph, labels, kernels, n_jobs=2) == dense
    monkeypatch.setattr(learning, "_FREE_GRAM", 0)
    monkeypatch.setattr(learning, "_TYPICAL_PRODUCTS", 0)
    iterative = classify(graph, labels, kernels)
    assert (iterative.labels, iterative.kernel) == (dense.labels, dense.kernel)
    # The two flattest kernels leave the classes' scores nearly equal.
    for place in (0, 3, 4):
        assert iterative.validation[place] == dense.validation[place]


def test_a_fit_that_does_not_converge_raises():
    labels = dict(enumerate(np.sin(np.arange(90) ** 2)))
    with pytest.raises(HaltingError, match=r"not converge.*1e-30"):
        regress(nx.path_graph(3000), labels, Diffusion(20), ridge=1e-30)


def test_progress_is_shown(path, capsys):
    classify(weighted(30), dict(enumerate("xyz" * 4)), progress=True)
    assert re.search("Kernels|Cross-validating", capsys.readouterr().err)
