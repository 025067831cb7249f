"""The two layouts that the product reads: one graph as rows, a batch of partners as columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.graphs.collection import Graphs, Indices, encode_labels
from halting.kernels.refinement import refine

Floats = NDArray[np.float64]

# Long paths need a round per vertex. Graphs still unsettled after these are used as they are.
_REFINEMENT_ROUNDS = 16
# A batch has about this many vertices of the commonest label: long loops over rows that stay in
# the fastest cache.
_BATCH_WIDTH = 384


class Quotients(NamedTuple):
    """Graphs with one vertex for each class of their coarsest equitable partition.

    The same labelled walks leave every vertex of a class, so one member, counted `weights` times,
    stands for all. It keeps all its arcs, redirected to classes. An arc's kind numbers its
    (source label, edge label, target label), and a *port* is a vertex's arcs of one kind.
    """

    vertex_offsets: Indices
    labels: Indices
    weights: Floats
    port_offsets: Indices  # per vertex
    port_kinds: Indices
    arc_offsets: Indices  # per port
    targets: Indices  # counted from the graph's first vertex


class Batches(NamedTuple):
    """Groups of graphs, each merged into one with its vertices sorted by label and arcs by kind."""

    partner_offsets: Indices
    radii: Floats  # per partner: a bound on the eigenvalues of its product with itself
    column_offsets: Indices
    labels: Indices
    weights: Floats
    partners: NDArray[np.uint32]  # per column, counted from the batch's first partner
    arc_offsets: Indices
    arc_kinds: Indices
    sources: NDArray[np.uint32]  # both ends count from the batch's first column of their label
    targets: NDArray[np.uint32]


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
    vertices, colours = stable.copy(), graphs.vertex_labels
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
    # Classes follow their first members, so a quotient does not depend on the other graphs.
    leaders = np.sort(first)
    class_of = np.searchsorted(leaders, first)[group]
    vertex_offsets = np.searchsorted(leaders, graphs.vertex_offsets)
    labels = graphs.vertex_labels[leaders]

    arcs, sources = _members(graphs.arc_offsets, leaders)
    targets = class_of[graphs.targets[arcs]]
    ends = labels[sources] * len(graphs.vertex_alphabet) + labels[targets]
    kinds = ends * len(graphs.edge_alphabet) + graphs.arc_labels[arcs]
    order = np.lexsort((kinds, sources))
    kinds, targets = kinds[order], targets[order]
    ports = np.flatnonzero(np.diff(sources, prepend=-1) | np.diff(kinds, prepend=-1))
    packed = Quotients(
        vertex_offsets,
        labels,
        sizes[group[leaders]].astype(float),
        np.searchsorted(sources[ports], np.arange(len(leaders) + 1)),
        kinds[ports],
        np.append(ports, len(arcs)),
        targets - vertex_offsets[owners[leaders[sources]]],
    )
    return packed, positions


def batch_offsets(graphs: Quotients, order: Indices) -> Indices:
    """Cut a sequence of graphs into batches of a good width."""
    commonest = np.bincount(graphs.labels, minlength=1).argmax()
    widths = np.diff(_offsets(graphs.labels == commonest)[graphs.vertex_offsets])[order]
    batch_of = _offsets(np.maximum(widths, 1))[:-1] // _BATCH_WIDTH
    return np.append(np.flatnonzero(np.diff(batch_of, prepend=-1)), len(order))


def batches(graphs: Quotients, radii: Floats, order: Indices, offsets: Indices) -> Batches:
    """Merge the graphs ``order[offsets[b]:offsets[b + 1]]`` into batch b."""
    vertices, partners = _members(graphs.vertex_offsets, order)
    batch = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[partners]
    blocks = batch * (graphs.labels.max(initial=0) + 1) + graphs.labels[vertices]
    columns = np.argsort(blocks, kind="stable")
    rank = np.empty(len(columns), np.uint32)
    rank[columns] = np.arange(len(columns)) - np.searchsorted(blocks[columns], blocks[columns])

    ports, port_sources = _members(graphs.port_offsets, vertices)
    arcs, arc_ports = _members(graphs.arc_offsets, ports)
    sources, kinds = port_sources[arc_ports], graphs.port_kinds[ports][arc_ports]
    first_vertex = np.arange(len(vertices)) - vertices + graphs.vertex_offsets[order][partners]
    targets = first_vertex[sources] + graphs.targets[arcs]
    # Every port's first arc comes before any second one, so that consecutive additions go to
    # different places and need not wait for each other.
    turn = arcs - graphs.arc_offsets[ports][arc_ports]
    by_kind = np.lexsort((turn, kinds, batch[sources]))
    return Batches(
        offsets,
        radii[order],
        np.searchsorted(batch, np.arange(len(offsets))),
        graphs.labels[vertices[columns]],
        graphs.weights[vertices[columns]],
        (partners - offsets[batch])[columns].astype(np.uint32),
        np.searchsorted(batch[sources], np.arange(len(offsets))),
        kinds[by_kind],
        rank[sources[by_kind]],
        rank[targets[by_kind]],
    )
