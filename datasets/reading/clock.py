"""A recording's column of times, and the sample rate that it gives."""

import re
from collections.abc import Collection

import numpy as np

from ...common.arrays import Floats
from ...common.names import find_each
from ...common.text import fold
from ..clock import Clock
from ..options import TableOptions
from .columns import SPREADSHEET_DAYS, UNIX_SECONDS, is_time, is_timestamps, keeps_time
from .grid import CellGrid

_TICK_NAMES = {
    1e-9: re.compile(r".*(?:nano.*|(?:[\W_]|time|stamp)ns(?:ec)?\W*)"),
    1e-6: re.compile(r".*(?:micro.*|(?:[\W_]|time|stamp)[uμ]s(?:ec)?\W*)"),
    1e-3: re.compile(r".*(?:milli.*|(?:[\W_]|time|stamp)ms(?:ec)?\W*)"),
    1.0: re.compile(r".*(?:seconds.*|[\W_]s(?:ec)?\W*)"),
}
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")


def find_clock(grid: CellGrid, channels: Collection[int | None], options: TableOptions) -> Clock | None:
    """Returns the first column, other than `channels`, whose times give a sample rate.

    A column that the user ignores is not a channel, but it still serves unless they give the rate too.
    """
    distrusted = find_each(grid.names, options.ignore, "--ignore") if options.sample_rate else set()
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
