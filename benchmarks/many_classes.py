"""`KernelSVC` against scikit-learn's `SVC` on one easy fit, with two classes and with hundreds.

The kernel is Gaussian, on seeded points. Each time is the least of five. The memory is the most
that NumPy reserved during our fit.
"""

import tracemalloc
from time import process_time

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from halting import KernelSVC
from halting.arrays import Floats, Indices


def timed(model: SVC | KernelSVC, gram: Floats, classes: Indices) -> float:
    started = process_time()
    model.fit(gram, classes)
    return process_time() - started


def main() -> None:
    print("classes samples  SVC (s)  ours (s)  ours/SVC  memory (MB)")
    for n_classes, n in ((2, 4000), (10, 4000), (300, 1500)):
        rng, classes = np.random.default_rng(0), np.arange(n) % n_classes
        gram = rbf_kernel(rng.normal(size=(n, 20)) + rng.normal(size=(n_classes, 20))[classes] / 2)
        models = SVC(kernel="precomputed"), KernelSVC()
        theirs, ours = np.min([[timed(one, gram, classes) for one in models] for _ in range(5)], 0)
        tracemalloc.start()
        KernelSVC().fit(gram, classes)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{n_classes:7}{n:8}{theirs:9.3f}{ours:10.3f}{ours / theirs:10.2f}{peak:13.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
