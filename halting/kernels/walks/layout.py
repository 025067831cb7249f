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
from halting.kernels.numbering import group_offsets, number_tuples, offsets_of, pack_tuples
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
    sources: NDArray[np.uint32]  # of a tile: its four vertices; of a group: its first one over 4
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
    bundles, bundle_of, ends = _bundles(network, owners, blocks, block_of)

    # Neighbours with about as many arcs in the large bundles leave few gaps in their layers.
    loads = np.bincount(network.sources, np.bincount(bundle_of)[bundle_of] ** 2.0, len(owners))
    block_sizes = np.bincount(block_of)
    block_slots, slots = _line_up(block_of, block_sizes, -loads)
    places, n_slots = (slots - block_slots[block_of]).astype(np.int32), block_slots[-1]
    # By Cauchy–Schwarz, Σ m·n over like blocks is at most √(Σ m²)·√(Σ n²).
    squares = np.bincount(owners[leaders], np.diff(block_slots) ** 2.0, n_graphs)
    sources, targets = places[network.sources], places[network.targets]
    arcs = _Arcs(sources, targets, bundle_of, len(ends), _soft(network.arcs))
    tiles, groups = _tiles(arcs), _groups(arcs)
    vertices = _scatter_traits(_soft(network.vertices), slots, n_slots)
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
        bundle_ends=ends,
        groups=groups,
        tiles=tiles,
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


def _bundles(
    network: Network, owners: Indices, blocks: Parts, block_of: Indices
) -> tuple[Parts, Indices, Indices]:
    """Return the bundles, each arc's bundle, and each bundle's two blocks."""
    codes, sources, targets = blocks.codes[block_of], network.sources, network.targets
    kinds = pack_tuples(codes[sources], codes[targets], *_strict_labels(network.arcs))
    bundles, bundle_of, leaders = _parts(len(blocks.offsets) - 1, owners[sources], kinds)
    within = block_of - blocks.offsets[owners]
    return bundles, bundle_of, within[np.column_stack([sources[leaders], targets[leaders]])]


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
    ranks -= offsets_of(sizes)[parts]
    return ranks


class _Arcs(NamedTuple):
    """A network's arcs, with their ends as places in blocks."""

    sources: NDArray  # of 32 bits, as are the targets
    targets: NDArray
    bundles: Indices
    n_bundles: int
    traits: Traits


def _groups(arcs: _Arcs) -> Fans:
    fan_of, leaders = number_tuples(arcs.bundles, arcs.sources // _LANES)
    fan_of = _LANES * fan_of + arcs.sources % _LANES
    offsets = group_offsets(arcs.bundles[leaders], arcs.n_bundles)
    columns = (arcs.sources[leaders] // _LANES).astype(np.uint32)
    places, layer_offsets, targets, weights = _stack(arcs, len(leaders), fan_of)
    traits = _scatter_traits(arcs.traits, places, targets.size, weighed=False)
    return Fans(offsets, columns[:, None], layer_offsets, targets, weights, traits)


def _tiles(arcs: _Arcs) -> Fans:
    port_of, leaders = _ports(arcs)
    bundles = arcs.bundles[leaders]
    offsets, ports = _line_up(bundles, np.bincount(bundles), leaders, -np.bincount(port_of))
    count, port_of = offsets[-1], ports[port_of]
    sources = _scatter(arcs.sources[leaders].astype(np.uint32), ports, count).reshape(-1, _LANES)
    traits = _scatter_traits(select(arcs.traits, leaders), ports, count, weighed=False)
    del bundles, leaders, ports  # This is the peak of memory.
    _, layer_offsets, targets, weights = _stack(arcs, len(sources), port_of)
    return Fans(offsets // _LANES, sources, layer_offsets, targets, weights, traits)


def _ports(arcs: _Arcs) -> tuple[Indices, Indices]:
    """Return each arc's port, and each port's first arc."""
    rows = (*arcs.traits.labels, *arcs.traits.attributes)
    kinds = (np.unique(row, return_inverse=True)[1] for row in rows)
    return number_tuples(arcs.bundles, arcs.sources, *kinds)


def _stack(arcs: _Arcs, n_fours: int, fan_of: Indices) -> tuple[Indices, Indices, NDArray, Floats]:
    """Stack arcs in layers. Return their places, and the layers' offsets, targets and weights."""
    sizes = np.bincount(fan_of, minlength=_LANES * n_fours)
    offsets = offsets_of(sizes.reshape(-1, _LANES).max(axis=1))
    places = _LANES * (_ranks(fan_of, sizes) + offsets[fan_of // _LANES]) + fan_of % _LANES
    targets, weights = (
        _scatter(values, places, _LANES * offsets[-1]).reshape(-1, _LANES)
        for values in (arcs.targets.astype(np.uint32), arcs.traits.weights)
    )
    return places, offsets, targets, weights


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
