"""Every graph's prediction by the model that did not see it, from a run's records."""

from collections.abc import Iterator, Sequence
from typing import Any

from halting.experiments.results import StoredRun
from halting.io.files import write_rows
from halting.report.accuracy import chosen, kernels_of

_NAME = "predictions.csv"
_HEADER = ["graph", "kernel", "repetition", "fold", "true", "predicted"]


def write_predictions(run: StoredRun, ids: Sequence[str]) -> None:
    """Write the predictions if the config asks for them, and else remove an earlier config's."""
    path, classes = run.folder / _NAME, run.entry.dataset.classes
    if run.entry.config.get("predictions"):
        write_rows(path, _HEADER + ["score"] * bool(classes), _rows(run, ids))
    elif path.is_file() and path.read_bytes().startswith(",".join(_HEADER).encode()):
        path.unlink()


def _rows(run: StoredRun, ids: Sequence[str]) -> Iterator[list[Any]]:
    """The score is the positive class's or, with more than two, the predicted one's."""
    classes = run.entry.dataset.classes
    for kernel in kernels_of(run):
        rows = []
        for (repetition, fold), record in chosen(run, kernel).items():
            made = run.predictions(record)
            assert made is not None
            for k, graph in enumerate(made.graphs):
                cells: list[Any] = [made.truth[k], made.predicted[k]]
                if classes and made.scores:
                    score = made.scores[k][int(made.predicted[k]) if len(classes) > 2 else 0]
                    cells = [*(classes[int(code)] for code in cells), score]
                rows.append((repetition, graph, [ids[graph], kernel, repetition, fold, *cells]))
        yield from (row for *_, row in sorted(rows))
