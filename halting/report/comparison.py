"""Our accuracies beside the paper's, value by value, and what brings them closer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import pi, sqrt
from statistics import fmean
from typing import Any, NamedTuple

from halting.render.markup import Bold, Table
from halting.report import wording
from halting.report.accuracy import Accuracy
from halting.report.paper import DATASETS, PUBLISHED, Published, published
from halting.report.study import FIGURE_1, FIGURE_3, PRODUCTS, Arm, Evidence
from halting.report.wording import REPETITIONS, benchmark_name, symbol

_AGREES = 1.0  # points
_AXES = {"lambda": "λ", "steps": "k", "added_edges": "added edges"}
_BOLD = "More than one point is bold."


class Gap(NamedTuple):
    """One of the paper's accuracies, and ours."""

    paper: Published
    ours: Accuracy

    @property
    def points(self) -> float:
        assert self.ours.mean is not None
        return self.ours.mean - self.paper.mean

    def __str__(self) -> str:
        return f"{self.ours.mean:.1f} ({self.points:+z.1f}){wording.dagger([self.ours])}"


def gaps(
    evidence: Evidence, values: Iterable[Published], kind: str = "", **where: Any
) -> list[Gap]:
    """Measure some of the paper's values in a kind of run, by default the reproduction's.

    Those without a complete repetition are left out.
    """
    found = []
    for one in values:
        arm = Arm(kind or (FIGURE_3 if one.figure == "3" else FIGURE_1), one.kernel, where)
        found.append(Gap(one, evidence.accuracy(arm.at(one.parameter, one.value), one.dataset)))
    return [gap for gap in found if gap.ours.repetitions]


def _whole(
    evidence: Evidence, values: Sequence[Published], kind: str = "", **where: Any
) -> list[Gap]:
    """Return `gaps` if all the values have one, so that a mean is never that of a part."""
    found = gaps(evidence, values, kind, **where)
    return found if len(found) == len(values) else []


def _distance(found: Iterable[Gap]) -> float:
    """Return the mean absolute gap, to the digit to which the paper's values could be read."""
    return round(fmean(abs(gap.points) for gap in found), 1)


def _fewest(found: Iterable[Gap]) -> int:
    return min(gap.ours.repetitions for gap in found)


def _distance_cell(found: Sequence[Gap]) -> str:
    flag = wording.dagger(gap.ours for gap in found)
    return f"{_distance(found):.1f}{wording.if_few(_fewest(found))}{flag}"


def _marked(cell: str, found: Sequence[Gap]) -> str:
    return Bold(cell) if _distance(found) > _AGREES else cell


def _by_dataset(
    caption: str, header: Sequence[str], cells: Mapping[tuple[str, ...], Mapping[str, str]]
) -> Table:
    """Return labelled rows, with a column for each dataset that has a cell."""
    names = [name for name in DATASETS if any(name in row for row in cells.values())]
    rows = [[*labels, *(row.get(name, "") for name in names)] for labels, row in cells.items()]
    return Table(caption, [*header, *map(benchmark_name, names)], rows, labels=len(header))


# What agrees, and what does not.


def bars(evidence: Evidence) -> list[Gap]:
    """Return the gaps of Figure 1's first panels, where each kernel has its setting selected."""
    return gaps(evidence, published(figure="1i"))


def within(found: Iterable[Gap], points: float) -> int:
    """Count the gaps of at most some points."""
    return sum(_distance([gap]) <= points for gap in found)


def beyond(found: Iterable[Gap], points: float) -> list[str]:
    """Name each gap of more than some points."""
    return [
        f"{symbol(gap.paper.kernel)} on {benchmark_name(gap.paper.dataset)} ({gap.points:+.1f})"
        for gap in found
        if _distance([gap]) > points
    ]


def bar_table(evidence: Evidence) -> Table:
    """Return a row per kernel, and a column per dataset."""
    return _gap_table(bars(evidence), ["Kernel", ""], lambda one: (one.kernel, symbol(one.kernel)))


def value_table(evidence: Evidence) -> Table:
    """Return a row per point of the paper's figures, and a column per dataset."""

    def labels(one: Published) -> tuple[str, ...]:
        figure = f"1 ({one.figure[1:]})" if one.figure[1:] else one.figure
        axis = _AXES.get(one.parameter)
        at = f"{axis} = {wording.on_axis(one.parameter, one.value)}" if axis else ""
        return figure, symbol(one.kernel), at

    return _gap_table(gaps(evidence, PUBLISHED), ["Figure", "Kernel", "At"], labels)


