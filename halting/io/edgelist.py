"""An edge list as people save it: which lines are comments, and which is the header."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from halting.errors import HaltingError
from halting.io import first_rows
from halting.io.cells import is_number, warn, warn_of_look_alikes
from halting.io.ends import HOW_TO_NAME, end_names, named_ends, unnamed_ends
from halting.io.network import Data, Network
from halting.io.tables import (
    COMMENT,
    SPACE,
    Column,
    Header,
    Row,
    Table,
    find_header,
    find_names,
    find_separator,
    split_line,
    split_rows,
    trimmed,
)
from halting.io.text import File

_TRAILING_COMMENT = re.compile(r"(?<=\s)#(\s.*)?$", re.DOTALL)
# A comma may belong to the weight: 0,5 or NetworkX's {'weight': 2, 'kind': 1}.
_COMMA_IN_WEIGHT = re.compile(r"[^\s,;]+\s+[^\s,;]+\s+(\{.*\}|-?\d+,\d+)")
_MARKED_NAME = re.compile(r"\s*[#%]\w")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_UNIX_TIME = re.compile(r"(1\d|[89])\d{8}")
_AS_WEIGHTS = "is read as the weights. Say --unweighted if it holds something else"
# What pandas and spreadsheets write where a lookup found no name. NA is a country and a gene.
_NO_VERTEX = ("NaN", "<NA>", "#N/A")
# Titles are looked for in this many lines.
_TITLES_WITHIN = 20


@dataclass(frozen=True)
class EdgeColumns:
    """What the user said about the columns. Without a header, their names are 1, 2, 3 …"""

    header: bool | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = "weight"


def read_edge_list(file: File, given: EdgeColumns) -> Network:
    """Read the edges in the file's order. Vertices come in their order of first appearance."""
    lines, comments = _apart_from_comments(file)
    if not any(map(str.strip, lines)):
        raise HaltingError(f"{file.place} has no edges.")
    header, rows = _with_named_header(lines, file.place, given) or _with_other_header(
        lines, comments, file.place, given
    )
    if header.line:
        rows = [row for row in rows if row.cells != header.names]
    rows = _with_marked_names(header, rows, comments)
    if not rows:
        raise HaltingError(f"{file.place} has no edges.")
    columns = Table.checked(header, rows).columns()
    ends = _ends(header, columns, given)
    data = _edge_data(header, columns, ends, given.weight, is_comment=header.line in comments)
    sources, targets = (columns[end] for end in ends)
    both = np.array([sources.cells, targets.cells], object).ravel(order="F")
    numbers, names = pd.factorize(both)
    vertices = names.tolist()
    if "" in vertices:
        row = int(np.argmax(numbers == vertices.index(""))) // 2
        raise HaltingError(f"{sources.place_of(row)}: a vertex has no name.")
    warn_of_look_alikes(vertices, file.place, "vertices")
    if mark := next((mark for mark in _NO_VERTEX if mark in vertices), None):
        warn(file.place, f"{mark!r} is read as a vertex. If it means none, remove those rows")
    edges = numbers.astype(np.int64).reshape(-1, 2)
    return Network(file.place, vertices, edges, edge_data=data, lines=sources.lines)


def _apart_from_comments(file: File) -> tuple[list[str], dict[int, str]]:
    """Return the lines with the comments blanked, so that their numbers hold, and the comments."""
    lines, comments = [], {}
    for number, line in enumerate(file.lines(), 1):
        if "#" in line or "%" in line:
            if COMMENT.match(line):
                comments[number], line = line, ""
            elif not re.search('[,;"]', line.partition("#")[0]):
                line = _TRAILING_COMMENT.sub("", line)
        lines.append(line)
    return lines, comments


