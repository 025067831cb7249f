"""One writer at a time, among threads and processes.

The system releases a lock when its process dies. But where a file system has no ``flock``, as on
some clusters, filelock marks the lock by its file's existence. It clears the marker of a dead
process on the same machine at best, so every message about a held lock says how to go on.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from halting.errors import HaltingError, HaltingWarning

# Seconds of waiting that need no explanation.
QUIET_WAIT = 5.0


@contextmanager
def locked(path: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold the lock file `path`. If another holds it, wait, or with a `refusal` raise that."""
    remedy = (
        "If no other run is active, one was killed on a file system without flock: "
        f"delete {path} to go on."
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0 if refusal else QUIET_WAIT)
    except Timeout:
        if refusal:
            raise HaltingError(f"{refusal} {remedy}") from None
        message = f"Waiting for another run that writes to {path.parent}. {remedy}"
        warnings.warn(message, HaltingWarning, stacklevel=3)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
