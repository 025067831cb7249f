from numpy.typing import NDArray

from halting.arrays import Indices, Mask

def next_term(
    indptr: Indices,
    indices: NDArray,
    data: NDArray,
    current: NDArray,
    previous: NDArray,
    needed: Mask,
) -> None: ...
def add_rows(total: NDArray, factor: float, term: NDArray, rows: Indices) -> None: ...
