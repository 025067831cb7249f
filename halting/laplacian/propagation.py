"""Products with several kernels on one graph, each by its best route and sharing their work.

A small graph has one dense spectrum for all its kernels. On a large one, the kernels that are
polynomials of one Laplacian share every sparse product, and the others have a solver each.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from tqdm import tqdm

from halting.errors import HaltingError
from halting.laplacian.chebyshev import EVERY, Recurrence, Rows, shortened
from halting.laplacian.graph import WeightedGraph, null_space
from halting.laplacian.kernels import FromRegularizer, LaplacianKernel
from halting.laplacian.solvers import BlockMap
from halting.resources import job_count

TOLERANCE = 1e-8  # of a sparse product, relative to ‖K‖·‖x‖
DENSE_LIMIT = 500  # vertices; beyond it, sparse products are quicker than a full spectrum
# Up to this many vertices the spectrum takes seconds, and beats a series of `_STEEP_DEGREE`.
_STEEP_DENSE_LIMIT, _STEEP_DEGREE = 3000, 300
# For about as many vectors as vertices, it also beats a solver, and pays on a larger graph. Up to
# that size it is also the last resort for a kernel that no series within `MAX_DEGREE` follows.
_BUSY_DENSE_LIMIT, _BUSY_SHARE = 5000, 0.2
MAX_DEGREE = 5000  # diffusion on N needs it from about σ = 750,000
_DENSE_ERROR = 1e-12  # rounding in a dense spectrum of that size, if the kernel is not steep
_EIGENVALUE_ERROR = 2e-15  # relative to the largest eigenvalue
# Single precision errs by about 1e-7·σ, which stays near this error up to this degree.
_SINGLE_ERROR, _SINGLE_DEGREE = 1e-5, 150
_BATCH_NUMBERS = 2**23  # in the results of one batch: 64 MB
_BATCH_WIDTHS = (16, 256)  # enough for two threads, and few enough for a lively progress bar


class Propagator:
    """Applies the `kernels`, which its methods name by their positions.

    `vectors` says how many products are to come, if they are many. `among` promises that every
    array of sources or rows is among these vertices, which saves work far from them.

    `errors` holds each product's relative error, `peaks` each kernel's scale, which is ‖K‖ for
    those that fade with distance, and `degrees` the sparse products of each series, or else 0.
    """

    def __init__(
        self,
        graph: WeightedGraph,
        kernels: Sequence[LaplacianKernel],
        n_jobs: int | None = None,
        *,
        vectors: int = 0,
        among: np.ndarray | None = None,
    ) -> None:
        self.graph, self.size, self.kernels, jobs = graph, len(graph), kernels, job_count(n_jobs)
        self._is_busy = self.size <= min(_BUSY_DENSE_LIMIT, vectors / _BUSY_SHARE)
        self._spectrum = cache(graph.spectrum)
        self._recurrence = cache(
            lambda kind, bound, dtype: Recurrence(graph.laplacian(kind), bound, dtype, jobs)
        )
        self._gains: dict[int, np.ndarray] = {}
        self._solvers: dict[int, BlockMap] = {}
        self._series: dict[int, tuple[float, np.ndarray]] = {}
        for index, kernel in enumerate(kernels):
            kernel._check_components(graph.n_components)
            if self.size <= DENSE_LIMIT or not self._plan_sparse(graph, index):
                self._gains[index] = kernel._gains(self._spectrum(kernel.laplacian)[0])
        self._steps = None
        if among is not None and self._series:
            self._steps = dijkstra(graph.weights, indices=among, unweighted=True, min_only=True)
        places = range(len(kernels))
        self.is_dense = len(self._gains) == len(kernels)
        self.peaks = [self._peak(graph, index) for index in places]
        self.errors = [self._dense_error(i) if i in self._gains else TOLERANCE for i in places]
        self.degrees = [len(self._series[i][1]) - 1 if i in self._series else 0 for i in places]

    def null_part(self, index: int) -> sparse.csr_array:
        """Return U such that UUᵀ is a series' kernel on its Laplacian's null space, or else 0."""
        kernel, gain = self.kernels[index], 0.0
        if index in self._series:
            gain = kernel._remap(np.array([0, self._series[index][0]]), self.size)[0]
        return np.sqrt(gain) * null_space(self.graph, kernel.laplacian)

    def _peak(self, graph: WeightedGraph, index: int) -> float:
        """Return K's largest eigenvalue, or without the spectrum the larger of g's two ends."""
        if (gains := self._gains.get(index)) is None:
            kernel = self.kernels[index]
            bound = self._series[index][0] if index in self._series else kernel._bound(graph)
            gains = kernel._remap(np.array([0, bound]), self.size)
        return float(gains.max()) or 1.0

    def _dense_error(self, index: int) -> float:
        """Return the eigenvalues' rounding times g's steepest slope between them, over ‖K‖."""
        eigenvalues = self._spectrum(self.kernels[index].laplacian)[0]
        rounding = _EIGENVALUE_ERROR * (eigenvalues[-1] or 1)
        rises = np.abs(np.diff(self._gains[index])) / self.peaks[index]
        shifts = rises * (rounding / np.diff(eigenvalues).clip(min=rounding))
        return float(shifts.max(initial=_DENSE_ERROR))

    def _plan_sparse(self, graph: WeightedGraph, index: int) -> bool:
        """Find a kernel's solver or series. Return False if it needs the dense spectrum."""
        kernel, is_small = self.kernels[index], self._is_busy or self.size <= _STEEP_DENSE_LIMIT
        if isinstance(kernel, FromRegularizer) and not kernel._fades():
            return False  # no polynomial follows the pole of 1/r
        if solve := kernel._solver(graph, TOLERANCE):
            self._solvers[index] = solve
            return not self._is_busy
        fits = is_small or self.size <= _BUSY_DENSE_LIMIT
        remedy = "Lower sigma, or use the regularized kernel, which takes any sigma."
        if kernel.laplacian == "combinatorial":
            remedy += " Hubs and heavy edges cost nothing with the normalized Laplacian."
        try:
            bound, series = kernel._series(graph, TOLERANCE)
        except HaltingError as error:
            if fits:
                return False
            if not hasattr(kernel, "sigma"):
                raise
            raise HaltingError(f"{kernel} is too steep for any polynomial. {remedy}") from error
        if is_small and len(series) > _STEEP_DEGREE:
            return False
        if len(series) - 1 > MAX_DEGREE:
            if fits:
                return False
            raise HaltingError(
                f"{kernel} needs a polynomial of degree {len(series) - 1:,} on this graph, and the "
                f"limit is {MAX_DEGREE:,}. {remedy}"
            )
        self._series[index] = bound, series
        return True

    def apply(
        self,
        which: Sequence[int],
        block: np.ndarray,
        *,
        sources: Rows = EVERY,
        rows: Rows = EVERY,
        error: float = 0.0,
    ) -> list[np.ndarray]:
        """Return K[rows, sources] @ block for each kernel of `which`.

        A caller that checks its result otherwise can save time by allowing about `error`·‖x‖.
        """
        found: dict[int, np.ndarray] = {}
        passes: dict[tuple[str, float, type], dict[int, np.ndarray]] = {}
        for index in which:
            kind = self.kernels[index].laplacian
            if index in self._gains:
                vectors = self._spectrum(kind)[1]
                spectral = self._gains[index][:, None] * (vectors[sources].T @ block)
                found[index] = vectors[rows] @ spectral
            elif index in self._solvers:
                full = np.zeros((self.size, block.shape[1]))
                full[sources] = block
                found[index] = self._solvers[index](full)[rows]
            else:
                bound, series = self._series[index]
                single = error >= _SINGLE_ERROR * self.peaks[index] and len(series) < _SINGLE_DEGREE
                dtype = np.float32 if single else np.float64
                passes.setdefault((kind, bound, dtype), {})[index] = shortened(series, error)
        for key, shared in passes.items():
            recurrence = self._recurrence(*key)
            products = recurrence.apply(list(shared.values()), block, sources, rows, self._steps)
            found.update(zip(shared, products, strict=True))
        return [found[index] for index in which]

    def batches(self, count: int, title: str, progress: bool) -> Iterator[np.ndarray]:
        """Split `count` columns into batches that fit in memory, and show how far they are."""
        least, most = _BATCH_WIDTHS
        width = min(most, least * max(1, _BATCH_NUMBERS // (least * self.size * len(self.kernels))))
        with tqdm(desc=title, total=count, unit="vector", leave=False, disable=not progress) as bar:
            for start in range(0, count, width):
                yield (batch := np.arange(start, min(start + width, count)))
                bar.update(len(batch))
