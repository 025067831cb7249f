"""The studies beyond the paper, on made-up scores."""

import pytest
from report_runs import (
    LONG_COSTS,
    evidence_of,
    made_up,
    noisy,
    over_costs,
    pages_of,
    plotted,
    scores,
    shipped,
    without_figures,
)

from halting.render.style import print_style
from halting.report.build import build_report
from halting.report.paper import FIGURE_3_KERNELS
from halting.report.studies import STUDIES, studies_in
from halting.report.study import difference_table

ADDED = {"kernels": list(FIGURE_3_KERNELS), "added_edges": [10, 20, 50, 100]}
NAMED = {study.name: study for study in STUDIES}
COSTS = NAMED["lambda-c"]


def differences(name, *runs):
    """Return each difference on the first dataset, in whole points, with its verdict."""
    rows = difference_table(NAMED[name].differences, evidence_of(*runs)).rows
    cells = [row[1].replace(" (1 repetition)", "") for row in rows]
    return [(round(float(cell.split()[0])), cell.partition(": ")[2]) for cell in cells]


def capped(series, cost):
    """K_GR halts under the paper's cap, and not above it."""
    return 0.6 if series.kernel == "geometric" and cost > 128 else 0.3


def peaked(series, cost):
    return 0.6 if series.params["lambda"] == 1e-2 and cost == 512 else 0.3


def test_the_cap_is_blamed_only_if_lifting_it_helps(tmp_path):
    run = over_costs(tmp_path, capped)
    assert differences("lambda-c", run) == [(0, "unclear"), *[(30, "gain")] * 3]
    table = COSTS.table(evidence_of(run))
    assert table.header[2] == "K_GR, all C" and len(table.rows) == 5
    for row in table.rows:
        assert list(map(float, row[2:])) == pytest.approx([60, 30, 30, 30], abs=0.11)
    left = COSTS.figure(evidence_of(run)).axes[0]
    assert left.containers[0][0].get_ydata() == pytest.approx([30] * 8 + [60] * 3, abs=0.11)
    both_gain = over_costs(tmp_path, lambda _, cost: 0.6 if cost > 128 else 0.3)
    assert differences("lambda-c", both_gain)[2:] == [(0, "unclear"), (30, "gain")]


def test_the_figure_has_a_glyph_for_every_character(tmp_path, caplog):
    with print_style():
        figure = COSTS.figure(evidence_of(over_costs(tmp_path, capped)))
        figure.draw_without_rendering()
    assert "glyph" not in caplog.text
    assert figure.subfigs[1].legends[0].get_texts()[-1].get_text().endswith("C ≤ 2$^{7}$")


def falls(run):
    """Return the rows of the values of λ at which the accuracy falls again."""
    return [row for row in COSTS.caveats(evidence_of(run)).rows if row[-1]]


def test_a_fall_is_put_down_to_overfitting_only_when_other_causes_are_excluded(tmp_path):
    def fall(accuracy_of, **options):
        [row] = falls(over_costs(tmp_path, accuracy_of, **options))
        return row

    def sensitive(series, cost):
        return peaked(series, cost) - 0.1 * (series.params.get("tolerance") == 1e-13)

    assert not falls(over_costs(tmp_path, capped))
    assert fall(peaked)[1:4] == ["10⁻²", "60.0 % at C = 2⁹", "30.0 % at C = 2¹³"]
    assert "overfitting" in fall(peaked)[-1] and "rounding" in fall(sensitive)[-1]
    assert "converge" in fall(peaked, unconverged=(0,) * 10 + (1,))[-1]


def test_fits_that_fell_short_flag_only_the_caps_that_they_lie_under(tmp_path):
    run = over_costs(tmp_path, capped, unconverged=(0,) * 10 + (1,))
    row = COSTS.table(evidence_of(run)).rows[0]
    assert ["†" in cell for cell in row[2:]] == [True, False, False, False]
    assert ["†" in one for _, one in differences("lambda-c", run)] == [False, True, True, True]


def test_a_study_waits_for_a_repetition_and_does_not_wait_for_its_check(tmp_path):
    run = over_costs(tmp_path, peaked)
    for series in run.entry.series:
        if series.params.get("tolerance") == 1e-13:
            del run.records[series.key, 0, 9]
    [row] = falls(run)
    assert row[-2] == "n/a" and "rounding" in row[-1]
    del run.records[run.entry.series[0].key, 0, 9]
    assert not studies_in(evidence_of(run))


