"""Edge lists, Matrix Market, GraphML and labels, under both halves of the product."""

import csv
from warnings import catch_warnings

import pytest
from click.testing import CliRunner
from dataset_files import INPUTS, describe, edges_of, size_of, warns, write_files

from halting import HaltingError, load_dataset
from halting.cli import main
from halting.laplacian import read_graph, read_labels, read_seeds

pytestmark = pytest.mark.filterwarnings("error::halting.errors.HaltingWarning")

TRIANGLE = {"10 20": 1, "20 30": 2, "10 30": 3}
PATH = {"1 2": 1, "2 3": 1}
MATRIX = "%%MatrixMarket matrix coordinate"


@pytest.fixture
def save(tmp_path):
    return lambda text, name="g.txt": write_files(tmp_path, {name: text}) / name


def graphml(body, keys=""):
    return f'<graphml>{keys}<graph edgedefault="undirected">{body}</graph></graphml>'


@pytest.mark.parametrize(
    ("name", "edges", "warning"),
    [
        ("edges/id-column.txt", TRIANGLE, None),
        ("edges/id-column.csv", TRIANGLE, None),
        ("edges/one-percent.mtx", PATH, None),
        ("edges/standard.mtx", PATH, None),
        ("edges/path.txt.gz", {"0 1": 1, "1 2": 1}, None),
        ("edges/hash-name.tsv", {"#python alice": 1, "#python bob": 1, "alice bob": 1}, None),
        ("edges/look-alike.csv", {"anna carl": 1, "CARL bob": 1}, "'carl' and 'CARL'"),
        ("edges/tiny-weights.txt", {"a b": 1e-320, "a c": 1e-320}, None),
        ("graphml/capital-weight.graphml", {"a b": 5, "b c": 2}, None),
        ("graphml/default-for-all.graphml", {"a b": 3, "b c": 2}, None),
        ("graphml/nested.graphml", {"x y": 1, "a x": 1}, None),
        ("graphml/empty-default.graphml", {}, None),
        ("graphml/mixed.graphml", {"a b": 1, "b c": 1}, "Directions are ignored"),
    ],
)
def test_both_halves_read_the_same_graph(name, edges, warning, save):
    with warns(warning):
        graph = read_graph(INPUTS / name)
    assert edges_of(graph) == edges
    path = INPUTS / name
    if path.suffix in (".txt", ".csv", ".tsv", ".gz"):
        path = save(path.read_bytes(), "g.edges.gz" if path.suffix == ".gz" else "g.edges")
    with catch_warnings(action="ignore"):
        graphs = load_dataset(path, undirected=True).graphs
    assert size_of(graphs) == (1, len(graph), len(edges))
    assert graphs.weights.tolist() == graph.weights.sorted_indices().data.tolist()


def test_strings_export():
    path = INPUTS / "edges/hash-header.tsv"
    edges = edges_of(read_graph(path, weight="combined_score"))
    assert edges == {"P1 P2": 0.9, "P2 P3": 0.8, "P3 P4": 0.7}
    assert edges_of(read_graph(path, header=True, weight=None)) == dict.fromkeys(edges, 1)
    assert edges_of(read_graph(path)) == edges


