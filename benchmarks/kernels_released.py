"""Gram matrices against the first release: the ratio of CPU times, and whether the bits are equal.

Arguments choose a dataset, and then perhaps cases: ``NCI1 "k-step, 3 steps"``.
"""

import sys
import time
from hashlib import sha256
from tempfile import TemporaryDirectory

HISTOGRAMS = ["vertex-histogram", "edge-histogram", "vertex-edge-histogram", "histogram"]
GAUSSIANS = [f"gaussian-{labels}-histogram" for labels in ("vertex", "edge", "vertex-edge")]
# Each case is a kernel and its parameters, or the default grids of several kernels.
SINGLE = {
    "k-step, 3 steps": ("k-step", {"steps": 3}),
    "k-step, 5 steps": ("k-step", {"steps": 5}),
    "k-step, 10 steps": ("k-step", {"steps": 10}),
    "geometric, 1e-5": ("geometric", {"lambda": 1e-5}),
    "geometric, max": ("geometric", {"lambda": "max"}),
    "geometric, no labels": ("geometric", {"vertices": "unlabelled", "edges": "unlabelled"}),
    "exponential": ("exponential", {"beta": 0.01}),
    "shortest-path": ("shortest-path", {}),
    "optimal assignment": ("weisfeiler-lehman-optimal-assignment", {}),
}
GRIDS = {
    "the paper's 15 walks": ["geometric", "k-step"],
    "23 histograms": HISTOGRAMS + GAUSSIANS,
    "10 Weisfeiler-Lehman": ["weisfeiler-lehman"],
}
# Short cases are repeated within this time, and the fastest run counts.
SECONDS = 2


def measure(name, cases):
    """Return the CPU seconds and the hash of the matrices of each case."""
    import halting
    from halting.kernels.cache import GramCache
    from halting.kernels.catalog import Setting, expand_grid

    def single(case, graphs):
        start = time.process_time()
        matrix = Setting.create(*SINGLE[case]).estimator(n_jobs=1).fit_transform(graphs)
        return time.process_time() - start, sha256(matrix.data).digest()

    def grid(case, graphs):
        settings = [setting for kernel in GRIDS[case] for setting in expand_grid(kernel)]
        with TemporaryDirectory() as directory:
            cache, start = GramCache(graphs, directory, n_jobs=1), time.process_time()
            cache.prepare(settings)
            seconds = time.process_time() - start
            return seconds, [sha256(cache.get(setting).data).digest() for setting in settings]

    graphs, results = halting.load_dataset(name).graphs, {}
    single("k-step, 3 steps", halting.load_dataset("ENZYMES").graphs)  # Compiles the features.
    for case in cases:
        run = single if case in SINGLE else grid
        run(case, graphs[:5])  # Compiles the rest.
        runs = [run(case, graphs)]
        runs += [run(case, graphs) for _ in range(min(4, int(SECONDS / runs[0][0])))]
        results[case] = min(runs)
    return results


if __name__ == "__main__":
    from released import with_release

    print(f"{'':32}{'release, s':>11}{'now, s':>9}{'ratio':>8}  same bits")
    for name in sys.argv[1:2] or ["ENZYMES", "NCI1"]:
        cases = sys.argv[2:] or list(SINGLE | GRIDS)
        released, current = with_release(measure, name, cases), measure(name, cases)
        for case, (before, expected) in released.items():
            now, found = current[case]
            times = f"{before:11.3f}{now:9.3f}{before / now:7.1f}×"
            print(f"{name:9}{case:23}{times}  {'yes' if found == expected else 'NO'}", flush=True)
