"""The CSV files of ``predict`` and ``explain``, written as batches of graphs are read."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from halting.datasets import Dataset
from halting.errors import HaltingError, HaltingWarning
from halting.io.files import file_name, write_rows
from halting.io.tables import find_names
from halting.models.domain import Nearest
from halting.models.explanation import explain
from halting.models.mismatch import require_same_reading
from halting.models.model import NO_DOMAIN, UNCALIBRATED, Model
from halting.models.prediction import Cases, Predictor
from halting.models.truth import Scorecard
from halting.selection.metrics import Answers

Row = tuple[Any, ...]
Batch = tuple[Dataset, Cases]
_ASK = (
    "Add --scores to see how sure each prediction is, and which graphs are unlike all in training."
)


@dataclass
class Count:
    """The graphs that were read, and the rows that could not be."""

    graphs: int = 0
    skipped: int = 0

    def of(self, batches: Iterable[Batch], doing: str) -> Iterator[Batch]:
        """Yield the batches, counting them on a progress bar."""
        with tqdm(desc=doing, unit=" graphs", leave=False, disable=None, delay=2) as bar:
            for data, cases in batches:
                yield data, cases
                self.graphs += len(data.ids)
                self.skipped += len(data.skipped)
                bar.update(len(data.ids))

    def __str__(self) -> str:
        skipped = f"; {self.skipped:,} could not be read" * bool(self.skipped)
        return f"{self.graphs:,} graph{'s' * (self.graphs != 1)}{skipped}"


class _Part:
    """One model's columns of the predictions, and what there is to say of them."""

    def __init__(self, predictor: Predictor, scores: bool) -> None:
        self.predictor, self._scores, model = predictor, scores, predictor.model
        self.scorecard, self._unfamiliar = Scorecard(model), 0
        header = ["value", "sd"] if model.is_regressor else ["class", "score", "probability"]
        header += [f"probability_{name}" for name in model.classes]
        self.header = [*header, "nearest", "similarity", "unfamiliar"] if scores else header[:1]
        if scores and not model.is_regressor and model.sigmoids is None:
            message = f"{UNCALIBRATED} Train it again to have them."
            warnings.warn(message, HaltingWarning, stacklevel=3)
        elif scores and model.domain is None:
            warnings.warn(f"{NO_DOMAIN} Train it again to know.", HaltingWarning, stacklevel=3)

    def columns(self, data: Dataset, cases: Cases) -> list[list[Any]]:
        predictor, model = self.predictor, self.predictor.model
        self.scorecard.add(data, answers := predictor.answers(cases))
        said = answers.predicted if model.is_regressor else model.classes[answers.predicted]
        if not self._scores:
            return [said.tolist()]
        nearest = predictor.nearest(cases)
        self._unfamiliar += int(nearest.unfamiliar.sum()) if nearest else 0
        scores = _scores(predictor, cases, answers, nearest)
        return [said.tolist(), *scores, *_neighbours(nearest, len(data.ids))]

    def notes(self, n_graphs: int) -> Iterator[str]:
        model = self.predictor.model
        if self._scores and len(model.classes) == 2:
            yield describe_positive(model)
        if model.domain:
            yield _describe_unfamiliar(model, self._unfamiliar, n_graphs) if self._scores else _ASK


def _cases(predictors: Mapping[str, Predictor], batches: Iterable[Dataset]) -> Iterator[Batch]:
    """Yield each batch, less the rows that lack a descriptor. All the models read alike."""
    model = next(iter(predictors.values())).model
    for data in batches:
        require_same_reading(model, data.options)
        values = np.empty((0, 0))
        if model.terms and data.ids:
            for name in model.descriptors:
                if not find_names([column.name for column in data.columns], name):
                    raise HaltingError(
                        f"The model was trained with the descriptor {name!r}, and {data.name} has "
                        "no such column. Add it, with a number for each graph."
                    )
            data = data.having(model.descriptors)
            values = model.terms.read(data.numbers(model.descriptors), len(data.ids))
        yield data, Cases(data.graphs, data.ids, values)


def write_predictions(
    path: Path, predictors: Mapping[str, Predictor], batches: Iterable[Dataset], *, scores: bool
) -> tuple[Count, list[str]]:
    """Write a row for each row of the input, in its order. A skipped one has only its id.

    Return the count, and the lines that say how to read the file and how good it is.
    """
    count, parts = Count(), {name: _Part(one, scores) for name, one in predictors.items()}
    header = [
        f"{name}_{column}" if len(parts) > 1 else column
        for name, part in parts.items()
        for column in part.header
    ]

    def rows() -> Iterator[Row]:
        for data, cases in count.of(_cases(predictors, batches), "Predicting"):
            by_position = {one.position: (one.id, *[""] * len(header)) for one in data.skipped}
            if data.ids:
                columns = (one for part in parts.values() for one in part.columns(data, cases))
                found = zip(data.ids, *columns, strict=True)
                by_position.update(zip(data.positions, found, strict=True))
            yield from map(by_position.__getitem__, sorted(by_position))

    write_rows(path, ["graph", *header], rows())
    notes = gathered({name: part.notes(count.graphs) for name, part in parts.items()})
    notes += filter(None, (part.scorecard.verdict(count.graphs) for part in parts.values()))
    found = [part.scorecard.score for part in parts.values() if part.scorecard.score]
    # Errors in the units of different columns have no mean.
    if len(found) > 1 and len(metrics := dict(found)) == 1 and found[0][0].greater_is_better:
        [metric], mean = metrics, fmean(score for _, score in found)
        notes.append(f"{metric.title}, as the mean of {len(found)} columns: {metric.format(mean)}.")
    return count, notes


