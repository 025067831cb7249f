"""A collection made ready for the plain product, by merging it into quotients.

Vertices from which the same labelled walks leave are merged, and so are graphs that become equal.
A partition of the vertices is *equitable* if the members of a class have the same label, and the
same number of arcs of each edge label into each class (Godsil and Royle, "Algebraic Graph Theory",
2001, section 9.3). One member, its leader, can then stand for the class. Colour refinement finds
the coarsest such partition.

Graphs are stored end to end. An array named ``x_offsets`` cuts the items x into ranges: range i is
``x_offsets[i]:x_offsets[i + 1]``. An arc's *kind* is the rank of its (source label, target label,
edge label) in the collection. Two arcs form an arc of the product exactly when they have one kind.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from halting.arrays import Floats, Indices
from halting.graphs.collection import Graphs, encode_labels
from halting.kernels.numbering import (
    group_offsets,
    members,
    number_tuples,
    pack_tuples,
    run_starts,
)
from halting.kernels.refinement import refine

# Molecules settle within a few rounds, but a path needs one for every two vertices. Graphs that
# are unsettled after these are used as they are.
_REFINEMENT_ROUNDS = 16


class Quotients(NamedTuple):
    """Graphs in which equivalent vertices are merged.

    The path O–C–O becomes the vertices C and O with weights 1 and 2. C has two arcs to O, and O has
    one arc to C.
    """

    vertex_offsets: Indices  # per graph, whose vertices are sorted by label
    labels: Indices  # per vertex
    weights: Floats  # per vertex: how many vertices it stands for
    arc_offsets: Indices  # per graph, whose arcs are sorted by kind
    kinds: Indices  # per arc
    sources: Indices  # per arc, counted from its graph's first vertex
    targets: Indices  # the same


def merge(graphs: Graphs) -> tuple[Quotients, Indices, Indices]:
    """Return the distinct quotients, each graph's position among them, and each one's first graph.

    >>> graphs = Graphs.from_edges([3, 3], [(0, 1), (1, 2), (3, 4), (3, 5)], "OCOCOO")
    >>> merged, positions, _ = merge(graphs)
    >>> merged.weights, positions
    (array([2., 1.]), array([0, 0]))
    """
    colours = _stable_colours(graphs)
    parts = np.split(colours, graphs.vertex_offsets[1:-1])[: len(graphs)]
    positions, _ = encode_labels((np.sort(part).tobytes() for part in parts), len(graphs))
    originals = np.unique(positions, return_index=True)[1]
    kept, _ = members(graphs.vertex_offsets, originals)
    return _merge(graphs[originals], colours[kept]), positions, originals


def _stable_colours(graphs: Graphs) -> Indices:
    """Return colours whose classes are equitable in each graph.

    A graph has settled once a round splits none of its classes. That round has written each
    class's neighbours into its colour, so two graphs with equal colours have equal quotients.
    """
    count = len(graphs.vertex_labels)
    stable = np.arange(count)  # A graph that never settles keeps a colour for each vertex.
    vertices, colours = np.arange(count), graphs.vertex_labels
    classes_before = np.full(len(graphs), -1)
    for round_ in range(1, _REFINEMENT_ROUNDS + 1):
        classes = _count_colours(graphs, colours)
        unsettled = classes != classes_before
        goes_on = unsettled[graphs.owners]
        # Nothing settles in round 1, whose colours are label codes. Later ones come from `refine`
        # and are below `count`, so different rounds cannot give the same stable colour.
        stable[vertices[~goes_on]] = round_ * count + colours[~goes_on]
        if not goes_on.any():
            break
        if not unsettled.all():
            graphs, vertices, colours = graphs[unsettled], vertices[goes_on], colours[goes_on]
        classes_before, colours = classes[unsettled], refine(graphs, colours)
    return stable


def _count_colours(graphs: Graphs, colours: Indices) -> Indices:
    """Return the number of different colours in each graph."""
    owners = graphs.owners
    # Sorting keeps every vertex within its graph's range, so `owners` still applies.
    distinct = run_starts(np.sort(pack_tuples(owners, colours)))
    return np.bincount(owners[distinct], minlength=len(graphs))


def _merge(graphs: Graphs, colours: Indices) -> Quotients:
    """Keep each class's leader, which is its first vertex, with its arcs redirected to classes."""
    classes, leaders = number_tuples(graphs.owners, colours)
    labels, owners = graphs.vertex_labels[leaders], graphs.owners[leaders]
    arcs, sources = members(graphs.arc_offsets, leaders)
    targets = classes[graphs.targets[arcs]]
    kinds, _ = number_tuples(labels[sources], labels[targets], graphs.arc_labels[arcs])

    # The product takes four vertices at once, and wastes least if they have like arcs. Those with
    # a rare kind of arc come first, and among them those of high degree.
    ranks = np.argsort(np.argsort(np.bincount(kinds), kind="stable"))
    rarest = np.full(len(leaders), len(kinds))
    np.minimum.at(rarest, sources, ranks[kinds])
    order = np.lexsort([leaders, -graphs.degrees[leaders], pack_tuples(owners, labels, rarest)])
    vertex_offsets = group_offsets(owners, len(graphs))
    places = np.argsort(order) - vertex_offsets[owners]

    by_kind = np.argsort(pack_tuples(owners[sources], kinds), kind="stable")
    return Quotients(
        vertex_offsets=vertex_offsets,
        labels=labels[order],
        weights=np.bincount(classes)[order].astype(float),
        arc_offsets=group_offsets(owners[sources], len(graphs)),
        kinds=kinds[by_kind],
        sources=places[sources[by_kind]],
        targets=places[targets[by_kind]],
    )


