"""What walks add to vertex attributes: attributed walks beside the control that takes no step."""

from collections.abc import Container, Sequence
from functools import partial

from matplotlib.figure import Figure

from halting.experiments.results import StoredRun
from halting.render.markup import Table
from halting.render.style import LINES, WIDTH
from halting.report import wording
from halting.report.accuracy import Accuracy, edges_chosen, select
from halting.report.curves import draw, explain, run_title
from halting.report.paper import most_complete
from halting.report.significance import difference
from halting.report.study import Study
from halting.report.tables import csv_cells
from halting.report.walk_study import (
    INTERVALS,
    STATISTICS,
    grid_note,
    is_clear,
    is_plain_benchmark,
    run_note,
)

_KINDS = {False: "Labels only", True: "With attributes"}


def attribute_study(runs: Sequence[StoredRun]) -> Study | None:
    """Return the study of a run of `k-step` from no steps on, with and without attributes."""
    run = next(iter(most_complete(filter(_suits, runs)).values()), None)
    if run is None:
        return None
    steps = _steps(run)
    labelled, attributed = (_accuracy(run, steps[1:], kind) for kind in _KINDS)
    control = _accuracy(run, [0], attributed=True)
    gain, edges = difference(attributed, control), edges_chosen(run, "k-step")
    return Study(
        title="Walks with vertex attributes",
        runs=[run],
        finding=(
            f"On {wording.dataset_name(run)}, vertex attributes take K×ᵏ from "
            f"{wording.in_words(labelled)} to {wording.in_words(attributed)}. The control, which "
            f"has the attributes but takes no step, reaches {wording.in_words(control)}. The walks "
            f"differ from it by {gain} points ({wording.repetitions([attributed])})"
            + ("." if is_clear(gain) else ", which is no clear difference.")
        ),
        paragraphs=[
            "Two vertices with equal labels match to the degree exp(−γ‖a − a′‖²), where a and a′ "
            "are their standardised attributes. γ and C are selected in the inner folds. With no "
            "step the kernel sees no edge, so only a gain over that control is due to walks.",
            *[f"A wider grid may do better, as the search over all settings chose {edges}."]
            * bool(edges),
        ],
        table=_table(run, control),
        caption="Accuracy by the number of steps, with and without attributes",
        draw=partial(_figure, run),
        numbers=(
            ["steps", "attributes", *STATISTICS],
            [
                [k, kind, *csv_cells(_accuracy(run, [k], kind), STATISTICS)]
                for kind in _KINDS
                for k in steps
            ],
        ),
    )


def _suits(run: StoredRun) -> bool:
    series = run.entry.series
    if not all(
        s.kernel == "k-step" and s.params.keys() <= {"steps", "vertex_gamma"} for s in series
    ):
        return False
    kinds, steps = {"vertex_gamma" in s.params for s in series}, _steps(run)
    controlled = len(kinds) == 2 and steps[0] == 0 < steps[-1]
    return controlled and is_plain_benchmark(run) and bool(select(run, series).repetitions)


def _steps(run: StoredRun) -> list[int]:
    return sorted({series.params["steps"] for series in run.entry.series})


def _accuracy(run: StoredRun, steps: Container[int], attributed: bool) -> Accuracy:
    own = (s for s in run.entry.series if ("vertex_gamma" in s.params) == attributed)
    return select(run, [series for series in own if series.params["steps"] in steps])


def _table(run: StoredRun, control: Accuracy) -> Table:
    steps, rows = _steps(run), []
    choices = {str(k): [k] for k in steps} | {f"{wording.span(steps[1:])}, selected": steps[1:]}
    for name, allowed in choices.items():
        both = [_accuracy(run, allowed, kind) for kind in _KINDS]
        gain = "" if allowed == [0] else str(difference(both[1], control))
        rows.append([name, *map(wording.mean_and_sd, both), gain])
    return Table(
        "Accuracy of K×ᵏ in percent, mean ± SD over repetitions. The last column is the gain of "
        "attributed walks over no steps, with a 95% interval.",
        ["Steps", *_KINDS.values(), "Gain"],
        rows,
        [f"{run_note(run, [select(run, run.entry.series)])} {grid_note(run)}", INTERVALS],
    )


def _figure(run: StoredRun) -> Figure:
    figure = Figure((WIDTH / 2, 2.6), layout="constrained")
    axes, steps = figure.subplots(), _steps(run)
    curves = {kind: {float(k): _accuracy(run, [k], kind) for k in steps} for kind in _KINDS}
    handles = [draw(axes, curves[kind], LINES[not kind], _KINDS[kind]) for kind in (True, False)]
    axes.set(title=run_title(run), xlabel="Steps $k$", ylabel="Accuracy (%)", xticks=steps)
    axes.legend(handles=handles)
    shown = [one for curve in curves.values() for one in curve.values()]
    explain(figure, shown, "γ and C are selected in the inner folds.")
    return figure
