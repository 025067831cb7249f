"""Figures 1 and 3: accuracy by kernel, by parameter and by added edges."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from statistics import fmean
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from halting.experiments.journal import Series
from halting.experiments.results import StoredRun
from halting.render.style import GREY, LINES, WIDTH
from halting.report import wording
from halting.report.accuracy import Accuracy, grid, kernel_accuracy, levels_of, metric_of, select
from halting.report.curves import draw, draw_curves, explain, fit_to_paper, kernel_label, run_title
from halting.report.paper import FIGURE_1_AXES, FIGURE_3_AXES, setup_departure

# The parameters that get a panel, the paper's two first.
_PARAMETERS = {
    "lambda": "Decay λ",
    "steps": "Number of steps $k$",
    "iterations": "Number of iterations $h$",
    "sigma": "Width σ",
    "beta": "Parameter β",
}
# Figure 1 is laid out by hand, in inches, so that its rows line up.
_ROW, _HEAD, _FOOT, _NOTE, _LEFT = 2.5, 0.58, 0.45, 0.35, 0.55
_ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "borderaxespad": 0,
    "columnspacing": 0.8,
    "handletextpad": 0.4,
}
_SMALL_LINE = 8  # the height of a line of small print, in points
_WHOLE = ("steps", "iterations")
_FAMILIES = {"Label histogram": LINES[1], "Random walk": LINES[0], "": LINES[3]}

_Curves = dict[str, dict[float, Accuracy]]


def figure_1(runs: Sequence[StoredRun], kernels: Sequence[str]) -> Figure:
    """Draw a row per run: the kernels, then accuracy against up to two of their parameters."""
    figure = Figure((WIDTH, _ROW * len(runs) + _NOTE))
    shown = [_row(figure, index, run, kernels) for index, run in enumerate(runs)]
    explain(
        figure,
        [one for row in shown for one in row],
        "Whatever an axis does not show, C included, is selected on the inner folds.",
    )
    return figure


def figure_3(runs: Sequence[StoredRun], kernels: Sequence[str], same_axis: bool = False) -> Figure:
    """Draw a panel per run: accuracy against the number of added edges."""
    figure = Figure((WIDTH, 3.1), layout="constrained")
    panels = figure.subplots(1, len(runs), squeeze=False)[0]
    shown: list[list[Accuracy]] = []
    for axes, run in zip(panels, runs, strict=True):
        levels = levels_of(run)
        curves = {k: {level: kernel_accuracy(run, k, level) for level in levels} for k in kernels}
        own = [one for curve in curves.values() for one in curve.values()]
        handles = draw_curves(axes, curves)
        facts = "\n".join(fill(part, 125 // len(runs)) for part in _facts(own, own))
        axes.text(0.5, 1.02, facts, transform=axes.transAxes, ha="center", va="bottom", size=6.5)
        above = 7 + _SMALL_LINE * len(facts.splitlines())
        axes.set_title(run_title(run), y=1, pad=above, size=8, weight="bold")
        axes.set(xlabel="Number of added edges", ylabel=wording.measure(metric_of(run)))
        if min(np.diff(levels), default=np.inf) >= 0.08 * levels[-1]:
            axes.set_xticks(levels, [f"{level:g}" for level in levels])
        shown.append(own)
    every = [one for own in shown for one in own]
    for axes, run, own in zip(panels, runs, shown, strict=True):
        if printed := _printed_range(run, FIGURE_3_AXES):
            fit_to_paper(axes, printed, every if same_axis else own)
        elif (baseline := max(own, key=lambda one: one.repetitions).baseline) is not None:
            axes.axhline(baseline, color=GREY, lw=0.7, ls=":")
    figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 7))
    explain(figure, every, "Edges are added at random; each kernel's setting is selected.")
    return figure


def _printed_range(run: StoredRun, ranges: Mapping[str, tuple[int, int]]) -> tuple[int, int] | None:
    return None if setup_departure(run) else ranges.get(run.entry.dataset.name)


def _facts(shown: Sequence[Accuracy], fitted: Sequence[Accuracy]) -> list[str]:
    """Return a phrase on the repetitions and the trivial baseline, and one on the fits."""
    fullest = max(shown, key=lambda one: one.repetitions)
    name = "largest class" if fullest.metric.name == "accuracy" else "baseline"
    baseline = f"{name} {wording.number(fullest.baseline, fullest)}" + " %" * (fullest.scale == 100)
    return [f"{wording.repetitions(shown)}; {baseline}", wording.convergence(fitted)]


def _row(figure: Figure, index: int, run: StoredRun, kernels: Sequence[str]) -> list[Accuracy]:
    accuracies = {kernel: kernel_accuracy(run, kernel) for kernel in kernels}
    swept = {name: curves for name in _PARAMETERS if (curves := _curves(run, kernels, name))}
    panels = list(swept)[:2]
    printed = _printed_range(run, FIGURE_1_AXES)
    inch, top = 1 / figure.get_figheight(), 1 - index * _ROW / figure.get_figheight()
    layout = figure.add_gridspec(
        1,
        1 + len(panels),
        width_ratios=[max(0.2 * len(kernels), 0.9), *[1] * len(panels)],
        left=_LEFT / WIDTH,
        right=0.985,
        top=top - _HEAD * inch,
        bottom=top - (_ROW - _FOOT) * inch,
        wspace=0.17 if printed else 0.08,
    )
    first, *others = np.ravel(layout.subplots(sharey=not printed, squeeze=False))
    _draw_kernels(first, accuracies)
    first.set_ylabel(wording.measure(metric_of(run)))
    points = [list(accuracies.values())]
    for axes, numeral, name in zip(others, ("ii", "iii"), panels, strict=False):
        curves = swept[name]
        # Above the panel, the legend can hide no point.
        axes.legend(handles=draw_curves(axes, curves), ncols=len(curves), **_ABOVE)
        axes.set_title(f"({numeral})", loc="left", y=1)
        _parameter_axis(axes, run, name, [x for curve in curves.values() for x in curve])
        points.append([one for curve in curves.values() for one in curve.values()])
    for axes, own in zip((first, *others), points, strict=True):
        if printed:
            fit_to_paper(axes, printed, own)
    shown = [one for own in points for one in own]
    # Counted by setting, since a curve may be partly there before its kernel is complete.
    fitted = [select(run, [one]) for kernel in kernels for one in grid(run, kernel)]
    figure.text(0.01, top - 0.18 * inch, run_title(run), size=8.5, weight="bold")
    figure.text(0.01, top - 0.32 * inch, "; ".join(_facts(shown, fitted)), size=7)
    return shown


def _curves(run: StoredRun, kernels: Sequence[str], parameter: str) -> _Curves:
    """Return each kernel's accuracy at each value of a parameter, if it has several."""
    settings: dict[str, dict[Any, list[Series]]] = {}
    for series in run.entry.series:
        if parameter in series.params and series.kernel in kernels and not series.added_edges:
            # Each draw of replaced edges has its own `max`, and they make one point.
            drawn = series.repetition is not None
            value = series.params[parameter] if drawn or parameter != "lambda" else series.decay
            settings.setdefault(series.kernel, {}).setdefault(value, []).append(series)
    places = {
        kernel: {_place(value, own): own for value, own in by_value.items()}
        for kernel, by_value in settings.items()
        if len(by_value) > 1
    }
    return {kernel: {x: select(run, own[x]) for x in sorted(own)} for kernel, own in places.items()}


