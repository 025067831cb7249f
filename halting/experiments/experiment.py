"""A config applied to its dataset: the Gram matrices and the tasks that it stands for."""

import json
import platform
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from halting import __version__
from halting.analysis.survey import require_survey_memory
from halting.arrays import Floats, Indices
from halting.datasets import data_directory, load_dataset
from halting.errors import HaltingError
from halting.graphs import Graphs
from halting.graphs.generators import add_edges
from halting.graphs.statistics import statistics
from halting.journal.records import DatasetFacts, RunEntry, Series
from halting.kernels.cache import GramCache
from halting.kernels.catalog import Setting
from halting.selection.config import Config
from halting.selection.folds import check_folds, fold_seeds, nested_folds

# Raise this when a correction changes scores: it is part of every key, so old records retire.
_METHOD = 1
_PROTOCOL = {"C", "outer_folds", "inner_folds", "seed", "normalize", "solver"}


class Task(NamedTuple):
    """One outer fold of one series."""

    key: str
    repetition: int
    fold: int


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of everything that computes a score."""
    names = ("numpy", "scipy", "numba", "scikit-learn", "libsvm-official")
    return {"halting": __version__} | {name: version(name) for name in names}


def _hash(*content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _below_max(settings: list[Setting], graphs: Graphs) -> list[Setting]:
    """Drop each λ above ``max`` from the grids that end in it, as added edges lower ``max``."""

    def too_large(setting: Setting) -> bool:
        top = Setting(setting.kernel, setting.params | {"lambda": "max"})
        return top in settings and (setting.decay(graphs) or 0) > (top.decay(graphs) or 0)

    return [setting for setting in settings if not too_large(setting)]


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
        self.series: dict[str, Series] = {}
        self._caches: dict[float, GramCache] = {}
        protocol = config.model_dump(include=_PROTOCOL)
        for mean in sorted({0.0, *config.added_edges}):
            graphs = add_edges(self.dataset.graphs, mean, config.seed)
            grams = self._caches[mean] = GramCache(
                graphs, data_directory(data_dir) / "cache", n_jobs
            )
            settings = _below_max(config.settings, graphs) if mean else config.settings
            try:
                grams.check(settings)
            except HaltingError as error:
                where = f" with {mean:g} added edges" if mean else ""
                raise HaltingError(f"{self.dataset.name}{where}: {error}") from None
            content = (_METHOD, self.dataset.digest, mean, graphs.digest, protocol)
            for setting in settings:
                key = _hash(content, setting.kernel, setting.params)
                self.series[key] = Series(
                    key=key,
                    kernel=setting.kernel,
                    params=setting.params,
                    added_edges=mean,
                    decay=setting.decay(graphs),
                )

    @property
    def original_grams(self) -> GramCache:
        """The Gram matrices of the graphs without added edges."""
        return self._caches[0.0]

    def entry(self) -> RunEntry:
        """Return the journal entry that describes this experiment."""
        data, config = self.dataset, self.config.model_dump(mode="json")
        versions = library_versions() | {"python": platform.python_version()}
        facts = DatasetFacts(
            name=data.name,
            edition=data.edition,
            digest=data.digest,
            statistics=statistics(data.graphs, data.classes),
            majority_share=np.bincount(self.classes).max() / len(self.classes),
        )
        return RunEntry(
            id=_hash(config, list(self.series), versions)[:8],
            config=config,
            dataset=facts,
            series=tuple(self.series.values()),
            versions=versions,
        )

    def tasks(self) -> list[Task]:
        """Return every task, a whole repetition at a time, so that a partial run gives figures."""
        folds, repetitions = range(self.config.outer_folds), range(self.config.repetitions)
        return [Task(key, r, fold) for r, key, fold in product(repetitions, self.series, folds)]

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

    def grams_of(self, keys: Iterable[str]) -> dict[GramCache, list[str]]:
        """Group series by the collection of graphs that they are computed on."""
        groups: dict[GramCache, list[str]] = {}
        for key in dict.fromkeys(keys):
            groups.setdefault(self._caches[self.series[key].added_edges], []).append(key)
        return groups

    def gram(self, key: str) -> Floats:
        """Return a series' Gram matrix."""
        grams = self._caches[self.series[key].added_edges]
        return grams.get(self.setting(key), self.config.normalize)
