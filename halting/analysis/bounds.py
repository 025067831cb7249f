"""The paper's bounds on what long walks add to the geometric kernel, for many pairs at once."""

import numpy as np

from halting.arrays import Floats

# Wider than the gap at which the kernels refuse a λ, so that they accept whatever passes here.
_SMALLEST_GAP = 1e-8


def converges(decay: float, eigenvalue: float) -> bool:
    """Return whether Σ λˡW_l converges on every pair, given max μ×."""
    return decay * eigenvalue < 1 - _SMALLEST_GAP


def tail_bound(vertices: Floats, reach: Floats, length: int) -> Floats:
    """Return ε(k) = |V×|(λΔ×)ᵏ/(1 − λΔ×), a bound on the terms from length k on.

    `reach` is λΔ×. The bound is infinite from λΔ× = 1 on. Theorem 1's ε is ε(2).

    >>> tail_bound(np.array([4.0, 4.0]), np.array([0.5, 1.0]), 2)
    array([ 2., inf])
    """
    bound = np.full(len(reach), np.inf)
    return np.divide(vertices * reach**length, 1 - reach, out=bound, where=reach < 1)


def relative_bound(reach: Floats, mean_reach: Floats) -> Floats:
    """Return Corollary 1's ε′ = (λΔ×)²/((1 − λΔ×)(1 + λd̄×)), given λΔ× and λd̄×.

    >>> relative_bound(np.array([0.0, 0.5, 1.0]), np.array([0.0, 0.25, 0.5]))
    array([0. , 0.4, inf])
    """
    return tail_bound(1 / (1 + mean_reach), reach, 2)
