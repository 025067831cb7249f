"""The figures of runs: of their scores, their surveys of pairs and their predictions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, cycle, groupby
from math import ceil, floor
from statistics import fmean
from textwrap import fill
from typing import Any
from unicodedata import normalize

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from halting.arrays import Floats
from halting.experiments.journal import Series
from halting.experiments.results import StoredRun
from halting.kernels.catalog import KERNELS
from halting.render.markup import Formula, one_line
from halting.render.plotted import Panel
from halting.render.style import BLACK, GREY, LINES, WIDTH, footnote, literal, short, text_scale
from halting.report import wording
from halting.report.accuracy import (
    Accuracy,
    Choice,
    grid,
    kernel_accuracy,
    kernels_of,
    levels_of,
    metric_of,
    select,
)
from halting.report.paper import (
    FIGURE_1_AXES,
    FIGURE_2_AXES,
    FIGURE_3_AXES,
    FIGURE_3_LEVELS,
    Published,
    changes,
    departure,
    published,
)
from halting.selection.choice import Predictions

# What the figures share: lines with error bars, labels, axes and footnotes.

Line = dict[str, Any]
Curve = Mapping[float, Accuracy]

# The paper's three kernels of Figure 3 keep their lines in every figure.
OWN_LINES = {"geometric": LINES[0], "histogram": LINES[1], "vertex-histogram": LINES[2]}
PAPERS_LINE: Line = {"color": GREY, "linestyle": "-", "marker": "x", "lw": 0.5, "mew": 0.8}
_AXIS_STEP = 5  # of the paper's accuracy axes, in points


def run_title(run: StoredRun) -> str:
    """Return the dataset's name, with what sets the run apart."""
    normalised = " (normalised)" * (run.entry.config["normalize"] in (True, [True]))
    name = literal(short(wording.dataset_name(run))) + normalised
    return ", ".join([name, *wording.graph_changes(run)])


def kernel_label(kernel: str) -> str:
    """Return a kernel's symbol for Matplotlib."""
    symbol = wording.symbol(kernel)
    return f"${symbol.latex}$" if isinstance(symbol, Formula) else literal(symbol)


def typeset(text: str) -> str:
    r"""Return a label of our own for Matplotlib, with its symbols and powers as mathematics.

    >>> print(typeset("K_GR, C ≤ 2⁻⁷"))
    $K_\mathrm{GR}$, C ≤ 2$^{−7}$
    """
    symbols = {wording.symbol(kernel): kernel_label(kernel) for kernel in KERNELS}
    text = re.sub(r"K(×ᵏ|_[A-Z]+)", lambda found: symbols[found[0]], text)
    # Beside mathematics, Matplotlib has no font to fall back on for ⁷ and the like.
    return re.sub("[⁻⁰¹²³⁴-⁹]+", lambda found: f"$^{{{normalize('NFKC', found[0])}}}$", text)


def lines_of(kernels: Iterable[str]) -> dict[str, Line]:
    """Give each kernel a line of its own."""
    names = list(kernels)
    free = [line for line in LINES if line not in map(OWN_LINES.get, names)]
    # Once the colours run out they return, with markers that are new.
    spare = chain(free, (line | {"marker": new} for line, new in zip(cycle(free), "<>*pdhH8")))
    return {kernel: OWN_LINES.get(kernel) or next(spare, free[0]) for kernel in names}


def draw_curves(panel: Panel, curves: Mapping[str, Curve]) -> list[Line2D]:
    """Draw a line per kernel, and return handles for a legend."""
    lines = lines_of(curves)
    for kernel, curve in curves.items():
        draw(panel, kernel, curve, lines[kernel])
    return [Line2D([], [], label=kernel_label(kernel), **lines[kernel]) for kernel in curves]


