"""Turning what users pass to a kernel into a `Graphs` collection."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby, islice
from numbers import Integral
from typing import Any

import numpy as np

from halting.errors import HaltingError, HaltingWarning, suggest
from halting.graphs import forms, molecules
from halting.graphs.collection import Graph, Graphs, joined_roles
from halting.graphs.forms import Member
from halting.graphs.listing import Listing
from halting.graphs.notices import warn_once

_EXPECTED = (
    "Give a dataset's .graphs, or a list of NetworkX graphs (igraph and DGL have to_networkx), "
    "SMILES, RDKit molecules, matrices, or graphs of PyTorch Geometric, DeepChem or GraKeL."
)
_SETTLE = "halting.as_graphs(graphs, directed=True)"
# Keys that are there for drawing or bookkeeping, and are never meant as labels.
_NO_LABELS = ("id", "pos", "weight", "attributes", "_igraph_index", "_nx_name")


def as_graphs(
    X: Any,
    *,
    vertex_label: Hashable = "label",
    edge_label: Hashable = "label",
    vertex_attributes: Hashable | list[Hashable] = "attributes",
    edge_attributes: Hashable | list[Hashable] = "attributes",
    weight: Hashable = "weight",
    directed: bool | None = None,
    atom_details: bool = False,
    largest_fragment: bool = False,
    stereo: bool = False,
) -> Graphs:
    """Return a collection from graphs in any form that the kernels take.

    Parameters
    ----------
    X : Graphs, or a sequence of graphs
        Each is a `Graph`, a molecule, a matrix, a list of edges, or another library's graph.
    vertex_label, edge_label, vertex_attributes, edge_attributes, weight : hashable or None
        The keys of these values in NetworkX graphs, or their fields beside ``edge_index``. None
        reads none, and attributes may have a list of keys. Any hashable value is a label, and an
        absent or NaN one is the label None. An absent weight is 1.
    directed : bool, optional
        True reads arcs, and False reads each arc as an undirected edge. By default a `DiGraph` is
        directed, and a matrix or the like in which an arc lacks its reverse is refused.
    atom_details : bool, default=False
        Label atoms by aromaticity and number of hydrogens, as well as by element and charge.
    largest_fragment : bool, default=False
        Strip salts and solvents: keep each molecule's largest fragment, and neutralise it.
    stereo : bool, default=False
        Label atoms by R or S, and by E or Z, which tells stereoisomers apart.

    Examples
    --------
    >>> import networkx as nx
    >>> as_graphs([nx.path_graph(3), [[0, 1], [1, 0]]])
    <Graphs: 2 graphs, 5 vertices, 3 edges>
    """
    if isinstance(X, Graphs) and len(X) and not (X.directed and directed is False):
        return X
    keys: dict[str, Any] = {"vertex_label": vertex_label, "vertex_attributes": vertex_attributes}
    keys |= {"edge_label": edge_label, "edge_attributes": edge_attributes, "weight": weight}
    parts = []
    for form, group in groupby(enumerate(_items(X)), lambda pair: _form(*pair)):
        run = list(group)
        if isinstance(form, Graphs):
            if form.directed and directed is False:
                raise HaltingError("A collection keeps its directions. Read its source undirected.")
            parts.append(form[[graph.index for _, graph in run]])
        elif form is _molecules:
            chemistry = molecules.Chemistry(atom_details, largest_fragment, stereo)
            parts.append(molecules.from_molecules(_molecules(run, chemistry), chemistry))
        else:
            members = {at: _member(form, at, item, keys, directed) for at, item in run}
            # The other forms put their values under the usual keys.
            read = {k: v for k, v in keys.items() if v is None or form is forms.from_networkx}
            for own, alike in groupby(members.items(), lambda pair: pair[1].directed):
                parts.append(_joined(dict(alike), read, own, directed))
    return parts[0] if len(parts) == 1 else Graphs.concatenate(parts)


def _items(X: Any) -> list[Any]:
    # A dataset of PyTorch Geometric has edge_index too, but unlike a graph it has no keys.
    is_data = hasattr(X, "edge_index") and (hasattr(X, "keys") or not hasattr(X, "__len__"))
    marks = ("is_multigraph", "GetAtoms", "edge_dictionary", "to_networkx")
    is_matrix = getattr(X, "ndim", 0) == 2 and str(getattr(X, "dtype", "")) != "object"
    if hasattr(X, "columns") and hasattr(X, "shape"):
        raise HaltingError("Got a whole table. Pass its column of graphs, as in table['smiles'].")
    if is_data or is_matrix or any(hasattr(X, mark) for mark in marks):
        raise HaltingError("Got one graph or matrix where a list of them is needed. Pass [graph].")
    is_sequence = isinstance(X, Iterable) or hasattr(X, "__getitem__")
    if isinstance(X, str | bytes | Mapping) or not is_sequence:
        raise HaltingError(f"Cannot read graphs from a {type(X).__name__}. {_EXPECTED}")
    if not (items := list(X)):
        raise HaltingError("There are no graphs: the list is empty.")
    return items


def _form(position: int, item: Any) -> Any:
    """Return an item's collection, or else the function that reads it."""
    if isinstance(item, Graph):
        return item.collection
    if isinstance(item, str) or hasattr(item, "GetAtoms"):
        return _molecules
    if callable(getattr(item, "is_multigraph", None)):
        return forms.from_networkx
    if hasattr(item, "edge_index"):
        return forms.from_edge_index
    if hasattr(item, "get_edge_dictionary"):
        return forms.from_grakel_graph
    if isinstance(item, list | tuple):
        return forms.from_grakel_list if forms.is_grakel_list(item) else forms.from_rows
    if len(getattr(item, "shape", ())) > 1:
        return forms.from_matrix
    hint = "RDKit gives None for a molecule that it cannot read." if item is None else _EXPECTED
    raise HaltingError(f"Item {position} is a {type(item).__name__}, which is not read. {hint}")


