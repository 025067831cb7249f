"""Finding out what a DATASET is, and handing it to its reader."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from halting.datasets import graph_text, molecules, networks, tables, tu
from halting.datasets.classes import with_class_table
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.download import BENCHMARKS, canonical_name, fetch
from halting.datasets.matlab import read_matlab
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError, suggest
from halting.graphs.collection import EXTRAS
from halting.graphs.generators import chain_graphs
from halting.io.archive import Archive
from halting.io.cells import warn
from halting.io.ends import end_names
from halting.io.matrix_market import is_matrix_market
from halting.io.tables import Header, Name, find_header
from halting.io.text import MEMORY_PER_BYTE, File, plain_name, without_cycle_collection
from halting.parameters import whole

SYNTHETIC = "synthetic"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
_ONE_GRAPH_SUFFIXES = (".graphml", ".xml", ".mtx", ".edges", ".edgelist")
_SPREADSHEET_SUFFIXES = (".xls", ".xlsx", ".ods")
_BINARY_SUFFIXES = (".zip", ".mat", *_SPREADSHEET_SUFFIXES)
_FORMATS = (
    "A dataset is a table of SMILES or of edges (.csv, .tsv, .txt); a .smi, .sdf, .mat, .graphml, "
    ".mtx or .edges file; a text file in the GIN or gSpan format; or a folder or zip of TU files, "
    "of GraphML files or of tables (edges.csv)."
)
# A record spends a line on each atom and bond, and is kept as it is.
_MEMORY_PER_BYTE_OF_SDF = 4
# The options that choose numbers, and the fields of `Graphs` that they fill.
_NUMBER_OPTIONS = dict(zip(("vertex_attributes", "edge_attributes", "weight"), EXTRAS, strict=True))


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
    chosen = _read_options(options)
    if _is_demo(source):
        dataset = _demo(chosen)
    elif name := _name_to_fetch(source):
        dataset = fetch(name, edition, data_dir, mirror, chosen)[0]
    else:
        dataset = _read_path(_existing(source), chosen)
    _check_applied(dataset, edition, chosen)
    dataset = replace(dataset, options=chosen)
    if chosen.class_file is not None:
        dataset = with_class_table(dataset, File.at(chosen.class_file), chosen)
    if chosen.target_column is None:
        return dataset
    why = "Its --target-column makes it a regression."
    classless = replace(dataset, classes=None, class_cells=None, why_no_classes=why)
    return classless.with_targets(dataset.find_column(chosen.target_column))


def load_batches(source: str | Path, batch_size: int = 2000, **keywords: Any) -> Iterator[Dataset]:
    """Yield a file of molecules `batch_size` rows at a time, in memory that does not grow.

    The keywords are those of `load_dataset`. Batches have ids but no classes, and one may hold
    nothing but `Dataset.skipped`. Any other kind of dataset comes whole, as one batch.
    """
    size = whole("batch_size", batch_size, 1)
    options = _read_options(
        {key: keywords[key] for key in keywords.keys() - {"edition", "data_dir", "mirror"}}
    )
    is_path = not _is_demo(source) and not _name_to_fetch(source)
    if is_path and _existing(source).is_file() and _holds_molecules(File.at(source), options):
        for batch in molecules.molecule_batches(File.at(source), options, size):
            _check_applied(batch, keywords.get("edition"), options)
            yield batch
    else:
        yield load_dataset(source, **keywords)


def is_built_in(source: str) -> bool:
    """Return whether `source` names a benchmark or the synthetic dataset, and so never a path."""
    return _is_demo(source) or canonical_name(source) in BENCHMARKS


def _read_options(given: dict[str, Any]) -> ReadOptions:
    valid = [field.name for field in fields(ReadOptions)]
    for key in given.keys() - valid:
        raise HaltingError(f"load_dataset has no option {key!r}. {suggest(key, valid)}")
    options = ReadOptions(**given)
    options.check()
    return options


def _is_demo(source: str | Path) -> bool:
    """In capitals, the name is that of a dataset of TU's."""
    return isinstance(source, str) and source.lower() == SYNTHETIC and not source.isupper()


def _name_to_fetch(source: str | Path) -> str | None:
    name = canonical_name(source) if isinstance(source, str) else None
    return name if name in BENCHMARKS or (name and not Path(source).exists()) else None


def _existing(source: str | Path) -> Path:
    if source == "":
        raise HaltingError("No dataset was given. Give a name or a path.")
    if not (path := Path(source).expanduser()).exists():
        raise HaltingError(f"{path} does not exist. Give a dataset's name, a file or a folder.")
    return path


def _demo(options: ReadOptions) -> Dataset:
    if (options.vertex_label, options.edge_label) != ("label", "label"):
        raise HaltingError("The synthetic graphs have only their own labels to choose from.")
    graphs, classes = chain_graphs(160, seed=2)
    return replace(make_dataset(SYNTHETIC, graphs, classes.tolist(), SYNTHETIC), built_in=True)


