"""Ranking the vertices by how closely they belong with a few known ones, the seeds."""

import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control, rankdata
from sklearn.model_selection import KFold

from halting.arrays import Floats, Indices, Mask
from halting.errors import HaltingError, HaltingWarning
from halting.laplacian.candidates import as_candidates, chosen_mean, without_choice
from halting.laplacian.graph import WeightedGraph, as_graph
from halting.laplacian.kernels import LaplacianKernel, PageRank
from halting.laplacian.scores import CUT_OFF, FELT, NULLS, PROBES, Null, Scorer, tied_degrees
from halting.parameters import as_float, flag, whole, word
from halting.resources import require_memory

# Vertices. An exact z costs one product for each, which here is five times the permutations' cost.
EXACT_LIMIT = 5000

COLUMNS = ("node", "seed", "score", "z", "p", "rank", "q")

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
        From 1 for the best vertex that is not a seed. Tied vertices share the first of their
        places. Seeds have 0.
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
    q : array
        The Benjamini-Hochberg value of p among the vertices that are not seeds. Seeds have NaN.
    reached : array of bool
        Whether a path joins the vertex to a seed. The others are tied in the last place.
    estimate : float or None
        The ROC-AUC to expect of the chosen candidate, allowing for its having been chosen.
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
    q: Floats
    reached: Mask
    estimate: float | None

    @property
    def order(self) -> Indices:
        """The vertices' positions from the best rank down, and then those of the seeds."""
        return np.lexsort((self.rank, self.rank == 0))

    def top(self, count: int = 10) -> list[Hashable]:
        """Return the best vertices that the seeds reach. Ties are in the graph's order."""
        return [self.vertices[i] for i in self.order[:count] if self.rank[i] and self.reached[i]]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Yield (node, seed, score, z, p, rank, q) in `order`, with None for what is empty."""
        columns = (self.seed, self.score, self.z, self.p, self.q)
        for i in self.order:
            weight, score, z, p, q = (None if np.isnan(a[i]) else float(a[i]) for a in columns)
            seed = int(self.seed[i]) if weight in (0, 1) else weight
            yield self.vertices[i], seed, score, z, p, int(self.rank[i]) or None, q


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
    permutations : the number of draws for the p-values. With 0, p and q are NaN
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
        8 * 5 * len(graph) * (len(candidates) + 1) * (len(hidden) + 1),
        f"Ranking {len(graph):,} vertices in {len(hidden):,} folds",
    )
    # The first column holds all the seeds. Each other one lacks a fold of them.
    unit = np.abs(weights).max()
    vectors = np.repeat(weights[:, None] / unit, 1 + len(hidden), axis=1)
    for column, fold in enumerate(hidden, 1):
        vectors[fold, column] = 0
    products = permutations + (len(graph) if exact else PROBES)
    scorer = Scorer(graph, candidates, products=products, n_jobs=n_jobs, progress=progress)
    if scorer.is_pagerank and weights.min() < 0:
        raise HaltingError("PageRank needs seeds with positive weights. Use a kernel instead.")
    chance = Null(graph, null, np.random.default_rng(seed))
    scores, zs = scorer.scores(vectors), scorer.z_scores(vectors, chance, exact)
    reaches, others = scorer.reach(vectors), np.flatnonzero(weights == 0)
    merits = list(map(_merit, zs if by == "z" else scores, reaches))

    wins = np.array([_wins(one, hidden, others) for one in merits])
    by_degree = np.broadcast_to(tied_degrees(graph)[:, None], vectors.shape)
    # A candidate that ties every vertex has the ROC-AUC 0.5, but is of no use.
    useful = np.flatnonzero([np.ptp(one[others, 0]) for one in merits]).tolist() or [0]
    best = useful[np.argmax(wins[useful].sum(axis=1))]
    score, z, merit = (one[best][:, 0] for one in (scores, zs, merits))
    reach = reaches[best][:, 0]
    _warn_if_meaningless(candidates[best], reach[others] == FELT, merit[others], by)

    ranks, p, q = np.zeros(len(graph), np.int64), *np.full((2, len(graph)), np.nan)
    ranks[others] = rankdata(-merit[others], "min")
    if permutations:
        alike = np.unique(np.c_[score, _merit(z, reach)], axis=0, return_inverse=True)[1].ravel()
        p = scorer.p_values(best, vectors[:, 0], chance, permutations, alike)
        p[reach != FELT] = 1
        q[others] = false_discovery_control(p[others])

    def auc(counts: Floats) -> float:
        return float(counts.mean() / len(others))

    return Ranking(
        vertices=graph.vertices,
        seed=weights,
        score=score if scorer.is_pagerank else score * unit,
        z=z,
        p=p,
        rank=ranks,
        exact=exact,
        kernel=candidates[best],
        validation=list(zip(candidates, map(auc, wins), strict=True)) if hidden else [],
        degree_auc=auc(_wins(by_degree, hidden, others)) if hidden else None,
        missing=missing,
        q=q,
        reached=reach != CUT_OFF,
        estimate=chosen_mean(wins[useful], seed) / len(others) if hidden else None,
    )


def _warn_if_meaningless(kernel: Ranker, reached: Mask, merit: Floats, by: str) -> None:
    """Warn if the order of the vertices that are not seeds owes nothing to the seeds."""
    if not reached.any():
        cause, remedy = "no seed reaches another vertex", "Check that the seeds have neighbours."
    elif len(merit) > 1 and not np.ptp(merit):
        cause = f"no vertex has a higher {by} than another"
        remedy = "Either the vertices are all alike, or sigma is too large: then lower it."
    else:
        return
    message = f"With {kernel}, {cause}, so the ranks say nothing of the seeds. {remedy}"
    warnings.warn(message, HaltingWarning, stacklevel=3)


def _seed_vector(graph: WeightedGraph, seeds: Any) -> tuple[Floats, tuple[Hashable, ...]]:
    """Return every vertex's weight as a seed, and the seeds that the graph lacks."""
    given = _as_weights(seeds, len(graph))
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


