"""Kernels on Cartesian products of graphs, from the factors' spectra alone.

The product's Laplacian is Σᵢ I ⊗ … ⊗ wᵢLᵢ ⊗ … ⊗ I. Its eigenvalues are sums of the factors', and
its eigenvectors are Kronecker products. For L every wᵢ is 1. For N the factors must be regular,
and wᵢ is factor i's share of the total degree.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from halting.errors import HaltingError
from halting.laplacian.graph import WeightedGraph, as_graph
from halting.laplacian.kernels import (
    Diffusion,
    Google,
    InverseCosine,
    LaplacianKernel,
    Pseudoinverse,
    PStep,
    Regularized,
    symmetric_operator,
)
from halting.parameters import whole
from halting.resources import require_memory


class CartesianProduct:
    """A kernel on the Cartesian product of any number of graphs, which is never formed.

    A vertex is a tuple with one vertex of each factor. Rows run in the order of
    ``itertools.product``, the last factor fastest.

    >>> import networkx as nx
    >>> torus = CartesianProduct([nx.cycle_graph(100)] * 3, Regularized(sigma=5))
    >>> torus.size, round(torus.entry((0, 0, 0), (0, 1, 99)), 5)
    (1000000, 0.01251)
    """

    def __init__(self, factors: Iterable[Any], kernel: LaplacianKernel) -> None:
        self.factors = tuple(as_graph(factor) for factor in factors)
        if not self.factors:
            raise HaltingError("A product needs at least one factor.")
        self.kernel = kernel
        self.size = math.prod(len(factor) for factor in self.factors)
        kernel._check_components(math.prod(factor.n_components for factor in self.factors))
        shares = _shares(self.factors, kernel.laplacian)
        values, self._vectors = zip(
            *(factor.spectrum(kernel.laplacian) for factor in self.factors), strict=True
        )
        self._values = [share * found for share, found in zip(shares, values, strict=True)]
        kernel._remap(np.array([0, sum(found[-1] for found in self._values)]), self.size)

    def entry(self, first: Sequence[Hashable], second: Sequence[Hashable]) -> float:
        """Return the kernel between two vertices, without a vector as long as the product."""
        ends = zip(self._vectors, self._positions(first), self._positions(second), strict=True)
        terms = zip(self._values, (vectors[i] * vectors[j] for vectors, i, j in ends), strict=True)
        if isinstance(self.kernel, Diffusion):  # exp(−σ(a + b)) = exp(−σa) exp(−σb)
            return math.prod(float(self.kernel._remap(x, self.size) @ w) for x, w in terms)
        eigenvalues, weights = reduce(_convolve, terms)
        return float(self.kernel._remap(eigenvalues, self.size) @ weights)

    def operator(self) -> LinearOperator:
        """Return K as a SciPy operator, exact up to rounding, at a cost of n Σᵢ nᵢ per vector."""
        require_memory(
            5 * 8 * self.size, f"A product of {self.size:,} vertices", "Ask for single entries."
        )
        eigenvalues = reduce(lambda left, right: np.add.outer(left, right).ravel(), self._values)
        gains = self.kernel._remap(eigenvalues, self.size)[:, None]

        def apply(block: np.ndarray) -> np.ndarray:
            spectral = _kronecker_times([vectors.T for vectors in self._vectors], block)
            return _kronecker_times(self._vectors, gains * spectral)

        return symmetric_operator(self.size, apply)

    def matrix(self) -> np.ndarray:
        """Return K as a dense array."""
        require_memory(
            5 * 8 * self.size**2,
            f"A dense kernel on {self.size:,} vertices",
            "Use operator() or entry().",
        )
        matrix = self.operator() @ np.eye(self.size)
        return (matrix + matrix.T) / 2

    def _positions(self, vertex: Sequence[Hashable]) -> list[int]:
        try:
            return [f.vertices.index(name) for f, name in zip(self.factors, vertex, strict=True)]  # type: ignore[arg-type]
        except (TypeError, ValueError):
            raise HaltingError(
                f"{vertex!r} is not a vertex of the product. Give a tuple with one vertex of each "
                f"of the {len(self.factors)} factors."
            ) from None


def _shares(factors: Sequence[WeightedGraph], kind: str) -> np.ndarray:
    if kind == "combinatorial" or len(factors) == 1:
        return np.ones(len(factors))
    for index, factor in enumerate(factors):
        low, high = factor.degrees.min(), factor.degrees.max()
        if high - low > 1e-12 * high:
            raise HaltingError(
                f"factors[{index}] has degrees from {low:g} to {high:g}. The normalized Laplacian "
                "of a product follows from its factors only if they are regular. Use "
                "laplacian='combinatorial'."
            )
    degrees = np.array([factor.degrees[0] for factor in factors])
    return degrees / (degrees.sum() or 1)


def _convolve(
    left: tuple[np.ndarray, np.ndarray], right: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Add eigenvalues and multiply their weights. Equal sums merge, so like factors stay cheap."""
    count = len(left[0]) * len(right[0])
    require_memory(
        8 * 8 * count, f"A spectrum of {count:,} eigenvalues", "The diffusion kernel needs none."
    )
    sums = np.add.outer(left[0], right[0]).ravel()
    keys = np.ceil(sums / (sums.max() or 1) * 2.0**46)  # rounding up keeps zero on its own
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return sums[first], np.bincount(group, np.outer(left[1], right[1]).ravel())


