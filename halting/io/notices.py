"""What the readers tell the user: what was read, and what was repaired or left out."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import suppress
from tempfile import NamedTemporaryFile

from halting.errors import HaltingWarning

HOW_TO_SKIP = "or leave them out with --skip-invalid (skip_invalid=True)"
_SHOWN = 10


def report(place: str, layout: str, **counts: int) -> None:
    """Log the one line on what was read, which the commands print."""
    counted = ", ".join(f"{what} {count:,}" for what, count in counts.items())
    logging.getLogger("halting.reading").info("Read %s as %s: %s.", place, layout, counted)


def warn(place: str, *remarks: str) -> None:
    """Give one warning for all that was repaired or left out at a place."""
    if remarks:
        warnings.warn(f"{place}: {'; '.join(remarks)}.", HaltingWarning, stacklevel=3)


def warn_of_rows(heading: str, rows: Sequence[str]) -> None:
    """Give one warning with the first rows that were left out, and keep them all in a file."""
    lines = [heading, *(f"  {row}" for row in rows)]
    if len(rows) > _SHOWN:
        # A new private file overwrites nothing. Where none can be made, the warning has them all.
        with (
            suppress(OSError),
            NamedTemporaryFile(prefix="halting-skipped-", suffix=".txt", delete=False) as file,
        ):
            file.write("\n".join([*lines, ""]).encode(errors="replace"))
            file.flush()
            more = f"  and {len(rows) - _SHOWN:,} more. All are listed in {file.name}"
            lines[_SHOWN + 1 :] = [more]
    if rows:
        warnings.warn("\n".join(lines), HaltingWarning, stacklevel=3)
