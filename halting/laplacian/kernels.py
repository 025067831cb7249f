"""Kernels K = g(L) that remap a Laplacian's spectrum by g = 1/r (Smola and Kondor, 2003)."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from halting.errors import HaltingError
from halting.laplacian.chebyshev import Recurrence, coefficients
from halting.laplacian.graph import (
    WeightedGraph,
    as_graph,
    laplacian_kind,
    null_space,
    spectral_bound,
)
from halting.laplacian.solvers import BlockMap, inverse_map
from halting.parameters import as_float, positive, whole

_ROUNDING = 1e-13  # of a computed eigenvalue, relative to the largest
# σ·λ_max at which (I + σL)⁻¹ needs a polynomial of degree 500, and a solver is quicker.
_SOLVE_FROM = 3000


def symmetric_operator(size: int, apply: BlockMap) -> LinearOperator:
    """Wrap a symmetric map on blocks of real columns as a SciPy operator."""

    def multiply(vectors: np.ndarray) -> np.ndarray:
        block = np.asarray(vectors).reshape(size, -1)
        if np.iscomplexobj(block):
            return multiply(block.real) + 1j * multiply(block.imag)
        if not np.isfinite(block).all():
            raise HaltingError("The vectors hold NaN or infinity.")
        return apply(block.astype(np.float64, copy=False))

    return LinearOperator(
        (size, size), multiply, rmatvec=multiply, matmat=multiply, rmatmat=multiply, dtype=float
    )


@dataclass(frozen=True)
class LaplacianKernel(ABC):
    """A kernel between the vertices of one graph, on its normalized or combinatorial Laplacian.

    A graph is a WeightedGraph, a NetworkX graph, or a dense or sparse matrix of weights.
    """

    name: ClassVar[str]
    laplacian: str = field(default="normalized", kw_only=True)

    def __post_init__(self) -> None:
        self._settle("laplacian", laplacian_kind(self.laplacian))

    def _settle(self, name: str, value: Any) -> None:
        """Replace a parameter by its checked form, though the class is frozen."""
        object.__setattr__(self, name, value)

    def __str__(self) -> str:
        values = [(item.name, getattr(self, item.name)) for item in fields(self)]
        settings = [f"{name}={value:g}" for name, value in values if isinstance(value, Real)]
        return " ".join([self.name, *settings])

    def matrix(self, graph: Any) -> np.ndarray:
        """Return K as a dense (n, n) array, from the Laplacian's full spectrum."""
        graph = as_graph(graph)
        self._check_components(graph.n_components)
        eigenvalues, features = graph.spectrum(self.laplacian)
        features *= np.sqrt(self._gains(eigenvalues))
        return features @ features.T

    def operator(self, graph: Any, *, tolerance: float = 1e-8) -> LinearOperator:
        """Return K as a SciPy operator that never forms it.

        Every product has ‖error‖ ≤ tolerance · ‖K‖ · ‖x‖, or HaltingError is raised.
        """
        if not 0 < tolerance < 1:
            raise HaltingError(f"tolerance is {tolerance!r}. Give a number between 0 and 1.")
        graph = as_graph(graph)
        if solve := self._solver(graph, tolerance):
            return symmetric_operator(len(graph), solve)
        bound, series = self._series(graph, tolerance)
        recurrence = Recurrence(graph.laplacian(self.laplacian), bound)
        return symmetric_operator(len(graph), lambda block: recurrence.apply([series], block)[0])

    @abstractmethod
    def _remap(self, eigenvalues: np.ndarray, size: int) -> np.ndarray:
        """Return g(λ) ≥ 0 for eigenvalues, the largest among them, of a graph of this size."""

    def _gains(self, spectrum: np.ndarray) -> np.ndarray:
        """Return K's eigenvalues for a Laplacian's whole spectrum."""
        with np.errstate(over="ignore"):
            gains = self._remap(spectrum, len(spectrum))
        if not np.isfinite(gains).all():
            raise HaltingError(f"The values of {self} overflow on this graph. Scale the weights.")
        return gains

    def _check_components(self, count: int) -> None:
        """Refuse a number of components that makes the kernel singular. Most accept any."""
        return

    def _fades(self) -> bool:
        """Whether K falls to 0 with distance. With a pole of 1/r at 0, it passes through 0."""
        return True

    def _bound(self, graph: WeightedGraph) -> float:
        return spectral_bound(graph, self.laplacian)

    def _solver(self, graph: WeightedGraph, tolerance: float) -> BlockMap | None:
        """Return X ↦ KX if that is better solved for than summed as a series."""
        return None

    def _series(self, graph: WeightedGraph, tolerance: float) -> tuple[float, np.ndarray]:
        """Return a bound on the spectrum, and g's Chebyshev series up to it."""
        bound = self._bound(graph)
        return bound, coefficients(partial(self._remap, size=len(graph)), bound, tolerance)


