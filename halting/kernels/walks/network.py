"""A collection as the weighted product sees it: things to compare, and the arcs between them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.numbering import group_offsets, members, offsets_of, run_starts
from halting.kernels.parameters import auto_multiple
from halting.kernels.walks.lanes import LANES
from halting.kernels.walks.weighted_product import Layout, Traits
from halting.resources import require_memory

# Measured: the arrays that list, sort and pack one turn from an arc to the next.
_BYTES_PER_TURN = 200


@dataclass(frozen=True)
class Comparison:
    """κ = [1 if the labels are equal, else `mismatch`]·exp(−‖factors·(a − a′)‖²).

    The factors, one per attribute, hold both √gamma and the standardisation.
    """

    mismatch: float = 0.0
    factors: tuple[float, ...] = ()


def attribute_table(graphs: Graphs, kind: str) -> Floats:
    """Return the attributes of every "vertex", or of every "edge" once, or refuse their absence."""
    if kind == "vertex":
        table, rows = graphs.vertex_attributes, np.ones(len(graphs.vertex_labels), bool)
    else:
        table, rows = graphs.arc_attributes, graphs.directed | (graphs.sources <= graphs.targets)
    if table is None and len(rows):
        raise HaltingError(
            f"{kind}_gamma compares {kind} attributes, but these graphs have none. "
            f"Give them some, or leave {kind}_gamma out."
        )
    return np.empty((0, 0)) if table is None else table[rows]


def attribute_factors(table: Floats, gamma: float | str, standardize: bool) -> list[float]:
    """Return f such that ‖f·(a − a′)‖² is gamma times the squared distance of two scaled rows.

    Subtracting the mean changes no distance. A constant attribute gets 0 if it is standardised.

    >>> attribute_factors(np.array([[0.0, 7.0], [4.0, 7.0]]), 9.0, standardize=True)
    [1.5, 0.0]
    """
    count = table.shape[1]
    root = math.sqrt(auto_multiple(gamma) / max(count, 1) if isinstance(gamma, str) else gamma)
    if not (standardize and len(table)):
        return [root] * count
    varies = table.min(axis=0) < table.max(axis=0)
    # A power of two, which divides exactly, keeps the squares from overflowing or vanishing.
    units = np.ldexp(1.0, np.frexp(np.abs(table).max(axis=0))[1] - 1)
    deviations = (table / units).std(axis=0) * units
    with np.errstate(over="ignore", divide="ignore"):
        factors = np.where(varies, root / deviations, 0.0)
    return np.minimum(factors, np.finfo(float).max).tolist()


def _traits(labels: Indices, attributes: Floats | None, comparison: Comparison) -> Traits:
    factors = np.array(comparison.factors, float)
    if attributes is None or not len(factors):
        attributes = np.empty((len(labels), len(factors)))
    if attributes.shape[1] != len(factors):
        raise HaltingError(
            f"The kernel was fitted on {len(factors)} attributes, but these graphs have "
            f"{attributes.shape[1]}."
        )
    return Traits(
        labels[None].astype(float),
        np.array([comparison.mismatch], float),
        attributes.T[factors > 0],
        factors[factors > 0],
        np.ones(len(labels)),
    )


def select(traits: Traits, items: Indices) -> Traits:
    """Return the traits of some items."""
    return traits._replace(
        labels=traits.labels.take(items, axis=1),
        attributes=traits.attributes.take(items, axis=1),
        weights=traits.weights[items],
    )


def _both(first: Traits, second: Traits) -> Traits:
    """Return the traits whose κ is the product of those of two sets on the same items."""
    stacked = (np.concatenate(parts) for parts in zip(first[:-1], second[:-1], strict=True))
    return Traits._make([*stacked, first.weights * second.weights])


@dataclass(frozen=True)
class Network:
    """Graphs with their vertices numbered through the collection, and arcs sorted by source.

    Attributes
    ----------
    offsets : ndarray of shape (n_graphs + 1,)
    sources, targets : ndarray of shape (n_arcs,)
    vertices, arcs : Traits
        An arc has one labelling.
    symmetric : bool
        Whether every arc has an opposite one with the same traits.
    openings : Traits, optional
        What takes the place of `vertices` at the start of a walk.
    """

    offsets: Indices
    sources: Indices
    targets: Indices
    vertices: Traits
    arcs: Traits
    symmetric: bool
    openings: Traits | None = None

    @classmethod
    def of(cls, graphs: Graphs, vertices: Comparison, edges: Comparison) -> "Network":
        """Return the network of a collection, with its weights if it has any."""
        arcs = _traits(graphs.arc_labels, graphs.arc_attributes, edges)
        return cls(
            graphs.vertex_offsets,
            graphs.sources,
            graphs.targets,
            _traits(graphs.vertex_labels, graphs.vertex_attributes, vertices),
            arcs._replace(weights=graphs.weights),
            symmetric=not graphs.directed,
        )

    def with_weights(self, weights: Floats) -> "Network":
        return replace(self, arcs=self.arcs._replace(weights=weights))

    def without_backtracking(self) -> "Network":
        """Return the network whose vertices are these arcs, and whose arcs are the allowed turns.

        An arc u→v may be followed by any v→w with w ≠ u (Mahé et al. 2004). It carries the traits
        of v too, and at the start of a walk those of u. So its walks of l steps stand for those of
        l + 1 steps here.
        """
        starts = group_offsets(self.sources, self.offsets[-1])
        counts = np.diff(starts)[self.targets]
        require_memory(
            _BYTES_PER_TURN * counts.sum(),
            f"Listing the {counts.sum():,} ways in which one edge can follow another",
            "Allow backtracking, or leave out the graphs with the largest degrees.",
        )
        after, before = members(starts, self.targets)
        onward = self.targets[after] != self.sources[before]
        steps = _both(self.arcs, select(self.vertices, self.targets))
        return Network(
            starts[self.offsets],
            before[onward],
            after[onward],
            steps,
            _traits(np.zeros(onward.sum(), np.int64), None, Comparison()),
            symmetric=False,
            openings=_both(steps, select(self.vertices, self.sources)),
        )

    def cycles(self) -> "Network":
        """Return the network with only the arcs that lie on a cycle, which keeps its spectrum."""
        live = (self.arcs.weights > 0) & (self.vertices.weights[self.targets] > 0)
        ends, count = (self.sources[live], self.targets[live]), len(self.vertices.weights)
        adjacency = csr_array((np.ones(live.sum(), bool), ends), shape=(count, count))
        parts = connected_components(adjacency, connection="strong")[1]
        kept = np.flatnonzero(live & (parts[self.sources] == parts[self.targets]))
        arcs = select(self.arcs, kept)
        return replace(self, sources=self.sources[kept], targets=self.targets[kept], arcs=arcs)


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
    """Put every graph's vertices and ports into whole sets of lanes."""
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
