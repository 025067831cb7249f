"""Graphs in tables: edges.csv, and optionally vertices.csv and classes.csv."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from halting.datasets.classes import CLASS_TABLE, HOW_TO_GIVE, row_of_each, with_class_table
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.edges import assemble, warn_of_unread_numbers, with_numbers, without
from halting.datasets.labels import as_labels
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.collection import encode_labels
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.cells import warn, warn_of_look_alikes
from halting.io.ends import HOW_TO_NAME, end_names, named_ends
from halting.io.network import Data
from halting.io.tables import Column, Name, Table, find_header, find_names, read_table, rows_below
from halting.io.text import File
from halting.io.vertex_values import VERTEX

EDGE_TABLE = "edges.[ct]sv"
_VERTEX_TABLES = ("vertices.[ct]sv", "nodes.[ct]sv")


class _Rows(NamedTuple):
    """A table of vertices or edges. `keys` are its column of graphs and those of vertices."""

    keys: list[Column]
    labels: list[Hashable] | None
    data: Data


def read_tables(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a folder or zip of tables."""
    names = [archive.find_one(*kind) for kind in ([EDGE_TABLE], _VERTEX_TABLES, [CLASS_TABLE])]
    archive.require_room(filter(None, names))
    edges, vertices, classes = (archive.file(name) if name else None for name in names)
    assert edges is not None
    dataset = _read(archive.stem, edges, vertices, options)
    if classes and not options.class_file:
        return with_class_table(dataset, classes, options)
    return dataset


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
    return _read(file.name.stem, file, None, options)


def graph_names(options: ReadOptions) -> Name:
    """Return the spellings of the column of graphs. One named id would be the row's own."""
    return options.id_column or ("graph", "graph_id")


def _read(name: str, edge_file: File, vertex_file: File | None, options: ReadOptions) -> Dataset:
    edges = _edge_rows(edge_file, options)
    owners, sources, targets = (column.filled() for column in edges.keys)
    ends = [
        (graph, vertex)
        for graph, source, target in zip(owners, sources, targets, strict=True)
        for vertex in (source, target)
    ]
    if vertex_file:
        table = read_table(vertex_file, [graph_names(options), VERTEX])
        vertices = _rows(table, [table.header.require(VERTEX)], "vertex", options)
        keys = list(row_of_each(vertices.keys))
    elif options.vertex_label != "label":
        raise HaltingError(f"{edge_file.place} comes with no vertices.csv to take labels from.")
    else:
        vertices, keys = _Rows([], None, {}), list(dict.fromkeys(ends))
        warn_of_look_alikes((vertex for _, vertex in keys), edge_file.place, "vertices")
    place = (vertex_file or edge_file).place
    if not keys:
        raise HaltingError(f"{place} has no rows, so there are no graphs.")

    graph_of, ids = encode_labels((key[0] for key in keys), len(keys))
    warn_of_look_alikes(ids, place, "graphs")
    order = np.argsort(graph_of, kind="stable").tolist()
    number = {keys[row]: vertex for vertex, row in enumerate(order)}
    numbers = np.array([number.get(end, -1) for end in ends], np.int64)
    for unknown in np.flatnonzero(numbers < 0)[:1]:
        graph, vertex = ends[unknown]
        raise HaltingError(
            f"{edges.keys[0].place_of(unknown // 2)}: {place} lists no vertex {vertex!r} in "
            f"graph {graph!r}."
        )
    listing = Listing(
        sizes=np.bincount(graph_of),
        edges=numbers.reshape(-1, 2),
        vertex_labels=vertices.labels and [vertices.labels[row] for row in order],
        edge_labels=edges.labels,
        name_vertex=lambda vertex: vertices.keys[0].place_of(order[vertex]),
        name_edge=edges.keys[0].place_of,
    )
    ordered = {key: [cells[row] for row in order] for key, cells in vertices.data.items()}
    graphs, repairs = assemble(with_numbers(listing, ordered, edges.data, options, place), options)
    warn(edge_file.place, *repairs)
    return make_dataset(name, graphs, None, HOW_TO_GIVE, list(map(str, ids)))


def _edge_rows(file: File, options: ReadOptions) -> _Rows:
    given = options.from_column, options.to_column
    required = [graph_names(options), *end_names(*given)]
    header = find_header(file.lines(), file.place, required)
    header.require(required[0])
    if (ends := named_ends(header, *given)) is None:
        for name in filter(None, given):
            header.require(name)
        raise HaltingError(
            f"{file.place}, line {header.line}: there is no column named 'source' with one named "
            f"'target' among {', '.join(header.names)[:100]}. {HOW_TO_NAME}."
        )
    return _rows(Table.checked(header, rows_below(header, file.lines())), ends, "edge", options)


def _rows(table: Table, vertices: Sequence[int], kind: str, options: ReadOptions) -> _Rows:
    header, columns, place = table.header, table.columns(), table.header.place
    keys = [header.require(graph_names(options)), *vertices]
    data = {one.name: one.cells for at, one in enumerate(columns) if one.name and at not in keys}
    wanted = getattr(options, f"{kind}_label")
    at = header.find(("label", f"{kind}_label")) if wanted == "label" else header.require(wanted)
    labels = None if at is None else _labels(columns[at])
    rest = without(data, [None if at is None else header.names[at]])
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
    return _Rows([columns[key] for key in keys], labels, data)


def _labels(column: Column) -> list[Hashable]:
    labels = as_labels(column.cells)
    warn_of_look_alikes(labels, column.place, "labels")
    if None in labels:
        line = column.lines[labels.index(None)]
        blanks = f"{labels.count(None):,} empty labels, the first on line {line}"
        warn(column.place, f"read {blanks}, as a label of their own")
    return labels
