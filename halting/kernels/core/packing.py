"""The two layouts that the product reads: one graph as rows, a batch of partners as columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices
from halting.graphs.collection import Graphs, encode_labels
from halting.kernels.refinement import refine

# Long paths need a round per vertex. Graphs still unsettled after these are used as they are.
_REFINEMENT_ROUNDS = 16
# A batch has up to about this many vertices of one label: long loops over rows that stay in the
# fastest cache.
_BATCH_WIDTH = 768


class Quotients(NamedTuple):
    """Graphs with one vertex for each class of their coarsest equitable partition.

    The same labelled walks leave every vertex of a class, so one member, counted `weights` times,
    stands for all. It keeps all its arcs, redirected to classes. An arc's kind numbers its
    (source label, edge label, target label), and a *port* is a vertex's arcs of one kind.
    """

    vertex_offsets: Indices
    labels: Indices
    weights: Floats
    port_offsets: Indices  # per graph, whose ports are sorted by kind
    port_kinds: Indices
    port_vertices: Indices  # counted, like the targets, from the graph's first vertex
    arc_offsets: Indices  # per port
    targets: Indices


class Runs(NamedTuple):
    """Where each group keeps its items that share a key."""

    group_offsets: Indices
    keys: Indices  # rising within a group
    item_offsets: Indices


class Batches(NamedTuple):
    """Groups of graphs, each merged into one with its vertices sorted by label and arcs by kind."""

    partner_offsets: Indices
    graphs: Indices  # per partner
    column_offsets: Indices
    labels: Runs
    weights: Floats
    partners: NDArray[np.uint32]  # per column, counted from the batch's first partner
    visits: NDArray[np.uint32]  # the batch's columns, taking its partners in turn
    kinds: Runs
    # Source and target in the high and low half, so that one load fetches both. Each counts from
    # the batch's first column of its label.
    arcs: NDArray[np.uint64]


def _run_starts(groups: Indices, keys: Indices) -> Indices:
    return np.flatnonzero(np.diff(groups, prepend=-1) | np.diff(keys, prepend=-1))


def _runs(groups: Indices, keys: Indices, n_groups: int) -> Runs:
    """Index items that are sorted by group, and then by key."""
    starts = _run_starts(groups, keys)
    offsets = np.searchsorted(groups[starts], np.arange(n_groups + 1))
    return Runs(offsets, keys[starts], np.append(starts, len(keys)))


def _offsets(sizes: Indices) -> Indices:
    return np.concatenate([[0], np.cumsum(sizes)])


def _members(offsets: Indices, chosen: Indices) -> tuple[Indices, Indices]:
    """Return the members of the chosen ranges, and for each its range's position in `chosen`."""
    sizes = offsets[chosen + 1] - offsets[chosen]
    positions = np.repeat(np.arange(len(chosen)), sizes)
    return np.arange(len(positions)) + (offsets[chosen] - _offsets(sizes)[:-1])[
        positions
    ], positions


