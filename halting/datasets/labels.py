"""Turning cells into labels, classes and regression targets."""

import math
from collections.abc import Hashable, Iterable

import numpy as np

from halting.errors import HaltingError
from halting.io.cells import INTEGER, in_one_spelling, is_fraction, is_number, missing_classes
from halting.io.tables import Column
from halting.parameters import as_float
from halting.resources import require_memory

# Characters. NumPy stores every graph's class at the length of the longest.
MAX_CLASS_LENGTH = 1_000

# Fractional values with more distinct ones than this are measurements, not classes.
_MAX_FRACTIONAL_CLASSES = 10


def as_label(value: object) -> Hashable:
    """Return a label in the form that all formats share, so that labels match between files.

    Whole numbers become int however they were stored, blanks None, and the rest stays text.

    >>> [as_label(value) for value in ("3", 3.0, "007", " C", "", 0.5)]
    [3, 3, '007', 'C', None, '0.5']
    """
    if value is None or value != value:
        return None
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return int(text) if INTEGER.fullmatch(text) else text or None


def as_labels(values: Iterable[Hashable]) -> list[Hashable]:
    """Apply `as_label` to many values, once per distinct one. Beside "2", "2.0" is 2 as well."""
    values = list(values)
    distinct = list(dict.fromkeys(values))
    label_of = dict(zip(distinct, map(as_label, in_one_spelling(distinct)), strict=True))
    return [label_of[value] for value in values]


def class_labels(column: Column, literal: bool) -> list[Hashable]:
    """Return each graph's class, or None where it has none."""
    labels = as_labels(column.cells)
    missing = set() if literal else missing_classes(labels)
    return [None if label in missing else label for label in labels]


def are_measurements(labels: Iterable[Hashable]) -> bool:
    """Return whether values look like regression targets rather than classes."""
    texts = {str(label) for label in set(labels) if label is not None}
    many = len(texts) > _MAX_FRACTIONAL_CLASSES
    return many and all(map(is_number, texts)) and any(map(is_fraction, texts))


def as_classes(labels: list[Hashable], column: Column) -> np.ndarray:
    """Return integers if every class is one, and else text. None may be missing."""
    if all(isinstance(label, int) for label in labels):
        return np.array(labels, np.int64)
    texts = [str(label) for label in labels]
    longest = max(texts, key=len)
    if len(longest) > MAX_CLASS_LENGTH:
        raise HaltingError(
            f"{column.place_of(texts.index(longest))}: a class may have at most "
            f"{MAX_CLASS_LENGTH:,} characters, and this one has {len(longest):,}."
        )
    require_memory(4 * len(longest) * len(texts), f"Holding the classes of {column.place}")
    return np.array(texts)


def as_targets(column: Column) -> np.ndarray:
    """Return each graph's number, or NaN where it has no finite one."""
    numbers = np.array([as_float(cell) for cell in column.numbers()], np.float64)
    return np.where(np.isfinite(numbers), numbers, math.nan)
