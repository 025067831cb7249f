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
from halting.laplacian.products import CartesianProduct, hypercube
from halting.laplacian.readers import read_graph, read_labels

__all__ = [
    "CartesianProduct",
    "Diffusion",
    "FromRegularizer",
    "Google",
    "InverseCosine",
    "LaplacianKernel",
    "PStep",
    "Prediction",
    "Pseudoinverse",
    "Regularized",
    "WeightedGraph",
    "classify",
    "cluster",
    "hypercube",
    "kernel_pca",
    "read_graph",
    "read_labels",
    "regress",
]
