"""Gram matrices that a user computed, in the formats that ``halting kernel`` writes."""

import warnings
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh, lapack

from halting.arrays import Floats, Indices
from halting.datasets import Dataset
from halting.datasets.export import read_matrix
from halting.errors import HaltingError, HaltingWarning
from halting.kernels.base import normalize_matrix
from halting.kernels.catalog import Setting

PRECOMPUTED = "precomputed"
# A matrix that was computed in single precision is symmetric and semidefinite to about this share.
_ROUNDING = 1e-6
_LARGEST = 1e150  # the solvers multiply two values
_COUNTING = "counting from 0"


@dataclass(frozen=True)
class Precomputed(Setting):
    """A setting whose matrix is in a file. `place` is what messages call it."""

    path: Path
    place: str

    @classmethod
    def in_file(cls, path: str) -> "Precomputed":
        return cls(PRECOMPUTED, {"gram": path}, Path(path), path)

    def decay(self, graphs: Any) -> None:
        return None

    def __hash__(self) -> int:
        return hash(self.path)

    def __str__(self) -> str:
        return self.place


class GivenMatrix:
    """A checked file. It is read again for each use, so that a long grid takes no memory.

    `data` is the dataset to learn from, and `read` the positions that it had before graphs without
    a class or target were left out. The file may have a row for each graph of either, or of their
    source.

    Attributes
    ----------
    digest : str
        SHA-256 of the values, whatever the file's name and format.
    is_indefinite : bool
    """

    def __init__(self, setting: Precomputed, data: Dataset, read: Indices) -> None:
        self._setting, self._data, self._place = setting, data, setting.place
        self._rows: dict[int, Indices] = {
            len(data.ids) + len(data.skipped): data.positions,
            len(read): np.searchsorted(read, data.positions),
            len(data.ids): np.arange(len(data.ids)),
        }
        matrix = self._read()
        self.digest, self.is_indefinite = _digest(matrix), self._warn_if_indefinite(matrix)
        diagonal = matrix.diagonal()
        self._unscalable = np.flatnonzero((diagonal <= 0) & matrix.any(axis=1))

    def require_scalable(self) -> None:
        """Refuse a matrix that no scaling gives a unit diagonal."""
        for graph in self._unscalable[:1]:
            raise HaltingError(
                f"{self._place} cannot be normalised: the value of graph {graph} ({_COUNTING}) "
                "with itself is not positive. If it holds distances, turn them into similarities."
            )

    def get(self, normalize: bool) -> Floats:
        """Return the matrix."""
        matrix = self._read()
        if _digest(matrix) != self.digest:
            raise HaltingError(f"{self._place} has changed since the run began. Run it again.")
        if normalize:
            normalize_matrix(matrix, matrix.diagonal(), matrix.diagonal())
        return matrix

    def _read(self) -> Floats:
        (matrix, labels), data = read_matrix(self._setting.path, self._place), self._data
        if len(matrix) != matrix.shape[1] or len(matrix) not in self._rows:
            raise HaltingError(
                f"{self._place} has {len(matrix):,} rows and {matrix.shape[1]:,} columns, but "
                f"{data.name} has {len(data.ids):,} graphs. Give a row and a column for each, in "
                "the dataset's order."
            )
        rows = self._rows[len(matrix)]
        if labels is not None and data.classes is not None:
            pairs = set(zip(labels[rows].tolist(), data.classes.tolist(), strict=True))
            if not len(pairs) == len(set(labels[rows])) == len(set(data.classes)):
                raise HaltingError(
                    f"{self._place}: its labels are not the classes of {data.name}. Is it for "
                    "another dataset, or for its graphs in another order?"
                )
        if len(rows) < len(matrix):
            matrix = matrix[np.ix_(rows, rows)]
        self._check_values(matrix, rows)
        return np.add(matrix, matrix.T, order="C") / 2

    def _check_values(self, matrix: Floats, rows: Indices) -> None:
        def entry(i: int, j: int) -> str:
            return f"row {rows[i]}, column {rows[j]} is {matrix[i, j]:.8g}"

        for i, j in np.argwhere(~(abs(matrix) < _LARGEST))[:1]:
            raise HaltingError(
                f"{self._place}: {entry(i, j)} ({_COUNTING}). Kernel values must be finite, and "
                f"below {_LARGEST:g}."
            )
        lengths = np.sqrt(abs(matrix.diagonal()))
        for i, row in enumerate(matrix):
            allowed = _ROUNDING * np.maximum(abs(row), lengths[i] * lengths)
            for j in np.flatnonzero(abs(row - matrix[:, i]) > allowed)[:1]:
                raise HaltingError(
                    f"{self._place} is not symmetric: {entry(i, j)}, but {entry(j, i)} "
                    f"({_COUNTING})."
                )

    def _warn_if_indefinite(self, matrix: Floats) -> bool:
        # Scaled to a unit diagonal, which keeps the eigenvalues' signs, no graph hides the others.
        lengths = np.sqrt(abs(matrix.diagonal()))
        lengths[lengths == 0] = 1
        shifted = matrix / lengths / lengths[:, None]
        shifted[np.diag_indices_from(shifted)] += _ROUNDING * (np.linalg.norm(shifted) or 1)
        if lapack.dpotrf(shifted.T, overwrite_a=True)[1] == 0:  # far quicker than the eigenvalues
            return False
        values = eigvalsh(matrix)
        warnings.warn(
            f"{self._place} is indefinite: its eigenvalues run from {values[0]:.3g} to "
            f"{values[-1]:.3g}. It is used as it is, so a fit may not be the best one.",
            HaltingWarning,
            stacklevel=2,
        )
        return True


def _digest(matrix: Floats) -> str:
    return sha256(matrix.astype("<f8", copy=False).data).hexdigest()
