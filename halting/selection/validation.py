"""Cross-validation of C on one Gram matrix."""

from dataclasses import dataclass
from fractions import Fraction
from time import thread_time

import numpy as np

from halting.arrays import Floats, Indices
from halting.journal.records import Scores
from halting.selection.choice import best_index
from halting.selection.folds import TEST
from halting.svm.multiclass import Fits, OneAgainstOne
from halting.svm.options import TOLERANCE, Solver

_LARGEST_VIOLATION = 1e300  # JSON has no infinity


@dataclass
class Tally:
    """A count of two-class fits, and of those that fell short."""

    fits: int = 0
    unconverged: int = 0
    worst_violation: float = 0.0
    capped: int = 0
    by_cost: Indices | int = 0

    def add(self, fits: Fits) -> Fits:
        """Count `fits`, and return them."""
        missed = fits.violations[~(fits.violations <= TOLERANCE)]
        self.fits += fits.violations.size
        self.unconverged += len(missed)
        self.capped += fits.capped
        self.by_cost = self.by_cost + (~(fits.violations <= TOLERANCE)).sum(axis=0)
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
    best, test = best_index(inner, costs), np.flatnonzero(~train)
    by_cost = tally.by_cost
    final = outer or tally.add(problem.fit(train, costs[[best]]))
    correct = (problem.predict(final, test) == classes[test]).sum(axis=1).tolist()
    if outer is None:
        by_cost = by_cost + (tally.unconverged - np.sum(by_cost)) * (np.arange(len(costs)) == best)
    return Scores(
        inner_scores=tuple(inner),
        C=costs[best],
        test_correct=correct[best if outer else 0],
        test_size=len(test),
        fits=tally.fits,
        unconverged=tally.unconverged,
        worst_violation=tally.worst_violation,
        capped=tally.capped,
        seconds=round(thread_time() - started, 3),
        test_correct_by_cost=tuple(correct) if outer else None,
        unconverged_by_cost=tuple(np.ravel(by_cost).tolist()) if tally.unconverged else None,
    )
