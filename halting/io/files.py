"""Writing files whole or not at all."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from halting.errors import HaltingError, HaltingWarning

# What a spreadsheet would run. Names such as -1 or @home are left as they are, so that joins work.
_FORMULA = re.compile(r"=|[-+@].*[(|!]", re.DOTALL)


@contextmanager
def atomic_path(path: Path | str) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds, and is removed if not.

    The temporary name ends in ``.tmp``, so tell writers their format instead of letting them
    infer it. Missing parent folders are created.
    """
    path = Path(path)
    if path.is_dir():
        raise HaltingError(f"{path} is a folder. Give the name of a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid4().hex}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path | str, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file. A cell that a spreadsheet would run gets a leading apostrophe."""
    guarded = []

    def as_text(cell: object) -> object:
        if isinstance(cell, str) and _FORMULA.match(cell):
            guarded.append(cell)
            return f"'{cell}"
        return cell

    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(as_text, row) for row in rows)
    if guarded:
        message = f"{path}: cells that read as formulas, such as {guarded[0]!r}, start with '."
        warnings.warn(message, HaltingWarning, stacklevel=2)


def require_writable(path: Path) -> None:
    """Find out, before a long computation, whether its result can be saved."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        cause = "Not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise HaltingError(f"Cannot write {path}: {path.parent}: {cause}.") from error
