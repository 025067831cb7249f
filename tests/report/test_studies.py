"""The studies beyond the paper, on made-up scores."""

import pytest
from report_runs import LONG_COSTS, made_up, noisy, over_costs, pages_of, scores, without_figures

from halting.render.style import print_style
from halting.report.build import build_report
from halting.report.paper import FIGURE_3_KERNELS, Reproduction
from halting.report.studies import STUDIES
from halting.selection.config import find_config, read_config

ADDED = {"kernels": list(FIGURE_3_KERNELS), "added_edges": [10, 20, 50, 100]}


def find(name, *runs):
    [study] = [one for one in STUDIES if one.name == name]
    return study.find(runs, Reproduction.of(runs))


def differences(found):
    """Return each difference on the first dataset, in whole points, with its verdict."""
    cells = [row[1] for row in found.differences().rows[:-1]]
    return [(round(float(cell.split()[0])), cell.partition(": ")[2]) for cell in cells]


def capped(series, cost):
    """K_GR halts under the paper's cap, and not above it."""
    return 0.6 if series.kernel == "geometric" and cost > 128 else 0.3


def peaked(series, cost):
    return 0.6 if series.params["lambda"] == 1e-2 and cost == 512 else 0.3


def test_the_cap_is_blamed_only_if_lifting_it_helps(tmp_path):
    found = find("lambda-c", over_costs(tmp_path, capped))
    assert differences(found) == [(0, "unclear"), *[(30, "gain")] * 3]
    for row in found.table().rows:
        assert list(map(float, row[2:6])) == pytest.approx([30, 30, 30, 60], abs=0.11)
    left = found.figure().axes[0]
    assert left.containers[-1][0].get_ydata() == pytest.approx([30] * 8 + [60] * 3, abs=0.11)
    both_gain = find("lambda-c", over_costs(tmp_path, lambda _, cost: 0.6 if cost > 128 else 0.3))
    assert differences(both_gain)[2:] == [(0, "unclear"), (30, "gain")]


def test_the_figure_has_a_glyph_for_every_character(tmp_path, caplog):
    with print_style():
        figure = find("lambda-c", over_costs(tmp_path, capped)).figure()
        figure.draw_without_rendering()
    assert "glyph" not in caplog.text
    assert figure.axes[1].get_legend().get_texts()[1].get_text().endswith("C ≤ $2^{7}$")


def test_a_fall_is_put_down_to_overfitting_only_when_other_causes_are_excluded(tmp_path):
    def fall(accuracy_of, **options):
        [row] = find("lambda-c", over_costs(tmp_path, accuracy_of, **options)).caveats().rows
        return row

    def sensitive(series, cost):
        return peaked(series, cost) - 0.1 * (series.params.get("tolerance") == 1e-13)

    assert find("lambda-c", over_costs(tmp_path, capped)).caveats() is None
    assert fall(peaked)[1:4] == ["0.01", "60.0 % at C = 2⁹", "30.0 % at C = 2¹³"]
    assert "overfitting" in fall(peaked)[4] and "rounding" in fall(sensitive)[4]
    assert "converge" in fall(peaked, unconverged=(0,) * 10 + (1,))[4]


def test_fits_that_fell_short_flag_only_the_caps_that_they_lie_under(tmp_path):
    found = find("lambda-c", over_costs(tmp_path, capped, unconverged=(0,) * 10 + (1,)))
    assert ["†" in cell for cell in found.table().rows[0][2:6]] == [False, False, False, True]
    assert ["†" in verdict for _, verdict in differences(found)] == [False, True, True, True]


def test_a_study_waits_for_a_repetition_and_does_not_wait_for_its_check(tmp_path):
    run = over_costs(tmp_path, peaked)
    for series in run.entry.series:
        if series.params.get("tolerance") == 1e-13:
            del run.records[series.key, 0, 9]
    found = find("lambda-c", run)
    assert {row[-1] for row in found.table().rows} == {""}
    assert "rounding" in found.caveats().rows[0][4]
    del run.records[run.entry.series[0].key, 0, 9]
    assert find("lambda-c", run) is None


