from .clustering import cluster, kernel_pca
from .graph import WeightedGraph
from .kernels import (
    Diffusion,
    FromRegularizer,
    Google,
    InverseCosine,
    LaplacianKernel,
    PageRank,
    Pseudoinverse,
    PStep,
    Regularized,
)
from .learning import Prediction, classify, regress
from .products import CartesianProduct, hypercube
from .ranking import Ranking, rank
from .readers import read_graph, read_labels, read_seeds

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
