"""Opening a file, a workbook, or the files of a folder or zip. Nothing is ever extracted."""

import csv
import re
import warnings
from collections.abc import Iterable
from functools import partial
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZipFile

from halting.errors import HaltingError
from halting.io.tables import trimmed
from halting.io.text import MEMORY_PER_BYTE, UNPACKING_ERRORS, File, plain_name
from halting.resources import format_bytes, require_memory

# Bytes. Asking for the free memory takes longer than reading one of thousands of small members.
_ALWAYS_FITS = 1_000_000
_MAX_SHEET_ROWS = 1 << 20  # Excel's own limit


class Archive:
    """The visible files of a zip, or of a folder and its direct subfolders.

    `shown` is what messages call it. `names` are relative paths with forward slashes.
    """

    def __init__(self, path: Path, shown: str | None = None) -> None:
        self.path, self.shown = path, shown or str(path)
        self._zip = None
        if path.is_dir():
            files = [file for pattern in ("*", "*/*") for file in path.glob(pattern)]
            names = [file.relative_to(path).as_posix() for file in files if file.is_file()]
        else:
            try:
                self._zip = ZipFile(path)
            except (*UNPACKING_ERRORS, UnicodeDecodeError) as error:
                raise HaltingError(f"{self.shown} is not a zip file, or is cut off.") from error
            names = [member.filename for member in self._zip.infolist() if not member.is_dir()]
        self.names = sorted(
            name for name in names if not re.search(r"(^|/)(\.(?!/)|__MACOSX)", name)
        )

    @property
    def stem(self) -> str:
        """The name of the folder, or of the zip without its suffix."""
        return self.path.stem if self._zip else self.path.resolve().name

    def place(self, name: str) -> str:
        """Return what messages call a member."""
        return f"{self.shown}/{name}"

    def find(self, *patterns: str) -> list[str]:
        """Return the members whose name, in lower case and without .gz, matches a pattern."""
        plain = {name: PurePosixPath(plain_name(name).lower()) for name in self.names}
        return [name for name, path in plain.items() if any(map(path.match, patterns))]

    def find_one(self, *patterns: str) -> str | None:
        """Return the member that matches, if any; several are refused."""
        found = self.find(*patterns)
        if len(found) > 1:
            both = f"{self.shown} holds both {found[0]} and {found[1]}"
            raise HaltingError(f"{both}. Give a folder or zip with one dataset in it.")
        return found[0] if found else None

    def file(self, name: str, per_byte: float = MEMORY_PER_BYTE) -> File:
        """Return a member, which can be read while the archive is open."""
        opener: Any = partial(self._zip.open, name) if self._zip else None
        opener = opener or partial((self.path / name).open, "rb")
        file = File(self.place(name), opener)
        self.require_room([name], per_byte)
        file.require_room(per_byte)
        return _as_text(file)

    def require_room(self, names: Iterable[str], per_byte: float = MEMORY_PER_BYTE) -> None:
        """Refuse members of a zip whose stated sizes are more than the free memory can read."""
        size = sum(self._zip.getinfo(name).file_size for name in names) if self._zip else 0
        if size > _ALWAYS_FITS:
            what = f"{self.shown} unpacks to {format_bytes(size)}. Reading it"
            require_memory(size * per_byte, what, "Split it, or use a larger machine.")


def open_file(path: Path | str, per_byte: float = MEMORY_PER_BYTE) -> File:
    """Return the file at a path, or the only one of a zip. A pipe's content is kept.

    `per_byte` is the memory that reading takes, or 0 if the file is read a part at a time.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() == ".zip":
        if len((archive := Archive(path)).names) != 1:
            raise HaltingError(f"{path} holds {len(archive.names):,} files. Give one of them.")
        return archive.file(archive.names[0], per_byte)
    opener = partial(path.open, "rb") if path.is_file() else partial(BytesIO, path.read_bytes())
    file = File(str(path), opener)
    file.require_room(per_byte)
    return _as_text(file)


def _as_text(file: File) -> File:
    """Return a workbook's one sheet as text between tabs, and any other file as it is."""
    suffix = file.name.suffix.lower()
    if suffix in (".xls", ".ods", ".bz2", ".xz"):
        raise HaltingError(f"{file.place}: {suffix} is not read. Save it as .xlsx, .csv or .gz.")
    if suffix != ".xlsx":
        return file
    with file.open() as stream, warnings.catch_warnings(action="ignore"):
        try:
            rows = _sheet(stream)
        except Exception as error:  # openpyxl has no one error for a damaged file.
            cause = str(error).rstrip(".")
            raise HaltingError(f"{file.place} cannot be read as a workbook: {cause}.") from error
    text, width = StringIO(), max(map(len, rows)) + 1
    require_memory(width * len(rows) * MEMORY_PER_BYTE, f"The sheet of {file.place}")
    csv.writer(text, delimiter="\t").writerows((*row, *[""] * (width - len(row))) for row in rows)
    return File(plain_name(file.place), partial(BytesIO, text.getvalue().encode()))


def _sheet(stream: IO[bytes]) -> list[tuple[str, ...]]:
    """pandas would fill a sheet's whole rectangle before its size could be checked."""
    from openpyxl import load_workbook

    size = sum(member.file_size for member in ZipFile(stream).infolist())
    require_memory(size * MEMORY_PER_BYTE, f"it unpacks to {format_bytes(size)}, which")
    sheets = {}
    for sheet in load_workbook(stream, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()
        rows = islice(sheet.iter_rows(values_only=True), _MAX_SHEET_ROWS + 1)
        sheets[sheet.title] = [trimmed(["" if c is None else str(c) for c in row]) for row in rows]
        if len(sheets[sheet.title]) > _MAX_SHEET_ROWS:
            raise ValueError(f"a sheet may have at most {_MAX_SHEET_ROWS:,} rows")
    if len(filled := [title for title, cells in sheets.items() if any(cells)]) != 1:
        raise ValueError(f"it must have one sheet with cells, but has {filled}. Save that alone")
    return sheets[filled[0]]
