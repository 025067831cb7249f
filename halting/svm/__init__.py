"""C-SVC on a precomputed Gram matrix. Nothing here knows about graphs."""

from halting.svm.estimator import KernelSVC

__all__ = ["KernelSVC"]
