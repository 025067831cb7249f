"""The matrix that a learner sees, by one of three methods.

``gram``
    The Gram matrix. It is exact, and grows with the square of the number of graphs.
``features``
    The kernel's explicit features, as a sparse matrix. Their dot products are the exact kernel.
``landmarks``
    Dense features from the kernel values against a random sample of the graphs. Their dot products
    approximate the kernel. Williams and Seeger, "Using the Nyström Method to Speed Up Kernel
    Machines", NIPS 2000.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.kernels.base import GraphKernel
from halting.kernels.cache import GramCache
from halting.kernels.catalog import Setting
from halting.kernels.sharing import Compute, compute_here
from halting.selection.learners import Method

# Graphs in one block against the landmarks. Each block prepares the landmarks anew.
_BATCH = 8192
# Walk kernels are summed to a relative 1e-10. Smaller eigenvalues would magnify that error.
_SMALLEST_EIGENVALUE = 1e-10


@dataclass(frozen=True)
class FixedKernel:
    """A kernel that has the values it had on a whole dataset, whichever graphs it is fitted on.

    Attributes
    ----------
    setting : Setting
        With a number in place of ``max``.
    settled : dict
        The scales of attributes, from `GraphKernel.settled`.
    """

    setting: Setting
    normalize: bool
    settled: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, setting: Setting, normalize: bool, graphs: Graphs) -> "FixedKernel":
        """Fix a setting on a whole dataset."""
        setting = setting.settled(graphs)
        return cls(setting, normalize, setting.estimator(n_jobs=1).fit(graphs).settled())

    def fit(self, graphs: Graphs, n_jobs: int | None) -> GraphKernel:
        """Return a transformer that is fitted on these graphs."""
        return self.setting.estimator(self.normalize, n_jobs).fit(graphs, settled=self.settled)


@dataclass(frozen=True, eq=False)
class Matrix:
    """One row for each graph.

    Attributes
    ----------
    values : array of shape (n_graphs, n_columns)
    landmarks, projection : ndarray of shape (n_landmarks,) and (n_landmarks, n_columns), or None
        The values are the kernel against the graphs at these positions, times the projection.
    """

    values: Any
    landmarks: Indices | None = None
    projection: Floats | None = None


@dataclass(frozen=True)
class Matrices:
    """The matrices of one collection. Only Gram matrices are cached."""

    cache: GramCache
    n_landmarks: int
    seed: int

    def check(self, methods: dict[Setting, Method]) -> None:
        """Refuse settings that diverge, overflow or cannot fit in memory, computing no matrix."""
        if dense := _dense(methods):
            self.cache.check(dense)
        for setting in (setting for setting in methods if setting not in dense):
            try:
                setting.estimator(n_jobs=self.cache.n_jobs).fit(self.cache.graphs)
            except HaltingError as error:
                raise HaltingError(f"{setting}: {error}") from None

    def prepare(
        self,
        methods: dict[Setting, Method],
        progress: bool = False,
        compute: Compute = compute_here,
    ) -> None:
        """Compute the Gram matrices that the cache lacks."""
        self.cache.prepare(_dense(methods), progress, compute)

    def get(self, setting: Setting, normalize: bool, method: Method) -> Matrix:
        """Return a setting's matrix."""
        graphs, n_jobs = self.cache.graphs, self.cache.n_jobs
        if method == "gram":
            return Matrix(self.cache.get(setting, normalize))
        if method == "features":
            return Matrix(sparse_features(setting, normalize, graphs, n_jobs))
        order = np.random.default_rng(self.seed).permutation(len(graphs))
        landmarks = np.sort(order[: self.n_landmarks])
        kernel = FixedKernel.of(setting, normalize, graphs).fit(graphs[landmarks], n_jobs)
        projection = _inverse_root(kernel.transform(graphs[landmarks]))
        values = np.empty((len(graphs), projection.shape[1]))
        starts = range(0, len(graphs), _BATCH)
        for start in tqdm(starts, "Landmarks", leave=False, unit="batch", disable=None, delay=2):
            batch = slice(start, start + _BATCH)
            values[batch] = kernel.transform(graphs[batch]) @ projection
        return Matrix(values, landmarks, projection)


def sparse_features(setting: Setting, normalize: bool, graphs: Graphs, n_jobs: int | None) -> Any:
    """Return the explicit features of a setting that has them."""
    kernel: Any = setting.estimator(normalize, n_jobs).fit(graphs)
    try:
        return kernel.features()
    except HaltingError as error:
        raise HaltingError(f"{setting}: {error} The method landmarks needs no features.") from None


def _dense(methods: dict[Setting, Method]) -> Iterable[Setting]:
    return [setting for setting, method in methods.items() if method == "gram"]


def _inverse_root(gram: Floats) -> Floats:
    """Return P such that P·Pᵀ is the pseudo-inverse of the matrix's positive part."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > _SMALLEST_EIGENVALUE * values[-1]
    # A kernel that is 0 on every landmark leaves one empty feature, as learners need some.
    return vectors[:, kept] / np.sqrt(values[kept]) if kept.any() else np.zeros((len(gram), 1))
