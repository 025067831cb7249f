"""How much of halting is the cap on C: accuracy over λ and over C far beyond the paper's."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from halting.experiments.results import StoredRun
from halting.render.markup import Table
from halting.report import wording
from halting.report.accuracy import grid, select
from halting.report.cost_figure import cost_figure
from halting.report.cost_sweep import ALL, DECAYS, PAPERS, PAPERS_CAP, Sweep
from halting.report.paper import HALTING_DECAY, most_complete, setup_departure
from halting.report.significance import contrast, difference
from halting.report.study import Study
from halting.report.tables import csv_cells
from halting.selection.choice import PAPER_COSTS

_STATISTICS = ("mean", "sd", "repetitions", "unconverged")
_COLUMNS = ("dataset", "kernel", "lambda", "tolerance", "C", *_STATISTICS)
# A fall in accuracy of fewer points is not remarked on. One that the looser series moves by
# less than this share of it is not put down to the series.
_NOTABLE_FALL, _NEGLIGIBLE_SHARE = 1.0, 0.25


def cost_study(runs: Sequence[StoredRun]) -> Study | None:
    """Return the study of the runs that extend the paper's grid of C for K_GR and K_H."""
    sweeps = [Sweep(run) for run in most_complete(filter(_suits, runs)).values()]
    if not sweeps:
        return None
    return Study(
        title="Halting and the cap on C",
        runs=[sweep.run for sweep in sweeps],
        finding=_finding(sweeps),
        paragraphs=[
            "Walks of length l enter K_GR with weight λˡ, so the SVM can use them only once C is "
            f"of the order of λ⁻ˡ. The paper's grid of C ends at {PAPERS_CAP}. These runs follow "
            "the paper's protocol with a longer grid. They record the test accuracy at every C, so "
            "the same fits show what the inner folds select under either cap.",
            *filter(None, map(_falls, sweeps)),
        ],
        table=_table(sweeps),
        caption="Accuracy over λ and C",
        draw=partial(cost_figure, sweeps),
        numbers=(_COLUMNS, [row for sweep in sweeps for row in _numbers(sweep)]),
    )


def _suits(run: StoredRun) -> bool:
    config = run.entry.config
    longer = tuple(config["C"][PAPERS]) == PAPER_COSTS != tuple(config["C"])
    if setup_departure(run) or config.get("replace_edges") or not longer:
        return False
    plain = {"lambda", "tolerance"}
    for kernel in ("geometric", "histogram"):
        settings = [one.params for one in grid(run, kernel)]
        if {one["lambda"] for one in settings} != set(DECAYS) or any(
            p.keys() - plain for p in settings
        ):
            return False
    return all(one.scores.test_correct_by_cost for one in run.records.values()) and all(
        Sweep(run).accuracy(kernel, None, PAPERS).repetitions
        for kernel in ("geometric", "histogram")
    )


