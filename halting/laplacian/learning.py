"""Kernel ridge classification and regression on vertices, from a few labelled ones."""

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import aslinearoperator
from sklearn.model_selection import KFold, StratifiedKFold
from tqdm import tqdm

from halting.errors import HaltingError, HaltingWarning
from halting.laplacian.graph import WeightedGraph, as_graph, check_count
from halting.laplacian.kernels import Diffusion, FromRegularizer, LaplacianKernel, check_positive
from halting.laplacian.solvers import conjugate_gradients
from halting.resources import require_memory

SIGMAS = (1.0, 3.0, 10.0, 30.0, 100.0)
DENSE_LIMIT = 500  # vertices; beyond it the operators are quicker than a full spectrum
_TYPICAL_ITERATIONS = 10  # of conjugate gradients on K + ridge·I
_BLOCK_WIDTH = 16
_TOLERANCE = 1e-8

Kernels = LaplacianKernel | Sequence[LaplacianKernel] | None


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
    """

    labels: dict[Hashable, Any]
    kernel: LaplacianKernel
    validation: list[tuple[LaplacianKernel, float]]
    unreached: tuple[Hashable, ...]


def classify(
    graph: Any,
    labels: Mapping[Any, Hashable],
    kernel: Kernels = None,
    *,
    ridge: float = 0.01,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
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

    Examples
    --------
    >>> import networkx as nx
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
    task = _Task(graph, known, targets, ridge, regression=False)
    chosen, validation = task.choose(kernel, folds, seed, progress)
    scores, unreached = task.predict(chosen)
    predicted = [classes[code] for code in scores.argmax(axis=1)]
    return Prediction(
        dict(zip(graph.vertices, predicted, strict=True)), chosen, validation, unreached
    )


def regress(
    graph: Any,
    labels: Mapping[Any, float],
    kernel: Kernels = None,
    *,
    ridge: float = 0.01,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
) -> Prediction:
    """Give every vertex a number, by kernel ridge regression around the labels' mean.

    The parameters are those of `classify`.
    """
    graph = as_graph(graph)
    known, given = _locate(graph, labels)
    for position, value in zip(known, given, strict=True):
        if not isinstance(value, int | float | np.number) or not np.isfinite(value):
            raise HaltingError(
                f"Vertex {graph.vertices[position]!r} has the label {value!r}, which is not a "
                "finite number. For classes, use classify."
            )
    task = _Task(graph, known, np.array(given, dtype=float)[:, None], ridge, regression=True)
    chosen, validation = task.choose(kernel, folds, seed, progress)
    scores, unreached = task.predict(chosen)
    return Prediction(
        dict(zip(graph.vertices, scores[:, 0].tolist(), strict=True)), chosen, validation, unreached
    )


def sigma_grid(kernel: LaplacianKernel, graph: WeightedGraph) -> list[LaplacianKernel]:
    """Return the kernel at each default σ, or alone if it has none.

    For L the grid is divided by the mean degree, so that the weights' unit does not matter.
    """
    if not hasattr(kernel, "sigma"):
        return [kernel]
    unit = 1 if kernel.laplacian == "normalized" else graph.degrees.mean() or 1
    settings: list[dict[str, Any]] = [{"sigma": float(f"{sigma / unit:.3g}")} for sigma in SIGMAS]
    return [replace(kernel, **setting) for setting in settings]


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


class _Ridge:
    """Solves (K + ridge·I)α = Y on subsets of the labelled vertices, for one kernel."""

    def __init__(self, task: "_Task", kernel: LaplacianKernel, fits: int) -> None:
        graph, self.known, self.ridge = task.graph, task.known, task.ridge
        # A regulariser with r(0) = 0 has no matrix-free form.
        singular = isinstance(kernel, FromRegularizer) and not kernel._penalties(np.zeros(1))[0]
        if len(graph) <= DENSE_LIMIT or singular:
            self.operator = aslinearoperator(kernel.matrix(graph))
        else:
            self.operator = kernel.operator(graph, tolerance=_TOLERANCE)
        # ‖K‖ is g(0) for the kernels that fade with distance.
        self.noise = _TOLERANCE * (kernel._remap(np.zeros(1), len(graph))[0] or 1)
        # The Gram matrix costs one product per label; iterating costs several per class and fit.
        self.gram = None
        count = len(self.known)
        if count <= max(
            DENSE_LIMIT**2 // len(graph), fits * task.targets.shape[1] * _TYPICAL_ITERATIONS
        ):
            require_memory(3 * 8 * count**2, f"The Gram matrix of {count:,} labelled vertices")
            batches = np.array_split(self.known, -(-count // _BLOCK_WIDTH))
            self.gram = np.hstack(
                [self.spread(batch, np.eye(len(batch)))[self.known] for batch in batches]
            )

    def spread(self, positions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return K[:, positions] @ weights."""
        block = np.zeros((self.operator.shape[0], weights.shape[1]))
        block[positions] = weights
        return self.operator @ block

    def solve(self, train: np.ndarray, targets: np.ndarray, residual: float) -> np.ndarray:
        """Return α. An iterative solution leaves this relative `residual` at most."""
        if self.gram is not None:
            system = self.gram[np.ix_(train, train)] + self.ridge * np.eye(len(train))
            try:
                return linalg.cho_solve(linalg.cho_factor(system), targets)
            except linalg.LinAlgError:
                raise HaltingError(
                    f"A ridge of {self.ridge:g} is lost in rounding beside kernel values of "
                    f"{self.gram.max():.3g}, and the system is singular. Raise the ridge."
                ) from None
        positions = self.known[train]
        return conjugate_gradients(
            lambda block: self.spread(positions, block)[positions] + self.ridge * block,
            targets,
            residual * np.linalg.norm(targets, axis=0),
        )


