"""Walks on the weighted product: soft matches, attributes, weights and directions.

For two graphs, κ holds the similarity of each pair of vertices, and E is the linear map

    (Ex)(u, v) = Σ κ(e, e′)·x(u′, v′), over the arcs e = u→u′ and e′ = v→v′.

With y_0 = 1, x_l = κ·y_l and y_l+1 = Ex_l, the walks of length l weigh W_l = Σ x_l. E is never
formed. Each pair is computed alone, so its bits depend on nothing but the pair.
"""

import zlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.graphs.collection import Graphs
from halting.kernels.matrices import EXACT_BELOW
from halting.kernels.numbering import offsets_of
from halting.kernels.threads import run_chunks
from halting.kernels.walks import spectrum
from halting.kernels.walks._weighted import (
    BOUND_VECTORS,
    CENTRIC_VECTORS,
    OWN_VECTORS,
    ROUNDING,
    SERIES_VECTORS,
    SOLVE_VECTORS,
    UNFINISHED,
    Product,
    bound_eigenvalue,
    divide_node_centric,
    divide_series,
    divide_solution,
    own_walks,
    sum_marginalized,
    sum_node_centric,
    sum_series,
)
from halting.kernels.walks.driver import Plan, Rows, Walks, require_finished
from halting.kernels.walks.layout import Layout, pack
from halting.kernels.walks.network import Comparison, Network
from halting.kernels.walks.series import Marginalized, NodeCentric, Series, Sum, Table, tabulate
from halting.resources import available_memory, job_count, require_memory

# Steps of power iteration for a quick bound on μ×.
_QUICK_STEPS = 8
# Operations that a product spends on one of its vertices, roughly. It sizes the threads' chunks.
_OPERATIONS = 2
# The symmetric form of a random walk multiplies inverse roots of degrees. If a degree is below this
# share of its graph's largest weight, all walks take the slower form of directed graphs.
_FAINTEST_DEGREE = 1e-100


class _Singles(NamedTuple):
    """`Partners` that are each alone in their batch."""

    graphs: Indices
    partner_offsets: Indices
    column_offsets: Indices


class Equation(NamedTuple):
    """Σ a·κ·y, where y = b + λE(κ·y), and a and b each are a product f(u)·f(v)."""

    starts: Floats  # per slot: the f of a
    ends: Floats  # per slot: the f of b
    decay: float
    tolerance: float


class Stops(NamedTuple):
    """Several marginalized kernels, each of which is an `Equation`."""

    stops: Floats
    tolerances: Floats
    starts: Floats
    ends: Floats  # (n_kernels, n_slots)
    moving_ends: Floats  # per slot: the f of b/stop², or 0 at a sink, which no walk passes


class Grid(NamedTuple):
    """Several node-centric kernels."""

    alphas: Floats  # distinct
    betas: Floats  # distinct
    choices: Indices  # per kernel: its steps, and the positions of its α and β
    own: Floats  # (the most steps + 1, n_slots): s_l(u, u)
    exact_below: float  # counts below this size are exact


@dataclass(frozen=True)
class _Loop:
    """A compiled function(product, table, out), with what it needs."""

    function: Callable[..., None]
    layout: Layout
    table: Any
    n_vectors: int

    def __call__(self, pairs: Indices, n_values: int, cancel: Mask) -> Floats:
        """Return the values of some pairs, of shape (n_values, n_pairs), marked as in a `Plan`."""
        out = np.zeros((n_values, len(pairs)))
        self.function(Product(self.layout, pairs, self.n_vectors, cancel), self.table, out)
        out[np.isnan(out)] = np.inf
        out[out == UNFINISHED] = np.nan
        return out


