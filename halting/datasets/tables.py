"""Graphs in tables: edges.csv, and optionally vertices.csv."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from halting.datasets.build import build
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.cells import in_one_spelling, missing_vertices, warn_of_look_alikes
from halting.io.edgelist import weight_names
from halting.io.header import find_header
from halting.io.notices import Skipped, refuse_or_list
from halting.io.tables import Column, Table, find_names, spellings
from halting.io.text import File
from halting.io.vertex_values import VERTEX

EDGE_TABLE = "edges.[ct]sv"
_VERTEX_TABLES = ("vertices.[ct]sv", "nodes.[ct]sv")


class _Part(NamedTuple):
    """A table of vertices or edges, and the positions of its graphs and of its vertices."""

    table: Table
    graph: int
    vertices: list[int]

    def mentions(self) -> pd.DataFrame:
        """Return the graph and the name of each vertex in each row, with the lines as the index."""
        graphs = self.table.frame[self.graph].repeat(len(self.vertices))
        names = pd.Series(self.table.frame[self.vertices].to_numpy().ravel(), graphs.index, object)
        return pd.DataFrame({"graph": graphs, "vertex": names})


def read_tables(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a folder or zip of tables."""
    names = list(filter(None, [archive.find_one(EDGE_TABLE), archive.find_one(*_VERTEX_TABLES)]))
    archive.require_room(names)
    return _read(archive.stem, list(map(archive.file, names)), options)


def read_edge_table(file: File, options: ReadOptions) -> Dataset:
    """Read a table of edges on its own."""
    if Path(file.name.name.lower()).match(EDGE_TABLE):
        folder = Path(file.place).parent
        for name in [name for name in Archive(folder).find(*_VERTEX_TABLES) if "/" not in name]:
            raise HaltingError(f"{file.place} has {name} beside it. Give the folder, {folder}.")
    return _read(file.name.stem, [file], options)


def _read(name: str, files: list[File], options: ReadOptions) -> Dataset:
    """Read the edges of the first file. The last one lists the vertices, or is the same."""
    parts, place = [_part(file, not at, options) for at, file in enumerate(files)], files[-1].place
    if parts[-1].table.frame.empty:
        raise HaltingError(f"{place} has no rows, so there are no graphs.")
    skipped = _unreadable(parts, options)
    for at, (table, graph, vertices) in enumerate(parts):
        lines = table.frame.index[table.frame[graph].isin([row.id for row in skipped])]
        parts[at] = _Part(table.without(lines), graph, vertices)
    ends = parts[0].mentions()
    if len(parts) == 1:
        ends["vertex"] = np.array(in_one_spelling(ends["vertex"].tolist()), object)
        warn_of_look_alikes(ends["vertex"], place, "vertices")
    listed = parts[1].mentions() if parts[1:] else ends.drop_duplicates()
    graph_of, ids = pd.factorize(listed["graph"].to_numpy())
    warn_of_look_alikes(ids, place, "graphs")
    order, header = np.argsort(graph_of, kind="stable"), parts[0].table.header
    listing = Listing(
        sizes=np.bincount(graph_of),
        edges=_positions(listed.iloc[order], ends).reshape(-1, 2),
        name_vertex=lambda vertex: f"{place}, line {listed.index[order[vertex]]}",
        name_edge=lambda row: f"{header.place}, line {ends.index[2 * row]}",
    )
    columns: dict[str, Column] = {}
    edge_data, *rest = (_values(part, ids, options, columns) for part in parts)
    vertex_data = {key: [cells[row] for row in order] for one in rest for key, cells in one.items()}
    decimal = header.decimal or parts[-1].table.header.decimal
    graphs = build(listing, (vertex_data, edge_data), options, header.place, decimal=decimal)
    layout = f"a table of edges ({header.described(parts[0].graph, *parts[0].vertices)})"
    dataset = make_dataset(name, graphs, layout + " and one of vertices" * len(rest), options, ids)
    # A column of labels or weights may happen to have one value in each graph.
    taken = (*options.label_and_number_names, *spellings(weight_names(options.weight)))
    return replace(dataset, skipped=tuple(skipped), columns=tuple(columns.values()), taken=taken)


