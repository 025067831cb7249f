"""The import path under which the manual first showed `halting.journal.runs`."""

from halting.journal.runs import StoredRun, load_run, load_runs

__all__ = ["StoredRun", "load_run", "load_runs"]
