"""Checking the numbers on vertices and edges: attribute vectors, and weights."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from halting.arrays import Floats
from halting.errors import HaltingError

# Names the vertex or the edge of a row, for a message.
Place = Callable[[int], str]


def as_attributes(rows: Any, place: Place) -> Floats:
    """Return one finite vector per row, all of one length. A number is a vector of one.

    >>> as_attributes([0.5, [2]], "Vertex {}".format).tolist()
    [[0.5], [2.0]]
    """
    table = _as_table(rows, place, "attributes")
    for row, column in np.argwhere(~np.isfinite(table))[:1].tolist():
        raise HaltingError(
            f"{place(row)} has the attribute {table[row, column]}. "
            "Attributes must be finite numbers, and none may be NaN or missing."
        )
    return table


def as_weights(rows: Any, place: Place) -> Floats:
    """Return one finite number from 0 up per row."""
    table = _as_table(rows, place, "weight")
    if table.shape[1] != 1:
        raise HaltingError(f"{place(0)} has {table.shape[1]} weights. Give each edge one number.")
    weights = table[:, 0]
    for row in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1].tolist():
        raise HaltingError(
            f"{place(row)} has the weight {weights[row]}. Weights must be finite, and not negative."
        )
    return weights


def _as_table(rows: Any, place: Place, what: str) -> Floats:
    """Return a new array of shape (n_rows, n_columns), or name the first row that does not fit."""
    with suppress(TypeError, ValueError, OverflowError):
        table = np.asarray(rows)
        if table.dtype.kind in "biuf" and table.ndim in (1, 2):
            return (table if table.ndim == 2 else table[:, None]).astype(np.float64)
    vectors: list[Floats] = []
    for row, value in enumerate(rows):
        vector = _as_vector(value)
        if vector is None:
            found = f"no {what}" if value is None else f"the {what} {value!r:.60}"
            raise HaltingError(f"{place(row)} has {found}, where numbers are needed.")
        if vectors and len(vector) != len(vectors[0]):
            raise HaltingError(
                f"{place(row)} has a vector of length {len(vector)} as its {what}, but those "
                f"before it have length {len(vectors[0])}. All must have the same length."
            )
        vectors.append(vector)
    return np.array(vectors)


def _as_vector(value: Any) -> Floats | None:
    with suppress(TypeError, ValueError, OverflowError):
        if value is not None and not np.iscomplexobj(value) and np.ndim(value) <= 1:
            return np.atleast_1d(np.asarray(value, dtype=np.float64))
    return None
