"""The options that name a command's outputs, and the check that they replace no input."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from halting.errors import HaltingError
from halting.io.files import (
    is_standard_output,
    is_stream,
    require_writable,
    reserved_standard_output,
    shown,
)

# What the readers take from a dataset's folder. Other files there, such as K.csv, are outputs.
_MEMBER_STEMS = ("edges", "vertices", "nodes", "classes")
_MEMBER_SUFFIXES = (".graphml", ".txt", ".label", ".list", ".mtx")


class _Output(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path: Any = super().convert(value, param, ctx)
        if ctx and is_standard_output(path):
            ctx.with_resource(reserved_standard_output())
        return path


# The type of every option that names a file to write. With `-`, printing goes to standard error.
OUTPUT = _Output(dir_okay=False, readable=False, allow_dash=True, path_type=Path)


def output_option(text: str, *, required: bool = True) -> Callable[..., Any]:
    """Return the option ``--output``, with `text` as its help."""
    described = f"{text} Give - for standard output."
    return click.option("--output", "-o", required=required, type=OUTPUT, help=described)


def require_new_output(output: Path, *inputs: Path | str | None) -> None:
    """Refuse an output that is an input or another output of the command, or is not writable.

    Call it for every output and side file before the work starts. It knows the dataset, the class
    file and every parameter of type ``click.Path(exists=True)``. Pass any other `inputs`.
    """
    context = click.get_current_context()
    place = shown(output) if is_standard_output(output) else os.path.realpath(output)
    taken = context.meta.setdefault(__name__, set())
    if place in taken and place != os.devnull:
        raise HaltingError(f"{shown(output)} is given for two outputs. Give two names.")
    taken.add(place)
    if output.exists() and not is_stream(output):
        for source in filter(None, (*_declared_inputs(context), *inputs)):
            if any(map(output.samefile, _files(Path(source).expanduser()))):
                raise HaltingError(f"{output} is an input of this command. Give another output.")
    require_writable(output)


def _declared_inputs(context: click.Context) -> Iterator[Path | str | None]:
    given = context.params
    for parameter in context.command.params:
        if isinstance(parameter.type, click.Path) and parameter.type.exists:
            value = given[str(parameter.name)]
            yield from value if isinstance(value, tuple) else [value]
    yield given.get("class_file")
    if dataset := given.get("dataset"):
        from halting.datasets.download import local_copies

        yield dataset
        yield from local_copies(str(dataset), given.get("data_dir"), given.get("mirror"))


def _files(source: Path) -> list[Path]:
    """Return the files that reading `source` may open."""
    if not source.is_dir():
        return [source] if source.exists() else []
    return [
        path
        for path in (*source.glob("*"), *source.glob("*/*"))
        for plain in [Path(path.name.lower().removesuffix(".gz"))]
        if (plain.stem in _MEMBER_STEMS or plain.suffix in _MEMBER_SUFFIXES) and path.is_file()
    ]
