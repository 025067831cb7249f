"""What the text of a cell may mean: a number, a missing value, another spelling of a name."""

import re
import warnings
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any
from unicodedata import normalize

from halting.errors import HaltingWarning

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# How spreadsheets, R, pandas and databases write that there is no value.
_NO_VALUE = re.compile(r"#?n/?a|nan|<na>|null|\\n|\?|#(value!|div/0!|ref!|num!|name\?|null!)")


def warn(place: str, *remarks: str) -> None:
    """Give one warning for all that was repaired or left out at a place."""
    if remarks:
        warnings.warn(f"{place}: {'; '.join(remarks)}.", HaltingWarning, stacklevel=3)


def is_number(text: str) -> bool:
    """Return whether the text is a number, with a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(text) is not None


def is_fraction(text: str) -> bool:
    """Return whether the text is a number that is not whole."""
    return is_number(text) and float(text.replace(",", ".")) % 1 != 0


def with_decimal_points(cells: Sequence[Any]) -> Sequence[Any]:
    """Return a column with points for its decimal commas, if none can be marking thousands.

    >>> with_decimal_points(["0,5", "1,250", "3"]), with_decimal_points(["1,250", "3"])
    (['0.5', '1.250', '3'], ['1,250', '3'])
    """
    texts = {cell for cell in cells if isinstance(cell, str)}
    numbers = {text for text in texts if "," in text and is_number(text)}
    if all(map(_THOUSANDS.fullmatch, numbers)) or any("." in t for t in filter(is_number, texts)):
        return cells
    return [str(cell).replace(",", ".") if str(cell) in numbers else cell for cell in cells]


def missing_classes(classes: Iterable[Hashable], place: str) -> set[Hashable]:
    """Return the values, such as NaN and #N/A, that stand for no class.

    Among numbers they can mean nothing else. Among words NA may be North America, so there they
    stay classes, with a warning.

    >>> missing_classes([0, 1, "NaN"], "classes.csv")
    {'NaN'}
    """
    distinct = dict.fromkeys(value for value in classes if value not in (None, ""))
    marks = [value for value in distinct if _NO_VALUE.fullmatch(str(value).casefold())]
    others = distinct.keys() - marks
    if len(others) > 1 and all(is_number(str(value)) for value in others):
        return set(marks)
    # Beside a single other class, NA has to be the second one.
    if marks and (len(others) > 1 or marks != ["NA"]):
        warn(place, f"{marks[0]!r} is read as a class. If it means none, leave those cells empty")
    return set()


def warn_of_look_alikes(values: Iterable[Hashable], place: str, what: str) -> None:
    """Point out two values that may be spellings of one, such as Active and active, or 1 and 1.0.

    They stay distinct, since C and c can well be different labels.
    """
    seen: dict[Hashable, Hashable] = {}
    for value in dict.fromkeys(values):
        text = normalize("NFKC", str(value)).casefold().rstrip(".")
        # Decimal, as long ids would collide as floats.
        key = Decimal(text.replace(",", ".")) if is_number(text) else text
        other = seen.setdefault(key, value)
        if other != value and None not in (other, value):
            different = f"{str(other)!r} and {str(value)!r} are read as different {what}"
            warn(place, f"{different}. If they are the same, spell them alike")
            return
