"""Choosing a kernel setting and C by cross-validation, and fitting them to all the graphs."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from halting.arrays import Floats, Indices
from halting.errors import HaltingError, HaltingWarning
from halting.kernels.cache import GramCache
from halting.kernels.catalog import Setting
from halting.kernels.unused import notice_unused
from halting.models.calibration import calibrate
from halting.models.columns import attribute_columns
from halting.models.model import Model, Process, compact
from halting.models.prediction import feature_layout
from halting.resources import available_memory, job_count, require_memory
from halting.selection.choice import best_index
from halting.selection.folds import fold_seeds, training_part
from halting.selection.learners import Goal, Method
from halting.selection.matrices import FixedKernel, Matrices, Matrix
from halting.selection.problem import Problem
from halting.selection.validation import Tally, Validation
from halting.svm.options import TOLERANCE

# The reader options that decide what a graph's labels and arcs are, whatever file it comes from.
_SHAPING = ("atom_details", "directed")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A setting at its best C. `score` is the metric's mean over the folds, signed to rise."""

    setting: Setting
    normalize: bool
    method: Method
    cost: float
    score: float
    tally: Tally


def best(candidates: Sequence[Candidate]) -> Candidate:
    """Return the one with the best score, by the tie rule of `best_index`."""
    scores, costs = [one.score for one in candidates], [one.cost for one in candidates]
    return candidates[best_index(scores, costs)]