def _with_named_header(
    lines: list[str], place: str, given: EdgeColumns
) -> tuple[Header, list[Row]] | None:
    """Read a table in which some line near the top names the two ends."""
    if given.header is False:
        return None
    header = find_header(lines, place, end_names(given.source, given.target))
    ends = named_ends(header, given.source, given.target)
    if ends is None:
        return None
    names = {header.names[end] for end in ends}
    if any(map(is_number, header.names if len(header.names) <= 3 else names)):
        return None
    rows = _rows(lines, place, header.separator, header.line)
    others = (row.cells for row in rows if row.cells != header.names)
    vertices = {cells[end] for cells in others for end in ends if end < len(cells)}
    above = (split_line(line, header.separator) for line in lines[: header.line - 1])
    edges_above = {cell for cells in above if len(cells) == len(header.names) for cell in cells}
    if given.header or vertices.isdisjoint(names | edges_above):
        return header, rows
    # In a network of words, "from to" is an edge like any other.
    if header.separator == SPACE and ends == (0, 1):
        return None
    raise HaltingError(
        f"{place}, line {header.line}: {', '.join(header.names)} looks like a header, but a "
        "vertex is named in it or above it. Say --header if it is one, or --no-header if it is "
        "an edge."
    )


def _with_other_header(
    lines: list[str], comments: dict[int, str], place: str, given: EdgeColumns
) -> tuple[Header, list[Row]]:
    """Read a table whose header is a comment, has names of its own, or is absent."""
    filled = ((at, line.strip()) for at, line in enumerate(lines, 1) if line.strip(" \t\n,;"))
    top = list(islice(filled, _TITLES_WITHIN)) or [(0, "")]
    body = top[-1][1]
    titles = first_rows.titles(top, "\t" if "\t" in body else _separator(body), place)
    separator = _separator(top[len(titles)][1])
    rows = _rows(lines, place, separator, max(titles, default=0))
    names = trimmed(rows[0].cells) if rows else ()
    numbered = Header.numbered(place, separator, max(len(names), 2))
    if given.header is False or not rows:
        return numbered, rows
    above = max((number for number in comments if number < rows[0].line), default=0)
    if above:
        bare = COMMENT.sub("", comments[above], count=1)
        commented = Header(place, above, separator, trimmed(split_line(bare, separator)))
        if len(commented.names) == len(names) and _is_header(commented, rows, given):
            return commented, rows
    first_rows.check_width(rows, place)
    if given.header or first_rows.starts_with_header(rows, place):
        if not given.header:
            first_rows.check_for_matrix(rows[1:], place, "--header")
        return Header(place, rows[0].line, separator, names), rows[1:]
    first_rows.check_for_matrix(rows, place, "--no-header")
    first_rows.check_for_counts(rows, place)
    return numbered, rows


def _separator(line: str) -> str:
    words = line.split()
    are_numbers = len(words) > 1 and all(is_number(word) and "," not in word for word in words)
    return SPACE if are_numbers or _COMMA_IN_WEIGHT.fullmatch(line) else find_separator(line)


def _rows(lines: list[str], place: str, separator: str, start: int = 0) -> list[Row]:
    lines = [_quote_dictionary(line, separator) if "{" in line else line for line in lines]
    return list(split_rows(lines, place, separator, start))


def _quote_dictionary(line: str, separator: str) -> str:
    """Make one cell of the dictionary that NetworkX writes after an edge."""
    *ends, rest = line.strip().split(None if separator == SPACE else separator, maxsplit=2)
    if len(ends) == 2 and rest.startswith("{") and rest.endswith("}"):
        return separator.join([*ends, '"' + rest.replace('"', '""') + '"'])
    return line


def _is_header(comment: Header, rows: list[Row], given: EdgeColumns) -> bool:
    """Return whether a comment that is as wide as the rows below it names their columns."""
    if any(map(is_number, comment.names)) or first_rows.words_above_numbers(rows):
        return False
    if named_ends(comment, given.source, given.target):
        return True
    if given.weight and (comment.find(given.weight) or 0) > 1:
        return True
    # BioGRID and others glue the mark to a header, whose words stand above numbers.
    is_wide = len(comment.names) > 3 and comment.separator != SPACE
    if is_wide and first_rows.words_above_numbers([Row(comment.line, comment.names), *rows]):
        return True
    return bool(given.header) and first_rows.may_be_an_edge(rows)


