"""Running compiled loops, which release the GIL, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from halting.resources import job_count

# Enough to keep every thread busy to the end, and to move the progress bar smoothly.
_CHUNKS = 200
# In operations: about a millisecond, below which starting a chunk costs too large a share.
_SMALLEST_CHUNK = 1e6


def run_chunks(
    work: Callable[[slice], None],
    costs: NDArray,
    n_jobs: int | None,
    *,
    progress: str | None = None,
    cancel: NDArray[np.bool_] | None = None,
) -> None:
    """Call `work` on consecutive slices of the items whose `costs`, in operations, are given.

    The calling thread only waits, so Ctrl-C reaches it at once. It then drops the slices that
    have not started and sets ``cancel[0]``, which long loops can poll.
    """
    spent = np.concatenate([[0], np.cumsum(costs, dtype=float)])
    chunk_of = spent[:-1] // max(spent[-1] / _CHUNKS, _SMALLEST_CHUNK)
    bounds = [*np.flatnonzero(np.diff(chunk_of, prepend=-1)), len(costs)]
    chunks = [slice(start, stop) for start, stop in pairwise(bounds)]
    bar = tqdm(
        desc=progress,
        total=len(chunks),
        bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
        disable=None if progress else True,
        leave=False,
    )
    with bar, ThreadPoolExecutor(job_count(n_jobs)) as pool:
        try:
            for _ in pool.map(work, chunks):
                bar.update()
        except BaseException:
            if cancel is not None:
                cancel[0] = True
            pool.shutdown(cancel_futures=True)
            raise
