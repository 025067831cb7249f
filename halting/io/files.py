"""The one way to write a file: whole or not at all, and to the place that its name means."""

import csv
import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from types import SimpleNamespace
from typing import Any, TextIO
from uuid import uuid4

from halting.errors import HaltingError, HaltingWarning

STANDARD_OUTPUT = "standard output"
# Where `-` leads while printing is diverted to standard error.
_reserved: ContextVar[TextIO] = ContextVar("reserved")
_temporaries: set[Path] = set()  # those in use, on any thread

# A spreadsheet runs a cell that starts with one of these, even after spaces.
_FORMULA = re.compile(r"\s*[=+@-]")
# These stay as they are, so that joins work: numbers such as -1, handles such as @home, and
# classes such as + or +/-.
_HARMLESS = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-inf|@\w*|[+/-]+")


def is_standard_output(path: Path | str) -> bool:
    """Return whether a name means this process's standard output."""
    return str(path) in ("-", "/dev/stdout", "/dev/fd/1")


def is_stream(path: Path | str) -> bool:
    """Return whether a name means an open descriptor, a FIFO or a device, and so no stored file."""
    path = Path(path)
    if is_standard_output(path) or str(path).startswith(("/dev/fd/", "/dev/stderr")):
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


def shown(path: Path | str) -> str:
    """Return what messages call an output."""
    return STANDARD_OUTPUT if is_standard_output(path) else str(path)


def output_format(path: Path, formats: Sequence[str]) -> str:
    """Return the one of `formats` that a name ends in. A stream with no such end gets the first.

    >>> [output_format(Path(name), [".csv", ".npy"]) for name in ("K.NPY", "-")]
    ['.npy', '.csv']
    """
    if path.suffix.lower() in formats:
        return path.suffix.lower()
    if is_stream(path):
        return formats[0]
    choice = f"one of {', '.join(formats)}" if len(formats) > 1 else formats[0]
    raise HaltingError(f"{path}: cannot tell the format from this name. End it in {choice}.")


@contextmanager
def reserved_standard_output() -> Iterator[None]:
    """Keep standard output for the file ``-``. Whatever is printed goes to standard error."""
    token = _reserved.set(_reserved.get(sys.stdout))
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _reserved.reset(token)


@contextmanager
def writing(path: Path | str, temporary: Path | None = None) -> Iterator[None]:
    """Make a failed write name `path`. The system names no file, or only the `temporary` one."""
    try:
        yield
    except OSError as error:
        if error.filename and str(error.filename) not in (str(path), str(temporary)):
            raise
        cause = f"cannot be written: {error.strerror or error}"
        raise OSError(error.errno, cause, shown(path)) from error


@contextmanager
def atomic_path(path: Path | str) -> Iterator[Path]:
    """Yield a temporary path whose content goes to `path` if the block succeeds.

    A link's target is written, and a file that exists keeps its mode. A FIFO or a device is written
    to, never replaced, and ``-`` is standard output. Missing parent folders are created. The
    temporary name ends in ``.tmp``, so tell writers their format instead of letting them infer it.
    """
    with (_copying_to if is_stream(path) else _replacing)(Path(path)) as temporary:
        yield temporary


def remove_temporaries() -> None:
    """Remove the unfinished files of a process that is about to end without unwinding."""
    for temporary in _temporaries.copy():
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def _temporary(folder: Path) -> Iterator[Path]:
    _temporaries.add(temporary := folder / f".{uuid4().hex}.tmp")
    try:
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()
        _temporaries.remove(temporary)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    target = _target(path)
    with _temporary(target.parent) as temporary, writing(path, temporary):
        old = target.stat() if target.exists() else None
        # A private file's new content must not be open to others even while it is written.
        # A new file is left to its writer: ext4 is slow to close one that opening truncated.
        if old:
            temporary.touch(0o600)
        yield temporary
        if old:
            with suppress(OSError, AttributeError):  # not ours to give, or Windows
                os.chown(temporary, -1, old.st_gid)
                os.chown(temporary, old.st_uid, -1)
            with suppress(OSError):  # some network file systems have no modes
                shutil.copymode(target, temporary)
        temporary.replace(target)


@contextmanager
def _copying_to(stream: Path) -> Iterator[Path]:
    """Writers may need to seek, and a reader should get nothing of a failed attempt."""
    with _temporary(Path(gettempdir())) as temporary:
        with writing(temporary):
            temporary.touch(0o600, exist_ok=False)
            yield temporary
        with writing(stream), temporary.open("rb") as content:
            if is_standard_output(stream):
                output = _reserved.get(sys.stdout)
                output.flush()
                shutil.copyfileobj(content, output.buffer)
                output.buffer.flush()
            else:
                with stream.open("ab") as file:
                    shutil.copyfileobj(content, file)


def _target(path: Path) -> Path:
    """Return the file that `path` leads to through any links, in a folder that exists."""
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise HaltingError(f"Cannot write {path}: its links form a loop.")
    if target.is_dir():
        raise HaltingError(f"{path} is a folder. Give the name of a file to write.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "Not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise HaltingError(f"Cannot write {path}: {target.parent}: {cause}.") from error
    return target


def require_writable(path: Path) -> None:
    """Find out, before a long computation, whether its result can be saved."""
    if is_standard_output(path):
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise HaltingError(f"Cannot write {path}: it is read-only.")
    if not is_stream(path):
        folder = _target(path).parent
        try:
            TemporaryFile(dir=folder).close()
        except OSError as error:
            raise HaltingError(f"Cannot write {path}: {folder}: {error.strerror}.") from error


def write_bytes(path: Path | str, content: bytes) -> None:
    """Write a file whose content is at hand."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path | str, text: str) -> None:
    """Write UTF-8 text."""
    write_bytes(path, text.encode())


def save_array(temporary: Path, array: Any) -> None:
    """Fill the temporary file of an `atomic_path` in NumPy's ``.npy`` format."""
    import numpy as np  # not at the top, as `halting --help` imports this module

    with temporary.open("wb") as file:
        # Given a real file, NumPy writes in C, and reports a full disk without the cause.
        np.lib.format.write_array(SimpleNamespace(write=file.write), array)


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file. A cell that a spreadsheet would run gets a leading apostrophe."""
    guarded = []

    def as_text(cell: object) -> object:
        if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
            guarded.append(cell)
            return f"'{cell}"
        return cell

    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        # Before Python 3.13, a cell's carriage return is quoted only if it is in the line's end.
        unix = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + "\n"))
        writer = csv.writer(unix, lineterminator="\r\n")
        writer.writerow(map(as_text, header))
        writer.writerows(map(as_text, row) for row in rows)
    if guarded:
        message = f"cells that read as formulas, such as {guarded[0]!r}, start with '."
        warnings.warn(f"{shown(path)}: {message}", HaltingWarning, stacklevel=2)


def file_name(text: str) -> str:
    """Return a user's text as the name of a file or folder.

    >>> file_name("log S (mol/l)"), file_name("../a.b")
    ('log_S_mol_l', 'a_b')
    """
    return "_".join(re.findall(r"[\w-]+", text))[:60] or "_"
