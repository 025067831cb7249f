"""The cores and memory that this process may use."""

import os
from pathlib import Path

import psutil

from halting.errors import HaltingError

_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


def job_count(n_jobs: int | None) -> int:
    """Return a number of threads: None or -1 means every core, -2 all but one, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if n_jobs == 0:
        raise HaltingError("n_jobs is 0. Give a positive number, or -1 for every core.")
    n_jobs = -1 if n_jobs is None else n_jobs
    return n_jobs if n_jobs > 0 else max(1, (cores or 1) + 1 + n_jobs)


def available_memory() -> int:
    """Return the bytes that can be allocated without swapping or passing a container's limit."""
    available = psutil.virtual_memory().available
    limit = _CGROUP_LIMIT.read_text().strip() if _CGROUP_LIMIT.exists() else ""
    return min(available, int(limit)) if limit.isdigit() else available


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
