"""Whether the geometric kernel halts on a collection, measured on a sample of its pairs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from math import isqrt
from random import Random
from typing import Any

import numpy as np

from halting.analysis.bounds import converges, product_degrees, relative_bound
from halting.arrays import Floats, Indices
from halting.errors import HaltingError
from halting.graphs.collection import Graphs
from halting.kernels.catalog import KERNELS, Setting
from halting.kernels.walks.limits import max_degree
from halting.kernels.walks.plain import PlainWalks
from halting.kernels.walks.series import Series

FORMAT = 1
LONGEST = 10
# The paper calls a deviation of more than one percent relatively large.
HALTING_BELOW = 0.01
NEAR_LIMIT = 0.9
# For Δ× within this factor of 1, the counts of `LONGEST` steps and the powers of λ fit in a float.
_DEGREE_RANGE = 1e25


@dataclass(frozen=True)
class Decay:
    """K_GR at one λ. The measurements are None if it diverges or overflows, or if no pair has one.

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

    `lambda_limit` is None where every walk ends, as every λ then converges. `params` holds the
    kernel's options that differ from their defaults.
    """

    graphs: int
    pairs: int
    sampled_pairs: int
    undefined_pairs: int  # of the sample: those without product vertices
    seed: int
    max_product_degree: float
    max_product_eigenvalue: float
    lambda_max: float
    lambda_limit: float | None
    lambdas: list[Decay]
    params: dict[str, Any] = field(default_factory=dict)
    directed: bool = False

    def as_json(self) -> dict[str, Any]:
        unset = [key for key in ("params", "directed") if not getattr(self, key)]
        return {"format": FORMAT} | {k: v for k, v in asdict(self).items() if k not in unset}


def diagnosed_setting(params: Mapping[str, Any]) -> Setting:
    """Check the options of `geometric` that a diagnosis takes: those that shape the product."""
    for name in sorted(params.keys() & {"lambda", "tolerance"}):
        raise HaltingError(f"A diagnosis chooses {name} itself. Leave it out.")
    return Setting.create("geometric", params)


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
    graphs: Graphs,
    params: Mapping[str, Any] | None = None,
    *,
    sample: int = 2000,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Diagnosis:
    """Measure K_GR, with some options, at the paper's values of λ and close to the exact limit."""
    setting = diagnosed_setting(params or {})
    kernel: Any = setting.estimator(n_jobs=n_jobs)
    walks = kernel._walks(kernel._read(graphs))
    degree = max_degree(walks)
    if degree and not 1 / _DEGREE_RANGE < degree < _DEGREE_RANGE:
        raise HaltingError(
            f"With these edge weights the largest product degree is {degree:.3g}, and the counts "
            f"of {LONGEST} steps may not fit in a float. Rescale the weights."
        )
    eigenvalue, top = float(walks.max_eigenvalue), 1 / (degree or 1)
    origins = {value: "grid" for value in KERNELS["geometric"].grid["lambda"] if value != "max"}
    has_limit = eigenvalue > 1 / _DEGREE_RANGE
    if has_limit and (NEAR_LIMIT / eigenvalue > top or not converges(top, eigenvalue)):
        origins[NEAR_LIMIT / eigenvalue] = "near-limit"
    origins[top] = "max"
    usable = [value for value in sorted(origins) if converges(value, eigenvalue)]

    pairs = sample_pairs(len(graphs), sample, seed)
    lengths = [Series(weights=(0.0,) * length + (1.0,)) for length in range(LONGEST + 1)]
    sums = walks.pairs(lengths + [Series(rate=value) for value in usable], pairs)
    defined = sums[:, 0] > 0
    counts, values = np.hsplit(sums[defined], [len(lengths)])
    if isinstance(walks, PlainWalks):
        degrees: Any = product_degrees(walks.graphs, pairs[defined], n_jobs)
    else:
        degrees = walks.pair_degrees(pairs[defined])

    def at(value: float) -> Decay:
        if value not in usable or not defined.any():
            return Decay(value, origins[value], converges=value in usable)
        geometric = values[:, usable.index(value)]
        if not np.isfinite(geometric).all():
            return Decay(value, origins[value], converges=True)
        # Dividing gives exactly 1 where Δ× is the largest; multiplying by λ might not.
        reach = degrees / (degree or 1) if value == top else degrees * value
        return _measure(value, origins[value], counts, geometric, reach)

    return Diagnosis(
        graphs=len(graphs),
        pairs=len(graphs) * (len(graphs) + 1) // 2,
        sampled_pairs=len(pairs),
        undefined_pairs=int((~defined).sum()),
        seed=seed,
        max_product_degree=degree,
        max_product_eigenvalue=eigenvalue,
        lambda_max=top,
        lambda_limit=1 / eigenvalue if eigenvalue else None,
        lambdas=[at(value) for value in sorted(origins)],
        params={name: value for name, value in setting.params.items() if name != "lambda"},
        directed=graphs.directed,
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
