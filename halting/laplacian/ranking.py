"""Ranking the vertices by how closely they belong with a few known ones, the seeds."""

import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from halting.arrays import Floats, Indices
from halting.errors import HaltingError, HaltingWarning
from halting.laplacian.candidates import as_candidates, without_choice
from halting.laplacian.graph import WeightedGraph, as_graph, null_direction
from halting.laplacian.kernels import LaplacianKernel
from halting.laplacian.nulls import NULLS, PROBES, Null
from halting.laplacian.pagerank import PageRank
from halting.laplacian.propagation import Propagator
from halting.parameters import as_float, flag, whole, word
from halting.resources import require_memory

# Vertices. An exact z costs one product for each, which here is five times the permutations' cost.
EXACT_LIMIT = 5000
# z is given where the null's standard deviation is this many times the products' error.
_CLEAR_OF_NOISE = 100

COLUMNS = ("node", "seed", "score", "z", "p", "rank")

Ranker = LaplacianKernel | PageRank


@dataclass(frozen=True, eq=False)
class Ranking:
    """What `rank` returns. The arrays have one entry for each of the `vertices`.

    Attributes
    ----------
    vertices : the graph's vertices, in its order
    seed : array
        The seeds' weights, and 0 for the other vertices.
    score, z, p : arrays
        The raw score, its z-score (NaN where the null does not vary), and its permutation p-value.
    rank : array
        From 1 for the best vertex that is not a seed. Seeds have 0.
    exact : bool
        Whether z's variance is exact, or else estimated.
    kernel : LaplacianKernel or PageRank
        The candidate that was used.
    validation : list of (kernel, float)
        Each candidate's cross-validated ROC-AUC. Empty if there is only one seed.
    degree_auc : float or None
        The ROC-AUC of ranking by degree alone.
    missing : tuple
        The given seeds that the graph lacks.
    """

    vertices: Sequence[Hashable]
    seed: Floats
    score: Floats
    z: Floats
    p: Floats
    rank: Indices
    exact: bool
    kernel: Ranker
    validation: list[tuple[Ranker, float]]
    degree_auc: float | None
    missing: tuple[Hashable, ...]

    @property
    def order(self) -> Indices:
        """The vertices' positions from the best rank down, and then those of the seeds."""
        return np.lexsort((self.rank, self.rank == 0))

    def top(self, count: int = 10) -> list[Hashable]:
        """Return the best vertices that are not seeds."""
        return [self.vertices[i] for i in self.order[:count] if self.rank[i]]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Yield (node, seed, score, z, p, rank) in `order`, with None for what is empty."""
        for i in self.order:
            weight, score, z, p = (float(one[i]) for one in (self.seed, self.score, self.z, self.p))
            seed = int(weight) if weight in (0, 1) else weight
            numbers = (None if np.isnan(number) else number for number in (score, z, p))
            yield self.vertices[i], seed, *numbers, int(self.rank[i]) or None


def rank(
    graph: Any,
    seeds: Iterable[Hashable] | Mapping[Any, float],
    kernel: Ranker | Sequence[Ranker] | None = None,
    *,
    null: str = "uniform",
    permutations: int = 1000,
    by: str = "z",
    exact: bool | None = None,
    folds: int = 5,
    seed: int = 0,
    progress: bool = False,
    n_jobs: int | None = None,
) -> Ranking:
    """Score every vertex by f = Ky for the seeds y, and compare that with random seeds.

    Parameters
    ----------
    graph : WeightedGraph, NetworkX graph or matrix of weights
    seeds : vertices, or a mapping from vertex to weight
    kernel : a kernel or PageRank, or several to choose among by cross-validated ROC-AUC
        The default is diffusion on N with σ = 1, 3, 10, 30 or 100.
    null : "uniform", or "degree" to draw each random seed among vertices of a similar degree
    permutations : the number of draws for the p-values. With 0, p is NaN
    by : "z" or "score", which orders the ranking and its validation
    exact : whether to compute z's variance exactly; by default up to 5,000 vertices
    folds : of the cross-validation over the seeds
    seed : of the random numbers
    progress : whether to show progress bars
    n_jobs : the number of threads; by default every core

    Examples
    --------
    >>> import networkx as nx
    >>> rank(nx.barbell_graph(4, 2), [0, 1], PageRank()).top(2)
    [2, 3]
    """
    graph, candidates = as_graph(graph), as_candidates(kernel, Ranker)
    null, by = word("null", null, NULLS), word("by", by, ("z", "score"))
    permutations, seed = whole("permutations", permutations), whole("seed", seed, 0, 2**32 - 1)
    exact = len(graph) <= EXACT_LIMIT if exact is None else flag("exact", exact)
    weights, missing = _seed_vector(graph, seeds)
    hidden = _hidden_seeds(weights, whole("folds", folds, 2), seed)
    if not hidden:
        candidates = [without_choice(candidates, "seeds")]
    require_memory(
        8 * 4 * len(graph) * (len(candidates) + 1) * (len(hidden) + 1),
        f"Ranking {len(graph):,} vertices in {len(hidden):,} folds",
    )
    # The first column holds all the seeds. Each other one lacks a fold of them.
    unit = np.abs(weights).max()
    vectors = np.repeat(weights[:, None] / unit, 1 + len(hidden), axis=1)
    for column, fold in enumerate(hidden, 1):
        vectors[fold, column] = 0
    products = permutations + (len(graph) if exact else PROBES)
    scorer = _Scorer(graph, candidates, products=products, n_jobs=n_jobs, progress=progress)
    if scorer.is_pagerank and weights.min() < 0:
        raise HaltingError("PageRank needs seeds with positive weights. Use a kernel instead.")
    chance = Null(graph, null, np.random.default_rng(seed))
    scores, z = scorer.scores(vectors), scorer.z_scores(vectors, chance, exact)

    others = np.flatnonzero(weights == 0)
    aucs = [_held_out_auc(one, hidden, others) for one in (z if by == "z" else scores) if hidden]
    by_degree = np.broadcast_to(graph.degrees[:, None], vectors.shape)
    best = int(np.argmax(aucs)) if hidden else 0
    score, z = scores[best][:, 0], z[best][:, 0]
    keys = (score[others], _worst_if_nan(z[others]))
    if len(others) > 1 and not np.ptp(keys[by == "z"]):
        warnings.warn(
            f"With {candidates[best]}, no vertex has a higher {by} than another, so the ranks say "
            "nothing of the seeds. If the kernel has a sigma, lower it.",
            HaltingWarning,
            stacklevel=2,
        )
    ranks = np.zeros(len(graph), np.int64)
    order = np.lexsort(np.negative(keys if by == "z" else keys[::-1]))
    ranks[others[order]] = np.arange(1, len(others) + 1)
    return Ranking(
        vertices=graph.vertices,
        seed=weights,
        score=score if scorer.is_pagerank else score * unit,
        z=z,
        p=scorer.p_values(best, vectors[:, 0], chance, permutations),
        rank=ranks,
        exact=exact,
        kernel=candidates[best],
        validation=list(zip(candidates, aucs, strict=False)),
        degree_auc=_held_out_auc(by_degree, hidden, others) if hidden else None,
        missing=missing,
    )


def _seed_vector(graph: WeightedGraph, seeds: Any) -> tuple[Floats, tuple[Hashable, ...]]:
    """Return every vertex's weight as a seed, and the seeds that the graph lacks."""
    if isinstance(seeds, str | bytes) or not isinstance(seeds, Iterable):
        raise HaltingError(f"seeds is {seeds!r}. Give a list of vertices, or use read_seeds.")
    given = dict(seeds.items()) if hasattr(seeds, "items") else dict.fromkeys(seeds, 1)
    for vertex, weight in given.items():
        if not isinstance(weight, bool | np.bool_) and not np.isfinite(as_float(weight)):
            raise HaltingError(f"The seed {vertex!r} has the weight {weight!r}. Give a number.")
    weights = np.array([float(given.pop(vertex, 0)) for vertex in graph.vertices])
    missing = tuple(vertex for vertex, weight in given.items() if float(weight))
    lacking = f"The graph lacks these seeds: {_described(graph, missing)}. " if missing else ""
    if not weights.any():
        raise HaltingError(
            f"{lacking}No seed is a vertex with a weight other than 0. The vertices have names "
            f"such as {graph.vertices[0]!r}."
        )
    if weights.all():
        raise HaltingError("Every vertex is a seed, so there is none to rank. Give fewer seeds.")
    if missing:
        warnings.warn(f"{lacking}They are left out.", HaltingWarning, stacklevel=3)
    return weights, missing