@pytest.mark.parametrize(
    ("text", "name", "warning"),
    [
        ("# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n", "snap.txt", None),
        ("protein1 protein2\n1 2\n2 1\n2 3\n3 2\n", "string.txt", None),
        ("% sym unweighted\n% 2 3 3\n1 2\n2 3\n", "out.konect", None),
        (",source,target\n0,1,2\n1,2,3\n", "pandas.csv", None),
        ('"","V1","V2"\n"7",1,2\n"8",2,3\n', "r.csv", None),
        (
            "Source,Target,Type,Id,Weight\n1,2,Undirected,0,1\n2,3,Undirected,1,1\n",
            "gephi.csv",
            None,
        ),
        (",0,1\n0,1,2\n1,2,3\n", "pandas-unnamed.csv", None),
        ("Unnamed: 0,u,v,weight\n0,1,2,1\n1,2,3,1\n", "pandas-twice.csv", None),
        ("...1,u,v,weight\n1,1,2,1\n2,2,3,1\n", "readr.csv", None),
        ("1,2,{'Weight': 1, 'kind': 'x'}\n2,3,{}\n", "networkx.csv", None),
        ("sep=;\n1;2\n2;3\n", "excel.csv", None),
        ("1|2\n2|3\n", "bars.txt", None),
        ("My network,,\n,,\n1,2,1\n2,3,1\n", "title.csv", None),
        ("An export of STRING\n#node1\tnode2\n1\t2\n2\t3\n", "title.tsv", None),
        ("% 3 3 2\n1 2\n2 3\n", "plain.mtx", None),
        (f"% by hand\n{MATRIX} pattern symmetric\n3 3 2\n2 1\n3 2\n", "matrix.txt", None),
        (f"{MATRIX} real general\n3 3 3\n1 2 1\n2 3 1\n3 1 0\n", "upper.mtx", "is directed"),
        ("%%MatrixMarket matrix array real symmetric\n3 3\n0\n1\n0\n0\n1\n0\n", "dense.mtx", None),
    ],
)
def test_other_programs_exports(save, text, name, warning):
    with warns(warning):
        assert edges_of(read_graph(save(text, name))) == PATH


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Network 2024\na b\nb c\n", "line 1: .*--header or --no-header"),
        ("0,1\na,b\nb,c\n", "line 1: .*--header or --no-header"),
        ("9 9 2\n1 2 1\n2 3 1\n", "line 1: .*count"),
        ("a\tb\n#c\tb\n", "line 2: .*comment.*--literal"),
        ("1 2 1217567877\n2 3 1217573801\n", "looks like times.*--weight"),
        ("0,1,2\n1,2,0.5\n2,3,1.0\n", "line 1: .*--header or --no-header"),
        ("e1 1 2\ne2 2 3\ne3 3 1\n", "--from-column"),
        ("0.5 1 2\n0.5 2 3\n1.5 3 1\n", "--from-column"),
        ("a\tNaN\na\tb\n", "line 1: .*'NaN'.*--literal"),
        ("from,to\nTP53,NA\nATM,NA\n", "line 2: .*'NA'.*--literal"),
        ("# SRC DST UNIXTS\n1 2 1217567877\n", "UNIXTS.*--weight.*--unweighted"),
        ("source target\nsource a\n", "line 1: .*--no-header"),
        ("0 1 2 3\n1 2 3 0\n", "edges may be the columns.*--no-header"),
        (",x,y,z\na,1,0,1\nb,0,1,1\n", "--from-column"),
        ("source;target;weight\na;b;1.250\nb;c;980\n", "line 2: .*--decimal"),
        ("source,target,weight,Weight\na,b,1,2\n", "two columns are named"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_flag(save, text, message):
    with pytest.raises(HaltingError, match=message):
        read_graph(save(text))


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("1 10 20\n2 20 30\n3 30 10\n", "g.edges", "--from-column and --to-column, by number"),
        ("id,u,v\n7,1,2\n9,2,3\n12,3,1\n", "g.edges", "--from-column and --to-column"),
        ("Edges of my network\na b\nb c\n", "g.edges", "line 1: .* put # before it"),
        ("0,1,1\n1,0,1\n1,1,0\n", "g.edges", "adjacency matrix"),
        ("a,b,c\n0,1,1\n1,0,1\n1,1,0\n", "g.edges", "adjacency matrix.* --header"),
        ("a binds b\nb binds c\n", "g.edges", "--from-column and --to-column, by number"),
        ("#Id\tA\tB\tKind\n7\t1\t2\tx\n9\t2\t3\tx\n", "g.edges", "columns Id, A, B, Kind"),
        ('"from" "to"\n"1" "a" "b"\n', "g.edges", "line 2: .* col.names = NA"),
        ("V1 V2\n1 a b\n2 b c\n", "g.edges", "line 1: .* col.names = NA"),
        ("3 3 2\n1 2 1\n2 3 1\n", "g.mtx", "start.* Matrix Market"),
        (f"{MATRIX} real general\n2 3 1\n1 2 1\n", "g.mtx", "not square"),
        (f"{MATRIX} real general\n2 2 1\n1 2 0,5\n", "g.mtx", "line 3"),
        (f"{MATRIX} real general\n2 2 1\n% a note\n1 5 1\n", "g.mtx", "line 4"),
        ("graph [ node [ id 0 ] edge [ source 0 target 1 ] ]", "g.gml", "GML.*target 1"),
        pytest.param("graph [" + "a [" * 5000, "g.gml", "nested too deeply", id="deep GML"),
        pytest.param("[" * 100_000, "g.json", "nested too deeply", id="deep JSON"),
        ('{"nodes": [{"id": "a"}], "links": [{"source": 0, "target": 0}]}', "g.json", "not listed"),
        ('{"nodes": []}', "g.json", "lacks 'edges'"),
        ("<gexf", "g.gexf", "GEXF"),
        ("*Vertices 2\n1 a\n2 a\n*Edges\n1 2\n", "g.net", "states 2 vertices"),
        ("*Vertices 99999999999\n1 a\n", "g.net", "Pajek"),
        ("*Vertices 2\n1 a\n2 b\n*Edges\n1 2 0,5\n", "g.net", "weight is not a number"),
        ("*Vertices 2\n1 a\n2 b\n*Edgeslist\n1 2 1\n", "g.net", "one section"),
        ("*Vertices 2\n*Edges\n1 2\n", "g.net", "a line for each"),
        ('{"nodes": [], "links": [], "graph": [1]}', "g.json", "JSON"),
        ("% sym unweighted\n1\n2\n", "g.edges", "one column"),
        ("a pp\n", "g.sif", "line 1"),
        ("b 2\n# a\n", "g.lgl", "line 1"),
        (",a,b\na,0,x\nb,1,0\n", "g.edges", "line 2: 'x'.* number"),
        ("1 2\n", "g.edges.gz", "cannot be unpacked"),
        (graphml('<node id="a"/><hyperedge/>'), "g.graphml", "hyperedge"),
        ("<graphml><graph/><graph/></graphml>".encode("utf-16"), "g.graphml", "several graphs"),
        (
            graphml('<node id="a"><data key="k">1</data></node><node id="a"/>', '<key id="k"/>'),
            "g.graphml",
            "two nodes.* 'a'",
        ),
        ((INPUTS / "graphml/same-edge-id.graphml").read_text(), "g.graphml", "is a multigraph"),
    ],
)
@pytest.mark.parametrize("read", [read_graph, load_dataset])
def test_both_halves_refuse_alike(save, read, text, name, message):
    with pytest.raises(HaltingError, match=f"{name}.*{message}"):
        read(save(text, name))


