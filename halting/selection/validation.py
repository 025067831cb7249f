"""Cross-validation of C on one Gram matrix."""

from dataclasses import dataclass
from fractions import Fraction
from time import thread_time

import numpy as np

from halting.arrays import Floats, Indices
from halting.journal.records import Scores
from halting.selection.folds import TEST
from halting.svm.binary import TOLERANCE, Solver
from halting.svm.multiclass import Fits, OneAgainstOne

_LARGEST_VIOLATION = 1e300  # JSON has no infinity


@dataclass
class Tally:
    """A count of two-class fits, and of those that fell short."""

    fits: int = 0
    unconverged: int = 0
    worst_violation: float = 0.0
    capped: int = 0

    def add(self, fits: Fits) -> Fits:
        """Count `fits`, and return them."""
        missed = fits.violations[~(fits.violations <= TOLERANCE)]
        self.fits += fits.violations.size
        self.unconverged += len(missed)
        self.capped += fits.capped
        worst = np.fmin(missed, _LARGEST_VIOLATION).max(initial=self.worst_violation)
        self.worst_violation = float(f"{worst:.4g}")
        return fits


def cross_validate(
    problem: OneAgainstOne, folds: Indices, costs: Floats, tally: Tally, start: Fits | None = None
) -> list[float]:
    """Return each cost's mean accuracy over the folds. Samples marked `TEST` take no part."""
    totals, n_folds = [Fraction(0)] * len(costs), int(folds.max()) + 1
    for fold in range(n_folds):
        fits = tally.add(problem.fit((folds != fold) & (folds != TEST), costs, start))
        held_out = np.flatnonzero(folds == fold)
        correct = (problem.predict(fits, held_out) == problem.classes[held_out]).sum(axis=1)
        # Fractions keep ties exact, so that the stated tie rule decides and rounding does not.
        totals = [t + Fraction(int(c), len(held_out)) for t, c in zip(totals, correct, strict=True)]
    return [float(round(total / n_folds, 9)) for total in totals]


def evaluate(
    gram: Floats, classes: Indices, folds: Indices, costs: Floats, solver: Solver
) -> Scores:
    """Choose C on the inner folds, the smallest of the best, and score it on the test fold."""
    started, tally = thread_time(), Tally()
    problem, train = OneAgainstOne(gram, classes, solver=solver), folds != TEST
    # Newton's inner fits start from the outer ones. LIBSVM cannot, and fits the best C only.
    outer = None if solver == "libsvm" else tally.add(problem.fit(train, costs))
    inner = cross_validate(problem, folds, costs, tally, outer)
    best, test = int(np.argmax(inner)), np.flatnonzero(~train)
    if outer is None:
        predicted = problem.predict(tally.add(problem.fit(train, costs[[best]])), test)[0]
    else:
        predicted = problem.predict(outer, test)[best]
    return Scores(
        inner_scores=tuple(inner),
        C=costs[best],
        test_correct=int((predicted == classes[test]).sum()),
        test_size=len(test),
        seconds=round(thread_time() - started, 3),
        **vars(tally),
    )
