"""Kernels between the vertices of one graph, from its Laplacian (Smola and Kondor, 2003)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
