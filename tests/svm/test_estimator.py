import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from halting import HaltingError, KernelSVC
from halting.svm.multiclass import OneAgainstOne


def blobs(n_classes, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.choice(n_classes, 110, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    x = rng.normal(size=(110, 3)) + rng.normal(size=(n_classes, 3))[codes]
    gram = np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / 2)
    return gram[:80, :80], np.array(list("dcab"))[codes[:80]], gram[80:, :80]


@pytest.mark.parametrize("solver", ["auto", "newton", "libsvm"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"c": 3.0}])
@pytest.mark.parametrize(("n_classes", "shape"), [(2, "ovr"), (4, "ovr"), (4, "ovo")])
def test_drop_in_for_svc(solver, class_weight, n_classes, shape):
    gram, y, new = blobs(n_classes)
    options = {"C": 2, "kernel": "precomputed", "tol": 1e-5, "class_weight": class_weight}
    theirs = SVC(**options, decision_function_shape=shape).fit(gram, y)
    ours = KernelSVC(**options, decision_function_shape=shape, solver=solver).fit(gram, y)
    for name in ("classes_", "support_", "n_support_", "class_weight_"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-3)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    np.testing.assert_allclose(
        ours.decision_function(new), theirs.decision_function(new), atol=1e-4
    )
    assert np.array_equal(ours.predict(new), theirs.predict(new))


def test_identical_samples_of_opposite_classes_keep_their_multipliers():
    x = np.array([[0.0], [1], [2], [2], [3], [4]])
    y = np.array([0, 0, 0, 1, 1, 1])
    svc = KernelSVC(C=4, solver="newton", class_weight={0: 1, 1: 2}).fit(x @ x.T, y)
    theirs = SVC(C=4, kernel="precomputed", class_weight={0: 1, 1: 2}).fit(x @ x.T, y)
    assert svc.dual_coef_[0, list(svc.support_).index(2)] == -4
    from_dual = (x @ x.T)[:, svc.support_] @ svc.dual_coef_[0] + svc.intercept_
    np.testing.assert_allclose(from_dual, svc.decision_function(x @ x.T), atol=1e-9)
    np.testing.assert_allclose(from_dual, theirs.decision_function(x @ x.T), atol=5e-3)


def test_grid_search_and_pickle():
    gram, y, new = blobs(2)
    search = GridSearchCV(KernelSVC(), {"C": [0.01, 1000]}, cv=3).fit(gram, y)
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(new), search.predict(new))


def hopeless_for_libsvm():
    rng = np.random.default_rng(0)
    x = rng.poisson(3, (16, 2)) * 4096.0
    return x @ x.T, np.arange(16) % 2


def test_libsvm_cap_is_counted_and_newton_converges():
    gram, y = hopeless_for_libsvm()
    fits = OneAgainstOne(gram, y, solver="libsvm").fit(y >= 0, np.array([1e-9, 8.0]))
    assert fits.capped == 1
    assert (fits.violations <= 1e-3).tolist() == [[True, False]]
    assert KernelSVC(C=8).fit(gram, y).converged_


def test_warns_when_precision_runs_out():
    gram, y = hopeless_for_libsvm()
    with pytest.warns(ConvergenceWarning, match="KKT violation"):
        svc = KernelSVC(C=1e12).fit(gram * 1e6 / 3, y)
    assert not svc.converged_ and svc.violation_ > 1e-3


@pytest.mark.parametrize("gram", [np.zeros((6, 6)), np.ones((6, 6)), -np.eye(6)])
def test_degenerate_matrices(gram):
    svc = KernelSVC(solver="newton").fit(gram, [0, 0, 0, 0, 1, 1])
    assert svc.converged_ and np.isfinite(svc.decision_function(gram)).all()


@pytest.mark.parametrize(
    ("options", "gram", "y", "message"),
    [
        ({"C": 0}, np.eye(2), [0, 1], "C must be a positive number"),
        ({"solver": "newtn"}, np.eye(2), [0, 1], "Did you mean 'newton'"),
        ({"class_weight": {0: 0}}, np.eye(2), [0, 1], "class_weight must be positive"),
        ({}, np.eye(2), [1, 1], "only one class"),
        ({}, np.ones((2, 3)), [0, 1], "square"),
        ({}, np.tri(2), [0, 1], "not symmetric"),
        ({"solver": "libsvm"}, 1e40 * np.eye(2), [0, 1], "single-precision"),
    ],
)
def test_bad_input(options, gram, y, message):
    with pytest.raises(HaltingError, match=message):
        KernelSVC(**options).fit(gram, y)
