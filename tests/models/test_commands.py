import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from dataset_files import TU, write_files
from matplotlib.image import imread
from molecule_files import write_molecules
from sklearn.metrics import average_precision_score

from halting.cli import main
from halting.models import load_model

QUICK = "train synthetic -o m.npz -j 1 -k vertex-histogram -p C=1"
NEAREST = ["nearest", "similarity", "unfamiliar"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.fixture
def table(tmp_path):
    pytest.importorskip("rdkit")
    return write_molecules(tmp_path)


def test_labels_match_across_formats_and_names_stay_as_typed(run, tmp_path):
    tu = {
        "T_A.txt": "1,2\n2,1",
        "T_graph_indicator.txt": "1\n1\n2\n3\n4",
        "T_node_labels.txt": "5\n5\n5\n6\n6",
    }
    write_files(tmp_path / "tu", tu | {"c.csv": "graph,class\n1,007\n2,007\n3,NA\n4,NA\n"})
    tables = {"edges.csv": "graph,source,target", "nodes.csv": "graph,node,label\n01,a,6\né-1,a,5"}
    write_files(tmp_path / "new", tables)
    run("train tu --class-file tu/c.csv --folds 2 --splits random -o m.npz -k vertex-histogram")
    assert "Warning" not in run("predict m.npz new -o p.csv").stderr
    assert Path("p.csv").read_text("utf-8") == "graph,class\n01,NA\né-1,007\n"


def test_flags_win_over_the_config(run):
    config = "dataset: MUTAG\nkernels: {k-step: {steps: [1, 5]}}\nC: 2\nnormalize: yes\nseed: 3\n"
    Path("c.yaml").write_text(config)
    run("train synthetic -o m.npz -j 1 --config c.yaml --no-normalize --folds 3")
    model = load_model("m.npz")
    assert (str(model.setting), model.normalize) == ("k-step steps=5", False)
    assert [model.training[key] for key in ("C", "seed", "folds")] == [2, 3, 3]


def test_grids_on_the_command_line(run):
    output = run(
        "train synthetic -o m.npz -j 1 -k k-step -p weights=1,1 -p weights=0,1,2 -p C=2,1"
    ).output
    assert "weights=[0.0,1.0,2.0]" in output
    assert "best of 4 candidates" in output


def test_synthetic_shows_halting(run):
    def accuracies(options):
        output = run(f"train synthetic -o m.npz -j 1 -p C=0.125,8 {options}").output
        return [float(value) for value in re.findall(r"=.* ([\d.]+) %$", output, re.MULTILINE)]

    small, largest = accuracies("-k geometric -p lambda=1e-4,max")
    assert max(small, *accuracies("-k histogram -p lambda=max")) < 60
    assert largest > 70
    assert (np.diff(accuracies("-k k-step -p steps=1,3,5")) > 5).all()


def test_what_did_not_converge_is_neither_chosen_nor_saved(run, table):
    line = "train molecules.csv --target-column value -o m.npz -j 1 -k vertex-histogram -p C=1e30"
    result = run(line)
    assert result.exit_code == 1 and "converged" in result.stderr and not Path("m.npz").exists()
    assert re.search(r"not converge: C=1e\+30", run(f"{line},1e-9").stdout)
    assert load_model("m.npz").training["C"] == 1e-9


def test_the_default_search_tries_bond_types(run, table):
    rings = {"c1ccccc1": "aromatic", "C1CCCCC1": "saturated"}
    rows = [
        f"{chain}{ring},{rings[ring]}" for ring in rings for chain in ("", "C", "CC", "CCC", "O")
    ]
    Path("aromatic.csv").write_text("\n".join(["smiles,class", *rows]))
    assert "edges=labelled" in run("train aromatic.csv -o m.npz -j 1").output.splitlines()[-1]
    assert load_model("m.npz").predict(list(rings)).tolist() == list(rings.values())


def test_the_baseline_the_grids_edge_and_unequal_classes_are_shown(run, table, tmp_path):
    write_molecules(tmp_path, two=["rare"] * 9 + ["common"] * 81)
    line = "train molecules.csv --class-column two -o m.npz -j 1 -p iterations=1 -p C=1e-9,1e-8"
    assert "edge of the grid" not in run(line).output
    output = run(f"{line},1e-7 --metric accuracy").output
    assert re.search(r"Baseline: the largest class +90.0 %", output)
    assert "the smallest C (1e-09)" in output and "very unequal" in output
    assert "very unequal" not in run(line).output


def test_the_positive_class_can_be_chosen(run, table):
    line = "train molecules.csv --class-column two -o m.npz -j 1 -p C=1 -k vertex-histogram"
    assert "'soluble'" in run(line).stdout
    assert "'insoluble'" in run(f"{line} --positive insoluble").stdout
    assert "'insoluble'" in run("predict m.npz molecules.csv --scores -o p.csv").stdout
    rows = pd.read_csv("p.csv")
    assert (rows["probability"] == rows["probability_insoluble"]).all()
    assert ((rows["score"] > 0) == (rows["class"] == "insoluble")).all()


def test_features_that_cannot_fit_are_refused(run, table, monkeypatch):
    monkeypatch.setattr("halting.resources.available_memory", lambda: 10_000)
    result = run("train molecules.csv --class-column two --method features -o m.npz")
    assert result.exit_code == 1 and "--method landmarks" in result.stderr


@pytest.mark.parametrize("column", ["two", "three"])
def test_scores_and_their_explanation(run, table, column):
    run(f"train molecules.csv --class-column {column} -o m.npz -j 1 -p iterations=1 -p C=1")
    run("predict m.npz molecules.csv --scores -o p.csv")
    said = run("explain m.npz molecules.csv -o parts.csv").output
    rows, parts, model = pd.read_csv("p.csv"), pd.read_csv("parts.csv"), load_model("m.npz")
    each = [f"probability_{name}" for name in sorted(set(table[column]))]
    assert list(rows) == ["graph", "class", "score", "probability", *each, *NEAREST]
    np.testing.assert_allclose(rows[each], model.predict_proba(table["smiles"].tolist()))
    assert list(parts) == ["graph", "vertex", "label", "contribution"]
    shown = (np.arange(90), rows["class"] if column == "three" else 1)
    np.testing.assert_allclose(
        rows["probability"], model.predict_proba(table["smiles"].tolist())[shown]
    )
    rest = rows["score"] - parts.groupby("graph", sort=False)["contribution"].sum().to_numpy()
    if column == "two":
        assert ((rows["score"] > 0) == (rows["class"] == "soluble")).all()
        assert np.allclose(rest, float(re.search(r"constant (\S+)\. ", said)[1]))
    assert (rest.groupby(rows["class"]).std() < 1e-9).all()


def test_values_in_batches_with_a_row_for_each_unreadable_one(run, table, tmp_path, monkeypatch):
    run("train molecules.csv --target-column value --splits scaffold -o m.npz -j 1 -p iterations=1")
    run("predict m.npz molecules.csv --scores -o whole.csv")
    bad = table.index.isin([0, 7, 8, 9, 10, 11, 12, 13, 89])
    write_molecules(tmp_path, smiles=table["smiles"].mask(bad, "C1"))
    monkeypatch.setattr("halting.models.prediction.BATCH", 7)
    assert "--skip-invalid" in run("predict m.npz molecules.csv -o p.csv").stderr
    assert not Path("p.csv").exists()
    assert (
        "9 could not be read"
        in run("predict m.npz molecules.csv --scores --skip-invalid -o p.csv").output
    )
    expected = pd.read_csv("whole.csv").astype({"unfamiliar": object})
    expected.loc[bad, ["value", "sd", *NEAREST]] = np.nan
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), expected)


