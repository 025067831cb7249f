import networkx as nx
import numpy as np
import pytest
from dataset_files import describe

from halting import Graphs, HaltingError, HaltingWarning
from halting.graphs.convert import as_graphs

GRAPHS = Graphs.from_edges([2, 0, 3], [(0, 1), (2, 3), (4, 4)], "COCCN", "abc")


def test_collections_members_and_networkx_agree():
    assert as_graphs(GRAPHS) is GRAPHS
    other = Graphs.from_edges([1], [], "N")
    mixed = [GRAPHS[2], GRAPHS[0], other[0], GRAPHS[2].to_networkx(), GRAPHS[1].to_networkx()]
    first, empty, last = describe(GRAPHS)
    assert describe(as_graphs(mixed)) == [last, first, (["N"], {}), last, empty]
    assert as_graphs(graph.to_networkx() for graph in GRAPHS).digest == GRAPHS.digest


def test_any_hashable_label_under_any_attribute():
    graph = nx.path_graph(["a", (1, 2), 7, 8])
    labels = {"a": ("C", 1), (1, 2): float("nan"), 7: np.float32("nan")}
    nx.set_node_attributes(graph, labels, "atom")
    assert describe(as_graphs([graph], vertex_label="atom"))[0][0] == [("C", 1), None, None, None]
    assert as_graphs([graph], vertex_label=None).vertex_alphabet == (None,)
    with pytest.raises(HaltingError, match="Did you mean 'atom'"):
        as_graphs([graph], vertex_label="atoms")


def test_a_graph_that_may_have_labels_under_another_key_is_refused_in_any_company():
    usual, other = nx.Graph([(0, 1, {"label": "-"})]), nx.Graph([(0, 1, {"bond": "="})])
    for graphs in ([other], [usual, other]):
        with pytest.raises(HaltingError, match=rf"Graph {len(graphs) - 1}.*edge_label.*bond.*None"):
            as_graphs(graphs)
    assert as_graphs([other], edge_label=None).edge_alphabet == (None,)
    with pytest.warns(HaltingWarning, match="length"):
        assert as_graphs([nx.Graph([(0, 1, {"length": 0.5})])]).edge_alphabet == (None,)


def test_defaults_that_networkx_sets_aside_are_filled_in():
    graph = nx.path_graph(3)
    graph.graph.update(node_default={"label": "C"}, edge_default={"weight": 2.0})
    graph.nodes[0]["label"] = "N"
    graph.edges[0, 1]["weight"] = 5.0
    graphs = as_graphs([graph])
    assert (describe(graphs)[0][0], graphs.weights.tolist()) == (["N", "C", "C"], [5, 5, 2, 2])


def test_attributes_under_several_keys():
    graph = nx.path_graph(3)
    for vertex, data in graph.nodes(data=True):
        data.update(x=vertex, y=0.5, more=[1, 2])
    graphs = as_graphs([graph], vertex_attributes=["x", "y", "more"])
    assert graphs.vertex_attributes.tolist() == [[x, 0.5, 1, 2] for x in range(3)]
    with pytest.raises(HaltingError, match="attribute 'z'"):
        as_graphs([graph], vertex_label=None, vertex_attributes=["x", "z"])
    del graph.nodes[1]["y"]
    with pytest.raises(HaltingError, match="Graph 0, vertex 1"):
        as_graphs([graph], vertex_label=None, vertex_attributes=["x", "y"]).using(
            ["vertex_attributes"]
        )


def test_a_collection_is_not_passed_off_as_undirected():
    arcs = Graphs.from_edges([2], [(0, 1)], directed=True)
    for X in (arcs, list(arcs)):
        with pytest.raises(HaltingError, match="directions"):
            as_graphs(X, directed=False)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([nx.MultiGraph()], r"Graph 0 .* multigraph.*networkx\.Graph\(graph\)"),
        ([nx.Graph([(0, 1, {"label": [1]})])], "cannot be a label"),
        (nx.path_graph(2), r"Pass \[graph\]"),
        (np.eye(2), r"matrix.*Pass \[graph\]"),
        ("MUTAG", "from a str"),
        ([], "no graphs"),
    ],
)
def test_other_input_is_explained(X, message):
    with pytest.raises(HaltingError, match=message):
        as_graphs(X)
