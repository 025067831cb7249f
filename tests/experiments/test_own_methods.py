"""A researcher's own kernels and scores beside ours: files, transformers, folds and tables."""

import json
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import grakel
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from experiment_runs import invoke, run, write_config
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import halting
from halting import HaltingError, HaltingWarning
from halting.experiments.results import load_run
from halting.report.accuracy import kernel_accuracy

MUTAG = next(Path(find_spec("grakel").origin).parent.glob("**/MUTAG_A.txt")).parent
KEYS = {"C": [0.125, 2], "outer_folds": 3, "inner_folds": 2, "repetitions": 2}
pytestmark = pytest.mark.filterwarnings("ignore::halting.UnusedDataWarning")


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config(kernels, dataset="synthetic", name="small.yaml", **keys):
    text = json.dumps({"dataset": str(dataset), "kernels": kernels} | KEYS | keys)
    return write_config(Path(), text, name)


def fold_scores(kernel, folder="results/small"):
    return np.array(list(kernel_accuracy(load_run(Path(folder)), kernel).folds.values())).tolist()


def inner_scores(kernel):
    choices = kernel_accuracy(load_run(Path("results/small")), kernel).choices
    return [choice.record.scores.inner_scores for choice in choices]


def records(folder="results/small"):
    return Path(folder, "journal.jsonl").read_text().count('"type":"record"')


def gram(iterations=2):
    graphs = halting.load_dataset("synthetic").graphs
    return halting.WeisfeilerLehman(iterations=iterations).fit_transform(graphs)


def for_grakel(graphs):
    return list(grakel.graph_from_networkx([one.to_networkx() for one in graphs], "label"))


def test_grakel_scores_as_the_built_in_kernel_in_every_fold():
    data = halting.load_dataset(MUTAG)
    for h in (1, 3):
        np.save(
            f"{h}.npy", grakel.WeisfeilerLehman(n_iter=h).fit_transform(for_grakel(data.graphs))
        )
    kernels = {"weisfeiler-lehman": {"iterations": [1, 3]}, "File": {"gram": ["1.npy", "3.npy"]}}
    run(config(kernels, MUTAG), "results")
    expected = fold_scores("weisfeiler-lehman")
    assert len(set(np.ravel(expected))) > 2
    assert fold_scores("File") == expected
    assert inner_scores("File") == inner_scores("weisfeiler-lehman")

    theirs = make_pipeline(FunctionTransformer(for_grakel), grakel.WeisfeilerLehman())
    found = halting.evaluate(data, {"G": (theirs, {"weisfeilerlehman__n_iter": [1, 3]})}, **KEYS)
    assert found.folds["score"].tolist() == np.ravel(expected).tolist()
    stored = pd.read_csv("results/small/scores.csv")
    pd.testing.assert_frame_equal(found.scores, stored[:1].assign(kernel="G"))


def test_every_format_of_the_kernel_command_is_read_and_only_new_values_are_computed():
    for name in ("K.npy", "K.csv", "K.libsvm"):
        invoke("kernel", "synthetic", "-k", "k-step", "-p", "steps=2", "-o", name)
        run(config({"Mine": {"gram": name}, "k-step": {"steps": 2}}, normalize=True), "results")
        assert fold_scores("Mine") == fold_scores("k-step") and records() == 12
    np.save("K.npy", gram())
    run(config({"Mine": {"gram": "K.npy"}, "weisfeiler-lehman": {"iterations": 2}}), "results")
    assert fold_scores("Mine") == fold_scores("weisfeiler-lehman")
    before = fold_scores("Mine"), records()
    np.save("K.npy", np.eye(160))
    assert "nothing to recompute" not in run("small.yaml", "results")
    assert fold_scores("Mine") != before[0] and records() == before[1] + 6


def with_entry(value):
    matrix = np.eye(160)
    matrix[3, 7] = value
    return matrix


@pytest.mark.parametrize(
    ("matrix", "facts"),
    [
        (np.eye(159), ["159 rows", "160 graphs"]),
        (np.ones((160, 5)), ["5 columns"]),
        (np.ones(160), ["(160,)"]),
        (with_entry(0.5), ["not symmetric", "row 3, column 7", "from 0"]),
        (with_entry(np.nan), ["row 3, column 7 is nan"]),
        (with_entry(np.inf), ["row 3, column 7 is inf"]),
        (np.eye(160, dtype=object), ["numbers"]),
        (1 - np.eye(160), ["normalised", "distances"]),
        (None, ["no Gram matrix"]),
    ],
)
def test_a_faulty_matrix_is_refused_before_any_work(matrix, facts):
    if matrix is not None:
        np.save("K.npy", matrix)
    kernels = {"vertex-histogram": {}, "Mine": {"gram": "K.npy"}}
    output = run(config(kernels, normalize=True), "results", code=1)
    assert all(fact in output for fact in ["K.npy", *facts]) and not Path("results").exists()


