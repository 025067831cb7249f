"""Choosing a kernel setting and C by cross-validation, and fitting them to all the graphs."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from halting.arrays import Floats, Indices
from halting.datasets import Dataset
from halting.errors import HaltingError, HaltingWarning
from halting.kernels.cache import GramCache
from halting.kernels.catalog import Setting
from halting.models.model import Model
from halting.resources import available_memory, job_count
from halting.selection.config import Config
from halting.selection.folds import assign_folds, fold_seeds
from halting.selection.validation import Tally, cross_validate
from halting.svm.binary import TOLERANCE
from halting.svm.multiclass import OneAgainstOne

# A thread holds a Gram matrix, its blocks for the pairs of classes, and the solver's workspace.
_BYTES_PER_ENTRY = 32


@dataclass(frozen=True, eq=False)
class Candidate:
    """A setting at its best C: its accuracy in percent, and its fit to all the graphs."""

    setting: Setting
    cost: float
    accuracy: float
    tally: Tally
    converged: bool
    coefficients: Floats = field(repr=False)
    biases: Floats = field(repr=False)


def best(candidates: Sequence[Candidate]) -> Candidate:
    """Return the most accurate. Ties go to the smaller C, then to the earlier setting."""
    return min(candidates, key=lambda one: (-one.accuracy, one.cost))


def train(
    data: Dataset, config: Config, cache: GramCache, progress: bool = False
) -> tuple[Model, list[Candidate]]:
    """Search the config's kernels and C on its inner folds. Return the model and all scores."""
    names, codes = np.unique(data.require_classes(), return_inverse=True)
    folds, settings = _folds(data.name, names, codes, config), config.settings
    cache.prepare(settings, progress)

    def evaluate(setting: Setting) -> Candidate:
        problem = OneAgainstOne(cache.get(setting, config.normalize), codes, solver=config.solver)
        return _candidate(setting, problem, folds, np.array(config.C))

    fitting = available_memory() // (_BYTES_PER_ENTRY * len(codes) ** 2)
    threads = max(1, min(job_count(cache.n_jobs), fitting))
    hidden = None if progress else True
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        results = pool.map(evaluate, settings)
        candidates = list(tqdm(results, "Selecting", len(settings), leave=False, disable=hidden))
    chosen = best(candidates)
    # One graph stays even if all coefficients are zero, as a kernel cannot be fitted on none.
    support = np.flatnonzero(chosen.coefficients.any(axis=0)).tolist() or [0]
    training = {
        "dataset": data.name,
        "digest": data.digest,
        "graphs": len(codes),
        "setting": str(chosen.setting),
        "C": chosen.cost,
        "folds": int(folds.max()) + 1,
        "seed": config.seed,
        "solver": config.solver,
        "selection_accuracy": chosen.accuracy,
        "unconverged_fits": chosen.tally.unconverged,
    }
    model = Model(
        _resolved(chosen.setting, data),
        config.normalize,
        names,
        data.graphs[support],
        chosen.coefficients[:, support],
        chosen.biases,
        chosen.converged,
        training,
    )
    return model, candidates


def _folds(name: str, names: np.ndarray, codes: Indices, config: Config) -> Indices:
    """Assign stratified folds: fewer than asked if a class could not be in each of them."""
    sizes = np.bincount(codes)
    smallest, rarest = int(sizes.min()), str(names[sizes.argmin()])
    if smallest < 2:
        raise HaltingError(
            f"{name} has only one graph in {(sizes < 2).sum():,} of its {len(sizes):,} classes, "
            f"such as {rarest!r}, and cross-validation needs two. Correct, merge or remove them."
        )
    if smallest < config.inner_folds:
        warnings.warn(
            f"The class {rarest!r} has only {smallest} graphs, so there are {smallest} folds "
            f"instead of {config.inner_folds}.",
            HaltingWarning,
            stacklevel=3,
        )
    return assign_folds(codes, min(config.inner_folds, smallest), fold_seeds(config.seed, 0, 0)[0])


def _candidate(
    setting: Setting, problem: OneAgainstOne, folds: Indices, costs: Floats
) -> Candidate:
    tally = Tally()
    whole = tally.add(problem.fit(np.ones(len(folds), bool), costs))
    scores = cross_validate(problem, folds, costs, tally, whole)
    column = int(np.argmax(scores))
    coefficients, biases = problem.decision_functions(whole)
    return Candidate(
        setting,
        float(costs[column]),
        100 * scores[column],
        tally,
        bool((whole.violations[:, column] <= TOLERANCE).all()),
        coefficients[:, column],
        biases[:, column],
    )


def _resolved(setting: Setting, data: Dataset) -> Setting:
    """Replace λ = "max" by its value on the training graphs, as the kernel labels them."""
    if setting.params.get("lambda") != "max":
        return setting
    return Setting.create(setting.kernel, setting.params | {"lambda": setting.decay(data.graphs)})
