"""The accuracy tables of one run."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from halting.io.files import write_rows
from halting.journal.runs import StoredRun
from halting.render.markup import Table
from halting.render.outputs import FIGURES, remove_figure, remove_table
from halting.report import wording
from halting.report.accuracy import Accuracy, kernel_accuracy, kernels_of, levels_of
from halting.report.wording import DAGGER, UNDEFINED, percent

_STATISTICS = ("mean", "sd", "se", "repetitions")
_FITS = ("fits", "unconverged", "capped", "worst_violation")


def write_tables(run: StoredRun) -> None:
    """Write a run's tables to its folder, and remove what an earlier config left there."""
    folder, earlier = run.folder, run.folder / "accuracy.md"
    if not (earlier.is_file() and _stamp(run).encode() in earlier.read_bytes()):
        for name in FIGURES:
            remove_figure(folder / name)
    accuracy_table(run).write(folder / "accuracy")
    write_accuracy_csv(folder / "accuracy.csv", [run])
    _write_by_level(folder / "convergence.csv", run, ("repetitions", *_FITS))
    if len(levels_of(run)) > 1:
        added_edges_table(run).write(folder / "added-edges")
        _write_by_level(folder / "added-edges.csv", run, _STATISTICS)
    else:
        remove_table(folder / "added-edges")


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
            wording.symbol(kernel),
            *map(percent, (one.mean, one.sd, one.se)),
            str(one.repetitions),
            f"{one.unconverged:,}",
            f"{one.capped:,}",
            f"{one.worst_violation:.3g}" if one.unconverged else UNDEFINED,
        ][: len(header)]
        for kernel, one in accuracies.items()
    ]
    caption = f"Accuracy on {wording.dataset_name(run)}, in percent ({wording.protocol(run)})."
    notes = [*_notes(list(accuracies.values())), f"{_stamp(run)}: {wording.progress(run)}"]
    return Table(caption, header, rows, notes, labels=2)


def added_edges_table(run: StoredRun) -> Table:
    """Return one row per mean number of added edges, and one column per kernel."""
    kernels, rows, every = kernels_of(run), [], []
    for level in levels_of(run):
        accuracies = [kernel_accuracy(run, kernel, level) for kernel in kernels]
        span = wording.span(one.repetitions for one in accuracies)
        rows.append([f"{level:g}", *map(wording.mean_and_sd, accuracies), span])
        every += accuracies
    majority = 100 * run.entry.dataset.majority_share
    return Table(
        f"Accuracy on {wording.dataset_name(run)} with random edges added to each graph, in "
        f"percent: mean ± SD ({wording.protocol(run)}). "
        f"The largest class holds {majority:.2f} %.",
        ["Added edges", *map(wording.symbol, kernels), "Repetitions"],
        rows,
        list(_notes(every)),
    )


def write_accuracy_csv(path: Path, runs: Iterable[StoredRun]) -> None:
    """Write one row per run and kernel, without added edges."""
    rows = [
        [run.entry.dataset.name, kernel, *_cells(kernel_accuracy(run, kernel), _STATISTICS)]
        for run in runs
        for kernel in kernels_of(run)
    ]
    write_rows(path, ["dataset", "kernel", *_STATISTICS], rows)


def _write_by_level(path: Path, run: StoredRun, columns: tuple[str, ...]) -> None:
    name = run.entry.dataset.name
    rows = [
        [name, kernel, f"{level:g}", *_cells(kernel_accuracy(run, kernel, level), columns)]
        for level in levels_of(run)
        for kernel in kernels_of(run)
    ]
    write_rows(path, ["dataset", "kernel", "added_edges", *columns], rows)


def _cells(accuracy: Accuracy, columns: Iterable[str]) -> list[object]:
    values = (getattr(accuracy, column) for column in columns)
    return [round(value, 6) if isinstance(value, float) else value for value in values]


def _notes(accuracies: list[Accuracy]) -> Iterator[str]:
    counts = {one.repetitions for one in accuracies}
    if 0 in counts:
        yield "A kernel has no accuracy until one of its repetitions is complete."
    if 1 in counts:
        yield "SD and SE are undefined with one repetition."
    if any(one.flagged for one in accuracies):
        yield f"{DAGGER} Rests on fits that fell short: {wording.convergence(accuracies)}."
    elif any(counts):
        yield f"{wording.convergence(accuracies).capitalize()}."


def _stamp(run: StoredRun) -> str:
    """Name what was asked, whatever the library versions and however a path was spelled."""
    asked = [run.entry.config["repetitions"], *(series.key for series in run.entry.series)]
    return f"Experiment {sha256(str(asked).encode()).hexdigest()[:8]}"
