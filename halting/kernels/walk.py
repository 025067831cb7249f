"""Random walk kernels: Σ c_l·W_l, where W_l = 1ᵀA×ˡ1 counts the matching walks of length l."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.core.series import TOLERANCE, Series
from halting.kernels.features import Counts, FeatureKernel
from halting.kernels.limits import AnyWalks, decay_on, plain_walks, require_finite
from halting.kernels.parameters import (
    check_decay,
    check_steps,
    check_tolerance,
    check_weights,
    option,
)
from halting.kernels.sequences import sequence_counts
from halting.kernels.walk_kernel import WalkKernel
from halting.parameters import flag, positive

DEFAULT_STEPS = 3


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

    def _series(self, walks: AnyWalks) -> Series:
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

    def _series(self, walks: AnyWalks) -> Series:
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

    def _series(self, walks: AnyWalks) -> Series:
        return Series(weights=tuple(self._weights()))

    def _count(self, graphs: Graphs) -> Counts:
        self._require_features()
        return sequence_counts(graphs, self._weights())


def walk_counts(graphs: Any, pairs: ArrayLike, steps: int, *, n_jobs: int | None = None) -> Floats:
    """Return W_0 … W_steps for chosen pairs of positions, of shape (n_pairs, steps + 1).

    Counts are exact up to 2⁵³.

    >>> graphs = Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)])
    >>> walk_counts(graphs, [(0, 1)], 3)
    array([[ 6.,  8., 12., 16.]])
    """
    lengths = range(check_steps("steps", steps) + 1)
    series = [Series(weights=(0.0,) * length + (1.0,)) for length in lengths]
    return _chosen(plain_walks(graphs, n_jobs), pairs, series)


def geometric_values(
    graphs: Any, pairs: ArrayLike, decays: Iterable[float | str], *, n_jobs: int | None = None
) -> Floats:
    """Return K_GR for chosen pairs of positions, of shape (n_pairs, n_decays).

    "max" and the test of convergence refer to the whole collection.
    """
    walks = plain_walks(graphs, n_jobs)
    return _chosen(walks, pairs, [Series(rate=decay_on(walks, decay)) for decay in decays])


def _chosen(walks: AnyWalks, pairs: ArrayLike, series: list[Series]) -> Floats:
    graphs = walks.graphs
    chosen: Indices = np.asarray(pairs) if np.size(pairs) else np.empty((0, 2), np.int64)
    listed = chosen.shape[1:] == (2,) and chosen.dtype.kind in "iu"
    if not listed or ((chosen < 0) | (chosen >= len(graphs))).any():
        raise HaltingError(f"pairs must be a list of (i, j), each from 0 to {len(graphs) - 1}.")
    for one in series:
        require_finite(walks, one)
    return walks.pairs(series, chosen)
