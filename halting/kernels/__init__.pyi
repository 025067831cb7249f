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
from .limits import max_product_eigenvalue
from .marginalized import MarginalizedWalk
from .node_centric import NodeCentricWalk
from .shortest_path import ShortestPath
from .walk import (
    ExponentialRandomWalk,
    GeometricRandomWalk,
    KStepRandomWalk,
    geometric_values,
    walk_counts,
)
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
