"""Telling titles, the header and units from the rows of data.

A row is data unless there is evidence that it is not: a damaged first row must raise an error,
never pass for a header or a title.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...common.errors import InputError
from ...common.limits import MAX_CLASSES, MAX_COLUMNS, check_limit
from ...common.names import called
from ...common.text import counted, listed, quoted
from .cell_text import (
    holds_numbers,
    is_gap,
    is_integer,
    is_label_name,
    is_number,
    is_timestamp,
    is_value,
    is_word,
)
from .files.rows import RowSource

Row = tuple[int, list[str]]
"""A line number and the cells on that line."""

_SIGNS_BY_CHANCE = 3
"""A row of data may show this many signs of a header: numbers that count, and cells unlike those below."""
_UNIT = re.compile(
    r"[\[(].*[\])]|\S*[/°%^²³]\S*"
    r"|[kmcnuµμM]?(?:m|g|s|V|A|W|Hz|Pa|N|l|L)|dB|deg ?[CF]?|rpm|ppm|lux|bar|units?|-"
)
_NOTE_NAME = re.compile(r"(?:comment|kommentar|note|remark|annotation|marker|event|message)s?", re.IGNORECASE)


class DoubtfulHeaderError(InputError):
    """The first row may number the columns, or be data."""


class Layout(NamedTuple):
    start: int
    """How many of the file's rows stand above the data."""
    names: tuple[str, ...]
    """One for each column; empty where the header gives none."""
    header: list[str] | None
    """The header's cells as written, or None without a header."""
    notices: tuple[str, ...] = ()
    spare: int = 0
    """How many more columns the header names, which most rows leave off. They are not read."""

    @property
    def fewest_cells(self) -> int:
        """A row may end before a last column of notes."""
        return len(self.names) - bool(_NOTE_NAME.fullmatch(self.names[-1]))


class _Body(NamedTuple):
    """What the rows of data are like, judged from those that are richest in numbers."""

    width: int
    columns: list[tuple[str, ...]]
    used: list[int]
    numeric: list[int]
    categories: dict[int, set[str]]
    """The values of each column in which they repeat, as labels do."""


def find_layout(rows: list[Row], source: RowSource, header: bool | None, expected: Sequence[str]) -> Layout:
    """Returns the layout of a file that begins with `rows`.

    `header` overrides the judgement of its first row. A row of all the `expected` names is the header.
    """
    if source.names is not None:
        return Layout(0, source.names, list(source.names) if any(source.names) else None)
    if not rows:
        raise InputError("the file is empty, or --skip passes over all of it")
    body, padded = _study(rows, source), source.padded
    sure = [index for index, (_, cells) in enumerate(rows) if _is_sure_data(cells, body)] or [0]
    start, position = sure[0], None
    beside = rows[start - 1][1][body.width :] if start and _is_text(rows[start - 1][1], body) else []
    if any(is_number(cell) and not is_integer(cell) for cell in beside):
        # Settings that stand beside the header, with their values below them, name no columns.
        rows = [(line, cells[: body.used[-1] + 1]) for line, cells in rows[:start]] + rows[start:]
    written = rows
    rows = [(line, _without_spare(cells, rows, body, source, expected)) for line, cells in rows[:start]]
    rows += written[start:]
    if header is not False:
        # A row of numbers can be the header only if the names are numbers.
        above = rows[: start + any(map(is_value, expected))] if expected else []
        naming = (n for n, (_, cells) in enumerate(above) if all(called(cells, name) for name in expected))
        position = next(naming, _find_header(rows[:start], body, padded))
    if position is None and (header or (header is None and _is_numeric_header(rows[start], body))):
        position = _first_data_row(rows, start, None, body, header) if header else start
    if position is not None:
        start = next((index for index in sure if index > position), position + 1)
    start = _first_data_row(rows, start, position, body, header)
    skipped = [row for index, row in enumerate(rows[:start]) if index != position]
    notices = []
    if skipped:
        shown = listed((f"line {line} ({show(cells)})" for line, cells in skipped), 4)
        notices.append(f"skipped as titles or units: {shown}")
    if position is None:
        # Several names right above the data are a header, so their number must be right.
        last = skipped[-1][1] if skipped and header is None else [""]
        if not is_comment(last) and sum(map(is_word, last)) > 1:
            raise _misfit(skipped[-1], body, rows[start:])
        return Layout(start, ("",) * body.width, None, tuple(notices))
    line, cells = rows[position]
    names = _fit(cells, body, padded)
    if names is None:
        raise _misfit(rows[position], body, rows[start:])
    if header is None and any(map(is_number, names)):
        notices.append(f"took line {line} ({show(cells)}) as the header; if it is data, pass --no-header")
    if spare := written[position][1][len(cells) :]:
        notices.append(f"left out as missing from the ends of the rows: {listed(map(quoted, spare))}")
    return Layout(start, names, written[position][1], tuple(notices), len(spare))


