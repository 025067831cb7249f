"""Checking recomputed records against stored ones."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from halting.errors import HaltingError
from halting.experiments.journal import Record, Series
from halting.experiments.results import StoredRun, load_runs
from halting.selection.choice import Scores

_LISTED = 20  # differing tasks of one run that are named, unless all are asked for
# Means of fractions are rounded, so a difference of exactly the tolerance may come out above it.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Difference:
    """A task whose scores are not what they were."""

    series: Series
    old: Record
    new: Record

    def __str__(self) -> str:
        old, new = self.old.scores, self.new.scores
        changes = [f"C {old.C:g} → {new.C:g}"] * (old.C != new.C)
        if old.test_correct != new.test_correct:
            changes += [f"{old.test_correct} → {new.test_correct} of {new.test_size} correct"]
        elif old.value != new.value:
            changes += [f"test score {old.value:.6g} → {new.value:.6g}"]
        inner = zip(old.inner_scores, new.inner_scores, strict=False)
        if gap := max(abs(after - before) for before, after in inner):
            changes += [f"inner scores differ by up to {100 * gap:.3g} points"]
        return f"{self.series}, repetition {self.new.repetition}, fold {self.new.fold}: " + (
            ", ".join(changes) or "the test score differs at a C that was not chosen"
        )


@dataclass(frozen=True)
class Comparison:
    """How one run's records agree with another folder's.

    Gaps are the new test score less the old, in points: hundredths of the metric's unit.
    """

    name: str
    gaps: dict[str, list[float]]  # of every shared task, by kernel and number of added edges
    differences: list[Difference]
    origins: tuple[set[str], set[str]]  # what computed the old and the new records that differ

    @property
    def worst_kernel(self) -> tuple[str, float]:
        """The kernel whose mean over the shared tasks moved the most, and by how much."""
        means = [(kernel, fmean(gaps)) for kernel, gaps in self.gaps.items()]
        return max(means, key=lambda item: abs(item[1]))

    def agrees(self, tolerance: float | None) -> bool:
        """Return whether every score is the same or, given a tolerance, every mean is within it."""
        if tolerance is None:
            return not self.differences
        return abs(self.worst_kernel[1]) <= tolerance + _ROUNDING

    def lines(self, list_all: bool = False) -> Iterator[str]:
        """Describe the agreement, and name the tasks that differ."""
        gaps = [gap for own in self.gaps.values() for gap in own]
        identical = len(gaps) - len(self.differences)
        yield f"{self.name}: {identical:,} of {len(gaps):,} shared tasks are identical."
        if not self.differences:
            return
        listed = self.differences if list_all else self.differences[:_LISTED]
        yield from (f"  {difference}" for difference in listed)
        if more := len(self.differences) - len(listed):
            yield f"  and {more:,} more; --all lists them."
        yield (
            f"  {gaps.count(0):,} have the same test score. A fold's test score differs by at "
            f"most {max(map(abs, gaps)):.2f} points, and by {fmean(gaps):+.3f} on average."
        )
        kernel, gap = self.worst_kernel
        if gap:
            yield f"  The kernel whose mean differs most is {kernel}, by {gap:+.3f} points."
        for side, origins in zip(("Stored", "Recomputed"), self.origins, strict=True):
            yield from (f"  {side} with: {origin}" for origin in sorted(origins))


def compare_results(first: Path, second: Path) -> list[Comparison]:
    """Compare each run under `second` with the records of the same tasks under `first`."""
    stored = load_runs(first)
    comparisons = [one for run in load_runs(second) if (one := _compare(run, stored)).gaps]
    if not comparisons:
        raise HaltingError(
            f"{first} and {second} have no task in common. Records match only if their dataset, "
            "kernel setting, protocol, seed and solver are the same."
        )
    return comparisons


def _compare(run: StoredRun, stored: list[StoredRun]) -> Comparison:
    # Several folders may hold a task, from different versions. The one of the same name counts.
    ordered = sorted(stored, key=lambda other: other.folder.name == run.folder.name)
    holders = {task: other for other in ordered for task in other.records}
    found = Comparison(run.folder.name, defaultdict(list), [], (set(), set()))
    series_of = {series.key: series for series in run.entry.series}
    position = {key: index for index, key in enumerate(series_of)}
    for task in sorted(run.records.keys() & holders.keys(), key=lambda t: (position[t[0]], t)):
        old, new, series = holders[task].records[task], run.records[task], series_of[task[0]]
        gap = 100 * (new.scores.value - old.scores.value)
        found.gaps[series.kernel + series.edges_clause].append(gap)
        if not _same(old.scores, new.scores):
            found.differences.append(Difference(series, old, new))
            found.origins[0].add(_origin(holders[task], old))
            found.origins[1].add(_origin(run, new))
    return found


def _same(old: Scores, new: Scores) -> bool:
    # Earlier versions kept the test score of the chosen C only.
    by_cost = {old.test_correct_by_cost, new.test_correct_by_cost} - {None}
    chosen = {(one.inner_scores, one.C, one.value) for one in (old, new)}
    return len(chosen) == 1 and len(by_cost) <= 1


def _origin(run: StoredRun, record: Record) -> str:
    entry = run.history.get(record.run)
    if entry is None:
        return "unknown"
    parts = [f"{name} {version}" for name, version in entry.versions.items()]
    if made := entry.provenance:
        parts += [f"sources {made.sources}", made.processor, made.blas]
    return ", ".join(parts)
