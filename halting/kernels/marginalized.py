"""The marginalized kernel of Kashima, Tsuda and Inokuchi (2003)."""

from dataclasses import dataclass
from functools import partial

from halting.kernels.core.series import TOLERANCE
from halting.kernels.limits import SMALLEST_GAP, AnyWalks
from halting.kernels.parameters import check_tolerance, option
from halting.kernels.walk_kernel import WalkKernel
from halting.kernels.weighted.passes import Marginalized
from halting.parameters import within


@dataclass(kw_only=True, eq=False, repr=False)
class MarginalizedWalk(WalkKernel):
    """K = Σ R(u, v)/(|V|·|V′|), with R(u, v) = κ(u, v)·[q_u·q_v + Σ p(e)·p(e′)·κ(e, e′)·R(u′, v′)].

    It is the expected match of two random walks. Each starts at a uniformly chosen vertex, stops
    with probability q, and otherwise takes an arc e with probability p(e) = (1 − q)·w(e)/Σw. It
    converges whatever the degrees are. A graph without vertices has the value 0.

    Parameters
    ----------
    stop : float, default=0.1
        q, from 1e-9 to 1. Where Σw = 0, q is 1. Weights count only if `weighted`, and only in p.
    tolerance : float, default=1e-10
        A proven bound on the relative error. The other parameters are `WalkKernel`'s.

    Examples
    --------
    >>> from halting.graphs import Graphs
    >>> graphs = Graphs.from_edges([1, 2], [(1, 2)], "CCO")
    >>> MarginalizedWalk(stop=0.5).fit_transform(graphs).round(6)
    array([[1.      , 0.25    ],
           [0.25    , 0.166667]])
    """

    stop: float = option(0.1, partial(within, low=SMALLEST_GAP, high=1))
    tolerance: float = option(TOLERANCE, check_tolerance)

    _sum_type = Marginalized

    def _series(self, walks: AnyWalks) -> Marginalized:
        return Marginalized(self._checked("stop"), self._checked("tolerance"))
