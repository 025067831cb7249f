"""The notice that some graphs hold more than the chosen kernels read."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from halting.errors import UnusedDataWarning
from halting.graphs.collection import EXTRAS, Graphs

if TYPE_CHECKING:
    from halting.kernels.base import GraphKernel

_LABELS = "arc_labels"
_NAMES = EXTRAS | {_LABELS: "edge labels (such as bond types)"}
_OPTIONS = {
    "vertex_attributes": "vertex_gamma=auto",
    "arc_attributes": "edge_gamma=auto",
    "arc_weights": "weighted=true",
}


def notice_unused(graphs: Graphs, kernels: Iterable["GraphKernel"], name: str = "") -> None:
    """Warn once, of all the attributes, weights and edge labels that none of the kernels reads.

    `name` is the dataset's.
    """
    unused = _held(graphs)
    for kernel in kernels:
        # Whoever turns edge labels off knows that they are not used.
        declined = kernel._checked("edges") != kernel._options()["edges"].default
        known = {*kernel._uses(), *[_LABELS] * (declined or kernel._reads_edge_labels)}
        if not (unused := [field for field in unused if field not in known]):
            return
    listed = " and ".join(_NAMES[field] for field in unused)
    text = f"The {listed} of {name or 'these graphs'} are not used."
    if options := [_OPTIONS[field] for field in unused if field in _OPTIONS]:
        text += f" Walk kernels, such as k-step, use such numbers with {' and '.join(options)}."
    if _LABELS in unused:
        text += " Walk and Weisfeiler-Lehman kernels use edge labels with edges=labelled."
    warnings.warn(text, UnusedDataWarning, stacklevel=2)


def _held(graphs: Graphs) -> list[str]:
    """Return the fields that say something. Weights of 1 and a single edge label do not."""
    says = {
        "vertex_attributes": graphs.vertex_attributes is not None,
        "arc_attributes": graphs.arc_attributes is not None,
        "arc_weights": graphs.arc_weights is not None and (graphs.arc_weights != 1).any(),
        _LABELS: np.any(graphs.arc_labels != graphs.arc_labels[:1]),
    }
    return [field for field, found in says.items() if found or field in graphs.faults]