def _gap_table(
    found: Sequence[Gap], header: Sequence[str], labels: Callable[[Published], tuple[str, ...]]
) -> Table:
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for gap in found:
        cell = f"{gap}{wording.if_few(gap.ours.repetitions)}"
        cells.setdefault(labels(gap.paper), {})[gap.paper.dataset] = _marked(cell, [gap])
    caption = f"Our accuracy in percent, with ours minus the paper's in brackets. {_BOLD}"
    return _by_dataset(caption, header, cells)


def curve_table(evidence: Evidence) -> Table:
    """Return the mean distance from each of the paper's curves."""
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for kernel, axis, name in dict.fromkeys((p.kernel, p.parameter, p.dataset) for p in PUBLISHED):
        curve = published(kernel=kernel, parameter=axis, dataset=name)
        if axis and (found := _whole(evidence, curve)):
            row = cells.setdefault((f"{symbol(kernel)} by {_AXES[axis]}",), {})
            row[name] = _marked(_distance_cell(found), found)
    return _by_dataset(f"Mean distance in points from the paper's curves. {_BOLD}", [""], cells)


# Why.


def product_table(evidence: Evidence) -> Table:
    """Return each product's mean distance from the paper's walk curves, and which is closer."""
    columns = [_product_column(evidence, dataset) for dataset in DATASETS]
    labels = [*PRODUCTS, "Chance alone", "Closer"]
    return Table(
        "Mean distance in points from the paper's 15 accuracies of K_GR by λ and K×ᵏ by k.",
        ["Product graph", *map(benchmark_name, DATASETS)],
        [list(row) for row in zip(labels, *columns, strict=True)],
    )


def _product_column(evidence: Evidence, dataset: str) -> list[str]:
    values = published(figure="1ii", dataset=dataset, kernel="geometric")
    values += published(figure="1iii", dataset=dataset)
    found = {kind: _whole(evidence, values, kind) for kind in PRODUCTS.values()}
    cells = [_distance_cell(own) if own else "not run" for own in found.values()]
    defined, oriented = found[FIGURE_1], found["oriented"]
    if not (defined and oriented):
        return [*cells, "", ""]
    # Two means over other folds differ by a normal error, and E|x| = σ √(2/π).
    spread = sqrt(1 / REPETITIONS + 1 / _fewest(defined + oriented))
    chance = round(sqrt(2 / pi) * spread * fmean(one.sd for one in values), 1)
    lead = round(_distance(defined) - _distance(oriented), 1)
    closer = "oriented" if lead > chance else "the definition" if -lead > chance else "neither"
    return [*cells, f"{chance:.1f}", Bold(closer)]


@dataclass(frozen=True)
class Trial:
    """Some of the paper's values on one dataset, and a change that might reproduce them."""

    what: str
    values: Sequence[Published]
    change: str
    kind: str
    where: Mapping[str, Any] = field(default_factory=dict)

    @property
    def dataset(self) -> str:
        return self.values[0].dataset

    def row(self, evidence: Evidence) -> list[str]:
        """Return its row of `trial_table`, or nothing unless it was run and had a gap to close."""
        before = _whole(evidence, self.values)
        after = _whole(evidence, self.values, self.kind, **self.where)
        if not (before and after) or _distance(before) <= _AGREES:
            return []
        change = self.change
        if evidence.runs[self.kind][self.dataset].entry.config["solver"] == "libsvm":
            capped, fits = (sum(getattr(g.ours, n) for g in after) for n in ("capped", "fits"))
            change += f" ({capped:,} of {fits:,} fits capped)"
        ours, tried = (f"{fmean(g.ours.mean or 0 for g in own):.1f}" for own in (before, after))
        return [
            f"{benchmark_name(self.dataset)}, {self.what}",
            f"{fmean(one.mean for one in self.values):.1f}",
            ours,
            change,
            tried,
            f"{_distance_cell(before)} → {_distance_cell(after)}",
            "explained" if _distance(after) <= _AGREES else "open",
        ]


def trial_table(evidence: Evidence, trials: Iterable[Trial]) -> Table:
    """Return a row for each trial that has data."""
    header = ["Where", "Paper", "Ours", "Tried", "Gives", "Distance", "Verdict"]
    rows = [row for trial in trials if (row := trial.row(evidence))]
    return Table("", header, rows, labels=len(header))
