"""The search under ``run`` and ``train``: data, folds and settings in, scores and a choice out.

`Validation` cross-validates every C of one setting. ``run`` calls `evaluate` for each setting in
each outer fold, and keeps the outcomes in its journal. ``train`` calls `search` for all settings on
one set of folds. Both then pick a setting with `halting.selection.choice.choose`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from time import thread_time
from typing import Any

import numpy as np
from tqdm import tqdm

from halting.arrays import Floats, Indices, Mask
from halting.bootstrap import corrected_score
from halting.kernels.catalog import Setting
from halting.selection.choice import INFINITE_VIOLATION, Predictions, Scores, best_index
from halting.selection.descriptors import Descriptors
from halting.selection.folds import TEST, training_part
from halting.selection.learners import (
    CentredMachine,
    Final,
    Fitted,
    Goal,
    KernelRidge,
    Learner,
    LinearMachine,
    LinearRidge,
    Refitter,
    SupportVectorMachine,
    WarmMachine,
)
from halting.selection.matrices import Matrices
from halting.selection.metrics import Answers, HeldOut, pooled, resampled_scores
from halting.selection.problem import Problem
from halting.selection.workers import Workers
from halting.svm.options import TOLERANCE, Solver

# Scores are rounded to this many digits, so that the tie rule decides a tie and rounding does not.
_DIGITS = 9
_PAPER = Goal()
# The bootstrap's own error is then a tenth of the score's standard error.
_DRAWS = 200
_FEWEST = 10


@dataclass
class Tally:
    """A count of fits, each of one pair of classes, and of those that fell short."""

    by_cost: Indices  # the unconverged fits of each C
    fits: int = 0
    worst_violation: float = 0.0
    capped: int = 0

    @property
    def unconverged(self) -> int:
        return int(self.by_cost.sum())

    def add(self, fitted: Fitted, costs: slice = slice(None)) -> None:
        """Count the fits of some of the costs."""
        violations = fitted.violations
        missed = ~(violations <= TOLERANCE)
        self.fits += violations.size
        self.by_cost[costs] += missed.sum(axis=0)
        self.capped += fitted.capped
        worst = np.fmin(violations[missed], INFINITE_VIOLATION).max(initial=self.worst_violation)
        self.worst_violation = float(f"{worst:.4g}")


def fits_folds_at_once(solver: Solver, goal: Goal) -> bool:
    """Return whether the folds' fits share their work, so that ten cost less than ten times one."""
    # LIBSVM takes no start, and balanced weights change the bounds with every subset.
    # A start from the whole has seen the held-out classes. What the tolerance leaves of that is too
    # little to turn a vote, but enough to reorder scores that are nearly equal.
    cold = solver == "libsvm" or goal.class_weight == "balanced" or goal.reads_scores
    return goal.method == "gram" and not goal.metric.regression and not cold


def _learner(matrix: Any, truth: np.ndarray, solver: Solver, goal: Goal) -> Learner:
    if goal.metric.regression:
        return (KernelRidge if goal.method == "gram" else LinearRidge)(matrix, truth)
    if goal.method != "gram":
        return LinearMachine(matrix, truth, goal.class_weight)
    if goal.class_weight == "balanced" and goal.metric.reads == "scores":
        return CentredMachine(matrix, truth, solver, goal.class_weight)
    machine = WarmMachine if fits_folds_at_once(solver, goal) else SupportVectorMachine
    return machine(matrix, truth, solver, goal.class_weight)


