"""Dividing a dataset into folds: at random, by groups or scaffolds, or as a user gives them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from itertools import product
from math import ceil
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import KFold
from tqdm import tqdm

from halting.arrays import Indices, Mask
from halting.datasets import Dataset
from halting.errors import HaltingError, HaltingWarning
from halting.graphs.collection import encode_labels
from halting.graphs.repeats import Repeats, identical
from halting.selection.config import RANDOM, SCAFFOLD, Config
from halting.selection.folds import (
    KEPT,
    TEST,
    UNUSED,
    assign_folds,
    deal_groups,
    fold_seeds,
    training_part,
)
from halting.selection.given import column_folds, read_folds
from halting.selection.metrics import Metric

# So many groups take seconds to deal out, and fill the folds alike in every repetition. Only the
# first is then drawn and checked beforehand, and the others when their turn comes.
_MANY_GROUPS = 500


@dataclass(frozen=True, eq=False)
class Splits:
    """The rule by which one dataset is divided.

    Attributes
    ----------
    name : str
        What messages call it.
    truth : ndarray of shape (n_graphs,)
        The classes 0, 1, …, by which folds are stratified, or the targets.
    groups : ndarray of shape (n_graphs,), or None
        Graphs of one group stay together in every fold that is drawn.
    given : tuple of ndarray
        The marks of each fold that the user gave: see `halting.selection.given`.
    later : tuple
        The same for each further repetition that the user gave.
    parts : ndarray of shape (n_graphs,), or None
        The given fold that a column names. The others serve as each one's inner folds.
    repeats : Repeats or None
    remedy : str
        What else to do if the groups cannot fill the folds.
    """

    name: str
    truth: np.ndarray
    metric: Metric
    groups: Indices | None = None
    given: tuple[Indices, ...] = ()
    later: tuple[tuple[Indices, ...], ...] = ()
    parts: Indices | None = None
    repeats: Repeats | None = None
    remedy: str = ""

    @property
    def deals_groups(self) -> bool:
        """Whether any fold is drawn from whole groups."""
        return self.groups is not None or self.parts is not None

    @property
    def is_plain(self) -> bool:
        """Whether all folds are drawn at random, graph by graph."""
        return not (self.given or self.deals_groups)

    @property
    def all_given(self) -> list[Indices]:
        """The given folds of every repetition."""
        return [*self.given, *(marks for folds in self.later for marks in folds)]

    @property
    def class_spread(self) -> Indices:
        """How many folds each class can be in: the number of its graphs, or of their groups."""
        units = np.arange(len(self.truth)) if self.groups is None else self.groups
        return np.bincount(np.unique(np.c_[self.truth, units], axis=0)[:, 0])

    @property
    def digest(self) -> str:
        """SHA-256 of the groups and the given folds."""
        arrays = [np.empty(0) if self.groups is None else self.groups, *self.all_given]
        return sha256(b"|".join(array.astype("<i8").tobytes() for array in arrays)).hexdigest()

    def outer(self, n_folds: int, seed: int, repetition: int = 0) -> list[Indices]:
        """Return the marks of each outer fold: those drawn, or those given for a repetition."""
        if self.given:
            return list((self.given, *self.later)[repetition])
        folds = self._draw(np.ones(len(self.truth), bool), n_folds, seed)
        return [np.where(folds == fold, TEST, KEPT) for fold in range(n_folds)]

    def nested(self, marks: Indices, n_folds: int, seed: int, place: str) -> Indices:
        """Divide an outer fold's training part, unless it is divided already, and check it all."""
        folds, train = marks.copy(), training_part(marks)
        self.check(train, marks == TEST, place, "test")
        if marks.max() < 0:
            folds[train] = self._draw(train, n_folds, seed)
        # A given validation part may be empty, or emptied by skipped rows.
        for fold in range(folds.max() + 1):
            self.check(train & (folds != fold), folds == fold, place, "validation")
        return folds

    def _draw(self, among: Mask, n_folds: int, seed: int) -> Indices:
        truth, regression = self.truth[among], self.metric.regression
        groups = None if self.groups is None else np.unique_inverse(self.groups[among])[1]
        if self.parts is not None and (parts := np.unique_inverse(self.parts[among])[1]).any():
            groups, n_folds = parts, min(n_folds, parts.max() + 1)
        self._require_enough(truth, groups, n_folds)
        if groups is not None:
            return deal_groups(
                groups, np.zeros_like(groups) if regression else truth, n_folds, seed
            )
        if not regression:
            return assign_folds(truth, n_folds, seed)
        folds = np.empty(len(truth), np.int64)
        splitter = KFold(n_folds, shuffle=True, random_state=seed)
        for fold, (_, held_out) in enumerate(splitter.split(truth)):
            folds[held_out] = fold
        return folds

    def _require_enough(self, truth: np.ndarray, groups: Indices | None, n_folds: int) -> None:
        counts = {"graphs": len(truth)}
        if groups is not None:
            counts["groups"] = groups.max() + 1
        if not self.metric.regression:
            counts["graphs of the largest class"] = np.bincount(truth).max()
        for what, count in counts.items():
            if count < n_folds:
                raise HaltingError(
                    f"{self.name}: a part with {count} {what} cannot be divided into {n_folds} "
                    f"folds. Use fewer folds.{self.remedy * (what == 'groups')}"
                )

    def check(self, train: Mask, held_out: Mask, place: str, kind: str) -> None:
        """Refuse a fold that cannot be fitted, or on which the metric means nothing."""
        judged = bool(self.given) or self.metric.reads == "scores"
        for name, part, needs_both in (("training", train, True), (kind, held_out, judged)):
            values = self.truth[part]
            if len(values) == 0:
                fault = "no graphs"
            elif self.metric.name == "r2" and name == kind and np.ptp(values) == 0:
                fault = "only one value, so R² is undefined"
            elif not self.metric.regression and needs_both and np.ptp(values) == 0:
                fault = (
                    f"only one class, and the rarest has {np.bincount(self.truth).min():,} graphs"
                )
            else:
                continue
            remedy = "Correct the folds." if self.given else f"Use fewer folds.{self.remedy}"
            raise HaltingError(f"{self.name}, {place}: a {name} part has {fault}. {remedy}")


