"""One graph as another library holds it: NetworkX, a matrix, PyTorch Geometric or GraKeL.

The libraries are recognised by their objects' attributes, and none is imported. Each reader
raises ValueError with a clause that says what is wrong.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from halting.arrays import Floats, Indices, Mask


@dataclass(kw_only=True)
class Member:
    """One graph: its vertices' names, its edges as positions among them, and their values.

    The values are under ``label``, ``attributes``, ``weight`` or, from NetworkX, any key.
    `directed` is None in a form that lists arcs, and so is directed if it is not symmetric.
    """

    vertices: Sequence[Hashable]
    edges: Indices
    vertex_data: dict[Hashable, Any] = field(default_factory=dict)
    edge_data: dict[Hashable, Any] = field(default_factory=dict)
    directed: bool | None = None
    # PyTorch Geometric's x and edge_attr, until `settle_features` has said what they are.
    features: tuple[np.ndarray | None, np.ndarray | None] = (None, None)


def from_networkx(graph: Any) -> Member:
    """Read a `networkx.Graph` or `DiGraph`."""
    number = {vertex: position for position, vertex in enumerate(graph)}
    edges = list(graph.edges(data=True))
    return Member(
        vertices=list(number),
        edges=_pairs([(number[source], number[target]) for source, target, _ in edges]),
        vertex_data=_by_key([data for _, data in graph.nodes(data=True)]),
        edge_data=_by_key([data for _, _, data in edges]),
        directed=graph.is_directed(),
    )


def _by_key(items: list[Mapping]) -> dict[Hashable, Any]:
    keys = dict.fromkeys(key for item in items for key in item)
    return {key: [item.get(key) for item in items] for key in keys}


def _pairs(edges: Any) -> Indices:
    return np.array(edges, np.int64).reshape(-1, 2)


def matrix_arcs(matrix: Any) -> tuple[int, Indices, Floats]:
    """Return the number of vertices, and the arcs in row order with their entries."""
    matrix = matrix if sparse.issparse(matrix) else _array(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"an adjacency matrix must be square, not of the shape {matrix.shape}")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    if sparse.issparse(matrix):
        entries = sparse.coo_array(matrix, dtype=np.float64, copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        arcs, values = np.column_stack([entries.row, entries.col]), entries.data
    else:
        arcs, values = np.argwhere(matrix), matrix[matrix != 0]
    for source, target in arcs[np.isnan(values)][:1]:
        raise ValueError(f"the adjacency matrix has NaN in row {source}, column {target}")
    return matrix.shape[0], _pairs(arcs), values.astype(np.float64)


def from_matrix(matrix: Any) -> Member:
    """Read an adjacency matrix. Entries other than 0 and 1 are weights."""
    size, arcs, values = matrix_arcs(matrix)
    return Member(vertices=range(size), edges=arcs, edge_data=_weights(values))


def _weights(values: Any) -> dict[Hashable, Any]:
    return {"weight": values} if np.any(np.asarray(values) != 1) else {}


def _array(values: Any) -> np.ndarray:
    """Return an array, also for a tensor on a GPU or with a gradient."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def from_edge_index(data: Any) -> Member:
    """Read an object with ``edge_index``, as PyTorch Geometric's ``Data`` is."""
    given = {
        name: _array(value)
        for name in ("edge_index", "x", "pos", "edge_attr", "edge_weight", "batch")
        if (value := getattr(data, name, None)) is not None
    }
    if given.get("batch", np.zeros(0)).any():
        raise ValueError("it is a batch of graphs. Split it with to_data_list()")
    index = given.get("edge_index", np.zeros((2, 0)))
    if index.size and (index.ndim != 2 or len(index) != 2 or (index % 1).any()):
        raise ValueError(f"edge_index must be whole numbers of shape (2, n), not {index.shape}")
    edges = _pairs(index.T)
    size = len(given["x"]) if "x" in given else getattr(data, "num_nodes", None)
    size = int(edges.max(initial=-1)) + 1 if size is None else int(size)
    for vertex in edges[(edges < 0) | (edges >= size)][:1]:
        raise ValueError(f"edge_index has the vertex {vertex}, but there are {size} vertices")
    for name, count in (("pos", size), ("edge_attr", len(edges)), ("edge_weight", len(edges))):
        if name in given and len(given[name]) != count:
            raise ValueError(f"{name} has {len(given[name])} rows, not {count}")
    return Member(
        vertices=range(size),
        edges=edges,
        vertex_data={"attributes": given["pos"]} if "pos" in given else {},
        edge_data={"weight": given["edge_weight"]} if "edge_weight" in given else {},
        features=(_table(given.get("x")), _table(given.get("edge_attr"))),
    )


def _table(values: np.ndarray | None) -> np.ndarray | None:
    return None if values is None or values.size == 0 else values.reshape(len(values), -1)


