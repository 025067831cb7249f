"""The TUDataset format: NAME_A.txt, NAME_graph_indicator.txt and optional further files."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from halting.arrays import Indices
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.edges import assemble, with_numbers
from halting.datasets.labels import as_label
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.network import Data
from halting.io.notices import warn
from halting.io.tables import Column
from halting.io.text import MEMORY_PER_BYTE, File, plain_name

PATTERNS = ("*_a.txt", "*_graph_indicator.txt")
_STRUCTURE = ("a", "graph_indicator", "graph_labels", "node_labels", "edge_labels")
_PARTS = (*_STRUCTURE, "graph_attributes", "node_attributes", "edge_attributes")
# Attributes go straight into an array.
_MEMORY_PER_BYTE_OF_NUMBERS = 4


@dataclass(frozen=True)
class NumberFile:
    """One of a dataset's files, which may be absent. Its rows are the lines that are not blank."""

    place: str
    file: File | None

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
        raise HaltingError(
            f"{self.place}, line {number}: expected {expected}, but found {line[:60]!r}."
        )

    def labels(self, count: int | None = None, of: str = "") -> list[Hashable] | None:
        """Return a label per row, or None for an empty file. Several columns make one label."""
        rows = list(self.rows())
        if rows and count is not None and len(rows) != count:
            place = self.place_of(min(count, len(rows) - 1))
            raise HaltingError(f"{place}: there are {len(rows):,} labels for {count:,} {of}.")
        label_of = {row: as_label(",".join(map(str.strip, row.split(",")))) for row in set(rows)}
        return [label_of[row] for row in rows] or None

    def attributes(self, order: Indices, of: str) -> Data:
        """Return the rows in this order as ``attributes``, and each column under its number."""
        table = self.table(np.float64)
        rows: Any = [row.strip() for row in self.rows()] if table is None else table
        if len(rows) != len(order):
            if len(rows):
                warn(
                    self.place,
                    f"there are {len(rows):,} rows for {len(order):,} {of}, so they are not read",
                )
            return {}
        if table is None:
            return {"attributes": [rows[row].replace(",", ", ") for row in order]}
        table = table[order]
        columns = {str(number): cells for number, cells in enumerate(table.T, 1)}
        return {"attributes": table, **columns} if table.size else {}

    def columns(self, count: int) -> list[Column]:
        """Return the columns 1, 2, 3 … of a file with a row for each of `count` graphs."""
        numbered = list(self.lines())
        rows = [[cell.strip(' "') for cell in line.split(",")] for _, line in numbered]
        if rows and (len(rows) != count or len(set(map(len, rows))) > 1):
            each = f"each of the {count:,} graphs"
            warn(self.place, f"it is not read, as it lacks a row of equal length for {each}")
            return []
        lines = [number for number, _ in numbered]
        named = enumerate(zip(*rows, strict=True), 1)
        return [Column(str(number), self.place, cells, lines) for number, cells in named]


