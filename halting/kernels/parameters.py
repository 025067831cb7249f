"""How a kernel declares its parameters, and the checks that several kernels share."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache, partial
from typing import Any, TypeVar

from halting.errors import HaltingError
from halting.parameters import as_float, positive, whole, within, word

Value = TypeVar("Value")
# Takes a parameter's name and value, and returns the value in its canonical form.
Check = Callable[[str, Any], Any]

MAX_STEPS = 1000
AUTO = "auto"


@dataclass(frozen=True)
class Option:
    """A parameter that configs and ``--param`` may set. `option` describes the fields."""

    default: Any
    check: Check
    name: str = ""
    listed: bool = False
    replaces: str = ""
    argument: str = ""  # its name in Python


def option(
    default: Value, check: Check, *, name: str = "", listed: bool = False, replaces: str = ""
) -> Value:
    """Declare a field of a kernel's dataclass as a parameter that configs may set.

    A setting leaves out an option that has its default. So a new option changes no stored key,
    provided that its default gives the values that the kernel gave before.

    Parameters
    ----------
    default : object
        In canonical form. A default of None means "not given", and is not checked.
    check : callable
        Such as `halting.parameters.positive`.
    name : str, optional
        Its name in configs, if that differs from the field's.
    listed : bool, default=False
        Whether one value is a list, which makes a grid a list of lists.
    replaces : str, optional
        A parameter whose default grid does not apply once this one is given.
    """
    declared = Option(default, check, name, listed, replaces)
    return field(default=default, metadata={Option: declared})


@cache
def options_of(kernel: type) -> dict[str, Option]:
    """Return the options of a kernel's class, under their names in Python."""
    return {
        one.name: replace(declared, name=declared.name or one.name, argument=one.name)
        for one in fields(kernel)
        if (declared := one.metadata.get(Option))
    }


def check_decay(name: str, value: Any) -> float | str:
    """Return λ, or the word ``max``.

    >>> check_decay("decay", "1e-5"), check_decay("decay", "MAX")
    (1e-05, 'max')
    """
    if isinstance(value, str) and value.lower() == "max":
        return "max"
    return positive(name, value, " or 'max'")


def check_weights(name: str, value: Any) -> list[float]:
    """Return a weight for each walk length. A negative one could make the matrix indefinite."""
    listed = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    numbers = [as_float(item) + 0.0 for item in value] if listed else []
    if not (any(numbers) and all(0 <= number < math.inf for number in numbers)):
        raise HaltingError(
            f"{name} must list a number for each walk length from 0, none negative and not all "
            f"zero, such as [1, 0.5, 0.25]. Got {value!r}."
        )
    if len(numbers) > MAX_STEPS + 1:
        raise HaltingError(f"{name} has {len(numbers)} numbers; the limit is {MAX_STEPS + 1}.")
    return numbers


def check_gamma(name: str, value: Any) -> float | str:
    """Return a number from 0 up, ``auto``, or a multiple of it such as ``4*auto``.

    >>> [check_gamma("gamma", value) for value in ("0.5", "Auto", "1*auto", ".25 * auto")]
    [0.5, 'auto', 'auto', '0.25*auto']
    """
    text = value.lower().replace(" ", "") if isinstance(value, str) else ""
    relative = text == AUTO or text.endswith(f"*{AUTO}")
    number = auto_multiple(text) if relative else as_float(value)
    if not 0 <= number < math.inf:
        raise HaltingError(
            f"{name} must be a number from 0 up, 'auto', or a multiple such as '4*auto', "
            f"not {value!r}."
        )
    if not relative or number == 0:
        return number + 0.0
    return AUTO if number == 1 else f"{repr(number).removesuffix('.0')}*{AUTO}"


def auto_multiple(text: str) -> float:
    """Return the number that ``auto`` is multiplied by, or NaN if it is none."""
    return 1.0 if text == AUTO else as_float(text.removesuffix(f"*{AUTO}"))


check_steps = partial(whole, high=MAX_STEPS)
# Below 1e-14, rounding is larger than the error that the tolerance bounds.
check_tolerance = partial(within, low=1e-14, high=0.1)
check_vertices = partial(word, words=("labelled", "unlabelled", "degree"))
check_edges = partial(word, words=("labelled", "unlabelled"))
