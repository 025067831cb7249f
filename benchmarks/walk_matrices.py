"""The paper's 15 walk matrices (five λ and ten k) on two threads: time and peak memory.

The time covers preparing the graphs, the one pass, and writing the cache. Name datasets as
arguments to run only those.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from tempfile import TemporaryDirectory

import numpy as np

import halting
from halting.kernels.cache import GramCache
from halting.kernels.catalog import expand_grid

SETTINGS = expand_grid("geometric") + expand_grid("k-step")


def measure(name):
    graphs = halting.load_dataset(name).graphs
    with TemporaryDirectory() as directory:
        cache = GramCache(graphs, directory, n_jobs=2)
        wall, cpu = time.perf_counter(), time.process_time()
        cache.prepare(SETTINGS)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        start = time.perf_counter()
        matrix = cache.get(SETTINGS[-1])
        loading = time.perf_counter() - start
    np.testing.assert_array_equal(
        matrix[:20, :20], SETTINGS[-1].estimator().fit_transform(graphs[:20])
    )
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    each = cpu / (len(graphs) * (len(graphs) + 1) / 2) * 1e6
    return f"{name:10}{wall:9.1f}{cpu:9.1f}{each:13.1f}{peak:10.2f}{loading:13.2f}"


if __name__ == "__main__":
    print(f"{'':10}{'wall s':>9}{'CPU s':>9}{'CPU µs/pair':>13}{'peak GB':>10}{'load one, s':>13}")
    # A fresh process for each dataset, so that each has its own peak.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, sys.argv[1:] or ["ENZYMES", "NCI1", "DD"]):
            print(line, flush=True)
