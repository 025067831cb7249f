import numpy as np
import pytest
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
from halting.svm.binary import BinaryProblem
from halting.svm.multiclass import OneAgainstOne
from halting.svm.optimality import fresh_gradient, kkt_violation
from halting.svm.smo import pair_steps
from halting.svm.tableau import build_tableau, multiply, read_column, sweep

COSTS = 2.0 ** np.arange(-7, 8, 2)
pytestmark = pytest.mark.filterwarnings("ignore:Solver terminated early")


def check_against_libsvm(gram, y, cost):
    fits = BinaryProblem(gram, y, np.ones(len(y)), 1e-3).fit(y != 0, np.array([cost]), "newton")
    net, paired = fits.coefficients[0], cost * fits.paired
    low, high = np.minimum(cost * y, 0), np.maximum(cost * y, 0)
    assert (low - paired <= net).all() and (net <= high - paired).all()
    assert abs(net.sum()) <= 1e-10 * abs(net).sum()
    assert not any(np.array(exact_gradient(gram, y, paired)) - y.astype(int))
    violation = exact_violation(gram, y, net, low - paired, high - paired)
    assert violation <= 1e-3
    assert fits.violations[0] == pytest.approx(violation, abs=2e-5)

    libsvm = SVC(kernel="precomputed", C=cost, max_iter=200_000).fit(gram, y)
    theirs = signed_multipliers(libsvm, len(y))
    ours = exact_objective(gram, y, net) - y @ paired
    assert ours <= exact_objective(gram, y, theirs) + 1e-5 * abs(ours)
    if exact_violation(gram, y, theirs, low, high) <= 2e-3:
        decisions = gram @ net + fits.biases[0]
        clear = abs(decisions) > 0.02
        assert (np.sign(decisions) == libsvm.predict(gram))[clear].all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_optimal_and_no_worse_than_libsvm(kind, seed):
    check_against_libsvm(*random_problem(kind, seed))


@pytest.mark.parametrize("steps", [1, 4, 10])
@pytest.mark.parametrize("name", ["MUTAG", "ENZYMES"])
def test_real_walk_kernels(shared, name, steps):
    data = halting.load_dataset(name)
    classes = data.classes[:200]
    gram = halting.KStepRandomWalk(steps=steps).fit_transform(data.graphs[:200])
    check_against_libsvm(gram, np.where(classes == classes[0], 1.0, -1.0), 2.0)


@pytest.mark.parametrize("kind", KINDS)
def test_warm_starts_reach_the_optimum_of_a_cold_start(kind):
    gram, y, _ = random_problem(kind, 0, n=400)  # large enough for partial working sets
    problem = BinaryProblem(gram, y, np.ones(len(y)), 1e-3)
    everyone, train = y != 0, np.arange(len(y)) % 7 != 3
    warm = problem.fit(train, COSTS, "newton", problem.fit(everyone, COSTS, "newton"))
    assert (warm.violations <= 1e-3).all()
    assert not warm.coefficients[:, ~train].any()
    for c in (0, 4, 7):
        cold = problem.fit(train, COSTS[c : c + 1], "newton")
        a, b = warm.coefficients[c], cold.coefficients[0]
        values = [-beta @ (fresh_gradient(gram, y, beta) + y) / 2 for beta in (a, b)]
        assert values[0] == pytest.approx(values[1], rel=1e-5)


def test_held_out_classes_cannot_leak():
    gram, y, _ = random_problem("conflicts", 1, n=60)
    train = np.arange(60) % 5 != 0
    fits = [
        BinaryProblem(gram, signs, np.ones(60), 1e-3).fit(train, COSTS, "newton")
        for signs in (y, np.where(train, y, -y))
    ]
    assert np.array_equal(fits[0].coefficients, fits[1].coefficients)
    assert np.array_equal(fits[0].biases, fits[1].biases)


def test_a_class_missing_from_training_gets_no_votes():
    classes = np.repeat([0, 1, 2], 4)
    gram = np.equal.outer(classes, classes).astype(float)
    problem = OneAgainstOne(gram, classes)
    predicted = problem.predict(problem.fit(classes > 0, COSTS[-2:]), np.arange(12))
    assert (predicted[:, 4:] == classes[4:]).all() and (predicted[:, :4] > 0).all()


def test_fresh_gradient_survives_cancellation():
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 9, (20, 20))
    gram, y = 2.0**50 + noise + noise.T, np.ones(20)
    beta = np.repeat(rng.random(10), 2) * np.resize([1, -1], 20)
    expected = np.array(exact_gradient(gram, y, beta), float)
    np.testing.assert_allclose(fresh_gradient(gram, y, beta), expected, atol=1e-12)
    assert abs(y - gram @ beta - expected).max() > 1e-3


def test_unbalanced_or_undefined_points_are_not_optimal():
    low, high = np.array([0.0, -1.0]), np.array([1.0, 0.0])
    assert kkt_violation(np.zeros(2), np.array([0.5, -0.5]), low, high) == 0
    assert kkt_violation(np.zeros(2), np.array([0.5, -0.4]), low, high) == np.inf
    assert kkt_violation(np.array([np.nan, 0]), np.array([0.5, -0.5]), low, high) == np.inf


def test_pair_steps_meet_the_stopping_rule():
    gram, y, _ = random_problem("huge", 0)
    beta, gradient, low, high = np.zeros(len(y)), y.copy(), np.minimum(y, 0), np.maximum(y, 0)
    pair_steps(gram, gram.diagonal().copy(), gradient, beta, low, high, 1e-3, 10**6)
    assert exact_violation(gram, y, beta, low, high) < 1e-3


def test_tableau_equals_its_definition_after_any_sweeps():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 60))
    gram, members = x @ x.T, np.arange(0, 30, dtype=np.int64)
    tableau = build_tableau(gram, members, members < 9, 2.0, 0.0, np.empty(31**2))
    bordered = np.block([[gram + 2.0, np.ones((30, 1))], [np.ones((1, 30)), 0]])
    column = np.empty(31)
    for k in rng.integers(1, 30, 80):  # enough to empty both queues
        read_column(tableau, k, column)
        sweep(tableau, k, column)
    s, n = np.flatnonzero(tableau.basic), np.flatnonzero(~tableau.basic)
    inverse, expected = np.linalg.inv(bordered[np.ix_(s, s)]), np.empty((31, 31))
    expected[np.ix_(s, s)] = -inverse
    expected[np.ix_(s, n)] = inverse @ bordered[np.ix_(s, n)]
    expected[np.ix_(n, s)] = expected[np.ix_(s, n)].T
    expected[np.ix_(n, n)] = (
        bordered[np.ix_(n, n)] - bordered[np.ix_(n, s)] @ expected[np.ix_(s, n)]
    )
    np.testing.assert_allclose([multiply(tableau, e) for e in np.eye(31)], expected, atol=1e-10)
    np.testing.assert_allclose(tableau.diagonal, expected.diagonal(), atol=1e-10)
