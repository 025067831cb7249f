"""Telling the files that reports wrote from a user's own."""

from pathlib import Path

SIGNATURE = "Written by halting"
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


def is_ours(path: Path) -> bool:
    """Return whether a file carries the signature, in a comment or in its metadata."""
    return path.is_file() and SIGNATURE.encode() in path.read_bytes()


def remove_figure(stem: Path) -> None:
    """Remove a figure that is no longer current, if it is ours."""
    for path in filter(is_ours, (stem.with_suffix(".pdf"), stem.with_suffix(".png"))):
        path.unlink()


def remove_table(stem: Path) -> None:
    """Remove a table that is no longer current. A CSV has no signature: its Markdown vouches."""
    if is_ours(stem.with_suffix(".md")):
        for suffix in (".csv", ".tex", ".md"):
            stem.with_suffix(suffix).unlink(missing_ok=True)