@pytest.mark.parametrize(
    "text",
    [
        "7 6\n1 2\n2 3\n3 4\n4 5\n5 6\n6 7\n",
        "root 1\n2 3\n3 4\n4 5\n5 6\n6 7\n",
        "Cyclin_A Cyclin_B\nTP53 MDM2\nTP53 ATM\n",
        "0 3 1\n1 5 2\n2 7 4\n3 6 1\n4 2 3\n5 4 6\n6 1 4\n",
    ],
)
def test_flags_settle_doubtful_rows(save, text):
    rows = [[*line.split(), 1] for line in text.splitlines()]
    with pytest.raises(HaltingError, match=r"--no-header|--from-column"):
        read_graph(save(text))
    edges = edges_of(read_graph(save(text), header=False, from_column="1", to_column="2"))
    assert edges == {" ".join(sorted(row[:2])): int(row[2]) for row in rows}


def test_wgcnas_header_is_no_edge(save):
    assert edges_of(read_graph(save("fromNode\ttoNode\na\tb\n"))) == {"a b": 1}


def test_a_format_that_is_not_read_is_named(save):
    with pytest.raises(
        HaltingError, match=r"the \.adjlist format is not read\. Save .* as GraphML"
    ):
        read_graph(save("1 2 3\n2 3 4\n", "g.adjlist"))
    assert edges_of(read_graph(save("1 2\n2 3\n", "g.net"))) == PATH


