"""Molecules from a table of SMILES, a .smi file or SDF, whole or in batches."""

import re
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from halting.datasets.classes import with_own_classes
from halting.datasets.dataset import HOW_TO_SKIP, Dataset, Skipped, report_skipped
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError, suggest
from halting.graphs import molecules
from halting.graphs.molecules import InvalidMoleculeError
from halting.io.cells import warn
from halting.io.tables import (
    COMMENT,
    SPACE,
    Column,
    Header,
    find_header,
    find_names,
    rows_below,
    split_line,
)
from halting.io.text import File

SDF_SUFFIXES = (".sdf", ".sd", ".mol")
SMILES_SUFFIXES = (".smi", ".smiles", ".cxsmiles", ".ism", ".can")
# What --vertex-attributes calls the atoms' positions in SDF.
COORDINATES = "coordinates"

_SHOWN_FAILURES = 10
_COUNTS = re.compile(r"[ \d]{6,}V[23]000\s*")


class _Record(NamedTuple):
    """One row or SDF record. It has a `molecule`, or else a `cause`."""

    line: int
    id: str
    structure: str
    cells: Mapping[str, str]
    molecule: Any = None
    cause: str = ""


def read_molecules(file: File, options: ReadOptions) -> Dataset:
    """Read a whole file, with its classes."""
    (dataset,) = molecule_batches(file, options, None)
    if not dataset.ids:
        raise HaltingError(f"No molecule of {file.place} can be read.")
    names = [column.name for column in dataset.columns]
    taken = find_names(names, options.id_names) + find_names(names, options.smiles_names)
    hint = f"{file.place} has no column named 'class'."
    if unused := [name for position, name in enumerate(names) if position not in taken]:
        hint += f" Name one of its columns with --class-column: {', '.join(unused)}."
        hint += " For numbers to regress on, use --target-column."
    return with_own_classes(replace(dataset, why_no_classes=hint), options, options.class_names)


def molecule_batches(file: File, options: ReadOptions, size: int | None) -> Iterator[Dataset]:
    """Yield the file's molecules, `size` rows at a time or all at once, without their classes."""
    try:
        molecules.chem()
    except HaltingError as error:
        raise HaltingError(f"{file.place}: {error}") from error
    is_sdf = file.name.suffix.lower() in SDF_SUFFIXES
    ids = _Ids()
    records = ids.usable(_sdf_records(file, options) if is_sdf else _table_records(file, options))
    skipped: list[Skipped] = []
    start = 0
    while size or not start:
        batch = _batch(islice(records, size), start, file, options, is_sdf)
        if not (count := len(batch.ids) + len(batch.skipped)):
            break
        if batch.skipped and not options.skip_invalid:
            raise _refusal(file.place, batch.skipped, is_whole=size is None)
        skipped += batch.skipped
        start += count
        yield batch
    if not start:
        raise HaltingError(f"{file.place} has no rows, so there are no molecules.")
    report_skipped(file.place, skipped, start, "cannot be read")
    ids.report(file.place)


def _batch(
    records: Iterator[_Record], start: int, file: File, options: ReadOptions, is_sdf: bool
) -> Dataset:
    kept: list[_Record] = []
    skipped: list[Skipped] = []
    coordinates = []
    with_coordinates = is_sdf and options.vertex_attributes in (COORDINATES, (COORDINATES,))

    def readable() -> Iterator[Any]:
        for position, record in enumerate(records, start):
            if record.molecule is None:
                skipped.append(Skipped(position, record.line, record.id, record.cause))
                continue
            kept.append(record._replace(molecule=None))
            if with_coordinates:
                coordinates.append(record.molecule.GetConformer().GetPositions())
            yield record.molecule

    graphs = molecules.from_molecules(readable(), atom_details=options.atom_details)
    if coordinates:
        graphs = replace(graphs, vertex_attributes=np.concatenate(coordinates))
    lines = [record.line for record in kept]
    names = dict.fromkeys(name for record in kept for name in record.cells)
    columns = [
        Column(name.rstrip(), file.place, [record.cells.get(name, "") for record in kept], lines)
        for name in names
    ]
    return Dataset(
        file.name.stem,
        graphs,
        None,
        tuple(record.id for record in kept),
        skipped=tuple(skipped),
        structures=tuple(record.structure for record in kept),
        options=options,
        columns=tuple(columns),
        start=start,
    )


def _refusal(place: str, failed: tuple[Skipped, ...], *, is_whole: bool) -> HaltingError:
    lines = ", ".join(str(row.line) for row in failed[1:_SHOWN_FAILURES])
    more = " …" if len(failed) > _SHOWN_FAILURES else ""
    count = f"{len(failed):,} rows fail {'in all' if is_whole else 'so far'}"
    others = f" {count}; the others are on lines {lines}{more}." if lines else ""
    return HaltingError(
        f"{place}, line {failed[0].line}: {failed[0].cause}.{others} Correct such rows, "
        f"{HOW_TO_SKIP}."
    )


