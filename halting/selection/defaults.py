"""What a config leaves open, settled from the data: the positive class, the metric, the grids."""

import re
from math import ceil
from typing import Any

import numpy as np

from halting.arrays import Indices
from halting.datasets import Dataset
from halting.errors import HaltingError, suggest
from halting.parameters import as_float
from halting.selection.config import Config
from halting.selection.metrics import UNEQUAL_SHARE
from halting.selection.splits import Splits

_POSITIVE_WORDS = {"true", "yes", "positive", "active"}
_OPPOSITES = {"y": "n", "t": "f", "pos": "neg", "+": "-"}  # these say so only beside each other
# The penalties 1/C. All cost the same, and kernels differ in scale, so the range is wide.
RIDGE_COSTS = tuple(2.0**power for power in range(-11, 12, 2))

# Unlike a geometric series, these kernels are finite on whatever graphs are predicted later.
DEFAULT_KERNEL = "weisfeiler-lehman"
# It counts a repeated pattern less than in proportion, which suits measurements, rare classes and
# large sets.
ASSIGNMENT = "weisfeiler-lehman-optimal-assignment"
_ROUNDS = [1, 2, 3, 4, 5]
_FOLDS = 5
_LARGE_FOLDS = 3  # each holds thousands of graphs
# Linear solvers slow down with the scale of the features and with C, so large sets get normalised
# features, and the C that suit those.
_LARGE_ROUNDS = [1, 2, 3, 4]
_LARGE_COSTS = (0.125, 0.5, 2.0, 8.0)
_LARGE_RIDGE_COSTS = (0.5, 2.0, 8.0, 32.0, 128.0)
# Columns cannot share their fits. With more values than this in all, they search fewer kernels.
_MANY_VALUES = 20_000


def coded(data: Dataset, positive: str | None) -> tuple[np.ndarray, Indices]:
    """Return the classes, sorted but with the positive one of two second, and each graph's."""
    classes, truth = np.unique(data.require_classes(), return_inverse=True)
    names = [str(name) for name in classes]
    if len(names) > 2 and positive is not None:
        raise HaltingError(f"{data.name} has {len(names)} classes. A positive class needs two.")
    if len(names) > 2 or _positive(names, np.bincount(truth), positive, data.name) == 1:
        return classes, truth
    return classes[::-1], 1 - truth


def _positive(names: list[str], sizes: Indices, asked: str | None, place: str) -> int:
    """Return the position of the class asked for, or else of the one that users would mean."""
    if asked is not None:
        for alike in (str, str.casefold, as_float):
            if len(found := [k for k in (0, 1) if alike(names[k]) == alike(asked)]) == 1:
                return found[0]
        raise HaltingError(
            f"{place} has no class {asked!r} to be the positive one. {suggest(asked, names)}"
        )
    first, second = map(as_float, names)
    if first < second or second < first:
        return int(first < second)
    words = [name.casefold() for name in names]
    said = [
        word in _POSITIVE_WORDS
        or other == _OPPOSITES.get(word)
        or re.fullmatch(f"no[nt][-_ ]?{re.escape(word)}", other) is not None
        for word, other in (words, words[::-1])
    ]
    return said.index(True) if sum(said) == 1 else int(sizes[1] <= sizes[0])


def goal_keys(config: Config, data: Dataset, truth: np.ndarray) -> dict[str, Any]:
    """Return the metric, and the weights or costs, that apply where the user set none."""
    if data.targets is not None:
        return {
            "metric": config.metric or "rmse",
            "C": config.C if config.sets("C") else RIDGE_COSTS,
        }
    if data.is_public or np.bincount(truth).max() / len(truth) < UNEQUAL_SHARE:
        return {}
    # Accuracy would reward never finding the rare class.
    weighted = config.metric != "accuracy" and not config.sets("class_weight")
    return {"metric": config.metric or "roc-auc"} | (
        {"class_weight": "balanced"} if weighted else {}
    )


def fold_keys(config: Config, splits: Splits) -> dict[str, Any]:
    """Return the numbers of folds that given folds imply, or that a rare class can fill."""
    if splits.given:
        repetitions = 1 + len(splits.later)
        if config.sets("repetitions"):
            repetitions = min(repetitions, config.repetitions)
        return {"outer_folds": len(splits.given), "repetitions": repetitions}
    if splits.metric.reads != "scores":  # only these need two classes in every fold
        return {}
    rare = int(np.sort(splits.class_spread)[-2])
    outer = (
        config.outer_folds if config.sets("outer_folds") else np.clip(rare, 2, config.outer_folds)
    )
    inner = np.clip(rare - ceil(rare / outer), 2, config.inner_folds)
    keys = {"outer_folds": int(outer), "inner_folds": int(inner)}
    return {key: value for key, value in keys.items() if not config.sets(key)}


def training_keys(
    config: Config, data: Dataset, grids: dict[str, Any], *, regression: bool, large: bool
) -> dict[str, Any]:
    """Return what ``train`` searches without a config file. The user's `grids` and keys win."""
    edges = ["unlabelled", "labelled"][: len(data.graphs.edge_alphabet) or 1]
    keys: dict[str, Any]
    if large:
        keys = {
            "kernels": {ASSIGNMENT: {"iterations": _LARGE_ROUNDS, "edges": edges[-1]} | grids},
            "C": _LARGE_RIDGE_COSTS if regression else _LARGE_COSTS,
            "normalize": True,
            "inner_folds": _LARGE_FOLDS,
        }
    else:
        many = data.whole is not None and data.filled.sum() > _MANY_VALUES
        grids = {"iterations": _ROUNDS, "edges": edges[-1:] if many else edges} | grids
        scaled = grids if config.sets("normalize") else grids | {"normalize": True}
        kernels = {} if regression or many else {DEFAULT_KERNEL: grids}
        kernels[ASSIGNMENT] = grids if regression else scaled
        keys = {"kernels": kernels, "inner_folds": _FOLDS}
    return {key: value for key, value in keys.items() if not config.sets(key)}