def test_train_skips_rows_without_a_class(run, table, tmp_path):
    write_molecules(tmp_path, two=table["two"].mask(table.index < 3))
    line = "train molecules.csv --class-column two -o m.npz -j 1 -k vertex-histogram -p C=1"
    assert "--skip-invalid" in run(line).stderr
    assert "87 graphs" in run(f"{line} --skip-invalid").stdout


def test_a_single_given_test_part_stays_out_of_the_model(run, table, tmp_path):
    part = np.array(["train", "valid", "test"] * 30)
    line = "train molecules.csv --target-column value --splits folds=part -j 1 -p iterations=1 -o"
    for name, values in (("a.npz", table["value"]), ("b.npz", table["value"] + (part == "test"))):
        write_molecules(tmp_path, part=part, value=values)
        assert "fitted to 60 graphs" in run(f"{line} {name}").output
    assert (load_model("a.npz").coefficients == load_model("b.npz").coefficients).all()


def test_a_large_set_gets_sparse_features_and_says_so(run, table, monkeypatch):
    monkeypatch.setattr("halting.selection.problem.DENSE_CLASSES", 89)
    line = "train molecules.csv --class-column two --metric roc-auc -o m.npz -j 1 --folds 2"
    assert "exact sparse features" in run(line).output
    assert load_model("m.npz").normalize
    assert (
        "20 Nyström landmarks, which approximate"
        in run(f"{line} -k geometric -p lambda=0.01 --landmarks 20").output
    )


