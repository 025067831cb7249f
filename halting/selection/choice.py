"""What a search finds, and the one rule for choosing from it.

The report imports this module, so it must not import the kernels or the solvers.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict, Field

PAPER_COSTS = tuple(2.0**power for power in range(-7, 8, 2))
INFINITE_VIOLATION = 1e300  # JSON has no infinity

Point = Mapping[str, Any]


class Tried(Protocol):
    """A setting that was cross-validated: the score of each C, and the best C."""

    @property
    def inner_scores(self) -> Sequence[float]: ...
    @property
    def C(self) -> float: ...


class Predictions(BaseModel):
    """What a model said of its test fold. Classes are codes, as in its run's `classes`."""

    model_config = ConfigDict(frozen=True)

    graphs: tuple[int, ...]  # positions in the dataset
    truth: tuple[float, ...]
    predicted: tuple[float, ...]
    # A row for each graph, with a column for each class; with two classes, only the second's.
    scores: tuple[tuple[float, ...], ...] | None = None

    def reversed(self) -> "Predictions":
        """Return the same predictions, with the codes of two classes exchanged."""
        return Predictions(
            graphs=self.graphs,
            truth=tuple(1 - code for code in self.truth),
            predicted=tuple(1 - code for code in self.predicted),
            scores=self.scores and tuple((-score,) for [score] in self.scores),
        )


class Scores(BaseModel):
    """The outcome of one outer fold. Fits are two-class fits; accuracies are fractions of 1.

    A greater inner score is always better, so those of an error such as RMSE are negated.
    """

    model_config = ConfigDict(frozen=True)

    inner_scores: tuple[float, ...] = Field(min_length=1)
    C: float
    test_correct: int = Field(ge=0)
    test_size: int = Field(gt=0)
    fits: int
    unconverged: int
    worst_violation: float  # among the unconverged; 0 if there are none
    capped: int
    seconds: float
    # One count for each C, so that a report can select under any cap on C. The first is absent
    # if only the best C was fitted to the whole training part, the second if every fit converged.
    test_correct_by_cost: tuple[int, ...] | None = None
    unconverged_by_cost: tuple[int, ...] | None = None
    test_score: float | None = None  # set if the metric is not accuracy
    baseline: float | None = None  # the trivial predictor's; if absent, the majority share
    train_size: int | None = None  # if absent, all the graphs outside the test fold
    predictions: Predictions | None = None

    @property
    def value(self) -> float:
        """The test score, in the metric's own unit."""
        return self.test_correct / self.test_size if self.test_score is None else self.test_score


def choose(tried: Sequence[Tried]) -> int:
    """Return the position of the best setting, by the rule of `best_index`."""
    return best_index([max(one.inner_scores) for one in tried], [one.C for one in tried])


def best_index(scores: Iterable[float], costs: Iterable[float]) -> int:
    """Return the position of the highest score. Ties go to the smaller C, then to the earlier.

    >>> best_index([0.7, 0.9, 0.9, 0.9], costs=[1, 8, 2, 2])
    2
    """
    ranks = [(-score, cost) for score, cost in zip(scores, costs, strict=True)]
    return ranks.index(min(ranks))


def grid_edges(chosen: Sequence[Point], settings: Sequence[Point], costs: Iterable[float]) -> str:
    """Say which values were chosen at an end of their grid in most folds, or return "".

    Each of `chosen` holds one fold's parameters and its ``C``. `settings` holds the parameters
    of every setting of the same kernel that was searched.

    >>> steps = [{"steps": 1}, {"steps": 2}, {"steps": 3}]
    >>> grid_edges([{"steps": 3, "C": 8}, {"steps": 2, "C": 8}], steps, costs=[1, 2, 8])
    'the largest C (8) in 2 of 2 folds'
    >>> grid_edges([{"steps": 1, "C": 2}], steps, costs=[1, 2, 8])
    'the smallest steps (1)'
    >>> gammas = [{"edge_gamma": value} for value in ("0.25*auto", "4*auto", "auto")]
    >>> grid_edges([{"edge_gamma": "4*auto", "steps": 0}], [*gammas, *steps, {"steps": 0}], [1])
    'the largest edge_gamma (4*auto)'
    """
    points = [*({"C": float(cost)} for cost in costs), *settings]
    found = []
    for name in dict.fromkeys(name for point in points for name in point):
        if name == "tolerance":  # of the computation, not of the model
            continue
        grid = [point[name] for point in points if name in point]
        for end, value in _ends(name, grid).items():
            count = sum(point.get(name) == value for point in chosen)
            if 2 * count > len(chosen):
                shown = value if isinstance(value, str) else f"{value:g}"
                folds = f" in {count} of {len(chosen)} folds" * (len(chosen) > 1)
                found.append(f"the {end} {name} ({shown}){folds}")
    return " and ".join(found)


def _ends(name: str, grid: Sequence[Any]) -> dict[str, Any]:
    """Return the ends past which a grid with an order could be widened.

    Of two values, either is at an end, so choosing one says nothing.
    """
    if all(str(value).endswith("auto") for value in grid):
        sizes = {value: float(str(value).removesuffix("auto").strip("*") or 1) for value in grid}
    elif all(value == "max" or type(value) in (int, float) for value in grid):
        sizes = {value: inf if value == "max" else value for value in grid}
    else:
        return {}
    rising = sorted(sizes, key=sizes.__getitem__)
    ends = {"smallest": rising[0], "largest": rising[-1]} if len(rising) > 2 else {}
    # No parameter goes below 0, and no mismatch above 1.
    closed = (0, 1) if name.endswith("_mismatch") else (0,)
    return {end: value for end, value in ends.items() if value not in closed}
