"""Molecules from a table of SMILES, a .smi file or SDF, whole or in batches."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from halting.datasets.classes import with_own_classes
from halting.datasets.dataset import Dataset, Skipped, report_skipped
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError, suggest
from halting.graphs import molecules
from halting.graphs.molecules import InvalidMoleculeError
from halting.io.header import Top, find_header, top_lines
from halting.io.notices import HOW_TO_SKIP, warn
from halting.io.tables import COMMENT, SPACE, Column, Header, Name, find_names, split_line
from halting.io.text import File

SDF_SUFFIXES = (".sdf", ".sd", ".mol")
SMILES_SUFFIXES = (".smi", ".smiles", ".cxsmiles", ".ism", ".can")
# What --vertex-attributes calls the atoms' positions in SDF.
COORDINATES = "coordinates"

_SHOWN_FAILURES = 10
_COLUMNS_TRIED = 20
_COUNTS = re.compile(r"[ \d]{6,}V[23]000\s*")
# The line that starts a field of SDF, where a number or a remark may follow the name.
_FIELD = re.compile(r"^>(?: [^<\n]*)?<(.*?)>(?:[^>\n]*| *\(.*)$", re.MULTILINE)
# A SMILES with its CXSMILES extension, first in its line or after an id.
_EXTENDED = re.compile(r'^(\s*(?:[^\s"]+\s+)??)([^\s",;]+ \|[^\s|"][^|"]*\|)(?=[\s,;]|$)')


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
    ids, decimal = _Ids(), options.dialect.decimal
    if is_sdf:
        records, layout = _sdf_records(file, options), "SDF"
    else:
        header, smiles_at, id_at = _layout(file, options)
        records, decimal = _table_records(file, header, smiles_at, id_at), header.decimal
        layout = f"SMILES ({header.described(smiles_at, id_at)})"
    records = ids.usable(records)
    skipped: list[Skipped] = []
    start = 0
    while size or not start:
        batch = _batch(islice(records, size), start, file, options, decimal)
        if not (count := len(batch.ids) + len(batch.skipped)):
            break
        if batch.skipped and not options.skip_invalid:
            raise _refusal(file.place, batch.skipped, is_whole=size is None)
        skipped += batch.skipped
        start += count
        yield replace(batch, layout=layout)
    if not start:
        raise HaltingError(f"{file.place} has no rows, so there are no molecules.")
    report_skipped(file.place, skipped, start, "cannot be read")
    ids.report(file.place)


def _batch(
    records: Iterator[_Record], start: int, file: File, options: ReadOptions, decimal: str | None
) -> Dataset:
    kept: list[_Record] = []
    skipped: list[Skipped] = []
    coordinates = []
    is_sdf = file.name.suffix.lower() in SDF_SUFFIXES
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
        Column(
            name.rstrip(),
            file.place,
            [record.cells.get(name, "") for record in kept],
            lines,
            decimal,
        )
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


def _table_records(
    file: File, header: Header, smiles_at: int, id_at: int | None
) -> Iterator[_Record]:
    keys = header.keys
    is_smiles_and_name = (len(keys), smiles_at, id_at) == (2, 0, 1)
    for line, cells, mark in header.rows(_lines(file)):
        # No SMILES starts with a comment's mark, but a faulty cell may.
        if mark and smiles_at == 0:
            is_prose = mark[-1].isspace() or header.separator == SPACE or not any(cells[1:])
            if is_prose or _is_smiles(cells[0].lstrip("#%")):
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


def _lines(file: File) -> Iterator[str]:
    """Yield the lines, with a SMILES and its extension as one cell."""
    return (_EXTENDED.sub(r'\1"\2"', line) if " |" in line else line for line in file.lines())


def _is_smiles(text: str) -> bool:
    try:
        molecules.from_smiles(text)
    except InvalidMoleculeError:
        return False
    return True


def _layout(file: File, options: ReadOptions) -> tuple[Header, int, int | None]:
    """Return a table's header, and the positions of its SMILES and its ids."""
    top, is_smi = top_lines(_lines(file)), file.name.suffix.lower() in SMILES_SUFFIXES
    class_column = None if options.class_file else options.class_column
    named = list(filter(None, [options.id_column, class_column]))

    def is_header(header: Header) -> bool:
        """In a .smi file, a molecule may have the name "smiles"."""
        is_row = is_smi and header.separator != "," and _is_smiles(header.names[0])
        return header.has(options.smiles_names) and not is_row

    is_named = options.smiles_column and not options.smiles_column.isdigit()
    dialect = (
        replace(options.dialect, header=True)
        if is_named and options.header is None
        else options.dialect
    )
    wanted: list[Name] = [options.smiles_names, *named]
    separator = _smi_separator(top) if is_smi else None
    header = find_header(
        top, file.place, wanted, dialect, accept=is_header, separator=separator, titles=False
    )
    if options.smiles_column or (header.line and (header.has(options.smiles_names) or not is_smi)):
        smiles_at = header.require(options.smiles_names)
    else:
        smiles_at = next(iter(_smiles_columns(header, top)), 0)
    if is_smi and not header.line:
        # A name may be absent, or hold spaces unless the user has named a column by its number.
        is_name_last = header.separator == SPACE and not (
            smiles_at or named or options.target_column
        )
        width = (
            2
            if is_name_last
            else max(
                len(split_line(line, header.separator))
                for _, line in top
                if not COMMENT.match(line)
            )
        )
        header = replace(header, names=tuple(map(str, range(1, max(width, 2) + 1))))
    for name in named:
        header.require(name)
    id_at = header.find(options.id_names)
    # In a .smi file the name stands beside the SMILES, whatever the header calls it.
    if (
        id_at is None
        and smiles_at < 2 <= len(header.names)
        and (is_smi or (smiles_at and not header.line))
    ):
        values = (*options.class_names, options.target_column or "class")
        id_at = None if find_names([header.names[1 - smiles_at]], values) else 1 - smiles_at
    return header, smiles_at, id_at


