"""Scores that another method got on a run's folds: reading them, and refusing what cannot be."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from halting.errors import HaltingError
from halting.io.archive import open_file
from halting.io.cells import with_decimal_points
from halting.io.header import find_header
from halting.io.tables import Dialect, Table
from halting.parameters import as_float
from halting.report.accuracy import Accuracy

COLUMNS = ("dataset", "method", "repetition", "fold", "score")
_SINGLE_PRECISION = 1e-6
_SAME = "Score the folds that `halting folds` writes, whose numbers count from 0."


class Score(NamedTuple):
    """One row. `text` is the score as it was written, and `seed` and `metric` may be empty."""

    place: str
    repetition: int
    fold: int
    text: str
    seed: str
    metric: str


def read_scores(paths: Iterable[Path]) -> dict[tuple[str, str], list[Score]]:
    """Return the rows of some files, by dataset and method."""
    found: dict[tuple[str, str], list[Score]] = {}
    for path in dict.fromkeys(paths):
        for dataset, method, score in _rows(path):
            found.setdefault((dataset, method), []).append(score)
    return found


def _rows(path: Path) -> Iterator[tuple[str, str, Score]]:
    file = open_file(path)
    header = find_header(file.lines(), file.place, COLUMNS, Dialect())
    if not header.line:
        raise HaltingError(f"{file.place} needs the header {','.join(COLUMNS)}.")
    wanted = [header.require(name) for name in COLUMNS]
    columns = Table.read(header, file.lines()).checked().columns()
    *labels, scores = (columns[at].filled() for at in wanted)
    if not scores:
        raise HaltingError(f"{file.place} has no scores below its header.")
    place_of = columns[0].place_of
    # No score has thousands to set apart.
    mark = "comma" if any("," in text for text in scores) else "point"
    scores = with_decimal_points(scores, mark, place_of)
    optional = (header.find(name) for name in ("seed", "metric"))
    more = [[""] * len(scores) if at is None else columns[at].cells for at in optional]
    for row, (dataset, method, *numbers) in enumerate(zip(*labels, strict=True)):
        for name, text in zip(COLUMNS[2:], numbers, strict=False):
            if not as_float(text).is_integer():
                raise HaltingError(f"{place_of(row)}: the {name} {text!r} is not a whole number.")
        if not isfinite(as_float(scores[row])):
            raise HaltingError(f"{place_of(row)}: the score {scores[row]!r} is not a number.")
        repetition, fold = (int(as_float(text)) for text in numbers)
        cells = (column[row] for column in (scores, *more))
        yield dataset, method, Score(place_of(row), repetition, fold, *cells)


def on_folds_of(ours: Accuracy, rows: Sequence[Score], name: str) -> Accuracy:
    """Return the scores of the method called `name`, which must fill the first of our repetitions.

    The seeds of one fold are averaged.
    """
    sizes = {(c.record.repetition, c.record.fold): c.record.scores.test_size for c in ours.choices}
    width = ours.n_folds // ours.repetitions
    by_fold: dict[tuple[int, int], dict[str, Score]] = {}
    for row in rows:
        fold = f"repetition {row.repetition}, fold {row.fold}"
        if (size := sizes.get((row.repetition, row.fold))) is None:
            raise HaltingError(
                f"{row.place}: {name} has a score for {fold}, but the results have only "
                f"repetitions 0 to {max(ours.folds)} and folds 0 to {width - 1}. {_SAME}"
            )
        seeds = by_fold.setdefault((row.repetition, row.fold), {})
        if (first := seeds.setdefault(row.seed, row)) is not row:
            raise HaltingError(
                f"{row.place}: {name} has a second score for {fold}, after {first.place}. To "
                "average several fits, tell them apart in a column named seed."
            )
        _check_value(row, ours, size)
    repetitions = range(max(row.repetition for row in rows) + 1)
    for repetition, number in ((r, k) for r in repetitions for k in range(width)):
        if (repetition, number) not in by_fold:
            raise HaltingError(
                f"{rows[0].place}: {name} starts here, but has no score for repetition "
                f"{repetition}, fold {number}. {_SAME}"
            )
    means = {at: fmean(float(row.text) for row in own.values()) for at, own in by_fold.items()}
    folds = {r: np.array([means[r, k] for k in range(width)]) for r in repetitions}
    return replace(ours, folds=folds, fits=0, unconverged=0, capped=0, choices=())


def _check_value(row: Score, ours: Accuracy, size: int) -> None:
    """Refuse a score that the metric cannot take on a test fold of `size` graphs."""
    metric, value = ours.metric, float(row.text)
    if row.metric.lower() not in ("", metric.name):
        raise HaltingError(
            f"{row.place}: the metric is {row.metric!r}, but that of the results is {metric.name}."
        )
    if metric.greater_is_better and value > 1:
        cause = f"is above 1, which no {metric.name} is. Give fractions, not percentages"
    elif metric.name != "r2" and value < 0:
        cause = f"is negative, which no {metric.name} is"
    elif metric.name == "accuracy" and not _is_share(row.text, size):
        cause = (
            f"is no accuracy on the {size:,} test graphs of that fold, so it is of other folds or "
            "another metric. If it is a mean of several fits, give each a row, and a column "
            "named seed"
        )
    else:
        return
    raise HaltingError(f"{row.place}: the score {row.text} {cause}.")


def _is_share(text: str, size: int) -> bool:
    """Return whether some count out of `size` rounds to the number as it was written.

    >>> _is_share("0.89", 19), _is_share("0.8947368264", 19), _is_share("0.85", 19)
    (True, True, False)
    """
    value, last_digit = float(text), 10.0 ** min(int(Decimal(text).as_tuple().exponent), 0)
    return abs(value - round(value * size) / size) <= last_digit / 2 + _SINGLE_PRECISION
