"""Walk kernels between graphs, Laplacian kernels on one graph, and a C-SVC that converges."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names resolve on first use, so that the command line starts without NumPy or numba.
_EXPORTS = {
    "errors": ["HaltingError", "HaltingWarning"],
    "graphs": ["Graph", "Graphs"],
    "datasets": ["Dataset", "load_dataset"],
    "kernels": [
        "EdgeHistogram",
        "ExponentialRandomWalk",
        "GaussianEdgeHistogram",
        "GaussianVertexEdgeHistogram",
        "GaussianVertexHistogram",
        "GeometricRandomWalk",
        "Histogram",
        "KStepRandomWalk",
        "ShortestPath",
        "VertexEdgeHistogram",
        "VertexHistogram",
        "WeisfeilerLehman",
        "WeisfeilerLehmanOptimalAssignment",
    ],
    "svm": ["KernelSVC"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"halting.{_MODULE_OF[name]}"), name)
    if name == "laplacian":
        return import_module("halting.laplacian")
    raise AttributeError(f"module 'halting' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "laplacian"]
