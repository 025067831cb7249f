"""How much of halting is the cap on C: accuracy over λ and over C far beyond the paper's."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from math import log2, log10
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from halting.journal.records import Series
from halting.journal.runs import StoredRun
from halting.kernels.catalog import KERNELS
from halting.render.markup import Table
from halting.render.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, WIDTH
from halting.report import curves, wording
from halting.report.accuracy import Accuracy, grid, select
from halting.report.paper import most_complete, setup_departure
from halting.report.significance import contrast, difference
from halting.report.study import Study
from halting.selection.choice import PAPER_COSTS

_DECAYS = KERNELS["geometric"].grid["lambda"]
_HALTING_DECAY = 1e-3  # the largest λ at which the paper finds K_GR as accurate as K_H
_PAPERS, _ALL = slice(len(PAPER_COSTS)), slice(None)
_PAPERS_CAP = wording.power_of_two(PAPER_COSTS[-1])
_DECAY_LINES = tuple(zip((BLACK, PURPLE, GREEN, SKY, BLUE), "DP^vo", strict=True))
# A fall in accuracy of fewer points is not remarked on. One that the looser series moves by
# less than this share of it is not put down to the series.
_NOTABLE_FALL, _NEGLIGIBLE_SHARE = 1.0, 0.25


class _Sweep:
    """One run of the study. The first tolerance gives the results, and any other a check."""

    def __init__(self, run: StoredRun) -> None:
        self.run, self.name, self.costs = run, wording.dataset_name(run), run.entry.config["C"]
        self.cap = wording.power_of_two(self.costs[-1])

    def series(self, kernel: str, decay: Any) -> list[Series]:
        return [one for one in grid(self.run, kernel) if one.params["lambda"] == decay]

    def accuracy(self, kernel: str, decay: Any, costs: slice) -> Accuracy:
        """Return the accuracy with C selected from `costs`, and λ too if `decay` is None."""
        decays = _DECAYS if decay is None else [decay]
        return select(self.run, [self.series(kernel, one)[0] for one in decays], costs)

    def by_cost(self, series: Series) -> list[Accuracy]:
        return [select(self.run, [series], slice(i, i + 1)) for i in range(len(self.costs))]

    @cached_property
    def walks_by_cost(self) -> dict[Any, list[Accuracy]]:
        return {decay: self.by_cost(self.series("geometric", decay)[0]) for decay in _DECAYS}

    @cached_property
    def tolerance_effects(self) -> dict[Any, float]:
        """For each λ that has a check, the most that it moves the mean accuracy at any one C."""
        effects = {}
        for decay in _DECAYS:
            checks = (self.by_cost(one) for one in self.series("geometric", decay)[1:])
            pairs = (
                pair for one in checks for pair in zip(self.walks_by_cost[decay], one, strict=True)
            )
            if gaps := [abs(gap.mean) for pair in pairs if (gap := difference(*pair))]:
                effects[decay] = max(gaps)
        return effects


def cost_study(runs: Sequence[StoredRun]) -> Study | None:
    """Return the study of the runs that extend the paper's grid of C for K_GR and K_H."""
    sweeps = [_Sweep(run) for run in most_complete(filter(_suits, runs)).values()]
    if not sweeps:
        return None
    return Study(
        title="Halting and the cap on C",
        runs=[sweep.run for sweep in sweeps],
        finding=_finding(sweeps),
        paragraphs=[
            "Walks of length l enter K_GR with weight λˡ, so the SVM can use them only once C is "
            f"of the order of λ⁻ˡ. The paper's grid of C ends at {_PAPERS_CAP}. These runs follow "
            "the paper's protocol with a longer grid. They record the test accuracy at every C, so "
            "the same fits show what the inner folds select under either cap.",
            *filter(None, map(_fall, sweeps)),
        ],
        table=_table(sweeps),
        caption="Accuracy over λ and C",
        draw=partial(_figure, sweeps),
    )


