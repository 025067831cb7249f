"""Kernels by their command-line names and ``NAME=VALUE`` parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from itertools import chain, product
from typing import Any

from halting.errors import HaltingError, suggest
from halting.laplacian import kernels
from halting.laplacian.kernels import LaplacianKernel
from halting.laplacian.pagerank import PageRank
from halting.parameters import parse_assignments

KERNELS: dict[str, type[LaplacianKernel]] = {
    kernel.name: kernel
    for kernel in (
        kernels.Regularized,
        kernels.Diffusion,
        kernels.PStep,
        kernels.InverseCosine,
        kernels.Google,
        kernels.Pseudoinverse,
    )
}
RANKERS = {**KERNELS, PageRank.name: PageRank}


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
