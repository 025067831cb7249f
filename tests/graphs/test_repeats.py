from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from halting import Graphs
from halting.graphs.repeats import identical


def random_graph(rng, directed):
    graph = nx.DiGraph() if directed else nx.Graph()
    n = rng.integers(0, 5)
    graph.add_nodes_from(
        (v, {"label": rng.random() < 0.1, "x": rng.random() < 0.1}) for v in range(n)
    )
    for u, v in rng.integers(max(n, 1), size=(rng.integers(n + 1), 2)):
        graph.add_edge(u, v, **{key: rng.random() < 0.1 for key in ("label", "x", "weight")})
    return graph


def collection(graphs, rng):
    """Return the graphs with their vertices numbered at random."""
    ends, vertices, edges = [], [], []
    for graph in graphs:
        place = dict(zip(rng.permutation(list(graph)), range(len(vertices), 10**6), strict=False))
        vertices += [graph.nodes[v] for v in place]
        ends += [(place[u], place[v]) for u, v in graph.edges]
        edges += [graph.edges[edge] for edge in graph.edges]

    def values(items, key):
        return [float(item.get(key, 1)) for item in items]

    return Graphs.from_edges(
        [len(graph) for graph in graphs],
        ends,
        values(vertices, "label"),
        values(edges, "label"),
        vertex_attributes=values(vertices, "x"),
        edge_attributes=values(edges, "x"),
        weights=values(edges, "weight"),
        directed=graphs[0].is_directed(),
    )


@pytest.mark.parametrize("directed", [False, True])
def test_graphs_share_a_number_if_and_only_if_they_are_isomorphic(directed):
    rng = np.random.default_rng(0)
    graphs = [random_graph(rng, directed) for _ in range(90)] * 2
    found = identical(collection(graphs, rng))
    assert (found[:90] == found[90:]).all()
    for (a, first), (b, second) in combinations(zip(graphs[:90], found, strict=False), 2):
        assert (first == second) == nx.is_isomorphic(a, b, dict.__eq__, dict.__eq__)


def test_symmetric_graphs_and_those_that_colour_refinement_confuses():
    graphs = [
        nx.cycle_graph(6),
        nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3)),
        nx.petersen_graph(),
        nx.circular_ladder_graph(5),
        nx.star_graph(50),
        nx.complete_graph(20),
        nx.path_graph(60),
        nx.balanced_tree(2, 5),
    ]
    assert identical(collection(graphs * 3, np.random.default_rng(0))).tolist() == [*range(8)] * 3
