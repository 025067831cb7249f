"""Noticing new graphs that do not match the training graphs, in their labels or their columns."""

import warnings
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from halting.arrays import Floats
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError, HaltingWarning
from halting.graphs import Graphs
from halting.kernels.base import GraphKernel
from halting.kernels.catalog import Setting
from halting.models.descriptors import Terms

NAMED = 5
_LABELS = 20  # the most unseen labels whose graphs are named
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
        # For each kind and unseen label, the first few graphs that have it.
        self._holders: dict[tuple[str, Hashable], list[Hashable]] = {}

    def see(self, graphs: Graphs, names: Sequence[Hashable]) -> None:
        """Note a batch's labels. Refuse one whose vertex labels were not found."""
        for kind, codes, alphabet in (
            ("vertex", graphs.vertex_labels, graphs.vertex_alphabet),
            ("edge", graphs.arc_labels, graphs.edge_alphabet),
        ):
            if kind not in self._used:
                continue
            present = {alphabet[code]: code for code in np.unique(codes)}
            self._used[kind] |= dict.fromkeys(present)
            owners = graphs.owners if kind == "vertex" else graphs.owners[graphs.sources]
            for label in present.keys() & self._unseen(kind)[:_LABELS]:
                holders = self._holders.setdefault((kind, label), [])
                rows = np.unique(owners[codes == present[label]])[: NAMED + 1 - len(holders)]
                holders += (names[row] for row in rows)
        if list(self._used.get("vertex", ())) == [None] and None not in self._known["vertex"]:
            raise HaltingError(self._complaint("vertex"))

    def warn(self) -> None:
        """Warn of the labels seen so far that match nothing."""
        for message in filter(None, map(self._complaint, self._used)):
            warnings.warn(message, HaltingWarning, stacklevel=4)

    def _unseen(self, kind: str) -> list[Hashable]:
        known = set(self._known[kind])
        return [label for label in self._used[kind] if label not in known]

    def _complaint(self, kind: str) -> str:
        used, known, unseen = list(self._used[kind]), self._known[kind], self._unseen(kind)
        if not unseen:
            return ""
        if used == [None]:
            return (
                f"These graphs have no {kind} labels, but the model was trained with "
                f"{listed(known)}. Name their attribute or column with --{kind}-label."
            )
        where = "".join(
            f"\n  {label!r}, in graph {listed(self._holders[kind, label])}"
            for label in unseen[:_LABELS]
        ) + f"\n  and {len(unseen) - _LABELS:,} more labels" * (len(unseen) > _LABELS)
        if len(unseen) == len(used):
            return (
                f"None of the {kind} labels ({listed(unseen)}) occurred in training, which had "
                f"{'no labels' if known == (None,) else listed(known)}. The predictions may be "
                f"meaningless: check that the graphs are labelled as those were.{where}"
            )
        return f"Some {kind} labels did not occur in training, and match none:{where}"


class RangeWatch:
    """Gathers the graphs of many batches whose descriptors are far outside the training range."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._holders: list[list[Hashable]] = [[] for _ in terms.names]

    def see(self, values: Floats, names: Sequence[Hashable]) -> None:
        """Note a batch's descriptors."""
        for holders, trust in zip(self._holders, self._terms.trust(values).T, strict=True):
            holders += (names[row] for row in np.flatnonzero(trust < 1)[: NAMED + 1 - len(holders)])

    def warn(self) -> None:
        """Warn of each descriptor that had such a value."""
        terms = self._terms
        for name, low, high, holders in zip(
            terms.names, terms.low, terms.high, self._holders, strict=True
        ):
            if holders:
                warnings.warn(
                    f"The descriptor {name!r} ran from {low:g} to {high:g} in training, and is far "
                    f"outside that in graph {listed(holders)}. Is it in the same unit?",
                    HaltingWarning,
                    stacklevel=4,
                )


def attribute_columns(setting: Setting, options: ReadOptions) -> dict[str, list[str]]:
    """Return the names of the "vertex" and "edge" attributes that a kernel reads, in order."""
    given = {"vertex": options.vertex_attributes, "edge": options.edge_attributes}
    return {
        kind: [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
        for kind, names in given.items()
        if f"{kind}_gamma" in setting.params
    }


def require_same_reading(model: "Model", options: ReadOptions) -> None:
    """Refuse other labels of atoms than in training, and the training columns in another order.

    Columns with other names may be meant, and so may salts that only the new molecules have.
    """
    for key in ("atom_details", "stereo"):
        if getattr(options, key) and model.training.get("molecules") and key not in model.reading:
            raise HaltingError(
                f"The model was trained without --{key.replace('_', '-')}, so it does not know "
                "such labels. Leave the flag out, or train again with it."
            )
    new = attribute_columns(model.setting, options)
    for kind, names in model.training.get("attribute_columns", {}).items():
        before, now = ([name.casefold() for name in one] for one in (names, new[kind]))
        if before != now and sorted(before) == sorted(now):
            raise HaltingError(
                f"The model was trained on the {kind} attributes in another order. "
                f"Give --{kind}-attributes {','.join(names)}."
            )
