"""Walk kernels against GraKeL, per pair of graphs, on one core.

GraKeL is too slow for whole datasets, so both sides get the same random sample. A small sample
charges our set-up to few pairs, so ours is timed on a larger set too: the whole dataset for the
geometric kernel, and 1,200 graphs for the others. GraKeL's labelled kernels
ignore edge labels, and so do ours here. They also count the pairs of vertices whose labels differ,
which are added to ours before comparing.
"""

import time
import warnings

import grakel
import numpy as np
from grakel.kernels.random_walk import invert
from threadpoolctl import threadpool_limits

import halting


class UnlabelledWalk(grakel.RandomWalk):
    """GraKeL's spectral method, with two repairs that do not slow it.

    Its eigenvectors of repeated eigenvalues are not orthogonal, which moves values by several
    percent. And it returns 1 × 1 arrays, which NumPy 2.4 no longer takes as numbers.
    """

    def initialize(self):
        super().initialize()
        self.add_input_ = lambda adjacency: invert(*np.linalg.eigh(adjacency))

    def pairwise_operation(self, X, Y):
        return super().pairwise_operation(X, Y).item()


def per_pair(kernel, graphs):
    start = time.process_time()
    matrix = kernel.fit_transform(graphs)
    return matrix, (time.process_time() - start) / (len(graphs) * (len(graphs) + 1) / 2) * 1e6


def compare(title, graphs, size, ours, theirs, large=1200, tolerance=1e-9):
    order = np.random.default_rng(0).permutation(len(graphs))
    sample = graphs[order[:size]]
    converted = grakel.graph_from_networkx([graph.to_networkx() for graph in sample], "label")
    expected, their_time = per_pair(theirs, list(converted))
    matrix, our_time = per_pair(ours.set_params(edges="unlabelled", n_jobs=1), sample)
    _, large_time = per_pair(ours, graphs[order[:large]])
    matched = halting.VertexHistogram(vertices=ours.vertices).fit_transform(sample)
    error = np.abs((matrix + np.outer(sample.sizes, sample.sizes) - matched) / expected - 1).max()
    assert error < tolerance, f"{title}: the results differ by {error:.1e}"
    print(
        f"{title:30}{size:7}{their_time:11,.0f}{our_time:9.1f}{their_time / our_time:9,.0f}×"
        f"{large_time:14.1f}{their_time / large_time:9,.0f}×{error:12.0e}",
        flush=True,
    )


def main():
    print("Microseconds per pair")
    print(
        f"{'':30}{'graphs':>7}{'GraKeL':>11}{'halting':>9}{'ratio':>10}"
        f"{'larger set':>14}{'ratio':>10}{'difference':>12}"
    )
    for name in ("ENZYMES", "NCI1"):
        graphs = halting.load_dataset(name).graphs
        decay = halting.Histogram(decay="max").fit(graphs).decay_
        ours, theirs = (
            halting.GeometricRandomWalk(decay=decay),
            grakel.RandomWalkLabeled(lamda=decay),
        )
        compare(f"{name} geometric", graphs, 250, ours, theirs, large=len(graphs), tolerance=1e-2)

    graphs = halting.load_dataset("NCI1").graphs
    weights = 0.1 ** np.arange(4)
    for title, ours, params in [
        ("exponential", halting.ExponentialRandomWalk(beta=0.1), {"kernel_type": "exponential"}),
        ("k-step", halting.KStepRandomWalk(weights=weights), {"p": 3}),
    ]:
        compare(f"NCI1 {title}", graphs, 5, ours, grakel.RandomWalkLabeled(lamda=0.1, **params))
        ours.set_params(vertices="unlabelled")
        compare(f"NCI1 {title}, unlabelled", graphs, 60, ours, UnlabelledWalk(lamda=0.1, **params))


if __name__ == "__main__":
    warnings.simplefilter("ignore", halting.UnusedDataWarning)
    with threadpool_limits(1):
        main()
