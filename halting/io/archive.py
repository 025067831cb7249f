"""The files of a folder or a zip. A zip is read in place: nothing is ever extracted."""

import codecs
import zlib
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from halting.errors import HaltingError

# What zipfile raises for damaged, encrypted and unsupported archives.
_ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)


def decode(content: bytes, place: str) -> str:
    """Return UTF-8 text, without its byte-order mark."""
    remedy = 'Save it as UTF-8 (in a spreadsheet, "CSV UTF-8").'
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.removeprefix(codecs.BOM_UTF8).count(b"\n", 0, error.start) + 1
        raise HaltingError(f"{place}, line {line}: this is not UTF-8 text. {remedy}") from error
    if "\0" in text:
        raise HaltingError(f"{place} is not UTF-8 text: it holds zero bytes. {remedy}")
    return text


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
            except _ZIP_ERRORS as error:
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
        """Return the members whose file name, in lower case, matches one of the glob patterns."""
        return [
            name
            for name in self.names
            if any(PurePosixPath(name.lower()).match(pattern) for pattern in patterns)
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

    def read_bytes(self, name: str) -> bytes:
        """Return a member's content."""
        if self._zip is None:
            return (self.path / name).read_bytes()
        try:
            return self._zip.read(name)
        except _ZIP_ERRORS as error:
            raise HaltingError(f"{self.place(name)} cannot be unpacked: {error}.") from error

    def read_text(self, name: str) -> str:
        """Return a member's text."""
        return decode(self.read_bytes(name), self.place(name))
