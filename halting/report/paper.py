"""What the paper printed and drew, and which runs follow its protocol.

The paper prints no accuracies. ``paper-figures.csv`` has those of its Figures 1 and 3, read to
about 0.1 from the coordinates of the bars, markers and error bars in the authors' vector drawings:
``files/Sugiyama_NIPS2015_poster.pdf`` and ``files/nips15supp.pdf`` in the GitHub repository
mahito-sugiyama/mahito-sugiyama.github.com.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from halting.analysis import SURVEY_FORMAT
from halting.errors import HaltingError
from halting.experiments.results import StoredRun
from halting.kernels.catalog import PAPER_KERNELS, expand_grid
from halting.report.accuracy import grid, has_own_folds, levels_of, metric_of
from halting.report.wording import REPETITIONS, is_normalised
from halting.selection.choice import PAPER_COSTS

MAIN, SUPPLEMENT = ("ENZYMES", "NCI1", "NCI109"), ("MUTAG", "DD")
DATASETS = MAIN + SUPPLEMENT
# The paper's ENZYMES and D&D are the same graphs as TU's.
EDITIONS = {"ENZYMES": "tu", "NCI1": "paper", "NCI109": "paper", "MUTAG": "paper", "DD": "tu"}
FIGURE_3_KERNELS = ("geometric", "histogram", "vertex-histogram")
FIGURE_3_LEVELS = (0, 10, 20, 50, 100)
HALTING_DECAY = 1e-3  # the largest λ at which the paper finds K_GR as accurate as K_H

# The ranges of the paper's axes.
FIGURE_1_AXES = {"ENZYMES": (20, 50), "NCI1": (65, 85), "NCI109": (65, 85)}
FIGURE_2_AXES = (-4, 2), (0, 50)
FIGURE_3_AXES = {"ENZYMES": (25, 50), "NCI1": (65, 80), "NCI109": (65, 80)}

# The columns of Table 1: keys of `halting.graphs.statistics.statistics`, and their headings.
COLUMNS = {
    "graphs": "Size",
    "classes": "Classes",
    "mean_vertices": "Mean |V|",
    "mean_edges": "Mean |E|",
    "max_vertices": "Max |V|",
    "max_edges": "Max |E|",
    "vertex_labels": "Vertex labels",
    "edge_labels": "Edge labels",
    "max_product_degree": "Max Δ×",
}
TABLE_1 = {
    "ENZYMES": (600, 6, 32.63, 62.14, 126, 149, 3, 1, 65),
    "NCI1": (4110, 2, 29.87, 32.3, 111, 119, 37, 3, 16),
    "NCI109": (4127, 2, 29.68, 32.13, 111, 119, 38, 3, 17),
    "MUTAG": (188, 2, 17.93, 19.79, 28, 33, 7, 11, 10),
    "DD": (1178, 2, 284.32, 715.66, 5748, 14267, 82, 1, 50),
}
AVERAGE_DEGREES = {"ENZYMES": 18.17, "NCI1": 7.93, "NCI109": 5.60, "MUTAG": 6.21, "DD": 13.31}


class Published(NamedTuple):
    """An accuracy that the paper draws, in percent. `parameter` is what its axis fixes, if any."""

    figure: str  # 1i, 1ii, 1iii or 3
    dataset: str
    kernel: str
    parameter: str
    value: float | str
    mean: float
    sd: float


def _read_published() -> list[Published]:
    _, *rows = csv.reader(Path(__file__).with_name("paper-figures.csv").read_text().splitlines())
    return [
        Published(
            figure,
            dataset.replace("&", ""),
            kernel,
            parameter,
            value if value in ("", "max") else float(value),
            float(mean),
            float(sd),
        )
        for figure, dataset, kernel, parameter, value, mean, sd in rows
    ]


PUBLISHED = _read_published()


def published(**fields: Any) -> list[Published]:
    """Return the paper's accuracies that have some fields.

    >>> [one.mean for one in published(figure="1i", dataset="DD", kernel="edge-histogram")]
    [60.1]
    """
    return [one for one in PUBLISHED if fields.items() <= one._asdict().items()]


def survey_of(run: StoredRun) -> dict[str, Any] | None:
    """Return a run's survey of pairs, if it has one."""
    if run.survey and run.survey["format"] > SURVEY_FORMAT:
        raise HaltingError(
            f"{run.folder}: the survey's format {run.survey['format']} is newer than the "
            f"{SURVEY_FORMAT} that this version reads. Upgrade halting."
        )
    return run.survey


def is_papers_dataset(run: StoredRun) -> bool:
    """Return whether a run is on one of the five benchmarks, and not on a file of that name."""
    return run.entry.dataset.name in DATASETS and bool(run.entry.dataset.edition)


class Change(StrEnum):
    """A way in which a run departs from the paper's protocol."""

    DATASET = "not one of the paper's datasets"
    EDITION = "not the paper's edition"
    CLASSES = "classes from another file"
    DIRECTED = "edges read as directed"
    NORMALISED = "normalised kernels"
    FOLDS = "other folds"
    FOLD_COUNTS = "other numbers of folds"
    METRIC = "another metric"
    WEIGHTS = "weighted classes"
    METHOD = "no dense Gram matrix"
    REPLACED = "edges replaced at random"
    RENUMBERED = "vertices renumbered at random"
    ORIENTED = "edges oriented by vertex number"
    LARGER_COSTS = "a longer grid of C"
    OTHER_COSTS = "another grid of C"


