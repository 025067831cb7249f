"""Finding out what a DATASET is, and handing it to its reader."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from halting.datasets import graph_text, molecules, networks, ogb, tables, tu
from halting.datasets.classes import CLASS_TABLE, with_outcomes
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.download import BENCHMARKS, canonical_name, fetch
from halting.datasets.matlab import read_matlab
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError, listed, suggest
from halting.graphs.collection import EXTRAS, Graphs
from halting.graphs.generators import chain_graphs
from halting.io import formats
from halting.io.archive import Archive, open_file
from halting.io.header import find_header
from halting.io.matrix_market import is_matrix_market
from halting.io.notices import report
from halting.io.text import MEMORY_PER_BYTE, File, plain_name, without_cycle_collection
from halting.parameters import whole

SYNTHETIC = "synthetic"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".xlsx")
_FORMATS = (
    "A dataset is a table of SMILES or of edges (.csv, .tsv, .txt, .xlsx); a .smi, .sdf or .mat "
    f"file; one graph ({', '.join(formats.SUFFIXES)}); a text file in the GIN or gSpan format; or "
    "a folder or zip of TU, OGB or GraphML files, or of tables (edges.csv)."
)
_ARCHIVES = (
    (tu.PATTERNS, tu.read_tu),
    ([ogb.PATTERN], ogb.read_ogb),
    (networks.PATTERNS[:1], networks.read_networks),
    ([tables.EDGE_TABLE], tables.read_tables),
    (networks.PATTERNS[1:], networks.read_networks),
)
# A record spends a line on each atom and bond, and is kept as it is.
_MEMORY_PER_BYTE_OF_SDF = 4
_LISTED = 15  # unused columns; a table of descriptors has hundreds
# The options that choose numbers, and the fields of `Graphs` that they fill.
_NUMBER_OPTIONS = dict(zip(("vertex_attributes", "edge_attributes", "weight"), EXTRAS, strict=True))


def load_dataset(
    source: str | Path,
    *,
    edition: str | None = None,
    data_dir: str | Path | None = None,
    mirror: str | Path | None = None,
    used: Iterable[str] = (),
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
    used : iterable of str
        Columns that the caller will use. The line on what was read does not call them unused.
    **options
        Fields of `ReadOptions`.

    >>> load_dataset("synthetic").classes.shape
    (160,)
    """
    chosen = _read_options(options)
    table = None if chosen.class_file is None else open_file(chosen.class_file)
    with without_cycle_collection():
        if _is_demo(source):
            dataset = _demo(chosen)
        elif name := _name_to_fetch(source):
            dataset = fetch(name, edition, data_dir, mirror, chosen)[0]
        elif file := _one_file(source):
            dataset = _reader(file, chosen)(file, chosen)
        else:
            dataset, beside = _read_path(_existing(source), chosen)
            table = table or beside
    _check_applied(dataset, edition, chosen)
    dataset = with_outcomes(dataset, table, used := tuple(used))
    _report(source, dataset, _counts(dataset.graphs), dataset.unused_columns(used))
    return dataset


def _counts(graphs: Graphs) -> Counter[str]:
    return Counter(graphs=len(graphs), vertices=len(graphs.owners), edges=graphs.edge_counts.sum())


def _report(source: str | Path, dataset: Dataset, counts: Counter[str], unused: list[str]) -> None:
    outcomes = {"classes": dataset.class_cells, "targets": dataset.target_cells}
    parts = [f"{what} from {column.name!r}" for what, column in outcomes.items() if column]
    if dataset.options.outcome_columns[1:]:
        what = "classes" if dataset.options.class_column else "targets"
        parts = [f"{what} from {listed(map(repr, dataset.options.outcome_columns))}"]
    if unused:
        more = f" and {len(unused) - _LISTED:,} more" * (len(unused) > _LISTED)
        parts.append(f"not using {', '.join(map(repr, unused[:_LISTED]))}{more}")
    report(str(source), ", ".join([dataset.layout, *parts]), **counts)


def load_batches(source: str | Path, batch_size: int = 2000, **keywords: Any) -> Iterator[Dataset]:
    """Yield a file of molecules `batch_size` rows at a time, in memory that does not grow.

    The keywords are those of `load_dataset`. Batches have ids but no classes, and one may hold
    nothing but `Dataset.skipped`. Any other kind of dataset comes whole, as one batch, and so does
    one with a `class_file`.
    """
    size = whole("batch_size", batch_size, 1)
    others = {"edition", "data_dir", "mirror", "used"}
    options = _read_options({key: keywords[key] for key in keywords.keys() - others})
    is_path = not _is_demo(source) and not _name_to_fetch(source)
    # A pipe gives its content only once, so it is read whole.
    file = _one_file(source, 0) if is_path and _existing(source).is_file() else None
    if file is None or options.class_file or _reader(file, options) is not molecules.read_molecules:
        yield load_dataset(source, **keywords)
        return
    counts: Counter[str] = Counter()
    unused: dict[str, None] = {}
    for batch in molecules.molecule_batches(file, options, size):
        _check_applied(batch, keywords.get("edition"), options)
        counts.update(_counts(batch.graphs))
        unused |= dict.fromkeys(batch.unused_columns(keywords.get("used", ())))
        yield batch
    _report(source, batch, counts, list(unused))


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
    dataset = replace(make_dataset(SYNTHETIC, graphs, "generated graphs", options), built_in=True)
    return dataset.with_own_classes(SYNTHETIC, classes.tolist())


