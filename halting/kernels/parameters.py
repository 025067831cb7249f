"""Checks of kernel parameters. Each returns the value in one canonical, plain form.

They accept numbers written as text, as the command line and YAML (for 1e-5) deliver them.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from halting.errors import HaltingError, suggest

MAX_STEPS = 1000
MAX_ITERATIONS = 100


def _as_float(value: Any) -> float:
    """Return NaN, which fails every comparison, for anything that is not a number."""
    try:
        return math.nan if isinstance(value, bool | np.bool_) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _positive(name: str, value: Any, alternative: str = "") -> float:
    if not 0 < _as_float(value) < math.inf:
        raise HaltingError(f"{name} must be a positive number{alternative}, not {value!r}.")
    return float(value)


def _decay(name: str, value: Any) -> float | str:
    if isinstance(value, str) and value.lower() == "max":
        return "max"
    return _positive(name, value, " or 'max'")


def _tolerance(name: str, value: Any) -> float:
    if not 1e-14 <= _as_float(value) <= 0.1:
        raise HaltingError(f"{name} must be a number from 1e-14 to 0.1, not {value!r}.")
    return float(value)


def _count(name: str, value: Any, limit: int) -> int:
    number = _as_float(value)
    if not (0 <= number <= limit and number.is_integer()):
        raise HaltingError(f"{name} must be a whole number from 0 to {limit}, not {value!r}.")
    return int(number)


def _weights(name: str, value: Any) -> list[float]:
    listed = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    numbers = [_as_float(item) + 0.0 for item in value] if listed else []
    # A negative weight could make the matrix indefinite.
    if not (any(numbers) and all(0 <= number < math.inf for number in numbers)):
        raise HaltingError(
            f"{name} must list a number for each walk length from 0, none negative and not all "
            f"zero, such as [1, 0.5, 0.25]. Got {value!r}."
        )
    if len(numbers) > MAX_STEPS + 1:
        raise HaltingError(f"{name} has {len(numbers)} numbers; the limit is {MAX_STEPS + 1}.")
    return numbers


def _word(name: str, value: Any, words: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value.lower() not in words:
        raise HaltingError(f"{name} cannot be {value!r}. {suggest(value, words)}")
    return value.lower()


CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "decay": _decay,
    "beta": _positive,
    "sigma": _positive,
    "steps": partial(_count, limit=MAX_STEPS),
    "weights": _weights,
    "iterations": partial(_count, limit=MAX_ITERATIONS),
    "tolerance": _tolerance,
    "vertices": partial(_word, words=("labelled", "unlabelled", "degree")),
    "edges": partial(_word, words=("labelled", "unlabelled")),
}


def checked(name: str, value: Any) -> Any:
    """Return the canonical form of an estimator's parameter.

    >>> checked("decay", "1e-5"), checked("steps", 3.0)
    (1e-05, 3)
    """
    return CHECKS[name](name, value)
