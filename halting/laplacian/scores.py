"""The raw scores of seeds, their z-scores and their p-values, each kept clear of rounding.

The *null* says what scores would be if the seeds were drawn at random. It permutes the seed vector
y within bins of vertices: one bin, or bins of similar degree. With ȳ the bins' means, a score
f = Ky then has the mean Kȳ and the variance

    Σ_b (Σ_{j∈b} (yⱼ − ȳⱼ)²)/(n_b − 1) · Σ_{j∈b} (K(eⱼ − 1_b/n_b))²,

which for one bin is the formula of Picart-Armada et al. (2018), "diffuStats".
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.laplacian.graph import WeightedGraph, null_direction
from halting.laplacian.kernels import PageRank
from halting.laplacian.propagation import Propagator
from halting.laplacian.ties import tied

NULLS = ("uniform", "degree")
# A bin has √n vertices within these limits: enough to draw from, and few enough to keep hubs apart.
_BIN_SIZES = (5, 100)
# A variance from p random signs has a relative standard error of √(2/p) at most, and z half that.
PROBES, FOLD_PROBES = 512, 128
_STANDARD_ERRORS = 5  # hardly any estimate among a million errs by more
_SUM_ERROR = 1e-12  # relative, of a degree: it depends on the order in which its weights are added
_ROUNDING = 1e-6  # a shorter centred D^½1 means that the degrees within each bin are equal
# Gives some of the probes as columns, and the weight of each in each seed vector's variance.
Probes = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# z is given where the null's standard deviation is this many times the products' error.
_CLEAR_OF_NOISE = 100
# No path leads to a seed; or the seeds are so far away that the score is within its error of 0; or
# neither. If the first two were one, a small σ would gain ROC-AUC from every seed that is cut off.
CUT_OFF, FAINT, FELT = range(3)


def tied_degrees(graph: WeightedGraph) -> np.ndarray:
    """Return the degrees, made equal where only rounding parts them."""
    return tied(graph.degrees, _SUM_ERROR * graph.degrees)


def _surroundings(graph: WeightedGraph) -> np.ndarray:
    """Return numbers that are equal for symmetric vertices, and seldom for any others.

    They mix the degrees within three steps, as colour refinement would.
    """
    weights, mixed = graph.weights / (graph.degrees.max() or 1), np.ones(len(graph))
    for _ in range(4):
        mixed = np.sqrt(mixed + weights @ mixed)
    return tied(mixed, _SUM_ERROR * mixed)


def degree_bins(degrees: np.ndarray) -> np.ndarray:
    """Return each vertex's bin, in the order of the degrees. Equal degrees share a bin.

    >>> degree_bins(np.array([1] * 6 + [2, 2, 3, 3, 4, 9]))
    array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1])
    """
    least = np.clip(np.sqrt(len(degrees)), *_BIN_SIZES)
    _, kind, counts = np.unique(degrees, return_inverse=True, return_counts=True)
    bins, current, filled, left = np.empty(len(counts), int), 0, 0, len(degrees)
    for place, count in enumerate(counts.tolist()):
        if filled >= least and left >= least:
            current, filled = current + 1, 0
        bins[place], filled, left = current, filled + count, left - count
    return bins[kind]


class Null:
    """Random seeds on one graph. Seed vectors are the columns of an array of shape (n, vectors)."""

    def __init__(self, graph: WeightedGraph, kind: str, rng: np.random.Generator) -> None:
        size, self.rng = len(graph), rng
        self.bins = degree_bins(tied_degrees(graph)) if kind == "degree" else np.zeros(size, int)
        self._members = sparse.csr_array((np.ones(size), (self.bins, np.arange(size))))
        self._sizes = np.bincount(self.bins)[:, None]
        root = null_direction(graph, "normalized")
        direction = self.centred(root[:, None] / root.max())[:, 0]
        length = np.linalg.norm(direction)
        self._smoothest = direction / length if length > _ROUNDING else np.zeros(size)

    def centred(self, block: np.ndarray) -> np.ndarray:
        """Return each column less its mean in each bin."""
        return block - (self._members @ block / self._sizes)[self.bins]

    def draws(self, seeds: np.ndarray, batches: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield permutations of one seed vector, as many columns as each batch has."""
        members = np.split(self._members.indices, self._members.indptr[1:-1])
        urns = [(urn, seeds[urn][seeds[urn] != 0]) for urn in members if seeds[urn].any()]
        for batch in batches:
            block = np.zeros((len(seeds), len(batch)))
            for column in block.T:
                for urn, weights in urns:
                    column[self.rng.choice(urn, len(weights), replace=False)] = weights
            yield block

    def probes(self, seeds: np.ndarray, exact: bool) -> tuple[int, Probes, np.ndarray | float]:
        """Return the number of probes x, their source, and the relative error of √variance.

        A variance is Σ weight·(Kx)². The exact probes are the n centred unit vectors. Random signs
        have the same squares on average. They beat the permutations as an estimate, because a
        variance comes mostly from the few draws that fall on or beside the vertex, whereas every
        sign vector covers those.

        On N, a large σ leaves little but the direction D^½1, whose error all vertices would share.
        So that direction is the first probe, and is taken out of the signs.
        """
        size, count = seeds.shape
        squares = self._members @ self.centred(seeds) ** 2
        spreads = (squares / np.maximum(self._sizes - 1, 1))[self.bins]

        def units(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            block = np.zeros((size, len(batch)))
            block[used[batch], np.arange(len(batch))] = 1
            return self.centred(block), spreads[used[batch]]

        def signs(batch: np.ndarray, is_first: np.ndarray) -> np.ndarray:
            block = self.centred(np.where(self.rng.random((len(batch), size)).T < 0.5, -1.0, 1.0))
            block -= np.outer(self._smoothest, self._smoothest @ block)
            block[:, is_first] = self._smoothest[:, None]
            return block

        def shared_signs(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            weights = np.where(batch == 0, 1, 1 / (PROBES - 1))
            return signs(batch, batch == 0), np.outer(weights, spreads[0])

        def own_signs(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            owner = owners[batch]
            is_first = batch == np.searchsorted(owners, owner)
            weights = np.eye(count)[owner] / np.where(is_first[:, None], 1, shares - 1)
            return signs(batch, is_first) * np.sqrt(spreads[:, owner]), weights

        if exact:
            used = np.flatnonzero(spreads.any(axis=1))
            return len(used), units, 0.0
        if len(self._sizes) == 1:  # the seed vectors' variances differ only by a factor
            return PROBES, shared_signs, _STANDARD_ERRORS / np.sqrt(2 * PROBES)
        shares = np.array([PROBES] + [FOLD_PROBES] * (count - 1))
        owners = np.repeat(np.arange(count), shares)
        return len(owners), own_signs, _STANDARD_ERRORS / np.sqrt(2 * shares)


class Scorer:
    """Scores seed vectors with every candidate. Each result is a list with one array for each."""

    def __init__(
        self,
        graph: WeightedGraph,
        candidates: list[Any],
        *,
        products: int,
        n_jobs: int | None,
        progress: bool,
    ) -> None:
        self.graph, self.candidates, self.progress = graph, candidates, progress
        kinds = {isinstance(one, PageRank) for one in candidates}
        if len(kinds) > 1:
            raise HaltingError("Give either kernels or PageRank to choose among, not both.")
        self.is_pagerank = kinds.pop()
        kernels = [one._kernel() for one in candidates] if self.is_pagerank else candidates
        self.propagator = Propagator(graph, kernels, n_jobs, vectors=products)
        # PageRank's other factor, D^½, scales a vertex's score and its null alike.
        root = null_direction(graph, "normalized" if self.is_pagerank else "combinatorial")
        self.inflow = (root.min() / root)[:, None]

    def _spread(
        self, block: Floats, which: Sequence[int] | None = None
    ) -> list[tuple[Floats, Floats]]:
        """Return each candidate's product in units of its peak, and the error of each column.

        In these units no square overflows. A solver's peak may be less than ‖K‖, which then shows
        in a product that is longer than its vector.
        """
        which, block = which or range(len(self.candidates)), self.inflow * block
        lengths, found = np.linalg.norm(block, axis=0), []
        for index, image in zip(which, self.propagator.apply(which, block), strict=True):
            image /= self.propagator.peaks[index]
            scale = np.maximum(lengths, np.linalg.norm(image, axis=0))
            found.append((image, self.propagator.errors[index] * scale))
        return found

    def reach(self, vectors: Floats) -> list[Indices]:
        """Return for each vertex whether it is `CUT_OFF`, `FAINT` or `FELT`."""
        components, sizes = self.graph.components, np.abs(vectors)
        joined = np.transpose([np.bincount(components, one) > 0 for one in sizes.T])[components]
        return [
            np.select([~joined, kernel._fades() & (np.abs(image) <= noise)], [CUT_OFF, FAINT], FELT)
            for kernel, (image, noise) in zip(
                self.propagator.kernels, self._spread(sizes), strict=True
            )
        ]

    def scores(self, vectors: Floats) -> list[Floats]:
        """Return the raw scores. Those below the products' error are 0."""
        results = []
        for one, peak, (image, noise) in zip(
            self.candidates, self.propagator.peaks, self._spread(vectors), strict=True
        ):
            outflow = one._outflow(self.graph)[:, None] if self.is_pagerank else peak
            clear = np.abs(image) > noise
            score = tied(image * clear * outflow + 0.0, noise * outflow, clear)
            results.append(score / score.sum(axis=0) if self.is_pagerank else score)
        return results

    def z_scores(self, vectors: Floats, chance: Null, exact: bool) -> list[Floats]:
        """Return (score − mean) / standard deviation under the null."""
        variances = np.zeros((len(self.candidates), *vectors.shape))
        energy = np.zeros(vectors.shape[1])
        count, probes, uncertainty = chance.probes(vectors, exact)
        for batch in self.propagator.batches(count, "Variances", self.progress):
            block, weights = probes(batch)
            energy += np.mean((self.inflow * block) ** 2, axis=0) @ weights
            for variance, (image, _) in zip(variances, self._spread(block), strict=True):
                variance += image**2 @ weights
        results, place = [], _surroundings(self.graph)[:, None]
        for error, variance, (excess, noise) in zip(
            self.propagator.errors, variances, self._spread(chance.centred(vectors)), strict=True
        ):
            deviation = np.sqrt(variance)
            if not exact:
                # Random probes would part vertices that neither the graph nor the seeds do.
                alike = place, tied(excess, noise, place)
                deviation = tied(deviation, uncertainty * deviation, *alike)
            floor = _CLEAR_OF_NOISE * error * np.fmax(np.sqrt(energy), deviation.max(axis=0))
            deviation[deviation <= floor] = np.nan
            results.append(tied(excess / deviation, noise / deviation))
        return results

    def p_values(
        self, index: int, seeds: Floats, chance: Null, permutations: int, alike: Indices
    ) -> Floats:
        """Return (1 + the draws that score at least as much) / (1 + the draws).

        Vertices with one number in `alike` share their mean count, so that luck does not part them.
        """
        [(observed, margin)] = self._spread(seeds[:, None], [index])
        counts = np.zeros(len(seeds))
        batches = self.propagator.batches(permutations, "Permutations", self.progress)
        for block in chance.draws(seeds, batches):
            [(image, noise)] = self._spread(block, [index])
            # Scores that differ only by their errors are ties, which count against the vertex.
            counts += np.count_nonzero(image + noise >= observed - margin, axis=1)
        counts = np.ceil(np.bincount(alike, counts) / np.bincount(alike))[alike]
        return (1 + counts) / (1 + permutations)
