"""What a solver is asked, and where it writes the fits of every pair of classes."""

from typing import NamedTuple

import numpy as np

from halting.arrays import Floats, Indices


class Job(NamedTuple):
    """Training sets of one Gram matrix. The first is the *whole*, and contains the others."""

    gram: Floats
    classes: Indices
    pairs: Indices  # (n_pairs, 2): the first class of a pair has y = +1
    weights: Floats  # (n_sets, n_samples): what multiplies a sample's cost; 0 if it is held out
    costs: Floats
    tolerance: float
    max_steps: Indices  # one number, which another thread may set to 0 to end all fits


class Tables(NamedTuple):
    """A sample's entry for the pair of its own class and a rival stands at [rival, sample].

    ``coefficients + cost * paired`` is yα. The second term, which cancels in the decision
    function, belongs to identical samples of opposite classes.
    """

    coefficients: Floats  # (n_sets, n_costs, n_classes, n_samples)
    paired: Floats  # (n_sets, n_classes, n_samples)
    biases: Floats  # (n_sets, n_pairs, n_costs), like the next two
    violations: Floats
    steps: Indices


def empty_tables(job: Job) -> Tables:
    """Return tables of zeros for a job."""
    (n_sets, n), n_classes, n_costs = job.weights.shape, job.classes.max() + 1, len(job.costs)
    by_pair = (n_sets, len(job.pairs), n_costs)
    return Tables(
        coefficients=np.zeros((n_sets, n_costs, n_classes, n)),
        paired=np.zeros((n_sets, n_classes, n)),
        biases=np.zeros(by_pair),
        violations=np.zeros(by_pair),
        steps=np.zeros(by_pair, np.int64),
    )