def test_flags_name_the_columns(save):
    path = save("1 10 20 1\n2 20 30 2\n3 30 10 3\n")
    columns = {"from_column": "2", "to_column": "3", "weight": "4"}
    assert edges_of(read_graph(path, **columns)) == TRIANGLE
    assert load_dataset(path, **columns).graphs.weights.tolist() == [1, 3, 1, 2, 3, 2]
    flags = "--from-column 2 --to-column 3 --weight 4 --clusters 1 -o -"
    result = CliRunner().invoke(main, f"laplacian cluster {path} {flags}")
    assert result.stdout.split() == ["node,cluster", "10,0", "20,0", "30,0"]


def test_a_missing_weight_is_refused_where_weights_are_used():
    path, message = INPUTS / "graphml/missing-weight.graphml", "edge 'a'–'c'.* weight"
    with pytest.raises(HaltingError, match=message):
        read_graph(path)
    with warns("unlabelled"):
        graphs = load_dataset(path).graphs
    with pytest.raises(HaltingError, match=message):
        graphs.using(["arc_weights"])


@pytest.mark.parametrize(
    ("default", "label"), [("<default>N</default>", "N"), ("<default/>", None)]
)
def test_default_labels(save, default, label):
    keys = f'<key id="l" for="all" attr.name="label">{default}</key>'
    path = save(graphml('<node id="a"><data key="l">C</data></node><node id="b"/>', keys), "g.xml")
    with warns(None if label else "1 unlabelled vertices"):
        assert describe(load_dataset(path).graphs) == [(["C", label], {})]


@pytest.mark.parametrize("read", [read_graph, load_dataset])
def test_graphml_repairs_are_reported(save, read):
    with warns("not declared .*'z'"):
        read(save(graphml('<node id="a"/><edge source="a" target="z"/>'), "g.graphml"))
    with warns("nodes with one id count once"):
        read(save(graphml('<node id="a"/><node id="a"/>'), "g.graphml"))


def test_an_unused_attribute_may_be_badly_typed(save):
    keys = '<key id="l" attr.name="label"/><key id="n" attr.name="age" attr.type="int"/>'
    node = '<node id="a"><data key="l">C</data><data key="n">old</data></node>'
    path = save(graphml(node, keys), "g.graphml")
    assert (len(read_graph(path)), describe(load_dataset(path).graphs)) == (1, [(["C"], {})])
    with pytest.raises(HaltingError, match=r"g\.graphml.* age 'old'.* type"):
        load_dataset(path, vertex_label="age")


def test_vertices_are_matched_by_name():
    graph = read_graph(INPUTS / "graphml/named.graphml")
    graph, labels = read_labels(graph, INPUTS / "graphml/named.labels.csv")
    assert (graph.vertices, labels) == (("ash", "elm", "oak"), {"ash": "x", "oak": "y"})


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("gephi.csv", {"anna": "red", "bob": "red", "carl": "blue"}),
        ("no-header.txt", {"anna": "0", "dora": "1"}),
    ],
)
def test_labels(name, labels):
    graph = read_graph(INPUTS / "edges/people.csv")
    assert read_labels(graph, INPUTS / "labels" / name)[1] == labels


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("1,a\n2,A\n3,b\n", "classes 'a' and 'A'", None, None),
        ("1,a\n2,NA\n3,b\n", "line 2: .*--literal", {"literal": True}, ["a", "NA", "b"]),
        ("who,team\nx,a\n2,a\n", "line 1", {"node_column": "who"}, None),
        (
            "node,label,class\n1,a,x\n2,a,y\n",
            "--label-column",
            {"label_column": "class"},
            ["x", "y"],
        ),
    ],
)
def test_doubtful_labels(save, text, message, options, expected):
    graph, path = read_graph(save("1 2\n2 3\n3 x\n")), save(text, "labels.csv")
    with pytest.raises(HaltingError, match=message):
        read_labels(graph, path)
    if options:
        assert list(read_labels(graph, path, **options)[1].values()) == (expected or ["a", "a"])


