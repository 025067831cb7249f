"""The C-SVC on a Gram matrix, as a learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices, Mask
from halting.selection.learners import ClassWeight, class_weights
from halting.selection.metrics import Answers
from halting.svm.multiclass import Fits, OneAgainstOne, Pair
from halting.svm.options import Solver

# Decision values held at once: 130 MB. Three hundred classes have 44,850 for each sample and C.
BLOCK_ENTRIES = 2**24
# The score of a class that training never saw: the margin of a clear loser.
ABSENT = -1.0


def margin_weights(pairs: Sequence[Pair], n_classes: int) -> csr_array:
    """Return the matrix (n_pairs, n_scores) that turns decision values into `Answers.scores`.

    A class's score is the mean of its decision values against its rivals. Unlike a count of
    votes, this is linear in the kernel, so that it can be divided among a graph's vertices.

    >>> margin_weights([(0, 1), (0, 2), (1, 2)], 3).toarray()[:, 1].tolist()
    [-0.5, 0.0, 0.5]
    """
    sides = np.ravel(pairs)
    signs = np.tile([1.0, -1.0], len(pairs)) / (len(np.unique(sides)) - 1)
    weights = csr_array((signs, (np.arange(len(sides)) // 2, sides)), (len(pairs), n_classes))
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
        predicted = self.problem.predict(self.fits, samples)
        if not scored:
            return [Answers(row) for row in predicted]
        weights = margin_weights(self.fits.pairs, self.problem.n_classes)
        step = max(1, BLOCK_ENTRIES // self.violations.size)
        scores = np.empty((*predicted.shape, weights.shape[1]))
        for start in range(0, len(samples), step):
            block = slice(start, start + step)
            decisions = self.problem.decisions(self.fits, samples[block])
            scores[:, block] = [at_one_cost @ weights for at_one_cost in decisions]
        scores[:, :, abs(weights).sum(axis=0) == 0] = ABSENT
        return list(map(Answers, predicted, scores))

    def function(self, cost_index: int) -> tuple[Any, Floats]:
        return self.problem.decision_function(self.fits, cost_index)


class SupportVectorMachine:
    """One-against-one C-SVC. A function is positive for the first class of its pair."""

    def __init__(self, gram: Floats, classes: Indices, solver: Solver, weight: ClassWeight) -> None:
        self._gram, self._classes, self._solver, self._weight = gram, classes, solver, weight
        self._problem: OneAgainstOne | None = None

    def fit(self, train: Mask, costs: Floats) -> _Machines:
        if self._problem is None or self._weight == "balanced":
            weights = class_weights(self._weight, self._classes, train)
            self._problem = OneAgainstOne(
                self._gram, self._classes, solver=self._solver, class_weights=weights
            )
        return _Machines(self._problem, self._problem.fit(train, costs))


class WarmMachine(SupportVectorMachine):
    """A C-SVC whose fit to a part starts from its fit to the whole."""

    def refit(self, whole: _Machines, train: Mask, costs: Floats) -> _Machines:
        return _Machines(whole.problem, whole.problem.fit(train, costs, whole.fits))
