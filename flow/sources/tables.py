"""Reads whatever a user names as a table: a file, `banknote`, arrays, a data frame or nothing."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...common.errors import InputError
from ...common.names import find_each, find_name, find_names
from ...common.progress import Progress
from ...common.text import counted, listed, quoted
from ...datasets.banknote import load_banknote
from ...datasets.held_out import with_test_rows
from ...datasets.labels.arrays import spelled_labels
from ...datasets.labels.classes import looks_continuous
from ...datasets.labels.quantities import several_targets
from ...datasets.labels.relabelling import for_model, with_task
from ...datasets.labels.truth import LabelScheme
from ...datasets.options import TableOptions as TableOptions
from ...datasets.reading.cell_text import is_label_name
from ...datasets.reading.columns import find_label
from ...datasets.reading.matching import Expected
from ...datasets.reading.reader import read_rows
from ...datasets.sample import load_sample
from ...datasets.split import with_relations
from ...datasets.table import (
    Relations,
    Table,
    rows_from_arrays,
    table_from_arrays,
)
from ..store.contents import Run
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
        expected = Expected(
            table.features,
            table.classes,
            table.label_name,
            table.columns,
            table.named,
            table.task,
            table.normal,
        )
        test = expected_rows(source, labels, expected, options, progress, testing=True)
        if test.label_name is None and (labels is not None or getattr(source, "truth", None) is not None):
            test = replace(test, label_name="label")  # which tells unusable labels from none
        table = with_test_rows(table, test)
    if options.shuffle or options.window:
        return replace(table, relations=Relations())
    return with_relations(table)


def label_scheme(run: Run) -> LabelScheme:
    model = run.float_model
    return LabelScheme(model.classes, model.task.name, run.training.data.normal)


def expected_by(
    run: Run, features: Sequence[str], label_name: str | None, columns: Sequence[str], named: bool
) -> Expected:
    """Returns what a run's model expects of a table, given the columns that training found in its own."""
    classes, task, normal = label_scheme(run)
    return Expected(features, classes, label_name, columns, named, task, normal)


def expected_rows(
    source: Source,
    labels: ArrayLike | None,
    expected: Expected,
    options: TableOptions,
    progress: Progress,
    *,
    testing: bool = False,
) -> Table:
    if path := as_path(source, labels):
        return read_rows(path, expected, options, progress, testing=testing)
    return match_table(_rows_for(source, labels, expected, options), expected)


def as_path(source: Source, labels: ArrayLike | None) -> StrPath | None:
    """Returns `source` if it names a file or a folder, and otherwise None."""
    if labels is not None and (source is None or isinstance(source, str | os.PathLike | Table)):
        raise InputError("`labels` goes with an array of values; a file or a Table has its own")
    if isinstance(source, str) and not source:
        raise InputError("the table's name is empty")
    return source if isinstance(source, str | os.PathLike) and source != BANKNOTE else None


def _ready_made(source: str | Table | None) -> Table:
    if source is None:
        return load_sample()
    return load_banknote() if isinstance(source, str) else source


def _column_names(source: Any) -> list[str]:
    """Returns a data frame's column names if they are all text, and otherwise none."""
    names = [] if isinstance(source, Table) else list(getattr(source, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def _label_column(names: list[str], labels: ArrayLike | None, options: TableOptions) -> int | None:
    label = options.label if labels is None else labels
    several = [*label] if isinstance(label, list | tuple) and 1 < len(label) <= len(names) else []
    if several and all(isinstance(name, str) and name in names for name in several):
        raise several_targets(map(quoted, several))
    return find_label(names, label, "the label") if names and isinstance(label, str | int) else None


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
        return _ready_made(source)
    return rows_from_arrays(source, labels, drop_incomplete=options.drop_incomplete)


def chosen_columns(source: Any, labels: ArrayLike | None, options: TableOptions) -> Table:
    """Returns the columns to train on, of a table in memory.

    If a data frame's label column is named, then it, the column of groups and those ignored may hold text.
    """
    if source is None or isinstance(source, str | Table):
        return with_task(_select(_ready_made(source), options), options.task, options.normal)
    names, task, normal = _column_names(source), options.task, options.normal
    label = _label_column(names, labels, options)
    is_all_normal = bool(names) and label is None and labels is None and task == "anomaly"
    if label is None and not is_all_normal:
        return _select(table_from_arrays(source, labels, task=task, normal=normal), options)
    group = None if options.group is None else find_name(names, options.group, "--group")
    others = {label, group, *find_each(names, options.ignore, "--ignore")}
    kept = [name for index, name in enumerate(names) if index not in others]
    groups = None if group is None else source[names[group]]
    if label is None:
        _refuse_unnamed_label(source, kept, {names[n] for n in find_each(names, options.keep, "--keep")})
    name = None if label is None else names[label]
    given = None if name is None else source[name]
    table = table_from_arrays(source[kept], given, groups=groups, task=task, normal=normal)
    return replace(table, label_name=name, columns=tuple(names))


def _refuse_unnamed_label(frame: Any, features: list[str], kept: set[str]) -> None:
    """Refuses a detector's data frame if one of its `features` is called a label and has several classes."""
    for name in features:
        if name not in kept and is_label_name(name):
            classes, _ = spelled_labels(frame[name], len(frame), "label")
            if len(classes) > 1 and not looks_continuous(classes, len(frame)):
                raise InputError(
                    f"the column {quoted(name)} looks like a label with several classes "
                    f"({listed(map(quoted, classes), 4)}). Name it with --label and the normal class with "
                    "--normal or, if every row is normal, --ignore it; --keep makes it a feature"
                )


def _select(table: Table, options: TableOptions) -> Table:
    """Applies `--label`, `--ignore` and `--group` to a table that is not read from a file."""
    names = (*table.features, table.label_name or "label")
    if options.label is not None and find_label(names, options.label) != len(table.features):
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
    features = tuple(expected.features)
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
    return replace(for_model(table, expected.scheme), features=features, values=values)
