"""One small file for each kind of fault that users of graph tools report, with the right result."""

import shutil

import pytest
from click.testing import CliRunner
from dataset_files import INPUTS, describe, edges_of, size_of, warns, write_files

from halting import HaltingError, load_dataset
from halting.cli import main
from halting.laplacian import read_graph, read_labels, read_seeds

pytestmark = pytest.mark.filterwarnings("error::halting.errors.HaltingWarning")

TABLES, NETWORKS = INPUTS / "tables", INPUTS / "networks"
M2, M3 = ["m1", "m2"], ["m1", "m2", "m3"]
ACTIVITY = ["active", "inactive"]


@pytest.mark.parametrize(
    ("name", "options", "ids", "classes", "size"),
    [
        ("ditto.csv", {}, [*M3, "m4", "m5"], [0, 1, 0, 1, 0], (5, 15, 10)),
        ("no-blank-line.sdf", {}, M2, ACTIVITY, (2, 6, 4)),
        ("no-blank-line.sdf", {"class_column": "batch"}, M2, ["B1", "B2"], (2, 6, 4)),
        ("no-blank-before-end.sdf", {}, M2, ACTIVITY, (2, 6, 4)),
        ("field-header.sdf", {}, M2, ACTIVITY, (2, 6, 4)),
        ("multi-line-gap.sdf", {}, M3, [*ACTIVITY, "inactive"], (3, 9, 6)),
        ("extended.smi", {}, ["ethanol", "aminoethanol", "ethylamine"], None, (3, 10, 7)),
        ("class-float.csv", {}, [*M3, "m4"], [2, 2, 1, 1], (4, 12, 8)),
        ("no-header.csv", {}, ["CCO", "CCN", "CCC"], None, (3, 9, 6)),
        ("no-header.csv", {"class_column": "2"}, ["CCO", "CCN", "CCC"], [0, 1, 0], (3, 9, 6)),
        (
            "no-header.csv",
            {"smiles_column": "1", "class_column": "2"},
            ["CCO", "CCN", "CCC"],
            [0, 1, 0],
            (3, 9, 6),
        ),
        ("id-first.smi", {}, M3, None, (3, 12, 10)),
        ("id-first.smi", {"smiles_column": "2", "id_column": "1"}, M3, None, (3, 12, 10)),
        ("canonical-smiles.csv", {}, ["CCO", "CCN", "CCC"], [0, 1, 0], (3, 9, 6)),
        ("latin-1.sdf", {}, ["éthanol", "éthylamine"], ACTIVITY, (2, 6, 4)),
        ("cp1252.csv", {}, ["éthanol", "amine – lot 2", "propane"], [0, 1, 0], (3, 9, 6)),
        ("unicode-text.txt", {}, ["éthanol", "β-alanine", "propane"], [0, 1, 0], (3, 12, 9)),
        ("molecules.xlsx", {}, M3, [0, 1, 0], (3, 9, 6)),
        ("ogb", {}, ["1", "2", "3"], [0, 1, 0], (3, 9, 6)),
        ("ogb/raw", {}, ["1", "2", "3"], [0, 1, 0], (3, 9, 6)),
        ("../networks/graph-default", {}, ["g1", "g2"], ACTIVITY[::-1], (2, 4, 2)),
    ],
)
def test_datasets(name, options, ids, classes, size):
    data = load_dataset(TABLES / name, **options)
    assert (list(data.ids), size_of(data.graphs)) == (ids, size)
    assert classes == (None if data.classes is None else data.classes.tolist())


def test_each_row_of_ogbs_features_is_a_label():
    graphs = load_dataset(TABLES / "ogb").graphs
    assert graphs.vertex_alphabet == ("5,0", "7,0", "5,1", "6,0", "16,0")
    assert graphs.edge_counts.tolist() == [2, 3, 1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("edge", "0,1\n1,3\n0,1\n1,2\n2,0\n0,1\n", "line 2: .*vertices 0 to 2"),
        ("num-edge-list", "2\n3\n2\n", "with the 6 edges"),
        ("num-node-list", "3\n3\n99999999999999\n", "states 100,000,000,000,005 vertices"),
    ],
)
def test_ogbs_files_must_agree(tmp_path, name, text, message):
    shutil.copytree(TABLES / "ogb/raw", tmp_path, dirs_exist_ok=True)
    (tmp_path / f"{name}.csv.gz").unlink()
    with pytest.raises(HaltingError, match=f"{name}.csv.*{message}"):
        load_dataset(write_files(tmp_path, {f"{name}.csv": text}))


@pytest.mark.parametrize("suffix", [".csv", ".smi"])
def test_a_spreadsheets_error_is_no_comment(tmp_path, suffix):
    text = (TABLES / "na-first-cell.csv").read_text()
    path = tmp_path / f"m{suffix}"
    path.write_text(text if suffix == ".csv" else text.replace(",", " "))
    with pytest.raises(HaltingError, match="line 3"):
        load_dataset(path)
    with warns("line 3, 'm2'"):
        assert load_dataset(path, skip_invalid=True).ids == ("m1", "m3", "m4")


