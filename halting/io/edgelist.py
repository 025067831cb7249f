"""A table of one graph's edges: which columns hold the ends and the weights."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from halting.errors import HaltingError
from halting.io.cells import NO_VALUE, is_fraction, is_number, missing_vertices
from halting.io.header import find_header, with_first_row_settled
from halting.io.layouts import from_edge_index, from_labelled_matrix
from halting.io.network import Data, Network, by_attribute
from halting.io.notices import Skipped, refuse_or_list
from halting.io.tables import Column, Dialect, Header, Name, Table, find_names, trimmed
from halting.io.text import File
from halting.parameters import as_float

_HOW_TO_NAME = "Name the two with --from-column and --to-column"
ROW_ID = ("edge_id", "id", "edge", "index", "row", "suid", "key")
BIOGRID = "BioGRID"

_IS_IT_A_HEADER = "Say --header or --no-header"
_SYMBOL_A = ("official_symbol_interactor_a", "official_symbol_a")
# Names come in pairs, since beside protein1 and protein2 a column "source" names a database.
_PAIRS: list[tuple[Name, Name]] = [
    (("source", "from", "src", "fromnodeid"), ("target", "to", "dst", "tonodeid")),
    ("fromnode", "tonode"),
    (("tf", "regulator"), ("target", "target_gene")),
    ("bait", "prey"),
    (_SYMBOL_A, ("official_symbol_interactor_b", "official_symbol_b")),
    *(
        ((f"{stem}1", f"{stem}_1", f"{stem}_a"), (f"{stem}2", f"{stem}_2", f"{stem}_b"))
        for stem in ("node", "vertex", "protein", "gene")
    ),
]
# What pandas and R call the row names of a table that was saved, or saved, read and saved again.
_ROW_NAMES = ("", "Unnamed: 0", "...1")
_NO_ENDS = (*ROW_ID, "graph", "graph_id", "weight", "label", "type", "interaction")
_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+\w+\s*")
_COMMENT = re.compile(r"\s*[#%]+\s")
_TRAILING_COMMENT = re.compile(r'^([^,;"#]*\S\s)\s*#(\s.*)?$', re.DOTALL)
_TUPLE = re.compile(r"(?<![^\s,;|])\([^(),]*,[^()]*\)(?![^\s,;|])")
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
        return [name for pair in self._pairs for name in pair]

    @property
    def _pairs(self) -> list[tuple[Name, Name]]:
        return [(self.source or first, self.target or second) for first, second in _PAIRS]

    def named_ends(self, header: Header) -> tuple[int, int] | None:
        """Return the positions of the ends' columns, if the header names them."""
        pairs = self._pairs
        found = [tuple(map(header.require, pair)) for pair in pairs if all(map(header.has, pair))]
        if not found:
            return None
        source, target = found[0] if all(map(header.has, pairs[0])) else min(found)
        before = [name for name in header.names[:target] if name not in _ROW_NAMES]
        rivals = [name for name in before if not find_names([name], _NO_ENDS)]
        if source > target and rivals and not self.source and header.has("source"):
            raise HaltingError(
                f"{header.place}, line {header.line}: edges may start in the column {rivals[-1]!r} "
                f"or in {header.names[source]!r}, which may instead say where they were found. "
                "Name the right one with --from-column."
            )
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
    lines = [_plain(s) if "#" in s or "(" in s or "{" in s else s for s in file.lines()]
    if not any(line.strip() and not _COMMENT.match(line) for line in lines):
        raise HaltingError(f"{file.place} has no edges.")
    konect = _KONECT.fullmatch(lines[0])
    dialect = replace(given.dialect, header=False) if konect else given.dialect
    wanted = [*given.end_names, given.weight or "weight"]
    header = find_header(lines, file.place, wanted, dialect, given.is_header)
    table = Table.read(header, lines)
    table = table.without([line for line, mark in table.marks.items() if mark[-1].isspace()])
    if table.frame.empty:
        raise HaltingError(f"{file.place} has no edges.")
    if len(header.names) < 2:
        raise HaltingError(f"{file.place} has one column. Two columns of vertices are needed.")
    if not (header.line or konect):
        is_named = given.source or dialect.header is False
        if whole := not is_named and (from_labelled_matrix(table) or from_edge_index(table)):
            return whole
        table = with_first_row_settled(table, _is_an_edge(table, given), _IS_IT_A_HEADER)
    header = table.header
    ends = given.named_ends(header) or ((0, 1) if konect else _unnamed_ends(table, given))
    _check_header(table, ends)
    table = _without_faults(table, ends)
    columns, name = table.columns(), given.weight or "weight"
    is_numbered = header.names[0] in _ROW_NAMES or _counts_rows(columns[0].cells)
    is_numbered &= not find_names(header.names[:1], weight_names(given.weight))
    others = [at for at in range(is_numbered, len(columns)) if header.names[at] and at not in ends]
    weight = _weight(header, [columns[at] for at in others], given.weight, ends, bool(konect))
    keys = header.keys
    data: Data = {name if columns[at] is weight else keys[at]: columns[at].cells for at in others}
    if weight and weight.cells[0].startswith("{"):
        data = _parsed(weight, name)
    pairs = table.frame[list(ends)].to_numpy()
    if konect and konect[1] == "bip":  # Each side numbers its vertices from 1.
        pairs = np.array(["left:", "right:"], object) + pairs
    kind = "KONECT" if konect else BIOGRID if header.has(_SYMBOL_A) else "an edge list"
    layout = f"{kind} ({header.described(*ends, *(at for at in others if columns[at] is weight))})"
    rest = {"edge_data": data, "lines": columns[0].lines, "decimal": header.decimal}
    return Network.from_names(file.place, layout, pairs, (), **rest)