def _check_applied(dataset: Dataset, edition: str | None, options: ReadOptions) -> None:
    """Refuse what was asked for by name, but is faulty or is not in this kind of dataset."""
    name, graphs = dataset.name, dataset.graphs
    if edition and not dataset.edition:
        raise HaltingError(f"Only downloaded datasets have editions. Give none for {name}.")
    if options.directed and not graphs.directed:
        raise HaltingError(f"The edges of {name} have no directions. Leave out --directed.")
    if options.atom_details and dataset.structures is None:
        raise HaltingError(f"--atom-details is for SMILES and SDF, and {name} is neither.")
    for option, field in _NUMBER_OPTIONS.items():
        wanted = getattr(options, option)
        is_named = wanted != getattr(ReadOptions, option) and len(graphs.targets) > 0
        if is_named and not graphs.using([field]).extras:
            raise HaltingError(f"{name} has no {EXTRAS[field]} named {wanted!r}.")


@without_cycle_collection()
def _read_path(path: Path, options: ReadOptions) -> Dataset:
    if path.is_dir() or path.suffix.lower() == ".zip":
        with Archive(path) as archive:
            return _read_archive(archive, options)
    if path.suffix.lower() == ".mat":
        return read_matlab(path, options)
    file = File.at(path)
    if any(Path(file.name.name.lower()).match(pattern) for pattern in tu.PATTERNS):
        raise HaltingError(f"{path} is one file of a TU dataset. Give its folder, {path.parent}.")
    return _read_file(file, options)


def _read_file(file: File, options: ReadOptions) -> Dataset:
    suffix = file.name.suffix.lower()
    if suffix in _SPREADSHEET_SUFFIXES:
        raise HaltingError(f'{file.place} is a spreadsheet. Save it as "CSV UTF-8".')
    file.require_room(_memory_per_byte(file.place))
    if suffix in _ONE_GRAPH_SUFFIXES:
        return networks.read_one_network(file, options)
    if _holds_molecules(file, options):
        return molecules.read_molecules(file, options)
    return _read_text(file, options)


def _memory_per_byte(name: str) -> int:
    is_sdf = plain_name(name).lower().endswith(molecules.SDF_SUFFIXES)
    return _MEMORY_PER_BYTE_OF_SDF if is_sdf else MEMORY_PER_BYTE


def _read_archive(archive: Archive, options: ReadOptions) -> Dataset:
    if archive.find(*tu.PATTERNS):
        return tu.read_tu(archive, options)
    if archive.find(tables.EDGE_TABLE) and not archive.find(networks.PATTERNS[0]):
        return tables.read_tables(archive, options)
    if archive.find(*networks.PATTERNS):
        return networks.read_networks(archive, options)
    # Databases such as ChEMBL zip the one file that they export.
    if len(names := archive.names) == 1 and archive.path.is_file():
        return _read_file(archive.file(names[0], _memory_per_byte(names[0])), options)
    raise HaltingError(f"{archive.shown} holds no dataset. {_FORMATS}")


def _holds_molecules(file: File, options: ReadOptions) -> bool:
    suffix = file.name.suffix.lower()
    if suffix in (*molecules.SDF_SUFFIXES, *molecules.SMILES_SUFFIXES):
        return True
    if suffix in (*_ONE_GRAPH_SUFFIXES, *_BINARY_SUFFIXES):
        return False
    header = _header(file, [options.smiles_names])
    return bool(options.smiles_column) or header.has(options.smiles_names)


def _header(file: File, wanted: list[Name]) -> Header:
    try:
        return find_header(file.lines(), file.place, wanted)
    except HaltingError:
        if file.name.suffix.lower() in _TABLE_SUFFIXES:
            raise
        raise _unknown(file) from None


def _unknown(file: File) -> HaltingError:
    return HaltingError(f"{file.place} is not of a known type. {_FORMATS}")


def _read_text(file: File, options: ReadOptions) -> Dataset:
    """Read a format that has no suffix of its own, or a table of edges."""
    first = graph_text.first_line(file)
    if graph_text.GSPAN_START.fullmatch(first):
        return graph_text.read_gspan(file, options)
    if is_matrix_market(file):
        return networks.read_one_network(file, options)
    ends = end_names(options.from_column, options.to_column)
    graph = tables.graph_names(options)
    header = _header(file, [graph, *ends])
    if any(map(header.has, ends)) and (header.has(graph) or options.id_column):
        return tables.read_edge_table(file, options)
    if all(map(header.has, ends)) or options.from_column:
        remedy = "If it holds several, name their column with --id-column"
        warn(file.place, f"no column is named 'graph', so this is read as one graph. {remedy}")
        return networks.read_one_network(file, options)
    if graph_text.GIN_START.fullmatch(first):
        return graph_text.read_gin(file, options)
    if file.name.suffix.lower() not in _TABLE_SUFFIXES:
        raise _unknown(file)
    raise HaltingError(
        f"{file.place} has no header with the column 'smiles', or with 'graph', 'source' and "
        f"'target', and does not start as the GIN and gSpan formats do: it starts {first[:80]!r}. "
        "Name its columns with --smiles-column, or --id-column, --from-column and --to-column. "
        "Without a header, name a file of SMILES .smi, and one graph's edge list .edges."
    )