def gathered(notes: Mapping[str, Iterable[str]]) -> list[str]:
    """Return the lines about some columns. Those that do not hold for all name their columns.

    >>> gathered({"a": ["Fine.", "Small."], "b": ["Fine."]})
    ['Fine.', 'a: Small.']
    """
    owners: dict[str, list[str]] = {}
    for lines in zip_longest(*notes.values()):  # which keeps lines of one kind together
        for name, line in zip(notes, lines, strict=True):
            if line:
                owners.setdefault(line, []).append(name)
    return [
        line if len(names) == len(notes) else f"{', '.join(names)}: {line}"
        for line, names in owners.items()
    ]


def describe_positive(model: Model) -> str:
    """Say which of two classes the scores speak for, and when it is predicted."""
    said = f"The positive class is {str(model.positive)!r}. It is predicted above a score of 0"
    if model.sigmoids is None:
        return f"{said}."
    slope, intercept = model.sigmoids[0]
    share = expit(-intercept if model.positive_first else intercept)
    if slope == 0:
        return f"{said}. Scores do no better than chance: its probability is always {share:.3g}."
    return f"{said}, which is a probability of {share:.3g}."


def _describe_unfamiliar(model: Model, count: int, total: int) -> str:
    if not count:
        return "No graph is unlike all the training graphs."
    effect = "a larger sd" if model.is_regressor else "probabilities nearer to the classes' shares"
    return (
        f"Unlike all the training graphs: {count:,} of {total:,}. Such rows are "
        f"marked as unfamiliar, and have {effect}."
    )


def _neighbours(nearest: Nearest | None, n_graphs: int) -> list[list[Any]]:
    if nearest is None:
        return [[""] * n_graphs] * 3
    return [nearest.ids, nearest.similarity.tolist(), nearest.unfamiliar.tolist()]


def _scores(
    predictor: Predictor, cases: Cases, answers: Answers, nearest: Nearest | None
) -> list[list[Any]]:
    """The score and probability are the positive class's or, with more than two, the winner's."""
    model, (predicted, scores) = predictor.model, answers
    if scores is None:
        return [predictor.deviations(cases, predicted, nearest).tolist()]
    rows = np.arange(len(scores))
    if len(model.classes) > 2:
        shown, own = predicted, scores[rows, predicted]
    else:
        shown, own = np.full(len(rows), 1 - model.positive_first), scores[:, 0] * predictor.sign
    if model.sigmoids is None:
        return [own.tolist()] + [[""] * len(scores)] * (1 + len(model.classes))
    shares = predictor.probabilities(scores, nearest)
    return [own.tolist(), shares[rows, shown].tolist(), *shares.T.tolist()]


def write_explanations(
    path: Path,
    predictors: Mapping[str, Predictor],
    batches: Iterable[Dataset],
    pictures: Path | None,
) -> Count:
    """Write a row for each vertex and descriptor, and perhaps draw the graphs.

    With several models, each row ends with its model's column, which also has its own pictures.
    """
    count, several = Count(), len(predictors) > 1

    def rows() -> Iterator[Row]:
        for data, cases in count.of(_cases(predictors, batches), "Explaining"):
            for number, (name, predictor) in enumerate(predictors.items() if data.ids else (), 1):
                folder = (
                    pictures / f"{number}-{file_name(name)}" if pictures and several else pictures
                )
                for row in _explained(predictor, data, cases, folder):
                    yield *row, *[name] * several

    write_rows(path, ["graph", "vertex", "label", "contribution", *["column"] * several], rows())
    return count


def _explained(
    predictor: Predictor, data: Dataset, cases: Cases, pictures: Path | None
) -> Iterator[Row]:
    graphs, hidden = data.graphs, None if pictures else True
    bar = tqdm(explain(predictor, cases), "Drawing", len(data.ids), leave=False, disable=hidden)
    for index, one in enumerate(bar):
        codes = graphs.vertex_labels[slice(*graphs.vertex_offsets[index : index + 2])]
        for vertex, part in enumerate(one.contributions.tolist()):
            yield data.ids[index], vertex, graphs.vertex_alphabet[codes[vertex]], part
        yield from ((data.ids[index], "", name, part) for name, part in one.descriptors.items())
        if pictures:
            from halting.models.pictures import draw  # Matplotlib takes a second to load

            draw(pictures, data, index, one)
