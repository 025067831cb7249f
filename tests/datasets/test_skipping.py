"""--skip-invalid, in every format and command."""

import csv
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from dataset_files import INPUTS, warns, write_files
from molecule_files import molecules
from rdkit import Chem

from halting import HaltingError, load_dataset
from halting.cli import main

ONE = '<graphml><graph><node id="a"/></graph></graphml>'
SDF = (INPUTS / "molecules/two.sdf").read_text()
EDGES = "graph,source,target\ng,a,b\nh,a,b\nk,a,b\n"

# In each, the second of three graphs is faulty: (files, its line, the cause).
FAULTY = {
    "valence": ({"m.csv": "smiles\nC\nCN(C)(C)(C)C\nN\n"}, 3, "valence"),
    "short row": ({"m.csv": "id,smiles,class\n#1,C,a\n#2,C\n#3,N,b\n"}, 3, "this row has 2"),
    "no SMILES": ({"m.csv": "id,smiles\na,C\nb,\nc,N\n"}, 3, "there is no SMILES"),
    "smi": ({"m.smi": "C a\n\nC1C b\nN c\n"}, 3, "not valid SMILES"),
    "sdf": ({"m.sdf": SDF.replace("$$$$\n", "$$$$\nbroken\n$$$$\n", 1)}, 12, "atoms and bonds"),
    "gin": ({"g.txt": "3\n1 0\n0 0\n2 1\n0 1 5\n0 0\n1 1\n0 0\n"}, 5, "from 0 to 1"),
    "gspan": ({"g.txt": "t # 0\nv 0 C\nt # 1\nv 0 C\ne 0 1 1\nt # 2\nv 0 C\n"}, 5, "an edge"),
    "edge": ({"t.csv": EDGES + "h,b\n"}, 5, "this row has 2"),
    "vertex": (
        {"edges.csv": EDGES, "vertices.csv": "graph,vertex\ng,a\ng,b\nh,a\nk,a\nk,b\n"},
        3,
        "no vertex 'b'",
    ),
    "graphml": ({"1.graphml": ONE, "2.graphml": ONE[:20], "3.graphml": ONE}, None, "XML"),
}


@pytest.mark.parametrize(("files", "line", "cause"), FAULTY.values(), ids=FAULTY)
def test_a_faulty_graph_is_refused_or_listed(tmp_path, files, line, cause):
    path = write_files(tmp_path, files) / ("" if len(files) > 1 else next(iter(files)))
    with pytest.raises(HaltingError, match=f"{cause}.*--skip-invalid"):
        load_dataset(path)
    with warns(f"skipped 1 of 3 .*\n.*{cause}"):
        data = load_dataset(path, skip_invalid=True)
    assert (len(data.graphs), len(data.ids), data.positions.tolist()) == (2, 2, [0, 2])
    assert [(row.position, row.line) for row in data.skipped] == [(1, line)]


def test_ten_skipped_rows_are_shown_and_a_new_file_has_all(tmp_path, monkeypatch):
    path = write_files(tmp_path, {"m.smi": "C good\n" + "".join(f"X m{i}\n" for i in range(25))})

    def warning(temporary):
        monkeypatch.setattr(tempfile, "tempdir", str(temporary))
        with warns("skipped 25 of 26") as caught:
            assert len(load_dataset(path / "m.smi", skip_invalid=True).skipped) == 25
        return str(caught[0].message)

    first, second = warning(tmp_path), warning(tmp_path)
    assert (first.count("line "), "15 more" in first, first != second) == (10, True, True)
    assert Path(first.rpartition(" in ")[2]).read_text().count("line ") == 25
    assert warning(tmp_path / "absent").count("line ") == 25


def test_a_row_whose_graph_is_unknown_cannot_be_skipped(tmp_path):
    write_files(tmp_path, {"edges.csv": EDGES + ",b,c\n"})
    with pytest.raises(HaltingError, match=r"edges\.csv, line 5: .*'graph'.* empty"):
        load_dataset(tmp_path, skip_invalid=True)


