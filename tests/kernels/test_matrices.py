import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from halting.kernels.matrices import dot_products, unfold


@pytest.mark.parametrize("scale", [1, 3**19])
def test_dot_products_of_common_rare_and_rounded_counts(scale):
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 9, (600, 40)) * (rng.random((600, 40)) < np.geomspace(0.005, 1, 40))
    matrix = csr_array(counts * float(scale))
    products = dot_products(matrix, matrix, 2)
    assert_allclose(products, counts @ counts.T * float(scale**2), rtol=1e-14 * (scale > 1))
    assert_array_equal(products, products.T)


def test_a_triangle_unfolds_in_any_order_with_repeats():
    rng, rows = np.random.default_rng(0), np.arange(100)
    lower, ranks = np.tril(rng.random((100, 100))), rng.integers(100, size=150)
    matrix = unfold(lower[np.tril_indices(100)], rows.cumsum(), ranks)
    assert_array_equal(matrix, np.maximum(lower, lower.T)[np.ix_(ranks, ranks)])
