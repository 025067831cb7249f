"""What ``train`` searches when it is given no config."""

from typing import Any

from halting.models.training import Point
from halting.selection.problem import Problem

# Unlike a geometric series, these kernels are finite on whatever graphs are predicted later.
DEFAULT_KERNEL = "weisfeiler-lehman"
# It counts a repeated pattern less than in proportion, which suits measurements, rare classes and
# large sets.
_ASSIGNMENT = "weisfeiler-lehman-optimal-assignment"
_ROUNDS = [1, 2, 3, 4, 5]
_FOLDS = 5
_LARGE_FOLDS = 3  # each holds thousands of graphs
# Linear solvers slow down with the scale of the features and with C, so large sets get normalised
# features, and the C that suit those.
_LARGE_ROUNDS = [1, 2, 3, 4]
_LARGE_COSTS = (0.125, 0.5, 2.0, 8.0)
_LARGE_RIDGE_COSTS = (0.5, 2.0, 8.0, 32.0, 128.0)


def default_search(problem: Problem, grids: dict[str, Any]) -> tuple[Problem, list[Point]]:
    """Fill in the keys that the user did not set. The kernel's own `grids` win over the defaults.

    Also returns the points to search, where these are not all that the config spans.
    """
    given = problem.config.model_fields_set
    searched = _values(problem, grids)
    problem = problem.searching(**{k: v for k, v in searched.items() if k not in given})
    if len(searched["kernels"]) == 1 or given & {"kernels", "normalize"}:
        return problem, []
    return problem, [(one, one.kernel == _ASSIGNMENT) for one in problem.config.settings]


def _values(problem: Problem, grids: dict[str, Any]) -> dict[str, Any]:
    regression = problem.metric.regression
    edges = ["unlabelled", "labelled"][: len(problem.data.graphs.edge_alphabet) or 1]
    if not problem.is_large:
        kernels = [_ASSIGNMENT] if regression else [DEFAULT_KERNEL, _ASSIGNMENT]
        grids = {"iterations": _ROUNDS, "edges": edges} | grids
        return {"kernels": dict.fromkeys(kernels, grids), "inner_folds": _FOLDS}
    return {
        "kernels": {_ASSIGNMENT: {"iterations": _LARGE_ROUNDS, "edges": edges[-1]} | grids},
        "C": _LARGE_RIDGE_COSTS if regression else _LARGE_COSTS,
        "normalize": True,
        "inner_folds": _LARGE_FOLDS,
    }
