"""The studies beyond the paper. `STUDIES`, at the end, lists them."""

from collections.abc import Container, Iterator, Sequence
from functools import partial
from math import log2, log10
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from halting.errors import listed
from halting.experiments.journal import Series
from halting.experiments.results import StoredRun
from halting.kernels.catalog import KERNELS, PAPER_KERNELS
from halting.render.markup import Table
from halting.render.style import BLACK, BLUE, GREEN, GREY, LINES, ORANGE, PURPLE, SKY, WIDTH
from halting.report import wording
from halting.report.accuracy import (
    Accuracy,
    difference,
    grid,
    kernel_accuracy,
    kernels_of,
    levels_of,
    metric_of,
    select,
)
from halting.report.figures import OWN_LINES, draw, explain, figure_3, kernel_label, run_title
from halting.report.paper import (
    FIGURE_3_KERNELS,
    HALTING_DECAY,
    has_papers_costs,
    is_papers_dataset,
    setup_departure,
)
from halting.report.study import MOST, Arm, Difference, Numbers, Study, Subject, Subjects, where
from halting.report.tables import draws_note, edges_table
from halting.report.wording import mean_and_sd
from halting.selection.choice import PAPER_COSTS

# For any study that sets arms side by side.

_INTERVALS = (
    "Intervals are those of Nadeau and Bengio's paired test, and are not corrected for the number "
    "of comparisons. They are wider than the SD suggests, as repetitions bring no new graphs."
)


def _is_plain_benchmark(run: StoredRun) -> bool:
    """Return whether a run measures accuracy on one of the paper's datasets, with its own edges."""
    random = run.entry.config.get("replace_edges") or any(levels_of(run))
    return is_papers_dataset(run) and metric_of(run).name == "accuracy" and not random


def _gain(first: Accuracy, second: Accuracy) -> str:
    return str(difference(first, second) or wording.UNDEFINED)


def _present(subject: Subject, arms: Sequence[Arm]) -> dict[Arm, Accuracy]:
    return {arm: subject.accuracy(arm) for arm in arms if subject.settings(arm)}


def _edges(subjects: Subjects) -> Table:
    return edges_table((one.run, kernel) for one in subjects for kernel in kernels_of(one.run))


def _protocol_note(run: StoredRun, accuracies: Sequence[Accuracy]) -> str:
    """Return a run's protocol, how its fits went, and the grids that the inner folds searched."""

    def values(kernel: str, name: str) -> str:
        found = dict.fromkeys(one.params[name] for one in grid(run, kernel) if name in one.params)
        return ", ".join(value if isinstance(value, str) else f"{value:g}" for value in found)

    grids = [
        f"{wording.symbol(kernel)} "
        + " × ".join(
            f"{name} {{{searched}}}"
            for name in (*KERNELS[kernel].grid, "vertex_gamma", "tolerance")
            if (searched := values(kernel, name))
        )
        for kernel in kernels_of(run)
    ]
    low, high = (wording.power_of_two(run.entry.config["C"][end]) for end in (0, -1))
    return (
        f"{wording.dataset_name(run)}: {wording.protocol(run)}, C from {low} to {high}; "
        f"{wording.repetitions(accuracies)}; {wording.convergence(accuracies)}. "
        f"Grids: {'; '.join(grids)}."
    )


def _arm_table(arms: Sequence[Arm], bases: Sequence[Arm], subjects: Subjects) -> Table:
    """Return a row per dataset and arm, with its difference from each of `bases`."""
    rows, notes = [], []
    for subject in subjects:
        present = _present(subject, arms)
        for arm, one in present.items():
            gains = ("" if arm is base else _gain(one, present[base]) for base in bases)
            rows.append([subject.name, _symbol(arm), mean_and_sd(one), *gains])
        notes.append(_protocol_note(subject.run, list(present.values())))
    return Table(
        "Accuracy in percent, mean ± SD over repetitions, and its difference from other kernels "
        "with a 95% interval.",
        ["Dataset", "Kernel", "Accuracy", *(f"Minus {_symbol(base)}" for base in bases)],
        rows,
        [*notes, _INTERVALS],
        labels=2,
    )


def _symbol(arm: Arm) -> str:
    symbol = wording.symbol(arm.kernel)
    return symbol + arm.suffix if arm.suffix else symbol  # a sum would lose the form in LaTeX


