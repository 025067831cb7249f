"""``halting kernel``"""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from experiment_runs import invoke, write_config
from libsvm.svmutil import svm_predict, svm_read_problem, svm_train
from numpy.testing import assert_array_equal

import halting
from halting import resources
from halting.cli import main
from halting.kernels.catalog import KERNELS, KernelSpec
from halting.kernels.random_walk import WalkPass


@pytest.fixture(autouse=True)
def molecules(tmp_path, monkeypatch):
    pytest.importorskip("rdkit")
    monkeypatch.chdir(tmp_path)
    Path("own.csv").write_text("id,smiles,class\n007,CCO,wet\n=1,CCCO,wet\nc,CCC,dry\nd,CCCC,dry\n")
    Path("rings.csv").write_text("smiles\nC1CCCCC1\nC1CC1\n")
    return halting.load_dataset("own.csv").graphs


def run(line):
    return CliRunner().invoke(main, ["kernel", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize("cache", ["", "--no-cache"])
def test_npy_and_csv_hold_the_same_bits(molecules, cache):
    options = f"own.csv -k k-step -p weights=1,0.3 -p vertices=degree --normalize {cache}"
    kernel = halting.KStepRandomWalk(weights=[1, 0.3], vertices="degree", normalize=True)
    for name in ("new/K.NPY", "K.csv"):
        assert run(f"{options} --data-dir kept -o {name}").exit_code == 0
    assert_array_equal(np.load("new/K.NPY"), kernel.fit_transform(molecules))
    assert_array_equal(np.loadtxt("K.csv", delimiter=","), np.load("new/K.NPY"))
    assert len(list(Path().glob("kept/cache/*/*.gram"))) == (not cache)


def test_standard_output_holds_the_matrix_alone():
    assert run("rings.csv -k vertex-histogram -o -").stdout == "36.0,18.0\n18.0,9.0\n"
    assert run("own.csv -k vertex-histogram -o - --format libsvm").stdout.startswith("2 0:1 1:5.0")


def test_libsvm_reads_its_format():
    result = run("own.csv -k weisfeiler-lehman -o K.libsvm --rows rows.csv")
    assert "1 = dry, 2 = wet" in result.output
    classes, rows = svm_read_problem("K.libsvm")
    assert classes == [2, 2, 1, 1]
    assert [row[0] for row in rows] == [1, 2, 3, 4]
    assert svm_predict(classes, rows, svm_train(classes, rows, "-t 4 -q"), "-q")[0] == classes
    assert Path("rows.csv").read_text() == "graph,class\n007,wet\n'=1,wet\nc,dry\nd,dry\n"


def test_libsvm_gets_no_subnormal_numbers_and_a_warning_of_huge_ones(molecules):
    matrix = halting.GaussianVertexHistogram(sigma=0.0263).fit_transform(molecules)
    assert 0 < matrix[0, 1] < np.finfo(float).smallest_normal
    run("own.csv -k gaussian-vertex-histogram -p sigma=0.0263 -o K.libsvm")
    assert Path("K.libsvm").read_text().startswith("2 0:1 1:1.0 2:0.0 ")
    assert "single precision" in run("own.csv -k k-step -p steps=200 -o K.libsvm").output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("own.csv -k geometric -o K.txt", ".csv, .npy, .libsvm"),
        ("own.csv -k geometric -o rings.csv/K.npy", "rings.csv: Not a folder"),
        ("own.csv -k geometric -o K.npy --rows rings.csv/rows.csv", "Not a folder"),
        ("own.csv -k geometric -o own.csv", "is an input"),
        ("own.csv -k geometric -o K.csv --rows ./K.csv", "given for two outputs"),
        ("own.csv -k geometic -o K.npy", "Did you mean 'geometric'"),
        ("own.csv -k geometric -p 0.1 -o K.npy", "NAME=VALUE"),
        ("own.csv -k geometric -p lambda=1 -p lambda=2 -o K.npy", "twice"),
        ("rings.csv -k geometric -o K.npy", "0.249999"),
        ("rings.csv -k k-step -o K.libsvm", "no usable classes"),
    ],
)
def test_refusals_come_before_the_work(line, message, monkeypatch):
    monkeypatch.setattr(WalkPass, "rows", None)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    assert result.exit_code == 1
    assert message in result.output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_matrix_that_cannot_fit(monkeypatch):
    monkeypatch.setattr(resources, "available_memory", lambda: 10**6)
    Path("many.csv").write_text("smiles\n" + "C\n" * 300)
    assert "300 × 300 kernel matrix needs" in run("many.csv -k shortest-path -o K.npy").output


def test_help_lists_every_kernel():
    assert set(KERNELS) <= set(run("--help").output.replace(",", " ").split())


def test_help_on_one_kernel_lists_its_defaults():
    words = " ".join(run("-k geometric --help").output.split())
    assert "lambda max tolerance 1e-10" in words


def test_a_new_kernel_takes_one_file_and_one_line(monkeypatch):
    manual = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text("utf-8")
    source = manual.partition("```python\n")[2].partition("print(")[0]
    Path("degrees.py").write_text(source, "utf-8")
    monkeypatch.setattr(halting.kernels, "__path__", [*halting.kernels.__path__, str(Path.cwd())])
    spec = KernelSpec("degrees:DegreeHistogram", r"K_\mathrm{D}", {"cap": (2, 5)})
    monkeypatch.setitem(KERNELS, "degrees", spec)
    assert run("rings.csv -k degrees -p cap=1 -o -").stdout == "36.0,18.0\n18.0,9.0\n"
    settings = "dataset: synthetic\nkernels: [degrees]\nC: [1]\nrepetitions: 1\nouter_folds: 2\n"
    assert "degrees" in invoke("run", "--config", write_config(Path(), settings))
    invoke("train", "synthetic", "-k", "degrees", "-o", "model.npz")
    assert "graph,class\n1," in invoke("predict", "model.npz", "synthetic", "-o", "-")