def _part(file: File, has_edges: bool, options: ReadOptions) -> _Part:
    given = options.edge_columns
    wanted = [options.graph_names, *(given.end_names if has_edges else [VERTEX])]
    dialect = options if (options.id_column or "").isdigit() else replace(options, header=True)
    header = find_header(file.lines(), file.place, wanted, dialect)
    graph, table = header.require(wanted[0]), Table.read(header, file.lines())
    ends = given.named_ends(header) if has_edges else [header.require(VERTEX)]
    ends = ends or [
        header.require(given.source or "source"),
        header.require(given.target or "target"),
    ]
    for line, cell in table.frame[graph].items():
        # A cell too many or too few may have shifted the graph's, unless that comes first.
        if not cell or (graph > 0 and line in table.faults):
            cause = table.faults.get(line, f"the column {header.names[graph]!r} is empty")
            raise HaltingError(f"{file.place}, line {line}: {cause}.")
    return _Part(table, graph, list(ends))


def _positions(listed: pd.DataFrame, wanted: pd.DataFrame) -> np.ndarray:
    """Return where each wanted vertex is among the distinct `listed` ones, or −1."""
    these, those = map(pd.MultiIndex.from_frame, (listed, wanted))
    return these.get_indexer(those).astype(np.int64)


def _unreadable(parts: list[_Part], options: ReadOptions) -> list[Skipped]:
    """Refuse or list the graphs that have a faulty row. Without it, each would be another graph."""
    mentions = [part.mentions() for part in parts]
    ends, listed = mentions[0], mentions[-1]
    faults: list[dict[int, str]] = [{} for _ in parts]
    if parts[1:]:
        seen: dict[tuple[str, str], int] = {}
        for line, graph, name in listed[listed.duplicated(keep=False)].itertuples():
            if (first := seen.setdefault((graph, name), line)) != line:
                faults[1][line] = f"graph {graph!r}, vertex {name!r} is also on line {first}"
        for line, graph, name in ends[_positions(listed.drop_duplicates(), ends) < 0].itertuples():
            faults[0][line] = (
                f"{parts[1].table.header.place} has no vertex {name!r} in graph {graph!r}"
            )
    # A name in the table of vertices is one, whatever it looks like.
    graphs, vertices = map(pd.unique, np.vstack([listed, ends]).T)
    marks = missing_vertices(vertices, options.literal or len(parts) > 1)
    position = {graph: at for at, graph in enumerate(graphs)}
    skipped: dict[str, Skipped] = {}
    for (table, at, _), names, found in reversed(list(zip(parts, mentions, faults, strict=True))):
        found |= {
            line: marks[name]
            for line, _, name in names[names["vertex"].isin(list(marks))].itertuples()
        }
        own = []
        for line, cause in sorted((found | table.faults).items()):
            if (graph := table.frame.at[line, at]) not in skipped:
                own.append(skipped.setdefault(graph, Skipped(position[graph], line, graph, cause)))
        refuse_or_list(
            table.header.place, own, len(position) - len(skipped) + len(own), options.skip_invalid
        )
    return sorted(skipped.values())


def _values(part: _Part, ids: np.ndarray, options: ReadOptions, of_graphs: dict) -> dict:
    """Return a table's further columns. Those with one value in each graph go in `of_graphs`."""
    header, columns, data = part.table.header, part.table.columns(), {}
    row_of = {graph: row for row, graph in enumerate(columns[part.graph].cells)}
    rows = [row_of[graph] for graph in columns[part.graph].cells]
    weight = header.find(weight_names(options.weight))
    outcomes = (*options.outcome_columns, "class")
    for at, (key, column) in enumerate(zip(header.keys, columns, strict=True)):
        if key and at not in (part.graph, *part.vertices):
            if is_constant := [column.cells[row] for row in rows] == column.cells:
                of_graphs[key] = column.take([row_of.get(graph) for graph in ids])
            if not (is_constant and find_names([key], outcomes)):
                data[options.weight if at == weight else key] = column.cells
    return data
