import json
import re
import shutil
from datetime import date
from pathlib import Path

import pytest
from experiment_runs import SMALL, invoke, outcomes, run, write_config
from report_runs import made_up, scores

import halting
from halting.experiments.experiment import Experiment
from halting.experiments.journal import open_journal
from halting.experiments.provenance import numerical_sources
from halting.experiments.results import load_run, load_runs
from halting.kernels.catalog import KERNELS
from halting.selection.config import read_config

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


def test_new_code_keeps_the_records_and_signs_only_what_it_computes(done, monkeypatch):
    config, results, journal = done
    before, made = journal.read_bytes(), load_run(journal.parent).entry.provenance
    assert made.sources == numerical_sources() and made.processor and made.blas
    assert abs(date.fromisoformat(made.date) - date.today()).days <= 1
    monkeypatch.setattr("halting.experiments.provenance.numerical_sources", lambda: "changed")
    run(config, results)
    assert journal.read_bytes() == before
    run(config, results, "--repetitions", 3)
    stored = load_run(journal.parent)
    signed = {
        (record.repetition, stored.history[record.run].provenance.sources)
        for record in stored.records.values()
    }
    assert signed == {(0, made.sources), (1, made.sources), (2, "changed")}


def test_the_hash_of_sources_follows_the_numerical_code_only(tmp_path):
    def after_editing(name):
        copy = tmp_path / name.replace("/", "-")
        shutil.copytree(
            Path(halting.__file__).parent, copy, ignore=shutil.ignore_patterns("__pyc*")
        )
        with (copy / name).open("a") as file:
            file.write("# edited")
        return numerical_sources(copy)

    assert after_editing("cli/run.py") == numerical_sources()
    for name in ("svm/options.py", "kernels/_matrices.pyx", "lanes.h"):
        assert after_editing(name) != numerical_sources()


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
    newer = journal.read_bytes() + b'{"format":4,"type":"record"}'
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
    output = invoke("compare", results, tmp_path / "again", code=1)
    [series] = [s for s in load_run(journal.parent).entry.series if s.key == entry["key"]]
    correct, size = entry["scores"]["test_correct"], entry["scores"]["test_size"]
    task = f"{series}, repetition {entry['repetition']}, fold {entry['fold']}"
    assert "3 of 4" in output and f"{task}: {correct + 1} → {correct} of {size} correct" in output


def test_the_tolerance_is_on_each_kernels_mean(tmp_path):
    def moved(series, _, fold):  # opposite changes, which cancel over the run
        step = 0.01 if series.kernel == "edge-histogram" else -0.01
        return scores(0.8 + step * (fold < 5), 0.8)

    options = {"kernels": ["vertex-histogram", "edge-histogram"], "repetitions": 3, "write": True}
    made_up(tmp_path / "old/a", score=lambda *_: scores(0.8), **options)
    made_up(tmp_path / "new/a", score=moved, **options)
    compare = "compare", tmp_path / "old", tmp_path / "new"
    output = invoke(*compare, "--tolerance", 0.5)
    assert "All within" in output and "and 10 more" in output
    output = invoke(*compare, "--tolerance", 0.49, "--all", code=1)
    assert re.search(r"Beyond.* 0\.49 .*: a\.", output) and output.count(" correct") == 30
    assert re.search(r"tolerance.* 0\b", invoke(*compare, "--tolerance", "nan", code=1))


def test_format_1_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.jsonl"), tmp_path / "journal.jsonl")
    stored = load_run(tmp_path)
    assert len(stored.records) == 4 and stored.survey
    assert stored.entry.dataset.name == "synthetic"


@pytest.mark.parametrize("name", ["format-1.jsonl", "format-2.jsonl"])
def test_stored_journals_resume(name, tmp_path):
    (tmp_path / "small").mkdir()
    shutil.copy(Path(__file__).with_name(name), tmp_path / "small/journal.jsonl")
    old = load_run(tmp_path / "small")
    asked = {key: value for key, value in old.entry.config.items() if key != "read_options"}
    config = write_config(tmp_path, json.dumps(asked))
    run(config, tmp_path, "--jobs", 1)
    assert (tmp_path / "small/journal.jsonl").read_text() == Path(__file__).with_name(
        name
    ).read_text()
    run(config, tmp_path, "--repetitions", 2 * asked["repetitions"], "--jobs", 1)
    new = load_run(tmp_path / "small")
    assert old.records.items() < new.records.items() and len(new.records) == 2 * len(old.records)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (
            "kernels: [vertex-histogram, edge-histogram, vertex-edge-histogram, shortest-path]",
            "64693018 99e1aa45 89f4c58f 04c05afd",
        ),
        (
            "kernels: {histogram: {lambda: 1e-3}, geometric: {lambda: max, tolerance: 1e-6}}",
            "53f56c7b cfcd62da",
        ),
        (
            "kernels: {k-step: {weights: [1, 0.5]}, weisfeiler-lehman: {iterations: 2}}",
            "be999be7 be9c3ed5",
        ),
        (
            "kernels: {gaussian-vertex-edge-histogram: {sigma: 1}, exponential: {beta: 0.1}}",
            "e2d4101b 71e402b6",
        ),
        (
            "kernels: {vertex-histogram: {}, geometric: {lambda: max}}\nadded_edges: 10",
            "64693018 1d5fcb83 8550262f 31f0e443",
        ),
        (
            "kernels: [edge-histogram]\nnormalize: true\n"
            "solver: libsvm\nseed: 3\nC: 2\nouter_folds: 5",
            "fadd4e79",
        ),
    ],
)
def test_released_keys_never_change(text, keys, tmp_path):
    config = read_config(write_config(tmp_path, f"dataset: synthetic\n{text}"))
    assert [key[:8] for key in Experiment(config, n_jobs=1).series] == keys.split()


def test_committed_records_can_be_recomputed(shared, tmp_path):
    run("mutag.yaml", tmp_path, "--sample", 10)
    [again], committed = load_runs(tmp_path), load_run(RESULTS / "mutag")
    assert len(again.records) == 10
    for task, record in again.records.items():
        # Another processor's rounding may move a graph that lies on the boundary.
        expected = committed.records[task].scores.inner_scores
        assert record.scores.inner_scores == pytest.approx(expected, abs=0.02)


def test_kernels_keep_the_defaults_that_keys_leave_out():
    """A new default would give an old record's key to another kernel."""
    released = json.loads(Path(__file__).with_name("kernel-defaults.json").read_text())
    for kernel, defaults in released.items():
        assert defaults.items() <= KERNELS[kernel].defaults.items()