def test_unfamiliar_rows_are_marked_and_unseen_elements_name_their_rows(run, table):
    run("train molecules.csv --class-column two -o m.npz -j 1 -p iterations=1 -p C=1")
    Path("new.csv").write_text("id,smiles\ntoluene,c1ccccc1C\ngold,[Au]\nother,[Au]CCc1ccccc1\n")
    result = run("predict m.npz new.csv --scores -o p.csv")
    assert re.search("'Au'.* 'gold', 'other'", result.stderr) and "2 of 3" in result.stdout
    rows = pd.read_csv("p.csv", keep_default_na=False)
    assert rows[NEAREST][:2].to_numpy().tolist() == [["m0", 1, False], ["", 0, True]]
    assert rows["nearest"][2] == "m1" and rows["unfamiliar"][2]
    assert rows["probability"][1] == pytest.approx(np.mean(table["two"] == "soluble"))


@pytest.mark.parametrize(
    "flags",
    [
        "--target-column value",
        "--class-column three",
        "--class-column two --metric average-precision --positive insoluble",
    ],
)
def test_true_values_are_scored_beside_the_baseline(run, table, monkeypatch, flags):
    column, known, new = flags.split()[1], table[:60], table[55:]
    known.to_csv("known.csv", index=False)
    cells = ["", "NA", ">3", *new[column][3:]]
    new.assign(**{column: cells}).to_csv("new.csv", index=False)
    run(f"train known.csv {flags} -o m.npz -j 1 -p iterations=1 -p C=1")
    monkeypatch.setattr("halting.models.prediction.BATCH", 7)
    result = run("predict m.npz new.csv --scores -o p.csv")
    rows, truth = pd.read_csv("p.csv")[3:], new[column][3:].to_numpy()
    if column == "value":
        guesses = rows["value"], known["value"].mean()
        expected = [np.sqrt(np.mean((one - truth) ** 2)) for one in guesses]
    elif column == "three":
        expected = [100 * np.mean(one == truth) for one in (rows["class"], known[column].mode()[0])]
    else:
        positive = truth == "insoluble"
        expected = [average_precision_score(positive, rows["score"]), positive.mean()]
    line = result.stdout.splitlines()[-1]
    printed = list(map(float, re.findall(r": (\d+\.\d+)", line)))
    assert printed == pytest.approx(expected, rel=2e-3)
    assert "32 of 35" in line and "saw 2 of" in line
    assert "not scored: '>3'." in result.stderr
    assert repr(column) not in re.search("not using (.*)", result.stderr)[1]


def test_a_fault_in_the_true_values_costs_only_the_score(run, table):
    run("train molecules.csv --target-column value -o m.npz -j 1 -p iterations=1 -p C=1")
    Path("new.csv").write_text("smiles,value,value\nCCO,1,2\n")
    result = run("predict m.npz new.csv -o p.csv")
    assert "two columns" in result.stderr and "RMSE" not in result.stdout
    assert len(pd.read_csv("p.csv")) == 1


