"""A file's column of times, which gives a recording's sample rate or the order of a table's rows."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from ...common.arrays import Bools, Floats
from ...common.names import find_each
from ...common.text import fold
from ..clock import Clock
from ..table import Times
from .columns import SPREADSHEET_DAYS, UNIX_SECONDS, is_called_time, is_time, is_timestamps, keeps_time
from .grid import CellGrid

_TICK_NAMES = {
    1e-9: re.compile(r".*(?:nano.*|(?:[\W_]|time|stamp)ns(?:ec)?\W*)"),
    1e-6: re.compile(r".*(?:micro.*|(?:[\W_]|time|stamp)[uμ]s(?:ec)?\W*)"),
    1e-3: re.compile(r".*(?:milli.*|(?:[\W_]|time|stamp)ms(?:ec)?\W*)"),
    1.0: re.compile(r".*(?:seconds.*|[\W_]s(?:ec)?\W*)"),
}
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")
_FEWEST_TIMES = 10  # fewer distinct ones name occasions, and cannot order the rows
_JUDGED_ROWS = 100_000  # tell a clock from a measurement, with no pass over a long table
_DAY_OR_MONTH_FIRST = re.compile(r"\D*(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")


def find_clock(grid: CellGrid, channels: Collection[int | None]) -> Clock | None:
    """Returns the first column, other than `channels`, whose times give a sample rate.

    A column that the user ignores is not a channel, but it still serves unless they give the rate too.
    """
    distrusted = find_each(grid.names, grid.options.ignore, "--ignore") if grid.options.sample_rate else set()
    for column in grid.used:
        if column not in {*channels, *distrusted} and (clock := _read_clock(grid, column)) and clock.rate:
            return clock
    return None


def _read_clock(grid: CellGrid, column: int) -> Clock | None:
    name = grid.layout.names[column]
    if column not in grid.spellings:
        if not is_timestamps(grid.head[column]):
            return None
        texts, rows = grid.texts(column)
        return Clock(column + 1, name, np.array([*map(_seconds_of_day, texts)])[rows], 1.0)
    ticks = grid.numbers([column])[column]
    given = ticks[~np.isnan(ticks)]
    steps = np.diff(given)
    if len(given) < 3 or not (is_time(name, given, steps) or (grid.is_recording and keeps_time(name, steps))):
        return None
    tick = _tick_seconds(fold(name), given)
    in_days = _within(given, SPREADSHEET_DAYS) and np.median(steps) < 1e-3
    return Clock(column + 1, name, ticks, 86_400.0 if tick is None and in_days else tick)


def _tick_seconds(name: str, ticks: Floats) -> float | None:
    """Returns the length of a tick, if the column's name gives it or its values are dates."""
    for seconds, pattern in _TICK_NAMES.items():
        if pattern.fullmatch(name):
            return seconds
    # A board's own clock of microseconds reaches the size of a date in seconds after a quarter of an hour.
    whole = (ticks == np.floor(ticks)).all()
    units = [seconds for seconds in _TICK_NAMES if seconds < 1 or not whole or np.diff(ticks).min() <= 1]
    return next((seconds for seconds in units if _within(seconds * ticks, UNIX_SECONDS)), None)


def _within(values: Floats, span: tuple[float, float]) -> bool:
    return bool(span[0] <= values.min() and values.max() <= span[1])


def _seconds_of_day(text: str) -> float:
    match = _TIME_OF_DAY.search(text)
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3].replace(",", ".")) if match else np.nan


def find_times(
    grid: CellGrid, read: Mapping[int, Floats], label: int | None, usable: Bools, judged: Bools
) -> Times | None:
    """Returns the first column that has times in the rows `judged`, even if it is a feature.

    `read` has the columns at hand.
    """
    columns = sorted(set(grid.used) - {label})
    # All at once, since each reading is a pass over the file.
    read = {**read, **grid.numbers([each for each in columns if each in grid.spellings and each not in read])}
    for column in columns:
        if column in grid.spellings:
            values = read[column]
            head = values[np.flatnonzero(judged)[:_JUDGED_ROWS]]
            if not _holds_times(grid.layout.names[column], head[~np.isnan(head)]):
                continue
            keys = values[usable]
        elif is_timestamps(grid.head[column]):
            texts, codes = grid.texts(column)
            keys = _ranks(texts)[codes[usable]]
        else:
            continue
        if len(np.unique(keys[judged[usable]])) >= _FEWEST_TIMES:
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
