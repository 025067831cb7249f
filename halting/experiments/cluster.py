"""Running tasks on a Dask cluster, with no shared file system."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from time import monotonic
from typing import Any

from threadpoolctl import threadpool_limits

from halting.arrays import Floats
from halting.errors import HaltingError, HaltingWarning
from halting.experiments.executors import Executor
from halting.experiments.experiment import library_versions
from halting.journal.records import Scores
from halting.selection.validation import evaluate

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2


@cache
def _limit_blas() -> None:
    threadpool_limits(1)


def _evaluate_on_worker(versions: dict[str, str], *arguments: Any) -> Scores:
    """Refuse to compute under other libraries than those that the journal will name."""
    for name, own in library_versions().items():
        if own != versions[name]:
            raise HaltingError(f"it has {name} {own}, and this machine has {versions[name]}")
    _limit_blas()
    return evaluate(*arguments)


def _hold(gram: Floats) -> Floats:
    return gram


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._slots, self._counted = -1, -float("inf")

    def slots(self) -> int:
        if monotonic() - self._counted > _RECOUNT_SECONDS:
            with self._connected():
                slots = sum(self._client.nthreads().values())
            if slots == 0 and self._slots != 0:
                message = f"{self._address} has no workers. Waiting for one to join."
                warnings.warn(message, HaltingWarning, stacklevel=2)
            self._slots, self._counted = slots, monotonic()
        return max(self._slots, 1)

    def share(self, gram: Floats) -> Any:
        # As a task's argument the matrix stays with the scheduler, and outlives any worker.
        # Scattered data would be lost with the worker that held it.
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_hold, gram, pure=False)

    def submit(self, gram: Any, *arguments: Any, on_done: Callable[[Any], None]) -> Any:
        with self._connected():
            future = self._client.submit(
                _evaluate_on_worker, library_versions(), gram, *arguments, pure=False
            )
        future.add_done_callback(on_done)
        return future

    def result(self, future: Any) -> Scores:
        with self._connected():
            error = future.exception()
            if error is None:
                return future.result()
        raise HaltingError(
            f"A worker of {self._address} failed: {error}. Workers need this machine's versions "
            "of halting and its libraries, and the memory that --dry-run states."
        )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask reports a lost scheduler in many ways
            raise HaltingError(
                f"Lost the Dask scheduler at {self._address} ({error}). Finished tasks are saved; "
                "run the same command again to resume."
            ) from error


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    """Connect to a running scheduler. Workers may join and leave at any time."""
    try:
        from distributed import Client
    except ImportError:
        raise HaltingError(
            "--scheduler needs Dask. In halting's checkout, run: pip install '.[dask]'"
        ) from None
    # The client logs a traceback for each failure that is reported here in one line.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HaltingError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client:
        yield _Cluster(client, address)
