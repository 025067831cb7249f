"""Scoring predictions against the true classes or values, where the file holds them."""

import warnings
from array import array
from collections.abc import Hashable
from functools import cached_property
from itertools import compress
from zlib import crc32

import numpy as np

from halting.arrays import Floats, Indices
from halting.datasets import Dataset
from halting.errors import HaltingError, HaltingWarning
from halting.graphs import Graphs
from halting.graphs.repeats import identical
from halting.io.cells import NO_VALUE, as_labels, is_number
from halting.io.tables import Column, find_names
from halting.models.mismatch import NAMED, listed
from halting.models.model import Model
from halting.parameters import as_float
from halting.selection.metrics import METRICS, Answers, Metric

_BLANK = {None, "", *NO_VALUE}


def truth_names(model: Model) -> tuple[str, ...]:
    """Return the name of the column that the model learnt from, or else the usual ones."""
    name = model.training.get("column")
    return (name,) if name else () if model.is_regressor else ("class", "label")


def _marks(graphs: Graphs) -> np.ndarray:
    """Return a quick hash of each graph's labels and degrees."""
    hashes = np.array([crc32(repr(label).encode()) for label in graphs.vertex_alphabet], float)
    terms = hashes[graphs.vertex_labels] % 2**16 * (graphs.degrees + 1) ** 2
    return np.bincount(graphs.owners, terms, len(graphs))


class Scorecard:
    """Gathers the truth and the answers of many batches, in a few numbers for each row."""

    def __init__(self, model: Model) -> None:
        self._model, self._metric = model, METRICS[model.training.get("metric", "accuracy")]
        self._numbers = array("d")  # for each row its truth, its prediction and perhaps its scores
        self._rows = self._learnt = 0
        self._strangers: dict[Hashable, None] = {}
        self._name = self._fault = ""
        self.score: tuple[Metric, float] | None = None  # once there is a `verdict`

    def add(self, data: Dataset, answers: Answers) -> None:
        """Note a batch. A fault in the true values is no reason to stop predicting."""
        try:
            if (column := self._column(data)) is None:
                return
            truth = column.floats() if self._model.is_regressor else self._codes(column)
        except HaltingError as error:
            self._fault = self._fault or str(error)
            return
        if len(self._strangers) <= NAMED:  # enough to name, however long the file is
            unread = compress(column.cells, np.isnan(truth))
            self._strangers |= dict.fromkeys(cell for cell in unread if cell not in _BLANK)
        is_ranked = self._metric.reads == "scores"
        scores = [answers.scores] if is_ranked and answers.scores is not None else []
        rows = np.column_stack([truth, answers.predicted, *scores])[~np.isnan(truth)]
        self._numbers.frombytes(rows.tobytes())
        self._name, self._rows = column.name, self._rows + len(rows)
        self._learnt += self._count_learnt(data, np.flatnonzero(~np.isnan(truth)))

    @cached_property
    def _training_marks(self) -> np.ndarray:
        return _marks(self._model.domain.graphs) if self._model.domain else np.empty(0)

    def _count_learnt(self, data: Dataset, rows: Indices) -> int:
        """Count the training graphs among some rows."""
        marks, domain = _marks(data.graphs)[rows], self._model.domain
        rows = rows[np.isin(marks, self._training_marks)]
        known = np.flatnonzero(np.isin(self._training_marks, marks))
        if domain is None or not len(rows):
            return 0
        joined = Graphs.concatenate([domain.graphs[known], data.graphs[rows].using(())])
        keys: list[Hashable] = identical(joined).tolist()
        if self._model.setting.uses:  # attributes or weights, which the domain does not keep
            ids = [domain.ids[row] for row in known] + [data.ids[row] for row in rows]
            keys = list(zip(keys, ids, strict=True))
        learnt = set(keys[: len(known)])
        return sum(key in learnt for key in keys[len(known) :])

    def verdict(self, n_graphs: int) -> str | None:
        """Return the line that gives the score beside the baseline's, if there is a score."""
        if self._fault:
            warnings.warn(f"There is no score. {self._fault}", HaltingWarning, stacklevel=2)
        if self._strangers:
            fault = "is no number" if self._model.is_regressor else "is no class of the model"
            cells = listed(list(self._strangers))
            message = f"Rows whose {self._name!r} {fault} are not scored: {cells}."
            warnings.warn(message, HaltingWarning, stacklevel=2)
        if self._fault or not self._rows:
            return None
        model, metric = self._model, self._metric
        truth, predicted, *rest = np.frombuffer(self._numbers).reshape(self._rows, -1).T
        answers = Answers(predicted, np.column_stack(rest) if rest else None)
        if truth.min() == truth.max() and metric.name not in ("rmse", "mae"):
            metric = METRICS["rmse" if model.is_regressor else "accuracy"]  # the others need two
        if not model.is_regressor:
            truth = truth.astype(np.int64)
        if answers.scores is not None and model.positive_first and metric.reads == "scores":
            truth, answers = 1 - truth, Answers(predicted, -answers.scores)
        # A model that does not record its training's mean or shares is given the best constant.
        constant = "the mean" if model.is_regressor else "the largest class"
        known: np.ndarray
        if model.prior is None:
            known, source = truth, "these rows"
        else:
            usual = model.prior[0] if model.is_regressor else model.prior.argmax()
            known, source = np.array([usual]), "the training graphs"
        if metric.reads == "scores":  # a constant scores the same, whichever it is
            known = np.arange(len(model.classes))
        self.score = metric, metric(truth, answers)
        share = f"{self._rows:,} of {n_graphs:,}" if self._rows < n_graphs else f"{n_graphs:,}"
        return (
            f"{metric.title} against {self._name!r}, on {share} graph{'s' * (n_graphs > 1)}: "
            f"{metric.format(self.score[1])}. Baseline, {constant} of {source}: "
            f"{metric.format(metric.baseline(known, truth))}."
            + f" Training saw {self._learnt:,} of these graphs, which flatters the score."
            * bool(self._learnt)
        )

    def _column(self, data: Dataset) -> Column | None:
        if named := data.options.outcome_columns:
            return data.find_column(named[0])
        names = [column.name for column in data.columns]
        found = find_names(names, truth_names(self._model))
        return data.find_column(names[found[0]]) if found else None

    def _codes(self, column: Column) -> Floats:
        """Return each row's position in the model's classes, or NaN. 1.0 is the class 1."""
        labels, names = as_labels(column.cells), [str(name) for name in self._model.classes]
        by_number = {as_float(name): code for code, name in enumerate(names) if is_number(name)}
        by_name = {name: code for code, name in enumerate(names)}
        codes = {
            label: by_name.get(str(label), by_number.get(as_float(str(label)), np.nan))
            for label in dict.fromkeys(labels)
        }
        return np.array([codes[label] for label in labels], float)
