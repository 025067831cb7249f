"""Kernel ridge classification and regression on vertices, from a few labelled ones.

(K + ridge·I)α = Y is solved on the labelled vertices, for all folds and kernels together.
With few labels, one pass over their columns gives every kernel's Gram matrix, and each fold is a
Cholesky factorisation. With many, conjugate gradients run on all folds side by side, so that they
share each pass over the graph.
"""

import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import LinearOperator
from sklearn.model_selection import KFold, StratifiedKFold
from tqdm import tqdm

from halting.errors import HaltingError
from halting.laplacian.candidates import as_candidates, chosen_mean, sigma_grid, without_choice
from halting.laplacian.chebyshev import EVERY, Rows
from halting.laplacian.graph import WeightedGraph, as_graph
from halting.laplacian.kernels import Diffusion, LaplacianKernel
from halting.laplacian.propagation import TOLERANCE, Propagator
from halting.laplacian.solvers import conjugate_gradients
from halting.laplacian.ties import tied
from halting.parameters import positive, whole
from halting.resources import require_memory

Kernels = LaplacianKernel | Sequence[LaplacianKernel] | None

# What an iterative fit typically costs, in exact products for each column.
_TYPICAL_PRODUCTS = 5
_FREE_GRAM = 250_000  # vertices × labels, up to which the Gram matrix takes no time to speak of
# Relative residuals. Ranking the candidates needs fewer digits than the answer.
_FOLD_RESIDUAL, _FINAL_RESIDUAL = 1e-3, 1e-6
# The iterations use rough products, which may err by this share of the ridge. Each round of them
# ends with an exact product. The last rounds are exact throughout, in case the rough ones stall.
_ROUGHNESS = (2e-3, 2e-3, 2e-3, 0.0, 0.0)
_DAMPING = 1e-6


@dataclass(frozen=True)
class Prediction:
    """What `classify` and `regress` return.

    Attributes
    ----------
    labels : dict
        Every vertex's label, in the graph's order. Labelled vertices keep their own.
    kernel : LaplacianKernel
        The candidate that was used.
    validation : list of (kernel, float)
        Each candidate's cross-validated accuracy (0 to 1) or root mean squared error. Empty if
        there was no choice to make.
    unreached : tuple
        The unlabelled vertices on which the kernel's scores vanish. They took the label of the
        nearest labelled vertex, or the majority class or mean if their component has none.
    tied : tuple
        The unlabelled vertices whose best classes score alike. They took the commonest of these.
    estimate : float or None
        The accuracy or error to expect of the chosen candidate, allowing for its having been
        chosen. None if there was no choice to make.
    """

    labels: dict[Hashable, Any]
    kernel: LaplacianKernel
    validation: list[tuple[LaplacianKernel, float]]
    unreached: tuple[Hashable, ...]
    tied: tuple[Hashable, ...] = ()
    estimate: float | None = None


def classify(
    graph: Any,
    labels: Mapping[Any, Hashable],
    kernel: Kernels = None,
    *,
    ridge: float = 0.01,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
    n_jobs: int | None = None,
) -> Prediction:
    """Give every vertex a class, by kernel ridge regression on one-hot classes.

    Parameters
    ----------
    graph : WeightedGraph, NetworkX graph or matrix of weights
    labels : mapping from vertex to class
    kernel : a kernel, or several to choose among by cross-validation
        The default is diffusion on N with σ = 1, 3, 10, 30 or 100.
    ridge : added to the diagonal of the labelled vertices' Gram matrix
    folds, seed : of the cross-validation
    progress : whether to show a progress bar
    n_jobs : the number of threads; by default every core

    Examples
    --------
    >>> import networkx as nx
    >>> from halting.laplacian import Diffusion
    >>> classify(nx.path_graph(4), {0: "left", 3: "right"}, Diffusion(sigma=1)).labels
    {0: 'left', 1: 'left', 2: 'right', 3: 'right'}
    """
    graph = as_graph(graph)
    known, given = _locate(graph, labels)
    classes = list(dict.fromkeys(given))
    require_memory(
        4 * 8 * len(graph) * len(classes),
        f"Scoring {len(classes):,} classes on {len(graph):,} vertices",
        "If the labels are quantities, use regress.",
    )
    code_of = {label: code for code, label in enumerate(classes)}
    targets = np.zeros((len(known), len(classes)))
    targets[np.arange(len(known)), [code_of[label] for label in given]] = 1
    task = _Task(graph, known, targets, regression=False)
    found = _learn(
        task, kernel, ridge=ridge, folds=folds, seed=seed, progress=progress, n_jobs=n_jobs
    )
    return replace(found, labels={vertex: classes[code] for vertex, code in found.labels.items()})


