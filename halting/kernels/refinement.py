"""Colour refinement: the relabelling step of Weisfeiler and Lehman."""

import numpy as np

from halting.arrays import Indices
from halting.graphs.collection import Graphs
from halting.kernels._refinement import number_signatures
from halting.kernels.numbering import pack_tuples


def refine(graphs: Graphs, colours: Indices) -> Indices:
    """Return the next colours, numbered by first appearance.

    Two vertices share one exactly when they shared a colour before and see the same multiset of
    (edge label, neighbour's colour).

    >>> path = Graphs.from_edges([4], [(0, 1), (1, 2), (2, 3)])
    >>> refine(path, path.vertex_labels).tolist()
    [0, 1, 1, 0]
    """
    views = pack_tuples(colours[graphs.targets], graphs.arc_labels)
    table, numbers = np.full(2 * len(colours) + 1, -1), np.empty(len(colours), np.int64)
    number_signatures(np.ascontiguousarray(colours), graphs.arc_offsets, views, table, numbers)
    return numbers
