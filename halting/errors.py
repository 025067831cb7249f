"""The error and the warning that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class HaltingError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class HaltingWarning(UserWarning):
    """Something was repaired or left out, and the work went on."""


class UnusedDataWarning(HaltingWarning):
    """The graphs have attributes, weights or edge labels that the kernel does not read."""


def listed(words: Iterable[str]) -> str:
    """Return "a", "a and b" or "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def suggest(word: object, valid: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid word, or lists them all if none is near.

    >>> suggest("lamda", ["lambda", "steps"])
    "Did you mean 'lambda'?"
    """
    by_lower = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(str(word).lower(), by_lower, n=1)
    if nearest:
        return f"Did you mean {by_lower[nearest[0]]!r}?"
    return f"Choose from: {', '.join(by_lower.values())}."
