"""What a run will cost, from a small timed sample."""

from dataclasses import dataclass
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from halting.arrays import Indices
from halting.experiments.experiment import Draw, Experiment, Task
from halting.kernels.cache import GramCache
from halting.selection.folds import KEPT, TEST
from halting.selection.matrices import Matrices
from halting.selection.problem import GRAMS_HELD
from halting.selection.search import Validation, fits_folds_at_once

_SAMPLE_SECONDS = 2.5  # the sample doubles until one pass over it takes this long
_FIRST_SAMPLE = 64
# A fit's time grows about as this power of the number of graphs.
_SVC_GROWTH, _RIDGE_GROWTH, _LINEAR_GROWTH = 2.1, 2.7, 1.2
_BASE_MEMORY = 500e6  # Python and the libraries


@dataclass(frozen=True)
class Estimate:
    """Seconds of one core, extrapolated from `sampled` graphs, and bytes of new cache."""

    kernel_seconds: float
    fit_seconds: float
    sampled: int
    cache_bytes: int


def memory_needed(experiment: Experiment, jobs: int) -> float:
    """Return the peak bytes of the fits: the Gram matrices in use, and each job's workspace."""
    held = GRAMS_HELD + (2 * jobs + 2) // experiment.config.outer_folds
    return _BASE_MEMORY + experiment.problem.memory(jobs, held)


def estimate(experiment: Experiment, left: list[Task]) -> Estimate:
    """Time the kernels and the fits on a growing sample of the graphs.

    Of several numbers of added edges, the middle one stands for all.
    """
    left = list({experiment.computation(task): task for task in reversed(left)}.values())[::-1]
    n, groups = len(experiment.truth), experiment.by_draw(left)
    missing, on_disk = _missing_matrices(experiment, groups)
    draw, keys = sorted(groups.items(), key=lambda item: item[0].added_edges)[len(groups) // 2]
    grams = experiment.grams(draw)
    # The sample's own `max` may be larger than the dataset's, and diverge.
    methods = experiment.methods(keys, resolved=True)
    sizes = [size for power in range(20) if 1.5 * (size := _FIRST_SAMPLE << power) < n] + [n]
    problem = experiment.problem
    strata = np.zeros(n, np.int64) if problem.metric.regression else experiment.truth
    with threadpool_limits(1), TemporaryDirectory() as scratch:
        for step, size in enumerate([sizes[0], *sizes]):  # the first pass only imports
            started, chosen = process_time(), _stratified_sample(strata, size)
            cache = GramCache(grams.graphs[chosen], f"{scratch}/{step}", n_jobs=1)
            small = Matrices(cache, experiment.config.landmarks, experiment.config.seed)
            small.prepare(methods)
            kernel_seconds, times, uncached = process_time() - started, {}, []
            for index in Random(0).sample(range(len(keys)), len(keys) if step else 1):
                key, before = keys[index], process_time()
                matrix = _sampled(experiment, key, small, chosen)
                uncached.append(process_time() - before)
                times[experiment.setting(key)] = _time_task(experiment, key, matrix, chosen)
                if process_time() - started - kernel_seconds > 2 * _SAMPLE_SECONDS:
                    break
            if step and process_time() - started > _SAMPLE_SECONDS:
                break
    average, growth = fmean(times.values()), n / len(chosen)
    fit_seconds = sum(times.get(experiment.setting(task.key), average) for task in left)
    if problem.is_large:
        matrix_seconds = fmean(uncached) * missing * growth
        return Estimate(matrix_seconds, fit_seconds * growth**_LINEAR_GROWTH, len(chosen), 0)
    return Estimate(
        kernel_seconds * missing / max(len(methods), 1) * growth**2,
        fit_seconds * growth ** (_RIDGE_GROWTH if problem.metric.regression else _SVC_GROWTH),
        len(chosen),
        4 * n**2 * on_disk,  # a triangle of doubles
    )


def _sampled(experiment: Experiment, key: str, small: Matrices, chosen: Indices) -> Any:
    if experiment.is_given(key):
        return experiment.matrix(small, key)[np.ix_(chosen, chosen)]
    setting = experiment.setting(key, resolved=True)
    return small.get(setting, experiment.normalize(key), experiment.method(key)).values


def _missing_matrices(experiment: Experiment, groups: dict[Draw, list[str]]) -> tuple[int, int]:
    """Return how many Gram matrices are to be computed, and the most of them on disk at once."""
    passing = [len(keys) for draw, keys in groups.items() if draw.repetition is not None]
    kept = sum(
        not experiment.grams(draw).is_cached(setting)
        for draw, keys in groups.items()
        if draw.repetition is None
        for setting in experiment.methods(keys)
    )
    return kept + sum(passing), kept + max(passing, default=0)


def _stratified_sample(classes: Indices, size: int) -> Indices:
    """Return about `size` samples, sorted by class, with at least two of each that has two."""
    rng, share = np.random.default_rng(0), size / len(classes)
    members = [rng.permutation(np.flatnonzero(classes == c)) for c in range(classes.max() + 1)]
    return np.concatenate([own[: max(2, round(share * len(own)))] for own in members])


def _time_task(experiment: Experiment, key: str, matrix: Any, chosen: Indices) -> float:
    """Time the fit to an outer training part and its inner folds, or one that stands for all."""
    config, truth, position = experiment.config, experiment.truth[chosen], np.arange(len(chosen))
    outer = position % max(config.outer_folds, 2) != 0
    goal = experiment.problem.goal(experiment.method(key))
    inner_folds = experiment.folds(Task(key, 0, 0)).max() + 1
    timed = inner_folds if fits_folds_at_once(config.solver, goal) else 1
    inner = np.cumsum(outer) % config.inner_folds
    folds = np.where(outer, np.where(inner < timed, inner, KEPT), TEST)
    if not experiment.problem.metric.regression:
        folds[np.unique(truth, return_index=True)[1]] = KEPT  # no class may vanish
    started = process_time()
    validation = Validation(matrix, truth, folds, experiment.costs, solver=config.solver, goal=goal)
    middle = process_time()
    validation.held_out()
    return middle - started + inner_folds / timed * (process_time() - middle)
