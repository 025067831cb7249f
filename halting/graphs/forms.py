"""One graph as another library holds it: NetworkX, a matrix, PyTorch Geometric or GraKeL.

The libraries are recognised by their objects' attributes, and none is imported. A reader sees one
graph only, and raises ValueError with a clause that says what is wrong.
"""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from halting.arrays import Floats, Indices, Mask

# The fields of PyTorch Geometric and DeepChem that are read without being named.
_POSITIONS = ("pos", "node_pos_features")
_FEATURES = {
    "vertex": ("x", "node_features", "z", "node_type", *_POSITIONS),
    "edge": ("edge_attr", "edge_features", "edge_type"),
}
# Their fields for structure, targets and bookkeeping.
_NO_FEATURES = re.compile(r"y|batch|ptr|face|adj_t|edge_label|.*(weight|index|mask|_id)|_.*")


@dataclass(kw_only=True)
class Member:
    """One graph: its vertices' names, its edges as positions among them, and their values.

    The values are under ``label``, ``attributes``, ``weight`` or, from NetworkX, any key.
    `directed` is None in a form that lists an undirected edge as two arcs.
    """

    vertices: Sequence[Hashable]
    edges: Indices
    vertex_data: dict[Hashable, Any] = field(default_factory=dict)
    edge_data: dict[Hashable, Any] = field(default_factory=dict)
    directed: bool | None = None
    roles: dict[str, str] = field(default_factory=dict)  # As in `Graphs`.

    @property
    def sides(self) -> dict[str, tuple[Any, dict[Hashable, Any]]]:
        return {"vertex": (self.vertices, self.vertex_data), "edge": (self.edges, self.edge_data)}


def from_networkx(graph: Any) -> Member:
    """Read a `networkx.Graph` or `DiGraph`, with the defaults that its file readers set aside."""
    if graph.is_multigraph():
        raise ValueError("it is a multigraph. networkx.Graph(graph) keeps one edge of each pair")
    number = {vertex: position for position, vertex in enumerate(graph)}
    edges = list(graph.edges(data=True))
    return Member(
        vertices=list(number),
        edges=_pairs([(number[source], number[target]) for source, target, _ in edges]),
        vertex_data=_by_key(list(graph.nodes.values()), graph.graph.get("node_default", {})),
        edge_data=_by_key([data for _, _, data in edges], graph.graph.get("edge_default", {})),
        directed=graph.is_directed(),
    )


def _by_key(items: list[Mapping], defaults: dict) -> dict[Hashable, Any]:
    keys = dict.fromkeys(key for item in items for key in item) | defaults if items else {}
    return {key: [item.get(key, default) for item in items] for key, default in keys.items()}


def _pairs(edges: Any) -> Indices:
    return np.array(edges, np.int64).reshape(-1, 2)


