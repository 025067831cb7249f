"""Checking recomputed records against stored ones."""

from dataclasses import dataclass
from pathlib import Path

from halting.errors import HaltingError
from halting.journal.records import Record
from halting.journal.runs import load_runs


@dataclass(frozen=True)
class Comparison:
    """How one run's records agree with another folder's. Differences are in percentage points."""

    name: str
    shared: int
    identical: int  # in every inner score, the chosen C and the test score
    same_test_score: int
    largest_difference: float  # of one fold's test accuracy
    mean_difference: float


def compare_results(first: Path, second: Path) -> list[Comparison]:
    """Compare each run under `second` with the records of the same tasks under `first`."""
    known = {task: record for run in load_runs(first) for task, record in run.records.items()}
    comparisons = []
    for run in load_runs(second):
        pairs = [(known[task], new) for task, new in run.records.items() if task in known]
        if pairs:
            gaps = [_accuracy(new) - _accuracy(old) for old, new in pairs]
            identical = sum(_outcome(old) == _outcome(new) for old, new in pairs)
            largest, mean = max(map(abs, gaps)), sum(gaps) / len(gaps)
            comparisons.append(
                Comparison(run.folder.name, len(pairs), identical, gaps.count(0), largest, mean)
            )
    if not comparisons:
        raise HaltingError(
            f"{first} and {second} have no task in common. Records match only if their dataset, "
            "kernel setting, protocol, seed and solver are the same."
        )
    return comparisons


def _accuracy(record: Record) -> float:
    return 100 * record.scores.test_correct / record.scores.test_size


def _outcome(record: Record) -> tuple[object, ...]:
    return record.scores.inner_scores, record.scores.C, record.scores.test_correct
