"""What the figures of accuracy share: lines with error bars, labels, axes and footnotes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, cycle
from math import ceil, floor
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from halting.experiments.results import StoredRun
from halting.render.markup import Formula
from halting.render.style import LINES, footnote, literal, short
from halting.report import wording
from halting.report.accuracy import Accuracy

Line = dict[str, Any]
Curve = Mapping[float, Accuracy]

# The paper's three kernels of Figure 3 keep their lines in every figure.
OWN_LINES = {"geometric": LINES[0], "histogram": LINES[1], "vertex-histogram": LINES[2]}
_AXIS_STEP = 5  # of the paper's accuracy axes, in points


def run_title(run: StoredRun) -> str:
    """Return the dataset's name, with what sets the run apart."""
    normalised = " (normalised)" * (run.entry.config["normalize"] in (True, [True]))
    replaced = ", edges replaced" * run.entry.config.get("replace_edges", False)
    return literal(short(wording.dataset_name(run))) + normalised + replaced


def kernel_label(kernel: str) -> str:
    """Return a kernel's symbol for Matplotlib."""
    symbol = wording.symbol(kernel)
    return f"${symbol.latex}$" if isinstance(symbol, Formula) else literal(symbol)


def lines_of(kernels: Iterable[str]) -> dict[str, Line]:
    """Give each kernel a line of its own."""
    names = list(kernels)
    free = [line for line in LINES if line not in map(OWN_LINES.get, names)]
    # Once the colours run out they return, with markers that are new.
    spare = chain(free, (line | {"marker": new} for line, new in zip(cycle(free), "<>*pdhH8")))
    return {kernel: OWN_LINES.get(kernel) or next(spare, free[0]) for kernel in names}


def draw_curves(axes: Axes, curves: Mapping[str, Curve]) -> list[Line2D]:
    """Draw a line per kernel, and return handles for a legend."""
    lines = lines_of(curves)
    return [draw(axes, curves[kernel], lines[kernel], kernel_label(kernel)) for kernel in curves]


def draw(axes: Axes, points: Curve, line: Line, label: str = "") -> Line2D:
    """Draw means with their SD, and return a handle for a legend.

    What is undefined is left out, and flagged points are hollow.
    """
    x = np.array(list(points))
    means, sds = np.array([(one.mean, one.sd) for one in points.values()], float).T
    flagged = np.array([one.flagged for one in points.values()])
    # Circles go on top of the larger squares, so that both show where two kernels agree.
    layer = 3 if line["marker"] == "o" else 2
    size = 4.4 if line["marker"] == "s" else 3.6
    style: Line = {"markersize": size, "zorder": layer} | line
    axes.errorbar(x, means, sds, elinewidth=0.7, capsize=1.8, capthick=0.7, **style)
    [hollow] = axes.plot(x[flagged], means[flagged], **style)
    hollow.set(linestyle="none", mfc="white", markersize=5, mew=0.8, zorder=layer + 0.5)
    axes.grid(axis="y", color="0.92", lw=0.5)
    return Line2D([], [], label=label, **line)


def fit_to_paper(axes: Axes, printed: tuple[int, int], shown: Iterable[Accuracy]) -> None:
    """Give an axis the paper's range, widened in steps of five points if ours do not fit."""
    ends = [
        one.mean + side * (one.sd or 0) for one in shown if one.mean is not None for side in (-1, 1)
    ]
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
        "Hollow markers rest on fits that fell short." * any(one.flagged for one in shown),
        "Points without a complete repetition are left out." * (0 in counts),
    ]
    footnote(figure, " ".join(filter(None, notes)))
