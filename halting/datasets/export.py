"""Writing and reading a Gram matrix as .npy, .csv or in LIBSVM's precomputed format."""

import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halting.datasets.dataset import Dataset
from halting.errors import HaltingError, HaltingWarning
from halting.io.archive import open_file
from halting.io.files import atomic_path, output_format, save_array

FORMATS = (".csv", ".npy", ".libsvm")


def matrix_format(path: Path) -> str:
    """Return the format that a file's extension stands for. A stream without one gets CSV."""
    return output_format(path, FORMATS)


def libsvm_labels(classes: NDArray) -> dict[str, int]:
    """Return the integer that stands for each class, since LIBSVM knows no other kind.

    Plain integers stand for themselves. Otherwise the classes are numbered from 1, in sorted order.

    >>> libsvm_labels(np.array([1, -1])), libsvm_labels(np.array(["toxic", "safe"]))
    ({'-1': -1, '1': 1}, {'safe': 1, 'toxic': 2})
    """
    names = [str(name) for name in np.unique(classes)]
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,8}", name) for name in names):
        return {name: int(name) for name in names}
    return {name: number for number, name in enumerate(names, 1)}


def write_matrix(path: Path, matrix: NDArray, data: Dataset, format_: str | None = None) -> None:
    """Write a Gram matrix. Text holds the shortest digits that read back as the same doubles."""
    format_ = format_ or matrix_format(path)
    with atomic_path(path) as temporary:
        if format_ == ".npy":
            save_array(temporary, matrix)
            return
        lines = _csv_lines(matrix) if format_ == ".csv" else _libsvm_lines(matrix, data)
        with temporary.open("wb") as file:
            file.writelines(f"{line}\n".encode() for line in lines)


def _csv_lines(matrix: NDArray) -> Iterator[str]:
    return (",".join(map(repr, row.tolist())) for row in matrix)


def _libsvm_lines(matrix: NDArray, data: Dataset) -> Iterator[str]:
    if matrix.max() > np.finfo(np.float32).max:
        warnings.warn(
            f"The largest value, {matrix.max():.3g}, overflows the single precision in which "
            "LIBSVM keeps kernel values. Use --normalize.",
            HaltingWarning,
            stacklevel=2,
        )
    classes = data.require_classes()
    label_of = libsvm_labels(classes)
    cells = " ".join(f"{column}:%r" for column in range(1, len(matrix) + 1))
    for serial, (name, row) in enumerate(zip(classes, matrix, strict=True), 1):
        # LIBSVM's reader rejects a line with a subnormal number, which Gaussian kernels produce.
        values = np.where(row < np.finfo(float).smallest_normal, 0.0, row)
        yield f"{label_of[str(name)]} 0:{serial} {cells % tuple(values.tolist())}"


def read_matrix(path: Path, place: str) -> tuple[NDArray, NDArray | None]:
    """Return the matrix in a file that messages call `place`, and any labels that LIBSVM's has."""
    format_, labels = path.suffix.lower(), None
    if format_ not in FORMATS:
        raise HaltingError(f"{place}: the name of a Gram matrix ends in {', '.join(FORMATS)}.")
    if not path.is_file():
        raise HaltingError(f"There is no Gram matrix {place}.")
    if format_ == ".npy":
        try:
            matrix: NDArray = np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            raise HaltingError(f"{place} is not a whole .npy file of numbers: {error}.") from None
    elif format_ == ".csv":
        matrix = _read_rows(path, lambda line: line.split(","))
    else:
        rows = _read_rows(path, _libsvm_cells)
        labels, matrix = rows[:, 0], rows[:, 2:]
        if not np.array_equal(rows[:, 1:2].ravel(), np.arange(1, len(rows) + 1)):
            raise HaltingError(f"{place}: the lines must have 0:1, 0:2 and so on, in order.")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise HaltingError(
            f"{place} is not a matrix of real numbers, but {matrix.dtype} of shape {matrix.shape}."
        )
    return np.asarray(matrix, np.float64), labels


def _libsvm_cells(line: str) -> list[str]:
    label, *cells = line.split()
    return [label, *(cell.removeprefix(f"{column}:") for column, cell in enumerate(cells))]


def _read_rows(path: Path, split: Callable[[str], list[str]]) -> NDArray:
    rows: list[NDArray] = []
    for number, line in open_file(path, 0).filled_lines():
        try:
            rows.append(np.array(split(line), np.float64))
        except ValueError as error:
            raise HaltingError(
                f"{path}, line {number}: {error!s:.80}. Give the numbers as `halting kernel` "
                "writes them: in a CSV between commas, with no header, row names or gaps."
            ) from None
        if len(rows[-1]) != len(rows[0]):
            raise HaltingError(
                f"{path}, line {number}: {len(rows[-1]):,} values, but the first line has "
                f"{len(rows[0]):,}."
            )
    if not rows:
        raise HaltingError(f"{path} is empty.")
    return np.array(rows)
