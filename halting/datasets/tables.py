"""Graphs in tables: edges.csv, and optionally vertices.csv and classes.csv."""

import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from halting.datasets.classes import CLASS_TABLE, HOW_TO_GIVE, with_class_table, with_own_classes
from halting.datasets.dataset import Dataset, Skipped, make_dataset, refuse_or_report
from halting.datasets.edges import assemble, read_labels, with_numbers
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.cells import in_one_spelling, missing_vertices, warn_of_look_alikes
from halting.io.edgelist import HOW_TO_NAME, weight_names
from halting.io.header import find_header, top_lines
from halting.io.network import Data
from halting.io.notices import warn
from halting.io.tables import Column, Name, Table, find_names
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
        frame = self.table.frame
        graphs = frame[self.graph].repeat(len(self.vertices))
        names = pd.Series(frame[self.vertices].to_numpy().ravel(), graphs.index, dtype=object)
        return pd.DataFrame({"graph": graphs, "vertex": names})


def read_tables(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a folder or zip of tables."""
    names = [archive.find_one(*kind) for kind in ([EDGE_TABLE], _VERTEX_TABLES, [CLASS_TABLE])]
    archive.require_room(filter(None, names))
    edges, vertices, classes = (archive.file(name) if name else None for name in names)
    assert edges is not None
    dataset = _read(archive.stem, edges, vertices, options)
    if classes and not options.class_file:
        return with_class_table(dataset, classes, options)
    return with_own_classes(dataset, options)


def read_edge_table(file: File, options: ReadOptions) -> Dataset:
    """Read a table of edges on its own."""
    if re.fullmatch(r"edges\.[ct]sv", file.name.name.lower()):
        parent = Path(file.place).parent
        with Archive(parent) as folder:
            beside = [name for name in folder.find(*_VERTEX_TABLES) if "/" not in name]
        if beside:
            raise HaltingError(
                f"{file.place} has {beside[0]} beside it. Give the folder, {parent}, to read both."
            )
    return with_own_classes(_read(file.name.stem, file, None, options), options)


def graph_names(options: ReadOptions) -> Name:
    """Return the spellings of the column of graphs. One named id would be the row's own."""
    return options.id_column or ("graph", "graph_id")


def _read(name: str, edge_file: File, vertex_file: File | None, options: ReadOptions) -> Dataset:
    edges = _part(edge_file, "edge", options)
    vertices = _part(vertex_file, "vertex", options) if vertex_file else None
    if not vertices and options.vertex_label != "label":
        raise HaltingError(f"{edge_file.place} comes with no vertices.csv to take labels from.")
    place = (vertex_file or edge_file).place
    if (vertices or edges).table.frame.empty:
        raise HaltingError(f"{place} has no rows, so there are no graphs.")
    skipped = _unreadable(edges, vertices, options)
    edges = _without(edges, skipped)
    ends = edges.mentions()
    if vertices:
        vertices = _without(vertices, skipped)
        listed = vertices.mentions()
    else:
        ends["vertex"] = np.array(in_one_spelling(ends["vertex"].tolist()), object)
        listed = ends.drop_duplicates()
        warn_of_look_alikes(listed["vertex"], place, "vertices")
    graph_of, ids = pd.factorize(listed["graph"].to_numpy())
    warn_of_look_alikes(ids, place, "graphs")
    order = np.argsort(graph_of, kind="stable")
    listed = listed.iloc[order]

    edge_labels, edge_data, own = _values(edges, "edge", ids, options)
    labels, data, more = _values(vertices, "vertex", ids, options) if vertices else (None, {}, {})
    listing = Listing(
        sizes=np.bincount(graph_of),
        edges=_positions(listed, ends).reshape(-1, 2),
        vertex_labels=labels and [labels[row] for row in order],
        edge_labels=edge_labels,
        name_vertex=lambda vertex: f"{place}, line {listed.index[vertex]}",
        name_edge=lambda row: f"{edge_file.place}, line {edges.table.frame.index[row]}",
    )
    data = {key: [cells[row] for row in order] for key, cells in data.items()}
    decimals = (vertices or edges).table.header.decimal, edges.table.header.decimal
    graphs, repairs = assemble(
        with_numbers(listing, data, edge_data, options, place, decimals), options
    )
    warn(edge_file.place, *repairs)
    layout = f"a table of edges ({edges.table.header.described(edges.graph, *edges.vertices)})"
    layout += " and one of vertices" if vertices else ""
    dataset = make_dataset(name, graphs, None, HOW_TO_GIVE, list(ids), layout=layout)
    return replace(dataset, skipped=tuple(skipped), columns=tuple((own | more).values()))


def _part(file: File, kind: str, options: ReadOptions) -> _Part:
    given = options.edge_columns
    wanted = [graph_names(options), *(given.end_names if kind == "edge" else [VERTEX])]
    dialect = replace(given.dialect, header=options.header is not False)
    header = find_header(top_lines(file.lines()), file.place, wanted, dialect)
    graph = header.require(wanted[0])
    keys = given.named_ends(header) if kind == "edge" else [header.require(VERTEX)]
    if keys is None:
        for name in filter(None, (given.source, given.target)):
            header.require(name)
        raise HaltingError(
            f"{file.place}, line {header.line}: there is no column named 'source' with one named "
            f"'target' among {', '.join(header.names)[:100]}. {HOW_TO_NAME}."
        )
    table = Table.read(header, file.lines())
    for line, cell in table.frame[graph].items():
        # A cell too many or too few may have shifted the graph's, unless that comes first.
        if not cell or (graph > 0 and line in table.faults):
            cause = table.faults.get(line, f"the column {header.names[graph]!r} is empty")
            raise HaltingError(f"{file.place}, line {line}: {cause}.")
    return _Part(table, graph, list(keys))


def _positions(listed: pd.DataFrame, wanted: pd.DataFrame) -> np.ndarray:
    """Return where each wanted vertex is among the distinct `listed` ones, or −1."""
    these, those = map(pd.MultiIndex.from_frame, (listed, wanted))
    return these.get_indexer(those).astype(np.int64)


def _unreadable(edges: _Part, vertices: _Part | None, options: ReadOptions) -> list[Skipped]:
    """Return the graphs that have a faulty row, which are refused unless they may be skipped.

    The whole graph goes, since without the row it would be another graph.
    """
    parts = [vertices, edges] if vertices else [edges]
    mentions = [part.mentions() for part in parts]
    listed = mentions[0]
    faults: list[dict[int, str]] = [{} for _ in parts]
    if vertices:
        first = listed.reset_index().groupby(["graph", "vertex"])["index"].min()
        for line, graph, name in listed[listed.duplicated()].itertuples():
            faults[0][line] = (
                f"graph {graph!r}, vertex {name!r} is also on line {first[graph, name]}"
            )
        is_unlisted = _positions(listed.drop_duplicates(), mentions[1]) < 0
        for line, graph, name in mentions[1][is_unlisted].itertuples():
            place = vertices.table.header.place
            faults[1][line] = f"{place} lists no vertex {name!r} in graph {graph!r}"
    # A name in the table of vertices is one, whatever it looks like.
    marks = missing_vertices(listed["vertex"], options.literal or vertices is not None) | {""}
    graphs = pd.unique(np.concatenate([names["graph"].to_numpy() for names in mentions]))
    position = {graph: at for at, graph in enumerate(graphs)}
    skipped: dict[str, Skipped] = {}
    for part, names, found in zip(parts, mentions, faults, strict=True):
        for line, _, name in names[names["vertex"].isin(marks)].itertuples():
            keep = f", but {name!r} (if that is one, say --literal)" if name else ""
            found[line] = f"a vertex has no name{keep}"
        own = []
        for line, cause in sorted((found | part.table.faults).items()):
            if (graph := part.table.frame.at[line, part.graph]) not in skipped:
                own.append(skipped.setdefault(graph, Skipped(position[graph], line, graph, cause)))
        refuse_or_report(part.table.header.place, own, len(graphs), options)
    return sorted(skipped.values())


def _without(part: _Part, skipped: list[Skipped]) -> _Part:
    frame = part.table.frame
    lines = frame.index[frame[part.graph].isin([row.id for row in skipped])]
    return part._replace(table=part.table.without(lines))


def _values(
    part: _Part, kind: str, ids: np.ndarray, options: ReadOptions
) -> tuple[list[Hashable] | None, Data, dict[str, Column]]:
    """Return a table's labels, its other columns, and those that have one value in each graph."""
    header, frame, columns = part.table.header, part.table.frame, part.table.columns()
    others = [
        at
        for at, name in enumerate(header.names)
        if name and at not in (part.graph, *part.vertices)
    ]
    keys = header.keys
    if kind == "edge" and (at := header.find(weight_names(options.weight))) is not None:
        keys[at] = options.weight
    data = {keys[at]: columns[at].cells for at in others}
    graphs = frame[part.graph].tolist()
    row_of = {graph: row for row, graph in enumerate(graphs)}
    rows = [row_of[graph] for graph in graphs]
    of_graphs = {
        keys[at]: columns[at].take([row_of.get(graph) for graph in ids])
        for at in others
        if [columns[at].cells[row] for row in rows] == columns[at].cells
    }
    outcomes = (options.class_column or "class", options.target_column or "class")
    taken = [name for name in of_graphs if find_names([name], outcomes)]
    return read_labels(data, kind, options, header.place, taken), data, of_graphs
