"""Rebuilding everything in a results folder from its journals."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from halting.errors import HaltingError, HaltingWarning
from halting.experiments.results import StoredRun, load_runs
from halting.io.files import write_rows, write_text
from halting.kernels.catalog import PAPER_KERNELS
from halting.render.outputs import DETAILS, FIGURES, REPORTS, is_ours, remove_figure, remove_table
from halting.render.plotted import write_data
from halting.render.style import rare_collections, save_all
from halting.report.accuracy import kernels_of, levels_of, select
from halting.report.claims import judge
from halting.report.comparison import value_table
from halting.report.figures import (
    deviation_figure,
    figure_1,
    figure_2,
    figure_3,
    prediction_figures,
)
from halting.report.pages import pages
from halting.report.paper import FIGURE_3_KERNELS, MAIN, SUPPLEMENT, Reproduction, survey_of
from halting.report.studies import KINDS, STUDIES, studied, studies_in
from halting.report.study import Evidence
from halting.report.summary import overview_table, table_1, verdict_table
from halting.report.tables import write_accuracy_csv, write_tables
from halting.report.wording import dataset_name
from halting.resources import job_count

_RUNS_PER_PROCESS = 2  # starting a process takes about as long as saving one run's figure


@rare_collections()
def build_report(root: Path, n_jobs: int | None = None) -> str:
    """Write every table and figure, and the report. Return a summary for the terminal."""
    runs = load_runs(root)
    paper, target = Reproduction.of(runs), _report_path(root)
    claims, evidence = judge(paper), Evidence(runs, paper, KINDS)

    def write_pages() -> None:
        for path, text in pages(target, runs, paper, claims, evidence).items():
            write_text(path, text)

    for run in runs:
        write_tables(run)
    # `withdraw` finds the files below through the report, so they must not exist without one.
    write_pages()
    if _is_nested(root, runs):
        _write_overview(root, list(paper.plain.values()))
    _write_shared_tables(root, paper, evidence)
    processes = max(1, min(job_count(n_jobs), len(runs) // _RUNS_PER_PROCESS))
    save_all(_figures(root, runs, paper, evidence), processes)
    write_pages()
    lines = [verdict_table(claims, by_dataset=False).terminal()] if paper.any else []
    lines += [
        f"{run.folder} has no figure yet: no repetition is complete."
        for run in runs
        if not _has_accuracy(run)
    ]
    return "\n".join([*lines, f"The report, with its tables and figures, is {target}"])


def _report_path(root: Path) -> Path:
    """Return README.md, or another name if someone else wrote that."""
    usual, other = (root / name for name in REPORTS)

    def replaceable(path: Path) -> bool:
        return not path.exists() or is_ours(path)

    if not replaceable(root / DETAILS):
        raise HaltingError(
            f"halting plot did not write {root / DETAILS}, and needs the name. Move it."
        )
    if replaceable(usual):
        if replaceable(other):
            other.unlink(missing_ok=True)
        return usual
    if not replaceable(other):
        raise HaltingError(f"halting plot wrote neither {usual} nor {other}. Move one of them.")
    message = f"halting plot did not write {usual}, so it is kept, and the report goes to {other}."
    warnings.warn(message, HaltingWarning, stacklevel=3)
    return other


def _has_accuracy(run: StoredRun) -> bool:
    return any(select(run, [s]).repetitions for s in run.entry.series if not s.added_edges)


def _is_nested(root: Path, runs: Sequence[StoredRun]) -> bool:
    """Return False if `root` is itself a run's folder, and so holds that run's files."""
    return runs[0].folder != root


def _figures(
    root: Path, runs: Sequence[StoredRun], paper: Reproduction, evidence: Evidence
) -> Iterator[tuple[Figure, Path]]:
    """Yield each figure with the stem of its files, and remove those that no longer apply."""
    if nested := _is_nested(root, runs):
        yield from _replacing(root, FIGURES, _paper_figures(paper))
    drawn = {name: study.figure(evidence) for name, study in studies_in(evidence).items()}
    yield from _replacing(root, (study.name for study in STUDIES), drawn)
    shown = studied(evidence)
    for run in runs:
        figures = {} if run.folder in shown else _own_figures(run, nested and paper.uses(run))
        yield from _replacing(run.folder, FIGURES, figures)


def _own_figures(run: StoredRun, only_first: bool) -> dict[str, Figure]:
    figures = prediction_figures(run)
    if _has_accuracy(run):
        figures["figure-1"] = figure_1([run], kernels_of(run))
        if len(levels_of(run)) > 1 and not only_first:
            figures["figure-3"] = figure_3([run], kernels_of(run))
    return figures if only_first else figures | _survey_figures([run])


def _paper_figures(paper: Reproduction) -> dict[str, Figure]:
    figures = _survey_figures(paper.surveyed.values())
    for name, datasets in (("figure-1", MAIN), ("figure-1-supplement", SUPPLEMENT)):
        if runs := [
            run for key, run in paper.plain.items() if key in datasets and _has_accuracy(run)
        ]:
            figures[name] = figure_1(runs, PAPER_KERNELS)
    if runs := list(filter(_has_accuracy, paper.added.values())):
        figures["figure-3"] = figure_3(runs, FIGURE_3_KERNELS)
    return figures


def _survey_figures(runs: Iterable[StoredRun]) -> dict[str, Figure]:
    surveys = {dataset_name(run): survey for run in runs if (survey := survey_of(run))}
    return (
        {"figure-2": figure_2(surveys), "deviation": deviation_figure(surveys)} if surveys else {}
    )


def _replacing(
    folder: Path, names: Iterable[str], figures: Mapping[str, Figure]
) -> Iterator[tuple[Figure, Path]]:
    for name in names:
        if name in figures:
            write_data(figures[name], folder / name)
            yield figures[name], folder / name
        else:
            remove_figure(folder / name)


def _write_shared_tables(root: Path, paper: Reproduction, evidence: Evidence) -> None:
    tables = {name: study.table(evidence) for name, study in studies_in(evidence).items()}
    if paper.any:
        tables |= {"table-1": (sizes := table_1(paper)), "differences": value_table(evidence)}
        write_rows(root / "table-1.csv", sizes.header, sizes.rows)
    for name in ("table-1", "differences", *(study.name for study in STUDIES)):
        if name in tables:
            tables[name].write(root / name)
        else:
            remove_table(root / name)


def _write_overview(root: Path, runs: Sequence[StoredRun]) -> None:
    if runs:
        overview_table(runs).write(root / "accuracy")
        write_accuracy_csv(root / "accuracy.csv", runs)
    else:
        remove_table(root / "accuracy")
