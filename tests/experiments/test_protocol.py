import numpy as np
import pandas as pd
import pytest
from dataset_files import BUNDLED
from experiment_runs import nested_folds, run, write_config
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC

import halting
from halting.experiments.experiment import Experiment
from halting.experiments.results import load_run
from halting.selection.config import read_config
from halting.selection.folds import TEST, fold_seeds
from halting.selection.search import evaluate

MUTAG = BUNDLED / "MUTAG"
COSTS = np.array([0.125, 2.0, 32.0])


class SettingSVC(SVC):
    """An SVC on sample numbers, whose Gram matrix is a parameter to search."""

    grams = ()

    def __init__(self, C=1.0, setting=0):
        super().__init__(C=C, kernel="precomputed")
        self.setting = setting

    def fit(self, X, y):
        self.train_ = X[:, 0]
        return super().fit(self.grams[self.setting][np.ix_(self.train_, self.train_)], y)

    def predict(self, X):
        return super().predict(self.grams[self.setting][np.ix_(X[:, 0], self.train_)])

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = False
        return tags


@pytest.mark.parametrize("solver", ["libsvm", "auto"])
def test_nested_accuracy_equals_grid_search(solver, tmp_path, monkeypatch):
    text = f"""
        dataset: {MUTAG}
        kernels: {{weisfeiler-lehman: {{iterations: [1, 2, 4]}}}}
        C: [0.125, 2, 32]
        outer_folds: 4
        inner_folds: 3
        repetitions: 2
        seed: 5
        normalize: true
        solver: {solver}"""
    run(write_config(tmp_path, text), tmp_path)
    data = halting.load_dataset(MUTAG)
    kernels = [halting.WeisfeilerLehman(iterations=h, normalize=True) for h in (1, 2, 4)]
    monkeypatch.setattr(SettingSVC, "grams", [k.fit_transform(data.graphs) for k in kernels])
    samples, y = np.arange(len(data.classes))[:, None], data.classes
    scores = np.empty((2, 4))
    for repetition, fold in np.ndindex(2, 4):
        outer_seed, inner_seed = fold_seeds(5, repetition, fold)
        outer = StratifiedKFold(4, shuffle=True, random_state=outer_seed)
        train, test = list(outer.split(samples, y))[fold]
        inner = StratifiedKFold(3, shuffle=True, random_state=inner_seed)
        search = GridSearchCV(SettingSVC(), {"C": COSTS, "setting": [0, 1, 2]}, cv=inner)
        scores[repetition, fold] = search.fit(samples[train], y[train]).score(
            samples[test], y[test]
        )
    [row] = pd.read_csv(tmp_path / "small" / "accuracy.csv").itertuples()
    means = 100 * scores.mean(axis=1)
    assert (row.mean, row.sd) == pytest.approx((means.mean(), means.std(ddof=1)), abs=0.006)


@pytest.mark.parametrize("solver", ["libsvm", "newton"])
def test_multiclass_inner_scores_equal_grid_search(solver):
    rng = np.random.default_rng(0)
    y = np.arange(120) % 4
    x = rng.normal(size=(120, 5)) + rng.normal(size=(4, 5))[y]
    gram, folds = x @ x.T, nested_folds(y, 4, 3, 1, (7, 8))
    train, test = np.flatnonzero(folds != TEST), np.flatnonzero(folds == TEST)
    inner = StratifiedKFold(3, shuffle=True, random_state=8)
    search = GridSearchCV(SVC(kernel="precomputed"), {"C": COSTS}, cv=inner)
    search.fit(gram[np.ix_(train, train)], y[train])
    scores = evaluate(gram, y, folds, COSTS, solver)
    assert scores.inner_scores == pytest.approx(search.cv_results_["mean_test_score"], abs=1e-8)
    assert search.best_params_["C"] == scores.C
    assert scores.test_correct / len(test) == search.score(gram[np.ix_(test, train)], y[test])


@pytest.mark.parametrize("solver", ["libsvm", "newton"])
def test_shuffled_classes_give_chance(solver):
    data = halting.load_dataset("synthetic")
    gram = halting.WeisfeilerLehman(iterations=3).fit_transform(data.graphs)

    def accuracy(y):
        folds = (nested_folds(y, 4, 3, fold, (1, 2)) for fold in range(4))
        return sum(evaluate(gram, y, f, COSTS, solver).test_correct for f in folds) / len(y)

    shuffles = [np.random.default_rng(seed).permutation(data.classes) for seed in range(10)]
    assert np.mean([accuracy(y) for y in shuffles]) == pytest.approx(0.5, abs=0.04)
    assert accuracy(data.classes) > 0.7


def test_added_edges_lower_max_and_trim_its_grid(tmp_path):
    text = "dataset: synthetic\nkernels: {geometric: {lambda: [1e-3, 0.1, max]}}\nadded_edges: 60"
    series = Experiment(read_config(write_config(tmp_path, text))).series.values()
    decays = {(one.added_edges, one.params["lambda"]): one.decay for one in series}
    assert list(decays) == [(0, 1e-3), (0, 0.1), (0, "max"), (60, 1e-3), (60, "max")]
    assert decays[60, "max"] < min(0.1, decays[0, "max"])


def test_capped_fits_are_recorded_and_shown(tmp_path, monkeypatch):
    monkeypatch.setattr("halting.svm.libsvm.ITERATION_CAP", 1)
    text = "dataset: synthetic\nkernels: [vertex-histogram]\nC: 1\nsolver: libsvm\nrepetitions: 1"
    output = run(write_config(tmp_path, text), tmp_path)
    assert sum(r.scores.capped for r in load_run(tmp_path / "small").records.values()) == 110
    assert "110" in output and "cap" in output
