"""An append-only file of entries, one JSON object per line."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from halting.errors import HaltingError, HaltingWarning
from halting.io.files import writing
from halting.io.locks import locked
from halting.journal.records import ENTRY, FORMAT, Entry, Record

JOURNAL = "journal.jsonl"
_FORMAT = re.compile(rb'\{\s*"format":\s*(\d+)')


def _parse(line: bytes) -> Entry | None:
    try:
        return ENTRY.validate_json(line)
    except ValidationError:
        return None


def _line(entry: Entry) -> bytes:
    # Records are nearly all of a journal, so their absent fields take no room.
    return entry.model_dump_json(exclude_none=isinstance(entry, Record)).encode() + b"\n"


def read_journal(folder: Path) -> list[Entry]:
    """Return a folder's entries, if any. A last line still being written, or torn, is ignored."""
    path = folder / JOURNAL
    lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n") if path.exists() else []
    entries, damaged = [], []
    for number, line in enumerate(lines, 1):
        if (stated := _FORMAT.match(line)) and int(stated[1]) > FORMAT:
            raise HaltingError(
                f"{path}, line {number}: format {int(stated[1])} is newer than the {FORMAT} that "
                "this version reads. Upgrade halting."
            )
        if entry := _parse(line):
            entries.append(entry)
        elif line.strip() and number < len(lines):
            damaged.append(number)
    if damaged:
        more = f" and {len(damaged) - 1} more" if len(damaged) > 1 else ""
        warnings.warn(
            f"{path}, line {damaged[0]}{more}: damaged, and ignored. "
            "`halting run` computes again whatever is missing.",
            HaltingWarning,
            stacklevel=2,
        )
    return entries


@contextmanager
def open_journal(folder: Path) -> Iterator[tuple[list[Entry], Callable[..., None]]]:
    """Become the folder's only writer. Yields its entries, and a function that appends more."""
    refusal = f"Another run is writing to {folder}. Wait for it, or give another --results-dir."
    path = folder / JOURNAL
    # Unbuffered, so that closing after a failed write does not fail again, without the file's name.
    with locked(folder / "journal.lock", refusal), path.open("a+b", buffering=0) as file:
        entries = read_journal(folder)  # refuses a newer format before anything is repaired
        file.seek(0)
        tail = file.read().rpartition(b"\n")[2]
        if _parse(tail):
            file.write(b"\n")
        elif tail:
            file.truncate(file.tell() - len(tail))

        def append(*new: Entry) -> None:
            lines = b"".join(map(_line, new))
            with writing(path):
                while lines:  # a filling disk takes a part, and refuses the rest
                    lines = lines[file.write(lines) :]

        yield entries, append
        with writing(path):
            os.fsync(file.fileno())
