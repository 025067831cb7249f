"""Ending a command on Ctrl-C."""

import os
from typing import NoReturn

import click


def stop_at_once(message: str) -> NoReturn:
    """End the process. A normal exit would wait for the fits in progress, perhaps for minutes."""
    click.echo(f"\nStopped. {message}", err=True)
    os._exit(130)
