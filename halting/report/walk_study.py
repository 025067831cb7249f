"""Which walk kernels escape halting and tottering: three newer ones beside the paper's."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from halting.experiments.journal import Series
from halting.experiments.results import StoredRun
from halting.kernels.catalog import KERNELS, PAPER_KERNELS
from halting.render.markup import Table
from halting.render.style import GREY, LINES, WIDTH
from halting.report import wording
from halting.report.accuracy import (
    Accuracy,
    edges_chosen,
    grid,
    kernels_of,
    levels_of,
    metric_of,
    select,
)
from halting.report.curves import explain, kernel_label, run_title
from halting.report.paper import DATASETS, most_complete
from halting.report.significance import ALPHA, Contrast, difference
from halting.report.study import Study
from halting.report.tables import csv_cells


class _Walk(NamedTuple):
    """A row of the study. Its other parameters are selected in the inner folds."""

    kernel: str
    backtracking: bool = True

    @classmethod
    def of(cls, series: Series) -> "_Walk":
        return cls(series.kernel, series.params.get("backtracking", True))

    @property
    def suffix(self) -> str:
        return "" if self.backtracking else ", no backtracking"


_GEOMETRIC, _STEPS, _WL = map(_Walk, ("geometric", "k-step", "weisfeiler-lehman"))
_MARGINALIZED, _CENTRIC = _Walk("marginalized"), _Walk("node-centric")
_ONWARD = _Walk("k-step", backtracking=False)
_ROWS = (
    _Walk("histogram"),
    _GEOMETRIC,
    _Walk("geometric", False),
    _STEPS,
    _ONWARD,
    _MARGINALIZED,
    _CENTRIC,
    _WL,
)
# Each is a sentence's opening, and the two rows that it compares. A run must have them all.
_COMPARISONS = (
    ("Against K×ᵏ, the same kernel without backtracking", _ONWARD, _STEPS),
    ("Against K_GR, the marginalized kernel", _MARGINALIZED, _GEOMETRIC),
    ("Against K×ᵏ, the node-centric kernel", _CENTRIC, _STEPS),
    ("Against K_WL, it", _CENTRIC, _WL),
)
_BASES = (_GEOMETRIC, _STEPS, _WL)

INTERVALS = (
    "Intervals are those of Nadeau and Bengio's paired test, and are not corrected for the number "
    "of comparisons. They are wider than the SD suggests, as repetitions bring no new graphs."
)

STATISTICS = ("mean", "sd", "repetitions", "unconverged")

_Column = Mapping[_Walk, Accuracy]


def is_plain_benchmark(run: StoredRun) -> bool:
    """Return whether a run measures accuracy on one of the paper's datasets, with its own edges."""
    facts, random = run.entry.dataset, run.entry.config.get("replace_edges") or any(levels_of(run))
    known = facts.name in DATASETS and bool(facts.edition)
    return known and metric_of(run).name == "accuracy" and not random


def run_note(run: StoredRun, accuracies: Sequence[Accuracy]) -> str:
    """Return a run's protocol, and how its fits went, for the foot of a table."""
    low, high = (wording.power_of_two(run.entry.config["C"][end]) for end in (0, -1))
    return (
        f"{wording.dataset_name(run)}: {wording.protocol(run)}, C from {low} to {high}; "
        f"{wording.repetitions(accuracies)}; {wording.convergence(accuracies)}."
    )


def grid_note(run: StoredRun) -> str:
    """Return the values of each kernel's parameters, from which the inner folds selected."""

    def values(kernel: str, name: str) -> str:
        found = dict.fromkeys(one.params[name] for one in grid(run, kernel) if name in one.params)
        return ", ".join(value if isinstance(value, str) else f"{value:g}" for value in found)

    parts = [
        f"{wording.symbol(kernel)} "
        + " × ".join(
            f"{name} {{{listed}}}"
            for name in (*KERNELS[kernel].grid, "vertex_gamma", "tolerance")
            if (listed := values(kernel, name))
        )
        for kernel in kernels_of(run)
    ]
    return f"Grids: {'; '.join(parts)}."


def is_clear(gain: Contrast | None) -> bool:
    """Return whether a difference's 95 % interval leaves out 0."""
    return gain is not None and gain.p_value < ALPHA


