import os
import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest
from dataset_files import BUNDLED
from sklearn.svm import SVC
from svm_problems import (
    KINDS,
    exact_gradient,
    exact_objective,
    exact_violation,
    random_problem,
    signed_multipliers,
)

import halting
from halting.selection.workers import local_executor
from halting.svm.multiclass import OneAgainstOne

COSTS = 2.0 ** np.arange(-7, 8, 2)
pytestmark = pytest.mark.filterwarnings("ignore:Solver terminated early")


def two_classes(gram, y):
    return OneAgainstOne(gram, (y < 0).astype(int))


def check_against_libsvm(gram, y, cost):
    fits = two_classes(gram, y).fit(y != 0, np.array([cost]))
    net, paired = fits.coefficients[0].sum(axis=0), cost * fits.paired.sum(axis=0)
    low, high = np.minimum(cost * y, 0), np.maximum(cost * y, 0)
    assert (low - paired <= net).all() and (net <= high - paired).all()
    assert abs(net.sum()) <= 1e-10 * abs(net).sum()
    assert not any(np.array(exact_gradient(gram, y, paired)) - y.astype(int))
    violation = exact_violation(gram, y, net, low - paired, high - paired)
    assert violation <= 1e-3
    assert fits.violations[0, 0] == pytest.approx(violation, abs=2e-5)

    libsvm = SVC(kernel="precomputed", C=cost, max_iter=200_000).fit(gram, y)
    theirs = signed_multipliers(libsvm, len(y))
    ours = exact_objective(gram, y, net) - y @ paired
    assert ours <= exact_objective(gram, y, theirs) + 1e-5 * abs(ours)
    if exact_violation(gram, y, theirs, low, high) <= 2e-3:
        decisions = gram @ net + fits.biases[0, 0]
        clear = abs(decisions) > 0.02
        assert (np.sign(decisions) == libsvm.predict(gram))[clear].all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_optimal_and_no_worse_than_libsvm(kind, seed):
    check_against_libsvm(*random_problem(kind, seed))


@pytest.mark.parametrize("steps", [1, 4, 10])
@pytest.mark.parametrize("name", ["synthetic", BUNDLED / "MUTAG", "MUTAG", "ENZYMES"])
def test_walk_kernels(request, name, steps):
    if name in ("MUTAG", "ENZYMES"):
        request.getfixturevalue("shared")
    data = halting.load_dataset(name)
    classes = data.classes[:200]
    gram = halting.KStepRandomWalk(steps=steps).fit_transform(data.graphs[:200])
    check_against_libsvm(gram, np.where(classes == classes[0], 1.0, -1.0), 2.0)


def with_folds(n, count=3):
    return [np.ones(n, bool), *(np.arange(n) % 7 != fold for fold in range(count))]


def check_every_fit(gram, y, trains, costs):
    """Check each fit's constraints and the stopping rule, in extended precision."""
    exact = gram.astype(np.longdouble)
    for train, fits in zip(trains, two_classes(gram, y).fit_nested(trains, costs), strict=True):
        assert (fits.violations <= 1e-3).all()
        paired = fits.paired.sum(axis=0)
        for cost, net in zip(costs, fits.coefficients.sum(axis=1), strict=True):
            low, high = (cost * (side(y * train, 0) - paired) for side in (np.minimum, np.maximum))
            assert (low <= net).all() and (net <= high).all()
            assert abs(net.sum()) <= 1e-10 * abs(net).sum()
            gradient = y - exact @ net
            rounding = 4 * np.finfo(np.longdouble).eps * (abs(gram) @ abs(net)).max()
            assert gradient[net < high].max() - gradient[net > low].min() <= 1e-3 + rounding


@pytest.mark.parametrize("n", [30, 300])  # one tableau for all, and working sets
@pytest.mark.parametrize("kind", KINDS)
def test_every_fold_is_optimal_at_every_cost(kind, n):
    gram, y, _ = random_problem(kind, 0, n=n)
    y[:14] = np.resize([1, -1], 14)  # every fold keeps both classes
    check_every_fit(gram, y, with_folds(len(y)), COSTS)


@pytest.mark.parametrize("rank", [450, 2000])
def test_folds_that_share_an_origin_are_optimal(rank):
    rng = np.random.default_rng(rank)
    x = rng.normal(size=(1000, rank)) / np.arange(1, rank + 1) * 100  # too steep for pair steps
    check_every_fit(x @ x.T, rng.choice([-1.0, 1.0], 1000), with_folds(1000), COSTS[2:6])


@pytest.mark.parametrize("copies", [0, 200])  # which make the free samples depend on each other
def test_one_set_with_very_many_free_samples_is_optimal(copies):
    rng = np.random.default_rng(copies)
    x = rng.normal(size=(1300, 1500)) / np.arange(1, 1501) ** 1.2 * 3000
    y, train = rng.choice([-1.0, 1.0], 1300), np.arange(1300) % 10 > 0
    x[:copies], y[:copies] = x[1300 - copies :], y[1300 - copies :]
    check_every_fit(x @ x.T, y, [train], COSTS[2:6])