def _array(values: Any) -> np.ndarray:
    """Return an array, also for a tensor on a GPU or with a gradient."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def matrix_arcs(matrix: Any, *, stored_zeros: bool = False) -> tuple[int, Indices, Floats]:
    """Return the number of vertices, and the arcs in row order with their entries."""
    if hasattr(matrix, "columns") and [*map(str, matrix.index)] != [*map(str, matrix.columns)]:
        raise ValueError(
            "a table is an adjacency matrix only if its rows are named as its columns, in order. "
            "Make them so, or for a table of edges pass networkx.from_pandas_edgelist(table)"
        )
    if hasattr(matrix, "to_torch_sparse_coo_tensor"):
        matrix = matrix.to_torch_sparse_coo_tensor()
    if "sparse" in str(getattr(matrix, "layout", "")) and matrix.ndim == 2:
        held = matrix.detach().to_sparse_coo().coalesce()
        matrix = sparse.coo_array((_array(held.values()), _array(held.indices())), held.shape)
    matrix = matrix if sparse.issparse(matrix) else _array(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ValueError(f"a matrix must be square and real, not {matrix.shape} of {matrix.dtype}")
    entries = sparse.coo_array(matrix, dtype=np.float64, copy=True)
    entries.sum_duplicates()
    arcs, kept = np.column_stack(entries.coords), (entries.data != 0) | stored_zeros
    for source, target in arcs[~np.isfinite(entries.data)][:1]:
        raise ValueError(f"the matrix has infinity or NaN in row {source}, column {target}")
    return matrix.shape[0], _pairs(arcs[kept]), entries.data[kept]


def from_matrix(matrix: Any) -> Member:
    """Read an adjacency matrix. Entries other than 0 and 1 are weights."""
    size, arcs, values = matrix_arcs(matrix)
    return Member(vertices=range(size), edges=arcs, edge_data=_weights(values))


def _weights(values: Any) -> dict[Hashable, Any]:
    return {"weight": values} if np.any(np.asarray(values) != 1) else {}


def from_rows(rows: Sequence[Any]) -> Member:
    """Read tuples of two as undirected edges, and other rows as a matrix."""
    are_tuples = all(isinstance(row, tuple) for row in rows)
    is_square = all(isinstance(row, Sized) and len(row) == len(rows) for row in rows)
    if is_square and len(rows) in (2, 3) and all(isinstance(v, Number) for r in rows for v in r):
        loop = max(row[at] for at, row in enumerate(rows))
        like_matrix = len(rows) == 3 or (are_tuples and loop == 0 and [*rows] != [(0, 1), (1, 0)])
        if like_matrix if are_tuples else isinstance(loop, int) and loop > 1:
            raise ValueError(f"{rows} may be edges or a matrix. Pass a networkx.Graph or an array")
    if are_tuples and all(len(row) == 2 for row in rows):
        return replace(_from_edges(rows, ()), directed=False)
    if not is_square:
        raise ValueError("it is neither a square matrix nor a list of edges as tuples of two")
    return from_matrix(rows)


def from_edge_index(data: Any, **keys: Any) -> Member:
    """Read PyTorch Geometric's ``Data`` or DeepChem's ``GraphData``, given `as_graphs`'s keys."""
    if any(_array(owners).any() for owners in _fields(data, "batch", "graph_index").values()):
        raise ValueError("it is a batch of graphs. Split it, as to_data_list() does")
    index, weights, sizes = _pairs([]).T, {}, []
    if _fields(data, "edge_index"):
        index = _array(data.edge_index)
    elif _fields(data, "adj_t"):
        # A row holds the arcs into a vertex, and the edges' other fields are in this order.
        size, arcs, values = matrix_arcs(data.adj_t, stored_zeros=True)
        index, weights, sizes = arcs.T[::-1], _weights(values), [size]
    elif others := _fields(data, "adj", "face"):
        raise ValueError(f"its edges are in {min(others)}, and are needed as edge_index")
    if index.size and (index.ndim != 2 or len(index) != 2 or (index % 1).any()):
        raise ValueError(f"edge_index must be whole numbers of shape (2, n), not {index.shape}")
    edges = _pairs(index.T)
    sizes += map(len, _fields(data, *_FEATURES["vertex"]).values())
    size = int(sizes[0] if sizes else getattr(data, "num_nodes", 0) or edges.max(initial=-1) + 1)
    for vertex in edges[(edges < 0) | (edges >= size)][:1]:
        raise ValueError(f"edge_index has the vertex {vertex}, but there are {size} vertices")
    member = Member(vertices=range(size), edges=edges, edge_data=weights)
    for kind in (kind for kind, (rows, _) in member.sides.items() if len(rows)):
        _read_features(data, keys, member, kind)
    for name in named(keys, "weight") or _fields(data, "edge_weight") if len(edges) else ():
        member.edge_data["weight"] = _table(data, name, len(edges))
    return member


def named(keys: Mapping[str, Any], option: str) -> list[Any]:
    """Return the keys that were chosen for an option of `as_graphs`, in place of the usual one."""
    key = keys.get(option)
    return key if isinstance(key, list) else [key] * (key not in (None, option.split("_")[-1]))


def _fields(data: Any, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(data, name, None)) is not None}


def _table(data: Any, name: str, count: int) -> np.ndarray:
    if not _fields(data, name):
        raise ValueError(f"it has no field {name!r}")
    if len(table := _array(getattr(data, name))) != count:
        raise ValueError(f"{name} has {len(table)} rows, not {count}")
    return table.reshape(count, -1)


def _read_features(data: Any, keys: dict[str, Any], member: Member, kind: str) -> None:
    """Make labels of integers and of one-hot rows, and attributes of other numbers."""
    (rows, values), option = member.sides[kind], f"{kind}_label"
    labels, numbers, count = named(keys, option), named(keys, f"{kind}_attributes"), len(rows)
    names = [*_fields(data, *_FEATURES[kind]), *labels, *numbers]
    tables = {name: _table(data, name, count) for name in names}
    free = [name for name in tables if name not in labels + numbers and tables[name].size]
    discrete = [name for name in free if _is_discrete(name, tables[name])]
    labels, numbers = labels or discrete, numbers or [name for name in free if name not in discrete]
    if numbers:
        values["attributes"] = np.column_stack([tables[name] for name in numbers])
    if keys.get(option, "label") is None:
        return
    member.roles |= dict.fromkeys(numbers, "attributes") | dict.fromkeys(labels, "labels")
    if columns := [_row_labels(tables[name]) for name in labels]:
        values["label"] = list(zip(*columns, strict=True)) if columns[1:] else columns[0]
    # A field of the user's own is told by its length, unless the graph or the vertices share that.
    elif {*names} <= {*_POSITIONS} and count not in (1, kind == "edge" and len(member.vertices)):
        used = [*_FEATURES["edge"], *names, *(name for key in keys for name in named(keys, key))]
        for name in data.keys() if hasattr(data, "keys") else getattr(data, "__dict__", ()):
            own = getattr(data, name)
            shape = [len(own)] if isinstance(own, list) else [*getattr(own, "shape", ())]
            if shape[:1] == [count] and not (_NO_FEATURES.fullmatch(name) or name in used):
                raise ValueError(f"{name} may hold labels. Set {option} to [{name!r}], or to None")


