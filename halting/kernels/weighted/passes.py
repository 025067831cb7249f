"""A collection prepared for the weighted product, with the interface of `core.passes.Walks`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.core.series import TOLERANCE, Series, tabulate
from halting.kernels.core.spectrum import PRECISION
from halting.kernels.core.triangle import unfold
from halting.kernels.weighted import spectrum
from halting.kernels.weighted.centric import (
    CENTRIC_VECTORS,
    ROUNDING,
    Grid,
    exact_below,
    sum_node_centric,
)
from halting.kernels.weighted.layout import Layout, pack, padded, scatter
from halting.kernels.weighted.network import Comparison, Network
from halting.kernels.weighted.pairs import (
    Loop,
    Rows,
    content_order,
    require_vectors,
    run,
    work_for,
)
from halting.kernels.weighted.product import OWN_VECTORS, UNFINISHED, own_walks
from halting.kernels.weighted.series import SERIES_VECTORS, sum_series
from halting.kernels.weighted.solve import SOLVE_VECTORS
from halting.kernels.weighted.stopping import Stops, sum_marginalized

# Steps of power iteration for a quick bound on μ×.
_QUICK_STEPS = 8


@dataclass(frozen=True)
class Marginalized:
    """The sum of a marginalized kernel."""

    stop: float
    tolerance: float = TOLERANCE


@dataclass(frozen=True)
class NodeCentric:
    """The sum of a node-centric kernel."""

    steps: int
    alpha: float
    beta: float


# The sums of one pass are all of one of these types.
Sum = Series | Marginalized | NodeCentric


class WeightedWalks:
    """The walks of a collection, with its weights if it has any.

    The caller makes sure that every series converges; see `halting.kernels.limits`. A sum too
    large for a float comes back as infinity.
    """

    def __init__(
        self,
        graphs: Graphs,
        vertices: Comparison,
        edges: Comparison,
        *,
        backtracking: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.graphs = graphs
        self.backtracking = backtracking
        self.n_jobs = n_jobs
        self._network = Network.of(graphs, vertices, edges)
        self._eigenvalues: dict[int, float] = {}
        self._unproven: set[int] = set()  # graphs whose entry above is only an upper bound
        self._exact_below = exact_below(graphs, (vertices.mismatch, edges.mismatch))
        self._own: Floats = np.empty((0, 0))

    @cached_property
    def _layout(self) -> Layout:
        return pack(self._network)

    @cached_property
    def _walked(self) -> Layout:
        """The layout that a series walks on."""
        return self._layout if self.backtracking else pack(self._network.without_backtracking())

    @cached_property
    def _order(self) -> Indices:
        return content_order(self.graphs)

    @cached_property
    def _ranks(self) -> Indices:
        return np.argsort(self._order)

    @cached_property
    def _diagonal(self) -> Indices:
        """Each graph paired with itself."""
        return np.arange(len(self.graphs)).repeat(2).reshape(-1, 2)

    def pairs(self, sums: Sequence[Sum], pairs: Indices) -> Floats:
        """Return the sums for chosen pairs, of shape (n_pairs, n_sums)."""
        return self._values(sums, Rows.of_pairs(pairs.astype(np.int64))).T

    def block(self, one: Sum, rows: slice, columns: slice) -> Floats:
        """Return the sums between two parts of the collection."""
        graphs, partners = (np.arange(len(self.graphs))[part] for part in (rows, columns))
        ends = np.full(len(graphs), len(partners))
        values = self._values([one], Rows(graphs, partners, np.zeros_like(ends), ends))
        return values.reshape(len(graphs), len(partners))

    def _triangle(self, block: slice) -> Rows:
        ends = np.arange(1, len(self.graphs) + 1)[block]
        return Rows(self._order[block], self._order, np.zeros_like(ends), ends)

    def row_costs(self) -> Floats:
        """Return the rough cost of each row of the lower triangle."""
        return self._triangle(slice(None)).costs(self._walked)

    def rows(
        self, sums: Sequence[Sum], block: slice = slice(None), progress: bool = False
    ) -> Floats:
        """Return rows of the lower triangle, end to end, of shape (n_sums, n_values)."""
        return self._values(sums, self._triangle(block), progress)

    def assemble(self, values: Floats) -> Floats:
        """Return the Gram matrix, given one sum's values of all the rows."""
        return unfold(values, np.arange(len(self.graphs)).cumsum(), self._ranks)

    def _values(self, sums: Sequence[Any], rows: Rows, progress: bool = False) -> Floats:
        if isinstance(sums[0], Marginalized):
            loop = self._marginalized(sums)
        elif isinstance(sums[0], NodeCentric):
            loop = self._node_centric(sums)
        else:
            loop = _series_loop(self._walked, sums)
        values = run(loop, rows, self._ranks, self.n_jobs, progress)
        for one, row in zip(sums, values, strict=True):
            if (row == UNFINISHED).any():
                raise HaltingError(_unfinished(one))
            row[np.isnan(row)] = np.inf
        if not self.backtracking:
            no_steps = _series_loop(self._layout, [Series(weights=(1.0,))])
            [matches] = run(no_steps, rows, self._ranks, self.n_jobs)
            for one, row in zip(sums, values, strict=True):
                row += matches * (one.weights[0] if one.weights else 1.0)
        return values

    def _marginalized(self, sums: Sequence[Marginalized]) -> Loop:
        """Write R as κ·y·f(u)·f(v), with an f that makes an undirected graph's E symmetric.

        With d = Σw and f = 1/√d, an arc's probability w/d_u becomes w/√(d_u·d_u′).
        """
        layout, factors, sinks = self._random_walk
        slots, count = padded(self.graphs.vertex_offsets)[1], layout.slot_offsets[-1]
        stops = np.array([one.stop for one in sums])
        table = Stops(
            stops=stops,
            tolerances=np.array([one.tolerance for one in sums]),
            starts=scatter(factors / self.graphs.sizes[self.graphs.owners], slots, count),
            ends=scatter(np.where(sinks, 1.0, stops[:, None]) / factors, slots, count),
            moving_ends=scatter(~sinks / factors, slots, count),
        )
        return Loop(sum_marginalized, layout, table, len(sums), SOLVE_VECTORS)

    @cached_property
    def _random_walk(self) -> tuple[Layout, Floats, Mask]:
        """The layout of the marginalized kernel, each vertex's f, and whether it has Σw = 0."""
        graphs = self.graphs
        sources, owners = graphs.sources, graphs.owners
        # Only ratios count. With a largest weight of 1 in each graph, no sum can overflow.
        peaks = np.full(len(graphs), np.finfo(float).tiny)
        np.maximum.at(peaks, owners[sources], graphs.weights)
        weights = graphs.weights / peaks[owners[sources]]
        totals = np.bincount(sources, weights, len(owners))
        degrees = np.where(totals > 0, totals, 1.0)
        factors = np.ones(len(owners)) if graphs.directed else 1 / np.sqrt(degrees)
        both = (
            1 / degrees[sources] if graphs.directed else factors[sources] * factors[graphs.targets]
        )
        return pack(self._network.with_weights(weights * both)), factors, totals == 0

    def _node_centric(self, sums: Sequence[NodeCentric]) -> Loop:
        alphas, alpha_of = np.unique([one.alpha for one in sums], return_inverse=True)
        betas, beta_of = np.unique([one.beta for one in sums], return_inverse=True)
        steps = [one.steps for one in sums]
        choices = np.column_stack([steps, alpha_of, beta_of])
        grid = Grid(alphas, betas, choices, self._own_sums(max(steps)), self._exact_below)
        return Loop(sum_node_centric, self._layout, grid, len(sums), CENTRIC_VECTORS)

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
            own = np.zeros((steps + 1, self._layout.slot_offsets[-1]))
            self._on_diagonal(Loop(own_walks, self._layout, own, 0, OWN_VECTORS))
            self._own = own
        return self._own[: steps + 1]

    def _on_diagonal(self, loop: Loop, graphs: Any = slice(None)) -> Floats:
        return run(loop, Rows.of_pairs(self._diagonal[graphs]), self._ranks, self.n_jobs)

    def pair_degrees(self, pairs: Indices) -> Floats:
        """Return Δ× of chosen pairs: the largest entry of Eκ where κ > 0."""
        rows = Rows.of_pairs(pairs.astype(np.int64))
        return run(_bound_loop(self._layout, 1), rows, self._ranks, self.n_jobs)[0]

    @property
    def degrees(self) -> Floats:
        """The degree of (u, u) for each vertex u. By Cauchy–Schwarz, the largest is among them."""
        return self._own_walks(1)[1, padded(self.graphs.vertex_offsets)[1]]

    @cached_property
    def _cycles(self) -> Layout:
        """A layout with the spectrum of `_walked`, on which power iteration is not held up."""
        if self._walked.symmetric:
            return self._walked
        network = self._network if self.backtracking else self._network.without_backtracking()
        return pack(network.cycles())

    @cached_property
    def radii(self) -> Floats:
        """A quick upper bound on μ× of each graph with itself."""
        return self._on_diagonal(_bound_loop(self._cycles, _QUICK_STEPS))[0]

    def eigenvalue(self, graph: int, enough: float = 0.0) -> float:
        """Return μ× of one graph with itself, or a bound on it that is at most `enough`.

        If the iteration does not converge it is an upper bound too, which `max_eigenvalue` refuses.
        """
        if graph in self._eigenvalues:
            return self._eigenvalues[graph]
        layout, bound = self._cycles, float(self.radii[graph])
        if bound <= enough or bound == np.inf:
            return bound
        size, itself = int(layout.sizes[graph]) ** 2, self._diagonal[[graph]]
        if layout.symmetric:
            require_vectors(layout, size, spectrum.LANCZOS_VECTORS)
            work = work_for(layout, itself, spectrum.BOUND_VECTORS)
            bound = spectrum.symmetric_eigenvalue(layout, graph, work, bound)
        else:
            require_vectors(layout, size, spectrum.PROOF_VECTORS + 1)
            work = work_for(layout, itself, spectrum.PROOF_VECTORS)
            bound, proven = spectrum.directed_eigenvalue(layout, graph, work, enough)
            if bound <= enough:
                return bound
            if not proven:
                self._unproven.add(graph)
        self._eigenvalues[graph] = bound
        return bound

    @cached_property
    def _largest(self) -> tuple[float, int]:
        """The largest `eigenvalue` and its graph. By Cauchy–Schwarz no other pair has a larger."""
        largest, holder = 0.0, 0
        for graph in np.argsort(-self.radii, kind="stable").tolist():
            enough = largest * (1 + PRECISION)
            if (bound := self.eigenvalue(graph, enough)) > enough:
                largest, holder = bound, graph
        return largest, holder

    @property
    def eigenvalue_bound(self) -> float:
        """`max_eigenvalue`, or an upper bound on it if it does not converge."""
        return self._largest[0]

    @property
    def max_eigenvalue(self) -> float:
        """The largest μ× of any pair."""
        largest, holder = self._largest
        if holder in self._unproven:
            raise HaltingError(
                "The limit on lambda is unknown, as the largest eigenvalue of a graph with "
                f"{self.graphs.sizes[holder]:,} vertices did not converge. The geometric series "
                f"converges at least up to lambda={0.99 / largest:.3g}. Use that, or k-step."
            )
        return largest


def _series_loop(layout: Layout, series: Sequence[Series]) -> Loop:
    geometric = any(not (one.weights or one.factorial) for one in series)
    vectors = SOLVE_VECTORS if geometric and layout.symmetric else SERIES_VECTORS
    return Loop(sum_series, layout, tabulate(series), len(series), vectors)


def _bound_loop(layout: Layout, steps: int) -> Loop:
    return Loop(spectrum.bound_eigenvalue, layout, steps, 1, spectrum.BOUND_VECTORS)


def _unfinished(one: Series | Marginalized) -> str:
    if isinstance(one, Marginalized):
        setting, remedy = f"stop={one.stop!r}", "Raise stop"
    else:
        name = "beta" if one.factorial else "lambda"
        setting, remedy = f"{name}={one.rate!r}", f"Lower {name}"
    return (
        f"The sum at {setting} did not reach the tolerance {one.tolerance:g}. "
        f"{remedy}, or raise the tolerance."
    )
