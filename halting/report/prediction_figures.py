"""Figures of out-of-fold predictions: ROC curves, and predicted against true values."""

from collections.abc import Mapping, Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure

from halting.arrays import Floats
from halting.experiments.results import StoredRun
from halting.render.markup import one_line
from halting.render.style import BLUE, GREY, WIDTH, footnote, literal, short
from halting.report.accuracy import Choice, kernel_accuracy, kernels_of, metric_of
from halting.report.curves import kernel_label, lines_of, run_title
from halting.selection.choice import Predictions

_RATES = np.linspace(0, 1, 501)  # the false positive rates at which curves are averaged
_COLUMNS = 4
_CROWD = 1000  # more points than this are drawn small

_Folds = Mapping[str, Sequence[Choice]]


def prediction_figures(run: StoredRun) -> dict[str, Figure]:
    """Draw what the records' predictions allow, by file name."""
    if not any(record.scores.predictions for record in run.records.values()):
        return {}
    folds = {kernel: own for kernel in kernels_of(run) if (own := _first_repetition(run, kernel))}
    if metric_of(run).regression:
        return {"predicted": _predicted_figure(run, folds)} if folds else {}
    ranked = {
        kernel: own for kernel, own in folds.items() if all(p.scores for p in _said(run, own))
    }
    return {"roc": _roc_figure(run, ranked)} if ranked else {}


def _first_repetition(run: StoredRun, kernel: str) -> list[Choice]:
    own = [one for one in kernel_accuracy(run, kernel).choices if one.record.repetition == 0]
    return own if len(_said(run, own)) == len(own) else []


def _said(run: StoredRun, choices: Sequence[Choice]) -> list[Predictions]:
    return [said for one in choices if (said := run.predictions(one.record))]


def mean_roc(folds: Sequence[Predictions]) -> tuple[Floats, float]:
    """Return the mean true positive rate at each of `_RATES`, and the mean area under the curve.

    Curves are averaged, not scores pooled: each fold has its own model, with its own scale. With
    more than two classes, each class is ranked against the rest.
    """
    from sklearn.metrics import auc, roc_curve  # slow to import, and few reports need it

    curves, areas = [], []
    for fold in folds:
        truth, scores = np.array(fold.truth), np.array(fold.scores)
        codes = [1] if scores.shape[1] == 1 else range(scores.shape[1])
        own = [
            roc_curve(truth == code, column)[:2]
            for code, column in zip(codes, scores.T, strict=True)
            if 0 < np.mean(truth == code) < 1
        ]
        if own:
            curves.append(np.mean([np.interp(_RATES, *curve) for curve in own], axis=0))
            areas.append(np.mean([auc(*curve) for curve in own]))
    if not curves:
        return np.full(len(_RATES), np.nan), np.nan
    return np.mean(curves, axis=0), float(np.mean(areas))


def _roc_figure(run: StoredRun, folds: _Folds) -> Figure:
    figure = Figure((0.7 * WIDTH, 3.5), layout="constrained")
    axes = figure.add_subplot()
    for kernel, line in lines_of(folds).items():
        rates, area = mean_roc(_said(run, folds[kernel]))
        label = f"{kernel_label(kernel)} ({area:.3f})"
        axes.plot([0, *_RATES], [0, *rates], **line, markevery=(40, 100), label=label)
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.7, ls=":", label="Chance (0.500)")
    axes.set(
        xlabel="False positive rate", ylabel="True positive rate", xlim=(-0.01, 1), ylim=(0, 1.01)
    )
    axes.set_title(run_title(run), weight="bold")
    figure.legend(loc="outside right center", title="Kernel (AUC)")
    classes = run.entry.dataset.classes or ()
    positive = (
        f"The positive class is {literal(short(one_line(classes[1])))}."
        if len(classes) == 2
        else "Each class is ranked against the rest, and the classes weigh the same."
    )
    footnote(figure, f"The mean curve over the test folds of the first repetition. {positive}")
    return figure


def _predicted_figure(run: StoredRun, folds: _Folds) -> Figure:
    columns, rows = min(len(folds), _COLUMNS), ceil(len(folds) / _COLUMNS)
    side = min(WIDTH / columns, 3.0)
    figure = Figure((side * columns, (side + 0.15) * rows + 0.65), layout="constrained")
    metric, first = metric_of(run), None
    for index, (kernel, choices) in enumerate(folds.items()):
        axes = figure.add_subplot(
            rows, columns, index + 1, sharex=first, sharey=first, box_aspect=1
        )
        first = first or axes
        truth = [value for fold in _said(run, choices) for value in fold.truth]
        predicted = [value for fold in _said(run, choices) for value in fold.predicted]
        size = 2.5 if len(truth) > _CROWD else 5
        axes.plot(truth, predicted, ".", color=BLUE, ms=size, mew=0, alpha=0.6, rasterized=True)
        ends = [min(truth + predicted), max(truth + predicted)]
        axes.plot(ends, ends, color=GREY, lw=0.7, ls="--")  # which also makes both axes alike
        score = metric.format(float(np.mean([one.value for one in choices])))
        axes.set_title(f"{kernel_label(kernel)}: {metric.title} {score}")
        axes.set(xlabel="True", ylabel="" if index % columns else "Predicted")
    figure.suptitle(run_title(run), size=8.5, weight="bold")
    footnote(figure, "Each graph as predicted in its test fold of the first repetition.")
    return figure
