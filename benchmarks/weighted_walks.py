"""The weighted product on one core: three ratios, the cost of a pair, and memory on D&D.

Name parts as arguments to run only those. The first needs graphkit-learn, which nothing else does:
``pip install --no-deps graphkit-learn control``.
"""

import resource
import sys
import time
from bisect import bisect_left
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import halting
from halting.kernels.catalog import Setting, expand_grid


def per_pair(compute, n_graphs, repeats=3):
    """Return the result, and the least CPU time of a few runs in microseconds per pair."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = compute()
        times.append(time.process_time() - start)
    return result, min(times) / (n_graphs * (n_graphs + 1) / 2) * 1e6


def ours(graphs, settings):
    """Time one pass, with preparing the graphs and checking the settings."""
    kernels = [setting.estimator(n_jobs=1) for setting in settings]

    def compute(chosen):
        shared = kernels[0]._start_pass(kernels[0]._read(chosen))
        for kernel in kernels:
            shared.check(kernel)
        return list(shared.matrices(kernels))

    return per_pair(lambda: compute(graphs), len(graphs))


def sample(name, size):
    graphs = halting.load_dataset(name).graphs
    return graphs[np.random.default_rng(0).permutation(len(graphs))[:size]]


def marginalized():
    """graphkit-learn gets the fewest iterations that meet our tolerance, on four graphs."""
    from gklearn.kernels.marginalized import Marginalized

    graphs = halting.load_dataset("MUTAG", edition="tu").graphs
    # One graph from each quarter by size, so that the sample is typical of the whole.
    chosen = np.argsort(graphs.sizes)[len(graphs) // 8 :: len(graphs) // 4]
    listed = [graph.to_networkx() for graph in graphs[chosen]]
    lower = np.tril_indices(len(listed))

    def compare(stop, tolerance):
        exact = halting.MarginalizedWalk(stop=stop, tolerance=1e-14).fit_transform(listed)

        def theirs(iterations):
            labels = {"node_labels": ["label"], "edge_labels": ["label"]}
            kernel = Marginalized(p_quit=stop, n_iteration=iterations, **labels)
            return [kernel._kernel_do(listed[i], listed[j]) for i, j in zip(*lower, strict=True)]

        def is_accurate(iterations):
            return abs(theirs(iterations) / exact[lower] - 1).max() <= tolerance

        # Each iteration shrinks the error by (1 − stop)² or more.
        enough = round(np.log(tolerance * stop**2) / np.log((1 - stop) ** 2))
        iterations = bisect_left(range(enough), True, key=is_accurate)
        assert iterations < enough
        their_time = per_pair(lambda: theirs(iterations), len(listed))[1]
        setting = Setting.create("marginalized", {"stop": stop, "tolerance": tolerance})
        [matrix], our_time = ours(graphs, [setting])
        np.testing.assert_allclose(matrix[np.ix_(chosen, chosen)], exact, tolerance)
        print(
            f"Marginalized, MUTAG, stop {stop}, to {tolerance:g}: graphkit-learn {their_time:,.0f} "
            f"µs ({iterations} iterations), halting {our_time:.1f} µs, "
            f"{their_time / our_time:,.0f}×"
        )

    for stop, tolerance in [(0.3, 1e-10), (0.3, 1e-4), (0.05, 1e-10)]:
        compare(stop, tolerance)


def by_scipy(graphs, gamma, steps):
    """The definition on n × m arrays, as x ← κ·(A x Bᵀ) with sparse A and B."""
    table = graphs.vertex_attributes / graphs.vertex_attributes.std(axis=0)
    whole = csr_array((np.ones(len(graphs.targets)), graphs.targets, graphs.arc_offsets))
    spans = [slice(*ends) for ends in pairwise(graphs.vertex_offsets)]
    parts = [(whole[own, own], graphs.vertex_labels[own], table[own]) for own in spans]
    matrix = np.zeros((len(graphs), len(graphs)))
    for g, (first, labels, rows) in enumerate(parts):
        for h, (second, other_labels, columns) in enumerate(parts[: g + 1]):
            x = kappa = np.exp(-gamma * cdist(rows, columns, "sqeuclidean"))
            kappa *= labels[:, None] == other_labels
            value = x.sum()
            for _ in range(steps):
                x = kappa * (second @ (first @ x).T).T
                value += x.sum()
            matrix[g, h] = matrix[h, g] = value
    return matrix


def attributed():
    graphs = sample("ENZYMES", 300)
    expected, their_time = per_pair(lambda: by_scipy(graphs, 1 / 18, 3), len(graphs))
    [matrix], our_time = ours(graphs, [Setting.create("k-step", {"vertex_gamma": "auto"})])
    np.testing.assert_allclose(matrix, expected, 1e-9)
    print(
        f"Three attributed steps, ENZYMES: SciPy {their_time:.1f} µs, "
        f"halting {our_time:.1f} µs, {their_time / our_time:.1f}×"
    )


def node_centric():
    alphas = [0.01, 0.1, 1, 1000]
    for name in ("MUTAG", "ENZYMES", "NCI1"):
        graphs = sample(name, 300)
        one = ours(graphs, [Setting.create("node-centric")])[1]
        for title, grid in [
            ("4 α × 3 β", {"steps": 3, "alpha": alphas, "beta": [0, 0.5, 1]}),
            ("4 α × 3 lengths", {"steps": [1, 2, 3], "alpha": alphas, "beta": 0}),
        ]:
            twelve = ours(graphs, expand_grid("node-centric", grid))[1]
            print(
                f"Node-centric, {name}: one setting {one:.1f} µs, {title} {twelve:.1f} µs, "
                f"{twelve / one:.2f}×"
            )


def pairs():
    graphs = sample("NCI1", 300)
    for kernel, params in [
        ("k-step", {"vertex_mismatch": 0.5}),
        ("k-step", {"backtracking": False}),
        ("geometric", {"vertex_mismatch": 0.5}),
        ("geometric", {"backtracking": False}),
        ("marginalized", {}),
        ("node-centric", {}),
    ]:
        setting = Setting.create(kernel, params)
        print(f"NCI1, {setting}: {ours(graphs, [setting])[1]:.1f} µs")


def peak_memory(kernel):
    graphs = halting.load_dataset("DD").graphs
    chosen = graphs[[graphs.sizes.argmax(), *range(19)]]
    start = time.process_time()
    Setting.create(kernel, {"vertex_mismatch": 0.5}).estimator(n_jobs=1).fit_transform(chosen)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    return f"20 graphs of D&D, {kernel}: {time.process_time() - start:.0f} s, {peak:.1f} GB"


def memory():
    # A fresh process for each kernel, so that each has its own peak.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(peak_memory, ["k-step", "geometric", "marginalized", "node-centric"]):
            print(line, flush=True)


if __name__ == "__main__":
    parts = {one.__name__: one for one in (marginalized, attributed, node_centric, pairs, memory)}
    with threadpool_limits(1):
        for part in sys.argv[1:] or parts:
            parts[part]()
