"""What the readers tell the user: what was read, and what was repaired or left out."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import suppress
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from halting.errors import HaltingError, HaltingWarning

HOW_TO_SKIP = "or leave them out with --skip-invalid (skip_invalid=True)"
_SHOWN = 10


class Skipped(NamedTuple):
    """A graph or row that was left out. `position` counts all those of the source from 0."""

    position: int
    line: int | None
    id: str
    cause: str


def report(place: str, layout: str, **counts: int) -> None:
    """Log the one line on what was read, which the commands print."""
    counted = ", ".join(f"{what} {count:,}" for what, count in counts.items())
    logging.getLogger("halting.reading").info("Read %s as %s: %s.", place, layout, counted)


def warn(place: str, *remarks: str) -> None:
    """Give one warning for all that was repaired or left out at a place."""
    if remarks:
        warnings.warn(f"{place}: {'; '.join(remarks)}.", HaltingWarning, stacklevel=3)


def refuse_or_list(
    place: str, rows: Sequence[Skipped], total: int, skip: bool, what: str = "unreadable graphs"
) -> None:
    """Refuse a file for its first faulty row or, if told to `skip` and others remain, list all."""
    if not rows:
        return
    if not skip or len(rows) == total:
        numbers = ", ".join(str(row.line) for row in rows[1:_SHOWN] if row.line)
        others = f" {len(rows):,} rows fail, the next on lines {numbers}." if numbers else ""
        remedy = "" if skip else f" Correct such faults, {HOW_TO_SKIP}."
        where = f"{place}, line {rows[0].line}: " if rows[0].line else ""
        raise HaltingError(f"{where}{rows[0].cause.rstrip('.')}.{others}{remedy}")
    lines = [f"{place}: skipped {len(rows):,} of {total:,} as {what}:"]
    lines += [f"  {f'line {r.line}, ' if r.line else ''}{r.id[:60]!r}: {r.cause}" for r in rows]
    if (more := len(rows) - _SHOWN) > 0:
        # A new private file overwrites nothing. Where none can be made, the warning has them all.
        with suppress(OSError):
            with NamedTemporaryFile(prefix="halting-skipped-", suffix=".txt", delete=False) as file:
                file.write("\n".join([*lines, ""]).encode(errors="replace"))
            lines[-more:] = [f"  and {more:,} more. All are listed in {file.name}"]
    warnings.warn("\n".join(lines), HaltingWarning, stacklevel=3)
