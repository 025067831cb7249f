"""Molecules from a table of SMILES, a .smi file or SDF, whole or in batches."""

import re
from array import array
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs import molecules
from halting.graphs.molecules import InvalidMoleculeError
from halting.io.header import find_header
from halting.io.network import require_attribute
from halting.io.notices import Skipped, refuse_or_list, warn
from halting.io.tables import COMMENT, SPACE, Column, Header, Name, find_names
from halting.io.text import File

SDF_SUFFIXES = (".sdf", ".sd", ".mol")
SMILES_SUFFIXES = (".smi", ".smiles", ".cxsmiles", ".ism", ".can")
# What --vertex-attributes calls the atoms' positions in SDF.
COORDINATES = "coordinates"

# Without a header, the SMILES are looked for in this many rows and columns.
_SAMPLE = 20
_COUNTS = re.compile(r"[ \d]{6,}V[23]000\s*")
# The line that starts a field of SDF, where a number or a remark may follow the name.
_FIELD = re.compile(r"^>(?: [^<\n]*)?<(.*?)>(?:[^>\n]*| *\(.*)$", re.MULTILINE)
# A SMILES with its CXSMILES extension, first in its line or after an id.
_EXTENDED = re.compile(r'^(\s*(?:[^\s"]+\s+)??)([^\s",;]+ \|[^\s|"][^|"]*\|)(?=[\s,;]|$)')


class _Record(NamedTuple):
    """One row or SDF record, and the `cause` if it is known to be faulty."""

    line: int
    id: str
    structure: str
    cells: Mapping[str, str]
    cause: str | None


def read_molecules(file: File, options: ReadOptions) -> Dataset:
    """Read a whole file."""
    (dataset,) = molecule_batches(file, options, None)
    hint = f"{file.place} has no column named 'class'."
    if unused := dataset.unused_columns():
        hint += f" Name one of its columns with --class-column: {', '.join(unused)}."
        hint += " For numbers to regress on, use --target-column."
    return replace(dataset, why_no_classes=hint)


def molecule_batches(file: File, options: ReadOptions, size: int | None) -> Iterator[Dataset]:
    """Yield the file's molecules, `size` rows at a time or all at once, without their classes."""
    if file.name.suffix.lower() in SDF_SUFFIXES:
        records, layout, decimal = _sdf_records(file, options), "SDF", options.decimal
        taken = options.id_names
    else:
        header, smiles_at, id_at = _layout(file, options)
        records, decimal = _table_records(file, header, smiles_at, id_at), header.decimal
        layout = f"SMILES ({header.described(smiles_at, id_at)})"
        taken = tuple(header.names[at] for at in (smiles_at, id_at) if at is not None)
    records, start = _with_ids(records, file.place), 0
    skipped: list[Skipped] = []
    while size or not start:
        batch = _batch(islice(records, size), start, file, layout, options, decimal)
        if not (count := len(batch.ids) + len(batch.skipped)):
            break
        skipped += batch.skipped
        start += count
        if not options.skip_invalid:
            refuse_or_list(file.place, skipped, start, False)
        yield replace(batch, taken=taken)
    if not start:
        raise HaltingError(f"{file.place} has no rows, so there are no molecules.")
    refuse_or_list(file.place, skipped, start, True)


def _batch(
    records: Iterator[_Record],
    start: int,
    file: File,
    layout: str,
    options: ReadOptions,
    decimal: Any,
) -> Dataset:
    kept, skipped, coordinates = [], [], []

    def readable() -> Iterator[Any]:
        for position, record in enumerate(records, start):
            try:
                if record.cause:
                    raise InvalidMoleculeError(record.cause)
                molecule = molecules.from_text(record.structure, options.chemistry)
            except InvalidMoleculeError as error:
                skipped.append(Skipped(position, record.line, record.id, str(error)))
                continue
            kept.append(record)
            if layout == "SDF" and options.vertex_attributes in (COORDINATES, (COORDINATES,)):
                coordinates.append(molecule.GetConformer().GetPositions())
            yield molecule

    graphs = molecules.from_molecules(readable(), options.chemistry)
    if coordinates:
        graphs = replace(graphs, vertex_attributes=np.concatenate(coordinates))
    lines, ids, texts, rows, _ = zip(*kept, strict=True) if kept else [()] * 5
    columns = tuple(
        Column(key.rstrip(), file.place, [row.get(key, "") for row in rows], lines, decimal)
        for key in dict.fromkeys(key for row in rows for key in row if key)
    )
    dataset = make_dataset(file.name.stem, graphs, layout, options, ids)
    return replace(dataset, skipped=tuple(skipped), structures=texts, columns=columns, start=start)


