"""What the paper printed, and which runs follow its protocol."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from halting.analysis import SURVEY_FORMAT
from halting.errors import HaltingError
from halting.experiments.results import StoredRun
from halting.kernels.catalog import PAPER_KERNELS, expand_grid
from halting.report.accuracy import grid, has_own_folds, levels_of, metric_of
from halting.report.wording import is_normalised
from halting.selection.choice import PAPER_COSTS

MAIN, SUPPLEMENT = ("ENZYMES", "NCI1", "NCI109"), ("MUTAG", "DD")
DATASETS = MAIN + SUPPLEMENT
# The paper's ENZYMES and D&D are the same graphs as TU's.
EDITIONS = {"ENZYMES": "tu", "NCI1": "paper", "NCI109": "paper", "MUTAG": "paper", "DD": "tu"}
FIGURE_3_KERNELS = ("geometric", "histogram", "vertex-histogram")
FIGURE_3_LEVELS = (0, 10, 20, 50, 100)
REPETITIONS = 10
HALTING_DECAY = 1e-3  # the largest λ at which the paper finds K_GR as accurate as K_H

# The ranges of the paper's axes. It prints no accuracies, so these are the only check of ours.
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


def setup_departure(run: StoredRun) -> str | None:
    """Return the first way in which a run's data, folds or classifier are not the paper's."""
    config, facts = run.entry.config, run.entry.dataset
    if not is_papers_dataset(run):
        return "not one of the paper's datasets"
    reading = config["read_options"]
    departures = {
        "not the paper's edition": facts.edition != EDITIONS[facts.name],
        "classes from another file": reading["class_file"],
        "edges read as directed": reading.get("directed"),
        "normalised kernels": is_normalised(run),
        "other folds": has_own_folds(run),
        "other numbers of folds": (config["outer_folds"], config["inner_folds"]) != (10, 10),
        "another metric": metric_of(run).name != "accuracy",
        "weighted classes": config.get("class_weight"),
        "no dense Gram matrix": any(series.method for series in run.entry.series),
    }
    return next((cause for cause, found in departures.items() if found), None)


def departure(run: StoredRun) -> str | None:
    """Return the first way in which a run departs from the paper's protocol, if any."""
    departures = {
        "edges replaced at random": run.entry.config.get("replace_edges"),
        "another grid of C": not has_papers_costs(run),
        "other kernels or grids": not (_gives_figure_1(run) or _gives_figure_3(run)),
    }
    return setup_departure(run) or next(
        (cause for cause, is_so in departures.items() if is_so), None
    )


def has_papers_costs(run: StoredRun) -> bool:
    return tuple(run.entry.config["C"]) == PAPER_COSTS


def _has_grids(run: StoredRun, kernels: Iterable[str]) -> bool:
    """Return whether a run searches the paper's grid of each of some kernels."""
    return all(
        [series.params for series in grid(run, kernel)] == [s.params for s in expand_grid(kernel)]
        for kernel in kernels
    )


def _gives_figure_1(run: StoredRun) -> bool:
    return _has_grids(run, PAPER_KERNELS)


def _gives_figure_3(run: StoredRun) -> bool:
    levels = set(levels_of(run)) >= set(FIGURE_3_LEVELS)
    return levels and run.entry.dataset.name in MAIN and _has_grids(run, FIGURE_3_KERNELS)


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
    return sum(
        count == run.entry.config["outer_folds"] * sum(s.serves(r) for s in run.entry.series)
        for r, count in done.items()
    )
