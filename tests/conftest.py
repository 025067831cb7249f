"""Keeps every test away from the user's data folder and from the real download hosts."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    root = tmp_path_factory.mktemp("isolated")
    (root / "mirror").mkdir()
    monkeypatch.setenv("HALTING_DATA_DIR", str(root / "data"))
    monkeypatch.setenv("HALTING_MIRROR", str(root / "mirror"))


@pytest.fixture
def shared(isolated, monkeypatch):
    """The optional folder of real datasets and reference values, set as the mirror."""
    if not (SHARED / "datasets").is_dir():
        pytest.skip("needs ../shared with the real datasets")
    monkeypatch.setenv("HALTING_MIRROR", str(SHARED / "datasets"))
    return SHARED
