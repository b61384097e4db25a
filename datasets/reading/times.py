"""A table's column of times, which shows the order that its rows were measured in."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from ...common.arrays import Bools, Floats
from ..table import Times
from .columns import is_called_time, is_time, is_timestamps
from .grid import CellGrid

_FEWEST_TIMES = 10  # fewer distinct ones name occasions, and cannot order the rows
_JUDGED_ROWS = 100_000  # tell a clock from a measurement, with no pass over a long table
_DAY_OR_MONTH_FIRST = re.compile(r"\D*(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")


def find_times(
    grid: CellGrid, read: Mapping[int, Floats], others: Collection[int], usable: Bools
) -> Times | None:
    """Returns the first column of times, even if it is a feature. `read` has the columns at hand."""
    for column in sorted({*read, *others}):
        if column in grid.spellings:
            values = read[column] if column in read else grid.numbers([column])[column]
            head = values[:_JUDGED_ROWS]
            if not _holds_times(grid.layout.names[column], head[~np.isnan(head)]):
                continue
            keys = values[usable]
        elif is_timestamps(grid.head[column]):
            texts, codes = grid.texts(column)
            keys = _ranks(texts)[codes[usable]]
        else:
            continue
        if len(np.unique(keys)) >= _FEWEST_TIMES:
            return Times(grid.title(column), keys)
    return None


def _holds_times(name: str, values: Floats) -> bool:
    """Whether a column holds times. One that counts in ones must also be called a time."""
    if len(values) < _FEWEST_TIMES or not is_time(name, values, steps := np.diff(values)):
        return False
    return bool(np.median(steps) != 1) or is_called_time(name, values, steps)


def _ranks(texts: list[str]) -> Floats:
    """Returns each date's rank in time. If day and month may be either, the day has more values."""
    if dated := _DAY_OR_MONTH_FIRST.match(texts[len(texts) // 2]):
        found = [_DAY_OR_MONTH_FIRST.match(text) or dated for text in texts]
        month, day = sorted((1, 2), key=lambda place: len({one[place] for one in found}))
        texts = [f"{one[3]}-{one[month]:0>2}-{one[day]:0>2}{one.string[one.end() :]}" for one in found]
    return np.argsort(np.argsort(texts)).astype(np.float64)
