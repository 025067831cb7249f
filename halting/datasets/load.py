"""Finding out what a DATASET is, and handing it to its reader."""

from pathlib import Path
from typing import Any

from halting.datasets.archive import Archive
from halting.datasets.dataset import Dataset, ReadOptions
from halting.datasets.download import BENCHMARKS, canonical_name, fetch
from halting.datasets.matlab import read_matlab
from halting.datasets.tu import read_tu


def load_dataset(
    source: str | Path,
    *,
    edition: str | None = None,
    data_dir: str | Path | None = None,
    mirror: str | Path | None = None,
    **options: Any,
) -> Dataset:
    """Read a dataset by name, downloading it if it is missing, or from a path."""
    read_options = ReadOptions(**options)
    path = Path(source)
    name = canonical_name(source) if isinstance(source, str) else None
    if name and (name in BENCHMARKS or not path.exists()):
        return fetch(name, edition, data_dir, mirror, read_options)[0]
    if path.suffix.lower() == ".mat":
        return read_matlab(path, read_options)
    with Archive(path) as archive:
        return read_tu(archive, read_options)
