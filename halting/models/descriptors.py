"""What a model has learnt about its descriptors, and whether new values are like the old."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from halting.arrays import Floats
from halting.datasets.dataset import MAX_DESCRIPTOR
from halting.errors import HaltingError, listed
from halting.selection.descriptors import Scaling

# A value is familiar up to this share of the training range's width outside that range.
_MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Terms:
    """The descriptors' part of a model's functions, which is ``scaled(values) @ slopes.T``.

    Attributes
    ----------
    names : tuple of str
    centre, factors : ndarray of shape (n_descriptors,)
        The `Scaling`.
    low, high : ndarray of shape (n_descriptors,)
        The range in training.
    slopes : ndarray of shape (n_functions, n_descriptors)
    support : ndarray of shape (n_support, n_descriptors)
        The scaled values of the model's support graphs.
    """

    names: tuple[str, ...]
    centre: Floats
    factors: Floats
    low: Floats
    high: Floats
    slopes: Floats
    support: Floats

    def scaled(self, values: Floats) -> Floats:
        return Scaling(self.centre, self.factors)(values)

    def trust(self, values: Floats) -> Floats:
        """Return 1 for each familiar value, and down to 0 for those far outside the range."""
        margin = _MARGIN * (self.high - self.low)
        excess = np.maximum(self.low - values, values - self.high)
        return np.divide(margin, excess, out=np.ones_like(excess), where=excess > margin)

    def read(self, given: Any, n_graphs: int) -> Floats:
        """Return a row for each graph, from a data frame, a dict or an array."""
        names = listed(map(repr, self.names))
        try:
            if isinstance(given, Mapping | pd.DataFrame):
                given = np.column_stack([given[name] for name in self.names])
            values = np.column_stack([np.asarray(given, float)])
        except (KeyError, TypeError, ValueError):
            values = np.empty(0)
        if given is None or values.shape != (n_graphs, len(self.names)):
            raise HaltingError(
                f"The model needs the descriptors {names}, as numbers for each of the {n_graphs:,} "
                "graphs. Give descriptors= a data frame, a dict or an array with those columns."
            )
        for row, column in np.argwhere(~(abs(values) <= MAX_DESCRIPTOR))[:1]:
            raise HaltingError(
                f"The descriptor {self.names[column]!r} cannot be {values[row, column]:g}."
            )
        return values
