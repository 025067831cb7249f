from itertools import product

import numpy as np
import pytest

from halting import Graphs
from halting.graphs.statistics import degree_profiles, max_product_degree


@pytest.mark.parametrize("seed", range(5))
def test_product_degrees_against_their_definition(seed):
    random = np.random.default_rng(seed)
    edges = np.concatenate([random.integers(start, start + 5, (8, 2)) for start in (0, 5, 10)])
    graphs = Graphs.from_edges([5] * 3, edges, random.integers(0, 2, 15), random.integers(0, 2, 24))
    label = graphs.vertex_labels
    degrees = np.zeros((15, 15), int)
    arcs = zip(graphs.sources, graphs.targets, graphs.arc_labels, strict=True)
    for (u, v, a), (x, y, b) in product(arcs, repeat=2):
        degrees[u, x] += label[u] == label[x] and label[v] == label[y] and a == b
    profiles = degree_profiles(graphs)
    assert ((profiles @ profiles.T).toarray() == degrees).all()
    assert max_product_degree(graphs) == degrees.max()


@pytest.mark.parametrize("size", [0, 2])
def test_no_edges(size):
    assert max_product_degree(Graphs.from_edges([size], [])) == 0
