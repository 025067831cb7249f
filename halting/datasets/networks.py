"""Formats with one graph a file, with classes in the authors' layout or in a table."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import PurePosixPath

import numpy as np

from halting.datasets.classes import (
    CLASS_TABLE,
    HOW_TO_GIVE,
    with_class_table,
    with_own_classes,
    without_suffix,
)
from halting.datasets.dataset import Dataset, Skipped, make_dataset, report_skipped
from halting.datasets.edges import assemble, read_labels, with_numbers
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.formats import read_network
from halting.io.graphml import Mistyped
from halting.io.network import Data, Network, find_attribute
from halting.io.notices import warn
from halting.io.tables import Column
from halting.io.text import File

PATTERNS = ("*.graphml", "*.mtx")
# The files are parsed one at a time, and little of their markup is kept.
_MEMORY_PER_BYTE = 4


def read_networks(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a folder or zip. NAME.list orders the files, and NAME.label gives their classes."""
    members: dict[str, str] = {}
    found = archive.find(PATTERNS[0]) or archive.find(PATTERNS[1])
    for member in sorted(found, key=_natural_order):
        graph_id = without_suffix(PurePosixPath(member).name)
        if members.setdefault(graph_id, member) != member:
            raise HaltingError(
                f"{archive.shown} holds both {members[graph_id]} and {member}. "
                "A file's name is its graph's id, so rename one."
            )
    listing = archive.find_one("*.list")
    ids = _listed(archive.file(listing), members) if listing else list(members)
    archive.require_room(members.values(), _MEMORY_PER_BYTE)
    networks, skipped = {}, []
    for position, name in enumerate(ids):
        try:
            networks[name] = _read(archive.file(members[name]), options)
        except HaltingError as error:
            if not options.skip_invalid:
                raise HaltingError(
                    f"{error} To leave such files out, say --skip-invalid."
                ) from None
            skipped.append(Skipped(position, None, name, str(error)))
    if not networks:
        raise HaltingError(f"No file of {archive.shown} can be read. {skipped[0].cause}")
    report_skipped(archive.shown, skipped, len(ids), "cannot be read")
    graphs = _graphs(list(networks.values()), archive.shown, options)

    classes, place = None, HOW_TO_GIVE
    table = None if options.class_file else archive.find_one(CLASS_TABLE)
    if not (options.class_file or table) and (label_file := archive.find_one("*.label")):
        place = archive.place(label_file)
        if not listing:
            raise HaltingError(f"{place} needs a .list file that names the graphs in its order.")
        class_of = _classes(archive.file(label_file), ids, archive.place(listing))
        classes = [class_of[name] for name in networks]
    layout = f"files of {next(iter(networks.values())).layout}"
    dataset = make_dataset(
        archive.stem, graphs, classes, place, list(networks), layout=layout, literal=options.literal
    )
    dataset = _with_graph_data(dataset, list(networks.values()), archive.shown)
    dataset = replace(dataset, skipped=tuple(skipped))
    if classes is None and not table:
        return with_own_classes(dataset, options)
    return with_class_table(dataset, archive.file(table), options) if table else dataset


def read_one_network(file: File, options: ReadOptions) -> Dataset:
    """Read one graph."""
    networks, name = [_read(file, options)], file.name.stem
    graphs, layout = _graphs(networks, file.place, options), networks[0].layout
    hint = "It is one graph. If a column tells several apart, name it with --id-column."
    dataset = make_dataset(name, graphs, None, hint, [name], layout=layout)
    return with_own_classes(_with_graph_data(dataset, networks, file.place), options)


def _with_graph_data(dataset: Dataset, networks: list[Network], shown: str) -> Dataset:
    """Add the attributes of each graph as a whole as columns."""
    columns = [
        Column(name, shown, [n.graph_data.get(name, "") for n in networks], [None] * len(networks))
        for name in dict.fromkeys(name for network in networks for name in network.graph_data)
    ]
    return replace(dataset, columns=(*dataset.columns, *columns))


def _natural_order(name: str) -> list[str | int]:
    """Sort g2 before g10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _listed(listing: File, members: dict[str, str]) -> list[str]:
    place = listing.place
    line_of: dict[str, int] = {}
    for number, line in listing.filled_lines():
        if not (name := without_suffix(re.split(r"[/\\]", line)[-1])):
            continue
        if name not in members:
            raise HaltingError(f"{place}, line {number}: there is no file {line!r}.")
        if line_of.setdefault(name, number) != number:
            raise HaltingError(f"{place}, line {number}: {name} is also on line {line_of[name]}.")
    if not line_of:
        raise HaltingError(f"{place} is empty. List the graphs' files in it, or remove it.")
    if unlisted := len(members) - len(line_of):
        warn(place, f"left out {unlisted:,} files that are not listed")
    return list(line_of)


def _classes(file: File, ids: list[str], listing: str) -> dict[str, str]:
    classes = [word for line in file.lines() for word in line.split()]
    if len(classes) != len(ids):
        raise HaltingError(
            f"{file.place} has {len(classes):,} classes, separated by spaces or line breaks, "
            f"for the {len(ids):,} graphs of {listing}."
        )
    return dict(zip(ids, classes, strict=True))


def _read(file: File, options: ReadOptions) -> Network:
    """Return a file's graph, checked for what a collection cannot hold."""
    network = read_network(file, options.edge_columns)
    for data, wanted in (
        (network.vertex_data, options.vertex_label),
        (network.edge_data, options.edge_label),
    ):
        for value in data.get(find_attribute(data, wanted, file.place) or "", ()):
            if isinstance(value, Mistyped):
                raise HaltingError(
                    f"{file.place} is not valid GraphML: the {wanted} {value[:60]!r} is not of "
                    "the type that its key declares."
                )
    return network if network.directed is None else _simple(network, options)