class Validation:
    """The fits of every C on the folds of one training part.

    Parameters
    ----------
    matrix : array of shape (n_graphs, n_graphs) or (n_graphs, n_features)
    truth : ndarray of shape (n_graphs,)
        The classes 0, 1, …, or the targets.
    folds : ndarray of shape (n_graphs,)
        The fold that holds each graph out, or one of the marks of `halting.selection.folds`.
    costs : ndarray of shape (n_costs,)
        Rising.

    Attributes
    ----------
    whole : Final or None
        The fits to the whole training part, if the folds' fits start from them.
    tally : Tally
    """

    def __init__(
        self,
        matrix: Any,
        truth: np.ndarray,
        folds: Indices,
        costs: Floats,
        *,
        solver: Solver = "auto",
        goal: Goal = _PAPER,
    ) -> None:
        self._truth, self._folds, self._costs, self._metric = truth, folds, costs, goal.metric
        self._learner = _learner(matrix, truth, solver, goal)
        self._scored = goal.reads_scores
        self._held_out: list[tuple[Indices, list[Answers]]] = []
        self.train: Mask = training_part(folds)
        self.tally = Tally(np.zeros(len(costs), np.int64))
        self.whole: Final | None = None
        parts = [self.train & (folds != fold) for fold in range(folds.max() + 1)]
        self._by_fold: Iterable[Fitted] = (self._learner.fit(part, costs) for part in parts)
        if isinstance(self._learner, Refitter):
            self.whole, self._by_fold = self._learner.fit_with_parts(self.train, parts, costs)
            self.tally.add(self.whole)

    def held_out(self) -> HeldOut:
        """Fit the folds. Return each one's samples, and what each C's fit without them says."""
        if not self._held_out:
            for fold, fitted in enumerate(self._by_fold):
                samples = np.flatnonzero(self._folds == fold)
                self.tally.add(fitted)
                self._held_out.append((samples, fitted.answers(samples, self._scored)))
        return self._held_out

    def scores(self) -> list[float]:
        """Return each C's mean score over the folds, with the sign that makes greater better."""
        by_fold = [
            [self._score(self._truth[samples], one) for one in answers]
            for samples, answers in self.held_out()
        ]
        means = (sum(column) / len(column) for column in zip(*by_fold, strict=True))
        if self._metric.greater_is_better:
            return [float(round(mean, _DIGITS)) for mean in means]
        return [-float(f"{mean:.{_DIGITS}g}") for mean in means]  # errors come in any unit

    def final(self, index: int) -> tuple[Final, int]:
        """Return fits to the whole training part, and the place of C number `index` in them."""
        if self.whole is not None:
            return self.whole, index
        fitted = self._learner.fit(self.train, self._costs[[index]])
        self.tally.add(fitted, slice(index, index + 1))
        return fitted, 0

    def _score(self, truth: np.ndarray, answers: Answers) -> Any:
        if self._metric.name == "accuracy":  # exact, and far quicker than scikit-learn's checks
            return Fraction(int((answers.predicted == truth).sum()), len(truth))
        return self._metric(truth, answers)


def evaluate(
    matrix: Any,
    truth: np.ndarray,
    folds: Indices,
    costs: Floats,
    solver: Solver,
    goal: Goal = _PAPER,
    descriptors: Descriptors | None = None,
) -> Scores:
    """Choose C on the inner folds, the smallest of the best, and score it on the test fold."""
    started, test, metric = thread_time(), np.flatnonzero(folds == TEST), goal.metric
    if descriptors:
        matrix, _ = descriptors.added_to(matrix, goal.method, training_part(folds))
    validation = Validation(matrix, truth, folds, costs, solver=solver, goal=goal)
    inner = validation.scores()
    best = best_index(inner, costs)
    fitted, place = validation.final(best)
    answers = fitted.answers(test, scored=goal.predictions or metric.reads == "scores")
    correct = [0 if metric.regression else int((a.predicted == truth[test]).sum()) for a in answers]
    tally, known = validation.tally, truth[validation.train]
    more: dict[str, Any] = {}
    if goal.detailed:
        more["test_score"] = metric(truth[test], answers[place])
        more["baseline"] = metric.baseline(known, truth[test])
        more["train_size"] = len(known)
    if goal.predictions:
        more["predictions"] = _predictions(test, truth[test], answers[place])
    every_cost = validation.whole is not None and not metric.regression
    return Scores(
        inner_scores=tuple(inner),
        C=costs[best],
        test_correct=correct[place],
        test_size=len(test),
        fits=tally.fits,
        unconverged=tally.unconverged,
        worst_violation=tally.worst_violation,
        capped=tally.capped,
        seconds=round(thread_time() - started, 3),
        test_correct_by_cost=tuple(correct) if every_cost else None,
        unconverged_by_cost=tuple(tally.by_cost.tolist()) if tally.unconverged else None,
        **more,
    )


