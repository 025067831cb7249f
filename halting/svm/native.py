"""What the compiled solver needs from below numba: one BLAS routine and vector tricks.

SciPy's routine is linked by name, because code that holds its address cannot be cached.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types

from halting.arrays import Floats
from halting.jit import compiled, intrinsic

vectorised = compiled

binding.add_symbol(
    "halting_dsyrk", extending.get_cython_function_address("scipy.linalg.cython_blas", "dsyrk")
)
_dsyrk: Any = types.ExternalFunction("halting_dsyrk", types.void(*[types.voidptr] * 10))


@intrinsic
def _ref(_context: Any, value: Any) -> Any:
    """Pass a scalar by reference, as Fortran wants it."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            slot = builder.alloca(arguments[0].type)
        builder.store(arguments[0], slot)
        return builder.bitcast(slot, ir.IntType(8).as_pointer())

    return types.voidptr(value), emit


_INDEX_BITS = (1 << 20) - 1  # a Gram matrix with more rows would need 8 TB


@compiled
def ranked(score: float, index: int) -> Any:
    """Pack a score and its index into an integer that sorts as the score does, to 32 bits.

    A maximum of integers is vectorised by the compiler; a search for the best index is not.
    """
    bits = np.float64(score).view(np.int64)
    return ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~_INDEX_BITS) | index


@compiled
def index_of(rank: int) -> int:
    """Return the index that `ranked` packed."""
    return rank & _INDEX_BITS


@compiled
def add_outer_products(matrix: Floats, rows: Floats, sign: float) -> None:
    """Add sign·rowsᵀ·rows to the upper triangle of `matrix`, which Fortran sees as the lower."""
    size, count = _ref(np.int32(len(matrix))), _ref(np.int32(len(rows)))
    lower, plain = _ref(np.uint8(ord("L"))), _ref(np.uint8(ord("N")))
    _dsyrk(lower, plain, size, count, _ref(sign), rows.ctypes, size, _ref(1.0), matrix.ctypes, size)
