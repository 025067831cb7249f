"""Weisfeiler-Lehman and shortest-path kernels against GraKeL, on all of NCI1, on one core.

Each side starts from its own form of the graphs. GraKeL's optimal assignment loops over pairs in
Python, so both sides get a sample for it.
"""

import time

import grakel
import numpy as np
from threadpoolctl import threadpool_limits

import halting


def timed(kernel, graphs):
    start = time.process_time()
    return kernel.fit_transform(graphs), time.process_time() - start


def main():
    graphs = halting.load_dataset("NCI1").graphs
    graphs = graphs[np.random.default_rng(0).permutation(len(graphs))]
    print(f"{'Seconds on NCI1':32}{'graphs':>7}{'GraKeL':>9}{'halting':>9}{'ratio':>9}")
    for title, size, ours, theirs in [
        (
            "WL, 10 rounds",
            len(graphs),
            halting.WeisfeilerLehman(iterations=10),
            grakel.WeisfeilerLehman(n_iter=10),
        ),
        ("shortest path", len(graphs), halting.ShortestPath(), grakel.ShortestPath()),
        (
            "WL optimal assignment, 3 rounds",
            800,
            halting.WeisfeilerLehmanOptimalAssignment(iterations=3),
            grakel.WeisfeilerLehmanOptimalAssignment(n_iter=3),
        ),
    ]:
        plain = [graph.to_networkx() for graph in graphs[:size]]
        expected, their_time = timed(theirs, list(grakel.graph_from_networkx(plain, "label")))
        ours.set_params(n_jobs=1).fit_transform(graphs[:5])  # imports what it needs
        matrix, our_time = timed(ours, graphs[:size])
        np.testing.assert_array_equal(matrix, expected)
        ratio = their_time / our_time
        print(f"{title:32}{size:7}{their_time:9.2f}{our_time:9.2f}{ratio:8.0f}×", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
