"""Running an experiment's missing tasks into its journal."""

from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from random import Random
from typing import Any

from halting.analysis.survey import survey_pairs
from halting.experiments.executors import Executor
from halting.experiments.experiment import Experiment, Task
from halting.experiments.progress import Progress
from halting.journal.file import open_journal, read_journal
from halting.journal.records import Entry, Record, RunEntry, Scores, SurveyEntry
from halting.journal.runs import StoredRun, run_folders, select
from halting.svm.libsvm import require_single_precision


def stored_so_far(experiment: Experiment, folder: Path) -> StoredRun:
    """Return what a run would find done, without writing anything."""
    entry, entries = experiment.entry(), read_journal(folder)
    return select(folder, entry, entries + _borrow(experiment, select(folder, entry, entries)))


def run_experiment(
    experiment: Experiment,
    folder: Path,
    executor: AbstractContextManager[Executor],
    sample: int | None = None,
) -> StoredRun:
    """Compute the tasks that the folder's journal lacks, or a seeded `sample` of them."""
    entry = experiment.entry()
    with executor as workers, open_journal(folder) as (entries, append):
        borrowed = _borrow(experiment, select(folder, entry, entries))
        asked = [found for found in entries + borrowed if isinstance(found, RunEntry)]
        append(*borrowed, *([] if asked and asked[-1] == entry else [entry]))
        stored = select(folder, entry, entries + borrowed)
        left = [task for task in experiment.tasks() if task not in stored.records]
        if sample is not None:
            chosen = set(Random(experiment.config.seed).sample(left, min(sample, len(left))))
            left = [task for task in left if task in chosen]
        for grams, keys in experiment.grams_of(task.key for task in left).items():
            grams.prepare(map(experiment.setting, keys), progress=True)
            for key in keys if experiment.config.solver == "libsvm" else []:
                require_single_precision(experiment.gram(key), str(experiment.setting(key)))
        progress = Progress(experiment.dataset.name, left, stored.records.values())
        with progress.bar:
            for task, scores in _compute(experiment, left, workers):
                seeds = experiment.seeds(task)
                record = Record(run=entry.id, **task._asdict(), seeds=seeds, scores=scores)
                append(record)
                stored.records[task] = record
                progress.update(record)
        survey = stored.survey
        if experiment.config.pair_survey and survey is None and sample is None:
            survey = survey_pairs(experiment.original_grams, progress=True)
            append(SurveyEntry(run=entry.id, digest=entry.dataset.digest, survey=survey))
        return StoredRun(folder, entry, stored.records, survey)


def _borrow(experiment: Experiment, own: StoredRun) -> list[Entry]:
    """Return the records without added edges that a neighbouring folder has, with their runs."""
    borrowed: list[Entry] = []
    have = set(own.records)
    for folder in run_folders(own.folder.parent) if experiment.config.added_edges else []:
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


def _compute(
    experiment: Experiment, tasks: list[Task], workers: Executor
) -> Iterator[tuple[Task, Scores]]:
    """Yield scores as they finish. Few tasks wait at a time, so few Gram matrices are held."""
    waiting, running = deque(tasks), dict[Any, Task]()
    ended: SimpleQueue[Any] = SimpleQueue()
    key, gram = None, None
    while waiting or running:
        if len(running) < 2 * workers.slots() + 2 and waiting and ended.empty():
            task = waiting.popleft()
            if task.key != key:
                key, gram = task.key, workers.share(experiment.gram(task.key))
            future = workers.submit(
                gram,
                experiment.classes,
                experiment.folds(task),
                experiment.costs,
                experiment.config.solver,
                on_done=ended.put,
            )
            running[future] = task
            continue
        with suppress(Empty):  # waking up notices workers that have joined, or a lost scheduler
            future = ended.get(timeout=1)
            yield running.pop(future), workers.result(future)
