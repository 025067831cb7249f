"""Saving many figures at once, which takes longer than all else in a report."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure

from halting.render.style import print_style, save

# Objects made between collections. Reading journals and embedding fonts make millions, and at
# Python's usual threshold the collector takes a sixth of the time.
_COLLECT_AFTER = 200_000


def save_all(figures: Iterable[tuple[Figure, Path]], processes: int) -> None:
    """Write each figure as a PDF and a PNG. The files do not depend on the number of processes.

    A generator of figures runs in the print style, while those that it has yielded are saved.
    """
    with print_style(), rare_collections():
        if processes == 1:
            for figure, stem in figures:
                save(figure, stem)
            return
        from joblib import Parallel, delayed

        # Processes may outlive this call, and keep their working directory.
        calls = (delayed(save_all)([(figure, stem.absolute())], 1) for figure, stem in figures)
        Parallel(processes, pre_dispatch="all", batch_size=1)(calls)


@contextmanager
def rare_collections() -> Iterator[None]:
    """Run Python's garbage collector seldom in this block."""
    usual = gc.get_threshold()
    gc.set_threshold(_COLLECT_AFTER)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
