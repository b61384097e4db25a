"""Which columns are features: finding those that the user names, and leaving out ids and timestamps."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ...common.limits import MAX_CLASSES
from ...common.names import find_each, find_name
from ...common.text import fold, listed, quoted
from ..labels import looks_continuous
from .cell_text import holds_booleans, is_gap, is_label_name, is_timestamp, is_value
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
_TIMING_NAME = re.compile(
    r".*(?:time|stamp|clock|tick|milli|micros|nanos|zeit|tiempo|temps).*|(?:.*[\W_])?(?:t|[mun]s|secs?)\W*"
)
_QUANTITY_NAME = re.compile(
    r"[xyz]\d*|(?:.*[\W_])?(?:acc|age|altitude|amp|angle|conc|current|depth|diam|dist|dose|flow|force|freq|gyr"
    r"|height|humid|hz|length|level|load|mass|pos|power|press|price|rpm|size|speed|strain|temp(?!s)|torque|volt"
    r"|wave|weight|width).*"
)
"""A quantity that an experiment may sweep in even steps, as if it were a clock."""
_NAME_NAME = re.compile(r"(?:.*[\W_])?(?:name|file|filename|path|key|sample|serial|code)")
_TEXT_ID = re.compile(r"(?!.*\d[.,]\d)[^\W\d][^=:]*")
FEWEST_COUNTED_ROWS = 10
"""In fewer rows, measurements may count upwards by chance."""
_FEWEST_SWEPT_ROWS = 50  # in fewer, even steps under a name of the user's are likelier to be a setting
_RISES_PER_FALL = 20  # a logger's clock starts again with each recording, so a few steps may go back
_JITTER, _STEADY_SHARE = 0.15, 0.8  # of a sorted measurement's steps, at most a third are so near the median
_BURST = 8  # rows over which a clock's jitter, rounding and buffering even out
_MOST_NAMED = 20  # columns that are left out for one reason; more are counted
_MOST_UNASKED_CLASSES = 40
"""A last column of more distinct integers than this is a label only if the user says so."""


def chosen_columns(grid: CellGrid) -> tuple[int | None, list[int], set[int]]:
    """Returns the label's column if one was named, the other columns in use, and those of `--keep`."""
    target = None if grid.options.label is None else find_name(grid.names, grid.options.label, "--label")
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


def could_be_label(grid: CellGrid, column: int) -> bool:
    cells = grid.head[column]
    return not looks_continuous(list(set(cells)), len(cells), _MOST_UNASKED_CLASSES)


def default_label(grid: CellGrid, columns: Sequence[int]) -> int:
    """Returns the last of `columns`, unless that holds no classes and just one other plainly does."""
    columns = [each for each in columns if not _INDEX_NAME.fullmatch(fold(grid.names[each]))] or columns
    last = columns[-1]
    others = [index for index in columns[:-1] if could_be_label(grid, index)]
    called = [index for index in others if is_label_name(grid.names[index])]
    varied = [index for index in others if len(set(grid.head[index])) > 1]
    worded = [each for each in varied if each not in grid.spellings and not is_timestamps(grid.head[each])]
    worded = worded or [each for each in varied if holds_booleans(grid.head[each])]
    rivals = [] if is_label_name(grid.names[last]) else called or worded
    possible = could_be_label(grid, last)
    if len(rivals) == 1 and any(grid.head[last]) and (not possible or len(grid.texts(last)[0]) == 1):
        grid.notices.append(f"took {grid.title(rivals[0])} as the label, since the last holds no classes")
        return rivals[0]
    if not possible:
        raise not_a_label(grid, last)
    if called and rivals:
        grid.notices.append(
            f"the label is the last column, {quoted(grid.names[last])}; "
            f"if it should be {grid.title(called[0])}, pass --label {called[0] + 1}"
        )
    return last


def optional_label(grid: CellGrid, last: int, features: list[int], needed: int) -> int | None:
    """Returns the label for a model of `needed` inputs: the column too many, or one called a label."""
    if len(features) == needed + 1:
        try:
            return default_label(grid, features)
        except InputError as error:
            raise InputError(f"the model takes {needed} of its {needed + 1} columns, and {error}") from error
    if not could_be_label(grid, last) or not any(grid.head[last]):
        return None
    name = grid.names[last]
    if is_label_name(name) or (fold(name) == "y" and len(set(grid.head[last])) < len(grid.head[last]) / 10):
        return last
    if last not in features:
        one_class = len(features) == needed and last not in grid.spellings
        return last if one_class and not is_timestamps(grid.head[last]) else None
    if len(features) == needed and len(grid) >= FEWEST_COUNTED_ROWS:
        grid.notices.append(f"took {grid.title(last)} as the model's last feature, so there are no labels")
    return None


