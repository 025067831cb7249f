"""The public names are those of docs/api.md, and importing them is light."""

import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ["halting"] + [
    f"halting.{name}" for name in ("datasets", "graphs", "kernels", "laplacian", "models", "svm")
]


def test_the_api_page_lists_every_public_name():
    listed = set(re.findall(r"\w+", " ".join(re.findall(r"`.*?`", read("docs/api.md")))))
    public = {name for package in PACKAGES for name in import_module(package).__all__}
    assert not public - listed


def test_every_name_on_the_api_page_exists():
    package, found = None, []
    for first, second in re.findall(r"^\| (.*?) \| (.*?) \|$", read("docs/api.md"), re.MULTILINE):
        if first == "Family" or second == "What it is":
            package = "halting" if first == "Family" else first.split("`")[1]
            continue
        for name in re.findall(r"`(.*?)`", first if "`" in first else second):
            found.append(pkgutil.resolve_name(f"{package}.{name}"))
    assert len(found) > 50


def read(name):
    return (ROOT / name).read_text("utf-8")


def test_importing_is_light_and_reaches_the_subpackages():
    code = (
        "import sys, halting, halting.cli; assert 'numpy' not in sys.modules;"
        "halting.kernels.walk_counts, halting.models.load_model, halting.laplacian.classify"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_reports_load_no_solver():
    found = pkgutil.walk_packages([str(ROOT / "halting" / "report")], "halting.report.")
    modules = ", ".join(module.name for module in found)
    code = (
        f"import sys, {modules}; assert not {{'halting.svm._solver', 'libsvm'}} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
