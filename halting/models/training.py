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
from halting.bootstrap import corrected_score
from halting.errors import HaltingError, HaltingWarning
from halting.kernels.cache import GramCache
from halting.kernels.catalog import Setting
from halting.kernels.unused import notice_unused
from halting.models.calibration import balanced_threshold, calibrate
from halting.models.columns import attribute_columns
from halting.models.deviations import amplitude, sample
from halting.models.model import Model, Process, compact
from halting.models.prediction import feature_layout
from halting.resources import available_memory, job_count, require_memory
from halting.selection.choice import best_index
from halting.selection.folds import fold_seeds, training_part
from halting.selection.learners import Goal, Method
from halting.selection.matrices import FixedKernel, Matrices, Matrix
from halting.selection.optimism import HeldOut, pooled, resampled_scores
from halting.selection.problem import Problem
from halting.selection.validation import Tally, Validation
from halting.svm.options import TOLERANCE

# The reader options that decide what a graph's labels and arcs are, whatever file it comes from.
_SHAPING = ("atom_details", "directed")
# The bootstrap's own error is then a tenth of the score's standard error.
_DRAWS = 200
_REMEDY = "No model was written. Train again with --normalize, or with smaller values of C."

Point = tuple[Setting, bool]  # and whether it is normalised


@dataclass(frozen=True, eq=False)
class Candidate:
    """A setting at the best C whose fits all converged.

    `score` is the metric's mean over the folds, signed to rise, or −∞ if there is no such C.
    """

    setting: Setting
    normalize: bool
    method: Method
    cost: float
    score: float
    tally: Tally
    outputs: np.ndarray  # every C's held-out answers, from `pooled`


def best(candidates: Sequence[Candidate]) -> Candidate:
    """Return the one with the best score, by the tie rule of `best_index`."""
    scores, costs = [one.score for one in candidates], [one.cost for one in candidates]
    return candidates[best_index(scores, costs)]


def train(
    problem: Problem, cache: GramCache, progress: bool = False, points: Sequence[Point] = ()
) -> tuple[Model, list[Candidate]]:
    """Search C and some `points`, or all the config's kernels. Return the model and all scores."""
    config, folds, metric = problem.config, _folds(problem), problem.metric
    points = points or list(product(config.settings, config.normalizations))
    methods = {setting: problem.method(setting) for setting in config.settings}
    matrices = Matrices(cache, config.landmarks, config.seed)
    per_thread = max(problem.matrix_bytes(m) + problem.fit_bytes(m) for m in set(methods.values()))
    matrices.check(methods)
    notice_unused(cache.graphs, (one.estimator() for one in methods), problem.data.name)
    require_memory(per_thread, "Training", "Use --method landmarks, with fewer --landmarks.")
    matrices.prepare(methods, progress)

    def evaluate(point: Point) -> Candidate:
        method = methods[point[0]]
        validation = _validation(
            problem, matrices.get(*point, method), problem.goal(method), folds, problem.costs
        )
        held_out = list(validation.held_out(scored=metric.reads == "scores"))
        scores = np.where(validation.tally.by_cost, -np.inf, validation.scores(held_out)).tolist()
        outputs = pooled(held_out, metric)
        index = best_index(scores, config.C)
        return Candidate(*point, method, config.C[index], scores[index], validation.tally, outputs)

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
        if (chosen := best(candidates)).score == -np.inf:
            raise HaltingError(f"{problem.data.name}: no setting converged at any C. {_REMEDY}")
        matrix = matrices.get(chosen.setting, chosen.normalize, chosen.method)
        model = pool.submit(_final_model, problem, chosen, matrix, folds, cache.n_jobs)
        record = _record(problem, chosen, folds, _estimate(problem, candidates, folds))
        return replace(model.result(), training=record), candidates


def _validation(
    problem: Problem, matrix: Matrix, goal: Goal, folds: Indices, costs: Floats
) -> Validation:
    solver = problem.config.solver
    return Validation(matrix.values, problem.truth, folds, costs, solver=solver, goal=goal)


def _folds(problem: Problem) -> Indices:
    """Assign folds: fewer than asked if a class could not be in each of them."""
    config, n_folds = problem.config, problem.config.inner_folds
    if not (problem.metric.regression or problem.splits.given):
        sizes, groups = np.bincount(problem.truth), problem.splits.groups
        smallest, rarest = int(sizes.min()), str(problem.classes[sizes.argmin()])
        if smallest < 2:
            raise HaltingError(
                f"{problem.data.name} has only one graph in {(sizes < 2).sum():,} of its "
                f"{len(sizes):,} classes, such as {rarest!r}, and cross-validation needs two. "
                "Correct, merge or remove them."
            )
        if groups is not None and problem.metric.reads == "scores":  # each fold needs two classes
            spread = np.bincount(np.unique(np.column_stack([problem.truth, groups]), axis=0)[:, 0])
            smallest, rarest = max(int(spread.min()), 2), str(problem.classes[spread.argmin()])
        if smallest < n_folds:
            warnings.warn(
                f"The class {rarest!r} can fill only {smallest} folds, so there are {smallest} "
                f"instead of {n_folds}.",
                HaltingWarning,
                stacklevel=3,
            )
            n_folds = smallest
    return problem.splits.flat(n_folds, fold_seeds(config.seed, 0, 0)[0])