def test_a_class_of_two_lines():
    with pytest.raises(HaltingError, match=r"'m2'.*active\\nchecked twice"):
        load_dataset(TABLES / "multi-line-class.sdf")


def test_marks_between_thousands():
    def doses(name, **options):
        return load_dataset(TABLES / name, target_column="dose", **options).targets.tolist()

    with pytest.raises(HaltingError, match=r"line 3: .*'1\.250'.*thousands.*--decimal"):
        doses("thousands-point.csv")
    assert doses("thousands-point.csv", decimal="comma") == [980, 1250, 12500, 640]
    assert doses("thousands-point.csv", decimal="point") == [980, 1.25, 12.5, 640]
    assert doses("point-and-comma.csv") == [980.5, 1250.75, 12500]


SMALL = {"a b": 2, "b c": 0.5}
DRINKS = {"café thé": 2, "maté thé": 0.5}
GRID = ["(0, 0) (1, 0)", "(0, 0) (0, 1)", "(0, 1) (1, 1)", "(1, 0) (1, 1)"]
SIDES = ["left:1 right:1", "left:1 right:2", "left:2 right:1", "left:3 right:2"]


@pytest.mark.parametrize(
    ("name", "size", "edges"),
    [
        ("matrix.csv", 4, {"a b": 1, "b c": 2, "c d": 1}),
        ("matrix-diagonal.csv", 3, {"a b": 0.8, "b c": 0.5, "a a": 1, "b b": 1, "c c": 1}),
        ("several-targets.sif", 5, dict.fromkeys(["A B", "A C", "A D", "B C"], 1)),
        ("network.lgl", 4, {"a b": 2, "a c": 1, "b c": 3, "c d": 1}),
        ("konect-bipartite.tsv", 5, dict.fromkeys(SIDES, 1)),
        ("tuple-names.edgelist", 4, dict.fromkeys(GRID, 1)),
        ("edge-index.txt", 4, {"0 1": 1, "1 2": 1, "2 3": 1}),
        ("tf-target.csv", 4, {"G1 TFA": 1, "G2 TFA": 1, "G2 TFB": 1}),
        ("string.tsv", 4, {"P1 P2": 0.9, "P2 P3": 0.4, "P3 P4": 0.7}),
        ("shared-key.graphml", 3, {"a b": 2, "b c": 5}),
        ("plus-sign.mtx", 3, {"1 2": 1.5, "2 3": 2}),
        ("network.gml", 4, SMALL),
        ("network.gexf", 4, SMALL),
        ("network.net", 4, SMALL),
        ("node-link.json", 4, SMALL),
        ("network.cyjs", 4, SMALL),
        ("edges.zip", 3, SMALL),
        ("edges.xlsx", 3, SMALL),
        ("utf-16.txt", 3, DRINKS),
        ("cp1252.csv", 3, DRINKS),
    ],
)
def test_networks(name, size, edges):
    graph = read_graph(NETWORKS / name)
    assert (len(graph), edges_of(graph)) == (size, edges)
    assert edges_of(read_graph(NETWORKS / name, weight=None)) == dict.fromkeys(edges, 1)


@pytest.mark.parametrize(
    "name", ["network.gml", "network.gexf", "network.net", "node-link.json", "network.cyjs"]
)
def test_a_network_is_a_dataset_too(name):
    graphs = load_dataset(NETWORKS / name).graphs
    assert describe(graphs) == [([None] * 4, {(0, 1): None, (1, 2): None})]
    assert graphs.weights.tolist() == [2, 2, 0.5, 0.5]


def test_keys_of_nodes_and_edges_may_share_an_id():
    graphs = load_dataset(NETWORKS / "shared-key.graphml").graphs
    assert (graphs.vertex_alphabet, graphs.weights.tolist()) == (("C", "N", "O"), [2, 2, 5, 5])


def test_missing_ends():
    path = NETWORKS / "missing-ends.tsv"
    with pytest.raises(
        HaltingError, match=r"line 4: .*'-' names no vertex.* lines 5, 6.*--skip-invalid"
    ):
        read_graph(path)
    with warns("line 4, .*\n.*line 5, .*\n.*line 6, "):
        edges = edges_of(read_graph(path, skip_invalid=True))
    assert edges == {"GA1 GB2": 1, "GB2 GC3": 1, "GC3 GD4": 1}
    assert {"-", "NA"} < set(read_graph(path, literal=True).vertices)


def test_pandas_header():
    path = NETWORKS / "pandas-header.csv"
    with pytest.raises(HaltingError, match=r"line 1: '0, 1'.*nowhere else.*--header.*--no-header"):
        read_graph(path)
    assert edges_of(read_graph(path, header=True)) == {"10 20": 1, "20 30": 1, "30 40": 1}
    assert len(read_graph(path, header=False)) == 6


