"""Graphs as other libraries hold them."""

from types import SimpleNamespace as Data

import grakel
import networkx as nx
import numpy as np
import pytest
from dataset_files import describe, warns
from rdkit import Chem
from scipy import sparse

from halting import HaltingError, VertexHistogram, as_graphs

pytestmark = pytest.mark.filterwarnings("error::halting.errors.HaltingWarning")

BOTH_WAYS = np.array([[0, 1], [1, 0]])
PATH = np.array([[0, 1, 1, 2], [1, 0, 2, 1]])
LABELS = {"a": "C", "b": "O"}


@pytest.mark.parametrize(
    "edges",
    [
        {("a", "b"), ("b", "a")},
        [("a", "b", 1), ("b", "a", 1)],
        {"a": ["b"], "b": ["a"]},
        {"a": {"b": 1.0}, "b": {"a": 1.0}},
        {("a", "b"): 1, ("b", "a"): 1},
    ],
)
def test_grakels_spellings_of_edges(edges):
    item = [edges, LABELS, {("a", "b"): "x", ("b", "a"): "x"}]
    assert describe(as_graphs([item, grakel.Graph(*item)])) == [(["C", "O"], {(0, 1): "x"})] * 2


def test_molecules_and_smiles_agree():
    kekule = Chem.MolFromSmiles("C1=CC=CC=C1O", sanitize=False)
    explicit = Chem.AddHs(Chem.MolFromSmiles("c1ccccc1O"))
    first, *others = describe(as_graphs(["c1ccccc1O", kekule, explicit]))
    assert others == [first, first]
    assert explicit.GetNumAtoms() == 13
    assert as_graphs(["[NH4+]"], atom_details=True).vertex_alphabet == ("[NH4+1]",)


@pytest.mark.parametrize(
    ("x", "labels"),
    [
        ([[0.0, 1.0], [1.0, 0.0]], [1, 0]),
        ([[6], [8]], [6, 8]),
        ([6, 8], [6, 8]),
        ([[6, 0], [8, 1]], [(6, 0), (8, 1)]),
    ],
)
def test_x_as_labels(x, labels):
    graphs = as_graphs([Data(edge_index=BOTH_WAYS, x=np.array(x))])
    assert (describe(graphs)[0][0], graphs.extras) == (labels, ())


@pytest.mark.parametrize(
    ("fields", "vertices", "edges"),
    [
        ({"z": np.array([6, 6, 8])}, [6, 6, 8], [None, None]),
        ({"edge_type": np.array([0, 0, 1, 1])}, [None] * 3, [0, 1]),
        ({"x": np.eye(3), "node_type": [5, 5, 7]}, [(0, 5), (1, 5), (2, 7)], [None, None]),
        ({"x": np.diag([1.0, 0, 1])}, [0, (0, 0, 0), 2], [None, None]),
        ({"edge_attr": np.array([[0.0, 0], [0, 0], [0, 1], [0, 1]])}, [None] * 3, [(0, 0), 1]),
        (
            {"node_features": np.eye(3)[[0, 0, 2]], "edge_features": np.eye(2)[[0, 0, 1, 1]]},
            [0, 0, 2],
            [0, 1],
        ),
        (
            {"node_features": np.array([[1.0, -1], [1, 0], [1, 1]])},
            [(1, -1), 0, (1, 1)],
            [None] * 2,
        ),
        ({"y": np.arange(3), "train_mask": np.ones(3), "smiles": "CCO"}, [None] * 3, [None] * 2),
    ],
)
def test_fields_that_hold_labels(fields, vertices, edges):
    graphs = as_graphs([Data(edge_index=PATH, **fields)])
    assert describe(graphs) == [(vertices, {(0, 1): edges[0], (1, 2): edges[1]})]
    assert graphs.extras == ()


