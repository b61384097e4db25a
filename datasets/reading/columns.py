"""Which columns are features: finding those that the user names, and leaving out ids and timestamps."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ...common.arrays import Bools, Floats
from ...common.errors import InputError
from ...common.names import called, find_each, find_name
from ...common.text import fold, listed, quoted
from ..labels.quantities import several_targets
from .cell_text import TIMING_NAME, is_gap, is_quantity, is_timestamp, is_value
from .grid import CellGrid

_ID_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|uid|uuid|guid)(?:[\W_].*)?|rowid|rownames?)|.*[a-z](?:Id|ID)")
_COUNTER_NAME = re.compile(
    r"(?:index|idx|i|n|#|no|nr|num|number|(?:row|line|sample|record|serial|seq|sequence|case|obs|frame|s|sl|sr)"
    r"[\W_]*(?:no|nr|num|number|index|idx)?)\.?"
)
_INDEX_NAME = re.compile(r"unnamed:0(?:\.\d+)?|__index_level_\d__")
_TIMESTAMP_NAME = re.compile(r"(?:.*[\W_])?(?:time_?stamp|date_?time|date|unix_?time)(?:[\W_].*)?")
_TIME_NAME = re.compile(
    r"(?:(?:time|elapsed|uptime|epoch|millis|micros|nanos|seconds|ticks?|ts|clock|stamp|zeit|tiempo|temps)_?){1,2}"
    r"(?:[\W_]*[mun]?s(?:ec)?\W*|\(\))?"
    r"|t[\W_]+[mun]?s\W*"
)
_DATE_NAME = re.compile(r".*(?:when|time|day|date|created|recorded|logged|stamp|_at|_on).*")
SPREADSHEET_DAYS, UNIX_SECONDS = (36_526, 51_136), (1e9, 2.2e9)
"""About the years 2000 to 2040, in a spreadsheet's days and in seconds since 1970."""
_CALENDARS = (SPREADSHEET_DAYS, UNIX_SECONDS, *((1e9 * n, 2.2e9 * n) for n in (1e3, 1e6, 1e9)))  # down to ns
_NAME_NAME = re.compile(r"(?:.*[\W_])?(?:name|file|filename|path|key|sample|serial|code)")
_TEXT_ID = re.compile(r"(?!.*\d[.,]\d)[^\W\d][^=:]*")
FEWEST_COUNTED_ROWS = 10
"""In fewer rows, measurements may count upwards by chance."""
_FEWEST_SWEPT_ROWS = 50  # in fewer, even steps under a name of the user's are likelier to be a setting
_RISES_PER_FALL = 20  # a logger's clock starts again with each recording, so a few steps may go back
_JITTER, _STEADY_SHARE = 0.15, 0.8  # of a sorted measurement's steps, at most a third are so near the median
_BURST = 8  # rows over which a clock's jitter, rounding and buffering even out
_MOST_NAMED = 20  # columns that are left out for one reason; more are counted


def chosen_columns(grid: CellGrid) -> tuple[int | None, list[int], set[int]]:
    """Returns the label's column if one was named, the other columns in use, and those of `--keep`."""
    target = None if grid.options.label is None else find_label(grid.names, grid.options.label)
    ignored = find_each(grid.names, grid.options.ignore, "--ignore")
    kept = find_each(grid.names, grid.options.keep, "--keep")
    for index in ignored & {target, *kept}:
        raise InputError(f"{grid.title(index)} cannot be both ignored and used")
    if grid.group is not None and grid.group in (target, *kept):
        raise InputError(f"{grid.title(grid.group)} cannot be both the group and the label or a feature")
    columns = [index for index in grid.used if index not in (target, grid.group, *ignored)]
    if not columns or (len(grid.used) == 1 and target is not None):
        raise InputError("no column is left to serve as a feature")
    return target, columns, kept


def find_label(names: Sequence[str], given: str | int, option: str = "--label") -> int:
    """Returns the column that `given` names or numbers, and refuses a list of columns with commas."""
    parts = [part.strip() for part in str(given).split(",")]
    are_columns = all(part.isdecimal() or called(names, part) for part in parts)
    if parts[1:] and are_columns and not called(names, str(given)):
        raise several_targets(map(quoted, parts))
    return find_name(names, given, option)