def regress(
    graph: Any,
    labels: Mapping[Any, float],
    kernel: Kernels = None,
    *,
    ridge: float = 0.01,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
    n_jobs: int | None = None,
) -> Prediction:
    """Give every vertex a number, by kernel ridge regression around the labels' mean.

    The parameters are those of `classify`, but the default kernel is diffusion on L, with σ
    divided by the median degree. On N, predictions would grow with the root of the degree.
    """
    graph = as_graph(graph)
    known, given = _locate(graph, labels)
    for position, value in zip(known, given, strict=True):
        if not isinstance(value, int | float | np.number) or not np.isfinite(value):
            raise HaltingError(
                f"Vertex {graph.vertices[position]!r} has the label {value!r}, which is not a "
                "finite number. For classes, use classify."
            )
    task = _Task(graph, known, np.array(given, dtype=float)[:, None], regression=True)
    if kernel is None:
        kernel = sigma_grid(Diffusion(laplacian="combinatorial"), graph)
    return _learn(
        task, kernel, ridge=ridge, folds=folds, seed=seed, progress=progress, n_jobs=n_jobs
    )


def _locate(graph: WeightedGraph, labels: Mapping[Any, Any]) -> tuple[np.ndarray, list[Any]]:
    """Return the labelled vertices' positions and labels, both in the graph's order."""
    if not hasattr(labels, "items") or not len(labels):
        raise HaltingError("No vertex is labelled. Give a mapping from vertices to labels.")
    position_of = {vertex: position for position, vertex in enumerate(graph.vertices)}
    by_position = {}
    for vertex, label in labels.items():
        if vertex not in position_of:
            raise HaltingError(
                f"The labelled vertex {vertex!r} is not in the graph, whose vertices have names "
                f"such as {graph.vertices[0]!r}."
            )
        if label is None or label != label:
            raise HaltingError(f"Vertex {vertex!r} has the label {label}. Leave it out instead.")
        by_position[position_of[vertex]] = label
    known = sorted(by_position)
    return np.array(known), [by_position[position] for position in known]


