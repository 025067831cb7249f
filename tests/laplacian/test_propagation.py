import networkx as nx
import numpy as np
import pytest
from laplacian_graphs import assert_close, ridge_oracle, weighted

from halting import HaltingError
from halting.laplacian import (
    Diffusion,
    Pseudoinverse,
    Regularized,
    WeightedGraph,
    propagation,
    regress,
)


def test_many_products_take_the_spectrum_instead_of_a_solver():
    graph = WeightedGraph.from_networkx(weighted(600))
    few, many = (propagation.Propagator(graph, [Pseudoinverse()], vectors=n) for n in (5, 600))
    assert many.is_dense and not few.is_dense
    assert_close(*(one.apply([0], np.eye(600, 2))[0] for one in (few, many)), 1e-6)


def test_a_steep_kernel_takes_a_solver_or_the_spectrum_or_is_refused(monkeypatch):
    graph, labels = nx.path_graph(600), {0: 1.0, 250: 2.0, 599: 7.0}
    known, values = list(labels), np.array(list(labels.values()))
    for kernel in (Regularized(1e6), Diffusion(1e6)):
        expected = ridge_oracle(kernel.matrix(graph), known, values - values.mean()) + values.mean()
        assert regress(graph, labels, kernel).labels[400] == pytest.approx(expected[400], rel=1e-6)
    monkeypatch.setattr(propagation, "_STEEP_DENSE_LIMIT", 0)
    assert regress(graph, labels, kernel).labels[400] == pytest.approx(expected[400], rel=1e-6)
    for sigma, message in [(1e6, "degree 5,"), (1e300, "too steep")]:
        with pytest.raises(HaltingError, match=message):
            regress(nx.path_graph(5001), labels, Diffusion(sigma))
