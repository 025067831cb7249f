"""Checks on a list of edge rows, shared by the formats that have one."""

import warnings
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from halting.arrays import Indices
from halting.errors import HaltingError, HaltingWarning
from halting.graphs.collection import encode_labels


def check_edge_rows(
    edges: Indices,
    labels: Sequence[Hashable] | None,
    place_of: Callable[[int], str],
    *,
    merge_edges: bool,
    both_directions: bool,
) -> list[str]:
    """Refuse rows that give one edge two labels, and describe the repairs that reading makes.

    `both_directions` says that the format lists every edge from each of its ends.
    """
    count = int(edges.max(initial=0)) + 1
    undirected = edges.min(axis=1) * count + edges.max(axis=1)
    _, first, edge_of = np.unique(undirected, return_index=True, return_inverse=True)
    codes, alphabet = encode_labels(labels, len(edges))
    clashes = np.flatnonzero(codes != codes[first][edge_of])
    if len(clashes) and not merge_edges:
        row, earlier = int(clashes[0]), int(first[edge_of[clashes[0]]])
        raise HaltingError(
            f"{place_of(row)}: this edge has the label {alphabet[codes[row]]!r}, but "
            f"{alphabet[codes[earlier]]!r} at {place_of(earlier)}. The kernels take simple "
            "undirected graphs. Pass --merge-edges (merge_edges=True) to keep the first label."
        )
    listed = np.zeros((len(first), 2), bool)
    listed[edge_of, (edges[:, 0] > edges[:, 1]).astype(int)] = True
    repairs = []
    if (repeated := len(edges) - int(listed.sum())) and not merge_edges:
        repairs.append(f"dropped {repeated:,} repeated edge rows")
    one_way = int((~listed.all(axis=1) & (edges[first, 0] != edges[first, 1])).sum())
    if one_way and both_directions:
        repairs.append(f"read {one_way:,} edges listed in one direction only as undirected")
    return repairs


def report_repairs(place: str, repairs: Sequence[str]) -> None:
    """Give one warning for all that was repaired in a dataset."""
    if repairs:
        warnings.warn(f"{place}: {'; '.join(repairs)}.", HaltingWarning, stacklevel=2)
