"""The raw scores of seeds, their z-scores and their p-values, each kept clear of rounding."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from halting.arrays import Floats
from halting.errors import HaltingError
from halting.laplacian.graph import WeightedGraph, null_direction
from halting.laplacian.nulls import Null
from halting.laplacian.pagerank import PageRank
from halting.laplacian.propagation import Propagator

# z is given where the null's standard deviation is this many times the products' error.
_CLEAR_OF_NOISE = 100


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

    def _spread(self, block: Floats, which: Sequence[int] | None = None) -> list[Floats]:
        return self.propagator.apply(which or range(len(self.candidates)), self.inflow * block)

    def scores(self, vectors: Floats) -> list[Floats]:
        """Return the raw scores. Those below the products' error are 0."""
        results, lengths = self._spread(vectors), np.linalg.norm(self.inflow * vectors, axis=0)
        for one, error, peak, result in zip(
            self.candidates, self.propagator.errors, self.propagator.peaks, results, strict=True
        ):
            result[np.abs(result) <= error * np.abs(result).max(axis=0)] = 0
            result[:] = _tied_if_flat(result, peak * error * lengths)
            if self.is_pagerank:
                result[:] = np.transpose([one._shares(self.graph, part) for part in result.T])
        return results

    def z_scores(self, vectors: Floats, chance: Null, exact: bool) -> list[Floats]:
        """Return (score − mean) / standard deviation under the null."""
        # In units of each kernel's peak, so that no square overflows.
        peaks = self.propagator.peaks
        variances, energy = np.zeros((len(peaks), *vectors.shape)), np.zeros(vectors.shape[1])
        count, probes = chance.probes(vectors, exact)
        for batch in self.propagator.batches(count, "Variances", self.progress):
            block, weights = probes(batch)
            energy += np.mean((self.inflow * block) ** 2, axis=0) @ weights
            for variance, image, peak in zip(variances, self._spread(block), peaks, strict=True):
                variance += (image / peak) ** 2 @ weights
        centred = chance.centred(vectors)
        results, lengths = self._spread(centred), np.linalg.norm(self.inflow * centred, axis=0)
        for index, deviation in enumerate(np.sqrt(variances)):
            error = self.propagator.errors[index]
            noise = error * np.fmax(np.sqrt(energy), deviation.max(axis=0))
            deviation[deviation <= _CLEAR_OF_NOISE * noise] = np.nan
            z = results[index] / peaks[index] / deviation
            results[index] = _tied_if_flat(z, error * lengths / deviation)
        return results

    def p_values(self, index: int, seeds: Floats, chance: Null, permutations: int) -> Floats:
        """Return (1 + the draws that score at least as much) / (1 + the draws)."""
        [observed] = self._spread(seeds[:, None], [index])
        # Scores that differ only by the products' error are ties, which count against the vertex.
        threshold = observed - self.propagator.errors[index] * np.abs(observed).max()
        reached = np.zeros(len(seeds))
        batches = self.propagator.batches(permutations, "Permutations", self.progress)
        for block in chance.draws(seeds, batches):
            reached += np.count_nonzero(self._spread(block, [index])[0] >= threshold, axis=1)
        return (1 + reached) / (1 + permutations) if permutations else np.full(len(seeds), np.nan)


def _tied_if_flat(values: Floats, noise: Floats) -> Floats:
    """Make each column constant whose values differ by no more than their `noise`.

    A large σ spreads the seeds evenly. The order that is left would be that of the errors.
    """
    known = np.ma.masked_invalid(values)
    flat = ((known - noise).max(axis=0) <= (known + noise).min(axis=0)).filled(False)
    return np.where(flat & ~known.mask, known.mean(axis=0).filled(np.nan), values)
