"""Attributes, weights and directions on their way from a user's files to predictions."""

import csv
import json
import re
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner
from literal_walks import rich_graphs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import halting
from halting import UnusedDataWarning
from halting.cli import main
from halting.graphs import notices
from halting.kernels.catalog import Setting

COLUMNS = "--vertex-attributes a,b,c --edge-attributes d,e"
NUMBERS = {"vertex_gamma": 0.3, "edge_gamma": 0.2, "vertex_mismatch": 0.5, "weighted": True}
CLASSES = ["x", "y"] * 12


def write_tables(name, graphs):
    tables = {
        "vertices": [["graph", "vertex", "label", *"abc"]],
        "edges": [["graph", "source", "target", "label", "weight", *"de"]],
        "classes": [["graph", "class"], *zip(range(len(graphs)), CLASSES, strict=False)],
    }
    for index, graph in enumerate(one.to_networkx() for one in graphs):
        for vertex, data in graph.nodes(data=True):
            tables["vertices"].append([index, vertex, data["label"], *data["attributes"]])
        for *ends, data in graph.edges(data=True):
            row = [index, *ends, data["label"], data["weight"], *data["attributes"]]
            tables["edges"].append(row)
    Path(name).mkdir()
    for table, rows in tables.items():
        with Path(name, f"{table}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return graphs


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(line, code=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.mark.parametrize(
    ("name", "params", "directed"),
    [
        ("k-step", {"steps": 3, "backtracking": False}, False),
        ("geometric", {"lambda": 0.02}, True),
        ("exponential", {"beta": 0.1}, False),
        ("histogram", {"lambda": "max"}, False),
        ("marginalized", {"stop": 0.1}, True),
        ("node-centric", {"steps": 2, "alpha": 0.1, "beta": 0}, False),
    ],
)
def test_the_commands_agree_with_a_pipeline_on_networkx_graphs(run, name, params, directed):
    known = write_tables("known", rich_graphs(1, directed, (3, 4, 5, 6) * 6))
    new = write_tables("new", rich_graphs(2, directed, (1, 4, 7)))
    known, new = ([graph.to_networkx() for graph in graphs] for graphs in (known, new))
    kernel = Setting.create(name, params | NUMBERS).estimator(normalize=True)
    pipeline = make_pipeline(kernel, SVC(kernel="precomputed", C=2, tol=1e-9)).fit(known, CLASSES)
    flags = " ".join(f"-p {key}={value}" for key, value in (params | NUMBERS).items())
    flags += f" -k {name} --normalize {COLUMNS}" + " --directed" * directed

    assert "Warning" not in run(f"kernel known {flags} -o K.npy").stderr
    assert_allclose(np.load("K.npy"), kernel.fit_transform(known), 1e-9)
    run(f"train known {flags} -p C=2 -o model.npz")
    run(f"predict model.npz new {COLUMNS} --scores -o new.csv")
    rows = list(csv.DictReader(Path("new.csv").read_text().splitlines()))
    assert_array_equal([row["class"] for row in rows], pipeline.predict(new))
    scores = [float(row["score"]) for row in rows]
    assert_allclose(scores, pipeline.decision_function(new), atol=5e-3)


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_attributes_in_another_order_than_in_training_are_refused(run, command):
    write_tables("mine", rich_graphs(1, sizes=(3, 4) * 12))
    run(f"train mine {COLUMNS} -k k-step -p steps=1 -p vertex_gamma=1 -p C=1 -o model.npz")
    refusal = run(f"{command} model.npz mine --vertex-attributes b,a,c -o out.csv", code=1)
    assert "Give --vertex-attributes a,b,c." in refusal.stderr and not Path("out.csv").exists()
    run("predict model.npz mine --vertex-attributes a,b,c --edge-attributes e,d -o out.csv")


def test_a_search_finds_the_attribute_that_tells_the_classes_apart():
    graphs = [nx.path_graph(3) for _ in CLASSES]
    for graph, name in zip(graphs, CLASSES, strict=True):
        nx.set_node_attributes(graph, float(name == "x"), "charge")
    kernel = halting.MarginalizedWalk(vertex_attributes="charge", normalize=True)
    grid = {"marginalizedwalk__vertex_gamma": [1e-300, "auto"]}
    search = GridSearchCV(make_pipeline(kernel, halting.KernelSVC()), grid, cv=2)
    assert search.fit(graphs, CLASSES).cv_results_["mean_test_score"].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("attributes", [np.nan, 1], "Graph 1, vertex 'b' .*attribute nan"),
        ("attributes", [1], "Graph 1, vertex 'b' .*length 1"),
        ("weight", -1, "Graph 1, .*'a'.*'b'.* weight -1"),
    ],
)
def test_faulty_numbers_are_refused_by_graph_and_vertex(key, value, message):
    good = nx.Graph([("a", "b", {"weight": 2})])
    nx.set_node_attributes(good, [0, 1], "attributes")
    bad = good.copy()
    (bad.edges["a", "b"] if key == "weight" else bad.nodes["b"])[key] = value
    kernel = halting.KStepRandomWalk(vertex_gamma=1, weighted=True)
    for method in kernel.fit([good]).transform, kernel.fit_transform:
        with pytest.raises(halting.HaltingError, match=message):
            method([good, bad])


