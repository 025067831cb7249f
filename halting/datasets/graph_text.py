"""Two text formats for whole collections: that of the GIN and DGCNN papers, and gSpan's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from halting.datasets.classes import HOW_TO_GIVE
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.edges import assemble, with_numbers
from halting.datasets.labels import as_labels
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.cells import warn, warn_of_look_alikes
from halting.io.tables import COMMENT, Row
from halting.io.text import File

GIN_START = re.compile(r"[0-9]{1,18}")
GSPAN_START = re.compile(r"t\s*#.*", re.IGNORECASE)


@dataclass
class _Collection:
    """What has been read so far, with the line of each graph, vertex and edge."""

    file: File
    sizes: list[int] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    graph_lines: list[int] = field(default_factory=list)
    vertex_labels: list[str] = field(default_factory=list)
    vertex_lines: list[int] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    edge_labels: list[str] = field(default_factory=list)
    edge_lines: list[int] = field(default_factory=list)

    def add_graph(self, line: int, name: str) -> None:
        self.sizes.append(0)
        self.classes.append(name)
        self.graph_lines.append(line)

    def add_vertex(self, line: int, label: str) -> None:
        self.sizes[-1] += 1
        self.vertex_labels.append(label)
        self.vertex_lines.append(line)

    def refusal(self, row: Row, expected: str) -> HaltingError:
        found = " ".join(row.cells)[:60]
        place = self.file.place
        return HaltingError(f"{place}, line {row.line}: expected {expected}, but found {found!r}.")

    def dataset(
        self, options: ReadOptions, ids: list[str] | None, both_directions: bool
    ) -> Dataset:
        place = self.file.place
        if not self.sizes:
            raise HaltingError(f"{place} holds no graphs.")
        listing = Listing(
            sizes=self.sizes,
            edges=np.array(self.ends, np.int64).reshape(-1, 2),
            vertex_labels=as_labels(self.vertex_labels),
            edge_labels=as_labels(self.edge_labels) or None,
            name_vertex=partial(_place, place, self.vertex_lines),
            name_edge=partial(_place, place, self.edge_lines),
        )
        warn_of_look_alikes(listing.vertex_labels or (), place, "labels")
        vertex_data = {"attributes": self.attributes} if any(self.attributes) else {}
        listing = with_numbers(listing, vertex_data, {}, options, place)
        graphs, repairs = assemble(listing, options, both_directions=both_directions)
        warn(place, *repairs)
        name = self.file.name.stem
        if not any(self.classes):
            return make_dataset(name, graphs, None, HOW_TO_GIVE, ids)
        return make_dataset(name, graphs, self.classes, place, ids, self.graph_lines)


def _place(place: str, lines: list[int], row: int) -> str:
    return f"{place}, line {lines[row]}"


def first_line(file: File) -> str:
    """Return the first line that is neither blank nor a comment, which tells the format."""
    return " ".join(next(_rows(file), Row(0, ())).cells)


def _rows(file: File) -> Iterator[Row]:
    filled = file.filled_lines()
    return (Row(number, tuple(line.split())) for number, line in filled if not COMMENT.match(line))


def _count(text: str) -> int:
    """Return a whole number from 0 up, or else −1."""
    return int(text) if GIN_START.fullmatch(text) else -1


def read_gin(file: File, options: ReadOptions) -> Dataset:
    """Read the number of graphs; for each, its size and class; for each vertex, its neighbours."""
    read, rows = _Collection(file), _rows(file)
    first = next(rows)
    for row in rows:
        if len(row.cells) != 2 or (size := _count(row.cells[0])) < 0:
            raise read.refusal(row, "a graph's number of vertices and its class, as in '17 0'")
        read.add_graph(row.line, row.cells[1])
        start = len(read.vertex_labels)
        for _, vertex_row in zip(range(size), rows, strict=False):
            _add_gin_vertex(read, vertex_row, start, size)
        if read.sizes[-1] < size:
            raise HaltingError(
                f"{file.place}, line {row.line}: this graph has {size:,} vertices, but the file "
                f"ends after {read.sizes[-1]:,}."
            )
    if len(read.sizes) != int(first.cells[0]):
        raise HaltingError(
            f"{file.place}, line {first.line}: as in the GIN format, this is taken for the number "
            f"of graphs, but {len(read.sizes):,} follow."
        )
    return read.dataset(options, None, both_directions=True)


def _add_gin_vertex(read: _Collection, row: Row, start: int, size: int) -> None:
    label, *rest = row.cells
    degree = _count(rest[0]) if rest else -1
    neighbours = [_count(cell) for cell in rest[1 : degree + 1]]
    if len(neighbours) != degree or not all(0 <= other < size for other in neighbours):
        expected = f"a label, a number of neighbours, and that many from 0 to {size - 1}"
        raise read.refusal(row, expected)
    vertex = len(read.vertex_labels)
    read.add_vertex(row.line, label)
    read.attributes.append(" ".join(rest[degree + 1 :]))
    read.ends += [end for other in neighbours for end in (vertex, start + other)]
    read.edge_lines += [row.line] * degree


def read_gspan(file: File, options: ReadOptions) -> Dataset:
    """Read lines ``t # ID [CLASS]``, ``v VERTEX LABEL`` and ``e VERTEX VERTEX LABEL``."""
    read, rows = _Collection(file), _rows(file)
    ids: list[str] = []
    number_of: dict[str, int] = {}
    for row in rows:
        kind, *cells = row.cells
        if GSPAN_START.fullmatch(text := " ".join(row.cells)):
            name, *rest = text.partition("#")[2].split() or [str(len(ids) + 1)]
            if name == "-1" and not rest:
                break
            ids.append(name)
            # After a star, gSpan's own output gives a pattern's support.
            read.add_graph(row.line, rest[0] if rest and rest[0] != "*" else "")
            number_of = {}
        elif kind.lower() == "v" and len(cells) in (1, 2):
            if cells[0] in number_of:
                raise read.refusal(row, "a vertex that this graph does not have yet")
            number_of[cells[0]] = len(read.vertex_labels)
            read.add_vertex(row.line, "".join(cells[1:]))
        elif kind.lower() in ("e", "u") and len(cells) in (2, 3):
            if not all(end in number_of for end in cells[:2]):
                raise read.refusal(row, "an edge between two vertices that are listed above it")
            read.ends += [number_of[end] for end in cells[:2]]
            read.edge_labels.append("".join(cells[2:]))
            read.edge_lines.append(row.line)
        else:
            raise read.refusal(row, "'t # ID', 'v VERTEX LABEL' or 'e VERTEX VERTEX LABEL'")
    for row in rows:
        raise read.refusal(row, "nothing after 't # -1'")
    if len(set(ids)) < len(ids):
        warn(file.place, "some graphs share an id, so all are numbered from 1 instead")
        return read.dataset(options, None, both_directions=False)
    return read.dataset(options, ids, both_directions=False)
