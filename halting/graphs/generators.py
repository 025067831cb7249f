"""Random graphs, and changes to given ones, that are the same on every platform.

Results are stored under the digest of their graphs, so all draws come from `RandomState`, whose
streams NumPy has frozen; those of `Generator` may change between releases.
"""

from dataclasses import replace
from itertools import pairwise, product
from typing import Any

import numpy as np

from halting.arrays import Indices
from halting.errors import HaltingError
from halting.graphs.collection import EXTRAS, Graphs

# Streams of one seed that are independent of each other, and of those that split the folds.
_ADDING, _REPLACING, _RENUMBERING = (0, 0), (0, 1), (0, 2)
_DIRECTIONS = ("down", "loop", "up")


def _random_state(seed: int, stream: tuple[int, ...] = ()) -> np.random.RandomState:
    if seed < 0:
        raise HaltingError(f"The seed is {seed}. Give a whole number from 0 up.")
    return np.random.RandomState(np.random.MT19937(np.random.SeedSequence(seed, spawn_key=stream)))


def _sample(random: np.random.RandomState, population: int, count: int) -> Indices:
    """Draw `count` distinct numbers below `population` in time O(count), by Floyd's method."""
    tops = np.arange(population - count, population, dtype=np.int64)
    draws = (random.random_sample(count) * (tops + 1)).astype(np.int64)
    chosen: set[int] = set()
    for draw, top in zip(draws.tolist(), tops.tolist(), strict=True):
        chosen.add(top if draw in chosen else draw)
    return np.array(sorted(chosen), np.int64)


def _absent_edges(random: np.random.RandomState, size: int, edges: Indices, count: int) -> Indices:
    """Draw up to `count` pairs u > v that are not among `edges`, which are sorted such pairs."""
    row_starts = np.arange(size, dtype=np.int64) * np.arange(-1, size - 1) // 2
    taken = row_starts[edges[:, 0]] + edges[:, 1]
    free = size * (size - 1) // 2 - len(taken)
    ranks = _sample(random, free, min(count, free))
    # taken[i] − i pairs are free before the i-th taken one.
    positions = ranks + np.searchsorted(taken - np.arange(len(taken)), ranks, side="right")
    rows = np.searchsorted(row_starts, positions, side="right") - 1
    return np.column_stack([rows, positions - row_starts[rows]])


def add_edges(graphs: Graphs, mean: float, seed: int, draw: int = 0) -> Graphs:
    """Return the graphs with random edges added, as in the paper's Figure 3.

    Each graph gains a rounded normal number of edges, with the given mean and standard deviation
    1, or as many as make it complete. They join distinct vertices that were not adjacent, chosen
    uniformly, and their labels follow the distribution of the collection's edge labels. A mean
    of 0 adds none. Each `draw` of one seed is independent of the others.

    >>> add_edges(Graphs.from_edges([4], [(0, 1)]), mean=100, seed=0)
    <Graphs: 1 graphs, 4 vertices, 6 edges>
    """
    if not 0 <= mean < np.inf:
        raise HaltingError(f"The mean number of added edges is {mean}. Give a number from 0 up.")
    if mean == 0 or len(graphs) == 0:
        return graphs
    random = _random_state(seed, (*_ADDING, draw) if draw else ())
    counts = np.rint(random.normal(mean, 1, len(graphs))).clip(min=0)
    added = _random_edges(random, graphs, counts)
    edges = graphs.sources >= graphs.targets
    pool = graphs.arc_labels[edges] if edges.any() else np.zeros(1, np.int64)
    labels = pool[(random.random_sample(len(added)) * len(pool)).astype(np.int64)]
    return _with_edges(graphs, added, labels)


def replace_edges(graphs: Graphs, seed: int, draw: int = 0) -> Graphs:
    """Return the graphs with every edge moved to a random place, as a control for Figure 3.

    A graph keeps its vertices, its self loops, and its number of edges of each label. Which pairs
    of vertices they join is chosen uniformly, so nothing else of its structure remains.

    >>> replace_edges(Graphs.from_edges([4], [(0, 1), (1, 2)]), seed=0)
    <Graphs: 1 graphs, 4 vertices, 2 edges>
    """
    if len(graphs) == 0:
        return graphs
    random, sources = _random_state(seed, (*_REPLACING, draw)), graphs.sources
    loops, moved = sources == graphs.targets, sources > graphs.targets
    bare = _with_arcs(graphs, sources[loops], sources[loops], graphs.arc_labels[loops])
    owners = graphs.owners[sources[moved]]
    edges = _random_edges(random, bare, np.bincount(owners, minlength=len(graphs)))
    shuffled = np.lexsort([random.random_sample(len(owners)), owners])
    return _with_edges(bare, edges, graphs.arc_labels[moved][shuffled])