def is_timestamps(cells: Sequence[str]) -> bool:
    return sum(map(is_timestamp, cells)) >= 0.9 * len(cells)


def load_features(
    grid: CellGrid,
    columns: Sequence[int],
    keep: Collection[int],
    *,
    by_steps: bool = True,
    normal: Bools | None = None,
) -> tuple[dict[int, Floats], dict[int, str]]:
    """Returns the values of those `columns` that are measurements, and why each other one is left out.

    Without `by_steps`, only its name or its dates make a column a clock. For a detector, the `normal` rows
    alone decide.
    """
    reasons = {index: reason_by_text(grid, index, normal) for index in columns if index not in keep}
    values = grid.numbers([index for index in columns if not reasons.get(index)])
    for index in values:
        if index not in keep:
            reasons[index] = _reason_by_values(grid, index, values[index], len(values) == 1, by_steps, normal)
    left_out = {index: reason for index, reason in reasons.items() if reason}
    return {index: column for index, column in values.items() if index not in left_out}, left_out


def is_index(name: str) -> bool:
    return _INDEX_NAME.fullmatch(fold(name)) is not None


def reason_by_text(grid: CellGrid, column: int, judged: Bools | None = None) -> str | None:
    """Returns why a column's name or words make it no feature, going by the rows `judged` or else by all."""
    name, first = grid.layout.names[column], column == grid.used[0]
    if (grid.named and first and not name) or is_index(name):
        return "a row index"
    if column in grid.spellings:
        return None
    head: Sequence[str] = grid.head[column]
    if judged is not None:
        texts, codes = grid.texts(column)
        head = [texts[code].strip() for code in codes[judged][: len(head)]]
        if is_empty(grid, column, judged):
            return "empty"
    if is_timestamps(cells := [cell for cell in head if not is_gap(cell)]):
        return "a timestamp"
    distinct = len(set(cells))
    if distinct == 1 and len(_given_cells(grid, column, judged)) == 1:
        return "constant"
    if _ID_NAME.fullmatch(name) and not any(map(is_value, cells)) and distinct >= 0.9 * len(cells):
        return "a row id"
    # `3.5 V` and `T=21` are all distinct too, and must be reported rather than left out.
    worded = (first or _NAME_NAME.fullmatch(fold(name))) and all(map(_TEXT_ID.fullmatch, cells))
    return "a row id" if worded and distinct == len(cells) >= FEWEST_COUNTED_ROWS else None


def _reason_by_values(
    grid: CellGrid, column: int, values: Floats, alone: bool, by_steps: bool, normal: Bools | None
) -> str | None:
    name, values = grid.layout.names[column], values if normal is None else values[normal]
    values = values[~np.isnan(values)]
    if len(values) == 0:
        return "empty" if is_empty(grid, column, normal) else None
    if len(values) < 3 or alone:
        return None
    steps = np.diff(values)
    if reason := reason_by_name(name, values, steps, first=column == grid.used[0]):
        return reason
    if by_steps and (only_rises(name, steps) if grid.is_recording else is_time(name, values, steps)):
        return "a timestamp"
    if len(values) >= FEWEST_COUNTED_ROWS and (steps > 0).all():
        # A count has gaps where the anomalies stood. As a feature, it would make every later row one.
        if normal is not None and not (values % 1).any() and not is_quantity(name):
            return "a row id"
        grid.notices.append(
            f"{grid.title(column)} rises in every row and is kept as a feature; "
            f"if it is a row id or a time, pass --ignore {column + 1}"
        )
    return None


def is_empty(grid: CellGrid, column: int, judged: Bools | None = None) -> bool:
    return not any(_given_cells(grid, column, judged))


def _given_cells(grid: CellGrid, column: int, judged: Bools | None) -> list[str]:
    """Returns a column's distinct cells that are no gaps, in the rows `judged` or else in all."""
    texts, codes = grid.texts(column)
    used = texts if judged is None else [texts[code] for code in np.unique(codes[judged])]
    return [text for text in used if not is_gap(text.strip())]


