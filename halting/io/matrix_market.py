"""An adjacency matrix in the Matrix Market format."""

import re
from dataclasses import replace
from io import BytesIO
from itertools import dropwhile, islice

from scipy import sparse
from scipy.io import mminfo, mmread

from halting.errors import HaltingError
from halting.io.network import Network
from halting.io.text import File
from halting.resources import require_memory

# The standard asks for two percent signs, and the Network Repository writes one.
_BANNER = re.compile(r"%+\s*matrixmarket", re.IGNORECASE)
_SIZE_LINE = re.compile(r"(\d+)\s+\1\s+\d+")
_BANNER_WITHIN = 20  # lines

_BYTES_PER_VERTEX = 200  # Its name, and an entry in a dictionary of names.
_POSITION = r"\d+\s+\d+"
_VALUES = {"pattern": "", "integer": r"[-+]?\d+"}
_REAL = r"-?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"


def is_matrix_market(file: File) -> bool:
    """Return whether a file has the banner or, being named .mtx, starts with a matrix's size.

    Some plain edge lists are named .mtx too.
    """
    if any(_BANNER.match(line) for _, line in islice(file.filled_lines(), _BANNER_WITHIN)):
        return True
    rows = (line for _, line in file.filled_lines() if not line.startswith(("%", "#")))
    return file.name.suffix.lower() == ".mtx" and bool(_SIZE_LINE.fullmatch(next(rows, "")))


def read_matrix_market(file: File) -> Network:
    """Read a square matrix. Its vertices are named 1 … n, and its values are the weights.

    It is directed if some entry has no counterpart across the diagonal.
    """
    place = file.place
    from_banner = dropwhile(lambda row: not _BANNER.match(row[1]), file.filled_lines())
    # SciPy takes no plus sign before a number.
    lines = [
        (number, " ".join(line.split()).replace(" +", " ").removeprefix("+"))
        for number, line in from_banner
    ]
    if not lines:
        raise HaltingError(
            f"{place} does not start as a Matrix Market file does, with a line such as "
            "'%%MatrixMarket matrix coordinate real symmetric'."
        )
    banner = _BANNER.sub("%%MatrixMarket", lines[0][1].lower())
    body = [(number, line) for number, line in lines if not line.startswith("%")]
    content = "\n".join([banner, *(line for _, line in body), ""]).encode()
    try:
        size, columns, entries, layout, field, _ = mminfo(BytesIO(content))
        if size != columns or not size or field == "complex":
            raise ValueError(f"it is {size} × {columns} and {field}, not square and real")
        require_memory(size * _BYTES_PER_VERTEX, f"{place} states {size:,} vertices, which")
        # SciPy allocates by the stated number before it counts. Symmetric arrays list half.
        if entries > 3 * len(body):
            raise ValueError(f"it states {entries:,} entries, but has {len(body) - 1:,}")
        _check_entries(body[1:], layout, field)
        matrix = sparse.coo_array(mmread(BytesIO(content)))
    except HaltingError:
        raise
    except (ValueError, OverflowError) as error:
        cause = _with_line_of_file(str(error), body).rstrip(".")
        raise HaltingError(f"{place} is not a Matrix Market file of a graph: {cause}.") from error
    names = [str(vertex) for vertex in range(1, size + 1)]
    network = Network.from_matrix(place, "Matrix Market", names, matrix)
    return replace(network, edge_data={}) if field == "pattern" else network


def _check_entries(entries: list[tuple[int, str]], layout: str, field: str) -> None:
    """Refuse what SciPy would cut short without a word, such as 0,5 or a further column."""
    parts = [_POSITION if layout == "coordinate" else "", _VALUES.get(field, _REAL)]
    valid = re.compile(r"\s+".join(filter(None, parts)))
    for number, line in entries:
        if not valid.fullmatch(line):
            raise ValueError(f"line {number}, {line[:60]!r}, is no {layout} {field} entry")


def _with_line_of_file(message: str, body: list[tuple[int, str]]) -> str:
    """SciPy counts the lines that it was given: the banner, and then the body."""
    numbers = {str(given): number for given, (number, _) in enumerate(body, 2)}
    return re.sub(r"Line (\d+)", lambda found: f"line {numbers.get(found[1], 1)}", message)