class WeightedWalks(Walks):
    """The walks of a collection, with its weights if it has any."""

    def __init__(
        self,
        graphs: Graphs,
        vertices: Comparison,
        edges: Comparison,
        *,
        backtracking: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(graphs, np.arange(len(graphs)), n_jobs)
        self.backtracking = backtracking
        self._network = Network.of(graphs, vertices, edges)
        whole = not graphs.extras and {vertices.mismatch, edges.mismatch} <= {0, 1}
        self._exact_below = EXACT_BELOW if whole else 0.0
        self._own: Floats = np.empty((0, 0))

    @cached_property
    def _layout(self) -> Layout:
        return pack(self._network)

    @cached_property
    def _walked(self) -> Layout:
        """The layout that a series walks on."""
        return self._layout if self.backtracking else pack(self._network.without_backtracking())

    @cached_property
    def _cycles(self) -> Layout:
        """A layout with the spectrum of `_walked`, on which power iteration is not held up."""
        if self._walked.symmetric:
            return self._walked
        network = self._network if self.backtracking else self._network.without_backtracking()
        return pack(network.cycles())

    @cached_property
    def _random_walk(self) -> tuple[Layout, Floats, Mask]:
        """The layout of the marginalized kernel, each vertex's f, and whether it has Σw = 0."""
        graphs = self.graphs
        sources, owners = graphs.sources, graphs.owners
        weights = _below_one(graphs.weights, owners[sources])
        degrees = np.bincount(sources, weights, len(owners))
        sinks = np.bincount(sources, graphs.weights > 0, len(owners)) == 0
        if graphs.directed or (degrees[~sinks] < _FAINTEST_DEGREE).any():
            weights = _below_one(graphs.weights, sources)
            weights /= np.maximum(np.bincount(sources, weights), 1)[sources]
            network = replace(self._network.with_weights(weights), symmetric=False)
            return pack(network), np.ones(len(owners)), sinks
        factors = 1 / np.sqrt(np.where(sinks, 1.0, degrees))
        both = factors[sources] * factors[graphs.targets]
        return pack(self._network.with_weights(weights * both)), factors, sinks

    @cached_property
    def _order(self) -> Indices:
        return _content_order(self.graphs)

    @cached_property
    def _sizes(self) -> Indices:
        """One more than each graph's vertices, or than its arcs if the walks are on those."""
        offsets = self.graphs.vertex_offsets
        return 1 + np.diff(offsets if self.backtracking else self.graphs.arc_offsets[offsets])

    @property
    def _costs(self) -> Floats:
        return _OPERATIONS * self._sizes.astype(float)

    def _partners(self, graphs: Indices, alone: bool = False) -> _Singles:
        return _Singles(graphs, np.arange(len(graphs) + 1), offsets_of(self._sizes[graphs]))

    def _plan(self, sums: Sequence[Any], rows: Rows) -> Plan:
        if isinstance(sums[0], Marginalized):
            loops = [_Loop(sum_marginalized, *self._stops(sums), SOLVE_VECTORS)]
        elif isinstance(sums[0], NodeCentric):
            loops = [_Loop(sum_node_centric, self._layout, self._grid(sums), CENTRIC_VECTORS)]
        else:
            solves = self._walked.symmetric and any(one.is_geometric for one in sums)
            vectors = SOLVE_VECTORS if solves else SERIES_VECTORS
            loops = [_Loop(sum_series, self._walked, tabulate(sums), vectors)]
            if not self.backtracking:
                loops.append(_Loop(sum_series, self._layout, _first_terms(sums), SERIES_VECTORS))
        return self._adding(loops, len(sums), rows)

    def _adding(self, loops: list[_Loop], n_values: int, rows: Rows) -> Plan:
        """Return the plan that adds up what some loops give for each pair."""
        out = np.zeros((n_values, rows.offsets[-1]))

        def work(chunk: slice) -> None:
            graphs, firsts, _, starts = rows.tasks[chunk].T
            begin, end = rows.offsets[chunk.start], rows.offsets[chunk.stop]
            widths = np.diff(starts, append=end)
            partners = rows.partners.graphs[
                np.arange(begin, end) + (firsts - starts).repeat(widths)
            ]
            pairs = self._later_first(np.column_stack([graphs.repeat(widths), partners]))
            for loop in loops:
                out[:, begin:end] += loop(pairs, n_values, rows.cancel)

        return Plan(out, work, min(_thread_count(loop, rows, self.n_jobs) for loop in loops))

    def _on_pairs(self, loop: _Loop, n_values: int, pairs: Indices | None = None) -> Floats:
        """Run a loop on chosen pairs, or on each graph with itself."""
        rows = self._rows_of(self._positions.repeat(2).reshape(-1, 2) if pairs is None else pairs)
        return self._run(self._adding([loop], n_values, rows), rows)

    def _stops(self, sums: Sequence[Marginalized]) -> tuple[Layout, Stops]:
        """Write R as κ·y·f(u)·f(v), with an f that makes an undirected graph's E symmetric.

        With d = Σw and f = 1/√d, an arc's probability w/d_u becomes w/√(d_u·d_u′).
        """
        layout, factors, sinks = self._random_walk
        stops = np.array([one.stop for one in sums])
        return layout, Stops(
            stops=stops,
            tolerances=np.array([one.tolerance for one in sums]),
            starts=layout.per_slot(factors / self.graphs.sizes[self.graphs.owners]),
            ends=layout.per_slot(np.where(sinks, 1.0, stops[:, None]) / factors),
            moving_ends=layout.per_slot(~sinks / factors),
        )

    def _grid(self, sums: Sequence[NodeCentric]) -> Grid:
        alphas, alpha_of = np.unique([one.alpha for one in sums], return_inverse=True)
        betas, beta_of = np.unique([one.beta for one in sums], return_inverse=True)
        steps = [one.steps for one in sums]
        choices = np.column_stack([steps, alpha_of, beta_of])
        return Grid(alphas, betas, choices, self._own_sums(max(steps)), self._exact_below)

    def resolution(self, steps: int) -> float:
        """Return the largest node-centric distance that rounding can hide, up to a length."""
        total = 2 * float(self._own_sums(steps).max(initial=0))
        return 0.0 if total < self._exact_below else ROUNDING * total

    def _own_sums(self, steps: int) -> Floats:
        """Return s_l(u, u), in the shape of `_own_walks`."""
        with np.errstate(over="ignore"):
            return self._own_walks(steps).cumsum(axis=0)

    def _own_walks(self, steps: int) -> Floats:
        """Return x_l(u, u) for l = 0 … steps, of shape (steps + 1, n_slots)."""
        if len(self._own) <= steps:
            own = np.zeros((steps + 1, len(self._layout.origins)))
            self._on_pairs(_Loop(own_walks, self._layout, own, OWN_VECTORS), 0)
            self._own = own
        return self._own[: steps + 1]

    def divide(self, one: Sum, terms: Floats) -> Floats:
        """Divide numbers among vertices, in the proportions in which their walks make up a sum.

        `terms` has a row for each of the last graphs, and a column for each of those before them.
        The result has, for each vertex of the last graphs, the total of its parts of their row.
        """
        (count, split), offsets = terms.shape, self.graphs.vertex_offsets
        rows = Rows(split + np.arange(count), self._singles, 0, split)
        loops, out = self._dividing(one), np.zeros(offsets[-1])

        def work(chunk: slice) -> None:
            for graph, own in enumerate(terms[chunk], split + chunk.start):
                partners = np.flatnonzero(own)
                pairs = np.column_stack([partners, np.full(len(partners), graph)])
                size = offsets[graph + 1] - offsets[graph]
                shares = np.sum([loop(pairs, size, rows.cancel) for loop in loops], axis=0)
                if rows.cancel[0]:
                    return
                require_finished(one, shares)
                totals = shares.sum(axis=0)  # 0 only if a value next to nothing has underflowed
                parts = own[partners] * (shares / np.where(totals > 0, totals, 1.0))
                out[offsets[graph] : offsets[graph + 1]] = parts.sum(axis=1)

        threads = min(_thread_count(loop, rows, self.n_jobs) for loop in loops)
        return self._run(Plan(out, work, threads), rows)[offsets[split] :]

    def _dividing(self, one: Sum) -> list[_Loop]:
        """Return the loops whose shares add up to those of a sum."""
        if isinstance(one, NodeCentric):
            grid = self._grid([one])
            return [_Loop(divide_node_centric, self._layout, grid, CENTRIC_VECTORS)]
        if isinstance(one, Marginalized):
            layout, stops = self._stops([one])
            equation = Equation(stops.starts, stops.ends[0], (1 - one.stop) ** 2, one.tolerance)
            return [_Loop(divide_solution, layout, equation, SOLVE_VECTORS)]
        if one.is_geometric and self._walked.symmetric:
            ones = self._layout.vertices.weights
            equation = Equation(ones, ones, float(one.rate), one.tolerance)
            return [_Loop(divide_solution, self._layout, equation, SOLVE_VECTORS)]
        loops = [_Loop(divide_series, self._walked, tabulate([one]), SERIES_VECTORS)]
        if not self.backtracking:
            loops.append(_Loop(divide_series, self._layout, _first_terms([one]), SERIES_VECTORS))
        return loops

    def pair_degrees(self, pairs: Indices) -> Floats:
        """Return Δ× of chosen pairs: the largest entry of Eκ where κ > 0."""
        return self._on_pairs(_Loop(bound_eigenvalue, self._layout, 1, BOUND_VECTORS), 1, pairs)[0]

    @property
    def max_degree(self) -> float:
        """Soft matches and weights count. By Cauchy–Schwarz, some vertex (u, u) has the largest."""
        return float(self._own_walks(1)[1].max(initial=0))

    @cached_property
    def _radii(self) -> Floats:
        loop = _Loop(bound_eigenvalue, self._cycles, _QUICK_STEPS, BOUND_VECTORS)
        return self._on_pairs(loop, 1)[0]

    def _find_eigenvalue(self, graph: int, enough: float) -> tuple[float, bool]:
        layout, itself = self._cycles, np.array([[graph, graph]])
        _require_vectors(layout, int(layout.extents[graph]) ** 2, spectrum.EIGENVALUE_VECTORS)
        bound, cancel, found = float(self._radii[graph]), np.zeros(1, bool), []

        def work(_chunk: slice) -> None:
            if layout.symmetric:
                found.append((_eigenvalue(Product(layout, itself, 3, cancel), bound), True))
            else:
                product = Product(layout, itself, spectrum.PROOF_VECTORS, cancel)
                found.append(spectrum.directed_eigenvalue(product, enough))

        run_chunks(work, np.ones(1), 1, cancel=cancel)  # One product can outlast Ctrl-C by far.
        return found[0]


def _eigenvalue(product: Product, bound: float) -> float:
    """Return μ× of a symmetric product, given a bound on it."""
    roots, x, y = product.line_up()
    np.sqrt(roots, out=roots)

    def apply(vector: Floats) -> Floats:
        """Multiply by √κ·E·√κ, which is symmetric, and scale so that squares fit a float."""
        x[:] = vector
        product.apply(1)
        return y * roots / bound

    inner = partial(np.einsum, "i,i")  # BLAS would round by its number of threads.
    return bound * spectrum.symmetric_eigenvalue(roots.copy(), apply, inner)


def _first_terms(sums: Sequence[Series]) -> Table:
    """Return the terms of W_0, which the walks on arcs leave out."""
    return tabulate([Series(weights=one.weights[:1] or (1.0,)) for one in sums])


def _require_vectors(layout: Layout, size: int, n_vectors: int) -> None:
    """Refuse a product of `size` vertices if its vectors do not fit."""
    what = "pairs of edges" if layout.on_arcs else "vertices"
    require_memory(
        8 * n_vectors * size,
        f"Counting walks on a product graph of {size:,} {what}",
        "Leave out the largest graphs.",
    )


def _thread_count(loop: _Loop, rows: Rows, n_jobs: int | None) -> int:
    """Return as many of `n_jobs` threads as can work on the largest rows at once."""
    slots, (graphs, firsts, ends, _) = loop.layout.extents, rows.tasks.T
    widths = np.append(slots[rows.partners.graphs], 0)
    # A row has one partner, or else starts at the first.
    widest = np.where(firsts > 0, widths[firsts], np.maximum.accumulate(widths)[ends - 1])
    sizes = np.sort(slots[graphs] * widest)[::-1]
    fitting = np.searchsorted(8.0 * loop.n_vectors * sizes.cumsum(dtype=float), available_memory())
    if not fitting:
        _require_vectors(loop.layout, int(sizes.max(initial=0)), loop.n_vectors)
    return int(np.clip(fitting, 1, job_count(n_jobs)))


def _content_order(graphs: Graphs) -> Indices:
    """Sort by size and then by a checksum, so that two graphs compare alike in any collection."""

    def sums(codes: Indices, alphabet: Sequence[Hashable]) -> Indices:
        used, table = np.flatnonzero(np.bincount(codes)), np.zeros(len(alphabet), np.int64)
        texts = (str(alphabet[code]).encode(errors="replace") for code in used.tolist())
        table[used] = [zlib.crc32(text) for text in texts]
        return table[codes]

    local_targets = graphs.targets - graphs.vertex_offsets[graphs.owners[graphs.targets]]
    of_vertices = [graphs.degrees, sums(graphs.vertex_labels, graphs.vertex_alphabet)]
    of_arcs = [local_targets, sums(graphs.arc_labels, graphs.edge_alphabet), graphs.weights]
    checksums = [0] * len(graphs)
    for columns, attributes, offsets in (
        (of_vertices, graphs.vertex_attributes, graphs.vertex_offsets),
        (of_arcs, graphs.arc_attributes, graphs.arc_offsets[graphs.vertex_offsets]),
    ):
        table = np.column_stack(columns if attributes is None else [*columns, attributes])
        for graph, (first, end) in enumerate(pairwise(offsets.tolist())):
            checksums[graph] = zlib.crc32(table[first:end].tobytes(), checksums[graph])
    return np.lexsort((np.array(checksums, np.int64), graphs.sizes))


def _below_one(weights: Floats, groups: Indices) -> Floats:
    """Divide weights by the largest of their group, so that their sums cannot overflow."""
    peaks = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(peaks, groups, weights)
    return weights / np.where(peaks > 0, peaks, 1.0)[groups]
