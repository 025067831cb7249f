"""What a study consists of, and the table and figure that any study gets from that.

To add a study, add its kinds of run to `studies.KINDS`, an entry to `studies.STUDIES`, and a
section to ``templates/studies.md.jinja``.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain
from math import ceil
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from halting.experiments.journal import Series
from halting.experiments.results import StoredRun
from halting.kernels.catalog import KERNELS, PAPER_KERNELS
from halting.render.markup import Table
from halting.render.plotted import Panel
from halting.render.style import LINES, WIDTH
from halting.report import wording
from halting.report.accuracy import (
    ALPHA,
    Accuracy,
    contrast,
    grid,
    kernel_accuracy,
    kernels_of,
    levels_of,
    select,
)
from halting.report.figures import draw, draw_published, explain, kernel_label, typeset
from halting.report.paper import (
    DATASETS,
    Change,
    Published,
    Reproduction,
    changes,
    has_papers_grids,
    most_complete,
    published,
)
from halting.report.tables import draws_note, edges_table
from halting.report.wording import benchmark_name

FIGURE_1, FIGURE_3 = "figure-1", "figure-3"  # the kinds of the reproduction's own runs
# The kinds of run that differ in their product graph alone.
PRODUCTS = {
    "The definition": FIGURE_1,
    "Oriented": "oriented",
    "Oriented, renumbered": "renumbered",
}
_AXES = {
    "kernel": "Kernel",
    "lambda": "λ",
    "steps": "Steps",
    "C": "C",
    "added_edges": "Added edges",
}
_MOST_TICKS, _MOST_COLUMNS, _LEGEND_COLUMNS = 10, 3, 4


@dataclass(frozen=True)
class Arm:
    """Some settings of one kernel in one kind of run. The inner folds select among them.

    `where` gives a value for some parameters, or a test of it. None is a parameter's default.
    """

    kind: str
    kernel: str = ""
    where: Mapping[str, Any] = field(default_factory=dict)
    added: float = 0  # edges
    costs: slice | None = None  # a part of the grid of C
    tolerance: int = 0  # which of several: the first gives results, and any other a check

    def settings(self, run: StoredRun) -> list[Series]:
        every = grid(run, self.kernel, self.added)
        tolerances = list(dict.fromkeys(one.params.get("tolerance") for one in every))
        wanted = {**self.where, "tolerance": lambda one: tolerances.index(one) == self.tolerance}
        return [
            one
            for one in every
            if all(
                want(one.params.get(name)) if callable(want) else want == one.params.get(name)
                for name, want in wanted.items()
            )
        ]

    def accuracy(self, run: StoredRun) -> Accuracy:
        return select(run, self.settings(run), self.costs)

    def at(self, axis: str, value: Any) -> "Arm":
        """Return the arm with its kernel, its added edges or a parameter fixed."""
        if axis in ("kernel", "added_edges"):
            return replace(self, kernel=value) if axis == "kernel" else replace(self, added=value)
        return replace(self, where={**self.where, axis: value}) if axis else self

    def along(self, axis: str, run: StoredRun) -> dict[Any, "Arm"]:
        """Return the arm at each value that a run has on an axis."""
        if axis == "C":
            costs = run.entry.config["C"]
            return {cost: replace(self, costs=slice(i, i + 1)) for i, cost in enumerate(costs)}
        of_run: dict[str, list[Any]] = {"kernel": kernels_of(run), "added_edges": levels_of(run)}
        values = of_run.get(axis) or [one.params[axis] for one in self.settings(run)]
        return {value: self.at(axis, value) for value in values}


@dataclass(frozen=True)
class Kind:
    """A kind of run, on one of the paper's datasets."""

    needs: Sequence[Arm]  # each must have a complete repetition
    must: Set[Change] = frozenset()
    may: Set[Change] = frozenset()
    # The parameters that it may set beyond its kernels' grids. If None, the grids are the paper's.
    options: Set[str] | None = None
    config: Mapping[str, Any] = field(default_factory=dict)

    def suits(self, run: StoredRun) -> bool:
        """Return whether a run is of this kind, and far enough along to show."""
        return (
            self.must <= set(changes(run)) <= self.must | self.may
            and all(run.entry.config[key] == value for key, value in self.config.items())
            and any(levels_of(run)) == any(arm.added for arm in self.needs)
            and self._has_grids(run)
            and not (any(arm.costs for arm in self.needs) and _lacks_costs(run))
            and all(arm.accuracy(run).repetitions for arm in self.needs)
        )

    def _has_grids(self, run: StoredRun) -> bool:
        if self.options is None:
            return set(kernels_of(run)) <= set(PAPER_KERNELS) and has_papers_grids(
                run, kernels_of(run)
            )
        return all(
            one.kernel in KERNELS
            and one.params.keys() <= {*KERNELS[one.kernel].grid, *self.options}
            for one in run.entry.series
        )


