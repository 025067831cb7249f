"""One pass over many pairs of graphs, on several threads."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import numpy as np

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.core import counted, explicit, merging, packing, spectrum, unlabelled
from halting.kernels.core.layout import Batches, Quotients
from halting.kernels.core.series import SLOW_RATIO, Job, Series, longest_walk, sum_series, tabulate
from halting.kernels.core.solve import solve_missing
from halting.kernels.core.triangle import unfold
from halting.kernels.dots import squared_norms
from halting.kernels.threads import run_chunks
from halting.resources import job_count, require_memory

# Conjugate gradients hold this many vectors on the product at once.
_VECTORS = 5
# Nanoseconds that one product with A× takes, measured on molecules and proteins.
_TIME_PER_VERTEX = 1.0
_TIME_PER_ARC = 0.5


class Walks:
    """A collection prepared for counting walks. Graphs with equal quotients are computed once.

    The caller makes sure that every series converges; see `halting.kernels.limits`. A sum too
    large for a float comes back as infinity.
    """

    def __init__(self, graphs: Graphs, n_jobs: int | None = None) -> None:
        self.graphs = graphs
        self.n_jobs = n_jobs
        self._quotients, self._positions, self._originals = merging.quotients(graphs)
        self._sizes = np.diff(self._quotients.vertex_offsets)
        self._labels = packing.label_counts(self._quotients)
        self._kinds = packing.kind_counts(self._quotients)
        self._eigenvalues: dict[int, float] = {}
        self._loop = None
        self._explicit = np.zeros(len(self._sizes), bool)
        if unlabelled.applies(self._quotients):
            self._loop = unlabelled.unit(self._quotients)
        else:
            self._explicit = explicit.suits(squared_norms(self._labels), squared_norms(self._kinds))
            self._require_vectors()

    def _require_vectors(self) -> None:
        """Refuse the largest product, which by Cauchy–Schwarz the graphs' own products bound."""
        vertices = squared_norms(self._labels).astype(float)
        written = explicit.VERTICES_PER_ARC * squared_norms(self._kinds)[self._explicit]
        implicit = math.sqrt(vertices[~self._explicit].max(initial=0) * vertices.max())
        largest = round(max(implicit, written.max(initial=0)))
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
        if self._explicit[graph]:
            return measure(explicit.LOOP, 0, explicit.written_out(self._quotients, graph, graph), 0)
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
        return self._run(series, self._singles, _tasks(self._singles, rows, columns, columns + 1)).T

    def block(self, series: Series, rows: slice, columns: slice) -> Floats:
        """Return the sums between two parts of the collection."""
        own_rows, row_of = np.unique(self._positions[rows], return_inverse=True)
        order = self._in_order(np.unique(self._positions[columns]))
        column_of = np.empty(len(self._sizes), np.int64)
        column_of[order] = np.arange(len(order))
        batches = self._batches(order)
        ends = np.full(len(own_rows), len(batches.partner_offsets) - 1)
        sums = self._run([series], batches, _tasks(batches, own_rows, np.zeros_like(ends), ends))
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
        tasks = _tasks(batches, batches.graphs[block], np.zeros_like(ends[block]), ends[block])
        return self._run(series, batches, tasks, progress)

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
        offsets = packing.batch_offsets(self._quotients, order, self._explicit)
        return packing.batches(self._quotients, order, offsets)

    def _short_cut(self, job: Job) -> Callable[[Job], None] | None:
        """Return a quicker way to do a job than by multiplying with A×, if there is one."""
        if self._loop is not None:
            return partial(unlabelled.sum_unlabelled, self._own_counts(self._loop, job.longest))
        length = counted.needed_length(job.table, float(job.radii.max(initial=0)))
        if length is None or job.tasks[:, 1].any() or self._explicit.any() or not job.out.size:
            return None
        time_limit = self._time_per_product(job) * (length // 2 + length % 2 + 0.5)
        factors = counted.factors(self.graphs[self._originals], job, length, time_limit)
        return None if factors is None else partial(counted.sum_counted, factors)

    def _own_counts(self, loop: Batches, longest: int) -> unlabelled.OwnCounts:
        shape = (len(self._sizes), longest + 1)
        own = unlabelled.OwnCounts(np.empty(shape), np.zeros(shape, np.int64))

        def count(chunk: slice) -> None:
            for graph in range(shape[0])[chunk]:
                unlabelled.count_own_walks(self._quotients, graph, loop, 0, own)

        run_chunks(count, self._sizes * shape[1], self.n_jobs)
        return own

    def _time_per_product(self, job: Job) -> float:
        """Estimate the nanoseconds that one product with A× takes for all of a job's pairs."""
        vertices, arcs = (
            (counts[job.tasks[:, 0]].mean(axis=0) * counts[job.batches.graphs].mean(axis=0)).sum()
            for counts in (self._labels, self._kinds)
        )
        return job.out.shape[1] * (_TIME_PER_VERTEX * vertices + _TIME_PER_ARC * arcs)

    def _run(
        self, series: Sequence[Series], batches: Batches, tasks: Indices, progress: bool = False
    ) -> Floats:
        """Return the sums of all the tasks, end to end, of shape (n_series, n_values)."""
        graphs, firsts, ends, _ = tasks.T
        table, radius = tabulate(series), float(self._radii.max(initial=0))
        width = (batches.partner_offsets[ends] - batches.partner_offsets[firsts]).sum()
        job = Job(
            tasks=tasks,
            batches=batches,
            table=table,
            radii=self._radii,
            longest=longest_walk(table, radius),
            out=np.empty((len(series), width)),
            cancel=np.zeros(1, bool),
            steps=np.zeros(1, np.int64),
        )
        # The series that conjugate gradients may have to finish, each with its tolerance·gap.
        goals = {
            index: one.tolerance * (1 - one.rate * self.max_eigenvalue)
            for index, one in enumerate(series)
            if not one.factorial and one.rate * radius >= SLOW_RATIO
        }
        if goals:
            self._require_vectors()
        short_cut = self._short_cut(job)

        def work(chunk: slice) -> None:
            for quotients, piece in self._pieces(job._replace(tasks=tasks[chunk])):
                (short_cut or partial(sum_series, quotients))(piece)
                for index, goal in goals.items():
                    solve_missing(quotients, piece, index, goal)

        run_chunks(
            work,
            self._sizes[graphs] * (batches.column_offsets[ends] - batches.column_offsets[firsts]),
            self.n_jobs,
            progress="Counting walks" if progress else None,
            cancel=job.cancel,
            status=lambda: f"{job.steps[0]:,} solver steps" if job.steps[0] else "",
        )
        for index in goals:
            if np.isnan(job.out[index]).any():
                raise HaltingError(
                    f"The geometric series at lambda={series[index].rate!r} did not reach the "
                    f"tolerance {series[index].tolerance:g}. Lower lambda or raise the tolerance."
                )
        return job.out

    def _pieces(self, job: Job) -> Iterable[tuple[Quotients, Job]]:
        if self._explicit.any():
            return explicit.pieces(self._quotients, self._explicit, job)
        return [(self._quotients, job)]


def _tasks(batches: Batches, graphs: Indices, firsts: Indices, ends: Indices) -> Indices:
    """Return the tasks that sum each graph against its range of batches; see `Job`."""
    widths = batches.partner_offsets[ends] - batches.partner_offsets[firsts]
    return np.column_stack([graphs, firsts, ends, np.cumsum(widths) - widths])
