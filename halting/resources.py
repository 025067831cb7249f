"""The cores and memory that this process may use.

Containers and batch systems set their limits through Linux's control groups. A limit may stand on
the process's own group or on any group above it, in version 1 or 2 of the interface.
"""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

from halting.errors import HaltingError

_MEMBERSHIP = Path("/proc/self/cgroup")
_HIERARCHIES = Path("/sys/fs/cgroup")
# The entries of memory.stat, in version 2 and in version 1, that count memory which the system
# cannot take back. It does take back cached files, which the plain usage includes.
_HELD = ("anon", "shmem"), ("total_rss", "total_shmem")


def job_count(n_jobs: int | None) -> int:
    """Return a number of threads: None or -1 means every core, -2 all but one, and so on."""
    if n_jobs == 0:
        raise HaltingError("n_jobs is 0. Give a positive number, or -1 for every core.")
    n_jobs = -1 if n_jobs is None else n_jobs
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def available_memory() -> int:
    """Return the bytes that can be allocated without swapping or passing a limit."""
    return max(0, min([psutil.virtual_memory().available, *_memory_left()]))


def _cores() -> int:
    from joblib import cpu_count  # not at the top, as it loads NumPy

    # joblib reads the affinity and a container's quota, but not the quota of a nested group.
    counts = [cpu_count()]
    for group in _groups("cpu"):
        quota = _words(group, "cpu.max") or _words(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2 and quota[0].isdigit():  # no quota is "max" or -1
            counts.append(math.ceil(int(quota[0]) / int(quota[1])))
    return min(counts)


def _memory_left() -> Iterator[int]:
    """Yield what is left under each limit: those of the control groups, and ``ulimit``."""
    for group in _groups("memory"):
        for name, held in zip(("memory.max", "memory.limit_in_bytes"), _HELD, strict=True):
            if (limit := "".join(_words(group, name))).isdigit():
                words = _words(group, "memory.stat")
                usage = dict(zip(words[::2], words[1::2], strict=True))
                yield int(limit) - sum(int(usage.get(key, 0)) for key in held)
    if psutil.LINUX:
        process = psutil.Process()
        for kind, used in ((psutil.RLIMIT_AS, "vms"), (psutil.RLIMIT_DATA, "data")):
            if (allowed := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield allowed - getattr(process.memory_info(), used)


@cache
def _groups(controller: str) -> list[Path]:
    """Return the folders of this process's control group and of those above it."""
    folders: list[Path] = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        # Version 2 has one hierarchy, which names no controller.
        if not controllers or controller in controllers.split(","):
            root, own = _HIERARCHIES / (controllers and controller), Path(name.lstrip("/"))
            folders += [root / group for group in (own, *own.parents)]
    return folders


def _words(group: Path, *names: str) -> list[str]:
    """Return the words in a group's files, or none if this process cannot see them."""
    try:
        return [word for name in names for word in (group / name).read_text().split()]
    except OSError:
        return []


def format_bytes(size: float) -> str:
    """Return a size such as ``135 MB`` or ``2.4 GB``."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def require_memory(size: float, what: str, remedy: str = "") -> None:
    """Refuse, before any work is done, an allocation of `size` bytes that cannot fit."""
    available = available_memory()
    if size > available:
        raise HaltingError(
            f"{what} needs {format_bytes(size)} of memory, "
            f"but {format_bytes(available)} is available. {remedy}".rstrip()
        )