class Folds:
    """The folds that a config asks for: nested ones for ``run``, and flat ones for ``train``."""

    def __init__(self, splits: Splits, config: Config) -> None:
        self.splits, self._config = splits, config
        self._drawn: dict[int, list[np.ndarray]] = {}

    def nested(self, repetition: int, fold: int) -> Indices:
        """Return each graph's inner fold within an outer one, or a mark such as `TEST`."""
        return self._repetition(repetition)[fold].astype(np.int64)

    def all_nested(self) -> Iterator[tuple[int, int, Indices]]:
        """Yield each repetition and outer fold, with its `nested` folds."""
        for task in product(range(self._config.repetitions), range(self._config.outer_folds)):
            yield *task, self.nested(*task)

    def check_nested(self) -> None:
        """Refuse, before any work, nested folds that cannot be fitted or scored."""
        splits, config = self.splits, self._config
        if not splits.metric.regression and config.splits in (None, RANDOM):
            _check_classes(splits.name, splits.truth, config.outer_folds, config.inner_folds)
        if splits.is_plain and splits.metric.reads == "classes":
            return  # the sizes of the classes vouch for these
        many = splits.groups is not None and splits.groups.max() >= _MANY_GROUPS
        for repetition in range(1 if many else config.repetitions):
            self._repetition(repetition)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the groups, the given folds, and any folds dealt in the first repetition."""
        if not self.splits.deals_groups:
            return self.splits.digest
        dealt = np.array(self._repetition(0), "<i8").tobytes()
        return sha256(self.splits.digest.encode() + dealt).hexdigest()

    def flat(self, classes: np.ndarray) -> Indices:
        """Return the folds that choose a final model: each outer fold's test part is one.

        A single given fold is divided as in `nested`, so that its test part stays unseen.
        """
        splits, seed = self.splits, fold_seeds(self._config.seed, 0, 0)[0]
        if len(splits.given) == 1:
            return splits.nested(splits.given[0], self._config.inner_folds, seed, "fold 0")
        outer = splits.outer(self._fillable(classes), seed)
        folds = np.where((np.array(outer) == UNUSED).all(axis=0), UNUSED, KEPT)
        for fold, marks in enumerate(outer):
            splits.check(training_part(marks), marks == TEST, f"fold {fold}", "test")
            folds[marks == TEST] = fold
        return folds

    def _repetition(self, repetition: int) -> list[np.ndarray]:
        if repetition not in self._drawn:
            config, splits, drawn = self._config, self.splits, []
            seed = fold_seeds(config.seed, repetition, 0)[0]
            outer = splits.outer(config.outer_folds, seed, repetition)
            for fold, marks in enumerate(tqdm(outer, "Folds", leave=False, disable=None, delay=2)):
                seed = fold_seeds(config.seed, repetition, fold)[1]
                folds = splits.nested(marks, config.inner_folds, seed, f"fold {fold}")
                drawn.append(folds.astype(np.min_scalar_type(-len(folds))))
            self._drawn[repetition] = drawn
        return self._drawn[repetition]

    def _fillable(self, classes: np.ndarray) -> int:
        """Return the number of flat folds: fewer than asked if a class could not be in each."""
        splits, n_folds = self.splits, self._config.inner_folds
        if splits.metric.regression or splits.given:
            return n_folds
        sizes = np.bincount(splits.truth)
        if sizes.min() < 2:
            raise HaltingError(
                f"{splits.name} has only one graph in {(sizes < 2).sum():,} of its {len(sizes):,} "
                f"classes, such as {str(classes[sizes.argmin()])!r}, and cross-validation needs "
                "two. Correct, merge or remove them."
            )
        if splits.metric.reads == "scores":  # which need two classes in each fold
            sizes = splits.class_spread
        if (filled := max(int(sizes.min()), 2)) < n_folds:
            warnings.warn(
                f"{splits.name}: the class {str(classes[sizes.argmin()])!r} can fill only {filled} "
                f"folds, so there are {filled} instead of {n_folds}.",
                HaltingWarning,
                stacklevel=3,
            )
        return min(filled, n_folds)


def _check_classes(name: str, classes: Indices, outer: int, inner: int) -> None:
    """Refuse classes that are too small for the folds, and point out those that miss some."""
    sizes = np.sort(np.bincount(classes)).tolist()
    largest, second = (size - ceil(size / outer) for size in (sizes[-1], sizes[-2]))
    if sizes[-1] < outer or largest < inner:
        raise HaltingError(
            f"The largest class of {name} has {sizes[-1]} graphs, too few for {outer} outer and "
            f"{inner} inner folds. Lower outer_folds and inner_folds in the config."
        )
    if second < 2:
        raise HaltingError(
            f"The second largest class of {name} has only {sizes[-2]} graphs, so some training "
            "sets would hold a single class."
        )
    if small := sum(size < outer for size in sizes):
        warnings.warn(
            f"{small} of the {len(sizes)} classes of {name} have fewer than {outer} graphs, "
            "so some test folds lack them.",
            HaltingWarning,
            stacklevel=2,
        )


def make_splits(config: Config, data: Dataset, truth: np.ndarray, metric: Metric) -> Splits:
    """Apply a config's ``splits`` to a dataset. A user's repeated graphs stay in one fold."""
    splits = _as_asked(config, data, truth, metric)
    if data.is_public or (same := identical(data.graphs)).max() + 1 == len(same):
        return splits
    sizes = np.bincount(same)
    # A graph's answer may well differ at another temperature.
    rows = np.column_stack([same, data.numbers(config.descriptors)])
    _, first, alike = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    repeats = Repeats(
        sets=(sizes > 1).sum(),
        graphs=sizes[sizes > 1].sum(),
        conflicting=len(np.unique(same[first][_varying(truth, alike.ravel())])),
    )
    if config.splits == RANDOM:
        return replace(splits, repeats=repeats.model_copy(update={"parted": repeats.sets}))
    if splits.given:
        parted = np.any(
            [_varying(m[m != UNUSED], same[m != UNUSED], len(sizes)) for m in splits.all_given], 0
        )
        repeats = repeats.model_copy(update={"parted": int(parted.sum())})
        if all(marks.max() >= 0 for marks in splits.all_given):  # nothing is left to draw
            return replace(splits, repeats=repeats)
    if splits.groups is None:
        remedy = " Identical graphs stay in one fold; to part them, give the splits as random."
        return replace(splits, groups=same, repeats=repeats, remedy=remedy * (not splits.given))
    links = coo_array((np.ones(len(same)), (splits.groups, len(same) + same)), (2 * len(same),) * 2)
    joined = _codes(connected_components(links, directed=False)[1][splits.groups])
    lost = int(splits.groups.max() - joined.max())
    remedy = " Groups that share a graph are joined; to keep them apart, give them as folds."
    repeats = repeats.model_copy(update={"groups_joined": lost})
    return replace(splits, groups=joined, repeats=repeats, remedy=remedy * bool(lost))


def _varying(values: np.ndarray, sets: Indices, count: int = 0) -> Mask:
    """Return which sets hold more than one value."""
    distinct = np.unique(np.column_stack([sets, np.unique_inverse(values)[1]]), axis=0)
    return np.bincount(distinct[:, 0], minlength=count) > 1


def _as_asked(config: Config, data: Dataset, truth: np.ndarray, metric: Metric) -> Splits:
    rule = config.splits
    if rule is None or rule == RANDOM:
        return Splits(data.name, truth, metric)
    if rule == SCAFFOLD:
        return Splits(f"{data.name} by scaffold", truth, metric, _codes(scaffolds(data)))
    if isinstance(rule, str):
        if not Path(rule).is_file():
            raise HaltingError(
                f"There is no file of folds {rule}. The splits can also be {RANDOM}, {SCAFFOLD}, "
                "or a column of folds or groups."
            )
        listed = read_folds(Path(rule), len(data.ids) + len(data.skipped))
        given, *later = (tuple(one[data.positions] for one in own) for own in listed)
        return Splits(rule, truth, metric, given=given, later=tuple(later))
    [(kind, column)] = rule.items()
    name, cells = f"{data.name}, column {column!r}", data.column(column)
    if kind == "groups":
        return Splits(name, truth, metric, _codes(cells))
    marks, parts = column_folds(cells, name)
    return Splits(name, truth, metric, given=tuple(marks), parts=parts)


def _codes(names: np.ndarray | list[str]) -> Indices:
    """Number by first appearance, so that the folds do not depend on how a group is spelled."""
    return encode_labels(names, len(names))[0]


def scaffolds(data: Dataset) -> list[str]:
    """Return each molecule's rings and the linkers between them, or "" if it has no ring.

    Bemis and Murcko, "The Properties of Known Drugs. 1. Molecular Frameworks", J. Med. Chem. 39,
    1996. Stereochemistry is left out, as the kernels do not see it.
    """
    if data.structures is None:
        raise HaltingError(
            f"Scaffolds need molecules from SMILES or SDF, and {data.name} holds plain graphs. "
            "Give the splits as a column of groups instead."
        )
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    return [MurckoScaffoldSmiles(mol=data.molecule(index)) for index in range(len(data.ids))]
