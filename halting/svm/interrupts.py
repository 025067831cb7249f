"""Ending a fit on Ctrl-C, which compiled code does not hear and only the main thread is told of."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import TypeVar

from halting.arrays import Indices

Result = TypeVar("Result")

_POLL_SECONDS = 0.2
_own = threading.local()


def obey(stop: threading.Event) -> None:
    """Let the calling thread's fits end with a `CancelledError` once `stop` is set."""
    _own.stop = stop


def interruptibly(solve: Callable[[], Result], max_steps: Indices, *, obeys: bool) -> Result:
    """Solve on another thread. If the wait is cut short, set the solver's `max_steps` to zero.

    A solver that `obeys` is waited for. LIBSVM cannot be stopped, only left behind.
    """
    stop = getattr(_own, "stop", None)
    if stop is None and threading.current_thread() is not threading.main_thread():
        return solve()
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(solve())
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    try:
        thread.start()
        while not (stop and stop.is_set()):
            if wait([future], _POLL_SECONDS).done:
                return future.result()
        raise CancelledError
    finally:
        max_steps[0] = 0
        if obeys and thread.is_alive():
            thread.join()  # Python must not unload BLAS under a running thread
