"""Whether the geometric kernel halts on a collection, measured on a sample of its pairs."""

from dataclasses import asdict, dataclass
from math import isqrt
from random import Random
from typing import Any

import numpy as np

from halting.analysis.bounds import converges, relative_bound
from halting.analysis.degrees import product_degrees
from halting.arrays import Floats, Indices
from halting.graphs.collection import Graphs
from halting.graphs.statistics import max_product_degree
from halting.kernels.catalog import KERNELS
from halting.kernels.core.passes import Walks
from halting.kernels.core.series import Series

FORMAT = 1
LONGEST = 10
# The paper calls a deviation of more than one percent relatively large.
HALTING_BELOW = 0.01
NEAR_LIMIT = 0.9


@dataclass(frozen=True)
class Decay:
    """K_GR at one λ. The measurements are None if it diverges, or if no pair has a K_GR.

    `shares` holds the mean share of K_GR in walks of length 0 … `LONGEST`, then in all longer ones.
    `median_bound` is None, too, if it is infinite.
    """

    value: float
    origin: str  # "grid", "max" or "near-limit"
    converges: bool
    shares: list[float] | None = None
    median_deviation: float | None = None
    max_deviation: float | None = None
    median_bound: float | None = None
    infinite_bounds: int | None = None
    halts: bool | None = None


@dataclass(frozen=True)
class Diagnosis:
    """The limits on λ, which are exact, and the measurements at each λ, which are of the sample.

    `lambda_limit` is None without edges, where every λ converges.
    """

    graphs: int
    pairs: int
    sampled_pairs: int
    undefined_pairs: int  # of the sample: those without product vertices
    seed: int
    max_product_degree: int
    max_product_eigenvalue: float
    lambda_max: float
    lambda_limit: float | None
    lambdas: list[Decay]

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT} | asdict(self)


def sample_pairs(n_graphs: int, size: int, seed: int) -> Indices:
    """Draw unordered pairs, a graph with itself included, without replacement; all if few.

    >>> sample_pairs(2, 10, seed=0).tolist()
    [[0, 0], [1, 0], [1, 1]]
    """
    total = n_graphs * (n_graphs + 1) // 2
    numbers = np.sort(Random(seed).sample(range(total), min(size, total)))
    rows = np.array([(isqrt(8 * number + 1) - 1) // 2 for number in numbers.tolist()])
    return np.column_stack([rows, numbers - rows * (rows + 1) // 2])


def diagnose(
    graphs: Graphs, *, sample: int = 2000, seed: int = 0, n_jobs: int | None = None
) -> Diagnosis:
    """Measure K_GR at the paper's values of λ, and at one close to the exact limit."""
    walks, degree = Walks(graphs, n_jobs), max_product_degree(graphs)
    eigenvalue, top = float(walks.max_eigenvalue), 1 / max(degree, 1)
    origins = {value: "grid" for value in KERNELS["geometric"].grid["lambda"] if value != "max"}
    if degree and (NEAR_LIMIT / eigenvalue > top or not converges(top, eigenvalue)):
        origins[NEAR_LIMIT / eigenvalue] = "near-limit"
    origins[top] = "max"
    usable = [value for value in sorted(origins) if converges(value, eigenvalue)]

    pairs = sample_pairs(len(graphs), sample, seed)
    lengths = [Series(weights=(0.0,) * length + (1.0,)) for length in range(LONGEST + 1)]
    sums = walks.pairs(lengths + [Series(rate=value) for value in usable], pairs)
    defined = sums[:, 0] > 0
    counts, values = np.hsplit(sums[defined], [len(lengths)])
    degrees = product_degrees(graphs, pairs[defined], n_jobs)

    def at(value: float) -> Decay:
        if value not in usable or not defined.any():
            return Decay(value, origins[value], converges=value in usable)
        # Dividing gives exactly 1 where Δ× is the largest; multiplying by λ might not.
        reach: Any = degrees / max(degree, 1) if value == top else degrees * value
        return _measure(value, origins[value], counts, values[:, usable.index(value)], reach)

    return Diagnosis(
        graphs=len(graphs),
        pairs=len(graphs) * (len(graphs) + 1) // 2,
        sampled_pairs=len(pairs),
        undefined_pairs=int((~defined).sum()),
        seed=seed,
        max_product_degree=degree,
        max_product_eigenvalue=eigenvalue,
        lambda_max=top,
        lambda_limit=1 / eigenvalue if degree else None,
        lambdas=[at(value) for value in sorted(origins)],
    )


def _measure(value: float, origin: str, counts: Floats, geometric: Floats, reach: Floats) -> Decay:
    terms = counts * value ** np.arange(LONGEST + 1)
    # The counted terms are exact, so a deviation far below K_GR's tolerance keeps its digits.
    rest = geometric - terms.sum(axis=1)
    rest[rest < 2 * Series().tolerance * geometric] = 0
    terms = np.column_stack([terms, rest])
    deviation = terms[:, 2:].sum(axis=1) / terms[:, :2].sum(axis=1)
    bound = relative_bound(reach, terms[:, 1] / terms[:, 0])
    median, median_bound = float(np.median(deviation)), float(np.median(bound))
    return Decay(
        value,
        origin,
        converges=True,
        shares=(terms / terms.sum(axis=1, keepdims=True)).mean(axis=0).tolist(),
        median_deviation=median,
        max_deviation=float(deviation.max()),
        median_bound=median_bound if np.isfinite(median_bound) else None,
        infinite_bounds=int(np.isinf(bound).sum()),
        halts=median < HALTING_BELOW,
    )
