"""Where tasks run. A record is the same on any executor and any number of threads."""

from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from halting.resources import job_count


class Workers(Executor):
    """An executor that also knows how busy to be kept, and how to hand tasks a large value."""

    remote = False

    def slots(self) -> int:
        """Return how many tasks can run at once, now."""
        return 1

    def share(self, value: Any) -> Any:
        """Return what to submit in place of a value that many tasks use."""
        return value

    def result(self, future: Future) -> Any:
        """Return the value of a future that has ended, or raise its failure."""
        return future.result()


class _Threads(ThreadPoolExecutor, Workers):
    def slots(self) -> int:
        return self._max_workers


@contextmanager
def local_executor(n_jobs: int | None) -> Iterator[Workers]:
    """Run tasks on threads, which share the Gram matrices; the solvers release the GIL."""
    threads = _Threads(job_count(n_jobs))
    # A threaded BLAS would compete with the tasks, and round differently with each core count.
    with threadpool_limits(1):
        try:
            yield threads
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
