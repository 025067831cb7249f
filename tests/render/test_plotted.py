"""The CSV beside each figure."""

import pytest
from report_runs import made_up, plotted, scores, survey

from halting.errors import HaltingWarning
from halting.render.outputs import withdraw
from halting.report.build import build_report
from halting.selection.choice import Predictions


def test_each_figure_has_the_numbers_that_it_shows(tmp_path):
    def score(series, repetition, fold):
        error = series.params["steps"] + series.added_edges + 2 * repetition
        said = Predictions(graphs=[fold], truth=[fold], predicted=[fold + error])
        return scores(0, -error, test_score=error, baseline=9, predictions=said)

    options = {"kernels": {"k-step": {"steps": [1, 2]}}, "added_edges": [5], "metric": "rmse"}
    options |= {"repetitions": 2, "outer_folds": 2, "write": True}
    made_up(tmp_path, "mine", score, survey("MUTAG"), **options)
    build_report(tmp_path, n_jobs=1)

    def numbers(name, *more, **cells):
        rows = plotted(tmp_path / f"{name}.csv", dataset="mine", **cells)
        return [tuple(float(row[key]) for key in ("x", "y", *more)) for row in rows]

    sd = pytest.approx(2**0.5)
    assert numbers("figure-1", "sd", "repetitions", panel="steps") == [(1, 2, sd, 2), (2, 3, sd, 2)]
    assert numbers("figure-3", series="k-step") == [(0, 2), (5, 7)]
    assert numbers("predicted") == [(0, 1), (1, 2)]
    assert numbers("figure-2", "width") == [(-3, 30, 0.25), (-2.75, 40, 0.25)]
    assert numbers("deviation", "pairs") == [(-3, -4, 3), (-2.9, -4, 1), (-2.9, -3.9, 3)]
    pictures = list(tmp_path.glob("*.png"))
    assert len(pictures) == 5 and all(one.with_suffix(".csv").exists() for one in pictures)
    withdraw(tmp_path)
    assert not list(tmp_path.glob("*.csv"))


def test_a_users_file_of_that_name_is_kept(tmp_path):
    made_up(tmp_path, "mine", kernels=["vertex-histogram"], write=True)
    (tmp_path / "figure-1.csv").write_text("my,own\n")
    with pytest.warns(HaltingWarning, match="figure-1.csv"):
        build_report(tmp_path, n_jobs=1)
    withdraw(tmp_path)
    assert (tmp_path / "figure-1.csv").read_text() == "my,own\n"
