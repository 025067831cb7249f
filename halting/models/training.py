"""Training a model: the search, and then a calibrated fit to all the graphs."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.molecules import Chemistry
from halting.kernels.cache import GramCache
from halting.kernels.unused import notice_unused
from halting.models.descriptors import Terms
from halting.models.domain import Domain
from halting.models.mismatch import attribute_columns
from halting.models.model import Model, Process, compact
from halting.models.prediction import feature_layout
from halting.models.uncertainty import amplitude, balanced_threshold, calibrate, sample
from halting.resources import available_memory, job_count, require_memory
from halting.selection.choice import choose
from halting.selection.folds import training_part
from halting.selection.matrices import FixedKernel, Matrices
from halting.selection.metrics import HeldOut
from halting.selection.problem import Problem
from halting.selection.search import Candidate, Validation, expected_score, search
from halting.selection.workers import local_executor
from halting.svm.options import TOLERANCE

# The reader options that decide what a graph's labels and arcs are, whatever file it comes from.
_SHAPING = (*Chemistry._fields, "directed")
_REMEDY = "No model was written. Train again with --normalize, or with smaller values of C."


def train(
    problem: Problem, cache: GramCache, progress: bool = False
) -> tuple[Model, list[Candidate]]:
    """Search a problem's settings and C, and fit the best. Return the model and all scores."""
    config, folds = problem.config, problem.flat_folds
    methods = {setting: problem.method(setting) for setting in config.settings}
    matrices = Matrices(cache, config.landmarks, config.seed)
    per_thread = problem.memory(jobs=1, matrices=1)
    matrices.check(methods)
    name = (problem.data.whole or problem.data).name  # one notice serves all its columns
    notice_unused(cache.graphs, (one.estimator() for one in methods), name)
    require_memory(per_thread, "Training", "Use --method landmarks, with fewer --landmarks.")
    matrices.prepare(methods, progress)
    threads = max(1, min(job_count(cache.n_jobs), int(available_memory() // per_thread)))
    # Compiled code does not hear Ctrl-C, so this thread only waits, and leaves at once.
    with threadpool_limits(1), local_executor(threads) as workers:
        candidates = search(problem, matrices, folds, workers, progress)
        if (chosen := candidates[choose(candidates)]).score == -np.inf:
            raise HaltingError(f"{problem.data.name}: no setting converged at any C. {_REMEDY}")
        model = workers.submit(_final_model, problem, chosen, matrices, folds)
        record = _record(problem, chosen, folds, expected_score(problem, candidates, folds))
        return replace(model.result(), training=record), candidates


def _final_model(problem: Problem, chosen: Candidate, matrices: Matrices, folds: Indices) -> Model:
    """Fit all the graphs that the folds use, and calibrate on the fits that leave a fold out."""
    graphs, method = problem.data.graphs, problem.method(chosen.setting)
    matrix = matrices.get(chosen.setting, chosen.normalize, method)
    goal, costs = replace(problem.goal(method), calibrated=True), np.array([chosen.C])
    solver = problem.config.solver
    descriptors = problem.described(chosen.weight)
    values, scaling = descriptors.added_to(matrix.values, method, training_part(folds))
    validation = Validation(values, problem.truth, folds, costs, solver=solver, goal=goal)
    fitted, _ = validation.final(0)
    if not (fitted.violations <= TOLERANCE).all():
        raise HaltingError(
            f"{problem.data.name}: the fit of {chosen.setting} to all the graphs did not converge "
            f"at C={chosen.C:g}. {_REMEDY}"
        )
    coefficients, biases = fitted.function(0)
    support, extra = np.arange(len(graphs)), scaling(descriptors.values) if chosen.weight else None
    if extra is not None and method == "gram":
        slopes = coefficients @ extra
    elif extra is not None:
        coefficients, slopes = np.hsplit(coefficients, [matrix.values.shape[1]])
    if matrix.landmarks is not None and matrix.projection is not None:
        support, coefficients = matrix.landmarks, coefficients @ matrix.projection.T
    elif method == "gram" and problem.metric.regression:
        support, coefficients = support[validation.train], coefficients[:, validation.train]
    elif method == "gram":
        support, coefficients = _support_vectors(csr_array(coefficients))
    kernel = FixedKernel.of(chosen.setting, chosen.normalize, graphs)
    model = Model(
        setting=kernel.setting,
        normalize=chosen.normalize,
        classes=np.sort(problem.classes),
        support=graphs[support].using(chosen.setting.uses),
        coefficients=coefficients,
        biases=biases,
        converged=True,
        training={},
        method=method,
        settled=kernel.settled,
        reading={key: True for key in _SHAPING if getattr(problem.data.options, key)},
        layout=feature_layout(matrix.values) if method == "features" else "",
        domain=_domain(problem, chosen, folds),
        prior=_prior(problem, problem.truth[validation.train]),
    )
    if extra is not None:
        known = descriptors.values[validation.train]
        limits = known.min(axis=0), known.max(axis=0)
        terms = Terms(problem.config.descriptors, *scaling, *limits, slopes, extra[support])
        model = replace(model, terms=terms)
    if not problem.metric.regression:
        return _with_probabilities(model, problem, validation.held_out())
    errors = [(fold, problem.truth[fold] - one.predicted) for fold, [one] in validation.held_out()]
    if method == "gram":
        scale = amplitude(values, support, 1 / chosen.C, errors)
        return replace(model, process=Process(scale, 1 / chosen.C))
    # Without a Gram matrix, that of a sample stands in.
    seen = np.flatnonzero(validation.train[support])
    basis = sample(seen if len(seen) else np.arange(len(support)))
    used = np.union1d(support[basis], sample(np.flatnonzero(folds >= 0)))
    gram = kernel.fit(graphs[used], matrices.cache.n_jobs).transform(graphs[used])
    if extra is not None:
        gram += extra[used] @ extra[used].T
    errors = [
        (np.flatnonzero(np.isin(used, fold)), own[np.isin(fold, used)]) for fold, own in errors
    ]
    scale = amplitude(gram, np.searchsorted(used, support[basis]), 1 / chosen.C, errors)
    return replace(model, process=Process(scale, 1 / chosen.C), basis=basis)


def _domain(problem: Problem, chosen: Candidate, folds: Indices) -> Domain:
    """Molecules always have both kinds of label. Other new graphs need only those that are read."""
    data, kernel = problem.data, chosen.setting.estimator()
    known, always = np.flatnonzero(training_part(folds)), data.structures is not None
    labels = always or kernel._reads_vertex_labels, always or kernel._reads_edge_labels
    ids = tuple(data.ids[row] for row in known)
    return Domain.of(data.graphs[known], ids, labels, folds[known])


def _prior(problem: Problem, truth: np.ndarray) -> Floats:
    if problem.metric.regression:
        return np.array([truth.mean(), truth.var()])
    shares = np.bincount(truth, minlength=len(problem.classes)) / len(truth)
    return shares[np.argsort(problem.classes)]


def _with_probabilities(model: Model, problem: Problem, held_out: HeldOut) -> Model:
    answers = [(problem.truth[fold], one.scores) for fold, [one] in held_out]
    classes, scores = map(np.concatenate, zip(*answers, strict=True))
    sigmoids, biases = calibrate(scores, classes), model.biases
    ranked = problem.metric.reads == "scores" and len(problem.classes) == 2
    if ranked and problem.class_weight == "balanced":
        shift, sigmoids = balanced_threshold(sigmoids, classes.mean())
        biases = biases + (shift if model.is_pairwise else -shift)  # see `Model`
    sign = -1 if problem.is_reversed else 1  # a model's classes are sorted, as scikit-learn's are
    return replace(
        model,
        coefficients=sign * model.coefficients,
        biases=sign * biases,
        terms=model.terms and replace(model.terms, slopes=sign * model.terms.slopes),
        sigmoids=sigmoids * [1, sign],
        positive_first=problem.is_reversed,
    )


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
    column = problem.data.target_cells or problem.data.class_cells
    return {
        "dataset": problem.data.name,
        "column": column.name if column else None,
        "molecules": problem.data.structures is not None,
        "digest": problem.data.digest,
        "graphs": len(truth),
        "setting": str(chosen.setting),
        "attribute_columns": attribute_columns(chosen.setting, problem.data.options),
        "C": chosen.C,
        "descriptor_weight": chosen.weight,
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
