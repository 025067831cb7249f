"""From fold records to scores: selecting a setting, averaging, and testing a difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from halting.experiments.journal import Record, Series
from halting.experiments.results import StoredRun
from halting.selection.choice import Scores, best_index, choose, grid_edges
from halting.selection.metrics import METRICS, Metric

ALPHA = 0.05


class Choice(NamedTuple):
    """What the inner folds selected in one outer fold, and its score on the test fold."""

    series: Series
    record: Record
    C: float
    value: float


@dataclass(frozen=True)
class Accuracy:
    """Nested cross-validation over some settings, on the repetitions that are complete.

    `folds` maps each such repetition to its outer folds' test scores, with accuracies as
    fractions. The statistics give accuracies in percent and other metrics in their own unit, and
    are None where they are undefined. The counts cover every two-class fit behind them, whether or
    not its setting was selected.
    """

    folds: dict[int, NDArray[np.float64]]
    fits: int = 0
    unconverged: int = 0
    capped: int = 0
    worst_violation: float = 0.0
    metric: Metric = METRICS["accuracy"]
    choices: Sequence[Choice] = field(default=(), repr=False)
    baseline: float | None = None  # the trivial predictor's score, in the unit of the statistics
    test_ratio: float | None = None  # test to training size, if the folds are not plain k-fold

    @property
    def scale(self) -> int:
        """The factor from the unit of `folds` to that of the statistics."""
        return scale_of(self.metric)

    @property
    def repetitions(self) -> int:
        return len(self.folds)

    @property
    def n_folds(self) -> int:
        """The number of test folds, in all repetitions together."""
        return sum(map(len, self.folds.values()))

    @property
    def mean(self) -> float | None:
        return float(np.mean(self._means())) if self.folds else None

    @property
    def sd(self) -> float | None:
        return float(np.std(self._means(), ddof=1)) if self.repetitions > 1 else None

    @property
    def se(self) -> float | None:
        return None if self.sd is None else self.sd / sqrt(self.repetitions)

    @property
    def fold_sd(self) -> float | None:
        """The SD over the folds of all repetitions together."""
        values = np.ravel(list(self.folds.values()))
        return self.scale * float(values.std(ddof=1)) if len(values) > 1 else None

    @property
    def spread(self) -> float | None:
        """The SD that tables show: over the repetitions, or over the folds of the only one."""
        return self.sd if self.repetitions > 1 else self.fold_sd

    @property
    def flagged(self) -> bool:
        """Whether any fit missed the tolerance or reached LIBSVM's cap."""
        return bool(self.unconverged or self.capped)

    def _means(self) -> list[float]:
        return [self.scale * folds.mean() for folds in self.folds.values()]


def metric_of(run: StoredRun) -> Metric:
    """Return the metric that selects and reports a run's models."""
    return METRICS[run.entry.config.get("metric") or "accuracy"]


def scale_of(metric: Metric) -> int:
    """Return 100 for the metrics that are quoted in percent, and else 1."""
    return 100 if metric.reads == "classes" else 1


def select(run: StoredRun, candidates: Sequence[Series], costs: slice | None = None) -> Accuracy:
    """In each outer fold, score the candidate with the best inner score.

    Ties go to the smaller C, then to the earlier candidate. A repetition counts once every
    candidate has a record for each of its folds. `costs` limits the search to a part of the grid
    of C, which needs records that hold a test score for each C.
    """
    columns = range(len(run.entry.config["C"]))[costs] if costs else None
    question = (tuple((one.kernel, one.key) for one in candidates), columns, len(run.records))
    if question not in run.derived:  # tables, figures and claims ask the same many times
        run.derived[question] = _select(run, candidates, costs)
    return run.derived[question]


def _select(run: StoredRun, candidates: Sequence[Series], costs: slice | None) -> Accuracy:
    folds, metric = {}, metric_of(run)
    choices: list[Choice] = []
    used: list[Scores] = []
    for repetition in range(run.entry.config["repetitions"]):
        own = [series for series in candidates if series.serves(repetition)]
        tasks = [
            [(series.key, repetition, fold) for series in own]
            for fold in range(run.entry.config["outer_folds"])
        ]
        if own and all(task in run.records for row in tasks for task in row):
            records = [[run.records[task] for task in row] for row in tasks]
            best = [_choose(run, own, row, costs) for row in records]
            folds[repetition] = np.array([one.value for one in best])
            choices += best
            used += [record.scores for row in records for record in row]
    grid_size, searched = len(run.entry.config["C"]), run.entry.config["C"][costs or slice(None)]
    unconverged = sum(_unconverged(one, costs) for one in used)
    return Accuracy(
        folds,
        fits=sum(one.fits for one in used) * len(searched) // grid_size,
        unconverged=unconverged,
        capped=sum(one.capped for one in used),
        worst_violation=max(one.worst_violation for one in used) if unconverged else 0.0,
        metric=metric,
        choices=choices,
        baseline=scale_of(metric) * fmean(_baseline(run, c) for c in choices) if choices else None,
        test_ratio=_test_ratio(run, choices) if choices and has_own_folds(run) else None,
    )


