"""From a file's rows of edges, and its columns of numbers, to a collection."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from halting.datasets.options import ReadOptions
from halting.errors import HaltingError, suggest
from halting.graphs.collection import Graphs
from halting.graphs.listing import Listing
from halting.io.cells import is_fraction, warn, with_decimal_points
from halting.io.network import Data, find_attribute

_DEFAULTS = ReadOptions()
_MERGE = "Pass --merge-edges (merge_edges=True) to keep the first"
_DIRECT = "or --directed (directed=True) if each direction has its own."
# Whether a column holds measurements is judged from this many rows.
_SAMPLE = 1000


def assemble(
    listing: Listing, options: ReadOptions, *, both_directions: bool = False
) -> tuple[Graphs, list[str]]:
    """Return the graphs, and the repairs that were made. Two labels for one edge are refused.

    `both_directions` says that the format lists every undirected edge from each of its ends.
    """
    first = listing.first_rows(options.directed)
    remedy = f"{_MERGE}." if options.directed else f"{_MERGE}, {_DIRECT}"
    repairs = []
    if not options.merge_edges:
        for row in listing.label_clashes(first)[:1]:
            labels = listing.edge_labels or ()
            raise HaltingError(
                f"{listing.name_edge(row)}: this edge has the label {labels[row]!r}, but "
                f"{labels[first[row]]!r} at {listing.name_edge(first[row])}. {remedy}"
            )
        listed = np.zeros((len(first), 2), bool)
        listed[first, (listing.edges[:, 0] > listing.edges[:, 1]).view(np.int8)] = True
        if repeated := len(first) - int(listed.sum()):
            repairs.append(f"dropped {repeated:,} repeated edge rows")
    is_open = both_directions and not (options.directed or options.undirected)
    if is_open and (one_way := listing.one_way(first)):
        repairs.append(
            f"read {one_way:,} edges listed in one direction only as undirected "
            "(say --directed or --undirected)"
        )
    checked = None if options.merge_edges else first
    return listing.graphs(directed=options.directed, first=checked, remedy=remedy), repairs


def with_numbers(
    listing: Listing, vertex_data: Data, edge_data: Data, options: ReadOptions, place: str
) -> Listing:
    """Return the listing with the attributes and weights that the options choose from the data."""
    vertex_names = _chosen(vertex_data, "vertex_attributes", options, place)
    edge_names = _chosen(edge_data, "edge_attributes", options, place)
    weight_names = _chosen(edge_data, "weight", options, place)
    return replace(
        listing,
        vertex_attributes=_vectors([vertex_data[name] for name in vertex_names]),
        edge_attributes=_vectors([edge_data[name] for name in edge_names]),
        weights=_weights([edge_data[name] for name in weight_names]),
    )


def warn_of_unread_numbers(data: Data, kind: str, options: ReadOptions, place: str) -> None:
    """Point out measurements on vertices or edges, if no option says which ones to read."""
    if _chosen(data, f"{kind}_attributes", options, place):
        return
    weights = _chosen(data, "weight", options, place) if kind == "edge" else []
    if unread := [
        name
        for name, cells in data.items()
        if name not in weights and any(is_fraction(str(cell)) for cell in cells[:_SAMPLE])
    ]:
        flags = f"--{kind}-attributes" + " or --weight" * (kind == "edge")
        warn(place, f"the numbers in {', '.join(unread)} are not read. Name them with {flags}")


def without(data: Data, names: Collection[str | None]) -> Data:
    """Return the data apart from the named attributes."""
    return {name: cells for name, cells in data.items() if name not in names}


def _chosen(data: Data, option: str, options: ReadOptions, place: str) -> list[str]:
    """Return the attributes that an option names. Only its default may be absent."""
    wanted = getattr(options, option)
    if isinstance(wanted, str):
        if whole := find_attribute(data, wanted, place):
            return [whole]
        if wanted == getattr(_DEFAULTS, option):
            return []
        wanted = wanted.split(",")
    found = []
    for name in map(str.strip, wanted):
        if (attribute := find_attribute(data, name, place)) is None:
            hint = suggest(name, data) if data else "It has no further columns or attributes."
            flag = option.replace("_", "-")
            raise HaltingError(f"{place} has nothing named {name!r} for --{flag}. {hint}")
        found.append(attribute)
    return found


def _weights(columns: list[Sequence[Any]]) -> Any:
    if len(columns) != 1 or isinstance(columns[0], np.ndarray):
        return _vectors(columns)
    cells = [None if cell == "" else cell for cell in with_decimal_points(columns[0])]
    with suppress(TypeError, ValueError, OverflowError):
        return np.array(list(map(float, cells)))  # type: ignore[arg-type]
    return cells


def _vectors(columns: list[Sequence[Any]]) -> Any:
    """Return a row of numbers for each row of the columns. Faulty rows are left to be named."""
    if not columns:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        if all(isinstance(cells, np.ndarray) or None not in cells for cells in columns):
            return np.column_stack([np.asarray(cells, np.float64) for cells in columns])
    return [_vector(cells) for cells in zip(*columns, strict=True)]


def _vector(cells: tuple[Any, ...]) -> Any:
    """Return the numbers in some cells, or else the first cell that holds none.

    >>> _vector(("[1, 2.5]", "3 4", 5)), _vector(("1", "0,5"))
    ([1.0, 2.5, 3.0, 4.0, 5.0], '0,5')
    """
    numbers: list[float] = []
    for cell in cells:
        text = str(cell).strip()
        # A lone comma between two whole numbers may be a decimal comma.
        if cell is None or re.fullmatch(r"([-+]?\d+,\d+[;\s]*)*", text):
            return cell or None
        try:
            numbers += map(float, re.split(r"\s*[,;]\s*|\s+", text.strip("[]() ")))
        except ValueError:
            return cell
    return numbers