def draw(panel: Panel, series: str, points: Curve, line: Line, ticks: Sequence[Any] = ()) -> None:
    """Draw means with their SD. What is undefined is left out, and flagged points are hollow.

    If the axis is one of categories, `ticks` has the one at each place.
    """
    axes, x = panel.axes, np.array(list(points))
    for place, one in points.items():
        if one.repetitions:
            facts = {"sd": one.sd, "repetitions": one.repetitions, "flagged": one.flagged}
            panel.note(series, ticks[round(place)] if ticks else place, one.mean, **facts)
    means, sds = np.array([(one.mean, one.sd) for one in points.values()], float).T
    flagged = np.array([one.flagged for one in points.values()])
    # Circles go on top of the larger squares, so that both show where two kernels agree.
    layer = 3 if line["marker"] == "o" else 2
    size = 4.4 if line["marker"] == "s" else 3.6
    style: Line = {"markersize": size, "zorder": layer} | line
    axes.errorbar(x, means, sds, elinewidth=0.7, capsize=1.8, capthick=0.7, **style)
    [hollow] = axes.plot(x[flagged], means[flagged], **style)
    hollow.set(linestyle="none", mfc="white", markersize=5, mew=0.8, zorder=layer + 0.5)
    axes.grid(axis="y", visible=True)


def draw_published(
    panel: Panel, points: Mapping[float, Published], line: Line, ticks: Sequence[Any] = ()
) -> list[Line2D]:
    """Draw the paper's accuracies of one kernel, and return a handle for a legend if it has any."""
    if not points:
        return []
    means, sds = zip(*((one.mean, one.sd) for one in points.values()), strict=True)
    style = PAPERS_LINE | line
    panel.axes.errorbar(list(points), means, sds, elinewidth=0.5, zorder=1.9, **style)
    for place, one in points.items():
        x = ticks[round(place)] if ticks else place
        panel.note(f"{one.kernel} (paper)", x, one.mean, sd=one.sd)
    return [Line2D([], [], label="Paper", **PAPERS_LINE)]


def _published(run: StoredRun, **fields: Any) -> list[Published]:
    """Return accuracies of the paper that a run can be compared with."""
    return [] if departure(run) else published(dataset=run.entry.dataset.name, **fields)


def _draw_papers_curves(
    panel: Panel, run: StoredRun, kernels: Iterable[str], **fields: Any
) -> list[Line2D]:
    """Draw the paper's curve of each kernel, in the colour of ours."""
    handles: list[Line2D] = []
    for kernel, line in lines_of(kernels).items():
        points = {
            _place(one.value, grid(run, kernel)[-1:]): one  # its grid of λ ends in `max`
            for one in _published(run, kernel=kernel, **fields)
        }
        handles += draw_published(panel, points, {"color": line["color"], "alpha": 0.6})
    return handles[:1]


def fit_to_paper(axes: Axes, printed: tuple[int, int]) -> None:
    """Give an axis the paper's range, widened in steps of five points to hold what is drawn."""
    ends = [end for end in axes.dataLim.intervaly if np.isfinite(end)]
    low = min([printed[0], *(_AXIS_STEP * floor(end / _AXIS_STEP) for end in ends)])
    high = max([printed[1], *(_AXIS_STEP * ceil(end / _AXIS_STEP) for end in ends)])
    axes.set(ylim=(low, high), yticks=range(low, high + 1, _AXIS_STEP))
    for line in axes.lines:  # a marker on the limit stays whole
        line.set(clip_on=False, in_layout=False)


def explain(figure: Figure, shown: Sequence[Accuracy], selection: str) -> None:
    """Write under a figure what its points are."""
    counts = {one.repetitions for one in shown}
    notes = [
        "Means ± SD over repetitions." * (max(counts) > 1),
        "With one repetition the SD is undefined, so there is no bar." * (1 in counts),
        selection,
        "Crosses are the paper's values, as read from its figures."
        * any(line.get_marker() == "x" for axes in figure.axes for line in axes.lines),
        "Hollow markers rest on fits that fell short." * any(one.flagged for one in shown),
        "Points without a complete repetition are left out." * (0 in counts),
    ]
    footnote(figure, " ".join(filter(None, notes)))


# Figures 1 and 3: scores by kernel, by parameter and by added edges.

# The parameters that get a panel, the paper's two first.
_PARAMETERS = {
    "lambda": "Decay λ",
    "steps": "Number of steps $k$",
    "iterations": "Number of iterations $h$",
    "sigma": "Width σ",
    "beta": "Parameter β",
}
# Figure 1 is laid out by hand, so that its rows line up. These are inches, and grow with the text.
_ROW, _HEAD, _FOOT, _NOTE, _LEFT = 2.5, 0.58, 0.45, 0.35, 0.55
_ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "borderaxespad": 0,
    "columnspacing": 0.8,
    "handletextpad": 0.4,
}
_SMALL_LINE = 9  # the height of a line of small print, in points
_WHOLE = ("steps", "iterations")
_FAMILIES = {"Label histogram": LINES[1], "Random walk": LINES[0], "": LINES[3]}

