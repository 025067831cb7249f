"""Merging the vertices from which the same labelled walks leave, and the graphs that become equal.

A partition of the vertices is *equitable* if the members of a class have the same label, and the
same number of arcs of each edge label into each class (Godsil and Royle, "Algebraic Graph Theory",
2001, section 9.3). One member, its leader, can then stand for the class. Colour refinement finds
the coarsest such partition.
"""

import numpy as np

from halting.arrays import Indices
from halting.graphs.collection import Graphs, encode_labels
from halting.kernels.core.layout import Quotients
from halting.kernels.numbering import group_offsets, members, number_tuples, pack_tuples, run_starts
from halting.kernels.refinement import refine

# Molecules settle within a few rounds, but a path needs one for every two vertices. Graphs that
# are unsettled after these are used as they are.
_REFINEMENT_ROUNDS = 16


def quotients(graphs: Graphs) -> tuple[Quotients, Indices, Indices]:
    """Return the distinct quotients, each graph's position among them, and each one's first graph.

    >>> graphs = Graphs.from_edges([3, 3], [(0, 1), (1, 2), (3, 4), (3, 5)], "OCOCOO")
    >>> merged, positions, _ = quotients(graphs)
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


def _classes(graphs: Graphs, colours: Indices) -> tuple[Indices, Indices]:
    """Return the class of each vertex, and the leader of each class, which is its first vertex.

    Classes are ordered by graph, label and leader. Unlike colours, that order does not depend on
    the other graphs, and it fixes the order of every later sum.
    """
    owners = graphs.owners
    groups, firsts = number_tuples(owners, colours)
    return number_tuples(owners, graphs.vertex_labels, firsts[groups])


def _merge(graphs: Graphs, colours: Indices) -> Quotients:
    """Keep each class's leader with all its arcs, redirected to classes and sorted into ports."""
    class_of, leaders = _classes(graphs, colours)
    owners, labels = graphs.owners[leaders], graphs.vertex_labels[leaders]
    vertex_offsets = group_offsets(owners, len(graphs))
    within_graph = np.arange(len(leaders)) - vertex_offsets[owners]

    arcs, sources = members(graphs.arc_offsets, leaders)
    targets = class_of[graphs.targets[arcs]]
    kinds, _ = number_tuples(labels[sources], labels[targets], graphs.arc_labels[arcs])
    by_port = np.argsort(pack_tuples(owners[sources], kinds, sources), kind="stable")
    sources, kinds, targets = sources[by_port], kinds[by_port], targets[by_port]
    ports = run_starts(sources, kinds)

    return Quotients(
        vertex_offsets=vertex_offsets,
        labels=labels,
        weights=np.bincount(class_of).astype(float),
        port_offsets=group_offsets(owners[sources[ports]], len(graphs)),
        port_kinds=kinds[ports],
        port_vertices=within_graph[sources[ports]],
        arc_offsets=np.append(ports, len(arcs)),
        targets=within_graph[targets],
    )
