"""Where commands write."""

from pathlib import Path

import click

from halting.errors import HaltingError
from halting.io.files import require_writable


def require_new_output(output: Path, *inputs: Path | str | None) -> None:
    """Refuse an output that is one of the command's inputs, or that cannot be written."""
    given = click.get_current_context().params
    sources = [Path(path) for path in (given["dataset"], given["class_file"], *inputs) if path]
    tables, members = (
        ("edges", "vertices", "nodes", "classes"),
        (".graphml", ".txt", ".label", ".list"),
    )
    readable = output.stem.lower() in tables or output.suffix.lower() in members
    for source in filter(Path.exists, sources):
        is_member = readable and output.resolve().is_relative_to(source.resolve())
        if output.exists() and (is_member or output.samefile(source)):
            raise HaltingError(f"{output} is an input of this command. Give another output.")
    require_writable(output)