def _simple(network: Network, options: ReadOptions) -> Network:
    """Return the edges of a format that states directions, as they number their labels."""
    place, ends, directed = network.place, network.ends, network.directed
    assert directed is not None
    if directed.any() and not (options.directed or options.undirected):
        raise HaltingError(
            f"{place} is a directed graph. Pass --directed (directed=True) to keep the "
            "directions, or --undirected (undirected=True) to drop them."
        )
    # Stored results are keyed by the labels' numbers, so this order must not change.
    rows = np.lexsort((ends[:, 0] * directed, ends.min(axis=1)))
    arcs = ends[rows]
    if options.directed:  # An undirected edge among arcs is two of them.
        rows = np.repeat(rows, 1 + (~directed & (ends[:, 0] != ends[:, 1]))[rows])
        arcs = np.where(directed[rows, None], ends[rows], np.sort(ends[rows], axis=1))
        is_second = np.diff(rows, prepend=-1) == 0
        arcs[is_second] = arcs[is_second, ::-1]
    label = find_attribute(network.edge_data, options.edge_label, place)
    labels = [str(network.edge_data[label][row]) for row in rows] if label else None
    listing = Listing(sizes=(), edges=arcs, edge_labels=labels, name_vertex=str, name_edge=str)
    first = listing.first_rows(options.directed)
    # An arc and its reverse, equally labelled, are how a directed file writes one edge.
    is_parallel = np.where(
        directed[rows] & directed[rows][first], listing.repeats(), first != np.arange(len(rows))
    )
    is_parallel[listing.label_clashes(first)] = True
    if is_parallel.any() and not options.merge_edges:
        raise HaltingError(
            "{} is a multigraph: several edges join {!r} and {!r}. Pass --merge-edges "
            "(merge_edges=True) to keep the first.".format(
                place, *network.names_of(rows[is_parallel][0])
            )
        )
    kept = rows[~is_parallel].tolist()
    data = {name: [cells[row] for row in kept] for name, cells in network.edge_data.items()}
    return replace(network, ends=arcs[~is_parallel], directed=None, edge_data=data)


def _graphs(networks: list[Network], shown: str, options: ReadOptions) -> Graphs:
    vertex_starts = [0, *accumulate(len(network.vertices) for network in networks)]
    edge_starts = [0, *accumulate(len(network.ends) for network in networks)]

    def name_vertex(vertex: int) -> str:
        owner = bisect_right(vertex_starts, vertex) - 1
        name = networks[owner].vertices[vertex - vertex_starts[owner]]
        return f"{networks[owner].place}, node {name!r}"

    def name_edge(edge: int) -> str:
        owner = bisect_right(edge_starts, edge) - 1
        return networks[owner].edge_place(edge - edge_starts[owner])

    vertex_data = _joined((network.vertex_data for network in networks), vertex_starts)
    edge_data = _joined((network.edge_data for network in networks), edge_starts)
    listing = Listing(
        sizes=np.diff(vertex_starts),
        edges=np.concatenate([n.ends + at for n, at in zip(networks, vertex_starts, strict=False)]),
        vertex_labels=read_labels(vertex_data, "vertex", options, shown)
        if vertex_starts[-1]
        else None,
        edge_labels=read_labels(edge_data, "edge", options, shown) if edge_starts[-1] else None,
        name_vertex=name_vertex,
        name_edge=name_edge,
    )
    listing = with_numbers(
        listing, vertex_data, edge_data, options, shown, (None, networks[0].decimal)
    )
    graphs, repairs = assemble(listing, options)
    warn(shown, *repairs)
    return graphs


def _joined(parts: Iterable[Data], starts: Sequence[int]) -> Data:
    """Join the files' attributes, taking those that differ in letter case for one."""
    joined: dict[str, list[object]] = {}
    spelling: dict[str, str] = {}
    for data, start in zip(parts, starts, strict=False):
        for name, cells in data.items():
            first = spelling.setdefault(name.casefold(), name)
            column = joined.setdefault(name if first in data else first, [])
            column += [None] * (start - len(column)) + list(cells)
    return {name: cells + [None] * (starts[-1] - len(cells)) for name, cells in joined.items()}
