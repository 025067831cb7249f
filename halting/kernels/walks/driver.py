"""One pass over many pairs of graphs, on several threads, with either product."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.matrices import unfold
from halting.kernels.numbering import offsets_of
from halting.kernels.threads import run_chunks
from halting.kernels.walks.series import Marginalized, Series, Sum
from halting.kernels.walks.spectrum import PRECISION


class Partners(Protocol):
    """Graphs, cut into the batches that a product takes at once."""

    @property
    def graphs(self) -> Indices: ...

    @property
    def partner_offsets(self) -> Indices:
        """Where each batch starts in `graphs`."""

    @property
    def column_offsets(self) -> Indices:
        """The same, counted in the graphs' sizes."""


class Rows:
    """Each of some graphs against a range of batches. Their values lie end to end.

    Attributes
    ----------
    tasks : ndarray of shape (n_rows, 4)
        Each row's graph, first batch, end batch, and the position of its first value.
    offsets : ndarray of shape (n_rows + 1,)
        Those positions, and the number of values.
    cancel : ndarray of shape (1,)
        A flag that is set to stop the loops.
    """

    def __init__(self, graphs: Indices, partners: Any, firsts: Any, ends: Any) -> None:
        firsts, ends = (np.broadcast_to(one, len(graphs)) for one in (firsts, ends))
        self.partners = partners
        self.offsets = offsets_of(partners.partner_offsets[ends] - partners.partner_offsets[firsts])
        self.tasks = np.column_stack([graphs, firsts, ends, self.offsets[:-1]])
        self.cancel = np.zeros(1, bool)


class Plan(NamedTuple):
    """How a product computes some rows."""

    out: Floats  # (n_sums, n_values); NaN where an infinite sum did not reach its tolerance
    work: Callable[[slice], None]  # fills in the values of some of the rows
    n_jobs: int | None
    status: Callable[[], str] = str  # for the progress bar


