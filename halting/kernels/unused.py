"""The notices that some graphs hold more than the chosen kernels read, or no weights to read."""

import warnings
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from halting.errors import HaltingWarning, UnusedDataWarning, listed
from halting.graphs.collection import EXTRAS, Graphs
from halting.graphs.notices import warn_once

if TYPE_CHECKING:
    from halting.kernels.base import GraphKernel

_LABELS, _WEIGHTS = "arc_labels", "arc_weights"
_NAMES = EXTRAS | {_LABELS: "edge labels (such as bond types)"}
_OPTIONS = {
    "vertex_attributes": "vertex_gamma=auto",
    "arc_attributes": "edge_gamma=auto",
    _WEIGHTS: "weighted=true",
}


def notice_unused(
    graphs: Graphs, kernels: Iterable["GraphKernel"], name: str = "", *, unread_labels: bool = False
) -> None:
    """Warn once, of all the attributes, weights and edge labels that none of the kernels reads.

    `name` is the dataset's. `unread_labels` says that edge labels were left out of `graphs`.
    Another warning says if a kernel asks for weights, and there are none.
    """
    # Graphs without a name come from `fit`, which a search calls in every fold.
    warn, subject = (warnings.warn, name) if name else (warn_once, "these graphs")
    unused, weighted = _held(graphs, unread_labels), False
    for kernel in kernels:
        # Whoever turns edge labels off knows that they are not used.
        declined = kernel._checked("edges") != kernel._options()["edges"].default
        known = {*kernel._uses(), *[_LABELS] * (declined or kernel._reads_edge_labels)}
        unused = [field for field in unused if field not in known]
        weighted |= _WEIGHTS in known
    if weighted and len(graphs.targets) and _WEIGHTS not in (*graphs.extras, *graphs.faults):
        way = "--weight" if name else "edge_weight"
        text = f"The edges of {subject} have no weights, so weighted=true changes nothing."
        warn(f"{text} If they have another name, give it with {way}.", HaltingWarning, stacklevel=2)
    if unused:
        warn(_describe(unused, subject), UnusedDataWarning, stacklevel=2)


def _describe(unused: list[str], subject: str) -> str:
    text = f"The {listed(_NAMES[field] for field in unused)} of {subject} are not used."
    if options := [_OPTIONS[field] for field in unused if field in _OPTIONS]:
        text += f" Walk kernels, such as k-step, use such numbers with {listed(options)}."
    if _LABELS in unused:
        text += " Walk and Weisfeiler-Lehman kernels use edge labels with edges=labelled."
    return text


def has_edge_labels(X: Any, key: Hashable) -> bool:
    """Return whether the NetworkX graphs in X have several edge labels, which need not be valid."""
    graphs = () if isinstance(X, Graphs) or key is None else X
    edges = (graph.edges(data=True) for graph in graphs if hasattr(graph, "is_multigraph"))
    labels = (str(data.get(key)) for own in edges for *_, data in own)
    first = next(labels, None)
    return any(label != first for label in labels)


def _held(graphs: Graphs, unread_labels: bool) -> list[str]:
    """Return the fields that say something. Weights of 1 and a single edge label do not."""
    says = {
        "vertex_attributes": graphs.vertex_attributes is not None,
        "arc_attributes": graphs.arc_attributes is not None,
        _WEIGHTS: graphs.arc_weights is not None and (graphs.arc_weights != 1).any(),
        _LABELS: unread_labels or np.any(graphs.arc_labels != graphs.arc_labels[:1]),
    }
    return [field for field, found in says.items() if found or field in graphs.faults]
