"""Packing quotients into batches, whose arrays `layout` describes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halting.arrays import Indices, Mask
from halting.kernels.core.layout import ARC_SHIFT, Batches, Quotients, Runs
from halting.kernels.numbering import group_offsets, members, offsets_of, pack_tuples, run_starts

# A batch has up to about this many vertices of one label: long loops over rows that stay in the
# fastest cache.
_BATCH_WIDTH = 768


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


def batches(graphs: Quotients, order: Indices, offsets: Indices) -> Batches:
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
