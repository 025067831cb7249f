"""g(L)X by a Chebyshev series whose degree follows from the tolerance.

A sparse product spends its time waiting for its neighbours' rows, and memory delivers 64 bytes
whatever is asked for. So vectors go through it in groups that fill a cache line: 8 in double
precision, or 16 in single. Each lane is computed on its own, so no result depends on its group.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model
from scipy import fft, sparse

from halting.errors import HaltingError
from halting.jit import compiled, intrinsic

_EPSILON = np.finfo(float).eps
_SAMPLES = [2**power for power in range(12, 21, 2)]
_LOOKAHEAD = 32  # matrix entries; enough to cover the latency of main memory
# The vertices that the rows of a block stand for. A slice takes them all.
Rows = np.ndarray | slice
EVERY = slice(None)

_LINE_BYTES = 64
_ALIGNMENT = _LINE_BYTES // 2  # of the half lines
_INT = ir.IntType(32)


def coefficients(
    function: Callable[[np.ndarray], np.ndarray], bound: float, tolerance: float
) -> np.ndarray:
    """Return the shortest Chebyshev series within tolerance × max |g| of g on [0, bound].

    The error counted is the sum of the omitted coefficients, plus the effect of rounding.

    >>> len(coefficients(lambda x: np.cos(np.pi * x / 4), 2.0, 1e-8)) - 1
    8
    """
    for samples in _SAMPLES:
        # These nodes include λ = 0 exactly, so a kernel's peak there is seen however narrow it is.
        values = function(bound * np.sin(np.linspace(np.pi / 2, 0, samples + 1)) ** 2)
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


def shortened(series: np.ndarray, error: float) -> np.ndarray:
    """Return a series without the last terms, whose magnitudes sum to `error` at most."""
    omitted = np.cumsum(np.abs(series[::-1]))[::-1]
    return series[: max(1, np.count_nonzero(omitted > error))]


class Recurrence:
    """Tₖ₊₁ = 2ATₖ − Tₖ₋₁ for A = 2L/bound − I, whose spectrum lies in [−1, 1].

    Every series in one Laplacian is a sum of the same terms TₖX, so one pass serves them all.
    """

    def __init__(
        self, laplacian: sparse.csr_array, bound: float, dtype: type = np.float64, jobs: int = 1
    ) -> None:
        self.size, self.dtype, self.jobs = laplacian.shape[0], dtype, jobs
        twice = laplacian * (4 / bound) - 2 * sparse.eye_array(self.size, format="csr")
        self._twice = (twice.indptr, twice.indices, twice.data.astype(dtype, copy=False))

    def apply(
        self,
        series: Sequence[np.ndarray],
        block: np.ndarray,
        sources: Rows = EVERY,
        rows: Rows = EVERY,
        steps: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return (Σₖ cₖTₖ)[rows, sources] @ block for each series: (series, rows, columns).

        `steps` may give each vertex a lower bound on its distance from the `sources` and from the
        `rows`, as far as these are arrays. Term k is zero beyond k steps from the sources, and the
        result reads it only within (degree − k) steps of the rows, so the rest is skipped.
        """
        degree = max(map(len, series)) - 1
        near = np.zeros(self.size) if steps is None else steps
        wanted, width = np.arange(self.size)[rows], _lanes(self.dtype)
        result = np.empty((len(series), len(wanted), block.shape[1]))
        abandoned = Event()

        def fill(start: int) -> None:
            columns = block[:, start : start + width]
            count = columns.shape[1]
            current, previous = (_zero_lines(self.size, self.dtype, count) for _ in range(2))
            _first_lanes(current, count)[sources] = columns
            totals = [_zero_lines(len(wanted), self.dtype, count) for _ in series]
            for k in range(degree + 1):
                if abandoned.is_set():
                    return
                if k:
                    reach = min(
                        np.inf if sources is EVERY else k, np.inf if rows is EVERY else degree - k
                    )
                    _next_term(self._twice, current, previous, near <= reach)
                    current, previous = previous, current
                if k == 1:
                    current /= 2  # T₁ = AT₀
                for terms, total in zip(series, totals, strict=True):
                    if k < len(terms):
                        _add_rows(total, terms[k], current, wanted)
            for part, total in zip(result, totals, strict=True):
                part[:, start : start + width] = _first_lanes(total, count)

        starts = range(0, block.shape[1], width)
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                list((pool.map if min(self.jobs, len(starts)) > 1 else map)(fill, starts))
            finally:
                abandoned.set()  # after Ctrl-C, the other threads stop at their next term
        return result