def _molecules(run: list[tuple[int, Any]], chemistry: molecules.Chemistry) -> Iterator[Any]:
    for position, item in run:
        try:
            if isinstance(item, str):
                yield molecules.from_smiles(item.strip(), chemistry)
            else:
                yield molecules.standardized(item, chemistry)
        except molecules.InvalidMoleculeError as error:
            raise HaltingError(f"Molecule {position}: {error}. Correct or remove it.") from None


def _member(read: Any, position: int, item: Any, keys: dict, directed: bool | None) -> Member:
    """Read one graph, and refuse it if it leaves its directions or its labels open."""
    try:
        member = read(item, **keys) if read is forms.from_edge_index else read(item)
        for kind, (_, data) in member.sides.items():
            if data and "label" not in data and keys[option := f"{kind}_label"] == "label":
                numbers = forms.named(keys, f"{kind}_attributes") + forms.named(keys, "weight")
                _absent_label("label", data, kind, option, read=numbers)
    except (TypeError, ValueError) as error:
        raise HaltingError(f"Graph {position} cannot be read: {str(error).rstrip('.')}.") from error
    if directed is None and member.directed is None:
        arcs, back = (member.edges * len(member.vertices) + member.edges[:, ::-1]).T.tolist()
        for arc in set(arcs) - set(back):
            edge = _name({position: member}, "edge", arcs.index(arc))
            raise HaltingError(f"{edge} is listed one way only. Pass {_SETTLE}, or False.")
    return member


