"""``halting run`` from Python, where a kernel may be any transformer."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from halting.datasets import Dataset, ReadOptions, load_dataset
from halting.datasets.dataset import make_dataset
from halting.errors import HaltingError, suggest
from halting.experiments.estimate import memory_needed
from halting.experiments.experiment import Experiment, by_column
from halting.experiments.results import StoredRun, load_run
from halting.experiments.runner import run_experiment
from halting.graphs import as_graphs
from halting.io.tables import Column
from halting.report import outside, tables
from halting.report.accuracy import kernel_accuracy, kernels_of
from halting.resources import job_count, require_memory
from halting.selection.config import Config
from halting.selection.metrics import METRICS
from halting.selection.precomputed import PRECOMPUTED, Precomputed
from halting.selection.problem import Problem
from halting.selection.workers import local_executor

_KEYS = [
    *("C", "outer_folds", "inner_folds", "repetitions", "seed", "normalize", "metric"),
    *("class_weight", "positive", "splits", "predictions", "method", "landmarks", "solver"),
    *("descriptors", "descriptor_weight"),
]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` found. Printed, it is the table that ``halting run`` prints.

    Attributes
    ----------
    scores : DataFrame
        A row for each kernel, with the columns of ``scores.csv``.
    folds : DataFrame
        A row for each kernel and test fold, with the columns that ``halting table --scores`` reads.
    table : str
    """

    scores: pd.DataFrame
    folds: pd.DataFrame
    table: str

    def __repr__(self) -> str:
        return self.table


def evaluate(
    data: Any,
    kernels: Mapping[str, Any],
    *,
    y: Any = None,
    results_dir: str | Path | None = None,
    n_jobs: int | None = None,
    **keys: Any,
) -> Evaluation:
    """Score kernels by the nested cross-validation of ``halting run``, on the same folds.

    Parameters
    ----------
    data : Dataset, a dataset's name or path, or a sequence of graphs
        A dataset that was read with several columns of classes or targets has rows for each.
    kernels : dict
        For each row's name, a scikit-learn transformer, a pair of one and a grid as `GridSearchCV`
        takes it, or an entry of a config's ``kernels``. A transformer's ``fit_transform`` is called
        once for each point of its grid, on all the graphs and without their classes, and must
        return their Gram matrix. It gets a sequence as it was given, or else `Dataset.graphs`.
    y : array of shape (n_graphs,), optional
        For a sequence of graphs, their classes or targets. Whole numbers, or up to ten different
        ones, are classes unless `metric` is for regression.
    results_dir : path, optional
        A folder that keeps the journal and the tables, for ``halting table`` and for resuming.
    n_jobs : int, optional
        The number of threads that fit; by default all cores.
    **keys
        Keys of a config, such as ``repetitions``, ``metric`` or ``normalize``.

    Examples
    --------
    >>> from halting import WeisfeilerLehman
    >>> kernels = {"WL": (WeisfeilerLehman(), {"iterations": [1, 2]})}
    >>> evaluate("synthetic", kernels, repetitions=1, outer_folds=3, inner_folds=2).folds.shape
    (3, 5)
    """
    for key in sorted(keys.keys() - set(_KEYS)):
        reads = key == "edition" or key in (field.name for field in fields(ReadOptions))
        hint = "Give it to load_dataset." if reads else suggest(key, _KEYS)
        raise HaltingError(f"evaluate has no key {key!r}. {hint}")
    if not (isinstance(kernels, Mapping) and kernels and all(type(k) is str for k in kernels)):
        raise HaltingError('Give the kernels by name, as in {"WL": halting.WeisfeilerLehman()}.')
    plain = {key: _as_in_a_config(key, value) for key, value in keys.items()}
    config = Config(dataset="").overridden(plain)
    dataset, graphs = _dataset(data, y, config)
    # Whoever holds a dataset has its graphs in the order that they mean.
    named = {"dataset": dataset.name, "edition": None if isinstance(data, str) else dataset.edition}
    with TemporaryDirectory(prefix="halting-") as scratch:
        folder = Path(results_dir or scratch)
        transformers: dict[Path, Any] = {}
        entries: dict[str, Any] = {}
        for name, given in kernels.items():
            if isinstance(given, Mapping):
                entries[name] = dict(given)
                continue
            entries[name] = {"gram": []}
            for params, transformer in _grid(name, given):
                path = Path(scratch, f"{len(transformers)}.npy")
                place = " ".join(
                    [f"The matrix of {name}", *(f"{k}={v}" for k, v in params.items())]
                )
                entries[name]["gram"].append(Precomputed(PRECOMPUTED, params, path, place))
                transformers[path] = transformer
        config = config.overridden(named | {"kernels": entries})
        parts = by_column(config, dataset, folder, folder)
        for _, own, part in parts if transformers else []:  # a mistake need not wait for them
            _check_quietly(part, own)
        for path, transformer in transformers.items():
            np.save(path, _matrix(clone(transformer, safe=False), graphs))
        experiments = {
            at: Experiment(own, part, n_jobs=n_jobs, earlier=load_run(at))
            for at, own, part in parts
        }
        runs = [_run(experiment, at, n_jobs) for at, experiment in experiments.items()]
    folds = [
        (run.entry.dataset.name, kernel, one.record.repetition, one.record.fold, one.value)
        for run in runs
        for kernel in kernels_of(run)
        for one in kernel_accuracy(run, kernel).choices
    ]
    scores = pd.DataFrame(tables.score_rows(runs), columns=tables.SCORE_COLUMNS)
    return Evaluation(
        scores.astype({"sd": float, "fold_sd": float}),
        pd.DataFrame(folds, columns=outside.COLUMNS),
        "\n\n".join(map(tables.terminal_table, runs)),
    )