def _place(value: Any, series: Sequence[Series]) -> float:
    return fmean(one.decay or 0 for one in series) if value == "max" else value


def _parameter_axis(axes: Axes, run: StoredRun, name: str, values: list[float]) -> None:
    label, low, high = _PARAMETERS[name], min(values), max(values)
    if name in _WHOLE:
        axes.xaxis.set_major_locator(MaxNLocator(11 if high <= 10 else 5, integer=True))
        axes.set_xlim(low - 0.05 * (high - low), high + 0.05 * (high - low))
    else:
        axes.set(xscale="log", xlim=(low / 1.5, high * 1.5))
        axes.xaxis.set_minor_locator(NullLocator())
        if high < 100 * low:  # too few powers of ten to read the axis by
            axes.set_xticks([low, high], [f"{low:.3g}", f"{high:.3g}"])
    tops = {s.decay for s in run.entry.series if s.params.get(name) == "max" and not s.added_edges}
    if len(tops) == 1:
        label += f" (max = {tops.pop():.3g})"
    axes.set_xlabel(label)


def _family(kernel: str) -> str:
    walks = kernel in ("geometric", "k-step", "exponential", "marginalized", "node-centric")
    return "Random walk" if walks else "Label histogram" if kernel.endswith("histogram") else ""


def _draw_kernels(axes: Axes, accuracies: Mapping[str, Accuracy]) -> None:
    kernels = sorted(accuracies, key=lambda kernel: list(_FAMILIES).index(_family(kernel)))
    start = 0
    for family, members in groupby(kernels, _family):
        points = {float(x): accuracies[kernel] for x, kernel in enumerate(members, start)}
        draw(axes, points, _FAMILIES[family] | {"linestyle": "none"})
        if start:
            axes.axvline(start - 0.5, color="0.8", lw=0.6)
        axes.annotate(
            family if len(points) > 1 else "",
            (start + (len(points) - 1) / 2, 0),
            (0, -21),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            ha="center",
            va="top",
        )
        start += len(points)
    axes.set_xticks(range(len(kernels)), map(kernel_label, kernels), size=7 if start <= 8 else 6)
    if start > 8:
        axes.tick_params("x", labelrotation=35, pad=0)
    axes.set_title("(i)", loc="left", y=1)
    axes.set_xlim(-0.5, len(kernels) - 0.5)
