"""A collection as the weighted product sees it: things to compare, and the arcs between them."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.numbering import group_offsets, members
from halting.kernels.parameters import auto_multiple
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


class Traits(NamedTuple):
    """What κ reads of some items, which are vertices or arcs, with a column for each item."""

    labels: Floats  # (n_labellings, n_items): codes, as floats so that lanes can compare them
    mismatches: Floats  # (n_labellings,)
    attributes: Floats  # (n_attributes, n_items)
    factors: Floats  # (n_attributes,)
    weights: Floats  # (n_items,)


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
    origins : ndarray of shape (n_vertices,)
        The vertex at which the walks from each one start, counted within the user's graph.
    sources, targets : ndarray of shape (n_arcs,)
    vertices, arcs : Traits
        An arc has one labelling.
    symmetric : bool
        Whether every arc has an opposite one with the same traits.
    openings : Traits, optional
        What takes the place of `vertices` at the start of a walk.
    """

    offsets: Indices
    origins: Indices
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
            np.arange(len(graphs.owners)) - graphs.vertex_offsets[graphs.owners],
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
            self.origins[self.sources],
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
