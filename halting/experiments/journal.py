"""The stored format of results: an append-only file of entries, one JSON object per line."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from halting.errors import HaltingError, HaltingWarning
from halting.graphs.repeats import Repeats
from halting.io.files import writing
from halting.io.locks import locked
from halting.selection.choice import Scores

# The format of the lines that are written. Format 2 added metrics, splits and methods. In format 3
# the positive class has the code 1, and a run names its folds. Later fields have defaults.
FORMAT = 3
JOURNAL = "journal.jsonl"
_FORMAT = re.compile(rb'\{\s*"format":\s*(\d+)')


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Series(_Stored):
    """One Gram matrix under one protocol. `key` hashes everything that affects its records.

    Rows whose grids overlap have series with the same key, and so share those records.
    """

    key: str
    kernel: str  # the name of its row in tables
    params: dict[str, Any]
    added_edges: float
    decay: float | None  # λ as a number, for the kernels that have one
    repetition: int | None = None  # set if the graphs' edges were drawn for this one alone
    normalize: bool | None = None  # set if the config searches it, or leaves it to the kernel
    # Set if the dense Gram matrix was not used. Features are exact, and landmarks approximate.
    method: Literal["features", "landmarks"] | None = None
    base: str | None = None  # set if the user named the row: one of our kernels, or "precomputed"
    indefinite: bool = False  # said only of precomputed matrices
    descriptor_weight: float | None = None  # set if the config has descriptors

    def serves(self, repetition: int) -> bool:
        """Return whether a repetition has tasks of this series."""
        return self.repetition in (None, repetition)

    @property
    def edges_clause(self) -> str:
        """The words that follow a kernel's name if edges were added."""
        return f" with {self.added_edges:g} added edges" * bool(self.added_edges)

    def __str__(self) -> str:
        values = (f"{name}={value}".replace(" ", "") for name, value in self.params.items())
        normalised = " normalised" * bool(self.normalize)
        weight = f" descriptor_weight={self.descriptor_weight:g}" if self.descriptor_weight else ""
        return " ".join([self.kernel, *values]) + normalised + weight + self.edges_clause


class DatasetFacts(_Stored):
    """What reports need to know about a dataset."""

    name: str
    edition: str | None
    digest: str
    statistics: dict[str, Any]
    majority_share: float  # 0 in regression
    classes: tuple[str, ...] | None = None  # their names, by code
    repeats: Repeats | None = None


class Provenance(_Stored):
    """Where and when a run computed its records. No key depends on it."""

    sources: str  # a hash of the source files that compute scores
    date: str  # the day on which the run started, in UTC
    processor: str
    blas: str
    on_cluster: bool  # if so, the machine is the one that computed the kernels, not the fits


class RunEntry(_Stored):
    """What was asked for. A journal's last one says which of its records are current."""

    format: int = FORMAT
    type: Literal["run"] = "run"
    id: str
    config: dict[str, Any]
    dataset: DatasetFacts
    series: tuple[Series, ...]
    versions: dict[str, str]
    provenance: Provenance | None = None
    folds: str | None = None  # a hash of them, unless they are drawn at random, graph by graph


class Record(_Stored):
    """One finished task, and the id of the run entry that it was computed under."""

    format: int = FORMAT
    type: Literal["record"] = "record"
    run: str
    key: str
    repetition: int
    fold: int
    seeds: tuple[int, int]
    scores: Scores

    @property
    def task(self) -> tuple[str, int, int]:
        """What identifies the record."""
        return self.key, self.repetition, self.fold


class SurveyEntry(_Stored):
    """Facts about all pairs of a dataset's graphs, from `halting.analysis.survey`."""

    format: int = FORMAT
    type: Literal["survey"] = "survey"
    run: str
    digest: str
    survey: dict[str, Any]


Entry = RunEntry | Record | SurveyEntry
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="type")])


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