def _with_ids(records: Iterator[_Record], place: str) -> Iterator[_Record]:
    """Put the SMILES in place of an empty id, and notice repeated ids in 16 bytes a row."""
    hashes, lines, blank = array("q"), array("q"), array("q")
    for record in records:
        if record.id:
            hashes.append(hash(record.id))
        (lines if record.id else blank).append(record.line)
        yield record if record.id else record._replace(id=record.structure or f"line {record.line}")
    if blank and lines:
        warn(place, f"{len(blank):,} rows have no id, as on line {blank[0]}. The SMILES stands in")
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    if len(repeats := np.flatnonzero(first[group] != np.arange(len(group)))):
        example = f"line {lines[repeats[0]]} has that of line {lines[first[group[repeats[0]]]]}"
        warn(place, f"{len(repeats):,} rows repeat an id ({example}). See --id-column")


def _table_records(file: File, header: Header, smiles_at: int, id_at: Any) -> Iterator[_Record]:
    keys = header.keys
    # In a .smi file, only the SMILES is required.
    may_be_short = (len(keys), smiles_at, id_at) == (2, 0, 1)
    may_be_short |= not header.line and file.name.suffix.lower() in SMILES_SUFFIXES
    for line, cells, mark in header.rows(_lines(file)):
        # No SMILES starts with a comment's mark, but a faulty cell may.
        if mark and smiles_at == 0:
            is_prose = mark[-1].isspace() or header.separator == SPACE or not any(cells[1:])
            if is_prose or _is_smiles(cells[0].lstrip("#%")):
                continue
        if header.separator == SPACE and id_at == len(keys) - 1 and len(cells) > len(keys):
            cells = (*cells[:id_at], " ".join(cells[id_at:]))
        cause = None if may_be_short and len(cells) < len(keys) else header.misfit(cells)
        cells += ("",) * (len(keys) - len(cells))
        name = "" if id_at is None else cells[id_at]
        yield _Record(line, name, cells[smiles_at], dict(zip(keys, cells, strict=False)), cause)


def _lines(file: File) -> Iterator[str]:
    """Yield the lines, with a SMILES and its extension as one cell."""
    return (_EXTENDED.sub(r'\1"\2"', line) if " |" in line else line for line in file.lines())


def _is_smiles(text: str) -> bool:
    with suppress(HaltingError):
        return molecules.from_smiles(text) is not None
    return False


def _layout(file: File, options: ReadOptions) -> tuple[Header, int, int | None]:
    """Return a table's header, and the positions of its SMILES and its ids."""
    is_smi, dialect = file.name.suffix.lower() in SMILES_SUFFIXES, options
    classes = options.outcome_columns if options.class_column and not options.class_file else ()
    named = [name for name in (options.id_column, *classes) if name]

    def accept(header: Header) -> bool:
        """In a .smi file, a molecule may have the name "smiles"."""
        is_row = is_smi and header.separator != "," and _is_smiles(header.names[0])
        return header.has(options.smiles_names) and not is_row

    if dialect.header is None and not (options.smiles_column or "1").isdigit():
        dialect = replace(dialect, header=True)
    wanted: list[Name] = [options.smiles_names, *named]
    mark = _smi_separator(file) if is_smi else None
    header = find_header(_lines(file), file.place, wanted, dialect, accept, mark, titles=False)
    rows = [cells for _, cells, mark in islice(header.rows(_lines(file)), _SAMPLE) if not mark]
    if options.smiles_column or header.has(options.smiles_names):
        smiles_at = header.require(options.smiles_names)
    else:
        smiles_at = next(iter(_smiles_columns(rows)), 0)
    if is_smi and not header.line:
        # A name may be absent, or hold spaces unless the user has named a column by its number.
        is_wide = header.separator != SPACE or smiles_at or named or options.target_column
        header = header.numbered(max([2, *map(len, rows)]) if is_wide else 2)
    for name in named:
        header.require(name)
    id_at, beside = header.find(options.id_names), header.names[1 - smiles_at : 2 - smiles_at]
    # In a .smi file the name stands beside the SMILES, whatever the header calls it.
    if id_at is None and smiles_at < 2 and beside and (is_smi or (smiles_at and not header.line)):
        is_value = find_names(beside, (*options.class_names, *options.outcome_columns, "class"))
        id_at = None if is_value else 1 - smiles_at
    return header, smiles_at, id_at


