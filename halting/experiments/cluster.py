"""Running tasks, and blocks of Gram matrices, on a Dask cluster, with no shared file system."""

import inspect
import logging
import pickle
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

_RECOUNT_SECONDS = 2
_RESUME = "Finished tasks are saved; run the same command again to resume."


def _installation() -> dict[str, str]:
    return library_versions() | {"the numerical sources": numerical_sources()}


def _packed(value: Any) -> list[bytes | bytearray]:
    """Return a value as plain bytes. Its arrays lie apart, so that tasks can share them."""
    arrays: list[pickle.PickleBuffer] = []
    header = pickle.dumps(value, 5, buffer_callback=arrays.append)
    return [header, *(bytearray(array.raw()) for array in arrays)]


def _on_worker(expected: dict[str, str], parts: list) -> tuple[str, object, object]:
    """Call the first of the packed `parts` on the others. Return the worker, failure and value.

    Dask shuts down a worker that cannot unpickle a task. So a task names nothing of ours: this
    function travels as source text, and may use no global name.
    """
    import pickle

    from distributed import get_worker

    worker = get_worker()
    name = worker.address if worker.name == worker.address else f"{worker.name} ({worker.address})"
    try:
        from halting.experiments.cluster import _installation

        installation = _installation()
    except ImportError as error:
        return name, f"It lacks halting, or a library that halting needs ({error}).", None
    for key, own in installation.items():  # the journal will name the code that is `expected`
        if own != expected.get(key):
            return name, f"It has {key} {own}, and this machine has {expected.get(key)}.", None
    from halting.experiments.cluster import _limit_blas

    try:
        _limit_blas()
        function, *arguments = (pickle.loads(head, buffers=arrays) for head, *arrays in parts)
        return name, None, function(*arguments)
    except Exception as error:
        return name, error, None


@cache
def _limit_blas() -> None:
    threadpool_limits(1)


class _Cluster(Workers):
    remote = True

    def __init__(self, client: Any, address: str, resume: str) -> None:
        self._client, self._address, self._resume = client, address, resume
        self._source = inspect.getsource(_on_worker)
        self._slots, self._counted = -1, -float("inf")

    def check_workers(self) -> None:
        """Refuse an unfit worker now, and not after hours. Every task checks its own again."""
        with self._connected():
            addresses = list(self._client.nthreads())
        probes = (self._send([int], workers=[one], allow_other_workers=True) for one in addresses)
        list(self.completed(enumerate(probes)))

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
            return self._client.submit(list, _packed(value), pure=False)

    def submit(self, fn: Callable, /, *args: Any, **kwargs: Any) -> Future:
        return self._send([partial(fn, **kwargs), *args])

    def _send(self, call: list[Any], **placement: Any) -> Future:
        from distributed import Future as Shared

        parts = [part if isinstance(part, Shared) else _packed(part) for part in call]
        names = {"source": self._source, "expected": _installation(), "parts": parts}
        with self._connected():
            executor = self._client.get_executor(pure=False, **placement)
            return executor.submit(eval, "exec(source) or _on_worker(expected, parts)", names)

    def result(self, future: Future) -> Any:
        from distributed import KilledWorker

        with self._connected():
            lost = future.exception()
            name, error, value = ("", lost, None) if lost else future.result()
        if error is None:
            return value
        worker = f"The worker {name}" if name else f"A worker of {self._address}"
        if isinstance(error, str):
            raise HaltingError(
                f"{worker} is refused, and left running. {error} Install the same versions on "
                f"every machine, or take that worker out of the cluster. {self._resume}"
            )
        if isinstance(error, KilledWorker):
            raise HaltingError(
                f"Dask gave up on a task after losing {error.allowed_failures + 1} workers that "
                f"held it. {self._resume} If the workers ran out of memory, give them more, or "
                "fewer threads. If they are often stopped from outside, start the scheduler "
                "with DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=100."
            )
        if isinstance(error, HaltingError):
            raise HaltingError(f"{worker} stopped: {error}")
        raise HaltingError(f"{worker} failed: {error} ({type(error).__name__}). {self._resume}")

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
def cluster_executor(address: str, resume: str = _RESUME, timeout: float = 10) -> Iterator[Workers]:
    """Connect to a running scheduler. Workers may join and leave at any time.

    `resume` tells the user how to go on after the cluster has failed. The scheduler has
    `timeout` seconds to answer.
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
        client = Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HaltingError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client:
        cluster = _Cluster(client, address, resume)
        cluster.check_workers()
        yield cluster
