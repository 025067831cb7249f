"""Graph ids and classes in CSV tables."""

import re
from dataclasses import replace

import pandas as pd

from halting.datasets.dataset import Dataset, ReadOptions, make_dataset
from halting.datasets.edges import report_repairs
from halting.errors import HaltingError
from halting.io.tables import parse_table

HOW_TO_GIVE = "Give a CSV with the columns graph and class with --class-file."


def id_column(options: ReadOptions) -> tuple[str, ...]:
    """Return the spellings of the column of graph ids."""
    return (options.id_column,) if options.id_column else ("graph", "graph_id", "id", "name")


def class_column(options: ReadOptions) -> tuple[str, ...]:
    """Return the spellings of the column of classes."""
    return (options.class_column,) if options.class_column else ("class", "label")


def without_suffix(name: str) -> str:
    """Return a file name without ``.graphml``."""
    return re.sub(r"\.graphml$", "", name, flags=re.IGNORECASE)


def require_filled(table: pd.DataFrame, place: str, *columns: str) -> None:
    """Refuse an empty cell in any of the columns."""
    for column in columns:
        if (empty := table[column] == "").any():
            raise HaltingError(f"{place}, line {empty.idxmax()}: the column {column!r} is empty.")


def require_unique(table: pd.DataFrame, place: str, columns: list[str]) -> None:
    """Refuse two rows that agree in all the columns."""
    if (repeated := table.duplicated(columns)).any():
        line = repeated.idxmax()
        values = table.loc[line, columns]
        first = (table[columns] == values).all(axis=1).idxmax()
        what = ", ".join(f"{column} {value!r}" for column, value in values.items())
        raise HaltingError(f"{place}, line {line}: {what} is also on line {first}.")


def with_class_table(dataset: Dataset, text: str, place: str, options: ReadOptions) -> Dataset:
    """Return the dataset with its classes looked up in a table of graph ids and classes."""
    table = parse_table(text, place, [id_column(options), class_column(options)])
    graph, name = id_column(options)[0], class_column(options)[0]
    require_filled(table, place, graph)
    # The id of a GraphML file is its name without the suffix, but a table may give either.
    known = set(dataset.ids)
    table[graph] = [cell if cell in known else without_suffix(cell) for cell in table[graph]]
    require_unique(table, place, [graph])
    class_of = dict(zip(table[graph], table[name], strict=True))
    if unused := table.index[~table[graph].isin(known)].tolist():
        example = f"{table[graph][unused[0]]!r} on line {unused[0]}"
        report_repairs(place, [f"ignored {len(unused):,} rows that name no graph, as {example}"])
    classes = [class_of.get(graph_id) for graph_id in dataset.ids]
    classified = make_dataset(dataset.name, dataset.graphs, classes, place, dataset.ids)
    return replace(classified, edition=dataset.edition)
