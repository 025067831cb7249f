import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from dataset_files import TU, write_files

from halting.cli import main
from halting.models import load_model
from halting.svm.multiclass import Fits

QUICK = "train synthetic -o m.npz -j 1 -k vertex-histogram -p C=1"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_the_manuals_example(run, tmp_path):
    pytest.importorskip("rdkit")
    manual = (Path(__file__).parents[2] / "docs" / "prediction.md").read_text("utf-8")
    known, new, expected = re.findall(r"```csv\n(.*?)```", manual, re.DOTALL)
    write_files(tmp_path, {"known.csv": known, "new.csv": new})
    trained, _ = (run(line).output for line in re.findall(r"^halting (.*)", manual, re.MULTILINE))
    assert "optimistic" in trained
    assert Path("predictions.csv").read_text() == expected


def test_labels_match_across_formats_and_names_stay_as_typed(run, tmp_path):
    tu = {
        "T_A.txt": "1,2\n2,1",
        "T_graph_indicator.txt": "1\n1\n2\n3\n4",
        "T_node_labels.txt": "5\n5\n5\n6\n6",
    }
    write_files(tmp_path / "tu", tu | {"c.csv": "graph,class\n1,007\n2,007\n3,NA\n4,NA\n"})
    tables = {"edges.csv": "graph,source,target", "nodes.csv": "graph,node,label\n01,a,6\n-é,a,5"}
    write_files(tmp_path / "new", tables)
    run("train tu --class-file tu/c.csv --folds 2 -o m.npz -k vertex-histogram -p C=100")
    assert run("predict m.npz new -o p.csv").stderr == ""
    assert Path("p.csv").read_text("utf-8") == "graph,class\n01,NA\n-é,007\n"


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
        return [float(value) for value in re.findall(r"([\d.]+) %$", output, re.MULTILINE)]

    small, largest = accuracies("-k geometric -p lambda=1e-4,max")
    assert max(small, *accuracies("-k histogram -p lambda=max")) < 60
    assert largest > 70
    assert (np.diff(accuracies("-k k-step -p steps=1,3,5")) > 5).all()


def test_unconverged_fits_are_flagged_in_training_and_in_prediction(run, monkeypatch):
    violations = Fits.violations.fget
    monkeypatch.setattr(Fits, "violations", property(lambda fits: violations(fits) + 1))
    result = run(QUICK)
    assert "6 of 6 fits did not converge" in result.stdout
    assert "The saved model did not converge" in result.stderr
    assert "did not converge" in run("predict m.npz synthetic -o p.csv").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train tu -o m.npz", "no usable classes"),
        ("train synthetic -o m.npz -k geometrik", "Did you mean 'geometric'"),
        ("train synthetic -o m.npz -p steps=3", "weisfeiler-lehman has no parameter 'steps'"),
        ("train synthetic -o m.npz -p steps", "NAME=VALUES"),
        ("train synthetic -o m.npz -p C=0", "C must be numbers"),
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
