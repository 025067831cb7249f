"""Personalised PageRank, as the regularised kernel between two scalings by the degrees."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from halting.errors import HaltingError
from halting.laplacian.graph import WeightedGraph, null_direction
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

    def _shares(self, graph: WeightedGraph, spread: np.ndarray) -> np.ndarray:
        """Return PageRank from `spread`, which is the kernel's product with D^-½y."""
        shares = spread.clip(min=0) * null_direction(graph, "normalized")
        shares[graph.degrees == 0] *= 1 - self.alpha  # with no edge to follow, the walk returns
        return shares / shares.sum()
