"""Running compiled loops, which release the GIL, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from halting.kernels.numbering import run_starts
from halting.resources import job_count

# Enough to keep every thread busy to the end, and to move the progress bar smoothly.
_CHUNKS = 200
# In operations: about a millisecond, below which starting a chunk costs too large a share.
_SMALLEST_CHUNK = 1e6
_SECONDS_BETWEEN_UPDATES = 0.5


def cut(costs: NDArray, count: int) -> list[slice]:
    """Cut items into about `count` slices of equal cost, or fewer if those would be too short.

    >>> cut(np.array([1e9, 1e9, 2e9, 4e9]), 2)
    [slice(0, 3, None), slice(3, 4, None)]
    """
    spent = np.concatenate([[0], np.cumsum(costs, dtype=float)])
    slice_of = spent[:-1] // max(spent[-1] / count, _SMALLEST_CHUNK)
    bounds = [*run_starts(slice_of).tolist(), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def progress_bar(title: str | None, total: int) -> tqdm:
    """Return a bar that shows a share and the time, on a terminal and if it has a title."""
    return tqdm(
        desc=title,
        total=total,
        bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}",
        disable=None if title else True,
        leave=False,
    )


def run_chunks(
    work: Callable[[slice], None],
    costs: NDArray,
    n_jobs: int | None,
    *,
    progress: str | None = None,
    cancel: NDArray[np.bool_] | None = None,
    status: Callable[[], str] = str,
) -> None:
    """Call `work` on consecutive slices of the items whose `costs`, in operations, are given.

    The calling thread only waits, so Ctrl-C reaches it at once. It then drops the slices that
    have not started and sets ``cancel[0]``, which long loops can poll. While one slice
    takes long, the bar named `progress` keeps showing the time and what `status` returns.
    """
    chunks = cut(costs, _CHUNKS)
    bar = progress_bar(progress, len(chunks))
    with bar, ThreadPoolExecutor(job_count(n_jobs)) as pool:
        try:
            for future in [pool.submit(work, chunk) for chunk in chunks]:
                while not wait([future], _SECONDS_BETWEEN_UPDATES).done:
                    bar.set_postfix_str(status())
                future.result()
                bar.update()
        except BaseException:
            if cancel is not None:
                cancel[0] = True
            pool.shutdown(cancel_futures=True)
            raise
