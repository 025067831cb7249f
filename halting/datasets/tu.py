"""The TUDataset format: NAME_A.txt, NAME_graph_indicator.txt and optional further files."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from halting.arrays import Indices
from halting.datasets.build import build
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.network import Data
from halting.io.notices import warn
from halting.io.tables import Column
from halting.io.text import MEMORY_PER_BYTE, File, plain_name

PATTERNS = ("*_a.txt", "*_graph_indicator.txt")
_STRUCTURE = ("A", "graph_indicator", "graph_labels", "node_labels", "edge_labels")
_NUMBERS = ("graph_attributes", "node_attributes", "edge_attributes")
# Attributes go straight into an array.
_MEMORY_PER_BYTE_OF_NUMBERS = 4


@dataclass(frozen=True)
class NumberFile:
    """One of a dataset's files, which may be absent. Its rows are the lines that are not blank."""

    place: str
    file: File | None

    @classmethod
    def of(cls, archive: Archive, name: str, is_needed: bool) -> "NumberFile":
        """Return the member of this name, in any letter case and perhaps gzipped."""
        member = next((m for m in archive.names if plain_name(m).lower() == name.lower()), None)
        if member is None and is_needed:
            raise HaltingError(f"{archive.place(name)} is missing. This format needs it.")
        per_byte = _MEMORY_PER_BYTE_OF_NUMBERS if "_attributes." in name else MEMORY_PER_BYTE
        file = archive.file(member, per_byte) if member else None
        return cls(archive.place(member or name), file)

    def lines(self) -> Iterator[tuple[int, str]]:
        return self.file.filled_lines() if self.file else iter(())

    def rows(self) -> Iterator[str]:
        return filter(str.strip, self.file.lines() if self.file else ())

    def place_of(self, row: int) -> str:
        return f"{self.place}, line {next(islice(self.lines(), row, None))[0]}"

    def table(self, dtype: type) -> np.ndarray | None:
        """Return the rows as numbers, or None if some row does not hold as many as the others."""
        rows = self.rows()
        if (first := next(rows, None)) is None:
            return np.empty((0, 0), dtype)
        try:
            return np.loadtxt(chain([first], rows), dtype, comments=None, delimiter=",", ndmin=2)
        except HaltingError:
            raise
        except ValueError:
            return None

    def integers(self, columns: int, expected: str) -> Indices:
        table = self.table(np.int64)
        if table is not None and table.shape[1] in (0, columns):
            return table.reshape(-1, columns)
        valid = re.compile(r"\s*,\s*".join([r"[-+]?[0-9]{1,18}"] * columns))
        bad = ((number, line) for number, line in self.lines() if not valid.fullmatch(line))
        number, line = next(bad, next(self.lines()))
        cause = f"expected {expected}, but found {line[:60]!r}"
        raise HaltingError(f"{self.place}, line {number}: {cause}.")

    def labels(self, order: Indices, of: str) -> Data:
        """Return the rows in this order as ``label``. Several columns make one label."""
        rows = list(self.rows())
        if rows and len(rows) != len(order):
            place = self.place_of(min(len(order), len(rows) - 1))
            raise HaltingError(f"{place}: there are {len(rows):,} labels for {len(order):,} {of}.")
        label_of = {row: ",".join(map(str.strip, row.split(","))) for row in set(rows)}
        return {"label": [label_of[rows[row]] for row in order.tolist()]} if rows else {}

    def attributes(self, order: Indices, of: str) -> Data:
        """Return the rows in this order as ``attributes``, and each column under its number."""
        table = self.table(np.float64)
        rows: Any = [row.strip() for row in self.rows()] if table is None else table
        if len(rows) != len(order):
            if count := len(rows):
                warn(self.place, f"its {count:,} rows for {len(order):,} {of} are not read")
            return {}
        if table is None:
            return {"attributes": [rows[row].replace(",", ", ") for row in order]}
        table = table[order]
        columns = {str(number): cells for number, cells in enumerate(table.T, 1)}
        return {"attributes": table, **columns} if table.size else {}

    def describing(self, dataset: Dataset, use: Callable[[Dataset, Column], Dataset]) -> Dataset:
        """Return the dataset with the file's columns as 1, 2, 3 …. `use` takes a single one."""
        lines = [number for number, _ in self.lines()]
        rows = [[cell.strip(' "') for cell in line.split(",")] for _, line in self.lines()]
        if len(rows) != len(dataset.ids) or len(set(map(len, rows))) > 1:
            if rows:
                warn(self.place, "it is not read, as it lacks a row of equal length for each graph")
            return dataset
        named = enumerate(zip(*rows, strict=True), 1)
        columns = [Column(str(number), self.place, cells, lines) for number, cells in named]
        hint = f" To use a column of {self.place}, give its number with --target-column."
        why = dataset.why_no_classes and dataset.why_no_classes + hint
        dataset = replace(dataset, columns=(*dataset.columns, *columns), why_no_classes=why)
        return use(dataset, columns[0]) if len(columns) == 1 else dataset