def test_the_control_stands_beside_the_real_edges_and_counts_towards_no_verdict(tmp_path):
    def run(name, walks, **options):
        score = noisy(lambda series: walks if series.kernel == "geometric" else 0.25, noise=0.001)
        return made_up(tmp_path / name, "ENZYMES", score, write=True, **ADDED, **options)

    control = run("control", 0.35, replace_edges=True, redraw_edges=True)
    assert differences("replaced-edges", control) == [(10, "gain")]
    assert "Verdict" not in without_figures(tmp_path)
    real = run("real", 0.4)
    assert differences("replaced-edges", control, real) == [(10, "gain"), (5, "gain"), (5, "gain")]
    table = NAMED["replaced-edges"].table(evidence_of(control, real))
    assert list(map(float, table.rows[-1][1:])) == pytest.approx([100, 35, 25, 25, 40, 25], 0.01)
    assert differences("replaced-edges", run("flat", 0.2, replace_edges=True)) == [(-5, "loss")]


def test_the_oriented_product_stands_between_the_definition_and_its_control(tmp_path):
    means = {"enzymes": 0.38, "enzymes-oriented": 0.45, "enzymes-renumbered": 0.3}
    runs = [shipped(tmp_path, name, lambda *_, a=a: scores(a)) for name, a in means.items()]
    assert differences("oriented", *runs) == [(7, "gain")] * 2 + [(-15, "loss")] * 2
    table = NAMED["oriented"].table(evidence_of(*runs))
    assert table.rows[-1] == ["ENZYMES", "", "10", "38.00", "45.00", "30.00", "46.7 ± 1.0"]
    assert not evidence_of(*runs[1:]).runs["figure-1"]


def test_a_studys_files_come_and_go_with_its_run(tmp_path):
    over_costs(tmp_path / "study", capped, write=True)
    build_report(tmp_path, n_jobs=1)
    assert "## Halting and the cap on C" in pages_of(tmp_path)
    rows = plotted(tmp_path / "lambda-c.csv", panel="C", series="K_GR, λ = max")
    assert [float(row["x"]) for row in rows] == LONG_COSTS
    assert float(rows[-1]["y"]) == pytest.approx(60, abs=0.11)
    made_up(tmp_path / "study", kernels=["histogram"], write=True)
    assert "cap on C" not in without_figures(tmp_path) and not list(tmp_path.glob("lambda-c.*"))


ACCURACIES = {"geometric": 0.4, "k-step": 0.45, "marginalized": 0.38, "node-centric": 0.55}


def score(series, *_):
    if "vertex_gamma" in series.params:
        return scores(0.7 + 0.01 * series.params["steps"])
    onward = 0.02 * (series.params.get("backtracking") is False)
    return scores(ACCURACIES.get(series.kernel, 0.5) + onward)


def test_the_shipped_configs_give_the_studies_of_walks_and_attributes(tmp_path):
    names = ("enzymes-walks", "mutag-walks", "nci1-walks", "enzymes-attributes")
    runs = [shipped(tmp_path, name, score, write=True, outer_folds=2) for name in names]
    gains = [(2, "gain"), (-2, "loss"), (10, "gain"), (5, "gain")]
    assert differences("walks", *runs) == gains
    assert differences("attributes", *runs) == [(28, "gain"), (3, "gain")]
    build_report(tmp_path)
    report = pages_of(tmp_path)
    for fact in [
        "| Difference | ENZYMES | NCI1 | MUTAG |",
        "K_NC steps {2, 4} × alpha {0.01, 0.1, 1, 1000} × beta {0};",
        "largest steps (3)",
        "(walks.png)",
        "(attributes.png)",
    ]:
        assert fact in report
    assert "| NCI1 | K×ᵏ | 45.00 | 47.00 |" in (tmp_path / "walks.md").read_text("utf-8")
    [row] = plotted(tmp_path / "walks.csv", dataset="NCI1", series="Without backtracking")
    assert (row["x"], row["y"]) == ("k-step", "47.0")
    [row] = plotted(tmp_path / "attributes.csv", series="With attributes", x="2")
    assert row["y"] == "72.0"
    assert "Verdict" not in report


@pytest.mark.parametrize("study", ["walks", "attributes"])
def test_a_gain_within_its_interval_is_not_called_one(tmp_path, study):
    def uneven(series, _, fold):
        plain = series.kernel in ("geometric", "weisfeiler-lehman")
        return scores(0.5 if plain or series.params.get("steps") == 0 else 0.6 if fold else 0.42)

    found = differences(study, shipped(tmp_path, f"enzymes-{study}", uneven, outer_folds=2))
    assert set(found) == {(0, "unclear"), (1, "unclear")}


@pytest.mark.parametrize("study", ["walks", "attributes"])
def test_other_and_unfinished_runs_make_no_study(tmp_path, study):
    name = f"enzymes-{study}"
    assert list(studies_in(evidence_of(shipped(tmp_path, name)))) == [study]
    others = [
        shipped(tmp_path, name, lambda series, _, fold: score(series) if fold else None),
        shipped(tmp_path, name, added_edges=[10]),
        shipped(tmp_path, name, kernels={"k-step": {"steps": [1, 2], "vertex_gamma": [0, 1]}}),
        shipped(tmp_path, "enzymes"),
    ]
    assert not studies_in(evidence_of(*others))
