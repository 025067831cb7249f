"""One pass over many pairs of graphs, on several threads."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.core import merging, packing, spectrum, unlabelled
from halting.kernels.core.layout import Batches
from halting.kernels.core.series import SLOW_RATIO, Job, Series, longest_walk, sum_series, tabulate
from halting.kernels.core.solve import solve_missing
from halting.kernels.core.triangle import unfold
from halting.kernels.threads import run_chunks
from halting.resources import job_count, require_memory

# Conjugate gradients hold this many vectors on the product at once.
_VECTORS = 5


class Walks:
    """A collection prepared for counting walks. Graphs with equal quotients are computed once.

    The caller makes sure that every series converges; see `halting.kernels.limits`. A sum too
    large for a float comes back as infinity.
    """

    def __init__(self, graphs: Graphs, n_jobs: int | None = None) -> None:
        self.graphs = graphs
        self.n_jobs = n_jobs
        self._quotients, self._positions, _ = merging.quotients(graphs)
        self._sizes = np.diff(self._quotients.vertex_offsets)
        self._eigenvalues: dict[int, float] = {}
        self._loop = (
            unlabelled.unit(self._quotients) if unlabelled.applies(self._quotients) else None
        )
        if self._loop is None:
            self._require_vectors()

    def _require_vectors(self) -> None:
        largest = packing.label_counts(self._quotients).power(2).sum(axis=1).max()
        require_memory(
            8 * _VECTORS * largest * min(job_count(self.n_jobs), len(self._sizes)),
            f"Counting walks on a product graph of {largest:,} vertices",
            "Use fewer jobs, or leave out the largest graphs.",
        )

    @cached_property
    def _singles(self) -> Batches:
        offsets = np.arange(len(self._sizes) + 1)
        return packing.batches(self._quotients, offsets[:-1], offsets)

    def _with_itself(self, measure: Callable[..., float], graph: int) -> float:
        """Return an eigenvalue, or a bound on it, of a distinct graph's product with itself."""
        if self._loop is None:
            return measure(self._quotients, graph, self._singles, graph)
        return measure(self._quotients, graph, self._loop, 0) ** 2

    @cached_property
    def _radii(self) -> Floats:
        radii = np.empty(len(self._sizes))

        def bound(chunk: slice) -> None:
            for graph in range(len(radii))[chunk]:
                radii[graph] = self._with_itself(spectrum.upper_bound, graph)

        run_chunks(bound, self._sizes**2, self.n_jobs)
        return radii

    @property
    def radii(self) -> Floats:
        """A quick upper bound on μ× of each graph with itself."""
        return self._radii[self._positions]

    def eigenvalue(self, graph: int) -> float:
        """Return μ× of one graph with itself."""
        own = int(self._positions[graph])
        if own not in self._eigenvalues:
            self._eigenvalues[own] = self._radii[own] and self._with_itself(
                spectrum.eigenvalue, own
            )
        return self._eigenvalues[own]

    @cached_property
    def max_eigenvalue(self) -> float:
        """The largest μ× of any pair. By Cauchy–Schwarz a graph with itself reaches it."""
        radii, largest = self.radii, 0.0
        for graph in np.argsort(-radii, kind="stable"):
            if radii[graph] <= largest * (1 + spectrum.PRECISION):
                break
            largest = max(largest, self.eigenvalue(graph))
        return largest

    def pairs(self, series: Sequence[Series], pairs: Indices) -> Floats:
        """Return the sums for chosen pairs, of shape (n_pairs, n_series)."""
        rows, columns = self._positions[pairs].T
        # As in `rows`, the later graph gives the rows, so that both round alike.
        rank = np.argsort(self._in_order(np.arange(len(self._sizes))))
        rows, columns = np.where(rank[rows] < rank[columns], (columns, rows), (rows, columns))
        return self._run(series, self._singles, rows, columns, columns + 1)[0].T

    def block(self, series: Series, rows: slice, columns: slice) -> Floats:
        """Return the sums between two parts of the collection."""
        own_rows, row_of = np.unique(self._positions[rows], return_inverse=True)
        order = self._in_order(np.unique(self._positions[columns]))
        column_of = np.empty(len(self._sizes), np.int64)
        column_of[order] = np.arange(len(order))
        batches = self._batches(order)
        ends = np.full(len(own_rows), len(batches.partner_offsets) - 1)
        sums, _ = self._run([series], batches, own_rows, np.zeros_like(ends), ends)
        distinct = sums.reshape(len(own_rows), len(order))
        return distinct[np.ix_(row_of, column_of[self._positions[columns]])]

    @cached_property
    def _triangle(self) -> tuple[Batches, Indices]:
        """Batches of all the distinct graphs, and how many each needs to reach the diagonal."""
        batches = self._batches(self._in_order(np.arange(len(self._sizes))))
        rows = np.arange(len(self._sizes))
        return batches, np.searchsorted(batches.partner_offsets, rows, side="right")

    def row_costs(self) -> Floats:
        """Return the rough cost of each row of the distinct graphs' lower triangle."""
        batches, ends = self._triangle
        return self._sizes[batches.graphs] * batches.column_offsets[ends].astype(float)

    def rows(
        self, series: Sequence[Series], block: slice = slice(None), progress: bool = False
    ) -> Floats:
        """Return rows of the lower triangle, end to end, of shape (n_series, n_values)."""
        batches, ends = self._triangle
        rows, ends = batches.graphs[block], ends[block]
        return self._run(series, batches, rows, np.zeros_like(ends), ends, progress)[0]

    def assemble(self, values: Floats) -> Floats:
        """Return the Gram matrix, given one series' values of all the rows."""
        batches, ends = self._triangle
        widths = batches.partner_offsets[ends]
        ranks = np.argsort(batches.graphs)[self._positions]
        return unfold(values, np.cumsum(widths) - widths, ranks)

    def _in_order(self, distinct: Indices) -> Indices:
        """Sort by radius, so that the partners in a batch need about as many terms each."""
        return distinct[np.argsort(self._radii[distinct], kind="stable")]

    def _batches(self, order: Indices) -> Batches:
        offsets = packing.batch_offsets(self._quotients, order)
        return packing.batches(self._quotients, order, offsets)

    def _summation(self, job: Job) -> Callable[[Job], None]:
        """Return `sum_series` for these graphs, or its equal for graphs without labels."""
        loop = self._loop
        if loop is None:
            return partial(sum_series, self._quotients)
        shape = (len(self._sizes), job.longest + 1)
        own = unlabelled.OwnCounts(np.empty(shape), np.zeros(shape, np.int64))

        def count(chunk: slice) -> None:
            for graph in range(shape[0])[chunk]:
                unlabelled.count_own_walks(self._quotients, graph, loop, 0, own)

        run_chunks(count, self._sizes * shape[1], self.n_jobs)
        return partial(unlabelled.sum_unlabelled, own)

    def _run(
        self,
        series: Sequence[Series],
        batches: Batches,
        rows: Indices,
        firsts: Indices,
        ends: Indices,
        progress: bool = False,
    ) -> tuple[Floats, Indices]:
        """Sum each row against a range of batches. Return the sums, and where each row starts."""
        widths = batches.partner_offsets[ends] - batches.partner_offsets[firsts]
        starts = np.cumsum(widths) - widths
        tasks = np.column_stack([rows, firsts, ends, starts])
        out, cancel = np.empty((len(series), widths.sum())), np.zeros(1, bool)
        table, radii = tabulate(series), self._radii
        goals = {
            index: one.tolerance * (1 - one.rate * self.max_eigenvalue)
            for index, one in enumerate(series)
            if not one.factorial and one.rate * radii.max(initial=0) >= SLOW_RATIO
        }
        if goals:
            self._require_vectors()
        longest = longest_walk(table, float(radii.max(initial=0)))
        job = Job(
            tasks=tasks,
            batches=batches,
            table=table,
            radii=radii,
            longest=longest,
            out=out,
            cancel=cancel,
        )
        summation = self._summation(job)

        def work(chunk: slice) -> None:
            part = job._replace(tasks=tasks[chunk])
            summation(part)
            for index, goal in goals.items():
                solve_missing(self._quotients, part, index, goal)

        costs = self._sizes[rows] * (batches.column_offsets[ends] - batches.column_offsets[firsts])
        label = "Counting walks" if progress else None
        run_chunks(work, costs, self.n_jobs, progress=label, cancel=cancel)
        for index in goals:
            if np.isnan(out[index]).any():
                raise HaltingError(
                    f"The geometric series at lambda={series[index].rate!r} did not reach the "
                    f"tolerance {series[index].tolerance:g}. Lower lambda or raise the tolerance."
                )
        return out, starts