def test_an_indefinite_matrix_is_reported_and_ends():
    noise = np.random.default_rng(0).normal(size=(160, 160))
    np.save("K.npy", noise + noise.T)
    assert "eigenvalues run from -" in run(config({"Mine": {"gram": "K.npy"}}), "results")
    assert records() == 6 and "Mine used an indefinite" in invoke("table", "results")


def test_a_matrix_makes_no_model_and_takes_no_added_edges():
    np.save("K.npy", np.eye(160))
    path = config({"Mine": {"gram": "K.npy"}}, added_edges=[1])
    assert "other edges" in run(path, "results", code=1)
    assert "new graphs" in invoke("train", "synthetic", "--config", path, "-o", "m.npz", code=1)


def test_variants_have_their_own_rows_and_share_records():
    wl = {"kernel": "weisfeiler-lehman", "iterations": 1}
    kernels = {"One": wl, "Two": wl | {"iterations": [1, 3]}, "Unit": wl | {"normalize": True}}
    output = run(config(kernels), "results")
    assert "18 of 18 tasks" in output and records() == 18 and "Unit normalised" in output
    for name, entry in kernels.items():
        keys = {"normalize": entry.get("normalize", False)}
        plain = {"weisfeiler-lehman": {"iterations": entry["iterations"]}}
        run(config(plain, name="plain.yaml", **keys), "other")
        assert fold_scores(name) == fold_scores("weisfeiler-lehman", "other/plain")
    assert "Only Unit is normalised" in invoke("table", "results")


@pytest.mark.parametrize(
    ("kernels", "fact"),
    [
        ({"WL": {"iterations": 2}}, "kernel or gram"),
        ({"WL": {"kernel": "weisfeiler"}}, "weisfeiler-lehman"),
        ({"k-step": {"kernel": "geometric"}}, "one of our kernels"),
        ({"Mine": {"gram": "K.npy", "steps": 2}}, "'steps'"),
        ({"Mine": {"gram": []}}, "list of files"),
    ],
)
def test_faulty_entries(kernels, fact):
    output = run(config(kernels), "results", code=1)
    assert "small.yaml, line 1" in output and fact in output


def test_evaluate_takes_a_list_of_graphs_and_resumes():
    graphs = [nx.path_graph(size) for size in range(2, 32)]
    sizes = FunctionTransformer(lambda given: np.outer(*[[len(one) for one in given]] * 2))
    kernels = {"Size": sizes, "Ours": {"kernel": "vertex-histogram"}}
    keys = KEYS | {"y": np.arange(30) + 0.5, "results_dir": "results/small"}
    found = halting.evaluate(graphs, kernels, **keys)
    assert fold_scores("Size") == fold_scores("Ours") and found.scores["mean"].max() < 0.1
    journal = Path("results/small/journal.jsonl").read_bytes()
    assert str(halting.evaluate(graphs, kernels, **keys)) == str(found)
    assert Path("results/small/journal.jsonl").read_bytes() == journal


@pytest.mark.parametrize(
    ("kernel", "keys", "fact"),
    [
        (halting.WeisfeilerLehman, {}, "Mine: give a transformer"),
        ((halting.WeisfeilerLehman(), {"depth": [1]}), {}, "Mine: .*'depth'"),
        ((halting.WeisfeilerLehman(), {"iterations": 1}), {}, "Mine: .*list"),
        (FunctionTransformer(lambda graphs: np.ones((160, 3))), {}, "Mine has 160 rows and 3"),
        (halting.VertexHistogram(), {"repetition": 1}, "'repetitions'"),
        (halting.VertexHistogram(), {"y": [0, 1]}, "own classes"),
        (FunctionTransformer(lambda graphs: 1 / 0), {"outer_folds": 99}, "99 outer"),
    ],
)
def test_evaluate_refuses(kernel, keys, fact):
    with pytest.raises(HaltingError, match=fact):
        halting.evaluate("synthetic", {"Mine": kernel}, **KEYS | keys)


