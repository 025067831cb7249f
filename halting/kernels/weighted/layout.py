"""A network packed for `product`, with every graph's vertices and ports in whole sets of lanes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Indices
from halting.kernels.numbering import group_offsets, offsets_of, run_starts
from halting.kernels.weighted.lanes import LANES
from halting.kernels.weighted.network import Network, Traits, select

# Compiled code need not test such an index for being negative. It counts within one graph.
Local = NDArray[np.uint32]


class Layout(NamedTuple):
    """Each graph has a *slot* for every vertex, and empty ones up to a multiple of eight.

    A *port* is a vertex's arcs that share their label and attributes, and a *tile* is eight
    ports of one graph. Arcs are sorted by port, and ports by vertex. Empty slots weigh 0, and
    empty ports have no arcs.
    """

    sizes: Indices  # per graph
    slot_offsets: Indices  # per graph
    vertices: Traits  # per slot
    openings: Traits  # per slot
    vertex_arcs: NDArray[np.uint64]  # per slot: its first arc
    arcs: Traits
    targets: Local  # per arc
    arc_lanes: Local  # per arc: its port's place in its tile
    tile_offsets: Indices  # per graph
    tile_arcs: NDArray[np.uint64]  # per tile: its first arc
    ports: Traits
    port_vertices: Local
    symmetric: bool
    on_arcs: bool  # whether `openings` differ from `vertices`, and walks are one step longer


def padded(offsets: Indices) -> tuple[Indices, Indices]:
    """Round each range up to whole sets of lanes. Return the new offsets, and each item's place.

    >>> padded(np.array([0, 2, 2, 3]))
    (array([ 0,  8,  8, 16]), array([0, 1, 8]))
    """
    sizes = np.diff(offsets)
    wide = offsets_of(-(-sizes // LANES) * LANES)
    return wide, np.arange(offsets[-1]) + np.repeat((wide - offsets)[:-1], sizes)


def scatter(values: Floats, places: Indices, count: int) -> Floats:
    """Return `count` columns of zeros, with the given columns at their places."""
    wide = np.zeros((*values.shape[:-1], count))
    wide[..., places] = values
    return wide


def _scatter_traits(traits: Traits, places: Indices, count: int) -> Traits:
    return traits._replace(
        labels=scatter(traits.labels, places, count),
        attributes=scatter(traits.attributes, places, count),
        weights=scatter(traits.weights, places, count),
    )


def _leaders(network: Network) -> Indices:
    """Return the first arc of each arc's port, which does not depend on how labels are coded."""
    keys = np.vstack([network.arcs.attributes, network.arcs.labels, network.sources])
    order = np.lexsort(keys)
    starts = run_starts(*keys[:, order])
    leaders = np.empty_like(order)
    leaders[order] = order[starts].repeat(np.diff(starts, append=len(order)))
    return leaders


def pack(network: Network) -> Layout:
    sizes = np.diff(network.offsets)
    slot_offsets, slots = padded(network.offsets)
    local = np.arange(len(slots)) - np.repeat(network.offsets[:-1], sizes)
    vertices = _scatter_traits(network.vertices, slots, slot_offsets[-1])

    leaders, port_of = np.unique(_leaders(network), return_inverse=True)
    port_offsets, places = padded(np.searchsorted(network.sources[leaders], network.offsets))
    port_vertices = np.zeros(port_offsets[-1], np.uint32)
    port_vertices[places] = local[network.sources[leaders]]

    order = np.argsort(port_of, kind="stable")
    tiles, lanes = np.divmod(places[port_of[order]], LANES)

    def first_arcs(owners: Indices, count: int) -> NDArray[np.uint64]:
        return group_offsets(owners, count).astype(np.uint64)

    return Layout(
        sizes=sizes,
        slot_offsets=slot_offsets,
        vertices=vertices,
        openings=(
            _scatter_traits(network.openings, slots, slot_offsets[-1])
            if network.openings
            else vertices
        ),
        vertex_arcs=first_arcs(slots[network.sources], slot_offsets[-1]),
        arcs=select(network.arcs, order),
        targets=local[network.targets[order]].astype(np.uint32),
        arc_lanes=lanes.astype(np.uint32),
        tile_offsets=port_offsets // LANES,
        tile_arcs=first_arcs(tiles, port_offsets[-1] // LANES),
        ports=_scatter_traits(select(network.arcs, leaders), places, port_offsets[-1]),
        port_vertices=port_vertices,
        symmetric=network.symmetric,
        on_arcs=network.openings is not None,
    )
