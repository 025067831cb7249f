"""Noticing new graphs that do not match the training graphs, in their labels or their columns."""

import warnings
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from halting.datasets.options import ReadOptions
from halting.errors import HaltingError, HaltingWarning
from halting.graphs import Graphs
from halting.kernels.base import GraphKernel
from halting.kernels.catalog import Setting

NAMED = 5
if TYPE_CHECKING:
    from halting.models.model import Model


def listed(values: Sequence[Hashable]) -> str:
    """Return the first few values, for a message."""
    return ", ".join(map(repr, values[:NAMED])) + (" and more" if len(values) > NAMED else "")


class LabelWatch:
    """Gathers the labels of many batches, so that each kind gets one warning."""

    def __init__(self, kernel: GraphKernel, training: Graphs) -> None:
        self._known = {"vertex": training.vertex_alphabet, "edge": training.edge_alphabet}
        read = {"vertex": kernel._reads_vertex_labels, "edge": kernel._reads_edge_labels}
        self._used: dict[str, dict[Hashable, None]] = {kind: {} for kind in read if read[kind]}

    def see(self, graphs: Graphs) -> None:
        """Note a batch's labels. Refuse one whose vertex labels were not found."""
        for kind, codes, alphabet in (
            ("vertex", graphs.vertex_labels, graphs.vertex_alphabet),
            ("edge", graphs.arc_labels, graphs.edge_alphabet),
        ):
            if kind in self._used:
                self._used[kind] |= dict.fromkeys(alphabet[code] for code in np.unique(codes))
        if list(self._used.get("vertex", ())) == [None] and None not in self._known["vertex"]:
            raise HaltingError(self._complaint("vertex"))

    def warn(self) -> None:
        """Warn of the labels seen so far that match nothing."""
        for message in filter(None, map(self._complaint, self._used)):
            warnings.warn(message, HaltingWarning, stacklevel=4)

    def _complaint(self, kind: str) -> str:
        used, known = list(self._used[kind]), self._known[kind]
        seen = set(known)
        unseen = [label for label in used if label not in seen]
        if not unseen:
            return ""
        if used == [None]:
            return (
                f"These graphs have no {kind} labels, but the model was trained with "
                f"{listed(known)}. Name their attribute or column with --{kind}-label."
            )
        if len(unseen) == len(used):
            return (
                f"None of the {kind} labels ({listed(unseen)}) occurred in training, which had "
                f"{'no labels' if seen == {None} else listed(known)}. The predictions may be "
                "meaningless: label the graphs as the training graphs were."
            )
        return f"Some {kind} labels did not occur in training, and match none: {listed(unseen)}."


def attribute_columns(setting: Setting, options: ReadOptions) -> dict[str, list[str]]:
    """Return the names of the "vertex" and "edge" attributes that a kernel reads, in order."""
    given = {"vertex": options.vertex_attributes, "edge": options.edge_attributes}
    return {
        kind: [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
        for kind, names in given.items()
        if f"{kind}_gamma" in setting.params
    }


def require_same_order(model: "Model", options: ReadOptions) -> None:
    """Refuse the training columns in another order. Columns with other names may be meant."""
    new = attribute_columns(model.setting, options)
    for kind, names in model.training.get("attribute_columns", {}).items():
        before, now = ([name.casefold() for name in one] for one in (names, new[kind]))
        if before != now and sorted(before) == sorted(now):
            raise HaltingError(
                f"The model was trained on the {kind} attributes in another order. "
                f"Give --{kind}-attributes {','.join(names)}."
            )
