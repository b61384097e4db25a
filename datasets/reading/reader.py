"""Reading a table from CSV and its relatives, ARFF, Parquet or xlsx. docs/tables.md gives the rules."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ...common.names import called
from ...common.progress import Progress, silent
from ...common.text import counted, listed, quoted
from ..labels.classes import number_groups
from ..labels.truth import TaskName
from ..options import TableOptions
from ..table import Table, with_positive
from .clock import find_clock, find_times
from .columns import chosen_columns, left_out_notices, load_features
from .faults import complete_rows
from .grid import CellGrid, open_grid
from .label_column import default_label, optional_label
from .labelling import (
    Rows,
    class_rows,
    known_truth,
    normal_rows,
    quantity_rows,
    rows_to_train,
    useless_columns,
)
from .matching import Expected, match_columns

_SPELLINGS = {(".", True): "1,234.5", (",", False): "1234,5", (",", True): "1.234,5"}
"""By the decimal mark, and whether thousands are separated."""


def read_table(
    path: str | PathLike[str],
    *,
    label: str | int | None = None,
    task: TaskName | None = None,
    normal: object = (),
    positive: object = None,
    ignore: Iterable[str | int] = (),
    keep: Iterable[str | int] = (),
    group: str | int | None = None,
    encoding: str = "utf-8",
    drop_incomplete: bool = False,
    skip: int = 0,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    progress: Progress = silent,
) -> Table:
    """Returns a labelled table to train on.

    Columns are given by name or by number from 1, and `label` defaults to the last. Row ids, timestamps
    and constant columns are left out unless they are in `keep`. Rows that share a `group` stay together.
    By default the labels suggest the `task`. `normal` is a class, or several, for a detector to learn.
    """
    options = TableOptions(
        label=label,
        task=task,
        normal=normal,
        ignore=ignore,
        keep=keep,
        group=group,
        drop_incomplete=drop_incomplete,
    )
    options = replace(options, encoding=encoding, skip=skip, header=header, decimal=decimal, sheet=sheet)
    return with_positive(read_for_training(path, options, progress), positive)


def read_for_training(
    path: str | PathLike[str], options: TableOptions, progress: Progress = silent, *, pixels: bool = False
) -> Table:
    """Returns a labelled table. If its features are `pixels`, a constant one keeps its place in the image."""
    with open_grid(path, options, progress) as grid:
        target, columns, kept = chosen_columns(grid)
        if target is None and (target := default_label(grid, columns, kept, pixels=pixels)) is not None:
            columns.remove(target)
        normal = normal_rows(grid, target)
        values, reasons = load_features(grid, columns, kept, normal=normal)
        rows = rows_to_train(grid, values, target)
        for index, reason in useless_columns(grid, values, rows).items():
            if index not in kept and not (pixels and reason == "constant"):
                reasons[index] = reason
                del values[index]
        notices = left_out_notices(grid, reasons)
        if not values:
            raise InputError("; ".join(["no column is left to serve as a feature", *notices]))
        grid.notices += notices
        return with_positive(_assemble_to_split(path, grid, values, rows), options.positive)


def read_rows(
    path: str | PathLike[str],
    expected: Expected,
    options: TableOptions,
    progress: Progress = silent,
    *,
    testing: bool = False,
) -> Table:
    """Returns rows for a model, with its features in its order, and with labels if the file has any.

    In rows for `testing`, a missing target is a fault like a missing feature.
    """
    features = expected.features
    with open_grid(path, options, progress, features) as grid:
        match = match_columns(grid, expected)
        values = grid.numbers(match.features)
        needed = (
            [match.label] if testing and expected.task == "regression" and match.label is not None else []
        )
        usable = complete_rows(grid, values | grid.numbers(needed))
        truth = known_truth(grid, match.label, expected.scheme, usable)
        groups = None
        # Test rows have groups only if their file has the training table's columns.
        if tuple(grid.names[n] for n in grid.used) == tuple(expected.columns) and grid.group is not None:
            texts, codes = grid.texts(grid.group)
            groups = number_groups(texts, codes[usable])
        table = _assemble(path, grid, values, Rows(usable, match.label, truth, groups))
        return replace(table, features=tuple(features))


def read_for_import(
    path: str | PathLike[str],
    n_features: int,
    options: TableOptions,
    progress: Progress = silent,
    spare: Sequence[str] = (),
) -> Table:
    """Returns rows for an imported model of `n_features` inputs. One more column is the label.

    Constant columns stay, since the model has an input for them. The table may lack the `spare` features,
    which the model does not read.
    """
    with open_grid(path, options, progress) as grid:
        target, columns, kept = chosen_columns(grid)
        values, reasons = load_features(grid, columns, kept, by_steps=False)
        n_features -= sum(not called([grid.names[index] for index in values], name) for name in spare)
        if target is None:
            target = optional_label(grid, columns[-1], list(values), n_features)
        if target is not None:
            values.pop(target, None)
            reasons.pop(target, None)
        notices = left_out_notices(grid, reasons)
        if len(values) != n_features:
            found = listed((quoted(grid.names[index]) for index in values), 20)
            cause = (
                f"the model takes {counted(n_features, 'feature')}, but the table has {len(values)} "
                f"({found}). Give them in the model's order, with or without a label; --ignore leaves one out"
            )
            raise InputError("; ".join([cause, *notices]))
        grid.notices += notices
        find_rows = quantity_rows if options.task == "regression" else class_rows
        return _assemble_to_split(path, grid, values, find_rows(grid, values, target))


def _assemble_to_split(
    path: str | PathLike[str], grid: CellGrid, values: dict[int, Floats], found: Rows
) -> Table:
    table = _assemble(path, grid, values, found)
    spelled = {n: (one.decimal, one.grouped) for n, one in grid.spellings.items() if n in values}
    spellings = {grid.names[n]: _SPELLINGS[marks] for n, marks in spelled.items() if marks in _SPELLINGS}
    table = replace(table, spellings=spellings)
    if grid.group is not None:
        return replace(table, grouped_by=f"the rows that share the --group, {grid.title(grid.group)}")
    if grid.is_recording:
        return table
    judged = np.ones(len(grid), dtype=np.bool_)
    judged[found.usable] = ~table.anomalous
    return replace(table, times=find_times(grid, values, found.target, found.usable, judged))


def _assemble(path: str | PathLike[str], grid: CellGrid, values: dict[int, Floats], found: Rows) -> Table:
    usable, target, truth, groups = found
    clock = find_clock(grid, {*values, target}) if grid.is_recording else None
    # In blocks that fit the cache: a column at a time would pass over the whole result for each.
    rows = np.empty((np.count_nonzero(usable), len(values)))
    done, step = 0, 1 << 12
    for start in range(0, len(usable), step):
        block = np.stack([column[start : start + step] for column in values.values()], axis=1)
        block = block[usable[start : start + step]]
        rows[done : done + len(block)] = block
        done += len(block)
    return Table(
        features=tuple(grid.names[index] for index in values),
        values=rows,
        label_name=None if target is None else grid.names[target],
        source=Path(path).name,
        named=grid.named,
        notices=tuple(grid.notices),
        columns=tuple(grid.names[index] for index in grid.used),
        groups=groups,
        clock=clock and clock[usable],
        kept=None if usable.all() else usable,
    ).labelled(truth)
