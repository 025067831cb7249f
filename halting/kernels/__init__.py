"""Kernels between graphs, as scikit-learn transformers."""

from halting.kernels.base import GraphKernel
from halting.kernels.histogram import (
    EdgeHistogram,
    GaussianEdgeHistogram,
    GaussianVertexEdgeHistogram,
    GaussianVertexHistogram,
    Histogram,
    VertexEdgeHistogram,
    VertexHistogram,
)
from halting.kernels.limits import max_product_eigenvalue
from halting.kernels.shortest_path import ShortestPath
from halting.kernels.walk import (
    ExponentialRandomWalk,
    GeometricRandomWalk,
    KStepRandomWalk,
    geometric_values,
    walk_counts,
)
from halting.kernels.weisfeiler_lehman import WeisfeilerLehman, WeisfeilerLehmanOptimalAssignment

__all__ = [
    "EdgeHistogram",
    "ExponentialRandomWalk",
    "GaussianEdgeHistogram",
    "GaussianVertexEdgeHistogram",
    "GaussianVertexHistogram",
    "GeometricRandomWalk",
    "GraphKernel",
    "Histogram",
    "KStepRandomWalk",
    "ShortestPath",
    "VertexEdgeHistogram",
    "VertexHistogram",
    "WeisfeilerLehman",
    "WeisfeilerLehmanOptimalAssignment",
    "geometric_values",
    "max_product_eigenvalue",
    "walk_counts",
]