def walk_study(runs: Sequence[StoredRun]) -> Study | None:
    """Return the study of the runs that have the newer walk kernels beside the paper's."""
    chosen = list(most_complete(filter(_suits, runs)).values())
    if not chosen:
        return None
    columns = [(run, _accuracies(run)) for run in chosen]
    return Study(
        title="Walks that avoid halting or tottering",
        runs=chosen,
        finding="Differences between walk kernels are in points of accuracy, with 95 % intervals. "
        + " ".join(_sentence(columns, *one) for one in _COMPARISONS),
        paragraphs=[
            "The paper ends by asking which walk kernels avoid halting, and tottering: going back "
            "and forth along one edge. Walks without backtracking cannot totter. The marginalized "
            "kernel K_MG weighs a walk by its probability, so no largest degree holds its weights "
            "down. The node-centric kernel K_NC counts a pair of vertices by how alike their walks "
            "are. As in the reproduction, K_WL ignores edge labels and the others use them.",
            "These runs have grids and a protocol of their own, so compare their accuracies with "
            "each other and not with the reproduction's. K_GR searches the same λ with and without "
            "backtracking, although without it a larger λ would converge. K_MG still totters, and "
            "without labels it is the same for all graphs that have no isolated vertex: it sees "
            "degrees only through the labels that a walk meets.",
            *_grid_edges(chosen),
        ],
        table=_table(columns),
        caption="Accuracy of the newer walk kernels beside the paper's",
        draw=partial(_figure, columns),
        numbers=(
            ["dataset", *_Walk._fields, *STATISTICS],
            [
                [run.entry.dataset.name, *row, *csv_cells(accuracy, STATISTICS)]
                for run, column in columns
                for row, accuracy in column.items()
            ],
        ),
    )


def _suits(run: StoredRun) -> bool:
    series, needed = run.entry.series, {row for _, *rows in _COMPARISONS for row in rows}
    return (
        is_plain_benchmark(run)
        and needed <= set(map(_Walk.of, series)) <= set(_ROWS)
        and all(
            s.params.keys() <= {*KERNELS[s.kernel].grid, "backtracking", "tolerance"}
            for s in series
        )
        and bool(select(run, series).repetitions)
    )


def _accuracies(run: StoredRun) -> _Column:
    grids = {row: [s for s in run.entry.series if _Walk.of(s) == row] for row in _ROWS}
    return {row: select(run, grid) for row, grid in grids.items() if grid}


def _sentence(
    columns: Sequence[tuple[StoredRun, _Column]], opening: str, first: _Walk, second: _Walk
) -> str:
    by_verdict: dict[str, list[str]] = {}
    for run, column in columns:
        gain = difference(column[first], column[second])
        verdict = "shows no clear difference"
        if gain and is_clear(gain):
            verdict = "does better" if gain.mean > 0 else "does worse"
        dagger = f" {wording.DAGGER}" * (column[first].flagged or column[second].flagged)
        by_verdict.setdefault(verdict, []).append(f"on {wording.dataset_name(run)}, {gain}{dagger}")
    parts = (f"{verdict} {', and '.join(places)}" for verdict, places in by_verdict.items())
    return f"{opening} {'; and '.join(parts)}."


def _grid_edges(runs: Sequence[StoredRun]) -> list[str]:
    parts = [
        f"{wording.listed(kernels)} on {wording.dataset_name(run)}"
        for run in runs
        if (kernels := [wording.symbol(k) for k in kernels_of(run) if edges_chosen(run, k)])
    ]
    return [
        "A wider grid may do better where most folds chose a value at its edge: "
        f"{'; '.join(parts)}. Each run's own table says which value."
    ] * bool(parts)


def _table(columns: Sequence[tuple[StoredRun, _Column]]) -> Table:
    rows = [
        [
            wording.dataset_name(run),
            wording.symbol(row.kernel) + row.suffix if row.suffix else wording.symbol(row.kernel),
            wording.mean_and_sd(accuracy),
            *("" if row == base else str(difference(accuracy, column[base])) for base in _BASES),
        ]
        for run, column in columns
        for row, accuracy in column.items()
    ]
    return Table(
        "Accuracy in percent, mean ± SD over repetitions, and its difference from three of the "
        "paper's kernels with a 95% interval.",
        ["Dataset", "Kernel", "Accuracy", *(f"Minus {wording.symbol(b.kernel)}" for b in _BASES)],
        rows,
        [
            *(f"{run_note(run, list(one.values()))} {grid_note(run)}" for run, one in columns),
            INTERVALS,
        ],
        labels=2,
    )


def _figure(columns: Sequence[tuple[StoredRun, _Column]]) -> Figure:
    figure = Figure((WIDTH, 2.6), layout="constrained")
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axes, (run, column) in zip(panels, columns, strict=True):
        axes.axvline(column[_GEOMETRIC].mean, color=GREY, lw=0.7, ls=":")
        for row, one in column.items():
            line = LINES[3 if row.backtracking and row.kernel in PAPER_KERNELS else 0]
            face = "white" if one.flagged else line["color"]
            axes.errorbar(one.mean, _ROWS.index(row), xerr=one.sd, capsize=1.8, mfc=face, **line)
        axes.set(title=run_title(run), xlabel="Accuracy (%)", ylim=(len(_ROWS) - 0.5, -0.5))
        axes.grid(axis="y", color="0.92", lw=0.5)
    panels[0].set_yticks(range(len(_ROWS)), [kernel_label(r.kernel) + r.suffix for r in _ROWS])
    shown = [one for _, column in columns for one in column.values()]
    key = "Diamonds are the paper's kernels, and the dotted line marks the geometric one."
    explain(figure, shown, key + " Each panel has its own scale." * (len(columns) > 1))
    return figure
