import errno
import fcntl
import re
import threading

import pytest

from halting.errors import HaltingError, HaltingWarning
from halting.io import locks


@pytest.fixture(params=["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def no_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(getattr(errno, request.param), request.param)

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.fixture
def marker(tmp_path, no_flock):
    """What a run on another machine leaves when it is killed on a file system without flock."""
    (path := tmp_path / "lock").write_text("4321\nanother-machine\n")
    return path


def test_a_held_lock_refuses_until_it_is_released(tmp_path):
    path = tmp_path / "new" / "lock"
    for _ in range(2):
        with (
            locks.locked(path, "Busy."),
            pytest.raises(HaltingError, match="Busy"),
            locks.locked(path, "Busy."),
        ):
            pass


def test_a_lock_excludes_others_without_flock_too(tmp_path, no_flock):
    test_a_held_lock_refuses_until_it_is_released(tmp_path)
    assert not list((tmp_path / "new").iterdir())


def test_the_refusal_names_a_marker_whose_removal_helps(marker):
    remedy = re.escape(f"delete {marker}")
    with pytest.raises(HaltingError, match=remedy), locks.locked(marker, "Busy."):
        pass
    marker.unlink()
    with locks.locked(marker, "Busy."):
        assert marker.exists()
    assert not marker.exists()


def test_a_wait_names_the_marker_and_ends_with_its_removal(marker, monkeypatch):
    monkeypatch.setattr(locks, "QUIET_WAIT", 0)
    threading.Timer(0.5, marker.unlink).start()
    with pytest.warns(HaltingWarning, match=re.escape(f"delete {marker}")), locks.locked(marker):
        assert "another-machine" not in marker.read_text()
