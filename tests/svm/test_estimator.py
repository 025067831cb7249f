import pickle
import signal
import threading
import tracemalloc
import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from svm_problems import exact_violation, signed_multipliers

from halting import HaltingError, KernelSVC
from halting.svm.multiclass import OneAgainstOne


def blobs(n_classes, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.choice(n_classes, 110, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    x = rng.normal(size=(110, 3)) + rng.normal(size=(n_classes, 3))[codes]
    gram = np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / 2)
    return gram[:80, :80], np.array(list("dcab"))[codes[:80]], gram[80:, :80]


@pytest.mark.parametrize("solver", ["auto", "libsvm"])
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


@pytest.mark.parametrize("n_classes", [2, 4])
def test_pair_coefficients_give_the_decisions(n_classes):
    gram, y, new = blobs(n_classes)
    svc = KernelSVC(decision_function_shape="ovo").fit(gram, y)
    expected = np.squeeze(new[:, svc.support_] @ svc.pair_coef_.T + svc.intercept_)
    np.testing.assert_allclose(svc.decision_function(new), expected, atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_ties_are_broken_as_svc_breaks_them(n_classes):
    rng = np.random.default_rng(0)
    x, y, new = rng.normal(size=(40, 3)), np.arange(40) % n_classes, rng.normal(size=(300, 3))
    options = {"kernel": "precomputed", "tol": 1e-7, "random_state": 0, "cache_size": 500}
    said = {}
    for break_ties in (False, True):
        theirs = SVC(**options, break_ties=break_ties, shrinking=False).fit(x @ x.T, y)
        ours = KernelSVC(**options, break_ties=break_ties, shrinking=False).fit(x @ x.T, y)
        said[break_ties] = ours.predict(new @ x.T)
        assert np.array_equal(said[break_ties], theirs.predict(new @ x.T))
    assert (said[False] != said[True]).any() == (n_classes > 2)
    with pytest.raises(HaltingError, match=r"break_ties.*ovo"):
        ours.set_params(decision_function_shape="ovo").predict(new @ x.T)


def test_max_iter_ends_a_fit_with_a_warning():
    gram, y, _ = blobs(4)
    needed = KernelSVC(C=100).fit(gram, y).n_iter_
    assert needed.shape == (6,) and needed.min() > 5
    with pytest.warns(ConvergenceWarning, match="a larger max_iter"):
        svc = KernelSVC(C=100, max_iter=5).fit(gram, y)
    assert svc.n_iter_.tolist() == [5] * 6 and not svc.converged_
    assert KernelSVC(C=100, max_iter=needed.max() + 1).fit(gram, y).converged_


@pytest.mark.parametrize("power", [-300, -200, -40, -10, 0, 10, 20, 40, 200, 300])
@pytest.mark.parametrize("kind", ["low-rank", "full-rank", "indefinite", "sigmoid"])
def test_any_scale_ends_with_an_answer_or_a_warning(kind, power):
    rng = np.random.default_rng(2)
    x, y, z = rng.normal(size=(40, 2)), rng.integers(2, size=40), rng.normal(size=(40, 40))
    grams = {"low-rank": x @ x.T, "full-rank": z @ z.T, "indefinite": z + z.T}
    gram = grams.get(kind, np.tanh(x @ x.T + 1)) * 10.0**power
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        svc = KernelSVC().fit(gram, y)
    assert [one.category for one in caught] == ([] if svc.converged_ else [ConvergenceWarning])
    assert svc.converged_ or (power > 10 and kind != "full-rank")
    if svc.converged_:
        signs, beta = 2.0 * y - 1, signed_multipliers(svc, 40)
        assert (
            exact_violation(gram, signs, beta, np.minimum(signs, 0), np.maximum(signs, 0)) <= 1e-3
        )


@pytest.mark.parametrize("solver", ["auto", "libsvm"])
def test_ctrl_c_reaches_the_caller_and_ends_the_fit(solver):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1500, 100)), np.arange(1500) % (2 if solver == "auto" else 30)
    others, solvers = set(threading.enumerate()), set()

    def interrupt_the_solver(*_):
        solvers.update(thread for thread in threading.enumerate() if thread.is_alive())
        if solvers - others:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt_the_solver)
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    svc = KernelSVC(C=100, solver=solver)
    try:
        with pytest.raises(KeyboardInterrupt):
            svc.fit(x @ x.T, y)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    [thread] = solvers - others
    thread.join(60)
    assert not thread.is_alive() and not hasattr(svc, "support_")


def test_memory_does_not_grow_as_pairs_times_samples():
    x, y = np.random.default_rng(0).normal(size=(600, 20)), np.arange(600) % 150
    gram = x @ x.T
    tracemalloc.start()
    svc = KernelSVC().fit(gram, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(svc.intercept_) * len(y) / 5
    assert np.array_equal(
        svc.predict(gram[:50]), SVC(kernel="precomputed").fit(gram, y).predict(gram[:50])
    )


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
        ({"C": 0}, np.eye(2), [0, 1], "C .*positive"),
        ({"C": 1e-300, "class_weight": {0: 1e-30}}, np.eye(2), [0, 1], "too small or too large"),
        ({"max_iter": 0}, np.eye(2), [0, 1], "max_iter .*-1.* whole number"),
        ({"max_iter": 5, "solver": "libsvm"}, np.eye(2), [0, 1], "fixed cap"),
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


@pytest.mark.parametrize("cost", [1e-8, 100])
def test_a_point_on_the_boundary_goes_to_the_second_class_and_its_neighbours_do_not(cost):
    for shift in np.random.default_rng(0).normal(size=20):
        x, new = np.array([[-1.0], [1]]) + shift, np.array([[-1e-3], [0], [1e-3]]) + shift
        assert KernelSVC(C=cost).fit(x @ x.T, [0, 1]).predict(new @ x.T).tolist() == [0, 1, 1]


@pytest.mark.parametrize("place", [(0, 0), (69, 69), (3, 68), (68, 3), (40, 31)])
def test_one_bad_entry_is_found_wherever_it_is(place):
    gram, y = np.eye(70), np.arange(70) % 2
    faults = {np.nan: "NaN", np.inf: "infinity"} | (
        {} if len(set(place)) == 1 else {1: "symmetric"}
    )
    for value, message in faults.items():
        gram[place] = value
        with pytest.raises(ValueError if value != 1 else HaltingError, match=message):
            KernelSVC().fit(gram, y)


def test_asymmetry_that_could_move_the_solution_is_averaged_away():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(70, 5)), np.arange(70) % 2
    gram = x @ x.T + 1e-6 * rng.random((70, 70))
    fits = [KernelSVC().fit(matrix, y) for matrix in (gram, (gram + gram.T) / 2)]
    assert np.array_equal(fits[0].dual_coef_, fits[1].dual_coef_)


def test_thousands_of_free_samples_are_factorised_in_several_panels():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2400, 40)), rng.integers(2, size=2400)
    gram = 100 * x @ x.T + np.eye(2400)
    svc = KernelSVC(C=1e4).fit(gram, y)
    margins = (2 * y - 1) * (gram[:, svc.support_] @ svc.dual_coef_[0] + svc.intercept_)
    assert len(svc.support_) > 2000 and abs(svc.dual_coef_).max() < 1e4
    assert margins.min() > 1 - 1e-3 and margins[svc.support_].max() < 1 + 1e-3