def _described(graph: WeightedGraph, missing: Sequence[Hashable]) -> str:
    """Name seeds, each with the vertex that differs from it only by letter case or by type."""
    alike = {str(vertex).casefold(): vertex for vertex in graph.vertices}
    return ", ".join(
        f"{name!r} (it has {alike[key]!r})"
        if (key := str(name).casefold()) in alike
        else repr(name)
        for name in missing
    )


def _hidden_seeds(weights: Floats, folds: int, seed: int) -> list[Indices]:
    """Return the seeds that each fold hides. A negative seed is none that should be found."""
    positive = np.flatnonzero(weights > 0)
    if len(positive) < 2:
        return []
    splitter = KFold(min(folds, len(positive)), shuffle=True, random_state=seed)
    return [positive[test] for _, test in splitter.split(positive)]


def _worst_if_nan(values: Floats) -> Floats:
    return np.nan_to_num(values, nan=np.nanmin(values, initial=0) - 1)


def _tied_if_flat(values: Floats, noise: Floats) -> Floats:
    """Make each column constant whose values differ by no more than their `noise`.

    A large σ spreads the seeds evenly. The order that is left would be that of the errors.
    """
    known = np.ma.masked_invalid(values)
    flat = ((known - noise).max(axis=0) <= (known + noise).min(axis=0)).filled(False)
    return np.where(flat & ~known.mask, known.mean(axis=0).filled(np.nan), values)


def _held_out_auc(values: Floats, hidden: list[Indices], others: Indices) -> float:
    """Return the chance that a hidden seed outranks a vertex that is no seed. A tie counts half."""
    aucs = [
        roc_auc_score(
            np.r_[np.ones(len(fold)), np.zeros(len(others))],
            _worst_if_nan(values[np.r_[fold, others], column]),
        )
        for column, fold in enumerate(hidden, 1)
    ]
    return float(np.average(aucs, weights=[len(fold) for fold in hidden]))


class _Scorer:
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
