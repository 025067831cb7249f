import numpy as np
from svm_problems import exact_gradient, problem_of

from halting.svm.problem import at_zero, kkt_violation, moved_to


def test_the_gradient_survives_cancellation():
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 9, (20, 20))
    gram, y = 2.0**50 + noise + noise.T, np.ones(20)
    beta = np.repeat(rng.random(10), 2) * np.resize([1, -1], 20)
    expected = np.array(exact_gradient(gram, y, beta), float)
    elsewhere = moved_to(gram, at_zero(y), rng.random(20))
    for known in (at_zero(y), elsewhere):
        np.testing.assert_allclose(moved_to(gram, known, beta).gradient, expected, atol=1e-12)
    assert abs(y - gram @ beta - expected).max() > 1e-3


def test_unbalanced_or_undefined_points_are_not_optimal():
    problem = problem_of(np.eye(2), np.array([1.0, -1.0]))
    assert kkt_violation(problem, np.array([0.5, -0.5]), np.zeros(2)) == 0
    assert kkt_violation(problem, np.array([0.5, -0.4]), np.zeros(2)) == np.inf
    assert kkt_violation(problem, np.array([0.5, -0.5]), np.array([np.nan, 0])) == np.inf
