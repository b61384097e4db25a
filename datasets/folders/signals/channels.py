"""Reading every file of a folder of recordings alike: its header, its decimal mark and its channels.

Each file is first read on its own evidence. Only one that then differs from the folder is read again.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....common.arrays import Floats
from ....common.errors import InputError
from ....common.names import find_names
from ....common.progress import Progress, silent
from ....common.text import fold
from ...clock import Clock
from ...options import TableOptions
from ...reading.cell_text import is_number, is_quantity
from ...reading.clock import find_clock
from ...reading.columns import (
    chosen_columns,
    is_empty,
    left_out_notices,
    only_rises,
    reason_by_name,
    reason_by_text,
)
from ...reading.faults import complete_rows, refuse_words
from ...reading.grid import CellGrid, open_database, open_grid
from ...reading.header import DoubtfulHeaderError
from ...sampling import PER_G
from ...table import default_names

UNIT_COLUMN = "unit"
"""A column of this name that holds one unit in every row states the recording's, and is no channel."""
_CONSTANT = "constant within each file"
_MOST_UNOPENED = 10  # if so many first files cannot be opened, the rest of the folder will not explain them

_Key = str | tuple[int, int]
"""Identifies a column in every file: its name, or without a header its position and the file's width."""


class Habits(NamedTuple):
    """How a folder's files were read, so that a later file is read in the same way."""

    channel_columns: tuple[bool, ...] = ()
    """Whether each column was a channel."""
    decimal: str | None = None


class _Column(NamedTuple):
    name: str
    first: bool
    numbers: Floats
    """Without gaps. A column of text has none."""
    reason: str | None
    """Why its text makes it no channel."""


@dataclass(eq=False)
class RecordingFile:
    """What was learned of one file, as far as the reading got before any `error`."""

    path: Path
    options: TableOptions
    error: InputError | None = None
    named: bool = False
    first_row: tuple[str, ...] = ()
    """The header, or else the first sample. It is empty if the file could not be opened."""
    marks: set[str] = field(default_factory=set)
    """The decimal marks that its numbers prove, of those that would not be taken by default."""
    proves_mark: bool = False
    separator: str | None = None
    columns: dict[_Key, _Column] = field(default_factory=dict)
    left_out: dict[_Key, str] = field(default_factory=dict)
    channel_columns: tuple[bool, ...] = ()
    channels: tuple[str, ...] = ()
    values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    clock: Clock | None = None
    unit: str | None = None
    notices: tuple[str, ...] = ()


def read_alike(
    paths: Sequence[Path],
    options: TableOptions,
    progress: Progress,
    wanted: Sequence[str],
    model: Habits | None,
) -> tuple[list[RecordingFile], str | None]:
    """Returns the files, and their decimal mark where that could matter to another file.

    For a trained model, `wanted` has the names of its channels if they have any, and `model` its habits.
    """
    options = replace(options, window=options.window or 2)  # which makes a file a recording
    with open_database() as database:
        read = partial(_read, database, wanted, model)
        files = []
        for path in paths:
            files.append(read(path, options))
            progress("Reading", len(files), len(paths))
            if len(files) == _MOST_UNOPENED and not any(one.first_row for one in files):
                _checked(files[0])
        marks = {mark for one in files for mark in one.marks}
        decimal = marks.pop() if len(marks) == 1 else model.decimal if model else None
        header_of = _header_rule(files)
        for n, one in enumerate(files):
            alike = replace(options, header=header_of(one), decimal=_decimal_of(one, decimal))
            if alike != options:
                files[n] = read(one.path, alike)
        if model is None:
            reasons = _reasons([one.columns for one in files])
            for n, one in enumerate(files):
                if one.left_out.keys() != reasons.keys() & one.columns.keys():
                    files[n] = _checked(read(one.path, one.options, reasons))
    return [_checked(one) for one in files], options.decimal or decimal


def _checked(file: RecordingFile) -> RecordingFile:
    if file.error:
        raise file.error
    return file


def _read(
    database: Any,
    wanted: Sequence[str],
    model: Habits | None,
    path: Path,
    options: TableOptions,
    reasons: Mapping[_Key, str] | None = None,
) -> RecordingFile:
    file = RecordingFile(path, options)
    try:
        with open_grid(path, options, silent, wanted, database) as grid:
            file.named, file.separator = grid.named, grid.source.separator
            file.first_row = tuple(grid.layout.header or grid.row(0))
            proven = [one for one in grid.spellings.values() if one.proven]
            file.marks = {one.decimal for one in proven if one.decimal == "," or one.grouped}
            file.proves_mark = bool(proven)
            units = _unit_columns(grid)
            if grid.named and wanted and (found := find_names(grid.names, wanted)):
                values = grid.numbers(found)
            else:
                by_position = None if grid.named and wanted else model
                values = _choose_channels(grid, file, units, reasons, by_position)
            if not values:
                raise InputError("; ".join(["no column is left to serve as a channel", *grid.notices]))
            refuse_words(grid, values)
            file.values = np.column_stack([*values.values()])[complete_rows(grid, values)]
            file.channels = tuple(grid.names[n] for n in values) if grid.named else default_names(len(values))
            file.channel_columns = tuple(n in values for n in grid.used)
            file.clock, file.unit = find_clock(grid, values), next(iter(units.values()), None)
            file.notices = tuple(grid.notices)
    except InputError as error:
        file.error = error
    return file