def renumber_vertices(graphs: Graphs, seed: int, draw: int = 0) -> Graphs:
    """Return the same graphs, with the vertices of each in a random order."""
    random = _random_state(seed, (*_RENUMBERING, draw))
    old = np.lexsort([random.random_sample(len(graphs.vertex_labels)), graphs.owners])
    new = np.argsort(old)
    arcs = np.lexsort([new[graphs.targets], new[graphs.sources]])
    extras: dict[str, Any] = {
        name: getattr(graphs, name)[old if name == "vertex_attributes" else arcs]
        for name in graphs.extras
    }
    return replace(
        graphs,
        arc_offsets=np.concatenate([[0], np.cumsum(graphs.degrees[old])]),
        targets=new[graphs.targets[arcs]],
        vertex_labels=graphs.vertex_labels[old],
        arc_labels=graphs.arc_labels[arcs],
        **extras,
    )


def orient_edges(graphs: Graphs) -> Graphs:
    """Return directed graphs in which an arc's label also says if it leads up or down in number.

    For edges a < b and c < d, their product joins (a, c) to (b, d), but not (a, d) to (b, c). So a
    kernel on them depends on how the vertices are numbered. A self loop matches only self loops.

    >>> orient_edges(Graphs.from_edges([2], [(0, 1)], None, "x"))[0].to_networkx().edges[1, 0]
    {'label': ('x', 'down')}
    """
    if graphs.directed:
        raise HaltingError("orient_edges is for undirected graphs, and these are directed.")
    direction = np.sign(graphs.targets - graphs.sources) + 1
    return replace(
        graphs,
        arc_labels=len(_DIRECTIONS) * graphs.arc_labels + direction,
        edge_alphabet=tuple(product(graphs.edge_alphabet, _DIRECTIONS)),
        directed=True,
    )


def _random_edges(random: np.random.RandomState, graphs: Graphs, counts: np.ndarray) -> Indices:
    """Draw for each graph in turn up to its count of edges that it lacks."""
    if graphs.directed:
        raise HaltingError("Random edges are undirected, and these graphs are directed.")
    arcs = np.column_stack([graphs.sources, graphs.targets])
    proper = arcs[arcs[:, 0] > arcs[:, 1]]
    bounds = np.searchsorted(proper[:, 0], graphs.vertex_offsets)
    return np.concatenate(
        [
            start + _absent_edges(random, size, proper[low:high] - start, int(count))
            for start, size, low, high, count in zip(
                graphs.vertex_offsets, graphs.sizes, bounds, bounds[1:], counts, strict=False
            )
        ]
    )


def _with_edges(graphs: Graphs, edges: Indices, labels: Indices) -> Graphs:
    """Return the graphs with further edges, none of which is a self loop."""
    return _with_arcs(
        graphs,
        np.concatenate([graphs.sources, edges[:, 0], edges[:, 1]]),
        np.concatenate([graphs.targets, edges[:, 1], edges[:, 0]]),
        np.concatenate([graphs.arc_labels, labels, labels]),
    )


def _with_arcs(graphs: Graphs, sources: Indices, targets: Indices, labels: Indices) -> Graphs:
    """Return the same vertices with other arcs. A kernel that asks for their numbers is refused."""
    order = np.lexsort([targets, sources])
    lost: dict[str, str] = {
        name: f"Random edges have no {EXTRAS[name]}."
        for name in ("arc_attributes", "arc_weights")
        if name in graphs.extras
    }
    return replace(
        graphs,
        arc_offsets=np.searchsorted(sources[order], np.arange(len(graphs.arc_offsets))),
        targets=targets[order],
        arc_labels=labels[order],
        edge_alphabet=graphs.edge_alphabet or (None,),
        arc_attributes=None,
        arc_weights=None,
        faults={**graphs.faults, **lost},
    )


def chain_graphs(count: int, seed: int) -> tuple[Graphs, Indices]:
    """Return (graphs, classes) of two classes that only walks of two or more steps tell apart.

    A graph is a path of 8 to 16 vertices, labelled x, y or z at random, from which two chains
    hang. Both have d = 2, 3, 4 or 5 edges, and inner vertices labelled c. In class 0 they run from
    A to A and from B to B, and in class 1 from A to B and from B to A. So the histograms of
    vertices and edges have one distribution in both classes, and it takes a walk of d steps to see
    the class.

    >>> graphs, classes = chain_graphs(4, seed=0)
    >>> classes.tolist()
    [0, 1, 0, 1]
    """
    random = _random_state(seed)
    classes = np.arange(count, dtype=np.int64) % 2
    sizes, labels = [], ""
    edges: list[tuple[int, int]] = []
    for index in range(count):
        start, length = len(labels), 8 + int(9 * random.random_sample())
        labels += "".join("xyz"[int(3 * draw)] for draw in random.random_sample(length))
        edges += pairwise(range(start, len(labels)))
        inner = "c" * (1 + index // 2 % 4)
        anchors = start + _sample(random, length, 2)
        for anchor, first, last in zip(
            anchors, "AB", "BA" if classes[index] else "AB", strict=True
        ):
            chain = first + inner + last
            edges += pairwise([anchor, *range(len(labels), len(labels) + len(chain))])
            labels += chain
        sizes.append(len(labels) - start)
    return Graphs.from_edges(sizes, edges, labels), classes
