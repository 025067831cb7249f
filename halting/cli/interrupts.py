"""Ending a command on Ctrl-C, SIGTERM or SIGHUP: soon, with no temporary file left behind.

Each signal raises `KeyboardInterrupt`, so that locks are released. The exit code is 128 plus the
signal's number, as shells give it.
"""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn

import click

from halting.io.files import remove_temporaries

_SIGNALS = [one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP")]
# How long a command may take to end by itself. Other libraries' compiled code may hear no signal.
_GRACE_SECONDS = 1.5
_received: list[int] = []


def stop_at_once(message: str = "") -> NoReturn:
    """End the process. A normal exit would wait for the fits in progress, perhaps for minutes."""
    remove_temporaries()
    os._exit(_farewell(message))


def _farewell(message: str = "") -> int:
    """Say that the command has stopped, and return its exit code."""
    with suppress(OSError):  # after SIGHUP there is no terminal
        click.echo(f"\nStopped. {message}".rstrip(), err=True)
    return 128 + (_received[0] if _received else signal.SIGINT)


@contextmanager
def interruptible() -> Iterator[None]:
    """Run a command in this block."""
    _received.clear()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(_watched())
            for number in _SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    stack.callback(signal.signal, number, signal.signal(number, _interrupt))
        try:
            yield
        except BaseException as error:
            # An import that is interrupted may raise something else.
            if _received or isinstance(error, KeyboardInterrupt):
                raise SystemExit(_farewell()) from None
            raise


def _interrupt(number: int, _: Any) -> NoReturn:
    _received.append(number)
    raise KeyboardInterrupt


@contextmanager
def _watched() -> Iterator[None]:
    """End the process from another thread, if this block goes on long after a signal."""
    (reader, writer), ended = socket.socketpair(), threading.Event()

    def watch() -> None:
        with reader:
            while heard := reader.recv(1):
                if heard[0] in _SIGNALS and not ended.wait(_GRACE_SECONDS):
                    _received.append(heard[0])
                    stop_at_once()

    with writer:
        writer.setblocking(False)
        threading.Thread(target=watch, daemon=True).start()
        usual = signal.set_wakeup_fd(writer.fileno())
        try:
            yield
        finally:
            ended.set()
            signal.set_wakeup_fd(usual)
