"""Arithmetic on whole cache lines, for compiled loops.

A sparse product spends its time waiting for its neighbours' rows, and memory delivers 64 bytes
whatever is asked for. So vectors go through it in groups that fill a line: 8 in double precision,
or 16 in single. Each lane is computed on its own, so a result does not depend on its group.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from halting.jit import intrinsic

LINE_BYTES = 64
_ALIGNMENT = LINE_BYTES // 2  # of the half lines
_INT = ir.IntType(32)


def lanes(dtype: type) -> int:
    """Return how many numbers fill a line."""
    return LINE_BYTES // np.dtype(dtype).itemsize


def zero_lines(count: int, dtype: type, columns: int) -> np.ndarray:
    """Return zeros of shape (count, lanes), with each row on a cache line of its own.

    If half a line holds the `columns`, the shape is (count, 1, lanes / 2), and twice as many rows
    stay in the cache. A loop is compiled for a number of axes, so the extra one tells it the width.
    """
    row = (lanes(dtype),) if 2 * columns > lanes(dtype) else (1, lanes(dtype) // 2)
    size = count * row[-1] * np.dtype(dtype).itemsize
    spare = np.zeros(size + LINE_BYTES, np.uint8)
    start = -spare.ctypes.data % LINE_BYTES
    return spare[start : start + size].view(dtype).reshape(count, *row)


def first_lanes(lines: np.ndarray, columns: int) -> np.ndarray:
    """Return a view of `zero_lines`, of shape (count, columns)."""
    return lines.reshape(len(lines), lines.shape[-1])[:, :columns]


class _Line(types.Type):
    """One row of `zero_lines`, held in registers."""

    def __init__(self, lines: Any) -> None:
        self.number = lines.dtype
        self.width = 8 * LINE_BYTES // self.number.bitwidth // (1 if lines.ndim == 2 else 2)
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
def load(_context: Any, lines: Any, row: Any) -> Any:
    """Return lines[row]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=_ALIGNMENT)

    return _Line(lines)(lines, types.intp), emit


@intrinsic
def store(_context: Any, lines: Any, row: Any, line: Any) -> Any:
    """Set lines[row]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], address, align=_ALIGNMENT)

    return types.void(lines, types.intp, line), emit


@intrinsic
def prefetch(_context: Any, lines: Any, row: Any) -> Any:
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
def negated(_context: Any, line: Any) -> Any:
    """Return −line."""
    return line(line), lambda _context, builder, _signature, arguments: builder.fneg(*arguments)


@intrinsic
def add_scaled(_context: Any, total: Any, factor: Any, line: Any) -> Any:
    """Return total + factor·line."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        total, factor, line = arguments
        first = builder.insert_element(line.type(None), factor, _INT(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(_INT, line.type.count)(None))
        return builder.fadd(total, builder.fmul(spread, line))

    return total(total, total.number, total), emit
