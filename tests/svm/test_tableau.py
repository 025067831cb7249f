import numpy as np
import pytest

from halting.svm.tableau import (
    build,
    exchange,
    plain_origin,
    read_column,
    responses,
    shared_origin,
    sweep,
)

N = 60


@pytest.fixture
def origin():
    x = np.random.default_rng(0).normal(size=(N, 2 * N))
    return plain_origin(x @ x.T, (x @ x.T).diagonal().copy())


def literal_tableau(origin, basic):
    bordered = np.block([[origin.matrix + origin.shift, np.ones((N, 1))], [np.ones((1, N)), 0]])
    s, n = np.flatnonzero(basic), np.flatnonzero(~basic)
    inverse, expected = np.linalg.inv(bordered[np.ix_(s, s)]), np.empty((N + 1, N + 1))
    expected[np.ix_(s, s)] = -inverse
    expected[np.ix_(s, n)] = inverse @ bordered[np.ix_(s, n)]
    expected[np.ix_(n, s)] = expected[np.ix_(s, n)].T
    expected[np.ix_(n, n)] = (
        bordered[np.ix_(n, n)] - bordered[np.ix_(n, s)] @ expected[np.ix_(s, n)]
    )
    return expected


def check_tableau(tableau, origin, basic_outside):
    basic, members = basic_outside.copy(), tableau.members
    basic[members] = tableau.basic
    expected = literal_tableau(origin, basic)[np.ix_(members, members)]
    columns = np.empty_like(expected)
    for k, column in enumerate(columns):
        read_column(tableau, k, column)
    np.testing.assert_allclose(columns, expected, atol=1e-9)
    np.testing.assert_allclose(tableau.diagonal, expected.diagonal(), atol=1e-9)


def test_a_tableau_equals_its_definition_after_any_sweeps(origin):
    samples, column = np.arange(N + 1), np.empty(N + 1)
    tableau = build(origin, samples >= 0, samples < 9, 0.0, np.empty((N + 1) ** 2))
    for k in np.random.default_rng(0).integers(2, N + 1, 120):  # enough to empty both queues
        read_column(tableau, k, column)
        sweep(tableau, k, column)
    check_tableau(tableau, origin, origin.basic)


def test_a_shared_origin_and_the_working_sets_on_it_equal_their_definitions(origin):
    samples, space = np.arange(N + 1), np.empty((N + 1) ** 2)
    shared = shared_origin(origin, samples < 20, space)
    shared = shared_origin(shared, (samples > 4) & (samples < 30), space)
    expected = literal_tableau(origin, shared.basic)
    np.testing.assert_allclose(shared.matrix, expected, atol=1e-9)
    indices, changes = np.array([N, 3, 7]), np.arange(6.0).reshape(2, 3)
    np.testing.assert_allclose(responses(shared, indices, changes), changes @ expected[indices])

    wanted = (samples > 9) & (samples < 35)
    needed = (wanted != shared.basic) | (samples == N)
    tableau = build(shared, needed | (samples % 3 == 0), wanted, 0.0, np.empty((N + 1) ** 2))
    check_tableau(tableau, origin, shared.basic)
    tableau = exchange(shared, tableau, needed | (samples % 2 == 0), 0.0)
    assert set(tableau.members) == set(samples[needed | (samples % 2 == 0)])
    check_tableau(tableau, origin, shared.basic)
