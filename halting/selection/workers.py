"""Where tasks run. A record is the same on any executor and any number of threads."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from halting.arrays import Floats
from halting.kernels.sharing import Pass
from halting.resources import job_count
from halting.svm.interrupts import Stop

Tag = TypeVar("Tag")

# Waking up this often notices workers that have joined, or a lost scheduler.
_WAKE_SECONDS = 1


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

    def completed(self, submissions: Iterable[tuple[Tag, Future]]) -> Iterator[tuple[Tag, Any]]:
        """Yield each tag with its result, as they finish.

        The next submission is asked for only while few wait, so few of their arguments are held.
        """
        running: dict[Future, Tag] = {}

        def collect(timeout: float) -> Iterator[tuple[Tag, Any]]:
            for future in wait(running, timeout, FIRST_COMPLETED).done:
                yield running.pop(future), self.result(future)

        for tag, future in submissions:
            running[future] = tag
            yield from collect(0)
            while len(running) >= 2 * self.slots() + 2:
                yield from collect(_WAKE_SECONDS)
        while running:
            self.slots()  # says so if the cluster is gone, or has no workers
            yield from collect(_WAKE_SECONDS)

    def matrices(self, shared: Pass, kernels: Sequence[Any], progress: bool) -> Iterator[Floats]:
        """Yield the Gram matrices of one pass, which has threads of its own."""
        return shared.matrices(kernels, progress)


class _Threads(ThreadPoolExecutor, Workers):
    def slots(self) -> int:
        return self._max_workers


@contextmanager
def local_executor(n_jobs: int | None) -> Iterator[Workers]:
    """Run tasks on threads, which share the Gram matrices; the solvers release the GIL."""
    stop = Stop()
    threads = _Threads(job_count(n_jobs), initializer=stop.obey)
    try:
        yield threads
    finally:
        stop.set()
        threads.shutdown(wait=False, cancel_futures=True)
