"""Small models, each of which has been through its file."""

import numpy as np

from halting import Dataset, Graphs
from halting.graphs.generators import chain_graphs
from halting.kernels.cache import GramCache
from halting.models import load_model, save_model
from halting.models.training import train
from halting.selection.config import Config
from halting.selection.problem import Problem

GRAPHS, TWO = chain_graphs(40, seed=0)
THREE = np.where(GRAPHS.sizes > 22, 2, TWO)
TARGETS = 10 + GRAPHS.sizes / 4 + TWO + np.random.default_rng(0).normal(size=40) / 4
NEW = chain_graphs(30, seed=1)[0]


def trainer(folder):
    def fit(kernels, truth=THREE, graphs=GRAPHS, n_jobs=1, **keys):
        truth, ids = np.array(list(truth)), tuple(map(str, range(len(graphs))))
        if truth.dtype == float:
            data = Dataset("test", graphs, None, ids, targets=truth)
        else:
            data = Dataset("test", graphs, truth, ids)
        config = Config(dataset="", kernels=kernels, **{"inner_folds": 3, "C": [1, 8]} | keys)
        model, candidates = train(Problem(data, config), GramCache(graphs, folder, n_jobs))
        save_model(model, folder / "trained.npz")
        return load_model(folder / "trained.npz"), candidates

    return fit


def rich_graphs(count, seed, directed):
    """Small random graphs with labels, attributes of unlike scales, weights, sinks and loops."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 7, count)
    edges = np.vstack(
        [
            start + rng.integers(n, size=(n, 2))
            for start, n in zip(sizes.cumsum() - sizes, sizes, strict=True)
        ]
    )
    return Graphs.from_edges(
        sizes,
        edges,
        rng.integers(2, size=sizes.sum()),
        rng.integers(2, size=len(edges)),
        vertex_attributes=rng.normal(size=(sizes.sum(), 2)) * [1, 100],
        edge_attributes=rng.normal(size=len(edges)),
        weights=rng.integers(3, size=len(edges)) / 2,
        directed=directed,
    )


SOFT = {
    "vertex_gamma": "1*auto",  # in a search, "auto" alone is a grid
    "edge_gamma": 0.3,
    "vertex_mismatch": 0.5,
    "edge_mismatch": 0.2,
    "weighted": True,
}
RICH_SETTINGS = [
    ("histogram", SOFT | {"lambda": "max"}),
    ("k-step", SOFT | {"steps": 3}),
    ("k-step", {"steps": 4, "backtracking": False, "edge_mismatch": 1}),
    ("geometric", SOFT | {"lambda": 0.05, "backtracking": False}),
    ("exponential", {"beta": 0.5, "vertex_gamma": 1e-4, "standardize": False}),
    ("marginalized", SOFT | {"stop": 0.2}),
    ("node-centric", SOFT | {"steps": 2, "alpha": 0.1, "beta": 1}),
]
