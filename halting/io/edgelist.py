"""A table of one graph's edges: which columns hold the ends and the weights."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from halting.errors import HaltingError
from halting.io.cells import NO_VALUE, is_fraction, is_number, missing_vertices
from halting.io.header import find_header, top_lines, with_first_row_settled
from halting.io.layouts import from_edge_index, from_labelled_matrix
from halting.io.network import Data, Network, by_attribute
from halting.io.notices import HOW_TO_SKIP, warn_of_rows
from halting.io.tables import COMMENT, Column, Dialect, Header, Name, Table, find_names
from halting.io.text import File

HOW_TO_NAME = "Name the two with --from-column and --to-column"
ROW_ID = ("edge_id", "id", "edge", "index", "row", "suid", "key")

_BIOGRID = ("official_symbol_interactor_a", "official_symbol_a")
# Names come in pairs, since beside protein1 and protein2 a column "source" names a database.
_PAIRS: list[tuple[Name, Name]] = [
    (("source", "from", "src", "fromnodeid"), ("target", "to", "dst", "tonodeid")),
    ("fromnode", "tonode"),
    (("tf", "regulator"), ("target", "target_gene")),
    ("bait", "prey"),
    (_BIOGRID, ("official_symbol_interactor_b", "official_symbol_b")),
    *(
        ((f"{stem}1", f"{stem}_1", f"{stem}_a"), (f"{stem}2", f"{stem}_2", f"{stem}_b"))
        for stem in ("node", "vertex", "protein", "gene")
    ),
]
# What pandas and R call the row names of a table that was saved, or saved, read and saved again.
_ROW_NAMES = ("", "Unnamed: 0", "...1")
_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+\w+\s*")
_TRAILING_COMMENT = re.compile(r'^([^,;"#]*\S\s)\s*#(\s.*)?$', re.DOTALL)
# NetworkX writes a tuple for a name, and a dictionary after an edge, without quotes.
_PYTHON = re.compile(r"(?<![^\s,;|])(\([^()\"]*,[^()\"]*\)(?![^\s,;|])|\{(?:['\"].*)?\}(?=\s*$))")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_UNIX_TIME = re.compile(r"(1\d|[89])\d{8}")


@dataclass(frozen=True)
class EdgeColumns:
    """What the user said about the columns. Without a header, their names are 1, 2, 3 …"""

    dialect: Dialect
    source: str | None = None
    target: str | None = None
    weight: str | None = "weight"

    @property
    def end_names(self) -> list[Name]:
        """Every spelling of the two ends' columns, or those that the user gave."""
        return [self.source or name for name, _ in _PAIRS] + [
            self.target or name for _, name in _PAIRS
        ]

    def named_ends(self, header: Header) -> tuple[int, int] | None:
        """Return the positions of the ends' columns, if the header names them."""
        pairs = [(self.source or first, self.target or second) for first, second in _PAIRS]
        found = [tuple(map(header.require, pair)) for pair in pairs if all(map(header.has, pair))]
        if not found:
            return None
        source, target = found[0] if all(map(header.has, pairs[0])) else min(found)
        if source == target:
            raise HaltingError(f"{header.place}: the ends of an edge need two different columns.")
        return source, target

    def is_header(self, header: Header) -> bool:
        """Return whether a line names the ends, or the weights after two other columns."""
        is_an_edge = len(header.names) <= 3 and any(map(is_number, header.names))
        weights = find_names(header.names, self.weight or "weight")
        return not is_an_edge and bool(self.named_ends(header) or min(weights, default=0) > 1)


def weight_names(given: str | None) -> Name:
    """Return the spellings of the column of weights. The second is STRING's."""
    return ("weight", "combined_score") if given is None or given == "weight" else given


