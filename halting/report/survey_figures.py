"""Figure 2, the distribution of ε′, and the true deviation against it."""

from collections.abc import Iterator, Mapping
from math import ceil, floor
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from halting.render.style import BLACK, BLUE, WIDTH, footnote, literal, short
from halting.report.paper import FIGURE_2_AXES

_Surveys = Mapping[str, dict[str, Any]]
_BOUND = r"$\log_{10}$ ε′"


def figure_2(surveys: _Surveys) -> Figure:
    """Draw a histogram of log₁₀ ε′ for each dataset, by name."""
    figure = _figure(surveys)
    (left, right), (_, top) = FIGURE_2_AXES
    low, high = _limits([survey["histogram"] for survey in surveys.values()], 0)
    for axes, survey in _panels(figure, surveys, "histogram"):
        shares = 100 * np.array(survey["histogram"]["counts"]) / survey["pairs"]
        edges = _edges(survey["histogram"], 0)
        axes.bar(edges[:-1], shares, np.diff(edges), align="edge", color=BLUE, ec="white", lw=0.3)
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
    figure = _figure(surveys)
    joints = [survey["joint"] for survey in surveys.values()]
    norm = LogNorm(1, max([10, *(np.max(joint["counts"]) for joint in joints if joint)]))
    mesh = None
    for axes, survey in _panels(figure, surveys, "joint"):
        joint = survey["joint"]
        counts = np.ma.masked_equal(joint["counts"], 0).T
        edges = _edges(joint, 0), _edges(joint, 1)
        mesh = axes.pcolormesh(*edges, counts, norm=norm, cmap="viridis", rasterized=True)
        axes.axline((0, 0), slope=1, color=BLACK, lw=0.8, ls="--")
        axes.set(xlim=_limits(joints, 0), ylim=_limits(joints, 1))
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


def _figure(surveys: _Surveys) -> Figure:
    width = WIDTH if len(surveys) > 1 else 0.6 * WIDTH
    return Figure((width, 2.25 * ceil(len(surveys) / 3) + 0.55), layout="constrained")


def _panels(figure: Figure, surveys: _Surveys, key: str) -> Iterator[tuple[Axes, dict[str, Any]]]:
    """Lay out a panel per dataset, and yield those that have something under `key`."""
    for index, (name, survey) in enumerate(surveys.items(), 1):
        axes = figure.add_subplot(ceil(len(surveys) / 3), min(len(surveys), 3), index)
        axes.set_title(literal(short(name)), y=1, pad=22, size=8, weight="bold")
        counts = "{pairs:,} pairs: {infinite:,} infinite,\n{zero:,} zero, {undefined:,} undefined"
        axes.text(
            0.5, 1.03, counts.format_map(survey), transform=axes.transAxes, ha="center", size=6.5
        )
        if survey[key]:
            axes.set_xlabel(_BOUND)
            axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
            yield axes, survey
        else:
            diverges = key == "joint" and survey["checks"] is None
            cause = "The series diverges at max" if diverges else "No ε′ is positive and finite"
            axes.text(0.5, 0.5, cause, transform=axes.transAxes, ha="center")
            axes.set(xticks=[], yticks=[])


def _edges(histogram: dict[str, Any], axis: int) -> np.ndarray:
    bins = np.shape(histogram["counts"])[axis]
    return (histogram["first"][axis] + np.arange(bins + 1)) * histogram["width"]


def _limits(histograms: list[dict[str, Any] | None], axis: int) -> tuple[int, int]:
    """Return whole limits that hold all the histograms, so that panels can be compared."""
    edges = [edge for one in histograms if one for edge in _edges(one, axis)]
    return floor(min(edges, default=0)), ceil(max(edges, default=1))