@compiled
def _next_term(
    matrix: tuple[np.ndarray, ...], current: np.ndarray, previous: np.ndarray, needed: np.ndarray
) -> None:
    """Overwrite the `needed` rows of `previous` with M·current − previous. Both are `_zero_lines`.

    `matrix` holds M's three arrays in CSR form.
    """
    indptr, indices, data = matrix
    # Unsigned positions spare the test for a negative index.
    ahead, last = np.uintp(_LOOKAHEAD), np.uintp(len(indices) - 1)
    for row in range(len(previous)):
        if not needed[row]:
            continue
        total = _negated(_load(previous, row))
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            # Neighbours are scattered in memory, and waiting for them would dominate the time.
            _prefetch(current, indices[min(entry + ahead, last)])
            total = _add_scaled(total, data[entry], _load(current, indices[entry]))
        _store(previous, row, total)


@compiled
def _add_rows(total: np.ndarray, factor: float, term: np.ndarray, rows: np.ndarray) -> None:
    """Add factor·term[rows] to `total`. Both are `_zero_lines`."""
    for place, row in enumerate(rows):
        _store(total, place, _add_scaled(_load(total, place), factor, _load(term, row)))


def _lanes(dtype: type) -> int:
    """Return how many numbers fill a line."""
    return _LINE_BYTES // np.dtype(dtype).itemsize


def _zero_lines(count: int, dtype: type, columns: int) -> np.ndarray:
    """Return zeros of shape (count, lanes), with each row on a cache line of its own.

    If half a line holds the `columns`, the shape is (count, 1, lanes / 2), and twice as many rows
    stay in the cache. A loop is compiled for a number of axes, so the extra one tells it the width.
    """
    row = (_lanes(dtype),) if 2 * columns > _lanes(dtype) else (1, _lanes(dtype) // 2)
    size = count * row[-1] * np.dtype(dtype).itemsize
    spare = np.zeros(size + _LINE_BYTES, np.uint8)
    start = -spare.ctypes.data % _LINE_BYTES
    return spare[start : start + size].view(dtype).reshape(count, *row)


def _first_lanes(lines: np.ndarray, columns: int) -> np.ndarray:
    """Return a view of `_zero_lines`, of shape (count, columns)."""
    return lines.reshape(len(lines), lines.shape[-1])[:, :columns]


class _Line(types.Type):
    """One row of `_zero_lines`, held in registers."""

    def __init__(self, lines: Any) -> None:
        self.number = lines.dtype
        self.width = 8 * _LINE_BYTES // self.number.bitwidth // (1 if lines.ndim == 2 else 2)
        super().__init__(f"Line({self.number}, {self.width})")


@register_model(_Line)
class _LineModel(models.PrimitiveModel):
    def __init__(self, manager: Any, line: _Line) -> None:
        number = manager.lookup(line.number).get_value_type()
        super().__init__(manager, line, ir.VectorType(number, line.width))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the address of the row that an intrinsic's first two arguments name."""
    kind = signature.args[0]
    array, place = context.make_array(kind)(context, builder, arguments[0]), arguments[1]
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, place, builder.extract_value(array.shape, 0))
    pointer = context.get_value_type(_Line(kind)).as_pointer()
    return builder.gep(builder.bitcast(array.data, pointer), [place])


@intrinsic
def _load(_context: Any, lines: Any, row: Any) -> Any:
    """Return lines[row]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=_ALIGNMENT)

    return _Line(lines)(lines, types.intp), emit


@intrinsic
def _store(_context: Any, lines: Any, row: Any, line: Any) -> Any:
    """Set lines[row]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], address, align=_ALIGNMENT)

    return types.void(lines, types.intp, line), emit


@intrinsic
def _prefetch(_context: Any, lines: Any, row: Any) -> Any:
    """Ask the processor to start loading lines[row]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        address = builder.bitcast(_address(context, builder, signature, arguments), pointer)
        read, keep, data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [address, read, keep, data])

    return types.void(lines, types.intp), emit


@intrinsic
def _negated(_context: Any, line: Any) -> Any:
    """Return −line."""
    return line(line), lambda _context, builder, _signature, arguments: builder.fneg(*arguments)


@intrinsic
def _add_scaled(_context: Any, total: Any, factor: Any, line: Any) -> Any:
    """Return total + factor·line."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        total, factor, line = arguments
        first = builder.insert_element(line.type(None), factor, _INT(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT, line.type.count)(None))
        return builder.fadd(total, builder.fmul(spread, line))

    return total(total, total.number, total), emit
