"""Figures 1 and 3: accuracy by kernel, by parameter and by added edges."""

from collections.abc import Mapping, Sequence
from itertools import chain, cycle, groupby
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from halting.journal.records import Series
from halting.journal.runs import StoredRun
from halting.render.markup import Formula
from halting.render.style import GREY, LINES, WIDTH, footnote, literal, short
from halting.report import wording
from halting.report.accuracy import Accuracy, grid, kernel_accuracy, levels_of, select

# The parameters that get a panel, the paper's two first.
_PARAMETERS = {
    "lambda": "Decay $\\lambda$",
    "steps": "Number of steps $k$",
    "iterations": "Number of iterations $h$",
    "sigma": "Width $\\sigma$",
    "beta": "Parameter $\\beta$",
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
_WHOLE = ("steps", "iterations")
_FAMILIES = {"Label histogram": LINES[1], "Random walk": LINES[0], "": LINES[3]}
# The paper's three kernels of Figure 3 keep their lines in every figure.
_OWN_LINES = {
    "geometric": LINES[0],
    "histogram": LINES[1],
    "vertex-histogram": LINES[2],
}

_Curves = dict[str, dict[float, Accuracy]]


def figure_1(runs: Sequence[StoredRun], kernels: Sequence[str]) -> Figure:
    """Draw a row per run: the kernels, then accuracy against up to two of their parameters."""
    figure = Figure((WIDTH, _ROW * len(runs) + _NOTE))
    shown = [_row(figure, index, run, kernels) for index, run in enumerate(runs)]
    _explain(
        figure,
        [one for row in shown for one in row],
        "Whatever an axis does not show, C included, is selected on the inner folds.",
    )
    return figure


def figure_3(runs: Sequence[StoredRun], kernels: Sequence[str]) -> Figure:
    """Draw a panel per run: accuracy against the number of added edges."""
    figure, shown = Figure((WIDTH, 3.0), layout="constrained"), []
    for axes, run in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs, strict=True):
        levels = levels_of(run)
        curves = {k: {level: kernel_accuracy(run, k, level) for level in levels} for k in kernels}
        own = [one for curve in curves.values() for one in curve.values()]
        handles = _draw_curves(axes, curves)
        majority = 100 * run.entry.dataset.majority_share
        handles.append(axes.axhline(majority, color=GREY, lw=0.7, ls=":", label="Largest class"))
        facts = fill(f"{wording.repetitions(own)}; {wording.convergence(own)}", 115 // len(runs))
        note = axes.annotate(facts, (0.5, 1.02), xycoords=axes, ha="center", va="bottom", size=6.5)
        axes.annotate(
            _name(run), (0.5, 1), (0, 3), note, "offset points", ha="center", weight="bold"
        )
        axes.set(xlabel="Number of added edges", ylabel="Accuracy (%)")
        if np.diff(levels).min() >= 0.08 * levels[-1]:
            axes.set_xticks(levels, [f"{level:g}" for level in levels])
        shown += own
    figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 7))
    _explain(figure, shown, "Edges are added at random; each kernel's setting is selected.")
    return figure


def _row(figure: Figure, index: int, run: StoredRun, kernels: Sequence[str]) -> list[Accuracy]:
    accuracies = {kernel: kernel_accuracy(run, kernel) for kernel in kernels}
    swept = {name: curves for name in _PARAMETERS if (curves := _curves(run, kernels, name))}
    panels = list(swept)[:2]
    inch, top = 1 / figure.get_figheight(), 1 - index * _ROW / figure.get_figheight()
    layout = figure.add_gridspec(
        1,
        1 + len(panels),
        width_ratios=[max(0.2 * len(kernels), 0.9), *[1] * len(panels)],
        left=_LEFT / WIDTH,
        right=0.985,
        top=top - _HEAD * inch,
        bottom=top - (_ROW - _FOOT) * inch,
        wspace=0.08,
    )
    first, *others = np.ravel(layout.subplots(sharey=True, squeeze=False))
    _draw_kernels(first, accuracies)
    shown = list(accuracies.values())
    for axes, numeral, name in zip(others, ("ii", "iii"), panels, strict=False):
        curves = swept[name]
        # Above the panel, the legend can hide no point.
        axes.legend(handles=_draw_curves(axes, curves), ncols=len(curves), **_ABOVE)
        axes.set_title(f"({numeral})", loc="left", y=1)
        _parameter_axis(axes, run, name, [x for curve in curves.values() for x in curve])
        shown += [one for curve in curves.values() for one in curve.values()]
    # Counted by setting, since a curve may be partly there before its kernel is complete.
    fits = wording.convergence(select(run, [one]) for k in kernels for one in grid(run, k))
    figure.text(0.01, top - 0.18 * inch, _name(run), size=8.5, weight="bold")
    figure.text(0.01, top - 0.32 * inch, f"{wording.repetitions(shown)}; {fits}", size=7)
    return shown


