"""The kernels that cross-validation chooses among: named, listed, or on the default grid."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain, product
from typing import Any

import numpy as np

from halting.arrays import Floats
from halting.bootstrap import corrected_score
from halting.errors import HaltingError, HaltingWarning, suggest
from halting.laplacian.graph import WeightedGraph
from halting.laplacian.kernels import (
    Diffusion,
    Google,
    InverseCosine,
    LaplacianKernel,
    PageRank,
    Pseudoinverse,
    PStep,
    Regularized,
)
from halting.parameters import parse_assignments

KERNELS: dict[str, type[LaplacianKernel]] = {
    kernel.name: kernel
    for kernel in (Regularized, Diffusion, PStep, InverseCosine, Google, Pseudoinverse)
}
RANKERS = {**KERNELS, PageRank.name: PageRank}

SIGMAS = (1.0, 3.0, 10.0, 30.0, 100.0)


def named_kernels(
    name: str, params: Iterable[str], laplacian: str | None, kinds: Mapping[str, Any] = KERNELS
) -> list[Any]:
    """Return one kernel for each combination of the parameters' comma-separated values.

    >>> [str(kernel) for kernel in named_kernels("p-step", ["p=2,4"], None)]
    ['p-step p=2 a=2', 'p-step p=4 a=2']
    """
    if name not in kinds:
        hint = "It serves `rank` only." if name in RANKERS else suggest(name, kinds)
        raise HaltingError(f"There is no kernel named {name!r}. {hint}")
    known = [item.name for item in fields(kinds[name])]
    if laplacian and "laplacian" not in known:
        raise HaltingError(f"{name} has no choice of Laplacian. Leave out --laplacian.")
    valid = [key for key in known if key != "laplacian"]
    grid = {"laplacian": [laplacian]} if laplacian else {}
    for key, lists in parse_assignments(params).items():
        if key not in valid:
            hint = suggest(key, valid) if valid else "It takes none."
            raise HaltingError(f"--param {key}: {name} has no parameter {key!r}. {hint}")
        grid[key] = list(chain.from_iterable(lists))
    settings = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return list(dict.fromkeys(kinds[name](**setting) for setting in settings))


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