_Curves = dict[str, dict[float, Accuracy]]


def figure_1(runs: Sequence[StoredRun], kernels: Sequence[str]) -> Figure:
    """Draw a row per run: the kernels, then accuracy against up to two of their parameters."""
    figure = Figure((WIDTH, (_ROW * len(runs) + _NOTE) * text_scale()))
    shown = [_row(figure, index, run, kernels) for index, run in enumerate(runs)]
    explain(
        figure,
        [one for row in shown for one in row],
        "Whatever an axis does not show, C included, is selected on the inner folds.",
    )
    return figure


def figure_3(runs: Sequence[StoredRun], kernels: Sequence[str]) -> Figure:
    """Draw a panel per run: accuracy against the number of added edges."""
    figure = Figure((WIDTH, 3.1), layout="constrained")
    shown: list[Accuracy] = []
    width = round(120 / len(runs) / text_scale())  # of a panel, in letters
    for axes, run in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs, strict=True):
        panel, levels = Panel(axes, run.entry.dataset.name, "added_edges"), levels_of(run)
        curves = {k: {level: kernel_accuracy(run, k, level) for level in levels} for k in kernels}
        own = [one for curve in curves.values() for one in curve.values()]
        handles = draw_curves(panel, curves)
        handles += _draw_papers_curves(panel, run, kernels, parameter="added_edges")
        for flat in _published(run, figure="3", parameter=""):  # K_VH reads no edge
            line = {"color": OWN_LINES[flat.kernel]["color"], "alpha": 0.6}
            draw_published(panel, dict.fromkeys(FIGURE_3_LEVELS, flat), line)
        facts = "\n".join(fill(part, width) for part in _facts(own, own))
        axes.text(
            0.5, 1.02, facts, transform=axes.transAxes, ha="center", va="bottom", size="small"
        )
        above = 7 + _SMALL_LINE * text_scale() * len(facts.splitlines())
        axes.set_title(run_title(run), y=1, pad=above, weight="bold")
        axes.set(xlabel="Number of added edges", ylabel=wording.measure(metric_of(run)))
        if min(np.diff(levels), default=np.inf) >= 0.08 * levels[-1]:
            axes.set_xticks(levels, [f"{level:g}" for level in levels])
        if printed := _printed_range(run, FIGURE_3_AXES):
            fit_to_paper(axes, printed)
        elif (baseline := max(own, key=lambda one: one.repetitions).baseline) is not None:
            axes.axhline(baseline, color=GREY, lw=0.7, ls=":")
        shown += own
    figure.legend(handles=handles, loc="outside upper center", ncols=min(len(handles), 7))
    explain(figure, shown, "Edges are added at random; each kernel's setting is selected.")
    return figure


def _printed_range(run: StoredRun, ranges: Mapping[str, tuple[int, int]]) -> tuple[int, int] | None:
    return None if changes(run) else ranges.get(run.entry.dataset.name)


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
    inch = text_scale() / figure.get_figheight()
    top = 1 - index * _ROW * inch
    layout = figure.add_gridspec(
        1,
        1 + len(panels),
        width_ratios=[max(0.2 * len(kernels), 0.9), *[1] * len(panels)],
        left=_LEFT * text_scale() / WIDTH,
        right=0.985,
        top=top - _HEAD * inch,
        bottom=top - (_ROW - _FOOT) * inch,
        wspace=0.17 * text_scale() if printed else 0.08,
    )
    first, *others = np.ravel(layout.subplots(sharey=not printed, squeeze=False))
    dataset, shown = run.entry.dataset.name, list(accuracies.values())
    _draw_kernels(Panel(first, dataset, "kernel"), accuracies, _published(run, figure="1i"))
    first.set_ylabel(wording.measure(metric_of(run)))
    for axes, numeral, name in zip(others, ("ii", "iii"), panels, strict=False):
        panel, curves = Panel(axes, dataset, name), swept[name]
        handles = draw_curves(panel, curves)
        _draw_papers_curves(panel, run, curves, parameter=name)  # the footnote names them
        # Above the panel, the legend can hide no point.
        axes.legend(handles=handles, ncols=len(handles), **_ABOVE)
        axes.set_title(f"({numeral})", loc="left", y=1)
        _parameter_axis(axes, run, name, [x for curve in curves.values() for x in curve])
        shown += [one for curve in curves.values() for one in curve.values()]
    if printed:
        for axes in (first, *others):
            fit_to_paper(axes, printed)
    # Counted by setting, since a curve may be partly there before its kernel is complete.
    fitted = [select(run, [one]) for kernel in kernels for one in grid(run, kernel)]
    figure.text(0.01, top - 0.18 * inch, run_title(run), weight="bold")
    figure.text(0.01, top - 0.32 * inch, "; ".join(_facts(shown, fitted)), size="small")
    return shown


