"""``halting table``."""

import csv

import numpy as np
import pytest
from experiment_runs import invoke
from report_runs import made_up, scores
from scipy import stats

from halting.report.tables import accuracy_table, write_tables

KERNELS = ["vertex-histogram", "edge-histogram", "shortest-path"]
_NOISE = np.random.default_rng(0).integers(-20, 20, (3, 10)) / 1000
FOLDS = dict(zip(KERNELS, _NOISE + np.array([[0.6], [0.59], [0.8]]), strict=True))


def write(folder, name="MUTAG", kernels=KERNELS, metric="accuracy", **options):
    def score(series, _, fold):
        value = FOLDS[series.kernel][fold]
        return scores(value) if metric == "accuracy" else scores(0, test_score=value, baseline=2)

    made_up(folder, name, score, write=True, kernels=kernels, metric=metric, **options)


def cells(*arguments):
    """Return the Markdown table's rows by their first cell, and all its text."""
    text = invoke("table", *arguments, "-o", "-")
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("|")]
    return {first: others for first, *others in rows}, text


def test_the_csv_holds_the_statistics_of_the_folds_and_the_corrected_test(tmp_path):
    write(tmp_path / "a")
    invoke("table", tmp_path, "--baseline", KERNELS[0], "-o", tmp_path / "t.csv")
    trivial, *rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (trivial["kernel"], trivial["mean"]) == ("baseline", "0.5")
    for row in rows:
        own = FOLDS[row["kernel"]]
        found = float(row["mean"]), float(row["fold_sd"]), int(row["folds"])
        assert found == pytest.approx((own.mean(), own.std(ddof=1), 10))
    for row in rows[1:]:
        plain = stats.ttest_rel(FOLDS[row["kernel"]], FOLDS[KERNELS[0]]).statistic
        expected = 2 * stats.t.sf(abs(plain) * np.sqrt(0.1 / (0.1 + 1 / 9)), 9)
        assert float(row["p_value"]) == pytest.approx(expected, rel=1e-3)
    marks = [(row["best"], row["against_baseline"]) for row in rows]
    assert marks == [("False", ""), ("False", ""), ("True", "better")]


def test_the_best_error_is_the_smallest(tmp_path):
    write(tmp_path / "a")
    write(tmp_path / "b", "solubility", KERNELS[::2], "rmse")
    rows, _ = cells(tmp_path, "--baseline", KERNELS[0])
    assert rows["Metric"] == ["Accuracy (%)", "RMSE"]
    assert rows["Baseline (largest class or mean target)"] == ["50.00", "2.000"]
    high, low = FOLDS[KERNELS[2]], FOLDS[KERNELS[0]]
    assert rows[KERNELS[2]] == [
        f"**• {100 * high.mean():.2f} ± {100 * high.std(ddof=1):.2f}**",
        f"◦ {high.mean():.3f} ± {high.std(ddof=1):.3f}",
    ]
    assert rows[KERNELS[0]][1] == f"**{low.mean():.3f} ± {low.std(ddof=1):.3f}**"
    assert rows[KERNELS[1]][1] == "n/a"


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({}, ["MUTAG"]),
        ({"normalize": True}, ["MUTAG"]),
        ({"seed": 1}, ["MUTAG (a)", "MUTAG (b)"]),
        ({"metric": "roc-auc"}, ["MUTAG (a)", "MUTAG (b)"]),
        ({"splits": "scaffold"}, ["MUTAG (a)", "MUTAG (b)"]),
        ({"replace_edges": True}, ["MUTAG", "MUTAG, edges replaced"]),
    ],
)
def test_runs_share_a_column_only_on_the_same_graphs_and_folds(tmp_path, options, columns):
    write(tmp_path / "a", kernels=KERNELS[:1])
    write(tmp_path / "b", kernels=KERNELS[2:], **options)
    rows, text = cells(tmp_path / "a", tmp_path / "b", tmp_path, "--baseline", KERNELS[0])
    assert rows["Kernel"] == columns
    assert (f"No test on {columns[-1]}" in text) == (len(columns) == 2)
    assert (f"{KERNELS[2]} is normalised" in text) == ("normalize" in options)


def test_another_search_of_a_kernel_gets_its_own_column(tmp_path):
    for name, steps in {"a": 1, "b": 2}.items():
        made_up(tmp_path / name, kernels={"k-step": {"steps": steps}}, write=True)
    assert cells(tmp_path)[0]["Kernel"] == ["MUTAG (a)", "MUTAG (b)"]


def test_fits_that_fell_short_are_flagged(tmp_path):
    missed = scores(0.7, unconverged=1, worst_violation=0.5)
    made_up(tmp_path, score=lambda *_: missed, kernels=KERNELS[:1], write=True)
    rows, text = cells(tmp_path)
    assert rows[KERNELS[0]] == ["**70.00 ± 0.00 †**"] and "10 of 100 fits did not converge" in text
    assert "* 70.00 ± 0.00 †" in invoke("table", tmp_path)


def test_refusals(tmp_path):
    assert "holds no results" in invoke("table", tmp_path, code=1)
    made_up(tmp_path / "a", score=lambda *_: None, kernels=KERNELS, write=True)
    assert "complete repetition" in invoke("table", tmp_path, code=1)
    write(tmp_path / "a")
    assert "'shortest-path'" in invoke("table", tmp_path, "--baseline", "shortest", code=1)
    assert ".md, .tex, .csv" in invoke("table", tmp_path, "-o", tmp_path / "t.xlsx", code=1)
    (tmp_path / "t.csv").symlink_to(tmp_path / "a/journal.jsonl")
    assert "is an input" in invoke("table", tmp_path, "-o", tmp_path / "t.csv", code=1)


@pytest.mark.parametrize(
    ("repetitions", "sd", "name"),
    [(1, "7.07", "over the test folds"), (3, "1.00", "over repetitions")],
)
def test_run_and_table_show_one_named_sd_and_the_edition(tmp_path, repetitions, sd, name):
    def score(_, repetition, fold):
        return scores(0.6 + fold / 10 + repetition / 100)

    options = {"repetitions": repetitions, "outer_folds": 2, "edition": "tu", "write": True}
    run = made_up(tmp_path, score=score, kernels=KERNELS[:1], **options)
    own, (rows, text) = accuracy_table(run), cells(tmp_path)
    assert own.rows[0][3] == sd and rows[KERNELS[0]][0].endswith(f"± {sd}**")
    assert all(f"SD is {name}" in one and "tu edition" in one for one in (own.markdown(), text))
    invoke("table", tmp_path, "-o", tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().endswith(f",{repetitions},tu\n")


@pytest.mark.parametrize(
    ("metric", "value", "shown"),
    [("rmse", 1.234e-9, "1.234e-09"), ("mae", 5.6e12, "5.600e+12"), ("r2", -3e7, "-3.000e+07")],
)
def test_extreme_scores_have_exponents(tmp_path, metric, value, shown):
    found = scores(0, test_score=value, baseline=1)
    options = {"kernels": KERNELS[:1], "metric": metric, "added_edges": [1], "write": True}
    run = made_up(tmp_path, "mine", lambda *_: found, **options)
    write_tables(run)
    assert shown in cells(tmp_path)[1] and shown in (tmp_path / "scores.md").read_text("utf-8")
    row = next(csv.DictReader((tmp_path / "added-edges.csv").read_text().splitlines()))
    assert float(row["mean"]) == value
