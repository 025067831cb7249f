"""Writing a kernel matrix with the names of its vertices."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from halting.io.files import atomic_path, write_rows


def vertices_path(path: Path) -> Path:
    """Return the file that names the rows of the matrix at `path`."""
    return path.with_suffix(".vertices.csv")


def write_matrix(path: Path, matrix: np.ndarray, vertices: Iterable[object]) -> None:
    """Write a ``.npy`` matrix and the names of its rows. If either write fails, neither changes."""
    with atomic_path(path) as temporary:
        with temporary.open("wb") as file:
            np.save(file, matrix)
        write_rows(vertices_path(path), ["node"], zip(vertices))
