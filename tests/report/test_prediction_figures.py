import numpy as np
import pytest
from report_runs import made_up, scores
from sklearn.metrics import roc_auc_score

from halting.report.prediction_figures import mean_roc, prediction_figures
from halting.selection.choice import Predictions

STEPS = {"kernels": {"k-step": {"steps": [1, 2]}}, "outer_folds": 2}


def said(truth, predicted=None, scores=None):
    predicted = truth if predicted is None else predicted
    return Predictions(graphs=range(len(truth)), truth=truth, predicted=predicted, scores=scores)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_mean_curve_has_the_mean_of_the_folds_areas(classes):
    rng, truth = np.random.default_rng(0), np.arange(30) % classes
    # Rounded, so that there are ties, and on a scale of its own in each fold.
    own = [k * (np.eye(classes)[truth] + rng.normal(size=(30, classes))).round() for k in (1, 9)]
    ranked = [1] if classes == 2 else range(classes)
    expected = np.mean([roc_auc_score(truth == c, one[:, c]) for one in own for c in ranked])
    rates, area = mean_roc([said(truth, scores=one[:, ranked].tolist()) for one in own])
    assert area == pytest.approx(expected) and rates.mean() == pytest.approx(expected, abs=0.003)


def test_the_roc_figure_shows_the_selected_setting(tmp_path):
    def score(series, *_):
        sign = 1 if series.params["steps"] == 2 else -1
        made = said([0, 0, 1, 1], scores=[[sign * one] for one in (1, 3, 2, 4)])
        return scores(0.5, 0.5 + sign / 4, test_score=0.5 + sign / 4, predictions=made)

    figures = prediction_figures(made_up(tmp_path, score=score, metric="roc-auc", **STEPS))
    assert list(figures) == ["roc"]
    curve = figures["roc"].axes[0].lines[0]
    assert curve.get_label().endswith("(0.750)")
    assert np.interp([0.25, 0.75], *curve.get_data()).tolist() == [0.5, 1]


def test_predictions_are_drawn_against_the_truth_once_a_repetition_is_complete(tmp_path):
    def score(series, _, fold):
        error = series.params["steps"]
        return scores(0, -error, test_score=error, predictions=said([fold], [fold + error]))

    run = made_up(tmp_path, score=score, metric="rmse", **STEPS)
    [axes] = prediction_figures(run)["predicted"].axes
    assert axes.lines[0].get_xydata().tolist() == [[0, 1], [1, 2]] and "RMSE 1" in axes.get_title()
    run.records.popitem()
    assert prediction_figures(run) == {} == prediction_figures(made_up(tmp_path, **STEPS))
