"""Running an experiment's missing tasks into its journal."""

import warnings
from collections.abc import Hashable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from random import Random

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from halting.analysis.survey import survey_pairs
from halting.errors import HaltingWarning
from halting.experiments.experiment import Experiment, Task
from halting.experiments.journal import (
    Entry,
    Record,
    RunEntry,
    SurveyEntry,
    open_journal,
    read_journal,
)
from halting.experiments.progress import Progress
from halting.experiments.results import StoredRun, run_folders, select
from halting.render.outputs import withdraw
from halting.selection.choice import Scores
from halting.selection.config import Config
from halting.selection.search import evaluate
from halting.selection.workers import Workers


def stored_so_far(experiment: Experiment, folder: Path) -> StoredRun:
    """Return what a run would find done, without writing anything."""
    entry, entries = experiment.entry(), read_journal(folder)
    return select(folder, entry, entries + _borrow(experiment, select(folder, entry, entries)))


def tasks_left(experiment: Experiment, stored: StoredRun, sample: int | None = None) -> list[Task]:
    """Return the tasks that have no record, or a seeded `sample` of them, in their order."""
    left = [task for task in experiment.tasks() if task not in stored.records]
    if sample is None:
        return left
    chosen = set(Random(experiment.config.seed).sample(left, min(sample, len(left))))
    return [task for task in left if task in chosen]


def run_experiment(
    experiment: Experiment,
    folder: Path,
    executor: AbstractContextManager[Workers],
    sample: int | None = None,
) -> StoredRun:
    """Compute the tasks that the folder's journal lacks, or a seeded `sample` of them."""
    # A threaded BLAS would compete with local tasks, and round differently with each core count.
    # Landmarks are computed in this process even on a cluster.
    with threadpool_limits(1), executor as workers, open_journal(folder) as (entries, append):
        entry = experiment.entry(on_cluster=workers.remote)
        borrowed = _borrow(experiment, select(folder, entry, entries))
        stored = select(folder, entry, entries + borrowed)
        left = tasks_left(experiment, stored, sample)
        surveying = experiment.config.pair_survey and stored.survey is None and sample is None
        last = next((e for e in reversed(entries + borrowed) if isinstance(e, RunEntry)), None)
        if last and last.dataset.digest != entry.dataset.digest:
            warnings.warn(
                f"{folder} held results on other graphs, classes or targets. Their tables are "
                "replaced. Their records stay, and return if you run on that data again.",
                HaltingWarning,
                stacklevel=2,
            )
        # A finished run is left as it is, wherever and whenever it is run again.
        current = last == entry if left or surveying else _asks_the_same(last, entry)
        if left or surveying or not last or select(folder, last, entries).records != stored.records:
            withdraw(folder)
        append(*borrowed, *([] if current else [entry]))
        for record in _records(experiment, left, stored, workers):
            append(record)
            stored.records[record.task] = record
        if not surveying:
            return replace(stored, was_complete=not left)
        survey = survey_pairs(experiment.original_grams, progress=True)
        append(SurveyEntry(run=entry.id, digest=entry.dataset.digest, survey=survey))
        return replace(stored, survey=survey)


def _asks_the_same(old: RunEntry | None, new: RunEntry) -> bool:
    """Compare configs as parsed, since an earlier version's lacks the keys added since."""
    if old is None or old.dataset.classes not in (None, new.dataset.classes):
        return False
    before, now = (
        (one.series, one.folds, one.dataset.name, one.dataset.repeats) for one in (old, new)
    )
    if before != now:
        return False
    try:
        return Config(**old.config) == Config(**new.config)
    except ValidationError:  # a single given fold, for one, is not a number that a config may ask
        return old.config == new.config


def _borrow(experiment: Experiment, own: StoredRun) -> list[Entry]:
    """Return the records without added edges that a neighbouring folder has, with their runs."""
    borrowed: list[Entry] = []
    have = set(own.records)
    lacking = any(not experiment.draw(task.key).added_edges for task in tasks_left(experiment, own))
    for folder in (
        run_folders(own.folder.parent) if experiment.config.added_edges and lacking else []
    ):
        entries = read_journal(folder) if folder != own.folder else []
        found = select(folder, own.entry, entries).records
        new = [
            record
            for task, record in found.items()
            if task not in have and experiment.series[record.key].added_edges == 0
        ]
        runs = {record.run for record in new}
        borrowed += [e for e in entries if isinstance(e, RunEntry) and e.id in runs] + new
        have.update(record.task for record in new)
    return borrowed


def _records(
    experiment: Experiment, left: list[Task], stored: StoredRun, workers: Workers
) -> Iterator[Record]:
    """Yield a record for each task. Tasks that are the same computation are fitted only once."""
    if not left:
        return
    known = {experiment.computation(Task(*task)): one for task, one in stored.records.items()}
    alike: dict[Hashable, list[Task]] = {}
    for task in left:
        alike.setdefault(experiment.computation(task), []).append(task)
    distinct = [tasks[0] for computation, tasks in alike.items() if computation not in known]

    def copies(record: Record) -> Iterator[Record]:
        scores = record.scores.model_copy(update={"seconds": 0.0})
        for task in alike.get(experiment.computation(Task(*record.task)), []):
            if task != record.task:
                yield record.model_copy(update={"key": task.key, "scores": scores})

    for record in known.values():
        yield from copies(record)
    for draw, keys in experiment.by_draw(distinct).items():
        if draw.repetition is None:
            experiment.prepare(draw, keys, workers.matrices)
    waiting = [twin for task in distinct for twin in alike[experiment.computation(task)]]
    progress = Progress(experiment.dataset.name, waiting, stored.records.values())
    with progress.bar:
        for task, scores in _compute(experiment, distinct, workers):
            seeds = experiment.seeds(task)
            record = Record(run=stored.entry.id, **task._asdict(), seeds=seeds, scores=scores)
            for one in (record, *copies(record)):
                yield one
                progress.update(one)


def _compute(
    experiment: Experiment, tasks: list[Task], workers: Workers
) -> Iterator[tuple[Task, Scores]]:
    """Yield scores as they finish. Few tasks wait at a time, so few Gram matrices are held."""

    def submissions() -> Iterator[tuple[Task, Future]]:
        for own, matrix in experiment.with_matrices(tasks, workers.matrices):
            shared = workers.share(matrix)
            for task in own:
                arguments = experiment.truth, experiment.folds(task), experiment.costs
                solver, goal = experiment.config.solver, experiment.goal(task)
                extra = experiment.descriptors(task.key)
                yield task, workers.submit(evaluate, shared, *arguments, solver, goal, extra)

    return workers.completed(submissions())
