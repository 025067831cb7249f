"""Gram matrices in blocks. Threads stand in for workers here; `test_processes` has real ones."""

from functools import partial

import networkx as nx
import numpy as np
import pytest
from experiment_runs import cut_finely
from numpy.testing import assert_array_equal

from halting import as_graphs
from halting.experiments.blocks import in_blocks
from halting.kernels.cache import GramCache
from halting.kernels.catalog import expand_grid
from halting.selection.workers import local_executor


def collection(count, directed=False):
    rng, graphs = np.random.default_rng(0), []
    for seed in range(count):
        graph = nx.gnp_random_graph(seed % 9, 0.4, seed, directed)
        for data in graph.nodes.values():
            data.update(label=int(rng.integers(2)), attributes=rng.normal(size=2))
        graphs.append(graph)
    return as_graphs(graphs)


@pytest.mark.parametrize(
    ("name", "grid", "graphs"),
    [
        ("k-step", {"steps": [1, 4]}, collection(40)),
        ("k-step", {"steps": [1, 4]}, collection(1)),
        ("geometric", {"lambda": [1e-3, "max"]}, collection(40)),
        ("geometric", {"lambda": "max", "vertices": "unlabelled"}, collection(40)),
        ("geometric", {"lambda": [1e-3, 1e-2]}, collection(40, directed=True)),
        ("exponential", {"beta": 0.1, "backtracking": False}, collection(40)),
        ("histogram", {"lambda": "max", "vertex_gamma": 0.3}, collection(40)),
        ("marginalized", {"stop": [0.05, 0.5], "vertex_gamma": 0.3}, collection(40)),
        ("node-centric", {"steps": [1, 3], "alpha": 0.1}, collection(40)),
    ],
)
def test_blocks_give_the_bits_of_a_local_run(name, grid, graphs, tmp_path, monkeypatch):
    settings, cache = expand_grid(name, grid), GramCache(graphs, tmp_path)
    expected = [setting.estimator().fit_transform(graphs) for setting in settings]
    monkeypatch.setattr("halting.experiments.blocks.cut", cut_finely)
    with local_executor(2) as workers:
        cache.prepare(settings, compute=partial(in_blocks, workers))
    for setting, matrix in zip(settings, expected, strict=True):
        assert_array_equal(cache.get(setting), matrix)
