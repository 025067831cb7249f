"""A collection made ready for the plain product: merged into quotients, and packed into batches.

Vertices from which the same labelled walks leave are merged, and so are graphs that become equal.
A partition of the vertices is *equitable* if the members of a class have the same label, and the
same number of arcs of each edge label into each class (Godsil and Royle, "Algebraic Graph Theory",
2001, section 9.3). One member, its leader, can then stand for the class. Colour refinement finds
the coarsest such partition.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halting.arrays import Indices, Mask
from halting.graphs.collection import Graphs, encode_labels
from halting.kernels.numbering import (
    group_offsets,
    members,
    number_tuples,
    offsets_of,
    pack_tuples,
    run_starts,
)
from halting.kernels.refinement import refine
from halting.kernels.walks.plain_product import ARC_SHIFT, Batches, Quotients, Runs

# Molecules settle within a few rounds, but a path needs one for every two vertices. Graphs that
# are unsettled after these are used as they are.
_REFINEMENT_ROUNDS = 16
# A batch has up to about this many vertices of one label: long loops over rows that stay in the
# fastest cache.
_BATCH_WIDTH = 768


def merge(graphs: Graphs) -> tuple[Quotients, Indices, Indices]:
    """Return the distinct quotients, each graph's position among them, and each one's first graph.

    >>> graphs = Graphs.from_edges([3, 3], [(0, 1), (1, 2), (3, 4), (3, 5)], "OCOCOO")
    >>> merged, positions, _ = merge(graphs)
    >>> merged.weights, positions
    (array([2., 1.]), array([0, 0]))
    """
    colours = _stable_colours(graphs)
    parts = np.split(colours, graphs.vertex_offsets[1:-1])[: len(graphs)]
    positions, _ = encode_labels((np.sort(part).tobytes() for part in parts), len(graphs))
    originals = np.unique(positions, return_index=True)[1]
    kept, _ = members(graphs.vertex_offsets, originals)
    return _merge(graphs[originals], colours[kept]), positions, originals


def _stable_colours(graphs: Graphs) -> Indices:
    """Return colours whose classes are equitable in each graph.

    A graph has settled once a round splits none of its classes. That round has written each
    class's neighbours into its colour, so two graphs with equal colours have equal quotients.
    """
    count = len(graphs.vertex_labels)
    stable = np.arange(count)  # A graph that never settles keeps a colour for each vertex.
    vertices, colours = np.arange(count), graphs.vertex_labels
    classes_before = np.full(len(graphs), -1)
    for round_ in range(1, _REFINEMENT_ROUNDS + 1):
        classes = _count_colours(graphs, colours)
        unsettled = classes != classes_before
        goes_on = unsettled[graphs.owners]
        # Nothing settles in round 1, whose colours are label codes. Later ones come from `refine`
        # and are below `count`, so different rounds cannot give the same stable colour.
        stable[vertices[~goes_on]] = round_ * count + colours[~goes_on]
        if not goes_on.any():
            break
        if not unsettled.all():
            graphs, vertices, colours = graphs[unsettled], vertices[goes_on], colours[goes_on]
        classes_before, colours = classes[unsettled], refine(graphs, colours)
    return stable


def _count_colours(graphs: Graphs, colours: Indices) -> Indices:
    """Return the number of different colours in each graph."""
    owners = graphs.owners
    # Sorting keeps every vertex within its graph's range, so `owners` still applies.
    distinct = run_starts(np.sort(pack_tuples(owners, colours)))
    return np.bincount(owners[distinct], minlength=len(graphs))


def _classes(graphs: Graphs, colours: Indices) -> tuple[Indices, Indices]:
    """Return the class of each vertex, and the leader of each class, which is its first vertex.

    Classes are ordered by graph, label and leader. Unlike colours, that order does not depend on
    the other graphs, and it fixes the order of every later sum.
    """
    owners = graphs.owners
    groups, firsts = number_tuples(owners, colours)
    return number_tuples(owners, graphs.vertex_labels, firsts[groups])


def _merge(graphs: Graphs, colours: Indices) -> Quotients:
    """Keep each class's leader with all its arcs, redirected to classes and sorted into ports."""
    class_of, leaders = _classes(graphs, colours)
    owners, labels = graphs.owners[leaders], graphs.vertex_labels[leaders]
    vertex_offsets = group_offsets(owners, len(graphs))
    within_graph = np.arange(len(leaders)) - vertex_offsets[owners]

    arcs, sources = members(graphs.arc_offsets, leaders)
    targets = class_of[graphs.targets[arcs]]
    kinds, _ = number_tuples(labels[sources], labels[targets], graphs.arc_labels[arcs])
    by_port = np.argsort(pack_tuples(owners[sources], kinds, sources), kind="stable")
    sources, kinds, targets = sources[by_port], kinds[by_port], targets[by_port]
    ports = run_starts(sources, kinds)

    return Quotients(
        vertex_offsets=vertex_offsets,
        labels=labels,
        weights=np.bincount(class_of).astype(float),
        port_offsets=group_offsets(owners[sources[ports]], len(graphs)),
        port_kinds=kinds[ports],
        port_vertices=within_graph[sources[ports]],
        arc_offsets=np.append(ports, len(arcs)),
        targets=within_graph[targets],
    )


