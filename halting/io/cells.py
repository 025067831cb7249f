"""What the text of a cell may mean: a number, a missing value, another spelling of a name."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np

from halting.errors import HaltingError
from halting.io.notices import warn
from halting.parameters import as_float

SPREADSHEET_ERRORS = ("#N/A", "#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
# How R, pandas, databases and people write that a cell has no value of its own.
NO_VALUE = {"NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "\\N", "?", '"', *SPREADSHEET_ERRORS}
_NO_RESULT = {"-", "–", "ND", "N.D.", "n.d.", "nd", "NT", "na", "n.a."}  # of a measurement
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
_WHOLE = re.compile(rf"({INTEGER.pattern})\.0+")
_GAPS = "\u00a0\u202f"  # the spaces that spreadsheets put between thousands
_FORM = r"[-+]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
# For each decimal mark: what its numbers look like, and how to make them Python's.
_STYLES = {
    name: (re.compile(_FORM.format(mark=mark, group=group)), str.maketrans(mark, ".", group))
    for name, mark, group in (("point", ".", "," + _GAPS), ("comma", ",", "." + _GAPS))
}


def is_number(text: str) -> bool:
    """Return whether the text is a number, with a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(text) is not None


def is_fraction(text: str) -> bool:
    """Return whether the text is a number that is not whole."""
    return is_number(text) and float(text.replace(",", ".")) % 1 != 0


def with_decimal_points(
    cells: Sequence[Any], decimal: str | None, place: Callable[[int], str]
) -> Sequence[Any]:
    """Return a column with its numbers written like 1234.5, by the one style that fits them all.

    `decimal` is "point" or "comma" if the user said so, and "either" between semicolons, where a
    point is no likelier than a comma.

    >>> with_decimal_points(["0,5", "1.250,75", "3"], None, str)
    ['0.5', '1250.75', '3']
    """
    texts = [cell for cell in cells if isinstance(cell, str)]
    if decimal in (None, "point") and not re.search(f"[,{_GAPS}]", "".join(texts)):
        return cells
    readings = {
        name: {text: text.translate(table) for text in set(texts) if form.fullmatch(text)}
        for name, (form, table) in _STYLES.items()
    }
    point, comma = readings.values()
    if decimal in readings:
        # What does not fit the given style must not pass for a number of the other.
        chosen = {text: f"{text} (no decimal {decimal})" for text in point | comma}
        chosen |= readings[decimal]
    elif point.keys() == comma.keys() and point != comma:
        row = next(row for row, cell in enumerate(cells) if point.get(cell) != comma.get(cell))
        raise HaltingError(
            f"{place(row)}: the mark in {cells[row]!r} may stand before decimals or between "
            "thousands. Say --decimal point or --decimal comma."
        )
    else:
        chosen = comma if comma.keys() > point.keys() else point
    return [chosen.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]


def as_floats(cells: Sequence[Any]) -> np.ndarray:
    """Return each cell's number, or NaN where it has no finite one."""
    try:
        numbers = np.fromiter(map(float, cells), np.float64)
    except (TypeError, ValueError, OverflowError):
        numbers = np.fromiter(map(as_float, cells), np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def missing_classes(classes: Iterable[Hashable]) -> set[Hashable]:
    """Return the values that stand for no class. Beside a single other class, NA is the second.

    >>> missing_classes([0, 1, "null"]), missing_classes(["EU", "NA"])
    ({'null'}, set())
    """
    distinct = set(classes) - {None, ""}
    marks = {value for value in distinct if value in NO_VALUE or str(value).upper() in NO_VALUE}
    if len(rest := distinct - marks - _NO_RESULT) > 1 and all(is_number(str(v)) for v in rest):
        return distinct - rest
    if len(others := distinct - marks) < 2 and marks == {"NA"}:
        return set()
    if all(is_number(str(value)) for value in others):
        return marks
    # Among signs or codes, such as + or WA, the marks - and NT are classes too.
    is_coded = len(rest) < 2 or any(re.fullmatch(r"[-+/±]+|[A-Z]{2}", str(one)) for one in rest)
    return marks & NO_VALUE | (set() if is_coded else distinct & _NO_RESULT)


def is_gap(cell: Any) -> bool:
    """Return whether a cell in a column of numbers says that there is none, and is no mistake."""
    return cell in (None, "") or not {str(cell), str(cell).upper()}.isdisjoint(
        NO_VALUE | _NO_RESULT
    )


def missing_vertices(names: Iterable[str], literal: bool) -> dict[str, str]:
    """Return the names that stand for no vertex, each with the cause for a message."""
    distinct = set(names)
    marks = set() if literal else distinct & {"-", *NO_VALUE}
    # Among codes such as US, or beside one such as 007, NA is a code too.
    if marks == {"NA"}:
        are_countries = all(re.fullmatch("[A-Z]{2}", name) for name in distinct)
        marks = set() if are_countries or any(re.fullmatch(r"0\d+", n) for n in distinct) else marks
    causes = {mark: f"{mark!r} names no vertex (if it does, say --literal)" for mark in marks}
    return causes | ({"": "a vertex has no name"} if "" in distinct else {})


def in_one_spelling(texts: Sequence[Any]) -> Sequence[Any]:
    """Return texts with one spelling for each: of é as one character or two, and of 2 and 2.0.

    >>> in_one_spelling(["2", "2.0", "3.0"]), in_one_spelling(["2.0", "3.0"])
    (['2', '2', '3'], ['2.0', '3.0'])
    """
    distinct = dict.fromkeys(text for text in texts if isinstance(text, str))
    spelling = {found[0]: found[1] for found in filter(None, map(_WHOLE.fullmatch, distinct))}
    if distinct.keys().isdisjoint(spelling.values()):
        spelling = {}
    first: dict[str, str] = {}
    for text in distinct:
        if not text.isascii():
            spelling[text] = first.setdefault(normalize("NFC", text), text)
    return [spelling.get(text, text) for text in texts] if spelling else texts


def as_label(value: object) -> Hashable:
    """Return a label in the form that all formats share, so that labels match between files.

    Whole numbers become int however they were stored, blanks None, and the rest stays text.

    >>> [as_label(value) for value in ("3", 3.0, "007", " C", "", 0.5)]
    [3, 3, '007', 'C', None, '0.5']
    """
    if value is None or value != value:
        return None
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return int(text) if INTEGER.fullmatch(text) else text or None


def as_labels(values: Iterable[Hashable]) -> list[Hashable]:
    """Apply `as_label` to many values, once per distinct one. Beside "2", "2.0" is 2 as well."""
    values = list(values)
    distinct = list(dict.fromkeys(values))
    label_of = dict(zip(distinct, map(as_label, in_one_spelling(distinct)), strict=True))
    return [label_of[value] for value in values]


def look_alikes(values: Iterable[Hashable]) -> str | None:
    """Name two values that may be spellings of one, such as Active and active, or 7 and 007."""
    seen: dict[str | Decimal, Hashable] = {}
    for value in dict.fromkeys(values):
        key = normalize("NFKC", str(value)).casefold().rstrip(".")
        other = seen.setdefault(Decimal(key.replace(",", ".")) if is_number(key) else key, value)
        if other != value and None not in (other, value):
            return f"{str(other)!r} and {str(value)!r}"
    return None


def warn_of_look_alikes(values: Iterable[Hashable], place: str, what: str) -> None:
    """Point out look-alikes among names or labels. They stay distinct, as C and c can well be."""
    if pair := look_alikes(values):
        warn(place, f"{pair} are read as different {what}. If they are the same, spell them alike")
