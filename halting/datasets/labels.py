"""Turning cells into labels, classes and regression targets."""

import math
import re
from collections.abc import Hashable, Iterable

import numpy as np

from halting.errors import HaltingError
from halting.io.cells import (
    is_fraction,
    is_number,
    missing_classes,
    warn_of_look_alikes,
    with_decimal_points,
)
from halting.io.tables import Column
from halting.parameters import as_float
from halting.resources import require_memory

# Characters. NumPy stores every graph's class at the length of the longest.
MAX_CLASS_LENGTH = 1_000

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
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
    return int(text) if _INTEGER.fullmatch(text) else text or None


def as_labels(values: Iterable[Hashable]) -> list[Hashable]:
    """Apply `as_label` to many values, once per distinct one."""
    values = list(values)
    label_of = {value: as_label(value) for value in set(values)}
    return [label_of[value] for value in values]


def class_labels(column: Column) -> list[Hashable]:
    """Return each graph's class, or None where it has none, and point out likely slips."""
    labels = as_labels(column.cells)
    missing = missing_classes(labels, column.place)
    labels = [None if label in missing else label for label in labels]
    if not are_measurements(labels):
        warn_of_look_alikes(labels, column.place, "classes")
    return labels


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
    numbers = np.array([as_float(cell) for cell in with_decimal_points(column.cells)], np.float64)
    return np.where(np.isfinite(numbers), numbers, math.nan)
