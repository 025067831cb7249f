"""Quotients laid out for the plain product, which takes one graph with a batch of partners.

The batch's vertices are its *columns*, sorted by label. Four columns in a row form a *slot*, which
the processor adds as one value of four lanes. A batch has up to four partners, one in each lane, or
a single one that fills all four. Columns of weight 0 pad each label to whole slots.

The product has two ways to follow arcs. Where a vertex has few of the kinds of arc that its label
allows, it goes arc by arc. Otherwise it goes by *tiles*, each one slot by a *quad* of four of the
graph's vertices.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices, Mask
from halting.kernels.numbering import (
    group_offsets,
    members,
    number_tuples,
    offsets_of,
    pack_tuples,
    run_starts,
)
from halting.kernels.walks._plain import turns
from halting.kernels.walks.quotients import Quotients
from halting.kernels.walks.series import Table

LANES = 4
_TILE = LANES**2
# A graph with more vertices of one label is alone in its batch, so that its vectors stay small.
WIDEST = 192
# Tiles pay if a vertex has, on average, this many arcs of a kind that leaves its label.
_DENSE = 0.35
# How much the number of terms counts beside padding, when partners are chosen.
_RADIUS_WEIGHT = 0.4


class Quads(NamedTuple):
    """Each graph's vertices in fours of one label. A *fan* is a quad's arcs of one kind.

    Vertices count from 1 in their graph, and 0 is padding.
    """

    quad_offsets: Indices  # per graph
    firsts: Indices  # per quad: its first vertex
    weights: Floats  # four per quad
    fan_offsets: Indices  # per quad
    fan_kinds: Indices
    fan_ends: Indices  # 1 if the label's next quad to use the same tiles lacks that kind
    fan_degrees: Floats  # four per fan
    neighbour_offsets: Indices  # per fan
    neighbours: Indices  # the arcs' targets, for the quad's four vertices in turn


class Runs(NamedTuple):
    """An index of items that are sorted by batch, then by a key. A run's items share both."""

    run_offsets: Indices  # per batch
    keys: Indices  # per run
    item_offsets: Indices  # per run
    n_keys: int  # more than any key of the graphs that meet these batches


class Slots(NamedTuple):
    """The arcs that leave each slot. An item is a slot's arcs of one kind."""

    offsets: Indices  # per slot, into the batches' `sources`
    kinds: Runs  # where the items of each kind are
    places: Indices  # per item: its slot, counted from the first of its label
    degrees: Floats  # four per item


class Batches(NamedTuple):
    """Groups of partners.

    Arc by arc, `sources` and `targets` are the two ends of each arc, as columns counted from the
    first of their label. By tiles, a target is two slots that a kind leads to, as their place in a
    row, and the product keeps tiles for each. `sources` then lists the arcs of each slot's four
    columns in turn, as places in those tiles.
    """

    partner_offsets: Indices  # per batch
    graphs: Indices  # per partner: its position among the quotients
    column_offsets: Indices  # per batch
    labels: Runs  # where the columns of each label are
    weights: Floats  # per column
    kinds: Runs  # where the `targets` of each kind are
    targets: Indices
    sources: Indices
    slots: Slots | None  # only by tiles
    quads: Quads | None  # of the graphs that meet these batches; only by tiles


class Job(NamedTuple):
    """Some graphs, each to be summed against a range of batches."""

    tasks: Indices  # rows of (graph, first batch, end batch, position in `out`)
    batches: Batches
    table: Table
    symmetric: bool
    growth: Floats  # per graph: the ρ of `series`, for its product with itself
    out: Floats  # (n_series, n_values); a task writes one value per partner from its position on
    cancel: Mask  # one flag, which another thread sets to stop the job
    steps: Indices  # one counter of conjugate gradients' steps, for the progress bar


class _Columns(NamedTuple):
    """Where the partners' vertices and arcs lie, partner by partner."""

    labels: Runs
    weights: Floats  # per column
    batches: Indices  # per column
    within_label: Indices  # per column: counted from its batch's first of that label
    vertices: Indices  # per column: counted from 1 in its graph, or 0
    kinds: Indices  # per arc
    sources: Indices  # per arc: a column
    targets: Indices  # the same
    n_kinds: int


def suits_tiles(graphs: Quotients) -> bool:
    """Compare the work of the two ways, summed over all pairs."""
    owners = np.repeat(np.arange(len(graphs.arc_offsets) - 1), np.diff(graphs.arc_offsets))
    labels = graphs.labels[graphs.vertex_offsets[owners] + graphs.sources]
    arcs, vertices = np.bincount(graphs.kinds), np.bincount(graphs.labels)
    return bool(arcs[graphs.kinds].sum(dtype=float) > _DENSE * vertices[labels].sum(dtype=float))