def _smi_separator(file: File) -> str:
    """A SMILES holds none of the separators, so the first that comes is the file's."""
    rows = (
        re.sub('"[^"]*"', "x", line.strip()) for line in _lines(file) if not COMMENT.match(line)
    )
    line = next((line for line in rows if re.search(r"[\s,;]", line)), "")
    mark = re.match(r"[^\s,;]*\s*([,;])", line)
    return "\t" if "\t" in line else mark[1] if mark else SPACE


def _smiles_columns(rows: list[tuple[str, ...]]) -> list[int]:
    """Return the columns in which most of the rows have a SMILES."""
    found = [at for row in rows for at, cell in enumerate(row[:_SAMPLE]) if _is_smiles(cell)]
    return [at for at in sorted(set(found)) if 2 * found.count(at) > len(rows)]


def is_bare_table(file: File, options: ReadOptions) -> bool:
    """Return whether a table has SMILES in exactly one column, from its first row on."""
    header = find_header(file.lines(), file.place, [], options, titles=False)
    rows = [cells for _, cells, mark in islice(header.rows(file.lines()), _SAMPLE) if not mark]
    return len(found := _smiles_columns(rows)) == 1 and found[0] in _smiles_columns(rows[:1])


def _sdf_records(file: File, options: ReadOptions) -> Iterator[_Record]:
    properties: dict[str, str] = {}
    for number, (line, text) in enumerate(_sdf_texts(file), 1):
        # RDKit's own fields run on where a blank line is missing, and stop at one too many.
        _, *fields = map(str.strip, _FIELD.split(text.partition("\nM  END")[2][: -len("$$$$\n")]))
        cells = dict(zip(fields[::2], fields[1::2], strict=True))
        properties |= cells
        named = [fields[1::2][at] for at in find_names(fields[::2], options.id_names)]
        title = "" if options.id_column else text.partition("\n")[0].strip()
        is_joined = text.count("\nM  END") > 1
        cause = "several molecules follow without $$$$ between them" if is_joined else None
        yield _Record(line, title or next(iter(named), "") or str(number), text, cells, cause)
    if options.id_column:
        require_attribute(properties, options.id_column, file.place)


def _sdf_texts(file: File) -> Iterator[tuple[int, str]]:
    """Yield each record's first line and text. RDKit's own splitting does not count lines."""
    lines: list[str] = []
    first = 1
    for number, line in enumerate(file.lines(), 1):
        if not line.startswith("$$$$"):
            lines.append(line)
            continue
        yield first, "".join([*_aligned(lines), "$$$$\n"])
        lines, first = [], number + 1
    if any(map(str.strip, lines)):
        yield first, "".join([*_aligned(lines), "\n$$$$\n"])


def _aligned(lines: list[str]) -> list[str]:
    """Put a record's counts on its fourth line, if blank lines above it were added or trimmed."""
    counts = next((at for at, line in enumerate(lines) if _COUNTS.fullmatch(line)), 3)
    if counts < 3:
        return ["\n"] * (3 - counts) + lines
    return lines if any(map(str.strip, lines[: counts - 3])) else lines[counts - 3 :]