def _stable_colours(graphs: Graphs) -> Indices:
    """Return colours whose classes are equitable in each graph, and determine its quotient."""
    owners, count = graphs.owners, len(graphs.vertex_labels)
    stable = np.arange(count)
    vertices, colours = stable.copy(), np.unique(graphs.vertex_labels, return_inverse=True)[1]
    before = np.full(len(graphs), -1)
    for round_ in range(1, _REFINEMENT_ROUNDS + 1):
        keys = np.sort(owners * count + colours)
        distinct = keys[np.diff(keys, prepend=-1) > 0]
        classes = np.bincount(distinct // max(count, 1), minlength=len(graphs))
        # A round that splits nothing has written each class's neighbours into its colour.
        moving = classes != before
        keep = moving[owners]
        stable[vertices[~keep]] = round_ * count + colours[~keep]
        if not keep.any():
            break
        if not moving.all():
            graphs, vertices, colours = graphs[moving], vertices[keep], colours[keep]
            owners = graphs.owners
        before, colours = classes[moving], refine(graphs, colours)
    return stable


def quotients(graphs: Graphs) -> tuple[Quotients, Indices]:
    """Return the distinct quotients, and the position among them of each graph's."""
    colours = _stable_colours(graphs)
    parts = np.split(colours, graphs.vertex_offsets[1:-1])[: len(graphs)]
    positions, _ = encode_labels((np.sort(part).tobytes() for part in parts), len(graphs))
    originals = np.unique(positions, return_index=True)[1]
    colours = colours[_members(graphs.vertex_offsets, originals)[0]]
    graphs = graphs[originals]

    owners = graphs.owners
    _, first, group, sizes = np.unique(
        owners * (colours.max(initial=0) + 1) + colours,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    # Classes are ordered by label and first member, which do not depend on the other graphs.
    order = np.lexsort((first, graphs.vertex_labels[first], owners[first]))
    leaders, class_of = first[order], np.argsort(order)[group]
    vertex_offsets = np.searchsorted(owners[leaders], np.arange(len(graphs) + 1))
    labels = graphs.vertex_labels[leaders]

    arcs, sources = _members(graphs.arc_offsets, leaders)
    targets = class_of[graphs.targets[arcs]]
    ends = labels[sources] * len(graphs.vertex_alphabet) + labels[targets]
    kinds = ends * len(graphs.edge_alphabet) + graphs.arc_labels[arcs]
    order = np.lexsort((sources, kinds, owners[leaders[sources]]))
    sources, kinds, targets = sources[order], kinds[order], targets[order]
    ports, arc_owners = _run_starts(sources, kinds), owners[leaders[sources]]
    packed = Quotients(
        vertex_offsets,
        labels,
        sizes[group[leaders]].astype(float),
        np.searchsorted(arc_owners[ports], np.arange(len(graphs) + 1)),
        kinds[ports],
        (sources - vertex_offsets[arc_owners])[ports],
        np.append(ports, len(arcs)),
        targets - vertex_offsets[arc_owners],
    )
    return packed, positions


def label_counts(graphs: Quotients) -> csr_array:
    """Return how many classes of each label each graph has."""
    sizes = np.diff(graphs.vertex_offsets)
    places = (np.repeat(np.arange(len(sizes)), sizes), graphs.labels)
    shape = (len(sizes), graphs.labels.max(initial=0) + 1)
    return csr_array((np.ones(len(graphs.labels), np.int64), places), shape=shape)


def batch_offsets(graphs: Quotients, order: Indices) -> Indices:
    """Cut a sequence of graphs into batches of a good width."""
    widths = label_counts(graphs).max(axis=1).toarray().ravel()[order]
    batch_of = _offsets(np.maximum(widths, 1))[:-1] // _BATCH_WIDTH
    return np.append(np.flatnonzero(np.diff(batch_of, prepend=-1)), len(order))


def batches(graphs: Quotients, order: Indices, offsets: Indices) -> Batches:
    """Merge the graphs ``order[offsets[b]:offsets[b + 1]]`` into batch b."""
    vertices, partners = _members(graphs.vertex_offsets, order)
    batch = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[partners]
    blocks = batch * (graphs.labels.max(initial=0) + 1) + graphs.labels[vertices]
    columns = np.argsort(blocks, kind="stable")
    rank = np.empty(len(columns), np.uint64)
    rank[columns] = np.arange(len(columns)) - np.searchsorted(blocks[columns], blocks[columns])
    column_offsets = np.searchsorted(batch, np.arange(len(offsets)))
    first_vertex = np.searchsorted(partners, np.arange(len(order)))
    visits = np.lexsort(((np.arange(len(vertices)) - first_vertex[partners])[columns], batch))

    ports, port_partners = _members(graphs.port_offsets, order)
    arcs, arc_ports = _members(graphs.arc_offsets, ports)
    base, kinds = first_vertex[port_partners[arc_ports]], graphs.port_kinds[ports][arc_ports]
    sources, targets = base + graphs.port_vertices[ports][arc_ports], base + graphs.targets[arcs]
    # Every port's first arc comes before any second one, so that consecutive additions go to
    # different places and need not wait for each other.
    turn = arcs - graphs.arc_offsets[ports][arc_ports]
    by_kind = np.lexsort((turn, kinds, batch[sources]))
    return Batches(
        offsets,
        order,
        column_offsets,
        _runs(batch, graphs.labels[vertices[columns]], len(offsets) - 1),
        graphs.weights[vertices[columns]],
        (partners - offsets[batch])[columns].astype(np.uint32),
        (visits - column_offsets[batch]).astype(np.uint32),
        _runs(batch[sources], kinds[by_kind], len(offsets) - 1),
        (rank[sources] << 32 | rank[targets])[by_kind],
    )