def _run(experiment: Experiment, folder: Path, n_jobs: int | None) -> StoredRun:
    require_memory(memory_needed(experiment, job_count(n_jobs)), "This run", "Lower n_jobs.")
    run = run_experiment(experiment, folder, local_executor(n_jobs))
    tables.write_tables(run)
    tables.write_predictions(run, experiment.dataset.ids)
    return run


def _check_quietly(dataset: Dataset, config: Config) -> None:
    with warnings.catch_warnings(action="ignore"):  # the experiment gives the same warnings
        Problem(dataset, config, nested=True).folds.check_nested()


def _as_in_a_config(key: str, value: Any) -> Any:
    """Return a value in the types of a config file, where paths and classes are text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if key == "class_weight" and isinstance(value, Mapping):
        return {str(name): factor for name, factor in value.items()}
    is_text = isinstance(value, Path) or (key == "positive" and value is not None)
    return str(value) if is_text else value


def _dataset(data: Any, y: Any, config: Config) -> tuple[Dataset, Any]:
    """Return the dataset, and its graphs as the transformers get them."""
    if isinstance(data, Dataset | str | Path):
        if y is not None:
            raise HaltingError("A dataset has its own classes. With y, give its graphs instead.")
        dataset = data if isinstance(data, Dataset) else load_dataset(data)
        return dataset, dataset.graphs
    data = list(data) if isinstance(data, Iterator) else data
    dataset = make_dataset("graphs", as_graphs(data), "", ReadOptions())
    if np.shape(y) != (len(dataset.ids),):
        raise HaltingError(
            f"Give y, with a class or target for each of {len(dataset.ids):,} graphs."
        )
    values = np.asarray(y, object).tolist()
    cells = ["" if pd.isna(value) else str(value) for value in values]
    column = Column("y", "y", cells, [None] * len(cells))
    classified = dataset.with_classes(column)  # which has targets if they are measurements
    regression = (
        METRICS[config.metric].regression if config.metric else classified.targets is not None
    )
    return dataset.with_targets(column) if regression else classified, data


def _grid(name: str, given: Any) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yield each point of a grid, as a journal can store it, with its transformer."""
    transformer, grid = given if isinstance(given, tuple) and len(given) == 2 else (given, {})
    if isinstance(transformer, type) or not hasattr(transformer, "fit_transform"):
        raise HaltingError(
            f"{name}: give a transformer, such as halting.WeisfeilerLehman(), or a pair of one and "
            f"its grid, and not {given!r:.60}."
        )
    try:
        for point in ParameterGrid(grid or {}):
            own = clone(transformer).set_params(**point) if point else transformer
            yield {key: _storable(value) for key, value in point.items()}, own
    except (TypeError, ValueError) as error:
        raise HaltingError(f"{name}: {error}") from None


def _storable(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    is_plain = isinstance(value, int | str) or (isinstance(value, float) and np.isfinite(value))
    return value if is_plain else getattr(value, "__name__", str(value))


def _matrix(transformer: Any, graphs: Any) -> np.ndarray:
    values = transformer.fit_transform(graphs)
    return np.asarray(values.toarray() if issparse(values) else values)
