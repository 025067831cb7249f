"""Tables that give some vertices a label or a weight: which column is which."""

from collections.abc import Collection, Sequence

from halting.errors import HaltingError
from halting.io.cells import is_number, warn
from halting.io.tables import (
    COMMENT,
    SPACE,
    Column,
    Header,
    Name,
    Table,
    find_header,
    find_separator,
    rows_below,
    split_line,
    trimmed,
)
from halting.io.text import File

VERTEX = ("vertex", "node", "vertex_id", "node_id", "id")
_GENE = ("symbol", "gene_symbol", "gene_name", "gene_id")
_NODE = ("node", *VERTEX, "nodeid", "name", "gene", "protein", "seed", *_GENE)
_LABEL = ("label", "class", "value")
_WEIGHT = ("weight", "score", "value")


def read_vertex_labels(
    file: File, known: Collection[str], node: str | None, label: str | None
) -> tuple[Column, Column]:
    """Return the columns of vertices and of labels. `known` holds the graph's vertices."""
    header, columns = _read(file, known, [node or _NODE, label or _LABEL])
    taken = 1 if _is_series(header) else header.find(label or _LABEL)
    nodes = _node_column(header, columns, known, node, taken)
    others = [at for at, name in enumerate(header.names) if name and at != nodes]
    if label:
        return columns[nodes], columns[header.require(label)]
    named = [at for name in _LABEL if (at := header.find(name)) is not None]
    if not others:
        raise HaltingError(
            f"{file.place} lists nodes without labels. Give a table of nodes and labels or, to "
            "find the vertices that belong with these, use halting laplacian rank --seeds."
        )
    if not named:
        if len(others) > 1:
            raise HaltingError(
                f"{file.place} has the columns {', '.join(header.names)}. Give a table of nodes "
                "and labels, or name the labels' column with --label-column."
            )
        return columns[nodes], columns[others[0]]
    # Gephi's "Label" is the text shown beside each vertex, so that nearly all of them differ.
    counts = {at: len(set(columns[at].cells)) for at in named}
    cells = columns[named[0]].cells
    is_text = cells == columns[nodes].cells or not all(map(is_number, filter(None, cells)))
    is_display = 2 * counts[named[0]] > len(cells) and is_text
    chosen = min(named, key=counts.__getitem__) if is_display else named[0]
    if len(named) > 1 or (is_display and len(others) > 1 and counts[chosen] > 2):
        rest = ", ".join(repr(header.names[at]) for at in others if at != chosen)
        used = f"the labels are read from {header.names[chosen]!r}, not from {rest}"
        warn(file.place, f"{used}. Name their column with --label-column")
    return columns[nodes], columns[chosen]


def read_vertex_weights(
    file: File, known: Collection[str], node: str | None, weight: str | None
) -> tuple[Column, Column | None]:
    """Return the columns of vertices and, if there is one, of weights."""
    header, columns = _read(file, known, [node or _NODE, weight or _WEIGHT])
    weights = header.require(weight) if weight else header.find(_WEIGHT)
    nodes = _node_column(header, columns, known, node, weights)
    others = [at for at, name in enumerate(header.names) if name and at != nodes]
    if weights is None and others and not header.line:
        if len(others) > 1:
            raise HaltingError(
                f"{file.place} has {len(columns)} fields a row and no header. Give one seed a "
                "line, perhaps with its weight."
            )
        weights = others[0]
    elif weights is None and others:
        rest = ", ".join(header.names[at] for at in others)
        remedy = "name it with --seed-weight"
        warn(file.place, f"every seed has weight 1. To use one of {rest}, {remedy}")
    return columns[nodes], None if weights is None else columns[weights]


def _is_series(header: Header) -> bool:
    """Return whether a table is one column beside unnamed row names, as pandas and R save it."""
    return len(trimmed(header.names)) == 2 and not header.names[0]


def _node_column(
    header: Header,
    columns: list[Column],
    known: Collection[str],
    given: str | None,
    taken: int | None,
) -> int:
    """Return the column of that name, or else the first that does not hold the values."""
    position = header.require(given) if given else header.find(_NODE)
    free = [at for at, name in enumerate(header.names) if name and at != taken]
    if position is None and not header.names[0]:
        holders = [at for at in (0, *free) if any(cell in known for cell in columns[at].cells)]
        if holders == [0] or not free:
            return 0
        if 0 in holders:
            raise HaltingError(
                f"{header.place}, line {header.line}: the nodes may be the row names, or the "
                f"column {header.names[holders[1]]!r}. Give their column the name 'node'."
            )
    if position is None and (not free or (header.line and len(header.names) > 2)):
        raise HaltingError(
            f"{header.place} has the columns {', '.join(header.names)}, and none is named "
            "'node'. Name the nodes' column with --node-column."
        )
    return free[0] if position is None else position


def _read(
    file: File, known: Collection[str], wanted: Sequence[Name]
) -> tuple[Header, list[Column]]:
    file.require_room()
    header = find_header(file.lines(), file.place, wanted)
    named = [header.names[at] for name in wanted if (at := header.find(name)) is not None]
    number, line = _first_line(file, known)
    # In a plain list, a name may hold spaces and commas.
    separator = "\t" if line in known else find_separator(line)
    first = Header(file.place, number, separator, trimmed(split_line(line, separator)))
    # One familiar word makes no header once the vertices have begun.
    has_begun = header.line >= number and any(cell in known for cell in first.names[:1])
    if not named or any(map(is_number, named)) or (len(named) < len(wanted) and has_begun):
        header = _header_or_numbers(first, file, known)
    rows = rows_below(header, file.lines())
    if len(header.names) == 1 or not header.line:
        rows = (row for row in rows if row.cells[0] in known or not COMMENT.match(row.cells[0]))
    return header, Table.checked(header, rows).columns()


def _first_line(file: File, known: Collection[str]) -> tuple[int, str]:
    for number, line in file.filled_lines():
        is_comment = COMMENT.match(line) and split_line(line, find_separator(line))[0] not in known
        if not is_comment and line.strip(",;"):
            return number, line
    raise HaltingError(f"{file.place} has no rows.")


def _header_or_numbers(first: Header, file: File, known: Collection[str]) -> Header:
    """Return the first line if it is a header in unfamiliar words, and else numbered columns."""
    names = first.names
    if len(names) < 2:
        return Header.numbered(file.place, first.separator.replace(SPACE, "\t"), 1)
    # Unless told otherwise, pandas names a column 0.
    if _is_series(first) and (names[1] == "0" or not is_number(names[1])):
        return first
    if not any(name in known or is_number(name) for name in names):
        below = {cell for row in rows_below(first, file.lines()) for cell in row.cells}
        if below.isdisjoint(names):
            warn(f"{file.place}, line {first.line}", f"{', '.join(names)} is read as the header")
            return first
    return Header.numbered(file.place, first.separator, len(names))
