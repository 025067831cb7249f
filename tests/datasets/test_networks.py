import networkx as nx
import pytest
from dataset_files import EXPECTED, describe, write_files, zipped

from halting import HaltingError, HaltingWarning, load_dataset

pytestmark = pytest.mark.filterwarnings("error")


def graphml(graph):
    return "\n".join(nx.generate_graphml(graph))


def labelled(index, kind, attribute="label"):
    labels, edges = EXPECTED[index]
    graph = nx.Graph()
    graph.add_nodes_from((v, {attribute: kind(label)}) for v, label in enumerate(labels))
    graph.add_edges_from((*edge, {"label": kind(label)}) for edge, label in edges.items())
    return graphml(graph)


# The same labels, stored as doubles in one file and as text in the other.
FILES = {"g/g2.graphml": labelled(0, float), "g/g10.graphml": labelled(1, str)}


@pytest.fixture
def load(tmp_path):
    return lambda files, **options: load_dataset(write_files(tmp_path, files), **options)


def test_files_come_in_natural_order_and_need_no_classes(load):
    data = load(FILES)
    assert (describe(data.graphs), data.ids, data.classes) == (EXPECTED, ("g2", "g10"), None)


def test_authors_layout(tmp_path):
    files = FILES | {"g.list": "g10.graphml\r\n\r\ng/g2.graphml\r\n", "g.label": "1 0\n"}
    data = load_dataset(write_files(tmp_path, {"g.zip": zipped(files)}) / "g.zip")
    assert (describe(data.graphs), data.classes.tolist()) == (EXPECTED[::-1], [1, 0])


def test_classes_from_a_table(load):
    data = load(FILES | {"classes.csv": "graph,class\ng10.graphml,b\ng2,a\n"})
    assert data.classes.tolist() == ["a", "b"]


def test_one_file_and_another_attribute(tmp_path):
    path = write_files(tmp_path, {"a.graphml": labelled(0, int, "atom")}) / "a.graphml"
    with pytest.warns(HaltingWarning, match="one of atom.*--vertex-label"):
        load_dataset(path)
    with pytest.raises(HaltingError, match=r"a\.graphml: .*Did you mean 'atom'"):
        load_dataset(path, vertex_label="atoms")
    assert describe(load_dataset(path, vertex_label="atom").graphs) == EXPECTED[:1]


def test_default_and_missing_labels(load):
    graph = nx.path_graph(2)
    graph.nodes[0]["label"] = "O"
    with pytest.warns(HaltingWarning, match="1 unlabelled vertices"):
        assert describe(load({"a.graphml": graphml(graph)}).graphs)[0][0] == ["O", None]
    graph.graph["node_default"] = {"label": "C"}
    assert describe(load({"a.graphml": graphml(graph)}).graphs)[0][0] == ["O", "C"]


@pytest.mark.parametrize(
    ("kind", "option"), [(nx.DiGraph, "undirected"), (nx.MultiGraph, "merge_edges")]
)
def test_refusal_names_the_option_that_converts(load, kind, option):
    files = {"a.graphml": graphml(kind([(0, 1), (1, 0), (1, 2)]))}
    with pytest.raises(HaltingError, match=rf"a\.graphml .*--{option.replace('_', '-')}"):
        load(files)
    assert set(describe(load(files, **{option: True}).graphs)[0][1]) == {(0, 1), (1, 2)}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x.graphml": FILES["g/g2.graphml"][:-20]}, r"x\.graphml is not well-formed XML: .*line"),
        ({"x.graphml": "<html/>"}, r"x\.graphml is not valid GraphML"),
        ({"x.graphml": labelled(0, float).replace("7.0", "x")}, r"x\.graphml: the label 'x'"),
        ({"x.graphml": "<graphml><graph/><graph/></graphml>"}, "several graphs"),
        ({"g2.graphml": ""}, "holds both"),
        ({"g.list": "g2\ng3"}, r"g\.list, line 2: .*no file 'g3'"),
        ({"g.list": "g2\ng2"}, r"g\.list, line 2: g2 .*line 1"),
        ({"g.list": "g2\ng10", "g.label": "1"}, r"g\.label has 1 classes"),
        ({"g.label": "1 2"}, r"needs a \.list file"),
    ],
)
def test_inconsistent_files_are_refused(load, files, message):
    with pytest.raises(HaltingError, match=message):
        load(FILES | files)


def test_classes_and_targets_from_the_graphs_own_attributes(tmp_path):
    for number, name in enumerate("ab"):
        nx.write_graphml(nx.Graph([(0, 1)], y=number / 2, Class=name), tmp_path / f"{name}.graphml")
    assert load_dataset(tmp_path).classes.tolist() == ["a", "b"]
    assert load_dataset(tmp_path, target_column="y").targets.tolist() == [0, 0.5]