def _arm_figure(arms: Sequence[Arm], reference: Arm, subjects: Subjects) -> Figure:
    """Draw a panel per dataset, with a point for each arm and a line at the reference."""
    figure = Figure((WIDTH, 2.6), layout="constrained")
    panels = figure.subplots(1, len(subjects), sharey=True, squeeze=False)[0]
    shown = []
    for axes, subject in zip(panels, subjects, strict=True):
        axes.axvline(subject.accuracy(reference).mean, color=GREY, lw=0.7, ls=":")
        for arm, one in _present(subject, arms).items():
            line = LINES[3 if arm.kernel in PAPER_KERNELS and not arm.suffix else 0]
            face = "white" if one.flagged else line["color"]
            axes.errorbar(one.mean, arms.index(arm), xerr=one.sd, capsize=1.8, mfc=face, **line)
            shown.append(one)
        axes.set(title=run_title(subject.run), xlabel="Accuracy (%)", ylim=(len(arms) - 0.5, -0.5))
        axes.grid(axis="y", color="0.92", lw=0.5)
    panels[0].set_yticks(range(len(arms)), [kernel_label(arm.kernel) + arm.suffix for arm in arms])
    key = f"Diamonds are the paper's kernels, and the dotted line marks the {reference.kernel} one."
    explain(figure, shown, key + " Each panel has its own scale." * (len(subjects) > 1))
    return figure


# lambda-c: accuracy over λ, and over C far beyond the paper's cap.

_DECAYS = KERNELS["geometric"].grid["lambda"]
_PAPERS, _ALL = slice(len(PAPER_COSTS)), slice(None)  # parts of the grid of C
_PAPERS_CAP = wording.power_of_two(PAPER_COSTS[-1])
_SWEPT = ("geometric", "histogram")
# A fall in accuracy of fewer points is not listed. One that the looser series moves by less than
# this share of it is not put down to the series.
_NOTABLE_FALL, _NEGLIGIBLE_SHARE = 1.0, 0.25
_DECAY_LINES = tuple(zip((BLACK, PURPLE, GREEN, SKY, BLUE), "DP^vo", strict=True))
# Above a panel, the legend can hide no point.
_ABOVE: dict[str, Any] = {
    "loc": "lower left",
    "bbox_to_anchor": (0, 1),
    "borderaxespad": 0,
    "columnspacing": 0.8,
    "labelspacing": 0.2,
}


def _at_decay(settings: Sequence[Series], decay: Any) -> list[Series]:
    """Return a λ's settings. The first tolerance gives the results, and any other a check."""
    return [one for one in settings if one.params["lambda"] == decay]


def _capped(kernel: str, decay: Any, costs: slice) -> Arm:
    """Return the arm that selects C from `costs`, and λ too if `decay` is None."""
    decays = _DECAYS if decay is None else [decay]
    return Arm(kernel, lambda own: [_at_decay(own, one)[0] for one in decays], costs=costs)


def _extends_costs(run: StoredRun) -> bool:
    config = run.entry.config
    longer = tuple(config["C"][_PAPERS]) == PAPER_COSTS != tuple(config["C"])
    if setup_departure(run) or config.get("replace_edges") or not longer:
        return False
    grids = [[one.params for one in grid(run, kernel)] for kernel in _SWEPT]
    return (
        all({one["lambda"] for one in own} == set(_DECAYS) for own in grids)
        and all(one.keys() <= {"lambda", "tolerance"} for own in grids for one in own)
        and all(one.scores.test_correct_by_cost for one in run.records.values())
        and all(Subject(run).accuracy(_capped(k, None, _PAPERS)).repetitions for k in _SWEPT)
    )


def _by_cost(run: StoredRun, series: Series) -> list[Accuracy]:
    """Return a setting's accuracy at each fixed C."""
    return [select(run, [series], slice(i, i + 1)) for i in range(len(run.entry.config["C"]))]


def _curve(run: StoredRun, kernel: str, decay: Any) -> list[Accuracy]:
    return _by_cost(run, _at_decay(grid(run, kernel), decay)[0])


