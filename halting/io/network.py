"""One graph as a file gives it, before a command decides what its values mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from halting.arrays import Indices, Mask
from halting.errors import HaltingError, suggest
from halting.io.cells import in_one_spelling, warn_of_look_alikes
from halting.io.tables import Name, find_names

# For each attribute, a list or array of a value per vertex or per edge; None where it is absent.
Data = Mapping[str, Any]
BYTES_PER_VERTEX = 200  # Its name, and an entry in a dictionary of names.


@dataclass(frozen=True)
class Network:
    """Named vertices, edges in the file's order, and whatever the file says about them."""

    place: str  # what messages call the file
    layout: str  # how it was read
    vertices: list[str]
    ends: Indices  # two positions in `vertices` for each edge, which may come more than once
    vertex_data: Data = field(default_factory=dict)
    edge_data: Data = field(default_factory=dict)
    graph_data: Mapping[str, Any] = field(default_factory=dict)
    lines: Sequence[int | None] = ()  # of the edges, if the format has them on lines
    directed: Mask | None = None  # for each edge, if the format says
    edge_ids: Sequence[str | None] = ()
    decimal: str | None = None  # as `with_decimal_points` takes it

    @classmethod
    def from_names(
        cls, place: str, layout: str, ends: Any, listed: Sequence[str] = (), **rest: Any
    ) -> Self:
        """Return the graph of pairs of names. Vertices are those `listed`, then as they appear."""
        both = np.concatenate([np.array(listed, object), np.asarray(ends, object).ravel()])
        numbers, names = pd.factorize(both)
        merged, names = pd.factorize(np.array(in_one_spelling(names.tolist()), object))
        warn_of_look_alikes(names, place, "vertices")
        pairs = merged[numbers[len(listed) :]].astype(np.int64).reshape(-1, 2)
        return cls(place, layout, names.tolist(), pairs, **rest)

    @classmethod
    def from_matrix(cls, place: str, layout: str, vertices: list[str], matrix: Any) -> Self:
        """Return a COO matrix's graph, which is directed if some entry has no mirror image."""
        matrix.eliminate_zeros()
        pattern, weights = matrix.astype(bool).tocsr(), {"weight": matrix.data.tolist()}
        ends = np.column_stack([matrix.row, matrix.col]).astype(np.int64)
        directed = np.ones(matrix.nnz, bool) if (pattern != pattern.T).nnz else None
        return cls(place, layout, vertices, ends, edge_data=weights, directed=directed)

    def names_of(self, edge: int) -> tuple[str, str]:
        """Return the names of an edge's ends."""
        return self.vertices[self.ends[edge, 0]], self.vertices[self.ends[edge, 1]]

    def vertex_place(self, vertex: int) -> str:
        """Return what messages call a vertex."""
        return f"{self.place}, node {self.vertices[vertex]!r}"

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


def require_attribute(data: Data, wanted: str, place: str) -> str:
    """Return the attribute or column that the user named, or say which there are."""
    if (found := find_attribute(data, wanted, place)) is None:
        hint = suggest(wanted, data) if data else "It has no further columns or attributes."
        raise HaltingError(f"{place}: nothing is named {wanted!r}. {hint}")
    return found
