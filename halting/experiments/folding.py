"""The folds of every task of an experiment."""

import warnings
from itertools import product

import numpy as np
from tqdm import tqdm

from halting.arrays import Indices
from halting.errors import HaltingWarning
from halting.selection.folds import check_folds, fold_seeds, nested_folds
from halting.selection.problem import Problem


class Folding:
    """Refuses, before any work, folds that cannot be fitted or scored.

    Attributes
    ----------
    config : Config
        The problem's, with the numbers of folds and repetitions that given folds imply.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, config, given = problem, problem.config, problem.splits.given
        if given:
            if config.repetitions > 1 and "repetitions" in config.model_fields_set:
                message = f"{problem.splits.name}: given folds make one repetition, not more."
                warnings.warn(message, HaltingWarning, stacklevel=2)
            config = config.model_copy(update={"outer_folds": len(given), "repetitions": 1})
        self.config = config
        if not (problem.metric.regression or config.splits):
            check_folds(problem.data.name, problem.truth, config.outer_folds, config.inner_folds)
        # The sizes of the classes vouch for the paper's folds. Others are drawn to be checked.
        self._drawn = {} if problem.is_papers else self._draw_all()

    def folds(self, repetition: int, fold: int) -> Indices:
        """Return each graph's inner fold, or its mark."""
        if self._drawn:
            return self._drawn[repetition, fold].astype(np.int64)
        config, seeds = self.config, fold_seeds(self.config.seed, repetition, fold)
        return nested_folds(
            self._problem.truth, config.outer_folds, config.inner_folds, fold, seeds
        )

    def _draw_all(self) -> dict[tuple[int, int], np.ndarray]:
        config, splits, drawn = self.config, self._problem.splits, {}
        narrow = np.min_scalar_type(-len(splits.truth))
        tasks = list(product(range(config.repetitions), range(config.outer_folds)))
        for repetition, fold in tqdm(tasks, "Folds", leave=False, disable=None, delay=2):
            outer_seed, inner_seed = fold_seeds(config.seed, repetition, fold)
            if fold == 0:
                outer = splits.outer(config.outer_folds, outer_seed)
            folds = splits.nested(outer[fold], config.inner_folds, inner_seed, f"fold {fold + 1}")
            drawn[repetition, fold] = folds.astype(narrow)
        return drawn
