"""Eight doubles that compiled code treats as one value.

The rows of a small graph's product are too short for the compiler to vectorise their loops, and
it would not reorder a sum to do so. Here the order is written out. LLVM splits a value into as many
registers as the processor needs, so every processor computes the same bits.

Arithmetic operators work lane by lane, and a float stands for eight copies of itself.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from halting.jit import compiled, intrinsic

LANES = 8
# For annotations: such a value exists only inside compiled code.
Lanes = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, own_type: Any) -> None:
        super().__init__(manager, own_type, _DOUBLES)


_LANES = _LanesType()


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    """Pick lanes by number, where those of `second` follow those of `first`."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), LANES), order)
    return builder.shuffle_vector(first, second, mask)


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _DOUBLES:
        return value
    one = builder.insert_element(ir.Constant(_DOUBLES, None), value, ir.IntType(32)(0))
    return _shuffle(builder, one, one, [0] * LANES)


def _lanewise(emit: Callable[..., Any], *operands: Any, result: Any = _LANES) -> Any:
    """Return an intrinsic's signature and code, where `emit` takes a builder and vectors."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(builder, value) for value in values))

    return result(*(one if one == _LANES else types.float64 for one in operands)), generate


def _call(builder: Any, name: str, *values: Any) -> Any:
    signature = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v8f64")
    return builder.call(function, values)


def _define(symbol: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_context: Any, a: Any, b: Any) -> Any:
        return _lanewise(instruction, a, b)

    @overload(symbol)
    def choose(a, b):  # type: ignore[no-untyped-def]  # numba compares it with the lambda
        return (lambda a, b: apply(a, b)) if _LANES in (a, b) else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)


@intrinsic
def spread(_context: Any, value: Any) -> Any:
    """Return a float in every lane."""
    return _lanewise(lambda _builder, lanes: lanes, value)


@intrinsic
def fused(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a·b + c with a single rounding."""
    return _lanewise(lambda builder, *values: _call(builder, "fma", *values), a, b, c)


@intrinsic
def absolute(_context: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: _call(builder, "fabs", value), a)


@intrinsic
def root(_context: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: _call(builder, "sqrt", value), a)


def _choice(comparison: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), yes, no)

    return emit


@intrinsic
def if_equal(_context: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """Return `yes` in the lanes where a = b, and `no` in the others."""
    return _lanewise(_choice("=="), a, b, yes, no)


@intrinsic
def if_above(_context: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """Return `yes` in the lanes where a > b, and `no` in the others."""
    return _lanewise(_choice(">"), a, b, yes, no)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return _choice(">")(builder, a, b, a, b)


@intrinsic
def larger(_context: Any, a: Any, b: Any) -> Any:
    """Return the larger of a and b in each lane, or b if either is NaN."""
    return _lanewise(_larger, a, b)


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        for half in (4, 2, 1):
            other = _shuffle(builder, value, value, [lane ^ half for lane in range(LANES)])
            value = combine(builder, value, other)
        return builder.extract_element(value, ir.IntType(32)(0))

    return emit


@intrinsic
def total(_context: Any, a: Any) -> Any:
    """Return the sum of the lanes."""
    return _lanewise(_fold(ir.IRBuilder.fadd), a, result=types.float64)


@intrinsic
def largest(_context: Any, a: Any) -> Any:
    """Return the largest of the lanes."""
    return _lanewise(_fold(_larger), a, result=types.float64)


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    """Return a pointer to eight items of a contiguous array, checked if numba checks bounds."""
    if array_type.layout != "C" or array_type.dtype != types.float64:
        raise TypeError(f"Lanes need a contiguous array of doubles, not {array_type}.")
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for end in (position, builder.add(position, position.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, end, view.nitems)
    return builder.bitcast(builder.gep(view.data, [position]), _DOUBLES.as_pointer())


@intrinsic
def load(_context: Any, array: Any, position: Any) -> Any:
    """Return ``array.flat[position:position + 8]``."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=8)

    return _LANES(array, types.int64), emit


@intrinsic
def store(_context: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Set ``array.flat[position:position + 8]``."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, *values[:2])
        builder.store(_spread(builder, values[2]), address, align=8)

    return types.none(array, types.int64, lanes if lanes == _LANES else types.float64), emit


@intrinsic
def load_columns(_context: Any, array: Any, position: Any, stride: Any) -> Any:
    """Return the eight columns of the square whose rows start at position + i·stride."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, first, step = values
        starts = (builder.add(first, builder.mul(step, step.type(i))) for i in range(LANES))
        rows = [builder.load(_address(context, builder, array, data, at), align=8) for at in starts]
        # Each round exchanges one bit of the row's number with that bit of the lane's.
        for bit in (1, 2, 4):
            low = [lane - bit + LANES if lane & bit else lane for lane in range(LANES)]
            for row in (row for row in range(LANES) if not row & bit):
                a, b = rows[row], rows[row + bit]
                rows[row] = _shuffle(builder, a, b, low)
                rows[row + bit] = _shuffle(builder, a, b, [lane + bit for lane in low])
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(_LANES, LANES)(array, types.int64, types.int64), emit


@intrinsic
def _power_of_two(_context: Any, shifted: Any) -> Any:
    """Return 2ⁿ, given n + _ROUNDER, whose last bits are those of n."""

    def emit(builder: Any, value: Any) -> Any:
        biased = builder.add(builder.bitcast(value, _INTEGERS), _INTEGERS([1023] * LANES))
        return builder.bitcast(builder.shl(biased, _INTEGERS([52] * LANES)), _DOUBLES)

    return _lanewise(emit, shifted)


# A double of this size has no fraction, so adding it rounds to a whole number.
_ROUNDER = 1.5 * 2.0**52
_LN2 = math.log(2)
_LN2_REST = 2.3190468138462996e-17  # ln 2 − _LN2
# For |r| ≤ ½·ln 2, the terms of exp(r) after r¹³/13! are below 1e-17.
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
# exp(−708) is about the smallest double that has all its digits.
FADED = 708.0


@compiled
def fade(x: Lanes) -> Lanes:
    """Return exp(−x) for x ≥ 0, to within two units in the last place, or 0 beyond `FADED`."""
    shifted = fused(x, -1 / _LN2, _ROUNDER)
    minus_n = _ROUNDER - shifted
    rest = fused(minus_n, _LN2_REST, fused(minus_n, _LN2, 0.0 - x))
    series = spread(_TAYLOR[0])
    for power in range(1, len(_TAYLOR)):
        series = fused(series, rest, _TAYLOR[power])
    return if_above(x, FADED, 0.0, series * _power_of_two(shifted))
