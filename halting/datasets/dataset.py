"""What the readers take and what they return."""

import json
import re
import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from hashlib import sha256
from unicodedata import normalize

import numpy as np

from halting.errors import HaltingError, HaltingWarning
from halting.graphs import Graphs

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?")
# Fractional values with more distinct ones than this are measurements, not classes.
_MAX_FRACTIONAL_CLASSES = 10


@dataclass(frozen=True)
class ReadOptions:
    """How to read a user's files. Each field is also a flag, and a key of configs.

    Attributes
    ----------
    vertex_label, edge_label : str
        The GraphML attribute or the CSV column that holds the labels.
    class_file : str, optional
        A CSV of graph ids and classes, used in place of the dataset's own classes.
    class_column, id_column, smiles_column : str, optional
        CSV columns, where they do not have the usual names.
    undirected : bool
        Read directed graphs as undirected instead of refusing them.
    merge_edges : bool
        Keep the first of several edges between two vertices instead of refusing them.
    """

    vertex_label: str = "label"
    edge_label: str = "label"
    class_file: str | None = None
    class_column: str | None = None
    id_column: str | None = None
    smiles_column: str | None = None
    undirected: bool = False
    merge_edges: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """Graphs with their ids and, where known, their classes.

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
    """

    name: str
    graphs: Graphs
    classes: np.ndarray | None = field(repr=False)
    ids: tuple[str, ...] = field(repr=False)
    edition: str | None = None
    why_no_classes: str = field(default="", repr=False)

    def require_classes(self) -> np.ndarray:
        """Return the classes, or explain why this dataset cannot be classified."""
        if self.classes is None:
            raise HaltingError(f"{self.name} has no usable classes. {self.why_no_classes}".strip())
        if len(np.unique(self.classes)) < 2:
            raise HaltingError(
                f"Every graph of {self.name} has the class {str(self.classes[0])!r}. "
                "Classification needs at least two."
            )
        return self.classes

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the graphs and classes."""
        classes = None if self.classes is None else [str(value) for value in self.classes]
        return sha256(json.dumps([self.graphs.digest, classes]).encode()).hexdigest()


def as_label(value: object) -> Hashable:
    """Return a label in the form that all formats share, so that labels match between files.

    Whole numbers become int however they were stored, blanks None, and the rest stays text.

    >>> [as_label(value) for value in ("3", 3.0, "007", " C", "", 0.5)]
    [3, 3, '007', 'C', None, '0.5']
    """
    if value is None or value != value:
        return None
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return int(text) if _INTEGER.fullmatch(text) else text or None


def as_labels(values: Iterable[Hashable]) -> list[Hashable]:
    """Apply `as_label` to many values, once per distinct one."""
    values = list(values)
    label_of = {value: as_label(value) for value in set(values)}
    return [label_of[value] for value in values]


def warn_of_look_alikes(values: Iterable[Hashable], place: str, what: str) -> None:
    """Point out two values that may be spellings of one, such as Active and active, or 1 and 1.0.

    They stay distinct, since C and c can well be different labels.
    """
    seen: dict[Hashable, Hashable] = {}
    for value in dict.fromkeys(values):
        text = normalize("NFKC", str(value)).casefold().rstrip(".")
        # Decimal, as long ids would collide as floats.
        other = seen.setdefault(
            Decimal(text.replace(",", ".")) if _is_number(text) else text, value
        )
        if other != value and value is not None:
            warnings.warn(
                f"{place}: {str(other)!r} and {str(value)!r} are read as different {what}. "
                "If they are the same, spell them alike.",
                HaltingWarning,
                stacklevel=2,
            )
            return


def _is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def make_dataset(
    name: str,
    graphs: Graphs,
    classes: Iterable[Hashable] | None,
    place: str,
    ids: Sequence[str] | None = None,
) -> Dataset:
    """Return a dataset, putting off any complaint about its classes until they are needed.

    `place` is the file that holds the classes or, if there are none, a sentence on giving them.
    """
    ids = tuple(map(str, range(1, len(graphs) + 1)) if ids is None else ids)
    if classes is None:
        return Dataset(name, graphs, None, ids, None, place)
    labels = as_labels(classes)
    distinct = set(labels)
    if None in distinct:
        problem = (
            f"{place} gives none for {labels.count(None)} of {len(ids)} graphs, "
            f"the first being {ids[labels.index(None)]!r}. Fill them in, or remove those graphs."
        )
    elif all(isinstance(label, int) for label in distinct):
        return Dataset(name, graphs, np.array(labels, np.int64), ids)
    elif _are_measurements(distinct):
        problem = (
            f"{place} holds {len(distinct)} different numbers, which look like regression "
            "targets. Group them into classes."
        )
    else:
        warn_of_look_alikes(labels, place, "classes")
        return Dataset(name, graphs, np.array([str(label) for label in labels]), ids)
    return Dataset(name, graphs, None, ids, None, problem)


def _are_measurements(values: set[Hashable]) -> bool:
    return (
        len(values) > _MAX_FRACTIONAL_CLASSES
        and all(_is_number(str(value)) for value in values)
        and any(float(str(value).replace(",", ".")) % 1 for value in values)
    )
