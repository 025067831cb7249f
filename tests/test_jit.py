"""Compiled code is kept between runs, and never outlives its sources."""

import os
import pkgutil
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from numba.extending import is_jitted

import halting
from halting import jit

CALLEE = """
from halting.jit import compiled

@compiled
def entry(values, place):
    return 2 * values[place]
"""
CALLER = """
import numpy as np
from halting.callee import entry
from halting.jit import compiled

@compiled
def first_after(values, place):
    return entry(values, place + 1)

def show(place):
    print(first_after(np.arange(10, 20)[:3], place))
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with a compiled function that calls one in another file."""
    copy = tmp_path / "halting"
    shutil.copytree(Path(halting.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    (copy / "callee.py").write_text(CALLEE)
    (copy / "caller.py").write_text(CALLER)
    return copy


def call(package, place=0, **variables):
    unset = ("NUMBA_", "XDG_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
    command = [sys.executable, "-c", f"from halting.caller import show; show({place})"]
    return subprocess.run(
        command, cwd=package.parent, env=kept | variables, capture_output=True, text=True
    )


def test_a_changed_callee_gives_the_new_value(package):
    first, second = call(package), call(package)
    assert first.stdout == second.stdout == "22\n"
    assert first.stderr.count("is compiling") == 1 and not second.stderr
    old = set(package.glob("__pycache__/*.nb?"))

    (package / "callee.py").write_text(CALLEE.replace("2 *", "30 *"))
    assert call(package).stdout == "330\n"
    assert old and not any(path.exists() for path in old)


def test_an_install_where_nothing_can_be_written_runs(package):
    # Files in the folders' places stop even root, who ignores permissions.
    (blocked := package / "__pycache__").touch()
    result = call(package, HOME=str(blocked))
    assert result.stdout == "22\n" and "set NUMBA_CACHE_DIR" in result.stderr


def test_bounds_checking_does_not_load_unchecked_code(package):
    assert call(package, 2).stdout == "26\n"
    assert "IndexError" in call(package, 2, NUMBA_BOUNDSCHECK="1").stderr


@pytest.fixture(scope="module")
def loops():
    names = [found.name for found in pkgutil.walk_packages(halting.__path__, "halting.")]
    modules = [import_module(name) for name in names if name != "halting.__main__"]
    return {one for module in modules for one in vars(module).values() if is_jitted(one)}


def test_every_loop_is_stored_under_the_hash_of_its_callees(loops, monkeypatch):
    """A loop compiled by numba's own decorator would fail, as would a callee imported lazily."""
    assert all(isinstance(loop._cache, jit._Cache | jit._NoCache) for loop in loops)
    calls = {
        (loop.__module__, callee.__module__)
        for loop in loops
        for name in loop.py_func.__code__.co_names
        if callable(callee := loop.py_func.__globals__.get(name))
        and getattr(callee, "__module__", "").startswith("halting.")
    }
    assert len(calls) > 10
    digest, source = jit.source_digest.__wrapped__, jit._source
    for caller, callee in calls:
        monkeypatch.setattr(jit, "_source", lambda n, c=callee: "" if n == c else source(n))
        changed = digest(caller)
        monkeypatch.undo()
        assert changed != digest(caller), (caller, callee)
