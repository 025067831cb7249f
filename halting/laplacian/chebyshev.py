"""g(L)X by a Chebyshev series whose degree follows from the tolerance.

A sparse product spends its time waiting for its neighbours' rows, and memory delivers 64 bytes
whatever is asked for. So vectors go through it in groups that fill a cache line: 8 in double
precision, or 16 in single. Each lane is computed on its own, so no result depends on its group.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
from scipy import fft, sparse

from halting.errors import HaltingError
from halting.laplacian._chebyshev import add_rows, next_term

_EPSILON = np.finfo(float).eps
_SAMPLES = [2**power for power in range(12, 21, 2)]
# The vertices that the rows of a block stand for. A slice takes them all.
Rows = np.ndarray | slice
EVERY = slice(None)

_LINE_BYTES = 64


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
        self._twice = (
            twice.indptr.astype(np.int64),
            twice.indices.astype(np.int32, copy=False),
            twice.data.astype(dtype, copy=False),
        )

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
            current[sources, :count] = columns
            totals = [_zero_lines(len(wanted), self.dtype, count) for _ in series]
            for k in range(degree + 1):
                if abandoned.is_set():
                    return
                if k:
                    reach = min(
                        np.inf if sources is EVERY else k, np.inf if rows is EVERY else degree - k
                    )
                    next_term(*self._twice, current, previous, near <= reach)
                    current, previous = previous, current
                if k == 1:
                    current /= 2  # T₁ = AT₀
                for terms, total in zip(series, totals, strict=True):
                    if k < len(terms):
                        add_rows(total, terms[k], current, wanted)
            for part, total in zip(result, totals, strict=True):
                part[:, start : start + width] = total[:, :count]

        starts = range(0, block.shape[1], width)
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                list((pool.map if min(self.jobs, len(starts)) > 1 else map)(fill, starts))
            finally:
                abandoned.set()  # after Ctrl-C, the other threads stop at their next term
        return result


def _lanes(dtype: type) -> int:
    """Return how many numbers fill a line."""
    return _LINE_BYTES // np.dtype(dtype).itemsize


def _zero_lines(count: int, dtype: type, columns: int) -> np.ndarray:
    """Return zeros of shape (count, lanes), with each row on a cache line of its own.

    If half a line holds the `columns`, rows are that long, and twice as many stay in the cache.
    """
    width = _lanes(dtype) if 2 * columns > _lanes(dtype) else _lanes(dtype) // 2
    size = count * width * np.dtype(dtype).itemsize
    spare = np.zeros(size + _LINE_BYTES, np.uint8)
    start = -spare.ctypes.data % _LINE_BYTES
    return spare[start : start + size].view(dtype).reshape(count, width)
