"""Graph kernels written straight from their definitions, on NetworkX graphs."""

from collections import Counter
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment


def random_graphs(seed, count=7, vertex_labels="abc", edge_labels="xy", largest=8):
    """Small graphs with self loops, isolated vertices and sometimes no vertices at all."""
    rng = np.random.default_rng(seed)
    graphs = []
    for _ in range(count):
        graph = nx.Graph()
        for v in range(rng.integers(largest + 1)):
            graph.add_node(v, label=vertex_labels[rng.integers(len(vertex_labels))])
        density = rng.uniform(0.1, 0.8)
        for u, v in product(graph, graph):
            if u <= v and rng.random() < density * (0.2 if u == v else 1):
                graph.add_edge(u, v, label=edge_labels[rng.integers(len(edge_labels))])
        graphs.append(graph)
    return graphs


def random_digraphs(seed, *arguments, **options):
    """The same with arcs that go one way or both, and then perhaps with two different labels."""
    rng = np.random.default_rng(seed)
    graphs = [graph.to_directed() for graph in random_graphs(seed, *arguments, **options)]
    for graph in graphs:
        labels = [label for *_, label in graph.edges(data="label")]
        nx.set_edge_attributes(graph, {e: str(rng.choice(labels)) for e in graph.edges}, "label")
        graph.remove_edges_from([edge for edge in graph.edges if rng.random() < 0.35])
    return graphs


def renumbered(graph, seed):
    order = np.random.default_rng(seed).permutation(len(graph))
    nodes, copy = list(graph.nodes(data=True)), nx.Graph()
    copy.add_nodes_from(nodes[i] for i in order)
    copy.add_edges_from(graph.edges(data=True))
    return copy


def gram(kernel, graphs, **params):
    return np.array([[kernel(g, h, **params) for h in graphs] for g in graphs], float)


def label(graph, v):
    return graph.nodes[v].get("label")


def product_adjacency(g, h):
    pairs = [(u, v) for u in g for v in h if label(g, u) == label(h, v)]
    matrix = np.zeros((len(pairs), len(pairs)))
    for (i, (u, v)), (j, (s, t)) in product(enumerate(pairs), repeat=2):
        if g.has_edge(u, s) and h.has_edge(v, t):
            matrix[i, j] = g[u][s].get("label") == h[v][t].get("label")
    return matrix


def eigenvalue(g, h):
    return np.linalg.eigvalsh(product_adjacency(g, h)).max(initial=0)


def walk_counts(g, h, steps):
    """W_0 … W_steps, in Python's unbounded integers."""
    matrix = product_adjacency(g, h).astype(int).astype(object)
    x, counts = np.ones(len(matrix), object), []
    for _ in range(steps + 1):
        counts.append(sum(x))
        x = matrix @ x
    return counts


def k_step(g, h, weights):
    return np.dot(weights, walk_counts(g, h, len(weights) - 1))


def geometric(g, h, decay):
    matrix = product_adjacency(g, h)
    return np.linalg.solve(np.eye(len(matrix)) - decay * matrix, np.ones(len(matrix))).sum()


def exponential(g, h, beta):
    values, vectors = np.linalg.eigh(product_adjacency(g, h))
    return (vectors * np.exp(beta * values) @ vectors.T).sum()


def vertices(g):
    return Counter(label(g, v) for v in g)


def edges(g):
    return Counter(g[u][v].get("label") for u in g for v in g[u])


def vertex_edges(g):
    return Counter((label(g, u), g[u][v].get("label"), label(g, v)) for u in g for v in g[u])


def paths(g):
    far = dict(nx.all_pairs_shortest_path_length(g))
    return Counter(
        (label(g, u), far[u][v], label(g, v)) for u, v in permutations(g, 2) if v in far[u]
    )


def graphlets(g, size):
    """Count connected induced subgraphs, each written down in the least of its vertex orders."""

    def written(order):
        arcs = [g.get_edge_data(u, v) for u, v in permutations(order, 2)]
        if size == 4:
            return repr([arc is not None for arc in arcs])
        return repr([[label(g, v) for v in order], arcs])

    joined = nx.Graph(g)
    connected = (some for some in combinations(g, size) if nx.is_connected(joined.subgraph(some)))
    return Counter(min(map(written, permutations(some))) for some in connected)


def linear(g, h, count):
    theirs = count(h)
    return sum(n * theirs[key] for key, n in count(g).items())


def gaussian(g, h, count, sigma):
    ours, theirs = count(g), count(h)
    return np.exp(-sum((ours[key] - theirs[key]) ** 2 for key in ours | theirs) / (2 * sigma**2))


def subtree(g, v, depth, edge_labels):
    if depth == 0:
        return repr(label(g, v))
    around = sorted(
        (repr(g[v][u].get("label") if edge_labels else ""), subtree(g, u, depth - 1, edge_labels))
        for u in g[v]
    )
    return subtree(g, v, depth - 1, edge_labels), tuple(around)


def shared_rounds(g, h, iterations, edge_labels):
    """For each two vertices, the number of depths at which their subtrees are equal."""
    scores = np.zeros((len(g), len(h)))
    for depth in range(iterations + 1):
        ours, theirs = ([subtree(x, v, depth, edge_labels) for v in x] for x in (g, h))
        scores += np.reshape([a == b for a in ours for b in theirs], scores.shape)
    return scores


def weisfeiler_lehman(g, h, iterations, edge_labels=False):
    return shared_rounds(g, h, iterations, edge_labels).sum()


def optimal_assignment(g, h, iterations, edge_labels=False):
    scores = shared_rounds(g, h, iterations, edge_labels)
    return scores[linear_sum_assignment(scores, maximize=True)].sum()
