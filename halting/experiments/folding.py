"""The folds of every task of an experiment."""

import warnings
from functools import cached_property
from hashlib import sha256

import numpy as np
from tqdm import tqdm

from halting.arrays import Indices
from halting.errors import HaltingWarning
from halting.selection.config import RANDOM
from halting.selection.folds import check_folds, fold_seeds, nested_folds
from halting.selection.problem import Problem

# So many groups take seconds to deal out, and fill the folds alike in every repetition. Only the
# first is then drawn and checked beforehand, and the others when their turn comes.
_MANY_GROUPS = 500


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
        if not problem.metric.regression and config.splits in (None, RANDOM):
            check_folds(problem.data.name, problem.truth, config.outer_folds, config.inner_folds)
        self._drawn: dict[int, list[np.ndarray]] = {}
        # The sizes of the classes vouch for the paper's folds. Others are drawn to be checked.
        groups = problem.splits.groups
        many = groups is not None and groups.max() >= _MANY_GROUPS
        for repetition in range(0 if problem.is_papers else 1 if many else config.repetitions):
            self._draw(repetition)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the groups, the given folds, and any folds dealt in the first repetition."""
        splits = self._problem.splits
        if not splits.deals_groups:
            return splits.digest
        return sha256(splits.digest.encode() + np.array(self._draw(0), "<i8").tobytes()).hexdigest()

    def folds(self, repetition: int, fold: int) -> Indices:
        """Return each graph's inner fold, or its mark."""
        if not self._problem.is_papers:
            return self._draw(repetition)[fold].astype(np.int64)
        config, seeds = self.config, fold_seeds(self.config.seed, repetition, fold)
        return nested_folds(
            self._problem.truth, config.outer_folds, config.inner_folds, fold, seeds
        )

    def _draw(self, repetition: int) -> list[np.ndarray]:
        if repetition not in self._drawn:
            config, splits, drawn = self.config, self._problem.splits, []
            outer = splits.outer(config.outer_folds, fold_seeds(config.seed, repetition, 0)[0])
            for fold, marks in enumerate(tqdm(outer, "Folds", leave=False, disable=None, delay=2)):
                seed = fold_seeds(config.seed, repetition, fold)[1]
                folds = splits.nested(marks, config.inner_folds, seed, f"fold {fold + 1}")
                drawn.append(folds.astype(np.min_scalar_type(-len(folds))))
            self._drawn[repetition] = drawn
        return self._drawn[repetition]
