"""The one table reader. Every cell stays text, and every row keeps its line number."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from halting.errors import HaltingError, suggest
from halting.io.text import File

# A column's name, or several spellings of it in order of preference.
Name = str | tuple[str, ...]

# As a separator, a space stands for any run of spaces and tabs.
SPACE = " "
COMMENT = re.compile(r"\s*[#%]+\s*")
WITHOUT_ROW_NAMES = "If R wrote the file, save it with row.names = FALSE"

_SEPARATORS = ",;\t|"
# The header is looked for in this many lines, and in at most this many with the comments.
_HEADER_WITHIN, _HEADER_WITHIN_COMMENTS = 20, 500


class Row(NamedTuple):
    """The cells of a row, stripped of spaces, and the line on which it starts."""

    line: int
    cells: tuple[str, ...]


def find_names(names: Sequence[str], wanted: Name) -> list[int]:
    """Return where `names` has the most preferred spelling that it has at all.

    Letter case does not matter, nor whether words are joined by a space, ``-`` or ``_``.

    >>> find_names(["Vertex ID", "id"], ("node", "vertex_id", "id"))
    [0]
    """

    def key(name: str) -> str:
        return "_".join(name.casefold().replace("-", " ").split())

    keys = list(map(key, names))
    # A header may be written as a comment.
    bare = [first.lstrip("#%_") for first in keys[:1]]
    for spelling in map(key, _spellings(wanted)):
        for among in (keys, bare):
            if spelling in among:
                return [position for position, name in enumerate(among) if name == spelling]
    return []


def _spellings(name: Name) -> tuple[str, ...]:
    return (name,) if isinstance(name, str) else name


@dataclass(frozen=True)
class Column:
    """One value for each row of a table, or for each graph, and where each was written."""

    name: str
    place: str
    cells: Sequence[Any]
    lines: Sequence[int | None]

    def place_of(self, row: int) -> str:
        """Return the file and, if there is one, the line of a row."""
        return f"{self.place}, line {self.lines[row]}" if self.lines[row] else self.place

    def take(self, rows: Sequence[int | None]) -> "Column":
        """Return the given rows, with an empty cell for each None."""
        return replace(
            self,
            cells=["" if row is None else self.cells[row] for row in rows],
            lines=[None if row is None else self.lines[row] for row in rows],
        )

    def filled(self) -> Sequence[Any]:
        """Return the cells, or refuse an empty one."""
        if "" in self.cells:
            place = self.place_of(self.cells.index(""))
            raise HaltingError(f"{place}: the column {self.name!r} is empty.")
        return self.cells


@dataclass(frozen=True)
class Header:
    """How a table is laid out. Without a header `line` is 0, and the names are 1, 2, 3 …"""

    place: str
    line: int
    separator: str
    names: tuple[str, ...]

    @classmethod
    def numbered(cls, place: str, separator: str, width: int) -> "Header":
        """Return the layout of a table that has no header."""
        return cls(place, 0, separator, tuple(map(str, range(1, width + 1))))

    def has(self, name: Name) -> bool:
        """Return whether some column has the name."""
        return bool(find_names(self.names, name))

    def find(self, name: Name) -> int | None:
        """Return the position of a column, if there is one. Two of one name are refused."""
        found = find_names(self.names, name)
        if len(found) > 1:
            raise HaltingError(
                f"{self.place}, line {self.line}: two columns are named {self.names[found[0]]!r}."
            )
        return found[0] if found else None

    def require(self, name: Name) -> int:
        """Return the position of a column that must be there."""
        if (position := self.find(name)) is not None:
            return position
        spellings = _spellings(name)
        absent = f"{self.place} has no column named {' or '.join(map(repr, spellings))}."
        if not self.line:
            raise HaltingError(f"{absent} With no header, they are 1 to {len(self.names)}.")
        text = self.separator.join(self.names)[:100]
        hint = suggest(spellings[0], self.names)
        raise HaltingError(
            f"{absent} Line {self.line}, taken as its header, reads {text!r}."
            + (f" {hint}" if hint.endswith("?") else "")
        )

    def misfit(self, cells: Sequence[str]) -> str | None:
        """Return why a row does not fit, if it does not. Empty cells may trail."""
        count = len(self.names)
        if len(cells) == count or not any((*cells[count:], *self.names[len(cells) :])):
            return None
        quotes = f"in quotes if it holds {self.separator!r}"
        if self.line:
            # R's write.table gives the row names no cell in the header.
            if len(cells) == count + 1 and self.separator.isspace():
                quotes += f". {WITHOUT_ROW_NAMES}"
            return (
                f"the header has {len(trimmed(self.names))} columns, but this row has "
                f"{len(cells)}. Give one cell per column, {quotes}"
            )
        return (
            f"expected {count} fields, but found {len(cells)}: {str(list(cells))[:80]}. "
            f"Give every row the same fields, each {quotes}"
        )


@dataclass(frozen=True)
class Table:
    """A header, and rows that fit it."""

    header: Header
    rows: list[Row]

    @classmethod
    def checked(cls, header: Header, rows: Iterable[Row]) -> "Table":
        """Return a table, or refuse the first row that does not fit."""
        kept = []
        for row in rows:
            if cause := header.misfit(row.cells):
                raise HaltingError(f"{header.place}, line {row.line}: {cause}.")
            kept.append(row)
        return cls(header, kept)

    def columns(self) -> list[Column]:
        """Return every column of the header."""
        lines = [row.line for row in self.rows]
        return [
            Column(name, self.header.place, [self._cell(row, at) for row in self.rows], lines)
            for at, name in enumerate(self.header.names)
        ]

    @staticmethod
    def _cell(row: Row, position: int) -> str:
        return row.cells[position] if position < len(row.cells) else ""


def trimmed(cells: Sequence[str]) -> tuple[str, ...]:
    """Return the cells up to the last one that is not empty."""
    return tuple(cells[: max((at for at, cell in enumerate(cells, 1) if cell), default=0)])


def read_table(file: File, required: Sequence[Name]) -> Table:
    """Read a table whose header has the `required` columns, and perhaps others."""
    header = find_header(file.lines(), file.place, required)
    for name in required:
        header.require(name)
    return Table.checked(header, rows_below(header, file.lines()))


def find_header(lines: Iterable[str], place: str, wanted: Sequence[Name]) -> Header:
    """Return the line near the top, and the separator, that name most of the wanted columns."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    top, plain = [], 0
    for number, line in islice(filled, _HEADER_WITHIN_COMMENTS):
        top.append((number, line))
        if (plain := plain + (not COMMENT.match(line))) > _HEADER_WITHIN:
            break
    if not top:
        raise HaltingError(f"{place} is empty.")
    ranked = []
    for at, (number, line) in enumerate(top):
        is_plain = not COMMENT.match(line)
        below = next((text for _, text in top[at + 1 :] if not COMMENT.match(text)), "")
        for separator in [mark for mark in _SEPARATORS if mark in line] or [",", SPACE]:
            bare = line.lstrip().lstrip("#%") if separator == SPACE else line
            header = Header(place, number, separator, split_line(bare, separator))
            named = sum(map(header.has, wanted))
            # Titles and comments may use the columns' names too, but are not as wide as a row.
            fits = bool(named) and not (below and header.misfit(split_line(below, separator)))
            if is_plain or fits:
                ranked.append(((named, is_plain, named and separator != SPACE, fits), header))
    if not ranked:
        raise HaltingError(f"{place} starts with nothing but comments.")
    return max(ranked, key=lambda candidate: candidate[0])[1]


