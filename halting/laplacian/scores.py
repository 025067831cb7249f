"""The raw scores of seeds, their z-scores and their p-values, each kept clear of rounding."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.laplacian.graph import WeightedGraph, null_direction
from halting.laplacian.nulls import Null, surroundings
from halting.laplacian.pagerank import PageRank
from halting.laplacian.propagation import Propagator
from halting.laplacian.ties import tied

# z is given where the null's standard deviation is this many times the products' error.
_CLEAR_OF_NOISE = 100
# No path leads to a seed; or the seeds are so far away that the score is within its error of 0; or
# neither. If the first two were one, a small σ would gain ROC-AUC from every seed that is cut off.
CUT_OFF, FAINT, FELT = range(3)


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
        results, place = [], surroundings(self.graph)[:, None]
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
