import networkx as nx
import pytest

from halting import HaltingError, HaltingWarning
from halting.laplacian import read_graph, read_labels

pytestmark = pytest.mark.filterwarnings("error::halting.errors.HaltingWarning")


@pytest.fixture
def save(tmp_path):
    def write(text, name="g.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        "007 NA 2\nNA 7 0.5\n",
        "\ufeff007\tNA\t2\r\n\r\nNA\t7\t.5",
        "# a comment\n% another\n  007   NA 2 # heavy\nNA\t7 5e-1\n",
        "#source,target,weight\n007,NA,2\nNA,7,0.5\n",
        "007,NA,2\rNA, 7, 0.5,\r",
        '"007";"NA";"2"\n;;\nNA;7;0.5\n',
        "source target weight\n007 NA 2\nNA 7 0.5\n",
        "gene_a,gene_b,Weight\n007,NA,2\nNA,7,0.5\n",
        "My network\n\nWeight,Target,Source,Type\n2,NA,007,x\n0.5,7,NA,y\n",
        "007 NA {'weight': 2, 'kind': 'x'}\nNA 7 {'weight': 0.5}\n",
        "007 NA 2\nNA 007 2\nNA 7 0.5\n7 NA 0.5\n",
    ],
)
def test_one_graph_as_people_save_it(save, text):
    with pytest.warns(HaltingWarning, match="'007' and '7' are read as different"):
        graph = read_graph(save(text))
    assert graph.vertices == ("007", "NA", "7")
    assert graph.weights.toarray().tolist() == [[0, 2, 0], [2, 0, 0.5], [0, 0.5, 0]]


@pytest.mark.parametrize(
    ("text", "vertices"),
    [
        ("citing cited\n1 2\n2 3\n", ("1", "2", "3")),
        ("0 3\n1 2\n2 4\n", ("0", "3", "1", "2", "4")),
        ("a #b {'weight': 2}\n#b c {'weight': 3}\n", ("a", "#b", "c")),
        ("a b\nb c\n", ("a", "b", "c")),
        ("US NA\nNA ZA\n", ("US", "NA", "ZA")),
        ("source,a,1\nsource,target,3\na,target,2\n", ("source", "a", "target")),
        (
            'New York\tSão Paulo\n"Washington, DC"\tNew York\n',
            ("New York", "São Paulo", "Washington, DC"),
        ),
        ('"New York" Oslo\nOslo C#\n', ("New York", "Oslo", "C#")),
        ('from,to\n"#a",#b\n', ("#a", "#b")),
    ],
)
def test_names_and_headers(save, text, vertices):
    assert read_graph(save(text)).vertices == vertices


def test_a_doubtful_first_row_is_refused_and_can_be_settled(save):
    path = save("left right\na b\nb c\n")
    with pytest.raises(HaltingError, match=r"line 1.*--header"):
        read_graph(path)
    assert (len(read_graph(path, header=True)), len(read_graph(path, header=False))) == (3, 5)


def test_a_vertex_may_share_a_columns_name(save):
    path = save("source,target\ntarget,aim\n")
    assert read_graph(path, header=True).vertices == ("target", "aim")


def test_names_saved_as_floats_are_the_same_vertices(save):
    assert read_graph(save("from,to\n1,2.0\n2,3.0\n")).vertices == ("1", "2", "3")


def test_choosing_the_weight(save):
    path = save("source,target,score\na,b,3\n")
    with pytest.raises(HaltingError, match=r"score.*--weight.*--unweighted"):
        read_graph(path)
    assert read_graph(path, weight="score").weights[0, 1] == 3
    assert read_graph(save("a b -1 2020\n"), weight=None).weights[0, 1] == 1
    with pytest.raises(HaltingError, match="Did you mean 'score'"):
        read_graph(save("source,target,score\na,b,3\n"), weight="scor")


def test_repeats_and_loops_count_once(save):
    with pytest.warns(HaltingWarning, match="1 left out"):
        graph = read_graph(save("1 1\n1 2\n1 2\n"))
    assert graph.weights.toarray().tolist() == [[1, 1], [1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "has no edges"),
        ("source,target\n", "has no edges"),
        ("1 2\n3\n", "line 2: .* 2 columns.* 1"),
        ("1 2 1\n\n2 3\n", "line 3: .* 3 columns.* 2"),
        ("1 2 -1\n", "line 1: .*weight -1.* negative"),
        ("1 2 1\n2 3 nan\n", "line 2: the weight 'nan'"),
        ("1 2 1,500\n", "line 1: .*'1,500'.*--decimal"),
        ("1 2 1\n2 1 3\n", "line 2 .* line 1"),
        ("1 2 1 99\n", "no header to say which"),
        ("source,target\na,\n", "line 2: .*vertex.* no name"),
        ("source,weight\na,2\nb,3\n", "Two columns of vertices"),
        ("#a,b\nb,c\n", "line 1: .*comment.*--literal"),
        ("source,target\n#a,b\n", "line 2: .*comment.*--literal"),
        ("a,b\nsource,target\nsource,a\n", "--no-header"),
        ('a,b\n"a,c\n', "line 2: .* quotation"),
        ("%%MatrixMarket matrix\n2 2 1\n1 2 1\n", "Matrix Market"),
        ("<?xml version='1.0'?><graphml", "not valid GraphML"),
    ],
)
def test_bad_edge_lists(save, text, message):
    with pytest.raises(HaltingError, match=f"g.txt.*{message}"):
        read_graph(save(text))


def test_graphml_keeps_isolated_vertices_and_weights(tmp_path):
    source = nx.Graph()
    source.add_nodes_from(["z", "007", "lone"])
    source.add_edge("007", "z", weight=2.5)
    nx.write_graphml(source, tmp_path / "g.graphml")
    graph = read_graph(tmp_path / "g.graphml")
    assert graph.vertices == ("z", "007", "lone")
    assert graph.degrees.tolist() == [2.5, 2.5, 0]


def test_labels(save):
    graph = read_graph(save("007 8\n"))
    with pytest.warns(HaltingWarning, match="isolated"):
        graph, labels = read_labels(graph, save("Label;Node\nNA;007\n;8\n01;new\n", "l.csv"))
    assert labels == {"007": "NA", "new": "01"}
    assert graph.vertices == ("007", "8", "new")
    assert graph.degrees.tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,1\n1,2\n", "line 3: .* on line 2"),
        ("1,high\n", "line 2: the label 'high'"),
        ("1.0,1\n", r"l\.csv.* no labelled node"),
        ("1,\n", "has no labels"),
        (",1\n", "line 2: .*'node' is empty"),
    ],
)
def test_bad_labels(save, rows, message):
    with pytest.raises(HaltingError, match=message):
        read_labels(read_graph(save("1 2\n")), save(f"node,label\n{rows}", "l.csv"), numeric=True)
