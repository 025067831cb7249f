"""Splits an edge list, as people save it, into rows of two names and a weight."""

import ast
import csv
import re
import warnings
from collections.abc import Iterator
from itertools import islice

from halting.errors import HaltingError, HaltingWarning, suggest
from halting.io.tables import has_columns, parse_table

# Line number, source, target and weight. The weight is still as typed.
Edge = tuple[int, str, str, object]
_Row = tuple[int, list[str]]

_SOURCE = ("source", "from", "src", "node1", "node_1", "vertex1", "fromnodeid")
_TARGET = ("target", "to", "dst", "node2", "node_2", "vertex2", "tonodeid")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_COMMENT = re.compile(r"\s*[#%]")
_TRAILING_COMMENT = re.compile(r"\s+#(\s.*)?$")


def parse_edges(text: str, place: str, header: bool | None, weight: str | None) -> list[Edge]:
    """Return the edges in the file's order. The options are those of `read_graph`."""
    if text.startswith("%%MatrixMarket"):
        raise HaltingError(
            f"{place} is a Matrix Market file, not an edge list. In Python, pass "
            "scipy.io.mmread(path) as the graph."
        )
    lines = _without_comments(re.split(r"\r\n?|\n", text), place)
    table = "\n".join(lines)
    if not table.strip():
        raise HaltingError(f"{place} has no edges.")
    named = header is not False and has_columns(table, place, [_SOURCE, _TARGET])
    if named and (edges := _named_columns(table, place, header, weight)):
        return edges
    rows = list(_split(lines, place))
    names = None
    if rows and (_starts_with_header(rows, place) if header is None else header):
        names = rows.pop(0)[1]
    if not rows:
        raise HaltingError(f"{place} has no edges.")
    return _by_position(rows, names, place, weight)


def _without_comments(lines: list[str], place: str) -> list[str]:
    """Blank the comments, so that line numbers hold."""
    kept = []
    for number, line in enumerate(lines, 1):
        if "#" in line or "%" in line:
            glued = re.fullmatch(r"\s*[#%](\w[^\s,;]*)[,;].*", line)
            if glued and glued[1].casefold() not in _SOURCE:
                raise HaltingError(
                    f"{place}, line {number}: {line.strip()[:60]!r} may be an edge or a comment. "
                    "Put a name that starts with # or % in quotes, or a space after a comment mark."
                )
            if _COMMENT.match(line):
                line = ""
            elif not re.search('[,;"]', line.partition("#")[0]):
                line = _TRAILING_COMMENT.sub("", line)
        kept.append(line)
    return kept


def _named_columns(text: str, place: str, header: bool | None, weight: str | None) -> list[Edge]:
    """Read a CSV file whose header names the two ends. Return nothing if that line is an edge."""
    table = parse_table(text, place, [_SOURCE, _TARGET], [weight] if weight else [])
    names = table.attrs["header"]
    sources, targets = table[_SOURCE[0]].tolist(), table[_TARGET[0]].tolist()
    if len(names) <= 3 and any(map(_is_number, names)):
        return []
    if _weight_column(names, place, weight) is None:
        weights = [1.0] * len(table)
    else:
        weights = table[weight].tolist()
    ends = {name for name in names if name.casefold() in _SOURCE + _TARGET}
    if not header and ends & {*sources, *targets}:
        raise HaltingError(
            f"{place}: {', '.join(names)} looks like a header, but also names a vertex. "
            "Say --header if it is one, or --no-header if it is an edge."
        )
    return list(zip(table.index.tolist(), sources, targets, weights, strict=True))


def _weight_column(names: list[str], place: str, weight: str | None) -> int | None:
    lowered = [name.casefold() for name in names]
    if weight is None:
        return None
    if weight.casefold() in lowered:
        return lowered.index(weight.casefold())
    if weight != "weight":
        raise HaltingError(f"{place} has no column named {weight!r}. {suggest(weight, names)}")
    if len(names) > 2:
        warnings.warn(
            f"{place} has the columns {', '.join(names)}. None is named 'weight', so every edge "
            "has weight 1. Name a column with --weight, or say --unweighted.",
            HaltingWarning,
            stacklevel=5,
        )
    return None


