"""The report's two pages, from the templates in ``templates``."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from halting.errors import listed
from halting.experiments.results import StoredRun
from halting.render.markup import Table, markdown
from halting.render.outputs import DETAILS, REPORT_MARKER, STUDY_MARKER, is_ours, link
from halting.report import comparison, studies, summary, wording
from halting.report.claims import MARGIN, Claim
from halting.report.paper import Reproduction, departure, is_papers_dataset
from halting.report.study import Evidence, difference_table, run_note
from halting.report.tables import added_edges_table, main_table_path, run_tables


def _as_markdown(value: Any) -> Markup:
    """Write out a template's value. Text is shown as typed, unless it is marked as `Markup`."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, Table):
        return Markup(value.markdown())
    return Markup("" if value is None else markdown(str(value)))


# With `autoescape`, what a macro returns is `Markup`, and so is not escaped a second time.
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_as_markdown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["listed"] = listed
_TEMPLATES.globals.update(
    marker=Markup(REPORT_MARKER),
    study_marker=Markup(STUDY_MARKER).format,
    margin=MARGIN,
    comparison=comparison,
    studies=studies,
    summary=summary,
    wording=wording,
    added_edges_table=added_edges_table,
    departure=departure,
    difference_table=difference_table,
    is_ours=is_ours,
    is_papers_dataset=is_papers_dataset,
    main_table_path=main_table_path,
    run_note=run_note,
    run_tables=run_tables,
)


def pages(
    report: Path,
    runs: Sequence[StoredRun],
    paper: Reproduction,
    claims: Sequence[Claim],
    evidence: Evidence,
) -> dict[Path, str]:
    """Return the Markdown of `report` and of its details. They link the pictures that exist."""
    root = report.parent
    studied = studies.studied(evidence)
    counted = {run.folder: run for run in runs if paper.uses(run) or run.folder in studied}
    named = {_name(root, run): run for run in runs}
    context = {
        "root": root,
        "report": report,
        "details": root / DETAILS,
        "link": lambda path: Markup(link(root, path)),
        "runs": named,
        "others": {name: run for name, run in named.items() if run.folder not in counted},
        "paper": paper,
        "claims": claims,
        "evidence": evidence,
        "found": studies.studies_in(evidence),
        "studied": {name: run for name, run in named.items() if run.folder in studied},
        "origins": summary.origins(counted.values()),
        "laplacian": sorted((root / "laplacian").glob("*.png")),
    }
    return {report: _render("report", context), root / DETAILS: _render("details", context)}


def _render(name: str, context: Mapping[str, Any]) -> str:
    text = _TEMPLATES.get_template(f"{name}.md.jinja").render(context)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def _name(root: Path, run: StoredRun) -> str:
    return root.resolve().name if run.folder == root else run.folder.relative_to(root).as_posix()
