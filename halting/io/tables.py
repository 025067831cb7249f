"""Rows of text as a data frame. Every cell stays text, and every row keeps its line number.

The csv module splits the rows. pandas' own parser pads a row that lacks a cell without a word, so
that its values land in the wrong columns, and it does not tell on which line a row stood.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from halting.errors import HaltingError, suggest
from halting.io.cells import SPREADSHEET_ERRORS, as_floats, with_decimal_points
from halting.resources import require_memory

# A column's name, or several spellings of it in order of preference.
Name = str | tuple[str, ...]

# As a separator, a space stands for any run of spaces and tabs.
SPACE = " "
COMMENT = re.compile(rf"(?!\s*({'|'.join(map(re.escape, SPREADSHEET_ERRORS))}))\s*[#%]+\s*")
FROM_R = "If R wrote the file, save it with col.names = NA"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The reader options that hold for every table. `ReadOptions` describes them."""

    header: bool | None = None
    decimal: str | None = None
    literal: bool = False
    skip_invalid: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise HaltingError(f"decimal must be 'point' or 'comma', not {self.decimal!r}.")


class Row(NamedTuple):
    """The line on which a row starts, and its stripped cells."""

    line: int
    cells: tuple[str, ...]


def find_names(names: Sequence[str], wanted: Name) -> list[int]:
    """Return where `names` has the most preferred spelling that it has at all.

    Letter case does not matter, nor whether words are joined by a space, ``-`` or ``_``.

    >>> find_names(["Vertex ID", "id"], ("node", "vertex_id", "id"))
    [0]
    """
    keys = _keys(tuple(names))
    # A header may be written as a comment.
    bare = [first.lstrip("#%_") for first in keys[:1]]
    for spelling in _keys(spellings(wanted)):
        for among in (keys, bare):
            if spelling in among:
                return [position for position, name in enumerate(among) if name == spelling]
    return []


@lru_cache
def _keys(names: tuple[str, ...]) -> list[str]:
    return ["_".join(name.casefold().replace("-", " ").split()) for name in names]


def spellings(name: Name) -> tuple[str, ...]:
    """Return the one or more spellings of a name."""
    return (name,) if isinstance(name, str) else name


@dataclass(frozen=True)
class Column:
    """One value for each row of a table, or for each graph, and where each was written."""

    name: str
    place: str
    cells: Sequence[Any]
    lines: Sequence[int | None]
    decimal: str | None = None

    def place_of(self, row: int) -> str:
        """Return the file and, if there is one, the line of a row."""
        return f"{self.place}, line {self.lines[row]}" if self.lines[row] else self.place

    def take(self, rows: Sequence[int | None]) -> "Column":
        """Return the given rows, with an empty cell for each None."""
        cells = ["" if row is None else self.cells[row] for row in rows]
        lines = [None if row is None else self.lines[row] for row in rows]
        return replace(self, cells=cells, lines=lines)

    def filled(self) -> Sequence[Any]:
        """Return the cells, or refuse an empty one."""
        if "" in self.cells:
            place = self.place_of(self.cells.index(""))
            raise HaltingError(f"{place}: the column {self.name!r} is empty.")
        return self.cells

    def floats(self) -> np.ndarray:
        """Return each cell's number, or NaN where it has no finite one."""
        return as_floats(with_decimal_points(self.cells, self.decimal, self.place_of))


