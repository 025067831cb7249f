"""Parsing and checking parameters. Each check returns its value in one canonical, plain form.

Checks accept numbers written as text, as the command line and configs deliver them. They take the
parameter's name first, for the message.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from halting.errors import HaltingError, suggest


def parse_assignments(assignments: Iterable[str]) -> dict[str, list[list[str]]]:
    """Read ``--param NAME=V1,V2`` options. Each name gets one list for each time it is given.

    >>> parse_assignments(["steps=1,2", "C = [8]", "steps=5"])
    {'steps': [['1', '2'], ['5']], 'C': [['8']]}
    """
    given: dict[str, list[list[str]]] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise HaltingError(f"--param takes NAME=VALUE, such as sigma=5, not {assignment!r}.")
        given.setdefault(name, []).append([value.strip() for value in text.strip("[]").split(",")])
    return given


def as_float(value: Any) -> float:
    """Return a number, or else NaN, which fails every comparison. True and False are no numbers."""
    try:
        return math.nan if isinstance(value, bool | np.bool_) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def positive(name: str, value: Any, alternative: str = "") -> float:
    """Return a finite number above 0. `alternative` names what else the caller accepts."""
    if not 0 < as_float(value) < math.inf:
        raise HaltingError(f"{name} must be a positive number{alternative}, not {value!r}.")
    return float(value)


def within(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """Return a finite number from `low` to `high`."""
    number = as_float(value)
    if not (low <= number <= high and math.isfinite(number)):
        raise HaltingError(f"{name} must be a number {_span(low, high)}, not {value!r}.")
    return number + 0.0  # −0.0 would make a second key for one setting


def whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """Return a whole number from `low` to `high`.

    >>> whole("steps", "3"), whole("steps", 3.0)
    (3, 3)
    """
    number = as_float(value)
    if not (low <= number <= high and number.is_integer()):
        raise HaltingError(f"{name} must be a whole number {_span(low, high)}, not {value!r}.")
    return int(value if isinstance(value, int | np.integer) else number)


def word(name: str, value: Any, words: Sequence[str]) -> str:
    """Return one of `words`, given in any letter case."""
    if not isinstance(value, str) or value.lower() not in words:
        raise HaltingError(f"{name} cannot be {value!r}. {suggest(value, words)}")
    return value.lower()


def flag(name: str, value: Any) -> bool:
    """Return True or False, given as such or as the text ``true`` or ``false``."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, str) or value.lower() not in ("true", "false"):
        raise HaltingError(f"{name} must be True or False, not {value!r}.")
    return value.lower() == "true"


def _span(low: float, high: float) -> str:
    return f"from {low:g} up" if high == math.inf else f"from {low:g} to {high:g}"
