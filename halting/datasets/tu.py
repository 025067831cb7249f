"""The TUDataset format: NAME_A.txt, NAME_graph_indicator.txt and optional label files."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from io import StringIO
from pathlib import PurePosixPath

import numpy as np

from halting.arrays import Indices
from halting.datasets.dataset import Dataset, ReadOptions, as_label, make_dataset
from halting.datasets.edges import check_edge_rows, report_repairs
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.io.archive import Archive

_PARTS = ("a", "graph_indicator", "graph_labels", "node_labels", "edge_labels")
PATTERNS = ("*_a.txt", "*_graph_indicator.txt")


@dataclass(frozen=True)
class _File:
    """One of a dataset's files. Its rows are the lines that are not blank."""

    place: str
    text: str

    def lines(self) -> list[tuple[int, str]]:
        numbered = enumerate(StringIO(self.text, newline=None), 1)
        return [(number, line.strip()) for number, line in numbered if line.strip()]

    def place_of(self, row: int) -> str:
        return f"{self.place}, line {self.lines()[row][0]}"

    def integers(self, columns: int, expected: str) -> Indices:
        rows = list(filter(str.strip, self.text.splitlines()))
        if not rows:
            return np.empty((0, columns), np.int64)
        try:
            table = np.loadtxt(rows, np.int64, comments=None, delimiter=",", ndmin=2)
            return table.reshape(len(rows), columns)
        except ValueError as error:
            valid = re.compile(r"\s*,\s*".join([r"[-+]?[0-9]{1,18}"] * columns))
            bad = ((number, line) for number, line in self.lines() if not valid.fullmatch(line))
            number, line = next(bad, self.lines()[0])
            raise HaltingError(
                f"{self.place}, line {number}: expected {expected}, but found {line[:60]!r}."
            ) from error

    def labels(self, count: int | None = None, of: str = "") -> list[Hashable] | None:
        """Return a label per row, or None for an empty file. Several columns make one label."""
        rows = list(filter(str.strip, self.text.splitlines()))
        if rows and count is not None and len(rows) != count:
            place = self.place_of(min(count, len(rows) - 1))
            raise HaltingError(f"{place}: there are {len(rows):,} labels for {count:,} {of}.")
        label_of = {row: as_label(",".join(map(str.strip, row.split(",")))) for row in set(rows)}
        return [label_of[row] for row in rows] or None


def read_tu(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a TU dataset. Vertex and edge attributes are not used by any kernel, and are skipped."""
    name, files = _open_files(archive)
    adjacency, indicator = files["a"], files["graph_indicator"]
    classes = files["graph_labels"].labels()
    owners = indicator.integers(1, "a graph number")[:, 0] - 1
    sizes = _graph_sizes(owners, classes, indicator, files["graph_labels"])
    edges = adjacency.integers(2, "two vertex numbers, as in '2, 1'") - 1
    _check_ends(edges, owners, adjacency, indicator)
    vertex_labels = files["node_labels"].labels(len(owners), f"vertices in {indicator.place}")
    edge_labels = files["edge_labels"].labels(len(edges), f"rows in {adjacency.place}")
    repairs = check_edge_rows(
        edges,
        edge_labels,
        adjacency.place_of,
        merge_edges=options.merge_edges,
        both_directions=not options.undirected,
    )
    if empty := int((sizes == 0).sum()):
        repairs.append(f"kept {empty:,} graphs that have no vertices")
    if len(edges) == 0:
        repairs.append(f"found no edges in {adjacency.place}")
    report_repairs(archive.shown, repairs)

    # The format does not promise that a graph's vertices are consecutive.
    order = np.argsort(owners, kind="stable")
    if vertex_labels:
        vertex_labels = [vertex_labels[vertex] for vertex in order.tolist()]
    graphs = Graphs.from_edges(sizes, np.argsort(order)[edges], vertex_labels, edge_labels)
    place = files["graph_labels"].place
    if classes is None:
        place += " is missing or empty. Regression targets cannot stand in for classes."
    return make_dataset(name, graphs, classes, place)


def _open_files(archive: Archive) -> tuple[str, dict[str, _File]]:
    anchor = archive.find_one(PATTERNS[0]) or archive.find_one(PATTERNS[1])
    if anchor is None:
        raise HaltingError(f"{archive.shown} holds no TU dataset: there is no NAME_A.txt in it.")
    prefix = re.sub(r"_(a|graph_indicator)\.txt$", "", anchor, flags=re.IGNORECASE)
    members = {member.lower(): member for member in archive.names}
    files = {}
    for part in _PARTS:
        expected = f"{prefix}_{'A' if part == 'a' else part}.txt"
        member = members.get(expected.lower())
        if member is None and part in _PARTS[:2]:
            raise HaltingError(f"{archive.place(expected)} is missing. A TU dataset needs it.")
        text = archive.read_text(member) if member else ""
        files[part] = _File(archive.place(member or expected), text)
    return PurePosixPath(prefix).name, files


def _graph_sizes(
    owners: Indices, classes: list[Hashable] | None, indicator: _File, class_file: _File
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


def _check_ends(edges: Indices, owners: Indices, adjacency: _File, indicator: _File) -> None:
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
