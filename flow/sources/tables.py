"""Reads whatever a user names as a table: a file, `banknote`, arrays, a data frame or nothing."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...common.errors import InputError
from ...common.limits import check_shape
from ...common.names import find_each, find_name, find_names
from ...common.progress import Progress
from ...common.text import counted, listed, quoted
from ...datasets.banknote import load_banknote
from ...datasets.labels import find_class, find_gaps
from ...datasets.options import TableOptions as TableOptions
from ...datasets.reading.matching import Expected
from ...datasets.reading.reader import read_rows
from ...datasets.sample import load_sample
from ...datasets.split import with_relations
from ...datasets.table import (
    TEST,
    TRAIN,
    UNLABELLED,
    Relations,
    Table,
    Times,
    rows_from_arrays,
    table_from_arrays,
)
from ..store.folder import StrPath

BANKNOTE = "banknote"

Source = StrPath | Table | ArrayLike | None
"""A path, the string "banknote", a Table, or an array of shape (rows, features)."""


def ready_to_split(table: Table, options: TableOptions, progress: Progress) -> Table:
    """Returns `table` with the rows of `--test`, and with the relations that a split must respect."""
    if options.test is not None:
        source, labels = options.test if isinstance(options.test, tuple) else (options.test, None)
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            raise InputError(
                f"--test {source} is a folder, but {table.source} is a table: give a table of test rows"
            )
        expected = Expected(table.features, table.classes, table.label_name, table.columns, table.named)
        table = _with_test_rows(table, expected_rows(source, labels, expected, options, progress))
    if options.shuffle or options.window:
        return replace(table, relations=Relations())
    return with_relations(table)


def _with_test_rows(table: Table, test: Table) -> Table:
    """Returns `table` followed by the rows of `test`, which has the same features and classes."""
    check_shape(len(table) + len(test), len(table.features))
    if table.labels is not None and (test.labels is None or UNLABELLED in test.labels):
        cause = "no labels that can be used" if test.labels is None else "a label that no other row has"
        raise InputError(
            "; ".join([f"--test {test.source} has {cause}", *test.notices])
            + f". Each test row needs one of the classes {listed(map(quoted, table.classes))}"
        )
    joined: dict[str, Any] = {}
    if table.labels is not None and test.labels is not None:
        joined["labels"] = np.append(table.labels, test.labels)
    if table.groups is not None:
        own = np.zeros(len(test), dtype=np.int64) if test.groups is None else test.groups
        joined["groups"] = np.append(table.groups, table.groups.max() + 1 + own)
    if table.kept is not None or test.kept is not None:
        kept = (np.ones(len(one), dtype=np.bool_) if one.kept is None else one.kept for one in (table, test))
        joined["kept"] = np.concatenate([*kept])
    unknown = np.full(len(test), np.nan)
    ticks = test.clock.ticks if test.clock else unknown
    return replace(
        table,
        values=np.vstack([table.values, test.values]),
        parts=np.repeat([TRAIN, TEST], [len(table), len(test)]),
        clock=table.clock and replace(table.clock, ticks=np.append(table.clock.ticks, ticks)),
        times=table.times and Times(table.times.title, np.append(table.times.keys, unknown)),
        relations=None,
        notices=(*table.notices, *(f"{test.source}: {notice}" for notice in test.notices)),
        **joined,
    )


def expected_rows(
    source: Source, labels: ArrayLike | None, expected: Expected, options: TableOptions, progress: Progress
) -> Table:
    if path := as_path(source, labels):
        return read_rows(path, expected, options, progress)
    return match_table(_rows_for(source, labels, expected, options), expected)


def as_path(source: Source, labels: ArrayLike | None) -> StrPath | None:
    """Returns `source` if it names a file or a folder, and otherwise None."""
    if labels is not None and (source is None or isinstance(source, str | os.PathLike | Table)):
        raise InputError("`labels` goes with an array of values; a file or a Table has its own")
    if isinstance(source, str) and not source:
        raise InputError("the table's name is empty")
    return source if isinstance(source, str | os.PathLike) and source != BANKNOTE else None


def _in_memory(source: Any, labels: ArrayLike | None) -> Table:
    if source is None:
        return load_sample()
    if isinstance(source, str):
        return load_banknote()
    return source if isinstance(source, Table) else table_from_arrays(source, labels)


def _column_names(source: Any) -> list[str]:
    """Returns a data frame's column names if they are all text, and otherwise none."""
    names = [] if isinstance(source, Table) else list(getattr(source, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def _label_column(names: list[str], labels: ArrayLike | None, options: TableOptions) -> int | None:
    label = options.label if labels is None else labels
    return find_name(names, label, "the label") if names and isinstance(label, str | int) else None


def _rows_for(source: Any, labels: ArrayLike | None, expected: Expected, options: TableOptions) -> Table:
    """Returns rows in memory. Of a data frame with the model's features, it reads those and the label."""
    names = _column_names(source)
    if wanted := find_names(names, expected.features):
        if (label := _label_column(names, labels, options)) is not None:
            labels = source[names[label]]
        elif labels is None and expected.label_name in names:
            labels = source[expected.label_name]
        source = source[[names[index] for index in wanted]]
    if source is None or isinstance(source, str | Table):
        return _in_memory(source, None)
    return rows_from_arrays(source, labels, drop_incomplete=options.drop_incomplete)


def chosen_columns(source: Any, labels: ArrayLike | None, options: TableOptions) -> Table:
    """Returns the columns to train on, of a table in memory.

    If a data frame's label column is named, then it, the column of groups and those ignored may hold text.
    """
    names = _column_names(source)
    if (label := _label_column(names, labels, options)) is None:
        return _select(_in_memory(source, labels), options)
    group = None if options.group is None else find_name(names, options.group, "--group")
    others = {label, group, *find_each(names, options.ignore, "--ignore")}
    kept = [name for index, name in enumerate(names) if index not in others]
    groups = None if group is None else source[names[group]]
    table = table_from_arrays(source[kept], source[names[label]], groups=groups)
    return replace(table, label_name=names[label], columns=tuple(names))


def _select(table: Table, options: TableOptions) -> Table:
    """Applies `--label`, `--ignore` and `--group` to a table that is not read from a file."""
    names = (*table.features, table.label_name or "label")
    if options.label is not None and find_name(names, options.label, "--label") != len(table.features):
        raise InputError(f"the label of {table.source} is its last column, {names[-1]!r}")
    ignored = find_each(table.features, options.ignore, "--ignore")
    if options.group is not None:
        column = find_name(table.features, options.group, "--group")
        ignored.add(column)
        table = replace(table, groups=np.unique(table.values[:, column], return_inverse=True)[1])
    if not ignored:
        return table
    kept = [index for index in range(len(table.features)) if index not in ignored]
    if not kept:
        raise InputError("no column is left to serve as a feature")
    features = tuple(table.features[index] for index in kept)
    return replace(table, features=features, values=table.values[:, kept], columns=table.columns or names)


def match_table(table: Table, expected: Expected) -> Table:
    """Returns `table` with the expected features and classes. Columns match by name, or else by position."""
    features, classes = tuple(expected.features), tuple(expected.classes)
    made_up = not table.named and table.label_name is None
    if not made_up and (order := find_names(table.features, features)):
        values = table.values[:, order]
    elif len(table.features) == len(features) and not (expected.named and table.named):
        values = table.values
    else:
        given = (
            listed(table.features, 20) if table.named else counted(len(table.features), "value") + " a row"
        )
        raise InputError(
            f"the model takes {counted(len(features), 'feature')} ({listed(features, 20)}), not {given}"
        )
    known = [find_class(name, classes) for name in table.classes]
    labels, notices = None, [*table.notices] if table.kept is not None else []
    if table.labels is not None:
        labels = np.array([UNLABELLED if index is None else index for index in known])[table.labels]
        unknown = np.flatnonzero(labels == UNLABELLED)
        if len(unknown) == len(labels):
            labels = None
            if not find_gaps(table.classes).all():  # rows to predict may have an empty label column
                notices.append(f"the labels are not used, since the model's classes are {listed(classes)}")
        elif len(unknown):
            places = np.arange(len(table)) if table.kept is None else np.flatnonzero(table.kept)
            rows = listed(f"row {places[n] + 1} ({quoted(table.classes[table.labels[n]])})" for n in unknown)
            notices.append(f"left out of the accuracy, as none of the model's classes: {rows}")
    return replace(
        table, features=features, values=values, classes=classes, labels=labels, notices=tuple(notices)
    )
