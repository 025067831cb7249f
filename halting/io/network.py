"""One graph as a file gives it, before a command decides what its values mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from halting.arrays import Indices, Mask
from halting.errors import HaltingError
from halting.io.cells import in_one_spelling, warn_of_look_alikes
from halting.io.tables import Name, find_names

# For each attribute, a list or array of a value per vertex or per edge; None where it is absent.
Data = Mapping[str, Any]


@dataclass(frozen=True)
class Network:
    """Named vertices, edges in the file's order, and whatever the file says about them.

    Attributes
    ----------
    place, layout : str
        What messages call the file, and how it was read.
    vertices : list of str
    ends : ndarray of shape (n_edges, 2)
        Positions in `vertices`. An edge may come more than once.
    directed : ndarray of shape (n_edges,), or None
        Whether each edge is directed; None if the format does not say.
    lines : sequence of int, optional
        The line of each edge, in a format that has one edge a line.
    edge_ids : sequence of str or None
        The id of each edge, in a format that has them.
    graph_data : mapping
        The values of the graph as a whole.
    decimal : str or None
        The style of the numbers, as `with_decimal_points` takes it.
    is_unweighted : bool
        Whether the layout is known to hold no weights, whatever numbers it has.
    """

    place: str
    layout: str
    vertices: list[str]
    ends: Indices
    directed: Mask | None = None
    vertex_data: Data = field(default_factory=dict)
    edge_data: Data = field(default_factory=dict)
    lines: Sequence[int | None] | None = None
    edge_ids: Sequence[str | None] = ()
    graph_data: Mapping[str, Any] = field(default_factory=dict)
    decimal: str | None = None
    is_unweighted: bool = False

    @classmethod
    def from_names(
        cls,
        place: str,
        layout: str,
        sources: Sequence[str],
        targets: Sequence[str],
        lines: Sequence[int | None] | None,
        data: Data,
        listed: Sequence[str] = (),
    ) -> "Network":
        """Return the graph of named ends. Vertices are those `listed`, then by first appearance."""
        both = np.array([sources, targets], object).ravel(order="F")
        numbers, names = pd.factorize(np.concatenate([np.array(listed, object), both]))
        merged, names = pd.factorize(np.array(in_one_spelling(names.tolist()), object))
        warn_of_look_alikes(names, place, "vertices")
        ends = merged[numbers[len(listed) :]].astype(np.int64).reshape(-1, 2)
        return cls(place, layout, names.tolist(), ends, edge_data=data, lines=lines)

    @classmethod
    def from_matrix(
        cls, place: str, layout: str, vertices: list[str], matrix: sparse.coo_array
    ) -> "Network":
        """Return a matrix's graph, which is directed if some entry has no mirror image."""
        matrix.eliminate_zeros()
        pattern = matrix.astype(bool).tocsr()
        ends = np.column_stack([matrix.row, matrix.col]).astype(np.int64)
        directed = np.ones(matrix.nnz, bool) if (pattern != pattern.T).nnz else None
        data = {"weight": matrix.data.tolist()}
        return cls(place, layout, vertices, ends, directed, edge_data=data)

    def names_of(self, edge: int) -> tuple[str, str]:
        """Return the names of an edge's ends."""
        source, target = self.ends[edge]
        return self.vertices[source], self.vertices[target]

    def edge_place(self, edge: int) -> str:
        """Return what messages call an edge."""
        if self.lines:
            return f"{self.place}, line {self.lines[edge]}"
        return "{}, edge {!r}–{!r}".format(self.place, *self.names_of(edge))


def as_name(value: Any) -> str:
    """Return a vertex's name as text. igraph stores 7 as 7.0, and JSON a tuple as a list."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(tuple(value) if isinstance(value, list) else value).strip()


def by_attribute(items: Sequence[Mapping[Any, Any]], absent: Data | None = None) -> Data:
    """Return the attributes that some item has a value for. `absent` fills their gaps."""
    data = {}
    for name in dict.fromkeys(name for item in items for name in item):
        gap = next((v for key, v in (absent or {}).items() if find_names([str(name)], key)), None)
        cells = [item.get(name, gap) for item in items]
        if cells.count(None) < len(cells):
            data[str(name)] = cells
    return data


def find_attribute(data: Data, wanted: Name, place: str) -> str | None:
    """Return the attribute of exactly this name, or else the one spelled like it, or None."""
    if wanted in data:
        return str(wanted)
    names = list(data)
    found = [names[position] for position in find_names(names, wanted)]
    if len(found) > 1:
        raise HaltingError(f"{place} has both {found[0]!r} and {found[1]!r}. Name one exactly.")
    return found[0] if found else None
