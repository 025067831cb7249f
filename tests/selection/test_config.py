import re

import pytest
from experiment_runs import SMALL, run, write_config

from halting import HaltingError
from halting.selection.config import Config, find_config, read_config

ALIASES = "a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 50}]\n" for i in range(6))
LARGE_GRID = f"{[i / 1e6 for i in range(1, 1001)]}, tolerance: {[i / 1e9 for i in range(1, 1001)]}"


@pytest.mark.parametrize("name", ["mutag", "enzymes", "nci1", "nci109", "dd"])
def test_shipped_configs_are_the_papers_protocol(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config, default = read_config(find_config(f"{name}.yaml")), Config(dataset=name.upper())
    assert config.settings == default.settings and len(config.settings) == 38
    assert config.model_copy(update={"kernels": default.kernels, "pair_survey": False}) == default
    assert list(config.C) == [2.0**power for power in (-7, -5, -3, -1, 1, 3, 5, 7)]


def test_search_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "configs").mkdir()
    for folder in (tmp_path / "configs", tmp_path):
        expected = write_config(folder, name="mutag.yaml")
        assert find_config("mutag.yaml").resolve() == expected
    with pytest.raises(HaltingError, match=r"Did you mean 'enzymes\.yaml'"):
        find_config("enzyme.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + SMALL.encode(),
        SMALL.replace("\n", "\r\n\r\n").encode(),
        SMALL.encode("utf-16"),
        SMALL.replace(": {}", ":").replace("0.125, 2, 32", "32, 2.0, 1.25e-1, 2").encode(),
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    (tmp_path / "saved.yaml").write_bytes(saved)
    assert read_config(tmp_path / "saved.yaml") == read_config(write_config(tmp_path))


def test_aliases_may_share_a_grid(tmp_path):
    text = "dataset: MUTAG\nkernels: {geometric: &grid {lambda: [0.01]}, histogram: *grid}"
    settings = read_config(write_config(tmp_path, text)).settings
    assert list(map(str, settings)) == ["geometric lambda=0.01", "histogram lambda=0.01"]


def test_a_benchmarks_name_and_a_folder_of_that_name_stay_apart(tmp_path, monkeypatch):
    (tmp_path / "MUTAG").mkdir()
    assert read_config(write_config(tmp_path, "dataset: MUTAG")).dataset == "MUTAG"
    monkeypatch.chdir(tmp_path)
    write_config(tmp_path, "dataset: ./MUTAG")
    assert read_config(find_config("small.yaml")).dataset == "./MUTAG"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("small.yaml", SMALL, "share one results folder"),
        ("b.yaml", "dataset: a/b", "does not exist"),
    ],
)
def test_every_config_is_checked_before_the_first_runs(name, text, message, tmp_path):
    (tmp_path / "other").mkdir()
    second = write_config(tmp_path / "other", text, name)
    assert message in run(write_config(tmp_path), tmp_path / "results", "--config", second, code=1)
    assert not (tmp_path / "results").exists()


def test_libsvm_overflow_is_refused_before_any_fit(tmp_path):
    config = write_config(tmp_path, SMALL.replace("[2, 5]", "[2, 90]") + "solver: libsvm")
    assert "k-step steps=90 has entries of" in run(config, tmp_path, code=1)
    assert "record" not in (tmp_path / "small/journal.jsonl").read_text()


def test_text_stays_text_and_paths_are_beside_the_config(tmp_path):
    (tmp_path / "007").mkdir()
    config = read_config(write_config(tmp_path, "dataset: 007\nclass_column: NO\nC: 4"))
    assert config.dataset == str(tmp_path / "007")
    assert (config.read_options.class_column, config.C) == ("NO", (4.0,))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("repetitions", "repetitons", "line 9: .*'repetitons'.*'repetitions'"),
        ("dataset", "Dataset", "line 1: .*'Dataset'.*'dataset'"),
        ("dataset: synthetic", "", "'dataset' .*missing"),
        ("synthetic", "", "line 1: dataset .*no value"),
        ("geometric", "geometrc", "line 4: .*'geometrc'.*'geometric'"),
        ("lambda", "lamda", "line 4: geometric .*'lamda'.*'lambda'"),
        ("[2, 5]", "[2, -5]", "line 5: k-step: steps"),
        ("{steps: [2, 5]}", "[2, 5]", "line 5: .*kernel.* name.* grid"),
        ("0.125", "nan", "line 6: C .*'nan'"),
        ("0.125, 2, 32", "", "line 6: C .*no value"),
        ("outer_folds: 3", "outer_folds: 1", "line 7: outer_folds .*'1'"),
        ("repetitions: 2", "solver: newtn", "line 9: solver .*'newtn'.*'newton'"),
        ("repetitions: 2", "C: 1", "line 9: 'C' .*line 6"),
        ("repetitions: 2", "undirected: maybe", "line 9: undirected .*'maybe'"),
        ("  geometric", "\tgeometric", "Indent with spaces"),
        pytest.param("[0.125, 2, 32]", "[" * 3000, "line 6: nested too deeply", id="deep"),
        ("[0.125, 2, 32]", "&itself [*itself]", "line 6: nested too deeply"),
        pytest.param("repetitions: 2", ALIASES, "line 12: .*aliases", id="aliases"),
        pytest.param("0.125", "1," * 1000 + "1", "C .*1,003 values.* 1,000", id="long"),
        pytest.param("repetitions: 2", "#" * 200_001, "over 200,000 bytes", id="large"),
        pytest.param("[1e-3, max]", LARGE_GRID, "line 4: geometric", id="grid"),
        ("repetitions: 2", "[a, b]: 2", "line 9: .*key.* name"),
        (SMALL, "", "keys and values"),
    ],
)
def test_mistakes_are_named(old, new, message, tmp_path):
    config = write_config(tmp_path, SMALL.replace(old, new))
    output = run(config, tmp_path / "results", code=1)
    assert re.search(message, output) and str(config) in output
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("outer_folds: 3", "outer_folds: 99", "Lower outer_folds"), ("1e-3", "0.9", "largest usable")],
)
def test_what_the_dataset_cannot_do_is_refused_at_once(old, new, message, tmp_path):
    config = write_config(tmp_path, SMALL.replace(old, new))
    assert message in run(config, tmp_path / "results", code=1)
    assert not (tmp_path / "results").exists()
