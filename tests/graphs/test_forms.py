"""Graphs as other libraries hold them."""

from types import SimpleNamespace as Data

import grakel
import networkx as nx
import numpy as np
import pytest
from dataset_files import describe, warns
from rdkit import Chem
from scipy import sparse

from halting import HaltingError, as_graphs

pytestmark = pytest.mark.filterwarnings("error::halting.errors.HaltingWarning")

BOTH_WAYS = np.array([[0, 1], [1, 0]])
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


def test_a_graph_that_is_one_hot_by_chance_is_read_like_the_others():
    tables = [[[0, 1], [1, 0]], [[0, 1], [1, 1]]]
    integers = as_graphs([Data(edge_index=BOTH_WAYS, x=np.array(x)) for x in tables])
    assert [labels for labels, _ in describe(integers)] == [[1, 0], [1, (1, 1)]]
    reals = as_graphs([Data(edge_index=BOTH_WAYS, x=np.array(x, float)) for x in tables])
    assert reals.vertex_alphabet == (None,)
    assert reals.vertex_attributes.tolist() == tables[0] + tables[1]


def test_positions_follow_the_attributes():
    data = Data(edge_index=BOTH_WAYS, x=np.array([0.5, 1.5]), pos=np.array([[1, 2], [3, 4]]))
    assert as_graphs([data]).vertex_attributes.tolist() == [[0.5, 1, 2], [1.5, 3, 4]]


def test_directions_are_kept_with_a_warning_or_settled():
    arc = np.array([[0, 2], [0, 0]])
    with warns("read as directed"):
        assert as_graphs([arc]).directed
    for item in (arc, sparse.csr_array(arc), nx.DiGraph(arc)):
        assert as_graphs([item], directed=True).weights.tolist() == [2]
        assert as_graphs([item], directed=False).weights.tolist() == [2, 2]
    mixed = as_graphs([nx.DiGraph(arc), nx.Graph(arc)])
    assert (mixed.directed, mixed.weights.tolist()) == (True, [2, 2, 2])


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
        ([BOTH_WAYS, {1: "C", 2: "O"}], "Graph 1 .* a label for 2, which is no row"),
    ],
)
def test_a_faulty_item_is_named(item, message):
    with pytest.raises(HaltingError, match=message):
        as_graphs([BOTH_WAYS, item])
