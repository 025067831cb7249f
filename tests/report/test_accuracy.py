from itertools import product

import numpy as np
import pytest
from report_runs import LONG_COSTS, TEST_SIZE, made_up, over_costs, scores
from scipy import stats

from halting.report.accuracy import Accuracy, contrast, grid, kernel_accuracy, select

STEPS = {"kernels": {"k-step": {"steps": [3, 1, 2]}}, "outer_folds": 2}


@pytest.mark.parametrize(
    ("inner", "costs", "chosen"),
    [
        ({3: 0.5, 1: 0.6, 2: 0.7}, {3: 1, 1: 1, 2: 8}, 2),
        ({3: 0.7, 1: 0.7, 2: 0.6}, {3: 8, 1: 2, 2: 1}, 1),
        ({3: 0.7, 1: 0.7, 2: 0.7}, {3: 2, 1: 2, 2: 2}, 3),
    ],
    ids=["best inner score", "then smaller C", "then earlier in the grid"],
)
def test_selection(tmp_path, inner, costs, chosen):
    def score(series, *_):
        k = series.params["steps"]
        return scores(1 - k / 10, inner[k], costs[k])

    folds = kernel_accuracy(made_up(tmp_path, score=score, **STEPS), "k-step").folds
    assert folds[0] == pytest.approx([1 - chosen / 10] * 2)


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


def test_the_test_is_students_with_nadeau_and_bengios_variance():
    a, b = np.random.default_rng(0).uniform(0.6, 0.9, (2, 3, 10))
    first, second = Accuracy(dict(enumerate(a))), Accuracy(dict(enumerate(b[:2])))
    found = contrast((1, first), (-1, second))
    plain = stats.ttest_rel(a[:2].ravel(), b[:2].ravel()).statistic
    corrected = plain * np.sqrt((1 / 20) / (1 / 20 + 1 / 9))
    assert (found.mean / found.error, found.repetitions) == pytest.approx((corrected, 2))
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(corrected), 19))
    assert found.interval(0.05) == pytest.approx(
        stats.t.interval(0.95, 19, found.mean, found.error)
    )
