"""One print style for every figure, and files that are the same on every run."""

import gc
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from halting.io.files import output_format, write_bytes
from halting.render.outputs import SIGNATURE

WIDTH = 7.0  # inches: the text width of a two-column page
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#666666"
# Each line has its own dashes and marker, so that none depends on colour alone.
LINES: tuple[dict[str, Any], ...] = (
    {"color": BLUE, "linestyle": "-", "marker": "o"},
    {"color": VERMILION, "linestyle": "--", "marker": "s"},
    {"color": GREEN, "linestyle": "-.", "marker": "^"},
    {"color": BLACK, "linestyle": ":", "marker": "D"},
    {"color": ORANGE, "linestyle": "-", "marker": "v"},
    {"color": PURPLE, "linestyle": "--", "marker": "P"},
    {"color": SKY, "linestyle": "-.", "marker": "X"},
)
_STYLE = {
    # A Times, as most papers have. It is also embedded in a third of the time that DejaVu takes.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
}
_METADATA = {"pdf": {"CreationDate": None, "Creator": SIGNATURE}, "png": {"Software": SIGNATURE}}
# Objects made between collections. Reading journals and embedding fonts make millions, and at
# Python's usual threshold the collector takes a sixth of the time.
_COLLECT_AFTER = 200_000


@contextmanager
def print_style() -> Iterator[None]:
    """Draw and save inside this block. It ignores the user's matplotlibrc."""
    with matplotlib.style.context(_STYLE, after_reset=True):
        yield


def literal(text: str) -> str:
    r"""Return text that Matplotlib shows as typed, instead of reading it as mathematics.

    >>> print(literal("$5 or $6"))
    \$5 or \$6
    """
    return text.replace("$", r"\$")


def short(name: str) -> str:
    """Return a name that fits in a title."""
    return name if len(name) <= 32 else f"{name[:31]}…"


def footnote(figure: Figure, text: str) -> None:
    """Write a note under a figure, wrapped to its width."""
    lines = fill(text, round(18.5 * figure.get_figwidth()))
    figure.supxlabel(lines, x=0.01, ha="left", size=6.5, color="0.25")


def rendered(figure: Figure, kinds: Iterable[str] = _METADATA) -> dict[str, bytes]:
    """Return the content of a figure's PDF and PNG files, which has no timestamp."""
    contents = {}
    for kind in kinds:
        with BytesIO() as file, warnings.catch_warnings():
            # A name in a script that the font lacks shows as boxes, which says as much.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure.savefig(file, format=kind, dpi=200, metadata=_METADATA[kind])
            contents[kind] = file.getvalue()
        figure.set_layout_engine(None)  # the layout is slow, and holds for both
    return contents


def save_as(figure: Figure, path: Path) -> None:
    """Write a figure as the PDF or PNG that `path` names."""
    kind = output_format(path, [".pdf", ".png"])[1:]
    write_bytes(path, rendered(figure, [kind])[kind])


def save(figure: Figure | dict[str, bytes], stem: Path) -> list[Path]:
    """Write a figure, `rendered` or not, as `stem`.pdf and `stem`.png, and return the paths."""
    contents = rendered(figure) if isinstance(figure, Figure) else figure
    paths = {kind: stem.with_name(f"{stem.name}.{kind}") for kind in contents}
    for kind, path in paths.items():
        write_bytes(path, contents[kind])
    return list(paths.values())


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
