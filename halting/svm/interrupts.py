"""Ending a fit on Ctrl-C, which compiled code does not hear and only the main thread is told of.

A solver ends once the `max_steps` of its job are set to zero.
"""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import TypeVar

from halting.arrays import Indices

Result = TypeVar("Result")

_POLL_SECONDS = 0.2
_own = threading.local()


class Stop:
    """Ends the fits of some threads, which then raise a `CancelledError`."""

    def __init__(self) -> None:
        self._max_steps: dict[int, Indices] = {}  # of each thread's latest fit
        self._is_set = False

    def obey(self) -> None:
        """Make the calling thread one of those."""
        _own.stop = self

    def set(self) -> None:
        self._is_set = True
        for max_steps in list(self._max_steps.values()):
            max_steps[0] = 0

    def watch(self, solve: Callable[[], Result], max_steps: Indices) -> Result:
        """Solve on the calling thread, whose CPU time a record states."""
        self._max_steps[threading.get_ident()] = max_steps
        if not self._is_set:
            result = solve()
            if not self._is_set:
                return result
        raise CancelledError


def interruptibly(solve: Callable[[], Result], max_steps: Indices, *, obeys: bool) -> Result:
    """Solve, on another thread if this is the main one, and end the fit if the wait is cut short.

    A solver that `obeys` is then waited for. LIBSVM cannot be stopped, only left behind.
    """
    if stop := getattr(_own, "stop", None):
        return stop.watch(solve, max_steps)
    if threading.current_thread() is not threading.main_thread():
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
        while not wait([future], _POLL_SECONDS).done:
            pass
        return future.result()
    finally:
        max_steps[0] = 0
        if obeys and thread.is_alive():
            thread.join()  # Python must not unload BLAS under a running thread
