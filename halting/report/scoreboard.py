"""One table over datasets and kernels, for the user's own paper."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from halting.errors import HaltingError, listed, suggest
from halting.experiments.journal import JOURNAL
from halting.experiments.results import StoredRun, load_runs
from halting.io.files import output_format, write_rows, write_text
from halting.render.markup import Bold, Table, one_line
from halting.report import wording
from halting.report.accuracy import (
    ALPHA,
    Accuracy,
    Contrast,
    difference,
    grid,
    has_own_folds,
    kernel_accuracy,
    kernels_of,
    metric_of,
)
from halting.report.outside import on_folds_of, read_scores
from halting.report.tables import own_unit

FORMATS = (".md", ".tex", ".csv")
_MARKS = {"better": "•", "worse": "◦"}
# Runs that agree in these were scored on the same graphs and folds, and can share a column.
_SAME_FOLDS = ("seed", "outer_folds", "splits", "redraw_edges", *wording.GRAPH_CHANGES)


@dataclass
class _Column:
    """The kernels of one dataset under one metric and one set of folds."""

    runs: list[StoredRun] = field(default_factory=list)
    cells: dict[str, Accuracy] = field(default_factory=dict)
    name: str = ""

    def accepts(self, run: StoredRun) -> bool:
        """Return whether a run has the same folds, and no other search under a name in use."""
        outcomes = {one.entry.dataset.name.partition("/")[2] for one in (run, *self.runs)}
        return len(outcomes - {""}) < 2 and all(
            _identity(run) == _identity(other)
            and all(
                _keys(run, kernel) == _keys(other, kernel)
                for kernel in set(kernels_of(run)) & set(kernels_of(other))
            )
            for other in self.runs
        )

    def add(self, run: StoredRun, cells: dict[str, Accuracy]) -> None:
        self.runs.append(run)
        for kernel, new in cells.items():
            if new.repetitions > self.cells.get(kernel, Accuracy({})).repetitions:
                self.cells[kernel] = new

    @property
    def fullest(self) -> Accuracy:
        return max(self.cells.values(), key=lambda one: one.repetitions)

    @property
    def descriptors(self) -> list[str]:
        given = (run.entry.config.get("descriptors", ()) for run in self.runs)
        return list(dict.fromkeys(one_line(name) for names in given for name in names))

    def is_best(self, kernel: str) -> bool:
        """Return whether no kernel has a better mean, to the digits shown."""
        best = max(self.cells.values(), key=lambda one: one.metric.sign * (one.mean or 0))
        return wording.number(self.cells[kernel].mean, best) == wording.number(best.mean, best)

    def test(self, kernel: str, baseline: str | None) -> Contrast | None:
        if baseline == kernel or baseline not in self.cells:
            return None
        return difference(self.cells[kernel], self.cells[baseline])

    def outcome(self, kernel: str, baseline: str | None) -> str:
        """Return "better" or "worse" if a kernel differs significantly from the baseline kernel."""
        found = self.test(kernel, baseline)
        if found is None or found.p_value >= ALPHA:
            return ""
        return "better" if found.mean * self.fullest.metric.sign > 0 else "worse"


def _identity(run: StoredRun) -> tuple[object, ...]:
    config = run.entry.config
    random = config.get("replace_edges") or config.get("renumber_vertices")
    drawn = {
        "redraw_edges": random and config.get("redraw_edges"),
        "splits": has_own_folds(run) and config.get("splits"),
    }
    folds = ((config | drawn).get(key) or None for key in _SAME_FOLDS)
    metric, facts = metric_of(run), run.entry.dataset
    positive = facts.classes if metric.name == "average-precision" else None
    return facts.digest, metric, positive, run.entry.folds, *folds


def _unlike(runs: Sequence[StoredRun]) -> list[str]:
    """Say which kernels of a column had an advantage, or a handicap, that the others had not."""
    traits: dict[str, Callable[[StoredRun, str], object]] = {
        "normalised": lambda run, kernel: True in wording.normalisations(run, kernel),
        "fitted with weighted classes": lambda run, _: run.entry.config.get("class_weight"),
        "given descriptors": lambda run, _: run.entry.config.get("descriptors"),
    }
    notes, rows = [], {kernel: run for run in runs for kernel in kernels_of(run)}
    for words, has in traits.items():
        own = [kernel for kernel, run in rows.items() if has(run, kernel)]
        if 0 < len(own) < len(rows):
            notes.append(f"Only {listed(own)} {'are' if len(own) > 1 else 'is'} {words}.")
    return notes


def _keys(run: StoredRun, kernel: str) -> list[str]:
    return [series.key for series in grid(run, kernel)]


class Scoreboard:
    """The runs under some folders and other methods' `scores`, tested against a `baseline`."""

    def __init__(
        self, folders: Iterable[Path], baseline: str | None = None, scores: Iterable[Path] = ()
    ) -> None:
        runs = {run.folder.resolve(): run for folder in folders for run in load_runs(folder)}
        self.journals = [folder / JOURNAL for folder in runs]
        self._columns, self._baseline = _columns(runs.values()), baseline
        if not self._columns:
            raise HaltingError("No kernel has a complete repetition yet. Resume `halting run`.")
        ours = [kernel for column in self._columns for kernel in column.cells]
        outside = read_scores(scores)
        for (dataset, method), rows in outside.items():
            column = self._column_of(dataset, rows[0].place)
            if method in (*column.cells, "baseline"):
                raise HaltingError(f"{rows[0].place}: {column.name} has a row {method!r} already.")
            column.cells[method] = on_folds_of(column.fullest, rows, f"{method} on {dataset}")
        self._outside = list(dict.fromkeys(method for _, method in outside))
        self._kernels = list(dict.fromkeys([*ours, *self._outside]))
        if baseline is not None and baseline not in self._kernels:
            hint = suggest(baseline, self._kernels)
            raise HaltingError(f"--baseline: the results have no kernel {baseline!r}. {hint}")

    def _column_of(self, dataset: str, place: str) -> _Column:
        """Return the column with this heading, or else the only one of this dataset."""
        found = [one for one in self._columns if one.name == dataset] or [
            one
            for one in self._columns
            if f"{one.runs[0].entry.dataset.name}/".casefold().startswith(f"{dataset}/".casefold())
        ]
        if len(found) == 1:
            return found[0]
        names = [one.name for one in found or self._columns]
        if found:
            raise HaltingError(
                f"{place}: the results have {len(found)} columns of {dataset}, which may have "
                f"different folds. Give one folder, or name the column: {', '.join(names)}."
            )
        raise HaltingError(
            f"{place}: the results have no dataset {dataset!r}. {suggest(dataset, names)}"
        )

    def write(self, path: Path) -> None:
        """Write the table in the format that the name ends in."""
        suffix = output_format(path, FORMATS)
        if suffix != ".csv":
            return write_text(path, self._table("in bold").document(suffix, path.stem))
        header = ["dataset", "kernel", "metric", "mean", "fold_sd", "folds", "best"]
        header += ["against_baseline", "p_value", "sd", "repetitions", "edition"]
        return write_rows(path, header, self._csv_rows())

    def terminal(self) -> str:
        """Return the table as plain text."""
        return self._table("marked *").terminal()

    def _table(self, emphasis: str) -> Table:
        """Return a row per kernel, and a column per dataset."""
        columns = self._columns
        metrics = [wording.measure(column.fullest.metric) for column in columns]
        trivial = dict.fromkeys(wording.baseline_name(c.fullest.metric) for c in columns)
        rows = [
            [
                f"Baseline ({' or '.join(trivial)})",
                *(wording.number(c.fullest.baseline, c.fullest) for c in columns),
            ],
            *([kernel, *(self._cell(c, kernel) for c in columns)] for kernel in self._kernels),
            [
                "Repetitions",
                *(wording.span(o.repetitions for o in c.cells.values()) for c in columns),
            ],
            ["Folds", *(wording.span(o.n_folds for o in c.cells.values()) for c in columns)],
        ]
        mixed = len(set(metrics)) > 1
        return Table(
            f"{'Scores' if mixed else metrics[0]}: mean ± SD, with the best "
            f"of each column {emphasis}.",
            ["Method" if self._outside else "Kernel", *(column.name for column in columns)],
            [["Metric", *metrics]] * mixed + rows,
            list(self._notes()),
        )

    def _cell(self, column: _Column, kernel: str) -> str:
        if kernel not in column.cells:
            return wording.UNDEFINED
        mark = _MARKS.get(column.outcome(kernel, self._baseline), "")
        text = f"{mark} {wording.mean_and_sd(column.cells[kernel], or_folds=True)}".strip()
        return Bold(text) if column.is_best(kernel) else text

    def _notes(self) -> Iterator[str]:
        yield from wording.spread_notes(
            {f"{k} on {c.name}": one for c in self._columns for k, one in c.cells.items()}
        )
        yield from wording.edition_notes((c.name, c.runs[0]) for c in self._columns)
        if baseline := self._baseline:
            yield (
                f"{_MARKS['better']} better and {_MARKS['worse']} worse than {baseline}, by Nadeau "
                f"and Bengio's corrected paired t-test at p < {ALPHA}, for each comparison alone."
            )
            if lacking := [c.name for c in self._columns if baseline not in c.cells]:
                yield f"No test on {listed(lacking)}, where {baseline} was not run."
        if single := [c.name for c in self._columns if len(c.fullest.choices) == 1]:
            yield f"One test fold gives no SD and no test: {listed(single)}."
        for column in self._columns:
            methods = [note for run in column.runs for note in wording.methods(run)]
            methods += _unlike(column.runs) + wording.data_notes(column.runs[0])
            yield from (f"{column.name}: {note}" for note in dict.fromkeys(methods))
            if names := column.descriptors:
                yield f"{column.name}: with the descriptors {listed(names)}."
            if any(one.flagged for one in column.cells.values()):
                fits = wording.convergence(column.cells.values())
                yield f"{wording.DAGGER} {column.name}: {fits}."

    def _csv_rows(self) -> Iterator[Sequence[object]]:
        for column in self._columns:
            name, metric = column.name, column.fullest.metric.name
            trivial = own_unit(column.fullest.baseline, column.fullest)
            folds, edition = len(column.fullest.choices), column.runs[0].entry.dataset.edition
            repetitions = column.fullest.repetitions
            yield [
                name,
                "baseline",
                metric,
                trivial,
                None,
                folds,
                *[None] * 4,
                repetitions,
                edition,
            ]
            for kernel, one in column.cells.items():
                test = column.test(kernel, self._baseline)
                yield [
                    *(name, kernel, metric),
                    *(own_unit(value, one) for value in (one.mean, one.fold_sd)),
                    one.n_folds,
                    column.is_best(kernel),
                    column.outcome(kernel, self._baseline),
                    test and float(f"{test.p_value:.4g}"),
                    *(own_unit(one.sd, one), one.repetitions, edition),
                ]


def _columns(runs: Iterable[StoredRun]) -> list[_Column]:
    columns: list[_Column] = []
    for run in runs:
        cells = {k: one for k in kernels_of(run) if (one := kernel_accuracy(run, k)).repetitions}
        if cells:
            column = next((one for one in columns if one.accepts(run)), None) or _Column()
            columns += [] if column.runs else [column]
            column.add(run, cells)
    by_name: dict[str, list[_Column]] = {}
    for column in columns:
        by_name.setdefault(wording.graphs_name(column.runs[0]), []).append(column)
    for name, alike in by_name.items():
        origins = _differences([column.runs[0].folder.resolve().parts for column in alike])
        for column, origin in zip(alike, origins, strict=True):
            column.name = f"{name} ({origin})" if origin else name
    return columns


def _differences(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """Return paths without the start and the end that all have.

    >>> _differences([("results", "plain", "MUTAG"), ("results", "scaled", "MUTAG")])
    ['plain', 'scaled']
    """
    for at, rest in ((-1, slice(-1)), (0, slice(1, None))):
        while all(paths) and len({path[at] for path in paths}) == 1:
            paths = [path[rest] for path in paths]
    return ["/".join(path) for path in paths]