def find_separator(line: str) -> str:
    """Return what separates the cells of a row, for a table whose header does not tell.

    >>> find_separator("a;b;0,5"), find_separator('"Washington, DC" Oslo')
    (';', ' ')
    """
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;,")
    try:
        return sniffer.sniff(re.sub('"[^"]*"|\'', "x", line.strip()), "\t;,").delimiter
    except csv.Error:
        # Between spaces, a bar belongs to a name, as in UniProt's sp|P04637|P53_HUMAN.
        return "|" if "|" in line and len(line.split()) == 1 else SPACE


def split_line(line: str, separator: str) -> tuple[str, ...]:
    """Return the cells of one line, which need not be well formed."""
    return tuple(map(str.strip, next(_reader([line[: csv.field_size_limit()]], separator), ())))


def split_rows(lines: Iterable[str], place: str, separator: str, start: int = 0) -> Iterator[Row]:
    """Yield the rows below line `start` that are not blank."""
    reader = _reader(islice(lines, start, None), separator, strict=True)
    line = start + 1
    try:
        for cells in reader:
            if any(stripped := tuple(map(str.strip, cells))):
                yield Row(line, stripped)
            line = start + reader.line_num + 1
    except csv.Error as error:
        too_long = f"a cell may have at most {csv.field_size_limit():,} characters"
        cause = too_long if "field limit" in str(error) else error
        raise HaltingError(f"{place}, line {line}: {cause}. Check its quotation marks.") from error


def rows_below(header: Header, lines: Iterable[str]) -> Iterator[Row]:
    """Yield a table's rows. One that starts like a comment is a row if it looks like one."""
    for row in split_rows(lines, header.place, header.separator, header.line):
        first = row.cells[0]
        if first.startswith(("#", "%")):
            is_lone_mark = header.separator == SPACE and COMMENT.fullmatch(first)
            # A row such as "#12,CCO" that lacks a cell must be refused, not lost.
            is_row = header.separator != SPACE and any(row.cells[1:]) and " " not in first
            if is_lone_mark or (header.misfit(row.cells) and not is_row):
                continue
        # The header comes again where files were joined.
        if not (header.line and row.cells == header.names):
            yield row


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == SPACE:
        lines = (" ".join(line.split()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