def test_seeds():
    graph = read_graph(NETWORKS / "genes.edges")
    with pytest.raises(HaltingError, match=r"line 1: 472 .*--seed-weight"):
        read_seeds(graph, NETWORKS / "seeds-one-line.txt")
    assert read_seeds(graph, NETWORKS / "seeds-one-line.txt", weight_column="2")[1] == {"7157": 472}
    assert read_seeds(graph, NETWORKS / "seeds.gmt")[1] == {"7157": 1, "472": 1, "672": 1}


def test_one_of_several_gene_sets(tmp_path):
    graph = read_graph(NETWORKS / "genes.edges")
    path = write_files(tmp_path, {"s.gmt": "A\t\t472\nB\tna\t672\t7157\n"}) / "s.gmt"
    with pytest.raises(HaltingError, match=r"2 sets.*--node-column"):
        read_seeds(graph, path)
    assert read_seeds(graph, path, node_column="B")[1] == {"672": 1, "7157": 1}


@pytest.mark.parametrize("vertex_name", [None, "name"])
def test_names_stored_as_doubles(vertex_name):
    graph = read_graph(NETWORKS / "double-names.graphml", vertex_name=vertex_name)
    graph, seeds = read_seeds(graph, NETWORKS / "seeds.txt")
    assert (graph.vertices, seeds) == (("7157", "472", "4193"), {"7157": 1, "472": 1})


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_labels_and_seeds_in_other_encodings(tmp_path, encoding):
    graph = read_graph(NETWORKS / "utf-16.txt")
    files = {"l.txt": "node\tlabel\ncafé\tx\nthé\ty\n", "s.txt": "maté\n"}
    write_files(tmp_path, {name: text.encode(encoding) for name, text in files.items()})
    assert read_labels(graph, tmp_path / "l.txt")[1] == {"café": "x", "thé": "y"}
    assert read_seeds(graph, tmp_path / "s.txt")[1] == {"maté": 1}


@pytest.mark.parametrize(
    ("command", "facts"),
    [
        (f"stats {TABLES}/molecules.xlsx", [["SMILES", "'smiles'", "'class'", "vertices 9"]]),
        (
            f"laplacian rank {NETWORKS}/genes.edges --seeds {NETWORKS}/seeds.gmt -o -",
            [["genes.edges", "edge list", "no header", "edges 4"], ["GMT", "seeds 3"]],
        ),
    ],
)
def test_a_command_prints_one_line_on_each_file(command, facts):
    for _ in range(2):
        stderr = CliRunner().invoke(main, command).stderr
        lines = [line for line in stderr.splitlines() if line.startswith("Read ")]
        for line, expected in zip(lines, facts, strict=True):
            assert not [fact for fact in expected if fact not in line]


@pytest.mark.parametrize("first", ["TF", "drug"])
def test_a_column_of_provenance_is_not_taken_for_an_end(tmp_path, first):
    (tmp_path / "e.csv").write_text(f"{first},target,source\nTP53,MDM2,trrust\nMYC,BAX,kegg\n")
    with pytest.raises(HaltingError, match=rf"e\.csv, line 1.*'{first}'.*--from-column"):
        read_graph(tmp_path / "e.csv")
    result = CliRunner().invoke(
        main, f"laplacian kernel {tmp_path}/e.csv --from-column {first} -o {tmp_path}/k.npy"
    )
    assert result.exit_code == 0 and "4 × 4" in result.output


@pytest.mark.parametrize("pair", [("1.0", "1.00"), ("+1", "1"), ("0.5", "0.50"), ("1,0", "1")])
def test_two_spellings_of_a_number_are_not_two_classes(tmp_path, pair):
    (tmp_path / "m.csv").write_text("smiles;class\nC;{}\nCC;{}\nN;0\nO;0\n".format(*pair))
    classes = load_dataset(tmp_path / "m.csv").classes
    assert classes is None or classes[0] == classes[1]


@pytest.mark.parametrize("mark", ["-", "ND"])
def test_no_result_among_numbers_is_no_class(tmp_path, mark):
    (tmp_path / "m.csv").write_text(f"smiles,class\nC,1\nCC,{mark}\nN,0\n")
    with pytest.raises(HaltingError, match="line 3"):
        load_dataset(tmp_path / "m.csv").require_classes()


def test_line_breaks_in_cells(tmp_path):
    (tmp_path / "m.csv").write_text('"lot\nno",smiles,"IC50\n(nM)"\na,CCO,1.5\nb,CCN,2.5\n')
    assert load_dataset(tmp_path / "m.csv", target_column="IC50 (nM)").targets.tolist() == [
        1.5,
        2.5,
    ]
    (tmp_path / "m.csv").write_text('smiles,note\nCCO,"pure\nsee Smith, 2019"\nCCN,x\n')
    with pytest.raises(HaltingError, match=r"line 2.*--literal"):
        load_dataset(tmp_path / "m.csv")
    assert load_dataset(tmp_path / "m.csv", literal=True).ids == ("CCO", "CCN")
