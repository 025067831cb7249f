"""μ×, the largest eigenvalue of a graph's product with itself.

Lanczos's method serves every symmetric product, plain or weighted. Directed graphs, and walks
without backtracking, take power iteration with a bound from each side.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.kernels.walks._weighted import Product

# Relative. It is a hundredth of the smallest gap 1 − λμ× that `limits` accepts.
PRECISION = 1e-11
# Far more than the slowest case needs: a path of n vertices takes about n steps.
_LANCZOS_STEPS = 100_000
# The most that either method holds at once, those of the product included.
EIGENVALUE_VECTORS = 8
PROOF_VECTORS = 5
# Without symmetry, μ× counts as found once a lower bound is this close to the upper one.
_PROVEN = 1e-7
# Steps of power iteration between two looks at the bound, and the most in all.
_ROUND, _MOST_STEPS = 32, 100_000
# An entry that has fallen to this share of its start is taken out of a lower bound's vector.
_SPENT = 1e-3


def symmetric_eigenvalue(
    start: Floats,
    apply: Callable[[Floats], Floats],
    inner: Callable[[Floats, Floats], float],
) -> float:
    """Return the largest eigenvalue of a map that is symmetric in an inner product.

    A positive start overlaps every Perron vector. It is overwritten.

    >>> path = np.eye(3, k=1) + np.eye(3, k=-1)
    >>> round(symmetric_eigenvalue(np.ones(3), path.dot, np.dot) ** 2, 9)
    2.0
    """
    vector, previous = start, np.zeros(len(start))
    diagonal: list[float] = []
    norms = [math.sqrt(inner(vector, vector))]
    for step in range(_LANCZOS_STEPS):
        vector /= norms[-1]
        image = apply(vector)
        diagonal.append(inner(image, vector))
        image -= diagonal[-1] * vector
        image -= norms[-1] * previous
        previous, vector = vector, image
        norms.append(math.sqrt(inner(vector, vector)))
        values, vectors = eigh_tridiagonal(
            diagonal, norms[1:-1], select="i", select_range=(step, step)
        )
        if norms[-1] * abs(vectors[-1, 0]) <= PRECISION * values[0]:
            return float(values[0])
    raise HaltingError("The largest eigenvalue of a product graph did not converge.")


def directed_eigenvalue(product: Product, enough: float) -> tuple[float, bool]:
    """Return an upper bound on μ×, and whether it is shown to be μ×. It stops at `enough`.

    The bound can come to rest far above μ×, so its rest is only the cue to seek a lower bound.
    """
    vectors = product.line_up()
    vectors[3] = 1.0
    bound, next_try = np.inf, 0
    for steps in range(_ROUND, _MOST_STEPS + 1, _ROUND):
        before, bound = bound, min(bound, product.upper_bound(_ROUND))
        if bound <= enough:
            return bound, False
        if steps >= next_try and before - bound <= PRECISION * bound:
            if _is_reached(product, vectors, bound, steps):
                return bound, True
            next_try = 2 * steps
    return bound, _is_reached(product, vectors, bound, _MOST_STEPS)


def _is_reached(product: Product, vectors: Floats, bound: float, steps: int) -> bool:
    """Return whether μ× ≥ (1 − `_PROVEN`)·bound can be shown in some steps, starting from z.

    Any w ≥ 0 other than 0 with Eκw ≥ t·w shows that μ× ≥ t. Parts of the product with a smaller
    eigenvalue hold z's own ratios down. So w leaves them out, and then lowers what leant on them.
    """
    kappa, _, image, z, w = vectors
    np.multiply(z, kappa > 0, out=w)
    for step in range(steps):
        product.apply(4)
        image /= (1 - _PROVEN) * bound
        if (image >= w).all():
            return bool(w.any())
        image /= 1 + _PROVEN / 2  # Lowering a little too far lets the test pass in finite time.
        w *= image >= (z * _SPENT if step else z)
        np.minimum(w, image, out=w)
    return False
