"""What the readers return."""

import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from halting.arrays import Floats, Indices, Mask
from halting.datasets.options import ReadOptions as ReadOptions
from halting.errors import HaltingError, suggest
from halting.graphs import Graphs, molecules
from halting.io.cells import as_labels, is_fraction, is_gap, is_number, look_alikes, missing_classes
from halting.io.notices import HOW_TO_SKIP, refuse_or_list
from halting.io.notices import Skipped as Skipped
from halting.io.tables import Column, find_names
from halting.resources import require_memory

# Characters. NumPy stores every graph's class at the length of the longest.
MAX_CLASS_LENGTH = 1_000
MAX_DESCRIPTOR = 1e100  # its square must stay in a float's range
# Fractional values with more distinct ones than this are measurements, not classes.
_MAX_FRACTIONAL_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Dataset:
    """Graphs with their ids and, where known, their classes or regression targets.

    Attributes
    ----------
    name : str
    graphs : Graphs
    classes : ndarray of shape (n_graphs,), or None
        Integers if all are written as plain integers, else text. None unless every graph has one.
    ids : tuple of str
        The graphs' names in their files, or their numbers from 1.
    edition : {"paper", "tu"} or None
        The edition of a downloaded dataset.
    why_no_classes : str
        Why `classes` is None, and what to do about it.
    targets : ndarray of shape (n_graphs,), or None
        The numbers to regress on. None unless every graph has one.
    skipped : tuple of Skipped
        The graphs that ``skip_invalid`` left out, in the source's order.
    structures : tuple of str, or None
        Each molecule's SMILES or SDF record. See `molecule`.
    options : ReadOptions
        How the dataset was read.
    """

    name: str
    graphs: Graphs
    classes: np.ndarray | None = field(repr=False)
    ids: tuple[str, ...] = field(repr=False)
    edition: str | None = None
    why_no_classes: str = field(default="", repr=False)
    targets: Floats | None = field(default=None, repr=False)
    skipped: tuple[Skipped, ...] = field(default=(), repr=False)
    structures: tuple[str, ...] | None = field(default=None, repr=False)
    options: ReadOptions = field(default=ReadOptions(), repr=False)
    # All that the files say about each graph, and which of it gives the classes and the targets.
    columns: tuple[Column, ...] = field(default=(), repr=False)
    class_cells: Column | None = field(default=None, repr=False)
    target_cells: Column | None = field(default=None, repr=False)
    # The names of the columns that gave the ids and the structures.
    taken: tuple[str, ...] = field(default=(), repr=False)
    # The position of a batch's first graph in its source.
    start: int = field(default=0, repr=False)
    # The format and the columns, for the line on what was read.
    layout: str = field(default="", repr=False)
    built_in: bool = field(default=False, repr=False)
    # From `by_column`: the dataset that this is part of, and which of its graphs each column has.
    whole: "Dataset | None" = field(default=None, repr=False)
    filled: Mask = field(default_factory=lambda: np.empty((0, 0), bool), repr=False)

    @property
    def is_public(self) -> bool:
        """Whether it was given by name, and is not a user's own file."""
        return self.edition is not None or self.built_in

    @cached_property
    def positions(self) -> Indices:
        """Each graph's position in the source, from 0, counting the skipped ones."""
        gaps = np.array([row.position - self.start for row in self.skipped], np.int64)
        return self.start + np.delete(np.arange(len(self.ids) + len(gaps)), gaps)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the graphs and their classes or, if they have none, their targets."""
        classes = None if self.classes is None else [str(value) for value in self.classes]
        content: list[Any] = [self.graphs.digest, classes]
        if classes is None and self.targets is not None:
            content.append(self.targets.tolist())
        return sha256(json.dumps(content).encode()).hexdigest()

    def require_classes(self) -> np.ndarray:
        """Return the classes, or explain why this dataset cannot be classified."""
        if self.classes is None:
            raise HaltingError(f"{self.name} has no usable classes. {self.why_no_classes}".strip())
        if len(np.unique(self.classes)) < 2:
            alike = f"Every graph of {self.name} has the class {str(self.classes[0])!r}"
            raise HaltingError(f"{alike}. Classification needs at least two.")
        return self.classes

    def require_targets(self) -> Floats:
        """Return the targets, or explain why this dataset has none."""
        if self.targets is not None:
            return self.targets
        if (column := self.target_cells) is None:
            names = ", ".join(column.name for column in self.columns)
            remedy = "Name their column with --target-column" + (
                f": {names}." if names else ", in a table given with --class-file."
            )
            raise HaltingError(f"{self.name} has no regression targets. {remedy}")
        rows = np.flatnonzero(np.isnan(column.floats()))
        raise HaltingError(
            f"{column.place_of(rows[0])}: for {self.ids[rows[0]]!r}, {_lack(column, rows[0])}. "
            f"{len(rows):,} of {len(self.ids):,} graphs have no target. Write numbers like "
            f"1234.5, {HOW_TO_SKIP}."
        )

    def supervised(self, regression: bool | None = None) -> "Dataset":
        """Return the dataset to learn from: with classes or with targets, and never both.

        Graphs that lack theirs are refused or, under ``skip_invalid``, listed and left out. By
        default it is a regression if a column of targets was named, or if there are no classes.
        """
        if regression is None:
            regression = self.class_cells is None and self.classes is None
            regression &= self.target_cells is not None or self.targets is not None
        if not regression:
            data = self._without_classless()
            data.require_classes()
            return data if data.targets is None else replace(data, targets=None, target_cells=None)
        data = replace(self, classes=None, class_cells=None)
        if self.targets is None and (column := self.target_cells or self.class_cells):
            lacking = np.flatnonzero(np.isnan(column.floats())).tolist()
            data = replace(data, target_cells=column)._without(lacking, column, "target")
            data = data.with_targets(data.target_cells)
        data.require_targets()
        return data

    def by_column(self, used: Iterable[str] = ()) -> dict[str, "Dataset"]:
        """Return a dataset for each named column of classes or targets, without that one's gaps.

        Of the other such columns, each keeps only those that will be `used`. With fewer than two
        columns, the one entry is this dataset, whose gaps are left to `supervised`.
        """
        names = self.options.outcome_columns
        if len(names) < 2:
            return {"".join(names): self}
        columns = list(map(self.find_column, names))
        spare = {one.name for one in columns} - {self.find_column(one).name for one in used}
        others = tuple(one for one in self.columns if one.name not in spare)
        parts = {one.name: self._of_column(one, others) for one in columns}
        filled = np.array([np.isin(self.positions, part.positions) for part in parts.values()])
        return {name: replace(part, whole=self, filled=filled) for name, part in parts.items()}

    def _of_column(self, column: Column, others: tuple[Column, ...]) -> "Dataset":
        key = "class_column" if self.options.class_column else "target_column"
        options = replace(self.options, **{key: column.name})  # type: ignore[arg-type]
        data = replace(self, name=f"{self.name}/{column.name}", options=options, columns=others)
        data = data.with_classes(column) if options.class_column else data.with_targets(column)
        if data.class_cells:
            gaps = [row for row, label in enumerate(data.class_cells.cells) if label is None]
        else:
            gaps = [row for row, cell in enumerate(column.cells) if is_gap(cell)]
        if len(gaps) == len(self.ids):
            raise HaltingError(f"{column.place}: the column {column.name!r} has no values.")
        data = data._dropping(gaps, column)
        if data.class_cells:
            return data._with_labels(list(data.class_cells.cells), data.class_cells)
        return data.with_targets(data.target_cells)

    def having(self, descriptors: Iterable[str]) -> "Dataset":
        """Refuse graphs that lack one of these numbers or, under ``skip_invalid``, list them."""
        data = self
        for name in descriptors:
            column = data.find_column(name)
            numbers = column.floats()
            for row in np.flatnonzero(abs(numbers) > MAX_DESCRIPTOR)[:1]:
                raise HaltingError(
                    f"{column.place_of(row)}: the descriptor {name!r} is {numbers[row]:g}, and the "
                    f"limit is {MAX_DESCRIPTOR:g}."
                )
            if rows := np.flatnonzero(np.isnan(numbers)).tolist():
                lacking, total = data._lacking(rows, column), data.start + len(data.ids)
                what = f"graphs with no {column.name!r}"
                refuse_or_list(column.place, lacking, total, data.options.skip_invalid, what)
                data = data._dropping(rows, column)
        return data

    def numbers(self, names: Sequence[str]) -> Floats:
        """Return some columns, of shape (n_graphs, n_names), with NaN where a cell has none."""
        columns = [self.find_column(name).floats() for name in names]
        return np.reshape(columns, (len(names), len(self.ids))).T

    def column(self, name: str) -> np.ndarray:
        """Return a further column, such as each graph's fold or group, as an array of text."""
        return np.array([str(cell) for cell in self.find_column(name).filled()], dtype=object)

    def find_column(self, name: str) -> Column:
        """Return the column of this name, in any letter case, or say which there are."""
        names = [column.name for column in self.columns]
        found = [self.columns[position] for position in find_names(names, name)]
        if not found:
            hint = suggest(name, names) if names else "Give a table that has it with --class-file."
            raise HaltingError(f"{self.name} has no column named {name!r}. {hint}")
        # A class file comes first, and overrules the dataset's own columns.
        if len(found) > 1 and found[0].place == found[1].place:
            raise HaltingError(f"{found[0].place}: two columns are named {name!r}.")
        return found[0]

    def unused_columns(self, used: Iterable[str] = ()) -> list[str]:
        """Return the names of the columns that nothing was read from, other than those `used`."""
        outcomes = (one.name for one in (self.class_cells, self.target_cells) if one)
        taken = (*self.taken, *outcomes, *self.options.outcome_columns, *used)
        names = dict.fromkeys(one.name for one in self.columns if any(c != "" for c in one.cells))
        return [name for name in names if not any(find_names([name], one) for one in taken)]

    def molecule(self, index: int) -> Any:
        """Return a graph as an RDKit molecule, whose atom k is the graph's vertex k."""
        if self.structures is None:
            raise HaltingError(f"{self.name} holds no molecules. Give a file of SMILES, or SDF.")
        return molecules.from_text(self.structures[index], self.options.chemistry)

    def with_classes(self, column: Column) -> "Dataset":
        """Return the dataset with these classes, putting off any complaint until they are used."""
        labels = as_labels(column.cells)
        missing = set() if self.options.literal else missing_classes(labels)
        return self._with_labels([None if one in missing else one for one in labels], column)

    def with_own_classes(self, place: str, cells: list, lines: list | None = None) -> "Dataset":
        """Return the dataset with the classes that its format gives, also as a column."""
        column = Column("class", place, cells, lines or [None] * len(cells))
        return replace(self, columns=(column, *self.columns)).with_classes(column)

    def with_targets(self, column: Column | None) -> "Dataset":
        """Return the dataset with these targets, putting off any complaint until they are used."""
        numbers = None if column is None else column.floats()
        complete = numbers is not None and not np.isnan(numbers).any()
        return replace(self, targets=numbers if complete else None, target_cells=column)

    def _with_labels(self, labels: list[Hashable], column: Column) -> "Dataset":
        data = replace(self, classes=None, class_cells=replace(column, cells=labels))
        texts = {str(label) for label in set(labels) if label is not None}
        for text in [text for text in texts if "\n" in text or len(text) > MAX_CLASS_LENGTH][:1]:
            row = labels.index(text)
            raise HaltingError(
                f"{column.place_of(row)}: {self.ids[row]!r} has the class {text!r:.60}. A class is "
                f"one line of at most {MAX_CLASS_LENGTH:,} characters."
            )
        are_many = len(texts) > _MAX_FRACTIONAL_CLASSES
        if are_many and all(map(is_number, texts)) and any(map(is_fraction, texts)):
            problem = (
                f"{column.place} holds {len(set(labels))} different numbers, which look like "
                f"regression targets. Say --target-column {column.name!r}, or group them into "
                "classes."
            )
            data = data.with_targets(self.target_cells or column)
        elif None in labels:
            row = labels.index(None)
            line = f" on line {column.lines[row]}" if column.lines[row] else ""
            problem = (
                f"{column.place} gives none for {labels.count(None):,} of {len(labels):,} graphs, "
                f"the first being {self.ids[row]!r}{line}. Fill them in, {HOW_TO_SKIP}."
            )
            if column.cells[row] not in (None, ""):
                problem += f" If {column.cells[row]!r} is a class, say --literal."
        elif pair := look_alikes(labels):
            problem = f"{column.place} has the classes {pair}. Spell them alike, or rename one."
        else:
            size = 4 * max(map(len, texts), default=0) * len(labels)
            require_memory(size, f"Holding the classes of {column.place}")
            kind = np.int64 if all(isinstance(label, int) for label in labels) else str
            return replace(data, classes=np.array(labels, kind), why_no_classes="")
        return replace(data, why_no_classes=problem)

    def _without_classless(self) -> "Dataset":
        if self.classes is not None or self.class_cells is None:
            return self
        lacking = [row for row, label in enumerate(self.class_cells.cells) if label is None]
        data = self._without(lacking, self.class_cells, "class")
        assert data.class_cells is not None
        return data._with_labels(list(data.class_cells.cells), data.class_cells)

    def _without(self, rows: list[int], column: Column, what: str) -> "Dataset":
        """List and leave out graphs that lack a class or target, if asked to and others remain."""
        if not self.options.skip_invalid or len(rows) in (0, len(self.ids)):
            return self
        dropped = self._lacking(rows, column)
        refuse_or_list(column.place, dropped, len(self.ids), True, f"graphs with no {what}")
        return self._dropping(rows, column)

    def _lacking(self, rows: list[int], column: Column) -> list[Skipped]:
        return [
            Skipped(int(self.positions[row]), column.lines[row], self.ids[row], _lack(column, row))
            for row in rows
        ]

    def _dropping(self, rows: list[int], column: Column) -> "Dataset":
        kept = np.delete(np.arange(len(self.ids)), rows).tolist()
        return replace(
            self,
            graphs=self.graphs[kept],
            ids=tuple(self.ids[row] for row in kept),
            classes=None if self.classes is None else self.classes[kept],
            targets=None if self.targets is None else self.targets[kept],
            skipped=tuple(sorted([*self.skipped, *self._lacking(rows, column)])),
            structures=self.structures and tuple(self.structures[row] for row in kept),
            columns=tuple(column.take(kept) for column in self.columns),
            class_cells=self.class_cells and self.class_cells.take(kept),
            target_cells=self.target_cells and self.target_cells.take(kept),
        )


def _lack(column: Column, row: int) -> str:
    cell = column.cells[row]
    found = "has no value" if cell in (None, "") else f"holds {cell!r:.60}, not a number"
    return f"the column {column.name!r} {found}"


def make_dataset(
    name: str, graphs: Graphs, layout: str, options: ReadOptions, ids: Iterable[str] | None = None
) -> Dataset:
    """Return a dataset that has no classes yet. By default its graphs are numbered from 1."""
    ids = tuple(map(str, range(1, len(graphs) + 1)) if ids is None else ids)
    hint = "Give a CSV with the columns graph and class with --class-file."
    return Dataset(name, graphs, None, ids, None, hint, options=options, layout=layout)
