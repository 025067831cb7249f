"""Shervashidze's MATLAB format: a struct array of graphs, and a vector of classes."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from halting.arrays import Indices
from halting.datasets.build import build
from halting.datasets.dataset import Dataset, make_dataset
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.graphs.forms import matrix_arcs
from halting.graphs.listing import Listing


def read_matlab(path: Path, options: ReadOptions, shown: str | None = None) -> Dataset:
    """Read graphs with the fields ``am``, and optionally ``al``, ``nl.values``, ``el.values``."""
    shown = shown or str(path)
    with path.open("rb") as file:
        try:
            variables = {k: v for k, v in loadmat(file).items() if isinstance(v, np.ndarray)}
        except Exception as error:  # SciPy has no one error for a damaged file.
            cause = f"is damaged, or is not a MATLAB file of version 7 or earlier ({error})"
            raise HaltingError(f"{shown} {cause}. In MATLAB, save it with -v7.") from error
    found = [key for key, value in variables.items() if "am" in (value.dtype.names or ())]
    if len(found) != 1:
        raise HaltingError(f"{shown} must hold one struct array with the field 'am': {found}.")
    structs = variables[found[0]].ravel()
    if len(structs) == 0:
        raise HaltingError(f"{shown} holds no graphs.")
    sizes, edges, weights, vertex_labels, edge_labels = [], [], [], [], []
    for number, struct in enumerate(structs, 1):
        try:
            size, arcs, values = matrix_arcs(struct["am"])
            vertex_labels += _vertex_labels(struct, size)
            edge_labels += _edge_labels(struct, arcs)
        except (ValueError, TypeError, IndexError) as error:
            raise HaltingError(f"{shown}, graph {number}: {error}.") from error
        sizes.append(size)
        edges.append(arcs)
        weights.append(values)
    owners = np.repeat(np.arange(len(sizes)), [len(arcs) for arcs in edges])
    ends = np.concatenate(edges) + np.cumsum([0, *sizes])[owners, None]
    listing = Listing(sizes, ends, str, lambda row: f"{shown}, graph {owners[row] + 1}")
    edge_data: dict[str, Any] = {"label": edge_labels}
    if any((part != 1).any() for part in weights):
        edge_data["weight"] = np.concatenate(weights)
    data = {"label": vertex_labels}, edge_data
    graphs = build(listing, data, options, shown, both_directions=True)
    dataset = make_dataset(path.stem, graphs, "MATLAB", options)
    keys = ["label", f"l{found[0].lower()}"]
    if (key := next((key for key in keys if key in variables), None)) is None:
        return replace(dataset, why_no_classes=f"{shown} has no vector {' or '.join(keys)}.")
    classes = variables[key].ravel()
    if len(classes) != len(graphs) or classes.dtype.kind not in "biuf":
        raise HaltingError(
            f"{shown}: {key} must hold a number for each of the {len(graphs):,} graphs, "
            f"but has {len(classes):,} values of type {classes.dtype}."
        )
    return dataset.with_own_classes(shown, classes.tolist())


def _values(struct: np.void, field: str) -> np.ndarray | None:
    if field not in (struct.dtype.names or ()) or struct[field].size == 0:
        return None
    if "values" not in (struct[field].dtype.names or ()):
        raise ValueError(f"{field} is not a struct with the field 'values'")
    return struct[field]["values"].item()


def _vertex_labels(struct: np.void, size: int) -> list[Hashable]:
    values = _values(struct, "nl")
    if values is None:
        return [None] * size
    if values.size != size or values.dtype.kind not in "biuf":
        raise ValueError(f"nl.values must hold a number for each of the {size} vertices")
    return values.ravel().tolist()


def _edge_labels(struct: np.void, arcs: Indices) -> list[Hashable]:
    values = _values(struct, "el")
    if values is None or len(arcs) == 0:
        return [None] * len(arcs)
    if values.dtype == object:
        if "al" not in (struct.dtype.names or ()):
            raise ValueError("el.values has a list per vertex, but there is no al to follow")
        neighbours = [cell.ravel().tolist() for cell in struct["al"].ravel()]
        labels = [cell.ravel().tolist() for cell in values.ravel()]
        if list(map(len, neighbours)) != list(map(len, labels)):
            raise ValueError("el.values is not parallel to the adjacency lists al")
        label_of = {
            (source, target): label
            for source, lists in enumerate(zip(neighbours, labels, strict=True), 1)
            for target, label in zip(*lists, strict=True)
        }
    elif values.shape[1:] == (3,):
        label_of = {(source, target): label for source, target, label in values.tolist()}
    else:
        raise ValueError("el.values must be rows of (from, to, label), or one list per vertex")
    result = []
    for source, target in (arcs + 1).tolist():
        label = label_of.get((source, target), label_of.get((target, source)))
        if label is None:
            raise ValueError(f"el.values has no label for the edge ({source}, {target})")
        result.append(label)
    return result
