"""A network in the arrays that the loops of the weighted product read.

Labels whose mismatch is 0 sort a graph's vertices into *blocks*, and its arcs into *bundles*: those
with one label from one block to one block. Only like blocks and like bundles of two graphs meet, so
the more labels there are, the smaller their product is. Other labels are left to κ.

A block has a *slot* for each vertex, and empty ones up to a multiple of four, which is the number
of lanes. A *fan* is some arcs of a bundle out of one vertex. Fans come four at a time, and the k-th
arcs of the four are a *layer*. Empty slots, and the arcs that fill up a layer, weigh 0. Each bundle
is stored in two ways, as its graph may be on either side of a product:

- A *group* is the whole fans of four neighbouring slots.
- A *tile* is any four *ports*, which are the fans whose arcs κ cannot tell apart.

No order here depends on how labels are coded, so neither does the order of any sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Indices
from halting.kernels.numbering import (
    group_offsets,
    number_tuples,
    offsets_of,
    pack_tuples,
    run_starts,
)
from halting.kernels.walks.network import Network, Traits, select

_LANES = 4


class Parts(NamedTuple):
    """The blocks, or the bundles, of all graphs."""

    offsets: Indices  # per graph
    codes: Indices  # per part: equal for those that are alike
    n_codes: int


class Fans(NamedTuple):
    """All groups, or all tiles. A vertex is named by its place in its block."""

    offsets: Indices  # per bundle
    sources: NDArray[np.uint32]  # (n_fours, 4)
    layer_offsets: Indices  # per four
    targets: NDArray[np.uint32]  # (n_layers, 4)
    weights: Floats  # (n_layers, 4)
    traits: Traits  # per arc of a group, or per port of a tile; without weights


class Layout(NamedTuple):
    """Everything about some graphs that their products need."""

    extents: Indices  # per graph: two of them multiply to at least the entries of their product
    slots: Indices  # per vertex of the network
    origins: Indices  # per slot: the vertex of its graph at which its walks start
    vertices: Traits  # per slot
    openings: Traits  # per slot
    blocks: Parts
    block_sizes: Indices
    block_slots: Indices  # where each block starts, and where the last one ends
    bundles: Parts
    bundle_ends: Indices  # (n_bundles, 2): its two blocks, counted within the graph
    groups: Fans
    tiles: Fans
    most_layers: int  # in the groups of one bundle
    symmetric: bool
    on_arcs: bool  # whether `openings` differ from `vertices`, and walks are one step longer

    def per_slot(self, values: Floats) -> Floats:
        """Move values from the last axis's vertices to their slots, with 0 in the empty ones."""
        return _scatter(values, self.slots, len(self.origins))


def pack(network: Network) -> Layout:
    """Sort every graph's vertices into blocks, and its arcs into bundles."""
    n_graphs, openings = len(network.offsets) - 1, network.openings or network.vertices
    owners = np.arange(n_graphs).repeat(np.diff(network.offsets))
    # A walk comes to an arc only through its source, so on arcs the source's label must match too.
    blocks, block_of, leaders = _parts(n_graphs, owners, *_strict_labels(openings))
    ends = block_of[network.sources], block_of[network.targets]
    kinds = blocks.codes[ends[0]], blocks.codes[ends[1]], *_strict_labels(network.arcs)
    bundles, bundle_of, arcs = _parts(n_graphs, owners[network.sources], *kinds)
    first_blocks = blocks.offsets[owners[network.sources[arcs]], None]

    # Neighbours with about as many arcs in the large bundles leave few gaps in their layers.
    loads = np.bincount(network.sources, np.bincount(bundle_of)[bundle_of] ** 2.0, len(owners))
    block_sizes = np.bincount(block_of)
    block_slots, slots = _line_up(block_of, block_sizes, -loads)
    places, n_slots = slots - block_slots[block_of], block_slots[-1]
    # By Cauchy–Schwarz, Σ m·n over like blocks is at most √(Σ m²)·√(Σ n²).
    squares = np.bincount(owners[leaders], np.diff(block_slots) ** 2.0, n_graphs)
    vertices = _scatter_traits(_soft(network.vertices), slots, n_slots)
    sorted_arcs = _Arcs(network, places, bundle_of, len(arcs))
    groups = _groups(sorted_arcs)
    return Layout(
        extents=np.ceil(np.sqrt(squares)).astype(np.int64),
        slots=slots,
        origins=_scatter(network.origins, slots, n_slots),
        vertices=vertices,
        openings=_scatter_traits(_soft(openings), slots, n_slots) if network.openings else vertices,
        blocks=blocks,
        block_sizes=block_sizes,
        block_slots=block_slots,
        bundles=bundles,
        bundle_ends=np.column_stack([ends[0][arcs], ends[1][arcs]]) - first_blocks,
        groups=groups,
        tiles=_tiles(sorted_arcs),
        most_layers=int(np.diff(groups.layer_offsets[groups.offsets]).max(initial=0)),
        symmetric=network.symmetric,
        on_arcs=network.openings is not None,
    )


