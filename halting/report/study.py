"""What a study beyond the paper consists of, and what it finds in some runs.

To add a study, add an entry to `studies.STUDIES` and a section to ``templates/studies.md.jinja``.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from halting.experiments.journal import Series
from halting.experiments.results import StoredRun
from halting.render.markup import Table
from halting.report import wording
from halting.report.accuracy import ALPHA, Accuracy, Contrast, contrast, grid, levels_of, select
from halting.report.paper import Reproduction, most_complete
from halting.report.tables import csv_cells

Pick = Callable[[list[Series]], list[Series]]
MOST = float("inf")  # as a number of added edges: the largest that the run has
# Every study's CSV file ends in these columns, by which `render.outputs` knows it for ours.
_STATISTICS = ("mean", "sd", "repetitions", "unconverged")


def where(test: Callable[[Mapping[str, Any]], bool]) -> Pick:
    """Pick the settings whose parameters pass a test."""
    return lambda settings: [one for one in settings if test(one.params)]


@dataclass(frozen=True, eq=False)
class Arm:
    """Some settings of one kernel, among which the inner folds select."""

    kernel: str
    pick: Pick = list
    suffix: str = ""  # follows the kernel's symbol in tables and figures
    costs: slice | None = None  # a part of the grid of C
    added: float = 0  # edges
    reproduced: bool = False  # measured in the reproduction's run for Figure 3


@dataclass(frozen=True)
class Subject:
    """A study's run on one dataset, with the reproduction's run for Figure 3 if there is one."""

    run: StoredRun
    reproduced: StoredRun | None = None

    @property
    def name(self) -> str:
        return wording.dataset_name(self.run)

    def settings(self, arm: Arm) -> list[Series]:
        run = self.reproduced if arm.reproduced else self.run
        added = levels_of(self.run)[-1] if arm.added == MOST else arm.added
        return arm.pick(grid(run, arm.kernel, added)) if run else []

    def accuracy(self, arm: Arm) -> Accuracy:
        run = self.reproduced if arm.reproduced else self.run
        return select(run, self.settings(arm), arm.costs) if run else Accuracy({})


@dataclass(frozen=True)
class Difference:
    """The accuracies of some arms, less those of others.

    In the label, ``{most}`` stands for the run's largest number of added edges.
    """

    label: str
    plus: Sequence[Arm]
    minus: Sequence[Arm]

    def terms(self, subject: Subject) -> list[tuple[float, Accuracy]]:
        sides = ((1, self.plus), (-1, self.minus))
        return [(sign, subject.accuracy(arm)) for sign, arms in sides for arm in arms]


Subjects = Sequence[Subject]


@dataclass(frozen=True)
class Numbers:
    """A study's CSV file: the columns that name a row, and each row's names and accuracy."""

    keys: Sequence[str]
    rows: Callable[[Subject], Iterable[tuple[Sequence[object], Accuracy]]]

    def of(self, subjects: Subjects) -> tuple[list[str], list[list[object]]]:
        """Return the header and the rows."""
        found = (row for subject in subjects for row in self.rows(subject))
        rows = [[*keys, *csv_cells(accuracy, _STATISTICS)] for keys, accuracy in found]
        return [*self.keys, *_STATISTICS], rows


@dataclass(frozen=True)
class Study:
    """Which runs answer a question, what is compared in them, and how it is shown."""

    name: str  # of its files, and of its section in the template
    suits: Callable[[StoredRun], bool]  # must be false until a repetition is complete
    differences: Sequence[Difference]
    table: Callable[[Subjects], Table]
    figure: Callable[[Subjects], Figure]  # called inside `print_style`
    numbers: Numbers | None = None  # if the runs' own files do not hold what is drawn
    caveats: Callable[[Subjects], Table] | None = None  # shown if it has rows
    most_datasets: int | None = None

    def find(self, runs: Sequence[StoredRun], paper: Reproduction) -> "Findings | None":
        """Apply the study to the most complete run that suits it on each dataset, if any does."""
        chosen = most_complete(filter(self.suits, runs))
        subjects = [Subject(run, paper.added.get(name)) for name, run in chosen.items()]
        return Findings(self, subjects[: self.most_datasets]) if subjects else None


@dataclass(frozen=True)
class Findings:
    """A study with its runs, which get no section of their own in the report."""

    study: Study
    subjects: Subjects

    def differences(self) -> Table:
        """Return a row per difference that has data, and a column per dataset."""
        cells: dict[str, dict[str, str]] = {}
        repetitions: dict[str, list[int]] = {one.name: [] for one in self.subjects}
        for difference in self.study.differences:
            for subject in self.subjects:
                terms = difference.terms(subject)
                if found := contrast(*terms):
                    label = difference.label.format(most=f"{levels_of(subject.run)[-1]:g}")
                    flag = wording.dagger(one for _, one in terms)
                    cells.setdefault(label, {})[subject.name] = f"{found}: {_verdict(found)}{flag}"
                    repetitions[subject.name].append(found.repetitions)
        rows = [
            [label, *(own.get(name, wording.UNDEFINED) for name in repetitions)]
            for label, own in cells.items()
        ]
        rows.append(["Repetitions", *(wording.span(own or [0]) for own in repetitions.values())])
        return Table("", ["Difference", *repetitions], rows, labels=1 + len(repetitions))

    def table(self) -> Table:
        return self.study.table(self.subjects)

    def figure(self) -> Figure:
        return self.study.figure(self.subjects)

    def caveats(self) -> Table | None:
        table = self.study.caveats(self.subjects) if self.study.caveats else None
        return table if table and table.rows else None


def _verdict(found: Contrast) -> str:
    if found.p_value >= ALPHA:
        return "unclear"
    return "gain" if found.mean > 0 else "loss"