def _table_records(file: File, options: ReadOptions) -> Iterator[_Record]:
    header, smiles_at, id_at = _layout(file, options)
    if options.class_column and not options.class_file:
        header.require(options.class_column)
    # Spaces tell apart two columns of one name, which are refused only if they are asked for.
    keys = [name + " " * header.names[:at].count(name) for at, name in enumerate(header.names)]
    is_smiles_and_name = (len(keys), smiles_at, id_at) == (2, 0, 1)
    for line, cells in rows_below(header, file.lines()):
        if smiles_at == 0 and cells[0].startswith("#"):
            continue
        if header.separator == SPACE and id_at == len(keys) - 1 and len(cells) > len(keys):
            cells = (*cells[:id_at], " ".join(cells[id_at:]))
        # In a .smi file, only the SMILES is required.
        is_enough = len(cells) < len(keys) and (not header.line or is_smiles_and_name)
        cause = None if is_enough else header.misfit(cells)
        cells += ("",) * (len(keys) - len(cells))
        smiles = cells[smiles_at]
        values = {key: cell for key, cell in zip(keys, cells, strict=False) if key.strip()}
        record = _Record(line, "" if id_at is None else cells[id_at], smiles, values)
        try:
            if cause:
                raise InvalidMoleculeError(cause)
            record = record._replace(molecule=molecules.from_smiles(smiles))
        except InvalidMoleculeError as error:
            record = record._replace(cause=str(error))
        yield record


def _layout(file: File, options: ReadOptions) -> tuple[Header, int, int | None]:
    """Return a table's header, and the positions of its SMILES and its ids."""
    named = [options.id_column, None if options.class_file else options.class_column]
    header = find_header(file.lines(), file.place, [options.smiles_names, *filter(None, named)])
    is_smi = file.name.suffix.lower() in SMILES_SUFFIXES
    if is_smi and not options.smiles_column and not _is_header(header, options):
        header = _smi_layout(file, is_named=any([*named, options.target_column]))
        return header, 0, header.require(options.id_column) if options.id_column else 1
    id_at = header.require(options.id_column) if options.id_column else None
    smiles_at = header.require(options.smiles_names)
    id_at = header.find(options.id_names) if id_at is None else id_at
    # In a .smi file the name follows the SMILES, whatever the header calls it.
    if id_at is None and is_smi and smiles_at == 0 and len(header.names) > 1:
        values = (*options.class_names, options.target_column or "")
        id_at = None if find_names(header.names[1:2], values) else 1
    return header, smiles_at, id_at


def _is_header(header: Header, options: ReadOptions) -> bool:
    """Return whether a line names the column of SMILES, and is not a molecule of that name."""
    if not header.has(options.smiles_names):
        return False
    try:
        molecules.from_smiles(header.names[0])
    except InvalidMoleculeError:
        return True
    return header.separator == ","


def _smi_layout(file: File, *, is_named: bool) -> Header:
    """Return the layout of rows of a SMILES and its name, which may hold anything but a tab.

    If the user has named a column by its number, spaces separate further columns.
    """
    rows = (line for _, line in file.filled_lines() if not COMMENT.match(line))
    # A SMILES holds none of the separators, so the first that comes is the file's.
    line = next((line for line in rows if re.search(r"[\s,;]", line)), "")
    mark = re.match(r"[^\s,;]*\s*([,;])", line)
    separator = "\t" if "\t" in line else mark[1] if mark else SPACE
    width = 2 if separator == SPACE and not is_named else max(len(split_line(line, separator)), 2)
    return Header.numbered(file.place, separator, width)


def _sdf_records(file: File, options: ReadOptions) -> Iterator[_Record]:
    properties: dict[str, None] = {}
    for number, (line, text) in enumerate(_sdf_texts(file), 1):
        parsed = molecules.parse_record(text)
        names = list(parsed.GetPropNames()) if parsed else []
        cells = {name.strip(): parsed.GetProp(name).strip() for name in names}
        properties |= dict.fromkeys(cells)
        named = [cells[list(cells)[at]] for at in find_names(list(cells), options.id_names)]
        title = "" if options.id_column else text.partition("\n")[0].strip()
        record = _Record(line, title or next(iter(named), "") or str(number), text, cells)
        try:
            if text.count("\nM  END") > 1:
                raise InvalidMoleculeError("several molecules follow without $$$$ between them")
            record = record._replace(molecule=molecules.standardized(parsed))
        except InvalidMoleculeError as error:
            record = record._replace(cause=str(error))
        yield record
    if options.id_column and not find_names(list(properties), options.id_column):
        hint = suggest(options.id_column, properties) if properties else ""
        raise HaltingError(f"{file.place} has no property {options.id_column!r}. {hint}".strip())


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


class _Ids:
    """Gives every row an id, and notices those that are not the row's own in 16 bytes a row."""

    def __init__(self) -> None:
        self._hashes, self._lines, self._blank = array("q"), array("q"), array("q")

    def usable(self, records: Iterator[_Record]) -> Iterator[_Record]:
        """Yield the records, with the SMILES in place of an empty id."""
        for record in records:
            if record.id:
                self._hashes.append(hash(record.id))
                self._lines.append(record.line)
            else:
                self._blank.append(record.line)
            yield record._replace(id=record.id or record.structure or f"line {record.line}")

    def report(self, place: str) -> None:
        """Warn of empty ids among given ones, and of repeated ids."""
        remarks = []
        if self._blank and self._lines:
            remarks.append(
                f"{len(self._blank):,} rows have no id, so their SMILES stands in (the first is on "
                f"line {self._blank[0]})"
            )
        _, first, group = np.unique(self._hashes, return_index=True, return_inverse=True)
        if len(repeats := np.flatnonzero(first[group] != np.arange(len(group)))):
            line, earlier = self._lines[repeats[0]], self._lines[first[group[repeats[0]]]]
            remarks.append(
                f"{len(repeats):,} rows repeat an id (line {line} has that of line {earlier})"
            )
        if remarks:
            warn(place, f"{'; '.join(remarks)}. Another column can be named with --id-column")
