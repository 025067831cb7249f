"""Walks on the paper's product, which matches labels exactly."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.graphs.collection import Graphs
from halting.graphs.statistics import max_product_degree
from halting.kernels.matrices import squared_norms
from halting.kernels.threads import run_chunks
from halting.kernels.walks import _plain, batches, quotients, short_cuts
from halting.kernels.walks.batches import Batches, Job
from halting.kernels.walks.driver import Plan, Rows, Walks
from halting.kernels.walks.network import Comparison
from halting.kernels.walks.quotients import Quotients
from halting.kernels.walks.series import Series, tabulate
from halting.kernels.walks.spectrum import symmetric_eigenvalue
from halting.kernels.walks.weighted import WeightedWalks
from halting.resources import job_count, require_memory

# No method holds more than this many vectors on the product at once.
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
        self.symmetric = quotients.is_symmetric(graphs)
        self._explicit = np.zeros(len(self._sizes), bool)  # whose products are written out
        self._unlabelled = None
        if self.symmetric and short_cuts.Unlabelled.suits(self._quotients):
            self._unlabelled = short_cuts.Unlabelled(self._quotients)
        else:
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
    def _alone(self) -> Mask:
        """Which graphs share no batch."""
        return self._explicit | (self._labels.max(axis=1).toarray().ravel() > batches.WIDEST)

    @cached_property
    def _order(self) -> Indices:
        return batches.like_with_like(self._labels, self._radii, self._alone)

    @property
    def _costs(self) -> Floats:
        return self._sizes / 4  # One operation serves four lanes.

    @cached_property
    def _quads(self) -> batches.Quads | None:
        return batches.pack_quads(self._quotients) if batches.suits_tiles(self._quotients) else None

    def _partners(self, graphs: Indices, alone: bool = False) -> Batches:
        offsets = batches.batch_offsets(self._alone[graphs] | alone)
        return batches.pack_batches(self._quotients, graphs, offsets, self._quads)

    def _with_themselves(self, chosen: Indices) -> tuple[Quotients, Indices, Batches]:
        """Return quotients, some of them, and a batch for each, whose products are those asked for.

        A graph whose products are written out must be the only one chosen.
        """
        if self._explicit[chosen[0]]:
            product = short_cuts.written_out(self._quotients, chosen[0], chosen[0])
            return short_cuts.LOOP, np.zeros(1, np.int64), product
        return self._quotients, chosen, self._partners(chosen, alone=True)

    @cached_property
    def _radii(self) -> Floats:
        if self._unlabelled:
            return self._unlabelled.radii()
        radii, cancel = np.empty(len(self._sizes)), np.zeros(1, bool)

        def bound(chunk: slice) -> None:
            chosen, explicit = np.arange(chunk.start, chunk.stop), self._explicit[chunk]
            for group in filter(len, [chosen[~explicit], *chosen[explicit, None]]):
                radii[group] = _plain.bound_eigenvalues(*self._with_themselves(group), cancel)

        _ = self._quads  # The threads share them.
        run_chunks(bound, squared_norms(self._labels) / 2, self.n_jobs, cancel=cancel)
        return radii

    @cached_property
    def _growth(self) -> Floats:
        if self.symmetric:
            return self._radii
        return quotients.largest_in_degrees(self.graphs[self._originals])

    @cached_property
    def _weighted(self) -> Walks:
        """The product that can find μ× without symmetry."""
        return WeightedWalks(self.graphs[self._originals], Comparison(), Comparison())

    def _find_eigenvalue(self, graph: int, enough: float) -> tuple[float, bool]:
        if not self.symmetric:
            return self._weighted._eigenvalue(graph, enough)
        if self._unlabelled:
            return self._unlabelled.eigenvalue(graph), True
        graphs, chosen, partners = self._with_themselves(np.array([graph]))
        cancel, found = np.zeros(1, bool), []

        def work(_chunk: slice) -> None:
            product = _plain.Product(graphs, partners, cancel)
            product.line_up(chosen[0], 0)
            product.fill_ones(start := np.empty(product.size))
            found.append(symmetric_eigenvalue(start, product.apply, product.inner))

        run_chunks(work, np.ones(1), 1, cancel=cancel)
        return found[0], True

    def _plan(self, sums: Sequence[Series], rows: Rows) -> Plan:
        job = Job(
            tasks=rows.tasks,
            batches=rows.partners,
            table=tabulate(sums),
            symmetric=self.symmetric,
            growth=self._growth,
            out=np.empty((len(sums), rows.offsets[-1])),
            cancel=rows.cancel,
            steps=np.zeros(1, np.int64),
        )
        radius = float(job.growth.max(initial=0))
        # The series that conjugate gradients may have to finish, each with its tolerance·gap.
        goals = {
            index: one.tolerance * (1 - one.rate * self.max_eigenvalue)
            for index, one in enumerate(sums)
            if self.symmetric and one.is_geometric and one.rate * radius >= _plain.SLOW_RATIO
        }
        if goals:
            self._require_vectors()
        short_cut = self._short_cut(job, radius)

        def work(chunk: slice) -> None:
            for graphs, piece in self._pieces(job._replace(tasks=job.tasks[chunk])):
                (short_cut or partial(_plain.sum_series, graphs))(piece)
                for index, goal in goals.items():
                    _plain.solve_missing(graphs, piece, index, goal)

        def status() -> str:
            return f"{job.steps[0]:,} solver steps" if job.steps[0] else ""

        return Plan(job.out, work, self.n_jobs, status)

    def _pieces(self, job: Job) -> Iterable[tuple[Quotients, Job]]:
        if self._explicit.any():
            return short_cuts.pieces(self._quotients, self._explicit, job)
        return [(self._quotients, job)]

    def _short_cut(self, job: Job, radius: float) -> Callable[[Job], None] | None:
        """Return a quicker way to do a job than by multiplying with A×, if there is one."""
        if self._unlabelled:
            longest = short_cuts.longest_walk(job.table, radius)
            return partial(_plain.sum_unlabelled, *self._unlabelled.count_walks(longest))
        length = short_cuts.needed_length(job.table, radius)
        if length is None or job.tasks[:, 1].any() or self._explicit.any() or not job.out.size:
            return None
        if not (self.symmetric or job.table.lengths.all()):
            return None  # Such a series ends by its vectors, which features do not give.
        products = (length + 1) // 2 if self.symmetric else length
        time_limit = self._time_per_product(job) * (products + 0.5)
        factors = short_cuts.feature_products(self.graphs[self._originals], job, length, time_limit)
        return None if factors is None else partial(short_cuts.sum_from_features, factors)

    def _time_per_product(self, job: Job) -> float:
        """Estimate the nanoseconds that one product with A× takes for all of a job's pairs."""
        ours, theirs = (
            np.bincount(graphs, minlength=len(self._sizes)) / len(graphs)
            for graphs in (job.tasks[:, 0], job.batches.graphs)
        )
        vertices, arcs = (
            ((ours @ one) * (theirs @ one)).sum() for one in (self._labels, self._kinds)
        )
        return job.out.shape[1] * (_TIME_PER_VERTEX * vertices + _TIME_PER_ARC * arcs)
