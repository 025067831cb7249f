"""What the compiled solver needs from below numba: two BLAS routines and a vectorised argmax.

SciPy's routines are linked by name, because code that holds their addresses cannot be cached.
Our matrices are stored by rows, so the upper triangle is what Fortran calls the lower.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types

from halting.arrays import Floats
from halting.jit import borrowing, compiled, intrinsic

# `ranked` keeps an index in this many low bits. A Gram matrix with more rows would need 8 TB.
_INDEX_MASK = (1 << 20) - 1
_ALL_BUT_SIGN = (1 << 63) - 1
_LOWER, _LEFT, _PLAIN = np.uint8(ord("L")), np.uint8(ord("L")), np.uint8(ord("N"))


def _blas(name: str, n_arguments: int) -> Any:
    address = extending.get_cython_function_address("scipy.linalg.cython_blas", name)
    binding.add_symbol(f"halting_{name}", address)
    return types.ExternalFunction(f"halting_{name}", types.void(*[types.voidptr] * n_arguments))


_dsyrk, _dsymm = _blas("dsyrk", 10), _blas("dsymm", 12)


@intrinsic
def _ref(_context: Any, value: Any) -> Any:
    """Pass a scalar by reference, as Fortran wants it."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            slot = builder.alloca(arguments[0].type)
        builder.store(arguments[0], slot)
        return builder.bitcast(slot, ir.IntType(8).as_pointer())

    return types.voidptr(value), emit


@borrowing
def add_outer_products(matrix: Floats, rows: Floats, sign: float) -> None:
    """Add sign·rowsᵀ·rows to the upper triangle of the top left corner of `matrix`."""
    count, size = _ref(np.int32(rows.shape[0])), _ref(np.int32(rows.shape[1]))
    source, target = rows.ctypes, matrix.ctypes
    stride, one = _ref(np.int32(matrix.shape[1])), _ref(1.0)
    _dsyrk(_ref(_LOWER), _ref(_PLAIN), size, count, _ref(sign), source, size, one, target, stride)


@borrowing
def add_symmetric_product(out: Floats, rows: Floats, matrix: Floats, sign: float) -> None:
    """Add sign·rows·S to `out`, where S has the upper triangle of `matrix`'s top left corner."""
    count, size = _ref(np.int32(rows.shape[0])), _ref(np.int32(rows.shape[1]))
    side, half, stride = _ref(_LEFT), _ref(_LOWER), _ref(np.int32(matrix.shape[1]))
    a, b, c = matrix.ctypes, rows.ctypes, out.ctypes
    _dsymm(side, half, size, count, _ref(sign), a, stride, b, size, _ref(1.0), c, size)


@compiled
def ranked(score: float, index: int) -> Any:
    """Pack a score and its index into an integer that sorts as the score does, to 32 bits.

    A maximum of integers is vectorised by the compiler; a search for the best index is not.
    """
    bits = np.float64(score).view(np.int64)
    ordered = bits ^ ((bits >> 63) & _ALL_BUT_SIGN)  # negative floats sort backwards as integers
    return (ordered & ~_INDEX_MASK) | index


@compiled
def index_of(rank: int) -> int:
    """Return the index that `ranked` packed."""
    return rank & _INDEX_MASK
