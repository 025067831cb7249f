"""Where walk series converge and fit in a float.

By Cauchy–Schwarz the largest product degree, eigenvalue and kernel value all belong to a graph
paired with itself, so none of these checks passes over pairs.
"""

from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from halting.arrays import Indices
from halting.errors import HaltingError
from halting.graphs.convert import as_graphs
from halting.graphs.statistics import max_product_degree
from halting.kernels.core.passes import Walks
from halting.kernels.core.series import Series
from halting.kernels.parameters import check_decay

# Rounding alone moves a value by about 1e-16/(1 − λμ×), so a smaller gap counts as none.
_SMALLEST_GAP = 1e-9
# Leaves room for the rounding of a pair whose value is close to its bound.
_LARGEST_VALUE = 1e308


def max_product_eigenvalue(graphs: Any) -> float:
    """Return max μ× over all pairs. The geometric series converges exactly if λ < 1/max μ×.

    >>> import networkx as nx
    >>> round(max_product_eigenvalue([nx.path_graph(3)]), 9)
    2.0
    """
    return Walks(as_graphs(graphs)).max_eigenvalue


def resolve_decay(graphs: Any, decay: float | str) -> float:
    """Return λ as a number. "max" is 1/max Δ×, or 1 if no graph has an edge.

    >>> import networkx as nx
    >>> resolve_decay([nx.path_graph(3)], "max")
    0.25
    """
    value = check_decay("decay", decay)
    return 1 / max(max_product_degree(as_graphs(graphs)), 1) if value == "max" else value


def require_finite(walks: Walks, series: Series, new_from: int | None = None) -> None:
    """Refuse a series that diverges or overflows. Graphs from `new_from` on are named as new."""
    if series.weights or series.factorial:
        _require_no_overflow(walks, series, new_from)
    else:
        _require_convergence(walks, series.rate, new_from)


def _require_convergence(walks: Walks, decay: float, new_from: int | None) -> None:
    ceiling = (1 - _SMALLEST_GAP) / decay
    if walks.radii.max() <= ceiling or walks.max_eigenvalue <= ceiling:
        return
    limit = Context(prec=6, rounding=ROUND_FLOOR).create_decimal(
        (1 - 2 * _SMALLEST_GAP) / walks.max_eigenvalue
    )
    usable = f"The largest usable lambda is {float(limit):g}."
    if new_from is None:
        at_max = decay == resolve_decay(walks.graphs, "max")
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


def _require_no_overflow(walks: Walks, series: Series, new_from: int | None) -> None:
    # W_l ≤ n²ρˡ clears most graphs without counting anything.
    with np.errstate(over="ignore", invalid="ignore"):
        growth = (
            np.exp(series.rate * walks.radii)
            if series.factorial
            else np.polynomial.polynomial.polyval(walks.radii, series.weights)
        )
        suspects = np.flatnonzero(~(growth * walks.graphs.sizes**2 < _LARGEST_VALUE))
    suspects = suspects[np.argsort(-walks.radii[suspects], kind="stable")]
    # The likeliest graph goes first, alone, so that a hopeless setting is refused at once.
    for group in filter(len, np.split(suspects, [1])):
        values = walks.pairs([series], np.column_stack([group, group]))[:, 0]
        culprits = group[~(values < _LARGEST_VALUE)]
        if len(culprits):
            remedy = "Lower beta." if series.factorial else "Use fewer steps or smaller weights."
            raise HaltingError(
                f"Kernel values overflow: they pass {_LARGEST_VALUE:g} on "
                f"{_name(np.sort(culprits), new_from)}. {remedy}"
            )


def _name(graphs: Indices, new_from: int | None) -> str:
    listed = ", ".join(str(graph - (new_from or 0)) for graph in graphs[:10])
    more = f" and {len(graphs) - 10:,} more" if len(graphs) > 10 else ""
    noun = ("" if new_from is None else "new ") + ("graph" if len(graphs) == 1 else "graphs")
    return f"{noun} {listed}{more} (counting from 0)"
