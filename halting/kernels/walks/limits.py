"""Where walk series converge and fit in a float.

By Cauchy–Schwarz the largest product degree, eigenvalue and kernel value all belong to a graph
paired with itself, so none of these checks passes over pairs.
"""

import warnings
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from halting.arrays import Indices
from halting.errors import HaltingError, HaltingWarning
from halting.graphs.convert import as_graphs
from halting.graphs.statistics import max_product_degree
from halting.kernels.parameters import check_decay
from halting.kernels.walks.driver import Walks
from halting.kernels.walks.plain import PlainWalks
from halting.kernels.walks.series import Marginalized, NodeCentric, Series, Sum
from halting.kernels.walks.weighted import WeightedWalks

# Rounding alone moves a value by about 1e-16/(1 − λμ×), so a smaller gap counts as none.
SMALLEST_GAP = 1e-9
# Leaves room for the rounding of a pair whose value is close to its bound.
_LARGEST_VALUE = 1e308
# A node-centric term that rounding can change by more than this share gets a warning.
_BLURRED = 0.01


def exact_walks(graphs: Any, n_jobs: int | None = None) -> Walks:
    """Prepare the paper's product, which matches labels exactly, following any directions."""
    return PlainWalks(as_graphs(graphs).using(()), n_jobs)


def max_product_eigenvalue(graphs: Any) -> float:
    """Return max μ× over all pairs. The geometric series converges exactly if λ < 1/max μ×.

    >>> import networkx as nx
    >>> round(max_product_eigenvalue([nx.path_graph(3)]), 9)
    2.0
    """
    return exact_walks(graphs).max_eigenvalue


def resolve_decay(graphs: Any, decay: float | str) -> float:
    """Return λ as a number. "max" is 1/max Δ×, or 1 if no graph has an edge.

    >>> import networkx as nx
    >>> resolve_decay([nx.path_graph(3)], "max")
    0.25
    """
    value = check_decay("decay", decay)
    return 1 / (max_product_degree(as_graphs(graphs)) or 1) if isinstance(value, str) else value


def max_degree(walks: Walks) -> float:
    """Return max Δ×, unless the weights put it beyond the range of a float."""
    degree = walks.max_degree
    if not (degree == 0 or 1 / _LARGEST_VALUE < degree < _LARGEST_VALUE):
        raise HaltingError("The squares of the edge weights do not fit in a float. Rescale them.")
    return degree


def decay_on(walks: Walks, decay: float | str) -> float:
    """Do what `resolve_decay` does, for the product that `walks` stand for."""
    value = check_decay("decay", decay)
    return 1 / (max_degree(walks) or 1) if isinstance(value, str) else value


def require_finite(walks: Walks, series: Sum, new_from: int | None = None) -> None:
    """Refuse a sum that diverges or overflows. Graphs from `new_from` on are named as new."""
    if isinstance(series, Marginalized):  # a mean of numbers from 0 to 1
        return
    if walks.graphs.arc_weights is not None:
        max_degree(walks)  # Weights that overflow by themselves get their own message.
    every = np.arange(new_from or 0, len(walks.graphs))
    symmetric_plain = isinstance(walks, PlainWalks) and walks.symmetric
    if isinstance(series, Series) and series.is_geometric:
        _require_convergence(walks, series.rate, new_from)
        # Where walks can end, a series converges whatever its terms reach before that.
        if not symmetric_plain and series.rate * max_degree(walks) > 1:
            _require_no_overflow(walks, series, every, new_from)
    elif isinstance(series, Series) and symmetric_plain:
        _require_no_overflow(walks, series, _may_overflow(walks, series), new_from)
    else:
        _require_no_overflow(walks, series, every, new_from)
    if isinstance(series, NodeCentric) and isinstance(walks, WeightedWalks):
        _warn_of_rounding(walks, series)


def _warn_of_rounding(walks: WeightedWalks, series: NodeCentric) -> None:
    if series.alpha * walks.resolution(series.steps) > _BLURRED:
        warnings.warn(
            "The node-centric walk counts are so large that rounding hides differences which alpha "
            "would weigh, so vertices with nearly the same walks count as alike. To avoid that, "
            "use fewer steps, a smaller alpha or smaller edge weights.",
            HaltingWarning,
            stacklevel=2,
        )


def _require_convergence(walks: Walks, decay: float, new_from: int | None) -> None:
    ceiling = (1 - SMALLEST_GAP) / decay
    if walks.radii.max() <= ceiling:
        return
    if walks.eigenvalue_bound <= ceiling:
        return
    limit = Context(prec=6, rounding=ROUND_FLOOR).create_decimal(
        (1 - 2 * SMALLEST_GAP) / walks.max_eigenvalue
    )
    usable = f"The largest usable lambda is {float(limit):g}."
    if new_from is None:
        at_max = decay == decay_on(walks, "max")
        cause = " (this is max, and a regular component has the largest degree)" if at_max else ""
        raise HaltingError(
            f"The geometric series diverges on these graphs at lambda={decay:.12g}{cause}. {usable}"
        )
    suspects = np.flatnonzero(walks.radii > ceiling).tolist()
    culprits = np.array([graph for graph in suspects if walks.eigenvalue(graph) > ceiling])
    raise HaltingError(
        f"The geometric series diverges on {_name(culprits, new_from)} at the fitted "
        f"lambda={decay:.12g}. {usable} Fit again with that or less."
    )


def _may_overflow(walks: Walks, series: Series) -> Indices:
    """Return the graphs that W_l ≤ n²ρˡ does not clear, the likeliest first."""
    with np.errstate(over="ignore", invalid="ignore"):
        growth = (
            np.exp(series.rate * walks.radii)
            if series.factorial
            else np.polynomial.polynomial.polyval(walks.radii, series.weights)
        )
        suspects = np.flatnonzero(~(growth * walks.graphs.sizes**2 < _LARGEST_VALUE))
    return suspects[np.argsort(-walks.radii[suspects], kind="stable")]


def _require_no_overflow(
    walks: Walks, series: Any, suspects: Indices, new_from: int | None
) -> None:
    # The first graph goes alone, so that a hopeless setting is refused at once.
    for group in filter(len, np.split(suspects, [1])):
        values = walks.pairs([series], np.column_stack([group, group]))[:, 0]
        culprits = group[~(values < _LARGEST_VALUE)]
        if len(culprits):
            raise HaltingError(
                f"Kernel values overflow: they pass {_LARGEST_VALUE:g} on "
                f"{_name(np.sort(culprits), new_from)}. {_remedy(series)}"
            )


def _remedy(series: Series | NodeCentric) -> str:
    if isinstance(series, NodeCentric):
        return "Use fewer steps or a smaller beta."
    if series.weights:
        return "Use fewer steps or smaller weights."
    return "Lower beta." if series.factorial else "Lower lambda."


def _name(graphs: Indices, new_from: int | None) -> str:
    listed = ", ".join(str(graph - (new_from or 0)) for graph in graphs[:10])
    more = f" and {len(graphs) - 10:,} more" if len(graphs) > 10 else ""
    noun = ("" if new_from is None else "new ") + ("graph" if len(graphs) == 1 else "graphs")
    return f"{noun} {listed}{more} (counting from 0)"
