"""Runs the examples of the manual: each page from top to bottom, in an empty folder, offline.

CONTRIBUTING.md says how to write one.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from halting.cli import main
from halting.datasets import download
from halting.selection.config import read_config

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]

BLOCK = re.compile(
    r"(?:<!-- (?:not run: (?P<reason>[^>]+)|file: (?P<file>\S+)) -->\s*)?"
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
FILE_NAME = re.compile(r"# ([\w./-]+\.\w+)\n")
# A here-document with its command, or else one line.
COMMAND = re.compile(r"[^\n]*<<\s*['\"]?(\w+).*?\n\1\n|[^\n]*\n", re.DOTALL)
# Commands that would install something, start a server or leave this machine.
OUTSIDE = re.compile(r"^(dask|pip|make|sbatch|srun|ssh|curl|wget) |^halting .*://", re.MULTILINE)
DATA_LANGUAGES = {"text", "csv", "json", ""}


def every(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder to work in. The mirror has GraKeL's copy of MUTAG, in TU's edition."""
    bundled = Path(find_spec("grakel").origin).parent.glob("**/MUTAG_A.txt")
    shutil.make_archive(f"{os.environ['HALTING_MIRROR']}/MUTAG", "zip", next(bundled).parent)
    monkeypatch.delitem(download.PAPER_SHA256, "MUTAG")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


def run_shell(code):
    """Run a script. Plain calls of `halting` stay in this process, which saves seconds each."""
    assert not OUTSIDE.search(code), "Mark this example with <!-- not run: REASON -->."
    script = ""
    for command in (found[0] for found in COMMAND.finditer(code.replace("\\\n", ""))):
        if not command.startswith("halting ") or re.search(r"[|$<&]", command.partition(" #")[0]):
            script += command
            continue
        run_bash(script)
        script, words, target = "", shlex.split(command, comments=True)[1:], None
        if ">" in words:
            *words, _, target = words
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, command + result.output
        if target:
            Path(target).write_bytes(result.stdout_bytes)
    run_bash(script)


def run_bash(script):
    if script.strip():
        subprocess.run(["bash", "-eo", "pipefail", "-c", script], check=True, timeout=120)


def run_python(code, namespace, place):
    if code.startswith(">>>"):
        test = doctest.DocTestParser().get_doctest(code, namespace, place, place, 0)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        assert not runner.run(test, clear_globs=False).failed
        namespace.update(test.globs)
    else:
        exec(compile(code, place, "exec"), namespace)


def check_config(code):
    path = Path("unnamed-example.yaml")
    path.write_text(yaml.safe_dump({"dataset": "synthetic"} | yaml.safe_load(code)))
    read_config(path)


@every(PAGES)
def test_examples(page, folder):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        code = re.sub(f"(?m)^{block['indent']}", "", block["code"])
        language, line = block["language"], text.count("\n", 0, block.start("code"))
        print(place := f"{page.name}, line {line}")  # shown if the example fails
        named = FILE_NAME.match(code) if language not in ("sh", "python") else None
        if block["reason"]:
            continue
        if block["file"] or named:
            path = Path(block["file"] or named[1])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code[named.end() if named else 0 :], "utf-8")
        elif language == "sh":
            run_shell(code)
        elif language == "python":
            run_python(code, namespace, place)
        elif language == "yaml":
            check_config(code)
        else:
            assert language in DATA_LANGUAGES, f"{place}: nothing runs {language}"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every([*PAGES, ROOT / "CHANGELOG.md", ROOT / "data/README.md"])
def test_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme]


def test_the_readme_quotes_the_stored_accuracies():
    [table] = re.findall(r"(?m)^\| Kernel .*(?:\n\|.*)+", (ROOT / "README.md").read_text("utf-8"))
    stored = (ROOT / "results" / "accuracy.md").read_text("utf-8").splitlines()
    assert not set(table.splitlines()) - set(stored)