def read_tu(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a TU dataset."""
    if not (anchor := archive.find_one(PATTERNS[0]) or archive.find_one(PATTERNS[1])):
        raise HaltingError(f"{archive.shown} holds no TU dataset: there is no NAME_A.txt in it.")
    prefix = re.sub(r"_(a|graph_indicator)\.txt$", "", plain_name(anchor), flags=re.IGNORECASE)
    archive.require_room(archive.find(*(f"*_{part.lower()}.txt" for part in _STRUCTURE)))
    adjacency, indicator, class_file, node_labels, edge_labels, targets, node_rows, edge_rows = (
        NumberFile.of(archive, f"{prefix}_{part}.txt", part in _STRUCTURE[:2])
        for part in _STRUCTURE + _NUMBERS
    )
    lines = [number for number, _ in class_file.lines()]
    owners = indicator.integers(1, "a graph number")[:, 0] - 1
    sizes = _graph_sizes(owners, len(lines), indicator, class_file)
    edges = adjacency.integers(2, "two vertex numbers, as in '2, 1'") - 1
    _check_ends(edges, owners, adjacency, indicator)
    # The format does not promise that a graph's vertices are consecutive.
    order = np.argsort(owners, kind="stable")
    ends = np.argsort(order)[edges]
    listing = Listing(sizes, ends, lambda v: node_rows.place_of(order[v]), adjacency.place_of)
    of_vertices = order, f"vertices in {indicator.place}"
    of_edges = np.arange(len(edges)), f"rows in {adjacency.place}"
    vertex_data = {**node_labels.labels(*of_vertices), **node_rows.attributes(*of_vertices)}
    edge_data = {**edge_labels.labels(*of_edges), **edge_rows.attributes(*of_edges)}
    graphs = build(listing, (vertex_data, edge_data), options, archive.shown, both_directions=True)
    if empty := int((sizes == 0).sum()):
        warn(archive.shown, f"kept {empty:,} graphs that have no vertices")
    dataset = make_dataset(PurePosixPath(prefix).name, graphs, "TU", options)
    dataset = replace(dataset, why_no_classes=f"{class_file.place} is missing or empty.")
    if classes := class_file.labels(np.arange(len(lines)), "graphs").get("label"):
        dataset = dataset.with_own_classes(class_file.place, classes, lines)
    return targets.describing(dataset, Dataset.with_targets)


def _graph_sizes(
    owners: Indices, classes: int, indicator: NumberFile, class_file: NumberFile
) -> Indices:
    if len(owners) == 0:
        raise HaltingError(f"{indicator.place} is empty, so there are no graphs.")
    # Without classes nothing counts the graphs, and a stray huge number must not allocate them.
    limit = classes or 2 * len(owners)
    if len(rows := np.flatnonzero((owners < 0) | (owners >= limit))):
        number = owners[rows[0]] + 1
        if number < 1:
            cause = "graphs are numbered from 1"
        elif classes:
            cause = f"{class_file.place} has only {limit:,} classes"
        else:
            cause = f"there are only {len(owners):,} vertices"
        raise HaltingError(f"{indicator.place_of(rows[0])}: this is graph {number}, but {cause}.")
    sizes = np.bincount(owners)
    # Surplus classes belong to empty graphs only in a dataset that has those elsewhere too.
    if classes > len(sizes) and sizes.all():
        cause = f"there are {classes:,} classes for {len(sizes):,} graphs in {indicator.place}"
        raise HaltingError(f"{class_file.place_of(len(sizes))}: {cause}.")
    return np.bincount(owners, minlength=classes)


def _check_ends(
    edges: Indices, owners: Indices, adjacency: NumberFile, indicator: NumberFile
) -> None:
    for row, column in np.argwhere((edges < 0) | (edges >= len(owners)))[:1]:
        absent = f"{adjacency.place_of(row)}: there is no vertex {edges[row, column] + 1}"
        raise HaltingError(f"{absent}. {indicator.place} lists the vertices 1 to {len(owners)}.")
    for row in np.flatnonzero(owners[edges[:, 0]] != owners[edges[:, 1]])[:1]:
        cause = "this edge joins graph {} to graph {}".format(*owners[edges[row]] + 1)
        raise HaltingError(f"{adjacency.place_of(row)}: {cause}.")
