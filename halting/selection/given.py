"""Folds that a user gives, in a JSON file or in a column of the dataset.

Each fold becomes one mark per graph: `TEST`, `UNUSED`, `KEPT`, or the number of the validation
part that holds the graph out.
"""

import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    StrictInt,
    TypeAdapter,
    ValidationError,
)

from halting.arrays import Indices
from halting.errors import HaltingError, HaltingWarning
from halting.io.files import atomic_path
from halting.selection.folds import KEPT, TEST, UNUSED, training_part

_VALIDATION = ("validation", "valid", "val")
_MARK_OF = {"train": KEPT, "training": KEPT, "test": TEST} | dict.fromkeys(_VALIDATION, 0)
# As in scikit-learn's PredefinedSplit.
_NEVER_TESTED = "-1"
_LAYOUT = 'It must list folds such as {"train": [0, 1], "validation": [2], "test": [3]}.'


class _Selection(BaseModel):
    model_config = ConfigDict(extra="forbid")

    train: list[StrictInt] | None = None
    validation: list[StrictInt] = Field([], validation_alias=AliasChoices(*_VALIDATION))


class _Fold(_Selection):
    """`model_selection` is the layout of Errica et al., ICLR 2020."""

    repetition: Annotated[StrictInt, Field(ge=0)] = 0
    fold: StrictInt | None = None
    test: list[StrictInt]
    model_selection: list[_Selection] = []


def write_folds(path: Path, folds: Iterable[tuple[int, int, Indices]], positions: Indices) -> None:
    """Write each (repetition, fold, marks) as a line of the file that `read_folds` reads."""
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        for count, (repetition, fold, marks) in enumerate(folds):
            train = training_part(marks)
            inner = [
                {"train": positions[train & (marks != k)], "validation": positions[marks == k]}
                for k in range(marks.max() + 1)
            ]
            parts = {"test": positions[marks == TEST], "train": positions[train]}
            entry = {"repetition": repetition, "fold": fold, **parts, "model_selection": inner}
            file.write((",\n" if count else "[\n") + json.dumps(entry, default=np.ndarray.tolist))
        file.write("\n]\n")


def read_folds(path: Path, n_rows: int) -> list[list[Indices]]:
    """Read each repetition's folds, whose positions count a dataset's `n_rows` rows from 0."""
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
    try:
        listed = b"[%b]" % text if text.startswith(b"{") else text
        folds = TypeAdapter(list[_Fold]).validate_json(listed)
    except ValidationError as errors:
        error = errors.errors()[0]
        place = [f"fold {at}" for at in error["loc"][:1] if isinstance(at, int)]
        place += [at for at in error["loc"] if isinstance(at, str)]
        raise HaltingError(f"{', '.join([str(path), *place])}: {error['msg']}. {_LAYOUT}") from None
    if not folds:
        raise HaltingError(f"{path} has no folds. {_LAYOUT}")
    numbers = sorted({fold.repetition for fold in folds})
    repetitions = [[fold for fold in folds if fold.repetition == number] for number in numbers]
    if numbers[-1] >= len(numbers) or len(set(map(len, repetitions))) > 1:
        raise HaltingError(
            f"{path}: repetitions must count from 0 without gaps, and have equally many folds."
        )
    places = [f"{path}, repetition {number}" if numbers[-1] else str(path) for number in numbers]
    marks = [_repetition(own, n_rows, at) for own, at in zip(repetitions, places, strict=True)]
    if unused := int((np.array(marks[0]) == UNUSED).all(axis=0).sum()):
        message = f"{path} leaves out {unused:,} of the {n_rows:,} graphs. Is it for this dataset?"
        warnings.warn(message, HaltingWarning, stacklevel=2)
    return marks


def _repetition(folds: list[_Fold], n_rows: int, place: str) -> list[Indices]:
    marks = []
    for number, fold in enumerate(folds):
        if fold.fold not in (None, number):
            raise HaltingError(
                f"{place}: fold {fold.fold} stands where fold {number} should. List them in order, "
                "from 0."
            )
        marks.append(_marks(fold, n_rows, f"{place}, fold {number}"))
    tested = np.array(marks) == TEST
    for row in np.flatnonzero(tested.sum(axis=0) > 1)[:1]:
        first, second = np.flatnonzero(tested[:, row])[:2]
        raise HaltingError(
            f"{place}: the test parts of folds {first} and {second} overlap, at position {row}."
        )
    return marks


def _marks(fold: _Fold, n_rows: int, place: str) -> Indices:
    marks = None
    for number, selection in enumerate(fold.model_selection or [fold]):
        own = np.full(n_rows, UNUSED)
        parts = {"test": fold.test, "validation": selection.validation, "train": selection.train}
        for (name, positions), mark in zip(parts.items(), (TEST, number, KEPT), strict=True):
            chosen = np.flatnonzero(own == UNUSED) if positions is None else positions
            _check_part(chosen, own, f"{place}, {name}")
            own[chosen] = mark
        if marks is None:
            marks = own
        elif ((own == UNUSED) != (marks == UNUSED)).any() or (marks[own == number] >= 0).any():
            raise HaltingError(
                f"{place}: the entries of model_selection must divide the same graphs, and their "
                "validation parts must not overlap."
            )
        marks[own == number] = number
    assert marks is not None
    train = np.flatnonzero(training_part(marks)).tolist()
    if fold.model_selection and (fold.validation or sorted(fold.train or train) != train):
        raise HaltingError(f"{place} trains on other graphs inside model_selection than outside.")
    return marks


def _check_part(positions: Sequence[int] | Indices, marks: Indices, place: str) -> None:
    seen = set()
    for position in positions:
        if not 0 <= position < len(marks):
            raise HaltingError(
                f"{place}: position {position} is out of range. The dataset has {len(marks):,} "
                "graphs, counted from 0."
            )
        if position in seen:
            raise HaltingError(f"{place}: position {position} is listed twice.")
        if marks[position] != UNUSED:
            other = "test" if marks[position] == TEST else "validation"
            raise HaltingError(f"{place} overlaps the {other} part, at position {position}.")
        seen.add(position)


def column_folds(cells: np.ndarray, place: str) -> tuple[list[Indices], Indices | None]:
    """Return the folds that a column names, and the groups that inner folds must keep together.

    >>> column_folds(np.array(["train", "Test", "valid"]), "")
    ([array([-2, -1,  0])], None)
    >>> column_folds(np.array(["b", "a", "b"]), "")
    ([array([-2, -1, -2]), array([-1, -2, -1])], array([1, 0, 1]))
    """
    words = [str(cell).lower() for cell in cells]
    if {"train", "training"} & set(words):
        for word in sorted(set(words) - set(_MARK_OF)):
            raise HaltingError(f"{place} has {word!r}. Beside train, it may have valid and test.")
        return [np.array([_MARK_OF[word] for word in words])], None
    names = sorted(set(cells), key=lambda name: (len(name), name))  # 2 comes before 10
    code_of = {name: code for code, name in enumerate(names)}
    groups = np.array([code_of[cell] for cell in cells])
    if len(names) < 2:
        raise HaltingError(f"{place} names only one fold, which leaves nothing to train on.")
    if 2 * len(names) > len(cells) + 1:
        raise HaltingError(
            f"{place} has {len(names):,} different values for {len(cells):,} graphs, so it does "
            "not name folds. To keep equal values together, give it as groups."
        )
    tested = (code for name, code in code_of.items() if name != _NEVER_TESTED)
    return [np.where(groups == code, TEST, KEPT) for code in tested], groups
