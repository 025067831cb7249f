"""Graphs in CSV tables: edges.csv, and optionally vertices.csv and classes.csv."""

import re
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from halting.datasets.classes import (
    HOW_TO_GIVE,
    require_filled,
    require_unique,
    with_class_table,
)
from halting.datasets.dataset import (
    Dataset,
    ReadOptions,
    as_labels,
    make_dataset,
    warn_of_look_alikes,
)
from halting.datasets.edges import check_edge_rows, report_repairs
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.io.archive import Archive
from halting.io.tables import parse_table

SOURCE = ("source", "from", "src")
TARGET = ("target", "to", "dst")
_VERTEX = ("vertex", "node", "vertex_id", "node_id", "id")
CLASS_TABLE = "classes.[ct]sv"

_Text = tuple[str, str]  # A file's content, and what messages call it.


def read_tables(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a folder or zip of tables."""

    def text(*patterns: str) -> _Text | None:
        name = archive.find_one(*patterns)
        return (archive.read_text(name), archive.place(name)) if name else None

    edges = text("edges.[ct]sv")
    assert edges is not None
    dataset = _read(archive.stem, edges, text("vertices.[ct]sv", "nodes.[ct]sv"), options)
    classes = None if options.class_file else text(CLASS_TABLE)
    return with_class_table(dataset, *classes, options) if classes else dataset


def read_edge_table(text: str, path: Path, options: ReadOptions) -> Dataset:
    """Read a table of edges on its own."""
    if re.fullmatch(r"edges\.[ct]sv", path.name.lower()):
        with Archive(path.parent) as folder:
            beside = folder.find("vertices.[ct]sv", "nodes.[ct]sv")
        if beside := [name for name in beside if "/" not in name]:
            raise HaltingError(
                f"{path} has {beside[0]} beside it. Give the folder, {path.parent}, to read both."
            )
    return _read(path.stem, (text, str(path)), None, options)


def _read(name: str, edge_text: _Text, vertex_text: _Text | None, options: ReadOptions) -> Dataset:
    place = edge_text[1]
    edges, edge_labels = _table(edge_text, [SOURCE, TARGET], options.edge_label, "edge", options)
    ends = pd.DataFrame(
        {
            "graph": edges["graph"].to_numpy().repeat(2),
            "vertex": edges[["source", "target"]].to_numpy().ravel(),
        }
    )
    if vertex_text:
        vertices, labels = _table(vertex_text, [_VERTEX], options.vertex_label, "vertex", options)
        require_unique(vertices, vertex_text[1], ["graph", "vertex"])
    elif options.vertex_label != "label":
        raise HaltingError(f"{place} comes with no vertices.csv to take vertex labels from.")
    else:
        vertices, labels = ends.drop_duplicates(), None
        warn_of_look_alikes(vertices["vertex"], place, "vertices")
    if len(vertices) == 0:
        raise HaltingError(f"{(vertex_text or edge_text)[1]} has no rows, so there are no graphs.")

    owners, ids = pd.factorize(vertices["graph"])
    warn_of_look_alikes(ids, (vertex_text or edge_text)[1], "graphs")
    order = np.argsort(owners, kind="stable")
    index = pd.MultiIndex.from_frame(vertices.iloc[order])
    rows = index.get_indexer(pd.MultiIndex.from_frame(ends)).astype(np.int64)
    if vertex_text and len(unknown := np.flatnonzero(rows < 0)):
        graph, vertex = ends.iloc[unknown[0]]
        raise HaltingError(
            f"{place}, line {edges.index[unknown[0] // 2]}: {vertex_text[1]} lists no vertex "
            f"{vertex!r} in graph {graph!r}."
        )
    rows = rows.reshape(-1, 2)
    repairs = check_edge_rows(
        rows,
        edge_labels,
        lambda row: f"{place}, line {edges.index[row]}",
        merge_edges=options.merge_edges,
        both_directions=False,
    )
    report_repairs(place, repairs)
    if labels:
        labels = [labels[vertex] for vertex in order.tolist()]
    graphs = Graphs.from_edges(np.bincount(owners), rows, labels, edge_labels)
    return make_dataset(name, graphs, None, HOW_TO_GIVE, list(ids))


def _table(
    text: _Text, keys: list[tuple[str, ...]], label: str, kind: str, options: ReadOptions
) -> tuple[pd.DataFrame, list[Hashable] | None]:
    """Return the columns ``graph`` and `keys`, and the labels if there are any."""
    place = text[1]
    # Unlike in a table of graphs, a column named id or name would be the row's own.
    required = [(options.id_column,) if options.id_column else ("graph", "graph_id"), *keys]
    if label == "label":
        table = parse_table(*text, required, [("label", f"{kind}_label")])
    else:
        table = parse_table(*text, [*required, label])
    require_filled(table, place, *(column[0] for column in required))
    labels = as_labels(table[label]) if label in table else None
    warn_of_look_alikes(labels or (), place, "labels")
    if labels and None in labels:
        line = table.index[labels.index(None)]
        blanks = f"{labels.count(None):,} empty labels, the first on line {line}"
        report_repairs(place, [f"read {blanks}, as a label of their own"])
    elif labels is None and (unused := table.attrs["unused"]):
        others = f"to use one of {', '.join(unused)}, name it with --{kind}-label"
        report_repairs(place, [f"no column is named 'label', so no {kind} has one; {others}"])
    table = table[[column[0] for column in required]]
    return table.set_axis(["graph", *table.columns[1:]], axis=1), labels
