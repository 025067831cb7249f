"""Tables that give some vertices a label or a weight: which column is which."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any
from unicodedata import normalize

from halting.errors import HaltingError
from halting.io.cells import is_number
from halting.io.header import find_header, with_first_row_settled
from halting.io.notices import warn
from halting.io.tables import COMMENT, Column, Dialect, Header, Name, Table
from halting.io.text import File

VERTEX = ("vertex", "node", "vertex_id", "node_id", "id")
_GENE = ("symbol", "gene_symbol", "gene_name", "gene_id")
_NODE = ("node", *VERTEX, "nodeid", "name", "gene", "protein", "seed", *_GENE)
_LABEL = ("label", "class", "value")
_WEIGHT = ("weight", "score", "value")


def read_vertex_labels(
    file: File, known: Collection[str], node: str | None, label: str | None, decimal: str | None
) -> tuple[Column, Column, str]:
    """Return the columns of vertices and of labels, and the layout. `known` has the vertices."""
    header, columns = _read(file, known, [node or _NODE, label or _LABEL], decimal)
    # pandas and R save one column of values beside unnamed row names.
    taken = 1 if len(columns) == 2 and not header.names[0] else header.find(label or _LABEL)
    nodes, others = _node_column(header, columns, known, node, taken)
    if not others:
        raise HaltingError(
            f"{file.place} lists nodes without labels. Give a table of nodes and labels or, to "
            "find the vertices that belong with these, use halting laplacian rank --seeds."
        )
    named = [at for name in _LABEL if (at := header.find(name)) is not None]
    if len(others) > 1 and (at := header.find("label")) is not None:
        # Gephi's "Label" is the text shown beside each vertex, so that nearly all of them differ.
        cells = columns[at].cells
        is_text = cells == columns[nodes].cells or not all(map(is_number, filter(None, cells)))
        if is_text and len(set(cells)) > max(len(cells) / 2, 2):
            named.remove(at)
    at, *more = [header.require(label)] if label else named or others
    if more:
        names = ", ".join(header.names)
        raise HaltingError(f"{file.place} has the columns {names}. Name one with --label-column.")
    return _as_known(columns[nodes], known), columns[at], f"labels ({header.described(nodes, at)})"


def read_vertex_weights(
    file: File, known: Collection[str], node: str | None, weight: str | None, decimal: str | None
) -> tuple[Column, Column | None, str]:
    """Return the columns of vertices and perhaps of weights, and the layout."""
    if file.name.suffix.lower() == ".gmt":
        return _gene_set(file, node)
    header, columns = _read(file, known, [node or _NODE, weight or _WEIGHT], decimal)
    if not (header.line or node or weight) and len(columns) > 1 and len(columns[0].cells) == 1:
        cells = [column.cells[0] for column in columns]
        numbers = [cell for cell in cells[1:] if is_number(cell)]
        if numbers == cells[1:2] == cells[1:] and numbers[0] in known:
            raise HaltingError(
                f"{columns[0].place_of(0)}: {cells[1]} may be a seed or the weight of {cells[0]}. "
                "Give one seed a line, or say --seed-weight 2."
            )
        if all(cell in known for cell in numbers):
            row = replace(columns[0], cells=cells, lines=[columns[0].lines[0]] * len(cells))
            return row, None, "seeds on one line"
    weights = header.require(weight) if weight else header.find(_WEIGHT)
    nodes, others = _node_column(header, columns, known, node, weights)
    rest = ", ".join(header.names[at] for at in others)
    if weights is None and others and header.line:
        warn(file.place, f"every seed has weight 1. To use one of {rest}, say --seed-weight")
    elif weights is None and others:
        weights = others[0]
        if others[1:]:
            raise HaltingError(f"{file.place} has no header. Give --seed-weight one of {rest}.")
    column, layout = _as_known(columns[nodes], known), f"seeds ({header.described(nodes, weights)})"
    return column, None if weights is None else columns[weights], layout


def _as_known(nodes: Column, known: Collection[str]) -> Column:
    """Return the names with their accents stored as the graph stores them."""
    accented = {normalize("NFC", v): v for v in known if isinstance(v, str) and not v.isascii()}
    return replace(nodes, cells=[accented.get(normalize("NFC", v), v) for v in nodes.cells])


def _gene_set(file: File, name: str | None) -> tuple[Column, None, str]:
    """Read one set of a GMT file, whose lines hold a name, a description and the members."""
    sets = [(line.split("\t"), number) for number, line in file.filled_lines()]
    if len(chosen := [row for row in sets if name in (None, row[0][0])]) != 1:
        names = ", ".join(cells[0] for cells, _ in sets)[:200]
        raise HaltingError(
            f"{file.place} has {len(sets):,} sets. Give --node-column one of {names}."
        )
    (title, *rest), line = chosen[0]
    members = list(filter(None, map(str.strip, rest[1:])))
    return Column(title, file.place, members, [line] * len(members)), None, f"the GMT set {title!r}"


def _node_column(
    header: Header, columns: list[Column], known: Collection[str], given: str | None, taken: Any
) -> tuple[int, list[int]]:
    """Return the column of that name or else the first without the values, and the other ones."""
    position = header.require(given) if given else header.find(_NODE)
    free = [at for at, name in enumerate(header.names) if name and at != taken]
    if position is None and not header.names[0]:
        holders = [at for at in (0, *free) if any(cell in known for cell in columns[at].cells)]
        if 0 in holders and holders[1:]:
            raise HaltingError(
                f"{header.place}, line {header.line}: the nodes may be the row names, or the "
                f"column {header.names[holders[1]]!r}. Give their column the name 'node'."
            )
        position = 0 if 0 in holders or not free else None
    if position is None and (not free or (header.line and len(header.names) > 2)):
        names = ", ".join(header.names)
        raise HaltingError(f"{header.place} has the columns {names}. Name one with --node-column.")
    nodes = free[0] if position is None else position
    return nodes, [at for at, name in enumerate(header.names) if name and at != nodes]


def _read(
    file: File, known: Collection[str], wanted: Sequence[Name], decimal: str | None
) -> tuple[Header, list[Column]]:
    top = islice(file.filled_lines(), 500)
    plain = [(number, line.strip()) for number, line in top if not COMMENT.match(line)][:20]

    def is_header(header: Header) -> bool:
        """One familiar word makes no header once the vertices have begun."""
        rows = (line for number, line in plain if number <= header.line)
        firsts = (line.partition(header.separator)[0].strip(' "') for line in rows)
        return all(map(header.has, wanted)) or not any(first in known for first in firsts)

    # In a plain list, a name may hold spaces and commas.
    separator = "\t" if any(line in known for _, line in plain) else None
    dialect = Dialect(decimal=decimal)
    header = find_header(file.lines(), file.place, wanted, dialect, is_header, separator)
    table = Table.read(header, file.lines())
    is_wide = header.line and len(header.names) > 1
    comments = [line for line, mark in table.marks.items() if mark[-1].isspace() or not is_wide]
    table = table.without([line for line in comments if table.frame.at[line, 0] not in known])
    if not header.line and len(header.names) > 1 and not table.frame.empty:
        for line, cells in header.titles:
            if cells[0] in known and len(cells) == 1:
                raise HaltingError(f"{file.place}, line {line}: {header.misfit(cells)}.")
        first, below = table.frame.iloc[0].tolist(), set(table.frame.iloc[1:].to_numpy().ravel())
        is_like = first != ["0", "1"] and any(c in below or is_number(c) for c in first if c)
        is_data = isinstance(wanted[0], str) or is_like or any(cell in known for cell in first)
        remedy = "Give --node-column the name of the nodes' column, or its number if this is a row"
        table = with_first_row_settled(table, is_data, remedy)
    return table.header, table.checked().columns()
