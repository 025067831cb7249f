"""A config applied to a dataset's classes or targets: what to learn, by which method and folds."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from halting.arrays import Floats, Indices
from halting.datasets import Dataset
from halting.errors import HaltingError, suggest
from halting.kernels.cache import GramCache, PartCache
from halting.kernels.catalog import Setting
from halting.resources import available_memory
from halting.selection.config import RANDOM, Config
from halting.selection.defaults import coded, fold_keys, goal_keys, training_keys
from halting.selection.descriptors import Descriptors, checked_descriptors
from halting.selection.learners import ClassWeight, Goal, Method
from halting.selection.matrices import sparse_features
from halting.selection.metrics import METRICS
from halting.selection.precomputed import Precomputed
from halting.selection.splits import Folds, make_splits

# The most graphs for which the method "auto" takes the Gram matrix. Past these, one C-SVC search
# needs gigabytes, and one eigendecomposition for ridge regression takes more than half a minute.
DENSE_CLASSES = 10_000
DENSE_TARGETS = 5_000
# Beyond these, the squares that errors and variances are made of leave a float's range.
_TARGET_RANGE = (1e-100, 1e100)
# Reading a Gram matrix from the cache takes half as much again, while the last one is in use.
GRAMS_HELD = 2.5
# In Gram matrices of two classes. Our solver holds their training block, the same in single
# precision, an origin and a tableau. LIBSVM holds the block, and again with an index at each entry.
_WORKSPACE = 2.5
_DOUBLE = 8
_SPARSE_ENTRY = 12  # a double and its index
# The size of features is foreseen from about this many graphs.
_SAMPLE = 100
# The datasets whose editions list the graphs in different orders.
_REORDERED = {"MUTAG"}


class Problem:
    """Refuses at once a metric, class weights or splits that do not suit the dataset.

    It is `nested` if the search is repeated inside outer folds, and makes no model.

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
        With every value that depends on the data filled in. Given `grids`, for the parameters of
        its kernels, that includes the search that ``train`` makes without a config file.
    descriptors : ndarray of shape (n_graphs, n_descriptors)
    points : dict
        For each setting to search and whether it is normalised, the descriptors' weights to try.
    is_large : bool
        Whether the search goes without Gram matrices.
    """

    def __init__(
        self,
        data: Dataset,
        config: Config,
        grids: dict[str, Any] | None = None,
        *,
        nested: bool = False,
    ) -> None:
        asked = METRICS[config.metric].regression if config.metric else None
        if config.sets("descriptor_weight") and not config.descriptors:
            raise HaltingError("descriptor_weight needs descriptors. Name their columns.")
        self.data = data = data.supervised(asked).having(config.descriptors)
        files = [one.setting for one in config.points if isinstance(one.setting, Precomputed)]
        if files and not nested:
            raise HaltingError(
                f"{files[0]} has no values for new graphs, so no model can be made of it. Name one "
                "of our kernels with --kernel."
            )
        on_disk = next((one for one in files if "gram" in one.params), None)
        if file := config.splits_file or data.options.class_file or on_disk:
            require_edition(data, config, str(file))
        if data.targets is None:
            self.classes, self.truth = coded(data, config.positive)
        elif config.positive is not None:
            raise HaltingError(f"{data.name} has targets, so it has no positive class.")
        else:
            self.classes, self.truth = np.empty(0), _checked_targets(data.name, data.targets)
        self.descriptors = checked_descriptors(data, config.descriptors)
        keys = goal_keys(config, data, self.truth)
        self.metric = metric = METRICS[keys.get("metric", config.metric) or "accuracy"]
        self.class_weight = self._factors(keys.get("class_weight", config.class_weight))
        self.splits = make_splits(config, data, self.truth, metric)
        self.is_large = self._is_large(config)
        keys |= fold_keys(config, self.splits)
        if grids is not None:
            kind = {"regression": metric.regression, "large": self.is_large}
            fillable = keys.get("inner_folds", config.inner_folds)
            keys |= training_keys(config, data, grids, **kind)
            if nested and not config.sets("inner_folds"):
                keys["inner_folds"] = min(keys["inner_folds"], fillable)
            if nested and not (config.sets("repetitions") or self.splits.given):
                keys["repetitions"] = 1
        self.config = config.model_copy(update=keys)
        self.folds = Folds(self.splits, self.config)
        self.points: dict[tuple[Setting, bool], dict[float | None, None]] = {}
        for _, setting, normalize, weight in self.config.points:
            self.points.setdefault((setting, normalize), {})[weight] = None

    @property
    def costs(self) -> Floats:
        return np.array(self.config.C)

    @cached_property
    def flat_folds(self) -> Indices:
        """The folds that choose a final model."""
        return self.folds.flat(self.classes)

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

    def method(self, setting: Setting) -> Method:
        """Return how a kernel setting reaches the learner."""
        if not self.is_large or isinstance(setting, Precomputed):
            return "gram"
        asked, explicit = self.config.method, setting.estimator().has_features
        if asked == "features" and not explicit:
            raise HaltingError(f"{setting} has no explicit features. Use the method landmarks.")
        return "features" if explicit and asked != "landmarks" else "landmarks"

    def goal(self, method: Method, predictions: bool = False) -> Goal:
        """Return what `Validation` needs to know."""
        return Goal(self.metric, self.class_weight, method, not self.is_papers, predictions)

    def described(self, weight: float | None) -> Descriptors:
        """Return the descriptors at a point's weight."""
        return Descriptors(self.descriptors, weight or 0.0)

    def grams(self, directory: Path, n_jobs: int | None) -> GramCache:
        """Return the Gram matrices, which the columns of one dataset share if that is less work."""
        data = self.data
        if data.whole is not None:
            pool = np.flatnonzero(data.filled.any(axis=0))
            if len(pool) <= self._most_dense and len(pool) ** 2 < sum(data.filled.sum(axis=1) ** 2):
                rows = np.searchsorted(data.whole.positions[pool], data.positions)
                return PartCache(GramCache(data.whole.graphs[pool], directory, n_jobs), rows)
        return GramCache(data.graphs, directory, n_jobs)

    @property
    def _most_dense(self) -> int:
        return DENSE_TARGETS if self.metric.regression else DENSE_CLASSES

    def memory(self, jobs: int, matrices: float) -> float:
        """Return the peak bytes of `jobs` threads that fit, while so many `matrices` are held."""
        methods = {self.method(setting) for setting, _ in self.points}
        return max(self._memory(self.config, method, jobs, matrices) for method in methods)

    def _memory(self, config: Config, method: Method, jobs: int, matrices: float) -> float:
        n = len(self.truth)
        width = n if method == "gram" else min(n, config.landmarks)
        size = self._feature_bytes if method == "features" else _DOUBLE * n * width
        matrices += jobs * bool(config.descriptors)  # each fit adds them to a copy
        if method != "gram" or self.metric.regression:
            # The training rows are copied. LIBLINEAR adds a copy with indices, and LAPACK's
            # eigendecomposition a workspace, each of twice that size.
            return (matrices + 3 * jobs) * size
        sizes = np.sort(np.bincount(self.truth)).tolist()
        # Each fit has a coefficient for each sample and rival class, and three for each pair.
        results = (config.inner_folds + 1) * len(config.C) * len(sizes) * (n + 1.5 * len(sizes))
        return matrices * size + jobs * _DOUBLE * (_WORKSPACE * sum(sizes[-2:]) ** 2 + results)

    def _is_large(self, config: Config) -> bool:
        if config.method != "auto":
            return config.method != "gram"
        if len(self.truth) <= self._most_dense:
            return False
        # The paper's protocol is about the C-SVC, so it keeps to that for as long as it can.
        if (
            self.metric.name != "accuracy"
            or self.class_weight
            or config.splits not in (None, RANDOM)
        ):
            return True
        return self._memory(config, "gram", 1, GRAMS_HELD) > available_memory()

    @cached_property
    def _feature_bytes(self) -> float:
        graphs = self.data.graphs
        sample = graphs[:: max(1, len(graphs) // _SAMPLE)]
        explicit = [one for one in self.config.settings if self.method(one) == "features"]
        entries = max(sparse_features(one, False, sample, n_jobs=1).nnz for one in explicit)
        return _SPARSE_ENTRY * entries * len(graphs) / len(sample)

    def _factors(self, given: Any) -> ClassWeight:
        names = [str(name) for name in self.classes]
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


def require_edition(data: Dataset, config: Config, file: str) -> None:
    """Refuse a file that names graphs by position, unless the user says in which order."""
    if data.edition and data.name.partition("/")[0] in _REORDERED and not config.edition:
        raise HaltingError(
            f"The editions of {data.name} list their graphs in different orders, so {file} fits "
            "only one. Name it with the key edition or with --edition: tu for the order of the TU "
            "collection and PyTorch Geometric, or paper."
        )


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
