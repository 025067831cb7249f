"""Random walk kernels: Σ c_l·W_l, where W_l = 1ᵀA×ˡ1 counts the matching walks of length l."""

import warnings
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from halting.arrays import Floats, Indices
from halting.errors import HaltingError, HaltingWarning
from halting.graphs.collection import Graphs
from halting.graphs.statistics import extra_statistics
from halting.kernels.base import GraphKernel
from halting.kernels.features import Counts, FeatureKernel
from halting.kernels.parameters import (
    check_decay,
    check_gamma,
    check_steps,
    check_tolerance,
    check_weights,
    option,
    options_of,
)
from halting.kernels.sequences import sequence_counts
from halting.kernels.sharing import Pass, RowPass
from halting.kernels.walks.driver import Walks
from halting.kernels.walks.limits import (
    SMALLEST_GAP,
    decay_on,
    exact_walks,
    require_finite,
    resolve_decay,
)
from halting.kernels.walks.network import Comparison, attribute_factors, attribute_table
from halting.kernels.walks.plain import PlainWalks
from halting.kernels.walks.series import TOLERANCE, Marginalized, NodeCentric, Series
from halting.kernels.walks.weighted import WeightedWalks
from halting.parameters import flag, positive, within

DEFAULT_STEPS = 3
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
    def _series(self, walks: Walks) -> Any:
        """Return the `Sum` that the parameters stand for on these walks."""

    @property
    def _backtracks(self) -> bool:
        return True

    @property
    def _is_plain(self) -> bool:
        """Whether the options ask for no more than the paper's product, which is the faster."""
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

    def _walks(self, graphs: Graphs, scales: Mapping[str, Any] | None = None) -> Walks:
        """Prepare graphs that `_read` returned, with the given scales or else with their own."""
        if self._is_plain:
            return PlainWalks(graphs, self.n_jobs)
        return self._weighted_walks(graphs, scales)

    def _weighted_walks(self, graphs: Graphs, scales: Mapping[str, Any] | None) -> WeightedWalks:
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

    def _fit_walks(self, graphs: Graphs) -> Walks:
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

    def _divide(self, graphs: Graphs, terms: Floats) -> Floats:
        """Divide numbers, in the shape of `_block`, among the vertices at which the walks start."""
        walks = self._weighted_walks(graphs.using(self._uses()), self._scales)
        return walks.divide(self._fitted_series, terms)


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

    def __init__(self, walks: Walks) -> None:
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


@dataclass(kw_only=True, eq=False, repr=False)
class _SeriesKernel(WalkKernel):
    backtracking: bool = option(True, flag)

    @property
    def _backtracks(self) -> bool:
        return self._checked("backtracking")


@dataclass(kw_only=True, eq=False, repr=False)
class GeometricRandomWalk(_SeriesKernel):
    """K_GR = Σ λˡW_l = 1ᵀ(I − λA×)⁻¹1.

    Parameters
    ----------
    decay : float or "max", default="max"
        λ. "max" is 1/max Δ× of the fitted graphs. A λ at which the series diverges is refused.
    tolerance : float, default=1e-10
        A proven bound on the relative error of cutting the series short.
    backtracking : bool, default=True
        If False, count only the walks that never go straight back, in either graph.
        The other parameters are `WalkKernel`'s.

    Attributes
    ----------
    decay_ : float

    Examples
    --------
    >>> graphs = Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)], "COCCO")
    >>> GeometricRandomWalk(decay=0.2).fit_transform(graphs).round(6)
    array([[2.5     , 3.5     ],
           [3.5     , 6.630435]])
    """

    decay: float | str = option("max", check_decay, name="lambda")
    tolerance: float = option(TOLERANCE, check_tolerance)

    @property
    def decay_(self) -> float:
        return self._fitted_series.rate

    def _settled(self, graphs: Graphs) -> dict[str, Any]:
        return {"lambda": self._decay_for(graphs)}

    def _series(self, walks: Walks) -> Series:
        tolerance = self._checked("tolerance")
        return Series(rate=decay_on(walks, self.decay), tolerance=tolerance)


@dataclass(kw_only=True, eq=False, repr=False)
class ExponentialRandomWalk(_SeriesKernel):
    """K_EXP = Σ βˡW_l/l! = 1ᵀexp(βA×)1, which converges for every β.

    Parameters
    ----------
    beta : float, default=0.1
        β. Walks of about β·μ× steps weigh the most.
    tolerance : float, default=1e-10
        A proven bound on the relative error of cutting the series short.
    backtracking : bool, default=True
        If False, count only the walks that never go straight back, in either graph.
        The other parameters are `WalkKernel`'s.
    """

    beta: float = option(0.1, positive)
    tolerance: float = option(TOLERANCE, check_tolerance)

    def _series(self, walks: Walks) -> Series:
        tolerance = self._checked("tolerance")
        return Series(rate=self._checked("beta"), factorial=True, tolerance=tolerance)