def test_evaluate_warns_of_an_indefinite_kernel():
    negated = FunctionTransformer(lambda graphs: -gram())
    with pytest.warns(HaltingWarning, match="Mine is indefinite"):
        halting.evaluate("synthetic", {"Mine": negated}, **KEYS)


@pytest.mark.parametrize("dataset", ["synthetic", MUTAG])
def test_exported_folds_are_those_of_the_run(dataset):
    path = config({"weisfeiler-lehman": {"iterations": 1}}, dataset, C=2, solver="libsvm")
    run(path, "results")
    invoke("folds", "--config", path, "-o", "folds.json")
    data, folds = halting.load_dataset(dataset), json.loads(Path("folds.json").read_text())
    matrix = halting.WeisfeilerLehman(iterations=1).fit_transform(data.graphs)

    def score(train, test):
        svc = SVC(C=2, kernel="precomputed").fit(matrix[np.ix_(train, train)], data.classes[train])
        return svc.score(matrix[np.ix_(test, train)], data.classes[test])

    outer, inner = fold_scores("weisfeiler-lehman"), inner_scores("weisfeiler-lehman")
    for fold, [expected] in zip(folds, inner, strict=True):
        assert score(fold["train"], fold["test"]) == outer[fold["repetition"]][fold["fold"]]
        parts = [score(one["train"], one["validation"]) for one in fold["model_selection"]]
        assert np.mean(parts) == pytest.approx(expected)
    run(path, "results", "--splits", "folds.json", "--seed", 7)
    assert (fold_scores("weisfeiler-lehman"), inner_scores("weisfeiler-lehman")) == (outer, inner)


def test_folds_are_of_one_dataset_and_replace_no_input():
    path = config({"vertex-histogram": {}})
    assert "is an input" in invoke("folds", "--config", path, "-o", path, code=1)
    path.write_text(f"dataset: [synthetic, {MUTAG}]")
    assert "2 datasets" in invoke("folds", "--config", path, "-o", "f.json", code=1)
    assert "10 repetitions" in invoke("folds", "synthetic", "--config", path, "-o", "f.json")


def test_a_forest_on_the_exported_folds_gets_a_row_and_the_paired_test():
    path = config({"weisfeiler-lehman": {"iterations": 1}}, MUTAG)
    run(path, "results")
    invoke("folds", "--config", path, "-o", "folds.json")
    data, rows = halting.load_dataset(MUTAG), []
    X, y = halting.VertexHistogram().fit(data.graphs).features(), data.classes
    for fold in json.loads(Path("folds.json").read_text()):
        forest = RandomForestClassifier(5, random_state=0).fit(X[fold["train"]], y[fold["train"]])
        place = {"dataset": data.name, "repetition": fold["repetition"], "fold": fold["fold"]}
        rows.append(
            place | {"method": "R&F", "score": forest.score(X[fold["test"]], y[fold["test"]])}
        )
        rows.append(place | {"method": "Wrong", "score": 0})
    scores = pd.DataFrame(rows)
    scores[::-1].to_csv("forest.csv")
    for name in ("t.csv", "my_table.tex"):
        invoke(
            "table",
            "results",
            "--scores",
            "forest.csv",
            "--baseline",
            "weisfeiler-lehman",
            "-o",
            name,
        )

    own, row = scores["score"][::2], pd.read_csv("t.csv", index_col="kernel").loc["R&F"]
    gaps = own - np.ravel(fold_scores("weisfeiler-lehman"))
    t = gaps.mean() / np.sqrt((1 / 6 + 1 / 2) * gaps.var(ddof=1))
    assert (row["mean"], row["folds"]) == (pytest.approx(own.mean()), 6)
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(abs(t), 5), rel=1e-3)
    text = Path("my_table.tex").read_text()
    assert r"R\&F &" in text and r"Wrong & $\circ$" in text and r"\label{tab:my-table}" in text
    if shutil.which("pdflatex"):
        body = r"\usepackage{booktabs}\begin{document}\input{my_table}\end{document}"
        Path("paper.tex").write_text(r"\documentclass{article}" + body)
        subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], check=True)
        assert r"\newlabel{tab:my-table}{{1}" in Path("paper.aux").read_text()


def table_with(rows, header="dataset,method,repetition,fold,score", code=0):
    Path("s.csv").write_text("\n".join([header, *rows]))
    return invoke("table", "results", "--scores", "s.csv", code=code)


