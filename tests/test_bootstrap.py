import numpy as np
import pytest
from trained_models import trainer

from halting.bootstrap import corrected_score
from halting.graphs.generators import chain_graphs
from halting.selection.metrics import METRICS, Answers, resampled_scores


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_scores_of_a_resample_are_scikit_learns(name, n_classes):
    rng, metric = np.random.default_rng(0), METRICS[name]
    truth = rng.integers(n_classes, size=30)
    ranked = metric.reads == "scores"
    columns = [1 if n_classes == 2 else n_classes] * ranked
    outputs = rng.integers(n_classes, size=(3, 30, *columns))
    scores = resampled_scores(metric, truth, outputs)
    for samples in (np.arange(30), rng.integers(30, size=30), np.flatnonzero(truth < 2)):
        answers = [Answers(row[samples], row[samples] if ranked else None) for row in outputs]
        expected = [metric.sign * metric(truth[samples], one) for one in answers]
        assert scores(samples) == pytest.approx(expected)


def test_the_best_of_many_guesses_is_corrected_to_chance_and_a_true_winner_is_kept():
    rng, found = np.random.default_rng(0), []
    for _ in range(20):
        hits = rng.random((100, 60)) < 0.5
        corrected = corrected_score(lambda at, h=hits: h[:, at].mean(1), np.arange(60), draws=50)
        found.append((hits.mean(axis=1).max(), corrected))
    best, corrected = np.mean(found, axis=0)
    assert best > 0.63 and corrected == pytest.approx(0.5, abs=0.03)
    hits[7] = True
    assert corrected_score(lambda at: hits[:, at].mean(1), np.arange(60)) == 1


def test_units_are_drawn_whole_and_one_unit_gives_no_estimate():
    units = np.arange(12) // 3

    def scores(items):
        assert (np.ptp(np.bincount(items, minlength=12).reshape(4, 3), axis=1) == 0).all()
        return np.ones(1)

    assert corrected_score(scores, units, draws=20) == 1
    assert np.isnan(corrected_score(scores, units * 0, draws=20))


@pytest.mark.parametrize("metric", ["accuracy", "roc-auc"])
def test_train_estimates_chance_for_shuffled_classes(tmp_path, metric):
    graphs, rng = chain_graphs(80, seed=0)[0], np.random.default_rng(0)
    kernels, keys = {"weisfeiler-lehman": {"iterations": [0, 1, 3]}}, {"C": [0.01, 1, 100]}
    records = [
        trainer(tmp_path)(kernels, rng.permutation(80) % 2, graphs, metric=metric, **keys)[
            0
        ].training
        for _ in range(20)
    ]
    marked, estimate = (
        np.mean([r[key] for r in records]) for key in ("selection_score", "estimate")
    )
    assert estimate == pytest.approx(0.5, abs=0.03) and marked > estimate + 0.02
