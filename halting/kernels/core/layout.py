"""The two layouts that the product reads: one graph as rows, and a batch of partners as columns.

Both store many graphs end to end. An array named ``x_offsets`` cuts the items x into ranges:
range i is ``x_offsets[i]:x_offsets[i + 1]``.

An arc's *kind* is the rank of its (source label, target label, edge label) in the collection. Two
arcs form an arc of the product exactly when they have the same kind. A *port* is the set of arcs of
one kind that leave one vertex.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Indices

# A batch's arc is ``source << ARC_SHIFT | target``, so that one load fetches both ends. Each end is
# below the batch's number of columns, and a collection has fewer than 2³² vertices.
ARC_SHIFT = 32


class Quotients(NamedTuple):
    """Graphs in which equivalent vertices are merged; see `merging`.

    The path O–C–O becomes the vertices C and O with weights 1 and 2. C has one port, with two arcs
    to O, and O has one port, with one arc to C.
    """

    vertex_offsets: Indices  # per graph, whose vertices are sorted by label
    labels: Indices  # per vertex
    weights: Floats  # per vertex: how many vertices it stands for
    port_offsets: Indices  # per graph, whose ports are sorted by kind
    port_kinds: Indices  # per port
    port_vertices: Indices  # per port, counted from its graph's first vertex
    arc_offsets: Indices  # per port
    targets: Indices  # per arc, counted from its graph's first vertex


class Runs(NamedTuple):
    """An index of items that are sorted by batch, then by a key. A run's items share both."""

    run_offsets: Indices  # per batch
    keys: Indices  # per run
    item_offsets: Indices  # per run


class Batches(NamedTuple):
    """Groups of quotients, called partners. The vertices of all of a batch's are its columns.

    Columns are sorted by label and arcs by kind. So whatever matches one vertex or one port of
    another graph lies side by side, and one long loop serves every partner.
    """

    partner_offsets: Indices  # per batch
    graphs: Indices  # per partner: its position among the quotients
    column_offsets: Indices  # per batch
    labels: Runs  # where the columns of each label are
    weights: Floats  # per column
    partners: NDArray[np.uint32]  # per column, counted from its batch's first partner
    visits: NDArray[np.uint32]  # each batch's columns, in an order that takes its partners in turn
    kinds: Runs  # where the arcs of each kind are
    arcs: NDArray[np.uint64]  # both ends count from the batch's first column of their label
