"""The tables of one run."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from halting.experiments.results import StoredRun
from halting.io.files import write_rows
from halting.render.markup import Table
from halting.render.outputs import remove_table, withdraw
from halting.report import wording
from halting.report.accuracy import (
    Accuracy,
    chosen,
    edges_chosen,
    grid,
    kernel_accuracy,
    kernels_of,
    levels_of,
    metric_of,
    scale_of,
)
from halting.report.wording import DAGGER, UNDEFINED, number
from halting.selection.metrics import imbalance_hint

SCORE_COLUMNS = ("dataset", "kernel", "metric", "mean", "sd", "fold_sd", "repetitions", "baseline")
_STATISTICS = ("mean", "sd", "se", "repetitions")
_FITS = ("fits", "unconverged", "capped", "worst_violation")
_AT_THE_EDGE = (
    "Some choices lie at the edge of their grid in most folds, so a wider grid may do better:"
)
_PREDICTIONS = "predictions.csv"
_PREDICTED = ["graph", "kernel", "repetition", "fold", "true", "predicted"]


def write_tables(run: StoredRun) -> None:
    """Write a run's tables to its folder, and remove what was derived from other records."""
    folder, earlier = run.folder, main_table_path(run)
    if earlier.is_file() and _stamp(run).encode() not in earlier.read_bytes():
        withdraw(folder)
    if metric_of(run).name == "accuracy":
        remove_table(folder / "scores")
        write_accuracy_csv(folder / "accuracy.csv", [run])
    else:
        remove_table(folder / "accuracy")
    accuracy_table(run).write(earlier, _owner(run))
    write_scores_csv(folder / "scores.csv", [run])
    _write_by_level(folder / "convergence.csv", run, ("repetitions", *_FITS))
    if len(levels_of(run)) > 1:
        added_edges_table(run).write(folder / "added-edges", _owner(run))
        _write_by_level(folder / "added-edges.csv", run, _STATISTICS)
    else:
        remove_table(folder / "added-edges")


def _owner(run: StoredRun) -> str:
    """Return what sets a run's LaTeX labels apart from those of other runs."""
    return run.folder.resolve().name


def main_table_path(run: StoredRun) -> Path:
    """Return the Markdown file of a run's table by kernel."""
    return run.folder / ("accuracy.md" if metric_of(run).name == "accuracy" else "scores.md")


def terminal_table(run: StoredRun) -> str:
    """Return a run's tables as plain text."""
    return "\n\n".join(table.terminal() for table in run_tables(run))


def run_tables(run: StoredRun) -> list[Table]:
    """Return the accuracy table, and the one for added edges if the run has any."""
    return [accuracy_table(run), *([added_edges_table(run)] if len(levels_of(run)) > 1 else [])]


def accuracy_table(run: StoredRun) -> Table:
    """Return one row per kernel, with its setting and C selected in each outer fold."""
    accuracies = {kernel: kernel_accuracy(run, kernel) for kernel in kernels_of(run)}
    flagged = any(one.flagged for one in accuracies.values())
    header = ["Kernel", "", "Mean", "SD", "SE", "Repetitions"]
    header += ["Unconverged", "Capped", "Worst violation"] * flagged
    rows = [
        [
            kernel + f" {DAGGER}" * one.flagged,
            wording.symbol(grid(run, kernel)[0].base or kernel),
            *(number(value, one) for value in (one.mean, one.spread, one.se)),
            str(one.repetitions),
            f"{one.unconverged:,}",
            f"{one.capped:,}",
            wording.violation(one.worst_violation) if one.unconverged else UNDEFINED,
        ][: len(header)]
        for kernel, one in accuracies.items()
    ]
    notes = [
        *_baseline_notes(run, accuracies.values()),
        *wording.methods(run),
        *_edge_notes(run),
        *_notes(list(accuracies.values())),
        *wording.spread_notes(accuracies),
        _stamp(run),
    ]
    caption = f"{_heading(run)} ({wording.protocol(run)})."
    return Table(caption, header, rows, notes, labels=2)


def added_edges_table(run: StoredRun) -> Table:
    """Return one row per mean number of added edges, and one column per kernel."""
    kernels, rows, every = kernels_of(run), [], []
    for level in levels_of(run):
        accuracies = [kernel_accuracy(run, kernel, level) for kernel in kernels]
        span = wording.span(one.repetitions for one in accuracies)
        rows.append([f"{level:g}", *map(wording.mean_and_sd, accuracies), span])
        every += accuracies
    return Table(
        f"{_heading(run, ' with random edges added to each graph')}: mean ± SD over "
        f"repetitions ({wording.protocol(run)}).",
        ["Added edges", *map(wording.symbol, kernels), "Repetitions"],
        rows,
        [*_baseline_notes(run, every), draws_note(run), *_notes(every)],
    )


def draws_note(run: StoredRun) -> str:
    """Say whether the SD covers the draw of edges."""
    if run.entry.config.get("redraw_edges"):
        return "Each repetition draws its own edges."
    return "All repetitions share one draw of edges, so the SD leaves out the effect of the draw."


def write_scores_csv(path: Path, runs: Iterable[StoredRun]) -> None:
    """Write `score_rows`."""
    write_rows(path, SCORE_COLUMNS, score_rows(runs))