def _as_weights(seeds: Any, size: int) -> dict[Hashable, Any]:
    """Return each seed's weight. Where vertices are numbers, other forms would be misread."""
    if isinstance(seeds, Mapping):
        return dict(seeds)
    if isinstance(seeds, str | bytes) or not isinstance(seeds, Iterable):
        raise HaltingError(f"seeds is {seeds!r}. Give a list of vertices, or use read_seeds.")
    if hasattr(seeds, "items"):
        raise HaltingError(
            f"seeds is a {type(seeds).__name__}, which may hold vertices or their weights. Give "
            "list(seeds) for the first, or dict(seeds) for the second."
        )
    listed = list(seeds)
    if len(listed) == size and all(isinstance(one, Real | np.bool_) for one in listed):
        raise HaltingError(
            "seeds has one number for each vertex, like a mask or a vector of weights. Give the "
            "seeds themselves, or a mapping from vertex to weight."
        )
    return dict.fromkeys(listed, 1)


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


def _merit(values: Floats, reach: Indices) -> Floats:
    """Return numbers in the values' order. Below them are NaN, the faint, and the cut off."""
    places = rankdata(np.where(np.isnan(values), -np.inf, values), "dense", axis=0)
    return np.where(reach == FELT, places + FELT, reach).astype(float)


def _wins(values: Floats, hidden: list[Indices], others: Indices) -> Floats:
    """Return how many of the `others` each hidden seed outranks. A tie counts half."""
    wins: list[float] = []
    for column, fold in enumerate(hidden, 1):
        rivals, own = np.sort(values[others, column]), values[fold, column]
        wins.extend((rivals.searchsorted(own, "left") + rivals.searchsorted(own, "right")) / 2)
    return np.array(wins)