def _is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text) is not None


def _delimiter(line: str) -> str:
    """Return what separates the first line's fields, a space standing for any white space."""
    numbers = all(map(_is_number, line.split()))
    # A comma may also belong to the weight: 0,5 or NetworkX's {'weight': 2, 'kind': 1}.
    if numbers or re.fullmatch(r"[^\s,;]+\s+[^\s,;]+\s+(\{.*\}|-?\d+,\d+)", line):
        return " "
    unquoted = re.sub('"[^"]*"', "", line)
    return next((mark for mark in "\t;," if mark in unquoted), " ")


def _split(lines: list[str], place: str) -> Iterator[_Row]:
    delimiter = _delimiter(next((line.strip() for line in lines if line.strip(" \t,;")), ""))
    for number, line in enumerate(lines, 1):
        if delimiter == " " and line.rstrip().endswith("}"):
            cells = line.split(maxsplit=2)
        elif '"' in line:
            try:
                cells = next(
                    csv.reader(
                        [" ".join(line.split()) if delimiter == " " else line.strip()],
                        delimiter=delimiter,
                        skipinitialspace=True,
                        strict=True,
                    )
                )
            except csv.Error as error:
                raise HaltingError(
                    f"{place}, line {number}: {error}. Check its quotation marks."
                ) from error
        else:
            cells = line.split(None if delimiter == " " else delimiter)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _starts_with_header(rows: list[_Row], place: str) -> bool:
    line, first = rows[0]
    if len(first) < 2 or any(map(_is_number, first)) or first[-1].startswith("{"):
        return False
    ends = set(first[:2])
    if any(ends.intersection(cells[:2]) for _, cells in islice(rows, 1, None)):
        return False
    named = first[0].casefold() in _SOURCE and first[1].casefold() in _TARGET
    rest = [cells for _, cells in rows[1:101]]
    if named or (rest and any(all(map(_is_number, column)) for column in zip(*rest, strict=False))):
        return True
    if rest:
        warnings.warn(
            f"{place}, line {line}: {first[0]!r} and {first[1]!r} occur nowhere else, and are "
            "read as an edge. If they are column names say --header, and if not --no-header.",
            HaltingWarning,
            stacklevel=4,
        )
    return False


def _by_position(
    rows: list[_Row], names: list[str] | None, place: str, weight: str | None
) -> list[Edge]:
    first_line, first = rows[0]
    width = len(names or first)
    if names:
        column = _weight_column(names, place, weight)
        if column in (0, 1):
            raise HaltingError(
                f"{place} has the columns {', '.join(names)}. Two columns of vertices must come "
                "before the weight."
            )
    else:
        column = 2 if weight and width > 2 else None
        if column and (width > 3 or (weight != "weight" and not first[2].startswith("{"))):
            raise HaltingError(
                f"{place}, line {first_line}: there are {width} fields and no header to say which "
                "is the weight. Add a header, or say --unweighted to use the first two only."
            )
    edges: list[Edge] = []
    for line, cells in rows:
        if len(cells) != width or width < 2:
            raise HaltingError(
                f"{place}, line {line}: expected {max(width, 2)} fields, but found {len(cells)}: "
                f"{str(cells)[:80]}. Every edge needs two vertices, and a weight if any has one."
            )
        if cells != names:
            value: object = 1.0 if column is None else cells[column]
            if column is not None and cells[column].startswith("{"):
                value = _attribute(cells[column], weight)
            edges.append((line, cells[0], cells[1], value))
    return edges


def _attribute(text: str, name: str | None) -> object:
    """Return the weight in the dictionary that NetworkX writes after an edge, or else the text."""
    try:
        return ast.literal_eval(text).get(name, 1.0)
    except (AttributeError, SyntaxError, TypeError, ValueError):
        return text
