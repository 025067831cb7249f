"""The accuracies of a run whose grid of C goes on far beyond the paper's."""

from functools import cached_property
from typing import Any

from halting.experiments.journal import Series
from halting.experiments.results import StoredRun
from halting.kernels.catalog import KERNELS
from halting.report import wording
from halting.report.accuracy import Accuracy, grid, select
from halting.report.significance import difference
from halting.selection.choice import PAPER_COSTS

DECAYS = KERNELS["geometric"].grid["lambda"]
PAPERS, ALL = slice(len(PAPER_COSTS)), slice(None)  # parts of the grid of C
PAPERS_CAP = wording.power_of_two(PAPER_COSTS[-1])


class Sweep:
    """One run of the study. The first tolerance gives the results, and any other a check."""

    def __init__(self, run: StoredRun) -> None:
        self.run, self.name, self.costs = run, wording.dataset_name(run), run.entry.config["C"]
        self.cap = wording.power_of_two(self.costs[-1])
        self._by_cost: dict[str, list[Accuracy]] = {}

    def series(self, kernel: str, decay: Any) -> list[Series]:
        return [one for one in grid(self.run, kernel) if one.params["lambda"] == decay]

    def accuracy(self, kernel: str, decay: Any, costs: slice) -> Accuracy:
        """Return the accuracy with C selected from `costs`, and λ too if `decay` is None."""
        decays = DECAYS if decay is None else [decay]
        return select(self.run, [self.series(kernel, one)[0] for one in decays], costs)

    def by_cost(self, series: Series) -> list[Accuracy]:
        """Return a setting's accuracy at each fixed C."""
        if series.key not in self._by_cost:
            each = (slice(i, i + 1) for i in range(len(self.costs)))
            self._by_cost[series.key] = [select(self.run, [series], one) for one in each]
        return self._by_cost[series.key]

    @cached_property
    def walks_by_cost(self) -> dict[Any, list[Accuracy]]:
        return {decay: self.by_cost(self.series("geometric", decay)[0]) for decay in DECAYS}

    @cached_property
    def tolerance_effects(self) -> dict[Any, float]:
        """For each λ that has a check, the most that it moves the mean accuracy at any one C."""
        effects = {}
        for decay in DECAYS:
            checks = (self.by_cost(one) for one in self.series("geometric", decay)[1:])
            pairs = (
                pair for one in checks for pair in zip(self.walks_by_cost[decay], one, strict=True)
            )
            if gaps := [abs(gap.mean) for pair in pairs if (gap := difference(*pair))]:
                effects[decay] = max(gaps)
        return effects
