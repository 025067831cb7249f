"""Collections that come a graph at a time, such as a folder of GraphML files."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import PurePosixPath

import numpy as np

from halting.datasets.build import build
from halting.datasets.classes import CLASS_TABLE, without_suffix
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.listing import Listing
from halting.io.archive import Archive
from halting.io.formats import read_network
from halting.io.graphml import Mistyped
from halting.io.network import Data, Network, find_attribute
from halting.io.notices import Skipped, refuse_or_list, warn
from halting.io.tables import Column
from halting.io.text import File

PATTERNS = ("*.graphml", "*.mtx")
# The files are parsed one at a time, and little of their markup is kept.
_MEMORY_PER_BYTE = 4

Readers = Sequence[tuple[str, Callable[[], Network]]]  # each graph's id, and how to read it


def read_networks(archive: Archive, options: ReadOptions) -> Dataset:
    """Read a folder or zip. NAME.list orders the files, and NAME.label gives their classes."""
    members: dict[str, str] = {}
    for member in sorted(archive.find(PATTERNS[0]) or archive.find(PATTERNS[1]), key=_natural):
        name = without_suffix(PurePosixPath(member).name)
        if members.setdefault(name, member) != member:
            both = f"{archive.shown} holds both {members[name]} and {member}"
            raise HaltingError(f"{both}. A file's name is its graph's id, so rename one.")
    listing = archive.find_one("*.list")
    ids = _listed(archive.file(listing), members) if listing else list(members)
    archive.require_room(members.values(), _MEMORY_PER_BYTE)
    readers = [(name, partial(_read, archive.file(members[name]), options)) for name in ids]
    dataset = collect(archive.stem, archive.shown, readers, options)
    has_table = options.class_file or archive.find(CLASS_TABLE)
    if has_table or not (member := archive.find_one("*.label") or ""):
        return dataset
    file = archive.file(member)
    classes = [word for line in file.lines() for word in line.split()]
    if not listing or len(classes) != len(ids):
        raise HaltingError(
            f"{file.place} has {len(classes):,} classes between spaces or line breaks, for "
            f"{len(ids):,} graphs. It needs a .list file that names as many, in its order."
        )
    return dataset.with_own_classes(file.place, [classes[at] for at in dataset.positions])


def read_one_network(file: File, options: ReadOptions) -> Dataset:
    """Read one graph."""
    network, name = _read(file, options), file.name.stem
    hint = "It is one graph. If a column tells several apart, name it with --id-column."
    return replace(
        collect(name, file.place, [(name, lambda: network)], options), why_no_classes=hint
    )


def collect(name: str, place: str, readers: Readers, options: ReadOptions) -> Dataset:
    """Return the graphs that can be read, with what each says of itself as columns."""
    ids, networks, skipped = [], [], []
    for position, (graph_id, read) in enumerate(readers):
        try:
            networks.append(read())
            ids.append(graph_id)
        except HaltingError as error:
            skipped.append(Skipped(position, getattr(error, "line", None), graph_id, str(error)))
    refuse_or_list(place, skipped, len(readers), options.skip_invalid)
    if not networks:
        raise HaltingError(f"{place} holds no graphs.")
    vertex_starts = [0, *accumulate(len(network.vertices) for network in networks)]
    edge_starts = [0, *accumulate(len(network.ends) for network in networks)]

    def named(starts: list[int], name: Callable[[Network, int], str], at: int) -> str:
        owner = bisect_right(starts, at) - 1
        return name(networks[owner], at - starts[owner])

    listing = Listing(
        sizes=np.diff(vertex_starts),
        edges=np.concatenate([n.ends + at for n, at in zip(networks, vertex_starts, strict=False)]),
        name_vertex=partial(named, vertex_starts, Network.vertex_place),
        name_edge=partial(named, edge_starts, Network.edge_place),
    )
    vertex_data = _joined((network.vertex_data for network in networks), vertex_starts)
    data = vertex_data, _joined((network.edge_data for network in networks), edge_starts)
    layout, decimal = networks[0].layout, networks[0].decimal
    graphs = build(listing, data, options, place, decimal=decimal, both_directions=layout == "GIN")
    columns = tuple(
        Column(key, place, [n.graph_data.get(key, "") for n in networks], [None] * len(ids))
        for key in dict.fromkeys(key for network in networks for key in network.graph_data)
    )
    dataset = make_dataset(name, graphs, layout, options, ids)
    return replace(dataset, columns=columns, skipped=tuple(skipped))


def _joined(parts: Iterable[Data], starts: Sequence[int]) -> Data:
    """Join the graphs' attributes, taking those that differ in letter case for one."""
    joined: dict[str, list[object]] = {}
    spelling: dict[str, str] = {}
    for data, start in zip(parts, starts, strict=False):
        for name, cells in data.items():
            first = spelling.setdefault(name.casefold(), name)
            column = joined.setdefault(name if first in data else first, [])
            column += [None] * (start - len(column)) + list(cells)
    return {name: cells + [None] * (starts[-1] - len(cells)) for name, cells in joined.items()}


def _natural(name: str) -> list[str | int]:
    """Sort g2 before g10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))]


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


def _read(file: File, options: ReadOptions) -> Network:
    """Return a file's graph. One in a format that states directions may have no parallel edges."""
    network = read_network(file, options.edge_columns)
    names = options.vertex_label, options.edge_label
    for data, name in zip((network.vertex_data, network.edge_data), names, strict=True):
        cells = data.get(find_attribute(data, name, file.place) or "", ())
        for cell in (cell for cell in cells if isinstance(cell, Mistyped | list | dict)):
            raise HaltingError(
                f"{file.place}: the {name} {cell!r:.60} is not of the type expected."
            )
    if (directed := network.directed) is None:
        return network
    if directed.any() and not (options.directed or options.undirected):
        raise HaltingError(
            f"{file.place} is a directed graph. Pass --directed (directed=True) to keep the "
            "directions, or --undirected (undirected=True) to drop them."
        )
    # Stored results are keyed by the labels' numbers, so this order must not change.
    ends = network.ends
    rows = np.lexsort((ends[:, 0] * directed, ends.min(axis=1)))
    # Among arcs, an undirected edge is two of them.
    rows = np.repeat(rows, 1 + (options.directed & ~directed & (ends[:, 0] != ends[:, 1]))[rows])
    arcs = np.where(directed[rows, None], ends[rows], np.sort(ends[rows], axis=1))
    arcs = np.where(np.diff(rows, prepend=-1)[:, None] == 0, arcs[:, ::-1], arcs)
    label = find_attribute(network.edge_data, options.edge_label, file.place)
    labels = [str(network.edge_data[label][row]) for row in rows] if label else None
    listing = Listing((), arcs, str, str, edge_labels=labels)
    # An arc and its reverse, equally labelled, are how a directed file writes one edge.
    first = listing.first_rows(options.directed)
    is_parallel = listing.repeats(first) | (directed[rows] != directed[rows][first])
    is_parallel[listing.label_clashes(first)] = True
    if is_parallel.any() and not options.merge_edges:
        source, target = network.names_of(rows[is_parallel][0])
        raise HaltingError(
            f"{file.place} is a multigraph: several edges join {source!r} and {target!r}. "
            "Pass --merge-edges (merge_edges=True) to keep the first."
        )
    kept = rows[~is_parallel].tolist()
    data = {name: [cells[row] for row in kept] for name, cells in network.edge_data.items()}
    return replace(network, ends=arcs[~is_parallel], directed=None, edge_data=data)
