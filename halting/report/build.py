"""Rebuilding everything in a results folder from its journals."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from halting.errors import HaltingError, HaltingWarning
from halting.io.files import write_rows, write_text
from halting.journal.runs import StoredRun, load_runs
from halting.kernels.catalog import PAPER_KERNELS
from halting.render.markup import Table
from halting.render.outputs import FIGURES, remove_figure, remove_table
from halting.render.style import print_style, save
from halting.report.accuracy import kernels_of, levels_of, select
from halting.report.accuracy_figures import figure_1, figure_3
from halting.report.attribute_study import attribute_study
from halting.report.claims import judge
from halting.report.cost_study import cost_study
from halting.report.edge_control import edge_control
from halting.report.paper import FIGURE_3_KERNELS, MAIN, SUPPLEMENT, Reproduction, survey_of
from halting.report.prediction_figures import prediction_figures
from halting.report.readme import MARKER, readme
from halting.report.study import Study
from halting.report.summary_tables import overview_table, table_1, verdict_table
from halting.report.survey_figures import deviation_figure, figure_2
from halting.report.tables import write_accuracy_csv, write_tables
from halting.report.walk_study import walk_study
from halting.report.wording import dataset_name

# The studies beyond the paper, by the name of their files.
STUDIES: dict[str, Callable[[Sequence[StoredRun]], Study | None]] = {
    "lambda-c": cost_study,
    "replaced-edges": edge_control,
    "walks": walk_study,
    "attributes": attribute_study,
}


def build_report(root: Path) -> str:
    """Write every table and figure, and the report. Return a summary for the terminal."""
    runs = load_runs(root)
    paper, target = Reproduction.of(runs), _report_path(root)
    claims = judge(paper)
    # If `root` is itself a run's folder, that run's own files are all that there is to write.
    nested = runs[0].folder != root
    studies = {name: study for name, find in STUDIES.items() if (study := find(runs))}
    studied = {run.folder for study in studies.values() for run in study.runs}
    with print_style():
        for run in runs:
            write_tables(run)
            only_first = nested and paper.uses(run)
            figures = {} if run.folder in studied else _own_figures(run, only_first=only_first)
            _replace_figures(run.folder, figures)
        if nested:
            _replace_figures(root, _paper_figures(paper))
            _write_overview(root, list(paper.plain.values()))
        _write_studies(root, studies)
    _replace_table(root / "table-1", table_1(paper) if paper.any else None)
    write_text(target, readme(root, runs, paper, claims, studies))
    lines = [verdict_table(claims, by_dataset=False).terminal()] if paper.any else []
    lines += [
        f"{run.folder} has no figure of accuracy yet: no repetition is complete."
        for run in runs
        if not _has_accuracy(run)
    ]
    return "\n".join([*lines, f"The report, with its tables and figures, is {target}"])


def _report_path(root: Path) -> Path:
    """Return README.md, or another name if someone else wrote that."""
    usual, other = root / "README.md", root / "halting-report.md"

    def replaceable(path: Path) -> bool:
        return not path.exists() or (path.is_file() and MARKER.encode() in path.read_bytes()[:200])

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


def _replace_figures(folder: Path, figures: dict[str, Figure]) -> None:
    for name in FIGURES:
        if name in figures:
            save(figures[name], folder / name)
        else:
            remove_figure(folder / name)


def _replace_table(stem: Path, table: Table | None) -> None:
    if table:
        table.write(stem)
        write_rows(stem.with_suffix(".csv"), table.header, table.rows)
    else:
        remove_table(stem)


def _write_studies(root: Path, studies: Mapping[str, Study]) -> None:
    for name in STUDIES:
        study = studies.get(name)
        _replace_table(root / name, study.table if study else None)
        if study:
            save(study.draw(), root / name)
        else:
            remove_figure(root / name)


def _write_overview(root: Path, runs: Sequence[StoredRun]) -> None:
    if runs:
        overview_table(runs).write(root / "accuracy")
        write_accuracy_csv(root / "accuracy.csv", runs)
    else:
        remove_table(root / "accuracy")