def score_rows(runs: Iterable[StoredRun]) -> list[list[Any]]:
    """Return one row per run and kernel, in the metric's own unit: accuracies are fractions."""
    return [
        [
            run.entry.dataset.name,
            kernel,
            one.metric.name,
            *(own_unit(value, one) for value in (one.mean, one.sd, one.fold_sd)),
            one.repetitions,
            own_unit(one.baseline, one),
        ]
        for run in runs
        for kernel in kernels_of(run)
        for one in [kernel_accuracy(run, kernel)]
    ]


def own_unit(value: float | None, accuracy: Accuracy) -> float | None:
    """Return a statistic for a CSV: not in percent, and without the noise of its last digits."""
    return None if value is None else float(f"{value / accuracy.scale:.10g}")


def write_accuracy_csv(path: Path, runs: Iterable[StoredRun]) -> None:
    """Write one row per run and kernel, without added edges."""
    rows = [
        [run.entry.dataset.name, kernel, *csv_cells(kernel_accuracy(run, kernel), _STATISTICS)]
        for run in runs
        for kernel in kernels_of(run)
    ]
    write_rows(path, ["dataset", "kernel", *_STATISTICS], rows)


def _write_by_level(path: Path, run: StoredRun, columns: tuple[str, ...]) -> None:
    name = run.entry.dataset.name
    rows = [
        [name, kernel, f"{level:g}", *csv_cells(kernel_accuracy(run, kernel, level), columns)]
        for level in levels_of(run)
        for kernel in kernels_of(run)
    ]
    write_rows(path, ["dataset", "kernel", "added_edges", *columns], rows)


def csv_cells(accuracy: Accuracy, columns: Iterable[str]) -> list[object]:
    """Return some of an accuracy's attributes, by name, rounded for a CSV."""
    values = (getattr(accuracy, column) for column in columns)
    # Only percentages have a known size. An error may be 1e-9.
    rounding = ".6f" if accuracy.scale == 100 else ".10g"
    return [float(f"{one:{rounding}}") if isinstance(one, float) else one for one in values]


def _heading(run: StoredRun, condition: str = "") -> str:
    metric = metric_of(run)
    unit = ", in percent" * (scale_of(metric) == 100)
    return f"{metric.title} on {wording.dataset_name(run)}{condition}{unit}"


def _baseline_notes(run: StoredRun, accuracies: Iterable[Accuracy]) -> Iterator[str]:
    metric, share = metric_of(run), run.entry.dataset.majority_share
    fullest = max(accuracies, key=lambda one: one.repetitions)
    yield from wording.data_notes(run)
    if metric.name == "accuracy":
        yield f"The largest class holds {100 * share:.2f} % of the graphs."
        yield from filter(None, [imbalance_hint(share)])
    if fullest.baseline is not None and (metric.name != "accuracy" or fullest.test_ratio):
        score = number(fullest.baseline, fullest)
        yield f"Baseline: always answering the {wording.baseline_name(metric)} gives {score}."


def edges_table(searches: Iterable[tuple[StoredRun, str]]) -> Table:
    """Return a row for each run and kernel that mostly chose a value at the edge of its grid."""
    rows = [
        [wording.dataset_name(run), wording.symbol(kernel), edges]
        for run, kernel in searches
        if (edges := edges_chosen(run, kernel))
    ]
    return Table(_AT_THE_EDGE, ["Dataset", "Kernel", "Choice"], rows, labels=3)


def _edge_notes(run: StoredRun) -> list[str]:
    found = {kernel: edges_chosen(run, kernel) for kernel in kernels_of(run)}
    notes = [f"{kernel} chose {edges}." for kernel, edges in found.items() if edges]
    return [_AT_THE_EDGE, *notes] if notes else []


def _notes(accuracies: list[Accuracy]) -> Iterator[str]:
    counts = {one.repetitions for one in accuracies}
    if 0 in counts:
        yield "A kernel has no score until one of its repetitions is complete."
    if 1 in counts:
        yield "One repetition gives no SD or SE over repetitions."
    if any(one.flagged for one in accuracies):
        yield f"{DAGGER} Rests on fits that fell short: {wording.convergence(accuracies)}."
    elif any(counts):
        yield f"{wording.convergence(accuracies).capitalize()}."


def _stamp(run: StoredRun) -> str:
    """Name what was asked and done, whatever the library versions and the spelling of paths."""
    asked = [run.entry.config["repetitions"], *(series.key for series in run.entry.series)]
    return f"Experiment {sha256(str(asked).encode()).hexdigest()[:8]}: {wording.progress(run)}"


def write_predictions(run: StoredRun, ids: Sequence[str]) -> None:
    """Write each graph's out-of-fold predictions if the config asks, and else remove any."""
    path, classes = run.folder / _PREDICTIONS, run.entry.dataset.classes
    if run.entry.config.get("predictions"):
        write_rows(path, _PREDICTED + ["score"] * bool(classes), _prediction_rows(run, ids))
    elif path.is_file() and path.read_bytes().startswith(",".join(_PREDICTED).encode()):
        path.unlink()


def _prediction_rows(run: StoredRun, ids: Sequence[str]) -> Iterator[list[Any]]:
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
