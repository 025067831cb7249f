"""The weighted product's compiled loops: both builds, large pairs, Ctrl-C and scarce memory."""

import numpy as np
import pytest
from fresh_process import run
from literal_walks import rich_graphs
from numpy.testing import assert_allclose

from halting import (
    ExponentialRandomWalk,
    GeometricRandomWalk,
    Graphs,
    HaltingError,
    KStepRandomWalk,
    MarginalizedWalk,
    NodeCentricWalk,
)

pytestmark = pytest.mark.filterwarnings("ignore::halting.UnusedDataWarning")

SOFT = {"vertex_gamma": 0.3, "edge_gamma": 0.2, "vertex_mismatch": 0.5, "edge_mismatch": 0.25}


def clique(size, **options):
    return Graphs.from_edges([size], np.column_stack(np.triu_indices(size, 1)), **options)


def test_the_portable_build_gives_the_same_values():
    jobs = [
        (kernel, rich_graphs(1, directed, (0, 1, 7, 22)))
        for directed in (False, True)
        for options in ({"weighted": True}, SOFT)
        for kernel in (
            KStepRandomWalk(steps=4, backtracking=False, **options),
            GeometricRandomWalk(**options),
            ExponentialRandomWalk(**options),
            MarginalizedWalk(**options),
            NodeCentricWalk(beta=0.3, **options),
        )
    ]
    code = "result = [kernel.fit_transform(graphs) for kernel, graphs in given]"
    for (kernel, graphs), portable in zip(jobs, run(code, jobs, HALTING_PORTABLE="1"), strict=True):
        assert_allclose(kernel.fit_transform(graphs), portable, 1e-10)


@pytest.mark.parametrize("mismatch", [0, 0.5])
def test_a_pair_with_more_matches_of_edges_than_are_kept(mismatch):
    size, rng = 40, np.random.default_rng(0)
    count = size * (size - 1) // 2
    graph = clique(size, edge_labels=rng.integers(2, size=count), edge_attributes=rng.random(count))
    values, labels = graph.arc_attributes[:, 0], graph.arc_labels
    kappa = np.exp(-((values[:, None] - values) ** 2))
    kappa *= np.where(labels[:, None] == labels, 1, mismatch)
    leaving, x = np.eye(size)[graph.sources], np.ones((size, size))
    for _ in range(5):
        x = leaving.T @ (kappa * x[np.ix_(graph.targets, graph.targets)]) @ leaving
    options = {"edge_gamma": 1, "edge_mismatch": mismatch, "standardize": False}
    kernel = KStepRandomWalk(weights=[0] * 5 + [1], **options)
    assert_allclose(kernel.fit_transform(graph), x.sum(), 1e-12)


def test_attributes_fade_to_the_last_digits():
    places = np.linspace(0, 26.6, 500)
    points = Graphs.from_edges([1] * len(places), [], vertex_attributes=places)
    kernel = KStepRandomWalk(steps=0, vertex_gamma=1, standardize=False).fit(points[:1])
    assert_allclose(kernel.transform(points)[:, 0], np.exp(-(places**2)), 5e-16)


def test_ctrl_c_stops_a_pair_that_would_take_many_minutes():
    size = 700
    graph = clique(size, edge_attributes=np.arange(size * (size - 1) // 2))
    code = """
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
result = 0
for kernel in given[0]:
    threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    try:
        kernel.fit_transform(given[1])
    except KeyboardInterrupt:
        result += 1
"""
    kernels = [one(edge_gamma=1) for one in (KStepRandomWalk, MarginalizedWalk, NodeCentricWalk)]
    assert run(code, (kernels, graph)) == len(kernels)


def test_a_product_too_large_for_memory_is_refused():
    with pytest.raises(HaltingError, match=r"1,000,000,000,000 vertices needs .* GB"):
        MarginalizedWalk().fit_transform(Graphs.from_edges([1_000_000], [(0, 1)]))