def _curves(run: StoredRun, kernels: Sequence[str], parameter: str) -> _Curves:
    """Return each kernel's accuracy at each value of a parameter, if it has several."""
    settings: dict[str, dict[Any, list[Series]]] = {}
    for series in run.entry.series:
        ours = series.base != "precomputed"  # a user's parameter may have any name and values
        if (
            ours
            and parameter in series.params
            and series.kernel in kernels
            and not series.added_edges
        ):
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


def _draw_kernels(
    panel: Panel, accuracies: Mapping[str, Accuracy], papers: Sequence[Published]
) -> None:
    axes = panel.axes
    kernels = sorted(accuracies, key=lambda kernel: list(_FAMILIES).index(_family(kernel)))
    start = 0
    for family, members in groupby(kernels, _family):
        points = {float(x): accuracies[kernel] for x, kernel in enumerate(members, start)}
        for x, one in points.items():
            draw(panel, kernels[int(x)], {x: one}, _FAMILIES[family], kernels)
        if start:
            axes.axvline(start - 0.5, color="0.8", lw=0.6)
        axes.annotate(
            family if len(points) > 1 else "",
            (start + (len(points) - 1) / 2, 0),
            (0, -21 * text_scale()),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            ha="center",
            va="top",
            size="small",
        )
        start += len(points)
    beside = {kernels.index(one.kernel) + 0.27: one for one in papers if one.kernel in kernels}
    draw_published(panel, beside, {"linestyle": "none"}, kernels)
    axes.set_xticks(range(len(kernels)), map(kernel_label, kernels))
    if start * text_scale() > 8:
        axes.tick_params("x", labelrotation=35, labelsize="x-small", pad=0)
    axes.set_title("(i)", loc="left", y=1)
    axes.set_xlim(-0.5, len(kernels) - 0.5)


# Figure 2, the distribution of ε′, and the true deviation against it.

_Surveys = Mapping[str, dict[str, Any]]
_BOUND = r"$\log_{10}$ ε′"


def figure_2(surveys: _Surveys) -> Figure:
    """Draw a histogram of log₁₀ ε′ for each dataset, by name."""
    figure = _survey_figure(surveys)
    (left, right), (_, top) = FIGURE_2_AXES
    low, high = _bin_limits([survey["histogram"] for survey in surveys.values()], 0)
    for panel, survey in _survey_panels(figure, surveys, "histogram"):
        shares = 100 * np.array(survey["histogram"]["counts"]) / survey["pairs"]
        axes, edges = panel.axes, _bin_edges(survey["histogram"], 0)
        panel.note("pairs", edges[:-1], shares, width=survey["histogram"]["width"])
        axes.bar(edges[:-1], shares, np.diff(edges), align="edge", color="C0", ec="white", lw=0.3)
        axes.set(ylabel="Pairs (%)", xlim=(min(left, low), max(right, high)))
        axes.set_ylim(0, max(top, 10 * ceil(shares.max() / 10)))
    footnote(
        figure,
        "All pairs of graphs at λ = max; no repetitions are involved. Some pairs have no "
        "bar: ε′ is infinite where λΔ× = 1, zero without product edges, and "
        "undefined without product vertices.",
    )
    return figure


