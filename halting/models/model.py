"""A trained classifier, and its predictions for new graphs."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import Any

import numpy as np
from tqdm import tqdm

from halting.arrays import Floats, Indices
from halting.errors import HaltingError, HaltingWarning
from halting.graphs.collection import Graphs
from halting.graphs.convert import as_graphs
from halting.kernels.catalog import Setting
from halting.svm.multiclass import count_votes

# New graphs per kernel block, which bounds the memory however many there are.
_BATCH = 4096
_NAMED = 5


@dataclass(frozen=True, eq=False)
class Model:
    """A one-against-one C-SVC with all that it needs to classify new graphs.

    Attributes
    ----------
    setting : Setting
        The kernel. λ is a number: "max" depends on all the training graphs, which are not kept.
    normalize : bool
    classes : ndarray of shape (n_classes,)
    support : Graphs
        The support vectors. Their alphabets hold every label seen in training.
    coefficients, biases : ndarray of shape (n_pairs, n_support) and (n_pairs,)
        ``K @ coefficients.T + biases`` is positive for the first class of each pair.
    converged : bool
    training : dict
        How the model was made. Predictions do not depend on it.
    """

    setting: Setting
    normalize: bool
    classes: np.ndarray
    support: Graphs
    coefficients: Floats = field(repr=False)
    biases: Floats = field(repr=False)
    converged: bool
    training: dict[str, Any] = field(repr=False)

    def predict(
        self,
        X: Any,
        *,
        ids: Sequence[str] | None = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> np.ndarray:
        """Return the class of each graph of X. Messages name graphs by `ids`, or by position."""
        graphs = as_graphs(X)
        names: Sequence[Hashable] = range(len(graphs)) if ids is None else ids
        kernel = self.setting.estimator(self.normalize, n_jobs).fit(self.support)
        if kernel.vertices == "labelled":
            known = self.support.vertex_alphabet
            _check_labels("vertex", graphs.vertex_labels, graphs.vertex_alphabet, known)
        if kernel.edges == "labelled":
            known = self.support.edge_alphabet
            _check_labels("edge", graphs.arc_labels, graphs.edge_alphabet, known)
        if not self.converged:
            message = "The model's SVM did not converge in training, so these may be wrong classes."
            warnings.warn(message, HaltingWarning, stacklevel=2)
        pairs = list(combinations(range(len(self.classes)), 2))
        winners = []
        starts = range(0, len(graphs), _BATCH)
        hidden = None if progress and len(starts) > 1 else True
        for start in tqdm(starts, "Predicting", leave=False, unit="batch", disable=hidden):
            batch = slice(start, start + _BATCH)
            try:
                block = kernel.transform(graphs[batch])
            except HaltingError:
                self._name_infinite_graphs(graphs[batch], names[batch])
                raise
            decisions = block @ self.coefficients.T + self.biases
            winners.append(count_votes(decisions, pairs, len(self.classes)).argmax(axis=1))
        return self.classes[np.concatenate(winners)]

    def _name_infinite_graphs(self, graphs: Graphs, names: Sequence[Hashable]) -> None:
        """Raise an error for the graphs on which the kernel diverges or overflows, if any."""
        kernel = self.setting.estimator(n_jobs=1)

        def fails(index: int) -> bool:
            try:
                kernel.fit(graphs[[index]])
            except HaltingError:
                return True
            return False

        culprits = list(islice(filter(fails, range(len(graphs))), _NAMED + 1))
        if culprits:
            raise HaltingError(
                f"The model's kernel ({self.setting}) diverges or overflows on these graphs: "
                f"{_listed([names[index] for index in culprits])}. They have many more walks than "
                "the training graphs. Remove them, or train again with a smaller lambda, fewer "
                "steps, or --kernel weisfeiler-lehman."
            ) from None


def _listed(values: Sequence[Hashable]) -> str:
    return ", ".join(map(repr, values[:_NAMED])) + (" and more" if len(values) > _NAMED else "")


def _check_labels(
    kind: str, codes: Indices, alphabet: Sequence[Hashable], known: Sequence[Hashable]
) -> None:
    """Warn of labels that match nothing, and refuse a file whose vertex labels were not found."""
    used = [alphabet[code] for code in np.unique(codes)]
    seen = set(known)
    unseen = [label for label in used if label not in seen]
    if not unseen:
        return
    if used == [None]:
        message = (
            f"These graphs have no {kind} labels, but the model was trained with "
            f"{_listed(known)}. Name their attribute or column with --{kind}-label."
        )
        if kind == "vertex":
            raise HaltingError(message)
    elif len(unseen) == len(used):
        message = (
            f"None of the {kind} labels ({_listed(unseen)}) occurred in training, which had "
            f"{'no labels' if seen == {None} else _listed(known)}. The predictions may be "
            "meaningless: label the graphs as the training graphs were."
        )
    else:
        message = (
            f"Some {kind} labels did not occur in training, and match none: {_listed(unseen)}."
        )
    warnings.warn(message, HaltingWarning, stacklevel=3)
