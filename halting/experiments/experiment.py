"""A config applied to its dataset: the draws of edges, the matrices and the tasks that it means."""

import json
import platform
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import asdict, replace
from hashlib import sha256
from itertools import groupby
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from halting.analysis.survey import require_survey_memory
from halting.arrays import Indices
from halting.datasets import Dataset, data_directory, load_dataset
from halting.errors import HaltingError, HaltingWarning, listed
from halting.experiments.journal import DatasetFacts, RunEntry, Series
from halting.experiments.provenance import library_versions, provenance
from halting.experiments.results import StoredRun
from halting.graphs import Graphs
from halting.graphs.generators import add_edges, orient_edges, renumber_vertices, replace_edges
from halting.graphs.statistics import statistics
from halting.io.files import file_name
from halting.kernels.cache import GramCache
from halting.kernels.catalog import KERNELS, Setting
from halting.kernels.sharing import Compute, compute_here
from halting.kernels.unused import notice_unused
from halting.selection.config import Config, Point, Source
from halting.selection.descriptors import Descriptors
from halting.selection.folds import fold_seeds
from halting.selection.learners import Goal, Method
from halting.selection.matrices import Matrices
from halting.selection.precomputed import GivenMatrix, Precomputed
from halting.selection.problem import Problem
from halting.svm.libsvm import require_single_precision

_VERTEX_KERNELS = ("vertex-histogram", "gaussian-vertex-histogram")
# Raise this when a correction changes scores or random graphs: it is part of every key, so old
# records retire.
_METHOD = 1
_PROTOCOL = {"C", "outer_folds", "inner_folds", "seed", "solver"}


class Draw(NamedTuple):
    """A mean number of added edges, and the one repetition that uses them, or None if all do."""

    added_edges: float
    repetition: int | None

    def graphs(self, original: Graphs, config: Config) -> Graphs:
        """Return the graphs with this draw's edges and numbering, not yet oriented."""
        seed, draw = config.seed, self.repetition or 0
        graphs = replace_edges(original, seed, draw) if config.replace_edges else original
        graphs = add_edges(graphs, self.added_edges, seed, draw)
        return renumber_vertices(graphs, seed, draw) if config.renumber_vertices else graphs

    def usable(self, decays: dict[Point, Any], config: Config) -> list[Point]:
        """Return the points, given with any λ, less those that random edges put above ``max``.

        Only grids that hold ``max`` are trimmed. In others, a λ that diverges is refused.
        """

        def too_large(point: Point) -> bool:
            setting = Setting(point.setting.kernel, point.setting.params | {"lambda": "max"})
            return (decays[point] or 0) > (decays.get(point._replace(setting=setting)) or inf)

        random = self.added_edges or config.replace_edges
        return [point for point in decays if not (random and too_large(point))]

    def describe(self, config: Config) -> str:
        """Return what follows the dataset's name in a message."""
        changes = ["replaced edges"] * config.replace_edges
        changes += [f"{self.added_edges:g} added edges"] * bool(self.added_edges)
        changes += ["renumbered vertices"] * config.renumber_vertices
        changes += ["oriented edges"] * config.orient_edges
        repetition = "" if self.repetition is None else f" in repetition {self.repetition}"
        return f" with {listed(changes)}{repetition}" if changes else ""


def draws_of(config: Config) -> list[Draw]:
    """Return a config's draws, by rising number of added edges."""
    return [
        Draw(mean, repetition)
        for mean in sorted({0.0, *config.added_edges})
        for repetition in (
            range(config.repetitions) if config.redraw_edges and config.is_random(mean) else [None]
        )
    ]


def ignores_edges(setting: Setting) -> bool:
    """Return whether a setting has the same Gram matrix in every draw."""
    return setting.kernel in _VERTEX_KERNELS and setting.params.get("vertices") != "degree"


class Task(NamedTuple):
    """One outer fold of one series."""

    key: str
    repetition: int
    fold: int


