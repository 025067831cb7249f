"""The picture of a diagnosis."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from halting.analysis.advice import LENGTHS, ORIGINS, basis, grouped, subject
from halting.analysis.diagnosis import HALTING_BELOW, Diagnosis
from halting.render import style
from halting.render.markup import one_line


def save_diagnosis(path: Path, name: str, found: Diagnosis) -> None:
    """Draw each walk length's share of K_GR, and the deviation beside its bound."""
    with style.print_style():
        figure = Figure((style.WIDTH, 3.0), layout="constrained")
        shares, deviations = figure.subplots(1, 2, width_ratios=(1.15, 1))
        _draw_shares(shares, found)
        _draw_deviations(deviations, found)
        title = style.literal(subject(style.short(one_line(name)), found))
        figure.suptitle(title, x=0.01, ha="left", size="medium", weight="bold", wrap=True)
        style.footnote(figure, f"{basis(found)} Zero and infinite medians are not drawn.")
        style.save_as(figure, path)


def _draw_shares(axes: Axes, found: Diagnosis) -> None:
    colors = colormaps["viridis"](np.linspace(0, 1, len(LENGTHS)))
    rows = [grouped(one.shares or [0.0] * len(LENGTHS)) for one in found.lambdas]
    shares, places = 100 * np.array(rows), np.arange(len(rows))
    for length, width, end, color in zip(
        LENGTHS, shares.T, shares.cumsum(1).T, colors, strict=True
    ):
        axes.barh(places, width, left=end - width, color=color, label=length, ec="white", lw=0.3)
    for place, one in enumerate(found.lambdas):
        if not one.converges:
            axes.text(1, place, "diverges", va="center")
    labels = [f"{one.value:.3g}\n{ORIGINS[one.origin]}".rstrip() for one in found.lambdas]
    axes.set_yticks(places, labels)
    axes.set(xlabel=r"Mean share of $K_\mathrm{GR}$ (%)", ylabel=r"$\lambda$", xlim=(0, 100))
    axes.legend(title="Length", loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_deviations(axes: Axes, found: Diagnosis) -> None:
    decays = [one.value for one in found.lambdas]
    curves = {
        "Bound ε′": [one.median_bound for one in found.lambdas],
        r"$K_\mathrm{GR}/K_\mathrm{H} - 1$": [one.median_deviation for one in found.lambdas],
    }
    axes.set(xscale="log", yscale="log", xlabel=r"$\lambda$", ylabel="Median, as a fraction")
    for (label, values), line in zip(curves.items(), style.LINES[1::-1], strict=True):
        axes.plot(decays, [value or np.nan for value in values], label=label, **line)
    if not any(one.median_deviation for one in found.lambdas):
        axes.set_ylim(HALTING_BELOW / 100, 1)
    axes.axhline(HALTING_BELOW, color=style.GREY, lw=0.7, ls=":", label="Halts below this")
    if found.lambda_limit:
        axes.axvline(found.lambda_limit, color=style.GREY, lw=0.7, ls="-.", label="Limit")
    axes.set_xlim(min(decays) / 2, max(*decays, found.lambda_limit or 0) * 2)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