@dataclass
class _Task:
    """Targets, one row for each of the `known` positions: one-hot classes or one number."""

    graph: WeightedGraph
    known: np.ndarray
    targets: np.ndarray
    regression: bool
    _nearest: dict[bytes, np.ndarray] = field(default_factory=dict)

    @property
    def labels(self) -> np.ndarray:
        """Each known vertex's number, or the column of its class."""
        return self.targets[:, 0] if self.regression else self.targets.argmax(axis=1)

    def splits(self, folds: int, seed: int) -> list[np.ndarray]:
        """Return a mask of each fold's training labels, or none if there are too few."""
        folds, seed = whole("folds", folds, 2), whole("seed", seed, 0, 2**32 - 1)
        codes = self.targets.argmax(axis=1)
        folds = min(folds, int(np.bincount(codes).max()))
        if folds < 2:
            return []
        splitter = KFold if self.regression else StratifiedKFold
        with warnings.catch_warnings():
            # Classes with fewer labels than folds are normal here.
            warnings.simplefilter("ignore", UserWarning)
            parts = list(splitter(folds, shuffle=True, random_state=seed).split(codes, codes))
        return [np.isin(np.arange(len(codes)), train) for train, _ in parts]

    def centred(self, train: np.ndarray) -> np.ndarray:
        """Return what is fitted on the `train` labels, with zeros for the others."""
        offset = self.targets[train].mean(axis=0) if self.regression else 0
        return (self.targets - offset) * train[:, None]

    def complete(
        self, scores: np.ndarray, wanted: np.ndarray, train: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Finish the kernel's `scores` of the `wanted` vertices, each within its `noise`.

        Return their values or classes, which are out of the kernel's reach, and which are tied.
        """
        prior, components = self.targets[train].mean(axis=0), self.graph.components
        cut_off = ~np.isin(components[wanted], components[self.known[train]])
        scores += prior if self.regression else 0
        scores[cut_off] = prior
        if self.regression:  # far from every label it rightly fades to the mean
            return scores[:, 0], cut_off, np.zeros_like(cut_off)
        # The largest of a few scores that are all below their error is a class picked by noise.
        faint = (np.abs(scores).max(axis=1) <= noise) & ~cut_off
        if faint.any():
            nearest = self._nearest_labelled(train)[wanted[faint]]
            scores[faint] = self.targets[np.searchsorted(self.known, nearest)]
        missed = cut_off | faint
        leading = scores >= (scores.max(axis=1) - noise * ~missed)[:, None]
        classes = np.where(leading, prior, -1).argmax(axis=1)
        return classes, missed, (leading.sum(axis=1) > 1) & ~missed

    def _nearest_labelled(self, train: np.ndarray) -> np.ndarray:
        if (key := train.tobytes()) not in self._nearest:
            self._nearest[key] = dijkstra(
                self.graph.weights,
                indices=self.known[train],
                unweighted=True,
                min_only=True,
                return_predecessors=True,
            )[2]
        return self._nearest[key]


class _Ridge:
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

    def __init__(self, fit: _Ridge, targets: np.ndarray, mask: np.ndarray, bar: tqdm) -> None:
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


def _learn(
    task: _Task,
    kernel: Kernels,
    *,
    ridge: float,
    folds: int,
    seed: int,
    progress: bool,
    n_jobs: int | None,
) -> Prediction:
    """Choose a kernel and fit it. Classes are given as columns of the targets."""
    ridge, candidates = positive("ridge", ridge), as_candidates(kernel)
    if (task.targets == task.targets[0]).all():
        raise HaltingError(
            "Every labelled vertex has the same label, so there is nothing to tell apart. To find "
            "the vertices that belong with them, use `halting laplacian rank` (laplacian.rank)."
        )
    trains = task.splits(folds, seed) if len(candidates) > 1 else []
    if not trains:
        candidates = [without_choice(candidates, "labels")]
    propagator = Propagator(task.graph, candidates, n_jobs, among=task.known)
    columns = max(1, len(trains)) * task.targets.shape[1]
    solver = _Ridge(propagator, task.known, ridge, columns=columns, progress=progress)
    best, qualities, estimate = _validate(task, solver, trains, seed) if trains else (0, [], None)

    everything, vertices = np.ones(len(task.known), bool), task.graph.vertices
    weights, scores = solver.fit(best, task.centred(everything))
    noise = solver.noise(best, weights, scores, final=True)
    labels, missed, ties = task.complete(scores, np.arange(len(vertices)), everything, noise)
    labels[task.known], missed[task.known], ties[task.known] = task.labels, False, False
    return Prediction(
        labels=dict(zip(vertices, labels.tolist(), strict=True)),
        kernel=candidates[best],
        validation=list(zip(candidates, qualities, strict=False)),
        unreached=tuple(vertices[i] for i in np.flatnonzero(missed)),
        tied=tuple(vertices[i] for i in np.flatnonzero(ties)),
        estimate=estimate,
    )


def _validate(
    task: _Task, solver: _Ridge, trains: list[np.ndarray], seed: int
) -> tuple[int, list[float], float]:
    """Return the best candidate's place, each one's accuracy or error, and the best's estimate."""
    hits, squares = np.empty((2, len(solver.propagator.kernels), len(task.known)))
    for index, weights, fitted in solver.fit_folds(trains, [task.centred(one) for one in trains]):
        for fold, train in enumerate(trains):
            scores = fitted[~train, fold]
            noise = solver.noise(index, weights[:, fold], scores, final=False)
            labels = task.complete(scores, task.known[~train], train, noise)[0]
            hits[index, ~train] = labels == task.labels[~train]
            squares[index, ~train] = np.mean((scores - task.targets[~train]) ** 2, axis=1)
    errors, accuracies = np.sqrt(squares.mean(axis=1)), hits.mean(axis=1)
    errors = tied(errors, TOLERANCE * errors)
    if task.regression:
        return int(errors.argmin()), errors.tolist(), abs(chosen_mean(-squares, seed)) ** 0.5
    order = np.argsort(errors, kind="stable")  # the error decides between equal accuracies
    best = int(order[accuracies[order].argmax()])
    return best, accuracies.tolist(), chosen_mean(hits, seed)
