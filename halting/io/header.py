"""The one place that decides what separates a table's cells, and which row is its header.

A header is a line near the top that names the columns wanted. If there is none, the first row is
data, a header or ambiguous by `with_first_row_settled`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice, takewhile

from halting.errors import HaltingError
from halting.io import tables
from halting.io.cells import is_number
from halting.io.tables import COMMENT, SPACE, Dialect, Header, Name, Row, Table, split_line, trimmed

# The header is looked for in this many lines, and in at most this many with the comments.
_WITHIN, _WITHIN_COMMENTS = 20, 500
# Commas in these separate nothing: quoted text, and a weight such as 0,5 after two spaced names.
_NO_SEPARATOR = re.compile(r'"[^"]*"|^([^\s,;]+ +[^\s,;]+ +-?\d+),\d+$')
_OPEN_CELL = re.compile(r'(^|[,;\t])"[^",;\t\n][^"]*$')

Top = list[tuple[int, str]]


def find_header(
    lines: Iterable[str],
    place: str,
    wanted: Sequence[Name],
    dialect: Dialect,
    accept: Callable[[Header], bool] = bool,
    separator: str | None = None,
    titles: bool = True,
) -> Header:
    """Return the line that names most of the `wanted` columns, or else a layout by numbers.

    `accept` says whether such a line can be the header. If none is, `separator` serves, and
    `titles` says whether a row of one cell can be told from a title.
    """
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip(" \t\n,;"))
    top = _joined(list(islice(filled, _WITHIN_COMMENTS)))
    # If every line starts with a mark, those like "#python" are rows.
    plain = [row for row in top if not COMMENT.match(row[1])][: _WITHIN + 1]
    if not (plain := plain or [row for row in top if re.match(r"\s*[#%]\w", row[1])][:_WITHIN]):
        raise HaltingError(f"{place} is empty{', but for comments' if top else ''}.")
    top = [row for row in top if row[0] <= plain[-1][0]]
    # A number stands for a position, so it shows no header.
    words = [name for name in wanted if not re.fullmatch(r"[1-9]\d*", tables.spellings(name)[0])]
    ranked = []
    for number, line in top if dialect.header is not False else ():
        is_plain = not COMMENT.match(line)
        for mark in [mark for mark in ",;\t|" if mark in line] or [",", SPACE]:
            bare = line.lstrip().lstrip("#%") if mark == SPACE else line
            header = Header(place, number, mark, trimmed(split_line(bare, mark)), dialect)
            if not (named := sum(map(header.has, words))) or not accept(header):
                continue
            # Titles and comments may use the columns' names too, but are not as wide as a row.
            below = [split_line(text, mark) for at, text in plain if at > number]
            fits = not (below and header.misfit(below[0]))
            if is_plain or (fits and not _words_above_numbers(below)):
                above = tuple(Row(at, split_line(text, mark)) for at, text in plain if at < number)
                rank = named, is_plain, mark != SPACE, fits
                ranked.append((rank, replace(header, titles=above)))
    if ranked:
        return max(ranked, key=lambda candidate: candidate[0])[1]
    return _unnamed(top, plain, place, separator or find_separator(plain), dialect, titles)


def _joined(top: Top) -> Top:
    """Return the lines, with those of a cell such as "IC50⏎(nM)" as one, numbered by its last."""
    joined, start = [], 0
    while start < len(top):
        end = start
        if _OPEN_CELL.search(top[start][1]) and not COMMENT.match(top[start][1]):
            quotes = accumulate(line.count('"') for _, line in top[start : start + _WITHIN])
            end += next((at for at, count in enumerate(quotes) if count % 2 == 0), 0)
        lines = [line for _, line in top[start : end + 1]]
        joined.append((top[end][0], " ".join([*map(str.rstrip, lines[:-1]), lines[-1]])))
        start = end + 1
    return joined


def find_separator(top: Top) -> str:
    """Return the first of tab, semicolon, comma, space and bar that half of the lines have.

    >>> find_separator([(1, "a;b;0,5")]), find_separator([(1, '"Washington, DC" Oslo')])
    (';', ' ')
    """
    lines = [_NO_SEPARATOR.sub(r"\1x", line.strip(" \n")) for _, line in top]
    mark = next((m for m in "\t;, |" if 2 * sum(m in line for line in lines) >= len(lines)), "\t")
    # Tabs and spaces may be mixed in one list.
    is_mixed = mark == "\t" and len({line.rstrip().count("\t") for line in lines}) > 1
    return SPACE if is_mixed and len({len(line.split()) for line in lines}) == 1 else mark


def _unnamed(
    top: Top, plain: Top, place: str, separator: str, dialect: Dialect, has_titles: bool
) -> Header:
    """Return the layout of a table in which no line names a wanted column."""
    rows = [Row(number, split_line(line, separator)) for number, line in plain]
    width = max(len(trimmed(row.cells)) for row in rows)

    def is_title(row: Row) -> bool:
        """One cell of text is no row of a wider table, unless spaces make it one."""
        is_row = len(row.cells) == 1 and len(row.cells[0].split()) == width
        return len(trimmed(row.cells)) == 1 < width and not (is_row or is_number(row.cells[0]))

    titles = tuple(takewhile(is_title, rows[:-1] if has_titles else ()))
    first = rows[len(titles)]
    header = Header(place, 0, separator, (), dialect, titles).numbered(min(len(first.cells), width))
    if not dialect.header:
        return header
    for number, line in [row for row in top if row[0] < first.line][-1:]:
        if re.match(r"[#%]\w", line) and not header.misfit(split_line(line, separator)):
            first = Row(number, split_line(line, separator))
    return replace(header, line=first.line, names=trimmed(first.cells))


def with_first_row_settled(table: Table, is_data: bool, remedy: str) -> Table:
    """Return a table that has no known header, with its first row as the header if it is one.

    `is_data` says that the row is like the others, as when its names come again. If not, it is a
    header if it leaves the row names unnamed, or has words above numbers. Otherwise it is refused.
    """
    header, frame = table.header, table.frame
    line, first = int(frame.index[0]), tuple(frame.iloc[0])
    shown = f"{header.place}, line {line}: {', '.join(first)[:60]!r}"
    if len(frame) > 2 and all(below in table.faults for below in frame.index[1:_WITHIN]):
        remedy = f"If it is a title or a count, put # before it. {tables.FROM_R}"
        raise HaltingError(f"{shown} is not as wide as the rows below it. {remedy}.")
    # Unless told otherwise, pandas names the columns 0, 1, 2.
    is_from_pandas = first == ("", *map(str, range(len(first) - 1)))
    if header.dialect.header is False or len(frame) == 1 or (is_data and not is_from_pandas):
        return table
    if first[0] and not _words_above_numbers(frame.to_numpy().tolist()):
        if not header.dialect.skip_invalid:
            table.checked()
        raise HaltingError(
            f"{shown} may be a header or a row: it is no known header, and what it holds appears "
            f"nowhere else, or may count the rows or number the columns. {remedy}."
        )
    names = (COMMENT.sub("", first[0], 1) if line in table.marks else first[0], *first[1:])
    return replace(table.without([line]), header=replace(header, line=line, names=names))


def _words_above_numbers(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether a row without numbers stands above a column of nothing else."""
    if len(rows) < 2 or any(map(is_number, rows[0])):
        return False
    numeric = [all(map(is_number, set(column))) for column in zip(*rows[1:], strict=False)]
    if [*rows[1][:2]] == ["0", "1"] and {"0", "1"}.isdisjoint(chain(*rows[2:] or ["0"])):
        return False  # They may be a title above pandas' header.
    # One name that is a number shows nothing.
    return any(numeric) if len(rows) > 2 else all(numeric) or any(numeric[2:])
