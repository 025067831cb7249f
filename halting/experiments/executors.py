"""Where tasks run. A record is the same on any executor and any number of threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from halting.arrays import Floats
from halting.journal.records import Scores
from halting.resources import job_count
from halting.selection.validation import evaluate


class Executor(Protocol):
    """Runs `evaluate` somewhere."""

    def slots(self) -> int:
        """Return how many tasks can run at once, now."""

    def share(self, gram: Floats) -> Any:
        """Return a handle by which tasks can use a Gram matrix."""

    def submit(self, gram: Any, *arguments: Any, on_done: Callable[[Any], None]) -> Any:
        """Start `evaluate`, and return a future, which `on_done` receives when it ends."""

    def result(self, future: Any) -> Scores:
        """Return the scores of a future that has ended."""


class _Threads:
    def __init__(self, n_jobs: int) -> None:
        self._n_jobs, self.pool = n_jobs, ThreadPoolExecutor(n_jobs)

    def slots(self) -> int:
        return self._n_jobs

    def share(self, gram: Floats) -> Floats:
        return gram

    def submit(self, gram: Any, *arguments: Any, on_done: Callable[[Any], None]) -> Any:
        future = self.pool.submit(evaluate, gram, *arguments)
        future.add_done_callback(on_done)
        return future

    def result(self, future: Any) -> Scores:
        return future.result()


@contextmanager
def local_executor(n_jobs: int | None) -> Iterator[Executor]:
    """Run tasks on threads, which share the Gram matrices; the solvers release the GIL."""
    threads = _Threads(job_count(n_jobs))
    # A threaded BLAS would compete with the tasks, and round differently with each core count.
    with threadpool_limits(1):
        try:
            yield threads
        finally:
            threads.pool.shutdown(wait=False, cancel_futures=True)
