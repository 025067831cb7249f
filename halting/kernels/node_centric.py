"""The node-centric walk kernel of Kriege (2022)."""

from dataclasses import dataclass
from functools import partial

from halting.kernels.limits import AnyWalks
from halting.kernels.parameters import check_steps, option
from halting.kernels.walk_kernel import WalkKernel
from halting.kernels.weighted.passes import NodeCentric
from halting.parameters import within


@dataclass(kw_only=True, eq=False, repr=False)
class NodeCentricWalk(WalkKernel):
    """K = Σ exp(−α·[s_l(u, u) + s_l(v, v) − 2s_l(u, v)])·x_l(u, v)^β, with 0⁰ = 1.

    The sum is over the lengths l = 0 … `steps` and the pairs of vertices with κ(u, v) > 0. x_l
    counts the matching walks that start at such a pair, and s_l = x_0 + … + x_l. So a pair counts
    less the more the walks from its two vertices differ. α = 0 and β = 1 give `KStepRandomWalk`.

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
    >>> from halting.graphs import Graphs
    >>> graphs = Graphs.from_edges([2, 3], [(0, 1), (2, 3), (3, 4)])
    >>> NodeCentricWalk(steps=1, alpha=1000).fit_transform(graphs)
    array([[ 8., 10.],
           [10., 14.]])
    """

    steps: int = option(3, check_steps)
    alpha: float = option(0.1, partial(within, low=0))
    beta: float = option(0.0, partial(within, low=0))

    _sum_type = NodeCentric

    def _series(self, walks: AnyWalks) -> NodeCentric:
        return NodeCentric(self._checked("steps"), self._checked("alpha"), self._checked("beta"))