def _tolerance_effect(run: StoredRun, decay: Any) -> float | None:
    """Return the most that a check at this λ moves K_GR's mean accuracy at any one C."""
    gaps = [
        difference(*pair)
        for check in _at_decay(grid(run, "geometric"), decay)[1:]
        for pair in zip(_curve(run, "geometric", decay), _by_cost(run, check), strict=True)
    ]
    return max((abs(gap.mean) for gap in gaps if gap), default=None)


def _decay_name(decay: Any) -> str:
    return f"{decay:g}" if isinstance(decay, float) else decay or "selected"


def _cost_table(subjects: Subjects) -> Table:
    rows = []
    for subject in subjects:
        for decay in (*_DECAYS, None):
            arms = [_capped(k, decay, costs) for costs in (_PAPERS, _ALL) for k in _SWEPT[::-1]]
            found, effect = list(map(subject.accuracy, arms)), _tolerance_effect(subject.run, decay)
            last = _gain(found[3], found[1]), "" if effect is None else f"{effect:.2f}"
            rows.append([subject.name, _decay_name(decay), *map(mean_and_sd, found), *last])
    names = [f"{k}, {cap}" for cap in (_PAPERS_CAP, "all C") for k in ("K_H", "K_GR")]
    return Table(
        "Accuracy in percent, mean ± SD over repetitions, with C selected up to the paper's "
        f"{_PAPERS_CAP} and from the whole grid.",
        ["Dataset", "λ", *names, "Gain of K_GR", "Check"],
        rows,
        [
            "The gain is from the larger C, in points, with its 95% interval. The check is the "
            "most that K_GR's accuracy at any one C moves when the series is summed less exactly.",
            *(_cost_note(subject.run) for subject in subjects),
            *wording.edition_notes((subject.name, subject.run) for subject in subjects),
        ],
        labels=2,
    )


def _cost_note(run: StoredRun) -> str:
    every = [select(run, [one]) for one in run.entry.series]
    tolerances = (one.params.get("tolerance") for one in _at_decay(grid(run, "geometric"), "max"))
    used, *checks = (f"{value:g}" if value else "the default" for value in tolerances)
    check = f", and {listed(checks)} for the check" if checks else ""
    return (
        f"{wording.dataset_name(run)}: {wording.repetitions(every)}; C up to "
        f"{wording.power_of_two(run.entry.config['C'][-1])}; tolerance {used}{check}; "
        f"{wording.convergence(every)}; the largest class holds "
        f"{100 * run.entry.dataset.majority_share:.2f} %."
    )


def _falls(subjects: Subjects) -> Table:
    """Return a row for each λ at which K_GR's accuracy falls again at large C."""
    rows = []
    for subject in subjects:
        costs = list(map(wording.power_of_two, subject.run.entry.config["C"]))
        for decay in _DECAYS:
            curve = _curve(subject.run, "geometric", decay)
            means = [one.mean or 0 for one in curve]
            peak = means.index(max(means))
            if (fall := means[peak] - means[-1]) < _NOTABLE_FALL:
                continue
            effect = _tolerance_effect(subject.run, decay)
            if any(one.flagged for one in curve[peak:]):
                cause = "fits that did not converge"
            elif effect is not None and effect < _NEGLIGIBLE_SHARE * fall:
                cause = "overfitting or chance"
            else:
                cause = "tolerance or rounding, not ruled out"
            ends = (f"{means[i]:.1f} % at C = {costs[i]}" for i in (peak, -1))
            rows.append([subject.name, _decay_name(decay), *ends, cause])
    return Table("", ["Dataset", "λ", "From", "To", "Possible cause"], rows, labels=5)


def _cost_numbers(subject: Subject) -> Iterator[tuple[list[object], Accuracy]]:
    run = subject.run
    for series in run.entry.series:
        setting = [series.kernel, series.params["lambda"], series.params.get("tolerance")]
        for cost, one in zip(run.entry.config["C"], _by_cost(run, series), strict=True):
            yield [run.entry.dataset.name, *setting, cost], one


