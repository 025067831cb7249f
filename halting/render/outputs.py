"""The files that are derived from journals: telling them from a user's own, and removing them."""

import re
from pathlib import Path
from urllib.parse import quote

SIGNATURE = "Written by halting"
REPORT_MARKER = f"<!-- {SIGNATURE} plot, which replaces this file each time it runs. -->"
REPORTS = ("README.md", "halting-report.md")  # the first page has one of these names
DETAILS = "halting-details.md"
STUDY_MARKER = "<!-- Study: {} -->"  # a line by which a page names the files of a study
# The figures of one run, and of the whole report.
FIGURES = (
    "figure-1",
    "figure-1-supplement",
    "figure-2",
    "figure-3",
    "deviation",
    "roc",
    "predicted",
)
_RUN_TABLES = ("accuracy", "scores", "added-edges", "convergence", "predictions")
_REPORT_TABLES = ("accuracy", "table-1", "differences")
_PAGES = (DETAILS, *REPORTS)
# Stored reports may have these studies without their markers.
_STUDIES = ("lambda-c", "replaced-edges", "walks", "attributes")
# A CSV file has no place for a signature, so its header stands for one.
_HEADERS = {
    "accuracy": "dataset,kernel,mean,sd,se,repetitions",
    "scores": "dataset,kernel,metric,mean,sd,fold_sd,repetitions,baseline",
    "added-edges": "dataset,kernel,added_edges,mean,sd,se,repetitions",
    "convergence": "dataset,kernel,added_edges,repetitions,fits,unconverged,capped,worst_violation",
    "predictions": "graph,kernel,repetition,fold,true,predicted(,score)?",
    "table-1": "Dataset,Source,Size,Classes,.*,Degree",
}
# Of a figure's data, or of a study's in a stored report.
_OTHER_HEADER = r"dataset,panel,series,x,y(,\w+)*|(\w+,)+mean,sd,repetitions,unconverged"


def is_ours(path: Path) -> bool:
    """Return whether a file carries the signature: in its first line, or in a figure's metadata."""
    if not path.is_file():
        return False
    if path.suffix in (".pdf", ".png"):
        return SIGNATURE.encode() in path.read_bytes()
    with path.open(encoding="utf-8", errors="replace") as file:
        first = file.readline().rstrip()
    if path.name in _PAGES:
        return REPORT_MARKER in first
    if path.suffix == ".csv":
        return bool(re.fullmatch(_HEADERS.get(path.stem, _OTHER_HEADER), first))
    return SIGNATURE in first


def link(root: Path, path: Path) -> str:
    """Return how the report in `root` refers to a file."""
    return quote(bytes(path.relative_to(root)).replace(b"\\", b"/"))


def remove_figure(stem: Path) -> None:
    """Remove a figure that is no longer current, with its data, if it is ours."""
    _remove(*map(stem.with_suffix, (".pdf", ".png", ".csv")))


def remove_table(stem: Path) -> None:
    """Remove a table that is no longer current, if it is ours."""
    _remove(*map(stem.with_suffix, (".csv", ".tex", ".md")))


def withdraw(folder: Path) -> None:
    """Remove all that was derived from a run's records. Call it before they change.

    That includes a report up to two folders above, if it covers this run, with its own files.
    """
    folder = folder.absolute()
    for root in (folder, *folder.parents[:2]):
        sources = [f"]({link(root, folder / name)})" for name in ("accuracy.md", "scores.md")]
        for page in filter(is_ours, (root / name for name in _PAGES)):
            text = page.read_text("utf-8", errors="replace")
            if any(source in text for source in sources):
                marked = re.findall("(?m)^" + STUDY_MARKER.format(r"([\w-]+)"), text)
                studies = (*_STUDIES, *marked)
                _remove_all(root, (*_REPORT_TABLES, *studies), (*FIGURES, *studies))
                _remove(page)  # last, so that an interrupted removal is taken up again
    # A config that lists datasets has one file with the rows of them all.
    if _rows(folder / "scores.csv") & _rows(folder.parent / "scores.csv"):
        _remove(folder.parent / "scores.csv")
    _remove_all(folder, _RUN_TABLES, FIGURES)


def _rows(path: Path) -> set[bytes]:
    return set(path.read_bytes().splitlines()[1:]) if is_ours(path) else set()


def _remove_all(folder: Path, tables: tuple[str, ...], figures: tuple[str, ...]) -> None:
    for name in tables:
        remove_table(folder / name)
    for name in figures:
        remove_figure(folder / name)


def _remove(*paths: Path) -> None:
    for path in filter(is_ours, paths):
        path.resolve().unlink(missing_ok=True)  # a link is the user's, and we wrote its target
