"""A study beyond the paper: its section of the report, its table and its figure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from halting.experiments.results import StoredRun
from halting.render.markup import Table


@dataclass(frozen=True)
class Study:
    """What some runs show. All text is plain, and states nothing that their records do not hold.

    A study's module has a function from all stored runs to a `Study`, or to None if none of them
    has a complete repetition for it. `halting.report.build` lists those functions.
    """

    title: str
    runs: Sequence[StoredRun]  # these get no section of their own
    finding: str  # a few sentences for the opening account, or ""
    paragraphs: Sequence[str]  # what was asked and how
    table: Table
    caption: str
    draw: Callable[[], Figure]  # called inside `print_style`
    # The header and rows of a CSV file, if the runs' own files do not hold what is drawn.
    numbers: tuple[Sequence[str], Sequence[Sequence[object]]] | None = None