def _cost_figure(subjects: Subjects) -> Figure:
    """Draw a row per run: accuracy at each fixed C, and with C selected under either cap."""
    figure = Figure((WIDTH, 2.7 * len(subjects) + 0.6), layout="constrained")
    rows = figure.subplots(len(subjects), 2, sharey="row", squeeze=False, width_ratios=(3, 2))
    shown = []
    for (left, right), subject in zip(rows, subjects, strict=True):
        own = _draw_costs(left, subject.run) + _draw_decays(right, subject)
        share = 100 * subject.run.entry.dataset.majority_share
        facts = f"{wording.repetitions(own)}; largest class {share:.2f} %"
        left.set_title(f"{subject.name}, at a fixed C ({facts})", loc="left", y=1, pad=28, size=8)
        right.set_title("With C selected", loc="left", y=1, pad=28, size=8)
        shown += own
    explain(
        figure,
        shown,
        "Left: the geometric kernel at each λ, and the histogram kernel at max. The dotted line "
        "ends the paper's grid. Right: C is selected on the inner folds, up to either cap.",
    )
    return figure


def _draw_costs(axes: Axes, run: StoredRun) -> list[Accuracy]:
    powers = [log2(cost) for cost in run.entry.config["C"]]
    lines = {kernel_label("histogram"): (_curve(run, "histogram", "max"), OWN_LINES["histogram"])}
    for decay, (colour, marker) in zip(_DECAYS, _DECAY_LINES, strict=True):
        label = "λ = max" if decay == "max" else f"λ = {wording.power(10, log10(decay))}"
        lines[label] = _curve(run, "geometric", decay), {"color": colour, "marker": marker}
    handles = [
        draw(axes, dict(zip(powers, curve, strict=True)), line | {"markersize": 2.8}, label)
        for label, (curve, line) in lines.items()
    ]
    axes.axvline(log2(PAPER_COSTS[-1]), color=GREY, lw=0.7, ls=":")
    axes.legend(handles=handles[::-1], ncols=3, **_ABOVE)
    axes.set(xlabel="log₂ C", ylabel="Accuracy (%)", xticks=powers[1::2])
    return [one for curve, _ in lines.values() for one in curve]


def _draw_decays(axes: Axes, subject: Subject) -> list[Accuracy]:
    shown: list[Accuracy] = []
    handles = []
    for kernel, faint in zip(_SWEPT, (SKY, ORANGE), strict=True):
        for costs in (_ALL, _PAPERS):
            arms = [_capped(kernel, decay, costs) for decay in _DECAYS]
            points = {log10(subject.settings(a)[0].decay or 1): subject.accuracy(a) for a in arms}
            capped = {"color": faint, "linestyle": ":"} if costs == _PAPERS else {}
            # Beside mathematics, Matplotlib has no font to fall back on for ⁷ and the like.
            cap = log2(subject.run.entry.config["C"][costs][-1])
            label = f"{kernel_label(kernel)}, C ≤ $2^{{{cap:g}}}$"
            line = OWN_LINES[kernel] | capped
            handles.append(draw(axes, dict(sorted(points.items())), line, label))
            shown += points.values()
    axes.legend(handles=handles, ncols=2, **_ABOVE)
    axes.set_xlabel("log₁₀ λ")
    axes.locator_params("x", integer=True)
    return shown


# replaced-edges: the control for Figure 3, after every edge has been replaced at random.


def _is_control(run: StoredRun) -> bool:
    if not run.entry.config.get("replace_edges") or setup_departure(run):
        return False
    return (
        all(s.params.keys() <= {"lambda"} for k in FIGURE_3_KERNELS for s in grid(run, k))
        and has_papers_costs(run)
        and all(
            kernel_accuracy(run, kernel, level).repetitions
            for kernel in FIGURE_3_KERNELS
            for level in levels_of(run)
        )
    )


def _control_table(subjects: Subjects) -> Table:
    rows, notes = [], []
    for subject in subjects:
        run, real, name, every = subject.run, subject.reproduced, subject.name, []
        for level in levels_of(run):
            own = [kernel_accuracy(run, kernel, level) for kernel in FIGURE_3_KERNELS[::-1]]
            kept = subject.accuracy(Arm("geometric", added=level, reproduced=True))
            rows.append([name, f"{level:g}", *map(mean_and_sd, [*own, kept]), _gain(kept, own[-1])])
            every += own
        notes.append(
            f"{name}: {wording.repetitions(every)}; {wording.convergence(every)}; the largest "
            f"class holds {100 * run.entry.dataset.majority_share:.2f} %. {draws_note(run)}"
        )
        if real and draws_note(real) != draws_note(run):
            notes.append(f"{name} with its real edges: {draws_note(real)}")
    return Table(
        "Accuracy in percent, mean ± SD over repetitions, with every edge replaced at random. The "
        "last columns give K_GR with the real edges kept, and its gain from them with a 95% "
        "interval.",
        ["Dataset", "Added", *map(wording.symbol, FIGURE_3_KERNELS[::-1]), "Real edges", "Gain"],
        rows,
        notes + wording.edition_notes((subject.name, subject.run) for subject in subjects),
    )


