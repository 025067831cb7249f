"""Keeps every test away from the user's data folder and from the real download hosts."""

import socket
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
LOCAL_HOSTS = (None, "", "localhost", "127.0.0.1", "::1", "0.0.0.0", socket.gethostname())


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    root = tmp_path_factory.mktemp("isolated")
    (root / "mirror").mkdir()
    monkeypatch.setenv("HALTING_DATA_DIR", str(root / "data"))
    monkeypatch.setenv("HALTING_MIRROR", str(root / "mirror"))
    monkeypatch.setenv("no_proxy", "*")
    resolve = socket.getaddrinfo

    def resolve_locally(host, *arguments, **options):
        assert host in LOCAL_HOSTS, f"A test tried to reach {host}."
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_locally)


@pytest.fixture
def shared(isolated, monkeypatch):
    """The optional folder of real datasets and reference values, set as the mirror."""
    if not (SHARED / "datasets").is_dir():
        pytest.skip("needs ../shared with the real datasets")
    monkeypatch.setenv("HALTING_MIRROR", str(SHARED / "datasets"))
    return SHARED