def _hash(*content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def load_data(source: Source, data_dir: Path | None = None, mirror: str | None = None) -> Dataset:
    """Read a config's dataset."""
    name, edition, options, used = source
    return load_dataset(
        name, edition=edition, data_dir=data_dir, mirror=mirror, used=used, **asdict(options)
    )


def by_column(
    config: Config, data: Dataset, folder: Path, root: Path, *, always: bool = False
) -> list[tuple[Path, Config, Dataset]]:
    """Return the experiment on each column of classes or targets, with its results folder.

    Those of several columns are inside `folder`, unless that would be three levels below `root`.
    With `always`, so is that of a single column that the config names.
    """
    parts = data.by_column(config.used_columns)
    if len(parts) == 1:
        if not (always and data.options.outcome_columns):
            return [(folder, config, data)]
        column = data.find_column(*parts).name
        parts = {column: replace(data, name=f"{data.name}/{column}")}
    found: dict[str, tuple[Path, Config, Dataset]] = {}
    for column, part in parts.items():
        name = file_name(column)
        own = folder / name if root in (folder, folder.parent) else Path(f"{folder}-{name}")
        if name.casefold() in found:
            raise HaltingError(
                f"{found[name.casefold()][2].name} and {part.name} would share the results folder "
                f"{own}. Rename a column."
            )
        found[name.casefold()] = own, config.overridden({"read_options": part.options}), part
    return list(found.values())


class Experiment:
    """Refuses at once what cannot be run on a config's dataset.

    Parameters
    ----------
    data : Dataset, optional
        The config's dataset, if it has been read.
    grids : dict, optional
        See `Problem`.
    earlier : StoredRun, optional
        What its folder holds. A series that has records there is not checked again.
    """

    def __init__(
        self,
        config: Config,
        data: Dataset | None = None,
        grids: dict[str, Any] | None = None,
        *,
        data_dir: Path | None = None,
        n_jobs: int | None = None,
        earlier: StoredRun | None = None,
    ) -> None:
        loaded = data or load_data(config.source, data_dir)
        self.problem, self.n_jobs = Problem(loaded, config, grids, nested=True), n_jobs
        self.dataset, self.truth, self.costs = (
            self.problem.data,
            self.problem.truth,
            self.problem.costs,
        )
        made = self.problem.config.repetitions
        if config.repetitions > made and config.sets("repetitions"):
            count = "one repetition" if made == 1 else f"{made} repetitions"
            message = f"{self.problem.splits.name}: given folds make {count}, not more."
            warnings.warn(message, HaltingWarning, stacklevel=2)
        self.config = config = self.problem.config
        self.problem.folds.check_nested()
        if config.pair_survey:
            require_survey_memory(len(self.truth))
        self._cache_dir = data_directory(data_dir) / "cache"
        self._caches: dict[Draw, GramCache] = {}
        points = config.points
        self._files = self._open_files(points, loaded)
        self._given: dict[str, GivenMatrix] = {}
        self._rows = self._all_series(points, earlier)
        self.series = {one.key: one for one in self._rows}
        if not self._files:  # which may have read anything
            kernels = (point.setting.estimator() for point in points)
            notice_unused(self.dataset.graphs, kernels, (loaded.whole or loaded).name)

    def _open_files(self, points: list[Point], loaded: Dataset) -> dict[Setting, GivenMatrix]:
        files: dict[Setting, GivenMatrix] = {}
        read = (loaded.whole or loaded).positions
        for _, setting, normalize, _ in points:
            if isinstance(setting, Precomputed):
                if self.config.changes_graphs:
                    raise HaltingError(
                        f"{setting} is computed already, so its graphs cannot get other edges or "
                        "numbers. Run it in a config of its own."
                    )
                if setting not in files:
                    files[setting] = GivenMatrix(setting, self.dataset, read)
                if normalize:
                    files[setting].require_scalable()
        return files

    def _all_series(self, points: list[Point], earlier: StoredRun | None) -> list[Series]:
        """Return every draw's series. Finished draws are not all made again to find their keys.

        The keys of the first repetition hash all that the later ones are drawn from. So if they
        and the grids are as they were, the others are too.
        """
        asked = earlier.entry.series if earlier else ()
        done = Counter(key for key, _, _ in (earlier.records if earlier else ()))
        known = {one.key: one for one in asked if done[one.key]}
        grids = self.config.model_dump(mode="json")["kernels"]
        stored: dict[Draw, list[Series]] = {}
        if earlier and earlier.entry.config["kernels"] == grids:
            for one in asked:
                stored.setdefault(Draw(one.added_edges, one.repetition), []).append(one)
        found: dict[Draw, list[Series]] = {}
        for draw in draws_of(self.config):
            first, own = draw._replace(repetition=0), stored.get(draw, [])
            finished = own and all(done[one.key] == self.config.outer_folds for one in own)
            same = draw.repetition and finished and stored.get(first) == found[first]
            found[draw] = own if same else self._series(draw, points, known)
        return [one for own in found.values() for one in own]

    def _series(self, draw: Draw, points: list[Point], known: dict[str, Series]) -> list[Series]:
        """Return a draw's series, having refused any new one that diverges or overflows."""
        config, found, new = self.config, [], {}
        try:
            drawn = draw.graphs(self.dataset.graphs, config)
            matrices, protocol = self.matrices(draw, drawn), self._protocol(draw)
            keys = {point: self._key(point, draw, protocol, matrices) for point in points}
            decays = {
                point: known[key].decay if key in known else point.setting.decay(drawn)
                for point, key in keys.items()
            }
            for point in draw.usable(decays, config):
                name, setting, normalize, weight = point
                key, decay, method = keys[point], decays[point], self.problem.method(setting)
                if file := self._files.get(setting):
                    self._given[key] = file
                elif key not in known:
                    new[self._computed(setting, decay)] = method
                series = Series(
                    key=key,
                    kernel=name,
                    base=None if name in KERNELS else setting.kernel,
                    params=setting.params,
                    decay=decay,
                    normalize=None if normalize == config.normalize else normalize,
                    method=None if method == "gram" else method,
                    indefinite=bool(file and file.is_indefinite),
                    descriptor_weight=weight,
                    **draw._asdict(),
                )
                found.append(series)
            matrices.check(new)
        except HaltingError as error:
            raise HaltingError(f"{self.dataset.name}{draw.describe(config)}: {error}") from None
        return found

    def _key(self, point: Point, draw: Draw, shared: dict[str, Any], matrices: Matrices) -> str:
        """Hash all that affects a point's records, which the names of rows and files do not."""
        setting, protocol = point.setting, shared | {"normalize": point.normalize}
        if (method := self.problem.method(setting)) != "gram":
            protocol["method"] = [method, self.config.landmarks if method == "landmarks" else None]
        if point.weight:
            values = self.problem.descriptors.astype("<f8").tobytes()
            protocol["descriptors"] = [sha256(values).hexdigest(), point.weight]
        if file := self._files.get(setting):
            digest, params = file.digest, {}
        else:
            digest, params = matrices.cache.graphs.digest_with(setting.uses), setting.params
        content = (_METHOD, self.dataset.digest, draw.added_edges, digest, protocol)
        return _hash(content, setting.kernel, params)

    def _computed(self, setting: Setting, decay: float | None) -> Setting:
        """Return the setting to compute. Orienting leaves ``max`` the number that it was before."""
        if not self.config.orient_edges:
            return setting
        if setting.params.get("edges") == "unlabelled":
            raise HaltingError(f"{setting} would not see the orientation, which is in edge labels.")
        return setting.with_decay(decay)

    def _protocol(self, draw: Draw) -> dict[str, Any]:
        """Return what all of a draw's keys hash. An option at its default must add nothing."""
        problem, protocol = self.problem, self.config.model_dump(include=_PROTOCOL)
        if draw.repetition:  # the first repetition's draw is the one that all others would share
            protocol["draw"] = draw.repetition
        if self.config.orient_edges:  # it changes what ``max`` means
            protocol["oriented"] = True
        if not problem.is_papers:
            weight = problem.class_weight
            if problem.is_reversed and isinstance(weight, tuple):  # keys list classes as sorted
                weight = weight[::-1]
            protocol["goal"] = [problem.metric.name, weight, problem.folds.digest]
        # No other metric depends on which class is positive.
        if problem.is_reversed and problem.metric.name == "average-precision":
            protocol["positive"] = 0
        return protocol

    def matrices(self, draw: Draw, drawn: Graphs | None = None) -> Matrices:
        """Return the source of a draw's Gram matrices or features."""
        return Matrices(self.grams(draw, drawn), self.config.landmarks, self.config.seed)

    def grams(self, draw: Draw, drawn: Graphs | None = None) -> GramCache:
        """Return the Gram matrices of a draw. One that serves a single repetition is not held."""
        if draw in self._caches:
            return self._caches[draw]
        if not self.config.changes_graphs:
            return self._caches.setdefault(draw, self.problem.grams(self._cache_dir, self.n_jobs))
        graphs = draw.graphs(self.dataset.graphs, self.config) if drawn is None else drawn
        graphs = orient_edges(graphs) if self.config.orient_edges else graphs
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
            majority_share=self.problem.majority_share,
            classes=tuple(map(str, self.problem.classes)) or None,
            repeats=self.problem.splits.repeats,
        )
        return RunEntry(
            id=_hash(config, list(self.series), versions, made.model_dump(), facts.classes)[:8],
            config=config,
            dataset=facts,
            series=tuple(self._rows),
            versions=versions,
            provenance=made,
            folds=None if self.problem.splits.is_plain else self.problem.folds.digest[:16],
        )

    def tasks(self) -> list[Task]:
        """Return every task, a whole repetition at a time, so that a partial run gives figures."""
        tasks = [
            Task(key, repetition, fold)
            for repetition in range(self.config.repetitions)
            for key, series in self.series.items()
            if series.serves(repetition)
            for fold in range(self.config.outer_folds)
        ]
        if self.problem.is_large:  # its matrices are not cached, so each is used up in one stretch
            place = {key: number for number, key in enumerate(self.series)}
            tasks.sort(key=lambda task: place[task.key])
        return tasks

    def computation(self, task: Task) -> Hashable:
        """Return a value that is equal for tasks with the same Gram matrix and folds."""
        setting = self.setting(task.key)
        matrix = (setting, self.normalize(task.key)) if ignores_edges(setting) else task.key
        return matrix, self.series[task.key].descriptor_weight, task.repetition, task.fold

    def seeds(self, task: Task) -> tuple[int, int]:
        """Return the seeds of a task's outer and inner splits."""
        return fold_seeds(self.config.seed, task.repetition, task.fold)

    def folds(self, task: Task) -> Indices:
        """Return each graph's inner fold in a task, or a mark such as `TEST`."""
        return self.problem.folds.nested(task.repetition, task.fold)

    def goal(self, task: Task) -> Goal:
        """Return how a task is fitted and scored. Figures use one repetition's predictions."""
        plotted = task.repetition == 0 and self.problem.metric.name != "accuracy"
        return self.problem.goal(self.method(task.key), self.config.predictions or plotted)

    def descriptors(self, key: str) -> Descriptors | None:
        """Return what each of a series' tasks adds to its matrix."""
        weight = self.series[key].descriptor_weight
        return self.problem.described(weight) if weight else None

    def method(self, key: str) -> Method:
        """Return what a series' matrix holds."""
        return self.series[key].method or "gram"

    def normalize(self, key: str) -> bool:
        """Return whether a series' kernel is normalised."""
        searched = self.series[key].normalize
        return bool(self.config.normalize) if searched is None else searched

    def setting(self, key: str, resolved: bool = False) -> Setting:
        """Return a series' kernel setting; if `resolved`, with a number in place of ``max``."""
        series = self.series[key]
        setting = self._computed(Setting(series.base or series.kernel, series.params), series.decay)
        return setting.with_decay(series.decay) if resolved else setting

    def is_given(self, key: str) -> bool:
        """Return whether a series' matrix is a user's file."""
        return key in self._given

    def methods(self, keys: Iterable[str], resolved: bool = False) -> dict[Setting, Method]:
        """Return the settings that we compute for some series, each with its method."""
        own = (key for key in keys if not self.is_given(key))
        return {self.setting(key, resolved): self.method(key) for key in own}

    def draw(self, key: str) -> Draw:
        """Return the draw that a series is computed on."""
        return Draw(self.series[key].added_edges, self.series[key].repetition)

    def by_draw(self, tasks: Iterable[Task]) -> dict[Draw, list[str]]:
        """Return the keys of some tasks' series, grouped by draw."""
        groups: dict[Draw, list[str]] = {}
        for key in dict.fromkeys(task.key for task in tasks):
            groups.setdefault(self.draw(key), []).append(key)
        return groups

    def prepare(self, draw: Draw, keys: list[str], compute: Compute = compute_here) -> Matrices:
        """Compute the matrices of some series of one draw, and check that the solver takes them."""
        matrices = self.matrices(draw)
        matrices.prepare(self.methods(keys), progress=True, compute=compute)
        libsvm = self.config.solver == "libsvm" and not self.problem.metric.regression
        for key in keys if libsvm and not self.problem.is_large else []:
            require_single_precision(self.matrix(matrices, key), str(self.setting(key)))
        return matrices

    def matrix(self, matrices: Matrices, key: str) -> Any:
        """Return a series' Gram matrix or features."""
        if self.is_given(key):
            return self._given[key].get(self.normalize(key))
        return matrices.get(self.setting(key), self.normalize(key), self.method(key)).values

    def _matrix_of(self, task: Task) -> Hashable:
        """Return a value that is equal for the tasks of one draw that have the same matrix."""
        return self._given.get(task.key), self.setting(task.key), self.normalize(task.key)

    def with_matrices(
        self, tasks: list[Task], compute: Compute
    ) -> Iterator[tuple[list[Task], Any]]:
        """Yield each stretch of tasks of one Gram matrix or one set of features, with it.

        The matrices of a draw that serves one repetition are computed when its turn comes and
        deleted after it, so the disk holds one such draw at a time.
        """
        for draw, stretch in groupby(tasks, lambda task: self.draw(task.key)):
            runs = [list(own) for _, own in groupby(stretch, self._matrix_of)]
            passing, keys = draw.repetition is not None, [own[0].key for own in runs]
            matrices = self.prepare(draw, keys, compute) if passing else self.matrices(draw)
            for key, own in zip(keys, runs, strict=True):
                yield own, self.matrix(matrices, key)
            for key in self.series if passing else []:
                if self.draw(key) == draw:
                    matrices.cache.path(self.setting(key)).unlink(missing_ok=True)