def _finding(sweeps: Sequence[Sweep]) -> str:
    sentences, widens = [], []
    for sweep in sweeps:
        walks, edges = (
            [sweep.accuracy(kernel, HALTING_DECAY, costs) for costs in (PAPERS, ALL)]
            for kernel in ("geometric", "histogram")
        )
        change = contrast((1, walks[1]), (-1, edges[1]), (-1, walks[0]), (1, edges[0]))
        widens.append(bool(change and change.is_positive))
        best = [wording.in_words(sweep.accuracy("geometric", None, c)) for c in (PAPERS, ALL)]
        dagger = f" {wording.DAGGER}" * any(one.flagged for one in walks + edges)
        sentences.append(
            f"On {sweep.name} at λ = {HALTING_DECAY:g}, K_GR leads K_H by "
            f"{difference(walks[0], edges[0])} points with C up to {PAPERS_CAP}, and by "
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


def _falls(sweep: Sweep) -> str:
    """Say at which λ accuracy falls again at large C, and what is ruled out as the cause."""
    by_cause: dict[str, list[str]] = {}
    for decay, curve in sweep.walks_by_cost.items():
        means = [one.mean or 0 for one in curve]
        peak, effect = means.index(max(means)), sweep.tolerance_effects.get(decay)
        if (fall := means[peak] - means[-1]) < _NOTABLE_FALL:
            continue
        if any(one.flagged for one in curve[peak:]):
            cause = "Some of those fits did not converge, which may be the cause."
        elif effect is not None and effect < _NEGLIGIBLE_SHARE * fall:
            cause = (
                "Every fit there converged, and summing the series less exactly changes accuracy "
                "by less than a quarter of the fall. That points to overfitting or chance, and not "
                "to the series' tolerance or rounding."
            )
        else:
            cause = "These records do not rule out the series' tolerance or rounding as the cause."
        by_cause.setdefault(cause, []).append(
            f"from {means[peak]:.1f} % at C = {wording.power_of_two(sweep.costs[peak])} to "
            f"{means[-1]:.1f} % at {sweep.cap} (λ = {_shown(decay)})"
        )
    return " ".join(
        f"On {sweep.name}, K_GR's accuracy at a fixed C falls {wording.listed(falls)}. {cause}"
        for cause, falls in by_cause.items()
    )


def _shown(decay: Any) -> str:
    return f"{decay:g}" if isinstance(decay, float) else decay or "selected"


def _numbers(sweep: Sweep) -> Iterator[list[object]]:
    """Yield the accuracy of each setting at each fixed C."""
    for series in sweep.run.entry.series:
        setting = [series.kernel, series.params["lambda"], series.params.get("tolerance")]
        for cost, one in zip(sweep.costs, sweep.by_cost(series), strict=True):
            yield [sweep.run.entry.dataset.name, *setting, cost, *csv_cells(one, _STATISTICS)]


def _table(sweeps: Sequence[Sweep]) -> Table:
    return Table(
        "Accuracy in percent, mean ± SD over repetitions, with C selected up to the paper's "
        f"{PAPERS_CAP} and from the whole grid.",
        [
            "Dataset",
            "λ",
            *(f"{k}, {cap}" for cap in (PAPERS_CAP, "all C") for k in ("K_H", "K_GR")),
            "Gain of K_GR",
            "Check",
        ],
        [row for sweep in sweeps for row in _rows(sweep)],
        [
            "The gain is from the larger C, in points, with its 95% interval. The check is the "
            "most that K_GR's accuracy at any one C moves when the series is summed less exactly.",
            *map(_facts, sweeps),
            *wording.edition_notes((sweep.name, sweep.run) for sweep in sweeps),
        ],
        labels=2,
    )


def _rows(sweep: Sweep) -> Iterator[list[str]]:
    for decay in (*DECAYS, None):
        cells = [
            sweep.accuracy(kernel, decay, costs)
            for costs in (PAPERS, ALL)
            for kernel in ("histogram", "geometric")
        ]
        effect = sweep.tolerance_effects.get(decay)
        yield [
            sweep.name,
            _shown(decay),
            *map(wording.mean_and_sd, cells),
            str(difference(cells[3], cells[1])),
            "" if effect is None else f"{effect:.2f}",
        ]


def _facts(sweep: Sweep) -> str:
    every = [select(sweep.run, [one]) for one in sweep.run.entry.series]
    used, *checks = (s.params.get("tolerance") for s in sweep.series("geometric", "max"))
    tolerances = [f"{value:g}" if value else "the default" for value in (used, *checks)]
    check = f", and {wording.listed(tolerances[1:])} for the check" if checks else ""
    return (
        f"{sweep.name}: {wording.repetitions(every)}; C up to {sweep.cap}; tolerance "
        f"{tolerances[0]}{check}; {wording.convergence(every)}; the largest class holds "
        f"{100 * sweep.run.entry.dataset.majority_share:.2f} %."
    )