def _unit_columns(grid: CellGrid) -> dict[int, str]:
    cells = {n: set(grid.head[n]) for n in grid.used if fold(grid.names[n]) == UNIT_COLUMN}
    return {n: units.pop() for n, units in cells.items() if len(units) == 1 and units <= PER_G.keys()}


def _choose_channels(
    grid: CellGrid,
    file: RecordingFile,
    units: Mapping[int, str],
    reasons: Mapping[_Key, str] | None,
    model: Habits | None,
) -> dict[int, Floats]:
    """Returns the columns that the folder's `reasons`, or else the file's own, do not leave out."""
    _, columns, kept = chosen_columns(grid)
    values = grid.numbers([n for n in columns if n not in units])
    keys = _keys(grid)
    for n in sorted(values.keys() - kept):
        numbers = values[n][~np.isnan(values[n])] if n in grid.spellings else np.empty(0)
        empty = not len(numbers) and is_empty(grid, n)
        reason = reason_by_text(grid, n) or ("empty" if empty else None)
        file.columns[keys[n]] = _Column(grid.layout.names[n], n == grid.used[0], numbers, reason)
    reasons = _reasons([file.columns]) if reasons is None else reasons
    file.left_out = {key: reasons[key] for key in file.columns if key in reasons}
    left_out = {n: file.left_out[keys[n]] for n in values if keys[n] in file.left_out}
    known = model.channel_columns if model else ()
    if len(known) == len(grid.used) and sum(known) != len(values) - len(left_out):
        chosen = [n for n, is_channel in zip(grid.used, known, strict=True) if is_channel]
        for n in (n for n in chosen if n in left_out):
            grid.notices.append(f"{grid.title(n)} looks like {left_out[n]}, but is a channel as in training")
        return grid.numbers(chosen)
    if known != tuple(n in values and n not in left_out for n in grid.used):  # else training has said so
        grid.notices += left_out_notices(grid, left_out)
    return {n: column for n, column in values.items() if n not in left_out}


def _keys(grid: CellGrid) -> Sequence[_Key]:
    if not grid.named:
        return [(n, len(grid.used)) for n in range(grid.width)]
    folded = [*map(fold, grid.names)]
    return folded if len(set(folded)) == len(folded) else grid.names


def _reasons(files: Sequence[Mapping[_Key, _Column]]) -> dict[_Key, str]:
    """Returns why each column that is no channel is left out, judged from all the files that have it."""
    pooled = defaultdict(list)
    for columns in files:
        for key, column in columns.items():
            pooled[key].append(column)
    reasons = {key: reason for key, columns in pooled.items() if (reason := _reason(columns))}
    numeric = [key for key, columns in pooled.items() if any(len(one.numbers) for one in columns)]
    if reasons.keys() >= set(numeric):  # something must be the signal
        spared = numeric if len(numeric) == 1 else [key for key in numeric if reasons[key] == _CONSTANT]
        return {key: reason for key, reason in reasons.items() if key not in spared}
    return reasons


def _reason(columns: Sequence[_Column]) -> str | None:
    name, first = columns[0].name, columns[0].first
    parts = [one.numbers for one in columns if len(one.numbers)]
    # Words or gaps in one file are a fault if the others have a signal there.
    if by_text := [one.reason for one in columns if one.reason and (len(one.numbers) or not parts)]:
        return by_text[0]
    if sum(map(len, parts)) < 3:
        return None
    values, steps = np.concatenate(parts), np.concatenate([*map(np.diff, parts)])
    if reason := reason_by_name(name, values, steps, first=first):
        return reason
    if all(len(one) > 2 and reason_by_name(name, one, np.diff(one), first=first) for one in parts):
        return "a row id"
    if only_rises(name, steps) and np.count_nonzero(steps) > len(parts):
        return "a timestamp"
    # A column that hardly moves within a file would tell the files apart, and with them their classes.
    if len(parts) > 1 and not is_quantity(name) and (steps >= 0).all():
        distinct = len(np.unique(values))
        if distinct > 1 + steps.any():
            return "a timestamp" if steps.any() else _CONSTANT
    return None


def _decimal_of(file: RecordingFile, usual: str | None) -> str | None:
    """Returns the folder's mark for a file whose own numbers prove none."""
    unproven = not file.proves_mark and (file.separator != usual if usual == "," else file.error)
    return file.options.decimal or (usual if unproven else None)


def _header_rule(files: Sequence[RecordingFile]) -> Callable[[RecordingFile], bool | None]:
    """Returns a function that says whether a file's first row is a header, where the other files know better.

    Only a row with numbers is in doubt: pandas' `0,1,2` may pass for a sample, and a sample for that.
    """
    rows = Counter(one.first_row for one in files if one.first_row)
    headers = {one.first_row for one in files if one.named}
    mostly_named = 2 * sum(one.named for one in files) > rows.total()

    def header_of(file: RecordingFile) -> bool | None:
        row = file.first_row
        if file.options.header is not None or not rows or len(files) == 1:
            return file.options.header
        if not row:
            doubtful = file.error and isinstance(file.error.__cause__, DoubtfulHeaderError)
            return mostly_named if doubtful else None
        shared = 2 * rows[row] > len(files)
        if file.named:
            return False if not shared and not mostly_named and all(map(is_number, row)) else None
        counts = len(row) > 1 and row == tuple(map(str, range(len(row))))
        return True if shared and (row in headers or counts) else None

    return header_of