def _plain(line: str) -> str:
    """Return a line without a comment at its end, and with NetworkX's objects in quotes."""
    if _COMMENT.match(line):
        return line
    names, brace, rest = _TRAILING_COMMENT.sub(r"\1", line).partition("{")
    rest = brace + rest
    if re.fullmatch(r"[\s,;|]\{(['\"].*)?\}\s*", names[-1:] + rest) and not names.count('"') % 2:
        rest = '"{}"'.format(rest.rstrip().replace('"', '""'))
    return (names if '"' in names else _TUPLE.sub(r'"\g<0>"', names)) + rest


def _is_an_edge(table: Table, given: EdgeColumns) -> bool:
    """Return whether the first row is like the others, so that it cannot be a header or a count."""
    first, below = table.frame.iloc[0].tolist(), table.frame.iloc[1:]
    ends = list(given.named_ends(table.header) or (0, 1))
    vertices = below[ends].to_numpy().ravel()
    comes_again = any(first[end] in vertices for end in ends)
    if not all(map(is_number, first)):
        return comes_again or any(is_number(cell) or cell[:1] == "{" for cell in first[2:])
    # Such are "5 4" above four edges on five vertices, and pandas' "0,1,2" above 0.5 and 1.0.
    one, two, last = (as_float(first[at]) for at in (0, 1, -1))
    spare = len(below) - last  # 1 if a header follows the counts
    is_count = spare == 0 or (spare == 1 and not all(map(is_number, vertices[:2])))
    counts = len(set(first[:-1])) == 1 and is_count and one >= len(set(vertices)) - 2 * spare
    is_from_pandas = first == ["0", "1", "2"] and all("." in cell for cell in below[2])
    if (counts or is_from_pandas) and len(below) > 1:
        return False
    # Numbers that do not count the columns are vertices, if weighted or in the others' range.
    is_like = len(first) > 2 or any(as_float(vertex) > max(one, two) for vertex in vertices)
    return comes_again or (is_like and (two, last) != (one + 1, one + len(first) - 1))


def _unnamed_ends(table: Table, given: EdgeColumns) -> tuple[int, int]:
    """Return the first two columns that can hold vertices, or refuse if others may be meant."""
    header, frame = table.header, table.frame.drop(list(table.faults))
    place, listed = header.place, ", ".join(header.names)[:200]
    if given.source or given.target:
        for name in filter(None, (given.source, given.target)):
            header.require(name)
        raise HaltingError(f"{place}: only one end of the edges is named. {_HOW_TO_NAME}.")
    weight = header.find(weight_names(given.weight))
    unnamed = [at for at, name in enumerate(header.names) if name in _ROW_NAMES]
    # Names beside anything but one pair of columns may be those of a matrix's rows.
    is_pair = len(header.names) == 3 + (weight is not None) and not set(frame[1]) <= {"0", "1"}
    taken = [weight, *(at for at in unnamed if is_pair or all(map(is_number, frame[at])))]
    free = [at for at in range(len(header.names)) if at not in taken]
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
            f"edges. {_HOW_TO_NAME}{'' if header.line else ', by number'}."
        )
    return free[0], free[1]