def _strict_labels(traits: Traits) -> Indices:
    return traits.labels[traits.mismatches == 0].astype(np.int64)


def _soft(traits: Traits) -> Traits:
    """Return the traits without the labels that must match, or that never matter."""
    kept = (traits.mismatches > 0) & (traits.mismatches < 1)
    return traits._replace(labels=traits.labels[kept], mismatches=traits.mismatches[kept])


def _parts(n_graphs: int, owners: Indices, *kinds: Indices) -> tuple[Parts, Indices, Indices]:
    """Part each graph's items by kind. Return also each item's part, and each part's first item."""
    keys = pack_tuples(*kinds) if kinds else np.zeros_like(owners)
    numbers, firsts = number_tuples(owners, keys)
    order = np.argsort(firsts)
    leaders = firsts[order]
    distinct, codes = np.unique(keys[leaders], return_inverse=True)
    parts = Parts(group_offsets(owners[leaders], n_graphs), codes, len(distinct))
    return parts, np.argsort(order)[numbers], leaders


def _line_up(parts: Indices, sizes: Indices, *keys: NDArray) -> tuple[Indices, Indices]:
    """Give each part whole sets of lanes. Return their offsets, and the items' places by key.

    >>> _line_up(np.array([1, 0, 0]), np.array([2, 1]), np.array([0, 9, 8]))
    (array([0, 4, 8]), array([4, 1, 0]))
    """
    offsets = offsets_of(-(-sizes // _LANES) * _LANES)
    return offsets, offsets[parts] + _ranks(parts, sizes, *keys)


def _ranks(parts: Indices, sizes: Indices, *keys: NDArray) -> Indices:
    """Return each item's position within its part, where the last key decides first."""
    ranks = np.empty_like(parts)
    ranks[np.lexsort([*keys, parts])] = np.arange(len(parts))
    return ranks - offsets_of(sizes)[parts]


class _Arcs:
    """A network's arcs, with their ends as places in blocks."""

    def __init__(self, network: Network, places: Indices, bundles: Indices, count: int) -> None:
        self.sources, self.targets = places[network.sources], places[network.targets]
        self.traits, self.bundles, self.n_bundles = _soft(network.arcs), bundles, count


def _groups(arcs: _Arcs) -> Fans:
    columns, lanes = np.divmod(arcs.sources, _LANES)
    group_of, leaders = number_tuples(arcs.bundles, columns)
    sources = _LANES * columns[leaders, None] + np.arange(_LANES)
    offsets = group_offsets(arcs.bundles[leaders], arcs.n_bundles)
    fans, places = _fans(arcs, offsets, sources.ravel(), _LANES * group_of + lanes)
    return fans._replace(traits=_scatter_traits(arcs.traits, places, fans.targets.size, False))


def _tiles(arcs: _Arcs) -> Fans:
    keys = [*arcs.traits.attributes, *arcs.traits.labels, arcs.sources, arcs.bundles]
    order = np.lexsort(keys)
    starts = run_starts(*(key[order] for key in keys))
    leaders, sizes = order[starts], np.diff(starts, append=len(order))
    bundles = arcs.bundles[leaders]
    offsets, ports = _line_up(bundles, np.bincount(bundles), leaders, -sizes)
    port_of = np.empty_like(order)
    port_of[order] = ports.repeat(sizes)
    sources = _scatter(arcs.sources[leaders], ports, offsets[-1])
    fans = _fans(arcs, offsets // _LANES, sources, port_of)[0]
    traits = _scatter_traits(select(arcs.traits, leaders), ports, offsets[-1], False)
    return fans._replace(traits=traits)


def _fans(arcs: _Arcs, offsets: Indices, sources: Indices, fan_of: Indices) -> tuple[Fans, Indices]:
    """Stack arcs in layers, given each fan's source and each arc's fan. Return their places too."""
    sizes = np.bincount(fan_of, minlength=len(sources))
    layer_offsets = offsets_of(sizes.reshape(-1, _LANES).max(axis=1))
    fours, lanes = np.divmod(fan_of, _LANES)
    places = _LANES * (layer_offsets[fours] + _ranks(fan_of, sizes)) + lanes
    targets, weights = (
        _scatter(values, places, _LANES * layer_offsets[-1]).reshape(-1, _LANES)
        for values in (arcs.targets.astype(np.uint32), arcs.traits.weights)
    )
    by_four = sources.astype(np.uint32).reshape(-1, _LANES)
    return Fans(offsets, by_four, layer_offsets, targets, weights, arcs.traits), places


def _scatter(values: NDArray, places: Indices, count: int) -> NDArray:
    """Return `count` columns of zeros, with the given columns at their places."""
    wide = np.zeros((*values.shape[:-1], count), values.dtype)
    wide[..., places] = values
    return wide


def _scatter_traits(traits: Traits, places: Indices, count: int, weighed: bool = True) -> Traits:
    return traits._replace(
        labels=_scatter(traits.labels, places, count),
        attributes=_scatter(traits.attributes, places, count),
        weights=_scatter(traits.weights, places, count) if weighed else np.empty(0),
    )
