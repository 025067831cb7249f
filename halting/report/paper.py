"""What the paper printed, and which runs follow its protocol."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from halting.datasets.download import resolve_edition
from halting.errors import HaltingError
from halting.journal.records import SURVEY_FORMAT
from halting.journal.runs import StoredRun
from halting.kernels.catalog import PAPER_KERNELS, expand_grid
from halting.report.accuracy import grid, kernel_accuracy, kernels_of, levels_of
from halting.selection.choice import PAPER_COSTS

MAIN, SUPPLEMENT = ("ENZYMES", "NCI1", "NCI109"), ("MUTAG", "DD")
DATASETS = MAIN + SUPPLEMENT
FIGURE_3_KERNELS = ("geometric", "histogram", "vertex-histogram")
FIGURE_3_LEVELS = (0, 10, 20, 50, 100)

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


def departure(run: StoredRun) -> str | None:
    """Return the first way in which a run departs from the paper's protocol, if any."""
    config, facts = run.entry.config, run.entry.dataset
    if facts.name not in DATASETS or not facts.edition:
        return "not one of the paper's datasets"
    departures = {
        "not the paper's edition": facts.edition != resolve_edition(facts.name, None),
        "classes from another file": config["read_options"]["class_file"],
        "normalised kernels": config["normalize"],
        "edges replaced at random": config.get("replace_edges"),
        "other numbers of folds": (config["outer_folds"], config["inner_folds"]) != (10, 10),
        "another grid of C": tuple(config["C"]) != PAPER_COSTS,
        "other kernels or grids": not (_gives_figure_1(run) or _gives_figure_3(run)),
    }
    return next((cause for cause, found in departures.items() if found), None)


def _has_grids(run: StoredRun, kernels: Iterable[str]) -> bool:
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
        """Among several runs of one dataset take the most complete, then the first by name."""
        eligible = sorted((run for run in runs if not departure(run)), key=_done, reverse=True)

        def first(suits: Callable[[StoredRun], object]) -> dict[str, StoredRun]:
            found = {run.entry.dataset.name: run for run in eligible[::-1] if suits(run)}
            return {name: found[name] for name in DATASETS if name in found}

        return cls(first(_gives_figure_1), first(_gives_figure_3), first(survey_of))

    @property
    def any(self) -> dict[str, StoredRun]:
        """One run of each dataset that has some."""
        found = self.added | self.plain
        return {name: found[name] for name in DATASETS if name in found}

    def uses(self, run: StoredRun) -> bool:
        """Return whether a run's accuracies count towards the verdicts."""
        return any(run is used for used in (*self.plain.values(), *self.added.values()))

    def survey(self, name: str) -> dict[str, Any] | None:
        return self.surveyed[name].survey if name in self.surveyed else None


def _done(run: StoredRun) -> tuple[int, int]:
    """Return the repetitions that are complete throughout, and the number of records."""
    complete = min(
        kernel_accuracy(run, kernel, level).repetitions
        for kernel in kernels_of(run)
        for level in levels_of(run)
    )
    return complete, len(run.records)
