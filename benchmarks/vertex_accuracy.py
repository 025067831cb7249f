"""Accuracy of vertex classification from a tenth of the labels, over ten random draws.

Usage: python benchmarks/vertex_accuracy.py [EDGES LABELS.csv]

Without arguments it uses a generated graph with four planted classes.
"""

import sys
from collections import Counter

import networkx as nx
import numpy as np

from halting.laplacian import Diffusion, Regularized, classify, read_graph, read_labels

KERNELS = {
    "regularized, σ = 10": Regularized(10),
    "diffusion, σ = 10": Diffusion(10),
    "diffusion, σ by cross-validation": None,
}


def accuracy(graph, truth, kernel, seed):
    vertices = sorted(truth, key=lambda name: (len(str(name)), str(name)))  # numerical order
    order = [vertices[i] for i in np.random.default_rng(seed).permutation(len(vertices))]
    count = round(len(order) / 10)
    found = classify(graph, {vertex: truth[vertex] for vertex in order[:count]}, kernel).labels
    return 100 * np.mean([found[vertex] == truth[vertex] for vertex in order[count:]])


def main(paths):
    if len(paths) == 2:
        graph, truth = read_labels(read_graph(paths[0]), paths[1])
    elif paths:
        sys.exit(__doc__)
    else:
        graph = nx.planted_partition_graph(4, 250, 0.02, 0.002, seed=0)
        truth = nx.get_node_attributes(graph, "block")
    for title, kernel in KERNELS.items():
        scores = [accuracy(graph, truth, kernel, seed) for seed in range(10)]
        print(f"{title:34} {np.mean(scores):.1f} ± {np.std(scores):.1f} %")
    print(f"{'majority class':34} {100 * max(Counter(truth.values()).values()) / len(truth):.1f} %")


if __name__ == "__main__":
    main(sys.argv[1:])
