"""What a run will cost, from a small timed sample."""

from dataclasses import dataclass
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from halting.arrays import Floats, Indices
from halting.experiments.draws import Draw
from halting.experiments.experiment import Experiment, Task
from halting.kernels.cache import GramCache
from halting.selection.memory import fit_bytes, gram_bytes
from halting.svm.multiclass import OneAgainstOne

_SAMPLE_SECONDS = 2.5  # the sample doubles until one pass over it takes this long
_FIRST_SAMPLE = 64
_FIT_GROWTH = 2.1  # a fit's time grows about as this power of the number of graphs
_BASE_MEMORY = 500e6  # Python, the libraries and the compiler


@dataclass(frozen=True)
class Estimate:
    """Seconds of one core, extrapolated from `sampled` graphs, and bytes of new cache."""

    kernel_seconds: float
    fit_seconds: float
    sampled: int
    cache_bytes: int


def memory_needed(experiment: Experiment, jobs: int) -> float:
    """Return the peak bytes of the fits: the Gram matrices in use, and each job's workspace."""
    matrices = 2.5 + (2 * jobs + 2) // experiment.config.outer_folds
    per_job = fit_bytes(experiment.classes, experiment.config.solver)
    return _BASE_MEMORY + matrices * gram_bytes(len(experiment.classes)) + jobs * per_job


def estimate(experiment: Experiment, left: list[Task]) -> Estimate:
    """Time the kernels and one inner fold on a growing sample of the graphs.

    Of several numbers of added edges, the middle one stands for all.
    """
    left = list({experiment.computation(task): task for task in reversed(left)}.values())[::-1]
    n, groups = len(experiment.classes), experiment.by_draw(left)
    missing, on_disk = _missing_matrices(experiment, groups)
    draw, keys = sorted(groups.items(), key=lambda item: item[0].added_edges)[len(groups) // 2]
    grams = experiment.grams(draw)
    # The sample's own `max` may be larger than the dataset's, and diverge.
    settings = [experiment.setting(key, resolved=True) for key in keys]
    sizes = [size for power in range(20) if 1.5 * (size := _FIRST_SAMPLE << power) < n] + [n]
    with threadpool_limits(1), TemporaryDirectory() as scratch:
        for step, size in enumerate([sizes[0], *sizes]):  # the first pass only compiles
            started, chosen = process_time(), _stratified_sample(experiment.classes, size)
            small = GramCache(grams.graphs[chosen], f"{scratch}/{step}", n_jobs=1)
            small.prepare(settings)
            kernel_seconds, times = process_time() - started, {}
            for index in Random(0).sample(range(len(keys)), len(keys) if step else 1):
                gram = small.get(settings[index], experiment.config.normalize)
                seconds = _time_task(experiment, gram, experiment.classes[chosen])
                times[experiment.setting(keys[index])] = seconds
                if process_time() - started - kernel_seconds > 2 * _SAMPLE_SECONDS:
                    break
            if step and process_time() - started > _SAMPLE_SECONDS:
                break
    average, growth = fmean(times.values()), n / len(chosen)
    fit_seconds = sum(times.get(experiment.setting(task.key), average) for task in left)
    return Estimate(
        kernel_seconds * missing / len(keys) * growth**2,
        fit_seconds * growth**_FIT_GROWTH,
        len(chosen),
        gram_bytes(n) // 2 * on_disk,
    )


def _missing_matrices(experiment: Experiment, groups: dict[Draw, list[str]]) -> tuple[int, int]:
    """Return how many Gram matrices are to be computed, and the most of them on disk at once."""
    passing = [len(keys) for draw, keys in groups.items() if draw.repetition is not None]
    kept = sum(
        not experiment.grams(draw).is_cached(experiment.setting(key))
        for draw, keys in groups.items()
        if draw.repetition is None
        for key in keys
    )
    return kept + sum(passing), kept + max(passing, default=0)


def _stratified_sample(classes: Indices, size: int) -> Indices:
    """Return about `size` samples, sorted by class, with at least two of each that has two."""
    rng, share = np.random.default_rng(0), size / len(classes)
    members = [rng.permutation(np.flatnonzero(classes == c)) for c in range(classes.max() + 1)]
    return np.concatenate([own[: max(2, round(share * len(own)))] for own in members])


def _time_task(experiment: Experiment, gram: Floats, classes: Indices) -> float:
    config, position = experiment.config, np.arange(len(classes))
    outer = position % config.outer_folds != 0
    inner = outer & (np.cumsum(outer) % config.inner_folds != 0)
    inner[np.unique(classes, return_index=True)[1]] = True  # no class may vanish
    problem, started = OneAgainstOne(gram, classes, solver=config.solver), process_time()
    start = None if config.solver == "libsvm" else problem.fit(outer | inner, experiment.costs)
    middle = process_time()
    problem.predict(problem.fit(inner, experiment.costs, start), np.flatnonzero(outer & ~inner))
    return middle - started + config.inner_folds * (process_time() - middle)
