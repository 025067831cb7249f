"""Counting triangles, cycles of four and cliques of four.

Vertices are numbered by rising degree, and a triangle or clique is found from its first vertex. A
vertex then has at most √(2·edges) later neighbours, so hubs cost little (Chiba and Nishizeki,
"Arboricity and Subgraph Listing Algorithms", SIAM Journal on Computing 14, 1985).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Indices, Mask
from halting.graphs.collection import Graphs
from halting.jit import compiled
from halting.kernels.numbering import group_offsets, number_tuples, pack_tuples
from halting.kernels.threads import run_chunks

_WORD = 64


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
        parts.append(_tally_triangles(skeleton, kinds, chunk.start, chunk.stop, cancel))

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
        _count_cycles(skeleton, chunk.start, chunk.stop, out, cancel)

    run_chunks(work, most_triangles(skeleton) + sizes, n_jobs, cancel=cancel)
    return out._replace(triangles=out.triangles + out.triangles[skeleton.reverses])


@compiled
def _triangles_from(skeleton: Skeleton, u: int, first: int, arc_to: Indices) -> Indices:
    """Return the arcs (u → v, v → w, u → w) of each triangle with u < v < w.

    `arc_to` has a −1 for each vertex of the graph, which starts at `first`, and is left so.
    """
    targets, start, end = skeleton.targets, skeleton.later[u], skeleton.arc_offsets[u + 1]
    found, count = np.empty(((end - start) * (end - start - 1) // 2, 3), np.int64), 0
    for arc in range(start, end):
        arc_to[targets[arc] - first] = arc
    for uv in range(start, end):
        for vw in range(skeleton.later[targets[uv]], skeleton.arc_offsets[targets[uv] + 1]):
            uw = arc_to[targets[vw] - first]
            if uw >= 0:
                found[count, 0], found[count, 1], found[count, 2] = uv, vw, uw
                count += 1
    for arc in range(start, end):
        arc_to[targets[arc] - first] = -1
    return found[:count]


@compiled
def _tally_triangles(
    skeleton: Skeleton, kinds: Indices, start: int, stop: int, cancel: Mask
) -> Indices:
    rows = []
    for graph in range(start, stop):
        first, last = skeleton.vertex_offsets[graph], skeleton.vertex_offsets[graph + 1]
        arc_to = np.full(last - first, -1)
        counts: dict[tuple[int, int, int], int] = {}
        for u in range(first, last):
            if cancel[0]:
                break
            found, run = _triangles_from(skeleton, u, first, arc_to), 0
            for k in range(len(found)):
                found[k, 0], found[k, 1] = kinds[found[k, 0]], kinds[found[k, 1]]
                found[k, 2] = kinds[skeleton.reverses[found[k, 2]]]
            # With few labels, equal triangles come in long runs, which take one look-up each.
            for k in range(len(found)):
                key, run = (found[k, 0], found[k, 1], found[k, 2]), run + 1
                if k + 1 == len(found) or key != (
                    found[k + 1, 0],
                    found[k + 1, 1],
                    found[k + 1, 2],
                ):
                    counts[key], run = (counts[key] + run if key in counts else run), 0
        for (a, b, c), count in counts.items():
            rows.append((graph, a, b, c, count))
    table = np.empty((len(rows), 5), np.int64)
    for k in range(len(rows)):
        table[k, 0], table[k, 1], table[k, 2], table[k, 3], table[k, 4] = rows[k]
    return table


@compiled
def _count_cycles(skeleton: Skeleton, start: int, stop: int, out: Cycles, cancel: Mask) -> None:
    for graph in range(start, stop):
        first, last = skeleton.vertex_offsets[graph], skeleton.vertex_offsets[graph + 1]
        arc_to, paths = np.full(last - first, -1), np.zeros((last - first, 2), np.int64)
        for u in range(first, last):
            if cancel[0]:
                return
            out.squares[graph] += _squares_to(skeleton, u, first, paths)
            found = _triangles_from(skeleton, u, first, arc_to)
            for arc in found.ravel():
                out.triangles[arc] += 1
            if len(found):
                out.cliques[graph] += _cliques(
                    found, skeleton.later[u], skeleton.arc_offsets[u + 1]
                )


@compiled
def _squares_to(skeleton: Skeleton, u: int, first: int, paths: Indices) -> int:
    """Count the cycles of four whose last vertex is u. Each is two paths u – v – w to one w.

    For each w of the graph, `paths` holds the last u that reached it, and by how many paths.
    """
    count = 0
    for uv in range(skeleton.arc_offsets[u], skeleton.later[u]):
        for vw in range(skeleton.arc_offsets[skeleton.targets[uv]], skeleton.reverses[uv]):
            w = skeleton.targets[vw] - first
            before = paths[w, 1] if paths[w, 0] == u else 0
            count += before
            paths[w, 0], paths[w, 1] = u, before + 1
    return count


@compiled
def _cliques(triangles: Indices, start: int, end: int) -> int:
    """Count the cliques of four that begin at a vertex, from its triangles and its later arcs.

    Each later neighbour gets a bit for every neighbour after it that it is joined to. A triangle
    (u, v, w) then lies in one clique for each bit that v and w share.
    """
    joined = np.zeros((end - start, (end - start) // _WORD + 1), np.uint64)
    for k in range(len(triangles)):
        v, w = triangles[k, 0] - start, triangles[k, 2] - start
        joined[v, w // _WORD] |= np.uint64(1) << np.uint64(w % _WORD)
    count = 0
    for k in range(len(triangles)):
        v, w = triangles[k, 0] - start, triangles[k, 2] - start
        for word in range(w // _WORD, joined.shape[1]):
            shared = joined[v, word] & joined[w, word]
            while shared:  # The compiler makes one instruction of this loop.
                shared &= shared - np.uint64(1)
                count += 1
    return count
