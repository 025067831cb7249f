"""What ``run`` and ``train`` do with a user's file when they are told nothing."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from experiment_runs import invoke, nested_folds, run, write_config
from molecule_files import molecules, write_molecules
from sklearn.metrics import average_precision_score

from halting import Dataset, HaltingError, load_dataset
from halting.experiments.results import load_run
from halting.graphs.generators import chain_graphs
from halting.models import load_model
from halting.selection.config import Config
from halting.selection.folds import TEST, deal_groups, fold_seeds
from halting.selection.problem import Problem

Chem = pytest.importorskip("rdkit.Chem")
GRAPHS = chain_graphs(40, seed=0)[0]
SEARCH = "kernels: {weisfeiler-lehman: {iterations: 2}}\nC: [0.125, 128]\n"
RUN = f"dataset: m.csv\n{SEARCH}outer_folds: 3\ninner_folds: 2\nrepetitions: 1\n"


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def thrice():
    """Each molecule three times, spelled in other ways, with noise on its value."""
    table = pd.concat([molecules()] * 3, ignore_index=True)
    spellings = (
        Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(s), 1, k + 1) for k, s in table.smiles.items()
    )
    noise = np.random.default_rng(0).normal(size=len(table)) / 20
    return table.assign(
        molecule=table["id"],
        id=table.index,
        smiles=[one for [one] in spellings],
        value=table["value"] + noise,
        fold=table.index // 90,
    )


def problem(classes, edition=None, **keys):
    data = Dataset("test", GRAPHS, np.array(classes), tuple(map(str, range(40))), edition)
    return Problem(data, Config(dataset="", **keys))


def folding(table, **keys):
    table.to_csv("m.csv", index=False)
    config = Config(dataset="", outer_folds=3, inner_folds=3, **keys)
    asked = Problem(load_dataset("m.csv", class_column="two"), config)
    return asked, asked.splits.repeats


def score(tmp_path, text):
    output = run(write_config(tmp_path, RUN + text), "results", "-j", 1)
    return pd.read_csv("results/small/scores.csv").iloc[0], output


@pytest.mark.parametrize("splits", [None, "scaffold", {"groups": "batch"}])
def test_repeats_share_every_outer_and_inner_fold(splits):
    table = thrice().assign(batch=lambda table: table.index // 2)
    table.loc[:1, "two"] = np.where(table["two"][:2] == "soluble", "insoluble", "soluble")
    drawn, repeats = folding(table, splits=splits, repetitions=2)
    assert (repeats.sets, repeats.graphs, repeats.conflicting, repeats.parted) == (90, 270, 2, 0)
    assert repeats.groups_joined == (90 if isinstance(splits, dict) else 0)
    for repetition, fold in np.ndindex(2, 3):
        marks = drawn.folds.nested(repetition, fold).reshape(3, 90)
        assert (marks == marks[0]).all() and set(marks[0]) == {TEST, 0, 1, 2}


def test_repeats_do_not_flatter_a_run_unless_random_folds_are_asked_for(tmp_path):
    thrice().to_csv("m.csv", index=False)
    default, output = score(tmp_path, "target_column: value")
    grouped = score(tmp_path, "target_column: value\nsplits: {groups: molecule}")[0]
    random = score(tmp_path, "target_column: value\nsplits: random")[0]
    assert default["mean"] == pytest.approx(grouped["mean"]) and re.search("270 .* 90 sets", output)
    assert random["mean"] < 0.9 * default["mean"]
    assert "90 sets" in invoke("train", "m.csv", "--target-column", "value", "-p", "C=1", "-o", "m")


@pytest.mark.parametrize(("table", "splits"), [(molecules, None), (thrice, "random")])
def test_random_folds_are_the_papers(table, splits):
    drawn, _ = folding(table(), splits=splits)
    classes = np.unique_inverse(table()["two"].to_numpy(str))[1]
    assert (drawn.folds.nested(1, 2) == nested_folds(classes, 3, 3, 2, fold_seeds(0, 1, 2))).all()


def test_a_public_dataset_keeps_its_random_folds_and_accuracy():
    data = Dataset("NCI1", GRAPHS[[0, 1] * 20], np.arange(40) // 35, ("",) * 40, "tu")
    assert Problem(data, Config(dataset="NCI1")).is_papers


def test_given_folds_are_kept_with_a_count_and_their_inner_folds_hold_repeats(tmp_path):
    drawn, repeats = folding(thrice(), splits={"folds": "fold"})
    assert repeats.parted == 90 and (drawn.folds.nested(0, 0)[:90] == TEST).all()
    (tmp_path / "f.json").write_text(json.dumps({"test": list(range(30))}))
    drawn, repeats = folding(thrice(), splits="f.json")
    marks = drawn.folds.nested(0, 0).reshape(3, 90)
    assert repeats.parted == 30 and (marks[0, :30] == TEST).all()
    assert (marks[1] == marks[2]).all() and (marks[0, 30:] == marks[1, 30:]).all()


def test_too_few_different_graphs_are_refused_with_the_way_out():
    with pytest.raises(HaltingError, match=r"2 groups.*random"):
        folding(molecules().assign(smiles=["CCO", "CCN"] * 45))[0].folds.check_nested()


def test_groups_are_dealt_evenly_and_alike_everywhere():
    groups = np.array([0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9])
    classes = np.array([0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 0])
    assert deal_groups(groups, classes, 3, 1).tolist() == [0, 0, 0, 2, 2, 1, 1, 1, 0, 1, 2, 2, 0, 1]
    rng = np.random.default_rng(0)
    for seed in range(20):
        groups, classes = np.unique_inverse(rng.integers(300, size=500))[1], rng.random(500) < 0.1
        folds = deal_groups(groups, classes.astype(int), 5, seed)
        assert len(set(zip(groups, folds, strict=True))) == groups.max() + 1
        assert np.ptp(np.bincount(folds)) <= 3 and np.ptp(np.bincount(folds[classes])) <= 2


def test_a_key_follows_the_folds_that_were_dealt(tmp_path, monkeypatch):
    write_molecules(tmp_path, "m.csv")
    text = "class_column: two\nsplits: scaffold"
    score(tmp_path, text)
    monkeypatch.setattr(
        "halting.selection.splits.deal_groups", lambda groups, _, n_folds, seed: groups % n_folds
    )
    assert "0 tasks done" in run(write_config(tmp_path, RUN + text), "results", "--dry-run")


def test_a_fold_file_for_mutag_needs_the_edition(tmp_path):
    (tmp_path / "f.json").write_text(json.dumps({"test": list(range(10))}))
    data = Dataset("MUTAG", GRAPHS, np.arange(40) % 2, ("",) * 40, "paper")
    with pytest.raises(HaltingError, match=r"MUTAG.*f\.json.*--edition"):
        Problem(data, Config(dataset="MUTAG", splits="f.json"))
    assert Problem(data, Config(dataset="MUTAG", splits="f.json", edition="paper")).splits.given


@pytest.mark.parametrize(
    ("common", "rare", "asked", "positive"),
    [
        (1, 0, None, 1),
        (1, -1, None, 1),
        ("10", "9.5", None, "10"),
        ("active", "inactive", None, "active"),
        ("Yes", "no", None, "Yes"),
        ("TRUE", "FALSE", None, "TRUE"),
        ("positive", "negative", None, "positive"),
        ("Y", "N", None, "Y"),
        ("y", "x", None, "x"),
        ("Toxic", "Non-toxic", None, "Toxic"),
        ("safe", "harmful", None, "harmful"),
        ("harmless", "toxic", None, "toxic"),
        ("active", "inactive", "Inactive", "inactive"),
        (1, 0, "0.0", 0),
    ],
)
def test_the_positive_class(common, rare, asked, positive):
    classes = [common] * 25 + [rare] * 15
    found = problem(classes, positive=asked)
    assert found.classes[1] == positive and found.classes[found.truth].tolist() == classes


@pytest.mark.parametrize(
    ("classes", "facts"),
    [(["active", "no"] * 20, "'activ'.*'active'"), (list("abcd") * 10, "4 classes")],
)
def test_a_positive_class_that_cannot_be_is_refused(classes, facts):
    with pytest.raises(HaltingError, match=facts):
        problem(classes, positive="activ")


@pytest.mark.parametrize("method", ["gram", "features"])
def test_renaming_the_classes_changes_no_score(tmp_path, method):
    found = []
    for yes, no in (("1", "0"), ("active", "inactive")):
        table = molecules()
        table["class"] = np.where(table["value"] > table["value"].quantile(0.85), yes, no)
        table.to_csv("m.csv", index=False)
        row, _ = score(tmp_path, f"metric: average-precision\npredictions: true\nmethod: {method}")
        held_out = pd.read_csv("results/small/predictions.csv", dtype={"true": str})
        own = [
            average_precision_score(f["true"] == yes, f["score"])
            for _, f in held_out.groupby("fold")
        ]
        assert row["mean"] == pytest.approx(np.mean(own), abs=1e-5)
        invoke("train", "m.csv", "-p", "iterations=2", "--method", method, "-o", "m.npz")
        output = invoke("predict", "m.npz", "m.csv", "--scores", "-o", "p.csv")
        rows, model = pd.read_csv("p.csv", dtype={"class": str}), load_model("m.npz")
        threshold = float(re.search(r"probability of (0\.\d+)", output)[1])
        assert repr(yes) in output and threshold == pytest.approx(14 / 90, abs=1e-3)
        assert ((rows["class"] == yes) == (rows["probability"] > 14 / 90)).all()
        assert ((rows["class"] == yes) == (rows["score"] > 0)).all()
        assert (rows["probability"] == rows[f"probability_{yes}"]).all()
        shares = rows[[f"probability_{name}" for name in sorted([yes, no])]]
        np.testing.assert_allclose(model.predict_proba(list(table.smiles)), shares)
        second = model.decision_function(list(table.smiles)) > 0
        assert (second == (rows["class"] == max(yes, no))).all()
        [one] = model.explain([table.smiles[0]])
        assert one.constant + one.contributions.sum() == pytest.approx(rows["score"][0])
        found.append(
            [row["mean"], model.training["estimate"], *rows["score"], *rows["probability"]]
        )
    assert found[0] == pytest.approx(found[1], abs=1e-12)


def test_weights_keep_their_classes_in_a_key(tmp_path):
    write_molecules(tmp_path, "m.csv")
    text = "class_column: two\nclass_weight: {%s: 9}\npositive: %s"
    score(tmp_path, text % ("soluble", "soluble"))
    for weighted, left in (("soluble", 0), ("insoluble", 3)):
        config = write_config(tmp_path, RUN + text % (weighted, "insoluble"))
        assert f"{left} left" in run(config, "results", "--dry-run")


@pytest.mark.parametrize(
    ("rare", "keys", "metric", "weight"),
    [
        (9, {}, "accuracy", None),
        (8, {}, "roc-auc", "balanced"),
        (8, {"metric": "average-precision"}, "average-precision", "balanced"),
        (8, {"metric": "accuracy"}, "accuracy", None),
        (8, {"class_weight": "none"}, "roc-auc", None),
        (8, {"class_weight": "1=3"}, "roc-auc", (1, 3)),
    ],
)
def test_unequal_classes_are_ranked_and_balanced(rare, keys, metric, weight):
    found = problem((np.arange(40) < rare).astype(int), **keys)
    assert (found.metric.name, found.class_weight) == (metric, weight)


def test_the_marginalized_kernel_is_normalised_unless_told_otherwise(tmp_path):
    write_molecules(tmp_path, "m.csv")
    text = RUN.replace(SEARCH, "kernels: {marginalized: {stop: 0.1}}\n") + "class_column: two\n"
    means = []
    for more in ("", "normalize: true", "normalize: false"):
        run(write_config(tmp_path, text + more), "results", "-j", 1)
        means.append(pd.read_csv("results/small/scores.csv")["mean"][0])
    assert means[0] == means[1] > means[2]
    invoke("train", "m.csv", "--class-column", "two", "-k", "marginalized", "-o", "m.npz")
    assert load_model("m.npz").normalize


@pytest.mark.parametrize(("rare", "folds"), [(3, (3, 2)), (6, (6, 5)), (8, (8, 7))])
def test_a_rare_class_lowers_the_numbers_of_folds_that_were_not_set(rare, folds):
    found = problem((np.arange(40) < rare).astype(int))
    assert (found.config.outer_folds, found.config.inner_folds) == folds
    assert all(found.truth[found.folds.nested(0, k) == TEST].any() for k in range(folds[0]))


@pytest.mark.parametrize("count", range(80, 85))
def test_balanced_weights_at_a_small_cost_still_divide_the_classes(count):
    table = molecules()[:count]
    table["class"] = (table["value"] > table["value"].quantile(0.85)).astype(int)
    table.to_csv("m.csv", index=False)
    search = ["-k", "weisfeiler-lehman", "-p", "iterations=1", "-p", "C=1e-3", "--normalize"]
    invoke("train", "m.csv", *search, "-o", "m.npz", "-j", 1)
    predicted = load_model("m.npz").predict(list(table.smiles))
    assert predicted[table["class"] == 1].mean() > 0.6 > predicted[table["class"] == 0].mean()


def test_a_handful_of_actives_gives_no_estimate():
    molecules().assign(**{"class": (np.arange(90) % 15 == 0) * 1}).to_csv("m.csv", index=False)
    invoke("train", "m.csv", "-p", "iterations=1", "-o", "m.npz", "-j", 1)
    assert load_model("m.npz").training["estimate"] is None


def test_run_and_train_find_a_rare_class(tmp_path):
    table = molecules()
    table["class"] = np.where(table["value"] > table["value"].quantile(0.82), "active", "inactive")
    table.to_csv("m.csv", index=False)
    assert score(tmp_path, "")[0]["metric"] == "roc-auc"
    assert load_run(tmp_path / "results/small").entry.config["class_weight"] == "balanced"
    table[::2].to_csv("known.csv", index=False)
    output = invoke("train", "known.csv", "-o", "m.npz")
    assert re.search(r"optimal-assignment iterations=\d, normalised", output)
    actives = table[1::2].query("`class` == 'active'")
    assert np.mean(load_model("m.npz").predict(list(actives.smiles)) == "active") > 0.5
