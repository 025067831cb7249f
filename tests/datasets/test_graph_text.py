import pytest
from dataset_files import INPUTS, describe, write_files

from halting import HaltingError, load_dataset

pytestmark = pytest.mark.filterwarnings("error::halting.errors.HaltingWarning")


@pytest.fixture
def load(tmp_path):
    return lambda text: load_dataset(write_files(tmp_path, {"g.data": text}) / "g.data")


def test_gin():
    data = load_dataset(INPUTS / "collections/gin.txt")
    path = ([0, 0, 1], {(0, 1): None, (1, 2): None})
    assert describe(data.graphs) == [([0, 1], {(0, 1): None}), path]
    assert data.classes.tolist() == [0, 1]


def test_gspan(load):
    path = INPUTS / "collections/gspan.txt"
    assert describe(load_dataset(path).graphs) == [([1, 2], {(0, 1): 1})]
    data = load("T # a 1\nV 7 C\nt # -1\nt # b 0\nv 0 N\n")
    assert (data.ids, data.classes.tolist()) == (("a", "b"), [1, 0])
    assert load("t # 0 * 12\nv 0 C\n").classes is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n1 0\n0 0\n", "line 1: .* number of graphs.* 1 "),
        ("1\n3 0\n0 0\n", "line 2: .* 3 vertices.* ends .*1"),
        ("1\n1\n0 0\n", "line 2: .*number of vertices.* class"),
        ("1\n2 0\n0 2 1\n0 1 0\n", "line 3: .*label.* neighbours"),
        ("t # 0\nv 0 C\nv 0 N\n", "line 3: expected a vertex"),
        ("t # 0\nx 1 2\n", "line 2: expected 't # ID'"),
        ("t # -1\n", "holds no graphs"),
    ],
)
def test_faults_are_refused_by_line(load, text, message):
    with pytest.raises(HaltingError, match=rf"g\.data.*{message}"):
        load(text)