def _may_be_others(columns: list[list[str]], header: int) -> bool:
    """Return whether a third column may hold vertices, as in "a binds b" and "e1 a b"."""
    first, second, third = columns
    threes = set(third) - {"", *NO_VALUE}
    if any(cell.startswith("{") or is_fraction(cell) for cell in threes):
        return False
    ones, twos = set(first), set(second)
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
    vertices = table.frame[list(ends)].to_numpy()
    for line, cells in [*header.titles, (header.line, header.names)]:
        # A title above a header can be an edge only if it is as wide as one.
        fits = len(trimmed(cells)) == len(header.names)
        names = [cells[at] for at in ends] if fits else cells[: not header.line]
        found = [name for name in names if name and name in vertices]
        if not all(map(is_number, found)) or (len(found) == 2 and line != header.line):
            remedy = _IS_IT_A_HEADER if header.line else "Give it two ends"
            raise HaltingError(
                f"{header.place}, line {line}: {', '.join(cells)[:60]!r} looks like a header or a "
                f"title, but names a vertex. {remedy}."
            )


def _without_faults(table: Table, ends: tuple[int, int]) -> Table:
    """Refuse the rows that are no edge for certain or, if asked to, list and drop them."""
    names, dialect, faults = table.frame[list(ends)], table.header.dialect, {}
    marks = missing_vertices(names.to_numpy().ravel(), dialect.literal)
    for line, *pair in names[names.isin(list(marks)).any(axis=1)].itertuples() if marks else ():
        faults[line] = marks.get(pair[0]) or marks[pair[1]]
    if table.marks and 0 in ends and not dialect.literal:
        vertices = {*names.drop(list(table.marks))[0], *names[max(ends)]}
        for line in [line for line in table.marks if names.at[line, 0] not in vertices]:
            faults[line] = "this may be a comment (if it is an edge, say --literal)"
    faults |= table.faults
    rows = [Skipped(0, at, " ".join(names.loc[at]), cause) for at, cause in sorted(faults.items())]
    refuse_or_list(table.header.place, rows, len(names), dialect.skip_invalid, "no edges")
    return table.without(faults)


def _weight(
    header: Header, others: list[Column], wanted: str | None, ends: tuple, is_konect: bool
) -> Column | None:
    """Return the column of weights, or of NetworkX's dictionaries. Unnamed, it is the third."""
    if wanted is None or not others:
        return None
    if len(others) == 1 and others[0].cells[0].startswith("{"):
        return others[0]
    if header.line or wanted != "weight":
        at = header.find(weight_names(wanted)) if wanted == "weight" else header.require(wanted)
        return next(
            (one for one in others if at is not None and one.name == header.names[at]), None
        )
    are_times = all(map(_UNIX_TIME.fullmatch, others[0].cells))
    if is_konect or (len(others) == 1 and ends == (0, 1) and not are_times):
        return others[0]
    cause = "the third column looks like times" if are_times else "there are further columns"
    raise HaltingError(
        f"{others[0].place_of(0)}: {cause}, and there is no header to say which is the weight. "
        "Give its number with --weight, or say --unweighted."
    )


def _parsed(column: Column, weight: str) -> Data:
    """Read NetworkX's dictionaries, in which an absent weight is 1."""
    parsed: dict[str, dict[Any, Any]] = {}
    for row, text in enumerate(column.cells):
        try:
            if text not in parsed:
                parsed[text] = {**ast.literal_eval(_NUMPY_SCALAR.sub(r"\1", text))}
        except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
            cause = f"{text[:60]!r} is not a dictionary such as {{'weight': 2}}"
            raise HaltingError(f"{column.place_of(row)}: {cause}.") from None
    return by_attribute([parsed[text] for text in column.cells], {weight: 1})
