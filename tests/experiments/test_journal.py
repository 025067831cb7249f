import json
import shutil
from pathlib import Path

import pytest
from experiment_runs import SMALL, invoke, outcomes, run, write_config

from halting.journal.file import open_journal
from halting.journal.runs import load_run, load_runs

RESULTS = Path(__file__).parents[2] / "results"


@pytest.fixture
def done(tmp_path):
    """A finished run: its config, its results folder and its journal."""
    run(write_config(tmp_path), tmp_path / "results", "--jobs", 1)
    return tmp_path / "small.yaml", tmp_path / "results", tmp_path / "results/small/journal.jsonl"


def test_a_result_says_how_it_was_made(done):
    stored = load_run(done[2].parent)
    assert len(stored.records) == 5 * 3 * 2
    assert {record.run for record in stored.records.values()} == {stored.entry.id}
    assert stored.entry.config["seed"] == 0 and len(stored.entry.dataset.digest) == 64
    assert {"halting", "numpy", "libsvm-official"} <= set(stored.entry.versions)
    assert len({record.seeds for record in stored.records.values()}) == 3 * 2


def test_a_finished_run_is_left_alone(done):
    config, results, journal = done
    before = journal.read_bytes()
    run(config, results)
    assert journal.read_bytes() == before


def test_an_upgrade_keeps_tables_and_figures(done, monkeypatch):
    config, results, journal = done
    invoke("plot", "--results-dir", results)
    before = outcomes(journal.parent)
    monkeypatch.setattr("platform.python_version", lambda: "3.99.0")
    run(config, results)
    assert outcomes(journal.parent) == before and (journal.parent / "figure-1.png").exists()


@pytest.mark.parametrize("cut", [1, 40, 3000])
def test_resuming_after_a_torn_line(done, cut):
    config, results, journal = done
    expected = outcomes(journal.parent)
    journal.write_bytes(journal.read_bytes()[:-cut])
    assert "Warning" not in run(config, results, "--jobs", 2)
    assert outcomes(journal.parent) == expected


def test_a_damaged_line_is_named_and_recomputed(done):
    config, results, journal = done
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join([*lines[:4], b"\xff garbage\n", *lines[5:]]))
    assert "line 5: damaged" in run(config, results)
    with pytest.warns(UserWarning, match="line 5"):
        assert len(load_run(journal.parent).records) == 30


def test_a_newer_format_is_refused_untouched(done):
    config, results, journal = done
    newer = journal.read_bytes() + b'{"format":2,"type":"record"}'
    journal.write_bytes(newer)
    assert "Upgrade halting" in run(config, results, code=1)
    assert journal.read_bytes() == newer


@pytest.mark.parametrize(
    "changed",
    [
        SMALL + "seed: 1",
        SMALL + "normalize: true",
        SMALL + "solver: newton",
        SMALL.replace("2, 32", "2"),
        SMALL.replace("inner_folds: 3", "inner_folds: 2"),
        SMALL.replace("outer_folds: 3", "outer_folds: 2"),
    ],
)
def test_a_changed_config_neither_mixes_nor_destroys(done, changed, tmp_path):
    config, results, journal = done
    old, before, tables = (
        load_run(journal.parent),
        journal.read_bytes(),
        outcomes(journal.parent)[0],
    )
    run(write_config(tmp_path, changed), results)
    assert not old.records.keys() & load_run(journal.parent).records.keys()
    assert journal.read_bytes().startswith(before)
    write_config(tmp_path)
    assert "30 tasks done, 0 left" in run(config, results, "--dry-run")
    run(config, results)
    assert outcomes(journal.parent)[0] == tables


def test_a_second_writer_is_refused(done):
    config, results, journal = done
    before = journal.read_bytes()
    with open_journal(journal.parent):
        assert "Another run is writing" in run(config, results, "--repetitions", 3, code=1)
    assert journal.read_bytes() == before


def test_dry_run_counts_and_writes_nothing(done):
    config, results, journal = done
    before = journal.read_bytes()
    output = run(config, results, "--repetitions", 3, "--dry-run")
    assert "30 tasks done, 15 left" in output and "memory: about" in output and "roughly" in output
    assert journal.read_bytes() == before


def test_added_edges_borrow_their_baseline(done, tmp_path):
    _, results, journal = done
    run(write_config(tmp_path, SMALL + "added_edges: 5", "noisy.yaml"), results)
    plain, noisy = load_run(journal.parent), load_run(results / "noisy")
    assert len(noisy.records) == 60 and plain.records.items() <= noisy.records.items()


def test_comparing_a_recomputed_sample(done, tmp_path):
    config, results, _ = done
    run(config, tmp_path / "again", "--sample", 4)
    assert "4 of 4 shared tasks are identical" in invoke("compare", results, tmp_path / "again")
    journal = tmp_path / "again/small/journal.jsonl"
    *lines, last = journal.read_text().splitlines()
    entry = json.loads(last)
    entry["scores"]["test_correct"] -= 1
    journal.write_text("\n".join([*lines, json.dumps(entry)]))
    assert "3 of 4" in invoke("compare", results, tmp_path / "again", code=1)


def test_format_1_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.jsonl"), tmp_path / "journal.jsonl")
    stored = load_run(tmp_path)
    assert len(stored.records) == 4 and stored.survey
    assert stored.entry.dataset.name == "synthetic"


def test_committed_records_can_be_recomputed(shared, tmp_path):
    run("mutag.yaml", tmp_path, "--sample", 10)
    [again], committed = load_runs(tmp_path), load_run(RESULTS / "mutag")
    assert len(again.records) == 10
    for task, record in again.records.items():
        # Another processor's rounding may move a graph that lies on the boundary.
        expected = committed.records[task].scores.inner_scores
        assert record.scores.inner_scores == pytest.approx(expected, abs=0.02)
