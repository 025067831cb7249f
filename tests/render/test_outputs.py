"""No derived file outlives the records that it came from."""

import shutil
from pathlib import Path

import pytest
from experiment_runs import invoke, run, write_config

from halting.experiments import runner
from halting.render.outputs import withdraw

RESULTS = Path(__file__).resolve().parents[2] / "results"
CONFIG = (
    "dataset: {}\nkernels: [vertex-histogram]\npredictions: true\n"
    "C: [1]\nouter_folds: 2\ninner_folds: 2\nrepetitions: 1\n"
)


def write_paths(folder, first_of_second_class):
    folder.mkdir(exist_ok=True)
    edges = "".join(f"g{g},{v},{v + 1}\n" for g in range(12) for v in range(1 + g))
    classes = "".join(f"g{g},{int(g >= first_of_second_class)}\n" for g in range(12))
    (folder / "edges.csv").write_text("graph,source,target\n" + edges)
    (folder / "classes.csv").write_text("graph,class\n" + classes)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize(("dataset", "own"), [("set", "small"), ("[set]", "small/set")])
def test_an_interrupted_run_on_edited_data_leaves_no_old_score(tmp_path, monkeypatch, dataset, own):
    def interrupted(*_):
        raise MemoryError

    write_paths(tmp_path / "set", 6)
    config, results = write_config(tmp_path, CONFIG.format(dataset)), tmp_path / "results"
    run(config, results)
    invoke("plot", "--results-dir", results)
    mine = ["walks.csv", "accuracy.tex", f"{own}/added-edges.csv", f"{own}/README.md"]
    for name in mine:
        (results / name).write_text("mine")
    before = contents(results)
    assert {"README.md", "small/scores.csv", f"{own}/roc.png"} < set(before)
    run(config, results)
    assert contents(results) == before

    write_paths(tmp_path / "set", 7)
    monkeypatch.setattr(runner, "evaluate", interrupted)
    run(config, results, code=1)
    assert set(contents(results)) == {*mine, f"{own}/journal.jsonl"}


def test_a_report_goes_with_the_runs_that_it_covers_and_no_other(tmp_path):
    results = shutil.copytree(RESULTS, tmp_path / "results")
    before = set(contents(results))
    withdraw(results / "another")
    assert set(contents(results)) == before
    withdraw(results / "enzymes-added-edges")
    kept = {name for name in before if "/" in name and not name.startswith("enzymes-added-edges/")}
    assert set(contents(results)) == kept | {"enzymes-added-edges/journal.jsonl"}


def test_a_study_goes_with_the_page_that_names_it_or_that_may_have_it_unnamed(tmp_path):
    header = "dataset,mean,sd,repetitions,unconverged\n"
    for name in ("new", "lambda-c", "other"):
        (tmp_path / f"{name}.csv").write_text(header)
    (tmp_path / "README.md").write_text(
        "<!-- Written by halting plot, which replaces this file each time it runs. -->\n\n"
        "<!-- Study: new -->\n\n## \\<!-- Study: other -->\n\n- [run](run/accuracy.md): done\n"
    )
    withdraw(tmp_path / "run")
    assert set(contents(tmp_path)) == {"other.csv"}
