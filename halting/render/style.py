"""One print style under the user's matplotlibrc, and files that are the same on every run."""

import gc
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from halting.io.files import output_format, write_bytes
from halting.render.outputs import SIGNATURE

WIDTH = 7.0  # inches: the text width of a two-column page
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#666666"
# Each line has its own dashes and marker, so that none depends on colour alone. Colours are places
# in `axes.prop_cycle`, and text has relative sizes, so that a matplotlibrc can change both.
LINES: tuple[dict[str, Any], ...] = (
    {"color": "C0", "linestyle": "-", "marker": "o"},
    {"color": "C1", "linestyle": "--", "marker": "s"},
    {"color": "C2", "linestyle": "-.", "marker": "^"},
    {"color": "C3", "linestyle": ":", "marker": "D"},
    {"color": "C4", "linestyle": "-", "marker": "v"},
    {"color": "C5", "linestyle": "--", "marker": "P"},
    {"color": "C6", "linestyle": "-.", "marker": "X"},
)
_FONT_SIZE = 8.4  # points, so that small text has 7
_STYLE = {
    # A Times, as most papers have. It is also embedded in a third of the time that DejaVu takes.
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": _FONT_SIZE,
    "axes.prop_cycle": cycler(color=[BLUE, VERMILION, GREEN, BLACK, ORANGE, PURPLE, SKY]),
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.fontsize": "small",
    "legend.title_fontsize": "small",
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}
# What no matplotlibrc changes. Our labels and users' names are not LaTeX, and each figure chooses
# how it is laid out.
_FIXED: dict[Any, bool] = {
    "text.usetex": False,
    "text.parse_math": True,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
_METADATA = {"pdf": {"CreationDate": None, "Creator": SIGNATURE}, "png": {"Software": SIGNATURE}}
# Objects made between collections. Reading journals and embedding fonts make millions, and at
# Python's usual threshold the collector takes a sixth of the time.
_COLLECT_AFTER = 200_000


@contextmanager
def print_style() -> Iterator[None]:
    """Draw and save inside this block. What the user's matplotlibrc sets wins over our style."""
    own = _read_settings(matplotlib.matplotlib_fname())
    with matplotlib.style.context(_STYLE, after_reset=True), matplotlib.rc_context(own | _FIXED):
        # For the symbols that a font lacks.
        matplotlib.rcParams["font.family"] = [*matplotlib.rcParams["font.family"], "DejaVu Sans"]
        yield


@cache  # Matplotlib complains of a bad line each time that it reads it
def _read_settings(path: str) -> dict[Any, Any]:
    found = matplotlib.rc_params_from_file(path, use_default_template=False)
    return {key: found[key] for key in found if key != "backend"}


def text_scale() -> float:
    """Return how many times larger text is than in our own style."""
    return float(matplotlib.rcParams["font.size"]) / _FONT_SIZE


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
    lines = fill(text, round(18.5 * figure.get_figwidth() / text_scale()))
    figure.supxlabel(lines, x=0.01, ha="left", size="small", color="0.25")


def rendered(figure: Figure, kinds: Iterable[str] = _METADATA) -> dict[str, bytes]:
    """Return the content of a figure's PDF and PNG files, which has no timestamp."""
    contents = {}
    for kind in kinds:
        with BytesIO() as file, warnings.catch_warnings():
            # A name in a script that the font lacks shows as boxes, which says as much.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure.savefig(file, format=kind, metadata=_METADATA[kind])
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
