"""What the top of an edge list is, if no line names the ends: a title, a header or an edge."""

from collections.abc import Sequence

from halting.errors import HaltingError
from halting.io.cells import is_number, warn
from halting.io.tables import WITHOUT_ROW_NAMES, Row, split_line, trimmed

# Whether a column holds numbers is judged from this many rows.
_SAMPLE = 100


def titles(top: Sequence[tuple[int, str]], separator: str, place: str) -> list[int]:
    """Return the numbers of the leading lines that are one cell of text, and so no edge.

    `top` holds the first lines with their numbers, and `separator` is that of the last of them.
    """
    body, found = top[-1][1], []
    if len(trimmed(split_line(body, separator))) < 2:
        return []
    for number, line in top:
        cells = trimmed(split_line(line, separator))
        is_excels = line.lower() == f"sep={separator}"
        # Tabs and spaces may be mixed in one list.
        is_spaced_edge = len(line.split()) == len(body.split()) > 1
        if len(cells) > 1 or is_spaced_edge or all(map(is_number, line.split())):
            break
        if not is_excels:
            warn(f"{place}, line {number}", f"{line[:60]!r} is read as a title")
        found.append(number)
    return found


def may_be_an_edge(rows: list[Row]) -> bool:
    """Return whether the first row has a number, or a vertex that comes again."""
    first = rows[0].cells
    return any(map(is_number, first)) or first[-1].startswith("{") or _comes_again(rows)


def _comes_again(rows: list[Row]) -> bool:
    first = rows[0].cells
    ends = set(first[:2])
    return any(cells != first and not ends.isdisjoint(cells[:2]) for _, cells in rows)


def words_above_numbers(rows: list[Row]) -> bool:
    """Return whether the first row is words that occur nowhere else, over a column of numbers."""
    below = zip(*(cells for _, cells in rows[1 : _SAMPLE + 1]), strict=False)
    return any(all(map(is_number, column)) for column in below) and not may_be_an_edge(rows)


def starts_with_header(rows: list[Row], place: str) -> bool:
    """Return whether the first row names the columns. Point out one that is doubtful."""
    line, first = rows[0]
    if len(first) < 2 or len(rows) < 2:
        return False
    # pandas and R leave the column of row names without a name.
    if words_above_numbers(rows) or (not first[0] and len(trimmed(first)) > 2):
        return True
    below = {is_number(cell) for _, cells in rows[1 : _SAMPLE + 1] for cell in cells[:2]}
    own = set(map(is_number, first[:2]))
    is_odd = (below == {True} != own) or (below == {False} != own and not _comes_again(rows))
    # Unless told otherwise, pandas names the columns 0, 1, 2.
    is_pandas = first == ("0", "1", "2") and all("." in row.cells[-1] for row in rows[1:_SAMPLE])
    if is_odd or is_pandas or not may_be_an_edge(rows):
        warn(
            f"{place}, line {line}",
            f"{first[0]!r} and {first[1]!r} are unlike the other rows, and are read as an edge. "
            "If they are column names or a title say --header, and if not --no-header",
        )
    return False


def check_width(rows: list[Row], place: str) -> None:
    """Refuse a first row that is not as wide as those below it, rather than blame the second."""
    line, first = rows[0]
    below = {len(trimmed(cells)) for _, cells in rows[1 : _SAMPLE + 1]}
    width = len(trimmed(first))
    # Under a header, the last columns may be empty.
    is_padded = all(len(cells) >= width for _, cells in rows[1:3]) and max(below, default=0) < width
    if len(rows) > 2 and len(below) == 1 and width not in below and not is_padded:
        row_names = f" {WITHOUT_ROW_NAMES}." if below == {width + 1} and width > 1 else ""
        raise HaltingError(
            f"{place}, line {line}: {' '.join(first)[:60]!r} has {width} fields, but the rows "
            f"below it have {below.pop()}. If it is a title or a count, put # before it. "
            f"Otherwise give every row the same fields.{row_names}"
        )


def check_for_counts(rows: list[Row], place: str) -> None:
    """Catch a first row that gives the numbers of vertices and edges."""
    line, first = rows[0]
    if first[-1] != str(len(rows) - 1) or len(rows) < 3:
        return
    vertices = {cell for _, cells in rows[1:] for cell in cells[:2]}
    size = first[0]
    # Isolated vertices are counted, but not listed.
    is_square = len(first) == 3 and size == first[1] and size.isdecimal()
    if is_square or set(first[:-1]) == {str(len(vertices))}:
        warn(
            f"{place}, line {line}",
            f"{' '.join(first)!r} is read as an edge, but may count the vertices and edges. "
            "If it does put # before it, and if not say --no-header",
        )


def check_for_matrix(rows: list[Row], place: str, flag: str) -> None:
    """Refuse a square of numbers with zeros on its diagonal, whose rows may have names."""
    if len(rows) < 3 or any(len(cells) - len(rows) not in (0, 1) for _, cells in rows):
        return
    square = [cells[-len(rows) :] for _, cells in rows]
    diagonal = (cells[at] for at, cells in enumerate(square))
    is_hollow = all(is_number(cell) and not float(cell.replace(",", ".")) for cell in diagonal)
    if is_hollow and (len(rows) > 3 or square == list(zip(*square, strict=True))):
        raise HaltingError(
            f"{place} looks like an adjacency matrix, not a list of edges. Save it as Matrix "
            f"Market (scipy.io.mmwrite), or say {flag} if its rows are edges."
        )