def test_named_fields():
    data = Data(edge_index=PATH, x=np.eye(3), pos=np.ones(3), bond=[*"--=="], w=[2, 2, 3, 3])
    with pytest.raises(HaltingError, match=r"Graph 0.*bond.*edge_label"):
        as_graphs([data], weight="w")
    with pytest.raises(HaltingError, match="no field 'bonds'"):
        as_graphs([data], edge_label="bonds")
    graphs = as_graphs([data], edge_label="bond", weight="w", vertex_attributes=["pos", "x"])
    assert describe(graphs) == [([None] * 3, {(0, 1): "-", (1, 2): "="})]
    assert graphs.vertex_attributes.tolist() == [[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1]]
    assert graphs.weights.tolist() == [2, 2, 3, 3]


class Tensor:
    """Like PyTorch's, it is hashed by identity, and may be a sparse matrix."""

    layout, ndim = "torch.sparse_csr", 2

    def __init__(self, held):
        self.held, self.shape = held, np.shape(held)

    def detach(self):
        return self

    to_sparse_coo = coalesce = detach

    def item(self):
        return self.held

    def indices(self):
        return np.array(self.held.tocoo().coords)

    def values(self):
        return self.held.data


def test_tensors_are_labels_by_their_values():
    graph = nx.Graph()
    graph.add_nodes_from((v, {"label": Tensor(6)}) for v in range(2))
    assert as_graphs([graph]).vertex_alphabet == (6,)


@pytest.mark.parametrize("hold", [lambda matrix: matrix, Tensor])
def test_adj_t_is_transposed_and_orders_the_edges_fields(hold):
    adj_t = hold(sparse.csr_array(([0.0, 3, 2], ([1, 2, 2], [0, 0, 1])), shape=(4, 4)))
    graphs = as_graphs([Data(edge_index=None, adj_t=adj_t, edge_type=[7, 9, 8])], directed=True)
    assert describe(graphs) == [([None] * 4, {(0, 1): 7, (0, 2): 9, (1, 2): 8})]
    assert graphs.weights.tolist() == [0, 3, 2]
    adj_t = hold(sparse.csr_array((np.ones(4), PATH[::-1])))
    path = as_graphs([Data(edge_index=None, adj_t=adj_t)])
    assert (path.digest, path.extras) == (as_graphs([nx.path_graph(3)]).digest, ())


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_tuples_of_two_are_undirected_edges(size):
    path = nx.path_graph(size)
    for edges in (list(path.edges), list(path.to_directed().edges)):
        graphs = as_graphs([edges])
        assert (graphs.digest, graphs.extras) == (as_graphs([path]).digest, ())


def test_a_table_whose_rows_are_its_columns_is_a_matrix():
    table = nx.to_pandas_adjacency(nx.path_graph("abc"))
    assert as_graphs([table]).digest == as_graphs([nx.path_graph(3)]).digest


def test_real_numbers_are_attributes_and_never_stand_beside_labels():
    one_hot, real = (Data(edge_index=BOTH_WAYS, x=x) for x in (np.eye(2), np.tri(2)))
    alone = as_graphs([real])
    assert (alone.vertex_alphabet, alone.vertex_attributes.tolist()) == ((None,), [[1, 0], [1, 1]])
    settles = "vertex_label='x'.*vertex_attributes='x'"
    with pytest.raises(HaltingError, match=settles):
        as_graphs([one_hot, real])
    with pytest.raises(HaltingError, match=settles):
        VertexHistogram().fit(as_graphs([one_hot] * 2)[:1]).transform([real])
    assert as_graphs([one_hot, real], vertex_label="x").vertex_alphabet == (0, 1, (1, 1))
    numbers = as_graphs([one_hot, real], vertex_attributes="x")
    assert (numbers.vertex_alphabet, numbers.vertex_attributes.shape) == ((None,), (4, 2))


def test_positions_follow_the_attributes():
    data = Data(edge_index=BOTH_WAYS, x=np.array([0.5, 1.5]), pos=np.array([[1, 2], [3, 4]]))
    assert as_graphs([data]).vertex_attributes.tolist() == [[0.5, 1, 2], [1.5, 3, 4]]


