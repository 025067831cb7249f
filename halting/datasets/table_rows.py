"""The rows of edges.csv and vertices.csv that cannot be read, and the graphs that they spoil."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from halting.datasets.dataset import Skipped, refuse_or_report
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.io.tables import Header, Row


class KeyedTable(NamedTuple):
    """Unchecked rows, and the positions of their graph and of their vertices."""

    header: Header
    rows: list[Row]
    graph: int
    vertices: Sequence[int]


def unreadable_graphs(
    edges: KeyedTable, vertices: KeyedTable | None, options: ReadOptions
) -> list[Skipped]:
    """Return the graphs that have a faulty row, which are refused unless they may be skipped.

    The whole graph goes, since without the row it would be another graph.
    """
    tables = [vertices, edges] if vertices else [edges]
    faults = [list(_faults(table)) for table in tables]
    if not tables[0].rows:
        raise HaltingError(f"{tables[0].header.place} has no rows, so there are no graphs.")
    if vertices:
        faults[0] += _repeated(vertices)
        faults[1] += _unlisted(edges, vertices)
    if not any(faults):
        return []
    graphs = dict.fromkeys(row.cells[table.graph] for table in tables for row in table.rows)
    position = {graph: at for at, graph in enumerate(graphs)}
    skipped: dict[str, Skipped] = {}
    for table, found in zip(tables, faults, strict=True):
        own = []
        for row, cause in sorted(found):
            if (graph := row.cells[table.graph]) not in skipped:
                skipped[graph] = Skipped(position[graph], row.line, graph, cause)
                own.append(skipped[graph])
        refuse_or_report(table.header.place, own, len(graphs), options)
    return sorted(skipped.values())


def _faults(table: KeyedTable) -> Iterator[tuple[Row, str]]:
    header = table.header
    for row in table.rows:
        cells, cause = row.cells, header.misfit(row.cells)
        # A cell too many or too few may have shifted the graph's, unless that comes first.
        if (cause and table.graph > 0) or not cells[table.graph]:
            cause = cause or f"the column {header.names[table.graph]!r} is empty"
            raise HaltingError(f"{header.place}, line {row.line}: {cause}.")
        if cause:
            yield row, cause
        elif empty := [at for at in table.vertices if not cells[at]]:
            yield row, f"the column {header.names[empty[0]]!r} is empty"


def _repeated(vertices: KeyedTable) -> Iterator[tuple[Row, str]]:
    line_of: dict[tuple[str, str], int] = {}
    for row, graph, vertex in _mentions(vertices):
        if (first := line_of.setdefault((graph, vertex), row.line)) != row.line:
            yield row, f"graph {graph!r}, vertex {vertex!r} is also on line {first}"


def _unlisted(edges: KeyedTable, vertices: KeyedTable) -> Iterator[tuple[Row, str]]:
    listed = {(graph, vertex) for _, graph, vertex in _mentions(vertices)}
    for row, graph, vertex in _mentions(edges):
        if (graph, vertex) not in listed:
            yield row, f"{vertices.header.place} lists no vertex {vertex!r} in graph {graph!r}"


def _mentions(table: KeyedTable) -> Iterator[tuple[Row, str, str]]:
    for row in table.rows:
        if not table.header.misfit(row.cells):
            names = filter(None, (row.cells[at] for at in table.vertices))
            yield from ((row, row.cells[table.graph], name) for name in names)
