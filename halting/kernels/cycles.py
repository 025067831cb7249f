"""Counting triangles, cycles of four and cliques of four.

Vertices are numbered by rising degree, and a triangle or clique is found from its first vertex. A
vertex then has at most √(2·edges) later neighbours, so hubs cost little (Chiba and Nishizeki,
"Arboricity and Subgraph Listing Algorithms", SIAM Journal on Computing 14, 1985).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Indices
from halting.graphs.collection import Graphs
from halting.kernels._subgraphs import CycleSearch
from halting.kernels.numbering import group_offsets, number_tuples, pack_tuples
from halting.kernels.threads import run_chunks


class Skeleton(NamedTuple):
    """A collection without its self loops, with an arc each way wherever it has either."""

    vertex_offsets: Indices  # per graph
    vertices: Indices  # per vertex: its number in the collection, in the same graph
    arc_offsets: Indices  # per vertex, whose arcs are sorted by target
    later: Indices  # per vertex: where its arcs to later vertices start
    sources: Indices  # per arc
    targets: Indices  # per arc
    reverses: Indices  # per arc: the arc back
    codes: Indices  # per arc: 1 + its label's code, or 0 if the collection has only the arc back


def skeleton_of(graphs: Graphs) -> Skeleton:
    count, proper = len(graphs.vertex_labels), graphs.sources != graphs.targets
    ends = np.array([graphs.sources[proper], graphs.targets[proper]])
    degrees = np.bincount(ends.ravel(), minlength=count)
    vertices = np.argsort(pack_tuples(graphs.owners, degrees), kind="stable")
    ends = np.argsort(vertices)[ends]
    sources, targets = ends.ravel(), ends[::-1].ravel()
    arcs, firsts = number_tuples(sources, targets)
    sources, targets, (own, back) = sources[firsts], targets[firsts], arcs.reshape(2, -1)
    reverses, codes = np.empty_like(firsts), np.zeros_like(firsts)
    reverses[own], reverses[back], codes[own] = back, own, graphs.arc_labels[proper] + 1
    arc_offsets = group_offsets(sources, count)
    return Skeleton(
        vertex_offsets=graphs.vertex_offsets,
        vertices=vertices,
        arc_offsets=arc_offsets,
        later=arc_offsets[:-1] + np.bincount(sources[targets < sources], minlength=count),
        sources=sources,
        targets=targets,
        reverses=reverses,
        codes=codes,
    )


def sum_by_graph(values: NDArray, offsets: Indices) -> NDArray:
    """Return the sum of each range. Integers stay exact, unlike the weights of `np.bincount`."""
    return np.diff(np.concatenate([[0], np.cumsum(values)])[offsets])


def most_triangles(skeleton: Skeleton) -> Indices:
    """Return a bound on each graph's triangles, which is also the work of finding them."""
    later = skeleton.arc_offsets[1:] - skeleton.later
    return sum_by_graph(later * (later - 1) // 2, skeleton.vertex_offsets)


def triangles_by_kind(skeleton: Skeleton, kinds: Indices, n_jobs: int | None) -> Indices:
    """Return rows of (graph, the kinds of three arcs that lead round a triangle, count)."""
    parts, cancel = [], np.zeros(1, bool)

    def work(chunk: slice) -> None:
        parts.append(CycleSearch(skeleton, chunk.start, chunk.stop, cancel).tally_triangles(kinds))

    run_chunks(work, most_triangles(skeleton), n_jobs, cancel=cancel)
    return np.concatenate(parts)


class Cycles(NamedTuple):
    """Numbers of subgraphs, induced or not."""

    triangles: Indices  # per arc: those that hold its edge
    squares: Indices  # per graph: the cycles of four
    cliques: Indices  # per graph: the cliques of four


def count_cycles(skeleton: Skeleton, n_jobs: int | None) -> Cycles:
    sizes, cancel = np.diff(skeleton.vertex_offsets), np.zeros(1, bool)
    out = Cycles(np.zeros_like(skeleton.targets), np.zeros_like(sizes), np.zeros_like(sizes))

    def work(chunk: slice) -> None:
        CycleSearch(skeleton, chunk.start, chunk.stop, cancel).count(*out)

    run_chunks(work, most_triangles(skeleton) + sizes, n_jobs, cancel=cancel)
    return out._replace(triangles=out.triangles + out.triangles[skeleton.reverses])
