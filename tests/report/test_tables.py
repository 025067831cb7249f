import csv
import statistics

import pytest
from report_runs import made_up, scores

from halting.report.tables import terminal_table, write_tables

STEPS = {"kernels": {"k-step": {"steps": [3, 1, 2]}}, "outer_folds": 2}


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_statistics_cover_complete_repetitions_only(tmp_path):
    accuracies = [(0.5, 0.7), (0.1, 0.1), (0.8, 0.9), (0.6, 0.8)]

    def score(series, repetition, fold):
        missing = (series.params["steps"], repetition, fold) == (2, 1, 1)
        return None if missing else scores(accuracies[repetition][fold])

    write_tables(made_up(tmp_path, score=score, repetitions=4, **STEPS))
    [row] = rows(tmp_path / "accuracy.csv")
    assert list(row) == ["dataset", "kernel", "mean", "sd", "se", "repetitions"]
    sd = statistics.stdev([60, 85, 70])
    assert list(map(float, list(row.values())[2:])) == pytest.approx([215 / 3, sd, sd / 3**0.5, 3])


def test_undefined_statistics_are_never_zero(tmp_path):
    def score(series, *_):
        return scores(0.75) if series.kernel == "vertex-histogram" else None

    run = made_up(tmp_path, score=score, kernels=["vertex-histogram", "edge-histogram"])
    write_tables(run)
    assert (tmp_path / "accuracy.csv").read_text().splitlines()[1:] == [
        "MUTAG,vertex-histogram,75.0,,,1",
        "MUTAG,edge-histogram,,,,0",
    ]
    [row] = [line for line in terminal_table(run).splitlines() if line.startswith("vertex")]
    assert row.split()[2:] == ["75.00", "0.00", "n/a", "1"]


def test_fits_that_fell_short_are_shown_even_if_their_setting_lost(tmp_path):
    def score(series, _, fold):
        if series.params["steps"] == 2:
            return scores(0.1, unconverged=3, capped=1, worst_violation=0.25 * (fold + 1))
        return scores(0.9)

    run = made_up(tmp_path, score=score, **STEPS)
    write_tables(run)
    files = [(tmp_path / name).read_text("utf-8") for name in ("accuracy.md", "accuracy.tex")]
    for text in (" ".join(terminal_table(run).split()), *files):
        assert all(fact in text for fact in ("6 of 60", "violation 0.5", "2 reached"))
    [row] = rows(tmp_path / "convergence.csv")
    assert list(row.values())[4:] == ["60", "6", "2", "0.5"]


def test_added_edges_have_their_own_table_until_the_config_drops_them(tmp_path):
    def score(series, *_):
        return scores(0.9 - series.added_edges / 100)

    write_tables(made_up(tmp_path, score=score, added_edges=[10], **STEPS))
    assert [row["mean"] for row in rows(tmp_path / "accuracy.csv")] == ["90.0"]
    found = [(row["added_edges"], row["mean"]) for row in rows(tmp_path / "added-edges.csv")]
    assert found == [("0", "90.0"), ("10", "80.0")]
    write_tables(made_up(tmp_path, score=score, **STEPS))
    assert not list(tmp_path.glob("added-edges.*"))


@pytest.mark.parametrize("at_the_edge", [5, 6])
def test_choices_at_the_edge_of_the_grid_in_most_folds_are_named(tmp_path, at_the_edge):
    def score(series, _, fold):
        inner = 0.9 if series.params["steps"] == 2 else 0.5
        return scores(0.8, inner, C=128.0 if fold < at_the_edge else 2.0)

    text = terminal_table(made_up(tmp_path, score=score, kernels=STEPS["kernels"]))
    assert all(fact in text for fact in ("C (128)", "6 of 10")) == (at_the_edge == 6)
    assert ("edge of" in text) == (at_the_edge == 6) and "50.00 %" in text


def test_a_datasets_name_stays_text(tmp_path):
    with pytest.warns(UserWarning, match="read as formulas"):
        write_tables(made_up(tmp_path, "=A1|_x_ $5% <b>&\n\\y", **STEPS))
    assert "\n\"'=A1|_x_" in (tmp_path / "accuracy.csv").read_text()
    assert r"=A1\|\_x\_ \$5% \<b>& \\y" in (tmp_path / "accuracy.md").read_text("utf-8")
    escaped = r"=A1\textbar{}\_x\_ \$5\% \textless{}b\textgreater{}\& \textbackslash{}y"
    assert escaped in (tmp_path / "accuracy.tex").read_text("ascii")
