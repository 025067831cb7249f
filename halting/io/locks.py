"""One writer at a time, among threads and processes.

The system releases a lock when its process dies. But where a file system has no ``flock``, as on
some clusters, the lock is marked by its file's existence. filelock clears the marker of a dead
process on the same machine at best, so every message about a held lock says how to go on.
"""

import errno
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock, SoftFileLock, Timeout

from halting.errors import HaltingError, HaltingWarning

# Seconds of waiting that need no explanation.
QUIET_WAIT = 5.0
# What file systems without flock answer. 524 is Linux's own ENOTSUPP, which has no name here.
_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, 524}


def _lacks_flock(folder: Path) -> bool:
    """Try it on another file, since a failed attempt on the lock's would leave a marker."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        with TemporaryFile(dir=folder) as probe:
            fcntl.flock(probe.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno in _NO_FLOCK
    return False


@contextmanager
def locked(path: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold the lock file `path`. If another holds it, wait, or with a `refusal` raise that."""
    remedy = (
        "If no other run is active, one was killed on a file system without flock: "
        f"delete {path} to go on."
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = (SoftFileLock if _lacks_flock(path.parent) else FileLock)(path)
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