def test_one_name_or_class_in_two_spellings(save):
    graph = read_graph(save("a th\u00e9\nb the\u0301\nb a\n"))
    assert graph.vertices == ("a", "th\u00e9", "b")
    labels = read_labels(graph, save("a,1\nb,1.0\nthe\u0301,2.0\n", "labels.csv"))[1]
    assert labels == {"a": "1", "b": "1", "th\u00e9": "2"}


def test_gephis_labels_may_repeat_numeric_ids(save):
    table = save("Id,Label,class\n1,1,a\n2,2,a\n3,3,b\n", "nodes.csv")
    assert read_labels(read_graph(save("1 2\n2 3\n")), table)[1] == {"1": "a", "2": "a", "3": "b"}


@pytest.mark.parametrize(
    "text", [",0\n1,a\n3,b\n", '"","x"\n"1","a"\n"3","b"\n', ",age,class\n1,40,a\n3,50,b\n"]
)
def test_labels_beside_row_names(save, text):
    graph = read_graph(save("1 2\n2 3\n"))
    assert read_labels(graph, save(text, "labels.csv"))[1] == {"1": "a", "3": "b"}


@pytest.mark.parametrize(
    ("text", "weights", "warning"),
    [
        (",0\n0,anna\n1,bob\n", [1, 1], None),
        ('"","x"\n"1","anna"\n"2","bob"\n', [1, 1], None),
        ("Gene Symbol\nanna\nbob\n", [1, 1], None),
        ("anna, bob\n", [1, 1], None),
        ("anna,\nbob,\n", [1, 1], None),
        (",mean,score\nanna,7,2\nbob,8,3\n", [2, 3], None),
        (",padj\nanna,0.01\nbob,0.04\n", [1, 1], "To use one of padj"),
    ],
)
def test_seeds_as_pandas_r_and_spreadsheets_save_them(save, text, weights, warning):
    with warns(warning):
        seeds = read_seeds(read_graph(INPUTS / "edges/people.csv"), save(text))[1]
    assert seeds == dict(zip(["anna", "bob"], weights, strict=True))


def test_numbered_seeds_beside_row_names_are_refused(save):
    with pytest.raises(HaltingError, match=r"seeds\.csv, line 1: .*row names.*'x'"):
        read_seeds(read_graph(save("1 2\n2 3\n")), save(",x\n1,3\n", "seeds.csv"))


@pytest.mark.parametrize("text", [(INPUTS / "labels/one-class.csv").read_text(), "anna\nbob\n"])
def test_one_class_points_to_ranking(save, text):
    files = f"{INPUTS}/edges/people.csv --labels {save(text)}"
    result = CliRunner().invoke(main, f"laplacian classify {files} -o -")
    assert result.exit_code == 1
    assert "laplacian rank" in result.stderr


def test_a_carriage_return_stays_in_its_cell(tmp_path):
    path, output = INPUTS / "graphml/carriage-return.graphml", tmp_path / "out.csv"
    with catch_warnings(action="ignore"):
        CliRunner().invoke(main, f"laplacian cluster {path} --clusters 1 -o {output}")
    with output.open(newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["node", "a\r=1+1", "' =2", "c"]
