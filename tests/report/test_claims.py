from pathlib import Path

import numpy as np
import pytest
from report_runs import as_the_paper_says, made_up, noisy, scores, survey
from scipy import stats

from halting.report.accuracy import Accuracy
from halting.report.claims import Comparison, judge
from halting.report.paper import FIGURE_3_KERNELS, MAIN, SUPPLEMENT, Reproduction
from halting.report.summary import contrary_table, verdict_table

ADDED = {"kernels": list(FIGURE_3_KERNELS), "added_edges": [10, 20, 50, 100]}


def main_runs(name, accuracy_of=as_the_paper_says, **changes):
    plain = made_up(Path(name), name, noisy(accuracy_of), survey(name, **changes))
    return [plain, made_up(Path(f"{name}-added"), name, noisy(accuracy_of), **ADDED)]


@pytest.fixture(scope="module")
def agreeing():
    runs = {name: main_runs(name) for name in MAIN}
    return runs | {name: [made_up(Path(name), name, survey=survey(name))] for name in SUPPLEMENT}


def outcomes(runs):
    claims = judge(Reproduction.of([run for group in runs.values() for run in group]))
    return {number: claim.outcome() for number, claim in enumerate(claims, 1)}


def other_than_holds(runs):
    return {number: outcome for number, outcome in outcomes(runs).items() if outcome != "holds"}


@pytest.mark.parametrize(
    ("mean", "spread", "equal", "family", "verdict"),
    [
        (3, 1, False, 20, "holds"),
        (0.5, 1, False, 1, "inconclusive"),
        (-1.5, 1, False, 1, "does not hold"),
        (-1.5, 1, False, 20, "inconclusive"),
        (0, 0, False, 1, "does not hold"),
        (0, 0, True, 1, "holds"),
        (1, 1, True, 1, "holds"),
        (0, 5, True, 1, "inconclusive"),
        (-6, 1, True, 20, "does not hold"),
    ],
)
def test_rules(mean, spread, equal, family, verdict):
    differences = Accuracy({0: (mean + spread * np.tile([1, -1], 5)) / 100})
    assert Comparison("", "", ((1, differences),), equal).check(family).verdict == verdict


def test_results_like_the_papers_confirm_every_claim(agreeing):
    assert list(outcomes(agreeing).values()) == ["holds"] * 10


def test_missing_results_confirm_nothing(agreeing):
    assert set(outcomes({}).values()) == {"not run"}
    partial = other_than_holds(agreeing | {"NCI109": []})
    assert partial == dict.fromkeys(range(1, 10), "inconclusive")


@pytest.mark.parametrize(
    ("claim", "kernel", "value", "level", "accuracy"),
    [
        (3, "weisfeiler-lehman", None, 0, 0.75),
        (5, "gaussian-vertex-edge-histogram", None, 0, 0.72),
        (6, "geometric", 1e-3, 0, 0.7),
        (6, "weisfeiler-lehman", None, 0, 0.99),
        (7, "k-step", 3, 0, 0.65),
        (9, "geometric", "max", 100, 0.72),
    ],
)
def test_a_contrary_accuracy_refutes_its_claim(agreeing, claim, kernel, value, level, accuracy):
    def changed(series):
        chosen = (series.kernel, series.added_edges) == (kernel, level)
        chosen &= value is None or value in series.params.values()
        return accuracy if chosen else as_the_paper_says(series)

    runs = agreeing | {"ENZYMES": main_runs("ENZYMES", changed)}
    assert other_than_holds(runs) == {claim: "does not hold"}


def test_a_strong_baseline_refutes_the_claims_that_it_is_beaten(agreeing):
    def changed(series):
        return 0.83 if series.kernel == "edge-histogram" else as_the_paper_says(series)

    runs = agreeing | {"NCI1": main_runs("NCI1", changed)}
    assert other_than_holds(runs) == {4: "does not hold", 5: "does not hold"}


def test_a_contrary_survey_and_a_significant_difference_refute_theirs(agreeing):
    checks = survey("NCI1")["checks"] | {"corollary_2": 1}
    bound = {"mean": 0.001, "median": 0.1}
    runs = agreeing | {
        "NCI1": main_runs("NCI1", max_mean_degree=7.94, checks=checks, bound=bound),
        "DD": [made_up(Path("dd"), "DD", noisy(as_the_paper_says), survey("DD"))],
    }
    assert other_than_holds(runs) == dict.fromkeys((1, 2, 8, 10), "does not hold")


def test_a_verdict_on_unconverged_fits_is_flagged(agreeing):
    run = made_up(Path("dd"), "DD", lambda *_: scores(0.8, unconverged=1), survey("DD"))
    assert other_than_holds(agreeing | {"DD": [run]}) == {10: "holds †"}


def test_an_undecided_check_shows_the_interval_that_spared_it():
    gaps = Accuracy({0: 0.084 + 0.042 * np.array([1, -1] * 5)})
    check = Comparison("ENZYMES", "A ≈ B", ((1, gaps),), equal=True).check(family=12)
    error = 100 * gaps.folds[0].std(ddof=1) * np.sqrt(1 / 10 + 1 / 9)
    plain, corrected = (stats.t.interval(1 - a, 9, 8.4, error) for a in (0.05, 0.05 / 12))
    assert plain[0] > 2.5 > corrected[0] and check.verdict == "inconclusive" and check.doubtful
    intervals = "{:.2f} to {:.2f}; corrected {:.2f} to {:.2f}".format(*plain, *corrected)
    assert check.measured == f"+8.40 ({intervals})"


def summaries(runs):
    paper = Reproduction.of([run for group in runs.values() for run in group])
    claims = judge(paper)
    return verdict_table(claims).rows, contrary_table(claims).rows


def test_the_summary_finds_no_fault_in_results_like_the_papers(agreeing):
    verdicts, contrary = summaries(agreeing)
    assert verdicts[2][-1] == "21 of 21" and not contrary


def test_the_summary_names_what_is_refuted(agreeing):
    def accuracy_of(series):
        if series.kernel == "geometric" and series.params["lambda"] in (1e-3, "max"):
            return 0.7
        return as_the_paper_says(series)

    verdicts, contrary = summaries(agreeing | {"ENZYMES": main_runs("ENZYMES", accuracy_of)})
    assert verdicts[4][-1] == "13 of 14"
    assert contrary[0][:3] == ["5", "K_VEH,G ≈ K_GR", "ENZYMES"]
