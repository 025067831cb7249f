"""What the walk kernels share: the options of the weighted product, and the choice of a core."""

import warnings
from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from halting.arrays import Floats
from halting.errors import HaltingError, HaltingWarning
from halting.graphs.collection import Graphs
from halting.graphs.statistics import extra_statistics
from halting.kernels.base import GraphKernel
from halting.kernels.core.passes import Walks
from halting.kernels.core.series import Series
from halting.kernels.limits import AnyWalks, decay_on, require_finite, resolve_decay
from halting.kernels.parameters import option, options_of
from halting.kernels.scales import attribute_factors, attribute_table, check_gamma
from halting.kernels.sharing import Pass, RowPass
from halting.kernels.weighted.network import Comparison
from halting.kernels.weighted.passes import WeightedWalks
from halting.parameters import flag, within

_KINDS = ("vertex", "edge")
_check_mismatch = partial(within, low=0, high=1)


@dataclass(kw_only=True, eq=False, repr=False)
class WalkKernel(GraphKernel):
    """A kernel that sums the walks of a product graph.

    Two vertices, or two edges, match to the degree

        κ = [1 if their labels are equal, else mismatch]·exp(−gamma·‖a − a′‖²),

    where a and a′ are their attributes. With the defaults, κ is 1 for equal labels and else 0.

    Parameters
    ----------
    vertex_gamma, edge_gamma : float or "auto", default=0
        0 ignores the attributes. "auto" is 1/(number of attributes), and "4*auto" four times that.
    vertex_mismatch, edge_mismatch : float, default=0
        From 0 to 1.
    weighted : bool, default=False
        Multiply κ of two edges by their weights.
    standardize : bool, default=True
        Scale each attribute to variance 1 over the vertices, or the edges, of the fitted graphs.
    vertex_attributes, edge_attributes : str, default="attributes"
    edge_weight : str, default="weight"
        The keys of these numbers in NetworkX graphs. The other parameters are `GraphKernel`'s.
    """

    vertex_gamma: float | str = option(0.0, check_gamma)
    edge_gamma: float | str = option(0.0, check_gamma)
    vertex_mismatch: float = option(0.0, _check_mismatch)
    edge_mismatch: float = option(0.0, _check_mismatch)
    weighted: bool = option(False, flag)
    standardize: bool = option(True, flag)
    vertex_attributes: str | None = "attributes"
    edge_attributes: str | None = "attributes"
    edge_weight: str | None = "weight"

    _follows_directions = True
    _sum_type: ClassVar[type] = Series

    @abstractmethod
    def _series(self, walks: AnyWalks) -> Any:
        """Return the sum, a `weighted.passes.Sum`, that the parameters stand for on these walks."""

    @property
    def _backtracks(self) -> bool:
        return True

    @property
    def _is_plain(self) -> bool:
        """Whether the options ask for no more than the paper's product, whose core is faster."""
        soft = any(self._checked(f"{kind}_mismatch") for kind in _KINDS) or self._uses()
        return self._sum_type is Series and self._backtracks and not soft

    def _require_features(self) -> None:
        if not self.has_features:
            raise HaltingError(
                f"{type(self).__name__} has no explicit features with these options. "
                "Use its Gram matrix."
            )

    def _uses(self) -> tuple[str, ...]:
        asked = {
            "vertex_attributes": "vertex_gamma",
            "arc_attributes": "edge_gamma",
            "arc_weights": "weighted",
        }
        return tuple(name for name, argument in asked.items() if self._checked(argument))

    def _keys(self) -> dict[str, Any]:
        return {
            "vertex_attributes": self.vertex_attributes,
            "edge_attributes": self.edge_attributes,
            "weight": self.edge_weight,
        }

    def _measure(self, graphs: Graphs) -> dict[str, Any]:
        standardize = self._checked("standardize")
        return {
            f"{kind}_factors": attribute_factors(attribute_table(graphs, kind), gamma, standardize)
            for kind in _KINDS
            if (gamma := self._checked(f"{kind}_gamma"))
        }

    def _after_fitted(self, X: Any) -> Graphs:
        check_is_fitted(self, "graphs_")
        new = self._read(X)
        _compare_numbers(self.graphs_, new)
        return Graphs.concatenate([self.graphs_, new])

    def _walks(self, graphs: Graphs, scales: Mapping[str, Any] | None = None) -> AnyWalks:
        """Prepare graphs that `_read` returned, with the given scales or else with their own."""
        if self._is_plain and not graphs.directed:
            return Walks(graphs, self.n_jobs)
        scales = self._measure(graphs) if scales is None else scales
        vertices, edges = (
            Comparison(self._checked(f"{kind}_mismatch"), tuple(scales.get(f"{kind}_factors", ())))
            for kind in _KINDS
        )
        return WeightedWalks(
            graphs, vertices, edges, backtracking=self._backtracks, n_jobs=self.n_jobs
        )

    def _decay_for(self, graphs: Graphs) -> float:
        """Return the option `decay` as a number, without preparing walks where none are needed."""
        decay = self._checked("decay")
        if self._is_plain or decay != "max":
            return resolve_decay(graphs, decay)
        return decay_on(self._walks(graphs), decay)

    def _pass_key(self) -> Hashable:
        return self._sum_type, self._backtracks, *map(self._checked, options_of(WalkKernel))

    def _start_pass(self, graphs: Graphs) -> Pass:
        return WalkPass(self._walks(graphs))

    def _fit(self, graphs: Graphs) -> None:
        self._fit_walks(graphs)

    def _fit_gram(self, graphs: Graphs) -> Floats:
        walks = self._fit_walks(graphs)
        return walks.assemble(walks.rows([self._fitted_series])[0])

    def _fit_walks(self, graphs: Graphs) -> AnyWalks:
        walks = self._walks(graphs, self._scales)
        series = self._series(walks)
        require_finite(walks, series)
        self._fitted_series = series
        return walks

    def _block(self, graphs: Graphs, split: int) -> tuple[Floats, Floats]:
        walks = self._walks(graphs.using(self._uses()), self._scales)
        series = self._fitted_series
        require_finite(walks, series, new_from=split)
        itself = np.arange(len(graphs)).repeat(2).reshape(-1, 2)
        matrix = walks.block(series, slice(split, None), slice(split))
        return matrix, walks.pairs([series], itself)[:, 0]


