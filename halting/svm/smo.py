"""Pair steps (SMO, with the second-order choice of Fan, Chen and Lin, 2005) from any start.

On a well-conditioned kernel with thousands of free samples, these beat any factorisation.
"""

import numpy as np

from halting.arrays import Floats
from halting.svm.native import index_of, ranked, vectorised


@vectorised
def pair_steps(
    gram: Floats,
    diagonal: Floats,
    gradient: Floats,
    beta: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
    budget: int,
) -> None:
    """Improve β and its gradient in place, up to the tolerance or `budget` steps."""
    # Adding ±inf bars a sample from a side, with one load instead of three.
    rising, falling = np.empty(len(beta)), np.empty(len(beta))
    for k in range(len(beta)):
        rising[k] = 0.0 if beta[k] < high[k] else -np.inf
        falling[k] = 0.0 if beta[k] > low[k] else np.inf
    i, j, step = 0, 0, 0.0
    for steps in range(budget + 1):
        first, second, top = gram[i], gram[j], ranked(-np.inf, 0)
        for k in range(len(beta)):
            gradient[k] -= step * (first[k] - second[k])
            top = max(top, ranked(gradient[k] + rising[k], k))
        i = index_of(top)
        peak, own, first = gradient[i] + rising[i], diagonal[i], gram[i]
        best, widest = 0, np.int64(0)
        for k in range(len(beta)):
            gap = peak - (gradient[k] + falling[k])
            curvature = own + diagonal[k] - 2 * first[k]
            gain = gap * abs(gap) / (curvature if curvature > 1e-12 else 1e-12)
            best = max(best, ranked(gain, k))
            widest = max(widest, np.float64(gap).view(np.int64))
        # Positive floats compare as their bits do, and integer maxima are vectorised.
        if widest < np.float64(tolerance).view(np.int64) or steps == budget:
            break
        j = index_of(best)
        curvature = max(own + diagonal[j] - 2 * first[j], 1e-300)
        up, down = high[i] - beta[i], beta[j] - low[j]
        step = min((peak - gradient[j]) / curvature, up, down)
        beta[i] = high[i] if step == up else beta[i] + step
        beta[j] = low[j] if step == down else beta[j] - step
        for k in (i, j):
            rising[k] = 0.0 if beta[k] < high[k] else -np.inf
            falling[k] = 0.0 if beta[k] > low[k] else np.inf
