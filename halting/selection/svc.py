"""The C-SVC on a Gram matrix, as a learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices, Mask
from halting.selection.learners import ClassWeight, class_weights
from halting.selection.metrics import Answers
from halting.svm.multiclass import Fits, OneAgainstOne, sides
from halting.svm.options import Solver

# The score of a class that training never saw: the margin of a clear loser.
ABSENT = -1.0


def margin_weights(pairs: ArrayLike, n_classes: int) -> csr_array:
    """Return the matrix (n_pairs, n_scores) that turns decision values into `Answers.scores`.

    A class's score is the mean of its decision values against its rivals. Unlike a count of
    votes, this is linear in the kernel, so that it can be divided among a graph's vertices.

    >>> margin_weights([(0, 1), (0, 2), (1, 2)], 3).toarray()[:, 1].tolist()
    [-0.5, 0.0, 0.5]
    """
    weights = sides(pairs, n_classes) / (len(np.unique(pairs)) - 1)
    return weights[:, [1]] if n_classes == 2 else weights


@dataclass(frozen=True)
class _Machines:
    problem: OneAgainstOne
    fits: Fits

    @property
    def violations(self) -> Floats:
        return self.fits.violations

    @property
    def capped(self) -> int:
        return self.fits.capped

    def answers(self, samples: Indices, scored: bool = False) -> list[Answers]:
        problem, predicted, scores = self.problem, [], []
        weights = margin_weights(self.fits.pairs, problem.n_classes) if scored else None
        for decisions in problem.decisions(self.fits, samples):
            predicted.append(problem.winners(self.fits, decisions))
            if weights is not None:
                scores.append([at_one_cost @ weights for at_one_cost in decisions])
        if weights is None:
            return list(map(Answers, np.hstack(predicted)))
        absent = abs(weights).sum(axis=0) == 0
        return list(map(Answers, np.hstack(predicted), np.where(absent, ABSENT, np.hstack(scores))))

    def function(self, cost_index: int) -> tuple[Any, Floats]:
        return self.problem.decision_function(self.fits, cost_index)


class SupportVectorMachine:
    """One-against-one C-SVC. A function is positive for the first class of its pair."""

    def __init__(self, gram: Floats, classes: Indices, solver: Solver, weight: ClassWeight) -> None:
        self._gram, self._classes, self._solver, self._weight = gram, classes, solver, weight

    def fit(self, train: Mask, costs: Floats) -> _Machines:
        problem = self._problem(train)
        return _Machines(problem, problem.fit(train, costs))

    def _problem(self, train: Mask) -> OneAgainstOne:
        weights = class_weights(self._weight, self._classes, train)
        return OneAgainstOne(self._gram, self._classes, solver=self._solver, class_weights=weights)


class WarmMachine(SupportVectorMachine):
    """A C-SVC whose fit to a part starts from its fit to the whole."""

    def fit_with_parts(
        self, train: Mask, parts: Sequence[Mask], costs: Floats
    ) -> tuple[_Machines, list[_Machines]]:
        problem = self._problem(train)
        whole, *others = (
            _Machines(problem, one) for one in problem.fit_nested([train, *parts], costs)
        )
        return whole, others
