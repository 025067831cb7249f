"""What is summed over the walks of a product, and the rule that ends an infinite sum.

Suppose that the rest of a series is at most r·(p + rest), for a known p and r < 1. Then it is at
most p·r/(1 − r), and the sum stops once that is within the tolerance. There are two ways to prove
such an inequality:

- If the plain product A× is symmetric and ρ bounds its eigenvalues, then W_l+j ≤ ρʲW_l for even l.
  If it is not, that holds for every l, with the largest in-degree as ρ. So p is the last term, and
  r = ρ·c_l+1/c_l.
- No product has a negative entry. If the walks of l steps from any of its vertices weigh at most h,
  then W_l+j ≤ h·W_j. Both λˡ and βˡ/l! have c_l+j ≤ c_l·c_j. So p is the sum so far, and r = c_l·h,
  which needs no eigenvalue and holds for directed graphs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halting.arrays import Floats, Indices

TOLERANCE = 1e-10


@dataclass(frozen=True)
class Series:
    """The coefficients c_l: `weights` if there are any, else rateˡ, over l! if `factorial`."""

    weights: tuple[float, ...] = ()
    rate: float = 0.0
    factorial: bool = False
    tolerance: float = TOLERANCE

    @property
    def is_geometric(self) -> bool:
        return not (self.weights or self.factorial)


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


# The sums of one pass are all of one of these types. The plain product takes only the first.
Sum = Series | Marginalized | NodeCentric


class Table(NamedTuple):
    """Several series, as arrays."""

    weights: Floats
    lengths: Indices  # 0 for an infinite series
    rates: Floats
    factorial: NDArray[np.bool_]
    tolerances: Floats


def tabulate(series: Sequence[Series]) -> Table:
    lengths = np.array([len(one.weights) for one in series], np.int64)
    weights = np.zeros((len(series), lengths.max(initial=0) + 2))
    for row, one in zip(weights, series, strict=True):
        row[: len(one.weights)] = one.weights
    return Table(
        weights,
        lengths,
        np.array([one.rate for one in series], float),
        np.array([one.factorial for one in series], bool),
        np.array([one.tolerance for one in series], float),
    )
