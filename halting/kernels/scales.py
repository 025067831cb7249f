"""From gamma and `standardize` to one factor for each attribute."""

import math
from typing import Any

import numpy as np

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.parameters import as_float

AUTO = "auto"


def check_gamma(name: str, value: Any) -> float | str:
    """Return a number from 0 up, ``auto``, or a multiple of it such as ``4*auto``.

    >>> [check_gamma("gamma", value) for value in ("0.5", "Auto", "1*auto", ".25 * auto")]
    [0.5, 'auto', 'auto', '0.25*auto']
    """
    text = value.lower().replace(" ", "") if isinstance(value, str) else ""
    relative = text == AUTO or text.endswith(f"*{AUTO}")
    number = _multiple(text) if relative else as_float(value)
    if not 0 <= number < math.inf:
        raise HaltingError(
            f"{name} must be a number from 0 up, 'auto', or a multiple such as '4*auto', "
            f"not {value!r}."
        )
    if not relative or number == 0:
        return number + 0.0
    return AUTO if number == 1 else f"{repr(number).removesuffix('.0')}*{AUTO}"


def _multiple(text: str) -> float:
    return 1.0 if text == AUTO else as_float(text.removesuffix(f"*{AUTO}"))


def attribute_table(graphs: Graphs, kind: str) -> Floats:
    """Return the attributes of every "vertex", or of every "edge" once, or refuse their absence."""
    if kind == "vertex":
        table, rows = graphs.vertex_attributes, np.ones(len(graphs.vertex_labels), bool)
    else:
        table, rows = graphs.arc_attributes, graphs.directed | (graphs.sources <= graphs.targets)
    if table is None and len(rows):
        raise HaltingError(
            f"{kind}_gamma compares {kind} attributes, but these graphs have none. "
            f"Give them some, or leave {kind}_gamma out."
        )
    return np.empty((0, 0)) if table is None else table[rows]


def attribute_factors(table: Floats, gamma: float | str, standardize: bool) -> list[float]:
    """Return f such that ‖f·(a − a′)‖² is gamma times the squared distance of two scaled rows.

    Subtracting the mean changes no distance. A constant attribute gets 0 if it is standardised.

    >>> attribute_factors(np.array([[0.0, 7.0], [4.0, 7.0]]), 9.0, standardize=True)
    [1.5, 0.0]
    """
    count = table.shape[1]
    root = math.sqrt(_multiple(gamma) / max(count, 1) if isinstance(gamma, str) else gamma)
    if not (standardize and len(table)):
        return [root] * count
    varies = table.min(axis=0) < table.max(axis=0)
    # A power of two, which divides exactly, keeps the squares from overflowing or vanishing.
    units = np.ldexp(1.0, np.frexp(np.abs(table).max(axis=0))[1] - 1)
    deviations = (table / units).std(axis=0) * units
    with np.errstate(over="ignore", divide="ignore"):
        factors = np.where(varies, root / deviations, 0.0)
    return np.minimum(factors, np.finfo(float).max).tolist()
