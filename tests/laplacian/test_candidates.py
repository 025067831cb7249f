import networkx as nx
import pytest
from laplacian_graphs import L

from halting.laplacian import Diffusion, WeightedGraph
from halting.laplacian.candidates import sigma_grid


@pytest.mark.parametrize("edge", [(0, 1), (0, 0)])
def test_an_outlying_weight_does_not_move_the_grid(edge):
    graph = nx.disjoint_union(nx.cycle_graph(12), nx.empty_graph(20))
    graph.add_edge(*edge, weight=1e9)
    grid = sigma_grid(Diffusion(**L), WeightedGraph.from_networkx(graph))
    assert [kernel.sigma for kernel in grid] == [0.5, 1.5, 5, 15, 50]
