"""An adjacency matrix in the Matrix Market format."""

import re
from dataclasses import replace
from io import BytesIO
from itertools import islice

from scipy import sparse
from scipy.io import mminfo, mmread

from halting.errors import HaltingError
from halting.io.network import BYTES_PER_VERTEX, Network
from halting.io.text import File
from halting.resources import require_memory

# The standard asks for two percent signs, and the Network Repository writes one.
_BANNER = re.compile(r"%+\s*matrixmarket(.*)", re.IGNORECASE)
_VALUES = {"pattern": "", "integer": r"-?\d+"}
_REAL = r"-?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"


def is_matrix_market(file: File) -> bool:
    """Return whether a file has the banner or a matrix's size. Some .mtx files are edge lists."""
    top = [line for _, line in islice(file.filled_lines(), 20)]
    first = next((line for line in top if not line.startswith(("%", "#"))), "")
    has_size = file.name.suffix.lower() == ".mtx" and re.fullmatch(r"(\d+)\s+\1\s+\d+", first)
    return bool(has_size or any(map(_BANNER.match, top)))


def read_matrix_market(file: File) -> Network:
    """Read a square matrix. Its vertices are named 1 … n, and its values are the weights."""
    # SciPy takes no plus sign, and no comment among the entries. Blanks keep the lines' numbers.
    place, lines = file.place, [" ".join(line.split()) for line in file.lines()]
    start = next((at for at, line in enumerate(lines) if _BANNER.match(line)), None)
    if start is None:
        example = "'%%MatrixMarket matrix coordinate real symmetric'"
        raise HaltingError(f"{place} does not start as a Matrix Market file does, with {example}.")
    banner = _BANNER.sub(r"%%MatrixMarket\1", lines[start].lower())
    body = [
        "" if at <= start or line.startswith("%") else line.replace(" +", " ").removeprefix("+")
        for at, line in enumerate(lines)
    ]
    content = "\n".join([banner, *body[1:], ""]).encode()
    entries = [(number, line) for number, line in enumerate(body, 1) if line][1:]
    try:
        size, columns, stated, layout, field, _ = mminfo(BytesIO(content))
        if size != columns or not size or field == "complex":
            raise ValueError(f"it is {size} × {columns} and {field}, not square and real")
        require_memory(size * BYTES_PER_VERTEX, f"it states {size:,} vertices, which")
        # SciPy allocates by the stated number before it counts. Symmetric arrays list half.
        if stated > 3 * len(entries) + 3:
            raise ValueError(f"it states {stated:,} entries, but has {len(entries):,}")
        # It also cuts short, without a word, what it does not expect: 0,5 or a further column.
        parts = [r"\d+ \d+" if layout == "coordinate" else "", _VALUES.get(field, _REAL)]
        valid = re.compile(" ".join(filter(None, parts)))
        for number, line in (entry for entry in entries if not valid.fullmatch(entry[1])):
            raise ValueError(f"line {number}, {line[:60]!r}, is no {layout} {field} entry")
        matrix = sparse.coo_array(mmread(BytesIO(content)))
    except (ValueError, OverflowError) as error:
        cause = str(error).replace("Line", "line").rstrip(".")
        raise HaltingError(f"{place} cannot be read as Matrix Market: {cause}.") from error
    network = Network.from_matrix(place, "Matrix Market", [str(v + 1) for v in range(size)], matrix)
    return replace(network, edge_data={}) if field == "pattern" else network
