"""A config applied to a dataset's classes or targets: what to learn, by which method and folds."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from halting.arrays import Floats, Indices
from halting.datasets import Dataset
from halting.errors import HaltingError, suggest
from halting.kernels.catalog import Setting
from halting.resources import available_memory
from halting.selection.config import RANDOM, Config
from halting.selection.learners import ClassWeight, Goal, Method
from halting.selection.matrices import sparse_features
from halting.selection.memory import fit_bytes, gram_bytes
from halting.selection.metrics import METRICS, UNEQUAL_SHARE
from halting.selection.splits import make_splits

# The most graphs for which the method "auto" takes the Gram matrix. Past these, one C-SVC search
# needs gigabytes, and one eigendecomposition for ridge regression takes more than half a minute.
DENSE_CLASSES = 10_000
DENSE_TARGETS = 5_000
# The penalties 1/C. All cost the same, and kernels differ in scale, so the range is wide.
RIDGE_COSTS = tuple(2.0**power for power in range(-11, 12, 2))
# Beyond these, the squares that errors and variances are made of leave a float's range.
_TARGET_RANGE = (1e-100, 1e100)
# Reading a Gram matrix from the cache takes half as much again, while the last one is in use.
_GRAMS_HELD = 2.5
_DOUBLE = 8
_SPARSE_ENTRY = 12  # a double and its index
# The size of features is foreseen from about this many graphs.
_SAMPLE = 100
_POSITIVE_WORDS = {"true", "yes", "positive", "active"}
# The datasets whose editions list the graphs in different orders.
_REORDERED = {"MUTAG"}


class Problem:
    """Refuses at once a metric, class weights or splits that do not suit the dataset.

    Attributes
    ----------
    data : Dataset
        With either classes or targets, and without the graphs that ``skip_invalid`` leaves out.
    classes : ndarray of shape (n_classes,)
        Their names, sorted, except that the positive one of two comes second. So no score depends
        on what they are called. Empty in regression.
    truth : ndarray of shape (n_graphs,)
        Positions in `classes`, or the targets.
    config : Config
        With the metric, the class weights and the C that apply.
    """

    def __init__(self, data: Dataset, config: Config) -> None:
        self.data = data = data.supervised(
            METRICS[config.metric].regression if config.metric else None
        )
        _require_edition(data, config)
        if data.targets is None:
            self.classes, self.truth = _coded(data, config.positive)
            if (
                np.bincount(self.truth).max() / len(self.truth) >= UNEQUAL_SHARE
                and not data.is_public
            ):
                config = _for_unequal_classes(config)
        elif config.positive is not None:
            raise HaltingError(f"{data.name} has targets, so it has no positive class.")
        else:
            self.classes, self.truth = np.empty(0), _checked_targets(data.name, data.targets)
            costs = config.C if "C" in config.model_fields_set else RIDGE_COSTS
            config = config.model_copy(update={"metric": config.metric or "rmse", "C": costs})
        self.config, self.metric = config, METRICS[config.metric or "accuracy"]
        self.class_weight = self._class_weight()
        self.splits = make_splits(config, data, self.truth, self.metric)

    @property
    def costs(self) -> Floats:
        return np.array(self.config.C)

    @property
    def is_papers(self) -> bool:
        """Whether the metric, the weights and the kind of folds are the paper's."""
        return self.metric.name == "accuracy" and not self.class_weight and self.splits.is_plain

    @property
    def is_reversed(self) -> bool:
        """Whether the positive class is the first in sorted order."""
        return len(self.classes) == 2 and bool(self.classes[0] > self.classes[1])

    @property
    def majority_share(self) -> float:
        """The share of the largest class, or 0 in regression."""
        return 0.0 if self.metric.regression else np.bincount(self.truth).max() / len(self.truth)

    @cached_property
    def is_large(self) -> bool:
        """Whether the search goes without Gram matrices."""
        n = len(self.truth)
        if self.config.method != "auto":
            return self.config.method != "gram"
        if n <= (DENSE_TARGETS if self.metric.regression else DENSE_CLASSES):
            return False
        # The paper's protocol is about the C-SVC, so it keeps to that for as long as it can.
        needed = _GRAMS_HELD * gram_bytes(n) + self.fit_bytes("gram")
        other = self.metric.name != "accuracy" or self.class_weight
        return (
            bool(other) or self.config.splits not in (None, RANDOM) or needed > available_memory()
        )

    def searching(self, **grids: Any) -> "Problem":
        """Return the same problem with other grids, or another number of inner folds."""
        other = copy(self)
        other.config = self.config.model_copy(update=grids)
        return other

    def method(self, setting: Setting) -> Method:
        """Return how a kernel setting reaches the learner."""
        if not self.is_large:
            return "gram"
        asked, explicit = self.config.method, setting.estimator().has_features
        if asked == "features" and not explicit:
            raise HaltingError(f"{setting} has no explicit features. Use the method landmarks.")
        return "features" if explicit and asked != "landmarks" else "landmarks"

    def goal(self, method: Method, predictions: bool = False) -> Goal:
        """Return what `halting.selection.validation` needs to know."""
        return Goal(self.metric, self.class_weight, method, not self.is_papers, predictions)

    def matrix_bytes(self, method: Method) -> float:
        """Return the size of one matrix. That of features is the largest setting's."""
        n = len(self.truth)
        if method == "features":
            return self._feature_bytes
        return gram_bytes(n) if method == "gram" else _DOUBLE * n * min(n, self.config.landmarks)

    def fit_bytes(self, method: Method) -> float:
        """Return what one thread needs beside the matrix."""
        if method == "gram" and not self.metric.regression:
            return fit_bytes(self.truth, (self.config.inner_folds + 1) * len(self.costs))
        # The training rows are copied. LIBLINEAR adds a copy with indices, and LAPACK's
        # eigendecomposition a workspace, each of twice that size.
        return 3 * self.matrix_bytes(method)

    @cached_property
    def _feature_bytes(self) -> float:
        graphs = self.data.graphs
        sample = graphs[:: max(1, len(graphs) // _SAMPLE)]
        explicit = [one for one in self.config.settings if self.method(one) == "features"]
        entries = max(sparse_features(one, False, sample, n_jobs=1).nnz for one in explicit)
        return _SPARSE_ENTRY * entries * len(graphs) / len(sample)

    def _class_weight(self) -> ClassWeight:
        given, names = self.config.class_weight, [str(name) for name in self.classes]
        if given and self.metric.regression:
            raise HaltingError(f"{self.data.name} has targets, so it takes no class weights.")
        if not isinstance(given, dict):
            return given
        for name in sorted(given.keys() - set(names)):
            raise HaltingError(
                f"There is a weight for the class {name!r}, which {self.data.name} does not have. "
                f"{suggest(name, names)}"
            )
        return tuple(given.get(name, 1.0) for name in names)


def _require_edition(data: Dataset, config: Config) -> None:
    """Refuse a file that names graphs by position, unless the user says in which order."""
    file = config.splits_file or data.options.class_file
    if file and data.edition and data.name in _REORDERED and not config.edition:
        raise HaltingError(
            f"The editions of {data.name} list their graphs in different orders, so {file} fits "
            "only one. Name it with the key edition or with --edition: tu for the order of the TU "
            "collection and PyTorch Geometric, or paper."
        )


def _coded(data: Dataset, positive: str | None) -> tuple[np.ndarray, Indices]:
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
        for alike in (str, str.casefold, _number):
            if len(found := [k for k in (0, 1) if alike(names[k]) == alike(asked)]) == 1:
                return found[0]
        raise HaltingError(
            f"{place} has no class {asked!r} to be the positive one. {suggest(asked, names)}"
        )
    first, second = map(_number, names)
    if first < second or second < first:
        return int(first < second)
    said = [name.casefold() in _POSITIVE_WORDS for name in names]
    return said.index(True) if sum(said) == 1 else int(sizes[1] <= sizes[0])


def _number(name: str) -> float:
    try:
        return float(name)
    except ValueError:
        return np.nan


def _for_unequal_classes(config: Config) -> Config:
    """Accuracy would reward never finding the rare class. What the user set is kept."""
    chosen: dict[str, Any] = {"metric": config.metric or "roc-auc"}
    if config.metric != "accuracy" and "class_weight" not in config.model_fields_set:
        chosen["class_weight"] = "balanced"
    return config.model_copy(update=chosen)


def _checked_targets(name: str, targets: np.ndarray) -> np.ndarray:
    low, high = _TARGET_RANGE
    if targets.min() == targets.max():
        raise HaltingError(
            f"Every graph of {name} has the target {targets[0]:g}. Nothing to learn."
        )
    if not low <= abs(targets).max() <= high:
        raise HaltingError(
            f"The targets of {name} reach {abs(targets).max():g}, outside {low:g} to {high:g}. "
            "Give them in another unit, or as logarithms."
        )
    return targets
