"""The CSV files of ``predict`` and ``explain``, written as batches of graphs are read."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from halting.datasets import Dataset
from halting.errors import HaltingWarning
from halting.io.files import write_rows
from halting.models.explanation import explain
from halting.models.mismatch import require_same_order
from halting.models.model import UNCALIBRATED
from halting.models.prediction import Predictor
from halting.models.uncertainty import probabilities

Row = tuple[Any, ...]


@dataclass
class Count:
    """The graphs that were read, and the rows that could not be."""

    graphs: int = 0
    skipped: int = 0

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
) -> Count:
    """Write a row for each row of the input, in its order. A skipped one has only its id."""
    model, count = predictor.model, Count()
    header = ["value", "sd"] if model.is_regressor else ["class", "score", "probability"]
    header += [f"probability_{name}" for name in model.classes]
    header = ["graph", *(header if scores else header[:1])]
    if scores and not model.is_regressor and model.sigmoids is None:
        warnings.warn(f"{UNCALIBRATED} Train it again to have them.", HaltingWarning, stacklevel=2)

    def rows() -> Iterator[Row]:
        for data in count.of(batches, "Predicting"):
            require_same_order(model, data.options)
            by_position = {one.position: (one.id, *[""] * len(header[1:])) for one in data.skipped}
            if data.ids:
                found = zip(data.ids, *_columns(predictor, data, scores), strict=True)
                by_position.update(zip(data.positions, found, strict=True))
            yield from map(by_position.__getitem__, sorted(by_position))

    write_rows(path, header, rows())
    return count


def _columns(predictor: Predictor, data: Dataset, more: bool) -> list[list[Any]]:
    """The score and probability are the positive class's or, with more than two, the winner's."""
    model, (predicted, scores) = predictor.model, predictor.answers(data.graphs, data.ids)
    if scores is None:
        return [predicted.tolist(), *([predictor.deviations(data.graphs).tolist()] if more else [])]
    columns = [model.classes[predicted].tolist()]
    if more:
        rows = np.arange(len(scores))
        if len(model.classes) > 2:
            shown, own = predicted, scores[rows, predicted]
        else:
            shown, own = np.full(len(rows), 1 - model.positive_first), scores[:, 0] * predictor.sign
        columns.append(own.tolist())
        if model.sigmoids is None:
            return columns + [[""] * len(scores)] * (1 + len(model.classes))
        shares = probabilities(scores, model.sigmoids)
        columns += [shares[rows, shown].tolist(), *shares.T.tolist()]
    return columns


def write_explanations(
    path: Path, predictor: Predictor, batches: Iterable[Dataset], pictures: Path | None
) -> Count:
    """Write a row for each vertex, numbered from 0 in each graph, and perhaps draw the graphs."""
    count = Count()

    def rows() -> Iterator[Row]:
        for data in count.of(batches, "Explaining"):
            require_same_order(predictor.model, data.options)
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
