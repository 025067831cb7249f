"""What a solver is asked, and the fits that it fills in."""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices

# Our solver's own limits end a fit long before this many steps.
UNLIMITED = 2**62


class Job(NamedTuple):
    """Training sets of one Gram matrix. The first is the *whole*, and contains the others."""

    gram: Floats
    classes: Indices
    pairs: Indices  # (n_pairs, 2): the first class of a pair has y = +1
    weights: Floats  # (n_sets, n_samples): what multiplies a sample's cost; 0 if it is held out
    costs: Floats
    tolerance: float
    max_steps: Indices  # one number, which another thread may set to 0 to end all fits


class Fits(NamedTuple):
    """The classifiers of one training set: for each pair of its classes, one per cost.

    A sample's entry for the pair of its own class and a rival stands at [rival, sample].
    ``coefficients + cost * paired`` is yα. The second term, which cancels in the decision
    function, belongs to identical samples of opposite classes.

    A solver fills in all sets of a `Job` at once. Until `of_set` takes one out, each array but
    `pairs` has a first axis for the set.
    """

    pairs: Indices  # (n_pairs, 2)
    coefficients: Floats  # (n_costs, n_classes, n_samples)
    paired: Floats  # (n_classes, n_samples)
    biases: Floats  # (n_pairs, n_costs), like the next two
    violations: Floats  # of the KKT conditions
    steps: Indices
    iteration_cap: int

    @property
    def capped(self) -> int:
        """The number of two-class fits that stopped at LIBSVM's iteration cap."""
        return int((self.steps >= self.iteration_cap).sum())

    def of_set(self, number: int, classes: Indices) -> "Fits":
        """Return the fits of one training set, for the pairs of the `classes` that it has."""
        present = np.bincount(classes, minlength=self.paired.shape[1])[self.pairs].all(axis=1)
        rows = slice(None) if present.all() else present
        return self._replace(
            pairs=self.pairs[rows],
            coefficients=self.coefficients[number],
            paired=self.paired[number],
            biases=self.biases[number, rows],
            violations=self.violations[number, rows],
            steps=self.steps[number, rows],
        )


def empty_fits(job: Job, iteration_cap: int = UNLIMITED) -> Fits:
    """Return zeros for every training set of a job."""
    (n_sets, n), n_classes, n_costs = job.weights.shape, job.classes.max() + 1, len(job.costs)
    by_pair = (n_sets, len(job.pairs), n_costs)
    return Fits(
        pairs=job.pairs,
        coefficients=np.zeros((n_sets, n_costs, n_classes, n)),
        paired=np.zeros((n_sets, n_classes, n)),
        biases=np.zeros(by_pair),
        violations=np.zeros(by_pair),
        steps=np.zeros(by_pair, np.int64),
        iteration_cap=iteration_cap,
    )