def _check_applied(dataset: Dataset, edition: str | None, options: ReadOptions) -> None:
    """Refuse what was asked for by name, but is faulty or is not in this kind of dataset."""
    name, graphs = dataset.name, dataset.graphs
    if edition and not dataset.edition:
        raise HaltingError(f"Only downloaded datasets have editions. Give none for {name}.")
    if options.directed and not graphs.directed:
        raise HaltingError(f"The edges of {name} have no directions. Leave out --directed.")
    for option, is_set in options.chemistry._asdict().items():
        if is_set and dataset.structures is None:
            flag = option.replace("_", "-")
            raise HaltingError(f"--{flag} is for SMILES and SDF, and {name} is neither.")
    for option, field in _NUMBER_OPTIONS.items():
        wanted = getattr(options, option)
        is_named = wanted != getattr(ReadOptions, option) and len(graphs.targets) > 0
        if is_named and not graphs.using([field]).extras:
            raise HaltingError(f"{name} has no {EXTRAS[field]} named {wanted!r}.")


def _one_file(source: str | Path, per_byte: float | None = None) -> File | None:
    """Return the one file that a path is, if it is one. Databases such as ChEMBL zip theirs."""
    path = _existing(source)
    is_zip = path.suffix.lower() == ".zip" and path.is_file()
    names = Archive(path).names if is_zip else [path.name]
    name = Path(plain_name("".join(names[:1])).lower())
    is_member = is_zip and any(map(name.match, (tables.EDGE_TABLE, *networks.PATTERNS)))
    if path.is_dir() or name.suffix == ".mat" or len(names) != 1 or is_member:
        return None
    if any(map(name.match, tu.PATTERNS)):
        raise HaltingError(f"{path} is one file of a TU dataset. Give its folder, {path.parent}.")
    usual = _MEMORY_PER_BYTE_OF_SDF if name.suffix in molecules.SDF_SUFFIXES else MEMORY_PER_BYTE
    return open_file(path, usual if per_byte is None else per_byte)


def _read_path(path: Path, options: ReadOptions) -> tuple[Dataset, File | None]:
    """Return the graphs of a MATLAB file, a folder or a zip, and its table of classes."""
    if path.suffix.lower() == ".mat" and not path.is_dir():
        return read_matlab(path, options), None
    archive = Archive(path)
    for patterns, read in _ARCHIVES:
        if archive.find(*patterns):
            table = None if read is tu.read_tu else archive.find_one(CLASS_TABLE)
            return read(archive, options), archive.file(table) if table else None
    raise HaltingError(f"{path} holds no dataset. {_FORMATS}")


def _reader(file: File, options: ReadOptions) -> Callable[[File, ReadOptions], Dataset]:
    """Return a file's reader, by its suffix, or else by its header or its first line."""
    suffix, given = file.name.suffix.lower(), options.edge_columns
    if suffix in formats.SUFFIXES:
        return networks.read_one_network
    if suffix in (*molecules.SDF_SUFFIXES, *molecules.SMILES_SUFFIXES) or options.smiles_column:
        return molecules.read_molecules
    unknown = HaltingError(f"{file.place} is not of a known type. {_FORMATS}")
    try:
        header = find_header(file.lines(), file.place, [options.smiles_names], options)
    except HaltingError as error:
        raise error if suffix in _TABLE_SUFFIXES else unknown from None
    if header.has(options.smiles_names):
        return molecules.read_molecules
    graph, first = options.graph_names, " ".join(next(graph_text.rows_of(file), (0, ()))[1])
    header = find_header(file.lines(), file.place, [graph, *given.end_names], options)
    if graph_text.GSPAN_START.fullmatch(first):
        return graph_text.read_gspan
    if any(map(header.has, given.end_names)) and (header.has(graph) or options.id_column):
        return tables.read_edge_table
    if is_matrix_market(file) or given.named_ends(header) or options.from_column:
        return networks.read_one_network
    if graph_text.GIN_START.fullmatch(first):
        return graph_text.read_gin
    if molecules.is_bare_table(file, options):
        return molecules.read_molecules
    if suffix not in _TABLE_SUFFIXES:
        raise unknown
    raise HaltingError(
        f"{file.place} has no header with the column 'smiles', or with 'graph', 'source' and "
        f"'target', and does not start as the GIN and gSpan formats do: it starts {first[:80]!r}. "
        "Give its columns' names or numbers with --smiles-column, or --id-column, --from-column "
        "and --to-column. For one graph's edge list or matrix, end the file's name in .edges."
    )
