import numpy as np
from svm_problems import exact_violation, problem_of, random_problem

from halting.svm.smo import BLOCK, new_rows, pair_steps


def test_pair_steps_meet_the_stopping_rule():
    gram, y, _ = random_problem("huge", 0)
    problem, beta, n = problem_of(gram, y), np.zeros(len(y)), len(y)
    rows = new_rows(problem.diagonal, np.empty(n * (n + BLOCK), np.float32))
    assert pair_steps(problem, rows, beta, y.copy(), 9e-4, 10**6) < 9e-4
    assert exact_violation(gram, y, beta, problem.low, problem.high) < 1e-3