class Walks(ABC):
    """A collection prepared for counting walks. A subclass supplies the product.

    The caller makes sure that every series converges; see `limits`. A sum too large for a float
    comes back as infinity.

    A product may find that some graphs have the same walks. `positions` then gives each graph's
    place among the *distinct* ones, which are all that the private methods know.
    """

    def __init__(self, graphs: Graphs, positions: Indices, n_jobs: int | None) -> None:
        self.graphs = graphs
        self.n_jobs = n_jobs
        self._positions = positions
        self._eigenvalues: dict[int, tuple[float, bool]] = {}

    @property
    @abstractmethod
    def max_degree(self) -> float:
        """The largest Δ× of any pair."""

    @property
    @abstractmethod
    def _order(self) -> Indices:
        """The distinct graphs, in the order of the triangle's rows and columns."""

    @property
    @abstractmethod
    def _costs(self) -> Floats:
        """Each graph's rough number of operations in one product, for each column."""

    @property
    @abstractmethod
    def _radii(self) -> Floats:
        """A quick upper bound on μ× of each graph with itself."""

    @abstractmethod
    def _partners(self, graphs: Indices, alone: bool = False) -> Partners:
        """Cut a sequence of graphs into batches, or leave each `alone` in its own."""

    @abstractmethod
    def _plan(self, sums: Sequence[Any], rows: Rows) -> Plan: ...

    @abstractmethod
    def _find_eigenvalue(self, graph: int, enough: float) -> tuple[float, bool]:
        """Return an upper bound on μ×, and whether it is μ×. It may stop at `enough`."""

    def pairs(self, sums: Sequence[Sum], pairs: Indices) -> Floats:
        """Return the sums for chosen pairs, of shape (n_pairs, n_sums)."""
        return self._values(sums, self._rows_of(self._positions[pairs])).T

    def block(self, one: Sum, rows: slice, columns: slice) -> Floats:
        """Return the sums between two parts of the collection."""
        graphs, row_of = np.unique(self._positions[rows], return_inverse=True)
        ranks, column_of = np.unique(self._ranks[self._positions[columns]], return_inverse=True)
        partners = self._partners(self._order[ranks])
        values = self._values([one], Rows(graphs, partners, 0, len(partners.partner_offsets) - 1))
        return values.reshape(len(graphs), len(ranks))[np.ix_(row_of, column_of)]

    def row_costs(self) -> Floats:
        """Return the rough cost of each row of the distinct graphs' lower triangle."""
        return self._row_costs(self._triangle())

    def rows(
        self, sums: Sequence[Sum], block: slice = slice(None), progress: bool = False
    ) -> Floats:
        """Return rows of the lower triangle, end to end, of shape (n_sums, n_values)."""
        return self._values(sums, self._triangle(block), progress)

    def assemble(self, values: Floats) -> Floats:
        """Return the Gram matrix, given one sum's values of all the rows."""
        return unfold(values, self._triangle().offsets, self._ranks[self._positions])

    @cached_property
    def _ranks(self) -> Indices:
        return np.argsort(self._order)

    @cached_property
    def _singles(self) -> Partners:
        return self._partners(np.unique(self._positions), alone=True)

    @cached_property
    def _everyone(self) -> Partners:
        return self._partners(self._order)

    def _rows_of(self, pairs: Indices) -> Rows:
        """Return a row for each pair."""
        graphs, partners = self._later_first(pairs).T
        return Rows(graphs, self._singles, partners, partners + 1)

    def _later_first(self, pairs: Indices) -> Indices:
        """Turn pairs as the triangle has them, so that (i, j) and (j, i) round alike."""
        turned = self._ranks[pairs[:, :1]] < self._ranks[pairs[:, 1:]]
        return np.where(turned, pairs[:, ::-1], pairs)

    def _triangle(self, block: slice = slice(None)) -> Rows:
        """Return rows with as many batches as they need to reach the diagonal."""
        ranks = np.arange(len(self._order))[block]
        ends = np.searchsorted(self._everyone.partner_offsets, ranks, side="right")
        return Rows(self._order[block], self._everyone, 0, ends)

    def _row_costs(self, rows: Rows) -> Floats:
        graphs, firsts, ends, _ = rows.tasks.T
        columns = rows.partners.column_offsets
        return self._costs[graphs] * (columns[ends] - columns[firsts])

    def _run(self, plan: Plan, rows: Rows, progress: bool = False) -> Floats:
        run_chunks(
            plan.work,
            self._row_costs(rows),
            plan.n_jobs,
            progress="Counting walks" if progress else None,
            cancel=rows.cancel,
            status=plan.status,
        )
        return plan.out

    def _values(self, sums: Sequence[Sum], rows: Rows, progress: bool = False) -> Floats:
        values = self._run(self._plan(sums, rows), rows, progress)
        for one, row in zip(sums, values, strict=True):
            require_finished(one, row)
        return values

    @property
    def radii(self) -> Floats:
        """A quick upper bound on μ× of each graph with itself."""
        return self._radii[self._positions]

    def eigenvalue(self, graph: int) -> float:
        """Return μ× of one graph with itself, or an upper bound on it if it does not converge."""
        return self._eigenvalue(int(self._positions[graph]), 0.0)[0]

    @property
    def eigenvalue_bound(self) -> float:
        """`max_eigenvalue`, or an upper bound on it if it does not converge."""
        return self._largest[0]

    @property
    def max_eigenvalue(self) -> float:
        """The largest μ× of any pair. By Cauchy–Schwarz a graph with itself reaches it."""
        largest, unproven = self._largest
        if unproven is not None:
            size = self.graphs.sizes[self._positions == unproven][0]
            raise HaltingError(
                "The limit on lambda is unknown, as the largest eigenvalue of a graph with "
                f"{size:,} vertices did not converge. The geometric series converges at least up "
                f"to lambda={0.99 / largest:.3g}. Use that, or k-step."
            )
        return largest

    def _eigenvalue(self, graph: int, enough: float) -> tuple[float, bool]:
        """Do what `_find_eigenvalue` does, and keep the answer unless it stopped early."""
        if graph not in self._eigenvalues:
            bound = float(self._radii[graph])
            if bound <= enough or bound == np.inf:
                return bound, bound == np.inf
            bound, proven = self._find_eigenvalue(graph, enough)
            if bound <= enough and not proven:
                return bound, False
            self._eigenvalues[graph] = bound, proven
        return self._eigenvalues[graph]

    @cached_property
    def _largest(self) -> tuple[float, int | None]:
        """The largest `eigenvalue`, and its graph if it is only a bound."""
        largest, unproven = 0.0, None
        for graph in np.argsort(-self._radii, kind="stable").tolist():
            enough = largest * (1 + PRECISION)
            if self._radii[graph] <= enough:
                break
            value, proven = self._eigenvalue(graph, enough)
            if value > (largest if proven else enough):
                largest, unproven = value, None if proven else graph
        return largest, unproven


def require_finished(one: Sum, values: Floats) -> None:
    """Refuse the values of an infinite sum if one of them did not reach its tolerance."""
    if isinstance(one, Marginalized):
        setting, remedy = f"stop={one.stop!r}", "Raise stop"
    elif isinstance(one, Series) and not one.weights:
        name = "beta" if one.factorial else "lambda"
        setting, remedy = f"{name}={one.rate!r}", f"Lower {name}"
    else:
        return
    if np.isnan(values).any():
        raise HaltingError(
            f"The sum at {setting} did not reach the tolerance {one.tolerance:g}. "
            f"{remedy}, or raise the tolerance."
        )
