"""Diffusion on a million vertices: halting against SciPy's expm_multiply and PyGSP, on one core.

Usage: python benchmarks/laplacian.py [VERTICES]

Each method computes exp(−5N)X for 10 vectors, starting from the sparse weights, in a process of
its own so that its peak memory is its own. The graphs are random, which is the worst case for
the cache. Errors are ‖error‖ / ‖x‖ against expm_multiply, which works to double precision.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import expm_multiply
from threadpoolctl import threadpool_limits

from halting.laplacian import Diffusion
from halting.laplacian.chebyshev import coefficients

SIGMA, TOLERANCE, VECTORS, EDGES_PER_VERTEX = 5.0, 1e-8, 10, 5
DEGREE = len(coefficients(lambda x: np.exp(-SIGMA * x), 2.0, TOLERANCE)) - 1


def random_graph(vertices, edges):
    """A ring, so that no vertex is isolated, plus uniformly random edges."""
    ring = np.arange(vertices, dtype=np.int32)
    chords = np.random.default_rng(0).integers(vertices, size=(2, edges - vertices), dtype=np.int32)
    ends = np.c_[[ring, np.roll(ring, 1)], chords[:, chords[0] != chords[1]]]
    weights = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(vertices, vertices))
    return weights + weights.T


def with_halting(weights, block):
    return Diffusion(SIGMA).operator(weights, tolerance=TOLERANCE) @ block


def with_scipy(weights, block):
    return expm_multiply(-SIGMA * csgraph.laplacian(weights, normed=True).tocsr(), block)


def with_pygsp(weights, block):
    """PyGSP at its best: the least degree that meets the tolerance, and no search for λ_max."""
    from pygsp import filters, graphs

    graph = graphs.Graph(weights, lap_type="normalized")
    graph.estimate_lmax(method="bounds")
    return filters.Heat(graph, scale=SIGMA * graph.lmax).filter(block, order=DEGREE)


def peak_memory():
    if sys.platform == "linux":  # getrusage would include the peak of the parent process
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.split("VmHWM:")[1].split()[0])
    return psutil.Process().memory_info().rss


def run(method, path, repeats):
    """Return the result, the least CPU time and the process's peak memory."""
    weights = sparse.load_npz(path)
    block = np.random.default_rng(1).standard_normal((weights.shape[0], VECTORS))
    method(random_graph(100, 500), block[:100])  # imports what it needs
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            result = method(weights, block)
            seconds.append(time.process_time() - start)
    return result, np.linalg.norm(block, axis=0), min(seconds), peak_memory()


def measure(method, path, repeats=1):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(run, method, path, repeats).result()


def main(vertices, path):
    edges = EDGES_PER_VERTEX * vertices
    print(f"exp(−{SIGMA:g}N) on {VECTORS} vectors, {vertices:,} vertices, {edges:,} edges")
    sparse.save_npz(path, random_graph(vertices, edges), compressed=False)
    runs = {
        "halting": measure(with_halting, path, 2),
        "PyGSP": measure(with_pygsp, path, 2),
        "expm_multiply": measure(with_scipy, path),
    }
    reference, ours = runs["expm_multiply"][0], runs["halting"][2]
    print(f"{'':14} {'CPU s':>7} {'ratio':>6} {'error':>8} {'peak GB':>8}")
    for name, (result, norms, seconds, peak) in runs.items():
        error = (np.linalg.norm(result - reference, axis=0) / norms).max()
        print(f"{name:14} {seconds:7.2f} {seconds / ours:6.1f} {error:8.1e} {peak / 1e9:8.2f}")
        if not error <= TOLERANCE:
            sys.exit(f"{name} is further than {TOLERANCE:g} from expm_multiply.")

    print("\nTen times the edges")
    for title, before, after in (
        ("same mean degree", (vertices // 10, edges // 10), (vertices, edges)),
        ("same vertices", (vertices // 10, edges // 10), (vertices // 10, edges)),
    ):
        times = []
        for shape in (before, after):
            sparse.save_npz(path, random_graph(*shape), compressed=False)
            times.append(measure(with_halting, path, 2)[2])
        print(
            f"{title:17} {before[1]:,} → {after[1]:,} edges: {times[0]:.2f} → {times[1]:.2f} s, "
            f"{times[1] / times[0]:.1f} times"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, Path(folder) / "graph.npz")
