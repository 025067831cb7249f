"""From a file's rows of edges, and its columns of labels and numbers, to a collection."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.graphs.listing import Listing
from halting.io.cells import as_labels, is_fraction, warn_of_look_alikes, with_decimal_points
from halting.io.edgelist import ROW_ID
from halting.io.network import Data, find_attribute, require_attribute
from halting.io.notices import warn
from halting.io.tables import find_names

# Whether a column holds measurements is judged from this many rows.
_SAMPLE = 1000


def build(
    listing: Listing,
    data: Sequence[Data],
    options: ReadOptions,
    place: str,
    *,
    decimal: str | None = None,
    both_directions: bool = False,
) -> Graphs:
    """Return the graphs, with what the options choose from the `data` of vertices and of edges.

    `both_directions` says that the format lists every undirected edge from each of its ends.
    """
    values = {}
    places = listing.name_vertex, listing.name_edge
    for kind, own, name in zip(("vertex", "edge"), data, places, strict=True):
        if not (len(listing.edges) if kind == "edge" else np.sum(listing.sizes)):
            continue
        values[f"{kind}_labels"] = _labels(own, kind, options, place)
        for option in (f"{kind}_attributes", "weight")[: 1 + (kind == "edge")]:
            columns = [own[key] for key in _chosen(own, option, options, place)]
            # Elsewhere a comma in a cell of attributes separates them.
            if decimal or (option == "weight" and columns and isinstance(columns[0], list)):
                columns = [with_decimal_points(cells, decimal, name) for cells in columns]
            values[option.replace("weight", "weights")] = _vectors(columns)
    listing, repairs = replace(listing, **values), []  # type: ignore[arg-type]
    first = listing.first_rows(options.directed)
    remedy = "Pass --merge-edges (merge_edges=True) to keep the first"
    remedy += "." if options.directed else ", or --directed if each direction has its own."
    if not options.merge_edges:
        for row in listing.label_clashes(first)[:1]:
            labels = listing.edge_labels or ()
            raise HaltingError(
                f"{listing.name_edge(row)}: this edge has the label {labels[row]!r}, but "
                f"{labels[first[row]]!r} at {listing.name_edge(first[row])}. {remedy}"
            )
        if repeated := int(listing.repeats(first).sum()):
            repairs.append(f"dropped {repeated:,} repeated edge rows")
    is_open = both_directions and not (options.directed or options.undirected)
    if is_open and (one_way := listing.one_way(first)):
        edges = f"{one_way:,} edges listed in one direction only"
        repairs.append(f"read {edges} as undirected (say --directed or --undirected)")
    warn(place, *repairs)
    checked = None if options.merge_edges else first
    return listing.graphs(directed=options.directed, first=checked, remedy=remedy)


def _labels(data: Data, kind: str, options: ReadOptions, place: str) -> list[Hashable] | None:
    """Return the labels of the "vertex" or "edge" data, and point out what is left unread."""
    label = next(iter(_chosen(data, f"{kind}_label", options, place)), None)
    label = label or find_attribute(data, f"{kind}_label", place)
    numbers = _chosen(data, f"{kind}_attributes", options, place)
    weights = _chosen(data, "weight", options, place) if kind == "edge" else []
    used = (*ROW_ID, "name", label or "label", *numbers, *weights)
    # TU's attributes are also there one by one, under their numbers.
    rest = [name for name in data if not find_names([name], used) and not name.isdigit()]
    flags = f"--{kind}-attributes" + " or --weight" * (kind == "edge")
    if label is None:
        if rest:
            remedy = f"To use one of {', '.join(rest)}, name it with --{kind}-label or {flags}"
            warn(place, f"no {kind} has a 'label', so all are alike. {remedy}")
        return None
    unread = [name for name in rest if any(is_fraction(str(c)) for c in data[name][:_SAMPLE])]
    if unread and not numbers:
        warn(place, f"the numbers in {', '.join(unread)} are not read. Name them with {flags}")
    labels = as_labels(data[label])
    warn_of_look_alikes(labels, place, "labels")
    if 0 < (count := labels.count(None)) < len(labels):
        what = "vertices" if kind == "vertex" else "edges"
        warn(place, f"gave {count:,} unlabelled {what} a label of their own")
    return labels


def _chosen(data: Data, option: str, options: ReadOptions, place: str) -> list[str]:
    """Return the attributes that an option names. Only its default may be absent."""
    wanted = getattr(options, option)
    if isinstance(wanted, str):
        if whole := find_attribute(data, wanted, place):
            return [whole]
        if wanted == getattr(ReadOptions, option):
            return []
        wanted = wanted.split(",")
    return [require_attribute(data, name.strip(), place) for name in wanted]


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
