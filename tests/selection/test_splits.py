import json

import numpy as np
import pytest
from molecule_files import write_molecules

from halting import HaltingError, HaltingWarning, load_dataset
from halting.selection.config import Config
from halting.selection.folds import KEPT, TEST, UNUSED
from halting.selection.given import read_folds
from halting.selection.problem import Problem

pytest.importorskip("rdkit")
TASKS = [{"class_column": "two"}, {"target_column": "value"}]


@pytest.fixture
def folding(tmp_path):
    def folding(splits, columns=None, read=TASKS[0], **keys):
        table = write_molecules(tmp_path, **columns or {})
        if isinstance(splits, list):
            (tmp_path / "folds.json").write_text(json.dumps(splits))
            splits = str(tmp_path / "folds.json")
        config = Config(dataset="", splits=splits, **{"outer_folds": 3, "inner_folds": 3} | keys)
        problem = Problem(load_dataset(tmp_path / "molecules.csv", **read), config)
        problem.folds.check_nested()
        return problem, table

    return folding


@pytest.mark.parametrize("read", TASKS)
@pytest.mark.parametrize(("splits", "column"), [("scaffold", "ring"), ({"groups": "lab"}, "lab")])
def test_no_group_crosses_an_outer_or_inner_fold(folding, splits, column, read):
    drawn, table = folding(splits, read=read, repetitions=4)
    partitions = set()
    for repetition in range(4):
        folds = [drawn.folds.nested(repetition, fold) for fold in range(3)]
        assert (sum(one == TEST for one in folds) == 1).all()
        for one in folds:
            assert set(one) == {TEST, 0, 1, 2}
            assert (table.assign(mark=one).groupby(column)["mark"].nunique() == 1).all()
        partitions.add(frozenset(tuple(one == TEST) for one in folds))
    assert len(partitions) > 1


def test_a_fold_column_gives_the_outer_folds_and_the_inner_ones(folding):
    drawn, table = folding({"folds": "fold"}, inner_folds=10, outer_folds=10)
    assert (drawn.config.outer_folds, drawn.config.repetitions) == (3, 1)
    for fold in range(3):
        marks = drawn.folds.nested(0, fold)
        assert ((marks == TEST) == (table["fold"] == fold)).all()
        assert len(set(zip(marks, table["fold"], strict=True))) == len(set(marks)) == 3


def test_a_column_of_train_valid_and_test(folding):
    drawn, _ = folding("folds=part", {"part": ["Train", "valid", "test"] * 30})
    assert drawn.folds.nested(0, 0).tolist() == [KEPT, 0, TEST] * 30


@pytest.mark.filterwarnings("ignore::halting.HaltingWarning")
def test_positions_count_the_rows_that_were_skipped(folding):
    broken = {"smiles": lambda table: table["smiles"].mask(table.index == 1, "C1")}
    read = TASKS[0] | {"skip_invalid": True}
    drawn, _ = folding([{"test": list(range(9))}], broken, read)
    assert np.flatnonzero(drawn.folds.nested(0, 0) == TEST).tolist() == list(range(8))


@pytest.mark.parametrize(
    ("fold", "marks"),
    [
        ({"test": [0], "train": [1, 2], "valid": [3]}, [TEST, KEPT, KEPT, 0]),
        ({"test": [3]}, [KEPT, KEPT, KEPT, TEST]),
        (
            {"test": [0], "model_selection": [{"train": [1, 3], "validation": [2]}]},
            [TEST, KEPT, 0, KEPT],
        ),
        (
            {"test": [0], "model_selection": [{"validation": [2]}, {"validation": [1]}]},
            [TEST, 1, 0, KEPT],
        ),
    ],
)
def test_layouts_of_a_file(tmp_path, fold, marks):
    for content in (json.dumps([fold]), "\ufeff" + json.dumps(fold, indent=1)):
        (tmp_path / "f.json").write_text(content, "utf-8")
        assert read_folds(tmp_path / "f.json", 4)[0][0].tolist() == marks


def test_a_file_for_a_smaller_dataset_is_pointed_out(tmp_path):
    (tmp_path / "f.json").write_text('[{"test": [0], "train": [1]}]')
    with pytest.warns(HaltingWarning, match="leaves out 1 of the 3 graphs"):
        assert read_folds(tmp_path / "f.json", 3)[0][0].tolist() == [TEST, KEPT, UNUSED]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"test": [0], "train": [0, 1]}]', "fold 0, train overlaps.* test.* position 0"),
        ('[{"test": [0], "train": [1], "val": [1]}]', "fold 0, train overlaps.* validation"),
        ('[{"test": [0, 1]}, {"test": [1]}]', "test.* folds 0 and 1 overlap"),
        ('[{"test": [0]}, {"test": [4]}]', "fold 1, test: position 4 .*range"),
        ('[{"test": [-1]}]', "position -1 .*range"),
        ('[{"test": [1, 1]}]', "position 1 is listed twice"),
        ('[{"test": [0], "model_selection": [{"val": [1]}, {"val": [1]}]}]', "must not overlap"),
        ('[{"test": [true]}]', "fold 0, test: .*integer"),
        ('[{"test": [0], "dev": [1]}]', "fold 0, dev: Extra inputs"),
        ('[{"train": [0]}]', "fold 0, test: Field required"),
        ("[]", "has no folds"),
        ("test,train", "Invalid JSON"),
        pytest.param("[" * 100_000, "Invalid JSON", id="deep"),
    ],
)
def test_faulty_files(tmp_path, text, message):
    (tmp_path / "f.json").write_text(text)
    with pytest.raises(HaltingError, match=rf"f\.json.*{message}"):
        read_folds(tmp_path / "f.json", 4)


@pytest.mark.parametrize(
    ("splits", "columns", "keys", "message"),
    [
        ({"folds": "two"}, {}, {}, "fold 0: .*training.* one class"),
        ([{"test": [0]}], {}, {}, "fold 0: .*test.* one class"),
        ([{"test": []}], {}, {}, "test.* no graphs"),
        ({"folds": "id"}, {}, {}, "give it as groups"),
        ({"folds": "part"}, {"part": "a"}, {}, "only one fold"),
        ({"folds": "part"}, {"part": ["train", "dev"] * 45}, {}, "has 'dev'"),
        ({"groups": "fold"}, {}, {}, "2 groups.* 3 folds"),
        ({"groups": "labb"}, {}, {}, "labb"),
        ("scafold", {}, {}, "no file of folds scafold"),
        (None, {"two": ["a"] * 86 + ["b"] * 4}, {"metric": "roc-auc"}, "validation.* one class"),
        (None, {}, {"class_weight": "solubel=2"}, "Did you mean 'soluble'"),
    ],
)
def test_what_cannot_be_scored_is_refused(folding, splits, columns, keys, message):
    with pytest.raises(HaltingError, match=message):
        folding(splits, columns, **keys)


def test_scaffolds_need_molecules():
    with pytest.raises(HaltingError, match="Scaffolds need molecules"):
        Problem(load_dataset("synthetic"), Config(dataset="", splits="scaffold"))


def test_the_published_folds(shared):
    path = shared / "datasets" / "splits" / "ENZYMES_splits.json"
    for marks, fold in zip(read_folds(path, 600)[0], json.loads(path.read_text()), strict=True):
        assert set(np.flatnonzero(marks == TEST)) == set(fold["test"])
        assert set(np.flatnonzero(marks == 0)) == set(fold["model_selection"][0]["validation"])
        assert UNUSED not in marks
