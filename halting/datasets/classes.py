"""Giving graphs their classes or targets: from their own columns, or from a table of their ids."""

import re
from collections.abc import Sequence
from dataclasses import replace

from halting.datasets.dataset import Dataset
from halting.errors import HaltingError
from halting.io.header import find_header
from halting.io.notices import warn
from halting.io.tables import Table, find_names
from halting.io.text import File

CLASS_TABLE = "classes.[ct]sv"


def without_suffix(name: str) -> str:
    """Return the id of the graph that a file holds: its name without the format's suffix."""
    return re.sub(r"\.(graphml|mtx)(\.gz)?$", "", name, flags=re.IGNORECASE)


def with_outcomes(dataset: Dataset, table: File | None, used: Sequence[str]) -> Dataset:
    """Return the dataset with the classes or targets that its options ask for."""
    options = dataset.options
    if table:
        dataset = _with_table(dataset, table, used)
    if options.outcome_columns[1:]:
        names = [dataset.find_column(name).name for name in options.outcome_columns]
        why = f"Name just one of the columns {', '.join(names)}."
        return replace(dataset, classes=None, class_cells=None, why_no_classes=why).with_targets(
            None
        )
    named = next(iter(options.outcome_columns), "")
    if options.target_column:
        why = "Its --target-column makes it a regression."
        dataset = replace(dataset, classes=None, class_cells=None, why_no_classes=why)
        return dataset.with_targets(dataset.find_column(named))
    if dataset.class_cells and not (table or options.class_column):
        return dataset
    # Beside vertices and edges, a column "label" is theirs.
    usual = options.class_names if table or dataset.structures else "class"
    names = [one.name for one in dataset.columns if not table or one.place == table.place]
    name = named or next((names[at] for at in find_names(names, usual)), None)
    return dataset.with_classes(dataset.find_column(name)) if name else dataset


def _with_table(dataset: Dataset, file: File, used: Sequence[str]) -> Dataset:
    """Return the dataset with a table's columns, looked up by graph id, before its own."""
    options = dataset.options
    needed = [options.id_names] + [options.class_names] * (not options.target_column)
    header = find_header(file.lines(), file.place, needed, replace(options, header=True))
    # A table may give descriptors alone. But beside a column that nothing uses, the dataset's own
    # classes must not stand in for misnamed ones.
    wanted = [find_names([name], (*options.id_names, *used)) for name in header.names]
    alone = any(map(header.has, used)) and (all(wanted) or not dataset.class_cells)
    at, *_ = map(header.require, needed[:1] if alone and not options.class_column else needed)
    columns = Table.read(header, file.lines()).checked().columns()
    ids, known = columns[at], {*dataset.ids, *(row.id for row in dataset.skipped)}
    row_of: dict[str, int] = {}
    for row, cell in enumerate(ids.filled()):
        # The id of a GraphML file is its name without the suffix, but a table may give either.
        if (first := row_of.setdefault(cell if cell in known else without_suffix(cell), row)) < row:
            again = f"{ids.name} {cell!r} is also on line {ids.lines[first]}"
            raise HaltingError(f"{ids.place_of(row)}: {again}.")
    if unused := [row for name, row in row_of.items() if name not in known]:
        example = f"{ids.cells[unused[0]]!r} on line {ids.lines[unused[0]]}"
        warn(file.place, f"ignored {len(unused):,} rows that name no graph, as {example}")
    rows = [row_of.get(name) for name in dataset.ids]
    added = (column.take(rows) for column in columns if column.name)
    return replace(dataset, columns=(*added, *dataset.columns), taken=(*dataset.taken, ids.name))
