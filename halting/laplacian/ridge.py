"""Solving (K + ridge·I)α = Y on the labelled vertices, for all folds and kernels together.

With few labels, one pass over their columns gives every kernel's Gram matrix, and each fold is a
Cholesky factorisation. With many, conjugate gradients run on all folds side by side, so that they
share each pass over the graph.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator
from tqdm import tqdm

from halting.errors import HaltingError
from halting.laplacian.chebyshev import EVERY, Rows
from halting.laplacian.propagation import TOLERANCE, Propagator
from halting.laplacian.solvers import conjugate_gradients
from halting.resources import require_memory

# What an iterative fit typically costs, in exact products for each column.
_TYPICAL_PRODUCTS = 5
_FREE_GRAM = 250_000  # vertices × labels, up to which the Gram matrix takes no time to speak of
# Relative residuals. Ranking the candidates needs fewer digits than the answer.
_FOLD_RESIDUAL, _FINAL_RESIDUAL = 1e-3, 1e-6
# The iterations use rough products, which may err by this share of the ridge. Each round of them
# ends with an exact product. The last rounds are exact throughout, in case the rough ones stall.
_ROUGHNESS = (2e-3, 2e-3, 2e-3, 0.0, 0.0)
_DAMPING = 1e-6


class Ridge:
    """Fits on the `known` vertices. `columns` is how many a kernel will be asked to fit at once."""

    def __init__(
        self,
        propagator: Propagator,
        known: np.ndarray,
        ridge: float,
        *,
        columns: int,
        progress: bool,
    ) -> None:
        self.propagator, self.known, self.ridge, self.progress = propagator, known, ridge, progress
        # The Gram matrices together cost one product of the highest degree for each label.
        degrees = propagator.degrees
        sharing = sum(degrees) / max(degrees) if all(degrees) else 2
        affordable = max(_FREE_GRAM / propagator.size, columns * _TYPICAL_PRODUCTS * sharing)
        self.grams = self._grams() if propagator.is_dense or len(known) <= affordable else None

    def fit(self, index: int, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return α for one kernel and all the labels, and Kα on every vertex."""
        if self.grams is not None:
            weights = self._factorised(self.grams[index], targets)
            return weights, self.propagator.apply([index], weights, sources=self.known)[0]
        with self._bar("Fitting") as bar:
            system = _System(self, targets, np.ones_like(targets), bar)
            weights, [scores] = system.solve([index], _FINAL_RESIDUAL, rows=EVERY)
        return weights, scores

    def fit_folds(
        self, trains: Sequence[np.ndarray], targets: Sequence[np.ndarray]
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each kernel's position, its α and its Kα, both of shape (labels, folds, columns).

        Each fold has a mask of its training labels, and targets that are zero on the others.
        """
        stacked = np.stack(targets, axis=1)
        if self.grams is not None:
            for index, gram in enumerate(self.grams):
                weights = np.zeros_like(stacked)
                for fold, train in enumerate(trains):
                    block = gram[np.ix_(train, train)]
                    weights[train, fold] = self._factorised(block, stacked[train, fold])
                yield index, weights, np.tensordot(gram, weights, 1)
            return
        mask = np.repeat(np.transpose(trains), stacked.shape[2], axis=1)
        # The steepest kernel goes first. The pass that checks its solution also gives the next
        # kernel's product with that solution at no cost, and so a start.
        order, start = np.argsort(self.propagator.degrees)[::-1].tolist(), None
        with self._bar("Cross-validating") as bar:
            system = _System(self, stacked.reshape(mask.shape), mask, bar)
            for place, index in enumerate(order):
                bar.set_description(f"Cross-validating kernel {place + 1} of {len(order)}")
                pair = order[place : place + 2]
                weights, images = system.solve(pair, _FOLD_RESIDUAL, rows=self.known, start=start)
                start = weights, images[-1]
                yield index, weights.reshape(stacked.shape), images[0].reshape(stacked.shape)

    def noise(
        self, index: int, weights: np.ndarray, scores: np.ndarray, *, final: bool
    ) -> np.ndarray:
        """Return the error of each row of Kα: the product's, and what the iterations left."""
        error = max(TOLERANCE, self.propagator.errors[index]) * self.propagator.peaks[index]
        residual = 0 if self.grams is not None else _FINAL_RESIDUAL if final else _FOLD_RESIDUAL
        return error * np.abs(weights).max() + residual * np.abs(scores).max(axis=1)

    def _bar(self, title: str) -> tqdm:
        return tqdm(desc=title, unit=" products", leave=False, disable=not self.progress)

    def _grams(self) -> np.ndarray:
        count, which = len(self.known), range(len(self.propagator.kernels))
        require_memory(8 * (len(which) + 2) * count**2, f"The Gram matrix of {count:,} labels")
        grams = np.empty((len(which), count, count))
        for batch in self.propagator.batches(count, "Kernels", self.progress):
            grams[:, :, batch] = self.propagator.apply(
                which, np.eye(len(batch)), sources=self.known[batch], rows=self.known
            )
        return grams

    def _factorised(self, gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
        try:
            factor = linalg.cho_factor(gram + self.ridge * np.eye(len(gram)))
        except linalg.LinAlgError:
            raise HaltingError(
                f"A ridge of {self.ridge:g} is lost in rounding beside kernel values of "
                f"{gram.max():.3g}, and the system is singular. Raise the ridge."
            ) from None
        return linalg.cho_solve(factor, targets)


class _System:
    """One ridge system for each column of `targets`, on the labels that its `mask` keeps."""

    def __init__(self, fit: Ridge, targets: np.ndarray, mask: np.ndarray, bar: tqdm) -> None:
        self.propagator, self.known, self.ridge = fit.propagator, fit.known, fit.ridge
        self.targets, self.mask, self.bar = targets, mask, bar
        norms = np.linalg.norm(targets, axis=0)
        self.units = np.where(norms > 0, norms, norms.max() or 1)  # so all columns count alike

    def solve(
        self,
        which: Sequence[int],
        residual: float,
        *,
        rows: Rows,
        start: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return α for the first kernel of `which`, and Kα on the `rows` for each of them.

        The columns' relative residuals are within `residual`, as a root mean square. A `start` is
        some α with this kernel's Kα.
        """
        weights, left = self._scaled(*start) if start else (0 * self.targets, self.targets)
        allowed = residual * np.sqrt(len(self.units))
        for roughness in _ROUGHNESS:
            weights = weights + self._correction(which[0], left, allowed, roughness)
            images = self.propagator.apply(which, weights, sources=self.known, rows=rows)
            self.bar.update()
            labelled = images[0][self.known] if rows is EVERY else images[0]
            left = self.targets - self._left_side(weights, labelled)
            if np.linalg.norm(left / self.units) <= allowed:
                return weights, images
        raise HaltingError(
            f"The fit of {self.propagator.kernels[which[0]]} did not converge with a ridge of "
            f"{self.ridge:g}: the system is too badly conditioned. Raise the ridge."
        )

    def _left_side(self, weights: np.ndarray, image: np.ndarray) -> np.ndarray:
        return self.mask * image + self.ridge * weights

    def _scaled(self, weights: np.ndarray, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best multiple of each column of a guess, and its residual."""
        product = self._left_side(weights, image)
        energy = np.sum(weights * product, axis=0)
        factors = np.sum(weights * self.targets, axis=0) / np.where(energy > 0, energy, np.inf)
        return factors * weights, self.targets - factors * product

    def _correction(
        self, index: int, left: np.ndarray, allowed: float, roughness: float
    ) -> np.ndarray:
        def multiply(flat: np.ndarray) -> np.ndarray:
            block = flat.reshape(left.shape)
            [image] = self.propagator.apply(
                [index], block, sources=self.known, rows=self.known, error=roughness * self.ridge
            )
            self.bar.update()
            return self._left_side(block, image).ravel()

        target = (left / self.units).ravel()
        # The margin leaves room for the rough products' error. They cannot give more digits than
        # they have, so the rest is left to the next round.
        aim = max(0.7 * allowed, roughness / 10 * float(np.linalg.norm(target)))
        operator = LinearOperator((left.size, left.size), multiply, dtype=float)
        solution = conjugate_gradients(operator, target, aim, self._preconditioner(index))
        return solution.reshape(left.shape) * self.units

    def _preconditioner(self, index: int) -> LinearOperator:
        """Invert the system as if K were only its part UUᵀ on the null space, up to a factor.

        A steep kernel, whose products cost most, is little more than that. U has one column for
        each component, and these do not overlap, so the Sherman-Morrison formula serves each.
        """
        part = self.propagator.null_part(index)[self.known]
        part = part[:, np.unique(part.indices)]
        # Where the ridge is lost beside UUᵀ, the exact inverse would cancel to rounding errors.
        norms = (part.power(2).T @ self.mask) * (1 + _DAMPING) + self.ridge

        def invert(flat: np.ndarray) -> np.ndarray:
            block = flat.reshape(self.mask.shape)
            return (block - self.mask * (part @ (part.T @ block / norms))).ravel()

        return LinearOperator((self.mask.size,) * 2, invert, dtype=float)
