from .estimator import KernelSVC

__all__ = ["KernelSVC"]
