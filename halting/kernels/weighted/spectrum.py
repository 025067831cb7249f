"""μ×, the largest eigenvalue of Eκ on a graph's product with itself."""

import numpy as np
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from halting.arrays import Floats, Indices, Mask
from halting.errors import HaltingError
from halting.jit import borrowing
from halting.kernels.core.spectrum import PRECISION
from halting.kernels.weighted.layout import Layout
from halting.kernels.weighted.product import Work, compare, line_up, multiply, weigh

BOUND_VECTORS = 4
_LANCZOS_BASIS = 12
# ARPACK keeps its basis twice, and four vectors besides.
LANCZOS_VECTORS = 2 * _LANCZOS_BASIS + 4 + BOUND_VECTORS
_LANCZOS_RESTARTS = 10_000
# Keeps every entry positive, as the bound requires, while the largest stays near 1.
_LEAST_ENTRY = 1e-150


@borrowing
def _ratios(size: int, kappa: Floats, z: Floats, image: Floats) -> tuple[float, float, float]:
    """Return the largest image/z where κ > 0, its mean weighted by κ·z², and the largest z."""
    bound = overlap = squares = peak = 0.0
    for k in range(size):
        if kappa[k] > 0.0:
            bound, peak = max(bound, image[k] / z[k]), max(peak, z[k])
            overlap += kappa[k] * z[k] * image[k]
            squares += kappa[k] * z[k] * z[k]
    return bound, overlap / squares if squares else 0.0, peak


@borrowing
def bound_eigenvalue(
    layout: Layout, aim: tuple, pairs: Indices, work: Work, out: Floats, cancel: Mask
) -> None:
    """Set out[0, k] to a bound on μ× of pairs[k], and out[1, k] to 1 if no more steps are needed.

    The largest (Eκz)/z bounds μ× for any positive z (Collatz and Wielandt), and power iteration
    brings it down. `aim` is the most steps to take, and a bound that is low enough.
    """
    steps, enough = aim
    kappa, x, image, z = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    for k in range(len(pairs)):
        pair = line_up(layout, pairs[k, 0], pairs[k, 1])
        compare(layout.vertices, pair, kappa)
        z[: pair.size] = 1.0
        for _ in range(steps):
            weigh(pair.size, kappa, z, x)
            multiply(layout, pair, work.tiles, x, image)
            bound, mean, peak = _ratios(pair.size, kappa, z, image)
            done = bound <= enough or bound == np.inf or bound - mean <= PRECISION * bound
            out[0, k], out[1, k] = bound, done
            if done or cancel[0]:
                break
            # Adding z keeps the iteration from swinging on bipartite graphs and on cycles.
            for i in range(pair.size):
                entry = (z[i] + image[i] / bound) / peak
                z[i] = max(entry, _LEAST_ENTRY) if kappa[i] > 0.0 else 1.0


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
