"""Two text formats for whole collections: that of the GIN and DGCNN papers, and gSpan's."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np

from halting.datasets.classes import HOW_TO_GIVE
from halting.datasets.dataset import Dataset, Skipped, make_dataset, refuse_or_report
from halting.datasets.edges import assemble, with_numbers
from halting.datasets.labels import as_labels
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.cells import warn_of_look_alikes
from halting.io.notices import warn
from halting.io.tables import COMMENT, Row
from halting.io.text import File

GIN_START = re.compile(r"[0-9]{1,18}")
GSPAN_START = re.compile(r"t\s*#.*", re.IGNORECASE)


class _BadRowError(Exception):
    """A row spoils its own graph, but not those after it."""

    def __init__(self, row: Row, expected: str) -> None:
        super().__init__(f"expected {expected}, but found {' '.join(row.cells)[:60]!r}")
        self.line = row.line


@dataclass
class _Part:
    """The vertices and edges of one graph, or of all so far, with the line of each."""

    vertex_labels: list[str] = field(default_factory=list)
    vertex_lines: list[int] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    edge_labels: list[str] = field(default_factory=list)
    edge_lines: list[int] = field(default_factory=list)


@dataclass
class _Collection:
    """What has been read so far. `ids` counts the skipped graphs too, and the rest does not."""

    file: File
    ids: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    whole: _Part = field(default_factory=_Part)

    def add(self, name: str, class_: str, line: int, read: Callable[[], _Part]) -> None:
        self.ids.append(name)
        try:
            part = read()
        except _BadRowError as error:
            self.skipped.append(Skipped(len(self.ids) - 1, error.line, name, str(error)))
            return
        start = len(self.whole.vertex_labels)
        part.ends = [start + end for end in part.ends]
        for key, values in vars(part).items():
            getattr(self.whole, key).extend(values)
        self.sizes.append(len(part.vertex_labels))
        self.classes.append(class_)
        self.lines.append(line)

    def dataset(self, options: ReadOptions, layout: str) -> Dataset:
        place, whole = self.file.place, self.whole
        refuse_or_report(place, self.skipped, len(self.ids), options)
        if not self.sizes:
            raise HaltingError(f"{place} holds no graphs.")
        listing = Listing(
            sizes=self.sizes,
            edges=np.array(whole.ends, np.int64).reshape(-1, 2),
            vertex_labels=as_labels(whole.vertex_labels),
            edge_labels=as_labels(whole.edge_labels) or None,
            name_vertex=partial(_place, place, whole.vertex_lines),
            name_edge=partial(_place, place, whole.edge_lines),
        )
        for labels in (listing.vertex_labels, listing.edge_labels):
            warn_of_look_alikes(labels or (), place, "labels")
        vertex_data = {"attributes": whole.attributes} if any(whole.attributes) else {}
        listing = with_numbers(listing, vertex_data, {}, options, place)
        graphs, repairs = assemble(listing, options, both_directions=layout == "GIN")
        warn(place, *repairs)
        gaps = {row.position for row in self.skipped}
        ids = [name for position, name in enumerate(self.ids) if position not in gaps]
        classes, source = (self.classes, place) if any(self.classes) else (None, HOW_TO_GIVE)
        dataset = make_dataset(
            self.file.name.stem,
            graphs,
            classes,
            source,
            ids,
            self.lines,
            layout=layout,
            literal=options.literal,
        )
        return replace(dataset, skipped=tuple(self.skipped))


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
        # Without a graph's size, there is no telling where the next one starts.
        if len(row.cells) != 2 or (size := _count(row.cells[0])) < 0:
            error = _BadRowError(row, "a graph's number of vertices and its class, as in '17 0'")
            raise HaltingError(f"{file.place}, line {row.line}: {error}.")
        if len(vertices := list(islice(rows, size))) < size:
            raise HaltingError(
                f"{file.place}, line {row.line}: this graph has {size:,} vertices, but the file "
                f"ends after {len(vertices):,}."
            )
        read.add(str(len(read.ids) + 1), row.cells[1], row.line, partial(_gin_graph, vertices))
    if len(read.ids) != int(first.cells[0]):
        raise HaltingError(
            f"{file.place}, line {first.line}: as in the GIN format, this is taken for the number "
            f"of graphs, but {len(read.ids):,} follow."
        )
    return read.dataset(options, "GIN")


def _gin_graph(rows: list[Row]) -> _Part:
    part = _Part()
    for vertex, row in enumerate(rows):
        label, *rest = row.cells
        degree = _count(rest[0]) if rest else -1
        neighbours = [_count(cell) for cell in rest[1 : degree + 1]]
        if len(neighbours) != degree or not all(0 <= other < len(rows) for other in neighbours):
            expected = f"a label, a number of neighbours, and that many from 0 to {len(rows) - 1}"
            raise _BadRowError(row, expected)
        part.vertex_labels.append(label)
        part.vertex_lines.append(row.line)
        part.attributes.append(" ".join(rest[degree + 1 :]))
        part.ends += [end for other in neighbours for end in (vertex, other)]
        part.edge_lines += [row.line] * degree
    return part


def read_gspan(file: File, options: ReadOptions) -> Dataset:
    """Read lines ``t # ID [CLASS]``, ``v VERTEX LABEL`` and ``e VERTEX VERTEX LABEL``."""
    read = _Collection(file)
    for head, *rows in _gspan_blocks(file):
        name, *rest = " ".join(head.cells).partition("#")[2].split() or [str(len(read.ids) + 1)]
        # "t # -1" ends a file, and comes again where files were joined.
        if name != "-1" or rest or rows:
            # After a star, gSpan's own output gives a pattern's support.
            class_ = rest[0] if rest and rest[0] != "*" else ""
            read.add(name, class_, head.line, partial(_gspan_graph, rows))
    if len(set(read.ids)) < len(read.ids):
        warn(file.place, "some graphs share an id, so all are numbered from 1 instead")
        read.ids = [str(number) for number in range(1, len(read.ids) + 1)]
        read.skipped = [row._replace(id=read.ids[row.position]) for row in read.skipped]
    return read.dataset(options, "gSpan")


def _gspan_blocks(file: File) -> Iterator[list[Row]]:
    block: list[Row] = []
    for row in _rows(file):
        if block and GSPAN_START.fullmatch(" ".join(row.cells)):
            yield block
            block = []
        block.append(row)
    yield block


def _gspan_graph(rows: list[Row]) -> _Part:
    part = _Part()
    number_of: dict[str, int] = {}
    for row in rows:
        kind, *cells = row.cells
        if kind.lower() == "v" and len(cells) in (1, 2):
            if cells[0] in number_of:
                raise _BadRowError(row, "a vertex that this graph does not have yet")
            number_of[cells[0]] = len(number_of)
            part.vertex_labels.append("".join(cells[1:]))
            part.vertex_lines.append(row.line)
        elif kind.lower() in ("e", "u") and len(cells) in (2, 3):
            if not all(end in number_of for end in cells[:2]):
                raise _BadRowError(row, "an edge between two vertices that are listed above it")
            part.ends += [number_of[end] for end in cells[:2]]
            part.edge_labels.append("".join(cells[2:]))
            part.edge_lines.append(row.line)
        else:
            raise _BadRowError(row, "'t # ID', 'v VERTEX LABEL' or 'e VERTEX VERTEX LABEL'")
    return part
