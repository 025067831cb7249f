"""From fold records to accuracies: selecting a setting, and averaging over repetitions."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from halting.journal.records import Scores, Series
from halting.journal.runs import StoredRun
from halting.selection.choice import best_index


@dataclass(frozen=True)
class Accuracy:
    """Nested cross-validation over some settings, on the repetitions that are complete.

    `folds` maps each such repetition to its outer folds' test accuracies, as fractions. The
    statistics are in percent, and None where they are undefined. The counts cover every
    two-class fit behind them, whether or not its setting was selected.
    """

    folds: dict[int, NDArray[np.float64]]
    fits: int = 0
    unconverged: int = 0
    capped: int = 0
    worst_violation: float = 0.0

    @property
    def repetitions(self) -> int:
        return len(self.folds)

    @property
    def mean(self) -> float | None:
        return float(np.mean(self._percents())) if self.folds else None

    @property
    def sd(self) -> float | None:
        return float(np.std(self._percents(), ddof=1)) if self.repetitions > 1 else None

    @property
    def se(self) -> float | None:
        return None if self.sd is None else self.sd / sqrt(self.repetitions)

    @property
    def flagged(self) -> bool:
        """Whether any fit missed the tolerance or reached LIBSVM's cap."""
        return bool(self.unconverged or self.capped)

    def _percents(self) -> list[float]:
        return [100 * folds.mean() for folds in self.folds.values()]


def select(run: StoredRun, candidates: Sequence[Series]) -> Accuracy:
    """In each outer fold, score the candidate with the best inner score.

    Ties go to the smaller C, then to the earlier candidate. A repetition counts once every
    candidate has a record for each of its folds.
    """
    config, folds = run.entry.config, {}
    used: list[Scores] = []
    for repetition in range(config["repetitions"] if candidates else 0):
        tasks = [
            [(series.key, repetition, fold) for series in candidates if series.serves(repetition)]
            for fold in range(config["outer_folds"])
        ]
        if tasks[0] and all(task in run.records for row in tasks for task in row):
            scores = [[run.records[task].scores for task in row] for row in tasks]
            best = [
                row[best_index((max(one.inner_scores) for one in row), (one.C for one in row))]
                for row in scores
            ]
            folds[repetition] = np.array([one.test_correct / one.test_size for one in best])
            used += [one for row in scores for one in row]
    return Accuracy(
        folds,
        fits=sum(one.fits for one in used),
        unconverged=sum(one.unconverged for one in used),
        capped=sum(one.capped for one in used),
        worst_violation=max((one.worst_violation for one in used), default=0.0),
    )


def grid(run: StoredRun, kernel: str, added_edges: float = 0) -> list[Series]:
    """Return a kernel's settings, in the config's order."""
    return [s for s in run.entry.series if (s.kernel, s.added_edges) == (kernel, added_edges)]


def kernel_accuracy(run: StoredRun, kernel: str, added_edges: float = 0) -> Accuracy:
    """Return a kernel's accuracy with its setting and C selected. See `Accuracy.folds`."""
    return select(run, grid(run, kernel, added_edges))


def kernels_of(run: StoredRun) -> list[str]:
    """Return the kernels' names, in the config's order."""
    return list(dict.fromkeys(series.kernel for series in run.entry.series))


def levels_of(run: StoredRun) -> list[float]:
    """Return the mean numbers of added edges, rising from 0."""
    return sorted({series.added_edges for series in run.entry.series})
