import pytest
from dataset_files import EXPECTED, TU, describe, write_files, zipped

from halting import HaltingError, HaltingWarning, load_dataset

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def load(tmp_path):
    def load(options=None, **changes):
        files = TU | {f"T_{part}.txt": text for part, text in changes.items()}
        return load_dataset(write_files(tmp_path, files), **options or {})

    return load


def test_folder(load):
    data = load()
    assert describe(data.graphs) == EXPECTED
    assert (data.name, data.ids, data.edition) == ("T", ("1", "2"), None)
    assert data.require_classes().tolist() == [1, -1]


def test_zip_as_macos_makes_it(tmp_path):
    (tmp_path / "t.zip").write_bytes(zipped(TU | {"__MACOSX/._T_A.txt": "\0"}, "T/"))
    assert describe(load_dataset(tmp_path / "t.zip").graphs) == EXPECTED


def test_windows_files_with_blank_lines(tmp_path):
    files = {name: "\ufeff" + text.replace("\n", " \r\n \r\n") for name, text in TU.items()}
    assert describe(load_dataset(write_files(tmp_path, files)).graphs) == EXPECTED


def test_vertices_of_a_graph_need_not_be_consecutive(load):
    data = load(
        A="2,3\n3,2\n3,5\n5,3\n1,4\n4,1",
        graph_indicator="2\n1\n1\n2\n1",
        node_labels="2\n0\n1\n0\n1",
    )
    assert describe(data.graphs) == EXPECTED


def test_repairs_are_reported_in_one_warning(load):
    with pytest.warns(HaltingWarning, match=r" 1 repeated.* 2 edges") as caught:
        data = load(A="1,2\n2,1\n1,2\n3,2\n4,5", edge_labels="7\n7\n7\n8\n7")
    assert len(caught) == 1
    assert describe(data.graphs) == EXPECTED


def test_self_loops_isolated_vertices_and_empty_optional_files(load):
    data = load(A="1,1\n", edge_labels="", node_labels="\n")
    assert describe(data.graphs) == [([None] * 3, {(0, 0): None}), ([None] * 2, {})]


def test_two_label_columns_make_one_label(load):
    labels = describe(load(node_labels="0, 1\n0,1\n1, 0\n0, 0\n0, 1").graphs)[0][0]
    assert labels == ["0,1", "0,1", "1,0"]


def test_graphs_without_vertices_keep_their_classes(load):
    with pytest.warns(HaltingWarning, match="2 graphs that have no vertices"):
        data = load(graph_indicator="1\n1\n1\n3\n3", graph_labels="5\n6\n7\n8")
    assert data.graphs.sizes.tolist() == [3, 0, 2, 0]
    assert data.classes.tolist() == [5, 6, 7, 8]


def test_classes_are_needed_only_on_request(load):
    data = load(graph_labels=None, graph_attributes="0.5\n1.5")
    assert data.classes is None
    with pytest.raises(HaltingError, match=r"T_graph_labels\.txt is missing"):
        data.require_classes()


def test_regression_targets_are_not_classes(load):
    data = load(
        graph_indicator="1\n1\n1\n2\n2\n" + "\n".join(map(str, range(3, 13))),
        node_labels=None,
        graph_labels="\n".join(str(index / 4) for index in range(12)),
    )
    with pytest.raises(HaltingError, match="regression targets"):
        data.require_classes()


def test_one_class_cannot_be_classified(load):
    with pytest.raises(HaltingError, match="at least two"):
        load(graph_labels="1\n1").require_classes()


def test_digest_follows_graphs_and_classes(load):
    digests = [load().digest, load(graph_labels="-1\n1").digest, load(edge_labels="").digest]
    assert len(set(digests)) == 3
    assert load().digest == digests[0]


def test_clashing_edge_labels_can_be_merged(load):
    labels = "7\n9\n8\n8\n7\n7"
    with pytest.raises(HaltingError, match=r"A\.txt, line 2: .*label 9, but 7 .*--merge-edges"):
        load(edge_labels=labels)
    assert describe(load({"merge_edges": True}, edge_labels=labels).graphs) == EXPECTED


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1, 2\n\n2; 1\n"}, r"T_A\.txt, line 3: expected two vertex numbers"),
        ({"A": "1, 2, 3\n"}, r"T_A\.txt, line 1: expected two"),
        ({"A": "1\n2\n"}, r"T_A\.txt, line 1: expected two"),
        ({"A": "1, 2\n\n1, 6\n"}, r"T_A\.txt, line 3: .*no vertex 6"),
        ({"A": "0, 1\n"}, r"T_A\.txt, line 1: .*no vertex 0"),
        ({"A": "1, 2\n3, 4\n"}, r"T_A\.txt, line 2: .*graph 1 .*graph 2"),
        ({"A": None}, r"T_A\.txt is missing"),
        ({"A": b"1, 2\n\x81"}, r"T_A\.txt, line 2: this is not UTF-8"),
        ({"graph_indicator": None}, r"indicator\.txt is missing"),
        ({"graph_indicator": ""}, r"indicator\.txt is empty"),
        ({"graph_indicator": "0\n0\n0\n1\n1"}, r"indicator\.txt, line 1: .*numbered from 1"),
        ({"graph_labels": "1"}, r"indicator\.txt, line 4: .*graph 2\b.* 1 class"),
        ({"graph_labels": "1\n2\n3"}, r"graph_labels\.txt, line 3: .*3 classes.* 2"),
        ({"graph_labels": None, "graph_indicator": "1\n" + "9" * 15}, "line 2: this is graph 999"),
        ({"node_labels": "1\n2"}, r"node_labels\.txt, line 2: .*2 labels.* 5 vertices"),
        ({"edge_labels": "1\n" * 7}, r"edge_labels\.txt, line 7: .*7 labels.* 6 rows"),
    ],
)
def test_inconsistent_files_are_refused_by_file_and_line(load, changes, message):
    with pytest.raises(HaltingError, match=message):
        load(**changes)


def test_two_datasets_in_one_folder_are_refused(tmp_path):
    with pytest.raises(HaltingError, match="holds both"):
        load_dataset(write_files(tmp_path, TU | {"U_A.txt": ""}))
