"""Tables that give each graph, by its id, a class and perhaps more."""

import re
from collections.abc import Sequence
from dataclasses import replace

from halting.datasets.dataset import Dataset
from halting.datasets.options import ReadOptions
from halting.errors import HaltingError
from halting.io.header import find_header, top_lines
from halting.io.notices import warn
from halting.io.tables import Column, Name, Table, find_names
from halting.io.text import File

CLASS_TABLE = "classes.[ct]sv"
HOW_TO_GIVE = "Give a CSV with the columns graph and class with --class-file."


def without_suffix(name: str) -> str:
    """Return the id of the graph that a file holds: its name without the format's suffix."""
    return re.sub(r"\.(graphml|mtx)(\.gz)?$", "", name, flags=re.IGNORECASE)


def row_of_each(columns: Sequence[Column]) -> dict[tuple[str, ...], int]:
    """Return the row of each combination of cells, and refuse one that comes twice."""
    row_of: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(zip(*(column.filled() for column in columns), strict=True)):
        if (first := row_of.setdefault(key, row)) != row:
            what = ", ".join(f"{column.name} {column.cells[row]!r}" for column in columns)
            raise HaltingError(
                f"{columns[0].place_of(row)}: {what} is also on line {columns[0].lines[first]}."
            )
    return row_of


def with_own_classes(dataset: Dataset, options: ReadOptions, usual: Name = "class") -> Dataset:
    """Return the dataset with its own column of classes, if it has one and no other is wanted."""
    if options.class_file or options.target_column:
        return dataset
    names = [column.name for column in dataset.columns]
    found = [names[at] for at in find_names(names, usual)]
    name = options.class_column or next(iter(found), None)
    return dataset.with_classes(dataset.find_column(name), options.literal) if name else dataset


def with_class_table(dataset: Dataset, file: File, options: ReadOptions) -> Dataset:
    """Return the dataset with its classes, and further columns, looked up by graph id."""
    needed = [options.id_names] + [options.class_names] * (not options.target_column)
    dialect = replace(options.dialect, header=True)
    header = find_header(top_lines(file.lines()), file.place, needed, dialect)
    for name in needed:
        header.require(name)
    given = Table.read(header, file.lines()).checked().columns()
    ids = given[header.require(options.id_names)]
    # The id of a GraphML file is its name without the suffix, but a table may give either.
    known = {*dataset.ids, *(row.id for row in dataset.skipped)}
    ids = replace(
        ids, cells=[cell if cell in known else without_suffix(cell) for cell in ids.cells]
    )
    row_of = row_of_each([ids])
    if unused := [row for row, cell in enumerate(ids.cells) if cell not in known]:
        example = f"{ids.cells[unused[0]]!r} on line {ids.lines[unused[0]]}"
        warn(file.place, f"ignored {len(unused):,} rows that name no graph, as {example}")
    rows = [row_of.get((graph_id,)) for graph_id in dataset.ids]
    columns = [column.take(rows) for column in given]
    dataset = replace(dataset, columns=(*(one for one in columns if one.name), *dataset.columns))
    if options.target_column:
        return dataset
    return dataset.with_classes(columns[header.require(options.class_names)], options.literal)
