from fractions import Fraction
from functools import reduce
from itertools import product
from math import comb

import networkx as nx
import numpy as np
import pytest
from laplacian_graphs import (
    COMBINATORIAL,
    EVERY_KERNEL,
    NORMALIZED,
    L,
    assert_close,
    literal_kernel,
    literal_laplacian,
    weighted,
)
from numpy.linalg import matrix_power
from scipy import linalg

from halting import HaltingError
from halting.laplacian import (
    CartesianProduct,
    Diffusion,
    FromRegularizer,
    Google,
    PStep,
    Regularized,
    hypercube,
)

REGULAR = [nx.cycle_graph(5), nx.complete_graph(4), nx.path_graph(2)]
IRREGULAR = [weighted(6), nx.path_graph(3), nx.star_graph(3)]
DISCONNECTED = [nx.disjoint_union(nx.path_graph(3), nx.empty_graph(1)), nx.path_graph(4)]


def explicit(factors):
    """NetworkX's product graph, with its vertices in lexicographic order."""
    graph = reduce(nx.cartesian_product, factors)
    return nx.from_numpy_array(nx.to_numpy_array(graph, sorted(graph)))


@pytest.mark.parametrize(
    ("factors", "kernel"),
    [(REGULAR, k) for k in NORMALIZED]
    + [(IRREGULAR, k) for k in [*COMBINATORIAL, Google(3)]]
    + [(DISCONNECTED, k) for k in COMBINATORIAL],
)
def test_products_match_the_explicit_graph(factors, kernel):
    ours, expected = CartesianProduct(factors, kernel), literal_kernel(explicit(factors), kernel)
    assert_close(ours.matrix(), expected)
    x = np.random.default_rng(0).normal(size=ours.size)
    assert_close(ours.operator() @ x, expected @ x)
    vertices = list(product(*factors))
    assert_close([ours.entry(vertices[6], other) for other in vertices], expected[6])


def test_the_slides_product_identities():
    factors, eyes = REGULAR[:2], [np.eye(5), np.eye(4)]
    first, second = (literal_laplacian(f, "combinatorial") for f in factors)
    summed = np.kron(first, eyes[1]) + np.kron(eyes[0], second)
    assert_close(literal_laplacian(explicit(factors), "combinatorial"), summed)
    diffusion = np.kron(linalg.expm(-first), linalg.expm(-second))
    assert_close(CartesianProduct(factors, Diffusion(1, **L)).matrix(), diffusion)

    first = 2 / 5 * literal_laplacian(factors[0], "normalized")
    second = 3 / 5 * literal_laplacian(factors[1], "normalized")
    (values, vectors), (others, other_vectors) = linalg.eigh(first), linalg.eigh(second)
    basis = np.kron(vectors, other_vectors)
    image = literal_laplacian(explicit(factors), "normalized") @ basis
    assert_close(image, basis * np.add.outer(values, others).ravel())

    diffusion = np.kron(linalg.expm(-5 * first), linalg.expm(-5 * second))
    assert_close(CartesianProduct(factors, Diffusion(5)).matrix(), diffusion)
    binomial = sum(
        comb(4, k)
        * np.kron(
            matrix_power(1.5 * eyes[0] - first, k), matrix_power(1.5 * eyes[1] - second, 4 - k)
        )
        for k in range(5)
    )
    assert_close(CartesianProduct(factors, PStep(4, 3)).matrix(), binomial)
    brute_force = sum(
        np.kron(linalg.inv(eyes[0] + matrix_power(first + value * eyes[0], 2)), np.outer(e, e))
        for value, e in zip(others, other_vectors.T, strict=True)
    )
    custom = FromRegularizer(lambda x: 1 + x**2)
    assert_close(CartesianProduct(factors, custom).matrix(), brute_force)


def test_a_torus_of_a_million_vertices_against_fourier():
    cosines = np.cos(2 * np.pi * np.arange(100) / 100)
    eigenvalues = 1 - reduce(np.add.outer, [cosines] * 3) / 3
    expected = np.fft.ifftn(1 / (1 + 5 * eigenvalues)).real
    torus = CartesianProduct([nx.cycle_graph(100)] * 3, Regularized(5))
    assert torus.entry((0, 0, 0), (0, 1, 99)) == pytest.approx(expected[0, 1, 99], rel=1e-10)
    assert_close(torus.operator() @ np.eye(1, torus.size)[0], expected.ravel())


@pytest.mark.parametrize("kernel", EVERY_KERNEL, ids=repr)
def test_small_hypercubes(kernel):
    expected = literal_kernel(explicit([nx.path_graph(2)] * 5), kernel)[0]
    assert_close(hypercube(5, kernel)[[i.bit_count() for i in range(32)]], expected)


def krawtchouk_sum(m, h, gain):
    return sum(
        gain(k) * sum((-1) ** j * comb(h, j) * comb(m - h, k - j) for j in range(k + 1))
        for k in range(m + 1)
    ) / Fraction(2**m)


@pytest.mark.parametrize(
    ("kernel", "gain"),
    [
        (Regularized(3, **L), lambda k: Fraction(1, 1 + 6 * k)),
        (Regularized(1), lambda k: 1 / (1 + Fraction(k, 25))),
        (PStep(4), lambda k: (2 - Fraction(k, 25)) ** 4),
        (Diffusion(np.log(2) / 2, **L), lambda k: Fraction(1, 2**k)),
    ],
)
def test_every_entry_in_dimension_50_has_full_relative_accuracy(kernel, gain):
    expected = [float(krawtchouk_sum(50, h, gain)) for h in range(51)]
    np.testing.assert_allclose(hypercube(50, kernel), expected, rtol=1e-12)


def test_fifty_factors_agree_with_the_hypercube():
    kernel = FromRegularizer(lambda x: 1 + x**2)
    cube = CartesianProduct([nx.path_graph(2)] * 50, kernel)
    entries = [cube.entry([0] * 50, [1] * h + [0] * (50 - h)) for h in range(4)]
    assert_close(entries, hypercube(50, kernel)[:4])
    with pytest.raises(HaltingError, match="single entries"):
        cube.operator()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: CartesianProduct(IRREGULAR, Diffusion()), r"factors\[0\] .* regular"),
        (lambda: CartesianProduct(DISCONNECTED, Google()), "2 components"),
        (lambda: CartesianProduct(REGULAR, PStep(2, 5, **L)), "not positive semidefinite"),
        (lambda: CartesianProduct([], Diffusion()), "at least one"),
        (lambda: CartesianProduct(REGULAR, Diffusion()).entry((0, 0), (0, 0, 0)), "not a vertex"),
        (lambda: hypercube(50, PStep(2, 99, **L)), "up to 100"),
        (lambda: hypercube(0, Diffusion()), "whole number"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(HaltingError, match=message):
        attempt()
