import warnings

import numpy as np
import pytest
from report_runs import made_up, scores
from sklearn.metrics import roc_auc_score

from halting.render.style import print_style
from halting.report.figures import figure_1, figure_3, mean_roc, prediction_figures
from halting.selection.choice import Predictions

ONE = ["vertex-histogram"]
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


@pytest.mark.parametrize(("accuracy", "limits"), [(0.7, (65, 80)), (0.62, (60, 80))])
def test_the_papers_axis_is_widened_only_where_it_must_be(tmp_path, accuracy, limits):
    run = made_up(tmp_path, "NCI1", lambda *_: scores(accuracy), added_edges=[10], kernels=ONE)
    with print_style(), warnings.catch_warnings(action="error"):  # as when a layout collapses
        figure = figure_3([run], ONE)
        figure.draw_without_rendering()
    assert figure.axes[0].get_ylim() == limits


@pytest.mark.parametrize(
    ("kernels", "labels"),
    [
        ({"geometric": {"lambda": "max"}}, [""]),
        ({"k-step": {"weights": [[1, 1], [1, 2]]}}, [""]),
        ({"weisfeiler-lehman": {"vertices": ["labelled", "degree"]}}, ["", "iterations"]),
        ({"exponential": {}, "k-step": {}, "histogram": {}}, ["", "λ", "steps"]),
    ],
)
def test_panels_follow_the_config(tmp_path, kernels, labels):
    figure = figure_1([made_up(tmp_path, kernels=kernels)], list(kernels))
    assert len(figure.axes) == len(labels)
    assert all(word in axes.get_xlabel() for word, axes in zip(labels, figure.axes, strict=True))


def test_a_panel_shows_means_and_sds_and_flags_unconverged_fits(tmp_path):
    def score(series, repetition, _):
        k = series.params["steps"]
        return scores(0.5 + k / 10 + repetition / 50, unconverged=int(k == 2), worst_violation=0.5)

    run = made_up(tmp_path, score=score, kernels={"k-step": {"steps": [2, 1]}}, repetitions=3)
    figure = figure_1([run], ["k-step"])
    line, _, [bars] = figure.axes[1].containers[0]
    assert line.get_xydata().ravel().tolist() == pytest.approx([1, 62, 2, 72])
    assert bars.get_segments()[0][:, 1] == pytest.approx([60, 64])
    [hollow] = [one for one in figure.axes[1].lines if one.get_mfc() == "white"]
    assert hollow.get_xdata().tolist() == [2] and hollow.zorder > line.zorder
    texts = " ".join(text.get_text() for text in figure.texts)
    assert all(fact in texts for fact in ("3 repetitions", "50.00 %", "30 of 600", "0.5"))
