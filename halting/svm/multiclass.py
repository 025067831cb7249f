"""One-against-one C-SVC, with LIBSVM's order of pairs and its tie rule."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices, Mask
from halting.svm._solver import fit_pairs
from halting.svm.fits import UNLIMITED, Fits, Job, empty_fits
from halting.svm.interrupts import interruptibly
from halting.svm.options import TOLERANCE, Solver

# Decision values held at once: 17 MB. Three hundred classes have 44,850 for each sample and C.
_BLOCK = 2**21


def pairs_of(classes: Indices) -> Indices:
    """Return the pairs of some rising classes in LIBSVM's order, of shape (n_pairs, 2).

    >>> pairs_of(np.array([0, 2, 3])).tolist()
    [[0, 2], [0, 3], [2, 3]]
    """
    return classes[np.column_stack(np.triu_indices(len(classes), 1))]


def sides(pairs: ArrayLike, n_classes: int) -> csr_array:
    """Return the matrix (n_pairs, n_classes) with 1 for a pair's first class, −1 for its second."""
    columns = np.ravel(pairs)
    signs, starts = np.resize([1.0, -1.0], len(columns)), np.arange(0, len(columns) + 1, 2)
    return csr_array((signs, columns, starts), (len(columns) // 2, n_classes))


def count_votes(decisions: Floats, pairs: ArrayLike, n_classes: int) -> Indices:
    """Turn decision values (…, n_pairs), positive for a pair's first class, into (…, n_classes)."""
    ends = np.asarray(pairs)
    chosen = np.where(decisions.reshape(-1, len(ends)) > 0, ends[:, 0], ends[:, 1])
    chosen += n_classes * np.arange(len(chosen))[:, None]
    votes = np.bincount(chosen.ravel(), minlength=n_classes * len(chosen))
    return votes.reshape(*decisions.shape[:-1], n_classes)


def pair_decisions(coefficients: Floats, classes: Indices, pairs: Indices, rows: Floats) -> Floats:
    """Return each pair's decision values without its bias, of shape (n_costs, n_rows, n_pairs).

    `coefficients` is laid out as in `Fits`. `rows` holds kernel values, a column per sample.
    """
    n_costs, n_classes, _ = coefficients.shape
    if n_classes == 2:  # one product serves both classes, with no copy of their columns
        return (rows @ coefficients.sum(axis=1).T).T[:, :, None]
    parts = np.empty((n_classes, n_classes, n_costs, len(rows)))
    for own, part in enumerate(parts):
        members = np.flatnonzero(classes == own)
        by_rival = coefficients[:, :, members].swapaxes(0, 1).reshape(n_classes * n_costs, -1)
        np.matmul(by_rival, rows[:, members].T, out=part.reshape(len(by_rival), -1))
    first, second = pairs.T
    return np.moveaxis(parts[first, second] + parts[second, first], 0, -1)


def sparse_functions(coefficients: Floats, classes: Indices, pairs: Indices) -> csr_array:
    """Turn one cost's coefficients (n_classes, n_samples) into a row for each pair."""
    numbers = np.zeros((len(coefficients), len(coefficients)), np.int64)
    numbers[tuple(pairs.T)] = numbers[tuple(pairs.T[::-1])] = np.arange(len(pairs))
    rivals, samples = np.nonzero(coefficients)
    places = numbers[rivals, classes[samples]], samples
    return csr_array((coefficients[rivals, samples], places), (len(pairs), len(classes)))


def blocks(n_rows: int, values_per_row: int) -> Iterator[slice]:
    """Yield runs of rows whose decision values take little memory."""
    step = max(1, _BLOCK // values_per_row)
    return (slice(start, start + step) for start in range(0, max(n_rows, 1), step))


def _solve(job: Job, solver: Solver) -> Fits:
    if solver == "libsvm":
        from halting.svm import libsvm  # its library is loaded only for those who use it

        return libsvm.fit_pairs(job)
    fits = empty_fits(job)
    fit_pairs(job, fits)
    return fits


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
        max_steps: int | None = None,
    ) -> None:
        self.gram = np.ascontiguousarray(gram, np.float64)
        self.classes, self.n_classes = np.array(classes, np.int64), int(classes.max()) + 1
        self._weights = np.ones(len(classes)) if class_weights is None else class_weights[classes]
        self._solver, self._tolerance = solver, float(tolerance)
        self._max_steps = min(max_steps or UNLIMITED, UNLIMITED)

    def fit(self, train: Mask, costs: Floats) -> Fits:
        """Fit the rising `costs` on a subset with at least two classes."""
        return self.fit_nested([train], costs)[0]

    def fit_nested(self, trains: Sequence[Mask], costs: Floats) -> list[Fits]:
        """Fit several subsets, of which the first contains the others. Together they cost less."""
        assert (np.diff(costs) >= 0).all(), "a solution is feasible only at higher costs"
        pairs = pairs_of(np.unique(self.classes[trains[0]]))
        weights, costs = np.array(trains) * self._weights.astype(float), np.array(costs, float)
        max_steps = np.array([self._max_steps], np.int64)
        job = Job(self.gram, self.classes, pairs, weights, costs, self._tolerance, max_steps)
        obeys = self._solver != "libsvm"
        fits = interruptibly(lambda: _solve(job, self._solver), max_steps, obeys=obeys)
        return [fits.of_set(number, self.classes[row > 0]) for number, row in enumerate(weights)]

    def decision_function(self, fits: Fits, cost_index: int) -> tuple[csr_array, Floats]:
        """Return coefficients (n_pairs, n_samples) and biases (n_pairs,) at one cost."""
        functions = sparse_functions(fits.coefficients[cost_index], self.classes, fits.pairs)
        return functions, fits.biases[:, cost_index]

    def decisions(self, fits: Fits, samples: Indices) -> Iterator[Floats]:
        """Yield values (n_costs, n, n_pairs), positive for the first class, n samples at a time."""
        for block in blocks(len(samples), max(fits.biases.size, len(self.classes))):
            rows = self.gram[samples[block]]
            values = pair_decisions(fits.coefficients, self.classes, fits.pairs, rows)
            yield values + fits.biases.T[:, None]

    def winners(self, fits: Fits, decisions: Floats) -> Indices:
        """Return the classes with most votes, of shape (n_costs, n). A tie goes to the earlier."""
        return count_votes(decisions, fits.pairs, self.n_classes).argmax(axis=-1)