def test_each_command_gives_one_notice_of_what_no_kernel_uses(run):
    write_tables("mine", rich_graphs(1, sizes=(3, 4) * 12))
    config = {"dataset": "mine", "repetitions": 1, "outer_folds": 2, "inner_folds": 2, "C": 1}
    config |= {"vertex_attributes": "a,b,c", "edge_attributes": "d,e"}
    kernels = {"weisfeiler-lehman": {"iterations": 1}, "k-step": {"steps": 1, "edge_gamma": [0, 1]}}
    Path("both.yaml").write_text(json.dumps(config | {"kernels": kernels}))
    everything = "vertex attributes, edge attributes, edge weights and edge labels (such as"
    for line, unused in [
        (f"kernel mine {COLUMNS} -k shortest-path --no-cache -o K.csv", everything),
        ("run --config both.yaml", "The vertex attributes and edge weights of mine are not used"),
        (f"train mine {COLUMNS} -k k-step -p steps=1,2 -o model.npz", "and weighted=true."),
    ]:
        said = run(line).stderr
        assert unused in said and said.count("not used") == 1


def bonds(*labels):
    return [nx.Graph([(0, 1, {"label": label})]) for label in labels]


@pytest.mark.parametrize(
    ("kernel", "graphs", "unused"),
    [
        (halting.KStepRandomWalk(), [nx.Graph([(0, 1, {"weight": 2})])], "edge weights"),
        (halting.KStepRandomWalk(), [nx.Graph([(0, 1, {"weight": -2})])], "edge weights"),
        (halting.KStepRandomWalk(), [nx.Graph([(0, 1, {"weight": 1})])], None),
        (halting.KStepRandomWalk(weighted=True), [nx.Graph([(0, 1, {"weight": 2})])], None),
        (halting.WeisfeilerLehman(), ["CC=O"], "bond types"),
        (halting.VertexHistogram(), ["CC=O"], "bond types"),
        (halting.WeisfeilerLehman(), ["CCO"], None),
        (halting.WeisfeilerLehman(), bonds("-", "="), "edge labels"),
        (halting.ShortestPath(), bonds([1], [2]), "edge labels"),
        (halting.VertexHistogram(), bonds("-", "="), "edge labels"),
        (halting.VertexHistogram(edges="unlabelled"), bonds("-", "="), None),
        (halting.WeisfeilerLehman(), bonds("-", "-"), None),
        (halting.WeisfeilerLehman(edge_label=None), bonds("-", "="), None),
        (halting.WeisfeilerLehman(edges="labelled"), ["CC=O"], None),
        (halting.KStepRandomWalk(edges="unlabelled"), ["CC=O"], None),
    ],
)
def test_a_kernel_gives_its_notice_when_it_is_fitted(kernel, graphs, unused):
    with warnings.catch_warnings(record=True, action="always") as caught:
        kernel.fit(graphs).transform(graphs)
    said = [str(one.message) for one in caught if one.category is UnusedDataWarning]
    assert [unused in notice for notice in said] == [True] * bool(unused)


@pytest.mark.parametrize(
    ("graph", "phrase"),
    [
        (nx.Graph([(0, 1, {"weight": 2})]), "weights.* not used"),
        (nx.Graph([(0, 1, {"order": 1.5})]), "edge_label.* order"),
        ([(0, 1), (1, 2), (0, 1)], "count once"),
    ],
)
def test_a_search_warns_once_and_not_in_every_fold(graph, phrase, monkeypatch):
    monkeypatch.setattr(notices, "_said", set())
    kernel = halting.Histogram()
    search = GridSearchCV(make_pipeline(kernel, SVC(kernel="precomputed")), {}, cv=2)
    with warnings.catch_warnings(record=True, action="default") as caught:
        search.fit([graph] * 4, CLASSES[:4])
    assert [bool(re.search(phrase, str(one.message))) for one in caught] == [True]
    with warnings.catch_warnings(action="error"), pytest.raises(Warning, match=phrase):
        kernel.fit([graph])


def test_asking_for_weights_that_are_not_there_gets_a_warning(run):
    Path("mine.csv").write_text("graph,source,target\na,1,2\n")
    said = run("kernel mine.csv -k histogram -p weighted=true -o K.csv").stderr
    assert re.search(r"mine .*no weights.* --weight", said)
    with pytest.warns(halting.HaltingWarning, match="changes nothing.* with edge_weight"):
        halting.Histogram(weighted=True).fit([nx.path_graph(2)])