@dataclass(frozen=True)
class Header:
    """How a table is laid out. Without a header `line` is 0, and the names are 1, 2, 3 …

    `titles` are the rows above the table, other than comments.
    """

    place: str
    line: int
    separator: str
    names: tuple[str, ...]
    dialect: Dialect
    titles: tuple[Row, ...] = ()

    @property
    def decimal(self) -> str | None:
        """The style of the numbers, as `with_decimal_points` takes it."""
        return self.dialect.decimal or ("either" if self.separator == ";" else None)

    @property
    def keys(self) -> list[str]:
        """The names, with spaces after those that come twice: they are refused only if used."""
        count, last = Counter(filter(None, self.names)), {n: at for at, n in enumerate(self.names)}
        return [n + " " * (count[n] > 1) * (1 + (last[n] == at)) for at, n in enumerate(self.names)]

    def numbered(self, width: int) -> "Header":
        """Return the same layout with columns that are named by their numbers."""
        return replace(self, names=tuple(map(str, range(1, width + 1))))

    def has(self, name: Name) -> bool:
        """Return whether some column has the name."""
        return bool(find_names(self.names, name))

    def find(self, name: Name) -> int | None:
        """Return the position of a column, if there is one. Two of one name are refused."""
        found = find_names(self.names, name)
        if len(found) > 1:
            name = self.names[found[0]]
            raise HaltingError(f"{self.place}, line {self.line}: two columns are named {name!r}.")
        return found[0] if found else None

    def require(self, name: Name) -> int:
        """Return the position of a column that must be there."""
        if (position := self.find(name)) is not None:
            return position
        absent = f"{self.place} has no column named {' or '.join(map(repr, spellings(name)))}."
        if not self.line:
            raise HaltingError(f"{absent} With no header, they are 1 to {len(self.names)}.")
        text, hint = self.separator.join(self.names)[:100], suggest(spellings(name)[0], self.names)
        hint = f" {hint}" if hint.endswith("?") else ""
        raise HaltingError(f"{absent} Line {self.line}, taken as its header, reads {text!r}.{hint}")

    def described(self, *used: int | None) -> str:
        """Return the columns that are used and where the header is, for the line on the file."""
        names = ", ".join(repr(self.names[at]) for at in used if at is not None)
        titles = f", title to line {self.titles[-1].line}" if self.titles else ""
        where = f"header on line {self.line}" if self.line else "no header"
        return f"columns {names}; {where}{titles}"

    def misfit(self, cells: Sequence[str]) -> str | None:
        """Return why a row does not fit, if it does not. Empty cells may trail."""
        count = len(self.names)
        if len(cells) >= count and not any(cells[count:]):
            return None
        is_from_r = self.line and len(cells) == count + 1 and self.separator.isspace()
        return (
            f"the {'header' if self.line else 'first row'} has {count} columns, but this row has "
            f"{len(cells)}. Give one cell per column, in quotes if it holds {self.separator!r}"
            + (f". {FROM_R}" if is_from_r else "")
        )

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, tuple[str, ...], str]]:
        """Yield the line and cells of each row, and its comment mark if it may be a comment."""
        start = max([self.line, *(title.line for title in self.titles)])
        taken: list[str] = []  # the lines of the row that is being split

        def plain_lines() -> Iterator[str]:
            for line in islice(lines, start, None):
                if not taken and ("#" in line or "%" in line or '"' in line):
                    line = self._plain(line)
                taken.append(line)
                yield line

        number = start + 1
        try:
            for split in _reader(plain_lines(), self.separator, strict=True):
                # Two stray quotation marks would swallow the rows between them.
                may_be_rows = len(taken) > 1 and not self.dialect.literal
                if may_be_rows and all(self._bare_cells(line) for line in taken if line.strip()):
                    raise csv.Error(
                        "a quoted cell takes in lines that may be rows of their own (if it is one "
                        "cell, say --literal)"
                    )
                # Words between spaces need stripping only if they were quoted.
                is_bare = self.separator == SPACE and '"' not in taken[0]
                cells = tuple(split if is_bare else map(str.strip, split))
                mark = ("#" in taken[0] or "%" in taken[0]) and COMMENT.match(taken[0])
                # The header comes again where files were joined.
                if any(cells) and not (self.line and cells[: len(self.names)] == self.names):
                    yield number, cells, mark[0] if mark else ""
                number += len(taken)
                taken.clear()
        except csv.Error as error:
            too_long = f"a cell may have at most {csv.field_size_limit():,} characters"
            cause = too_long if "field limit" in str(error) else error
            place = f"{self.place}, line {number}"
            raise HaltingError(f"{place}: {cause}. Check its quotation marks.") from error

    def _plain(self, line: str) -> str:
        """Blank a line that can only be a comment, and make a lone ditto mark text."""
        if mark := COMMENT.match(line):
            count = len(trimmed(split_line(line, self.separator)))
            fits, is_split = count == len(self.names), count > 1 and self.separator != SPACE
            # A row such as "#12,CCO" that lacks a cell must be refused, not lost.
            may_be_a_row = (fits and is_split) if mark[0][-1].isspace() else (fits or is_split)
            return line if may_be_a_row else ""
        if line.count('"') % 2 and '"' in (cells := self._bare_cells(line)):
            return self.separator.join('""""' if cell == '"' else cell for cell in cells)
        return line

    def _bare_cells(self, line: str) -> tuple[str, ...]:
        """Return a line's cells if it is a whole row with its quotation marks taken for text."""
        separator = None if self.separator == SPACE else self.separator
        cells = tuple(map(str.strip, line.split(separator)))
        return () if self.misfit(cells) else cells


@dataclass(frozen=True)
class Table:
    """A frame of text whose index is the lines, and whose columns are numbered from 0.

    By line, `faults` says why a row does not fit, and `marks` has those that may be comments.
    """

    header: Header
    frame: pd.DataFrame
    faults: dict[int, str]
    marks: dict[int, str]

    @classmethod
    def read(cls, header: Header, lines: Iterable[str]) -> "Table":
        """Read all rows. One that does not fit is cut or padded to the header's width."""
        width, cells_of, faults, marks = len(header.names), {}, {}, {}
        for line, cells, mark in header.rows(lines):
            cells_of[line] = cells[:width]
            if len(cells) != width and (cause := header.misfit(cells)):
                faults[line] = cause
            if mark:
                marks[line] = mark
        require_memory(16 * width * len(faults), f"{header.place} has rows that do not fit, which")
        cells_of |= {line: (*cells_of[line], *[""] * width)[:width] for line in faults}
        frame = pd.DataFrame(list(cells_of.values()), list(cells_of), range(width), dtype=object)
        return cls(header, frame, faults, marks)

    def without(self, lines: Collection[int]) -> "Table":
        """Return the table apart from some rows."""
        gone = set(lines)
        faults = {line: cause for line, cause in self.faults.items() if line not in gone}
        marks = {line: mark for line, mark in self.marks.items() if line not in gone}
        return Table(self.header, self.frame.drop(list(gone)), faults, marks) if gone else self

    def checked(self) -> "Table":
        """Return the table, or refuse the first row that does not fit."""
        for line, cause in self.faults.items():
            raise HaltingError(f"{self.header.place}, line {line}: {cause}.")
        return self

    def columns(self) -> list[Column]:
        """Return every column of the header."""
        header, lines = self.header, self.frame.index.tolist()
        named = zip(header.names, self.frame.to_numpy().T.tolist(), strict=True)
        return [Column(name, header.place, cells, lines, header.decimal) for name, cells in named]


def trimmed(cells: Sequence[str]) -> tuple[str, ...]:
    """Return the cells up to the last one that is not empty."""
    return tuple(cells[: max((at for at, cell in enumerate(cells, 1) if cell), default=0)])


def split_line(line: str, separator: str) -> tuple[str, ...]:
    """Return the cells of one line, which need not be well formed."""
    with suppress(csv.Error):
        return tuple(map(str.strip, next(_reader([line], separator), ())))
    return (line,)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == SPACE:
        lines = map(" ".join, map(str.split, lines))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
