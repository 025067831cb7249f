"""Two text formats for whole collections: that of the GIN and DGCNN papers, and gSpan's."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from halting.datasets.dataset import Dataset
from halting.datasets.networks import collect
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.io.network import Network
from halting.io.notices import warn
from halting.io.tables import COMMENT, Row
from halting.io.text import File

GIN_START = re.compile(r"[0-9]{1,18}")
GSPAN_START = re.compile(r"t\s*#.*", re.IGNORECASE)


class _BadRowError(HaltingError):
    """A row spoils its own graph, but not those after it."""

    def __init__(self, row: Row, expected: str) -> None:
        super().__init__(f"expected {expected}, but found {' '.join(row.cells)[:60]!r}")
        self.line = row.line


def rows_of(file: File) -> Iterator[Row]:
    """Yield the words of each line that is neither blank nor a comment."""
    filled = file.filled_lines()
    return (Row(number, tuple(line.split())) for number, line in filled if not COMMENT.match(line))


def _count(text: str) -> int:
    """Return a whole number from 0 up, or else −1."""
    return int(text) if GIN_START.fullmatch(text) else -1


def read_gin(file: File, options: ReadOptions) -> Dataset:
    """Read the number of graphs; for each, its size and class; for each vertex, its neighbours."""
    rows, readers = rows_of(file), []
    first = next(rows)
    for number, row in enumerate(rows, 1):
        place = f"{file.place}, line {row.line}"
        # Without a graph's size, there is no telling where the next one starts.
        if len(row.cells) != 2 or (size := _count(row.cells[0])) < 0:
            error = _BadRowError(row, "a graph's number of vertices and its class, as in '17 0'")
            raise HaltingError(f"{place}: {error}.")
        if len(vertices := list(islice(rows, size))) < size:
            cause = f"this graph has {size:,} vertices, but the file ends after {len(vertices):,}"
            raise HaltingError(f"{place}: {cause}.")
        readers.append((str(number), partial(_gin_graph, file.place, row.cells[1], vertices)))
    if len(readers) != int(first.cells[0]):
        raise HaltingError(
            f"{file.place}, line {first.line}: as in the GIN format, this is taken for the number "
            f"of graphs, but {len(readers):,} follow."
        )
    return collect(file.name.stem, file.place, readers, options)


def _gin_graph(place: str, class_: str, rows: list[Row]) -> Network:
    ends, lines, attributes = [], [], []
    for vertex, row in enumerate(rows):
        degree = _count(row.cells[1]) if row.cells[1:] else -1
        neighbours = [_count(cell) for cell in row.cells[2 : degree + 2]]
        if len(neighbours) != degree or not all(0 <= other < len(rows) for other in neighbours):
            expected = f"a label, a number of neighbours, and that many from 0 to {len(rows) - 1}"
            raise _BadRowError(row, expected)
        attributes.append(" ".join(row.cells[degree + 2 :]))
        ends += [(vertex, other) for other in neighbours]
        lines += [row.line] * degree
    data = {"label": [row.cells[0] for row in rows]}
    data |= {"attributes": attributes} if any(attributes) else {}
    names, pairs = [f"on line {row.line}" for row in rows], np.array(ends, np.int64).reshape(-1, 2)
    return Network(place, "GIN", names, pairs, data, {}, {"class": class_}, lines)


def read_gspan(file: File, options: ReadOptions) -> Dataset:
    """Read lines ``t # ID [CLASS]``, ``v VERTEX LABEL`` and ``e VERTEX VERTEX LABEL``."""
    blocks: list[tuple[list[str], list[Row]]] = []
    for row in rows_of(file):
        if GSPAN_START.fullmatch(text := " ".join(row.cells)):
            blocks.append((text.partition("#")[2].split(), []))
        else:
            blocks[-1][1].append(row)
    # "t # -1" ends a file, and comes again where files were joined.
    blocks = [block for block in blocks if block != (["-1"], [])]
    ids = [head[0] if head else str(number) for number, (head, _) in enumerate(blocks, 1)]
    if len(set(ids)) < len(ids):
        warn(file.place, "some graphs share an id, so all are numbered from 1 instead")
        ids = [str(number) for number in range(1, len(ids) + 1)]
    readers = [partial(_gspan_graph, file.place, *block) for block in blocks]
    return collect(file.name.stem, file.place, list(zip(ids, readers, strict=True)), options)


def _gspan_graph(place: str, head: list[str], rows: list[Row]) -> Network:
    number_of: dict[str, int] = {}
    labels: list[str] = []
    ends, edge_labels, lines = [], [], []
    for row in rows:
        kind, *cells = row.cells
        if kind.lower() == "v" and len(cells) in (1, 2):
            if number_of.setdefault(cells[0], len(labels)) != len(labels):
                raise _BadRowError(row, "a vertex that this graph does not have yet")
            labels.append("".join(cells[1:]))
        elif kind.lower() in ("e", "u") and len(cells) in (2, 3):
            if not all(end in number_of for end in cells[:2]):
                raise _BadRowError(row, "an edge between two vertices that are listed above it")
            ends.append([number_of[end] for end in cells[:2]])
            edge_labels.append("".join(cells[2:]))
            lines.append(row.line)
        else:
            raise _BadRowError(row, "'t # ID', 'v VERTEX LABEL' or 'e VERTEX VERTEX LABEL'")
    # After a star, gSpan's own output gives a pattern's support.
    own = {"class": head[1]} if head[1:] and head[1] != "*" else {}
    pairs, data = np.array(ends, np.int64).reshape(-1, 2), {"label": edge_labels}
    return Network(place, "gSpan", list(number_of), pairs, {"label": labels}, data, own, lines)