def read_edge_list(file: File, given: EdgeColumns) -> Network:
    """Read the edges in the file's order. Vertices come in their order of first appearance."""
    lines = [_plain(line) if re.search("[#({]", line) else line for line in file.lines()]
    if not any(line.strip() and not re.match(r"\s*[#%]+\s", line) for line in lines):
        raise HaltingError(f"{file.place} has no edges.")
    konect = _KONECT.fullmatch(lines[0])
    dialect = replace(given.dialect, header=False) if konect else given.dialect
    wanted = [*given.end_names, given.weight or "weight"]
    header = find_header(top_lines(lines), file.place, wanted, dialect, accept=given.is_header)
    table = Table.read(header, lines)
    table = table.without([line for line, mark in table.marks.items() if mark[-1].isspace()])
    if table.frame.empty:
        raise HaltingError(f"{file.place} has no edges.")
    if not (header.line or konect):
        is_named = given.source or dialect.header is False
        if whole := not is_named and (from_labelled_matrix(table) or from_edge_index(table)):
            return whole
        table = with_first_row_settled(
            table, _is_an_edge(table, given), "Say --header or --no-header"
        )
    header = table.header
    ends = given.named_ends(header) or ((0, 1) if konect else _unnamed_ends(table, given))
    _check_header(table, ends)
    columns = _without_faults(table, ends).columns()
    weight = _weight(header, columns, ends, given.weight, is_konect=bool(konect))
    data: Data = {
        key: column.cells
        for at, (key, column) in enumerate(zip(header.keys, columns, strict=True))
        if at not in (*ends, weight) and column.name not in _ROW_NAMES and header.line
    }
    if weight is not None and columns[weight].cells[0].startswith("{"):
        data = _from_dictionaries(columns[weight], given.weight or "weight")
    elif weight is not None:
        data = {**data, given.weight or "weight": columns[weight].cells}
    sources, targets = (columns[end].cells for end in ends)
    if konect and konect[1] == "bip":  # Each side numbers its vertices from 1.
        sources, targets = [f"left:{v}" for v in sources], [f"right:{v}" for v in targets]
    layout = f"{'KONECT' if konect else 'an edge list'} ({header.described(*ends, weight)})"
    network = Network.from_names(file.place, layout, sources, targets, columns[0].lines, data)
    return replace(network, decimal=header.decimal, is_unweighted=header.has(_BIOGRID))


def _plain(line: str) -> str:
    """Return a line without a comment at its end, and with NetworkX's objects in quotes."""
    if COMMENT.match(line):
        return line
    line = _TRAILING_COMMENT.sub(r"\1", line)
    if '"' in line.partition("{")[0]:
        return line
    return _PYTHON.sub(lambda found: '"{}"'.format(found[0].replace('"', '""')), line)


def _is_an_edge(table: Table, given: EdgeColumns) -> bool:
    """Return whether the first row has a vertex that comes again, or else names and a weight."""
    first, below = table.frame.iloc[0].tolist(), table.frame.iloc[1:]
    ends = list(given.named_ends(table.header) or (0, 1))[: len(first)]
    vertices = set(below[ends].to_numpy().ravel())
    if all(map(is_number, first)) and len(below) > 1:
        # Such are "5 4" above four edges on five vertices, and pandas' "0,1,2" above 0.5 and 1.0.
        counts = first[-1] == str(len(below)) and len(set(first[:-1])) == 1
        if (
            counts
            and first[0].isdecimal()
            and len(first[0]) < 19
            and int(first[0]) >= len(vertices)
        ):
            return False
        if first == ["0", "1", "2"] and all("." in cell for cell in below[2]):
            return False
    if any(first[end] in vertices for end in ends) or first[-1].startswith("{"):
        return True
    return any(map(is_number, first[2:])) and first[:2] != ["0", "1"]


def _unnamed_ends(table: Table, given: EdgeColumns) -> tuple[int, int]:
    """Return the first two columns that can hold vertices, or refuse if others may be meant."""
    header, frame = table.header, table.frame.drop(list(table.faults))
    place, listed = header.place, ", ".join(header.names)[:200]
    if given.source or given.target:
        for name in filter(None, (given.source, given.target)):
            header.require(name)
        raise HaltingError(f"{place}: only one end of the edges is named. {HOW_TO_NAME}.")
    weight = header.find(weight_names(given.weight))
    free = [
        at
        for at, name in enumerate(header.names)
        if at != weight and not (name in _ROW_NAMES and all(map(is_number, frame[at])))
    ]
    if len(free) < 2:
        table.checked()
        raise HaltingError(f"{place} has the columns {listed}. Two columns of vertices are needed.")
    # A table such as id, friend, since has vertices under "id".
    is_numbered = header.find(ROW_ID) == free[0] and frame[free[0]].is_unique
    if len(free) == 3 and is_numbered and weight not in (None, free[1] + 1):
        del free[0]
    is_settled = len(free) == 2 or weight == free[1] + 1
    if not is_settled and _may_be_others([frame[at].tolist() for at in free[:3]], header.line):
        raise HaltingError(
            f"{place} has the columns {listed}, and it is not clear which hold the ends of the "
            f"edges. {HOW_TO_NAME}{'' if header.line else ', by number'}."
        )
    return free[0], free[1]