def has_own_folds(run: StoredRun) -> bool:
    """Return whether the folds are given or grouped, and not drawn at random, graph by graph."""
    return bool(run.entry.folds) or run.entry.config.get("splits") not in (None, "random")


def _choose(
    run: StoredRun, candidates: list[Series], records: list[Record], costs: slice | None
) -> Choice:
    if costs is None:
        scores = [record.scores for record in records]
        best = choose(scores)
        return Choice(candidates[best], records[best], scores[best].C, scores[best].value)
    searched = run.entry.config["C"][costs]
    inner = [score for record in records for score in record.scores.inner_scores[costs]]
    best, column = divmod(best_index(inner, searched * len(records)), len(searched))
    found = records[best].scores
    assert found.test_correct_by_cost is not None
    value = found.test_correct_by_cost[costs][column] / found.test_size
    return Choice(candidates[best], records[best], searched[column], value)


def _unconverged(scores: Scores, costs: slice | None) -> int:
    by_cost = scores.unconverged_by_cost
    return sum(by_cost[costs]) if costs and by_cost else scores.unconverged


def _baseline(run: StoredRun, choice: Choice) -> float:
    own = choice.record.scores.baseline
    return run.entry.dataset.majority_share if own is None else own


def _test_ratio(run: StoredRun, choices: Sequence[Choice]) -> float:
    graphs, scores = run.entry.dataset.statistics["graphs"], [c.record.scores for c in choices]
    trained = sum(one.train_size or graphs - one.test_size for one in scores)
    return sum(one.test_size for one in scores) / trained


def grid(run: StoredRun, kernel: str, added_edges: float = 0) -> list[Series]:
    """Return a kernel's settings, in the config's order."""
    return [s for s in run.entry.series if (s.kernel, s.added_edges) == (kernel, added_edges)]


def kernel_accuracy(run: StoredRun, kernel: str, added_edges: float = 0) -> Accuracy:
    """Return a kernel's accuracy with its setting and C selected. See `Accuracy.folds`."""
    return select(run, grid(run, kernel, added_edges))


def chosen(run: StoredRun, kernel: str) -> dict[tuple[int, int], Record]:
    """Return the record of a kernel's selected setting, by repetition and fold."""
    records = (choice.record for choice in kernel_accuracy(run, kernel).choices)
    return {(record.repetition, record.fold): record for record in records}


def edges_chosen(run: StoredRun, kernel: str) -> str:
    """Say which of a kernel's choices lie at the edge of their grid in most folds, if any."""
    points = [one.series.params | {"C": one.C} for one in kernel_accuracy(run, kernel).choices]
    return grid_edges(points, [one.params for one in grid(run, kernel)], run.entry.config["C"])


def kernels_of(run: StoredRun) -> list[str]:
    """Return the kernels' names, in the config's order."""
    return list(dict.fromkeys(series.kernel for series in run.entry.series))


def levels_of(run: StoredRun) -> list[float]:
    """Return the mean numbers of added edges, rising from 0."""
    return sorted({series.added_edges for series in run.entry.series})


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of accuracies, in the unit of their means, with its corrected error."""

    mean: float
    error: float
    freedom: int
    repetitions: int

    def interval(self, alpha: float) -> tuple[float, float]:
        """Return the two-sided confidence interval at level 1 − `alpha`."""
        half = self.error * float(stdtrit(self.freedom, 1 - alpha / 2))
        return self.mean - half, self.mean + half

    @property
    def is_positive(self) -> bool:
        """Whether the whole 95 % interval lies above 0."""
        return self.interval(ALPHA)[0] > 0

    def __str__(self) -> str:
        """Return the mean with its 95 % interval."""
        low, high = self.interval(ALPHA)
        return f"{self.mean:+z.1f} ({low:z.1f} to {high:z.1f})"

    @property
    def p_value(self) -> float:
        """The two-sided p-value of a sum of 0."""
        if self.error == 0:
            return float(self.mean == 0)
        return 2 * float(stdtr(self.freedom, -abs(self.mean) / self.error))


def contrast(*terms: tuple[float, Accuracy], offset: float = 0.0) -> Contrast | None:
    """Estimate Σ weight · accuracy + `offset`, fold by fold, on the repetitions that all have.

    With n values from k-fold cross-validation, the variance of their mean is taken as
    (1/n + 1/(k − 1))·s². The second term is the ratio of test to training size: repeating the
    cross-validation brings no new graphs, so it cannot shrink the error to nothing.
    """
    common, first = sorted(set.intersection(*(set(one.folds) for _, one in terms))), terms[0][1]
    parts = [weight * np.array([one.folds[r] for r in common]) for weight, one in terms]
    values = first.scale * np.sum(parts, axis=0) + offset
    if values.size < 2:
        return None
    ratio = first.test_ratio or 1 / (values.shape[1] - 1)
    variance = (1 / values.size + ratio) * values.var(ddof=1)
    return Contrast(float(values.mean()), sqrt(variance), values.size - 1, len(common))


def difference(first: Accuracy, second: Accuracy) -> Contrast | None:
    """Estimate the first less the second, if they have folds in common."""
    return contrast((1, first), (-1, second))