def test_directions_are_settled_by_the_option():
    arc = np.array([[0, 2], [0, 0]])
    for item in (arc, sparse.csr_array(arc), nx.DiGraph(arc)):
        assert as_graphs([item], directed=True).weights.tolist() == [2]
        assert as_graphs([item], directed=False).weights.tolist() == [2, 2]
    mixed = as_graphs([nx.DiGraph(arc), nx.Graph(arc)])
    assert (mixed.directed, mixed.weights.tolist()) == (True, [2, 2, 2])


def test_weights_that_differ_by_direction_are_refused_when_they_are_used():
    graphs = as_graphs([np.array([[0, 2], [3, 0]])])
    assert not graphs.directed
    with pytest.raises(HaltingError, match="directed=True"):
        graphs.using(["arc_weights"])


def test_a_repeated_edge_counts_once_and_is_reported():
    with warns("count once"):
        assert as_graphs([[(0, 1), (1, 2), (0, 1)]]).edge_counts.tolist() == [2]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("C1C", "Molecule 1: RDKit cannot read 'C1C'"),
        (None, "Item 1 is a NoneType.* RDKit gives None"),
        (np.ones((2, 3)), "Graph 1 .* must be square"),
        (np.array([[0, np.nan], [1, 0]]), "Graph 1 .* NaN in row 0, column 1"),
        (Data(edge_index=BOTH_WAYS, num_nodes=1), "Graph 1 .* has the vertex 1"),
        (Data(edge_index=np.zeros((3, 2))), r"Graph 1 .* shape \(2, n\)"),
        (Data(edge_index=BOTH_WAYS, batch=np.array([0, 1])), "Graph 1 .* to_data_list"),
        ([BOTH_WAYS, {1: "C", 2: "O"}], "Graph 1 .* label.* 2\\b.* no row"),
        ([BOTH_WAYS, {}, {(1, 2): "-"}], r"Graph 1.* label.* \(1, 2\).* no edge"),
        (np.array([[0, np.inf], [np.inf, 0]]), "Graph 1 .* infinity .* row 0, column 1"),
        (np.array([[0, 0], [1, 0]]), "Graph 1.* vertex 1 to vertex 0 .*directed=True"),
        ([{("a", "b")}, LABELS], "Graph 1.* 'a' to vertex 'b' .*directed=True"),
        (Data(edge_index=BOTH_WAYS, edge_type=[0, 1]), "Graph 1.* two labels.*directed=True"),
        (Data(edge_index=BOTH_WAYS, graph_index=[0, 1]), "Graph 1 .* batch"),
        (Data(edge_index=None, adj=BOTH_WAYS), "Graph 1 .* adj.* edge_index"),
        (Data(edge_index=PATH, x=np.eye(3), z=[6, 8]), "Graph 1 .* z has 2 rows, not 3"),
        (Data(edge_index=PATH, atom=np.array([6, 6, 8])), "Graph 1 .* atom .*vertex_label"),
        (Data(is_multigraph=False), "Item 1 .* DGL .*to_networkx"),
        ([[0, 1], [1, 2]], "Graph 1 .* edges or a matrix"),
        ([(0, 2), (2, 0)], "Graph 1 .* edges or a matrix"),
        ([(0, 1, 1), (1, 2, 1), (0, 2, 1)], "Graph 1 .* edges or a matrix"),
        ([[0, 1], [1, 2], [2, 3]], "Graph 1 .* tuples of two"),
        ([nx.grid_2d_graph(2, 2)], "Graph 1 .* neither"),
        (nx.to_pandas_edgelist(nx.path_graph(3)), "Graph 1 .*from_pandas_edgelist"),
        (nx.to_pandas_adjacency(nx.path_graph(2))[[1, 0]], "Graph 1 .* named as its columns"),
    ],
)
def test_a_faulty_item_is_named(item, message):
    with pytest.raises(HaltingError, match=message):
        as_graphs([BOTH_WAYS, item])
