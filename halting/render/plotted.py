"""The numbers behind a figure: noted as they are drawn, and written as a CSV beside it."""

import warnings
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from halting.errors import HaltingWarning
from halting.io.files import write_rows
from halting.render.outputs import is_ours

_COLUMNS = ("dataset", "panel", "series", "x", "y")  # by which `outputs.is_ours` knows the file
_ROWS: WeakKeyDictionary[Any, list[dict[str, Any]]] = WeakKeyDictionary()


class Panel:
    """Some axes, under the names that their rows have in the figure's CSV."""

    def __init__(self, axes: Axes, dataset: str, name: str = "") -> None:
        self.axes, self._names = axes, (dataset, name)
        self._rows = _ROWS.setdefault(axes.figure.figure, [])  # the root, even of a subfigure

    def note(self, series: str, x: Any, y: Any, **more: Any) -> None:
        """Add a row for each point. Every argument is one value for all points, or one for each."""
        header = [*_COLUMNS, *more]
        columns = (np.array(one, object) for one in (*self._names, series, x, y, *more.values()))
        self._rows += [dict(zip(header, row, strict=True)) for row in np.broadcast(*columns)]


def write_data(figure: Figure, stem: Path) -> None:
    """Write what a figure's panels have noted as `stem`.csv, unless that is someone else's file."""
    path, rows = stem.with_name(f"{stem.name}.csv"), _ROWS.get(figure, [])
    if path.exists() and not is_ours(path):
        message = f"halting did not write {path}, so it is kept. Move it to get the figure's data."
        warnings.warn(message, HaltingWarning, stacklevel=2)
        return
    header = list(dict.fromkeys(chain(_COLUMNS, *rows)))
    cells = ([_rounded(row.get(name)) for name in header] for row in rows)
    write_rows(path, header, cells)


def _rounded(cell: object) -> object:
    return float(f"{cell:.10g}") if isinstance(cell, float) else cell
