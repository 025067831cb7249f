"""μ×, the largest eigenvalue of a graph's direct product with a batch of one partner."""

import numpy as np
from scipy.linalg import eigh_tridiagonal

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.jit import compiled
from halting.kernels.core.layout import Batches, Quotients
from halting.kernels.core.product import inner, line_up, multiply

# Each step costs one product of a graph with itself, and a tighter bound ends all its sums sooner.
_POWER_STEPS = 6
# Far more than the slowest case needs: a path of n vertices takes about n steps.
_LANCZOS_STEPS = 100_000
# Relative. It is a hundredth of the smallest gap 1 − λμ× that `limits` accepts.
PRECISION = 1e-11


@compiled
def upper_bound(graphs: Quotients, graph: int, singles: Batches, batch: int) -> float:
    """Return max (A×x)/x, which bounds μ× for any positive x (Collatz and Wielandt)."""
    product = line_up(graphs, graph, singles, batch)
    x, y = np.ones(product.row_offsets[-1]), np.empty(product.row_offsets[-1])
    unused = np.empty(1)
    bound = 0.0
    for _ in range(_POWER_STEPS):
        multiply(product, x, y, unused, unused)
        bound = 0.0
        for k in range(len(x)):
            bound = max(bound, y[k] / x[k])
            # Powers of I + A× stay positive, do not swing on bipartite graphs, and only lower
            # the bound.
            x[k] += y[k]
    return bound


def eigenvalue(graphs: Quotients, graph: int, singles: Batches, batch: int) -> float:
    """Return μ× by Lanczos's method. The all-ones start overlaps every Perron vector."""
    product = line_up(graphs, graph, singles, batch)
    size = product.row_offsets[-1]
    vector: Floats = np.ones(size)
    previous, image, dot, unused = np.zeros(size), np.empty(size), np.empty(1), np.empty(1)
    inner(product, vector, vector, dot)
    diagonal: list[float] = []
    norms = [np.sqrt(dot[0])]
    for step in range(_LANCZOS_STEPS):
        vector /= norms[-1]
        multiply(product, vector, image, dot, unused)
        diagonal.append(dot[0])
        previous, vector = vector, image - dot[0] * vector - norms[-1] * previous
        inner(product, vector, vector, dot)
        norms.append(np.sqrt(dot[0]))
        values, vectors = eigh_tridiagonal(
            diagonal, norms[1:-1], select="i", select_range=(step, step)
        )
        if norms[-1] * abs(vectors[-1, 0]) <= PRECISION * values[0]:
            return float(values[0])
    raise HaltingError("The largest eigenvalue of a product graph did not converge.")