@dataclass(kw_only=True, eq=False, repr=False)
class KStepRandomWalk(_SeriesKernel, FeatureKernel):
    """K×ᵏ = λ_0·W_0 + … + λ_k·W_k.

    Its `features` count the walks of l steps by their sequence of labels, times √λ_l. There
    are none with soft matches or edge weights, or without backtracking.

    Parameters
    ----------
    steps : int, optional
        k. The default is 3, or the last length that `weights` covers.
    weights : sequence of float, optional
        λ_0 … λ_k, none negative. The default is all ones, as in the paper.
    backtracking : bool, default=True
        If False, count only the walks that never go straight back, in either graph.
        The other parameters are `WalkKernel`'s.
    """

    steps: int | None = option(None, check_steps)
    weights: Sequence[float] | None = option(None, check_weights, listed=True, replaces="steps")

    @property
    def has_features(self) -> bool:
        return self._is_plain

    def _implied(self) -> dict[str, Any]:
        return {"steps": len(self._weights()) - 1}

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._weights()

    def _weights(self) -> list[float]:
        steps = DEFAULT_STEPS if self.steps is None else self._checked("steps")
        weights = [1.0] * (steps + 1) if self.weights is None else self._checked("weights")
        if self.steps is not None and len(weights) != steps + 1:
            raise HaltingError(
                f"steps={steps} takes {steps + 1} weights, for lengths 0 to {steps}, but there "
                f"are {len(weights)}. Leave out steps."
            )
        return weights

    def _series(self, walks: Walks) -> Series:
        return Series(weights=tuple(self._weights()))

    def _count(self, graphs: Graphs) -> Counts:
        self._require_features()
        return sequence_counts(graphs, self._weights())


@dataclass(kw_only=True, eq=False, repr=False)
class MarginalizedWalk(WalkKernel):
    """K = Σ R(u, v)/(|V|·|V′|), with R(u, v) = κ(u, v)·[q_u·q_v + Σ p(e)·p(e′)·κ(e, e′)·R(u′, v′)].

    It is the expected match of two random walks (Kashima, Tsuda and Inokuchi 2003). Each starts at
    a uniformly chosen vertex, stops with probability q, and otherwise takes an arc e with
    probability p(e) = (1 − q)·w(e)/Σw. It converges whatever the degrees are. A graph without
    vertices has the value 0.

    Parameters
    ----------
    stop : float, default=0.1
        q, from 1e-9 to 1. Where Σw = 0, q is 1. Weights count only if `weighted`, and only in p.
    tolerance : float, default=1e-10
        A proven bound on the relative error. The other parameters are `WalkKernel`'s.

    Examples
    --------
    >>> graphs = Graphs.from_edges([1, 2], [(1, 2)], "CCO")
    >>> MarginalizedWalk(stop=0.5).fit_transform(graphs).round(6)
    array([[1.      , 0.25    ],
           [0.25    , 0.166667]])
    """

    stop: float = option(0.1, partial(within, low=SMALLEST_GAP, high=1))
    tolerance: float = option(TOLERANCE, check_tolerance)

    _sum_type = Marginalized

    def _series(self, walks: Walks) -> Marginalized:
        return Marginalized(self._checked("stop"), self._checked("tolerance"))


@dataclass(kw_only=True, eq=False, repr=False)
class NodeCentricWalk(WalkKernel):
    """K = Σ exp(−α·[s_l(u, u) + s_l(v, v) − 2s_l(u, v)])·x_l(u, v)^β, with 0⁰ = 1.

    The sum is over the lengths l = 0 … `steps` and the pairs of vertices with κ(u, v) > 0. x_l
    counts the matching walks that start at such a pair, and s_l = x_0 + … + x_l. So a pair counts
    less the more the walks from its two vertices differ (Kriege 2022). α = 0 and β = 1 give
    `KStepRandomWalk`.

    Parameters
    ----------
    steps : int, default=3
    alpha : float, default=0.1
        α, from 0 up. A large one counts only vertices with the same walks.
    beta : float, default=0
        β, from 0 up. A fractional one need not give a positive semidefinite matrix.
        The other parameters are `WalkKernel`'s.

    Examples
    --------
    >>> graphs = Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)])
    >>> NodeCentricWalk(steps=1, alpha=1000).fit_transform(graphs)
    array([[ 8., 10.],
           [10., 14.]])
    """

    steps: int = option(3, check_steps)
    alpha: float = option(0.1, partial(within, low=0))
    beta: float = option(0.0, partial(within, low=0))

    _sum_type = NodeCentric

    def _series(self, walks: Walks) -> NodeCentric:
        return NodeCentric(self._checked("steps"), self._checked("alpha"), self._checked("beta"))


def walk_counts(graphs: Any, pairs: ArrayLike, steps: int, *, n_jobs: int | None = None) -> Floats:
    """Return W_0 … W_steps for chosen pairs of positions, of shape (n_pairs, steps + 1).

    Counts are exact up to 2⁵³.

    >>> graphs = Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)])
    >>> walk_counts(graphs, [(0, 1)], 3)
    array([[ 6.,  8., 12., 16.]])
    """
    lengths = range(check_steps("steps", steps) + 1)
    series = [Series(weights=(0.0,) * length + (1.0,)) for length in lengths]
    return _chosen(exact_walks(graphs, n_jobs), pairs, series)


def geometric_values(
    graphs: Any, pairs: ArrayLike, decays: Iterable[float | str], *, n_jobs: int | None = None
) -> Floats:
    """Return K_GR for chosen pairs of positions, of shape (n_pairs, n_decays).

    "max" and the test of convergence refer to the whole collection.
    """
    walks = exact_walks(graphs, n_jobs)
    return _chosen(walks, pairs, [Series(rate=decay_on(walks, decay)) for decay in decays])


def _chosen(walks: Walks, pairs: ArrayLike, series: list[Series]) -> Floats:
    graphs = walks.graphs
    chosen: Indices = np.asarray(pairs) if np.size(pairs) else np.empty((0, 2), np.int64)
    listed = chosen.shape[1:] == (2,) and chosen.dtype.kind in "iu"
    if not listed or ((chosen < 0) | (chosen >= len(graphs))).any():
        raise HaltingError(f"pairs must be a list of (i, j), each from 0 to {len(graphs) - 1}.")
    for one in series:
        require_finite(walks, one)
    return walks.pairs(series, chosen)
