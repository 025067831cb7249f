"""Walks on the weighted product, written straight from their definitions, on NetworkX graphs."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import expm

from halting import Graphs


def rich_graphs(seed, directed=False, sizes=(0, 1, 3, 4, 5, 10), density=0.3):
    """Graphs with self loops, sinks, isolated vertices, zero weights and a constant attribute."""
    rng = np.random.default_rng(seed)
    edges = [
        pair
        for end, size in zip(np.cumsum(sizes), sizes, strict=True)
        for pair in product(range(end - size, end), repeat=2)
        if (directed or pair[0] <= pair[1]) and rng.random() < density * min(1.5, 7 / size)
    ]
    return Graphs.from_edges(
        sizes,
        edges,
        rng.choice(list("aab"), sum(sizes)),
        rng.choice(list("xxy"), len(edges)),
        vertex_attributes=rng.normal([0, 1e6, 0.1], [1, 3, 0], (sum(sizes), 3)),
        edge_attributes=rng.integers(3, size=(len(edges), 2)) * [0.5, 2],
        weights=rng.choice([0, 0.5, 1, 1.7], len(edges)),
        directed=directed,
    )


@dataclass
class Product:
    """The definitions, with attributes scaled on the graphs `fitted`."""

    fitted: list
    vertex_gamma: float = 0
    edge_gamma: float = 0
    vertex_mismatch: float = 0
    edge_mismatch: float = 0
    weighted: bool = False
    standardize: bool = True

    def __post_init__(self):
        self.vertex_scale = self._scale([d for g in self.fitted for _, d in g.nodes(data=True)])
        self.edge_scale = self._scale([d for g in self.fitted for *_, d in g.edges(data=True)])

    def _scale(self, items):
        table = np.array([item.get("attributes", [0]) for item in items])
        if not self.standardize:
            return 1
        return np.array([1 / np.std(column) if len(set(column)) > 1 else 0 for column in table.T])

    @staticmethod
    def _kappa(a, b, mismatch, gamma, scale):
        value = 1 if a["label"] == b["label"] else mismatch
        if gamma:
            gap = np.subtract(a["attributes"], b["attributes"]) * scale
            value *= np.exp(-gamma * gap @ gap)
        return value

    def vertex(self, a, b):
        return self._kappa(a, b, self.vertex_mismatch, self.vertex_gamma, self.vertex_scale)

    def edge(self, a, b):
        return self._kappa(a, b, self.edge_mismatch, self.edge_gamma, self.edge_scale)

    def weight(self, edge):
        return edge["weight"] if self.weighted else 1

    def kappa(self, g, h):
        return np.array([self.vertex(g.nodes[u], h.nodes[v]) for u, v in product(g, h)], float)

    def arcs(self, g, h, weight=None):
        """E, with the pair (u, v) at u·|h| + v."""
        weight = weight or (lambda graph, u, t: self.weight(graph[u][t]))
        matrix = np.zeros((len(g) * len(h),) * 2)
        for u, v in product(g, h):
            for s, t in product(g[u], h[v]):
                value = self.edge(g[u][s], h[v][t]) * weight(g, u, s) * weight(h, v, t)
                matrix[u * len(h) + v, s * len(h) + t] = value
        return matrix

    def walks(self, g, h, steps):
        """x_0 … x_steps."""
        kappa, arcs = self.kappa(g, h), self.arcs(g, h)
        xs = [kappa]
        for _ in range(steps):
            xs.append(kappa * (arcs @ xs[-1]))
        return np.array(xs)

    def operator(self, g, h, backtracking=True):
        """Return (start, M, end) with W_l = start·Mˡ·end.

        Without backtracking a state is a pair of vertices, with the pair before it if there is one.
        """
        kappa, arcs = self.kappa(g, h), self.arcs(g, h)
        if backtracking:
            return np.ones(len(kappa)), kappa[:, None] * arcs, kappa
        states = [(None, here) for here in range(len(kappa))] + list(
            zip(*arcs.nonzero(), strict=True)
        )
        number = {state: index for index, state in enumerate(states)}
        matrix = np.zeros((len(states), len(states)))
        for before, here in states:
            for after in arcs[here].nonzero()[0]:
                if before is None or all(
                    np.not_equal(divmod(before, len(h)), divmod(after, len(h)))
                ):
                    matrix[number[before, here], number[here, after]] = (
                        kappa[here] * arcs[here, after]
                    )
        start = np.array([before is None for before, _ in states], float)
        return start, matrix, np.array([kappa[here] for _, here in states])

    def k_step(self, g, h, weights, backtracking=True):
        start, matrix, x = self.operator(g, h, backtracking)
        value = 0
        for weight in weights:
            value, x = value + weight * start @ x, matrix @ x
        return value

    def geometric(self, g, h, decay, backtracking=True):
        start, matrix, end = self.operator(g, h, backtracking)
        return start @ np.linalg.solve(np.eye(len(end)) - decay * matrix, end)

    def exponential(self, g, h, beta, backtracking=True):
        start, matrix, end = self.operator(g, h, backtracking)
        return start @ expm(beta * matrix) @ end if len(end) else 0

    def eigenvalue(self, g, h, backtracking=True):
        return abs(np.linalg.eigvals(self.operator(g, h, backtracking)[1])).max(initial=0)

    def max_degree(self, g):
        return max(
            (
                sum(
                    self.edge(g[u][s], g[u][t])
                    * self.weight(g[u][s])
                    * self.weight(g[u][t])
                    * self.vertex(g.nodes[s], g.nodes[t])
                    for s, t in product(g[u], repeat=2)
                )
                for u in g
            ),
            default=0,
        )

    def marginalized(self, g, h, stop):
        return self.marginalized_terms(g, h, stop).sum()

    def marginalized_terms(self, g, h, stop):
        """What each pair of vertices adds."""

        def total(graph, u):
            return sum(self.weight(edge) for edge in graph[u].values())

        def probability(graph, u, t):
            return total(graph, u) and (1 - stop) * self.weight(graph[u][t]) / total(graph, u)

        stops = np.kron(
            *([stop if total(graph, u) else 1 for u in graph] or [] for graph in (g, h))
        )
        kappa = self.kappa(g, h)
        matrix = np.eye(len(kappa)) - kappa[:, None] * self.arcs(g, h, probability)
        return np.linalg.solve(matrix, kappa * stops) / max(len(kappa), 1)

    def node_centric(self, g, h, steps, alpha, beta):
        return self.node_centric_terms(g, h, steps, alpha, beta).sum()

    def node_centric_terms(self, g, h, steps, alpha, beta):
        """What each pair of vertices adds."""
        xs = self.walks(g, h, steps)
        own_g, own_h, both = (
            self.walks(a, b, steps).cumsum(axis=0) for a, b in [(g, g), (h, h), (g, h)]
        )
        terms = np.zeros(len(g) * len(h))
        for length, u, v in product(range(steps + 1), g, h):
            pair = u * len(h) + v
            if g.nodes[u]["label"] == h.nodes[v]["label"] or self.vertex_mismatch:
                own = own_g[length, u * len(g) + u] + own_h[length, v * len(h) + v]
                closeness = np.exp(-alpha * (own - 2 * both[length, pair]))
                terms[pair] += closeness * xs[length, pair] ** beta
        return terms
