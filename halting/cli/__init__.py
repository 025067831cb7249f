"""The ``halting`` command. Each subcommand is the attribute ``command`` of a module here.

Those modules import the library inside their functions, so that ``--help`` is instant.
"""

import logging
import warnings
from importlib import import_module
from typing import Any

import click

from halting import __version__
from halting.errors import HaltingError
from halting.io.files import STANDARD_OUTPUT

COMMANDS = (
    "download",
    "stats",
    "kernel",
    "diagnose",
    "run",
    "plot",
    "table",
    "compare",
    "train",
    "predict",
    "explain",
    "laplacian",
)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


class _Echo(logging.Handler):
    """Prints the readers' line on each file."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


class _Commands(click.Group):
    """Loads subcommands on demand, and turns expected failures into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"halting.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        reading, echo = logging.getLogger("halting.reading"), _Echo()
        reading.setLevel(logging.INFO)
        reading.addHandler(echo)
        ctx.call_on_close(lambda: reading.removeHandler(echo))
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except HaltingError as error:
                raise click.ClickException(str(error)) from error
            except OSError as error:
                if isinstance(error, BrokenPipeError) and error.filename in (None, STANDARD_OUTPUT):
                    raise  # a reader such as `head` has had enough, and click ends quietly
                place = f"{error.filename}: " if error.filename else ""
                raise click.ClickException(f"{place}{error.strerror or error}") from error
            except MemoryError as error:
                raise click.ClickException(f"Out of memory. {error}".rstrip()) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="halting")
def main() -> None:
    """Walk kernels between graphs, and a reproduction of "Halting in Random Walk Kernels"."""
