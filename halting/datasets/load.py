"""Finding out what a DATASET is, and handing it to its reader."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from halting.datasets import tu
from halting.datasets.dataset import Dataset, ReadOptions, make_dataset
from halting.datasets.download import BENCHMARKS, canonical_name, fetch
from halting.datasets.matlab import read_matlab
from halting.errors import HaltingError, suggest
from halting.graphs.generators import chain_graphs
from halting.io.archive import Archive, decode

# The readers of GraphML and CSV are imported on use, as they bring NetworkX and pandas.

SYNTHETIC = "synthetic"
_FORMATS = (
    "A dataset is a folder or zip of TU files, of GraphML files or of CSV tables (edges.csv), "
    "a .mat file, a .graphml file, or a CSV of edges or of SMILES."
)


def load_dataset(
    source: str | Path,
    *,
    edition: str | None = None,
    data_dir: str | Path | None = None,
    mirror: str | Path | None = None,
    **options: Any,
) -> Dataset:
    """Read a dataset by name, downloading it if it is missing, or from a path.

    Parameters
    ----------
    source : str or Path
        A benchmark (MUTAG, ENZYMES, NCI1, NCI109, DD), ``synthetic``, a path, or the name of
        another TU dataset, tried in that order. A `Path` is never taken for a name.
    edition : {"paper", "tu"}, optional
        The edition of a benchmark; by default the paper's.
    data_dir : path, optional
        Where downloads are kept; by default $HALTING_DATA_DIR, or ``data``.
    mirror : path or URL, optional
        Where to fetch them from instead of their hosts; by default $HALTING_MIRROR.
    **options
        Fields of `ReadOptions`.

    >>> load_dataset("synthetic").classes.shape
    (160,)
    """
    valid = [field.name for field in fields(ReadOptions)]
    for key in options.keys() - valid:
        raise HaltingError(f"load_dataset has no option {key!r}. {suggest(key, valid)}")
    if source == "":
        raise HaltingError("No dataset was given. Give a name or a path.")
    read_options = ReadOptions(**options)
    path = Path(source).expanduser()
    name = canonical_name(source) if isinstance(source, str) else None
    if name and name.lower() == SYNTHETIC:
        if (read_options.vertex_label, read_options.edge_label) != ("label", "label"):
            raise HaltingError("The synthetic graphs have only their own labels to choose from.")
        graphs, classes = chain_graphs(160, seed=2)
        dataset = make_dataset(SYNTHETIC, graphs, classes.tolist(), SYNTHETIC)
    elif name and (name in BENCHMARKS or not path.exists()):
        dataset = fetch(name, edition, data_dir, mirror, read_options)[0]
    else:
        dataset = _read_path(path, read_options)
    if edition and not dataset.edition:
        raise HaltingError(f"Only downloaded datasets have editions. Give none for {source}.")
    if read_options.class_file is None:
        return dataset
    from halting.datasets.classes import with_class_table

    table = Path(read_options.class_file).expanduser()
    text = decode(table.read_bytes(), str(table))
    return with_class_table(dataset, text, str(table), read_options)


def is_built_in(source: str) -> bool:
    """Return whether `source` names a benchmark or the synthetic dataset, and so never a path."""
    return source.lower() == SYNTHETIC or canonical_name(source) in BENCHMARKS


def _read_path(path: Path, options: ReadOptions) -> Dataset:
    if not path.exists():
        raise HaltingError(f"{path} does not exist. Give a dataset's name, a file or a folder.")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip":
        with Archive(path) as archive:
            return _read_archive(archive, options)
    if suffix == ".mat":
        return read_matlab(path, options)
    if suffix == ".graphml":
        from halting.datasets.graphml import read_graphml_file

        return read_graphml_file(path, options)
    if any(Path(path.name.lower()).match(pattern) for pattern in tu.PATTERNS):
        raise HaltingError(f"{path} is one file of a TU dataset. Give its folder, {path.parent}.")
    if suffix in (".csv", ".tsv", ".txt", ".smi"):
        return _read_table(path, options)
    if suffix in (".xls", ".xlsx", ".ods"):
        raise HaltingError(f'{path} is a spreadsheet. Save it as "CSV UTF-8".')
    raise HaltingError(f"{path} is not of a known type. {_FORMATS}")


def _read_archive(archive: Archive, options: ReadOptions) -> Dataset:
    if archive.find(*tu.PATTERNS):
        return tu.read_tu(archive, options)
    if archive.find("*.graphml"):
        from halting.datasets.graphml import read_graphml

        return read_graphml(archive, options)
    if archive.find("edges.[ct]sv"):
        from halting.datasets.tables import read_tables

        return read_tables(archive, options)
    raise HaltingError(f"{archive.shown} holds no dataset. {_FORMATS}")


def _read_table(path: Path, options: ReadOptions) -> Dataset:
    from halting.datasets.smiles import read_smiles, smiles_column
    from halting.datasets.tables import SOURCE, TARGET, read_edge_table
    from halting.io.tables import has_columns

    text = decode(path.read_bytes(), str(path))
    if options.smiles_column or has_columns(text, str(path), [smiles_column(options)]):
        return read_smiles(text, path, options)
    if any(has_columns(text, str(path), [end]) for end in (SOURCE, TARGET)):
        return read_edge_table(text, path, options)
    raise HaltingError(
        f"{path} has no header with the column 'smiles', or with 'graph', 'source' and 'target'. "
        "Add one, or name the column of SMILES with --smiles-column."
    )
