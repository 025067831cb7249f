"""Writing results with one row per vertex."""

import csv
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from halting.errors import HaltingWarning
from halting.files import atomic_path

# What a spreadsheet would run. Names such as -1 or @home are left as they are, so that joins work.
_FORMULA = re.compile(r"=|[-+@].*[(|!]", re.DOTALL)


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file. A cell that a spreadsheet would run gets a leading apostrophe."""
    guarded = []

    def as_text(cell: object) -> object:
        if isinstance(cell, str) and _FORMULA.match(cell):
            guarded.append(cell)
            return f"'{cell}"
        return cell

    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(as_text, row) for row in rows)
    if guarded:
        message = f"{path}: cells that read as formulas, such as {guarded[0]!r}, start with '."
        warnings.warn(message, HaltingWarning, stacklevel=2)


def vertices_path(path: Path) -> Path:
    """Return the file that names the rows of the matrix at `path`."""
    return path.with_suffix(".vertices.csv")


def write_matrix(path: Path, matrix: np.ndarray, vertices: Iterable[object]) -> None:
    """Write a ``.npy`` matrix and the names of its rows. If either write fails, neither changes."""
    with atomic_path(path) as temporary:
        with temporary.open("wb") as file:
            np.save(file, matrix)
        write_rows(vertices_path(path), ["node"], zip(vertices))
