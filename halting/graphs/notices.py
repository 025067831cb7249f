"""Warnings about a user's graphs, which every fold of a search would otherwise repeat."""

import warnings

from halting.errors import HaltingWarning

_said: set[str] = set()


def warn_once(text: str, category: type[Warning] = HaltingWarning, stacklevel: int = 1) -> None:
    """Warn once in a process, or each time if a filter says "always" or "error".

    That is Python's own default. But Python forgets what it has shown whenever the filters change,
    and scikit-learn changes them in every fold.
    """
    actions = {action for action, _, kind, *_ in warnings.filters if issubclass(category, kind)}
    if text not in _said or actions & {"always", "error"}:
        warnings.warn(text, category, stacklevel=stacklevel + 1)
        _said.add(text)