@dataclass
class _Task:
    """Targets, one row for each of the `known` positions: one-hot classes or one number."""

    graph: WeightedGraph
    known: np.ndarray
    targets: np.ndarray
    ridge: float
    regression: bool

    def choose(
        self, kernel: Kernels, folds: int, seed: int, progress: bool
    ) -> tuple[LaplacianKernel, list[tuple[LaplacianKernel, float]]]:
        """Return the best candidate and every candidate's score. Squared error breaks ties."""
        check_positive("ridge", self.ridge)
        candidates = _candidates(kernel)
        if len(candidates) == 1:
            return candidates[0], []
        splits = self._splits(folds, seed)
        if not splits:
            middle = candidates[len(candidates) // 2]
            message = f"There are too few labels to cross-validate, so {middle} is used."
            warnings.warn(message, HaltingWarning, stacklevel=3)
            return middle, []
        ranks, scores = [], []
        for candidate in tqdm(candidates, "Cross-validating", leave=False, disable=not progress):
            solver, held_out = _Ridge(self, candidate, len(splits)), np.empty_like(self.targets)
            for train, test in splits:
                held_out[test] = self._scores(solver, train, test)[0]
            error = float(np.sqrt(np.mean((held_out - self.targets) ** 2)))
            accuracy = float(np.mean(held_out.argmax(axis=1) == self.targets.argmax(axis=1)))
            ranks.append((-accuracy, error))  # with one column, every accuracy is 1
            scores.append((candidate, error if self.regression else accuracy))
        return candidates[ranks.index(min(ranks))], scores

    def predict(self, kernel: LaplacianKernel) -> tuple[np.ndarray, tuple[Hashable, ...]]:
        """Return every vertex's scores, and the vertices that the kernel did not reach."""
        scores, unreached = self._scores(_Ridge(self, kernel, 1), np.arange(len(self.known)))
        scores[self.known], unreached[self.known] = self.targets, False
        return scores, tuple(self.graph.vertices[i] for i in np.flatnonzero(unreached))

    def _splits(self, folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        check_count("folds", folds, 2)
        check_count("seed", seed, 0)
        codes = self.targets.argmax(axis=1)
        folds = min(folds, int(np.bincount(codes).max()))
        if folds < 2:
            return []
        splitter = KFold if self.regression else StratifiedKFold
        with warnings.catch_warnings():
            # Classes with fewer labels than folds are normal here.
            warnings.simplefilter("ignore", UserWarning)
            return list(splitter(folds, shuffle=True, random_state=seed).split(codes, codes))

    def _scores(
        self, solver: _Ridge, train: np.ndarray, test: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit on `train` and score the `test` labels, or else every vertex."""
        targets, sources = self.targets[train], self.known[train]
        wanted = np.arange(len(self.graph)) if test is None else self.known[test]
        prior = targets.mean(axis=0)
        offset = prior if self.regression else 0
        # Ranking the candidates needs fewer digits than the answer, and takes most of the time.
        weights = solver.solve(train, targets - offset, 1e-6 if test is None else 1e-3)
        if test is not None and solver.gram is not None:
            scores = solver.gram[np.ix_(test, train)] @ weights
        else:
            scores = solver.spread(sources, weights)[wanted]
        cut_off = ~np.isin(self.graph.components[wanted], self.graph.components[sources])
        # Far from every label a regression rightly fades to the mean, but the largest of a few
        # scores that are all below the operator's error would be a class picked by noise.
        faint = np.abs(scores).max(axis=1) <= solver.noise * np.abs(weights).max()
        faint &= ~cut_off & (not self.regression)
        scores += offset
        scores[cut_off] = prior
        if faint.any():
            nearest = dijkstra(
                self.graph.weights,
                indices=sources,
                unweighted=True,
                min_only=True,
                return_predecessors=True,
            )[2]
            scores[faint] = targets[np.searchsorted(sources, nearest[wanted[faint]])]
        return scores, cut_off | faint


def _candidates(kernel: Kernels) -> list[LaplacianKernel]:
    if kernel is None:
        return [Diffusion(sigma) for sigma in SIGMAS]
    many = isinstance(kernel, Iterable)
    candidates: list[Any] = list(kernel) if many else [kernel]  # type: ignore[arg-type]
    if not candidates or not all(isinstance(item, LaplacianKernel) for item in candidates):
        raise HaltingError(
            f"kernel is {kernel!r}. Give a kernel such as Diffusion(sigma=5), or a list of them."
        )
    return candidates