def _joined(members: dict[int, Member], keys: dict, own: bool | None, asked: bool | None) -> Graphs:
    """Return graphs by position, given their `Member.directed` and the option `directed`."""
    starts = np.cumsum([0, *(len(member.vertices) for member in members.values())])
    listing = Listing(
        sizes=np.diff(starts),
        edges=np.vstack([m.edges + at for m, at in zip(members.values(), starts, strict=False)]),
        vertex_labels=_column(members, keys, "vertex_label"),
        edge_labels=_column(members, keys, "edge_label"),
        vertex_attributes=_column(members, keys, "vertex_attributes"),
        edge_attributes=_column(members, keys, "edge_attributes"),
        weights=_column(members, keys, "weight"),
        name_vertex=lambda row: _name(members, "vertex", row),
        name_edge=lambda row: _name(members, "edge", row),
    )
    directed = bool(own if asked is None else asked)
    as_arcs = directed and own is not False
    rows, arcs = listing.first_rows(as_arcs), listing.first_rows(directed=True)
    remedy = "Give each edge one." if as_arcs else f"Give each edge one, or pass {_SETTLE}."
    for row in listing.label_clashes(rows)[:1]:
        raise HaltingError(f"{listing.name_edge(row)} is listed with two labels. {remedy}")
    if (arcs != np.arange(len(arcs))).any():
        warn_once("Some edges are listed more than once, and count once.")
    graphs = listing.graphs(directed=as_arcs, first=rows, remedy=remedy)
    return replace(graphs, directed=directed, roles=joined_roles(members.values()))


def _name(members: dict[int, Member], kind: str, row: int) -> str:
    rows = ((at, member, own) for at, member in members.items() for own in member.sides[kind][0])
    at, member, own = next(islice(rows, row, None))
    if kind == "vertex":
        return f"Graph {at}, vertex {own!r}"
    source, target = (member.vertices[end] for end in own)
    return f"Graph {at}, the edge from vertex {source!r} to vertex {target!r}"


def _column(members: dict[int, Member], keys: dict, option: str) -> list[Any] | None:
    """Return, for every vertex or edge, the value that an option of `as_graphs` asks for."""
    kind, usual = option.split("_") if option != "weight" else ("edge", option)
    parts = [member.sides[kind] for member in members.values()]
    present = {key for _, data in parts for key in data}
    for key in (chosen := forms.named(keys, option)):
        if key not in present and any(len(rows) for rows, _ in parts):
            _absent_label(key, present, kind, option, read=())
    if not (wanted := [key for key in chosen or [keys.get(option, usual)] if key in present]):
        return None
    columns = [[v for rows, data in parts for v in data.get(k, [None] * len(rows))] for k in wanted]
    values = [*map(np.hstack, zip(*columns, strict=True))] if columns[1:] else columns[0]
    if usual != "label":
        return [1 if v is None else v for v in values] if usual == "weight" else values
    try:
        # NaN and tensors would match no label, or match by object identity.
        plain = {v: None if v != v else v.item() if hasattr(v, "detach") else v for v in {*values}}
    except (TypeError, RuntimeError) as error:
        text = f"The {kind} attribute {wanted[0]!r} holds a value that cannot be a label ({error})"
        raise HaltingError(f"{text}. Use numbers, strings, tuples or None.") from error
    return [plain[value] for value in values]


def _absent_label(key: Hashable, present: Any, kind: str, option: str, *, read: Iterable) -> None:
    """Refuse a chosen key that nothing has, or point from the usual key of labels to others.

    `option` is the way to choose a key, and `read` holds the keys that serve another purpose.
    `present` holds the other keys' values. Any that may be labels cause a refusal.
    """
    absent = f"No {kind} has the attribute {key!r}."
    if key != "label":
        hint = suggest(key, sorted(map(str, present))) if present else ""
        raise HaltingError(f"{absent} {hint}".rstrip())
    taken = {str(name).casefold() for name in (*_NO_LABELS, *read)}
    if others := [name for name in present if str(name).casefold() not in taken]:
        text = f"{absent} Set {option} to one of: {', '.join(sorted(map(str, others)))}"
        if any(isinstance(v, str | Integral) for k in others for v in present[k]):
            raise HaltingError(f"{text}. Or set it to None, which makes all alike.")
        warn_once(f"{text}. Until then all are alike.", HaltingWarning, stacklevel=2)