def test_the_control_stands_beside_the_real_edges_and_counts_towards_no_verdict(tmp_path):
    def run(name, walks, **options):
        score = noisy(lambda series: walks if series.kernel == "geometric" else 0.25, noise=0.001)
        return made_up(tmp_path / name, "ENZYMES", score, write=True, **ADDED, **options)

    control = run("control", 0.35, replace_edges=True, redraw_edges=True)
    assert differences(find("replaced-edges", control)) == [(10, "gain")]
    assert "Verdict" not in without_figures(tmp_path)
    found = find("replaced-edges", control, run("real", 0.4))
    assert differences(found) == [(10, "gain"), (5, "gain"), (5, "gain")]
    assert "100 added" in found.differences().rows[0][0]
    table = found.table()
    assert list(map(float, table.rows[-1][1:6])) == pytest.approx([100, 25, 25, 35, 40], 0.01)
    assert "real edges" in table.notes[-2] and "one draw" in table.notes[-2]
    titles = [axes.get_title() for axes in found.figure().axes]
    assert titles == ["ENZYMES", "ENZYMES, edges replaced"]
    flat = run("flat", 0.2, replace_edges=True)
    assert differences(find("replaced-edges", flat)) == [(-5, "loss")]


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


ACCURACIES = {"geometric": 0.4, "k-step": 0.45, "marginalized": 0.38, "node-centric": 0.55}


def score(series, *_):
    if "vertex_gamma" in series.params:
        return scores(0.7 + 0.01 * series.params["steps"])
    onward = 0.02 * (series.params.get("backtracking") is False)
    return scores(ACCURACIES.get(series.kernel, 0.5) + onward)


def shipped(folder, name, score=score, write=False, **changes):
    config = read_config(find_config(name))
    options = config.model_dump(include={"kernels", "C", "normalize"}) | {"outer_folds": 2}
    return made_up(folder / name, config.dataset, score, write=write, **options | changes)


def test_the_shipped_configs_give_the_studies_of_walks_and_attributes(tmp_path):
    names = ("enzymes-walks", "mutag-walks", "nci1-walks", "enzymes-attributes")
    runs = [shipped(tmp_path, name, write=True) for name in names]
    gains = [(2, "gain"), (-2, "loss"), (10, "gain"), (5, "gain")]
    assert differences(find("walks", *runs)) == gains
    assert differences(find("attributes", *runs)) == [(28, "gain"), (3, "gain")]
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
    assert "| K×ᵏ, no backtracking | 47.00 |" in (tmp_path / "walks.md").read_text("utf-8")
    assert "NCI1,k-step,False,47.0," in (tmp_path / "walks.csv").read_text("utf-8")
    assert "2,True,72.0," in (tmp_path / "attributes.csv").read_text("utf-8")
    assert "verdict" not in report


@pytest.mark.parametrize("study", ["walks", "attributes"])
def test_a_gain_within_its_interval_is_not_called_one(tmp_path, study):
    def uneven(series, _, fold):
        plain = series.kernel in ("geometric", "weisfeiler-lehman")
        return scores(0.5 if plain or series.params.get("steps") == 0 else 0.6 if fold else 0.42)

    found = differences(find(study, shipped(tmp_path, f"enzymes-{study}", uneven)))
    assert set(found) == {(0, "unclear"), (1, "unclear")}


@pytest.mark.parametrize("study", ["walks", "attributes"])
def test_other_and_unfinished_runs_make_no_study(tmp_path, study):
    name = f"enzymes-{study}"
    assert find(study, shipped(tmp_path, name))
    others = [
        shipped(tmp_path, name, lambda series, _, fold: score(series) if fold else None),
        shipped(tmp_path, name, added_edges=[10]),
        shipped(tmp_path, name, kernels={"k-step": {"steps": [1, 2], "vertex_gamma": [0, 1]}}),
        shipped(tmp_path, "enzymes"),
    ]
    assert find(study, *others) is None
