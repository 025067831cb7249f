"""Our accuracies beside the paper's, value by value, and what brings them closer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from halting.render.markup import Bold, Table
from halting.report import wording
from halting.report.accuracy import Accuracy
from halting.report.paper import DATASETS, PUBLISHED, Published, published
from halting.report.study import FIGURE_1, FIGURE_3, Arm, Evidence
from halting.report.wording import benchmark_name

AGREES = 1.0  # points
_SYMBOLS = {"lambda": "λ = {}", "steps": "k = {}", "added_edges": "{} added edges"}


class Gap(NamedTuple):
    """One of the paper's accuracies, and ours."""

    paper: Published
    ours: Accuracy

    @property
    def points(self) -> float:
        return (self.ours.mean or 0) - self.paper.mean

    def is_within(self, points: float) -> bool:
        """Judge by the digit that is shown, which is as far as the paper's could be read."""
        return abs(round(self.points, 1)) <= points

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


def _distance(found: Sequence[Gap]) -> float:
    return fmean(abs(gap.points) for gap in found)


def _distance_cell(found: Sequence[Gap]) -> str:
    if not found:
        return "not run"
    ours = [gap.ours for gap in found]
    fewest = min(one.repetitions for one in ours)
    return f"{_distance(found):.1f}{wording.if_few(fewest)}{wording.dagger(ours)}"


def bars(evidence: Evidence) -> list[Gap]:
    """Return the gaps of Figure 1's first panels, where each kernel has its setting selected."""
    return gaps(evidence, published(figure="1i"))


def within(found: Iterable[Gap], points: float) -> int:
    """Count the gaps of at most some points."""
    return sum(gap.is_within(points) for gap in found)


def beyond(found: Iterable[Gap], points: float) -> list[str]:
    """Name each gap of more than some points."""
    return [
        f"{wording.symbol(gap.paper.kernel)} on {benchmark_name(gap.paper.dataset)} "
        f"({gap.points:+.1f})"
        for gap in found
        if not gap.is_within(points)
    ]


def gap_table(evidence: Evidence, only_bars: bool = False) -> Table:
    """Return a row per point of the paper's figures, and a column per dataset."""
    found = bars(evidence) if only_bars else gaps(evidence, PUBLISHED)
    names = [name for name in DATASETS if any(gap.paper.dataset == name for gap in found)]
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for gap in found:
        figure, dataset, kernel, parameter, value, *_ = gap.paper
        fixed = _SYMBOLS[parameter].format(wording.on_axis(parameter, value)) if parameter else ""
        labels = (kernel,) if only_bars else (f"1 ({figure[1:]})" if figure[1:] else figure,)
        row = cells.setdefault((*labels, wording.symbol(kernel), *[fixed] * (not only_bars)), {})
        row[dataset] = str(gap) if gap.is_within(AGREES) else Bold(gap)
    rows = [[*labels, *(row.get(name, "") for name in names)] for labels, row in cells.items()]
    header = ["Kernel", ""] if only_bars else ["Figure", "Kernel", "At"]
    counts = ([gap.ours.repetitions for gap in found if gap.paper.dataset == n] for n in names)
    rows.append(["Repetitions", *[""] * (len(header) - 1), *map(wording.span, counts)])
    return Table(
        "Our accuracy in percent, with ours minus the paper's in brackets. Differences of more "
        "than one point are bold.",
        [*header, *map(benchmark_name, names)],
        rows,
        labels=len(header),
    )


def _walk_curves(evidence: Evidence, kind: str, dataset: str) -> list[Gap]:
    """Return the gaps of K_GR at every λ and of K×ᵏ at every k, or none if one is missing."""
    decays = published(figure="1ii", dataset=dataset, kernel="geometric")
    return _whole(evidence, decays + published(figure="1iii", dataset=dataset), kind)


def distance_table(evidence: Evidence, kinds: Mapping[str, str]) -> Table:
    """Return the mean distance from the paper's walk curves, with a row per named kind of run."""
    rows = [
        [name, *(_distance_cell(_walk_curves(evidence, kind, dataset)) for dataset in DATASETS)]
        for name, kind in kinds.items()
    ]
    return Table(
        "Mean distance in points from the paper's 15 accuracies of K_GR by λ and K×ᵏ by k.",
        ["Product graph", *map(benchmark_name, DATASETS)],
        rows,
    )


def closer(evidence: Evidence, kind: str, other: str) -> list[str]:
    """Return the datasets on which one kind of run is nearer to the walk curves than another."""
    both = {name: [_walk_curves(evidence, k, name) for k in (kind, other)] for name in DATASETS}
    return [
        benchmark_name(name)
        for name, (first, second) in both.items()
        if first and second and round(_distance(first), 1) < round(_distance(second), 1)
    ]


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
        if not (before and after) or round(_distance(before), 1) <= AGREES:
            return []
        if round(_distance(after), 1) <= AGREES:
            verdict = "explained"
        else:
            verdict = "partly explained" if 2 * _distance(after) <= _distance(before) else "open"
        change = self.change
        if evidence.runs[self.kind][self.dataset].entry.config["solver"] == "libsvm":
            capped, fits = (sum(getattr(g.ours, n) for g in after) for n in ("capped", "fits"))
            change += f": {capped:,} of {fits:,} fits capped"
        ours, tried = (f"{fmean(g.ours.mean or 0 for g in own):.1f}" for own in (before, after))
        return [
            f"{benchmark_name(self.dataset)}, {self.what}",
            f"{fmean(one.mean for one in self.values):.1f}",
            ours,
            change,
            tried,
            f"{_distance(before):.1f} → {_distance_cell(after)}",
            verdict,
        ]


def trial_table(evidence: Evidence, trials: Iterable[Trial]) -> Table:
    """Return a row for each trial that has data."""
    header = ["Where", "Paper", "Ours", "Tried", "Gives", "Distance", "Verdict"]
    rows = [row for trial in trials if (row := trial.row(evidence))]
    return Table("", header, rows, labels=len(header))
