"""Finding the rows that cannot be used, and saying exactly what is wrong with them."""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import takewhile

import numpy as np

from ...common.arrays import Bools, Floats
from ...common.errors import InputError
from ...common.limits import MAX_MAGNITUDE
from ...common.text import counted, listed, quoted
from .cell_text import as_number, is_gap, is_number, is_timestamp, is_value, is_word
from .grid import CellGrid
from .header import show

_SUMMARY = re.compile(r"(?:grand |sub)?(?:totals?|sum|mean|average):?", re.IGNORECASE)


def refuse_words(grid: CellGrid, columns: Iterable[int]) -> None:
    if worded := [column for column in columns if column not in grid.spellings]:
        cells = grid.head[worded[0]]
        row = next((row for row, cell in enumerate(cells) if not is_gap(cell) and not is_value(cell)), 0)
        others = f", as in {listed(map(grid.title, worded[1:]), 40)}" if worded[1:] else ""
        written = grid.source.quote(grid.lines[row])
        flags = " ".join(f"--ignore {column + 1}" for column in worded)
        raise InputError(
            f"{_describe_cell(grid, row, worded[0])}, and most of the column is like it{others}. Features "
            f"must be numbers: pass {flags}, or --label for a column of classes{written}"
        )


def _check_spellings(grid: CellGrid, values: Mapping[int, Floats]) -> None:
    """Refuses ambiguous numbers, and notes each spelling that had to be decided."""
    spellings = {column: grid.spellings[column] for column in values if column in grid.spellings}
    for column, spelling in spellings.items():
        if spelling.doubtful is not None:
            text = grid.head[column][spelling.doubtful]
            raise InputError(
                f"{grid.place(spelling.doubtful, column)}: {quoted(text)} may have a decimal mark or a "
                "thousands separator. Say which is the decimal mark with --decimal . or --decimal ,"
            )
        marked = (row for row, cell in enumerate(grid.head[column]) if abs(values[column][row]) >= 1000)
        row = next(marked, -1) if spelling.grouped else -1
        if row >= 0 and as_number(grid.head[column][row]) != values[column][row]:
            example = f"read {quoted(grid.head[column][row])} as {values[column][row]:.15g}"
            grid.notices.append(f"{grid.title(column)} separates thousands: {example}")
    if flags := [grid.title(column) for column in spellings if spellings[column].boolean]:
        grid.notices.append(f"read true or yes as 1, and false or no as 0 in {listed(flags)}")


def complete_rows(grid: CellGrid, values: Mapping[int, Floats], gaps: Mapping[int, Bools] = {}) -> Bools:
    """Returns whether each row has all `values` and no `gaps`. Only --drop-incomplete allows any other."""
    _check_spellings(grid, values)
    faults = {index: np.isnan(column) for index, column in values.items()} | dict(gaps)
    broken = reduce(np.logical_or, faults.values(), np.zeros(len(grid), dtype=np.bool_))
    # A short row may have lost any of its cells, so it counts even if the missing ones are not needed.
    misfits = {row for row, count in grid.misfits.items() if not grid.used[-1] < count < grid.width}
    broken[list(misfits)] = True
    broken[_captioned_rows(grid)] = True
    if not broken.any():
        return ~broken
    rows = np.flatnonzero(broken)
    first = int(rows[0])
    columns = [column for column in sorted(faults) if faults[column][first]]
    if first in misfits:
        cause = _describe_misfit(grid, first)
    elif columns:
        cause = _describe_cell(grid, first, columns[0])
    else:
        cause = f"line {grid.lines[first]} holds a setting or a total, not a sample: {show(grid.row(first))}"
    lines = listed(str(grid.lines[row]) for row in rows)
    if len(rows) == len(grid) > 1:
        raise InputError(f"{cause}. No row is complete")
    if not grid.options.drop_incomplete or len(rows) == len(grid):
        which = "this row" if len(rows) == 1 else f"the {len(rows)} rows with such faults (line {lines})"
        advice = f"Correct the file, or pass --drop-incomplete to leave out {which}"
        if first == 0 and not grid.named:
            advice += ". If that line names the columns, pass --header"
        raise InputError(f"{cause}. {advice}")
    grid.notices.append(f"dropped {counted(len(rows), 'incomplete row')} (line {lines}); the first: {cause}")
    return ~broken


def _captioned_rows(grid: CellGrid) -> list[int]:
    """Returns the rows of numbers with a caption: settings above the samples, and a total below."""
    column = grid.used[0]
    cells = grid.head[column]
    captions = len(list(takewhile(is_word, cells)))
    below = set(cells[captions:])
    is_axis = len(below) > len(cells[captions:]) / 2 and all(is_number(c) or is_timestamp(c) for c in below)
    rows = list(range(captions)) if is_axis else []
    if len(grid) > 1 and _SUMMARY.fullmatch(grid.last[column]):
        texts, codes = grid.texts(column)
        if len(texts) > 2 and np.count_nonzero(codes == codes[-1]) == 1:
            rows.append(len(grid) - 1)
    return rows


def _describe_misfit(grid: CellGrid, row: int) -> str:
    count = grid.misfits[row]
    text = f"line {grid.lines[row]} has {counted(count, 'cell')} where other rows have {grid.width}"
    if count < grid.width:
        return f"{text}, so {grid.title(count)} is missing: {show(grid.row(row))}"
    return f"{text}: it starts {show(grid.row(row))}"


def _describe_cell(grid: CellGrid, row: int, column: int) -> str:
    text = grid.row(row)[column]
    number = as_number(text)
    if not text:
        fault = "the cell is empty"
    elif number is not None and abs(number) > MAX_MAGNITUDE:
        fault = f"{quoted(text)} is beyond the limit of {MAX_MAGNITUDE}"
    elif is_number(text):
        fault = f"{quoted(text)} is not written like the column's other numbers (see --decimal)"
    elif is_gap(text):
        fault = f"{quoted(text)} marks a missing value or is not a finite number"
    else:
        fault = f"{quoted(text)} is not a number"
    return f"{grid.place(row, column)}: {fault}"
