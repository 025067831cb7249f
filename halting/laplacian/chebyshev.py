"""g(L)X by a Chebyshev series whose degree follows from the tolerance."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from scipy import fft, sparse

from halting.errors import HaltingError
from halting.jit import compiled

_EPSILON = np.finfo(float).eps
_SAMPLES = [2**power for power in range(12, 21, 2)]
_LOOKAHEAD = 16  # matrix entries; enough to cover the latency of main memory


def coefficients(
    function: Callable[[np.ndarray], np.ndarray], bound: float, tolerance: float
) -> np.ndarray:
    """Return the shortest Chebyshev series within tolerance × max |g| of g on [0, bound].

    The error counted is the sum of the omitted coefficients, plus the effect of rounding.

    >>> len(coefficients(lambda x: np.cos(np.pi * x / 4), 2.0, 1e-8)) - 1
    8
    """
    for samples in _SAMPLES:
        # These nodes include λ = 0, so a kernel's peak there is seen however narrow it is.
        values = function(bound * np.cos(np.linspace(0, np.pi / 2, samples + 1)) ** 2)
        scale = np.abs(values).max() or 1.0
        series = fft.dct(values / scale, type=1) / samples
        series[[0, -1]] /= 2
        magnitudes = np.where(np.abs(series) > _EPSILON / 2, np.abs(series), 0)
        omitted = np.cumsum(magnitudes[::-1])[::-1][1:]
        # Trust the samples only if they resolve four times the degree that is needed.
        if omitted[samples // 4] > tolerance / 10:
            continue
        # Rounding moves an eigenvalue by about ε, and T_k has slope up to k².
        slopes = np.cumsum(magnitudes * (4 + np.arange(samples + 1.0) ** 2))[:-1]
        errors = omitted + 2 * _EPSILON * slopes
        if errors.min() > tolerance:
            raise HaltingError(
                f"Rounding limits this kernel's matrix-free accuracy to about {errors.min():.1e}, "
                f"and the tolerance is {tolerance:g}. Loosen the tolerance."
            )
        return scale * series[: np.argmax(errors <= tolerance) + 1]
    raise HaltingError(
        f"No polynomial of degree up to {_SAMPLES[-1] // 4:,} is within {tolerance:g} of this "
        f"kernel on [0, {bound:g}]: it is too steep or not continuous. Use a smoother kernel, a "
        "looser tolerance or the dense matrix."
    )


def apply_series(
    laplacian: sparse.csr_array, bound: float, series: np.ndarray, block: np.ndarray
) -> np.ndarray:
    """Return Σₖ cₖ Tₖ(2L/bound − I) X by Clenshaw's recurrence, with two work arrays like X."""
    block = np.ascontiguousarray(block, dtype=np.float64)
    matrix = (laplacian.indptr, laplacian.indices, laplacian.data)
    current, previous = series[-1] * block, np.zeros_like(block)
    for k in range(len(series) - 2, -1, -1):
        factor = 2.0 if k else 1.0
        _clenshaw_step(*matrix, 2 * factor / bound, factor, series[k], block, current, previous)
        current, previous = previous, current
    return current


def _prefetch_instruction(_: Any, address: Any) -> Any:
    """Ask the processor to start loading an address. It never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, integer = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        read, keep, data = integer(0), integer(3), integer(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), read, keep, data])

    return types.void(types.intp), generate


_prefetch: Any = intrinsic(_prefetch_instruction)


@compiled
def _clenshaw_step(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    scale: float,
    shift: float,
    coefficient: float,
    block: np.ndarray,
    current: np.ndarray,
    previous: np.ndarray,
) -> None:
    """Overwrite `previous` with coefficient·block + (scale·L − shift·I) current − previous."""
    size, width = block.shape
    start, stride, last = np.intp(current.ctypes.data), 8 * width, len(indices) - 1
    for row in range(size):
        for column in range(width):
            previous[row, column] = (
                coefficient * block[row, column]
                - shift * current[row, column]
                - previous[row, column]
            )
        for entry in range(indptr[row], indptr[row + 1]):
            # Neighbours are scattered in memory, and waiting for them would dominate the time.
            ahead = start + stride * indices[min(entry + _LOOKAHEAD, last)]
            _prefetch(ahead)
            _prefetch(ahead + stride // 2)
            _prefetch(ahead + stride - 1)
            neighbour, weight = np.uintp(indices[entry]), scale * data[entry]
            for column in range(width):
                previous[row, column] += weight * current[neighbour, column]