def _kronecker_times(matrices: Sequence[np.ndarray], block: np.ndarray) -> np.ndarray:
    """Return (A₁ ⊗ A₂ ⊗ …) X. Each product moves its axis last, so the next one comes first."""
    size, width = block.shape
    for matrix in matrices:
        block = block.reshape(len(matrix), -1).T @ matrix.T
    return block.reshape(width, size).T


def hypercube(dimension: int, kernel: LaplacianKernel) -> np.ndarray:
    """Return the kernel between two corners of a hypercube, at each Hamming distance h = 0 … m.

    K(h) = 2⁻ᵐ Σₖ g(λₖ) Krawtchoukₖ(h), with λₖ = 2k for L and 2k/m for N. The sum cancels almost
    entirely at large h, so it is taken in exact fractions, or replaced by its closed form.

    >>> by_distance = hypercube(50, Diffusion(sigma=1, laplacian="combinatorial"))
    >>> print(f"{by_distance[50]:.2e}")
    6.18e-19
    """
    m = whole("dimension", dimension, 1)
    h = np.arange(m + 1)
    spacing = Fraction(2, m if kernel.laplacian == "normalized" else 1)
    if isinstance(kernel, Diffusion):
        rate = kernel.sigma * float(spacing)
        return ((1 + np.exp(-rate)) / 2) ** m * np.tanh(rate / 2) ** h
    if isinstance(kernel, InverseCosine):  # the real part of diffusion with σ = −iπ/4
        angle = np.pi / (4 * m)
        return np.cos(angle) ** (m - h) * np.sin(angle) ** h * np.cos(np.pi * (1 - 2 * h) / 4)
    gains = _exact_gains(kernel, [k * spacing for k in range(m + 1)], 2**m)
    denominator = math.lcm(*(gain.denominator for gain in gains))
    terms = np.array([int(gain * denominator) for gain in gains], dtype=object)
    # Σₖ gₖ Krawtchoukₖ(h) pairs g with (1 − z)ʰ(1 + z)ᵐ⁻ʰ, so it is a binomial sum of differences.
    entries = []
    for distance in range(m + 1):
        total = sum(math.comb(m - distance, k) * term for k, term in enumerate(terms))
        entries.append(total / (denominator * 2**m))
        terms = terms[:-1] - terms[1:]
    return np.array(entries)


def _exact_gains(kernel: LaplacianKernel, values: list[Fraction], size: int) -> list[Fraction]:
    rounded = kernel._remap(np.array(values, dtype=float), size)  # also refuses an invalid kernel
    match kernel:
        case Regularized():
            return [1 / (1 + Fraction(float(kernel.sigma)) * x) for x in values]
        case PStep():
            return [(Fraction(float(kernel.a)) - x) ** int(kernel.p) for x in values]
        case Pseudoinverse():
            return [1 / x if x else x for x in values]
        case Google():
            return [1 / (Fraction(float(kernel.sigma)) * x or Fraction(size)) for x in values]
    return [Fraction(gain) for gain in rounded]