def _compare_numbers(fitted: Graphs, new: Graphs) -> None:
    """Refuse new graphs with other attributes than the fitted ones, and warn of absent weights."""
    before, now = extra_statistics(fitted), extra_statistics(new)
    for kind, items in (("vertex", new.vertex_labels), ("edge", new.targets)):
        key = f"{kind}_attributes"
        if len(items) and before[key] not in (0, now[key]):
            raise HaltingError(
                f"The kernel was fitted on {before[key]} {kind} attributes, but the new graphs "
                f"have {now[key]}. Give them the same ones; in a file, name them with "
                f"--{kind}-attributes."
            )
    if len(new.targets) and before["weighted"] and not now["weighted"]:
        warnings.warn(
            "The kernel was fitted on edge weights, but the new graphs have none, so each of "
            "their edges weighs 1. In a file, name the weights with --weight.",
            HaltingWarning,
            stacklevel=2,
        )


class WalkPass(RowPass):
    """One sequence of products for each pair, which serves every series."""

    def __init__(self, walks: AnyWalks) -> None:
        self.walks = walks

    def check(self, kernel: WalkKernel) -> None:
        require_finite(self.walks, kernel._series(self.walks))

    def use_threads(self, n_jobs: int) -> None:
        self.walks.n_jobs = n_jobs

    def row_costs(self) -> Floats:
        return self.walks.row_costs()

    def rows(self, kernels: Sequence[WalkKernel], block: slice, progress: bool = False) -> Floats:
        return self.walks.rows([kernel._series(self.walks) for kernel in kernels], block, progress)

    def assemble(self, values: Floats) -> Floats:
        return self.walks.assemble(values)
