"""The search against plain scikit-learn loops."""

import numpy as np
import pytest
from plain_ridge import CentredRidge
from scipy.sparse import csr_array
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC, LinearSVC

from halting.selection.folds import KEPT, TEST, UNUSED
from halting.selection.learners import Goal
from halting.selection.metrics import METRICS
from halting.selection.search import Validation, evaluate

SCORERS = {
    "accuracy": "accuracy",
    "balanced-accuracy": "balanced_accuracy",
    "roc-auc": "roc_auc",
    "average-precision": "average_precision",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "r2": "r2",
}
COSTS = np.array([0.01, 0.3, 4.0])
RNG = np.random.default_rng(0)
X = RNG.normal(size=(130, 6))
GRAM = X @ X.T
TARGETS = 50 + X[:, 0] - 2 * X[:, 1] + RNG.normal(size=130)
TWO, THREE = (TARGETS > 51.5).astype(int), np.digitize(TARGETS, [49, 51.5])
FOLDS = np.array([0, 1, 2, TEST, 0, 1, 2, TEST, KEPT, UNUSED] * 13)
TRAIN, HELD = np.flatnonzero(~np.isin(FOLDS, [TEST, UNUSED])), np.flatnonzero(FOLDS == TEST)


def assert_equals_grid_search(scores, estimator, matrix, y, name, tolerance):
    """`matrix` has a row for each sample, and the columns that the estimator takes."""
    split = PredefinedSplit(np.maximum(FOLDS[TRAIN], -1))
    search = GridSearchCV(estimator, {"C": COSTS}, scoring=SCORERS[name], cv=split)
    search.fit(matrix[TRAIN], y[TRAIN])
    sign = METRICS[name].sign
    assert scores.inner_scores == pytest.approx(
        search.cv_results_["mean_test_score"], abs=tolerance
    )
    assert search.best_params_["C"] == scores.C
    assert sign * scores.value == pytest.approx(search.score(matrix[HELD], y[HELD]), abs=tolerance)
    dummy = (DummyRegressor if METRICS[name].regression else DummyClassifier)().fit(
        X[TRAIN], y[TRAIN]
    )
    assert sign * scores.baseline == pytest.approx(
        get_scorer(SCORERS[name])(dummy, X[HELD], y[HELD])
    )
    assert (scores.unconverged, scores.train_size) == (0, len(TRAIN))


def run(matrix, y, name, solver="auto", costs=COSTS, **goal):
    return evaluate(matrix, y, FOLDS, costs, solver, Goal(METRICS[name], detailed=True, **goal))


@pytest.mark.parametrize(
    ("weight", "theirs"), [(None, None), ("balanced", "balanced"), ((1.0, 5.0), {1: 5})]
)
@pytest.mark.parametrize("name", list(SCORERS)[:4])
@pytest.mark.parametrize("method", ["gram", "features"])
def test_classification(name, method, weight, theirs):
    if method == "gram":
        ours, matrix, svm = GRAM, GRAM[:, TRAIN], SVC(kernel="precomputed")
    else:
        ours, matrix, svm = csr_array(X), X, LinearSVC(dual=False)
    scores = run(ours, TWO, name, class_weight=weight, method=method)
    # Two solvers that stop at a tolerance may rank a pair of near-equal scores differently,
    # which moves the mean over three folds of 26 samples by up to about a hundredth.
    tolerance = 0.02 if method == "gram" and METRICS[name].reads == "scores" else 1e-8
    svm.set_params(class_weight=theirs)
    assert_equals_grid_search(scores, svm, matrix, TWO, name, tolerance)


@pytest.mark.parametrize("name", list(SCORERS)[4:])
@pytest.mark.parametrize(
    ("method", "matrix"), [("gram", GRAM), ("features", csr_array(X)), ("landmarks", X)]
)
def test_regression_is_kernel_ridge_by_every_method(name, method, matrix):
    scores = run(matrix, TARGETS, name, method=method)
    assert_equals_grid_search(scores, CentredRidge(), GRAM[:, TRAIN], TARGETS, name, 1e-6)


@pytest.mark.parametrize("method", ["gram", "features"])
def test_a_sum_of_counts_is_learnt_exactly(method):
    counts = np.random.default_rng(0).integers(5, size=(130, 3)).astype(float)
    matrix = counts @ counts.T if method == "gram" else csr_array(counts)
    scores = run(matrix, 1e6 + counts @ [1, 2, 3], "rmse", costs=np.array([1e4]), method=method)
    assert max(scores.value, -scores.inner_scores[0]) < 1e-4