def _suits(run: StoredRun) -> bool:
    config = run.entry.config
    longer = tuple(config["C"][_PAPERS]) == PAPER_COSTS != tuple(config["C"])
    if setup_departure(run) or config.get("replace_edges") or not longer:
        return False
    plain = {"lambda", "tolerance"}
    for kernel in ("geometric", "histogram"):
        settings = [one.params for one in grid(run, kernel)]
        if {one["lambda"] for one in settings} != set(_DECAYS) or any(
            p.keys() - plain for p in settings
        ):
            return False
    return all(one.scores.test_correct_by_cost for one in run.records.values()) and all(
        _Sweep(run).accuracy(kernel, None, _PAPERS).repetitions
        for kernel in ("geometric", "histogram")
    )


def _finding(sweeps: Sequence[_Sweep]) -> str:
    sentences, widens = [], []
    for sweep in sweeps:
        walks, edges = (
            [sweep.accuracy(kernel, _HALTING_DECAY, costs) for costs in (_PAPERS, _ALL)]
            for kernel in ("geometric", "histogram")
        )
        change = contrast((1, walks[1]), (-1, edges[1]), (-1, walks[0]), (1, edges[0]))
        widens.append(bool(change and change.is_positive))
        best = [wording.in_words(sweep.accuracy("geometric", None, c)) for c in (_PAPERS, _ALL)]
        dagger = f" {wording.DAGGER}" * any(one.flagged for one in walks + edges)
        sentences.append(
            f"On {sweep.name} at λ = {_HALTING_DECAY:g}, K_GR less K_H is "
            f"{difference(walks[0], edges[0])} points with C up to {_PAPERS_CAP}, and "
            f"{difference(walks[1], edges[1])} with C up to {sweep.cap}{dagger}. With λ selected "
            f"too, K_GR goes from {best[0]} to {best[1]} ({wording.repetitions(walks)})."
        )
    names = [sweep.name for sweep, wider in zip(sweeps, widens, strict=True) if wider]
    lead = (
        f"On {wording.listed(names)}, halting at small λ depends on the paper's cap on C: "
        "K_GR gains significantly on K_H once C may grow."
        if names
        else "A larger C does not significantly widen the lead of K_GR over K_H at small λ."
    )
    return " ".join([lead, *sentences])


def _fall(sweep: _Sweep) -> str:
    """Say if accuracy at λ = max falls again at large C, and what is ruled out as the cause."""
    curve = sweep.walks_by_cost["max"]
    means = [one.mean or 0 for one in curve]
    peak, effect = means.index(max(means)), sweep.tolerance_effects.get("max")
    fall = means[peak] - means[-1]
    if fall < _NOTABLE_FALL:
        return ""
    if any(one.flagged for one in curve[peak:]):
        cause = "Some of those fits did not converge, which may be the cause."
    elif effect is not None and effect < _NEGLIGIBLE_SHARE * fall:
        cause = (
            "Every fit there converged, and the looser tolerance of the series, whose error is "
            f"above that of rounding, moves no point of the curve by more than {effect:.2f}. "
            "That leaves overfitting as the cause."
        )
    else:
        cause = "These records do not rule out the series' tolerance or rounding as the cause."
    return (
        f"On {sweep.name} at λ = max, accuracy at a fixed C peaks at {means[peak]:.1f} % (C = "
        f"{wording.power_of_two(sweep.costs[peak])}) and falls to {means[-1]:.1f} % at "
        f"{sweep.cap}. {cause}"
    )


def _table(sweeps: Sequence[_Sweep]) -> Table:
    return Table(
        f"Accuracy in percent, mean ± SD, with C selected up to the paper's {_PAPERS_CAP} and from "
        "the whole grid.",
        [
            "Dataset",
            "λ",
            *(f"{k}, {cap}" for cap in (_PAPERS_CAP, "all C") for k in ("K_H", "K_GR")),
            "Gain of K_GR",
            "Check",
        ],
        [row for sweep in sweeps for row in _rows(sweep)],
        [
            "The gain is from the larger C, in points, with its 95% interval. The check is the "
            "most that K_GR's accuracy at any one C moves when the series is summed less exactly.",
            *map(_facts, sweeps),
        ],
        labels=2,
    )


