"""Kernels by their command-line names and ``NAME=VALUE`` parameters."""

from collections.abc import Iterable
from dataclasses import fields
from itertools import product
from typing import Any

from halting.errors import HaltingError, suggest
from halting.laplacian import kernels
from halting.laplacian.kernels import LaplacianKernel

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


def named_kernels(name: str, params: Iterable[str], laplacian: str | None) -> list[LaplacianKernel]:
    """Return one kernel for each combination of the parameters' comma-separated values.

    >>> [str(kernel) for kernel in named_kernels("p-step", ["p=2,4"], None)]
    ['p-step p=2 a=2', 'p-step p=4 a=2']
    """
    if name not in KERNELS:
        raise HaltingError(f"There is no kernel named {name!r}. {suggest(name, KERNELS)}")
    valid = [item.name for item in fields(KERNELS[name]) if item.name != "laplacian"]
    grid: dict[str, list[Any]] = {"laplacian": [laplacian]} if laplacian else {}
    for param in params:
        key, equals, values = (part.strip() for part in param.partition("="))
        if not equals:
            raise HaltingError(f"--param {param}: write NAME=VALUE, such as sigma=5.")
        if key not in valid:
            hint = suggest(key, valid) if valid else "It takes none."
            raise HaltingError(f"--param {param}: {name} has no parameter {key!r}. {hint}")
        try:
            numbers = [(int if key == "p" else float)(value) for value in values.split(",")]
        except ValueError:
            kind = "a whole number" if key == "p" else "a number"
            raise HaltingError(f"--param {param}: {key} must be {kind}.") from None
        grid.setdefault(key, []).extend(numbers)
    settings = dict.fromkeys(product(*grid.values()))
    return [KERNELS[name](**dict(zip(grid, values, strict=True))) for values in settings]