def changes(run: StoredRun) -> list[Change]:
    """Return every way in which a run's data, folds or classifier are not the paper's."""
    config, facts = run.entry.config, run.entry.dataset
    if not is_papers_dataset(run):
        return [Change.DATASET]
    reading, costs = config["read_options"], tuple(config["C"])
    has_papers_costs = costs[: len(PAPER_COSTS)] == PAPER_COSTS
    found = {
        Change.EDITION: facts.edition != EDITIONS[facts.name],
        Change.CLASSES: reading["class_file"],
        Change.DIRECTED: reading.get("directed"),
        Change.NORMALISED: is_normalised(run),
        Change.FOLDS: has_own_folds(run),
        Change.FOLD_COUNTS: (config["outer_folds"], config["inner_folds"]) != (10, 10),
        Change.METRIC: metric_of(run).name != "accuracy",
        Change.WEIGHTS: config.get("class_weight"),
        Change.METHOD: any(series.method for series in run.entry.series),
        Change.REPLACED: config.get("replace_edges"),
        Change.RENUMBERED: config.get("renumber_vertices"),
        Change.ORIENTED: config.get("orient_edges"),
        Change.LARGER_COSTS: has_papers_costs and costs != PAPER_COSTS,
        Change.OTHER_COSTS: not has_papers_costs,
    }
    return [change for change, is_so in found.items() if is_so]


def departure(run: StoredRun) -> str | None:
    """Return the first way in which a run is not one of the paper's experiments, if any."""
    if found := changes(run):
        return found[0]
    return None if _gives_figure_1(run) or _gives_figure_3(run) else "other kernels or grids"


def has_papers_grids(run: StoredRun, kernels: Iterable[str]) -> bool:
    """Return whether a run searches the paper's grid of each of some kernels."""

    def has_grid(kernel: str) -> bool:
        own = [one for one in grid(run, kernel) if one.serves(0)]
        # Random edges can put a λ of the grid above `max`, and it is then left out.
        top = next((one.decay for one in own if one.params.get("lambda") == "max"), None) or inf
        papers = [(one.params, one.params.get("lambda", 0)) for one in expand_grid(kernel)]
        kept = [params for params, decay in papers if decay == "max" or decay <= top]
        return [one.params for one in own] == kept

    return all(map(has_grid, kernels))


def _gives_figure_1(run: StoredRun) -> bool:
    return has_papers_grids(run, PAPER_KERNELS)


def _gives_figure_3(run: StoredRun) -> bool:
    levels = set(levels_of(run)) >= set(FIGURE_3_LEVELS)
    return levels and run.entry.dataset.name in MAIN and has_papers_grids(run, FIGURE_3_KERNELS)


@dataclass(frozen=True)
class Reproduction:
    """The runs that stand for the paper's experiments, by dataset, in the paper's order."""

    plain: dict[str, StoredRun]
    added: dict[str, StoredRun]
    surveyed: dict[str, StoredRun]

    @classmethod
    def of(cls, runs: Sequence[StoredRun]) -> "Reproduction":
        """Pick the runs that follow the paper's protocol."""
        eligible = [run for run in runs if not departure(run)]
        kinds = _gives_figure_1, _gives_figure_3, survey_of
        return cls(*(most_complete(filter(suits, eligible)) for suits in kinds))

    @property
    def any(self) -> dict[str, StoredRun]:
        """One run of each dataset that has some."""
        found = self.added | self.plain
        return {name: found[name] for name in DATASETS if name in found}

    @property
    def repetitions(self) -> dict[str, dict[str, int]]:
        """The number of complete repetitions, by figure and by each dataset that it needs."""
        figures = {"Figure 1": (self.plain, DATASETS), "Figure 3": (self.added, MAIN)}
        return {
            figure: {
                name: complete_repetitions(runs[name]) if name in runs else 0 for name in names
            }
            for figure, (runs, names) in figures.items()
        }

    @property
    def is_complete(self) -> bool:
        return all(min(counts.values()) >= REPETITIONS for counts in self.repetitions.values())

    @property
    def shared_draws(self) -> list[str]:
        """The datasets whose repetitions all have the same added edges."""
        return [
            name for name, run in self.added.items() if not run.entry.config.get("redraw_edges")
        ]

    def uses(self, run: StoredRun) -> bool:
        """Return whether a run's accuracies count towards the verdicts."""
        return any(run is used for used in (*self.plain.values(), *self.added.values()))

    def survey(self, name: str) -> dict[str, Any] | None:
        return self.surveyed[name].survey if name in self.surveyed else None


def most_complete(runs: Iterable[StoredRun]) -> dict[str, StoredRun]:
    """Return a run for each of the paper's datasets: the most complete, then the earlier."""
    by_name: dict[str, list[StoredRun]] = {name: [] for name in DATASETS}
    for run in runs:
        by_name[run.entry.dataset.name].append(run)
    return {
        name: own[0]
        if len(own) == 1
        else max(own, key=lambda run: (complete_repetitions(run), len(run.records)))
        for name, own in by_name.items()
        if own
    }


def complete_repetitions(run: StoredRun) -> int:
    """Return the number of repetitions that have all their tasks."""
    done = Counter(repetition for _, repetition, _ in run.records)
    keys = {r: {one.key for one in run.entry.series if one.serves(r)} for r in done}
    return sum(done[r] == run.entry.config["outer_folds"] * len(keys[r]) for r in done)