def _control_figure(subjects: Subjects) -> Figure:
    panels = [run for one in subjects for run in (one.reproduced, one.run) if run]
    return figure_3(panels, FIGURE_3_KERNELS, same_axis=True)


# walks: the kernels that avoid halting or tottering, beside the paper's.


def _walk(kernel: str, backtracking: bool = True) -> Arm:
    pick = where(lambda params: params.get("backtracking", True) == backtracking)
    return Arm(kernel, pick, "" if backtracking else ", no backtracking")


_GEOMETRIC, _STEPS, _WL = map(_walk, ("geometric", "k-step", "weisfeiler-lehman"))
_MARGINALIZED, _CENTRIC = _walk("marginalized"), _walk("node-centric")
_ONWARD = _walk("k-step", backtracking=False)
_WALKS = (
    _walk("histogram"),
    _GEOMETRIC,
    _walk("geometric", backtracking=False),
    _STEPS,
    _ONWARD,
    _MARGINALIZED,
    _CENTRIC,
    _WL,
)


def _compares_walks(run: StoredRun) -> bool:
    subject, series = Subject(run), run.entry.series
    return (
        _is_plain_benchmark(run)
        and all(map(subject.settings, (_GEOMETRIC, _STEPS, _ONWARD, _MARGINALIZED, _CENTRIC, _WL)))
        and sum(len(subject.settings(arm)) for arm in _WALKS) == len(series)
        and all(
            s.params.keys() <= {*KERNELS[s.kernel].grid, "backtracking", "tolerance"}
            for s in series
        )
        and bool(select(run, series).repetitions)
    )


def _walk_numbers(subject: Subject) -> Iterator[tuple[list[object], Accuracy]]:
    for arm, one in _present(subject, _WALKS).items():
        yield [subject.run.entry.dataset.name, arm.kernel, not arm.suffix], one


# attributes: walks with vertex attributes, beside the control that takes no step.

_KINDS = {False: "Labels only", True: "With attributes"}


def _stepped(attributed: bool, steps: Container[int] | None = None) -> Arm:
    """Return the arm of K×ᵏ with some numbers of steps, or with any but 0."""
    return Arm(
        "k-step",
        where(
            lambda params: (
                ("vertex_gamma" in params) == attributed
                and (params["steps"] > 0 if steps is None else params["steps"] in steps)
            )
        ),
    )


_STANDING = _stepped(True, [0])


def _steps(run: StoredRun) -> list[int]:
    return sorted({series.params["steps"] for series in run.entry.series})


def _compares_attributes(run: StoredRun) -> bool:
    series, known = run.entry.series, {"steps", "vertex_gamma"}
    if not all(s.kernel == "k-step" and s.params.keys() <= known for s in series):
        return False
    kinds, steps = {"vertex_gamma" in s.params for s in series}, _steps(run)
    controlled = len(kinds) == 2 and steps[0] == 0 < steps[-1]
    return controlled and _is_plain_benchmark(run) and bool(select(run, series).repetitions)


def _by_steps(subject: Subject, attributed: bool) -> dict[float, Accuracy]:
    return {k: subject.accuracy(_stepped(attributed, [k])) for k in _steps(subject.run)}


def _attribute_table(subjects: Subjects) -> Table:
    [subject], rows = subjects, []
    run, steps = subject.run, _steps(subject.run)
    choices = {str(k): [k] for k in steps} | {f"{wording.span(steps[1:])}, selected": steps[1:]}
    for name, allowed in choices.items():
        both = [subject.accuracy(_stepped(kind, allowed)) for kind in _KINDS]
        gain = "" if allowed == [0] else _gain(both[1], subject.accuracy(_STANDING))
        rows.append([name, *map(mean_and_sd, both), gain])
    return Table(
        "Accuracy of K×ᵏ in percent, mean ± SD over repetitions. The last column is the gain of "
        "attributed walks over no steps, with a 95% interval.",
        ["Steps", *_KINDS.values(), "Gain"],
        rows,
        [_protocol_note(run, [select(run, run.entry.series)]), _INTERVALS],
    )


