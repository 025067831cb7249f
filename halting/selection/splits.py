"""Dividing a dataset into folds: at random, by groups or scaffolds, or as a user gives them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold

from halting.arrays import Indices, Mask
from halting.datasets import Dataset
from halting.errors import HaltingError
from halting.graphs.collection import encode_labels
from halting.selection.config import SCAFFOLD
from halting.selection.folds import KEPT, TEST, UNUSED, assign_folds, training_part
from halting.selection.given import column_folds, read_folds
from halting.selection.metrics import Metric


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
        Graphs of one group stay in one fold.
    given : tuple of ndarray
        The marks of each fold that the user gave: see `halting.selection.given`.
    """

    name: str
    truth: np.ndarray
    metric: Metric
    groups: Indices | None = None
    given: tuple[Indices, ...] = ()

    @property
    def digest(self) -> str:
        """SHA-256 of the groups and the given folds."""
        arrays = [np.empty(0) if self.groups is None else self.groups, *self.given]
        return sha256(b"|".join(array.astype("<i8").tobytes() for array in arrays)).hexdigest()

    def outer(self, n_folds: int, seed: int) -> list[Indices]:
        """Return the marks of each outer fold. Given folds ignore both arguments."""
        if self.given:
            return list(self.given)
        folds = self._draw(np.ones(len(self.truth), bool), n_folds, seed)
        return [np.where(folds == fold, TEST, KEPT) for fold in range(n_folds)]

    def nested(self, marks: Indices, n_folds: int, seed: int, place: str) -> Indices:
        """Divide an outer fold's training part, unless it is divided already, and check it all."""
        folds, train = marks.copy(), training_part(marks)
        self._check(train, marks == TEST, place, "test")
        if marks.max() < 0:
            folds[train] = self._draw(train, n_folds, seed)
        # A given validation part may be empty, or emptied by skipped rows.
        for fold in range(folds.max() + 1):
            self._check(train & (folds != fold), folds == fold, place, "validation")
        return folds

    def flat(self, n_folds: int, seed: int) -> Indices:
        """Return the folds that choose a final model: each outer fold's test part is one.

        A single given fold is divided as `nested` does, so that its test part stays unseen.
        """
        if len(self.given) == 1:
            return self.nested(self.given[0], n_folds, seed, "fold 1")
        outer = self.outer(n_folds, seed)
        folds = np.where((np.array(outer) == UNUSED).all(axis=0), UNUSED, KEPT)
        for fold, marks in enumerate(outer):
            self._check(training_part(marks), marks == TEST, f"fold {fold + 1}", "test")
            folds[marks == TEST] = fold
        return folds

    def _draw(self, among: Mask, n_folds: int, seed: int) -> Indices:
        truth = self.truth[among]
        groups = None if self.groups is None else np.unique_inverse(self.groups[among])[1]
        if self.given and groups is not None:
            # The other given folds serve as the inner ones, if there are several.
            if groups.any():
                n_folds = min(n_folds, groups.max() + 1)
            else:
                groups = None
        self._require_enough(truth, groups, n_folds)
        if groups is None and not self.metric.regression:
            return assign_folds(truth, n_folds, seed)
        if groups is None:
            splitter = KFold(n_folds, shuffle=True, random_state=seed)
        else:
            # These splitters deal the groups out by falling size, which keeps the folds even.
            # Their own shuffling gives that up, so the seed only orders groups of equal size.
            groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
            splitter = (GroupKFold if self.metric.regression else StratifiedGroupKFold)(n_folds)
        folds = np.empty(len(truth), np.int64)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            for fold, (_, held_out) in enumerate(splitter.split(truth, truth, groups)):
                folds[held_out] = fold
        if len(np.unique(folds)) < n_folds:
            raise HaltingError(f"{self.name}: the groups do not fill {n_folds} folds. Use fewer.")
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
                    "folds. Use fewer folds."
                )

    def _check(self, train: Mask, held_out: Mask, place: str, kind: str) -> None:
        """Refuse a fold that cannot be fitted, or on which the metric means nothing."""
        judged = bool(self.given) or self.metric.reads == "scores"
        for name, part, needs_both in (("training", train, True), (kind, held_out, judged)):
            values = self.truth[part]
            if len(values) == 0:
                fault = "no graphs"
            elif self.metric.name == "r2" and name == kind and np.ptp(values) == 0:
                fault = "only one value, so R² is undefined"
            elif not self.metric.regression and needs_both and np.ptp(values) == 0:
                fault = "only one class"
            else:
                continue
            remedy = "Correct the folds." if self.given else "Use fewer folds."
            raise HaltingError(f"{self.name}, {place}: a {name} part has {fault}. {remedy}")


def make_splits(
    rule: str | Mapping[Any, str] | None, data: Dataset, truth: np.ndarray, metric: Metric
) -> Splits:
    """Apply a config's ``splits`` to a dataset."""
    if rule is None:
        return Splits(data.name, truth, metric)
    if rule == SCAFFOLD:
        return Splits(f"{data.name} by scaffold", truth, metric, _codes(scaffolds(data)))
    if isinstance(rule, str):
        if not Path(rule).is_file():
            raise HaltingError(
                f"There is no file of folds {rule}. The splits can also be {SCAFFOLD}, or a column "
                "of folds or groups."
            )
        marks = read_folds(Path(rule), len(data.ids) + len(data.skipped))
        return Splits(rule, truth, metric, given=tuple(one[data.positions] for one in marks))
    [(kind, column)] = rule.items()
    name, cells = f"{data.name}, column {column!r}", data.column(column)
    if kind == "groups":
        return Splits(name, truth, metric, _codes(cells))
    marks, groups = column_folds(cells, name)
    return Splits(name, truth, metric, groups, tuple(marks))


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
