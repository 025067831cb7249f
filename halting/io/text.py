"""A file to read, wherever it lies: on disk, in a zip, gzipped, or behind a pipe."""

import gc
import gzip
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from charset_normalizer import from_bytes

from halting.errors import HaltingError
from halting.resources import available_memory, format_bytes

# Characters. The longest real lines list a graph's classes, or the neighbours of a hub.
MAX_LINE = 10_000_000
# Bytes of memory that reading takes for each byte of text.
MEMORY_PER_BYTE = 20
# What zipfile and gzip raise for damaged, encrypted and unsupported archives.
UNPACKING_ERRORS = (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)

_BLOCK = 1 << 16
# However short a row is, holding it takes as much memory as if it had this length.
_LEAST_BYTES_PER_LINE = 30
# In order of preference, since most UTF-8 is valid Windows-1252 too. UTF-16 needs its mark.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GARBLED = 0.2  # the library's own limit, which tells Cyrillic, say, from Windows-1252
_NO_TEXT = re.compile("[\0\ud800-\udfff]")  # what bytes that cannot be decoded become
_NOT_UTF8 = 'this is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8 ("CSV UTF-8").'


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """Read rows, which form no cycles, without the collector walking them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def plain_name(name: str) -> str:
    """Return a file's name without ``.gz``."""
    return name[:-3] if name.lower().endswith(".gz") else name


@dataclass(frozen=True)
class File:
    """A file that can be read more than once. `place` is what messages call it."""

    place: str
    opener: Callable[[], IO[Any]]

    @property
    def name(self) -> Path:
        """The file's own name, without ``.gz``."""
        return Path(plain_name(Path(self.place).name))

    @property
    def is_gzipped(self) -> bool:
        """Whether the file's name ends in ``.gz``."""
        return plain_name(self.place) != self.place

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Yield the unpacked bytes as a stream."""
        try:
            with self.opener() as stream:
                yield gzip.GzipFile(fileobj=stream) if self.is_gzipped else stream
        except UNPACKING_ERRORS as error:
            raise HaltingError(f"{self.place} cannot be unpacked: {error}.") from error
        except UnicodeError as error:
            raise HaltingError(f"{self.place}: {_NOT_UTF8}") from error

    def require_room(self, per_byte: float = MEMORY_PER_BYTE) -> None:
        """Refuse a gzipped file that unpacks to more than can be read into the free memory."""
        if not (self.is_gzipped and per_byte):
            return
        # The size that gzip states is that of its last part, modulo 4 GB, so it must be counted.
        room, size, lines = available_memory() / per_byte, 0, 0
        with self.open() as stream:
            while block := stream.read(_BLOCK):
                size, lines = size + len(block), lines + block.count(b"\n")
                if max(size, lines * _LEAST_BYTES_PER_LINE) > room:
                    raise HaltingError(
                        f"{self.place} unpacks to more than {format_bytes(size)} in {lines:,} "
                        "lines, which is as much as can be read into the free memory. Split it, "
                        "or use a larger machine."
                    )

    @cached_property
    def encoding(self) -> str:
        """The encoding of the first block that is not ASCII. `lines` checks the rest."""
        with self.open() as stream:
            blocks = iter(partial(stream.read, _BLOCK), b"")
            sample = bytearray(next((block for block in blocks if not block.isascii()), b""))
            while sample[-1:] >= b"\x80" and len(sample) < MAX_LINE and (more := stream.read(2)):
                sample += more  # up to the end of a character
        matches = from_bytes(bytes(sample), cp_isolation=_ENCODINGS, threshold=math.inf)
        possible = [m.encoding for m in matches if m.encoding != "cp1252" or m.chaos < _GARBLED]
        found = next((name for name in _ENCODINGS if name in possible), "utf_8")
        # What is UTF-8 in part is damaged, or in some other encoding.
        return found if found != "cp1252" or sample.decode(errors="ignore").isascii() else "utf_8"

    def lines(self) -> Iterator[str]:
        """Yield the lines of the text, ending in ``\\n`` whatever the file's own line ends."""
        number, codec = 1, self.encoding.replace("utf_8", "utf_8_sig")
        with self.open() as stream, TextIOWrapper(stream, codec, "surrogateescape") as text:
            while block := text.read(_BLOCK):
                block += text.readline(MAX_LINE)
                if ("\0" in block or not block.isascii()) and (fault := _NO_TEXT.search(block)):
                    line = number + block.count("\n", 0, fault.start())
                    raise HaltingError(f"{self.place}, line {line}: {_NOT_UTF8}")
                lines = StringIO(block).readlines()
                number += len(lines)
                if len(lines[-1]) >= MAX_LINE:
                    limit = f"a line may have at most {MAX_LINE:,} characters"
                    raise HaltingError(f"{self.place}, line {number - 1}: {limit}.")
                yield from lines

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the number and the stripped text of each line that is not blank."""
        stripped = enumerate(map(str.strip, self.lines()), 1)
        return ((number, line) for number, line in stripped if line)