def _lacks_costs(run: StoredRun) -> bool:
    return not all(one.scores.test_correct_by_cost for one in run.records.values())


class Evidence:
    """The most complete run of each kind on each dataset."""

    def __init__(
        self, runs: Sequence[StoredRun], paper: Reproduction, kinds: Mapping[str, Kind]
    ) -> None:
        self.runs = {name: most_complete(filter(kind.suits, runs)) for name, kind in kinds.items()}
        self.runs |= {FIGURE_1: paper.plain, FIGURE_3: paper.added}

    def accuracy(self, arm: Arm, dataset: str) -> Accuracy:
        run = self.runs[arm.kind].get(dataset)
        return arm.accuracy(run) if run else Accuracy({})

    def curve(self, arm: Arm, axis: str, dataset: str) -> dict[Any, Accuracy]:
        """Return an arm's accuracy at each value on an axis that has a complete repetition."""
        run = self.runs[arm.kind].get(dataset)
        every = {x: one.accuracy(run) for x, one in arm.along(axis, run).items()} if run else {}
        return {x: one for x, one in every.items() if one.repetitions}


def run_note(run: StoredRun) -> str:
    """Say how a run was made, and how its fits went."""
    every = [select(run, [one]) for one in run.entry.series]
    whole = [kernel_accuracy(run, k, level) for k in kernels_of(run) for level in levels_of(run)]
    facts = wording.protocol(run), wording.repetitions(whole), wording.convergence(every)
    note = f"{run.folder.name}: {'; '.join(facts)}. Grids: {wording.grids(run)}."
    if Change.RENUMBERED in changes(run):
        own = run.entry.config.get("redraw_edges")
        note += (
            f" {'Each repetition has its own' if own else 'All repetitions share one'} numbering."
        )
    drawn = any(levels_of(run)) or Change.REPLACED in changes(run)
    return f"{note} {draws_note(run)}" if drawn else note


@dataclass(frozen=True)
class Difference:
    """The accuracies of some arms, less those of others."""

    label: str
    plus: Sequence[Arm]
    minus: Sequence[Arm]

    def cell(self, evidence: Evidence, dataset: str) -> str:
        """Return the difference with its interval and verdict, or nothing if it has no data."""
        sides = ((1, self.plus), (-1, self.minus))
        terms = [(sign, evidence.accuracy(arm, dataset)) for sign, arms in sides for arm in arms]
        if not (found := contrast(*terms)):
            return ""
        verdict = "unclear" if found.p_value >= ALPHA else "gain" if found.mean > 0 else "loss"
        few = wording.if_few(found.repetitions)
        return f"{found}: {verdict}{few}{wording.dagger(one for _, one in terms)}"


def difference_table(differences: Iterable[Difference], evidence: Evidence) -> Table:
    """Return a row per difference, and a column per dataset, leaving out those without data."""
    cells = {
        one.label: {name: one.cell(evidence, name) for name in DATASETS} for one in differences
    }
    names = [name for name in DATASETS if any(row[name] for row in cells.values())]
    rows = [[label, *(row[n] for n in names)] for label, row in cells.items() if any(row.values())]
    return Table("", ["Difference", *map(benchmark_name, names)], rows, labels=1 + len(names))


@dataclass(frozen=True)
class Chart:
    """Named arms along one axis: a row of the study's figure, and rows of its table."""

    axis: str  # a key of `_AXES`
    lines: Mapping[str, Arm]
    paper: str = ""  # a kernel whose curve from the paper goes beside them
    tabulated: bool = True

    def curves(self, evidence: Evidence, dataset: str) -> dict[str, dict[Any, Accuracy]]:
        found = {name: evidence.curve(arm, self.axis, dataset) for name, arm in self.lines.items()}
        return {name: curve for name, curve in found.items() if curve}

    def published(self, dataset: str) -> dict[Any, Published]:
        found = published(dataset=dataset, kernel=self.paper, parameter=self.axis)
        return {one.value: one for one in found}

    def values(self, curves: Mapping[str, Mapping[Any, Accuracy]]) -> list[Any]:
        """Return the values on the axis: numbers rising, and then words in the run's order."""
        found = dict.fromkeys(x for curve in curves.values() for x in curve)
        return sorted(found, key=lambda x: float("inf") if isinstance(x, str) else x)