def _attribute_numbers(subject: Subject) -> Iterator[tuple[list[object], Accuracy]]:
    return (([k, kind], one) for kind in _KINDS for k, one in _by_steps(subject, kind).items())


def _attribute_figure(subjects: Subjects) -> Figure:
    [subject], figure = subjects, Figure((WIDTH / 2, 2.6), layout="constrained")
    axes, run = figure.subplots(), subject.run
    curves = {kind: _by_steps(subject, kind) for kind in _KINDS}
    handles = [draw(axes, curves[kind], LINES[not kind], _KINDS[kind]) for kind in (True, False)]
    axes.set(title=run_title(run), xlabel="Steps $k$", ylabel="Accuracy (%)", xticks=_steps(run))
    axes.legend(handles=handles)
    shown = [one for curve in curves.values() for one in curve.values()]
    explain(figure, shown, "γ and C are selected in the inner folds.")
    return figure


_GR_CAPPED, _H_CAPPED = (_capped(kernel, HALTING_DECAY, _PAPERS) for kernel in _SWEPT)
_GR_FREE, _H_FREE = (_capped(kernel, HALTING_DECAY, _ALL) for kernel in _SWEPT)

STUDIES = (
    Study(
        name="lambda-c",
        suits=_extends_costs,
        differences=[
            Difference(
                f"K_GR minus K_H at λ = {HALTING_DECAY:g}, with C up to {_PAPERS_CAP}",
                [_GR_CAPPED],
                [_H_CAPPED],
            ),
            Difference("The same, with all C", [_GR_FREE], [_H_FREE]),
            Difference(
                "The second row minus the first", [_GR_FREE, _H_CAPPED], [_H_FREE, _GR_CAPPED]
            ),
            Difference(
                f"K_GR with λ selected: all C minus C up to {_PAPERS_CAP}",
                [_capped("geometric", None, _ALL)],
                [_capped("geometric", None, _PAPERS)],
            ),
        ],
        table=_cost_table,
        figure=_cost_figure,
        numbers=Numbers(["dataset", "kernel", "lambda", "tolerance", "C"], _cost_numbers),
        caveats=_falls,
    ),
    Study(
        name="replaced-edges",
        suits=_is_control,
        differences=[
            Difference(
                "K_GR minus K_H on replaced edges, with {most} added",
                [Arm("geometric", added=MOST)],
                [Arm("histogram", added=MOST)],
            ),
            Difference(
                "K_GR on real minus replaced edges, with 0 added",
                [Arm("geometric", reproduced=True)],
                [Arm("geometric")],
            ),
            Difference(
                "K_GR on real minus replaced edges, with {most} added",
                [Arm("geometric", added=MOST, reproduced=True)],
                [Arm("geometric", added=MOST)],
            ),
        ],
        table=_control_table,
        figure=_control_figure,
    ),
    Study(
        name="walks",
        suits=_compares_walks,
        differences=[
            Difference("K×ᵏ without backtracking minus K×ᵏ", [_ONWARD], [_STEPS]),
            Difference("K_MG minus K_GR", [_MARGINALIZED], [_GEOMETRIC]),
            Difference("K_NC minus K×ᵏ", [_CENTRIC], [_STEPS]),
            Difference("K_NC minus K_WL", [_CENTRIC], [_WL]),
        ],
        table=partial(_arm_table, _WALKS, (_GEOMETRIC, _STEPS, _WL)),
        figure=partial(_arm_figure, _WALKS, _GEOMETRIC),
        numbers=Numbers(["dataset", "kernel", "backtracking"], _walk_numbers),
        caveats=_edges,
    ),
    Study(
        name="attributes",
        suits=_compares_attributes,
        differences=[
            Difference("With attributes minus labels only", [_stepped(True)], [_stepped(False)]),
            Difference("With attributes minus the control", [_stepped(True)], [_STANDING]),
        ],
        table=_attribute_table,
        figure=_attribute_figure,
        numbers=Numbers(["steps", "attributes"], _attribute_numbers),
        caveats=_edges,
        most_datasets=1,  # its files have no column for the dataset
    ),
)
