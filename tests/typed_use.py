"""mypy checks this file in `make lint`: it fails if a user would see `Any` for a public name."""

from typing import assert_type

import halting
from halting.datasets.dataset import Dataset
from halting.kernels.random_walk import KStepRandomWalk
from halting.laplacian.kernels import Diffusion
from halting.models.model import Model
from halting.svm.estimator import KernelSVC

assert_type(halting.__version__, str)
assert_type(halting.KernelSVC(), KernelSVC)
assert_type(halting.KStepRandomWalk(), KStepRandomWalk)
assert_type(halting.kernels.KStepRandomWalk(), KStepRandomWalk)
assert_type(halting.load_dataset("synthetic"), Dataset)
assert_type(halting.laplacian.Diffusion(), Diffusion)


def load() -> None:
    assert_type(halting.models.load_model("model.npz"), Model)