def _smi_separator(top: Top) -> str:
    """A SMILES holds none of the separators, so the first that comes is the file's."""
    rows = (re.sub('"[^"]*"', "x", line.strip()) for _, line in top if not COMMENT.match(line))
    line = next((line for line in rows if re.search(r"[\s,;]", line)), "")
    mark = re.match(r"[^\s,;]*\s*([,;])", line)
    return "\t" if "\t" in line else mark[1] if mark else SPACE


def _smiles_columns(header: Header, top: Top) -> list[int]:
    """Return the columns in which most of the first rows are SMILES."""
    rows = [
        split_line(line, header.separator)
        for at, line in top
        if at > header.line and not COMMENT.match(line)
    ]
    counts = Counter(
        at for row in rows for at, cell in enumerate(row[:_COLUMNS_TRIED]) if _is_smiles(cell)
    )
    return sorted(at for at, count in counts.items() if 2 * count > len(rows))


def is_bare_table(file: File, options: ReadOptions) -> bool:
    """Return whether a table has SMILES in exactly one column, from its first row on."""
    top = top_lines(file.lines())
    header = find_header(top, file.place, [], options.dialect, titles=False)
    if header.line or not find_spec("rdkit") or len(found := _smiles_columns(header, top)) != 1:
        return False
    return any(map(_is_smiles, next(header.rows(file.lines())).cells[found[0] :][:1]))


def _sdf_records(file: File, options: ReadOptions) -> Iterator[_Record]:
    properties: dict[str, None] = {}
    for number, (line, text) in enumerate(_sdf_texts(file), 1):
        parsed = molecules.parse_record(text)
        # RDKit's own fields run on where a blank line is missing, and stop at one too many.
        _, *fields = _FIELD.split(text.partition("\nM  END")[2].removesuffix("$$$$\n"))
        cells = dict(zip(map(str.strip, fields[::2]), map(str.strip, fields[1::2]), strict=True))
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