def _predictions(graphs: Indices, truth: np.ndarray, answers: Answers) -> Predictions:
    return Predictions(
        graphs=graphs.tolist(),
        truth=truth.tolist(),
        predicted=answers.predicted.tolist(),
        scores=None if answers.scores is None else answers.scores.tolist(),
    )


@dataclass(frozen=True, eq=False)
class Candidate:
    """A setting on one set of folds. A C whose fits did not all converge scores −∞."""

    setting: Setting
    normalize: bool
    weight: float | None  # of the descriptors
    inner_scores: tuple[float, ...]
    C: float
    outputs: np.ndarray  # every C's held-out answers, from `pooled`

    @property
    def score(self) -> float:
        return max(self.inner_scores)

    def __str__(self) -> str:
        weight = f", descriptor_weight={self.weight:g}" if self.weight else ""
        return f"{self.setting}{', normalised' * self.normalize}{weight}"


def search(
    problem: Problem, matrices: Matrices, folds: Indices, workers: Workers, progress: bool = False
) -> list[Candidate]:
    """Cross-validate every point of a problem, and return them in its order."""
    costs, solver = problem.costs, problem.config.solver

    def tried(setting: Setting, normalize: bool) -> Iterator[Candidate]:
        method = problem.method(setting)
        plain, goal = matrices.get(setting, normalize, method).values, problem.goal(method)
        for weight in problem.points[setting, normalize]:
            matrix, _ = problem.described(weight).added_to(plain, method, training_part(folds))
            validation = Validation(matrix, problem.truth, folds, costs, solver=solver, goal=goal)
            outputs = pooled(validation.held_out(), goal.metric)
            scores = np.where(validation.tally.by_cost, -np.inf, validation.scores()).tolist()
            cost = problem.config.C[best_index(scores, costs)]
            del matrix, validation  # before the next ones are made
            yield Candidate(setting, normalize, weight, tuple(scores), cost, outputs)

    # Grids rise in cost. From the end, what cannot fit in memory fails at once, and the threads
    # finish together.
    results = workers.map(lambda point: list(tried(*point)), reversed(problem.points))
    hidden = None if progress else True
    found = list(tqdm(results, "Selecting", len(problem.points), leave=False, disable=hidden))
    return [candidate for own in reversed(found) for candidate in own]


def expected_score(
    problem: Problem, candidates: Sequence[Candidate], folds: Indices
) -> float | None:
    """Return the score to expect of the chosen candidate, if there are graphs enough to tell."""
    metric, groups, marked = (
        problem.metric,
        problem.splits.groups,
        max(one.score for one in candidates),
    )
    if len(candidates) * len(problem.costs) == 1:
        return metric.sign * marked
    samples = np.concatenate([np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)])
    # A few graphs of a rare class may be alike by chance, which no resample of them can show.
    by_class = metric.reads == "scores" or metric.name == "balanced-accuracy"
    if by_class and np.sort(np.bincount(problem.truth[samples]))[-2] < _FEWEST:
        return None
    # By C and then by setting, so that the first of equals is the one that `best_index` takes.
    pairs = product(range(len(problem.costs)), candidates)
    outputs = np.array([one.outputs[k] for k, one in pairs if one.inner_scores[k] > -np.inf])
    score = corrected_score(
        resampled_scores(metric, problem.truth[samples], outputs),
        samples if groups is None else groups[samples],
        strata=None if metric.regression else problem.truth[samples],
        seed=problem.config.seed,
        draws=_DRAWS,
    )
    # The bootstrap pools the folds, which alone can lift a score a little above their mean.
    return None if np.isnan(score) else metric.sign * min(score, marked)
