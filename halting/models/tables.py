"""The CSV files of ``predict`` and ``explain``, written as batches of graphs are read."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from halting.datasets import Dataset
from halting.errors import HaltingWarning
from halting.io.files import write_rows
from halting.models.domain import Nearest
from halting.models.explanation import explain
from halting.models.mismatch import require_same_reading
from halting.models.model import NO_DOMAIN, UNCALIBRATED, Model
from halting.models.prediction import Predictor
from halting.models.truth import Scorecard
from halting.selection.metrics import Answers

Row = tuple[Any, ...]
_ASK = (
    "Add --scores to see how sure each prediction is, and which graphs are unlike all in training."
)


@dataclass
class Count:
    """The graphs that were read, and the rows that could not be."""

    graphs: int = 0
    skipped: int = 0
    unfamiliar: int = 0

    def of(self, batches: Iterable[Dataset], doing: str) -> Iterator[Dataset]:
        """Yield the batches, counting them on a progress bar."""
        with tqdm(desc=doing, unit=" graphs", leave=False, disable=None, delay=2) as bar:
            for data in batches:
                yield data
                self.graphs += len(data.ids)
                self.skipped += len(data.skipped)
                bar.update(len(data.ids))

    def __str__(self) -> str:
        skipped = f"; {self.skipped:,} could not be read" * bool(self.skipped)
        return f"{self.graphs:,} graph{'s' * (self.graphs != 1)}{skipped}"


def write_predictions(
    path: Path, predictor: Predictor, batches: Iterable[Dataset], *, scores: bool
) -> tuple[Count, list[str]]:
    """Write a row for each row of the input, in its order. A skipped one has only its id.

    Return the count, and the lines that say how to read the file and how good it is.
    """
    model, count, scorecard = predictor.model, Count(), Scorecard(predictor.model)
    header = ["value", "sd"] if model.is_regressor else ["class", "score", "probability"]
    header += [f"probability_{name}" for name in model.classes]
    header += ["nearest", "similarity", "unfamiliar"]
    header = ["graph", *(header if scores else header[:1])]
    if scores and not model.is_regressor and model.sigmoids is None:
        warnings.warn(f"{UNCALIBRATED} Train it again to have them.", HaltingWarning, stacklevel=2)
    elif scores and model.domain is None:
        warnings.warn(f"{NO_DOMAIN} Train it again to know.", HaltingWarning, stacklevel=2)

    def rows() -> Iterator[Row]:
        for data in count.of(batches, "Predicting"):
            require_same_reading(model, data.options)
            by_position = {one.position: (one.id, *[""] * len(header[1:])) for one in data.skipped}
            if data.ids:
                scorecard.add(data, answers := predictor.answers(data.graphs, data.ids))
                said = answers.predicted if model.is_regressor else model.classes[answers.predicted]
                columns = [said.tolist()]
                if scores:
                    nearest = predictor.nearest(data.graphs)
                    count.unfamiliar += int(nearest.unfamiliar.sum()) if nearest else 0
                    columns += _scores(predictor, data, answers, nearest)
                    columns += _neighbours(nearest, len(data.ids))
                found = zip(data.ids, *columns, strict=True)
                by_position.update(zip(data.positions, found, strict=True))
            yield from map(by_position.__getitem__, sorted(by_position))

    write_rows(path, header, rows())
    notes = [describe_positive(model)] if scores and len(model.classes) == 2 else []
    if model.domain:
        notes.append(_describe_unfamiliar(model, count) if scores else _ASK)
    return count, [*notes, *filter(None, [scorecard.verdict(count.graphs)])]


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


def _describe_unfamiliar(model: Model, count: Count) -> str:
    if not count.unfamiliar:
        return "No graph is unlike all the training graphs."
    effect = "a larger sd" if model.is_regressor else "probabilities nearer to the classes' shares"
    return (
        f"Unlike all the training graphs: {count.unfamiliar:,} of {count.graphs:,}. Such rows are "
        f"marked in the column 'unfamiliar', and have {effect}."
    )


def _neighbours(nearest: Nearest | None, n_graphs: int) -> list[list[Any]]:
    if nearest is None:
        return [[""] * n_graphs] * 3
    return [nearest.ids, nearest.similarity.tolist(), nearest.unfamiliar.tolist()]


def _scores(
    predictor: Predictor, data: Dataset, answers: Answers, nearest: Nearest | None
) -> list[list[Any]]:
    """The score and probability are the positive class's or, with more than two, the winner's."""
    model, (predicted, scores) = predictor.model, answers
    if scores is None:
        return [predictor.deviations(data.graphs, predicted, nearest).tolist()]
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
    path: Path, predictor: Predictor, batches: Iterable[Dataset], pictures: Path | None
) -> Count:
    """Write a row for each vertex, numbered from 0 in each graph, and perhaps draw the graphs."""
    count = Count()

    def rows() -> Iterator[Row]:
        for data in count.of(batches, "Explaining"):
            require_same_reading(predictor.model, data.options)
            graphs = data.graphs
            explanations = explain(predictor, graphs, data.ids) if data.ids else ()
            hidden = None if pictures else True
            bar = tqdm(explanations, "Drawing", len(data.ids), leave=False, disable=hidden)
            for index, one in enumerate(bar):
                codes = graphs.vertex_labels[slice(*graphs.vertex_offsets[index : index + 2])]
                for vertex, part in enumerate(one.contributions.tolist()):
                    yield data.ids[index], vertex, graphs.vertex_alphabet[codes[vertex]], part
                if pictures:
                    from halting.models.pictures import draw  # Matplotlib takes a second to load

                    draw(pictures, data, index, one)

    write_rows(path, ["graph", "vertex", "label", "contribution"], rows())
    return count
