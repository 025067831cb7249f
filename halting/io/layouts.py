"""Layouts of one graph that are no list of edges: SIF, LGL, and matrices."""

import numpy as np
from scipy import sparse

from halting.errors import HaltingError
from halting.io.cells import is_fraction, is_number
from halting.io.network import Network
from halting.io.tables import Column, Table
from halting.io.text import File
from halting.parameters import as_float


def read_sif(file: File) -> Network:
    """Read lines of a vertex, a kind of edge and its neighbours. If there are tabs, they split."""
    lines = [row for row in file.filled_lines() if not row[1].startswith("# ")]
    separator = "\t" if any("\t" in line for _, line in lines) else None
    vertices, rows = [], []
    for number, line in lines:
        source, *rest = filter(None, map(str.strip, line.split(separator)))
        if len(rest) == 1:
            raise HaltingError(f"{file.place}, line {number}: expected 'A kind B', or a lone name.")
        vertices += [source, *rest[1:]]
        rows += [((source, target), number, rest[0]) for target in rest[1:]]
    return _from_rows(file, "SIF", vertices, rows, "interaction")


def read_lgl(file: File) -> Network:
    """Read lines ``# VERTEX``, each followed by lines of a neighbour and perhaps a weight."""
    vertices, rows, source = [], [], ""
    for number, line in file.filled_lines():
        cells = line.removeprefix("#").split()
        if line.startswith("#") and len(cells) == 1:
            source = cells[0]
        elif source and len(cells) in (1, 2) and not line.startswith("#"):
            rows.append(((source, cells[0]), number, cells[1] if cells[1:] else 1))
        else:
            raise HaltingError(f"{file.place}, line {number}: expected '# A', or 'B 0.5' below it.")
        vertices.append(cells[0])
    return _from_rows(file, "LGL", vertices, rows, "weight")


def _from_rows(file: File, layout: str, vertices: list[str], rows: list, value: str) -> Network:
    ends, lines, values = map(list, zip(*rows, strict=True)) if rows else ([], [], [])
    data = {value: values}
    return Network.from_names(file.place, layout, ends, vertices, edge_data=data, lines=lines)


def from_labelled_matrix(table: Table) -> Network | None:
    """Return the graph of a square table whose first row and column hold the same names.

    Any other square of numbers that looks like an adjacency matrix is refused.
    """
    header, cells = table.header, table.frame.to_numpy()
    size = len(cells) - 1
    if table.faults or size < 1 or cells.shape[1] - size not in (0, 1, 2):
        return None
    rows, columns = cells[1:, 0].tolist(), cells[0, 1:].tolist()
    # pandas numbers the rows and columns of a short edge list too, and "a b / b c" is a path.
    is_short = size < 2 or (size < 4 and rows == list(map(str, range(size))))
    is_labelled = sorted(rows) == sorted(columns) == sorted(set(rows))
    if not is_labelled or is_number(cells[0, 0]) or (is_short and not _is_hollow(cells[1:, 1:])):
        for square in (part[:, -len(part) :] for part in (cells, cells[1:]) if len(part) > 2):
            is_square = square.shape[1] == len(square) and all(map(is_number, set(square.ravel())))
            if is_square and (
                (square == square.T).all() or (len(square) > 3 and _is_hollow(square))
            ):
                raise HaltingError(
                    f"{header.place} looks like an adjacency matrix. Name the vertices in its "
                    "first row and column or, if rows are edges, say --header or --no-header."
                )
        return None
    lines = np.repeat(table.frame.index[1:], size).tolist()
    entries = Column("", header.place, cells[1:, 1:].ravel().tolist(), lines, header.decimal)
    for at in np.flatnonzero(np.isnan(values := entries.floats()))[:1]:
        raise HaltingError(f"{entries.place_of(at)}: {entries.cells[at]!r} is not a number.")
    column_of = {name: at for at, name in enumerate(columns)}
    matrix = values.reshape(size, size)[:, [column_of[name] for name in rows]]
    return Network.from_matrix(header.place, "an adjacency matrix", rows, sparse.coo_array(matrix))


def _is_hollow(square: np.ndarray) -> bool:
    return all(as_float(cell.replace(",", ".")) == 0 for cell in square.diagonal())


def from_edge_index(table: Table) -> Network | None:
    """Return the graph of two long rows of whole numbers, which list each edge from both ends."""
    place, cells = table.header.place, table.frame.to_numpy()
    if table.faults or len(cells) != 2 or cells.shape[1] < 4:
        return None
    if not all(is_number(cell) and not is_fraction(cell) for cell in set(cells.ravel())):
        return None
    if set(zip(*cells, strict=True)) != set(zip(*cells[::-1], strict=True)):
        raise HaltingError(
            f"{place} has two rows of {cells.shape[1]} numbers, so its edges may be the columns. "
            "Save them one a line or, if each row is an edge, say --no-header."
        )
    return Network.from_names(place, "an edge a column", cells.T)
