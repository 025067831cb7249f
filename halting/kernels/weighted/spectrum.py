"""μ×, the largest eigenvalue of Eκ on a graph's product with itself."""

import numpy as np
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from halting.arrays import Floats, Indices, Mask
from halting.errors import HaltingError
from halting.jit import borrowing
from halting.kernels.core.spectrum import PRECISION
from halting.kernels.weighted.layout import Layout
from halting.kernels.weighted.product import Pair, Work, compare, line_up, multiply, weigh

BOUND_VECTORS = 4
PROOF_VECTORS = 5
_LANCZOS_BASIS = 12
# ARPACK keeps its basis twice, and four vectors besides.
LANCZOS_VECTORS = 2 * _LANCZOS_BASIS + 4 + BOUND_VECTORS
_LANCZOS_RESTARTS = 10_000
# Keeps every entry positive, as the bound requires, while the largest stays near 1.
_LEAST_ENTRY = 1e-150
# Without symmetry, μ× counts as found once a lower bound is this close to the upper one.
_PROVEN = 1e-7
# Steps of power iteration between two looks at the bound, and the most in all.
_ROUND, _MOST_STEPS = 32, 100_000
# An entry that has fallen to this share of its start is taken out of a lower bound's vector.
_SPENT = 1e-3


@borrowing
def _largest_ratio(size: int, kappa: Floats, z: Floats, image: Floats) -> tuple[float, float]:
    """Return the largest image/z where κ > 0, and the largest z."""
    bound = peak = 0.0
    for k in range(size):
        if kappa[k] > 0.0:
            bound, peak = max(bound, image[k] / z[k]), max(peak, z[k])
    return bound, peak


@borrowing
def _upper_bound(layout: Layout, pair: Pair, work: Work, steps: int) -> float:
    """Take steps of power iteration on z, and return the last bound on μ×.

    The largest (Eκz)/z bounds μ× for any positive z (Collatz and Wielandt).
    """
    kappa, x, image, z = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    bound = np.inf
    for _ in range(steps):
        weigh(pair.size, kappa, z, x)
        multiply(layout, pair, work.tiles, x, image)
        bound, peak = _largest_ratio(pair.size, kappa, z, image)
        if not 0.0 < bound < np.inf:
            break
        # Adding z keeps the iteration from swinging on bipartite graphs and on cycles.
        for i in range(pair.size):
            entry = (z[i] + image[i] / bound) / peak
            z[i] = max(entry, _LEAST_ENTRY) if kappa[i] > 0.0 else 1.0
    return bound


@borrowing
def bound_eigenvalue(
    layout: Layout, steps: int, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Set out[0, k] to a bound on μ× of pairs[k], from a few steps of power iteration."""
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        compare(layout.vertices, pair, work.vectors[0])
        work.vectors[3, : pair.size] = 1.0
        out[0, k] = _upper_bound(layout, pair, work, steps)
        if cancel[0]:
            return


def _is_reached(layout: Layout, pair: Pair, work: Work, bound: float, steps: int) -> bool:
    """Return whether μ× ≥ (1 − `_PROVEN`)·bound can be shown in some steps, starting from z.

    Any w ≥ 0 other than 0 with Eκw ≥ t·w shows that μ× ≥ t. Parts of the product with a smaller
    eigenvalue hold z's own ratios down. So w leaves them out, and then lowers what leant on them.
    """
    kappa, x, image, z, w = work.vectors[:PROOF_VECTORS, : pair.size]
    np.multiply(z, kappa > 0, out=w)
    for step in range(steps):
        weigh(pair.size, kappa, w, x)
        multiply(layout, pair, work.tiles, x, image)
        image /= (1 - _PROVEN) * bound
        if (image >= w).all():
            return bool(w.any())
        image /= 1 + _PROVEN / 2  # Lowering a little too far lets the test pass in finite time.
        w *= image >= (z * _SPENT if step else z)
        np.minimum(w, image, out=w)
    return False


def directed_eigenvalue(
    layout: Layout, graph: int, work: Work, enough: float
) -> tuple[float, bool]:
    """Return an upper bound on μ×, and whether it is shown to be μ×. It stops at `enough`.

    The bound can come to rest far above μ×, so its rest is only the cue to seek a lower bound.
    """
    pair = line_up(layout, graph, graph)
    compare(layout.vertices, pair, work.vectors[0])
    work.vectors[3] = 1.0
    bound, next_try = np.inf, 0
    for steps in range(_ROUND, _MOST_STEPS + 1, _ROUND):
        before, bound = bound, min(bound, _upper_bound(layout, pair, work, _ROUND))
        if bound <= enough:
            return bound, False
        if steps >= next_try and before - bound <= PRECISION * bound:
            if _is_reached(layout, pair, work, bound, steps):
                return bound, True
            next_try = 2 * steps
    return bound, _is_reached(layout, pair, work, bound, _MOST_STEPS)


def symmetric_eigenvalue(layout: Layout, graph: int, work: Work, bound: float) -> float:
    """Return μ× of √κ·E·√κ by Lanczos's method, given a positive bound to scale it by."""
    pair = line_up(layout, graph, graph)
    roots, x, image = work.vectors[:3, : pair.size]
    compare(layout.vertices, pair, roots)
    np.sqrt(roots, out=roots)

    def apply(vector: Floats) -> Floats:
        np.multiply(roots, vector, out=x)
        multiply(layout, pair, work.tiles, x, image)
        return roots * image / bound

    try:
        [value] = eigsh(
            LinearOperator((pair.size, pair.size), apply, dtype=float),
            k=1,
            which="LA",
            v0=roots,  # It is positive where κ is, so it overlaps every Perron vector.
            ncv=min(_LANCZOS_BASIS, pair.size),
            maxiter=_LANCZOS_RESTARTS,
            tol=PRECISION,
            return_eigenvectors=False,
        )
    except ArpackNoConvergence:
        raise HaltingError("The largest eigenvalue of a product graph did not converge.") from None
    return float(value * bound)