@pytest.mark.parametrize("share", [0.5, 0.9])  # its block is copied, or read where it is
@pytest.mark.parametrize("ratio", [1.0, 3.0, 4.0])  # only a power of two scales exactly
def test_any_subset_is_optimal_on_any_grid(share, ratio):
    gram, y, _ = random_problem("conflicts", 2, n=200)
    whole = np.random.default_rng(0).random(200) < share
    trains = [whole & train for train in with_folds(200)]
    check_every_fit(gram, y, trains, 0.01 * ratio ** np.arange(5))


@pytest.mark.parametrize("solver", ["auto", "libsvm"])
def test_the_violation_survives_cancellation(solver):
    x = np.random.default_rng(0).integers(0, 4, (20, 5))
    gram, y, cost = 2.0**48 + x @ x.T, np.resize([1.0, -1.0], 20), 0.3
    fits = OneAgainstOne(gram, (y < 0).astype(int), solver=solver).fit(y != 0, np.array([cost]))
    beta, low, high = fits.coefficients[0].sum(axis=0), cost * (y - 1) / 2, cost * (y + 1) / 2
    assert abs(y - gram @ beta - np.array(exact_gradient(gram, y, beta), float)).max() > 1e-3
    expected = exact_violation(gram, y, beta, low, high)
    assert fits.violations[0, 0] == pytest.approx(expected, abs=1e-9)


def test_leaving_an_executor_ends_the_fits_of_its_threads():
    gram, y, _ = random_problem("plain", 0)
    started = threading.Event()

    def fit_on_and_on():
        for _ in range(10_000):
            two_classes(gram, y).fit(y != 0, COSTS)
            started.set()

    with local_executor(1) as workers:
        future = workers.submit(fit_on_and_on)
        assert started.wait(60)
    assert isinstance(future.exception(60), CancelledError)


def test_a_worker_solves_on_its_own_thread_whose_time_the_records_state():
    gram, y, _ = random_problem("plain", 0)
    others = []
    with local_executor(1) as workers:
        workers.submit(int).result()
        threading.settrace(lambda *_: others.append(threading.current_thread()))
        try:
            workers.submit(two_classes(gram, y).fit, y != 0, COSTS).result()
        finally:
            threading.settrace(None)
    assert not others


def test_held_out_classes_cannot_leak():
    gram, y, _ = random_problem("conflicts", 1, n=60)
    train = np.arange(60) % 5 != 0
    fits = [two_classes(gram, signs).fit(train, COSTS) for signs in (y, np.where(train, y, -y))]
    assert np.array_equal(fits[0].coefficients, fits[1].coefficients)
    assert np.array_equal(fits[0].biases, fits[1].biases)


@pytest.mark.parametrize("solver", ["auto", "libsvm"])
def test_a_class_missing_from_training_gets_no_votes(solver):
    classes = np.repeat([0, 1, 2], 4)
    gram = np.equal.outer(classes, classes).astype(float)
    problem, costs = OneAgainstOne(gram, classes, solver=solver), COSTS[-2:]
    as_a_fold = problem.fit_nested([classes >= 0, classes > 0], costs)[1]
    for fits in (problem.fit(classes > 0, costs), as_a_fold):
        assert fits.pairs.tolist() == [[1, 2]]
        predicted = problem.winners(fits, *problem.decisions(fits, np.arange(12)))
        assert (predicted[:, 4:] == classes[4:]).all() and (predicted[:, :4] > 0).all()


def test_decisions_are_those_of_the_stored_functions():
    rng = np.random.default_rng(0)
    x, classes = rng.normal(size=(50, 9)), np.arange(50) % 5
    problem = OneAgainstOne(x @ x.T, classes)
    fits = problem.fit((classes != 1) & (np.arange(50) > 6), COSTS[3:5])
    [decisions] = problem.decisions(fits, np.arange(50))
    functions, biases = problem.decision_function(fits, 1)
    np.testing.assert_allclose(decisions[1], x @ x.T @ functions.T + biases, atol=1e-12)


def test_a_fold_may_hold_out_every_support_vector_of_a_class():
    x = np.array([3.0, 1, 1, 2])
    trains = [x > 0, np.arange(4) >= 2, np.arange(4) < 2]
    check_every_fit(np.outer(x, x), np.array([1.0, -1, 1, -1]), trains, COSTS)
    rng = np.random.default_rng(0)
    x, classes = rng.normal(size=(60, 3)), np.arange(60) % 30
    trains = [classes >= 0, np.arange(60) >= 30, np.arange(60) < 30]
    for fits in OneAgainstOne(x @ x.T, classes).fit_nested(trains, COSTS):
        assert (fits.violations <= 1e-3).all()


def test_the_portable_build_gives_the_same_decisions(tmp_path):
    gram, y, _ = random_problem("spread", 0, n=300)
    np.savez(tmp_path / "problem.npz", gram=gram, y=y)
    program = (
        "import numpy as np, halting; gram, y = np.load('problem.npz').values();"
        "svc = halting.KernelSVC(tol=1e-7).fit(gram, y);"
        "np.save('decisions.npy', svc.decision_function(gram))"
    )
    environment = os.environ | {"HALTING_PORTABLE": "1"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    ours = halting.KernelSVC(tol=1e-7).fit(gram, y).decision_function(gram)
    np.testing.assert_allclose(np.load(tmp_path / "decisions.npy"), ours, atol=1e-5)
