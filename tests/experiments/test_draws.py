"""Added and replaced edges: which graphs a repetition gets, and what is computed only once."""

import os
from pathlib import Path

import pytest
from experiment_runs import outcomes, run, write_config

import halting
from halting.experiments import runner
from halting.experiments.experiment import Experiment, Task
from halting.experiments.results import load_run
from halting.graphs.generators import add_edges, replace_edges
from halting.kernels.catalog import Setting
from halting.report.accuracy import kernel_accuracy
from halting.selection.config import read_config
from halting.selection.search import evaluate

SHARED = """\
dataset: synthetic
kernels: {vertex-histogram: {}, geometric: {lambda: [1e-3, max]}}
C: [0.5, 8]
outer_folds: 2
inner_folds: 2
repetitions: 3
added_edges: 5
"""
REDRAWN = SHARED + "redraw_edges: true\n"


def experiment(folder, text):
    return Experiment(read_config(write_config(folder, text)), n_jobs=1)


@pytest.mark.parametrize("replaced", [False, True])
def test_each_repetition_is_scored_on_its_own_draw(tmp_path, replaced):
    asked = experiment(tmp_path, f"{REDRAWN}replace_edges: {replaced}")
    run(tmp_path / "small.yaml", tmp_path, "--jobs", 1)
    stored, original = load_run(tmp_path / "small"), halting.load_dataset("synthetic").graphs
    assert len(stored.records) == 3 * 2 * 3 * 2
    digests = set()
    for series in stored.entry.series:
        if series.added_edges and series.params == {"lambda": "max"}:
            draw = series.repetition
            graphs = add_edges(
                replace_edges(original, 0, draw) if replaced else original, 5, 0, draw
            )
            kernel, task = halting.GeometricRandomWalk(n_jobs=1), Task(series.key, draw, 1)
            gram = kernel.fit_transform(graphs)
            expected = evaluate(gram, asked.truth, asked.folds(task), asked.costs, "auto")
            assert stored.records[task].scores.inner_scores == expected.inner_scores
            assert series.decay == kernel.decay_
            digests.add(graphs.digest)
    assert len(digests) == 3 == kernel_accuracy(stored, "geometric", 5).repetitions
    assert not list(Path(os.environ["HALTING_DATA_DIR"]).glob("cache/draws/*/*.gram"))


def test_each_draw_has_its_own_grid(tmp_path):
    original, top = (
        halting.load_dataset("synthetic").graphs,
        Setting("geometric", {"lambda": "max"}),
    )
    tops = [top.decay(add_edges(original, 5, 0, draw)) for draw in range(3)]
    between = (min(tops) + max(tops)) / 2
    run(write_config(tmp_path, REDRAWN.replace("1e-3", str(between))), tmp_path, "--jobs", 1)
    stored = load_run(tmp_path / "small")
    kept = [s.repetition for s in stored.entry.series if s.added_edges and s.decay == between]
    assert kept == [draw for draw in range(3) if tops[draw] > between] and 0 < len(kept) < 3
    assert kernel_accuracy(stored, "geometric", 5).repetitions == 3


def test_redrawing_keeps_the_first_repetition_and_mixes_in_no_other(tmp_path):
    run(write_config(tmp_path, SHARED), tmp_path / "a", "--jobs", 1)
    config = write_config(tmp_path, REDRAWN)
    assert "24 tasks done, 12 left" in run(config, tmp_path / "a", "--dry-run")
    run(config, tmp_path / "a", "--jobs", 1)
    run(config, tmp_path / "b", "--repetitions", 2, "--jobs", 1)
    run(config, tmp_path / "b", "--sample", 3, "--jobs", 1)
    run(config, tmp_path / "b", "--jobs", 2)
    assert outcomes(tmp_path / "a/small")[0] == outcomes(tmp_path / "b/small")[0]


@pytest.mark.parametrize(("vertices", "fitted"), [("labelled", 6), ("degree", 12)])
def test_a_matrix_that_ignores_edges_is_fitted_once(tmp_path, monkeypatch, vertices, fitted):
    calls = []
    monkeypatch.setattr(runner, "evaluate", lambda *given: calls.append(1) or evaluate(*given))
    kernels = f"kernels: {{vertex-histogram: {{vertices: {vertices}}}}}"
    config = write_config(tmp_path, SHARED.replace(SHARED.splitlines()[1], kernels))
    run(config, tmp_path / "once", "--jobs", 1)
    assert len(calls) == fitted
    monkeypatch.setattr("halting.experiments.experiment.ignores_edges", lambda _: False)
    run(config, tmp_path / "each", "--jobs", 1)
    assert outcomes(tmp_path / "once/small") == outcomes(tmp_path / "each/small")


def test_redrawing_nothing_is_refused(tmp_path):
    config = write_config(tmp_path, REDRAWN.replace("added_edges: 5", "added_edges: 0"))
    assert "line 8: redraw_edges needs added_edges" in run(config, tmp_path, code=1)