@dataclass(frozen=True)
class _SigmaKernel(LaplacianKernel):
    sigma: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if as_float(self.sigma) < 0:
            raise HaltingError(
                f"sigma is {self.sigma}, which rewards rough functions, and the kernel need not "
                "be positive semidefinite. Give a positive number."
            )
        self._settle("sigma", positive("sigma", self.sigma))


@dataclass(frozen=True)
class Regularized(_SigmaKernel):
    """K = (I + σL)⁻¹, from r(λ) = 1 + σλ.

    >>> Regularized(sigma=1).matrix([[0, 1], [1, 0]]).round(3)
    array([[0.667, 0.333],
           [0.333, 0.667]])
    """

    name = "regularized"

    def _remap(self, eigenvalues: np.ndarray, size: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return 1 / (1 + self.sigma * eigenvalues)

    def _solver(self, graph: WeightedGraph, tolerance: float) -> BlockMap | None:
        if self.sigma * self._bound(graph) < _SOLVE_FROM:
            return None
        # K is the identity on the null space. Without it the system stays regular however large σ.
        null = null_space(graph, self.laplacian)
        invert = inverse_map(graph, self.laplacian, tolerance, shift=1 / self.sigma)
        return lambda block: null @ (null.T @ block) + invert(block) / self.sigma


@dataclass(frozen=True)
class Diffusion(_SigmaKernel):
    """K = exp(−σL), from r(λ) = exp(σλ)."""

    name = "diffusion"

    def _remap(self, eigenvalues: np.ndarray, size: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(-self.sigma * eigenvalues)


@dataclass(frozen=True)
class PStep(LaplacianKernel):
    """K = (aI − N)ᵖ with a ≥ 2, the p-step random walk. On L it needs a ≥ λ_max."""

    name = "p-step"
    p: int = 4
    a: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("p", whole("p", self.p, 1))
        self._settle("a", positive("a", self.a))
        if self.laplacian == "normalized":
            self._check_largest(2.0)
        if abs(self.p * np.log10(self.a)) > 300:
            raise HaltingError(f"aᵖ = {self.a:g}^{self.p} is outside floating point. Lower p.")

    def _check_largest(self, eigenvalue: float) -> None:
        if eigenvalue > self.a * (1 + 1e-10):
            raise HaltingError(
                f"a is {self.a:g}, but the {self.laplacian} Laplacian has eigenvalues up to "
                f"{eigenvalue:.12g}, so aI − L is not positive semidefinite. Raise a to that."
            )

    def _remap(self, eigenvalues: np.ndarray, size: int) -> np.ndarray:
        self._check_largest(eigenvalues.max())
        return (self.a - eigenvalues).clip(min=0) ** self.p

    def _bound(self, graph: WeightedGraph) -> float:
        bound = super()._bound(graph)
        if bound > self.a:
            laplacian = graph.laplacian(self.laplacian)
            if laplacian.count_nonzero():
                start = np.random.default_rng(0).standard_normal(len(graph))
                try:
                    self._check_largest(eigsh(laplacian, 1, v0=start, maxiter=300)[0][0])
                except ArpackNoConvergence:
                    raise HaltingError(
                        f"Could not show that a = {self.a:g} is at least the Laplacian's largest "
                        f"eigenvalue. Any a ≥ {bound:.12g} is safe."
                    ) from None
        return min(bound, self.a)


@dataclass(frozen=True)
class InverseCosine(LaplacianKernel):
    """K = cos(πN/4), from r(λ) = 1/cos(πλ/4)."""

    name = "inverse-cosine"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.laplacian != "normalized":
            raise HaltingError(
                "inverse-cosine needs the normalized Laplacian: cos(πλ/4) turns negative beyond "
                "λ = 2, so on the combinatorial one it is not positive semidefinite."
            )

    def _remap(self, eigenvalues: np.ndarray, size: int) -> np.ndarray:
        return np.cos(np.pi * eigenvalues / 4).clip(min=0)


def _invert_nonzero(eigenvalues: np.ndarray) -> np.ndarray:
    if np.any((eigenvalues > 0) & (eigenvalues < _ROUNDING * eigenvalues.max())):
        raise HaltingError(
            "The Laplacian is numerically singular: some edges are so light that a non-zero "
            "eigenvalue is lost in rounding. Drop those edges, or use the regularized kernel."
        )
    return 1 / np.where(eigenvalues > 0, eigenvalues, np.inf)


@dataclass(frozen=True)
class Pseudoinverse(LaplacianKernel):
    """K = L†, from r(λ) = λ. It discards which component a vertex is in."""

    name = "pseudoinverse"

    def _remap(self, eigenvalues: np.ndarray, size: int) -> np.ndarray:
        return _invert_nonzero(eigenvalues)

    def _fades(self) -> bool:
        return False

    def _solver(self, graph: WeightedGraph, tolerance: float) -> BlockMap:
        return inverse_map(graph, self.laplacian, tolerance)


@dataclass(frozen=True)
class Google(_SigmaKernel):
    """K = (11ᵀ + σL)⁻¹ = L†/σ + 11ᵀ/n², on the combinatorial Laplacian of a connected graph."""

    name = "google"
    laplacian: str = field(default="combinatorial", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.laplacian != "combinatorial":
            raise HaltingError(
                "google needs the combinatorial Laplacian: 1 is not an eigenvector of the "
                "normalized one, so (11ᵀ + σN)⁻¹ is not a function of N."
            )

    def _check_components(self, count: int) -> None:
        if count > 1:
            raise HaltingError(
                f"google needs a connected graph: with {count:,} components, 11ᵀ + σL is "
                "singular. Use the regularized or the pseudoinverse kernel."
            )

    def _remap(self, eigenvalues: np.ndarray, size: int) -> np.ndarray:
        return np.where(eigenvalues > 0, _invert_nonzero(eigenvalues) / self.sigma, 1 / size)

    def _fades(self) -> bool:
        return False

    def _solver(self, graph: WeightedGraph, tolerance: float) -> BlockMap:
        self._check_components(graph.n_components)
        invert = inverse_map(graph, self.laplacian, tolerance)
        return lambda block: invert(block) / self.sigma + block.mean(axis=0) / len(graph)


@dataclass(frozen=True)
class FromRegularizer(LaplacianKernel):
    """K = r(L)† for any regulariser r ≥ 0, a function from an array of eigenvalues to an array.

    Where r is zero or infinite, the kernel's eigenvalue is zero.

    >>> FromRegularizer(lambda x: x**2).matrix([[0, 1], [1, 0]]).round(3)
    array([[ 0.125, -0.125],
           [-0.125,  0.125]])
    """

    name = "regularizer"
    r: Callable[[np.ndarray], Any]

    def _penalties(self, eigenvalues: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            try:
                values = np.asarray(self.r(eigenvalues.copy()), dtype=np.float64)
                return np.broadcast_to(values, eigenvalues.shape)
            except (TypeError, ValueError) as error:
                raise HaltingError(
                    f"r must map an array of eigenvalues to an array of that shape: {error}"
                ) from error

    def _remap(self, eigenvalues: np.ndarray, size: int) -> np.ndarray:
        penalties = self._penalties(eigenvalues)
        # A root of r is met only up to the eigenvalue's rounding, and 1/r must not blow that up.
        # It shows as a small r that doubles within that distance. λ = 0 is exact.
        step = _ROUNDING * eigenvalues.max() * (eigenvalues > 0)
        nearby = np.fmax(*(np.abs(self._penalties(eigenvalues + s)) for s in (-step, step)))
        roots = (penalties == 0) | (np.abs(penalties) < np.minimum(nearby / 2, 1))
        bad = ~roots & ~(penalties > 0)
        if bad.any():
            raise HaltingError(
                f"r({eigenvalues[bad][0]:g}) is {penalties[bad][0]:g}, so the kernel is not "
                "positive semidefinite. A regulariser must be at least 0 on the whole spectrum."
            )
        return 1 / np.where(roots, np.inf, penalties)

    def _fades(self) -> bool:
        return bool(self._penalties(np.zeros(1))[0])

    def _series(self, graph: WeightedGraph, tolerance: float) -> tuple[float, np.ndarray]:
        if not self._fades():
            raise HaltingError(
                "r(0) is 0, so 1/r has a pole that no polynomial follows. Use the dense matrix, "
                "the pseudoinverse kernel, or add a small constant to r."
            )
        return super()._series(graph, tolerance)


@dataclass(frozen=True)
class PageRank:
    """Personalised PageRank, for `rank`: the share of its time that a walk spends at each vertex.

    With probability `alpha` the walk follows an edge, and otherwise it returns to a seed. The
    shares are proportional to D^½(I + σN)⁻¹D^-½y with σ = α/(1 − α). They are not symmetric, so
    this is no kernel.
    """

    name: ClassVar[str] = "pagerank"
    alpha: float = 0.85

    def __post_init__(self) -> None:
        if not 0 < as_float(self.alpha) < 1:
            raise HaltingError(f"alpha must be a number between 0 and 1, not {self.alpha!r}.")
        object.__setattr__(self, "alpha", float(self.alpha))

    def __str__(self) -> str:
        return f"{self.name} alpha={self.alpha:g}"

    def _kernel(self) -> Regularized:
        return Regularized(self.alpha / (1 - self.alpha))

    def _outflow(self, graph: WeightedGraph) -> np.ndarray:
        """Return the factors that turn the kernel's product with D^-½y into shares, up to scale."""
        # With no edge to follow, the walk returns.
        return np.where(graph.degrees > 0, np.sqrt(graph.degrees), 1 - self.alpha)