class _Vertices(NamedTuple):
    """The vertices of all partners, partner by partner, before they are sorted into columns."""

    originals: Indices  # per vertex: its position in the quotients
    partners: Indices  # per vertex
    batches: Indices  # per vertex
    offsets: Indices  # per partner


def single_loop(label: Indices, kind: Indices) -> Quotients:
    """Return one vertex with a loop, whose product with a graph of that label and kind is it."""
    zero, span = np.zeros(1, np.int64), np.arange(2)
    return Quotients(
        vertex_offsets=span,
        labels=label,
        weights=np.ones(1),
        port_offsets=span,
        port_kinds=kind,
        port_vertices=zero,
        arc_offsets=span,
        targets=zero,
    )


def label_counts(graphs: Quotients) -> csr_array:
    """Return how many vertices of each label each quotient has."""
    return _totals(np.ones(len(graphs.labels), np.int64), graphs.labels, graphs.vertex_offsets)


def kind_counts(graphs: Quotients) -> csr_array:
    """Return how many arcs of each kind each quotient has."""
    return _totals(np.diff(graphs.arc_offsets), graphs.port_kinds, graphs.port_offsets)


def _totals(values: Indices, keys: Indices, offsets: Indices) -> csr_array:
    shape = (len(offsets) - 1, keys.max(initial=0) + 1)
    totals = csr_array((values, keys, offsets), shape=shape, copy=True)
    totals.sum_duplicates()
    return totals


def batch_offsets(graphs: Quotients, order: Indices, alone: Mask) -> Indices:
    """Cut a sequence of graphs into batches of a good width. Some must be `alone` in theirs."""
    widths = label_counts(graphs).max(axis=1).toarray().ravel()[order]
    batch_of = offsets_of(np.maximum(widths, 1))[:-1] // _BATCH_WIDTH
    return np.append(run_starts(batch_of, np.where(alone[order], order, -1)), len(order))


def pack_batches(graphs: Quotients, order: Indices, offsets: Indices) -> Batches:
    """Make batch b of the graphs ``order[offsets[b]:offsets[b + 1]]``."""
    n_batches = len(offsets) - 1
    originals, partners = members(graphs.vertex_offsets, order)
    batch_of = np.repeat(np.arange(n_batches), np.diff(offsets))[partners]
    vertices = _Vertices(originals, partners, batch_of, group_offsets(partners, len(order)))

    # Column c is vertex by_label[c]. Sorting keeps it within its batch, so `batch_of` applies to
    # columns and vertices alike.
    labels = graphs.labels[originals]
    by_label = np.argsort(pack_tuples(batch_of, labels), kind="stable")
    label_runs = _runs(batch_of, labels[by_label], n_batches)
    column_offsets = group_offsets(batch_of, n_batches)
    visits = _visits(vertices, by_label) - column_offsets[batch_of]

    arcs, arc_batches, kinds = _arcs(graphs, order, vertices, _places(label_runs, by_label))
    return Batches(
        partner_offsets=offsets,
        graphs=order,
        column_offsets=column_offsets,
        labels=label_runs,
        weights=graphs.weights[originals[by_label]],
        partners=(partners - offsets[batch_of])[by_label].astype(np.uint32),
        visits=visits.astype(np.uint32),
        kinds=_runs(arc_batches, kinds, n_batches),
        arcs=arcs,
    )


def _runs(batch_of: Indices, keys: Indices, n_batches: int) -> Runs:
    """Index items that are sorted by batch, and then by key."""
    starts = run_starts(batch_of, keys)
    offsets = group_offsets(batch_of[starts], n_batches)
    return Runs(offsets, keys[starts], np.append(starts, len(keys)))


def _places(label_runs: Runs, by_label: Indices) -> NDArray[np.uint64]:
    """Return each vertex's column, counted from its batch's first column of that label."""
    starts = label_runs.item_offsets
    places = np.empty(len(by_label), np.uint64)
    places[by_label] = np.arange(len(by_label)) - np.repeat(starts[:-1], np.diff(starts))
    return places


def _visits(vertices: _Vertices, by_label: Indices) -> Indices:
    """Order each batch's columns: every partner's first vertex, then every second, and so on."""
    turns = np.arange(len(by_label)) - vertices.offsets[vertices.partners]
    return np.argsort(pack_tuples(vertices.batches, turns[by_label]), kind="stable")


def _arcs(
    graphs: Quotients, order: Indices, vertices: _Vertices, places: NDArray[np.uint64]
) -> tuple[NDArray[np.uint64], Indices, Indices]:
    """Return the partners' arcs, packed and sorted by batch and kind, with those two for each."""
    ports, port_partners = members(graphs.port_offsets, order)
    arcs, arc_ports = members(graphs.arc_offsets, ports)
    port_of, first_vertices = ports[arc_ports], vertices.offsets[port_partners[arc_ports]]
    sources = first_vertices + graphs.port_vertices[port_of]
    targets = first_vertices + graphs.targets[arcs]
    batch_of, kinds = vertices.batches[sources], graphs.port_kinds[port_of]
    # Every port's first arc comes before any second one, so that consecutive additions go to
    # different places and need not wait for each other.
    turns = arcs - graphs.arc_offsets[port_of]
    by_kind = np.argsort(pack_tuples(batch_of, kinds, turns), kind="stable")
    packed = places[sources] << ARC_SHIFT | places[targets]
    return packed[by_kind], batch_of[by_kind], kinds[by_kind]
