"""From a file's rows of edges, and its columns of numbers, to a collection."""

import re
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from halting.datasets.labels import as_labels
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError, suggest
from halting.graphs.collection import Graphs
from halting.graphs.listing import Listing
from halting.graphs.values import Place
from halting.io.cells import is_fraction, warn_of_look_alikes, with_decimal_points
from halting.io.edgelist import ROW_ID
from halting.io.network import Data, find_attribute
from halting.io.notices import warn
from halting.io.tables import find_names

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
        if repeated := int(listing.repeats().sum()):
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
    listing: Listing,
    vertex_data: Data,
    edge_data: Data,
    options: ReadOptions,
    place: str,
    decimals: tuple[str | None, str | None] = (None, None),
) -> Listing:
    """Return the listing with the attributes and weights that the options choose from the data.

    `decimals` are the styles of the numbers on vertices and on edges.
    """

    def chosen(option: str, data: Data, decimal: str | None, name: Place) -> list[Sequence[Any]]:
        columns = [data[key] for key in _chosen(data, option, options, place)]
        # Elsewhere a comma in a cell of attributes separates them.
        if decimal or (option == "weight" and not any(isinstance(c, np.ndarray) for c in columns)):
            return [with_decimal_points(cells, decimal, name) for cells in columns]
        return columns

    of_edges = edge_data, decimals[1], listing.name_edge
    return replace(
        listing,
        vertex_attributes=_vectors(
            chosen("vertex_attributes", vertex_data, decimals[0], listing.name_vertex)
        ),
        edge_attributes=_vectors(chosen("edge_attributes", *of_edges)),
        weights=_vectors(chosen("weight", *of_edges)),
    )


def read_labels(
    data: Data, kind: str, options: ReadOptions, place: str, taken: Collection[str] = ()
) -> list[Hashable] | None:
    """Return the labels of the "vertex" or "edge" data, and point out what is left unread."""
    wanted = getattr(options, f"{kind}_label")
    is_default = wanted == getattr(_DEFAULTS, f"{kind}_label")
    label = find_attribute(data, wanted, place)
    label = label or (find_attribute(data, f"{kind}_label", place) if is_default else None)
    if label is None and not is_default:
        hint = suggest(wanted, data) if data else ""
        raise HaltingError(f"{place}: no {kind} has anything named {wanted!r}. {hint}".rstrip())
    numbers = _chosen(data, f"{kind}_attributes", options, place)
    weights = _chosen(data, "weight", options, place) if kind == "edge" else []
    used = [label, *numbers, *weights, *taken]
    rest = [name for name in data if name not in used and not find_names([name], (*ROW_ID, "name"))]
    flags = f"--{kind}-attributes" + " or --weight" * (kind == "edge")
    if label is None:
        if rest:
            remedy = f"To use one of {', '.join(rest)}, name it with --{kind}-label or {flags}"
            warn(place, f"no {kind} has a 'label', so all are alike. {remedy}")
        return None
    unread = [name for name in rest if any(is_fraction(str(c)) for c in data[name][:_SAMPLE])]
    if unread and not numbers:
        warn(place, f"the numbers in {', '.join(unread)} are not read. Name them with {flags}")
    labels = as_labels(cell if isinstance(cell, Hashable) else str(cell) for cell in data[label])
    warn_of_look_alikes(labels, place, "labels")
    if count := labels.count(None):
        what = "vertices" if kind == "vertex" else "edges"
        warn(place, f"gave {count:,} unlabelled {what} a label of their own")
    return labels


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