@pytest.mark.filterwarnings("ignore:Singular matrix")
def test_ridge_on_an_indefinite_matrix():
    gram = np.tanh(GRAM / 4)
    assert np.linalg.eigvalsh(gram)[0] < -1 / COSTS[-1]
    assert_equals_grid_search(
        run(gram, TARGETS, "r2"), CentredRidge(), gram[:, TRAIN], TARGETS, "r2", 1e-6
    )


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_ridge_does_not_depend_on_the_kernels_scale(scale):
    scaled = run(GRAM * scale, TARGETS, "rmse", costs=COSTS / scale)
    assert scaled.inner_scores == pytest.approx(run(GRAM, TARGETS, "rmse").inner_scores)


def test_a_penalty_lost_in_rounding_is_flagged():
    scores = run(GRAM, TARGETS, "rmse", costs=np.array([1.0, 1e20]))
    assert scores.unconverged_by_cost == (0, 4)
    assert scores.C == 1


@pytest.mark.filterwarnings("ignore:Liblinear failed")
def test_linear_fits_that_stop_early_are_flagged(monkeypatch):
    def one_step(fit):
        return lambda self, *data, **options: fit(self.set_params(max_iter=1), *data, **options)

    for learner in (LinearSVC, Ridge):
        monkeypatch.setattr(learner, "fit", one_step(learner.fit))
    for y, name in ((TWO, "accuracy"), (TARGETS, "rmse")):
        scores = run(csr_array(X), y, name, method="features")
        assert scores.unconverged > 0 and scores.capped == scores.fits


def test_features_that_say_nothing_are_not_flagged():
    constant = csr_array(np.full((130, 2), 0.3))
    assert run(constant, TARGETS, "rmse", method="features").unconverged == 0
    assert (
        run(constant, TWO, "accuracy", method="features", class_weight="balanced").unconverged == 0
    )


@pytest.mark.parametrize("solver", ["auto", "libsvm"])
def test_scores_of_three_classes_are_mean_margins(solver):
    scores = run(GRAM, THREE, "roc-auc", solver, predictions=True)
    svc = SVC(kernel="precomputed", C=scores.C, decision_function_shape="ovo", tol=1e-6)
    block = GRAM[np.ix_(HELD, TRAIN)]
    ab, ac, bc = svc.fit(GRAM[np.ix_(TRAIN, TRAIN)], THREE[TRAIN]).decision_function(block).T
    margins = np.column_stack([ab + ac, bc - ab, -ac - bc]) / 2
    np.testing.assert_allclose(scores.predictions.scores, margins, atol=5e-3)
    assert scores.predictions.predicted == tuple(svc.predict(block))
    assert scores.value == pytest.approx(roc_auc_score(np.eye(3)[THREE[HELD]], margins))


@pytest.mark.parametrize(("method", "matrix"), [("gram", GRAM), ("features", X)])
def test_a_class_that_training_lacks_is_never_predicted(method, matrix):
    y = np.where(np.arange(130) == HELD[0], 1, 2 * TWO)
    made = run(matrix, y, "balanced-accuracy", method=method, predictions=True).predictions
    assert set(made.predicted) == {0, 2}
    assert {row[1] for row in made.scores} == {-1}


def test_three_classes_by_features_equal_one_against_rest():
    scores = run(X, THREE, "accuracy", method="features")
    assert_equals_grid_search(scores, LinearSVC(dual=False), X, THREE, "accuracy", 1e-8)


@pytest.mark.parametrize(("name", "y"), [("rmse", TARGETS), ("roc-auc", TWO)])
def test_shuffled_targets_give_the_baseline(name, y):
    costs = np.array([1e-4, 0.01, 1.0])
    shuffles = (np.random.default_rng(seed).permutation(y) for seed in range(30))
    results = [run(GRAM, one, name, costs=costs) for one in shuffles]
    baseline = np.mean([one.baseline for one in results])
    assert np.mean([one.value for one in results]) == pytest.approx(baseline, rel=0.1)
    assert run(GRAM, y, name).value != pytest.approx(baseline, rel=0.4)


@pytest.mark.parametrize("goal", [Goal(METRICS["roc-auc"]), Goal(calibrated=True)])
def test_inner_scores_do_not_depend_on_the_held_out_classes(goal):
    gram = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / 20000)  # scores differ by less than tol
    classes, folds = (np.arange(130) < 45).astype(int), np.arange(130) % 10
    first, second = (
        Validation(gram, truth, folds, COSTS, goal=goal).held_out()[0][1]
        for truth in (classes, np.where(folds == 0, 1 - classes, classes))
    )
    for one, other in zip(first, second, strict=True):
        assert np.array_equal(one.scores, other.scores)