def is_timestamps(cells: Sequence[str]) -> bool:
    return sum(map(is_timestamp, cells)) >= 0.9 * len(cells)


def not_a_label(grid: CellGrid, column: int) -> InputError:
    cells = grid.head[column]
    others = [index for index in grid.used if index != column and len(set(grid.head[index])) < len(cells)]
    likely = listed((grid.title(index) for index in others if could_be_label(grid, index)), 4)
    held = listed(map(quoted, dict.fromkeys(cells)), 4)
    return InputError(
        f"the label, {grid.title(column)}, looks continuous or has too many classes (the limit is "
        f"{MAX_CLASSES}): it holds {held}. Name the column of classes with --label"
        + (f"; few distinct values are in {likely}" if likely else "")
        + ("" if column in grid.spellings else grid.source.quote(grid.lines[0]))
    )


def load_features(
    grid: CellGrid, columns: Sequence[int], keep: Collection[int], *, by_steps: bool = True
) -> tuple[dict[int, Floats], dict[int, str]]:
    """Returns the values of those `columns` that are measurements, and why each other one is left out.

    Without `by_steps`, only its name or its dates make a column a clock.
    """
    reasons = {index: reason_by_text(grid, index) for index in columns if index not in keep}
    values = grid.numbers([index for index in columns if not reasons.get(index)])
    for index in values:
        if index not in keep:
            reasons[index] = _reason_by_values(grid, index, values[index], len(values) == 1, by_steps)
    left_out = {index: reason for index, reason in reasons.items() if reason}
    return {index: column for index, column in values.items() if index not in left_out}, left_out


def reason_by_text(grid: CellGrid, column: int) -> str | None:
    name, first = grid.layout.names[column], column == grid.used[0]
    if (grid.named and first and not name) or _INDEX_NAME.fullmatch(fold(name)):
        return "a row index"
    cells = [cell for cell in grid.head[column] if not is_gap(cell)]
    if column in grid.spellings:
        return None
    if is_timestamps(cells):
        return "a timestamp"
    distinct = len(set(cells))
    if distinct == 1 and sum(not is_gap(text.strip()) for text in grid.texts(column)[0]) == 1:
        return "constant"
    if _ID_NAME.fullmatch(name) and not any(map(is_value, cells)) and distinct >= 0.9 * len(cells):
        return "a row id"
    # `3.5 V` and `T=21` are all distinct too, and must be reported rather than left out.
    worded = (first or _NAME_NAME.fullmatch(fold(name))) and all(map(_TEXT_ID.fullmatch, cells))
    return "a row id" if worded and distinct == len(cells) >= FEWEST_COUNTED_ROWS else None


def _reason_by_values(grid: CellGrid, column: int, values: Floats, alone: bool, by_steps: bool) -> str | None:
    name = grid.layout.names[column]
    values = values[~np.isnan(values)]
    if len(values) == 0:
        return "empty" if is_empty(grid, column) else None
    if len(values) < 3 or alone:
        return None
    steps = np.diff(values)
    if reason := reason_by_name(name, values, steps, first=column == grid.used[0]):
        return reason
    if by_steps and (only_rises(name, steps) if grid.is_recording else is_time(name, values, steps)):
        return "a timestamp"
    if len(values) >= FEWEST_COUNTED_ROWS and (steps > 0).all():
        grid.notices.append(
            f"{grid.title(column)} rises in every row and is kept as a feature; "
            f"if it is a row id or a time, pass --ignore {column + 1}"
        )
    return None


def is_empty(grid: CellGrid, column: int) -> bool:
    return all(is_gap(text.strip()) for text in grid.texts(column)[0])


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
    if _TIMING_NAME.fullmatch(name.lower()):
        return True
    # A column of a grid of settings starts again and again.
    restarts = (steps < 0).sum() > len(np.unique(values)) / 500
    return (not name or len(values) >= _FEWEST_SWEPT_ROWS) and not restarts


def is_quantity(name: str) -> bool:
    return bool(_QUANTITY_NAME.fullmatch(name.lower())) and not _TIMING_NAME.fullmatch(name.lower())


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
