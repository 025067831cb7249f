"""The kernels that cross-validation chooses among."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from halting.arrays import Floats
from halting.bootstrap import corrected_score
from halting.errors import HaltingError, HaltingWarning
from halting.laplacian.graph import WeightedGraph
from halting.laplacian.kernels import Diffusion, LaplacianKernel

SIGMAS = (1.0, 3.0, 10.0, 30.0, 100.0)


def as_candidates(kernel: Any, kinds: Any = LaplacianKernel) -> list[Any]:
    """Return one kernel of these `kinds` or several as a list. None is diffusion at each σ."""
    if kernel is None:
        return [Diffusion(sigma) for sigma in SIGMAS]
    candidates = list(kernel) if isinstance(kernel, Iterable) else [kernel]
    if not candidates or not all(isinstance(item, kinds) for item in candidates):
        raise HaltingError(
            f"kernel is {kernel!r}. Give a kernel such as Diffusion(sigma=5), or a list of them."
        )
    return candidates


def sigma_grid(kernel: LaplacianKernel, graph: WeightedGraph) -> list[LaplacianKernel]:
    """Return the kernel at each default σ, or alone if it has none.

    For L the grid is divided by the median degree, so that neither the weights' unit nor an
    outlying weight matters. Self loops and isolated vertices, which L ignores, are left out.
    """
    if not hasattr(kernel, "sigma"):
        return [kernel]
    unit = 1.0
    if kernel.laplacian == "combinatorial":
        degrees = graph.laplacian("combinatorial").diagonal()
        unit = float(np.median(degrees[degrees > 0])) if degrees.any() else 1.0
    settings: list[dict[str, Any]] = [{"sigma": float(f"{sigma / unit:.3g}")} for sigma in SIGMAS]
    return [replace(kernel, **setting) for setting in settings]


def chosen_mean(merits: Floats, seed: int) -> float:
    """Return the mean merit to expect of the best candidate, allowing for its having been chosen.

    `merits` has a row for each candidate, and a column for each held-out vertex.
    """
    if len(merits) == 1:
        return float(merits.mean())
    units = np.arange(merits.shape[1])
    return corrected_score(lambda items: merits[:, items].mean(axis=1), units, seed=seed)


def without_choice(candidates: Sequence[Any], what: str) -> Any:
    """Return the middle candidate, when there are too few of `what` to cross-validate."""
    middle = candidates[len(candidates) // 2]
    if len(candidates) > 1:
        message = f"There are too few {what} to cross-validate, so {middle} is used."
        warnings.warn(message, HaltingWarning, stacklevel=4)
    return middle
