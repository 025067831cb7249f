"""The standard deviation of a new measurement, from a Gaussian process.

The process says which graphs are more uncertain than others: Rasmussen and Williams, "Gaussian
Processes for Machine Learning", 2006, algorithm 2.1, and section 2.7 for the intercept, whose prior
is flat. The errors on held-out folds set the scale.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from halting.arrays import Floats, Indices

# The most training graphs that the process is conditioned on where there is no Gram matrix, and
# the most held-out ones that set its scale.
MOST = 2000


def sample(positions: Indices) -> Indices:
    """Return up to `MOST` of the positions, the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(positions)[:MOST])


class Conditioned:
    """The process of amplitude 1, given the graphs of a Gram matrix, which it overwrites."""

    def __init__(self, gram: Floats, penalty: float) -> None:
        gram[np.diag_indices_from(gram)] += penalty
        self._factor, self._penalty = cholesky(gram.T, lower=True, overwrite_a=True), penalty
        self._ones = solve_triangular(self._factor, np.ones(len(gram)), lower=True)

    def variances(self, block: Floats, own: Floats) -> Floats:
        """Return those of new graphs, from their kernel with the known ones and with themselves."""
        explained = solve_triangular(self._factor, block.T, lower=True, overwrite_b=True)
        intercept = (1 - self._ones @ explained) ** 2 / (self._ones @ self._ones)
        return np.maximum(own - (explained**2).sum(axis=0), 0) + intercept + self._penalty


def amplitude(
    gram: Floats, basis: Indices, penalty: float, held_out: Iterable[tuple[Indices, Floats]]
) -> float:
    """Return the factor on the variances that gives held-out errors a mean square of 1 sd².

    `held_out` has each fold's rows of `gram` and their errors. A fold is judged by the process on
    the rest of the `basis`.
    """
    ratios = []
    for rows, errors in held_out:
        if len(rows) == 0:
            continue
        rest = np.setdiff1d(basis, rows)
        rest = rest if len(rest) else basis
        try:
            process = Conditioned(gram[np.ix_(rest, rest)], penalty)
        except LinAlgError:  # then the whole basis fails too, and `Predictor` says so
            return 0.0
        ratios.append(errors**2 / process.variances(gram[np.ix_(rows, rest)], gram[rows, rows]))
    return float(np.concatenate(ratios).mean())