def _may_be_others(columns: list[list[str]], header: int) -> bool:
    """Return whether a third column may hold vertices, as in "a binds b" and "e1 a b"."""
    first, second, third = columns
    ones, twos, threes = set(first), set(second), set(third) - {"", *NO_VALUE}
    if any(cell.startswith("{") or is_fraction(cell) for cell in threes):
        return False
    earlier, later = len(ones & twos), len(twos & threes)
    if not all(map(is_number, threes)):
        return not earlier or not threes.isdisjoint(ones | twos)
    # A weighted path, typed by hand, also counts its rows in its first column.
    is_path = first[1:] == second[:-1] and second[1:] != third[:-1]
    may_be_ids = len(ones) == len(first) > 2 and (later > earlier or _counts_rows(first))
    may_be_weights = any(map(is_fraction, ones)) and not any(map(is_fraction, twos))
    return (may_be_ids and not is_path) or may_be_weights or bool(header and not earlier)


def _counts_rows(cells: Sequence[str]) -> bool:
    return all(cell == str(row) for row, cell in enumerate(cells, int(cells[0] == "1")))


def _check_header(table: Table, ends: tuple[int, int]) -> None:
    """Refuse a header or a title that may be an edge, as "from to" is in a network of words."""
    header = table.header
    if header.dialect.header or not (header.line or header.titles):
        return
    vertices = set(table.frame[list(ends)].to_numpy().ravel()) - {""}
    for line, cells, _ in [*header.titles, (header.line, header.names, "")]:
        if any(
            cell in vertices and not is_number(cell) for cell in islice(cells, len(header.names))
        ):
            remedy = "--header if the table has one, or --no-header" if header.line else ""
            raise HaltingError(
                f"{header.place}, line {line}: {', '.join(cells)[:60]!r} looks like a header or a "
                f"title, but names a vertex. {f'Say {remedy}' if remedy else 'Give it two ends'}."
            )


def _without_faults(table: Table, ends: tuple[int, int]) -> Table:
    """Refuse the rows that are no edge for certain or, if asked to, list and drop them."""
    header, names = table.header, table.frame[list(ends)]
    place, dialect, faults = header.place, header.dialect, {}
    marks = missing_vertices(names.to_numpy().ravel(), dialect.literal)
    for line, *pair in names[names.isin(marks).any(axis=1)].itertuples() if marks else ():
        mark = next(name for name in pair if name in marks)
        keep = f", but has {mark!r} (if that is a name, say --literal)" if mark else ""
        faults[line] = f"the edge lacks an end{keep}"
    if table.marks and 0 in ends and not dialect.literal:
        vertices = {*names.drop(list(table.marks))[0], *names[ends[1] or ends[0]]}
        for line, name in names[0][list(table.marks)].items():
            if name not in vertices:
                faults[line] = f"{name[:60]!r} may start a comment (if it is a name, say --literal)"
    rows = [f"line {line}: {cause}" for line, cause in sorted((faults | table.faults).items())]
    if rows and not (dialect.skip_invalid and len(rows) < len(names)):
        lines = ", ".join(row[5:].partition(":")[0] for row in rows[1:10])
        others = f" {len(rows):,} rows fail; the next are on lines {lines}." if lines else ""
        raise HaltingError(f"{place}, {rows[0]}.{others} Correct such rows, {HOW_TO_SKIP}.")
    warn_of_rows(f"{place}: skipped {len(rows):,} of {len(names):,} rows:", rows)
    return table.without(faults | table.faults)


def _weight(
    header: Header,
    columns: list[Column],
    ends: tuple[int, int],
    wanted: str | None,
    is_konect: bool,
) -> int | None:
    """Return the column of weights, or of NetworkX's dictionaries. Unnamed, it is the third."""
    others = [at for at in range(len(columns)) if at not in ends]
    if wanted is None or not others:
        return None
    if len(others) == 1 and columns[others[0]].cells[0].startswith("{"):
        return others[0]
    if wanted != "weight":
        if (at := header.require(wanted)) in ends:
            raise HaltingError(
                f"{header.place}: the column {wanted!r} holds vertices, not weights."
            )
        return at
    if header.line:
        return header.find(weight_names(wanted))
    cells = columns[others[0]].cells
    if others == [0] and _counts_rows(cells):
        return None
    are_times = all(map(_UNIX_TIME.fullmatch, cells))
    if is_konect or (others == [2] and not are_times):
        return others[0]
    cause = "the third column looks like times" if are_times else f"there are {len(columns)} fields"
    raise HaltingError(
        f"{columns[0].place_of(0)}: {cause}, and there is no header to say which is the weight. "
        "Give its number with --weight, or say --unweighted."
    )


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
    return by_attribute([parsed[text] for text in column.cells], {weight: 1})
