"""Iterative solvers for sparse Laplacians. Each checks its true residual, and raises on a miss."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, cg, splu

from halting.errors import HaltingError
from halting.laplacian.chebyshev import Recurrence
from halting.laplacian.graph import WeightedGraph, null_space, spectral_bound
from halting.resources import require_memory

BlockMap = Callable[[np.ndarray], np.ndarray]

# Conjugate gradients need about √(condition number) steps. Beyond this, rounding spoils the result.
_MAX_STEPS = 50_000
_SPARE_VECTORS = 6  # widen the gap between the wanted eigenvalues and those outside the subspace
_ROUNDS = 150
_INVERSE_ROUNDS = 40  # if they do not suffice, the eigenvalues are close, and polynomials do better
_MAX_FILTER_DEGREE = 1000  # bounds the cost of a round where the eigenvalues are tiny


def inverse_map(graph: WeightedGraph, kind: str, tolerance: float, shift: float = 0) -> BlockMap:
    """Return X ↦ (L + shift·I)⁻¹X outside L's null space, which is L†X without a shift.

    Each residual is within tolerance·‖x‖, which bounds the error by that times the map's norm.
    """
    size, null = len(graph), null_space(graph, kind)
    transposed = null.T.tocsr()
    matrix = graph.laplacian(kind) + shift * sparse.eye_array(size, format="csr")
    diagonal = np.where(matrix.diagonal() > 0, matrix.diagonal(), 1)
    invert = _inverse_if_thin(matrix, spectral_bound(graph, kind)) or (lambda x: x / diagonal)

    def project(vector: np.ndarray) -> np.ndarray:
        return vector - null @ (transposed @ vector)

    preconditioner = LinearOperator((size, size), lambda x: project(invert(x)), dtype=float)

    def solve(vector: np.ndarray) -> np.ndarray:
        scale = np.abs(vector).max() or 1
        target, allowed = project(vector / scale), tolerance * np.linalg.norm(vector / scale)
        solution = conjugate_gradients(matrix, target, allowed / 2, preconditioner)
        # The running residual drifts from the true one when the matrix is badly conditioned.
        if not np.linalg.norm(target - matrix @ solution) <= allowed:
            raise HaltingError(
                "Conjugate gradients did not reach the tolerance: the system is too badly "
                "conditioned. Loosen the tolerance, or use the regularized kernel with less sigma."
            )
        return scale * solution

    return lambda block: np.apply_along_axis(solve, 0, block)


def conjugate_gradients(
    matrix: Any, target: np.ndarray, allowed: float, preconditioner: Any = None
) -> np.ndarray:
    """Return an attempt at a solution with a residual of norm `allowed`. The caller checks it."""
    steps = min(10 * len(target), _MAX_STEPS)
    with np.errstate(all="ignore"):
        return cg(matrix, target, rtol=0, atol=allowed, maxiter=steps, M=preconditioner)[0]


def smoothest_eigenpairs(
    graph: WeightedGraph, kind: str, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` smallest non-zero eigenvalues, and their eigenvectors.

    One more value follows them, which is at least the next eigenvalue. It equals the last one if
    that is repeated.

    This is subspace iteration, which unlike Lanczos finds every copy of a repeated eigenvalue.
    SciPy's LOBPCG is slower on every graph that we tried, and does not converge on long chains.
    Each pair ends with ‖Lv − λv‖ ≤ 1e-7 λ, or at the level of rounding.
    """
    size, width = len(graph), count + _SPARE_VECTORS
    require_memory(7 * 8 * size * width, f"Finding {count:,} eigenvectors of {size:,} vertices")
    laplacian, null = graph.laplacian(kind), null_space(graph, kind)
    bound = spectral_bound(graph, kind)
    invert = _inverse_if_thin(laplacian, bound)
    block = np.random.default_rng(0).standard_normal((size, width))
    for round_ in range(_ROUNDS):
        block = linalg.qr(block - null @ (null.T @ block), mode="economic", overwrite_a=True)[0]
        image = laplacian @ block
        values, rotation = linalg.eigh(block.T @ image)
        block = block @ rotation
        residuals = np.linalg.norm(image @ rotation - block * values, axis=0)
        if np.all((residuals <= 1e-7 * values + 1e-13 * bound)[:count]):
            return values[: count + 1].clip(min=np.finfo(float).tiny), block[:, :count]
        if invert and round_ < _INVERSE_ROUNDS:
            block = invert(block)
        else:
            # The margin keeps the wanted values out of the damped band when they are repeated.
            cut = max(values[-1], 1.05 * values[count - 1], 1e-12 * bound)
            block = _damp_above(laplacian, cut, max(bound, 1.1 * cut), block)
    raise HaltingError(
        f"The {count} smoothest eigenvectors did not converge: the eigenvalues near "
        f"{values[count - 1]:.2g} lie too close together. Ask for another number of them."
    )


def _damp_above(
    laplacian: sparse.csr_array, cut: float, bound: float, block: np.ndarray
) -> np.ndarray:
    """Apply the Chebyshev polynomial that is within ±1 on [cut, bound] and about 1e6 at zero."""
    growth = np.arccosh((bound + cut) / (bound - cut))
    degree = int(np.clip(np.arccosh(1e6) / growth, 1, _MAX_FILTER_DEGREE))
    shifted = laplacian - cut * sparse.eye_array(len(block), format="csr")
    return Recurrence(shifted, bound - cut).apply([np.r_[np.zeros(degree), 1.0]], block)[0]


def _inverse_if_thin(laplacian: sparse.csr_array, bound: float) -> BlockMap | None:
    """Factorise a graph that is no wider than a planar mesh, such as a chain or a map.

    Such graphs have tiny eigenvalues, which polynomials separate slowly, and sparse factors.
    """
    size = laplacian.shape[0]
    position = np.argsort(reverse_cuthill_mckee(laplacian, symmetric_mode=True))
    rows, columns = laplacian.nonzero()
    if np.abs(position[rows] - position[columns]).max(initial=0) > 8 * np.sqrt(size):
        return None
    return splu(
        (laplacian + 1e-12 * bound * sparse.eye_array(size)).tocsc(),  # shifted to be regular
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    ).solve
