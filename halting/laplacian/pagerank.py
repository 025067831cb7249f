"""Personalised PageRank, as the regularised kernel between two scalings by the degrees."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from halting.errors import HaltingError
from halting.laplacian.graph import WeightedGraph
from halting.laplacian.kernels import Regularized
from halting.parameters import as_float


@dataclass(frozen=True)
class PageRank:
    """The share of its time that a walk spends at each vertex, for `rank`.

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
