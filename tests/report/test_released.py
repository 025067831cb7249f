"""Journals of the first release, with the tables that the release made of them.

Never regenerate the folder `released`. It holds the first two repetitions of MUTAG, and one of
NCI1 with added edges.
"""

import lzma
import re
import shutil
from pathlib import Path

import pytest
from experiment_runs import invoke
from report_runs import without_figures

from halting.experiments.journal import JOURNAL, Provenance, Record, RunEntry, read_journal

RELEASED = Path(__file__).with_name("released")
MADE = Provenance(
    sources="abc123", date="2026-01-02", processor="A CPU", blas="A BLAS", on_cluster=False
)


@pytest.fixture
def results(tmp_path):
    for packed in RELEASED.glob("*/*.xz"):
        (tmp_path / packed.parent.name).mkdir()
        (tmp_path / packed.parent.name / JOURNAL).write_bytes(lzma.decompress(packed.read_bytes()))
    return tmp_path


def recomputed(folder, change=lambda record: record):
    """Return a journal's lines as if today's code had computed them."""
    for entry in read_journal(folder):
        if isinstance(entry, RunEntry):
            entry = entry.model_copy(update={"id": f"new {entry.id}", "provenance": MADE})
        elif isinstance(entry, Record):
            entry = change(entry.model_copy(update={"run": f"new {entry.run}"}))
        yield entry.model_dump_json() + "\n"


def test_the_tables_are_as_they_were(results):
    without_figures(results)
    tables = list(RELEASED.rglob("*.csv"))
    assert len(tables) == 7
    for old in tables:
        assert (results / old.relative_to(RELEASED)).read_text("utf-8") == old.read_text("utf-8")
    for name, sign in {"accuracy.md": "|", "accuracy.tex": " & ", "table-1.md": "|"}.items():
        old, new = (
            (folder / name).read_text("utf-8").splitlines() for folder in (RELEASED, results)
        )
        rows = {line for line in old if sign in line}
        assert len(rows) > 5 and rows <= set(new)


def test_the_report_says_what_is_missing_and_what_is_old(results):
    lines = list(recomputed(results / "mutag"))
    (results / "mutag" / JOURNAL).write_text("".join(lines))
    report = without_figures(results)
    assert "partial" in report and "760 of 3,800" in report
    assert "| Figure 1 | 0 | 0 | 0 | 2 | 0 |" in report and "| Figure 3 | 0 | 1 | 0 |" in report
    assert "Records of nci1-added-edges " in report
    assert "| mutag | 760 | 2026-01-02 | 0.1.0 | abc123 | A CPU | A BLAS |" in report
    assert "| nci1-added-edges | 510 | n/a | 0.1.0 | n/a | n/a | n/a |" in report


def test_a_resumed_journal_has_a_row_for_each_origin(results):
    lines = list(recomputed(results / "mutag"))
    with (results / "mutag" / JOURNAL).open("a") as journal:
        journal.writelines(lines[:11])
    report = without_figures(results)
    assert "Records of mutag and nci1-added-edges " in report
    assert "| mutag | 10 | 2026-01-02 |" in report and "| mutag | 750 | n/a |" in report


def test_a_run_is_compared_with_its_namesake_and_not_with_a_copy(results, tmp_path_factory):
    def worse(record):
        scores = record.scores.model_copy(update={"test_correct": 0})
        return record.model_copy(update={"scores": scores})

    fresh = tmp_path_factory.mktemp("fresh")
    shutil.copytree(results / "mutag", fresh / "mutag")
    for name in ("a copy", "the last copy"):
        (results / name).mkdir()
        (results / name / JOURNAL).write_text("".join(recomputed(fresh / "mutag", worse)))
    assert re.search(r"mutag: 760 of 760 .*identical", invoke("compare", results, fresh))
    output = invoke("compare", fresh, results / "a copy", code=1)
    assert "Recomputed with: halting 0.1.0" in output and "sources abc123, A CPU, A BLAS" in output
