import numpy as np
import pytest
from dataset_files import EXPECTED, describe
from scipy.io import savemat
from scipy.sparse import csc_array

from halting import HaltingError, load_dataset


def cells(rows):
    array = np.empty(len(rows), object)
    array[:] = [np.array(row, np.uint8, ndmin=2).tolist() for row in rows]
    return array


def structs(per_vertex):
    result = np.empty(2, [(field, object) for field in ("am", "al", "nl", "el")])
    for index, (labels, edges) in enumerate(EXPECTED):
        matrix = np.zeros((len(labels), len(labels)))
        for (u, v), label in edges.items():
            matrix[u, v] = matrix[v, u] = label
        # Falling, so that a reader that assumed sorted lists would mislabel the edges.
        lists = [np.flatnonzero(row)[::-1] for row in matrix]
        if per_vertex:
            values = cells([row[order] for row, order in zip(matrix, lists, strict=True)])
        else:
            values = np.array([(u + 1, v + 1, label) for (u, v), label in edges.items()], float)
        adjacency = csc_array(np.sign(matrix)) if per_vertex else np.sign(matrix)
        lists = cells([order + 1 for order in lists])
        result[index] = adjacency, lists, {"values": np.array(labels, float)}, {"values": values}
    return result


@pytest.fixture
def load(tmp_path):
    def load(**variables):
        savemat(tmp_path / "own.mat", variables)
        return load_dataset(tmp_path / "own.mat")

    return load


@pytest.mark.parametrize("per_vertex", [False, True])
@pytest.mark.parametrize(("graphs", "classes"), [("graph_struct", "label"), ("OWN", "lown")])
def test_both_layouts_under_both_names(load, per_vertex, graphs, classes):
    data = load(**{graphs: structs(per_vertex), classes: [1.0, -1.0]})
    assert describe(data.graphs) == EXPECTED
    assert data.classes.tolist() == [1, -1]


def test_labels_and_classes_are_optional(load):
    data = load(G={"am": np.array([[0, 1], [1, 0]])})
    assert describe(data.graphs) == [([None, None], {(0, 1): None})]
    with pytest.raises(HaltingError, match="no vector label or lg"):
        data.require_classes()


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("am", np.ones((2, 3)), "must be square"),
        ("nl", {"values": [1]}, "each of the 2 vertices"),
        ("nl", np.ones(2), "not a struct"),
        ("el", {"values": np.array([[1, 1, 7]])}, r"no label for the edge \(1, 2\)"),
        ("el", {"values": cells([[7], [7, 7]])}, "not parallel"),
    ],
)
def test_inconsistent_graph_is_named(load, field, value, message):
    graphs = structs(False)
    graphs[1][field] = value
    with pytest.raises(HaltingError, match=rf"own\.mat, graph 2: .*{message}"):
        load(G=graphs)


def test_other_files_are_refused(load, tmp_path):
    with pytest.raises(HaltingError, match=r"\.mat.* 2 graphs.* 3"):
        load(G=structs(False), label=[1, 2, 3])
    with pytest.raises(HaltingError, match="one struct array"):
        load(x=np.ones(3))
    (tmp_path / "text.mat").write_text("not MATLAB")
    with pytest.raises(HaltingError, match=r"text\.mat.* damaged.* MATLAB"):
        load_dataset(tmp_path / "text.mat")
