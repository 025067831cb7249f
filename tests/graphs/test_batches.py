"""How one graph is read does not depend on the others in its batch."""

from types import SimpleNamespace as Data

import grakel
import networkx as nx
import numpy as np
import pytest
from rdkit import Chem
from scipy import sparse

from halting import HaltingError, VertexEdgeHistogram, VertexHistogram, as_graphs

pytestmark = pytest.mark.filterwarnings("ignore::halting.errors.HaltingWarning")

SMILES = ["C", "CCO", "c1ccccc1", "C[NH3+]", "[Na+].[Cl-]"]


def matrix(rng):
    """Often tiny, and sometimes with no edge, loops, weights or an arc that lacks its reverse."""
    size = rng.integers(1, 6)
    upper = np.triu(rng.random((size, size)) < rng.choice([0, 0.5, 1]), rng.choice([0, 1, 1]))
    upper = upper * rng.integers(1, rng.choice([2, 4]), upper.shape)
    return upper if rng.random() < 0.1 else np.maximum(upper, upper.T)


def features(rng, count):
    """Integers, one-hot rows with or without rows of zeros, several ones, or real numbers."""
    tables = [np.eye(3, dtype=int), np.eye(3), np.eye(4, 3), np.tri(3), np.eye(3) / 2]
    table = tables[rng.choice(5, p=[0.2, 0.3, 0.3, 0.1, 0.1])]
    return table[rng.integers(len(table), size=count)]


def data(rng, vertex_field, edge_field):
    adjacency = matrix(rng)
    index = np.array(adjacency.nonzero())
    on_edges = features(rng, len(adjacency))[index.min(axis=0)]
    fields = {vertex_field: features(rng, len(adjacency)), edge_field: on_edges}
    return Data(edge_index=index, edge_weight=adjacency[tuple(index)], **fields)


def networkx(rng):
    graph = nx.from_numpy_array(matrix(rng), create_using=[nx.Graph, nx.DiGraph][rng.integers(2)])
    for items in (graph.nodes, graph.edges):
        key = rng.choice(["label", "id", "other"], p=[0.7, 0.25, 0.05])
        for values in items.values():
            values[str(key)] = int(rng.integers(2))
    if rng.random() < 0.3:
        graph.graph.update(node_default={"label": 1}, edge_default={"label": 0})
    return graph


def grakel_list(rng):
    adjacency = matrix(rng)
    labels = {vertex: int(rng.integers(2)) for vertex in range(len(adjacency))}
    return [adjacency, labels, {(u, v): min(u, v) for u, v in np.argwhere(adjacency).tolist()}]


FORMS = {
    "NetworkX": networkx,
    "NumPy": matrix,
    "SciPy": lambda rng: sparse.csr_array(matrix(rng)),
    "pandas": lambda rng: nx.to_pandas_adjacency(nx.DiGraph(matrix(rng))),
    "lists": lambda rng: matrix(rng).tolist(),
    "edges": lambda rng: list(nx.Graph(matrix(rng)).edges),
    "x": lambda rng: data(rng, "x", "edge_attr"),
    "z": lambda rng: data(rng, "z", "edge_type"),
    "adj_t": lambda rng: Data(edge_index=None, adj_t=sparse.csr_array(matrix(rng))),
    "DeepChem": lambda rng: data(rng, "node_features", "edge_features"),
    "GraKeL's list": grakel_list,
    "GraKeL's Graph": lambda rng: grakel.Graph(*grakel_list(rng)),
    "SMILES": lambda rng: str(rng.choice(SMILES)),
    "RDKit": lambda rng: Chem.MolFromSmiles(rng.choice(SMILES)),
    "Graph": lambda rng: as_graphs(SMILES)[rng.integers(len(SMILES))],
}


def batches(form):
    rng, names = np.random.default_rng(0), list(FORMS) if form == "mixed" else [form]
    return [[FORMS[rng.choice(names)](rng) for _ in range(3)] for _ in range(20)]


def attempt(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except HaltingError as error:
        return str(error)


def content(graphs):
    """Return the labels and the arcs, of which an undirected edge has two."""
    vertices = [graphs.vertex_alphabet[code] for code in graphs.vertex_labels]
    edges = [graphs.edge_alphabet[code] for code in graphs.arc_labels]
    return vertices, edges, graphs.sources.tolist(), graphs.targets.tolist()


@pytest.mark.parametrize("directed", [None, False, True])
@pytest.mark.parametrize("form", [*FORMS, "mixed"])
def test_a_graph_is_read_as_it_is_alone(form, directed):
    compared = 0
    for batch in batches(form):
        together = attempt(as_graphs, batch, directed=directed)
        singles = [attempt(as_graphs, [item], directed=directed) for item in batch]
        if any(isinstance(single, str) for single in singles):
            assert isinstance(together, str)
        elif isinstance(together, str):
            assert "attributes in others" in together
        else:
            compared += 1
            for at, single in enumerate(singles):
                assert content(together[[at]]) == content(single)
                for name in {*single.extras} - together.faults.keys():
                    assert np.array_equal(getattr(together[[at]], name), getattr(single, name))
    assert compared >= 3


@pytest.mark.parametrize("kernel", [VertexHistogram(), VertexEdgeHistogram()])
@pytest.mark.parametrize("form", [*FORMS, "mixed"])
def test_fit_and_transform_agree_with_one_batch(form, kernel):
    compared = 0
    for batch in batches(form):
        gram = attempt(kernel.fit_transform, batch)
        block = attempt(lambda X: kernel.fit(X[:2]).transform(X[2:]), batch)
        assert isinstance(gram, str) == isinstance(block, str)
        if not isinstance(gram, str):
            compared += 1
            assert np.array_equal(block, gram[2:, :2])
    assert compared >= 3
