from .base import GraphKernel
from .graphlet import Graphlet
from .histogram import (
    EdgeHistogram,
    GaussianEdgeHistogram,
    GaussianVertexEdgeHistogram,
    GaussianVertexHistogram,
    Histogram,
    VertexEdgeHistogram,
    VertexHistogram,
)
from .random_walk import (
    ExponentialRandomWalk,
    GeometricRandomWalk,
    KStepRandomWalk,
    MarginalizedWalk,
    NodeCentricWalk,
    geometric_values,
    walk_counts,
)
from .shortest_path import ShortestPath
from .walks.limits import max_product_eigenvalue
from .weisfeiler_lehman import WeisfeilerLehman, WeisfeilerLehmanOptimalAssignment

__all__ = [
    "EdgeHistogram",
    "ExponentialRandomWalk",
    "GaussianEdgeHistogram",
    "GaussianVertexEdgeHistogram",
    "GaussianVertexHistogram",
    "GeometricRandomWalk",
    "GraphKernel",
    "Graphlet",
    "Histogram",
    "KStepRandomWalk",
    "MarginalizedWalk",
    "NodeCentricWalk",
    "ShortestPath",
    "VertexEdgeHistogram",
    "VertexHistogram",
    "WeisfeilerLehman",
    "WeisfeilerLehmanOptimalAssignment",
    "geometric_values",
    "max_product_eigenvalue",
    "walk_counts",
]