def train(
    problem: Problem, cache: GramCache, progress: bool = False
) -> tuple[Model, list[Candidate]]:
    """Search the config's kernels and C on its inner folds. Return the model and all scores."""
    config, folds = problem.config, _folds(problem)
    methods = {setting: problem.method(setting) for setting in config.settings}
    matrices = Matrices(cache, config.landmarks, config.seed)
    per_thread = max(problem.matrix_bytes(m) + problem.fit_bytes(m) for m in set(methods.values()))
    matrices.check(methods)
    notice_unused(cache.graphs, (one.estimator() for one in methods), problem.data.name)
    require_memory(per_thread, "Training", "Use --method landmarks, with fewer --landmarks.")
    matrices.prepare(methods, progress)

    def evaluate(point: tuple[Setting, bool]) -> Candidate:
        method = methods[point[0]]
        validation = _validation(
            problem, matrices.get(*point, method), problem.goal(method), folds, problem.costs
        )
        scores = validation.scores()
        index = best_index(scores, config.C)
        return Candidate(*point, method, config.C[index], scores[index], validation.tally)

    points = list(product(methods, config.normalizations))
    threads = max(1, min(job_count(cache.n_jobs), int(available_memory() // per_thread)))
    hidden = None if progress else True
    # Compiled code does not hear Ctrl-C, so this thread only waits, and leaves at once.
    with threadpool_limits(1), ExitStack() as stack:
        pool = ThreadPoolExecutor(threads)
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        # Grids rise in cost. From the end, what cannot fit in memory fails at once, and the
        # threads finish together.
        results = pool.map(evaluate, points[::-1])
        bar = tqdm(results, "Selecting", len(points), leave=False, disable=hidden)
        candidates = list(bar)[::-1]
        chosen = best(candidates)
        matrix = matrices.get(chosen.setting, chosen.normalize, chosen.method)
        return pool.submit(_final_model, problem, chosen, matrix, folds).result(), candidates


def _validation(
    problem: Problem, matrix: Matrix, goal: Goal, folds: Indices, costs: Floats
) -> Validation:
    solver = problem.config.solver
    return Validation(matrix.values, problem.truth, folds, costs, solver=solver, goal=goal)


def _folds(problem: Problem) -> Indices:
    """Assign folds: fewer than asked if a class could not be in each of them."""
    config, n_folds = problem.config, problem.config.inner_folds
    if not (problem.metric.regression or problem.splits.given):
        sizes = np.bincount(problem.truth)
        smallest, rarest = int(sizes.min()), str(problem.classes[sizes.argmin()])
        if smallest < 2:
            raise HaltingError(
                f"{problem.data.name} has only one graph in {(sizes < 2).sum():,} of its "
                f"{len(sizes):,} classes, such as {rarest!r}, and cross-validation needs two. "
                "Correct, merge or remove them."
            )
        if smallest < n_folds:
            warnings.warn(
                f"The class {rarest!r} has only {smallest} graphs, so there are {smallest} folds "
                f"instead of {n_folds}.",
                HaltingWarning,
                stacklevel=3,
            )
            n_folds = smallest
    return problem.splits.flat(n_folds, fold_seeds(config.seed, 0, 0)[0])


def _final_model(problem: Problem, chosen: Candidate, matrix: Matrix, folds: Indices) -> Model:
    graphs, truth = problem.data.graphs, problem.truth
    goal = replace(problem.goal(chosen.method), calibrated=True)
    validation = _validation(problem, matrix, goal, folds, np.array([chosen.cost]))
    fitted, _ = validation.final(0)
    coefficients, biases = fitted.function(0)
    support = np.arange(len(graphs))
    known = np.flatnonzero(validation.train)
    if matrix.landmarks is not None and matrix.projection is not None:
        support, coefficients = matrix.landmarks, coefficients @ matrix.projection.T
    elif chosen.method == "gram" and problem.metric.regression:
        support, coefficients = known, coefficients[:, known]
    elif chosen.method == "gram":
        support, coefficients = _support_vectors(csr_array(coefficients))
    sigmoids = process = None
    if problem.metric.regression:
        # (y − b)ᵀ(K + I/C)⁻¹(y − b)/(n − 1) makes the targets most likely, b being unknown.
        residuals = truth[known] - fitted.answers(known)[0].predicted
        centred = truth[known] - truth[known].mean()  # as good as y − b: the residuals sum to 0
        amplitude = chosen.cost * (centred @ residuals) / (len(known) - 1)
        process = Process(max(float(amplitude), 0.0), 1 / chosen.cost)
    else:
        held_out = [(truth[fold], one.scores) for fold, [one] in validation.held_out(scored=True)]
        classes, scores = map(np.concatenate, zip(*held_out, strict=True))
        sigmoids = calibrate(scores, classes)
    kernel = FixedKernel.of(chosen.setting, chosen.normalize, graphs)
    return Model(
        setting=kernel.setting,
        normalize=chosen.normalize,
        classes=problem.classes,
        support=graphs[support].using(chosen.setting.uses),
        coefficients=coefficients,
        biases=biases,
        converged=bool((fitted.violations <= TOLERANCE).all()),
        training=_record(problem, chosen, folds),
        method=chosen.method,
        settled=kernel.settled,
        reading={key: True for key in _SHAPING if getattr(problem.data.options, key)},
        sigmoids=sigmoids,
        process=process,
        layout=feature_layout(matrix.values) if chosen.method == "features" else "",
    )


def _support_vectors(coefficients: csr_array) -> tuple[Indices, Any]:
    # One graph stays even if all coefficients are zero, as a kernel cannot be fitted on none.
    support = (
        np.unique(coefficients.nonzero()[1]) if coefficients.count_nonzero() else np.array([0])
    )
    return support, compact(coefficients[:, support])


def _record(problem: Problem, chosen: Candidate, folds: Indices) -> dict[str, Any]:
    config, metric, known = problem.config, problem.metric, training_part(folds)
    truth, folds = problem.truth[known], folds[known]
    n_folds = int(folds.max()) + 1
    baselines = [metric.baseline(truth[folds != k], truth[folds == k]) for k in range(n_folds)]
    accuracy = {"selection_accuracy": 100 * chosen.score} if metric.name == "accuracy" else {}
    return accuracy | {
        "dataset": problem.data.name,
        "digest": problem.data.digest,
        "graphs": len(truth),
        "setting": str(chosen.setting),
        "attribute_columns": attribute_columns(chosen.setting, problem.data.options),
        "C": chosen.cost,
        "folds": n_folds,
        "seed": config.seed,
        "solver": config.solver,
        "splits": config.splits,
        "class_weight": config.class_weight,
        "metric": metric.name,
        "selection_score": metric.sign * chosen.score,
        "baseline": float(np.mean(baselines)),
        "unconverged_fits": chosen.tally.unconverged,
    }
