"""Our accuracies beside the paper's, on scores made up from the paper's own."""

from collections import Counter

import numpy as np
import pytest
from report_runs import evidence_of, made_up, plotted, scores, shipped, without_figures

from halting.render.markup import Bold
from halting.render.plotted import write_data
from halting.report import comparison
from halting.report.figures import figure_1, figure_3
from halting.report.paper import FIGURE_3_KERNELS, PUBLISHED, published
from halting.report.studies import TRIALS

AXES = {"geometric": "lambda", "histogram": "lambda", "k-step": "steps"}


def papers(dataset, shift=lambda _: 0):
    """Return a scorer that gives the paper's curves, and else its bars, plus some points."""

    def score(series, *_):
        axis = AXES.get(series.kernel, "")
        value = series.params.get(axis, "")
        one = published(dataset=dataset, kernel=series.kernel, parameter=axis, value=value)[0]
        return scores((one.mean + shift(series)) / 100)

    return score


def column(table, dataset):
    return {row[0]: row[table.header.index(dataset)] for row in table.rows}


def test_the_papers_values_are_all_there_once():
    assert Counter(one.figure for one in PUBLISHED) == {"1i": 40, "1ii": 50, "1iii": 50, "3": 33}
    assert len({one[:5] for one in PUBLISHED}) == 173
    assert published(dataset="ENZYMES", kernel="geometric", value="max")[0][-2:] == (45.2, 1.3)


def test_a_difference_is_ours_minus_the_papers(tmp_path):
    shifts = {"edge-histogram": -2.1, "vertex-histogram": 1.0, "weisfeiler-lehman": 1.1}
    score = papers("NCI1", lambda one: shifts.get(one.kernel, 0))
    evidence = evidence_of(made_up(tmp_path, "NCI1", score, repetitions=10))
    bars, cells = comparison.bars(evidence), column(comparison.bar_table(evidence), "NCI1")
    assert [comparison.within(bars, points) for points in (1, 2, 3)] == [6, 7, 8]
    assert comparison.beyond(bars, 2) == ["K_EH on NCI1 (-2.1)"]
    assert [cells[one] for one in shifts] == ["62.1 (-2.1)", "65.9 (+1.0)", "87.2 (+1.1)"]
    assert [isinstance(cells[one], Bold) for one in shifts] == [True, False, True]
    assert len(comparison.value_table(evidence).rows) == 8 + 10 + 10


def test_a_curve_has_a_distance_only_when_it_is_whole(tmp_path):
    score = papers("NCI1", lambda one: (-1) ** one.params.get("steps", 0) * 2)
    run = made_up(tmp_path, "NCI1", score, repetitions=2)
    assert column(comparison.curve_table(evidence_of(run)), "NCI1")["K×ᵏ by k"] == (
        "2.0 (2 repetitions)"
    )
    last = next(one for one in run.entry.series if one.params == {"steps": 10})
    for repetition in range(2):
        del run.records[last.key, repetition, 0]
    assert "K×ᵏ by k" not in column(comparison.curve_table(evidence_of(run)), "NCI1")


@pytest.mark.parametrize(
    ("defined", "oriented", "closer"),
    [(3, -1, "oriented"), (-1, 3, "the definition"), (1.2, 1, "neither"), (1, 1.2, "neither")],
)
def test_a_product_is_closer_only_by_more_than_chance(tmp_path, defined, oriented, closer):
    runs = [
        shipped(tmp_path, "dd", papers("DD", lambda _: defined), repetitions=4),
        shipped(tmp_path, "dd-oriented", papers("DD", lambda _: oriented), repetitions=3),
    ]
    table = comparison.product_table(evidence_of(*runs))
    *cells, chance, verdict = column(table, "D&D").values()
    assert verdict == closer and cells == [
        f"{abs(defined):.1f} (4 repetitions)",
        f"{abs(oriented):.1f} (3 repetitions)",
        "not run",
    ]
    curves = published(dataset="DD", kernel="geometric", parameter="lambda")
    sds = [one.sd for one in curves + published(dataset="DD", parameter="steps")]
    draws = np.random.default_rng(0).normal(0, sds, (13, 1000, 15))
    simulated = abs(draws[:10].mean(0) - draws[10:].mean(0)).mean()
    assert float(chance) == pytest.approx(simulated, abs=0.055)
    assert column(table, "NCI1")["Closer"] == ""


@pytest.mark.parametrize(
    ("ours", "tried", "verdicts"), [(15, 1, ["explained"]), (15, -1.1, ["open"]), (1, 0, [])]
)
def test_a_trial_explains_a_difference_only_by_removing_it(tmp_path, ours, tried, verdicts):
    def capped(*_):
        return scores((60.1 + tried) / 100, capped=3)

    plain = shipped(tmp_path, "dd", papers("DD", lambda _: ours))
    evidence = evidence_of(plain, shipped(tmp_path, "dd-libsvm", capped))
    rows = comparison.trial_table(evidence, TRIALS).rows
    assert [row[-1] for row in rows] == verdicts
    for row in rows:
        assert row[1:3] == ["60.1", "75.1"] and "30 of 100" in row[3] and "†" in row[5]


def test_the_shipped_configs_give_every_trial(tmp_path):
    names = ["dd", "dd-libsvm", "dd-oriented", "mutag", "mutag-libsvm", "mutag-oriented"]
    names += ["enzymes", "enzymes-libsvm", "enzymes-oriented-added-edges"]
    names += [f"{name}-added-edges" for name in ("enzymes", "nci1", "nci109")]
    runs = [shipped(tmp_path, name, lambda *_: scores(0.1)) for name in names]
    assert len(comparison.trial_table(evidence_of(*runs), TRIALS).rows) == len(TRIALS)


@pytest.mark.parametrize(
    ("options", "compared"),
    [
        ({}, True),
        ({"edition": "tu"}, False),
        ({"normalize": True}, False),
        ({"orient_edges": True}, False),
        ({"read_options": {"class_file": "mine.csv"}}, False),
        ({"name": "mine"}, False),
    ],
    ids=str,
)
def test_only_the_papers_protocol_is_compared_with_it(tmp_path, options, compared):
    options = {"name": "NCI1", "added_edges": [10, 20, 50, 100], "write": True} | options
    run = made_up(tmp_path / "run", **options)
    assert ("Every value of the paper" in without_figures(tmp_path)) == compared
    assert (tmp_path / "differences.md").exists() == compared
    for draw, x, mean in [(figure_1, "0.0625", "80.5"), (figure_3, "10.0", "67.3")]:
        figure = draw([run], FIGURE_3_KERNELS)
        write_data(figure, tmp_path / "figure")
        rows = plotted(tmp_path / "figure.csv", series="geometric (paper)", x=x)
        assert [row["y"] for row in rows] == [mean] * compared
        lines = [line for axes in figure.axes for line in axes.lines if line.get_marker() == "x"]
        assert any(float(mean) in line.get_ydata() for line in lines) == compared
        assert bool(lines) == compared
