"""Gram matrices in blocks of rows, each of which is a task for a worker."""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from halting.arrays import Floats
from halting.kernels.sharing import RowPass
from halting.kernels.threads import cut, progress_bar
from halting.selection.workers import Workers

# Enough for threads to end at about the same time, and for a lost block to cost little.
_BLOCKS_PER_THREAD = 8
# So that there is work for those that join later, and the progress bar moves.
_FEWEST_BLOCKS = 64


def in_blocks(
    workers: Workers, shared: RowPass, kernels: Sequence[Any], progress: bool = False
) -> Iterator[Floats]:
    """Yield what ``shared.matrices(kernels)`` does, bit for bit."""
    # The first row is computed here. That settles the scales, bounds and eigenvalues that the pass
    # finds on first use, so that every worker gets the same ones and none has to find them.
    parts = {0: shared.rows(kernels, slice(1))}
    count = max(_FEWEST_BLOCKS, _BLOCKS_PER_THREAD * workers.slots())
    blocks = [slice(one.start + 1, one.stop + 1) for one in cut(shared.row_costs()[1:], count)]
    # As bytes, it is opened only once the worker's version is checked, and each task has a copy.
    message = workers.share(pickle.dumps((shared, kernels)))
    submissions = ((block.start, workers.submit(_rows, message, block)) for block in blocks)
    with progress_bar("Kernel blocks" if progress else None, len(blocks)) as bar:
        for start, values in workers.completed(submissions):
            parts[start] = values
            bar.update()
    for index in range(len(kernels)):
        yield shared.assemble(np.concatenate([parts[start][index] for start in sorted(parts)]))


def _rows(message: bytes, block: slice) -> Floats:
    shared, kernels = pickle.loads(message)
    shared.use_threads(1)  # The worker's other threads have blocks of their own.
    return shared.rows(kernels, block)
