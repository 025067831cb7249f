"""Reading stored results. This needs no dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from halting.errors import HaltingError
from halting.experiments.journal import JOURNAL, Entry, Record, RunEntry, SurveyEntry, read_journal
from halting.selection.choice import Predictions


@dataclass(frozen=True)
class StoredRun:
    """The latest config of one results folder, with the records that belong to it.

    `records` maps (series key, repetition, fold), counted from 0, to the tasks done so far.
    `history` maps the id that a record names to the entry of the run that computed it.
    `was_complete` says that the run which returned this found nothing to compute.
    `derived` keeps what a reader has worked out from the records so far.
    """

    folder: Path
    entry: RunEntry
    records: dict[tuple[str, int, int], Record]
    survey: dict[str, Any] | None
    history: dict[str, RunEntry] = field(default_factory=dict)
    was_complete: bool = field(default=False, compare=False)
    derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def predictions(self, record: Record) -> Predictions | None:
        """Return a record's predictions in this run's codes. Its own run's may be reversed."""
        made, maker = record.scores.predictions, self.history.get(record.run, self.entry)
        alike = maker.dataset.classes in (None, self.entry.dataset.classes)
        return made if made is None or alike else made.reversed()


def select(folder: Path, entry: RunEntry, entries: Sequence[Entry]) -> StoredRun:
    """Return those of a journal's `entries` that answer what `entry` asks."""
    repetitions = range(entry.config["repetitions"])
    asked = {(one.key, r) for one in entry.series for r in repetitions if one.serves(r)}
    records, survey, history = {}, None, {entry.id: entry}
    for found in entries:
        if isinstance(found, Record) and (found.key, found.repetition) in asked:
            # No key depends on whether predictions are kept, so a record may lack them.
            if found.scores.predictions or not entry.config.get("predictions"):
                records[found.task] = found
        elif isinstance(found, SurveyEntry) and found.digest == entry.dataset.digest:
            survey = found.survey
        elif isinstance(found, RunEntry):
            history[found.id] = found
    return StoredRun(folder, entry, records, survey, history)


def load_run(folder: Path) -> StoredRun | None:
    """Return the run stored in a folder, or None if none has started there."""
    entries = read_journal(folder)
    asked = [entry for entry in entries if isinstance(entry, RunEntry)]
    return select(folder, asked[-1], entries) if asked else None


def run_folders(results_dir: Path) -> list[Path]:
    """Return the folders with a journal: `results_dir` itself, and those inside it.

    A config that lists datasets or columns has a folder for each inside its own.
    """
    inside = sorted([*results_dir.glob(f"*/{JOURNAL}"), *results_dir.glob(f"*/*/{JOURNAL}")])
    return [path.parent for path in (*results_dir.glob(JOURNAL), *inside)]


def load_runs(results_dir: Path) -> list[StoredRun]:
    """Return every run under a results folder, by name."""
    runs = [run for folder in run_folders(results_dir) if (run := load_run(folder))]
    if not runs:
        raise HaltingError(
            f"{results_dir} holds no results. Run `halting run --config NAME` first, "
            "or name the folder with --results-dir."
        )
    return runs