def _estimate(problem: Problem, candidates: Sequence[Candidate], folds: Indices) -> float | None:
    """Return the score to expect of the chosen candidate, if there are graphs enough to tell."""
    metric, groups, marked = problem.metric, problem.splits.groups, best(candidates).score
    if len(candidates) * len(problem.costs) == 1:
        return metric.sign * marked
    samples = np.concatenate([np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)])
    # By C and then by setting, so that the first of equals is the one that `best_index` takes.
    pairs = product(range(len(problem.costs)), candidates)
    outputs = np.array([one.outputs[k] for k, one in pairs if not one.tally.by_cost[k]])
    score = corrected_score(
        resampled_scores(metric, problem.truth[samples], outputs),
        samples if groups is None else groups[samples],
        strata=None if metric.regression else problem.truth[samples],
        seed=problem.config.seed,
        draws=_DRAWS,
    )
    # The bootstrap pools the folds, which alone can lift a score a little above their mean.
    return None if np.isnan(score) else metric.sign * min(score, marked)


def _final_model(
    problem: Problem, chosen: Candidate, matrix: Matrix, folds: Indices, n_jobs: int | None
) -> Model:
    graphs, truth, regression = problem.data.graphs, problem.truth, problem.metric.regression
    goal = replace(problem.goal(chosen.method), calibrated=True)
    validation = _validation(problem, matrix, goal, folds, np.array([chosen.cost]))
    fitted, _ = validation.final(0)
    if not (fitted.violations <= TOLERANCE).all():
        raise HaltingError(
            f"{problem.data.name}: the fit of {chosen.setting} to all the graphs did not converge "
            f"at C={chosen.cost:g}. {_REMEDY}"
        )
    coefficients, biases = fitted.function(0)
    support = np.arange(len(graphs))
    known = np.flatnonzero(validation.train)
    if matrix.landmarks is not None and matrix.projection is not None:
        support, coefficients = matrix.landmarks, coefficients @ matrix.projection.T
    elif chosen.method == "gram" and regression:
        support, coefficients = known, coefficients[:, known]
    elif chosen.method == "gram":
        support, coefficients = _support_vectors(csr_array(coefficients))
    kernel = FixedKernel.of(chosen.setting, chosen.normalize, graphs)
    held_out, penalty = list(validation.held_out(scored=not regression)), 1 / chosen.cost
    sigmoids = process = basis = None
    if regression and chosen.method == "gram":
        errors = [(fold, truth[fold] - one.predicted) for fold, [one] in held_out]
        process = Process(amplitude(matrix.values, known, penalty, errors), penalty)
    elif regression:
        seen = np.flatnonzero(validation.train[support])
        basis = sample(seen if len(seen) else np.arange(len(support)))
        scale = _sampled_amplitude(problem, kernel, support[basis], penalty, held_out, n_jobs)
        process = Process(scale, penalty)
    else:
        answers = [(truth[fold], one.scores) for fold, [one] in held_out]
        classes, scores = map(np.concatenate, zip(*answers, strict=True))
        sigmoids = calibrate(scores, classes)
        ranked = problem.metric.reads == "scores" and len(problem.classes) == 2
        if ranked and problem.class_weight == "balanced":
            shift, sigmoids = balanced_threshold(sigmoids, classes.mean())
            biases = biases + (shift if chosen.method == "gram" else -shift)  # see `Model`
        if problem.is_reversed:  # a model's classes are sorted, as scikit-learn's are
            coefficients, biases, sigmoids = -coefficients, -biases, sigmoids * [1, -1]
    return Model(
        setting=kernel.setting,
        normalize=chosen.normalize,
        classes=np.sort(problem.classes),
        support=graphs[support].using(chosen.setting.uses),
        coefficients=coefficients,
        biases=biases,
        converged=True,
        training={},
        method=chosen.method,
        settled=kernel.settled,
        reading={key: True for key in _SHAPING if getattr(problem.data.options, key)},
        sigmoids=sigmoids,
        process=process,
        basis=basis,
        layout=feature_layout(matrix.values) if chosen.method == "features" else "",
        positive_first=problem.is_reversed,
    )


def _sampled_amplitude(
    problem: Problem,
    kernel: FixedKernel,
    basis: Indices,
    penalty: float,
    held_out: HeldOut,
    n_jobs: int | None,
) -> float:
    """Return `amplitude` from the Gram matrix of the basis and of some held-out graphs."""
    judged = sample(np.concatenate([fold for fold, _ in held_out]))
    used = np.union1d(basis, judged)
    graphs, errors = problem.data.graphs[used], []
    for fold, [one] in held_out:
        kept = np.isin(fold, used)
        errors.append(
            (np.searchsorted(used, fold[kept]), (problem.truth[fold] - one.predicted)[kept])
        )
    gram = kernel.fit(graphs, n_jobs).transform(graphs)
    return amplitude(gram, np.searchsorted(used, basis), penalty, errors)


def _support_vectors(coefficients: csr_array) -> tuple[Indices, Any]:
    # One graph stays even if all coefficients are zero, as a kernel cannot be fitted on none.
    support = (
        np.unique(coefficients.nonzero()[1]) if coefficients.count_nonzero() else np.array([0])
    )
    return support, compact(coefficients[:, support])


def _record(
    problem: Problem, chosen: Candidate, folds: Indices, estimate: float | None
) -> dict[str, Any]:
    config, metric, known = problem.config, problem.metric, training_part(folds)
    truth, folds = problem.truth[known], folds[known]
    n_folds = int(folds.max()) + 1
    baselines = [metric.baseline(truth[folds != k], truth[folds == k]) for k in range(n_folds)]
    return {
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
        "estimate": estimate,
        "baseline": float(np.mean(baselines)),
    }