def read_tu(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a TU dataset."""
    name, files = _open_files(archive)
    adjacency, indicator = files["a"], files["graph_indicator"]
    classes = files["graph_labels"].labels()
    owners = indicator.integers(1, "a graph number")[:, 0] - 1
    sizes = _graph_sizes(owners, classes, indicator, files["graph_labels"])
    edges = adjacency.integers(2, "two vertex numbers, as in '2, 1'") - 1
    _check_ends(edges, owners, adjacency, indicator)
    vertices, rows = f"vertices in {indicator.place}", f"rows in {adjacency.place}"
    vertex_labels = files["node_labels"].labels(len(owners), vertices)

    # The format does not promise that a graph's vertices are consecutive.
    order = np.argsort(owners, kind="stable")
    listing = Listing(
        sizes=sizes,
        edges=np.argsort(order)[edges],
        vertex_labels=vertex_labels and [vertex_labels[vertex] for vertex in order.tolist()],
        edge_labels=files["edge_labels"].labels(len(edges), rows),
        name_vertex=lambda vertex: files["node_attributes"].place_of(order[vertex]),
        name_edge=adjacency.place_of,
    )
    vertex_data = files["node_attributes"].attributes(order, vertices)
    edge_data = files["edge_attributes"].attributes(np.arange(len(edges)), rows)
    listing = with_numbers(listing, vertex_data, edge_data, options, archive.shown)
    graphs, repairs = assemble(listing, options, both_directions=True)
    if empty := int((sizes == 0).sum()):
        repairs.append(f"kept {empty:,} graphs that have no vertices")
    if len(edges) == 0:
        repairs.append(f"found no edges in {adjacency.place}")
    warn(archive.shown, *repairs)

    place = files["graph_labels"].place + (" is missing or empty." if classes is None else "")
    lines = [number for number, _ in files["graph_labels"].lines()]
    dataset = make_dataset(
        name, graphs, classes, place, lines=lines, layout="TU", literal=options.literal
    )
    return _with_targets(dataset, files["graph_attributes"])


def _with_targets(dataset: Dataset, file: NumberFile) -> Dataset:
    """Add the graphs' attributes as the columns 1, 2, 3 …. A single one is the target."""
    if not (columns := file.columns(len(dataset.ids))):
        return dataset
    dataset = replace(dataset, columns=(*dataset.columns, *columns))
    if len(columns) == 1:
        return dataset.with_targets(columns[0])
    hint = f" To regress on a column of {file.place}, give its number with --target-column."
    return replace(dataset, why_no_classes=dataset.why_no_classes and dataset.why_no_classes + hint)


def _open_files(archive: Archive) -> tuple[str, dict[str, NumberFile]]:
    anchor = archive.find_one(PATTERNS[0]) or archive.find_one(PATTERNS[1])
    if anchor is None:
        raise HaltingError(f"{archive.shown} holds no TU dataset: there is no NAME_A.txt in it.")
    prefix = re.sub(r"_(a|graph_indicator)\.txt$", "", plain_name(anchor), flags=re.IGNORECASE)
    members = {plain_name(member).lower(): member for member in archive.names}
    expected = {part: f"{prefix}_{'A' if part == 'a' else part}.txt" for part in _PARTS}
    found = {part: members.get(name.lower()) for part, name in expected.items()}
    archive.require_room(filter(None, map(found.get, _STRUCTURE)))
    files = {}
    for part, member in found.items():
        place = archive.place(member or expected[part])
        if member is None and part in _PARTS[:2]:
            raise HaltingError(f"{place} is missing. A TU dataset needs it.")
        per_byte = MEMORY_PER_BYTE if part in _STRUCTURE else _MEMORY_PER_BYTE_OF_NUMBERS
        files[part] = NumberFile(place, archive.file(member, per_byte) if member else None)
    return PurePosixPath(prefix).name, files


def _graph_sizes(
    owners: Indices, classes: list[Hashable] | None, indicator: NumberFile, class_file: NumberFile
) -> Indices:
    if len(owners) == 0:
        raise HaltingError(f"{indicator.place} is empty, so there are no graphs.")
    # Without classes nothing counts the graphs, and a stray huge number must not allocate them.
    limit = len(classes) if classes else 2 * len(owners)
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
    if classes and len(classes) > len(sizes) and sizes.all():
        raise HaltingError(
            f"{class_file.place_of(len(sizes))}: there are {len(classes):,} classes "
            f"for {len(sizes):,} graphs in {indicator.place}."
        )
    return np.bincount(owners, minlength=len(classes or ()))


def _check_ends(
    edges: Indices, owners: Indices, adjacency: NumberFile, indicator: NumberFile
) -> None:
    if len(outside := np.argwhere((edges < 0) | (edges >= len(owners)))):
        row, column = outside[0]
        raise HaltingError(
            f"{adjacency.place_of(row)}: there is no vertex {edges[row, column] + 1}. "
            f"{indicator.place} lists the vertices 1 to {len(owners)}."
        )
    if len(rows := np.flatnonzero(owners[edges[:, 0]] != owners[edges[:, 1]])):
        first, second = owners[edges[rows[0]]] + 1
        raise HaltingError(
            f"{adjacency.place_of(rows[0])}: this edge joins graph {first} to graph {second}."
        )