def deviation_figure(surveys: _Surveys) -> Figure:
    """Draw the joint distribution of ε′ and K_GR/K_H − 1 for each dataset, by name."""
    figure = _survey_figure(surveys)
    joints = [survey["joint"] for survey in surveys.values()]
    norm = LogNorm(1, max([10, *(np.max(joint["counts"]) for joint in joints if joint)]))
    mesh = None
    for panel, survey in _survey_panels(figure, surveys, "joint"):
        axes, joint = panel.axes, survey["joint"]
        counts = np.ma.masked_equal(joint["counts"], 0).T
        edges = _bin_edges(joint, 0), _bin_edges(joint, 1)
        y, x = counts.nonzero()
        panel.note("pairs", edges[0][x], edges[1][y], width=joint["width"], pairs=counts[y, x])
        mesh = axes.pcolormesh(*edges, counts, norm=norm, cmap="viridis", rasterized=True)
        axes.axline((0, 0), slope=1, color=BLACK, lw=0.8, ls="--")
        axes.set(xlim=_bin_limits(joints, 0), ylim=_bin_limits(joints, 1))
        axes.set_ylabel(r"$\log_{10}(K_\mathrm{GR}/K_\mathrm{H} - 1)$")
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    if mesh:
        figure.colorbar(mesh, ax=figure.axes, label="Pairs", aspect=30, pad=0.02)
    footnote(
        figure,
        "All pairs of graphs at λ = max with a positive, finite ε′; no repetitions are involved. "
        "Corollary 1 puts every pair on or below the dashed line, which a cell may straddle.",
    )
    return figure


def _survey_figure(surveys: _Surveys) -> Figure:
    width = WIDTH if len(surveys) > 1 else 0.6 * WIDTH
    return Figure((width, 2.25 * ceil(len(surveys) / 3) + 0.55), layout="constrained")


def _survey_panels(
    figure: Figure, surveys: _Surveys, key: str
) -> Iterator[tuple[Panel, dict[str, Any]]]:
    """Lay out a panel per dataset, and yield those that have something under `key`."""
    for index, (name, survey) in enumerate(surveys.items(), 1):
        axes = figure.add_subplot(ceil(len(surveys) / 3), min(len(surveys), 3), index)
        axes.set_title(literal(short(name)), y=1, pad=24 * text_scale(), weight="bold")
        counts = "{pairs:,} pairs: {infinite:,} infinite,\n{zero:,} zero, {undefined:,} undefined"
        axes.text(
            0.5,
            1.03,
            counts.format_map(survey),
            transform=axes.transAxes,
            ha="center",
            size="small",
        )
        if survey[key]:
            axes.set_xlabel(_BOUND)
            axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
            yield Panel(axes, name), survey
        else:
            diverges = key == "joint" and survey["checks"] is None
            cause = "The series diverges at max" if diverges else "No ε′ is positive and finite"
            axes.text(0.5, 0.5, cause, transform=axes.transAxes, ha="center")
            axes.set(xticks=[], yticks=[])


def _bin_edges(histogram: dict[str, Any], axis: int) -> np.ndarray:
    bins = np.shape(histogram["counts"])[axis]
    return (histogram["first"][axis] + np.arange(bins + 1)) * histogram["width"]


def _bin_limits(histograms: list[dict[str, Any] | None], axis: int) -> tuple[int, int]:
    """Return whole limits that hold all the histograms, so that panels can be compared."""
    edges = [edge for one in histograms if one for edge in _bin_edges(one, axis)]
    return floor(min(edges, default=0)), ceil(max(edges, default=1))


# Out-of-fold predictions: ROC curves, and predicted against true values.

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
    panel = Panel(axes, run.entry.dataset.name)
    for kernel, line in lines_of(folds).items():
        rates, area = mean_roc(_said(run, folds[kernel]))
        label = f"{kernel_label(kernel)} ({area:.3f})"
        axes.plot([0, *_RATES], [0, *rates], **line, markevery=(40, 100), label=label)
        panel.note(kernel, [0, *_RATES], [0, *rates])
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
        Panel(axes, run.entry.dataset.name).note(kernel, truth, predicted)
        size = 2.5 if len(truth) > _CROWD else 5
        axes.plot(truth, predicted, ".", color="C0", ms=size, mew=0, alpha=0.6, rasterized=True)
        ends = [min(truth + predicted), max(truth + predicted)]
        axes.plot(ends, ends, color=GREY, lw=0.7, ls="--")  # which also makes both axes alike
        score = metric.format(float(np.mean([one.value for one in choices])))
        axes.set_title(f"{kernel_label(kernel)}: {metric.title} {score}")
        axes.set(xlabel="True", ylabel="" if index % columns else "Predicted")
    figure.suptitle(run_title(run), size="medium", weight="bold")
    footnote(figure, "Each graph as predicted in its test fold of the first repetition.")
    return figure