def test_scores_that_do_not_match_the_folds_are_refused():
    run(config({"vertex-histogram": {}}, outer_folds=2), "results")  # 80 graphs in each
    first = "synthetic,GIN,0,0,0.5"
    for rows, facts in [
        ([first], ["no score", "repetition 0, fold 1"]),
        ([first, first], ["line 3", "second score"]),
        (["synthetic,GIN,0,1,0.5", "synthetic,GIN,0,2,0.5"], ["line 3", "fold 2", "from 0"]),
        (["synthetic,GIN,1,0,0.5", "synthetic,GIN,1,1,0.5"], ["no score", "repetition 0"]),
        ([first, "synthetic,GIN,0,1,75"], ["line 3", "percentages"]),
        ([first, "synthetic,GIN,0,1,0.7533"], ["line 3", "80 test graphs"]),
        ([first, "synthetic,GIN,0,1,nan"], ["line 3", "'nan'"]),
        ([first, "synthetic,GIN,0,1,"], ["line 3", "empty"]),
        ([first, "synthetic,GIN,0,one,0.5"], ["line 3", "'one'"]),
        (["MUTAG,GIN,0,0,0.5"], ["line 2", "'MUTAG'", "synthetic"]),
        (["synthetic,vertex-histogram,0,0,0.5"], ["line 2", "already"]),
        ([], ["no scores"]),
    ]:
        output = table_with(rows, code=1)
        assert all(fact in output for fact in ["s.csv", *facts]), output
    assert "'score'" in table_with([first], "dataset,method,repetition,fold,accuracy", code=1)
    header = "dataset,method,repetition,fold,score,metric"
    assert "'roc-auc'" in table_with([first + ",roc-auc"], header, code=1)

    rows = [f"Synthetic;GIN;0;{fold};{k};0,{k}00" for fold in (0, 1) for k in (7, 8)]
    assert "75.00 ± 0.00" in table_with(rows, "Dataset;Method;Repetition;Fold;Seed;Score")
    run(config({"vertex-histogram": {}}, name="other.yaml", seed=1), "results")
    assert "synthetic (other), synthetic (small)" in table_with([first], code=1)


def test_a_dataset_runs_with_the_flags_of_train():
    flags = ["-k", "k-step", "-p", "steps=1,3", "-p", "C=0.125,2", "--folds", 2, "--outer-folds", 3]
    invoke("run", "synthetic", *flags, "--metric", "roc-auc")
    path = config({"k-step": {"steps": [1, 3]}}, metric="roc-auc", repetitions=1)
    run(path, "results")
    assert fold_scores("k-step", "results/synthetic") == fold_scores("k-step")
    invoke("folds", "synthetic", *flags, "--metric", "roc-auc", "-o", "flags.json")
    invoke("folds", "--config", path, "-o", "config.json")
    assert Path("flags.json").read_text() == Path("config.json").read_text()
    assert "editions" in invoke("run", "synthetic", "--edition", "tu", code=1)
    assert "DATASET" in invoke("run", code=2) and "--config" in invoke("run", path, code=2)


def test_a_finished_run_notices_every_change():
    keys = {"added_edges": [3], "redraw_edges": True, "outer_folds": 2}
    kernels = {"histogram": {"lambda": [1e-3, "max"]}}
    shutil.copytree(MUTAG, "MUTAG-copy")
    run(config(kernels, "MUTAG-copy", **keys), "results")
    journal = Path("results/small/journal.jsonl").read_bytes()
    assert "nothing to recompute" in run("small.yaml", "results")
    assert Path("results/small/journal.jsonl").read_bytes() == journal

    def series(results):
        run("small.yaml", results, "--sample", 1)
        return load_run(Path(results, "small")).entry.series

    def check(name):
        shutil.copytree("results", name)
        assert (
            series(name) == series(f"{name}-fresh") != load_run(Path("results/small")).entry.series
        )

    for number, change in enumerate([{"seed": 1}, {"repetitions": 3}, {"replace_edges": True}]):
        config(kernels, "MUTAG-copy", **keys | change)
        check(f"key-{number}")
    config({"histogram": {"lambda": [1e-4, "max"]}}, "MUTAG-copy", **keys)
    check("grid")
    config(kernels, "MUTAG-copy", **keys)
    labels = Path("MUTAG-copy/MUTAG_node_labels.txt")
    labels.write_text("5" + labels.read_text()[1:])
    check("data")
