"""Several columns of classes or targets in one model or run, and descriptors."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from plain_ridge import CentredRidge
from sklearn.metrics import root_mean_squared_error
from sklearn.svm import SVC

import halting
from halting import HaltingError, HaltingWarning
from halting.cli import main
from halting.experiments.results import load_run
from halting.models import load_model, load_models, save_model
from halting.selection.config import Config
from halting.selection.problem import Problem

pytest.importorskip("rdkit")

WL = "-k weisfeiler-lehman -p iterations=1 -p C=0.5,8 --folds 3 --no-normalize"
NESTED = f"{WL} --outer-folds 3 -j 1"
NEW = pd.DataFrame({"smiles": ["CCC(C)CO", "CCC(C)CN", "ClCC(C)C"], "T": [285.0, 300, 315]})


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


@pytest.fixture
def table(run):
    """Each molecule twice. y, hot and band depend on T. a, b, long and polar have gaps."""
    rng = np.random.default_rng(0)
    smiles = ["C" * n + end for n in range(1, 7) for end in ("O", "N", "Cl", "(=O)O", "S")] * 2
    size, polar = np.array([s.count("C") for s in smiles]), np.array(["O" in s for s in smiles])
    frame = pd.DataFrame({"smiles": smiles, "T": rng.uniform(280, 320, 60), "u": rng.random(60)})
    frame["y"] = size - 2 * polar + 0.1 * frame["T"] + rng.normal(size=60) / 10
    frame["hot"] = np.where(frame["y"] > frame["y"].median(), "active", "idle")
    frame["band"] = pd.qcut(frame["y"], 3, labels=False)
    gapped = {
        "a": size + rng.random(60),
        "b": polar + rng.random(60),
        "long": size // 4,
        "polar": polar,
    }
    for name, values in gapped.items():
        frame[name] = pd.Series(values, dtype=object).mask(rng.random(60) < 0.2)
    frame.to_csv("d.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("flag", "names", "search"),
    [
        ("--target-column", ["a", "b"], WL),
        ("--target-column", ["a", "b"], "-k geometric -p lambda=0.01,max -p C=8"),
        ("--target-column", ["a", "y"], f"{WL} --descriptors T --method landmarks --landmarks 20"),
        ("--class-column", ["long", "polar", "band"], WL),
        ("--class-column", ["long", "hot"], f"{WL} --descriptors T --method features"),
    ],
)
def test_each_column_gets_the_model_that_it_gets_alone(run, table, flag, names, search):
    run(f"train d.csv {search} -j 1 -o all.npz {' '.join(f'{flag} {name}' for name in names)}")
    run("predict all.npz new.csv --scores -o all.csv")
    run("explain all.npz new.csv -o parts.csv")
    together, parts = pd.read_csv("all.csv"), pd.read_csv("parts.csv")
    assert list(load_models("all.npz")) == names
    for name in names:
        run(f"train d.csv {search} -j 1 -o one.npz {flag} {name} --skip-invalid")
        run("predict one.npz new.csv --scores -o one.csv")
        alone = pd.read_csv("one.csv").drop(columns="graph").add_prefix(f"{name}_")
        pd.testing.assert_frame_equal(together[alone.columns], alone, rtol=1e-7)
        run(f"explain all.npz new.csv {flag} {name} -o own.csv")
        own = parts[parts["column"] == name].drop(columns="column").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, pd.read_csv("own.csv"))


def test_columns_share_a_gram_matrix_unless_they_have_few_graphs_in_common(run, table):
    run(f"train d.csv {WL} --target-column a --target-column b --data-dir shared -o m.npz")
    assert len(list(Path("shared").rglob("*.gram"))) == 1
    table.assign(a=table["y"][:25], b=table["y"][25:]).to_csv("d.csv", index=False)
    run(f"train d.csv {WL} --target-column a --target-column b --data-dir apart -o m.npz")
    assert len(list(Path("apart").rglob("*.gram"))) == 2


def test_predict_scores_each_column_that_the_file_has(run, table):
    said = run(f"train d.csv {WL} --class-column long --class-column polar -o m.npz")
    assert "not using 'T', 'u', 'y', 'hot', 'band', 'a', 'b':" in said
    said = run("predict m.npz d.csv -o p.csv")
    found = pd.read_csv("p.csv")
    shares = [(found[f"{n}_class"] == table[n])[table[n].notna()].mean() for n in ("long", "polar")]
    assert f"'long', on {table['long'].count()} of 60 graphs: {100 * shares[0]:.1f} %" in said
    assert f"mean of 2 columns: {50 * sum(shares):.1f} %" in said
    assert "Did you mean 'polar'" in run("predict m.npz d.csv --class-column polr -o p.csv", 1)
    with pytest.raises(HaltingError, match=r"'long' and 'polar'.*load_models"):
        load_model("m.npz")


def test_a_run_has_the_records_of_each_column_alone(run, table):
    Path("c.yaml").write_text("dataset: d.csv\ntarget_column: [a, b]\nrepetitions: 1")
    run(f"run --config c.yaml {NESTED}")
    run(f"run d.csv {NESTED} --target-column b --skip-invalid")
    both, alone = (load_run(Path("results", name)).records for name in ("c/b", "d/b"))
    assert {t: r.scores.value for t, r in both.items()} == {
        t: r.scores.value for t, r in alone.items()
    }
    assert "nothing to recompute" in run(f"run --config c.yaml {NESTED}")
    run("table results/c -o t.csv")
    assert list(pd.read_csv("t.csv")["dataset"].unique()) == ["d/a", "d/b"]
    data = halting.load_dataset("d.csv", target_column=["a", "b"])
    kernels = {"WL": {"kernel": "weisfeiler-lehman", "iterations": 1}}
    found = halting.evaluate(data, kernels, C=[0.5, 8], outer_folds=3, inner_folds=3, repetitions=1)
    expected = pd.read_csv("results/c/scores.csv")
    assert found.scores["mean"].tolist() == pytest.approx(expected["mean"].tolist())


def literal_kernel(smiles, values, train, weight):
    gram = halting.WeisfeilerLehman(iterations=1).fit_transform(halting.as_graphs(list(smiles)))
    own = gram[np.ix_(train, train)]
    z = (values - values[train].mean(axis=0)) / values[train].std(axis=0)
    return gram + weight * (own.diagonal().mean() - own.mean()) * z @ z.T / z.shape[1]


@pytest.mark.parametrize("method", ["gram", "features", "landmarks"])
def test_descriptors_are_scaled_on_each_training_part(run, table, method):
    table.loc[0, "u"] = 30  # which would shrink the other values, if its test fold were seen
    table.to_csv("d.csv", index=False)
    flags = f"d.csv {WL} --outer-folds 3 --target-column y --descriptors T,u --method {method}"
    run(f"run {flags} -p descriptor_weight=0.01,1")
    run(f"folds {flags} -o f.json")
    folds, stored = json.loads(Path("f.json").read_text()), load_run(Path("results/d/y"))
    weights = {one.key: one.descriptor_weight for one in stored.entry.series}
    assert len(stored.records) == 6
    for (key, _, fold), record in stored.records.items():
        train, test, y = folds[fold]["train"], folds[fold]["test"], table["y"].to_numpy()
        assert not set(table["smiles"][train]) & set(table["smiles"][test])
        gram = literal_kernel(table["smiles"], table[["T", "u"]].to_numpy(), train, weights[key])
        ridge = CentredRidge(record.scores.C).fit(gram[np.ix_(train, train)], y[train])
        error = root_mean_squared_error(y[test], ridge.predict(gram[np.ix_(test, train)]))
        assert record.scores.value == pytest.approx(error, rel=1e-4)


def test_changed_descriptors_retire_their_records(run, table):
    line = "run d.csv -k vertex-histogram --outer-folds 3 --target-column y --descriptors u"
    said = run(line)
    assert "descriptors u" in said
    assert "30 sets of identical ones; in 0 the targets differ at equal descriptors" in said
    assert "nothing to recompute" in run(line)
    table.assign(u=table["T"]).to_csv("d.csv", index=False)
    assert "nothing to recompute" not in run(line)
    assert pd.read_csv("results/d/y/scores.csv")["mean"].item() < 0.2


@pytest.mark.parametrize("method", ["gram", "features", "landmarks"])
def test_a_regressor_is_the_process_on_the_summed_kernel(run, table, method):
    said = run(f"train d.csv {WL} --target-column y --descriptors T --method {method} -o m.npz")
    assert "not using 'u', 'hot'" in said
    model, both, y = load_model("m.npz"), pd.concat([table, NEW]), table["y"].to_numpy()
    cost, weight = model.training["C"], model.training["descriptor_weight"]
    gram = literal_kernel(both["smiles"], both[["T"]].to_numpy(), np.arange(60), weight)
    values, deviations = model.predict(NEW["smiles"], descriptors=NEW, return_std=True)
    ridge = CentredRidge(cost).fit(gram[:60, :60], y)
    assert values == pytest.approx(ridge.predict(gram[60:, :60]), rel=1e-5)
    gram += 1e7 + np.eye(63) / cost  # a nearly flat prior on the intercept
    posterior = gram[60:, 60:] - gram[60:, :60] @ np.linalg.solve(gram[:60, :60], gram[:60, 60:])
    doubt = 1 - model.nearest(NEW["smiles"], descriptors=NEW).trust
    variances = model.process.amplitude * posterior.diagonal()
    variances += doubt * (y.var() + (values - y.mean()) ** 2)
    assert deviations == pytest.approx(np.sqrt(variances), rel=1e-3)


def test_a_classifier_is_the_svm_on_the_summed_kernel(run, table):
    run(f"train d.csv {WL} --class-column hot --descriptors T -p descriptor_weight=1 -o m.npz")
    model, both = load_model("m.npz"), pd.concat([table, NEW])
    gram = literal_kernel(both["smiles"], both[["T"]].to_numpy(), np.arange(60), 1)
    svc = SVC(kernel="precomputed", C=model.training["C"], tol=1e-6).fit(
        gram[:60, :60], table["hot"]
    )
    found = model.decision_function(NEW["smiles"], descriptors=NEW["T"])
    assert found == pytest.approx(svc.decision_function(gram[60:, :60]), abs=0.02)


@pytest.mark.parametrize("method", ["gram", "features", "landmarks"])
@pytest.mark.parametrize(
    "learnt", ["--target-column y", "--class-column hot", "--class-column band"]
)
def test_explanations_add_up_with_the_descriptors(run, table, learnt, method):
    run(f"train d.csv {WL} {learnt} --descriptors T --method {method} -o m.npz")
    run("predict m.npz new.csv --scores -o p.csv")
    run("explain m.npz new.csv -o e.csv")
    scores, parts = pd.read_csv("p.csv").filter(["value", "score"]), pd.read_csv("e.csv")
    found = load_model("m.npz").explain(NEW["smiles"], descriptors=NEW)
    sums = [one.constant + one.contributions.sum() for one in found]
    assert sums == pytest.approx(scores.iloc[:, 0].tolist())
    warmth = parts[parts["vertex"].isna() & (parts["label"] == "T")]["contribution"].tolist()
    assert warmth == pytest.approx([one.descriptors["T"] for one in found])
    assert "band" in learnt or warmth[0] < 0 < warmth[2]


@pytest.mark.filterwarnings("default::halting.HaltingWarning")
def test_descriptors_that_are_missing_or_far_out(run, table):
    run(f"train d.csv {WL} --target-column y --descriptors T -o m.npz")
    Path("new.csv").write_text("id,smiles,T\nusual,CCO,300\ngap,CCO,\ncelsius,CCO,27\n")
    assert "new.csv, line 3: the column 'T' has no value" in run(
        "predict m.npz new.csv -o p.csv", 1
    )
    assert "in graph 'celsius'" in run("predict m.npz new.csv --skip-invalid --scores -o p.csv")
    usual, gap, celsius = pd.read_csv("p.csv").itertuples()
    assert (usual.unfamiliar, celsius.unfamiliar, np.isnan(gap.value)) == (False, True, True)
    assert celsius.sd > 10 * usual.sd
    Path("new.csv").write_text("smiles\nCCO\n")
    assert "descriptor 'T', and new has no" in run("predict m.npz new.csv -o p.csv", 1)
    for given in (None, {"u": [1]}, [1, 2], [np.nan], ["warm"]):
        with pytest.raises(HaltingError, match=r"descriptors? 'T'"):
            load_model("m.npz").predict(["CCO"], descriptors=given)


@pytest.mark.filterwarnings("default::halting.HaltingWarning")
def test_a_constant_descriptor_teaches_nothing(run, table):
    table.assign(T=298.1).to_csv("d.csv", index=False)
    assert "always 298.1" in run(f"train d.csv {WL} --target-column y --descriptors T -o m.npz")
    model, given = load_model("m.npz"), [298.1, 300]
    assert model.nearest(["CCO"] * 2, descriptors=given).trust.tolist() == [1, 0]
    with pytest.warns(HaltingWarning, match="in graph 1"):
        assert np.ptp(model.predict(["CCO"] * 2, descriptors=given)) == 0


def test_a_class_file_may_give_descriptors_alone(run):
    classes = halting.load_dataset("synthetic").classes
    hints = pd.DataFrame({"graph": range(1, 161), "t": (classes == classes[0]) * 2.5})
    hints[::-1].to_csv("t.csv", index=False)
    line = "train synthetic -k vertex-histogram -p C=8 --class-file t.csv --descriptors t -o m.npz"
    run(line)
    run("predict m.npz synthetic --class-file t.csv -o p.csv")
    assert pd.read_csv("p.csv")["class"].tolist() == classes.tolist()
    hints.assign(kind=classes[::-1]).to_csv("t.csv", index=False)
    assert "no column named 'class'" in run(line, 1)


@pytest.mark.parametrize(
    ("flags", "facts"),
    [
        ("--target-column y --descriptors T,Y", "'Y' holds the very values of 'y'"),
        ("--target-column a --target-column y --descriptors y", "'y' holds the very values"),
        ("--class-column band --descriptors band", "'band' holds the very values"),
        ("--target-column y --descriptors a", "the column 'a' has no value"),
        ("--target-column y --descriptors hot", "d.csv, line 2: the column 'hot' holds 'idle'"),
        ("--target-column y --descriptors T,t", "different columns"),
        ("--target-column y --descriptors pH", "no column named 'pH'"),
        ("--target-column y -p descriptor_weight=1", "needs descriptors"),
        ("--target-column y --descriptors T -p descriptor_weight=0", "a positive number"),
        ("--target-column a --target-column A", "named twice"),
        ("--target-column a --target-column c", "no column named 'c'"),
        ("--target-column a --target-column hot", "the column 'hot' holds 'idle', not a number"),
        ("--class-column long --class-column y", "look like regression targets"),
        ("--class-column long --target-column y", "either"),
    ],
)
def test_refusals(run, table, flags, facts):
    assert facts in run(f"train d.csv {WL} {flags} -o m.npz", 1)
    assert not Path("m.npz").exists()


# Never regenerate this file: it stands for the models that users already have.
STORED = Path(__file__).with_name("version-3-columns.npz")
EXPECTED = {
    "a": [4.98144858, 5.18244657, 5.22038723, 1.16179297, 1.15805388, 1.16176345],
    "y": [30.94695809, 34.45412875, 35.90941332, 0.45398233, 0.45292868, 0.45375924],
}


def test_a_stored_file_gives_what_it_gave(tmp_path):
    save_model(load_models(STORED), tmp_path / "again")
    for path in (STORED, tmp_path / "again"):
        for name, model in load_models(path).items():
            found = model.predict(NEW["smiles"], descriptors=NEW, return_std=True)
            assert np.ravel(found) == pytest.approx(EXPECTED[name], rel=1e-6)
    with np.load(STORED) as file:
        np.savez(tmp_path / "cut.npz", **dict(file) | {"1/descriptor_support": np.zeros((1, 1))})
    with pytest.raises(HaltingError, match="damaged"):
        load_models(tmp_path / "cut.npz")


def table_of(run, folders):
    run(f"table {folders} -o t.csv")
    return pd.read_csv("t.csv").query("kernel != 'baseline'").set_index("dataset")["mean"]


def test_single_columns_keep_their_own_tables_and_replace_those_of_a_changed_file(run, table):
    run(f"run d.csv {NESTED} --target-column y --target-column u")
    before = table_of(run, "results/d")
    table.assign(y=10 * table["y"]).to_csv("d.csv", index=False)
    said = run(f"run d.csv {NESTED} --target-column y")
    assert "other graphs" in said and "d/y" in said
    assert "other graphs" not in run(f"run d.csv {NESTED} --target-column T")
    after = table_of(run, "results/d")
    assert sorted(after.index) == ["d/T", "d/u", "d/y"]
    assert (after["d/y"], after["d/u"]) == pytest.approx((10 * before["d/y"], before["d/u"]), 1e-3)


def test_a_folders_own_run_is_shown_beside_those_inside_it(run, table):
    table.assign(**{"class": table["hot"]}).to_csv("d.csv", index=False)
    run(f"run d.csv {NESTED} --class-column band")
    run(f"run d.csv {NESTED}")
    assert table_of(run, "results/d").index.tolist() == ["d", "d/band"]
    run("plot --results-dir results/d")
    assert "d/band" in Path("results/d/README.md").read_text()
    assert Path("results/d/accuracy.csv").exists()


def test_a_table_tells_apart_equal_columns_and_runs_with_descriptors(run, table):
    table.assign(twin=table["y"]).to_csv("d.csv", index=False)
    command = f"run d.csv {NESTED} --target-column y --target-column twin --results-dir"
    run(f"{command} plain")
    run(f"{command} warm --descriptors T")
    names = {f"d/{column} ({folder})" for column in ("y", "twin") for folder in ("plain", "warm")}
    assert set(table_of(run, "plain warm").index) == names


@pytest.mark.parametrize(
    ("names", "mark", "is_gap"),
    [
        *((("active", "idle"), mark, True) for mark in ("n.d.", "-", "NT", "na")),
        (("+", "++"), "-", False),
        (("WA", "SA"), "NT", False),
    ],
)
def test_marks_among_words_are_gaps(run, table, names, mark, is_gap):
    table.assign(k=[*names, mark] * 20).to_csv("d.csv", index=False)
    said = run(f"train d.csv {WL} -j 1 -o m.npz --class-column k --class-column hot")
    assert (mark in load_models("m.npz")["k"].classes) != is_gap
    assert (repr(mark) in said) != is_gap


def test_training_molecules_are_known_under_other_ids_and_spellings(run, table):
    run(f"train d.csv {WL} -j 1 -o m.npz --target-column y")
    Path("new.csv").write_text("id,smiles,y\na,OCCC,1\nb,SCC,2\nc,CCOC,3\nd,CC(C)O,3\n")
    assert "saw 2 of" in run("predict m.npz new.csv -o p.csv")


def test_a_descriptor_may_have_a_comma_in_brackets(run, table):
    table.rename(columns={"T": "T(K,mean)"}).to_csv("d.csv", index=False)
    run(f"train d.csv {WL} -j 1 -o m.npz --target-column y --descriptors T(K,mean),u")
    assert load_model("m.npz").descriptors == ("T(K,mean)", "u")


@pytest.mark.parametrize(("n_columns", "settings"), [(40, 10), (41, 5)])
def test_very_many_values_get_a_smaller_default_search(run, n_columns, settings):
    rng, names = np.random.default_rng(0), [f"c{k}" for k in range(n_columns)]
    frame = pd.DataFrame(rng.integers(2, size=(500, n_columns)), columns=names)
    frame.assign(smiles=["C" * (1 + k % 9) + "O" for k in range(500)]).to_csv("d.csv", index=False)
    data = halting.load_dataset("d.csv", class_column=names).by_column()["c0"]
    points = Problem(data, Config(dataset="d.csv"), {}).points
    assert len(points) == settings
    assert sum(normalize for _, normalize in points) == 5
