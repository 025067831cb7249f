"""The bound ε′, the true deviation and the paper's theorems, on every pair at λ = max.

The result is stored in journals. Pairs are unordered and include each graph with itself.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from halting.analysis import SURVEY_FORMAT, SURVEY_SLACK
from halting.analysis.bounds import converges, product_degrees, relative_bound, tail_bound
from halting.arrays import Floats
from halting.graphs.statistics import max_product_degree
from halting.kernels.cache import GramCache
from halting.kernels.catalog import Setting, expand_grid
from halting.kernels.walks.limits import max_product_eigenvalue
from halting.resources import require_memory

_BYTES_PER_PAIR = 130
_MOST_BINS = 64

_VERTICES, _EDGES = Setting.create("vertex-histogram"), Setting.create("vertex-edge-histogram")
_HISTOGRAM = Setting.create("histogram", {"lambda": "max"})
_GEOMETRIC = Setting.create("geometric", {"lambda": "max"})
_STEPS = expand_grid("k-step")


def require_survey_memory(n_graphs: int) -> int:
    """Refuse a survey that cannot fit in memory. Returns its number of pairs."""
    total = n_graphs * (n_graphs + 1) // 2
    require_memory(_BYTES_PER_PAIR * total, "The survey of pairs", "Set pair_survey to false.")
    return total


def survey_pairs(grams: GramCache, *, progress: bool = False) -> dict[str, Any]:
    """Survey all pairs, from Gram matrices that the paper's grids leave in the cache.

    A pair without product vertices has no ε′ and no deviation: it is counted as undefined, and
    takes no part in the rest. If the series diverges at max, what needs K_GR is None.
    """
    graphs = grams.graphs
    total = require_survey_memory(len(graphs))
    largest, eigenvalue = max(max_product_degree(graphs), 1), max_product_eigenvalue(graphs)
    decay = 1 / largest
    finite = converges(decay, eigenvalue)
    grams.prepare([_VERTICES, _EDGES, *([_HISTOGRAM, _GEOMETRIC, *_STEPS] * finite)], progress)
    defined = np.tril(grams.get(_VERTICES) > 0)

    def values(setting: Setting) -> Floats:
        return grams.get(setting)[defined]

    vertices = values(_VERTICES)
    mean_degrees = values(_EDGES) / vertices
    # Dividing gives exactly 1 where Δ× is the largest; multiplying by λ might not.
    reach = product_degrees(graphs, np.argwhere(defined), grams.n_jobs) / largest
    bound = relative_bound(reach, decay * mean_degrees)
    positive = (bound > 0) & np.isfinite(bound)
    survey: dict[str, Any] = {
        "format": SURVEY_FORMAT,
        "pairs": total,
        "decay": decay,
        "max_product_eigenvalue": eigenvalue,
        "max_mean_degree": float(mean_degrees.max(initial=0)),
        "undefined": total - len(bound),
        "zero": int((bound == 0).sum()),
        "infinite": int(np.isinf(bound).sum()),
        "bound": _summary(bound[np.isfinite(bound)]),
        "histogram": _log_histogram([bound[positive]], 0.25),
        "deviation": None,
        "joint": None,
        "checks": None,
    }
    if finite:
        geometric, histogram = values(_GEOMETRIC), values(_HISTOGRAM)
        deviation = np.maximum(geometric / histogram - 1, 0)
        resolved = np.maximum(deviation[positive], SURVEY_SLACK)
        survey["deviation"] = _summary(deviation)
        survey["joint"] = _log_histogram([bound[positive], resolved], 0.1)
        survey["checks"] = _checks(values, geometric, histogram, vertices, reach, bound, decay)
    return survey


def _summary(values: Floats) -> dict[str, float] | None:
    if not len(values):
        return None
    return {
        "mean": float(values.mean()),
        "median": float(np.median(values)),
        "max": float(values.max()),
    }


def _log_histogram(columns: list[Floats], width: float) -> dict[str, Any] | None:
    """Count log₁₀ of positive values. Along each axis, bin i starts at (first + i) · width."""
    if not len(columns[0]):
        return None
    logs = [np.log10(column) for column in columns]
    while max(np.ptp(column) for column in logs) > _MOST_BINS * width:
        width *= 2
    bins = [np.floor(column / width).astype(np.int64) for column in logs]
    first, shape = [int(b.min()) for b in bins], [int(np.ptp(b)) + 1 for b in bins]
    cells = np.ravel_multi_index([b - start for b, start in zip(bins, first, strict=True)], shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    return {"width": width, "first": first, "counts": counts.tolist()}


def _checks(
    values: Callable[[Setting], Floats],
    geometric: Floats,
    histogram: Floats,
    vertices: Floats,
    reach: Floats,
    bound: Floats,
    decay: float,
) -> dict[str, int]:
    """Count the pairs that break each statement; for Corollary 2, at any k from 1 to 10."""
    slack = SURVEY_SLACK * geometric

    def outside(lower: Floats, gap: Floats) -> Any:
        excess = geometric - lower
        return ~((excess >= -slack) & (excess <= gap + slack))  # so that NaN breaks it too

    broken = {"corollary_3": outside(histogram, tail_bound(vertices, reach, 2))}
    previous, partial, broken["corollary_2"] = vertices, vertices, False
    for steps, setting in enumerate(_STEPS, 1):
        # Consecutive k-step kernels differ by W_k.
        current = values(setting)
        previous, partial = current, partial + decay**steps * (current - previous)
        missed = outside(partial, tail_bound(vertices, reach, steps + 1))
        broken["corollary_2"] |= missed
        if steps == 1:
            broken |= {"theorem_1": missed, "corollary_1": outside(partial, bound * partial)}
    return {name: int(np.sum(broken[name])) for name in sorted(broken)}