def is_comment(cells: Sequence[str]) -> bool:
    first = cells[0]
    if first.startswith("# "):
        return True
    return len(cells) == 1 and first.startswith("#") and not is_gap(first) and not is_value(first[1:])


def show(cells: list[str]) -> str:
    return quoted(", ".join(cells).strip(", "))


def _study(rows: Sequence[Row], source: RowSource) -> _Body:
    widest = max(len(cells) for _, cells in rows)
    check_limit("columns", widest, MAX_COLUMNS)
    table = [cells + [""] * (widest - len(cells)) if source.padded else cells for _, cells in rows]
    counts = [0 if is_comment(cells) else sum(map(is_value, cells)) for cells in table]
    if not any(counts):
        line, cells = rows[min(1, len(rows) - 1)]
        raise InputError(f"it has no rows of numbers{source.quote(line) or ': ' + show(cells)}")
    by_width: Counter[int] = Counter()
    for cells, count in zip(table, counts, strict=True):
        by_width[len(cells)] += count
    width = by_width.most_common(1)[0][0]
    fitting = [(cells, count) for cells, count in zip(table, counts, strict=True) if len(cells) == width]
    most = max(count for _, count in fitting)
    columns = list(zip(*(cells for cells, count in fitting if 2 * count >= most), strict=True))
    used = [index for index, column in enumerate(columns) if any(column)]
    numeric = [index for index in used if holds_numbers(columns[index])]
    distinct = {index: set(columns[index]) - {""} for index in used}
    few = min(MAX_CLASSES, max(2, len(columns[0]) // 2))
    return _Body(width, columns, used, numeric, {n: distinct[n] for n in used if len(distinct[n]) <= few})


def _in_numeric_columns(cells: list[str], body: _Body) -> list[str]:
    return [cells[index] for index in body.numeric if index < len(cells) and cells[index]]


def _is_sure_data(cells: list[str], body: _Body) -> bool:
    """Whether a row is certainly data, unless it is a header of numbers."""
    numbers = sum(map(is_value, _in_numeric_columns(cells, body)))
    filled = sum(map(bool, cells))
    return not is_comment(cells) and 2 * numbers > len(body.numeric) and 2 * filled > len(body.used)


def _resembles_data(cells: list[str], body: _Body) -> bool:
    """Whether a row holds a label that occurs below, or a timestamp among other cells."""
    if sum(map(bool, cells)) >= len(body.used) > 1 and any(map(is_timestamp, cells[:2])):
        return True
    return any(index < len(cells) and cells[index] in kinds for index, kinds in body.categories.items())


def _is_text(cells: list[str], body: _Body) -> bool:
    """Whether a row is made of names, as opposed to values in whatever state."""
    if is_comment(cells):
        return True
    inside = _in_numeric_columns(cells, body)
    words = [cell for cell in inside if is_word(cell)]
    if len(set(words)) > 1 and len(words) == len(inside):
        return True
    if _resembles_data(cells, body):
        return False
    if numbers := list(filter(is_number, inside)):
        return sum(map(is_word, cells)) > len(numbers) and all(map(is_integer, numbers))
    return any(map(is_word, cells))


def _fit(cells: list[str], body: _Body, padded: bool) -> tuple[str, ...] | None:
    """Returns `cells` as a name for each column, or None if their number is wrong."""
    names = list(cells)
    if names[0] == "#" and len(names) > body.width:
        del names[0]
    elif names[0].startswith("#") and len(names[0]) > 1:
        names[0] = names[0].removeprefix("#").strip()
    while len(names) > body.width and not names[-1]:
        names.pop()
    needed = body.used[-1] + 1
    if not padded and 2 <= len(names) == needed - 1 and _are_row_names(body.columns[0]):
        names.insert(0, "")  # R writes no cell above its row names.
    if len(names) > body.width or (len(names) < needed and not padded):
        return None
    return (*names, *[""] * (body.width - len(names)))


def _without_spare(
    cells: list[str], rows: Sequence[Row], body: _Body, source: RowSource, expected: Sequence[str]
) -> list[str]:
    """Returns a header without the names of last columns that the rows leave off when empty.

    Rows may lack another column than the last, so that takes evidence: the names are those of notes, a row
    has words there, or a model finds its columns before them.
    """
    names, spare = cells[: body.width], cells[body.width :]
    if not spare or not all(map(is_word, spare)) or cells[0].startswith("#") or not _is_text(names, body):
        return cells
    longer = (row for _, row in rows if body.width < len(row) <= len(cells) and _is_sure_data(row, body))
    filled = any(is_word(row[-1]) for row in longer)
    needless = bool(expected) and all(called(names, name) for name in expected)
    # Between spaces, a name of two words would make the header too long as well.
    plain = all(map(_NOTE_NAME.fullmatch, spare)) or (source.separator != " " and (filled or needless))
    return names if plain else cells


def _are_row_names(column: Sequence[str]) -> bool:
    if len(set(column)) < len(column):
        return False
    if not all(map(is_integer, column)):
        return not any(map(is_value, column))
    numbers = [float(cell) for cell in column]
    return min(numbers) >= 0 and (numbers == sorted(numbers) or max(numbers) <= 100 * len(numbers))


def _find_header(above: Sequence[Row], body: _Body, padded: bool) -> int | None:
    """Returns the index of the row above the data that names the columns best, or None."""
    merits = {}
    for index, (_, cells) in enumerate(above):
        names = _fit(cells, body, padded)
        if names is None or not _is_text(cells, body):
            continue
        given = [name for name in names if name]
        if 2 * (len(given) + (not names[body.used[0]])) > len(body.used):
            distinct = {name for name in given if not _UNIT.fullmatch(name) and not is_value(name)}
            # Units follow their header, but in a narrow table `Operator,Ann` looks like one and precedes it.
            order = -index if len(body.used) > 2 else index
            merits[index] = (not is_comment(cells), any(map(is_label_name, names)), len(distinct), order)
    return max(merits, key=merits.__getitem__, default=None)


def _is_numeric_header(row: Row, body: _Body) -> bool:
    """Whether a row that is mostly numbers names the columns, as `400,410,class` and pandas' `0,1,2,3` do.

    Data may count upwards too, so a count is a header only if it is also unlike the rows below.
    """
    line, cells = row
    if len(cells) > body.width or len(body.columns[0]) < 2:
        return False
    foreign = [cell for index, cell in enumerate(cells) if _is_foreign(cell, body.columns[index][1:])]
    from_zero, from_one = _count_length(cells, 0), _count_length(cells, 1)
    like_pandas = from_zero > 1 and from_zero + len(foreign) > _SIGNS_BY_CHANCE
    if any(map(is_label_name, foreign)) or (like_pandas and foreign):
        return True
    if like_pandas or (from_one > 1 and len(foreign) > 1):
        raise DoubtfulHeaderError(
            f"line {line} ({show(cells)}) may number the columns or be data; pass --header or --no-header"
        )
    return False


def _is_foreign(cell: str, below: Sequence[str]) -> bool:
    """Whether `cell` is a whole number above fractions, or a word that does not occur below."""
    if is_integer(cell):
        return not any(map(is_integer, below[:3]))
    return is_word(cell) and cell not in below


def _count_length(cells: list[str], first: int) -> int:
    """Returns how many numbers the row has if they count up from `first`, and otherwise 0."""
    numbers = list(filter(is_value, cells))
    if numbers[-1:] == ["0"]:
        numbers.pop()  # pandas numbers a label column that was joined on from 0 again.
    return len(numbers) if numbers == [str(first + step) for step in range(len(numbers))] else 0


def _first_data_row(
    rows: Sequence[Row], sure: int, position: int | None, body: _Body, header: bool | None
) -> int:
    """Returns where the data begins: at the row `sure`, or at a damaged one before it."""
    first = 0 if position is None else position + 1
    for index in range(first, sure):
        cells = rows[index][1]
        if is_comment(cells):
            continue
        filled = sum(map(bool, cells))
        if position is None and header is not None and len(cells) == body.width and filled > 1:
            return index
        if position is None and len(cells) <= 2 < len(body.used) and _is_title(cells):
            continue
        if position is not None and filled == 1 and not _UNIT.fullmatch("".join(cells)):
            return index
        no_units = position is not None and filled == cells.count("-") > 1
        if not no_units and (_resembles_data(cells, body) or not _is_text(cells, body)):
            return index
    return max(first, sure)


def _is_title(cells: list[str]) -> bool:
    """Whether a short line is a title or a setting such as `Rate,100`, as opposed to part of a row."""
    return is_word(cells[0]) or sum(map(str.isalpha, cells[0])) > sum(map(str.isdigit, cells[0])) > 0


def _misfit(row: Row, body: _Body, below: Sequence[Row]) -> InputError:
    line, cells = row
    advice = f"If that line is a title, pass --skip {line}"
    for later, names in below:
        if names != cells and len(set(filter(is_word, names))) == len(names) >= max(body.width, 2):
            advice = f"If the table starts with the header on line {later}, pass --skip {later - 1}"
            break
    return InputError(
        f"the header on line {line} has {counted(sum(map(bool, cells)), 'name')} ({show(cells)}), but the "
        f"rows have {counted(body.used[-1] + 1, 'cell')}. {advice}"
    )