def test_classless_rows_go_only_where_classes_are_needed():
    with warns("line 3, 'b'.*valence"):
        data = load_dataset(INPUTS / "molecules/one-bad.csv", skip_invalid=True)
    assert (data.ids, data.classes.tolist()) == (("a", "c", "d"), [0, 1, 0])
    data = load_dataset(INPUTS / "molecules/one-unmeasured.csv", skip_invalid=True)
    assert len(data.graphs) == 5
    with warns("line 3, 'b': the column 'class' has no value"):
        data = data.supervised()
    assert (data.ids, data.classes.tolist()) == (("a", "c", "d", "e"), [0, 1, 0, 1])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"m{i},{'C' * (i % 3 + 1)}{'ON'[i % 2]},{['-é', '=1+1'][i % 2]}" for i in range(12)]
    text = "\n".join(["id,smiles,class", "bad,C1C,-é", "unknown,CO,", *rows])
    config = "dataset: m.csv\nrepetitions: 1\nouter_folds: 2\ninner_folds: 2\nC: [1]\n"
    config += "splits: random\n"
    write_files(tmp_path, {"m.csv": text, "r.yaml": config + "kernels:\n  vertex-histogram:\n"})

    def run(command):
        refused = CliRunner().invoke(main, command)
        assert refused.exit_code == 1
        assert "--skip-invalid" in refused.stderr
        result = CliRunner().invoke(main, f"{command} --skip-invalid", catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert "line 2, 'bad'" in result.stderr
        return result

    return run


def test_train_and_predict(run):
    assert "line 3, 'unknown'" in run("train m.csv -k vertex-histogram -o m.npz").stderr
    rows = list(csv.reader(run("predict m.npz m.csv -o -").stdout.splitlines()))
    assert rows[1:5] == [["bad", ""], ["unknown", "'-é"], ["m0", "'-é"], ["m1", "'=1+1"]]
    assert len(rows) == 15


def test_run(run):
    assert "line 3, 'unknown'" in run("run --config r.yaml -j 1").stderr
    with Path("results/r/scores.csv").open() as file:
        assert float(next(csv.DictReader(file))["mean"]) == 1


def test_a_matrix_needs_classes_only_for_libsvm(run):
    command = "kernel m.csv -k vertex-histogram -o - --format"
    assert len(run(f"{command} csv").stdout.splitlines()) == 13
    assert len(run(f"{command} libsvm").stdout.splitlines()) == 12


def test_ids_stay_text(run):
    run("train m.csv -k vertex-histogram -o m.npz")
    CliRunner().invoke(main, f"predict m.npz {INPUTS}/molecules/formulas.csv -o p.csv")
    with Path("p.csv").open(encoding="utf-8", newline="") as file:
        ids = [row["graph"] for row in csv.DictReader(file)]
    given = load_dataset(INPUTS / "molecules/formulas.csv").ids
    assert ids == [f"'{name}" for name in given[:6]] + list(given[6:])


HELD_HYDROGEN = Chem.MolFromSmarts("[#1;+0]~[!#1;!#0]")


@pytest.mark.filterwarnings("ignore::halting.errors.HaltingWarning")
@pytest.mark.parametrize("name", ["BBBP", "tox21", "HIV"])
def test_moleculenet_has_rdkits_counts(shared, name):
    check_rdkits_counts(shared / "datasets" / "moleculenet" / f"{name}.csv")


@pytest.mark.filterwarnings("ignore::halting.errors.HaltingWarning")
def test_awkward_molecules_have_rdkits_counts(tmp_path):
    awkward = ["[2H]OC", "CN(C)(C)(C)C", "[H]/N=C/C", "[Na+].[Cl-]", "C1C", "[H+].[Cl-]"]
    text = "\n".join(["smiles", *awkward, *molecules().smiles])
    check_rdkits_counts(write_files(tmp_path, {"m.csv": text}) / "m.csv")


def check_rdkits_counts(path):
    with path.open(encoding="utf-8") as file:
        smiles = [row["smiles"] for row in csv.DictReader(file)]
    data = load_dataset(path, skip_invalid=True)
    assert len(data.graphs) + len(data.skipped) == len(smiles)
    assert not any(Chem.MolFromSmiles(smiles[row.position]) for row in data.skipped)
    some = slice(None, None, max(1, len(smiles) // 2000))
    expected = [_counts(Chem.MolFromSmiles(smiles[row])) for row in data.positions[some]]
    assert list(zip(data.graphs.sizes, data.graphs.edge_counts, strict=True))[some] == expected


def _counts(molecule):
    """Return RDKit's counts, less the hydrogens that it keeps for an isotope or a stereo bond."""
    kept = len(molecule.GetSubstructMatches(HELD_HYDROGEN))
    return molecule.GetNumAtoms() - kept, molecule.GetNumBonds() - kept
