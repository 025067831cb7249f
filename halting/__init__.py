"""Walk kernels between graphs, Laplacian kernels on one graph, and a C-SVC that converges."""

import lazy_loader

__version__ = "0.2.0"

# The names of __init__.pyi resolve on first use, so the command line starts without NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
