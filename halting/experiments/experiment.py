"""A config applied to its dataset: the Gram matrices and the tasks that it stands for."""

import json
import platform
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import asdict
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from halting.analysis.survey import require_survey_memory
from halting.arrays import Floats, Indices
from halting.datasets import data_directory, load_dataset
from halting.errors import HaltingError
from halting.experiments.draws import Draw, draws_of, ignores_edges
from halting.experiments.provenance import library_versions, provenance
from halting.graphs.statistics import statistics
from halting.journal.records import DatasetFacts, RunEntry, Series
from halting.kernels.cache import GramCache
from halting.kernels.catalog import Setting
from halting.selection.config import Config
from halting.selection.folds import check_folds, fold_seeds, nested_folds
from halting.svm.libsvm import require_single_precision

# Raise this when a correction changes scores: it is part of every key, so old records retire.
_METHOD = 1
_PROTOCOL = {"C", "outer_folds", "inner_folds", "seed", "normalize", "solver"}


class Task(NamedTuple):
    """One outer fold of one series."""

    key: str
    repetition: int
    fold: int


def _hash(*content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


class Experiment:
    """Loads a config's dataset, and refuses at once what cannot be run on it."""

    def __init__(
        self,
        config: Config,
        *,
        data_dir: Path | None = None,
        mirror: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.config, self.n_jobs = config, n_jobs
        self.dataset = load_dataset(
            config.dataset,
            edition=config.edition,
            data_dir=data_dir,
            mirror=mirror,
            **asdict(config.read_options),
        )
        self.classes = np.unique(self.dataset.require_classes(), return_inverse=True)[1]
        self.costs = np.array(config.C)
        check_folds(self.dataset.name, self.classes, config.outer_folds, config.inner_folds)
        if config.pair_survey:
            require_survey_memory(len(self.classes))
        self._cache_dir = data_directory(data_dir) / "cache"
        self._caches: dict[Draw, GramCache] = {}
        self.series = {one.key: one for draw in draws_of(config) for one in self._series_of(draw)}

    def _series_of(self, draw: Draw) -> Iterator[Series]:
        try:
            grams = self.grams(draw)
            graphs, settings = grams.graphs, draw.settings(grams.graphs, self.config)
            grams.check(settings)
        except HaltingError as error:
            where = draw.describe(self.config)
            raise HaltingError(f"{self.dataset.name}{where}: {error}") from None
        protocol = self.config.model_dump(include=_PROTOCOL)
        if draw.repetition:  # the first repetition's draw is the one that all others would share
            protocol["draw"] = draw.repetition
        for setting in settings:
            digest = graphs.digest_with(setting.uses)
            content = (_METHOD, self.dataset.digest, draw.added_edges, digest, protocol)
            yield Series(
                key=_hash(content, setting.kernel, setting.params),
                kernel=setting.kernel,
                params=setting.params,
                decay=setting.decay(graphs),
                **draw._asdict(),
            )

    def grams(self, draw: Draw) -> GramCache:
        """Return the Gram matrices of a draw. One that serves a single repetition is not held."""
        if draw in self._caches:
            return self._caches[draw]
        graphs = draw.graphs(self.dataset.graphs, self.config)
        if draw.repetition is not None:
            return GramCache(graphs, self._cache_dir / "draws", self.n_jobs)
        return self._caches.setdefault(draw, GramCache(graphs, self._cache_dir, self.n_jobs))

    @property
    def original_grams(self) -> GramCache:
        """The Gram matrices of the graphs as they were read."""
        return GramCache(self.dataset.graphs, self._cache_dir, self.n_jobs)

    def entry(self, *, on_cluster: bool = False) -> RunEntry:
        """Return the journal entry that describes this experiment, as run here and today."""
        data, config = self.dataset, self.config.model_dump(mode="json")
        made = provenance(on_cluster=on_cluster)
        versions = library_versions() | {"python": platform.python_version()}
        facts = DatasetFacts(
            name=data.name,
            edition=data.edition,
            digest=data.digest,
            statistics=statistics(data.graphs, data.classes),
            majority_share=np.bincount(self.classes).max() / len(self.classes),
        )
        return RunEntry(
            format=2 if self.config.replace_edges or self.config.redraw_edges else 1,
            id=_hash(config, list(self.series), versions, made.model_dump())[:8],
            config=config,
            dataset=facts,
            series=tuple(self.series.values()),
            versions=versions,
            provenance=made,
        )

    def tasks(self) -> list[Task]:
        """Return every task, a whole repetition at a time, so that a partial run gives figures."""
        return [
            Task(key, repetition, fold)
            for repetition in range(self.config.repetitions)
            for key, series in self.series.items()
            if series.serves(repetition)
            for fold in range(self.config.outer_folds)
        ]

    def computation(self, task: Task) -> Hashable:
        """Return a value that is equal for tasks with the same Gram matrix and folds."""
        setting = self.setting(task.key)
        return (setting, task.repetition, task.fold) if ignores_edges(setting) else task

    def seeds(self, task: Task) -> tuple[int, int]:
        """Return the seeds of a task's outer and inner splits."""
        return fold_seeds(self.config.seed, task.repetition, task.fold)

    def folds(self, task: Task) -> Indices:
        """Return each graph's inner fold in a task, or `TEST`."""
        outer, inner = self.config.outer_folds, self.config.inner_folds
        return nested_folds(self.classes, outer, inner, task.fold, self.seeds(task))

    def setting(self, key: str, resolved: bool = False) -> Setting:
        """Return a series' kernel setting; if `resolved`, with a number in place of ``max``."""
        series = self.series[key]
        number = {"lambda": series.decay} if resolved and series.decay else {}
        return Setting(series.kernel, series.params | number)

    def draw(self, key: str) -> Draw:
        """Return the draw that a series is computed on."""
        return Draw(self.series[key].added_edges, self.series[key].repetition)

    def by_draw(self, tasks: Iterable[Task]) -> dict[Draw, list[str]]:
        """Return the keys of some tasks' series, grouped by draw."""
        groups: dict[Draw, list[str]] = {}
        for key in dict.fromkeys(task.key for task in tasks):
            groups.setdefault(self.draw(key), []).append(key)
        return groups

    def prepare(self, draw: Draw, keys: list[str]) -> GramCache:
        """Compute the matrices of some series of one draw, and check that the solver takes them."""
        grams, settings = self.grams(draw), list(map(self.setting, keys))
        grams.prepare(settings, progress=True)
        for setting in settings if self.config.solver == "libsvm" else []:
            require_single_precision(grams.get(setting, self.config.normalize), str(setting))
        return grams

    def with_matrices(self, tasks: list[Task]) -> Iterator[tuple[list[Task], Floats]]:
        """Yield each stretch of tasks of one series, with its Gram matrix.

        The matrices of a draw that serves one repetition are computed when its turn comes and
        deleted after it, so the disk holds one such draw at a time.
        """
        for draw, stretch in groupby(tasks, lambda task: self.draw(task.key)):
            by_key = [(key, list(own)) for key, own in groupby(stretch, lambda task: task.key)]
            passing = draw.repetition is not None
            grams = self.prepare(draw, [key for key, _ in by_key]) if passing else self.grams(draw)
            for key, own in by_key:
                yield own, grams.get(self.setting(key), self.config.normalize)
            for setting in self.config.settings if passing else []:
                grams.path(setting).unlink(missing_ok=True)
