import literal_kernels as literal
import numpy as np
import pytest

from halting.analysis.bounds import product_degrees
from halting.graphs.convert import as_graphs


@pytest.mark.parametrize("labels", [("abc", "xy"), ("ab", "x"), ("a", "x")])
@pytest.mark.parametrize("seed", range(3))
def test_product_degrees(seed, labels):
    graphs = literal.random_graphs(seed, 6, *labels)
    pairs = np.argwhere(np.ones((6, 6)))
    expected = [
        literal.product_adjacency(graphs[i], graphs[j]).sum(axis=1).max(initial=0) for i, j in pairs
    ]
    assert product_degrees(as_graphs(graphs), pairs).tolist() == expected
