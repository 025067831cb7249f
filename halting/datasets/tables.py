"""Graphs in tables: edges.csv, and optionally vertices.csv and classes.csv."""

import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from halting.datasets.classes import (
    CLASS_TABLE,
    HOW_TO_GIVE,
    with_class_table,
    with_own_classes,
)
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.edges import assemble, warn_of_unread_numbers, with_numbers, without
from halting.datasets.labels import as_labels
from halting.datasets.options import ReadOptions
from halting.datasets.table_rows import KeyedTable, unreadable_graphs
from halting.errors import HaltingError
from halting.graphs.collection import encode_labels
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.cells import warn, warn_of_look_alikes, with_decimal_points
from halting.io.ends import HOW_TO_NAME, end_names, named_ends
from halting.io.network import Data
from halting.io.tables import Column, Name, Table, find_header, find_names, rows_below
from halting.io.text import File
from halting.io.vertex_values import VERTEX

EDGE_TABLE = "edges.[ct]sv"
_VERTEX_TABLES = ("vertices.[ct]sv", "nodes.[ct]sv")


class _Rows(NamedTuple):
    """A table of vertices or edges. `keys` are its column of graphs and those of vertices."""

    keys: list[Column]
    labels: list[Hashable] | None
    data: Data
    # The columns that describe whole graphs, such as their class.
    of_graphs: dict[str, tuple[Column, dict[str, int]]]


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
    edge_table = _edge_table(edge_file, options)
    vertex_table = _vertex_table(vertex_file, options) if vertex_file else None
    if not vertex_table and options.vertex_label != "label":
        raise HaltingError(f"{edge_file.place} comes with no vertices.csv to take labels from.")
    skipped = unreadable_graphs(edge_table, vertex_table, options)
    left_out = {row.id for row in skipped}
    edges = _rows(edge_table, left_out, "edge", options)
    ends = [
        (graph, vertex)
        for graph, source, target in zip(*(column.cells for column in edges.keys), strict=True)
        for vertex in (source, target)
    ]
    if vertex_table:
        vertices = _rows(vertex_table, left_out, "vertex", options)
        keys = list(zip(*(column.cells for column in vertices.keys), strict=True))
    else:
        vertices, keys = _Rows([], None, {}, {}), list(dict.fromkeys(ends))
        warn_of_look_alikes((vertex for _, vertex in keys), edge_file.place, "vertices")
    place = (vertex_file or edge_file).place

    graph_of, ids = encode_labels((key[0] for key in keys), len(keys))
    warn_of_look_alikes(ids, place, "graphs")
    order = np.argsort(graph_of, kind="stable").tolist()
    number = {keys[row]: vertex for vertex, row in enumerate(order)}
    listing = Listing(
        sizes=np.bincount(graph_of),
        edges=np.array([number[end] for end in ends], np.int64).reshape(-1, 2),
        vertex_labels=vertices.labels and [vertices.labels[row] for row in order],
        edge_labels=edges.labels,
        name_vertex=lambda vertex: vertices.keys[0].place_of(order[vertex]),
        name_edge=edges.keys[0].place_of,
    )
    ordered = {key: [cells[row] for row in order] for key, cells in vertices.data.items()}
    graphs, repairs = assemble(with_numbers(listing, ordered, edges.data, options, place), options)
    warn(edge_file.place, *repairs)
    dataset = make_dataset(name, graphs, None, HOW_TO_GIVE, list(map(str, ids)))
    own = edges.of_graphs | vertices.of_graphs
    columns = [column.take([row_of.get(i) for i in dataset.ids]) for column, row_of in own.values()]
    return replace(dataset, skipped=tuple(skipped), columns=tuple(columns))


def _edge_table(file: File, options: ReadOptions) -> KeyedTable:
    given = options.from_column, options.to_column
    required = [graph_names(options), *end_names(*given)]
    header = find_header(file.lines(), file.place, required)
    graph = header.require(required[0])
    if (ends := named_ends(header, *given)) is None:
        for name in filter(None, given):
            header.require(name)
        raise HaltingError(
            f"{file.place}, line {header.line}: there is no column named 'source' with one named "
            f"'target' among {', '.join(header.names)[:100]}. {HOW_TO_NAME}."
        )
    return KeyedTable(header, list(rows_below(header, file.lines())), graph, ends)


def _vertex_table(file: File, options: ReadOptions) -> KeyedTable:
    header = find_header(file.lines(), file.place, [graph_names(options), VERTEX])
    graph, vertex = header.require(graph_names(options)), header.require(VERTEX)
    return KeyedTable(header, list(rows_below(header, file.lines())), graph, [vertex])


def _rows(table: KeyedTable, left_out: set[str], kind: str, options: ReadOptions) -> _Rows:
    header, place = table.header, table.header.place
    kept = [row for row in table.rows if row.cells[table.graph] not in left_out]
    columns, keys = Table(header, kept).columns(), [table.graph, *table.vertices]
    others = [one for at, one in enumerate(columns) if one.name and at not in keys]
    if twice := {one.name for one in others if header.names.count(one.name) > 1}:
        warn(place, f"columns that share a name are not read ({', '.join(sorted(twice))})")
    others = [one for one in others if one.name not in twice]
    # Where semicolons separate the cells, a comma in a number is its decimal mark.
    has_commas = header.separator == ";"
    data = {one.name: with_decimal_points(one.cells) if has_commas else one.cells for one in others}
    of_graphs = _of_graphs(columns[table.graph], others)
    wanted = getattr(options, f"{kind}_label")
    at = header.find(("label", f"{kind}_label")) if wanted == "label" else header.require(wanted)
    labels = None if at is None else _labels(columns[at])
    outcomes = (options.class_column or "class", options.target_column or "class")
    taken = [name for name in of_graphs if find_names([name], outcomes)]
    rest = without(data, [None if at is None else header.names[at], *taken])
    numbers = getattr(options, f"{kind}_attributes")
    spoken_for = [options.weight, *(numbers.split(",") if isinstance(numbers, str) else numbers)]
    unused = [name for name in rest if not find_names([name], tuple(spoken_for))]
    if labels is None and unused:
        warn(
            place,
            f"no column is named 'label', so no {kind} has one",
            f"to use one of {', '.join(unused)}, name it with --{kind}-label or "
            f"--{kind}-attributes",
        )
    else:
        warn_of_unread_numbers(rest, kind, options, place)
    return _Rows([columns[key] for key in keys], labels, data, of_graphs)


def _of_graphs(graphs: Column, columns: list[Column]) -> dict[str, tuple[Column, dict[str, int]]]:
    """Return the columns that have one value in each graph, and a row of each graph."""
    row_of: dict[str, int] = {}
    firsts = [row_of.setdefault(graph, row) for row, graph in enumerate(graphs.cells)]
    return {
        column.name: (column, row_of)
        for column in columns
        if all(cell == column.cells[row] for cell, row in zip(column.cells, firsts, strict=True))
    }


def _labels(column: Column) -> list[Hashable]:
    labels = as_labels(column.cells)
    warn_of_look_alikes(labels, column.place, "labels")
    if None in labels:
        line = column.lines[labels.index(None)]
        blanks = f"{labels.count(None):,} empty labels, the first on line {line}"
        warn(column.place, f"read {blanks}, as a label of their own")
    return labels
