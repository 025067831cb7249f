"""Cross-validation of C on one matrix: the search that ``run`` and ``train`` share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from time import thread_time
from typing import Any

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.journal.records import INFINITE_VIOLATION, Predictions, Scores
from halting.selection.choice import best_index
from halting.selection.folds import TEST, training_part
from halting.selection.learners import Final, Fitted, Goal, Learner, Refitter
from halting.selection.linear import LinearMachine, LinearRidge
from halting.selection.metrics import Answers
from halting.selection.ridge import KernelRidge
from halting.selection.svc import SupportVectorMachine, WarmMachine
from halting.svm.options import TOLERANCE, Solver

# Scores are rounded to this many digits, so that the tie rule decides a tie and rounding does not.
_DIGITS = 9
_PAPER = Goal()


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
        self.train: Mask = training_part(folds)
        self.tally = Tally(np.zeros(len(costs), np.int64))
        self.whole: Final | None = None
        parts = [self.train & (folds != fold) for fold in range(folds.max() + 1)]
        self._by_fold: Iterable[Fitted] = (self._learner.fit(part, costs) for part in parts)
        if isinstance(self._learner, Refitter):
            self.whole, self._by_fold = self._learner.fit_with_parts(self.train, parts, costs)
            self.tally.add(self.whole)

    def held_out(self, scored: bool) -> Iterator[tuple[Indices, list[Answers]]]:
        """Yield each fold's samples, and what each C's fit without them says of them, once."""
        for fold, fitted in enumerate(self._by_fold):
            samples = np.flatnonzero(self._folds == fold)
            self.tally.add(fitted)
            yield samples, fitted.answers(samples, scored)

    def scores(self, held_out: Iterable[tuple[Indices, list[Answers]]]) -> list[float]:
        """Return each C's mean score over the folds, with the sign that makes greater better."""
        by_fold = [
            [self._score(self._truth[samples], one) for one in answers]
            for samples, answers in held_out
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
) -> Scores:
    """Choose C on the inner folds, the smallest of the best, and score it on the test fold."""
    started, test, metric = thread_time(), np.flatnonzero(folds == TEST), goal.metric
    validation = Validation(matrix, truth, folds, costs, solver=solver, goal=goal)
    inner = validation.scores(validation.held_out(scored=metric.reads == "scores"))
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