def test_the_model_remembers_salts_and_stereo(run, table):
    centres = {"[C@H]": "left", "[C@@H]": "right"}
    rows = [f"{'C' * n}{one}(N)O.Cl,{centres[one]}" for one in centres for n in range(1, 6)]
    Path("known.csv").write_text("\n".join(["smiles,class", *rows]))
    Path("c.yaml").write_text("dataset: known.csv\nstereo: true\nlargest_fragment: true\nC: 8\n")
    run("train known.csv --config c.yaml -k vertex-histogram -o m.npz -j 1")
    new = ["[Br-].CC[C@H]([NH3+])O", "CC[C@@H](N)O"]
    Path("new.smi").write_text("\n".join(new))
    assert "Warning" not in run("predict m.npz new.smi --scores -o p.csv").stderr
    rows = pd.read_csv("p.csv")
    assert rows["class"].tolist() == load_model("m.npz").predict(new).tolist() == ["left", "right"]
    assert (rows["similarity"] == 1).all()
    run("train known.csv -k vertex-histogram -o plain.npz -j 1")
    assert "without --stereo" in run("predict plain.npz new.smi --stereo -o p.csv").stderr


def test_the_model_remembers_how_atoms_were_labelled(run, table):
    run("train molecules.csv --class-column two --atom-details -o m.npz -j 1 -k vertex-histogram")
    assert "Warning" not in run("predict m.npz molecules.csv -o p.csv").stderr
    assert (
        load_model("m.npz").predict(table["smiles"].tolist()).tolist()
        == pd.read_csv("p.csv")["class"].tolist()
    )


def test_pictures_of_molecules_and_of_graphs(run, table, tmp_path):
    run("train molecules.csv --target-column value -o m.npz -j 1 -k vertex-histogram")
    Path("new.csv").write_text("id,smiles\n../$a$,OCC\n")
    tables = {
        "edges.csv": "graph,source,target\ng,a,b",
        "nodes.csv": "graph,node,label\ng,a,O\ng,b,C",
    }
    write_files(tmp_path / "plain", tables)
    for source in ("new.csv", "plain"):
        run(f"explain m.npz {source} -o parts.csv --pictures out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["1-.._a_.png", "1-g.png"]
    for path in Path("out").iterdir():
        above_the_scale = imread(path)[:500, :, :3]
        assert (
            abs(above_the_scale - np.array([0xD5, 0x5E, 0]) / 255).max(axis=2) < 0.02
        ).sum() > 100


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train tu -o m.npz", "no usable classes"),
        ("train synthetic -o m.npz -k geometrik", "Did you mean 'geometric'"),
        ("train synthetic -o m.npz -p steps=3", "weisfeiler-lehman has no parameter 'steps'"),
        ("train synthetic -o m.npz -p steps", "NAME=VALUE"),
        ("train synthetic -o m.npz -p C=0", "C cannot be '0'"),
        ("train synthetic -o m.npz --metric auc", "Did you mean 'roc-auc'"),
        ("train tu -o m.npz --metric rmse", "no regression targets"),
        ("train synthetic -o m.npz --class-weight heavy", "class_weight cannot be 'heavy'"),
        ("train synthetic -o in.csv --splits in.csv", "is an input"),
        ("train synthetic -o m.npz -k geometric -p lambda=1", "largest usable lambda"),
        ("train synthetic -o m.npz --config mutag.yaml -p steps=1", "--param needs --kernel"),
        ("train in.csv -o in.csv", "is an input"),
        ("predict in.csv synthetic -o p.csv", "not a model"),
        ("predict in.csv synthetic -o in.csv", "is an input"),
        ("predict in.csv tu -o tu/classes.csv", "is an input"),
    ],
)
def test_wrong_input_writes_nothing(run, tmp_path, line, message):
    write_files(tmp_path / "tu", TU | {"T_graph_labels.txt": None, "classes.csv": "kept"})
    Path("in.csv").write_text("kept")
    result = run(line)
    assert result.exit_code == 1
    assert message in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"tu", "in.csv"}
    assert Path("in.csv").read_text() == Path("tu/classes.csv").read_text() == "kept"


def test_ctrl_c_does_not_wait_for_the_fits_in_progress(tmp_path):
    script = f"""
import os, signal, threading
from halting.cli import main
from halting.selection import search

def endless(*_, **__):
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
search.Validation = endless
main({QUICK.split()})
"""
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert ended.returncode == 130 and "No model was written" in ended.stderr