def reason_by_name(name: str, values: Floats, steps: Floats, *, first: bool) -> str | None:
    """Returns why a column of numbers is no measurement, if its name, dates or count show that."""
    if is_called_time(name, values, steps):
        return "a timestamp"
    whole = values.min() >= 0 and (values == np.floor(values)).all()
    return "a row id" if whole and _is_id(name, values, steps, first) else None


def is_time(name: str, values: Floats, steps: Floats) -> bool:
    """Whether a table's column is a clock. A measurement that the rows are sorted by has uneven steps."""
    if is_called_time(name, values, steps):
        return True
    if not keeps_time(name, steps):
        return False
    if TIMING_NAME.fullmatch(name.lower()):
        return True
    # A column of a grid of settings starts again and again.
    restarts = (steps < 0).sum() > len(np.unique(values)) / 500
    return (not name or len(values) >= _FEWEST_SWEPT_ROWS) and not restarts


def only_rises(name: str, steps: Floats) -> bool:
    """Whether a recording's column is a clock or a counter, however uneven. A signal falls too."""
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    rising = rises >= FEWEST_COUNTED_ROWS - 1 and rises > _RISES_PER_FALL * falls
    return bool(rising) and not is_quantity(name)


def keeps_time(name: str, steps: Floats) -> bool:
    """Whether a column rises evenly, and is not called an id or a quantity."""
    if not only_rises(name, steps) or _ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(fold(name)):
        return False
    bursts = [np.convolve(steps, np.ones(_BURST), "valid")] if len(steps) >= _BURST**2 else []
    for spans in (steps, *bursts):
        usual = np.median(spans)
        if np.mean(np.abs(spans - usual) < _JITTER * usual) >= _STEADY_SHARE:
            return True
    return False


def is_called_time(name: str, values: Floats, steps: Floats) -> bool:
    if _TIMESTAMP_NAME.fullmatch(name.lower()) or fold(name) == "timestamp":
        return True
    low, high = values.min(), values.max()
    dated = any(start <= low and high <= end for start, end in _CALENDARS)
    if dated and _DATE_NAME.fullmatch(name.lower()):
        return True
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if rises <= _RISES_PER_FALL * falls:
        return False
    if _TIME_NAME.fullmatch(fold(name)):
        return True
    if name == "t":
        return bool(np.isclose(steps, np.median(steps), rtol=0.2).mean() > 0.9)
    since_1970 = low >= UNIX_SECONDS[0] and not is_quantity(name)
    return bool(dated and (since_1970 or not name) and len(values) >= FEWEST_COUNTED_ROWS)


def _is_id(name: str, values: Floats, steps: Floats, first: bool) -> bool:
    """Whether a column is called an id, or numbers the rows with no gap. Sorted or distinct is not enough."""
    if _ID_NAME.fullmatch(name):
        return len(np.unique(values)) >= 0.9 * len(values)
    gapless = values.max() - values.min() == len(values) - 1 and len(np.unique(values)) == len(values)
    if _COUNTER_NAME.fullmatch(fold(name)):
        restarting = (steps == 1).mean() >= 0.9
        shuffled = fold(name) in ("index", "idx") and len(np.unique(values)) == len(values)
        return bool(gapless or restarting or shuffled or (first and (steps > 0).all()))
    if not gapless or len(values) < FEWEST_COUNTED_ROWS:
        return False
    in_order, from_start = (steps == 1).all(), values.min() <= 1
    if first:
        return bool((in_order and from_start) or (not name and (in_order or from_start)))
    return bool(in_order and from_start and not name)


def left_out_notices(grid: CellGrid, reasons: dict[int, str]) -> list[str]:
    notices = []
    for reason in dict.fromkeys(reasons.values()):
        columns = sorted(index for index in reasons if reasons[index] == reason)
        keepable = reason != "empty" and all(index in grid.spellings for index in columns)
        advice = f" (--keep {columns[0] + 1} keeps {'one' if columns[1:] else 'it'})" if keepable else ""
        named = listed(map(grid.title, columns), _MOST_NAMED)
        if len(columns) > _MOST_NAMED:
            named = f"{len(columns):,} columns, such as {listed(map(grid.title, columns[:3]))}"
        notices.append(f"left out as {reason}: {named}{advice}")
    return notices
