"""Running a compiled loop over many pairs of graphs, on several threads."""

import zlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.graphs.collection import Graphs
from halting.kernels.numbering import offsets_of
from halting.kernels.threads import run_chunks
from halting.kernels.weighted.layout import Layout
from halting.kernels.weighted.product import Work, allocate
from halting.resources import available_memory, job_count, require_memory

# Operations that a product spends on one of its vertices, roughly. It sizes the threads' chunks.
_OPERATIONS = 10


@dataclass(frozen=True)
class Loop:
    """A compiled function(layout, table, pairs, work, out, cancel), with what it needs."""

    function: Callable[..., None]
    layout: Layout
    table: Any
    n_values: int  # for each pair
    n_vectors: int

    def __call__(self, pairs: Indices, cancel: Mask) -> Floats:
        """Return the values of some pairs, of shape (n_values, n_pairs)."""
        out = np.empty((self.n_values, len(pairs)))
        work = work_for(self.layout, pairs, self.n_vectors)
        self.function(self.layout, self.table, pairs, work, out, cancel)
        return out


def work_for(layout: Layout, pairs: Indices, n_vectors: int) -> Work:
    """Return memory for the largest of some pairs."""
    widths = np.diff(layout.slot_offsets)[pairs[:, 0]]
    size = int((widths * layout.sizes[pairs[:, 1]]).max(initial=0))
    return allocate(n_vectors, size, int(widths.max(initial=0)))


def require_vectors(layout: Layout, size: int, n_vectors: int) -> None:
    """Refuse a product of `size` vertices if its vectors do not fit."""
    what = "pairs of edges" if layout.on_arcs else "vertices"
    require_memory(
        8 * n_vectors * size,
        f"Counting walks on a product graph of {size:,} {what}",
        "Leave out the largest graphs.",
    )


@dataclass(frozen=True)
class Rows:
    """Each of `graphs` against a range of `partners`."""

    graphs: Indices
    partners: Indices
    firsts: Indices
    ends: Indices

    @classmethod
    def of_pairs(cls, pairs: Indices) -> "Rows":
        positions = np.arange(len(pairs))
        return cls(pairs[:, 0], pairs[:, 1], positions, positions + 1)

    def pairs(self, chunk: slice) -> Indices:
        """Return the pairs of some rows, end to end."""
        widths = self.ends[chunk] - self.firsts[chunk]
        skips = np.repeat(self.ends[chunk] - widths.cumsum(), widths)
        partners = self.partners[np.arange(len(skips)) + skips]
        return np.column_stack([np.repeat(self.graphs[chunk], widths), partners])

    def costs(self, layout: Layout) -> Floats:
        """Return the rough number of operations in one product for every pair of each row."""
        slots = np.diff(layout.slot_offsets) + 1.0
        before = np.concatenate([[0], slots[self.partners].cumsum()])
        return _OPERATIONS * slots[self.graphs] * (before[self.ends] - before[self.firsts])


def thread_count(layout: Layout, rows: Rows, n_vectors: int, n_jobs: int | None) -> int:
    """Return as many of `n_jobs` threads as can work on the largest rows at once."""
    slots = np.diff(layout.slot_offsets)
    widest = np.maximum.accumulate(np.append(0, slots[rows.partners]))[rows.ends]
    sizes = np.sort(slots[rows.graphs] * widest)[::-1]
    require_vectors(layout, int(sizes.max(initial=0)), n_vectors)
    fitting = np.searchsorted(8.0 * n_vectors * sizes.cumsum(dtype=float), available_memory())
    return int(np.clip(fitting, 1, job_count(n_jobs)))


def run(
    loop: Loop, rows: Rows, ranks: Indices, n_jobs: int | None, progress: bool = False
) -> Floats:
    """Return the values of all the rows, end to end, of shape (n_values, n_pairs).

    The graph of higher rank comes first in each pair, so that (i, j) and (j, i) round alike.
    """
    starts = offsets_of(rows.ends - rows.firsts)
    out, cancel = np.empty((loop.n_values, starts[-1])), np.zeros(1, bool)

    def work(chunk: slice) -> None:
        pairs = rows.pairs(chunk)
        turned = ranks[pairs[:, 0]] < ranks[pairs[:, 1]]
        pairs[turned] = pairs[turned, ::-1]
        out[:, starts[chunk.start] : starts[chunk.stop]] = loop(pairs, cancel)

    threads = thread_count(loop.layout, rows, loop.n_vectors, n_jobs)
    label = "Counting walks" if progress else None
    run_chunks(work, rows.costs(loop.layout), threads, progress=label, cancel=cancel)
    return out


def content_order(graphs: Graphs) -> Indices:
    """Sort by size and then by a checksum, so that two graphs compare alike in any collection."""

    def sums(codes: Indices, alphabet: Sequence[Hashable]) -> Indices:
        used, positions = np.unique(codes, return_inverse=True)
        texts = (str(alphabet[code]).encode(errors="replace") for code in used)
        return np.array([zlib.crc32(text) for text in texts], np.int64)[positions]

    local_targets = graphs.targets - graphs.vertex_offsets[graphs.owners[graphs.targets]]
    of_vertices = [graphs.degrees, sums(graphs.vertex_labels, graphs.vertex_alphabet)]
    of_arcs = [local_targets, sums(graphs.arc_labels, graphs.edge_alphabet), graphs.weights]
    checksums = np.zeros(len(graphs), np.int64)
    for columns, attributes, offsets in (
        (of_vertices, graphs.vertex_attributes, graphs.vertex_offsets),
        (of_arcs, graphs.arc_attributes, graphs.arc_offsets[graphs.vertex_offsets]),
    ):
        table = np.column_stack(columns if attributes is None else [*columns, attributes])
        for graph, part in enumerate(np.split(table, offsets[1:-1])):
            checksums[graph] = zlib.crc32(part.tobytes(), checksums[graph])
    return np.lexsort((checksums, graphs.sizes))
