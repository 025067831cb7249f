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
    with pytest.warns(HaltingWarning, match="Set vertex_label to one of: atom"):
        as_graphs([graph])
    with pytest.raises(HaltingError, match="Did you mean 'atom'"):
        as_graphs([graph], vertex_label="atoms")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([nx.MultiGraph()], r"Graph 0 is a multigraph.*networkx\.Graph\(graph\)"),
        ([nx.Graph([(0, 1, {"label": [1]})])], "cannot be a label"),
        (nx.path_graph(2), r"Pass \[graph\]"),
        (np.eye(2), r"Pass \[matrix\]"),
        ("MUTAG", "from a str"),
        ([], "no graphs"),
    ],
)
def test_other_input_is_explained(X, message):
    with pytest.raises(HaltingError, match=message):
        as_graphs(X)
