import pytest
from dataset_files import EXPECTED, describe, write_files, zipped

from halting import HaltingError, HaltingWarning, load_dataset

pytestmark = pytest.mark.filterwarnings("error")

TABLES = {
    "edges.csv": "graph,source,target,label\nNA,a,b,7\n007,a,b,7\n007,c,b,8\n007,b,a,7\n",
    "vertices.csv": "graph,vertex,label\n007,a,0\nNA,a,2\n007,b,1\n007,c,1\nNA,b,0\n",
    "classes.csv": "graph,class\nNA,01\n007,1.5\n",
}


@pytest.fixture
def load(tmp_path):
    def load(options=None, **changes):
        files = TABLES | {f"{name}.csv": text for name, text in changes.items()}
        return load_dataset(write_files(tmp_path, files), **options or {})

    return load


def test_labels_match_other_formats_and_names_stay_as_typed(load, tmp_path):
    (tmp_path / "own.zip").write_bytes(zipped(TABLES, "own/"))
    for data in (load(), load_dataset(tmp_path / "own.zip")):
        assert describe(data.graphs) == EXPECTED
        assert (data.ids, data.classes.tolist()) == (("007", "NA"), ["1.5", "01"])


def test_edges_alone_with_a_class_file(tmp_path):
    write_files(tmp_path, TABLES | {"vertices.csv": None})
    data = load_dataset(tmp_path / "edges.csv", class_file=str(tmp_path / "classes.csv"))
    assert (data.ids, data.graphs.sizes.tolist()) == (("NA", "007"), [2, 3])
    assert data.classes.tolist() == ["01", "1.5"]


def test_edges_are_not_read_without_the_vertices_beside_them(tmp_path):
    with pytest.raises(HaltingError, match="Give the folder"):
        load_dataset(write_files(tmp_path, TABLES) / "edges.csv")


def test_columns_can_be_given_by_number(tmp_path):
    path = write_files(tmp_path, {"t.csv": "g,a,b\ng,b,c\nh,a,b\n"}) / "t.csv"
    data = load_dataset(path, id_column="1", from_column="2", to_column="3")
    assert (data.ids, data.graphs.sizes.tolist()) == (("g", "h"), [3, 2])


def test_graphs_without_edges(load):
    assert load(edges="graph,source,target\n").graphs.edge_counts.tolist() == [0, 0]


def test_columns_can_be_named(load):
    renamed = {
        "edges": TABLES["edges.csv"].replace("label", "Bond").replace("graph", "mol"),
        "vertices": TABLES["vertices.csv"].replace("label", "atom").replace("graph", "mol"),
        "classes": "mol,toxic\n007,yes\nNA,no\n",
    }
    options = {"id_column": "mol", "class_column": "toxic", "vertex_label": "atom"}
    with pytest.warns(HaltingWarning, match=r"Bond.* --edge-label"):
        load(options, **renamed)
    data = load(options | {"edge_label": "bond"}, **renamed)
    assert (describe(data.graphs), data.classes.tolist()) == (EXPECTED, ["yes", "no"])


def test_a_missing_class_matters_only_when_classes_are_needed(load):
    with pytest.warns(HaltingWarning, match="'7' on line 3"):
        data = load(classes="graph,class\nNA,x\n7,y\n")
    with pytest.raises(HaltingError, match=r"classes\.csv gives none for 1 of 2 .* '007'"):
        data.require_classes()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": "graph,source,target,label\nNA,a,b,x\n007,a,b,X"}, "different labels"),
        ({"edges": "graph,source,target\nNA,a,b\n007,B,c", "vertices": None}, "nt vertices"),
        ({"edges": "graph,source,target,label\nNA,a,b,1\n007,a,b,"}, "1 unlabelled edges"),
        ({"edges": "graph,source,target\nNA,a,b\nNA,a,b"}, "1 repeated edge rows"),
    ],
)
def test_likely_slips_are_pointed_out(load, changes, message):
    with pytest.warns(HaltingWarning, match=message):
        load(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": "graph,source,target\nNA,a,b\nNA,a,c"}, "line 3: .*no vertex 'c'.* 'NA'"),
        ({"edges": "graph,source,target\nNA,a,"}, "line 2: .*vertex.* no name"),
        ({"edges": "graph,source,target\ng,a,#N/A", "vertices": None}, "line 2: .*--literal"),
        ({"edges": "id,source,target\nNA,a,b"}, "no column named 'graph'"),
        ({"edges": "graph,source,target,label\nNA,a,b,1\nNA,b,a,2"}, "line 3: .*--merge-edges"),
        ({"vertices": "graph,vertex\nNA,a\nNA,a"}, "line 3: .*vertex 'a'.* line 2"),
        ({"vertices": "graph,vertex\n"}, "no graphs"),
        ({"classes": "graph,class\nNA,a\nNA,b"}, "line 3: .*graph 'NA'.* line 2"),
    ],
)
def test_inconsistent_tables_are_refused(load, changes, message):
    with pytest.raises(HaltingError, match=rf"{next(iter(changes))}\.csv.*{message}"):
        load(**changes)


def test_a_table_of_edges_may_repeat_each_graphs_class(tmp_path):
    text = "graph;source;target;label;class;d\ng;a;b;1;x;0,5\ng;b;c;1;x;2\nh;a;b;1;y;1\n"
    data = load_dataset(write_files(tmp_path, {"t.csv": text}) / "t.csv", edge_attributes="d")
    assert (data.ids, data.classes.tolist()) == (("g", "h"), ["x", "y"])
    assert data.graphs.arc_attributes.ravel().tolist() == [0.5, 0.5, 2, 2, 1, 1]


def test_two_columns_of_weights_are_not_chosen_between(tmp_path):
    write_files(tmp_path, {"edges.csv": "graph,source,target,weight,weight\ng,a,b,2,3\n"})
    with pytest.raises(HaltingError, match="two columns are named 'weight'"):
        load_dataset(tmp_path)
