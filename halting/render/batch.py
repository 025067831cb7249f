"""Saving many figures at once, which takes longer than all else in a report."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure

from halting.render.style import print_style, rendered, save

# Objects made between collections. Reading journals and embedding fonts make millions, and at
# Python's usual threshold the collector takes a sixth of the time.
_COLLECT_AFTER = 200_000


def save_all(figures: Iterable[tuple[Figure, Path]], processes: int) -> None:
    """Write each figure as a PDF and a PNG. The files do not depend on the number of processes.

    A generator of figures runs in the print style, while those that it has yielded are drawn.
    """
    with print_style(), rare_collections():
        if processes == 1:
            for figure, stem in figures:
                save(figure, stem)
            return
        from joblib import Parallel, delayed

        # The processes write nothing: an interrupt kills them, which would leave temporary files.
        calls = (delayed(_render)(figure, stem) for figure, stem in figures)
        for contents, stem in Parallel(processes, pre_dispatch="all", batch_size=1)(calls):
            save(contents, stem)


def _render(figure: Figure, stem: Path) -> tuple[dict[str, bytes], Path]:
    with print_style(), rare_collections():
        return rendered(figure), stem


@contextmanager
def rare_collections() -> Iterator[None]:
    """Run Python's garbage collector seldom in this block."""
    usual = gc.get_threshold()
    gc.set_threshold(_COLLECT_AFTER)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
