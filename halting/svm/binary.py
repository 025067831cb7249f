"""Two-class C-SVC on one Gram matrix, for any training subset and a path of costs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.svm.libsvm import NodeTable
from halting.svm.native import compiled
from halting.svm.optimality import judge
from halting.svm.options import SOLVERS as SOLVERS
from halting.svm.options import TOLERANCE as TOLERANCE
from halting.svm.options import Solver as Solver
from halting.svm.path import cost_path

# LIBSVM's iterations grow with C·K_ii. Below this they are few.
_EASY_FOR_LIBSVM = 100.0


@dataclass(frozen=True)
class BinaryFits:
    """One fit per cost. The decision function is ``K @ coefficients[c] + biases[c]``.

    ``coefficients[c] + costs[c] * paired`` is yα. The second term, which cancels in the
    decision function, belongs to identical samples of opposite classes.
    """

    coefficients: Floats
    paired: Floats
    biases: Floats
    violations: Floats
    capped: int  # fits that stopped at LIBSVM's iteration cap
    first_gradient: Floats
    easy: int  # the leading costs that pair steps solved


@compiled
def _first_twins(gram: Floats, order: Indices) -> Indices:
    """Label samples so that only equal rows share a label. `order` puts equal rows together."""
    twin = order.copy()
    twin[order[0]] = order[0]
    for position in range(1, len(order)):
        i, j = order[position], order[position - 1]
        equal = gram[i, i] == gram[i, j] == gram[j, j]
        for k in range(len(gram) if equal else 0):
            equal &= gram[i, k] == gram[j, k]
        twin[i] = twin[j] if equal else i
    return twin


@compiled
def _pair_conflicts(twin: Indices, low: Floats, high: Floats) -> Floats:
    """Return opposite offsets for identical samples of opposite classes.

    Such a pair ends near (C, −C), where a double cannot resolve the small sum that matters.
    Measured from there, the pair is near zero, and does not grow with C.
    """
    up, down, paired = np.zeros(len(twin)), np.zeros(len(twin)), np.zeros(len(twin))
    for i in range(len(twin)):
        up[twin[i]] += high[i]
        down[twin[i]] -= low[i]
    for i in range(len(twin)):
        up[i] = down[i] = min(up[i], down[i])
    for i in range(len(twin)):
        rise, fall = min(high[i], up[twin[i]]), min(-low[i], down[twin[i]])
        up[twin[i]] -= rise
        down[twin[i]] -= fall
        paired[i] = rise - fall
    return paired


class BinaryProblem:
    """Samples with signs `y` = ±1, whose costs are multiplied by `weights`."""

    def __init__(self, gram: Floats, y: Floats, weights: Floats, tolerance: float) -> None:
        self.gram, self.y, self.weights, self.tolerance = gram, y, weights, tolerance

    @cached_property
    def _nodes(self) -> NodeTable:
        return NodeTable(self.gram)

    @cached_property
    def _twins(self) -> Indices:
        mixer = np.random.default_rng(0).integers(2**64, size=len(self.y), dtype=np.uint64)
        # Whole numbers have zeros in their low bits, so a row's hash reads its words as halves.
        halves = self.gram.view(np.uint32)
        hashes = np.einsum("ij,j->i", halves, mixer.view(np.uint32))
        return _first_twins(self.gram, np.lexsort((hashes, self.gram.diagonal())))

    @cached_property
    def _shift(self) -> float:
        diagonal = self.gram.diagonal()
        positive = diagonal[diagonal > 0]
        return float((np.median(positive) if len(positive) else 1.0) - min(diagonal.min(), 0))

    def fit(
        self, train: Mask, costs: Floats, solver: Solver, start: BinaryFits | None = None
    ) -> BinaryFits:
        """Fit each of the rising `costs`, perhaps starting from the fits of a similar subset.

        ``auto`` gives LIBSVM the single easy fits, which have nothing to gain from a warm start,
        and Newton everything else, including what LIBSVM leaves unconverged.
        """
        bounds = self.y * self.weights * train
        low, high = np.minimum(bounds, 0.0), np.maximum(bounds, 0.0)
        if solver == "libsvm":
            return self._fit_libsvm(low, high, costs)
        if solver == "auto" and len(costs) == 1 and start is None:
            difficulty = costs[0] * np.abs(bounds * self.gram.diagonal()).max()
            if difficulty <= _EASY_FOR_LIBSVM:
                fits = self._fit_libsvm(low, high, costs)
                if fits.violations[0] <= self.tolerance:
                    return fits
        return self._fit_newton(low, high, costs, start)

    def _fit_libsvm(self, low: Floats, high: Floats, costs: Floats) -> BinaryFits:
        answers = [self._nodes.solve(c * low, c * high, self.tolerance) for c in costs]
        betas, capped = np.array([beta for beta, _ in answers]), sum(cap for _, cap in answers)
        return self._judged(low, high, costs, betas, np.zeros(len(low)), capped, len(costs))

    def _fit_newton(
        self, low: Floats, high: Floats, costs: Floats, start: BinaryFits | None
    ) -> BinaryFits:
        paired = _pair_conflicts(self._twins, low, high)
        low, high = low - paired, high - paired
        betas, easy = cost_path(
            self.gram,
            self.y,
            low,
            high,
            costs,
            start.coefficients[0] if start else np.zeros(len(low)),
            start.first_gradient if start else self.y,
            start.easy if start else len(costs),
            self.tolerance,
            self._shift,
            np.empty((np.count_nonzero(low < high) + 1) ** 2),
        )
        return self._judged(low, high, costs, betas, paired, 0, easy)

    def _judged(
        self,
        low: Floats,
        high: Floats,
        costs: Floats,
        betas: Floats,
        paired: Floats,
        capped: int,
        easy: int,
    ) -> BinaryFits:
        gradients, biases, violations = judge(
            self.gram, self.y, low, high, costs, betas, self.tolerance
        )
        return BinaryFits(betas, paired, biases, violations, capped, gradients[0], easy)
