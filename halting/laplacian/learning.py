"""Kernel ridge classification and regression on vertices, from a few labelled ones."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra
from sklearn.model_selection import KFold, StratifiedKFold

from halting.errors import HaltingError
from halting.laplacian.candidates import as_candidates, without_choice
from halting.laplacian.graph import WeightedGraph, as_graph
from halting.laplacian.kernels import LaplacianKernel
from halting.laplacian.propagation import TOLERANCE, Propagator
from halting.laplacian.ridge import Ridge
from halting.parameters import positive, whole
from halting.resources import require_memory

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
    scores, chosen, validation, unreached = _learn(
        task, kernel, ridge=ridge, folds=folds, seed=seed, progress=progress, n_jobs=n_jobs
    )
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
    n_jobs: int | None = None,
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
    task = _Task(graph, known, np.array(given, dtype=float)[:, None], regression=True)
    scores, chosen, validation, unreached = _learn(
        task, kernel, ridge=ridge, folds=folds, seed=seed, progress=progress, n_jobs=n_jobs
    )
    return Prediction(
        dict(zip(graph.vertices, scores[:, 0].tolist(), strict=True)), chosen, validation, unreached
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
        self, scores: np.ndarray, wanted: np.ndarray, train: np.ndarray, noise: float
    ) -> np.ndarray:
        """Finish the kernel's `scores` of the `wanted` vertices. Return which it did not reach."""
        prior, components = self.targets[train].mean(axis=0), self.graph.components
        cut_off = ~np.isin(components[wanted], components[self.known[train]])
        # Far from every label a regression rightly fades to the mean, but the largest of a few
        # scores that are all below the operator's error would be a class picked by noise.
        faint = (np.abs(scores).max(axis=1) <= noise) & ~cut_off & (not self.regression)
        scores += prior if self.regression else 0
        scores[cut_off] = prior
        if faint.any():
            nearest = self._nearest_labelled(train)[wanted[faint]]
            scores[faint] = self.targets[np.searchsorted(self.known, nearest)]
        return cut_off | faint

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


def _learn(
    task: _Task,
    kernel: Kernels,
    *,
    ridge: float,
    folds: int,
    seed: int,
    progress: bool,
    n_jobs: int | None,
) -> tuple[np.ndarray, LaplacianKernel, list[tuple[LaplacianKernel, float]], tuple[Hashable, ...]]:
    """Return every vertex's scores, and the other fields of a `Prediction`."""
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
    solver = Ridge(propagator, task.known, ridge, columns=columns, progress=progress)
    best, qualities = _validate(task, solver, trains) if trains else (0, [])

    everything = np.ones(len(task.known), bool)
    weights, scores = solver.fit(best, task.centred(everything))
    noise = TOLERANCE * propagator.peaks[best] * np.abs(weights).max()
    missed = task.complete(scores, np.arange(len(task.graph)), everything, noise)
    scores[task.known], missed[task.known] = task.targets, False
    unreached = tuple(task.graph.vertices[i] for i in np.flatnonzero(missed))
    return scores, candidates[best], list(zip(candidates, qualities, strict=False)), unreached


def _validate(task: _Task, solver: Ridge, trains: list[np.ndarray]) -> tuple[int, list[float]]:
    """Return the best candidate's place, and each one's accuracy or error. Error breaks ties."""
    ranks = {}
    for index, weights, fitted in solver.fit_folds(trains, [task.centred(one) for one in trains]):
        held_out = np.empty_like(task.targets)
        for fold, train in enumerate(trains):
            noise = TOLERANCE * solver.propagator.peaks[index] * np.abs(weights[:, fold]).max()
            scores = fitted[~train, fold]
            task.complete(scores, task.known[~train], train, noise)
            held_out[~train] = scores
        error = float(np.sqrt(np.mean((held_out - task.targets) ** 2)))
        accuracy = float(np.mean(held_out.argmax(axis=1) == task.targets.argmax(axis=1)))
        ranks[index] = (-accuracy, error, index)  # with one column, every accuracy is 1
    in_order = (ranks[index] for index in sorted(ranks))
    qualities = [error if task.regression else -loss for loss, error, _ in in_order]
    return min(ranks.values())[2], qualities
