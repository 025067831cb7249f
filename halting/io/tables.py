"""The one CSV reader. Every cell stays text, and every row keeps its line number."""

import csv
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import islice
from pathlib import Path

import pandas as pd

from halting.errors import HaltingError
from halting.io.archive import decode

# A column's name, or several spellings of it in order of preference.
Column = str | tuple[str, ...]

_DELIMITERS = ",;\t"
_HEADER_WITHIN = 20


def read_table(
    path: Path | str, required: Sequence[Column], optional: Sequence[Column] = ()
) -> pd.DataFrame:
    """Read a CSV file as a table of strings, indexed by line number.

    The header is the first line that names the `required` columns, in any letter case, and it
    decides between commas, semicolons and tabs. Lines above it and blank rows are skipped, and
    cells are stripped of spaces. Only the columns asked for are returned, each under its first
    spelling; ``table.attrs["header"]`` lists all that the file has, and ``"unused"`` the rest.
    """
    return parse_table(decode(Path(path).read_bytes(), str(path)), str(path), required, optional)


def parse_table(
    text: str, place: str, required: Sequence[Column], optional: Sequence[Column] = ()
) -> pd.DataFrame:
    """Do as `read_table` on text. `place` is what messages call it."""
    start, delimiter, header = _best_header(text, place, required)
    positions = {}
    for column in (*required, *optional):
        names = _spellings(column)
        found = _positions(header, column)
        if len(found) > 1:
            raise HaltingError(
                f"{place}, line {start}: two columns are named {header[found[0]]!r}."
            )
        if found:
            positions[names[0]] = found[0]
        elif column in required:
            raise HaltingError(
                f"{place} has no column named {' or '.join(map(repr, names))}. "
                f"Line {start}, taken as its header, reads {delimiter.join(header)[:100]!r}."
            )
    width = max(position for position, name in enumerate(header, 1) if name)
    lines, rows = [], []
    for line, cells in _rows(text, place, delimiter, start):
        if any(cells[len(header) :]) or len(cells) < width:
            raise HaltingError(
                f"{place}, line {line}: the header has {width} columns, but this row has "
                f"{len(cells)}. Give one cell per column, in quotes if it holds {delimiter!r}."
            )
        # The header comes again where files were joined.
        if cells != header:
            lines.append(line)
            rows.append([cells[position] for position in positions.values()])
    table = pd.DataFrame(rows, pd.Index(lines, name="line"), list(positions), dtype=object)
    table.attrs["header"] = [name for name in header if name]
    table.attrs["unused"] = [n for i, n in enumerate(header) if n and i not in positions.values()]
    return table


def has_columns(text: str, place: str, columns: Sequence[Column]) -> bool:
    """Return whether the text has a header that names all the columns."""
    header = _best_header(text, place, columns)[2]
    return all(_positions(header, column) for column in columns)


def _spellings(column: Column) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def _key(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def _positions(header: list[str], column: Column) -> list[int]:
    """Return where the header has the most preferred spelling that it has at all."""
    for name in _spellings(column):
        if found := [position for position, cell in enumerate(header) if _key(cell) == _key(name)]:
            return found
    return []


def _best_header(text: str, place: str, columns: Sequence[Column]) -> tuple[int, str, list[str]]:
    """Return (line number, delimiter, cells) of the first line that names most of the columns."""
    lines = ((n, line) for n, line in enumerate(StringIO(text, newline=None), 1) if line.strip())
    candidates = [
        (number, delimiter, [cell.strip() for cell in cells])
        for number, line in islice(lines, _HEADER_WITHIN)
        for delimiter in _DELIMITERS
        for cells in csv.reader(
            [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
        )
    ]
    if not candidates:
        raise HaltingError(f"{place} is empty.")
    return max(candidates, key=lambda row: sum(bool(_positions(row[2], c)) for c in columns))


def _rows(text: str, place: str, delimiter: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """Yield (first line, cells) for each row below line `start` that is not blank."""
    lines = islice(StringIO(text, newline=None), start, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield line, stripped
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise HaltingError(f"{place}, line {line}: {error}. Check its quotation marks.") from error
