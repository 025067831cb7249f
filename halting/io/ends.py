"""Which two columns of a table hold the ends of its edges."""

from collections.abc import Sequence

from halting.errors import HaltingError
from halting.io.cells import is_fraction, is_number, warn
from halting.io.tables import Column, Header, Name

# Names come in pairs, since beside protein1 and protein2 a column "source" names a database.
_PAIRS: list[tuple[tuple[str, ...], tuple[str, ...]]] = [
    (("source", "from", "src", "fromnodeid"), ("target", "to", "dst", "tonodeid")),
    (("fromnode",), ("tonode",)),
    *(
        ((f"{stem}1", f"{stem}_1", f"{stem}_a"), (f"{stem}2", f"{stem}_2", f"{stem}_b"))
        for stem in ("node", "vertex", "protein", "gene")
    ),
]
_ROW_ID = ("edge_id", "id", "edge", "index", "row")
# What pandas and R call the row names of a table that was saved, or saved, read and saved again.
_ROW_NAMES = ("", "Unnamed: 0", "...1")
# A short weighted path, typed by hand, also counts its rows in its first column.
_FEW_ROWS = 5
HOW_TO_NAME = "Name the two with --from-column and --to-column"


def end_names(source: str | None = None, target: str | None = None) -> list[Name]:
    """Return every spelling of the two columns, or those that the user gave."""
    return [
        given or tuple(name for pair in _PAIRS for name in pair[end])
        for end, given in enumerate((source, target))
    ]


def named_ends(
    header: Header, source: str | None = None, target: str | None = None
) -> tuple[int, int] | None:
    """Return the positions of the two columns, if the header names them."""
    pairs = [(source or first, target or second) for first, second in _PAIRS]
    found = [
        (header.require(a), header.require(b)) for a, b in pairs if header.has(a) and header.has(b)
    ]
    if not found:
        return None
    ends = found[0] if all(map(header.has, pairs[0])) else min(found)
    if ends[0] == ends[1]:
        raise HaltingError(f"{header.place}: the ends of an edge need two different columns.")
    return ends


def unnamed_ends(header: Header, columns: Sequence[Column], weight: int | None) -> tuple[int, int]:
    """Return the first two columns that can hold vertices, or refuse if others may be meant.

    `weight` is the position of the weights, if the header names them.
    """
    place, listed = header.place, ", ".join(header.names)
    free = [at for at, name in enumerate(header.names) if name not in _ROW_NAMES and at != weight]
    if len(free) < 2:
        raise HaltingError(
            f"{place} has the columns {listed}. Two columns of vertices must be among them."
        )
    if len(free) == 2 or weight == free[1] + 1:
        return free[0], free[1]
    # A table such as id, friend, since has vertices under "id".
    first = columns[free[0]].cells
    if header.find(_ROW_ID) == free[0] and len(set(first)) == len(first) and weight is not None:
        del free[0]
    if len(free) == 2:
        return free[0], free[1]
    three = [columns[at].cells for at in free[:3]]
    if _may_be_the_later_two(*three, has_header=bool(header.line)):
        raise HaltingError(
            f"{place} has the columns {listed}, and it is not clear which hold the ends of the "
            f"edges. {HOW_TO_NAME}{'' if header.line else ', by number'}."
        )
    if header.line or _is_numbered_list(*three):
        taken = " and ".join(repr(header.names[at]) for at in free[:2])
        warn(place, f"the columns {taken} are read as the ends of the edges. {HOW_TO_NAME}")
    return free[0], free[1]


def _may_be_the_later_two(
    first: Sequence[str], second: Sequence[str], third: Sequence[str], *, has_header: bool
) -> bool:
    """Judge by which columns share values, as the ends of edges do in all but bipartite graphs."""
    earlier, later = len(set(first) & set(second)), len(set(second) & set(third))
    # Such are Cytoscape's "a binds b", and "e1 a b".
    if not earlier and not set(third).isdisjoint([*first, *second]) and not _kind(third)[0]:
        return True
    if not has_header:
        # Whole weights share values with numbered vertices by chance, so that is not enough.
        return _counts_rows(first) and len(first) > 2 and later > earlier
    never_repeats = len(set(first)) == len(first)
    alike = _kind(second) == _kind(third)
    return (
        later > earlier
        or (_counts_rows(first) and later > 0)
        or (never_repeats and alike and earlier == 0)
    )


def _is_numbered_list(first: Sequence[str], second: Sequence[str], third: Sequence[str]) -> bool:
    """Return whether rows without a header may be an id or a weight, and two vertices."""
    if len(first) < 3 or set(second).isdisjoint(third):
        return False
    if set(first).isdisjoint(second):
        return len(set(first)) == len(first) or any(map(is_fraction, set(first)))
    return _counts_rows(first) and len(first) > _FEW_ROWS


def _counts_rows(cells: Sequence[str]) -> bool:
    start = int(cells[0] == "1")
    return len(cells) > 1 and all(cell == str(row) for row, cell in enumerate(cells, start))


def _kind(cells: Sequence[str]) -> tuple[bool, bool]:
    distinct = set(cells)
    return all(map(is_number, distinct)), any(map(is_fraction, distinct))