@dataclass(frozen=True)
class Study:
    """What is compared to answer a question. It covers the datasets with a run of its own kind."""

    name: str  # of that kind, of its files, and of its section in the template
    differences: Sequence[Difference]
    charts: Sequence[Chart]
    caveats: Callable[[Evidence], Table] | None = None  # shown if it has rows

    @property
    def kinds(self) -> list[str]:
        """The kinds of run that it shows, besides the reproduction's."""
        kinds = (arm.kind for chart in self.charts for arm in chart.lines.values())
        return [kind for kind in dict.fromkeys(kinds) if kind not in (FIGURE_1, FIGURE_3)]

    def table(self, evidence: Evidence) -> Table:
        """Return a row per dataset and point, and a column per line."""
        charts = [chart for chart in self.charts if chart.tabulated]
        rows = []
        for dataset in evidence.runs[self.name]:
            for chart in charts:
                curves, papers = chart.curves(evidence, dataset), chart.published(dataset)
                for x in chart.values(curves):
                    cells = {
                        name: wording.mean_and_sd(c[x]) for name, c in curves.items() if x in c
                    }
                    cells |= {"Paper": "{0.mean} ± {0.sd}".format(papers[x])} if x in papers else {}
                    cells = {_AXES[chart.axis]: wording.on_axis(chart.axis, x)} | cells
                    rows.append({"Dataset": benchmark_name(dataset)} | cells)
        labels = ["Dataset", *(_AXES[chart.axis] for chart in charts)]
        header = list(dict.fromkeys(chain(labels, *rows)))
        return Table(
            "Accuracy in percent, mean ± SD over repetitions.",
            header,
            [[row.get(name, "") for name in header] for row in rows],
            [run_note(run) for kind in self.kinds for run in evidence.runs[kind].values()],
            labels=len(labels),
        )

    def edges(self, evidence: Evidence) -> Table:
        """Return where the study's runs chose values at the edge of their grids."""
        runs = evidence.runs[self.name].values()
        return edges_table((run, kernel) for run in runs for kernel in kernels_of(run))

    def figure(self, evidence: Evidence) -> Figure:
        """Draw each chart, with a panel per dataset. Call it inside `print_style`."""
        datasets = list(evidence.runs[self.name])
        lines = ceil(len(datasets) / _MOST_COLUMNS)
        columns = ceil(len(datasets) / lines)
        width = WIDTH if columns > 1 else 0.65 * WIDTH
        figure = Figure((width, (0.6 + 1.6 * lines) * len(self.charts) + 0.6), layout="constrained")
        parts, shown = figure.subfigures(len(self.charts), squeeze=False)[:, 0], []
        for part, chart in zip(parts, self.charts, strict=True):
            handles: dict[object, Line2D] = {}
            for index, dataset in enumerate(datasets):
                panel = Panel(part.add_subplot(lines, columns, index + 1), dataset, chart.axis)
                curves = chart.curves(evidence, dataset)
                handles |= {one.get_label(): one for one in _draw(panel, chart, curves, dataset)}
                shown += [one for curve in curves.values() for one in curve.values()]
            of = f" of {kernel_label(chart.paper)}" if chart.paper else ""
            for axes in part.axes[::columns]:
                axes.set_ylabel(f"Accuracy{of} (%)")
            part.legend(
                handles=[*handles.values()], loc="outside upper center", ncols=_LEGEND_COLUMNS
            )
        explain(figure, shown, "What is not fixed is selected on the inner folds.")
        return figure


def _draw(
    panel: Panel, chart: Chart, curves: Mapping[str, Mapping[Any, Accuracy]], dataset: str
) -> list[Line2D]:
    """Draw a chart on one dataset, with its values evenly spaced, and return legend handles."""
    ticks, handles = chart.values(curves), []
    for index, (name, line) in enumerate(zip(chart.lines, LINES, strict=False)):
        if name in curves:
            apart = chart.axis == "kernel"  # no line joins kernels, so they stand side by side
            points = {ticks.index(x) + 0.2 * index * apart: one for x, one in curves[name].items()}
            style = line | {"linestyle": "none"} if apart else line
            draw(panel, name, dict(sorted(points.items())), style, ticks)
            handles.append(Line2D([], [], label=typeset(name), **style))
    papers = {
        float(ticks.index(x)): one for x, one in chart.published(dataset).items() if x in ticks
    }
    handles += draw_published(panel, papers, {}, ticks)
    step = 1 + len(ticks) // (_MOST_TICKS + 1)
    labels = [typeset(wording.on_axis(chart.axis, x)) for x in ticks]
    panel.axes.set_xticks(range(0, len(ticks), step), labels[::step])
    counts = wording.repetitions(one for curve in curves.values() for one in curve.values())
    panel.axes.set(title=f"{benchmark_name(dataset)}, {counts}", xlabel=_AXES[chart.axis])
    return handles
