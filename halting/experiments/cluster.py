"""Running tasks, and blocks of Gram matrices, on a Dask cluster, with no shared file system."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial
from time import monotonic
from typing import Any

from threadpoolctl import threadpool_limits

from halting.arrays import Floats
from halting.errors import HaltingError, HaltingWarning
from halting.experiments.blocks import in_blocks
from halting.experiments.provenance import library_versions, numerical_sources
from halting.kernels.sharing import Pass, RowPass
from halting.selection.workers import Workers

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2
_RESUME = "Finished tasks are saved; run the same command again to resume."


@cache
def _limit_blas() -> None:
    threadpool_limits(1)


def _installation() -> dict[str, str]:
    return library_versions() | {"the numerical sources": numerical_sources()}


def _on_worker(expected: dict[str, str], function: Callable, *args: Any, **kwargs: Any) -> Any:
    """Refuse to compute with other code than that which the journal will name."""
    for name, own in _installation().items():
        if own != expected[name]:
            raise HaltingError(
                f"It has {name} {own}, and this machine has {expected[name]}. Install the same "
                "versions on every machine."
            )
    _limit_blas()
    return function(*args, **kwargs)


def _hold(value: Any) -> Any:
    return value


class _Cluster(Workers):
    remote = True

    def __init__(self, client: Any, address: str, resume: str) -> None:
        self._client, self._address, self._resume = client, address, resume
        self._executor = client.get_executor(pure=False)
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

    def share(self, value: Any) -> Any:
        # As a task's argument the matrix stays with the scheduler, and outlives any worker.
        # Scattered data would be lost with the worker that held it.
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(_hold, value, pure=False)

    def submit(self, fn: Callable, /, *args: Any, **kwargs: Any) -> Future:
        with self._connected():
            return self._executor.submit(partial(_on_worker, _installation(), fn), *args, **kwargs)

    def result(self, future: Future) -> Any:
        from distributed import KilledWorker

        with self._connected():
            error = future.exception()
            if error is None:
                return future.result()
        if isinstance(error, KilledWorker):
            raise HaltingError(
                f"Dask gave up on a task after losing {error.allowed_failures + 1} workers that "
                f"held it. {self._resume} If the workers ran out of memory, give them more, or "
                "fewer threads. If they are often stopped from outside, start the scheduler "
                "with DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=100."
            )
        if isinstance(error, HaltingError):
            raise HaltingError(f"A worker of {self._address} stopped: {error}")
        raise HaltingError(
            f"A worker of {self._address} failed: {error}. Workers need this machine's versions "
            "of halting and its libraries, and enough memory."
        )

    def matrices(self, shared: Pass, kernels: Sequence[Any], progress: bool) -> Iterator[Floats]:
        if isinstance(shared, RowPass):
            return in_blocks(self, shared, kernels, progress)
        # The other kernels take less time than sending their matrices would.
        return super().matrices(shared, kernels, progress)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask reports a lost scheduler in many ways
            raise HaltingError(
                f"Lost the Dask scheduler at {self._address} ({error}). {self._resume}"
            ) from error


@contextmanager
def cluster_executor(address: str, resume: str = _RESUME) -> Iterator[Workers]:
    """Connect to a running scheduler. Workers may join and leave at any time.

    `resume` tells the user how to go on after the cluster has failed.
    """
    try:
        from distributed import Client
    except ImportError:
        raise HaltingError(
            "--scheduler needs Dask. In halting's checkout, run: pip install '.[dask]'"
        ) from None
    # The client logs a traceback for each failure that is reported here in one line.
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HaltingError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client:
        yield _Cluster(client, address, resume)
