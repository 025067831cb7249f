"""Kernels between the vertices of one graph, from its Laplacian (Smola and Kondor, 2003)."""

from halting.laplacian.clustering import cluster, kernel_pca
from halting.laplacian.graph import WeightedGraph
from halting.laplacian.kernels import (
    Diffusion,
    FromRegularizer,
    Google,
    InverseCosine,
    LaplacianKernel,
    Pseudoinverse,
    PStep,
    Regularized,
)
from halting.laplacian.learning import Prediction, classify, regress
from halting.laplacian.pagerank import PageRank
from halting.laplacian.products import CartesianProduct, hypercube
from halting.laplacian.ranking import Ranking, rank
from halting.laplacian.readers import read_graph, read_labels, read_seeds

__all__ = [
    "CartesianProduct",
    "Diffusion",
    "FromRegularizer",
    "Google",
    "InverseCosine",
    "LaplacianKernel",
    "PStep",
    "PageRank",
    "Prediction",
    "Pseudoinverse",
    "Ranking",
    "Regularized",
    "WeightedGraph",
    "classify",
    "cluster",
    "hypercube",
    "kernel_pca",
    "rank",
    "read_graph",
    "read_labels",
    "read_seeds",
    "regress",
]