def like_with_like(labels: csr_array, radii: Floats, alone: Mask) -> Indices:
    """Order graphs so that a batch's need little padding, and about as many terms each.

    The order halves them again and again, by the trait in which they differ most.
    """
    means = np.asarray(labels.mean(axis=0))
    common = np.argsort(-means, kind="stable")[:8]
    traits = labels[:, common].toarray() * means[common] / max((means**2).sum(), 1)
    # Workers must agree on the order, and roots, unlike logarithms, round alike on every machine.
    traits = np.column_stack([traits, _RADIUS_WEIGHT * np.sqrt(np.sqrt(radii))])
    order = np.flatnonzero(~alone)
    for level in range(len(order).bit_length(), 2, -1):
        starts, parts = np.arange(0, len(order), 2**level), np.arange(len(order)) >> level
        own = traits[order]
        centres = np.add.reduceat(own, starts) / np.bincount(parts)[:, None]
        widest = np.add.reduceat(np.abs(own - centres[parts]), starts).argmax(axis=1)
        order = order[np.lexsort([traits[order, widest[parts]], parts])]
    return np.append(order, np.flatnonzero(alone))


def batch_offsets(alone: Mask) -> Indices:
    """Cut a sequence of graphs into batches. Some must be `alone` in theirs."""
    places = np.arange(len(alone))
    return np.append(run_starts(places // LANES, np.where(alone, places, -1)), len(alone))


def pack_quads(graphs: Quotients) -> Quads:
    """A graph's quads are its slots, if it is alone in a batch."""
    count = len(graphs.vertex_offsets) - 1
    columns = _columns(graphs, np.arange(count), np.arange(count + 1))
    quads, n_quads = columns.sources // LANES, len(columns.weights) // LANES
    fans, examples = number_tuples(quads, columns.kinds)
    lanes = LANES * fans + columns.sources % LANES
    offsets, places = _interleave(lanes, len(examples))

    # A label's quads take turns between two sets of tiles, and begin again with each product.
    ends = columns.labels.item_offsets // LANES
    firsts, lasts = (np.repeat(one, np.diff(ends)) for one in (ends[:-1], ends[1:]))
    following = np.arange(n_quads) + 2
    following = np.where(following < lasts, following, firsts + (following - firsts) % 2)
    quads, kinds = quads[examples], columns.kinds[examples]
    own, wanted = np.split(pack_tuples(np.append(quads, following[quads]), np.tile(kinds, 2)), 2)
    return Quads(
        quad_offsets=group_offsets(columns.batches[::LANES], count),
        firsts=columns.vertices[::LANES].copy(),
        weights=columns.weights,
        fan_offsets=group_offsets(quads, n_quads),
        fan_kinds=kinds,
        fan_ends=np.isin(wanted, own, assume_unique=True, invert=True).astype(np.int64),
        fan_degrees=_degrees(lanes, len(examples)),
        neighbour_offsets=offsets,
        neighbours=_placed(columns.vertices[columns.targets], places, offsets),
    )


def pack_batches(
    graphs: Quotients, order: Indices, offsets: Indices, quads: Quads | None = None
) -> Batches:
    """Make batch b of the graphs ``order[offsets[b]:offsets[b + 1]]``, by tiles if given quads."""
    columns, slots = _columns(graphs, order, offsets), None
    if quads is None:
        items = np.argsort(
            pack_tuples(columns.batches[columns.sources], columns.kinds), kind="stable"
        )
        sources = columns.within_label[columns.sources[items]]
        targets = columns.within_label[columns.targets[items]]
    else:
        items, sources, slot_offsets = _tile_places(columns)
        targets = 2 * _TILE * (columns.within_label[columns.targets[items]] // (2 * LANES))
        slots = _slots(columns, slot_offsets)
    return Batches(
        partner_offsets=offsets,
        graphs=order,
        column_offsets=group_offsets(columns.batches, len(offsets) - 1),
        labels=columns.labels,
        weights=columns.weights,
        kinds=_by_kind(columns, items),
        targets=targets,
        sources=sources,
        slots=slots,
        quads=quads,
    )


def _by_slot(columns: _Columns, ends: Indices, width: int) -> tuple[Indices, Indices]:
    """Number the arcs by batch, by kind, and by the `width` columns in which one end lies."""
    keys = pack_tuples(columns.batches[ends], columns.kinds, columns.within_label[ends] // width)
    return number_tuples(keys)


def _tile_places(columns: _Columns) -> tuple[Indices, Indices, Indices]:
    """Return an arc for each of the `targets`, and the `sources` with their offsets."""
    twos, items = _by_slot(columns, columns.targets, 2 * LANES)
    owners = columns.batches[columns.targets[items]]
    within_batch = np.arange(len(items)) - np.searchsorted(owners, owners)
    # Two tiles of zeros come first. Then each slot has two tiles, one for each of two quads.
    slots, lanes = np.divmod(columns.within_label % (2 * LANES), LANES)
    reads = (_TILE * (2 + 4 * within_batch))[twos]
    reads += (2 * _TILE * slots + LANES * lanes)[columns.targets]
    offsets, places = _interleave(columns.sources, len(columns.weights) // LANES)
    return items, _placed(reads, places, offsets), offsets


def _slots(columns: _Columns, offsets: Indices) -> Slots:
    items, examples = _by_slot(columns, columns.sources, LANES)
    places = columns.within_label[columns.sources[examples]] // LANES
    degrees = _degrees(LANES * items + columns.sources % LANES, len(examples))
    return Slots(offsets, _by_kind(columns, examples), places, degrees)


def _by_kind(columns: _Columns, arcs: Indices) -> Runs:
    """Index some arcs that are sorted by batch and kind."""
    owners, kinds = columns.batches[columns.sources[arcs]], columns.kinds[arcs]
    starts, n_batches = run_starts(owners, kinds), len(columns.labels.run_offsets) - 1
    run_offsets = group_offsets(owners[starts], n_batches)
    return Runs(run_offsets, kinds[starts], np.append(starts, len(arcs)), columns.n_kinds)


def _columns(graphs: Quotients, order: Indices, offsets: Indices) -> _Columns:
    vertices, partners = members(graphs.vertex_offsets, order)
    sizes, labels = np.diff(offsets), graphs.labels[vertices]
    batch_of = np.repeat(np.arange(len(sizes)), sizes)[partners]
    runs, examples = number_tuples(batch_of, labels)
    in_turn = turns(runs, len(examples))[0] % LANES
    lanes = np.where(sizes[batch_of] == 1, in_turn, partners - offsets[batch_of])
    run_offsets, columns = _interleave(LANES * runs + lanes, len(examples))

    arcs, arc_partners = members(graphs.arc_offsets, order)
    firsts, widths = group_offsets(partners, len(order)), np.diff(run_offsets)
    return _Columns(
        labels=Runs(
            group_offsets(batch_of[examples], len(sizes)),
            labels[examples],
            run_offsets,
            int(graphs.labels.max(initial=0)) + 1,
        ),
        weights=_placed(graphs.weights[vertices], columns, run_offsets),
        batches=np.repeat(batch_of[examples], widths),
        within_label=np.arange(run_offsets[-1]) - np.repeat(run_offsets[:-1], widths),
        vertices=_placed(np.arange(len(vertices)) - firsts[partners] + 1, columns, run_offsets),
        kinds=graphs.kinds[arcs],
        sources=columns[firsts[arc_partners] + graphs.sources[arcs]],
        targets=columns[firsts[arc_partners] + graphs.targets[arcs]],
        n_kinds=int(graphs.kinds.max(initial=0)) + 1,
    )


def _interleave(lanes: Indices, n_groups: int) -> tuple[Indices, Indices]:
    """Lay out groups in which four lanes take turns, once at least. Return offsets and places.

    Each item names its lane, and group g has the lanes from 4g on.

    >>> _interleave(np.array([2, 0, 2, 5]), 2)
    (array([ 0,  8, 12]), array([2, 0, 6, 9]))
    """
    earlier, counts = turns(lanes, LANES * n_groups)
    offsets = offsets_of(LANES * counts.reshape(-1, LANES).max(axis=1, initial=1))
    return offsets, (offsets[:-1, None] + np.arange(LANES)).ravel()[lanes] + LANES * earlier


def _degrees(lanes: Indices, n_groups: int) -> Floats:
    """Count the items in each lane, which they name as for `_interleave`."""
    return np.bincount(lanes, minlength=LANES * n_groups).astype(float)


def _placed(values: np.ndarray, places: Indices, offsets: Indices) -> np.ndarray:
    """Return values in what `_interleave` laid out, padded with 0."""
    table = np.zeros(offsets[-1], values.dtype)
    table[places] = values
    return table