def _is_discrete(name: str, table: np.ndarray) -> Any:
    if name in _POSITIONS or table.dtype.kind != "f":
        return name not in _POSITIONS
    if name.endswith("_features"):  # DeepChem joins several codes in one row of floats.
        return (table == table.round()).all()
    return table.shape[1] > 1 and (_one_hot(table) | ~table.any(axis=1)).all()


def _one_hot(table: np.ndarray) -> Mask:
    return ((table != 0).sum(axis=1) == 1) & (table == 1).any(axis=1)


def _row_labels(table: np.ndarray) -> list[Hashable]:
    """Return a label that depends on its row alone, so that it is the same in every graph."""
    if table.shape[1] == 1:
        return table[:, 0].tolist()
    rows = enumerate(zip(table.argmax(axis=1).tolist(), _one_hot(table).tolist(), strict=True))
    return [one if is_one_hot else tuple(table[at].tolist()) for at, (one, is_one_hot) in rows]


def is_grakel_list(item: Any) -> bool:
    """Return whether an item is ``[edges, vertex labels, edge labels]``, or the start of that."""
    if not isinstance(item, list | tuple) or not 1 <= len(item) <= 3:
        return False
    is_row = isinstance(item[0], list | tuple) and any(map(np.isscalar, item[0]))
    is_edges = isinstance(item[0], Iterable) and not hasattr(item[0], "nodes") and not is_row
    return is_edges and all(part is None or isinstance(part, Mapping) for part in item[1:])


def from_grakel_graph(graph: Any) -> Member:
    """Read a `grakel.Graph`, which holds a dictionary of edges or a matrix."""
    if graph._format == "adjacency":
        parts = graph.adjacency_matrix, graph.index_node_labels, graph.index_edge_labels
        return from_grakel_list(parts)
    edges: dict = {vertex: {} for vertex in graph.vertices} | dict(graph.edge_dictionary)
    return from_grakel_list((edges, graph.node_labels, graph.edge_labels))


def from_grakel_list(item: Sequence[Any]) -> Member:
    """Read ``[edges, vertex labels, edge labels]``. Labels that are vectors are attributes."""
    edges, vertex_labels, edge_labels = item[0], *(*item[1:], None, None)[:2]
    # As in GraKeL, a square of lists is a matrix, and tuples are edges.
    is_rows = isinstance(edges, list) and all(isinstance(row, list) for row in edges)
    is_matrix = {*map(len, edges)} == {len(edges)} if is_rows else hasattr(edges, "shape")
    member = from_matrix(edges) if is_matrix else _from_edges(edges, vertex_labels or {})
    if vertex_labels:
        for vertex in vertex_labels.keys() - member.vertices:
            raise ValueError(f"there is a label for {vertex!r}, which is no row of the matrix")
        member.vertex_data |= _grakel_values([vertex_labels.get(v) for v in member.vertices])
    if edge_labels:
        arcs = [(member.vertices[u], member.vertices[v]) for u, v in member.edges.tolist()]
        for arc in edge_labels.keys() - arcs - {arc[::-1] for arc in arcs}:
            raise ValueError(f"there is a label for {arc!r}, which is no edge")
        values = [edge_labels.get(arc, edge_labels.get(arc[::-1])) for arc in arcs]
        member.edge_data |= _grakel_values(values)
    return member


def _from_edges(edges: Any, labelled: Iterable[Hashable]) -> Member:
    number = {vertex: position for position, vertex in enumerate(labelled)}
    rows: list[Sequence[Any]] = [] if isinstance(edges, Mapping) else list(edges)
    for key, value in edges.items() if isinstance(edges, Mapping) else ():
        if isinstance(value, Number):
            rows.append((*key, value))
        else:
            number.setdefault(key, len(number))
            rows += [(key, end, value[end] if isinstance(value, Mapping) else 1) for end in value]
    for row in rows:
        if np.isscalar(row) or len(row) not in (2, 3):
            raise ValueError(f"an edge must be two vertices and perhaps a weight, not {row!r:.60}")
    ends = [[number.setdefault(vertex, len(number)) for vertex in row[:2]] for row in rows]
    weights = [row[2] if len(row) == 3 else 1 for row in rows]
    kept = [row for row, weight in enumerate(weights) if weight != 0]  # As in a matrix.
    data = _weights([weights[row] for row in kept])
    return Member(vertices=list(number), edges=_pairs(ends)[kept], edge_data=data)


def _grakel_values(values: list[Any]) -> dict[Hashable, Any]:
    is_vector = any(isinstance(value, list | np.ndarray) for value in values)
    return {"attributes" if is_vector else "label": values}
