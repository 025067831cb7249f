"""The studies of the cap on C and of replaced edges."""

from itertools import product

import numpy as np
import pytest
from report_runs import LONG_COSTS, TEST_SIZE, made_up, noisy, over_costs, without_figures

from halting.render.style import print_style
from halting.report.accuracy import grid, select
from halting.report.cost_study import cost_study
from halting.report.edge_control import edge_control
from halting.report.paper import FIGURE_3_KERNELS

ADDED = {"kernels": list(FIGURE_3_KERNELS), "added_edges": [10, 20, 50, 100]}


def capped(series, cost):
    """K_GR halts under the paper's cap, and not above it."""
    return 0.6 if series.kernel == "geometric" and cost > 128 else 0.3


def peaked(series, cost):
    return 0.6 if series.params["lambda"] == 1e-2 and cost == 512 else 0.3


def test_selection_under_a_cap_equals_a_literal_search(tmp_path):
    rng = np.random.default_rng(1)
    run = over_costs(tmp_path, lambda *_: rng.integers(3, 8) / 10)  # with many ties
    candidates = grid(run, "geometric")
    for cap in (1, 8, len(LONG_COSTS)):
        expected = []
        for fold in range(10):
            best = None
            for column, series in product(range(cap), candidates):
                found = run.records[series.key, 0, fold].scores
                if best is None or found.inner_scores[column] > best[0]:
                    best = found.inner_scores[column], found.test_correct_by_cost[column]
            expected.append(best[1] / TEST_SIZE)
        assert select(run, candidates, slice(cap)).folds[0].tolist() == expected


def test_the_cap_is_blamed_only_if_lifting_it_helps(tmp_path):
    study = cost_study([over_costs(tmp_path, capped)])
    assert "halting at small λ depends on the paper's cap" in study.finding
    for row in study.table.rows:
        assert list(map(float, row[2:6])) == pytest.approx([30, 30, 30, 60], abs=0.11)
    left = study.draw().axes[0]
    assert left.containers[-1][0].get_ydata() == pytest.approx([30] * 8 + [60] * 3, abs=0.11)
    both_gain = cost_study([over_costs(tmp_path, lambda _, cost: 0.6 if cost > 128 else 0.3)])
    assert "does not significantly widen" in both_gain.finding


def test_the_figure_has_a_glyph_for_every_character(tmp_path, caplog):
    with print_style():
        figure = cost_study([over_costs(tmp_path, capped)]).draw()
        figure.draw_without_rendering()
    assert "glyph" not in caplog.text
    assert figure.axes[1].get_legend().get_texts()[1].get_text().endswith("C ≤ $2^{7}$")


def test_a_fall_is_put_down_to_overfitting_only_when_other_causes_are_excluded(tmp_path):
    def remark(accuracy_of, **options):
        return " ".join(cost_study([over_costs(tmp_path, accuracy_of, **options)]).paragraphs[1:])

    def sensitive(series, cost):
        return peaked(series, cost) - 0.1 * (series.params.get("tolerance") == 1e-13)

    assert remark(capped) == ""
    assert "at C = 2⁹ to 30.0 % at 2¹³ (λ = 0.01)" in remark(peaked)
    assert "overfitting" in remark(peaked) and "do not rule out" in remark(sensitive)
    assert "did not converge, which may be" in remark(peaked, unconverged=(0,) * 10 + (1,))


def test_fits_that_fell_short_flag_only_the_caps_that_they_lie_under(tmp_path):
    study = cost_study([over_costs(tmp_path, capped, unconverged=(0,) * 10 + (1,))])
    assert ["†" in cell for cell in study.table.rows[0][2:6]] == [False, False, False, True]
    assert "†" in study.finding


def test_a_study_waits_for_a_repetition_and_does_not_wait_for_its_check(tmp_path):
    run = over_costs(tmp_path, peaked)
    for series in run.entry.series:
        if series.params.get("tolerance") == 1e-13:
            del run.records[series.key, 0, 9]
    study = cost_study([run])
    assert {row[-1] for row in study.table.rows} == {""}
    assert "do not rule out" in study.paragraphs[1]
    del run.records[run.entry.series[0].key, 0, 9]
    assert cost_study([run]) is None


def test_the_control_stands_beside_the_real_edges_and_counts_towards_no_verdict(tmp_path):
    def run(name, walks, **options):
        score = noisy(lambda series: walks if series.kernel == "geometric" else 0.25, noise=0.001)
        return made_up(tmp_path / name, "ENZYMES", score, write=True, **ADDED, **options)

    control = run("control", 0.35, replace_edges=True, redraw_edges=True)
    assert "can thus stay above K_H" in edge_control([control]).finding
    assert "Verdict" not in without_figures(tmp_path)
    study = edge_control([control, run("real", 0.4)])
    assert "Keeping the real edges changes K_GR's accuracy by +5.0" in study.finding
    assert list(map(float, study.table.rows[-1][1:6])) == pytest.approx([100, 25, 25, 35, 40], 0.01)
    assert "with its real edges: All repetitions share one draw" in study.table.notes[-2]
    assert [axes.get_title() for axes in study.draw().axes] == [
        "ENZYMES",
        "ENZYMES, edges replaced",
    ]
    assert "thus" not in edge_control([run("flat", 0.2, replace_edges=True)]).finding


def test_a_studys_files_come_and_go_with_its_run(tmp_path):
    over_costs(tmp_path / "study", capped, write=True)
    assert "## Halting and the cap on C" in without_figures(tmp_path)
    header, *rows = (tmp_path / "lambda-c.csv").read_text().splitlines()
    assert header == "dataset,kernel,lambda,tolerance,C,mean,sd,repetitions,unconverged"
    assert len(rows) == 15 * len(LONG_COSTS)
    *setting, mean, _, _, _ = rows[-1].split(",")
    assert setting == ["ENZYMES", "geometric", "max", "1e-13", "8192.0"]
    assert float(mean) == pytest.approx(60, abs=0.11)
    made_up(tmp_path / "study", kernels=["histogram"], write=True)
    assert "cap on C" not in without_figures(tmp_path) and not list(tmp_path.glob("lambda-c.*"))
