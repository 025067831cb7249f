"""``halting run`` beyond the paper's protocol."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiment_runs import invoke, run, write_config
from molecule_files import write_molecules
from plain_ridge import CentredRidge
from sklearn import metrics
from sklearn.svm import SVC

import halting
from halting.experiments.experiment import Experiment, Task
from halting.experiments.results import load_run
from halting.kernels.catalog import KERNELS, PAPER_KERNELS, Setting
from halting.report.tables import write_tables
from halting.selection.config import read_config
from halting.selection.folds import TEST

pytest.importorskip("rdkit")
BASE = """\
dataset: molecules.csv
kernels: {weisfeiler-lehman: {iterations: [1, 2]}}
C: [0.125, 8]
outer_folds: 3
inner_folds: 2
repetitions: 1
"""
REGRESSION, CLASSES = BASE + "target_column: value\n", BASE + "class_column: two\n"


@pytest.fixture
def start(tmp_path):
    write_molecules(tmp_path)
    return lambda text, *more, code=0: run(
        write_config(tmp_path, text), tmp_path / "results", "-j", 1, *more, code=code
    )


def ridge(gram, y, train, test, cost):
    fit = CentredRidge(cost).fit(gram[np.ix_(train, train)], y[train])
    return -metrics.root_mean_squared_error(y[test], fit.predict(gram[np.ix_(test, train)]))


def svc(gram, y, train, test, cost):
    fit = SVC(C=cost, kernel="precomputed", class_weight="balanced")
    fit.fit(gram[np.ix_(train, train)], y[train])
    return metrics.balanced_accuracy_score(y[test], fit.predict(gram[np.ix_(test, train)]))


@pytest.mark.parametrize("splits", ["", "scaffold", "{groups: lab}", "{folds: fold}", "f.json"])
@pytest.mark.parametrize(
    ("text", "column", "score"),
    [
        (REGRESSION, "value", ridge),
        (CLASSES + "metric: balanced-accuracy\nclass_weight: balanced\n", "two", svc),
    ],
    ids=["rmse", "balanced"],
)
def test_nested_scores_equal_a_plain_loop(start, tmp_path, splits, text, column, score):
    thirds = [list(range(k, 90, 3)) for k in (0, 1, 2)]
    given = [{"test": thirds[k], "validation": thirds[k - 1][::2]} for k in range(3)]
    (tmp_path / "f.json").write_text(json.dumps(given))
    start(f"{text}normalize: [true, false]\nsplits: {splits}")
    experiment, y = (
        Experiment(read_config(tmp_path / "small.yaml")),
        write_molecules(tmp_path)[column].to_numpy(),
    )
    grams = [
        halting.WeisfeilerLehman(iterations=h, normalize=unit).fit_transform(
            experiment.dataset.graphs
        )
        for h in (1, 2)
        for unit in (True, False)
    ]
    expected = []
    for fold in range(3):
        marks = experiment.folds(Task("", 0, fold))
        train, inner = marks != TEST, range(marks.max() + 1)

        def validated(point, marks=marks, train=train, inner=inner):
            gram, cost = point
            parts = [(train & (marks != k), marks == k) for k in inner]
            return round(np.mean([score(gram, y, *part, cost) for part in parts]), 9)

        gram, cost = max(((gram, cost) for cost in (0.125, 8) for gram in grams), key=validated)
        expected.append(abs(score(gram, y, train, ~train, cost)))
    [row] = pd.read_csv(tmp_path / "results/small/scores.csv").itertuples()
    assert (row.mean, row.fold_sd) == pytest.approx(
        (np.mean(expected), np.std(expected, ddof=1)), abs=1e-5
    )


def test_out_of_fold_predictions_give_the_reported_score(start, tmp_path):
    text, folder = CLASSES.replace("repetitions: 1", "repetitions: 2"), tmp_path / "results/small"
    start(text + "metric: roc-auc")
    assert not (folder / "predictions.csv").exists()
    start(text + "metric: roc-auc\npredictions: true")
    rows, table = pd.read_csv(folder / "predictions.csv"), write_molecules(tmp_path)
    assert rows["graph"].tolist() == 2 * table["id"].tolist()
    assert rows["true"].tolist() == 2 * table["two"].tolist()
    assert ((rows["score"] > 0) == (rows["predicted"] == "soluble")).all()
    folds = rows.groupby(["repetition", "fold"])
    aucs = [metrics.roc_auc_score(own["true"], own["score"]) for _, own in folds]
    [row] = pd.read_csv(folder / "scores.csv").itertuples()
    assert (row.metric, row.mean, row.baseline) == (
        "roc-auc",
        pytest.approx(np.mean(aucs), abs=1e-5),
        0.5,
    )
    start(text)
    assert not (folder / "predictions.csv").exists()


def test_a_run_resumes_and_a_finished_one_is_left_alone(start, tmp_path):
    parts = ["train", "train", "valid", "test", "train"] * 18
    write_molecules(tmp_path, part=parts)
    text, journal = REGRESSION + "splits: {folds: part}", tmp_path / "results/small/journal.jsonl"
    start(text, "--sample", 1)
    assert "1 tasks done, 1 left" in start(text, "--dry-run")
    start(text)
    written = journal.read_bytes()
    start(text)
    assert journal.read_bytes() == written and written.count(b'"record"') == 2
    assert {r.scores.train_size for r in load_run(journal.parent).records.values()} == {72}


def test_given_folds_say_that_they_are_not_repeated(start, tmp_path):
    assert "one repetition" in start(REGRESSION + "splits: {folds: fold}", "--repetitions", 5)
    assert len(load_run(tmp_path / "results/small").records) == 2 * 3


def test_whatever_changes_a_score_changes_the_key(tmp_path):
    write_molecules(tmp_path)

    def keys(more, text=CLASSES):
        return set(Experiment(read_config(write_config(tmp_path, text + more))).series)

    others = ["", "metric: roc-auc", "class_weight: balanced", "class_weight: {soluble: 2}"]
    others += [
        "splits: scaffold",
        "splits: {groups: lab}",
        "splits: {folds: fold}",
        "normalize: true",
    ]
    others += ["method: features", "method: landmarks", "method: landmarks\nlandmarks: 5"]
    assert len(set.union(*map(keys, others))) == 2 * len(others)
    assert keys("metric: accuracy\npredictions: true\nmethod: gram\nlandmarks: 5") == keys("")
    assert keys("normalize: [false, true]") == keys("") | keys("normalize: true")
    before = keys("", REGRESSION)
    write_molecules(tmp_path, value=np.arange(90) / 7)
    assert not before & keys("", REGRESSION)


def test_a_list_of_datasets(start, tmp_path):
    write_molecules(tmp_path, **{"class": lambda table: table["two"]})
    start(BASE.replace("molecules.csv", "[molecules.csv, synthetic]\nedition: tu"))
    folder = tmp_path / "results" / "small"
    assert pd.read_csv(folder / "scores.csv")["dataset"].tolist() == ["molecules", "synthetic"]
    assert load_run(folder / "molecules").entry.config["dataset"].endswith("molecules.csv")
    assert "share the results folder" in start("dataset: [a/x.csv, b/x.sdf]", code=1)


def test_large_sets_go_without_a_gram_matrix_and_say_so(start, tmp_path, monkeypatch):
    kernels = "{weisfeiler-lehman: {iterations: 2}, geometric: {lambda: 0.05}}"
    text = REGRESSION.replace("{weisfeiler-lehman: {iterations: [1, 2]}}", kernels)
    start(text)
    exact = pd.read_csv(tmp_path / "results/small/scores.csv")["mean"]
    monkeypatch.setattr("halting.selection.problem.DENSE_TARGETS", 89)
    assert "6 left" in start(text, "--dry-run")
    output = start(text)
    assert "features" in output and "landmarks" in output and "approximate" in output
    stored = load_run(tmp_path / "results/small")
    assert [one.method for one in stored.entry.series] == ["features", "landmarks"]
    # Every graph is a landmark here, which makes the approximation exact.
    assert pd.read_csv(stored.folder / "scores.csv")["mean"].tolist() == pytest.approx(
        exact, abs=1e-5
    )
    assert "no explicit features" in start(text + "method: features", code=1)


@pytest.mark.parametrize("method", ["gram", "landmarks"])
def test_the_kernels_beyond_the_paper_learn(start, tmp_path, method):
    names = [name for name in KERNELS if name not in PAPER_KERNELS and "edge" not in name]
    grids = names if method == "gram" else {name: Setting.create(name).params for name in names}
    text = f"dataset: molecules.csv\ntarget_column: value\nkernels: {grids}\nmethod: {method}\n"
    start(text + "landmarks: 30\nouter_folds: 2\ninner_folds: 2\nrepetitions: 1")
    scores = pd.read_csv(tmp_path / "results/small/scores.csv")
    assert scores["kernel"].tolist() == names
    assert (scores["mean"] < 0.8 * scores["baseline"]).all()


def test_skip_invalid(start, tmp_path):
    write_molecules(tmp_path, value=lambda table: table["value"].mask(table.index == 4))
    assert "skip-invalid" in start(REGRESSION, code=1)
    start(REGRESSION + "predictions: true", "--skip-invalid")
    graphs = pd.read_csv(tmp_path / "results/small/predictions.csv")["graph"]
    assert len(graphs) == 89 and "m4" not in set(graphs)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("metric: rsme", "line 8: metric .*'rsme'.*'rmse'"),
        ("splits: {fold: a}", "line 8: splits .*{'fold': 'a'}.* random"),
        ("normalize: [true, maybe]", "line 8: normalize cannot be"),
        ("class_weight: {a: -1}", "line 8: class_weight cannot be"),
        ("class_weight: balanced", "takes no class weights"),
    ],
)
def test_mistakes_are_refused_before_any_work(start, tmp_path, more, message):
    assert re.search(message, start(REGRESSION + more, code=1))
    assert not (tmp_path / "results").exists()


def stored(tmp_path, name):
    """Return the scores of a stored journal. Never regenerate these: users have such files."""
    folder = tmp_path / "results" / "small"
    folder.mkdir(parents=True)
    (folder / "journal.jsonl").write_bytes(Path(__file__).with_name(name).read_bytes())
    write_tables(load_run(folder))
    return pd.read_csv(folder / "scores.csv")


def test_records_of_folds_that_no_key_names_open_but_are_not_resumed(start, tmp_path):
    assert stored(tmp_path, "format-2-regression.jsonl")["mean"].notna().all()
    shutil.copytree(tmp_path / "results/small", tmp_path / "results/old")
    text = REGRESSION + "splits: scaffold\npredictions: true"
    assert "0 tasks done, 6 left" in start(text, "--dry-run")
    start(text)
    invoke("table", tmp_path / "results", "-o", tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv")["dataset"].nunique() == 2


def test_a_stored_journal_of_format_3_opens_and_is_complete(start, tmp_path):
    scores, text = stored(tmp_path, "format-3.jsonl"), REGRESSION + "splits: scaffold"
    assert "6 tasks done, 0 left" in start(text, "--dry-run")
    (tmp_path / "results/small/journal.jsonl").unlink()
    start(text)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "results/small/scores.csv"), scores)


def test_stored_predictions_follow_the_positive_class(start, tmp_path):
    write_molecules(tmp_path, two=lambda table: np.where(table["two"] == "soluble", "active", "no"))
    before = stored(tmp_path, "format-2-classes.jsonl")
    text = CLASSES + "predictions: true\nmetric: roc-auc"
    assert "6 tasks done, 0 left" in start(text, "--dry-run")
    start(text)
    rows = pd.read_csv(tmp_path / "results/small/predictions.csv")
    assert ((rows["score"] > 0) == (rows["predicted"] == "active")).all()
    assert (rows["true"] == "active").sum() == 36
    aucs = [
        metrics.roc_auc_score(f["true"] == "active", f["score"]) for _, f in rows.groupby("fold")
    ]
    assert np.mean(aucs) == pytest.approx(before["mean"][0], abs=1e-5)