def _name(run: StoredRun) -> str:
    normalised = " (normalised)" * run.entry.config["normalize"]
    return literal(short(wording.dataset_name(run))) + normalised


def _curves(run: StoredRun, kernels: Sequence[str], parameter: str) -> _Curves:
    """Return each kernel's accuracy at each value of a parameter, if it has several."""
    settings: dict[str, dict[float, list[Series]]] = {}
    for series in run.entry.series:
        if parameter in series.params and series.kernel in kernels and not series.added_edges:
            value = series.decay or series.params[parameter]
            settings.setdefault(series.kernel, {}).setdefault(value, []).append(series)
    return {
        kernel: {value: select(run, by_value[value]) for value in sorted(by_value)}
        for kernel, by_value in settings.items()
        if len(by_value) > 1
    }


def _parameter_axis(axes: Axes, run: StoredRun, name: str, values: list[float]) -> None:
    label, low, high = _PARAMETERS[name], min(values), max(values)
    if name in _WHOLE:
        axes.xaxis.set_major_locator(MaxNLocator(11 if high <= 10 else 5, integer=True))
        axes.set_xlim(low - 0.05 * (high - low), high + 0.05 * (high - low))
    else:
        axes.set(xscale="log", xlim=(low / 1.6, high * 1.6))
        axes.xaxis.set_minor_locator(NullLocator())
        if high < 100 * low:  # too few powers of ten to read the axis by
            axes.set_xticks([low, high], [f"{low:.3g}", f"{high:.3g}"])
    tops = {s.decay for s in run.entry.series if s.params.get(name) == "max" and not s.added_edges}
    if len(tops) == 1:
        label += f" (max = {tops.pop():.3g})"
    axes.set_xlabel(label)


def _label(kernel: str) -> str:
    symbol = wording.symbol(kernel)
    return f"${symbol.latex}$" if isinstance(symbol, Formula) else literal(symbol)


def _family(kernel: str) -> str:
    walks = kernel in ("geometric", "k-step", "exponential")
    return "Random walk" if walks else "Label histogram" if kernel.endswith("histogram") else ""


def _draw_kernels(axes: Axes, accuracies: Mapping[str, Accuracy]) -> None:
    kernels = sorted(accuracies, key=lambda kernel: list(_FAMILIES).index(_family(kernel)))
    start = 0
    for family, members in groupby(kernels, _family):
        points = {float(x): accuracies[kernel] for x, kernel in enumerate(members, start)}
        _draw(axes, points, _FAMILIES[family] | {"linestyle": "none"})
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
    axes.set_xticks(range(len(kernels)), map(_label, kernels), size=7 if start <= 8 else 6)
    if start > 8:
        axes.tick_params("x", labelrotation=35, pad=0)
    axes.set_title("(i)", loc="left", y=1)
    axes.set(ylabel="Accuracy (%)", xlim=(-0.5, len(kernels) - 0.5))


def _draw_curves(axes: Axes, curves: _Curves) -> list[Line2D]:
    """Draw a line per kernel, and return handles for a legend."""
    taken = [_OWN_LINES[kernel] for kernel in curves if kernel in _OWN_LINES]
    free, handles = [line for line in LINES if line not in taken], []
    # Once the colours run out they return, with markers that are new.
    spare = chain(free, (line | {"marker": new} for line, new in zip(cycle(free), "<>*pdhH8")))
    for kernel, points in curves.items():
        line = _OWN_LINES.get(kernel) or next(spare, free[0])
        _draw(axes, points, line)
        handles.append(Line2D([], [], label=_label(kernel), **line))
    return handles


def _draw(axes: Axes, points: Mapping[float, Accuracy], line: dict[str, Any]) -> None:
    """Draw means with their SD. What is undefined is left out, and flagged points are hollow."""
    x = np.array(list(points))
    means, sds = np.array([(one.mean, one.sd) for one in points.values()], float).T
    flagged = np.array([one.flagged for one in points.values()])
    # Circles go on top of the larger squares, so that both show where two kernels agree.
    layer = 3 if line["marker"] == "o" else 2
    size = 4.4 if line["marker"] == "s" else 3.6
    style: dict[str, Any] = line | {"markersize": size, "zorder": layer}
    axes.errorbar(x, means, sds, elinewidth=0.7, capsize=1.8, capthick=0.7, **style)
    [hollow] = axes.plot(x[flagged], means[flagged], **style)
    hollow.set(linestyle="none", mfc="white", zorder=layer + 0.5)
    axes.grid(axis="y", color="0.92", lw=0.5)


def _explain(figure: Figure, shown: Sequence[Accuracy], selection: str) -> None:
    counts = {one.repetitions for one in shown}
    notes = [
        "Means ± SD over repetitions." * (max(counts) > 1),
        "With one repetition the SD is undefined, so there is no bar." * (1 in counts),
        selection,
        "Hollow markers rest on fits that fell short." * any(one.flagged for one in shown),
        "Points without a complete repetition are left out." * (0 in counts),
    ]
    footnote(figure, " ".join(filter(None, notes)))
