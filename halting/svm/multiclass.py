"""One-against-one C-SVC, with LIBSVM's order of pairs and its tie rule."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.svm.binary import TOLERANCE, BinaryFits, BinaryProblem, Solver

Pair = tuple[int, int]


def count_votes(decisions: Floats, pairs: Iterable[Pair], n_classes: int) -> Floats:
    """Turn decision values (…, n_pairs), positive for a pair's first class, into (…, n_classes)."""
    first, second = np.eye(n_classes)[np.array(list(pairs), np.int64).reshape(-1, 2).T]
    return (decisions > 0) @ first + (decisions <= 0) @ second


@dataclass(frozen=True)
class Fits:
    """The classifiers of one training subset: for each pair of its classes, one per cost."""

    by_pair: dict[Pair, BinaryFits]

    @property
    def violations(self) -> Floats:
        """The KKT violation of every two-class fit, of shape (n_pairs, n_costs)."""
        return np.array([fits.violations for fits in self.by_pair.values()])

    @property
    def pairs(self) -> list[Pair]:
        """The pairs of classes that occur in the training subset, in LIBSVM's order."""
        return list(self.by_pair)

    @property
    def capped(self) -> int:
        """The number of two-class fits that stopped at LIBSVM's iteration cap."""
        return sum(fits.capped for fits in self.by_pair.values())


class OneAgainstOne:
    """C-SVC on subsets of one symmetric Gram matrix, whose samples have classes 0, 1, …"""

    def __init__(
        self,
        gram: Floats,
        classes: Indices,
        *,
        solver: Solver = "auto",
        class_weights: Floats | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.gram = np.require(gram, np.float64, ["C", "W"])  # one compiled signature
        self.classes, self.solver, self.n_classes = classes, solver, int(classes.max()) + 1
        weights = np.ones(len(classes)) if class_weights is None else class_weights[classes]
        self.members: dict[Pair, Indices] = {}
        self._problems: dict[Pair, BinaryProblem] = {}
        for pair in combinations(range(self.n_classes), 2):
            own = self.members[pair] = np.flatnonzero(np.isin(classes, pair))
            block = self.gram if len(own) == len(classes) else self.gram[np.ix_(own, own)]
            signs = np.where(classes[own] == pair[0], 1.0, -1.0)
            self._problems[pair] = BinaryProblem(block, signs, weights[own], float(tolerance))

    def fit(self, train: Mask, costs: Floats, start: Fits | None = None) -> Fits:
        """Fit the rising `costs` on a subset with at least two classes.

        `start`, the fits of the same costs on a superset, saves time. The optimum is the same.
        """
        present, costs = np.unique(self.classes[train]).tolist(), np.array(costs, np.float64)
        starts = start.by_pair if start else {}
        return Fits(
            {
                pair: self._problems[pair].fit(
                    train[self.members[pair]], costs, self.solver, starts.get(pair)
                )
                for pair in combinations(present, 2)
            }
        )

    def decision_functions(self, fits: Fits) -> tuple[Floats, Floats]:
        """Return coefficients (n_pairs, n_costs, n_samples) and biases (n_pairs, n_costs)."""
        biases = np.array([binary.biases for binary in fits.by_pair.values()])
        coefficients = np.zeros((*biases.shape, len(self.classes)))
        for row, (pair, binary) in zip(coefficients, fits.by_pair.items(), strict=True):
            row[:, self.members[pair]] = binary.coefficients
        return coefficients, biases

    def decision_function(self, fits: Fits, cost_index: int) -> tuple[Floats, Floats]:
        """Return coefficients (n_pairs, n_samples) and biases (n_pairs,) at one cost."""
        coefficients, biases = self.decision_functions(fits)
        return coefficients[:, cost_index], biases[:, cost_index]

    def decisions(self, fits: Fits, samples: Indices) -> Floats:
        """Return values (n_costs, n_samples, n_pairs) that are positive for the first class."""
        coefficients, biases = self.decision_functions(fits)
        return np.moveaxis(coefficients @ self.gram[samples].T + biases[:, :, None], 0, -1)

    def predict(self, fits: Fits, samples: Indices) -> Indices:
        """Return the class of each sample at each cost, of shape (n_costs, n_samples)."""
        votes = count_votes(self.decisions(fits, samples), fits.by_pair, self.n_classes)
        return votes.argmax(axis=-1)
