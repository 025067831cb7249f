"""Whatever was released keeps working. released.json describes it: see public_surface.py."""

import json
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from itertools import takewhile
from pathlib import Path

import pytest
from public_surface import PACKAGES, surface

ROOT = Path(__file__).resolve().parents[1]
RELEASED = json.loads((ROOT / "tests" / "released.json").read_text())


@pytest.fixture(scope="module")
def current():
    return json.loads(json.dumps(surface()))


def positional(arguments):
    return list(takewhile(lambda one: not one.startswith("*"), arguments))


def accepts(new, old):
    """Return whether every call that fits the `old` arguments means the same with the `new`."""
    if old is None or new is None:
        return old is None
    # An argument that was required may gain a default.
    new = [name if (name := one.partition("=")[0]) in old else one for one in new]
    return (
        positional(new)[: len(positional(old))] == positional(old)
        and set(old) - {"*"} <= set(new)
        and all("=" in one or one.startswith("*") for one in set(new) - set(old))
    )


@pytest.mark.parametrize("section", RELEASED)
def test_nothing_released_is_gone(current, section):
    assert not RELEASED[section].keys() - current[section].keys()


def test_released_calls_still_work(current):
    pairs = {name: (current["names"].get(name), old) for name, old in RELEASED["names"].items()}
    assert not {name: pair for name, pair in pairs.items() if not accepts(*pair)}


def test_released_flags_remain(current):
    for command, flags in RELEASED["flags"].items():
        assert {flag for flag in flags if flag.startswith("-")} <= set(current["flags"][command])


def test_kernels_keep_their_defaults_and_settings(current):
    """Journal keys leave out what is at its default, so a new default would alias old records."""
    for kernel, defaults in RELEASED["kernel defaults"].items():
        assert defaults.items() <= current["kernel defaults"][kernel].items()
        assert current["kernel grids"][kernel] == RELEASED["kernel grids"][kernel]


def test_the_api_page_lists_every_public_name():
    listed = set(re.findall(r"\w+", " ".join(re.findall(r"`.*?`", read("docs/api.md")))))
    public = {name for package in PACKAGES for name in import_module(package).__all__}
    assert not public - listed


def read(name):
    return (ROOT / name).read_text("utf-8")


def test_importing_is_light_and_reaches_the_subpackages():
    code = (
        "import sys, halting, halting.cli; assert 'numpy' not in sys.modules;"
        "halting.kernels.walk_counts, halting.models.load_model, halting.laplacian.classify"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_reports_load_neither_numba_nor_libsvm():
    found = pkgutil.walk_packages([str(ROOT / "halting" / "report")], "halting.report.")
    modules = ", ".join(module.name for module in found)
    code = f"import sys, {modules}; assert not {{'numba', 'libsvm'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