def _with_marked_names(header: Header, rows: list[Row], comments: dict[int, str]) -> list[Row]:
    """Settle lines such as ``#python bob``: an edge if that vertex is named elsewhere too."""
    doubtful = []
    for number, line in comments.items():
        cells = trimmed(split_line(line, header.separator))
        if number > header.line and _MARKED_NAME.match(line) and not header.misfit(cells):
            doubtful.append(Row(number, cells))
    if not doubtful:
        return rows
    known = {cell for row in rows for cell in row.cells}
    dropped = [row for row in doubtful if row.cells[0] not in known]
    if dropped:
        place, text = f"{header.place}, line {dropped[0].line}", comments[dropped[0].line].strip()
        remedy = "Put a name that starts with # or % in quotes, or a space after a comment mark"
        # Comments are at home in lists separated by white space, and foreign to CSV.
        if header.separator in ",;":
            raise HaltingError(f"{place}: {text[:60]!r} may be an edge or a comment. {remedy}.")
        more = f", as are {len(dropped) - 1:,} such lines" if len(dropped) > 1 else ""
        warn(place, f"{text[:60]!r} may be an edge, but is read as a comment{more}. {remedy}")
    return sorted(rows + [row for row in doubtful if row.cells[0] in known])


def _ends(header: Header, columns: Sequence[Column], given: EdgeColumns) -> tuple[int, int]:
    if ends := named_ends(header, given.source, given.target):
        return ends
    if given.source or given.target:
        for name in filter(None, (given.source, given.target)):
            header.require(name)
        raise HaltingError(f"{header.place}: only one end of the edges is named. {HOW_TO_NAME}.")
    weight = header.find(given.weight or "weight")
    return unnamed_ends(header, columns, weight)


def _edge_data(
    header: Header,
    columns: list[Column],
    ends: tuple[int, int],
    weight: str | None,
    *,
    is_comment: bool,
) -> Data:
    """Return the other columns. A third one that no true header names holds the weights."""
    others = [column for at, column in enumerate(columns) if at not in ends and column.name]
    if len(others) == 1 and others[0].cells[0].startswith("{"):
        return _from_dictionaries(others[0], weight) if weight else {}
    if weight == "weight" and others and not header.has(weight):
        is_third = ends == (0, 1) and len(columns) == 3
        if is_third and is_comment and is_number(others[0].cells[0]):
            warn(header.place, f"the column {others[0].name!r} {_AS_WEIGHTS}")
            others = [replace(others[0], name=weight)]
        elif is_third and not header.line:
            if all(map(_UNIX_TIME.fullmatch, others[0].cells)):
                warn(header.place, f"the third column looks like times, but {_AS_WEIGHTS}")
            others = [replace(others[0], name=weight)]
        elif not header.line and len(columns) > 3:
            raise HaltingError(
                f"{others[0].place_of(0)}: there are {len(columns)} fields and no header to say "
                "which is the weight. Give its number with --weight, or say --unweighted."
            )
    elif weight and weight != "weight" and header.require(weight) in ends:
        raise HaltingError(f"{header.place}: the column {weight!r} holds vertices, not weights.")
    return {column.name: column.cells for column in others}


def _from_dictionaries(column: Column, weight: str) -> Data:
    """Read NetworkX's dictionaries, in which an absent weight is 1."""
    parsed: dict[str, dict[Any, Any]] = {}
    for row, text in enumerate(column.cells):
        try:
            if text not in parsed:
                parsed[text] = {**ast.literal_eval(_NUMPY_SCALAR.sub(r"\1", text))}
        except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
            raise HaltingError(
                f"{column.place_of(row)}: {text[:60]!r} is not a dictionary such as "
                "{'weight': 2}."
            ) from None
    names = dict.fromkeys(name for values in parsed.values() for name in values)
    absent = {name: 1 if find_names([str(name)], weight) else None for name in names}
    return {
        str(name): [parsed[text].get(name, absent[name]) for text in column.cells] for name in names
    }
