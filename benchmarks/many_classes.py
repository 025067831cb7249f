"""`KernelSVC` against scikit-learn's `SVC` on one easy fit, with two classes and with hundreds.

The kernel is Gaussian, on seeded points. The memory is the most that NumPy held during our fit.
"""

import tracemalloc
from time import process_time

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from halting import KernelSVC


def main() -> None:
    KernelSVC().fit(np.eye(2), [0, 1])  # compiles
    print("classes samples  SVC (s)  ours (s)  ours/SVC  memory (MB)")
    for n_classes, n in ((2, 4000), (10, 4000), (300, 1500)):
        rng, classes, seconds = np.random.default_rng(0), np.arange(n) % n_classes, []
        gram = rbf_kernel(rng.normal(size=(n, 20)) + rng.normal(size=(n_classes, 20))[classes] / 2)
        gram = (gram + gram.T) / 2
        for model in (SVC(kernel="precomputed"), KernelSVC()):
            started = process_time()
            model.fit(gram, classes)
            seconds.append(process_time() - started)
        tracemalloc.start()
        KernelSVC().fit(gram, classes)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        theirs, ours = seconds
        print(f"{n_classes:7}{n:8}{theirs:9.2f}{ours:10.2f}{ours / theirs:10.1f}{peak:13.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
