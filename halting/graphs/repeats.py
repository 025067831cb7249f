"""Finding the graphs of a collection that are the same, however their vertices are numbered.

Vertices are coloured by their labels and attributes, and each round mixes in their neighbours'
colours. Two graphs are the same if they agree once their vertices are sorted by colour. Where a
round splits no colour, one vertex is singled out, and the rounds go on. No choice is undone, so
the time is polynomial. The price is that renumbered copies of some regular graphs are missed.
"""

import numpy as np
from pydantic import BaseModel, ConfigDict

from halting.arrays import Indices
from halting.graphs.collection import Graphs, encode_labels


class Repeats(BaseModel):
    """The sets of identical graphs in a user's dataset, and what the folds do with them."""

    model_config = ConfigDict(frozen=True)

    sets: int
    graphs: int
    conflicting: int  # sets whose classes or targets differ
    parted: int = 0  # sets that random or given folds divide
    groups_joined: int = 0  # how many fewer groups there are, once those that share a set are one

    def describe(self, regression: bool, descriptors: bool) -> str:
        """Return the facts as two sentences."""
        found = (
            f"{self.graphs:,} graphs are repeats, in {self.sets:,} set{'s' * (self.sets > 1)} of "
            f"identical ones; in {self.conflicting:,} the {'targets' if regression else 'classes'} "
            f"differ{' at equal descriptors' * descriptors}."
        )
        if self.parted:
            which = "may divide all" if self.parted == self.sets else f"divide {self.parted:,}"
            return (
                f"{found} The folds that were asked for {which} of the sets, which flatters scores."
            )
        joined = f", which joins groups and leaves {self.groups_joined:,} fewer"
        return f"{found} Each set stays in one fold{joined * bool(self.groups_joined)}."


def identical(graphs: Graphs) -> Indices:
    """Number the graphs by first appearance, so that those that are the same share a number.

    Labels, attributes, weights and directions all count.

    >>> edges = [(0, 1), (1, 2), (3, 4), (4, 5), (6, 7), (7, 8)]
    >>> identical(Graphs.from_edges([3, 3, 3], edges, "CCO" "COC" "OCC"))
    array([0, 1, 0])
    """
    colours = _described(graphs.vertex_labels, graphs.vertex_attributes)
    arcs = _described(graphs.arc_labels, graphs.arc_attributes, graphs.arc_weights)
    same_as, left, graphs = np.arange(len(graphs)), np.arange(len(graphs)), graphs.using(())
    n_colours = np.zeros(len(graphs), np.int64)
    while len(left):
        owners, sources, targets = graphs.owners, graphs.sources, graphs.targets
        colours = _refined(colours, arcs, sources, targets)
        order = np.lexsort((colours, owners))
        places = np.empty(len(order), np.uint64)
        places[order] = np.arange(len(order)) - graphs.vertex_offsets[owners]
        forms = _sums(_refined(_mix(colours, places), arcs, sources, targets), owners, len(left))
        _, first, form = np.unique(forms, return_index=True, return_inverse=True)
        same_as[left] = left[first][form]

        shared = np.flatnonzero((np.diff(colours[order]) == 0) & (np.diff(owners) == 0))
        before, n_colours = n_colours, graphs.sizes - np.bincount(owners[shared], None, len(left))
        stalled = n_colours == before
        _, kind, copies = np.unique(
            _sums(colours, owners, len(left))[first], return_inverse=True, return_counts=True
        )
        unsettled = np.zeros(len(left), bool)
        unsettled[first] = copies[kind] > 1
        unsettled &= ~stalled | (n_colours < graphs.sizes)
        tied, at = np.unique(owners[shared], return_index=True)
        colours[order[shared[at[stalled[tied]]]]] += np.uint64(1)

        colours, arcs = colours[unsettled[owners]], arcs[unsettled[owners[sources]]]
        graphs, left, n_colours = graphs[unsettled], left[unsettled], n_colours[unsettled]
    while (same_as != same_as[same_as]).any():
        same_as = same_as[same_as]
    return encode_labels(same_as, len(same_as))[0]


def _described(labels: Indices, *numbers: np.ndarray | None) -> np.ndarray:
    hashes = _mix(np.zeros(len(labels), np.uint64), labels.astype(np.uint64))
    for values in (one for one in numbers if one is not None and len(one)):
        for column in values.reshape(len(labels), -1).T:
            hashes = _mix(hashes, (column + 0.0).view(np.uint64))  # −0 becomes 0
    return hashes


def _refined(
    colours: np.ndarray, arcs: np.ndarray, sources: Indices, targets: Indices
) -> np.ndarray:
    leaving = _sums(_mix(arcs, colours[targets]), sources, len(colours))
    entering = _sums(_mix(arcs, colours[sources]), targets, len(colours))
    return _mix(_mix(colours, leaving), entering)


def _sums(hashes: np.ndarray, owners: Indices, count: int) -> np.ndarray:
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, owners, hashes)
    return sums


def _mix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Hash ordered pairs to 64 bits, with the constants of SplitMix64."""
    mixed = (first + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + second
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed
