"""The report that shows the tables, the figures and the verdicts."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from halting.experiments.results import StoredRun
from halting.render.markup import markdown
from halting.render.outputs import REPORT_MARKER, is_ours, link
from halting.report import wording
from halting.report.account import account
from halting.report.accuracy import metric_of
from halting.report.paper import DATASETS, Reproduction, departure
from halting.report.study import Study
from halting.report.summary_tables import (
    overview_table,
    provenance_table,
    survey_table,
    table_1,
    verdict_table,
)
from halting.report.tables import added_edges_table, main_table_path, run_tables
from halting.report.verdicts import RULES, Claim

_CAPTIONS = {
    "figure-1": "Figure 1: {} by kernel and by parameter",
    "figure-1-supplement": "Supplement to Figure 1: MUTAG and D&D",
    "figure-2": "Figure 2: the distribution of the bound ε′",
    "deviation": "The true deviation of K_GR from K_H against the bound ε′",
    "figure-3": "Figure 3: {} with added edges",
    "roc": "ROC curves",
    "predicted": "Predicted against true values",
}


def readme(
    root: Path,
    runs: Sequence[StoredRun],
    paper: Reproduction,
    claims: Sequence[Claim],
    studies: Mapping[str, Study],
) -> str:
    """Return the report in Markdown. It links the pictures that are under `root` by now."""
    blocks = [REPORT_MARKER, "# Results"]
    if paper.any:
        blocks += _opening(paper, claims, list(studies.values()))
        blocks += _reproduction(root, paper)
    for name, study in studies.items():
        blocks += _study(root, name, study)
    blocks += _claims(claims) if paper.any else []
    studied = {run.folder for study in studies.values() for run in study.runs}
    for run in runs:
        if not (paper.uses(run) or run.folder in studied):
            blocks += _other_run(root, run)
    if pictures := sorted((root / "laplacian").glob("*.png")):
        blocks.append("## Laplacian kernels")
        blocks += [f"![{markdown(path.stem)}]({link(root, path)})" for path in pictures]
    blocks += _sources(root, runs)
    return "\n\n".join(blocks) + "\n"


def _pictures(root: Path, folder: Path, *names: str, metric: str = "accuracy") -> Iterator[str]:
    for name in names:
        yield from _picture(root, folder / f"{name}.png", _CAPTIONS[name].format(metric))


def _picture(root: Path, png: Path, caption: str) -> Iterator[str]:
    if is_ours(png):
        pdf = link(root, png.with_suffix(".pdf"))
        yield f"![{caption}]({link(root, png)})\n\n{caption} ([PDF]({pdf}))."


def _opening(
    paper: Reproduction, claims: Sequence[Claim], studies: Sequence[Study]
) -> Iterator[str]:
    yield (
        'A reproduction of "Halting in Random Walk Kernels" (Sugiyama and Borgwardt 2015). '
        "`halting plot` computes every number and verdict below from the journals in this folder."
    )
    yield "## In short"
    yield from account(paper, claims, studies)
    yield "## Verdicts"
    yield verdict_table(claims).markdown()
    yield "[The claims in turn](#the-claims-in-turn) gives the rules and the measured numbers."


def _reproduction(root: Path, paper: Reproduction) -> Iterator[str]:
    yield "## Datasets"
    yield table_1(paper).markdown()
    if paper.plain:
        yield "## Accuracy"
        yield overview_table(list(paper.plain.values())).markdown()
        yield from _pictures(root, root, "figure-1", "figure-1-supplement")
    if paper.surveyed:
        yield "## The bound on halting"
        yield survey_table(paper.surveyed.values()).markdown()
        yield from _pictures(root, root, "figure-2", "deviation")
    if paper.added:
        yield "## Added edges"
        yield from _pictures(root, root, "figure-3")
        yield from (added_edges_table(run).markdown() for run in paper.added.values())


def _study(root: Path, name: str, study: Study) -> Iterator[str]:
    yield f"## {markdown(study.title)}"
    method, *remarks = map(markdown, study.paragraphs)
    yield from filter(None, [method, markdown(study.finding)])
    yield from _picture(root, root / f"{name}.png", markdown(study.caption))
    yield study.table.markdown()
    yield from remarks


def _claims(claims: Sequence[Claim]) -> Iterator[str]:
    yield "## The claims in turn"
    yield RULES
    for number, claim in enumerate(claims, 1):
        if claim.datasets:
            yield f"### {number}. {markdown(claim.statement)}"
            yield f"Verdict: **{claim.outcome()}**. Rule: {markdown(claim.rule)}"
            yield claim.table().markdown()


def _sources(root: Path, runs: Sequence[StoredRun]) -> Iterator[str]:
    by_name = {_folder_name(root, run): run for run in runs}
    yield "## Sources"
    yield "\n".join(
        f"- [{markdown(name)}]({link(root, main_table_path(run))}): "
        f"{markdown(wording.progress(run))}"
        for name, run in by_name.items()
    )
    yield provenance_table(by_name).markdown()


def _folder_name(root: Path, run: StoredRun) -> str:
    return root.resolve().name if run.folder == root else run.folder.relative_to(root).as_posix()


def _other_run(root: Path, run: StoredRun) -> Iterator[str]:
    cause = departure(run) or "another run of this dataset is at least as complete"
    yield f"## {markdown(_folder_name(root, run))}"
    if wording.is_synthetic(run):
        yield "These graphs are synthetic: their classes differ only in longer walks."
    elif run.entry.dataset.edition and run.entry.dataset.name in DATASETS:
        yield f"This run counts towards no verdict: {cause}."
    yield from (table.markdown() for table in run_tables(run))
    title = metric_of(run).title
    metric = title if title.isupper() else title.lower()
    yield from _pictures(
        root, run.folder, "figure-1", "figure-3", "roc", "predicted", metric=metric
    )
    if run.survey:
        yield survey_table([run]).markdown()
        yield from _pictures(root, run.folder, "figure-2", "deviation")
