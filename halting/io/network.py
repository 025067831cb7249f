"""One graph as a file gives it, before a command decides what its values mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from halting.arrays import Indices, Mask
from halting.errors import HaltingError
from halting.io.tables import Name, find_names

# For each attribute, a list or array of a value per vertex or per edge; None where it is absent.
Data = Mapping[str, Any]


@dataclass(frozen=True)
class Network:
    """Named vertices, edges in the file's order, and whatever the file says about them.

    Attributes
    ----------
    place : str
        What messages call the file.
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
    """

    place: str
    vertices: list[str]
    ends: Indices
    directed: Mask | None = None
    vertex_data: Data = field(default_factory=dict)
    edge_data: Data = field(default_factory=dict)
    lines: Sequence[int | None] | None = None
    edge_ids: Sequence[str | None] = ()
    graph_data: Mapping[str, Any] = field(default_factory=dict)

    def names_of(self, edge: int) -> tuple[str, str]:
        """Return the names of an edge's ends."""
        source, target = self.ends[edge]
        return self.vertices[source], self.vertices[target]

    def edge_place(self, edge: int) -> str:
        """Return what messages call an edge."""
        if self.lines:
            return f"{self.place}, line {self.lines[edge]}"
        return "{}, edge {!r}–{!r}".format(self.place, *self.names_of(edge))


def find_attribute(data: Data, wanted: Name, place: str) -> str | None:
    """Return the attribute of exactly this name, or else the one spelled like it, or None."""
    if wanted in data:
        return str(wanted)
    names = list(data)
    found = [names[position] for position in find_names(names, wanted)]
    if len(found) > 1:
        raise HaltingError(f"{place} has both {found[0]!r} and {found[1]!r}. Name one exactly.")
    return found[0] if found else None
