"""Opening a file, a workbook, or the files of a folder or zip. Nothing is ever extracted."""

import csv
import gzip
import warnings
from collections.abc import Iterable
from functools import partial
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path, PurePosixPath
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
            name
            for name in names
            if not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
        )

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *_: object) -> None:
        if self._zip:
            self._zip.close()

    @property
    def stem(self) -> str:
        """The name of the folder, or of the zip without its suffix."""
        return self.path.stem if self._zip else self.path.resolve().name

    def place(self, name: str) -> str:
        """Return what messages call a member."""
        return f"{self.shown}/{name}"

    def find(self, *patterns: str) -> list[str]:
        """Return the members whose name, in lower case and without .gz, matches a pattern."""
        return [
            name
            for name in self.names
            if any(PurePosixPath(plain_name(name).lower()).match(pattern) for pattern in patterns)
        ]

    def find_one(self, *patterns: str) -> str | None:
        """Return the member that matches, if any; several are refused."""
        found = self.find(*patterns)
        if len(found) > 1:
            raise HaltingError(
                f"{self.shown} holds both {found[0]} and {found[1]}. "
                "Give a folder or zip with one dataset in it."
            )
        return found[0] if found else None

    def file(self, name: str, per_byte: float = MEMORY_PER_BYTE) -> File:
        """Return a member, which can be read while the archive is open."""
        if self._zip:
            file = File(self.place(name), partial(self._zip.open, name))
        else:
            file = File(self.place(name), partial((self.path / name).open, "rb"))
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
    from openpyxl import load_workbook

    # pandas would fill the sheet's whole rectangle before its size could be checked.
    with file.open() as stream, warnings.catch_warnings(action="ignore"):
        try:
            size = sum(member.file_size for member in ZipFile(stream).infolist())
            require_memory(
                size * MEMORY_PER_BYTE, f"{file.place} unpacks to {format_bytes(size)}, which"
            )
            sheets: dict[str, list[tuple[str, ...]]] = {}
            for sheet in load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                values = islice(sheet.iter_rows(values_only=True), _MAX_SHEET_ROWS + 1)
                rows = [
                    trimmed(["" if cell is None else str(cell) for cell in row]) for row in values
                ]
                if len(rows) > _MAX_SHEET_ROWS:
                    raise ValueError(f"a sheet may have at most {_MAX_SHEET_ROWS:,} rows")
                sheets |= {sheet.title: rows} if any(rows) else {}
        except (HaltingError, MemoryError):
            raise
        except Exception as error:  # openpyxl has no one error for a damaged file.
            raise HaltingError(f"{file.place} cannot be read as a workbook: {error}.") from error
    if len(sheets) != 1:
        names = ", ".join(sheets) or "none"
        raise HaltingError(f"{file.place} must have one sheet with cells, but has: {names}.")
    (rows,), text = sheets.values(), StringIO()
    width = max(map(len, rows)) + 1
    require_memory(width * len(rows) * MEMORY_PER_BYTE, f"The sheet of {file.place}")
    csv.writer(text, delimiter="\t").writerows((*row, *[""] * (width - len(row))) for row in rows)
    content = text.getvalue().encode()
    return File(
        file.place, partial(BytesIO, gzip.compress(content) if file.is_gzipped else content)
    )