def is_symmetric(graphs: Graphs) -> bool:
    """Return whether every product of the graphs is symmetric.

    That of directed graphs is, if each arc has an arc back whose kind follows from its own.

    >>> there_and_back = [(0, 1), (1, 0), (1, 2), (2, 1)]
    >>> [
    ...     is_symmetric(Graphs.from_edges([3], there_and_back, None, labels, directed=True))
    ...     for labels in ("abba", "abac")
    ... ]
    [True, False]
    """
    if not graphs.directed:
        return True
    sources, targets = graphs.sources, graphs.targets
    there, back = (
        np.argsort(pack_tuples(*ends)) for ends in [(sources, targets), (targets, sources)]
    )
    if (sources[there] != targets[back]).any() or (targets[there] != sources[back]).any():
        return False
    kinds, examples = number_tuples(*(column[there] for column in _kind_columns(graphs)))
    labels_back = graphs.arc_labels[back]
    return bool((labels_back == labels_back[examples[kinds]]).all())


def largest_in_degrees(graphs: Graphs) -> Floats:
    """Return the most arcs that lead to one vertex, in each graph's product with itself."""
    bundles, examples = number_tuples(graphs.targets, *_kind_columns(graphs))
    squares = np.bincount(graphs.targets[examples], np.bincount(bundles) ** 2)
    largest = np.zeros(len(graphs))
    np.maximum.at(largest, graphs.owners[: len(squares)], squares)
    return largest


def _kind_columns(graphs: Graphs) -> tuple[Indices, Indices, Indices]:
    labels = graphs.vertex_labels
    return labels[graphs.sources], labels[graphs.targets], graphs.arc_labels


def label_counts(graphs: Quotients) -> csr_array:
    """Return how many vertices of each label each quotient has."""
    return _totals(graphs.labels, graphs.vertex_offsets)


def kind_counts(graphs: Quotients) -> csr_array:
    """Return how many arcs of each kind each quotient has."""
    return _totals(graphs.kinds, graphs.arc_offsets)


def _totals(keys: Indices, offsets: Indices) -> csr_array:
    shape = (len(offsets) - 1, keys.max(initial=0) + 1)
    totals = csr_array((np.ones(len(keys), np.int64), keys, offsets), shape=shape, copy=True)
    totals.sum_duplicates()
    return totals
