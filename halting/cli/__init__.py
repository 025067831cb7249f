"""The ``halting`` command. Each subcommand is ``NAME_command`` in a module here.

Those modules import the library inside their functions, so that ``--help`` is instant.
"""

import codecs
import logging
import sys
import unicodedata
import warnings
from functools import partial
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from halting import __version__
from halting.cli.interrupts import interruptible
from halting.errors import HaltingError
from halting.io.files import STANDARD_OUTPUT

# Each command's module, in the order of --help.
COMMANDS = {
    "download": "datasets",
    "stats": "datasets",
    "kernel": "kernel",
    "diagnose": "diagnose",
    "run": "run",
    "folds": "run",
    "plot": "results",
    "table": "results",
    "compare": "results",
    "train": "models",
    "predict": "models",
    "explain": "models",
    "laplacian": "laplacian",
}
# Our symbols, for a terminal or a pipe whose encoding lacks them.
_SPELLINGS = dict(zip("−–′×†•◦", "--'x+*o", strict=True)) | {
    "≈": "~",
    "≤": "<=",
    "≥": ">=",
    "±": "+/-",
    "→": "->",
    "…": "...",
    "ᵏ": "^k",
    "²": "^2",
}


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Print a warning once, though each of several columns may give it."""
    if str(message) not in shown:
        shown.add(str(message))
        click.echo(f"Warning: {message}", err=True)


class _Echo(logging.Handler):
    """Prints the readers' line on each file."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


def _spell_out(error: Any) -> tuple[str, int]:
    """Replace a character that cannot be encoded: λ by "lambda", and a rare one by its escape."""
    char = error.object[error.start]
    if "Α" <= char <= "ω" and (name := unicodedata.name(char, "")):
        word = name.split()[-1].replace("LAMDA", "LAMBDA")
        return word.lower() if char.islower() else word.title(), error.start + 1
    return _SPELLINGS.get(char, ascii(char)[1:-1]), error.start + 1


def _refuse_repeats(command: click.Command, parent: click.Context, words: list[str]) -> None:
    """Refuse a flag of which click would keep only the last value. `words` start with the name."""
    context = click.Context(command, parent, words[0], resilient_parsing=True)
    _, rest, given = command.make_parser(context).parse_args(words[1:])
    for flag in given:
        if not isinstance(flag, click.Option) or flag.multiple or given.count(flag) == 1:
            continue
        if not (flag.is_flag or flag.count):
            context.fail(f"{flag.opts[0]} takes one value, but is given {given.count(flag)} times.")
        if {*flag.opts} & {*words} and {*flag.secondary_opts} & {*words}:
            context.fail(f"{flag.opts[0]} and {flag.secondary_opts[0]} are opposites. Give one.")
    if isinstance(command, click.Group) and rest and (own := command.get_command(context, rest[0])):
        _refuse_repeats(own, context, rest)


class _Commands(click.Group):
    """Loads subcommands on demand, and turns expected failures into one line."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        codecs.register_error("halting", _spell_out)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, TextIOWrapper):
                stream.reconfigure(errors="halting")
        return super().main(*args, **kwargs)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(command, ctx, args)
        return name, command, rest

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"halting.cli.{COMMANDS[cmd_name]}"), f"{cmd_name}_command")

    def invoke(self, ctx: click.Context) -> Any:
        reading, echo = logging.getLogger("halting.reading"), _Echo()
        reading.setLevel(logging.INFO)
        reading.addHandler(echo)
        ctx.call_on_close(lambda: reading.removeHandler(echo))
        with interruptible(), warnings.catch_warnings():
            warnings.showwarning = partial(_show_warning, set())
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
