"""Kernel ridge classification and regression on vertices, from a few labelled ones."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra
from sklearn.model_selection import KFold, StratifiedKFold

from halting.errors import HaltingError
from halting.laplacian.candidates import as_candidates, chosen_mean, sigma_grid, without_choice
from halting.laplacian.graph import WeightedGraph, as_graph
from halting.laplacian.kernels import Diffusion, LaplacianKernel
from halting.laplacian.propagation import TOLERANCE, Propagator
from halting.laplacian.ridge import Ridge
from halting.laplacian.ties import tied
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
    solver = Ridge(propagator, task.known, ridge, columns=columns, progress=progress)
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
    task: _Task, solver: Ridge, trains: list[np.ndarray], seed: int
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
