from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner
from laplacian_graphs import L, assert_close, literal_kernel

from halting import resources
from halting.cli import main
from halting.laplacian import Diffusion, Google, PStep

EDGES = ["c 007", "007 NA", "NA c", "NA x", "x y", "y z", "z x"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.edges").write_text("\n".join(EDGES))
    Path("labels.csv").write_text("node,label\nc,01\n007,01\ny,2\nz,2\n")
    Path("seeds.txt").write_text("c\n007\n")


def run(arguments, code=0):
    result = CliRunner().invoke(main, ["laplacian", *arguments.split()], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def column(name):
    return [line.split(",")[1] for line in Path(name).read_text().splitlines()[1:]]


@pytest.mark.parametrize(
    ("arguments", "kernel"),
    [
        ("--kernel diffusion --param sigma=5", Diffusion(5)),
        ("--kernel p-step --param p=2 --param a=9 --laplacian combinatorial", PStep(2, 9, **L)),
        ("--kernel google", Google()),
    ],
)
def test_kernel(arguments, kernel):
    run(f"kernel g.edges {arguments} -o out/K.npy")
    assert_close(np.load("out/K.npy"), literal_kernel(nx.parse_edgelist(EDGES), kernel))
    assert Path("out/K.vertices.csv").read_text() == "node\nc\n007\nNA\nx\ny\nz\n"


def test_classify():
    output = run("classify g.edges --labels labels.csv -o p.csv")
    assert output.count("cross-validated accuracy") == 5 and "Estimated accuracy" in output
    assert Path("p.csv").read_text() == "node,label\nc,01\n007,01\nNA,01\nx,2\ny,2\nz,2\n"


def test_regress():
    output = run("regress g.edges --labels labels.csv --param sigma=1,2 -o p.csv")
    assert output.count("cross-validated RMS error") == 2
    assert "Estimated RMS error" in output and "combinatorial" in output
    values = [float(value) for value in column("p.csv")]
    assert values[0] == 1 < values[2] < 1.5 < values[3] < 2 == values[5]


def test_rank():
    Path("seeds.txt").write_text("c\n007\nnowhere\n")
    output = run("rank g.edges --seeds seeds.txt -o r.csv --picture r.png")
    assert output.count("cross-validated ROC-AUC") == 6
    assert all(words in output for words in ("'nowhere'", "degree alone", "z is exact", "Top: NA"))
    rows = [line.split(",") for line in Path("r.csv").read_text().splitlines()]
    assert rows[0] == ["node", "seed", "score", "z", "p", "rank", "q"]
    assert [(row[0], row[1], row[5]) for row in rows[1::5]] == [("NA", "0", "1"), ("007", "1", "")]
    assert Path("r.png").read_bytes().startswith(b"\x89PNG")


def test_rank_tells_of_ties_and_of_vertices_out_of_reach():
    nx.write_edgelist(nx.disjoint_union(nx.complete_graph(10), nx.path_graph(3)), "g.edges")
    Path("seeds.txt").write_text("0\n1\n")
    output = run("rank g.edges --seeds seeds.txt -o r.csv --picture r.png")
    assert f"Estimated ROC-AUC {(3 + 8 / 2) / 11:.3f}" in output
    assert all(words in output for words in ("3 more, tied", "last place: 3", "11 ranked"))
    rows = [line.split(",") for line in Path("r.csv").read_text().splitlines()[1:]]
    assert [row[5] for row in rows] == [*"11111111999", "", ""]
    assert [row[6] for row in rows[-3:]] == ["1.0", "", ""]


def test_a_picture_of_seeds_that_reach_nothing():
    Path("g.edges").write_text("c 007\nx y\n")
    assert "Top:" not in run("rank g.edges --no-header --seeds seeds.txt -o r.csv --picture r.png")
    assert Path("r.png").read_bytes().startswith(b"\x89PNG")


def test_rank_by_pagerank_from_weighted_seeds():
    Path("seeds.csv").write_text("node,weight\nc,3\nz,0.5\n")
    flags = "--kernel pagerank --param alpha=0.6 --by score --estimate --null degree"
    assert "z is estimated" in run(f"rank g.edges --seeds seeds.csv {flags} -o r.csv")
    rows = [line.split(",") for line in Path("r.csv").read_text().splitlines()[1:]]
    expected = nx.pagerank(nx.parse_edgelist(EDGES), 0.6, {"c": 3, "z": 0.5}, tol=1e-12)
    assert {row[0]: float(row[2]) for row in rows} == pytest.approx(expected)


def test_a_picture_of_odd_names_and_scattered_vertices():
    Path("g.edges").write_text("$\\frac$ b\nb c\nc d\nd e\ne f\nf g\nx y\n")
    Path("seeds.txt").write_text("$\\frac$\n")
    for top in (1, 20):
        run(f"rank g.edges --seeds seeds.txt -p sigma=1 -o r.csv --picture r.pdf --top {top}")
        assert Path("r.pdf").read_bytes().startswith(b"%PDF")


def test_cluster():
    Path("g.edges").write_text("\n".join([*EDGES, "p q"]))
    run("cluster g.edges --clusters 3 -o c.csv")
    assert column("c.csv") == list("00011122")
    run("cluster g.edges --clusters 2 --largest-component -o c.csv")
    assert column("c.csv") == [*"000111", "", ""]
    nx.write_edgelist(nx.disjoint_union(nx.barbell_graph(25, 0), nx.path_graph(2)), "g.edges")
    assert "left empty: 2" in run("cluster g.edges --clusters 2 -o c.csv")
    assert column("c.csv") == ["0"] * 25 + ["1"] * 25 + [""] * 2


def test_formulas_are_written_as_text():
    Path("g.edges").write_text("=1+1 -1\n-1 @home\n")
    assert "formulas" in run("cluster g.edges --clusters 1 -o c.csv")
    assert Path("c.csv").read_text() == "node,cluster\n'=1+1,0\n-1,0\n@home,0\n"


def test_only_the_matrix_needs_dense_memory(monkeypatch):
    monkeypatch.setattr(resources, "available_memory", lambda: 20e6)
    nx.write_edgelist(nx.grid_graph([3000]), "g.edges")
    Path("labels.csv").write_text("node,label\n0,a\n9,a\n2990,b\n2999,b\n")
    assert "3,000 vertices needs 288 MB" in run("kernel g.edges -o K.npy", 1)
    run("classify g.edges --labels labels.csv -o p.csv")
    assert column("p.csv") == ["a"] * 1500 + ["b"] * 1500
    run("cluster g.edges --clusters 2 -o c.csv")
    assert column("c.csv")[1490:1511:20] == ["0", "1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("kernel g.edges --kernel difusion -o K.npy", "Did you mean 'diffusion'"),
        ("kernel g.edges --param sgima=1 -o K.npy", "Did you mean 'sigma'"),
        ("kernel g.edges --param sigma -o K.npy", "NAME=VALUE"),
        ("kernel g.edges --param sigma=x -o K.npy", "must be a positive number"),
        ("kernel g.edges --param sigma=1,5 -o K.npy", "one value"),
        ("kernel g.edges --kernel p-step --param a=1 -o K.npy", "not positive semidefinite"),
        ("kernel g.edges -o K.csv", ".npy"),
        ("classify g.edges --labels labels.csv -o labels.csv", "is an input"),
        ("classify g.edges --labels labels.csv -k pagerank -o p.csv", "`rank` only"),
        ("rank g.edges --seeds seeds.txt -o seeds.txt", "is an input"),
        ("rank g.edges --seeds seeds.txt -o r.csv --picture r.jpg", ".pdf, .png"),
        ("rank g.edges --seeds seeds.txt -k pagerank -p alpha=1 -o r.csv", "between 0 and 1"),
        ("cluster g.edges --clusters 7 -o c.csv", "6 vertices"),
    ],
)
def test_refusals_write_nothing(arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(arguments, 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_figures_are_reproducible():
    run("figures")
    run("figures --results-dir again")
    first = {path.name: path.read_bytes() for path in Path("results/laplacian").iterdir()}
    assert len(first) == 6
    assert first == {path.name: path.read_bytes() for path in Path("again/laplacian").iterdir()}
    assert not any(b"CreationDate" in content for content in first.values())
