"""Walks on the paper's product, which matches labels exactly, of undirected graphs."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import numpy as np

from halting.arrays import Floats, Indices
from halting.graphs.collection import Graphs
from halting.graphs.statistics import max_product_degree
from halting.kernels.matrices import squared_norms
from halting.kernels.threads import run_chunks
from halting.kernels.walks import quotients, short_cuts
from halting.kernels.walks.driver import Plan, Rows, Walks
from halting.kernels.walks.plain_product import (
    Batches,
    Quotients,
    advance,
    inner,
    line_up,
    upper_bound,
)
from halting.kernels.walks.plain_sums import (
    SLOW_RATIO,
    Job,
    OwnCounts,
    count_own_walks,
    longest_walk,
    solve_missing,
    sum_series,
    sum_unlabelled,
)
from halting.kernels.walks.series import Series, tabulate
from halting.kernels.walks.spectrum import symmetric_eigenvalue
from halting.resources import job_count, require_memory

# Conjugate gradients hold this many vectors on the product at once.
_VECTORS = 5
# Nanoseconds that one product with A× takes, measured on molecules and proteins.
_TIME_PER_VERTEX = 1.0
_TIME_PER_ARC = 0.5


class PlainWalks(Walks):
    """Graphs with equal quotients are computed once, each against a batch of others at a time."""

    def __init__(self, graphs: Graphs, n_jobs: int | None = None) -> None:
        self._quotients, positions, self._originals = quotients.merge(graphs)
        super().__init__(graphs, positions, n_jobs)
        self._sizes = np.diff(self._quotients.vertex_offsets)
        self._labels = quotients.label_counts(self._quotients)
        self._kinds = quotients.kind_counts(self._quotients)
        self._unit = short_cuts.unlabelled_unit(self._quotients)
        self._explicit = np.zeros(len(self._sizes), bool)  # whose products are written out
        if self._unit is None:
            vertices, arcs = squared_norms(self._labels), squared_norms(self._kinds)
            self._explicit = short_cuts.mostly_isolated(vertices, arcs)
            self._require_vectors()

    def _require_vectors(self) -> None:
        """Refuse the largest product, which by Cauchy–Schwarz the graphs' own products bound."""
        vertices = squared_norms(self._labels).astype(float)
        written = short_cuts.VERTICES_PER_ARC * squared_norms(self._kinds)[self._explicit]
        implicit = math.sqrt(vertices[~self._explicit].max(initial=0) * vertices.max())
        largest = round(max(implicit, written.max(initial=0)))
        require_memory(
            8 * _VECTORS * largest * min(job_count(self.n_jobs), len(self._sizes)),
            f"Counting walks on a product graph of {largest:,} vertices",
            "Use fewer jobs, or leave out the largest graphs.",
        )

    @property
    def max_degree(self) -> float:
        return max_product_degree(self.graphs)

    @cached_property
    def _order(self) -> Indices:
        """By radius, so that the partners in a batch need about as many terms each."""
        return np.argsort(self._radii, kind="stable")

    @property
    def _costs(self) -> Floats:
        return self._sizes.astype(float)

    def _partners(self, graphs: Indices, alone: bool = False) -> Batches:
        if alone:
            offsets = np.arange(len(graphs) + 1)
        else:
            offsets = quotients.batch_offsets(self._quotients, graphs, self._explicit)
        return quotients.pack_batches(self._quotients, graphs, offsets)

    def _with_itself(self, measure: Callable[..., float], graph: int) -> float:
        """Return an eigenvalue, or a bound on it, of a distinct graph's product with itself."""
        if self._explicit[graph]:
            return measure(
                short_cuts.LOOP, 0, short_cuts.written_out(self._quotients, graph, graph), 0
            )
        if self._unit is None:
            return measure(self._quotients, graph, self._singles, graph)
        return measure(self._quotients, graph, self._unit, 0) ** 2

    @cached_property
    def _radii(self) -> Floats:
        radii = np.empty(len(self._sizes))

        def bound(chunk: slice) -> None:
            for graph in range(len(radii))[chunk]:
                radii[graph] = self._with_itself(upper_bound, graph)

        run_chunks(bound, self._sizes**2, self.n_jobs)
        return radii

    def _find_eigenvalue(self, graph: int, enough: float) -> tuple[float, bool]:
        return self._with_itself(_eigenvalue, graph), True

    def _plan(self, sums: Sequence[Series], rows: Rows) -> Plan:
        table, radius = tabulate(sums), float(self._radii.max(initial=0))
        job = Job(
            tasks=rows.tasks,
            batches=rows.partners,
            table=table,
            radii=self._radii,
            longest=longest_walk(table, radius),
            out=np.empty((len(sums), rows.offsets[-1])),
            cancel=rows.cancel,
            steps=np.zeros(1, np.int64),
        )
        # The series that conjugate gradients may have to finish, each with its tolerance·gap.
        goals = {
            index: one.tolerance * (1 - one.rate * self.max_eigenvalue)
            for index, one in enumerate(sums)
            if one.is_geometric and one.rate * radius >= SLOW_RATIO
        }
        if goals:
            self._require_vectors()
        short_cut = self._short_cut(job)

        def work(chunk: slice) -> None:
            for graphs, piece in self._pieces(job._replace(tasks=job.tasks[chunk])):
                (short_cut or partial(sum_series, graphs))(piece)
                for index, goal in goals.items():
                    solve_missing(graphs, piece, index, goal)

        def status() -> str:
            return f"{job.steps[0]:,} solver steps" if job.steps[0] else ""

        return Plan(job.out, work, self.n_jobs, status)

    def _pieces(self, job: Job) -> Iterable[tuple[Quotients, Job]]:
        if self._explicit.any():
            return short_cuts.pieces(self._quotients, self._explicit, job)
        return [(self._quotients, job)]

    def _short_cut(self, job: Job) -> Callable[[Job], None] | None:
        """Return a quicker way to do a job than by multiplying with A×, if there is one."""
        if self._unit is not None:
            return partial(sum_unlabelled, self._own_counts(self._unit, job.longest))
        length = short_cuts.needed_length(job.table, float(job.radii.max(initial=0)))
        if length is None or job.tasks[:, 1].any() or self._explicit.any() or not job.out.size:
            return None
        time_limit = self._time_per_product(job) * (length // 2 + length % 2 + 0.5)
        factors = short_cuts.feature_products(self.graphs[self._originals], job, length, time_limit)
        return None if factors is None else partial(short_cuts.sum_from_features, factors)

    def _own_counts(self, unit: Batches, longest: int) -> OwnCounts:
        shape = (len(self._sizes), longest + 1)
        own = OwnCounts(np.empty(shape), np.zeros(shape, np.int64))

        def count(chunk: slice) -> None:
            for graph in range(shape[0])[chunk]:
                count_own_walks(self._quotients, graph, unit, 0, own)

        run_chunks(count, self._sizes * shape[1], self.n_jobs)
        return own

    def _time_per_product(self, job: Job) -> float:
        """Estimate the nanoseconds that one product with A× takes for all of a job's pairs."""
        vertices, arcs = (
            (counts[job.tasks[:, 0]].mean(axis=0) * counts[job.batches.graphs].mean(axis=0)).sum()
            for counts in (self._labels, self._kinds)
        )
        return job.out.shape[1] * (_TIME_PER_VERTEX * vertices + _TIME_PER_ARC * arcs)


def _eigenvalue(graphs: Quotients, graph: int, singles: Batches, batch: int) -> float:
    """Return μ× of a graph with a batch of one partner."""
    product, dot = line_up(graphs, graph, singles, batch), np.empty(1)

    def apply(x: Floats) -> Floats:
        y = np.empty(len(x))
        advance(product, x, y)
        return y

    def weighted_dot(x: Floats, y: Floats) -> float:
        inner(product, x, y, dot)
        return float(dot[0])

    return symmetric_eigenvalue(np.ones(product.row_offsets[-1]), apply, weighted_dot)