def _rows(sweep: _Sweep) -> Iterator[list[str]]:
    for decay in (*_DECAYS, None):
        cells = [
            sweep.accuracy(kernel, decay, costs)
            for costs in (_PAPERS, _ALL)
            for kernel in ("histogram", "geometric")
        ]
        effect = sweep.tolerance_effects.get(decay)
        yield [
            sweep.name,
            str(decay or "selected"),
            *map(wording.mean_and_sd, cells),
            str(difference(cells[3], cells[1])),
            "" if effect is None else f"{effect:.2f}",
        ]


def _facts(sweep: _Sweep) -> str:
    every = [select(sweep.run, [one]) for one in sweep.run.entry.series]
    used, *checks = (s.params.get("tolerance") for s in sweep.series("geometric", "max"))
    tolerances = [f"{value:g}" if value else "the default" for value in (used, *checks)]
    check = f", and {wording.listed(tolerances[1:])} for the check" if checks else ""
    return (
        f"{sweep.name}: {wording.repetitions(every)}; C up to {sweep.cap}; tolerance "
        f"{tolerances[0]}{check}; {wording.convergence(every)}; the largest class holds "
        f"{100 * sweep.run.entry.dataset.majority_share:.2f} %."
    )


def _figure(sweeps: Sequence[_Sweep]) -> Figure:
    figure = Figure((WIDTH, 2.5 * len(sweeps) + 0.75), layout="constrained")
    rows = figure.subplots(len(sweeps), 2, sharey="row", squeeze=False, width_ratios=(3, 2))
    shown = []
    for (left, right), sweep in zip(rows, sweeps, strict=True):
        shown += _draw_costs(left, sweep) + _draw_decays(right, sweep)
        left.set_title(f"{sweep.name}: at a fixed C", loc="left", y=1)
        right.set_title("With C selected", loc="left", y=1)
    curves.explain(
        figure,
        shown,
        "Left: K_GR at each λ, and K_H at max; nothing is selected, and the dotted line is the end "
        "of the paper's grid. Right: C is selected on the inner folds, up to either cap.",
    )
    return figure


def _draw_costs(axes: Axes, sweep: _Sweep) -> list[Accuracy]:
    powers = [log2(cost) for cost in sweep.costs]
    edges = sweep.by_cost(sweep.series("histogram", "max")[0])
    lines = {curves.kernel_label("histogram"): (edges, curves.OWN_LINES["histogram"])}
    for decay, (colour, marker) in zip(_DECAYS, _DECAY_LINES, strict=True):
        label = "λ = max" if decay == "max" else f"λ = $10^{{{log10(decay):.0f}}}$"
        lines[label] = sweep.walks_by_cost[decay], {"color": colour, "marker": marker}
    handles = [
        curves.draw(axes, dict(zip(powers, curve, strict=True)), line | {"markersize": 2.8}, label)
        for label, (curve, line) in lines.items()
    ]
    axes.axvline(log2(PAPER_COSTS[-1]), color=GREY, lw=0.7, ls=":")
    axes.legend(handles=handles[::-1], loc="upper left", labelspacing=0.25)
    axes.set(xlabel="$\\log_2 C$", ylabel="Accuracy (%)", xticks=powers[1::2])
    return [one for curve, _ in lines.values() for one in curve]


def _draw_decays(axes: Axes, sweep: _Sweep) -> list[Accuracy]:
    shown, handles = [], []
    for kernel, faint in (("geometric", SKY), ("histogram", ORANGE)):
        for costs, cap in ((_ALL, sweep.cap), (_PAPERS, _PAPERS_CAP)):
            points = {
                log10(sweep.series(kernel, one)[0].decay or 1): sweep.accuracy(kernel, one, costs)
                for one in _DECAYS
            }
            capped = {"color": faint, "linestyle": ":"} if costs == _PAPERS else {}
            label = f"{curves.kernel_label(kernel)}, C ≤ {cap}"
            line = curves.OWN_LINES[kernel] | capped
            handles.append(curves.draw(axes, dict(sorted(points.items())), line, label))
            shown += points.values()
    axes.legend(handles=handles, loc="lower center", ncols=2, columnspacing=0.8)
    axes.set_xlabel("$\\log_{10}$ λ")
    axes.locator_params("x", integer=True)
    return shown
