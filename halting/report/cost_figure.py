"""The figure of accuracy over λ and C."""

from collections.abc import Sequence
from math import log2, log10
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from halting.render.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, WIDTH
from halting.report import curves, wording
from halting.report.accuracy import Accuracy
from halting.report.cost_sweep import ALL, DECAYS, PAPERS, Sweep
from halting.selection.choice import PAPER_COSTS

_DECAY_LINES = tuple(zip((BLACK, PURPLE, GREEN, SKY, BLUE), "DP^vo", strict=True))
# Above a panel, the legend can hide no point.
_ABOVE: dict[str, Any] = {
    "loc": "lower left",
    "bbox_to_anchor": (0, 1),
    "borderaxespad": 0,
    "columnspacing": 0.8,
    "labelspacing": 0.2,
}


def cost_figure(sweeps: Sequence[Sweep]) -> Figure:
    """Draw a row per run: accuracy at each fixed C, and with C selected under either cap."""
    figure = Figure((WIDTH, 2.7 * len(sweeps) + 0.6), layout="constrained")
    rows = figure.subplots(len(sweeps), 2, sharey="row", squeeze=False, width_ratios=(3, 2))
    shown = []
    for (left, right), sweep in zip(rows, sweeps, strict=True):
        own = _draw_costs(left, sweep) + _draw_decays(right, sweep)
        share = 100 * sweep.run.entry.dataset.majority_share
        facts = f"{wording.repetitions(own)}; largest class {share:.2f} %"
        left.set_title(f"{sweep.name}, at a fixed C ({facts})", loc="left", y=1, pad=28, size=8)
        right.set_title("With C selected", loc="left", y=1, pad=28, size=8)
        shown += own
    curves.explain(
        figure,
        shown,
        "Left: the geometric kernel at each λ, and the histogram kernel at max. The dotted line "
        "ends the paper's grid. Right: C is selected on the inner folds, up to either cap.",
    )
    return figure


def _draw_costs(axes: Axes, sweep: Sweep) -> list[Accuracy]:
    powers = [log2(cost) for cost in sweep.costs]
    edges = sweep.by_cost(sweep.series("histogram", "max")[0])
    lines = {curves.kernel_label("histogram"): (edges, curves.OWN_LINES["histogram"])}
    for decay, (colour, marker) in zip(DECAYS, _DECAY_LINES, strict=True):
        label = "λ = max" if decay == "max" else f"λ = {wording.power(10, log10(decay))}"
        lines[label] = sweep.walks_by_cost[decay], {"color": colour, "marker": marker}
    handles = [
        curves.draw(axes, dict(zip(powers, curve, strict=True)), line | {"markersize": 2.8}, label)
        for label, (curve, line) in lines.items()
    ]
    axes.axvline(log2(PAPER_COSTS[-1]), color=GREY, lw=0.7, ls=":")
    axes.legend(handles=handles[::-1], ncols=3, **_ABOVE)
    axes.set(xlabel="log₂ C", ylabel="Accuracy (%)", xticks=powers[1::2])
    return [one for curve, _ in lines.values() for one in curve]


def _draw_decays(axes: Axes, sweep: Sweep) -> list[Accuracy]:
    shown: list[Accuracy] = []
    handles = []
    for kernel, faint in (("geometric", SKY), ("histogram", ORANGE)):
        for costs in (ALL, PAPERS):
            points = {
                log10(sweep.series(kernel, one)[0].decay or 1): sweep.accuracy(kernel, one, costs)
                for one in DECAYS
            }
            capped = {"color": faint, "linestyle": ":"} if costs == PAPERS else {}
            # Beside mathematics, Matplotlib has no font to fall back on for ⁷ and the like.
            label = f"{curves.kernel_label(kernel)}, C ≤ $2^{{{log2(sweep.costs[costs][-1]):g}}}$"
            line = curves.OWN_LINES[kernel] | capped
            handles.append(curves.draw(axes, dict(sorted(points.items())), line, label))
            shown += points.values()
    axes.legend(handles=handles, ncols=2, **_ABOVE)
    axes.set_xlabel("log₁₀ λ")
    axes.locator_params("x", integer=True)
    return shown
