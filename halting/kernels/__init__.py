"""Kernels between graphs, as scikit-learn transformers.

The names in ``__init__.pyi`` load on first use, so that `catalog` loads quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
