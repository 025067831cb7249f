"""Iterative solvers for sparse Laplacians. Each checks its true residual, and raises on a miss."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from halting.errors import HaltingError
from halting.laplacian.chebyshev import apply_series
from halting.laplacian.graph import WeightedGraph, null_space, spectral_bound
from halting.resources import require_memory

BlockMap = Callable[[np.ndarray], np.ndarray]

_SPARE_VECTORS = 6
_INVERSE_ROUNDS = 40
_ROUNDS = 150
_MAX_FILTER_DEGREE = 1000


def _column_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)


def conjugate_gradients(
    multiply: BlockMap,
    targets: np.ndarray,
    allowed: np.ndarray,
    precondition: BlockMap = np.copy,
) -> np.ndarray:
    """Solve AX = B, for positive semidefinite A, until each residual's norm is within `allowed`."""
    solution, residual = np.zeros_like(targets), targets.copy()
    direction, energy = np.zeros_like(targets), np.ones(targets.shape[1])
    for _ in range(10 * len(targets) + 100):
        active = _column_dots(residual, residual) > (allowed / 2) ** 2
        if not active.any():
            break
        smoothed = precondition(residual)
        energy, before = _column_dots(residual, smoothed), energy
        direction = smoothed + direction * (active * energy / np.where(active, before, 1))
        image = multiply(direction)
        step = active * energy / np.where(active, _column_dots(direction, image), 1)
        solution += step * direction
        residual -= step * image
    # The running residual drifts from the true one when A is badly conditioned.
    if not np.all(np.linalg.norm(targets - multiply(solution), axis=0) <= allowed):
        raise HaltingError(
            "Conjugate gradients did not reach the tolerance: the system is too badly "
            "conditioned. Loosen the tolerance, or use the regularized kernel."
        )
    return solution


def pseudoinverse_map(graph: WeightedGraph, kind: str, tolerance: float) -> BlockMap:
    """Return X ↦ L†X. A residual within tolerance·‖x‖ bounds the error by tolerance·‖L†‖·‖x‖."""
    laplacian, null = graph.laplacian(kind), null_space(graph, kind)
    diagonal = laplacian.diagonal()
    jacobi = 1 / np.where(diagonal > 0, diagonal, 1)[:, None]

    def project(block: np.ndarray) -> np.ndarray:
        return block - null @ (null.T @ block)

    def solve(block: np.ndarray) -> np.ndarray:
        scale = np.abs(block).max(axis=0, initial=np.finfo(float).tiny)
        block = block / scale
        solution = conjugate_gradients(
            lambda direction: project(laplacian @ direction),
            project(block),
            tolerance * np.linalg.norm(block, axis=0),
            lambda residual: jacobi * residual,
        )
        return scale * project(solution)

    return solve


def smoothest_eigenpairs(
    graph: WeightedGraph, kind: str, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` smallest non-zero eigenvalues, and their eigenvectors.

    This is subspace iteration, which unlike Lanczos finds every copy of a repeated eigenvalue.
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
            return values[:count].clip(min=np.finfo(float).tiny), block[:, :count]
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
    return apply_series(shifted, bound - cut, np.r_[np.zeros(degree), 1.0], block)


def _inverse_if_thin(laplacian: sparse.csr_array, bound: float) -> BlockMap | None:
    """Factorise a graph that is no wider than a planar mesh, such as a chain or a map.

    Such graphs have tiny eigenvalues, which polynomials separate slowly, and sparse factors.
    """
    size = laplacian.shape[0]
    position = np.argsort(reverse_cuthill_mckee(laplacian, symmetric_mode=True))
    rows, columns = laplacian.nonzero()
    if np.abs(position[rows] - position[columns]).max() > 8 * np.sqrt(size):
        return None
    return splu(
        (laplacian + 1e-12 * bound * sparse.eye_array(size)).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    ).solve