def settle_features(members: Sequence[Member]) -> None:
    """Make labels of rows of integers and of one-hot rows, and attributes of other numbers.

    All graphs are judged together, since one graph's attributes may be one-hot by chance.
    """
    for side, kind in enumerate(("vertex_data", "edge_data")):
        pairs = [(getattr(member, kind), member.features[side]) for member in members]
        tables = [(data, table) for data, table in pairs if table is not None]
        are_labels = all(table.dtype.kind != "f" or _one_hot(table).all() for _, table in tables)
        for data, table in tables:
            if are_labels:
                data["label"] = _row_labels(table)
            else:
                positions = [data["attributes"]] if "attributes" in data else []
                data["attributes"] = np.column_stack([table, *positions])


def _one_hot(table: np.ndarray) -> Mask:
    return ((table != 0).sum(axis=1) == 1) & (table == 1).any(axis=1) & (table.shape[1] > 1)


def _row_labels(table: np.ndarray) -> list[Hashable]:
    """Return a label that depends on its row alone, so that it is the same in every graph."""
    if table.shape[1] == 1:
        return table[:, 0].tolist()
    labels = table.argmax(axis=1).tolist()
    for row in np.flatnonzero(~_one_hot(table)):
        labels[row] = tuple(table[row].tolist())
    return labels


def is_grakel_list(item: Any) -> bool:
    """Return whether an item is ``[edges, vertex labels, edge labels]``, or the start of that."""
    if not isinstance(item, list | tuple) or not 1 <= len(item) <= 3:
        return False
    is_one_entry = isinstance(item[0], list) and [*map(np.isscalar, item[0])] == [True]
    return not is_one_entry and all(part is None or isinstance(part, Mapping) for part in item[1:])


def from_grakel_graph(graph: Any) -> Member:
    """Read a `grakel.Graph`, which holds a dictionary of edges or a matrix."""
    if graph._format == "adjacency":
        parts = graph.adjacency_matrix, graph.index_node_labels, graph.index_edge_labels
        return from_grakel_list(parts)
    edges: dict = {vertex: {} for vertex in graph.vertices} | dict(graph.edge_dictionary)
    return from_grakel_list((edges, graph.node_labels, graph.edge_labels))


def from_grakel_list(item: Sequence[Any]) -> Member:
    """Read ``[edges, vertex labels, edge labels]``. Labels that are vectors are attributes."""
    edges, vertex_labels, edge_labels = (*item, None, None)[:3]
    if _is_matrix(edges):
        member = from_matrix(edges)
        for vertex in (vertex_labels or {}).keys() - member.vertices:
            raise ValueError(f"there is a label for {vertex!r}, which is no row of the matrix")
    else:
        member = _from_edge_dictionary(edges, vertex_labels or {})
    if vertex_labels:
        member.vertex_data |= _grakel_values([vertex_labels.get(v) for v in member.vertices])
    if edge_labels:
        arcs = [(member.vertices[u], member.vertices[v]) for u, v in member.edges.tolist()]
        values = [edge_labels.get(arc, edge_labels.get(arc[::-1])) for arc in arcs]
        member.edge_data |= _grakel_values(values)
    return member


def _is_matrix(edges: Any) -> bool:
    if sparse.issparse(edges) or isinstance(edges, np.ndarray):
        return True
    # As in GraKeL, a square of lists is a matrix, and tuples are edges.
    is_rows = isinstance(edges, list) and all(isinstance(row, list) for row in edges)
    return is_rows and {len(row) for row in edges} == {len(edges)}


def _from_edge_dictionary(edges: Any, labelled: Iterable[Hashable]) -> Member:
    number = {vertex: position for position, vertex in enumerate(labelled)}
    rows: list[Sequence[Any]] = []
    for key, value in edges.items() if isinstance(edges, Mapping) else ():
        if isinstance(value, Number):
            rows.append((*key, value))
            continue
        number.setdefault(key, len(number))
        is_weighted = isinstance(value, Mapping)
        rows += [(key, other, value[other] if is_weighted else 1) for other in value]
    rows = rows if isinstance(edges, Mapping) else list(edges)
    for row in rows:
        if isinstance(row, str) or np.isscalar(row) or len(row) not in (2, 3):
            raise ValueError(f"an edge must be two vertices and perhaps a weight, not {row!r:.60}")
    ends = [[number.setdefault(vertex, len(number)) for vertex in row[:2]] for row in rows]
    weights = [row[2] if len(row) == 3 else 1 for row in rows]
    # As in a matrix, a weight of 0 is no edge.
    kept = [row for row, weight in enumerate(weights) if weight != 0]
    data = _weights([weights[row] for row in kept])
    return Member(vertices=list(number), edges=_pairs(ends)[kept], edge_data=data)


def _grakel_values(values: list[Any]) -> dict[Hashable, Any]:
    is_vector = any(isinstance(value, list | np.ndarray) for value in values)
    return {"attributes" if is_vector else "label": values}
